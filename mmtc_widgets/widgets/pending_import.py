"""The state of the Open form: a table that has not been accepted yet, and the user's answers."""

from collections.abc import Mapping
from functools import cached_property
from pathlib import PurePath
from typing import Any

from mmtc_widgets.network import Labels, Network
from mmtc_widgets.readers import ParseResult, inspect_data
from mmtc_widgets.readers.roles import (
    CONTRAST_FIELDS,
    ESTIMATE_FIELDS,
    PRECISION_FIELDS,
    RESULT_FIELDS,
    Role,
    format_columns_option,
    parse_role,
)

# The options that a change to another option can invalidate, because they hold the file's names.
_DEPENDENT_OPTIONS = {
    **dict.fromkeys(("sheet", "separator", "encoding"), ("columns", "measure", "outcomes")),
    **dict.fromkeys(("columns", "merge_names"), ("measure", "outcomes")),
}


class PendingImport:
    """A table with the answers given about it. Each answer reads the table again.

    Parameters
    ----------
    name : str
        The file's name.
    content : bytes or str
        The file's content, or pasted text.

    Attributes
    ----------
    options : dict
        The options for `inspect_data`.
    reference : str or None
        The chosen reference treatment.
    directions, outcome_names : dict
        Each outcome's direction and new name, by its name in the file.
    """

    def __init__(self, name: str, content: bytes | str) -> None:
        self.name, self.content = name, content
        self.options: dict[str, Any] = {}
        self.reference: str | None = None
        self.directions: dict[str, str | None] = {}
        self.outcome_names: dict[str, str] = {}
        self._earlier_options: list[dict[str, Any]] = []

    @cached_property
    def result(self) -> ParseResult:
        """The table as read with the current options."""
        # A line break marks a string as a table, not a path.
        content = self.content + "\n" if isinstance(self.content, str) else self.content
        return inspect_data(content, **self.options)

    @property
    def can_undo(self) -> bool:
        """Whether an answer has been given."""
        return bool(self._earlier_options)

    def build_network(self) -> Network | None:
        """Return the network with the chosen reference, directions and names, if it is readable."""
        if (network := self.result.network) is None:
            return None
        if self.reference in network.treatments:
            network = network.with_reference(self.reference)
        network = network.with_better({o: self.directions.get(o) for o in network.outcomes})
        for outcome, name in self.outcome_names.items():
            if outcome in network.outcomes and name not in network.outcomes:
                network = network.rename_outcome(outcome, name)
        return network.with_name(PurePath(self.name).stem)

    def apply_options(self, changes: Mapping[str, object]) -> None:
        """Set reader options.

        Parameters
        ----------
        changes : mapping
            New values by option. A single sheet names its outcome, as several sheets do.
        """
        stale = {name for option in changes for name in _DEPENDENT_OPTIONS.get(option, ())}
        options = {name: value for name, value in self.options.items() if name not in stale}
        options.update(changes)
        if isinstance(options.get("sheet"), str):
            options["sheet"] = [options["sheet"]]
        if "outcomes" in changes and options.get("measure"):
            selected = options["outcomes"] or options["measure"]
            options["measure"] = {o: m for o, m in options["measure"].items() if o in selected}
        self._earlier_options.append(self.options)
        self._set_options(options)

    def undo_answer(self) -> None:
        """Restore the options from before the last answer."""
        self._set_options(self._earlier_options.pop())

    def set_text(self, text: str) -> None:
        """Replace pasted text by its correction, and keep the answers.

        Parameters
        ----------
        text : str
            The corrected table.
        """
        self.content = text
        self._set_options(self.options)

    def rename_outcome(self, outcome: str, name: str) -> None:
        """Give an outcome another name, or raise `DataError` if that name is invalid or taken.

        Parameters
        ----------
        outcome : str
            Its name in the file.
        name : str
            The new name.
        """
        if (network := self.build_network()) is not None:
            network.rename_outcome(self.outcome_names.get(outcome, outcome), name)
            self.outcome_names[outcome] = name.strip()

    def set_role(self, index: int, role: Role) -> None:
        """Give a column a role.

        If the user has given another column the same field, the two become two arms or two
        outcomes, whichever suits the table.

        Parameters
        ----------
        index : int
            The column index.
        role : Role
            Its role.
        """
        assert self.result.table is not None
        headers = self.result.table.headers
        roles = dict(zip(headers, self.result.roles, strict=False))
        explicit = {
            header: parse_role(role_text)
            for role_text, names in self.options.get("columns", {}).items()
            for header in ([names] if isinstance(names, str) else names)
        }
        is_new_field = roles.get(headers[index], role).field != role.field
        roles[headers[index]] = explicit[headers[index]] = role
        if is_new_field and role.field in ("treatment", *RESULT_FIELDS):
            explicit |= _distinguish_columns(headers[index], roles, explicit)
        self.apply_options({"columns": format_columns_option(explicit)})

    def _set_options(self, options: dict[str, Any]) -> None:
        self.options = options
        self.__dict__.pop("result", None)


def resolve_labels(network: Network, labels: Labels) -> Network:
    """Rename the treatments and outcomes that added data call by their labels on screen.

    Parameters
    ----------
    network : Network
        The data to be added.
    labels : Labels
        The labels of the network that they are added to.
    """
    for text in network.treatments:
        if (name := labels.resolve_name("treatment", text)) not in network.treatments:
            network = network.rename_treatment(text, name)
    for text in network.outcomes:
        if (name := labels.resolve_name("outcome", text)) not in network.outcomes:
            network = network.rename_outcome(text, name)
    return network


def _distinguish_columns(
    header: str, roles: Mapping[str, Role], explicit: Mapping[str, Role]
) -> dict[str, Role]:
    """Return the arm or outcome that tells a column apart from others of its new field."""
    field = roles[header].field
    siblings = [h for h in roles if explicit.get(h) == Role(field)]
    arms = [r.arm for r in roles.values() if r.field == "treatment" and r.arm is not None]
    has_arm_results = any(r.arm is not None for r in roles.values() if r.field in ESTIMATE_FIELDS)
    is_row_level = field in (*CONTRAST_FIELDS, "time") or (
        field in PRECISION_FIELDS and not has_arm_results
    )
    if field == "treatment" and arms:
        numbers = [arm for arm in arms if isinstance(arm, int)]
        free_arm = next(n for n in range(1, len(arms) + 2) if n not in numbers)
        return {header: Role(field, free_arm)} if numbers else {}
    if field == "treatment" and len(siblings) > 1:
        # The results that were chosen before the second arm belong to the first.
        first_arm = {
            h: role._replace(arm=1)
            for h, role in explicit.items()
            if role.field in ("events", "n", "mean", "sd", "exposure") and role.arm is None
        }
        return first_arm | {h: Role(field, arm) for arm, h in enumerate(siblings, 1)}
    if arms and not is_row_level:
        free_arms = (arm for arm in arms if Role(field, arm) not in roles.values())
        return {header: Role(field, next(free_arms, arms[0]))}
    outcomes = [r.outcome for r in roles.values() if r.field in ESTIMATE_FIELDS and r.outcome]
    if field in ESTIMATE_FIELDS and (outcomes or len(siblings) > 1):
        return {h: Role(field, None, h) for h in siblings}
    if outcomes and (field != "n" or len(siblings) > 1):
        free_outcomes = [o for o in outcomes if Role(field, None, o) not in roles.values()]
        return {h: Role(field, None, o) for h, o in zip(siblings, free_outcomes, strict=False)}
    return {}
