"""A network as a table of text cells, with one row per arm, and the edits made in that table.

Typed input enters the network as soon as it is valid, and is kept as a draft until then. A paste
enters the network whole or not at all. Treatments are shown by their labels, and may be entered by
their labels or their names.
"""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from mmtc_widgets.network import MEASURES, DataError, Network, Problem, Result, Study
from mmtc_widgets.network.drafts import STUDY, TREATMENT, Arm, Column, Drafts, RowTexts
from mmtc_widgets.network.errors import quote_names, raise_if_problems
from mmtc_widgets.network.limits import check_count
from mmtc_widgets.network.messages import Message
from mmtc_widgets.network.study import (
    FIELD_WORDINGS,
    NUMERIC_FIELDS,
    RESERVED_COLUMNS,
    Value,
    normalize_column_value,
)
from mmtc_widgets.network.validation import (
    find_study_problems,
    format_location,
    normalize_name,
    validate_new_name,
)
from mmtc_widgets.readers import cells

RowKey = Arm | int
"""An arm of the network, or the number of a row that is not part of it."""

_FIELD_ORDER = ("events", "mean", "sd", "n", "exposure", "time", "difference", "se")
_APPEND_HINT = "To add studies, paste into the empty rows at the end."


class Row(NamedTuple):
    """One row's text by column index, and the indices of the cells that are drafts."""

    key: RowKey
    texts: list[str]
    draft_indices: list[int]


class Worksheet:
    """A working copy of a network and its drafts, to be discarded if a method raises.

    Parameters
    ----------
    network : Network
        The data. The attribute `network` holds them with the edits applied.
    drafts : Drafts
        The pending input. Input for arms or outcomes that no longer exist is dropped.

    Attributes
    ----------
    moved_rows : dict
        The new key of each row whose key an edit changed.
    """

    def __init__(self, network: Network, drafts: Drafts) -> None:
        self.network = network
        self.moved_rows: dict[RowKey, Arm] = {}
        self._initial_drafts = drafts
        self._cells = {arm: self._keep_outcomes(texts) for arm, texts in drafts.cells.items()}
        self._rows = {key: self._keep_outcomes(texts) for key, texts in drafts.rows.items()}
        self._added_columns = list(drafts.columns)
        self._drop_unused_drafts()

    @property
    def drafts(self) -> Drafts:
        """The input that is not part of `network`."""
        columns = tuple(c for c in self._added_columns if c not in self.network.study_columns)
        return replace(self._initial_drafts, cells=self._cells, rows=self._rows, columns=columns)

    @property
    def has_drafts(self) -> bool:
        """Whether any cell is marked as not in the fit."""
        return bool(self._cells or self._rows)

    def has_row(self, key: RowKey) -> bool:
        """Return whether a row is an arm of the network or holds a draft.

        Parameters
        ----------
        key : Arm or int
            The row's key.
        """
        if isinstance(key, int):
            return key in self._rows
        network = self.network
        return key.study in network.study_indices and key.treatment in network.study(key.study).arms

    def find_problems(self) -> list[Problem]:
        """Find why the drafts cannot enter the network."""
        return Worksheet(self.network, self.drafts).commit_drafts() if self.has_drafts else []

    # Display

    def list_columns(self) -> list[Column]:
        """List the names, each outcome's numeric fields, and the study columns."""
        used = {
            Column(field, result.outcome)
            for study in self.network.records
            for result in study.results
            for field in result.numbers
        }
        drafted = [c for texts in (*self._cells.values(), *self._rows.values()) for c in texts]
        used.update(drafted)
        columns = [STUDY, TREATMENT]
        for outcome, measure in self.network.measures.items():
            # Trials of a time to an event report a hazard ratio as often as they report counts.
            offered = MEASURES[measure].fields + ("difference", "se") * (measure == "log_hazard")
            columns += [Column(field, outcome) for field in offered]
            others = (Column(field, outcome) for field in _FIELD_ORDER)
            columns += [column for column in others if column in used]
        names = [*self.network.study_columns, *self._added_columns]
        columns += [Column("column", name) for name in names]
        return list(dict.fromkeys([*columns, *drafted]))

    def list_rows(self, columns: Sequence[Column], new_keys: Iterable[int]) -> list[Row]:
        """List the arms of the network, then the rows that are not part of it.

        Parameters
        ----------
        columns : sequence of Column
            The output of `list_columns`.
        new_keys : iterable of int
            The numbers of the new rows to show, blank or not.
        """
        indices = {column: index for index, column in enumerate(columns)}
        format_treatment = self.network.labels.format_treatment

        def build_row(key: RowKey, stored: RowTexts, drafted: RowTexts) -> Row:
            texts = [""] * len(columns)
            for column, text in (stored | drafted).items():
                texts[indices[column]] = format_treatment(text) if column == TREATMENT else text
            return Row(key, texts, sorted(indices[column] for column in drafted))

        rows = [
            build_row(arm, texts, self._cells.get(arm, {}))
            for study in self.network.records
            for arm, texts in _format_study(study).items()
        ]
        return rows + [build_row(key, {}, self._rows.get(key, {})) for key in new_keys]

    # Edits

    def add_column(self, name: str) -> None:
        """Add an empty study column.

        Parameters
        ----------
        name : str
            It must differ from the other columns by more than case or spacing.
        """
        existing = {*self.network.study_columns, *self._added_columns}
        check_count("study columns", len(existing) + 1)
        self._added_columns.append(
            validate_new_name("column", name, (*RESERVED_COLUMNS, *existing))
        )

    def discard_drafts(self) -> None:
        """Clear every marked cell."""
        self._cells, self._rows = {}, {}

    def remove_rows(self, keys: Collection[RowKey], *, whole_studies: bool) -> None:
        """Remove rows. A study is removed with its last arms.

        Parameters
        ----------
        keys : collection of Arm or int
            The rows.
        whole_studies : bool
            Whether to remove every arm of their studies.
        """
        before = self.network
        selected: dict[str, list[str]] = {}
        for key in keys:
            if isinstance(key, Arm):
                selected.setdefault(key.study, []).append(key.treatment)
            else:
                self._rows.pop(key, None)
        removed = [
            name
            for name, arms in selected.items()
            if whole_studies or len(arms) == len(before.study(name).arms)
        ]
        self.network = before.remove_study(removed)
        for name in selected.keys() - set(removed):
            for treatment in selected[name]:
                self.network = self.network.remove_arm(name, treatment)
        self._remove_unused_treatments(before)
        self._drop_unused_drafts()
        self.commit_drafts()

    def set_cells(self, rows: Mapping[RowKey, RowTexts]) -> list[Problem]:
        """Write text into cells, and commit all that is then valid.

        Parameters
        ----------
        rows : mapping
            The text by row and column. Empty text clears a cell.

        Returns
        -------
        list of Problem
            Why the remaining drafts cannot enter the network.

        Raises
        ------
        DataError
            If the new name of an existing study or arm is refused.
        """
        by_study: dict[str, dict[str, RowTexts]] = {}
        for key, texts in self._resolve_labels(rows).items():
            if isinstance(key, int):
                merged = self._rows.get(key, {}) | texts
                self._rows[key] = {column: text for column, text in merged.items() if text}
            else:
                by_study.setdefault(key.study, {})[key.treatment] = texts
                self._cells[key] = self._cells.get(key, {}) | _select_numeric(texts)
        self._replace_studies(
            _set_study_columns(self.network.study(name), arms.values())
            for name, arms in by_study.items()
        )
        before = self.network
        for name, arms in by_study.items():
            self._change_arms(name, {arm: row.get(TREATMENT, arm) for arm, row in arms.items()})
            self._rename_study(name, [row[STUDY] for row in arms.values() if STUDY in row])
        self._remove_unused_treatments(before)
        return self.commit_drafts()

    def paste_cells(self, rows: Mapping[RowKey, RowTexts]) -> None:
        """Write a block of cells so that either all or none of it enters the network.

        Numbers pasted with their names go to the arms of those names, in whatever order they come.

        Parameters
        ----------
        rows : mapping
            The text by the row and column that it covers.

        Raises
        ------
        DataError
            If only a part of the block could be applied.
        """
        rows = _fill_study_names(self._resolve_labels(rows))
        covered = {key: texts for key, texts in rows.items() if isinstance(key, Arm)}
        columns = {column for texts in covered.values() for column in texts}
        # A single pasted cell acts as typing does, and so may rename a study.
        if len(rows) > 1 or len(columns) > 1:
            self._check_partly_covered_studies(covered)
        if TREATMENT in columns and not columns <= {STUDY, TREATMENT}:
            self._overwrite_rows(rows, columns)
            return
        before = self.network
        problems = self.set_cells(rows)
        pending = self._find_pending_studies(rows)
        if pending and self.network != before:
            raise DataError(
                [problem for problem in problems if problem.study in pending]
                or "Each pasted row needs a study, a treatment, and another arm of that study."
            )

    def commit_drafts(self) -> list[Problem]:
        """Move every draft that is valid into the network, and return the others' problems."""
        self._drop_unused_drafts()
        problems = self._commit_new_rows()
        groups: dict[str, dict[str, dict[str, RowTexts]]] = {}
        for (name, treatment), texts in self._cells.items():
            for column, text in texts.items():
                by_arm = groups.setdefault(name, {}).setdefault(column.name, {})
                by_arm.setdefault(treatment, {})[column] = text
        self._cells = {}
        edited = []
        for name, outcomes in groups.items():
            study = self.network.study(name)
            for outcome, by_arm in outcomes.items():
                study = self._commit_outcome(study, outcome, by_arm, problems)
            edited.append(study)
        self._replace_studies(edited)
        return problems

    def _resolve_labels(self, rows: Mapping[RowKey, RowTexts]) -> dict[RowKey, RowTexts]:
        """Replace each treatment's label by its name."""
        typed = {texts[TREATMENT] for texts in rows.values() if TREATMENT in texts}
        names = {text: self.network.labels.resolve_name("treatment", text) for text in typed}
        return {
            key: texts | {TREATMENT: names[texts[TREATMENT]]} if TREATMENT in texts else texts
            for key, texts in rows.items()
        }

    def _commit_outcome(
        self, study: Study, outcome: str, by_arm: dict[str, RowTexts], problems: list[Problem]
    ) -> Study:
        """Apply one outcome's drafts together, or else those of each arm that is valid alone."""
        try:
            return self._validate(_set_numbers(study, outcome, by_arm))
        except DataError as error:
            group_problems = error.problems
        pending: dict[str, RowTexts] = {}
        for treatment, texts in by_arm.items():
            try:
                study = self._validate(_set_numbers(study, outcome, {treatment: texts}))
            except DataError:
                pending[treatment] = texts
                self._cells.setdefault(Arm(study.name, treatment), {}).update(texts)
        if pending:
            problems += [problem._replace(study=study.name) for problem in group_problems]
        return study

    def _commit_new_rows(self) -> list[Problem]:
        """Turn the new rows that name a study and a treatment into arms with drafted numbers."""
        groups: dict[str, list[int]] = {}
        for key, texts in sorted(self._rows.items()):
            if STUDY in texts and TREATMENT in texts:
                groups.setdefault(texts[STUDY], []).append(key)
        if not groups:
            return []
        network = self.network
        study_names = _NameIndex("study", network.studies)
        treatment_names = _NameIndex("treatment", network.treatments)
        problems, edited = [], []
        for name, keys in groups.items():
            rows = [self._rows[key] for key in keys]
            added = [texts[TREATMENT] for texts in rows]
            study = network.study(name) if name in network.study_indices else Study(name, ())
            try:
                study_names.validate([name])
                treatment_names.validate(added)
                if len(study.arms) + len(added) < 2:
                    continue
                study = replace(study, arms=(*study.arms, *added))
                edited.append(self._validate(_set_study_columns(study, rows)))
            except DataError as error:
                problems += [problem._replace(study=name) for problem in error.problems]
                continue
            study_names.add([name])
            treatment_names.add(added)
            for key, treatment in zip(keys, added, strict=True):
                self.moved_rows[key] = Arm(name, treatment)
                self._cells[Arm(name, treatment)] = _select_numeric(self._rows.pop(key))
        self._replace_studies(edited)
        return problems

    def _change_arms(self, name: str, changes: Mapping[str, str]) -> None:
        """Give a study's arms other treatments, all at once, so that two can be swapped."""
        changes = {old: new for old, new in changes.items() if old != new}
        if not changes:
            return
        network, study = self.network, self.network.study(name)
        elsewhere = {arm for other in network.records if other is not study for arm in other.arms}
        for old, new in changes.items():
            # Correcting a treatment's only occurrence renames it, so its settings are kept.
            if old not in elsewhere and new not in self.network.treatments:
                self.network = self.network.rename_treatment(old, new)
        self._replace_studies(
            [
                replace(
                    study,
                    arms=tuple(changes.get(arm, arm) for arm in study.arms),
                    results=tuple(
                        result._replace(treatment=changes.get(result.treatment, result.treatment))
                        for result in study.results
                    ),
                )
            ]
        )
        reference = network.reference
        if reference in changes and reference not in {*elsewhere, *changes.values()}:
            self.network = self.network.with_reference(changes[reference])
        self._move_rows({Arm(name, old): Arm(name, new) for old, new in changes.items()})

    def _rename_study(self, name: str, typed_names: Sequence[str]) -> None:
        new_names = list(dict.fromkeys(typed_names))
        if len(new_names) > 1:
            raise DataError(
                f"The rows of study “{name}” would be given different names: "
                f"{quote_names(new_names)}. {_APPEND_HINT}"
            )
        if new_names and (new_name := new_names[0]) != name:
            arms = self.network.study(name).arms
            self.network = self.network.rename_study(name, new_name)
            self._move_rows({Arm(name, arm): Arm(new_name, arm) for arm in arms})

    def _move_rows(self, moves: Mapping[Arm, Arm]) -> None:
        self._cells = {moves.get(arm, arm): texts for arm, texts in self._cells.items()}
        earlier = {key: moves.get(arm, arm) for key, arm in self.moved_rows.items()}
        self.moved_rows = dict([*moves.items(), *earlier.items()])

    def _find_pending_studies(self, rows: Mapping[RowKey, RowTexts]) -> set[str]:
        """Find the studies in which some of these cells are still drafts."""
        pending = set()
        for key, texts in rows.items():
            key = self.moved_rows.get(key, key)
            if isinstance(key, Arm):
                if self._cells.get(key, {}).keys() & texts.keys():
                    pending.add(key.study)
            elif key in self._rows:
                pending.add(self._rows[key].get(STUDY, ""))
        return pending

    def _check_partly_covered_studies(self, covered: Mapping[Arm, RowTexts]) -> None:
        """Refuse a block that puts another study's rows over only some of a study's arms."""
        for arm, texts in covered.items():
            if texts.get(STUDY, arm.study) != arm.study:
                treatments = self.network.study(arm.study).arms
                if any(Arm(arm.study, treatment) not in covered for treatment in treatments):
                    raise DataError(
                        f"The pasted rows would overwrite only some arms of study “{arm.study}”. "
                        f"{_APPEND_HINT}"
                    )

    def _overwrite_rows(self, rows: Mapping[RowKey, RowTexts], columns: set[Column]) -> None:
        """Replace the covered rows by pasted rows that hold both names and numbers."""
        before = self.network
        pasted = self._group_pasted_rows(rows)
        covered: dict[str, set[str]] = {}
        for key in rows:
            if isinstance(key, Arm):
                covered.setdefault(key.study, set()).add(key.treatment)
        for name, treatments in covered.items():
            self._check_overwritten_arms(name, treatments - pasted.get(name, {}).keys(), columns)
        problems: list[Problem] = []
        studies: dict[str, Study] = {}
        study_names = _NameIndex("study", (name for name in before.studies if name not in covered))
        for name, arms in pasted.items():
            study = before.study(name) if name in before.study_indices else Study(name, ())
            try:
                study_names.validate([name], must_be_new=True)
                study_names.add([name])
                studies[name] = self._validate(_overwrite_arms(study, covered.get(name, ()), arms))
            except DataError as error:
                problems += error.problems
        raise_if_problems(problems)
        # New studies take the position of the covered ones.
        records: dict[str, Study] = {}
        for study in before.records:
            if study.name not in covered:
                records[study.name] = studies.get(study.name, study)
            elif study.name == next(iter(covered)):
                records |= studies
        self.network = before.with_records(list(records.values()))
        self._remove_unused_treatments(before)
        for key in rows:
            if isinstance(key, int):
                self._rows.pop(key, None)
            elif key in self._cells:
                self._cells[key] = {c: t for c, t in self._cells[key].items() if c not in columns}
        self.commit_drafts()

    def _group_pasted_rows(self, rows: Mapping[RowKey, RowTexts]) -> dict[str, dict[str, RowTexts]]:
        pasted: dict[str, dict[str, RowTexts]] = {}
        for number, (key, texts) in enumerate(rows.items(), 1):
            if isinstance(key, int) and not any(texts.values()):
                continue
            beneath = {STUDY: key.study} if isinstance(key, Arm) else self._rows.get(key, {})
            texts = beneath | texts
            name, treatment = texts.get(STUDY, ""), texts.get(TREATMENT, "")
            if not (name and treatment):
                raise DataError(f"Pasted row {number} has no {'treatment' if name else 'study'}.")
            arm = Arm(name, treatment)
            if treatment in pasted.get(name, ()) or (self.has_row(arm) and arm not in rows):
                raise DataError(t"Study “{name}” would have the arm “{treatment:treatment}” twice.")
            pasted.setdefault(name, {})[treatment] = texts
        return pasted

    def _check_overwritten_arms(self, name: str, lost: set[str], columns: set[Column]) -> None:
        """Refuse to delete an arm that holds values outside the pasted columns."""
        study = self.network.study(name)
        for arm, texts in _format_study(study).items():
            kept = texts if lost == set(study.arms) else _select_numeric(texts)
            outside = (kept | self._cells.get(arm, {})).keys() - columns - {STUDY}
            if arm.treatment in lost and outside:
                names = sorted({column.name for column in outside})
                raise DataError(
                    t"The pasted rows would replace the arm “{arm.treatment:treatment}” of study "
                    t"“{name}”, but do not cover its values for "
                    t"{quote_names(names, kind='outcome')}. Remove it first. {_APPEND_HINT}"
                )

    def _validate(self, study: Study) -> Study:
        raise_if_problems(list(find_study_problems(study, self.network.measures)))
        return study

    def _replace_studies(self, studies: Iterable[Study]) -> None:
        """Substitute studies by name, and append those that are new, in one pass."""
        network = self.network
        records = dict(zip(network.studies, network.records, strict=True))
        if edited := {study.name: study for study in studies if study != records.get(study.name)}:
            self.network = network.with_records(list((records | edited).values()))

    def _remove_unused_treatments(self, before: Network) -> None:
        """Remove each treatment that has lost its last arm since `before`."""
        if self.network is before:
            return
        in_use = {arm for study in self.network.records for arm in study.arms}
        was_in_use = {arm for study in before.records for arm in study.arms}
        # The reference goes last, so that its replacement is a treatment that stays.
        for treatment in reversed(self.network.treatments):
            if treatment in was_in_use - in_use:
                self.network = self.network.remove_treatment(treatment)

    def _keep_outcomes(self, texts: RowTexts) -> RowTexts:
        return {
            column: text
            for column, text in texts.items()
            if column.field not in NUMERIC_FIELDS or column.name in self.network.outcomes
        }

    def _drop_unused_drafts(self) -> None:
        self._cells = {arm: t for arm, t in self._cells.items() if t and self.has_row(arm)}
        self._rows = {key: texts for key, texts in self._rows.items() if texts}


class _NameIndex:
    """Names by their normalized form, to validate many new names in linear time."""

    def __init__(self, kind: str, names: Iterable[str]) -> None:
        self._kind = kind
        self._names = {normalize_name(name): name for name in names}

    def validate(self, names: Iterable[str], *, must_be_new: bool = False) -> None:
        """Raise `DataError` unless each name is valid as a new one, or is already present."""
        seen: dict[str, str] = {}
        for name in names:
            key = normalize_name(name)
            existing = self._names.get(key) or seen.setdefault(key, name)
            is_conflict = existing != name or (must_be_new and key in self._names)
            validate_new_name(self._kind, name, [existing] * is_conflict)

    def add(self, names: Iterable[str]) -> None:
        self._names |= {normalize_name(name): name for name in names}


def _select_numeric(texts: RowTexts) -> RowTexts:
    return {column: text for column, text in texts.items() if column.field in NUMERIC_FIELDS}


def _fill_study_names(rows: Mapping[RowKey, RowTexts]) -> dict[RowKey, RowTexts]:
    """Repeat a study's name in the following rows that have a treatment and no study."""
    filled, name = {}, ""
    for key, texts in rows.items():
        name = texts.get(STUDY) or name
        is_continuation = texts.get(STUDY) == "" and texts.get(TREATMENT)
        filled[key] = texts | {STUDY: name} if is_continuation else texts
    return filled


def _format_study(study: Study) -> dict[Arm, RowTexts]:
    shared = {Column("column", name): str(value) for name, value in study.columns}
    rows = {arm: {STUDY: study.name, TREATMENT: arm, **shared} for arm in study.arms}
    for result in study.results:
        for field, number in result.numbers.items():
            rows[result.treatment][Column(field, result.outcome)] = f"{number:.10g}"
    return {Arm(study.name, treatment): texts for treatment, texts in rows.items()}


def _parse_column_value(text: str) -> Value | None:
    # A code with a leading zero, such as "01", stays text.
    if cells.is_number(text) and not (text.isdecimal() and text != str(int(text))):
        return normalize_column_value(cells.parse_number(text, "."))
    return text or None


def _parse_number(text: str, field: str, location: str) -> float | None:
    try:
        return cells.parse_number(text, None if "," in text else ".")
    except cells.AmbiguousNumberError:
        remedy = "Write it with no comma."
    except ValueError:
        remedy = "Write one plain number."
    message = Message(t"“{text}” is not clear as {FIELD_WORDINGS[field]}. {remedy}")
    raise DataError([Problem(message, location)])


def _set_study_columns(study: Study, rows: Iterable[RowTexts]) -> Study:
    """Set the study columns that these rows of one study hold. Blank rows defer to the others."""
    typed: dict[str, list[Value | None]] = {}
    for texts in rows:
        for column, text in texts.items():
            if column.field == "column":
                typed.setdefault(column.name, []).append(_parse_column_value(text))
    columns = dict(study.columns)
    for name, values in typed.items():
        given = [value for value in dict.fromkeys(values) if value is not None]
        if len(given) > 1:
            raise DataError(
                f"Study “{study.name}” has one value of “{name}”, but its rows give "
                f"{quote_names(given)}. Make them agree."
            )
        if given:
            columns[name] = given[0]
        else:
            columns.pop(name, None)
    return replace(study, columns=tuple(columns.items()))


def _set_numbers(study: Study, outcome: str, by_arm: Mapping[str, RowTexts]) -> Study:
    """Write text into one outcome's results, unvalidated. A result with no number is deleted."""
    previous = study.results_by_outcome.get(outcome, [])
    results = {result.treatment: result for result in previous}
    for treatment in (arm for arm in study.arms if arm in by_arm):
        result, texts = results.get(treatment, Result(treatment, outcome)), by_arm[treatment]
        location = format_location(study.name, result)
        numbers: dict[str, Any] = {
            field: _parse_number(text, field, location) for (field, _), text in texts.items()
        }
        results[treatment] = result._replace(**numbers)
    group = list(_resolve_baseline(study, outcome, results, by_arm.keys()))
    groups = study.results_by_outcome | {outcome: group}
    return replace(study, results=tuple(result for each in groups.values() for result in each))


def _resolve_baseline(
    study: Study, outcome: str, results: Mapping[str, Result], edited: Collection[str]
) -> Iterator[Result]:
    """Yield the results that hold numbers, and an empty baseline if contrasts need one."""
    given = [result for result in results.values() if result.numbers]
    if all(result.is_baseline for result in given):
        # A baseline is deleted with the last of its contrasts.
        for result in given:
            if result.treatment in edited:
                message = "There are no events, mean or difference. Give one, or clear the result."
                raise DataError([Problem(message, format_location(study.name, result))])
        return
    baseline = None
    if all(result.difference is not None for result in given):
        previous = [r.treatment for r in study.results_by_outcome.get(outcome, ()) if r.is_baseline]
        reported = {result.treatment for result in given}
        baseline = next((arm for arm in (*previous, *study.arms) if arm not in reported), None)
    yield from (r for r in results.values() if r.numbers or r.treatment == baseline)
    if baseline is not None and baseline not in results:
        yield Result(baseline, outcome)


def _overwrite_arms(
    study: Study, covered: Collection[str], pasted: Mapping[str, RowTexts]
) -> Study:
    """Replace a study's covered arms by the pasted ones, matching them by treatment."""
    slots = (pasted if arm in covered else [arm] for arm in study.arms)
    arms = tuple(dict.fromkeys([*(arm for slot in slots for arm in slot), *pasted]))
    for result in study.results:
        difference = Column("difference", result.outcome)
        is_restated = all(difference in pasted.get(arm, ()) for arm in arms)
        if result.is_baseline and result.treatment not in arms and not is_restated:
            raise DataError(
                t"The pasted rows would replace “{result.treatment:treatment}”, the baseline arm "
                t"of study “{study.name}” on “{result.outcome:outcome}”. Paste that whole study."
            )
    results = tuple(result for result in study.results if result.treatment in arms)
    study = _set_study_columns(replace(study, arms=arms, results=results), pasted.values())
    by_outcome: dict[str, dict[str, RowTexts]] = {}
    for treatment, texts in pasted.items():
        for column, text in _select_numeric(texts).items():
            by_outcome.setdefault(column.name, {}).setdefault(treatment, {})[column] = text
    for outcome, by_arm in by_outcome.items():
        study = _set_numbers(study, outcome, by_arm)
    return study
