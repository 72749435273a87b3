"""The immutable network of trials."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import pandas as pd

from mmtc_widgets.network import edits, frames, label_edits, reporting_edits
from mmtc_widgets.network.assembly import (
    DirectionOption,
    MeasureOption,
    assemble_network,
    expand_by_outcome,
)
from mmtc_widgets.network.data import NetworkData
from mmtc_widgets.network.edits import ArmResults, Names
from mmtc_widgets.network.errors import DataError
from mmtc_widgets.network.evidence import Evidence, ResultTable, build_evidence, tabulate_results
from mmtc_widgets.network.notices import collect_notices
from mmtc_widgets.network.reporting import ReportingTable, tabulate_reporting
from mmtc_widgets.network.serialization import deserialize_network, serialize_network
from mmtc_widgets.network.study import Study, Value
from mmtc_widgets.network.validation import parse_direction, validate_name, validate_names

_SWITCH_FIELDS = {"off_studies", "off_treatments", "off_results", "hidden_results"}
_NAME_FIELDS = {"treatment_order", "outcome_settings"}
_SWITCH_INDEPENDENT_CACHES = {"_result_table", "studies", "study_indices"}


class Network(NetworkData):
    """Studies, treatments and outcomes, with what is switched off.

    `Network()` is empty. Build one with `read_network`, `from_frame` or the `add_…` methods, which
    validate their input. Every edit returns a new network that shares the unchanged studies, or
    raises `DataError` if the result would be invalid.
    """

    @classmethod
    def from_frame(
        cls,
        frame: pd.DataFrame,
        *,
        reference: str | None = None,
        better: DirectionOption = None,
        measure: MeasureOption = None,
        name: str = "",
        simulated: bool = False,
        truth: Mapping[str, Mapping[str, float]] | None = None,
    ) -> Self:
        """Build a network from the output of `to_frame`. For other layouts, use `read_network`.

        Parameters
        ----------
        frame : DataFrame
            One row per arm and outcome: `study`, `treatment`, `outcome` and the numeric fields of
            `Result`. Any other column becomes a study column.
        reference : str, optional
            The treatment that effects are stated against. By default, a control by its name.
        better : {"higher", "lower"} or dict, optional
            The favourable direction, for all outcomes or by outcome.
        measure : str or dict, optional
            A key of `MEASURES`, for all outcomes or by outcome. By default it is inferred.
        name : str
            A title.
        simulated : bool
            Whether results are to be labelled as simulated.
        truth : dict, optional
            True effects by outcome, then by treatment.
        """
        entries = frames.read_entries(frame)
        parts = assemble_network(entries, reference=reference, better=better, measure=measure)
        true_effects = tuple(
            (outcome, treatment, float(effect))
            for outcome, effects in (truth or {}).items()
            for treatment, effect in effects.items()
        )
        return cls(*parts, name=name, simulated=simulated, true_effects=true_effects)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Build and validate a network from the output of `to_dict`.

        Parameters
        ----------
        data : dict
            The `network` entry of an `.mmtc` file.
        """
        return deserialize_network(cls, data)

    def to_dict(self) -> dict[str, Any]:
        """Convert the whole network, including what is switched off, to JSON types."""
        return serialize_network(self)

    def to_frame(self) -> pd.DataFrame:
        """Return one row per arm and outcome. What is switched off is left out; see `all_on`."""
        return frames.build_result_frame(self)

    def study_frame(self) -> pd.DataFrame:
        """Return one row per study, with its study columns."""
        return frames.build_study_frame(self)

    @cached_property
    def notices(self) -> tuple[str, ...]:
        """What was assumed or set aside, and what the switched-on evidence cannot estimate."""
        return collect_notices(self, self.evidence())

    def evidence(self, corrected: bool = False) -> Evidence:
        """Return the usable results as arrays.

        Parameters
        ----------
        corrected : bool
            Whether to add 0.5 to each cell of the counts of a study and outcome with a zero cell.
        """
        return self._corrected_evidence if corrected else self._uncorrected_evidence

    @cached_property
    def reporting(self) -> ReportingTable:
        """Which results are reported, suspect or never measured, and each arm's size."""
        return tabulate_reporting(self, self.evidence())

    @cached_property
    def _result_table(self) -> ResultTable:
        return tabulate_results(self)

    @cached_property
    def _corrected_evidence(self) -> Evidence:
        return build_evidence(self, self._result_table, corrected=True)

    @cached_property
    def _uncorrected_evidence(self) -> Evidence:
        return build_evidence(self, self._result_table, corrected=False)

    def _apply(self, changes: edits.Changes) -> Self:
        network = replace(self, **changes)
        if network.labels and not _NAME_FIELDS.isdisjoint(changes):
            network = replace(network, labels=label_edits.reconcile_labels(network, network.labels))
        if changes.keys() <= _SWITCH_FIELDS | {"labels"}:
            for cache in self.__dict__.keys() & _SWITCH_INDEPENDENT_CACHES:
                network.__dict__[cache] = self.__dict__[cache]
        return network

    def __repr__(self) -> str:
        counts = (
            (len(self.records), "study", "studies"),
            (len(self.treatments), "treatment", "treatments"),
            (len(self.outcomes), "outcome", "outcomes"),
        )
        parts = [f"{count} {one if count == 1 else many}" for count, one, many in counts]
        off_count = len(self.off_studies) + len(self.off_treatments) + len(self.off_results)
        parts += [f"reference {self.reference}"] * bool(self.reference)
        parts += [f"{off_count} switched off"] * bool(off_count)
        parts += [f"{len(self.imagined)} imagined"] * bool(self.imagined)
        parts += ["simulated data"] * self.simulated
        title = f"<Network{' ' * bool(self.name)}{self.name}: {', '.join(parts)}>"
        return "\n".join([title, *self.notices])

    # Switches keep the data in the network, and exclude them from the evidence.

    def switch_off(
        self, study: Names = None, *, treatment: Names = None, outcome: Names = None
    ) -> Self:
        """Exclude studies, treatments or single results from the evidence, keeping their data.

        Parameters
        ----------
        study : str or iterable of str, optional
            The studies to switch off.
        treatment : str or iterable of str, optional
            The treatments to switch off. It cannot be combined with the other parameters.
        outcome : str or iterable of str, optional
            Switch off only these outcomes' results, in `study` or else in every study.
        """
        field, keys = self._resolve_switch(study, treatment, outcome)
        return self._apply({field: getattr(self, field) | keys})

    def switch_on(
        self, study: Names = None, *, treatment: Names = None, outcome: Names = None
    ) -> Self:
        """Reverse `switch_off`.

        Parameters
        ----------
        study, treatment, outcome : str or iterable of str, optional
            As in `switch_off`.
        """
        field, keys = self._resolve_switch(study, treatment, outcome)
        return self._apply({field: getattr(self, field) - keys})

    def all_on(self) -> Self:
        """Switch every study, treatment and result on."""
        return self._apply(dict.fromkeys(_SWITCH_FIELDS, frozenset()))

    def hide_results(self, results: Iterable[tuple[str, str]]) -> Self:
        """Switch results off, and record that a missingness mechanism hid them.

        Parameters
        ----------
        results : iterable of (str, str)
            The (study, outcome) results to hide.
        """
        hidden = frozenset(results)
        return self._apply(
            {
                "off_results": self.off_results | hidden,
                "hidden_results": self.hidden_results | hidden,
            }
        )

    def _resolve_switch(
        self, study: Names, treatment: Names, outcome: Names
    ) -> tuple[str, set[Any]]:
        """Return the field that these arguments address, and their keys in it."""
        studies = validate_names("study", study, self.study_indices)
        if treatment is not None and study is None and outcome is None:
            return "off_treatments", set(validate_names("treatment", treatment, self.treatments))
        if treatment is None and outcome is not None:
            outcomes = validate_names("outcome", outcome, self.outcomes)
            selected = self.studies if study is None else studies
            return "off_results", {(name, each) for name in selected for each in outcomes}
        if treatment is None and study is not None:
            return "off_studies", set(studies)
        raise DataError("Name a study, a treatment, an outcome, or a study and an outcome.")

    def filter_studies(
        self,
        column: str,
        values: Iterable[Value | None] | None = None,
        *,
        low: float | None = None,
        high: float | None = None,
    ) -> Self:
        """Switch off the studies whose value in a study column fails a condition.

        Parameters
        ----------
        column : str
            One of `study_columns`.
        values : iterable, optional
            The values to keep. None among them keeps the studies that have no value.
        low, high : float, optional
            The inclusive range to keep. A study without a number lies outside any range.
        """
        return self.switch_off(edits.find_excluded_studies(self.column(column), values, low, high))

    # Settings

    def with_reference(self, treatment: str) -> Self:
        """Set the treatment that effects are stated against.

        Parameters
        ----------
        treatment : str
            One of `treatments`.
        """
        return self._apply({"reference": validate_name("treatment", treatment, self.treatments)})

    def with_better(self, better: DirectionOption) -> Self:
        """Set the favourable direction of outcomes.

        Parameters
        ----------
        better : {"higher", "lower"}, None or dict
            One direction for all outcomes, or directions by outcome. None clears it.
        """
        directions = expand_by_outcome(better, self.outcomes)
        settings = tuple(
            outcome._replace(better=parse_direction(directions.get(outcome.name, outcome.better)))
            for outcome in self.outcome_settings
        )
        return self._apply({"outcome_settings": settings})

    def with_measure(self, outcome: str, measure: str) -> Self:
        """Set an outcome's effect measure. Its contrasts are then read on that scale.

        Parameters
        ----------
        outcome : str
            One of `outcomes`.
        measure : str
            A key of `MEASURES` that accepts the outcome's results, such as "standardised" in
            place of "mean_difference", or "log_hazard" in place of "log_odds".
        """
        return self._apply(edits.set_measure(self, outcome, measure))

    def with_name(self, name: str, *, simulated: bool | None = None) -> Self:
        """Set the title.

        Parameters
        ----------
        name : str
            The title.
        simulated : bool, optional
            Whether results are to be labelled as simulated. By default it does not change.
        """
        simulated = self.simulated if simulated is None else simulated
        return self._apply({"name": name, "simulated": simulated})

    def with_labels(
        self,
        *,
        treatments: Mapping[str, str | None] | None = None,
        outcomes: Mapping[str, str | None] | None = None,
    ) -> Self:
        """Set the text that charts, displayed tables and messages show in place of names.

        Names remain the keys in arguments, DataFrames and files. Components are split from names
        and a control is recognised by its name, so no label changes a result. A label that looks
        like another label or name of its kind raises `DataError`. If a later edit adds such a
        name, the label gets its own name appended, as in "Equipment (FE)".

        Parameters
        ----------
        treatments : dict, optional
            Labels by the name of a treatment, or of a component such as "B" in "A+B". None or ""
            removes a label, and names that are left out keep theirs.
        outcomes : dict, optional
            Labels by the name of an outcome, likewise.
        """
        return self._apply(label_edits.set_labels(self, treatments, outcomes))

    def with_labels_from(self, source: Network) -> Self:
        """Label the names that another network also has as that network labels them.

        Parameters
        ----------
        source : Network
            The network whose labels are copied.
        """
        changes = label_edits.copy_labels(self, source)
        return self if changes["labels"] == self.labels else self._apply(changes)

    # Studies, arms and results

    def add_study(
        self,
        name: str | None,
        arms: Mapping[str, ArmResults | float] | Sequence[str],
        *,
        imagined: bool = False,
        columns: Mapping[str, Value | None] | None = None,
    ) -> Self:
        """Add a study, with any treatments and outcomes that are new.

        Parameters
        ----------
        name : str or None
            None generates a name such as "Study 23" or "Imagined trial 1".
        arms : dict or list of str
            Results by treatment and outcome, as in
            `{"Placebo": {"death": (12, 100)}, "Aspirin": {"death": (8, 100)}}`. A result is
            `(events, n)`, or a dict of the numbers of `set_result`. A list of treatments adds a
            study with no results, and `{"Placebo": 52, "Aspirin": 51}` gives its arm sizes too.
        imagined : bool
            Whether the trial is hypothetical, which marks every result that includes it.
        columns : dict, optional
            Its values in study columns.
        """
        return self._apply(edits.add_study(self, name, arms, imagined, columns or {}))

    def with_records(self, records: Sequence[Study]) -> Self:
        """Substitute all of the studies at once, validating those that are new or edited.

        Parameters
        ----------
        records : sequence of Study
            Every study of the result, under valid and distinct names.
        """
        return self._apply(edits.replace_records(self, records))

    def remove_study(self, study: Names) -> Self:
        """Delete studies. Their treatments and outcomes stay.

        Parameters
        ----------
        study : str or iterable of str
            The studies to delete.
        """
        return self._apply(edits.remove_studies(self, study))

    def rename_study(self, study: str, name: str) -> Self:
        """Rename a study.

        Parameters
        ----------
        study, name : str
            The present name and the new one.
        """
        return self._apply(edits.rename_study(self, study, name))

    def with_imagined(self, study: str, imagined: bool = True) -> Self:
        """Mark a study as hypothetical or as real.

        Parameters
        ----------
        study : str
            One of `studies`.
        imagined : bool
            Whether it is hypothetical.
        """
        edited = replace(self.study(study), imagined=bool(imagined))
        return self._apply(edits.replace_study(self, edited))

    def add_arm(self, study: str, treatment: str, results: ArmResults | None = None) -> Self:
        """Add an arm to a study.

        Parameters
        ----------
        study : str
            One of `studies`.
        treatment : str
            The arm's treatment, which is added if it is new.
        results : dict, optional
            Its results by outcome, as in `add_study`.
        """
        return self._apply(edits.add_arm(self, study, treatment, results or {}))

    def remove_arm(self, study: str, treatment: str) -> Self:
        """Delete one arm of a study that has three or more.

        Parameters
        ----------
        study, treatment : str
            The study and its arm.
        """
        return self._apply(edits.remove_arm(self, study, treatment))

    def change_arm(self, study: str, treatment: str, new: str) -> Self:
        """Give one study's arm another treatment, keeping its results.

        Parameters
        ----------
        study, treatment : str
            The study and its arm.
        new : str
            The arm's new treatment, which is added if it is new.
        """
        return self._apply(edits.change_arm(self, study, treatment, new))

    def set_result(self, study: str, treatment: str, outcome: str, **numbers: float | None) -> Self:
        """Set some of the numbers of one result. The others keep their values.

        Parameters
        ----------
        study, treatment, outcome : str
            The study, its arm and the outcome.
        **numbers : float or None
            Any of `events`, `n`, `exposure`, `time`, `mean`, `sd`, `se` and `difference`, as
            described in `Result`. None clears a number.
        """
        return self.set_results(study, {(treatment, outcome): numbers})

    def set_results(
        self, study: str, results: Mapping[tuple[str, str], Mapping[str, float | None]]
    ) -> Self:
        """Set several of a study's results, validating them together.

        Parameters
        ----------
        study : str
            One of `studies`.
        results : dict
            The numbers of `set_result`, by (treatment, outcome).
        """
        return self._apply(edits.set_results(self, study, results))

    def remove_result(self, study: str, outcome: str, treatment: str | None = None) -> Self:
        """Delete a study's result on an outcome.

        Parameters
        ----------
        study, outcome : str
            The study and the outcome.
        treatment : str, optional
            Delete only this arm's result. By default every arm's is deleted.
        """
        return self._apply(edits.remove_result(self, study, outcome, treatment))

    def without_results(self, pairs: Iterable[tuple[str, str]]) -> Self:
        """Delete results, as if they had never been reported.

        Parameters
        ----------
        pairs : iterable of (str, str)
            The (study, outcome) results to delete.
        """
        return self._apply(edits.remove_results(self, pairs))

    def mark_unreported(self, mark: str, study: Names = None, *, outcome: Names = None) -> Self:
        """Say why results are absent. Only a selection model reads the marks.

        Parameters
        ----------
        mark : {"suspect", "unmeasured"}
            "suspect", which every unreported result is until marked: it may have been left out
            because of what it showed. "unmeasured": the study never measured the outcome.
        study : str or iterable of str, optional
            The studies to mark; by default all.
        outcome : str or iterable of str, optional
            The outcomes to mark; by default all that each study does not report.
        """
        return self._apply(reporting_edits.mark_unreported(self, mark, study, outcome))

    def set_arm_sizes(
        self, study: str, sizes: Mapping[str, float | None], *, field: str = "n"
    ) -> Self:
        """Give a study's arm sizes, which a selection model needs where its results have none.

        Parameters
        ----------
        study : str
            One of `studies`.
        sizes : dict
            A number by treatment. None clears one.
        field : {"n", "exposure"}
            Whether the numbers are participants or person-time.
        """
        return self._apply(reporting_edits.set_arm_sizes(self, study, sizes, field))

    def set_correlation(self, study: str, first: str, second: str, value: float | None) -> Self:
        """Set a study's known within-study correlation of two outcomes.

        Parameters
        ----------
        study : str
            One of `studies`.
        first, second : str
            Two different outcomes.
        value : float or None
            Strictly between -1 and 1. None clears it.
        """
        return self._apply(edits.set_correlation(self, study, first, second, value))

    def set_column(self, column: str, values: Mapping[str, Value | None]) -> Self:
        """Set a study column's value in some studies.

        Parameters
        ----------
        column : str
            The column, which is added if it is new.
        values : dict
            Text or a number, by study. None clears a value.
        """
        return self._apply(edits.set_column(self, column, values))

    def remove_column(self, column: str) -> Self:
        """Delete a study column.

        Parameters
        ----------
        column : str
            One of `study_columns`.
        """
        return self.set_column(column, dict.fromkeys(self.column(column)))

    def extend(self, other: Network) -> Self:
        """Add all the studies of another network.

        Parameters
        ----------
        other : Network
            An outcome that both networks have must measure the same quantity in both. A study
            that both have is combined if it shares two arms and reports different outcomes.
        """
        return self._apply(edits.extend_network(self, other))

    # Treatments and outcomes

    def add_treatment(self, name: str) -> Self:
        """Add a treatment that no study has yet.

        Parameters
        ----------
        name : str
            It must differ from the other treatments by more than case or spacing.
        """
        return self._apply(edits.add_treatment(self, name))

    def rename_treatment(self, treatment: str, name: str) -> Self:
        """Rename a treatment in every study. The new name is shown in place of any label.

        Parameters
        ----------
        treatment, name : str
            The present name and the new one.
        """
        return self._apply(edits.merge_treatments(self, [treatment], name))

    def merge_treatments(self, treatments: Sequence[str], name: str | None = None) -> Self:
        """Combine treatments into one, pooling their arms within each study.

        A study that compared only these treatments is left with one arm, and is removed.

        Parameters
        ----------
        treatments : sequence of str
            The treatments to combine.
        name : str, optional
            The combined treatment's name. By default, the first of `treatments`. It keeps the
            label of the treatment whose name it takes; a new name has no label.
        """
        return self._apply(edits.merge_treatments(self, treatments, name))

    def remove_treatment(self, treatment: str) -> Self:
        """Delete a treatment's arms, and every study that is then left with one arm.

        Parameters
        ----------
        treatment : str
            One of `treatments`. If it is the reference, the default reference replaces it.
        """
        return self._apply(edits.remove_treatment(self, treatment))

    def add_outcome(
        self, name: str, *, measure: str = "log_odds", better: str | None = None
    ) -> Self:
        """Add an outcome that no study reports yet.

        Parameters
        ----------
        name : str
            It must differ from the other outcomes by more than case or spacing.
        measure : str
            A key of `MEASURES`.
        better : {"higher", "lower"}, optional
            The favourable direction.
        """
        return self._apply(edits.add_outcome(self, name, measure, better))

    def rename_outcome(self, outcome: str, name: str) -> Self:
        """Rename an outcome in every study. The new name is shown in place of any label.

        Parameters
        ----------
        outcome, name : str
            The present name and the new one.
        """
        return self._apply(edits.rename_outcome(self, outcome, name))

    def remove_outcome(self, outcome: str) -> Self:
        """Delete an outcome and its results.

        Parameters
        ----------
        outcome : str
            One of `outcomes`.
        """
        validate_name("outcome", outcome, self.outcomes)
        return self.select_outcomes([name for name in self.outcomes if name != outcome])

    def select_outcomes(self, outcomes: Names) -> Self:
        """Keep only some outcomes, deleting the others' results.

        Parameters
        ----------
        outcomes : str or iterable of str
            The outcomes to keep, in their new order.
        """
        return self._apply(edits.select_outcomes(self, outcomes))
