"""Selective reporting: hide some of a network's results by a stated rule."""

import dataclasses
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

from mmtc_widgets.array_types import Floats
from mmtc_widgets.model.errors import SimulationError
from mmtc_widgets.model.selection.rules import RULES, ProbabilityTable, Rule
from mmtc_widgets.network.errors import quote_names
from mmtc_widgets.network.messages import Wording
from mmtc_widgets.seeds import Seed, derive_uniform
lazy from mmtc_widgets.network import Network
lazy from mmtc_widgets.network.evidence import Evidence

type Aliases = tuple[tuple[str, str], ...]
"""Pairs of a current name and the key from which its random numbers are derived."""

DEFAULT_SHARE = 0.3
_ALIAS_FIELDS = ("study_aliases", "outcome_aliases")

_UNSHIFTED_OPTION = Wording(" (share=None)", "")


@dataclass(frozen=True)
class Mechanism:
    """A rule by which studies leave results unreported.

    Parameters
    ----------
    kind : {"none", "mcar", "mar", "mnar", "direction"}
        A key of `RULES`.
    share : float or None
        The share of each outcome's results to hide, rounded to the nearest study. The table's
        probabilities are shifted together on the logit scale to reach it. None applies no shift.
    table : array_like, optional
        Reporting probabilities, with the shape of `RULES[kind].table`, which is the default.
    always : str, optional
        The outcome that is never hidden; by default the most reported one.
    outcome : str, optional
        The outcome to hide; by default every outcome but `always`.
    seed : int or str
        With the names of its study and outcome, fixes each result's random number. A larger
        `share` therefore hides a superset of the results, whatever else is edited.
    study_aliases, outcome_aliases : tuple of (str, str)
        Pairs of a current and an original name, set by `rename_study` and `rename_outcome`.
    """

    kind: str = "none"
    share: float | None = DEFAULT_SHARE
    table: ProbabilityTable | None = None
    always: str | None = None
    outcome: str | None = None
    seed: Seed = 1
    study_aliases: Aliases = ()
    outcome_aliases: Aliases = ()

    def __post_init__(self) -> None:
        kind = str(self.kind).strip().lower()
        if kind not in RULES:
            raise SimulationError(
                t"There is no mechanism called {self.kind!r}. Choose from {', '.join(RULES)}."
            )
        object.__setattr__(self, "kind", kind)
        if self.share is not None:
            if not isinstance(self.share, Real) or not 0 <= float(self.share) <= 1:
                raise SimulationError(
                    t"The share hidden must lie between 0 and 1 (0.3 is 30%), not {self.share!r}."
                )
            object.__setattr__(self, "share", float(self.share))
        if not isinstance(self.seed, int | str):
            raise SimulationError(t"`seed` must be a whole number or a name, not {self.seed!r}.")
        if self.outcome is not None and self.outcome == self.always:
            raise SimulationError(
                t"{self.outcome!r:outcome} cannot be both always reported and hidden."
            )
        if self.table is not None:
            object.__setattr__(self, "table", _validate_probability_table(self.table, self.rule))
        for name in _ALIAS_FIELDS:
            object.__setattr__(self, name, _validate_aliases(name, getattr(self, name)))

    def __repr__(self) -> str:
        options = [
            f", {field.name}={getattr(self, field.name)!r}"
            for field in dataclasses.fields(self)
            if field.name != "kind" and getattr(self, field.name) != field.default
        ]
        return f"Mechanism({self.kind!r}{''.join(options)})"

    @classmethod
    def from_spec(cls, spec: Mechanism | str) -> Mechanism:
        """Return a mechanism unchanged, or create one with default settings from its kind.

        Parameters
        ----------
        spec : Mechanism or str
            A mechanism, or a key of `RULES`.
        """
        return spec if isinstance(spec, Mechanism) else cls(spec)

    @property
    def rule(self) -> Rule:
        """The rule that `kind` names."""
        return RULES[self.kind]

    @property
    def is_active(self) -> bool:
        """Whether any result may be hidden."""
        return self.kind != "none" and self.share != 0

    @property
    def probabilities(self) -> ProbabilityTable:
        """The reporting probabilities before the shift: `table`, or else the rule's default."""
        return self.table or self.rule.table

    def replace(self, **changes: Any) -> Mechanism:
        """Return a copy with some settings changed.

        Parameters
        ----------
        **changes
            New values of the constructor's parameters. A new `kind` resets `table`.
        """
        if changes.get("kind", self.kind) != self.kind:
            changes.setdefault("table", None)
        return dataclasses.replace(self, **changes)

    def rename_outcome(self, old: str, new: str) -> Mechanism:
        """Return the mechanism that hides the same results after an outcome is renamed.

        Parameters
        ----------
        old, new : str
            The outcome's name before and after.
        """
        return self.replace(
            always=new if self.always == old else self.always,
            outcome=new if self.outcome == old else self.outcome,
            outcome_aliases=_rename_alias(self.outcome_aliases, old, new),
        )

    def rename_study(self, old: str, new: str) -> Mechanism:
        """Return the mechanism that hides the same results after a study is renamed.

        Renaming a treatment needs no such call, because no setting depends on its name.

        Parameters
        ----------
        old, new : str
            The study's name before and after.
        """
        return self.replace(study_aliases=_rename_alias(self.study_aliases, old, new))

    def to_dict(self) -> dict[str, Any]:
        """Return the settings as JSON values, without empty aliases."""
        settings = dataclasses.asdict(self)
        for name in ("table", *_ALIAS_FIELDS):
            if settings[name]:
                settings[name] = [list(row) for row in settings[name]]
            elif name in _ALIAS_FIELDS:
                del settings[name]
        return settings

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Mechanism:
        """Create a mechanism from saved settings.

        Parameters
        ----------
        data : mapping
            The output of `to_dict`.
        """
        unknown = set(data) - {field.name for field in dataclasses.fields(cls)}
        if unknown:
            raise SimulationError(t"A mechanism has no setting {min(unknown)!r}.")
        return cls(**data)

    def apply(self, network: Network) -> Network:
        """Return the network with the hidden results switched off.

        Parameters
        ----------
        network : Network
            The complete data. It keeps its size, so that the compiled sampler is reused.
        """
        hidden = self.hidden(network)
        return network.hide_results(hidden) if hidden else network

    def hidden(self, network: Network) -> tuple[tuple[str, str], ...]:
        """Return the (study, outcome) pair of each result that goes unreported.

        Parameters
        ----------
        network : Network
            The complete data.
        """
        if not self.is_active:
            return ()
        evidence = network.evidence()
        always_index, target_indices = self.resolve_outcome_indices(evidence)
        z = compute_wald_statistics(evidence)
        study_keys = _get_random_keys(self.study_aliases, evidence.studies)
        outcome_keys = _get_random_keys(self.outcome_aliases, evidence.outcomes)
        hidden: list[tuple[str, str]] = []
        for target_index in target_indices:
            outcome, outcome_key = evidence.outcomes[target_index], outcome_keys[target_index]
            reporting = np.flatnonzero(~np.isnan(z[:, target_index]))
            always_z = (
                np.zeros(len(reporting)) if always_index is None else z[reporting, always_index]
            )
            target_z = z[reporting, target_index] * self._get_benefit_sign(network, outcome)
            probabilities = np.array(self.probabilities)[
                self.rule.rows.band(always_z), self.rule.columns.band(target_z)
            ]
            uniforms = np.array(
                [derive_uniform(self.seed, study_keys[i], outcome_key) for i in reporting]
            )
            selected = reporting[self._select_hidden_indices(probabilities, uniforms, outcome)]
            hidden += [(evidence.studies[i], outcome) for i in selected]
        return tuple(hidden)

    def resolve_outcome_indices(self, evidence: Evidence) -> tuple[int | None, list[int]]:
        """Return the index of the always-reported outcome, if any, and those of the targets.

        Parameters
        ----------
        evidence : Evidence
            The results, before or after hiding.
        """
        outcomes = evidence.outcomes
        for name in (self.always, self.outcome):
            if name is not None and name not in outcomes:
                raise SimulationError(
                    t"The mechanism names the outcome {name!r}, but the network has "
                    t"{quote_names(outcomes, kind='outcome')}."
                )
        candidates = [index for index, name in enumerate(outcomes) if name != self.outcome]
        if len(outcomes) < 2:
            if len(self.rule.rows.labels) > 1 and len(self.rule.columns.labels) == 1:
                raise SimulationError(
                    f"{self.rule.label} hides one outcome according to another, so it needs two "
                    "outcomes. Choose another mechanism."
                )
            return None, list(range(len(outcomes)))
        if self.always is None:
            result_ids = np.unique(evidence.study * len(outcomes) + evidence.outcome)
            study_counts = np.bincount(result_ids % len(outcomes), minlength=len(outcomes))
            always_index = max(candidates, key=lambda index: study_counts[index])
        else:
            always_index = outcomes.index(self.always)
        if self.outcome is not None:
            return always_index, [outcomes.index(self.outcome)]
        return always_index, [index for index in candidates if index != always_index]

    def _get_benefit_sign(self, network: Network, outcome: str) -> int:
        """Return the sign that makes a favourable Wald statistic positive."""
        if not self.rule.columns.signed:
            return 1
        direction = network.better.get(outcome)
        if direction is None:
            raise SimulationError(
                t"To hide results by their direction, first say whether higher or lower is "
                t"better on {outcome!r:outcome}."
            )
        return 1 if direction == "higher" else -1

    def _select_hidden_indices(
        self, probabilities: Floats, uniforms: Floats, outcome: str
    ) -> list[int]:
        # A result is hidden when logit(uniform) − logit(probability) exceeds the shift, so the
        # largest differences are those hidden by the shift that reaches `share`.
        with np.errstate(divide="ignore"):
            excess = (
                np.log(uniforms / (1 - uniforms)) - np.log(probabilities) + np.log1p(-probabilities)
            )
        total = len(probabilities)
        count = int((excess > 0).sum()) if self.share is None else int(self.share * total + 0.5)
        min_count, max_count = int((probabilities == 0).sum()), int((probabilities < 1).sum())
        if not min_count <= count <= max_count:
            raise SimulationError(
                t"Hiding {count} of the {total} results on {outcome!r:outcome} cannot be reached: "
                t"{min_count} have reporting probability 0 and {total - max_count} have 1, so the "
                t"share must lie between {min_count / total:.0%} and {max_count / total:.0%}. "
                t"Change the share or the table, or use the table unshifted{_UNSHIFTED_OPTION}."
            )
        return sorted(np.argsort(-excess, kind="stable")[:count].tolist())


def compute_wald_statistics(evidence: Evidence) -> Floats:
    """Compute the z statistic of each study's most significant arm against its first arm.

    Parameters
    ----------
    evidence : Evidence
        Its normal approximation is used, on each outcome's own scale.

    Returns
    -------
    ndarray of shape (study, outcome)
        NaN where the study does not report the outcome.
    """
    shape = len(evidence.studies), len(evidence.outcomes)
    row_ids = evidence.study * shape[1] + evidence.outcome
    result_ids, first_rows, inverse = np.unique(row_ids, return_index=True, return_inverse=True)
    rows = np.flatnonzero(first_rows[inverse] != np.arange(len(row_ids)))
    baseline_rows = first_rows[inverse][rows]
    z = (evidence.y[rows] - evidence.y[baseline_rows]) / np.sqrt(
        evidence.variance[rows] + evidence.variance[baseline_rows]
    )
    order = np.lexsort((-np.abs(z), row_ids[rows]))
    _, most_significant = np.unique(row_ids[rows][order], return_index=True)
    statistics = np.full(shape[0] * shape[1], np.nan)
    statistics[result_ids] = z[order][most_significant]
    return statistics.reshape(shape)


def _get_random_keys(aliases: Aliases, names: Iterable[str]) -> list[str]:
    """Return the key from which each name's random numbers are derived."""
    key_by_name = dict(aliases)
    reserved = set(key_by_name.values())
    keys = []
    for name in names:
        key = name
        while key in reserved:  # a reused name must not share its former owner's numbers
            key += "+"
        keys.append(key_by_name.get(name, key))
    return keys


def _rename_alias(aliases: Aliases, old: str, new: str) -> Aliases:
    (key,) = _get_random_keys(aliases, [old])
    others = tuple(pair for pair in aliases if pair[0] not in (old, new))
    return others if key == new else (*others, (new, key))


def _validate_aliases(setting: str, aliases: Any) -> Aliases:
    try:
        pairs = dict(aliases).items()
        if all(isinstance(name, str) for pair in pairs for name in pair):
            return tuple(sorted(pairs))
    except TypeError, ValueError:
        pass
    raise SimulationError(t"{setting:setting} must hold pairs of names, not {aliases!r}.")


def _validate_probability_table(table: Any, rule: Rule) -> ProbabilityTable:
    shape = len(rule.rows.labels), len(rule.columns.labels)
    try:
        values = np.array(table, dtype=float)
    except TypeError, ValueError:
        values = np.empty(0)
    if values.size != shape[0] * shape[1] or values.shape not in (shape, (values.size,), ()):
        raise SimulationError(
            t"The {rule.label} table of reporting probabilities takes {shape[0]} row(s) of "
            t"{shape[1]} number(s), such as {rule.table!r}."
        )
    values = values.reshape(shape)
    for (row, column), value in np.ndenumerate(values):
        if not 0 <= value <= 1:
            raise SimulationError(
                f"A reporting probability must lie between 0 and 1, but row {row + 1}, "
                f"column {column + 1} of the table is {value:g}."
            )
    return tuple(map(tuple, values.tolist()))
