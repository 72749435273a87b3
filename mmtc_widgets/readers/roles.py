"""Column roles, and the `columns` option that assigns them."""

import re
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from mmtc_widgets.network.errors import DataError, build_unknown_name_error
from mmtc_widgets.network.messages import Wording
from mmtc_widgets.network.validation import normalize_name

FIELD_LABELS = {
    "study": "Study",
    "treatment": "Treatment",
    "outcome": "Outcome",
    "events": "Events",
    "non_events": "Without the event",
    "n": "Participants (n)",
    "exposure": "Person-time",
    "time": "Follow-up time",
    "mean": "Mean",
    "sd": "Standard deviation",
    "se": "Standard error",
    "variance": "Variance",
    "difference": "Difference or log ratio",
    "ratio": "Ratio (OR, RR, HR)",
    "lower": "Lower confidence limit",
    "upper": "Upper confidence limit",
    "se_difference": "Standard error of the difference",
    "measure": "Effect measure",
    "covariance": "Covariance of outcomes",
    "correlation": "Correlation of outcomes",
    "arms": "Number of arms",
    "imagined": "Imagined trial",
    "keep": "Study column",
    "ignore": "Do not use",
}
CONTRAST_FIELDS = ("difference", "ratio")
ESTIMATE_FIELDS = ("events", "mean", *CONTRAST_FIELDS)
PRECISION_FIELDS = ("se", "variance", "se_difference", "lower", "upper")
DENOMINATOR_FIELDS = ("n", "non_events", "exposure", "time")
RESULT_FIELDS = (*ESTIMATE_FIELDS, *DENOMINATOR_FIELDS, "sd", *PRECISION_FIELDS)

# The names of the two arms in a table that has two groups per row.
TREATMENT_ARM, CONTROL_ARM = "Treatment", "Control"
DEFAULT_OUTCOME = "outcome"
# Joins two outcomes in the role of a covariance or correlation column.
OUTCOME_PAIR_SEPARATOR = " & "

_ROLE_SYNTAX = re.compile(
    r"(?P<field>[a-z_]+)\s*(?:(?P<number>\d{1,2})|\[(?P<name>.+?)\])?\s*(?::\s*(?P<outcome>.+))?",
    re.IGNORECASE | re.DOTALL,
)

type Arm = int | str | None


class Role(NamedTuple):
    """The meaning of a column.

    Attributes
    ----------
    field : str
        A key of `FIELD_LABELS`.
    arm : int or str or None
        The arm's number or its treatment's name, where a row holds several arms.
    outcome : str or None
        The outcome's name, where a row holds several outcomes.
    """

    field: str
    arm: Arm = None
    outcome: str | None = None

    def __str__(self) -> str:
        """Return the role in the syntax of `parse_role`."""
        arm = f" [{self.arm}]" if isinstance(self.arm, str) else f" {self.arm}"
        return self.field + arm * (self.arm is not None) + f": {self.outcome}" * bool(self.outcome)

    @property
    def wording(self) -> Wording:
        """The role as a `Message` names it: on screen, by the options of the Open form."""
        arm = f"arm {self.arm}" if isinstance(self.arm, int) else self.arm
        details = ", ".join(filter(None, (arm, self.outcome)))
        return Wording(str(self), FIELD_LABELS[self.field] + f" ({details})" * bool(details))


KEEP, IGNORE = Role("keep"), Role("ignore")
STUDY, TREATMENT, OUTCOME = Role("study"), Role("treatment"), Role("outcome")

# Roles by column index.
type RoleMap = dict[int, Role]


def parse_role(text: object) -> Role:
    """Parse a role.

    Parameters
    ----------
    text : str
        A field, then optionally an arm and an outcome: "events", "events 2", "events [Placebo]",
        "events: death" or "events 2: death".
    """
    match = _ROLE_SYNTAX.fullmatch(str(text).strip())
    if not match or match["field"].lower() not in FIELD_LABELS:
        raise build_unknown_name_error("column role", text, FIELD_LABELS)
    arm = int(match["number"]) if match["number"] else match["name"]
    return Role(match["field"].lower(), arm, match["outcome"])


def parse_columns_option(headers: Sequence[str], columns: Mapping[str, object]) -> dict[str, Role]:
    """Resolve the `columns` option to a role for each header that it names.

    Parameters
    ----------
    headers : sequence of str
        The table's headers. Case and spacing are ignored unless a header matches exactly.
    columns : mapping
        Role to header or list of headers, or else header to role.
    """
    by_normalized_name = {normalize_name(header): header for header in headers}

    def resolve_pairs(pairs: Sequence[tuple[object, object]]) -> dict[str, Role]:
        roles = {}
        for role_text, name in pairs:
            role = parse_role(role_text)
            header = name if name in headers else by_normalized_name.get(normalize_name(str(name)))
            if header is None:
                raise build_unknown_name_error("column", name, headers)
            roles[str(header)] = role
        return roles

    try:
        return resolve_pairs(
            [
                (role_text, name)
                for role_text, names in columns.items()
                for name in (names if isinstance(names, list | tuple) else [names])
            ]
        )
    except DataError as error:
        try:
            return resolve_pairs([(role_text, name) for name, role_text in columns.items()])
        except DataError:
            raise error from None


def format_columns_option(roles: Mapping[str, Role]) -> dict[str, object]:
    """Build the `columns` option that assigns the given roles.

    Parameters
    ----------
    roles : mapping of str to Role
        Roles by header.
    """
    headers: dict[str, list[str]] = {}
    for header, role in roles.items():
        headers.setdefault(str(role), []).append(header)
    return {role: names if len(names) > 1 else names[0] for role, names in headers.items()}
