"""The fields of a network and their look-ups, on which edits and conversions operate."""

from dataclasses import dataclass, field
from functools import cached_property

from mmtc_widgets.network.errors import build_unknown_name_error
from mmtc_widgets.network.labels import NO_LABELS, LabelKind, Labels, list_treatments_and_components
from mmtc_widgets.network.measures import Measure
from mmtc_widgets.network.study import Direction, Frozen, Outcome, Study, Value


@dataclass(frozen=True, eq=False, repr=False)
class NetworkData(Frozen):
    """The read-only base of `Network`.

    Attributes
    ----------
    records : tuple of Study
        Every study, switched on or not.
    treatment_order : tuple of str
        The treatments in order of first appearance.
    outcome_settings : tuple of Outcome
        Each outcome's name, measure and direction.
    reference : str
        The treatment that effects are stated against.
    off_studies, off_treatments : frozenset of str
        The studies and treatments that are switched off.
    off_results : frozenset of (str, str)
        The (study, outcome) results that are switched off.
    name : str
        A title.
    simulated : bool
        Whether the data are simulated.
    true_effects : tuple of (str, str, float)
        The (outcome, treatment, effect) triples that simulated data were drawn from.
    hidden_results : frozenset of (str, str)
        The (study, outcome) results that a missingness mechanism has switched off.
    reading_notices : tuple of str
        What the reader assumed or set aside. Equality and hashing ignore it.
    labels : Labels
        The text that is displayed in place of the names of treatments and outcomes.
    """

    records: tuple[Study, ...] = ()
    treatment_order: tuple[str, ...] = ()
    outcome_settings: tuple[Outcome, ...] = ()
    reference: str = ""
    off_studies: frozenset[str] = frozenset()
    off_treatments: frozenset[str] = frozenset()
    off_results: frozenset[tuple[str, str]] = frozenset()
    name: str = ""
    simulated: bool = False
    true_effects: tuple[tuple[str, str, float], ...] = ()
    hidden_results: frozenset[tuple[str, str]] = frozenset()
    reading_notices: tuple[str, ...] = field(default=(), compare=False)
    labels: Labels = NO_LABELS

    @cached_property
    def studies(self) -> tuple[str, ...]:
        """The names of the studies."""
        return tuple(record.name for record in self.records)

    @cached_property
    def treatments(self) -> tuple[str, ...]:
        """The reference, then the other treatments in order of first appearance."""
        return tuple(sorted(self.treatment_order, key=lambda name: name != self.reference))

    @cached_property
    def outcomes(self) -> tuple[str, ...]:
        """The names of the outcomes."""
        return tuple(outcome.name for outcome in self.outcome_settings)

    @property
    def better(self) -> dict[str, Direction]:
        """The direction of each outcome that has one declared."""
        return {outcome.name: outcome.better for outcome in self.outcome_settings if outcome.better}

    @property
    def measures(self) -> dict[str, Measure]:
        """The measure of each outcome."""
        return {outcome.name: outcome.measure for outcome in self.outcome_settings}

    @property
    def truth(self) -> dict[str, dict[str, float]]:
        """A simulated network's true effects by outcome and treatment, from any fixed origin."""
        truth: dict[str, dict[str, float]] = {}
        for outcome, treatment, effect in self.true_effects:
            truth.setdefault(outcome, {})[treatment] = effect
        return truth

    @cached_property
    def imagined(self) -> tuple[str, ...]:
        """The names of the imagined studies."""
        return tuple(record.name for record in self.records if record.imagined)

    @cached_property
    def study_columns(self) -> tuple[str, ...]:
        """The names of the study-level variables."""
        return tuple(dict.fromkeys(key for record in self.records for key, _ in record.columns))

    @cached_property
    def study_indices(self) -> dict[str, int]:
        """Each study's index in `records`, by name."""
        return {name: index for index, name in enumerate(self.studies)}

    @property
    def has_hidden_results(self) -> bool:
        """Whether a missingness mechanism has hidden results that are still switched off."""
        return not self.hidden_results.isdisjoint(self.off_results)

    def get_label_keys(self, kind: LabelKind) -> tuple[str, ...]:
        """Return the names that can have a label: treatments and their components, or outcomes.

        Parameters
        ----------
        kind : {"treatment", "outcome"}
            The kind of name.
        """
        if kind == "outcome":
            return self.outcomes
        return list_treatments_and_components(self.treatments)

    def study(self, name: str) -> Study:
        """Return one study.

        Parameters
        ----------
        name : str
            One of `studies`.
        """
        if name not in self.study_indices:
            raise build_unknown_name_error("study", name, self.studies)
        return self.records[self.study_indices[name]]

    def column(self, name: str) -> dict[str, Value | None]:
        """Return a study column's value by study, with None where it is not given.

        Parameters
        ----------
        name : str
            One of `study_columns`.
        """
        if name not in self.study_columns:
            raise build_unknown_name_error("study column", name, self.study_columns)
        return {record.name: dict(record.columns).get(name) for record in self.records}

    def is_on(
        self, study: str | None = None, *, treatment: str | None = None, outcome: str | None = None
    ) -> bool:
        """Return whether everything that is named is switched on.

        Parameters
        ----------
        study, treatment : str, optional
            A study and a treatment to test.
        outcome : str, optional
            With `study`, also test that study's result on this outcome.
        """
        return not (
            study in self.off_studies
            or treatment in self.off_treatments
            or (study, outcome) in self.off_results
        )
