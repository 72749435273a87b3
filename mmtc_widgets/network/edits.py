"""The implementation of `Network`'s edits. Each function returns the fields that change."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import count
from numbers import Real
from typing import Any

from mmtc_widgets.network.arm_merging import drop_arms, merge_arms, sum_if_complete
from mmtc_widgets.network.assembly import choose_default_reference, infer_measure
from mmtc_widgets.network.data import NetworkData
from mmtc_widgets.network.errors import DataError, Problem, raise_if_problems
from mmtc_widgets.network.labels import LABEL_KINDS
from mmtc_widgets.network.limits import check_count
from mmtc_widgets.network.measures import MEASURES, Kind, Measure, parse_measure
from mmtc_widgets.network.messages import Message
from mmtc_widgets.network.study import (
    NUMERIC_FIELDS,
    RESERVED_COLUMNS,
    ArmSize,
    Outcome,
    Result,
    Study,
    Value,
    normalize_column_value,
)
from mmtc_widgets.network.validation import (
    find_pooling_problems,
    find_study_problems,
    format_location,
    normalize_name,
    parse_direction,
    validate_name,
    validate_names,
    validate_new_name,
)

Changes = dict[str, Any]
Names = str | Iterable[str] | None
Numbers = Mapping[str, float | None] | Sequence[float]
ArmResults = Mapping[str, Numbers]


def find_excluded_studies(
    column: Mapping[str, Value | None],
    values: Iterable[Value | None] | None,
    low: float | None,
    high: float | None,
) -> list[str]:
    """Find the studies that `Network.filter_studies` switches off, from each study's value.

    Parameters
    ----------
    column : mapping
        Each study's value.
    values, low, high
        As in `Network.filter_studies`.
    """
    allowed = None if values is None else {values} if isinstance(values, Value) else set(values)

    def is_included(value: Value | None) -> bool:
        if allowed is not None and value not in allowed:
            return False
        if value is None or isinstance(value, str):
            return low is None and high is None
        return (low is None or value >= low) and (high is None or value <= high)

    return [study for study, value in column.items() if not is_included(value)]


def _parse_number(field: str, value: object) -> float | None:
    if value is None:
        return None
    if not isinstance(value, Real) or isinstance(value, bool):
        raise DataError(t"{field} must be a number, not “{value}”.")
    return float(value)


def _update_result(result: Result, numbers: Numbers) -> Result:
    if not isinstance(numbers, Mapping):
        if not isinstance(numbers, Collection) or len(numbers) != 2:
            raise DataError(t"A result is (events, n) or a dict of numbers, not {numbers!r}.")
        numbers = dict(zip(("events", "n"), numbers, strict=True))
    changes: dict[str, Any] = {
        validate_name("field", field, NUMERIC_FIELDS): _parse_number(field, value)
        for field, value in numbers.items()
    }
    return result._replace(**changes)


def _collect_kinds(network: NetworkData, outcome: str) -> set[Kind]:
    groups = (study.results_by_outcome.get(outcome) for study in network.records)
    return {results[0].kind for results in groups if results}


def _register_studies(
    network: NetworkData, studies: Sequence[Study], known_outcomes: Sequence[Outcome] = ()
) -> Changes:
    """Validate new or edited studies, and add the treatments and outcomes that they introduce."""
    treatments = list(network.treatment_order)
    outcomes = {outcome.name: outcome for outcome in network.outcome_settings}
    known = {outcome.name: outcome for outcome in known_outcomes}
    for study in studies:
        for arm in study.arms:
            if arm not in treatments:
                treatments.append(validate_new_name("treatment", arm, treatments))
        for name, results in study.results_by_outcome.items():
            if name not in outcomes:
                outcome = known.get(name) or Outcome(name, infer_measure([results]))
                outcomes[validate_new_name("outcome", name, outcomes)] = outcome
    check_count("treatments", len(treatments))
    check_count("outcomes", len(outcomes))
    measures = {name: outcome.measure for name, outcome in outcomes.items()}
    problems = [problem for study in studies for problem in find_study_problems(study, measures)]
    # A saved network that already holds counts under "log_ratio" stays editable.
    unmixed: dict[str, Measure] = {
        name: measure
        for name, measure in measures.items()
        if measure == "log_ratio" and "counts" not in _collect_kinds(network, name)
    }
    raise_if_problems([*problems, *find_pooling_problems(studies, unmixed)])
    return {
        "treatment_order": tuple(treatments),
        "outcome_settings": tuple(outcomes.values()),
        "reference": network.reference or next(iter(treatments), ""),
    }


def replace_study(network: NetworkData, study: Study) -> Changes:
    """Validate `study` and substitute it for the one of the same name.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    study : Study
        The edited study.
    """
    index = network.study_indices[study.name]
    records = (*network.records[:index], study, *network.records[index + 1 :])
    return _register_studies(network, [study]) | {"records": records}


def _strip_name(name: str) -> str:
    # A name of another type is reported by validate_new_name.
    return name.strip() if isinstance(name, str) else name


def _validate_arm(study: Study, treatment: str) -> None:
    validate_name(f"arm of study “{study.name}” called", treatment, study.arms)


def _build_arm_results(treatment: str, results: ArmResults) -> list[Result]:
    if not isinstance(results, Mapping):
        raise DataError(f"Give “{treatment}” its results by outcome, as in {{'death': (8, 100)}}.")
    return [
        _update_result(Result(_strip_name(treatment), _strip_name(outcome)), numbers)
        for outcome, numbers in results.items()
    ]


def _replace_results(study: Study, results: Iterable[Result]) -> Study:
    """Return the study with these results, grouped by outcome as the readers group them."""
    groups = Study(study.name, study.arms, tuple(results)).results_by_outcome
    for outcome, group in groups.items():
        if len({result.treatment for result in group}) < len(group):
            raise DataError(
                t"Study “{study.name}” has two results for one arm on “{outcome:outcome}”."
            )
        if all(result.is_baseline for result in group):
            message = "There are no events, mean or difference. Give one, or clear the result."
            raise DataError([Problem(message, format_location(study.name, group[0]))])
    return replace(study, results=tuple(result for group in groups.values() for result in group))


def add_study(
    network: NetworkData,
    name: str | None,
    arms: Mapping[str, ArmResults | float] | Sequence[str],
    imagined: bool,
    columns: Mapping[str, Value | None],
) -> Changes:
    """Implement `Network.add_study`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    name, arms, imagined, columns
        The method's arguments, in order.
    """
    check_count("studies", len(network.records) + 1)
    if name is None:
        stem, start = ("Imagined trial", 1) if imagined else ("Study", len(network.records) + 1)
        existing = {normalize_name(study) for study in network.studies}
        candidates = (f"{stem} {number}" for number in count(start))
        name = next(each for each in candidates if normalize_name(each) not in existing)
    if isinstance(arms, str):
        raise DataError("A study needs two or more treatments, given as a list or a dict.")
    study = Study(
        validate_new_name("study", name, network.studies),
        tuple(map(_strip_name, arms)),
        imagined=bool(imagined),
    )
    for column, value in columns.items():
        study = _set_column_value(study, _validate_column_name(network, column), value)
    by_arm = arms if isinstance(arms, Mapping) else {}
    results, sizes = [], []
    for arm, own in by_arm.items():
        if isinstance(own, Real | float | int):
            sizes.append(ArmSize(_strip_name(arm)).with_value("n", own))
        elif isinstance(own, Mapping):
            results += _build_arm_results(arm, own)
        else:
            raise DataError(
                t"Study “{study.name}” has {own!r} for “{arm}”. Give that arm its results by "
                t"outcome, as in {{'death': (8, 100)}}, or its size if it reported none."
            )
    study = _replace_results(replace(study, sizes=tuple(sizes)), results)
    return _register_studies(network, [study]) | {"records": (*network.records, study)}


def _find_measure_conflicts(network: NetworkData, other: NetworkData) -> Iterator[Problem]:
    """Find shared outcomes whose results in `other` would change meaning in `network`."""
    for outcome, added in other.measures.items():
        own = network.measures.get(outcome, added)
        kinds = _collect_kinds(other, outcome)
        if own == added or not kinds:
            continue
        if "contrasts" not in kinds:
            # Means and plain counts hold no ratio yet, so they can take the network's measure.
            is_compatible = added not in ("log_rate", "log_hazard")
        elif added == "contrast":
            has_contrasts = "contrasts" in _collect_kinds(network, outcome)
            is_compatible = has_contrasts or not MEASURES[own].count_margin
        else:
            is_compatible = own == "contrast"
        if not is_compatible:
            yield Problem(
                Message(
                    t"“{outcome:outcome}” is measured as a {MEASURES[own].description}, but in the "
                    t"added studies as a {MEASURES[added].description}. Give both the same measure "
                    t"if they are the same quantity, or add these results as a separate outcome."
                )
            )


def _combine_studies(study: Study, other: Study) -> Study | None:
    """Join two reports of one trial on different outcomes, or return None if they conflict."""
    columns = dict(other.columns) | dict(study.columns)
    if (
        len({*study.arms} & {*other.arms}) < 2
        or not study.results_by_outcome.keys().isdisjoint(other.results_by_outcome)
        or any(columns[name] != value for name, value in other.columns)
        or study.imagined != other.imagined
    ):
        return None
    correlations = {
        frozenset((a, b)): (a, b, r) for a, b, r in study.correlations + other.correlations
    }
    return replace(
        study,
        arms=tuple(dict.fromkeys(study.arms + other.arms)),
        results=study.results + other.results,
        columns=tuple((dict(study.columns) | columns).items()),
        correlations=tuple(correlations.values()),
        unmeasured=tuple(sorted({*study.unmeasured, *other.unmeasured})),
        sizes=other.sizes + study.sizes,
    )


def extend_network(network: NetworkData, other: NetworkData) -> Changes:
    """Implement `Network.extend`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    other
        The method's arguments, in order.
    """
    records = dict(zip(network.studies, network.records, strict=True))
    existing = {normalize_name(name) for name in network.studies}
    added, duplicates = [], []
    for study in other.records:
        if normalize_name(study.name) not in existing:
            added.append(study)
        elif study.name in records and (combined := _combine_studies(records[study.name], study)):
            added.append(combined)
        else:
            message = f"The study “{study.name}” exists already. Rename or remove one of the two."
            duplicates.append(Problem(message))
    check_count("studies", len({*network.studies, *other.studies}))
    raise_if_problems([*duplicates, *_find_measure_conflicts(network, other)])
    check_count("study columns", len({*network.study_columns, *other.study_columns}))
    changes = _register_studies(network, added, other.outcome_settings)
    outcomes = {outcome.name for outcome in changes["outcome_settings"]}
    off_results = {(study, outcome) for study, outcome in other.off_results if outcome in outcomes}
    records |= {study.name: _keep_outcomes(study, outcomes) for study in added}
    labels = network.labels
    for kind in LABEL_KINDS:
        new_names = set(other.get_label_keys(kind)) - set(network.get_label_keys(kind))
        labels = labels.update(kind, other.labels.select(kind, new_names).get_mapping(kind))
    return changes | {
        "labels": labels,
        "records": tuple(records.values()),
        "reference": network.reference
        or (other.reference if other.reference in changes["treatment_order"] else "")
        or changes["reference"],
        "off_studies": network.off_studies | other.off_studies,
        "off_results": network.off_results | off_results,
        "hidden_results": network.hidden_results | (other.hidden_results & off_results),
        "simulated": network.simulated or other.simulated,
        "reading_notices": tuple(dict.fromkeys(network.reading_notices + other.reading_notices)),
    }


def _keep_studies(network: NetworkData, records: Iterable[Study]) -> Changes:
    """Keep these records, and drop the switches of every other study."""
    kept = tuple(records)
    names = {record.name for record in kept}
    return {
        "records": kept,
        "off_studies": network.off_studies & names,
        "off_results": frozenset(pair for pair in network.off_results if pair[0] in names),
    }


def remove_studies(network: NetworkData, studies: Names) -> Changes:
    """Implement `Network.remove_study`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    studies
        The method's arguments, in order.
    """
    removed = set(validate_names("study", studies, network.study_indices))
    return _keep_studies(network, (r for r in network.records if r.name not in removed))


def replace_records(network: NetworkData, records: Sequence[Study]) -> Changes:
    """Substitute `records` for all of the studies, validating those that are new or edited.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    records : sequence of Study
        Every study of the result, under distinct names that the caller has validated.
    """
    check_count("studies", len(records))
    unchanged = set(map(id, network.records))
    edited = [record for record in records if id(record) not in unchanged]
    return _register_studies(network, edited) | _keep_studies(network, records)


def _make_renamer(old_names: Collection[str], new_name: str) -> Callable[[str], str]:
    return lambda name: new_name if name in old_names else name


def rename_study(network: NetworkData, study: str, name: str) -> Changes:
    """Implement `Network.rename_study`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    study, name
        The method's arguments, in order.
    """
    renamed = network.study(study)
    name = validate_new_name("study", name, (other for other in network.studies if other != study))
    rename = _make_renamer([study], name)
    return {
        "records": tuple(replace(r, name=name) if r is renamed else r for r in network.records),
        "off_studies": frozenset(map(rename, network.off_studies)),
        "off_results": frozenset((rename(each), outcome) for each, outcome in network.off_results),
        "hidden_results": frozenset((rename(each), o) for each, o in network.hidden_results),
    }


def add_arm(network: NetworkData, name: str, treatment: str, results: ArmResults) -> Changes:
    """Implement `Network.add_arm`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    name, treatment, results
        The method's arguments, in order.
    """
    study = network.study(name)
    if _strip_name(treatment) in study.arms:
        raise DataError(
            t"Study “{name}” has an arm “{treatment:treatment}” already. Edit that arm."
        )
    study = replace(study, arms=(*study.arms, _strip_name(treatment)))
    combined = [*study.results, *_build_arm_results(treatment, results)]
    return replace_study(network, _replace_results(study, combined))


def _drop_arm(study: Study, treatment: str) -> Study:
    groups = study.results_by_outcome.values()
    return replace(
        study,
        arms=tuple(arm for arm in study.arms if arm != treatment),
        results=tuple(result for group in groups for result in drop_arms(group, [treatment])),
    )


def remove_arm(network: NetworkData, name: str, treatment: str) -> Changes:
    """Implement `Network.remove_arm`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    name, treatment
        The method's arguments, in order.
    """
    study = network.study(name)
    _validate_arm(study, treatment)
    if len(study.arms) == 2:
        raise DataError(f"Study “{name}” would be left with a single arm. Remove the study.")
    return replace_study(network, _drop_arm(study, treatment))


def _merge_study_arms(study: Study, treatments: Collection[str], name: str) -> Study:
    if not any(arm in treatments for arm in study.arms):
        return study
    arms = tuple(dict.fromkeys(map(_make_renamer(treatments, name), study.arms)))
    groups = study.results_by_outcome.values() if len(arms) > 1 else ()
    try:
        results = tuple(r for group in groups for r in merge_arms(group, treatments, name))
    except DataError as error:
        raise DataError([Problem(error.format(), f"Study “{study.name}”")]) from None
    sizes = study.sizes
    if any(size.treatment in treatments for size in sizes):
        merged = [size for size in study.resolved_sizes if size.treatment in treatments]
        n, exposure = (
            sum_if_complete([s.n for s in merged]),
            sum_if_complete([s.exposure for s in merged]),
        )
        sizes = (*sizes, ArmSize(name, n, exposure))
    return replace(study, arms=arms, results=results, sizes=sizes)


def change_arm(network: NetworkData, name: str, treatment: str, new: str) -> Changes:
    """Implement `Network.change_arm`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    name, treatment, new
        The method's arguments, in order.
    """
    study = network.study(name)
    _validate_arm(study, treatment)
    if (new := _strip_name(new)) != treatment and new in study.arms:
        raise DataError(
            t"Study “{name}” has an arm “{new:treatment}” already. Choose another treatment, or "
            t"merge the two treatments."
        )
    return replace_study(network, _merge_study_arms(study, [treatment], new))


def set_results(
    network: NetworkData, name: str, changes: Mapping[tuple[str, str], Mapping[str, float | None]]
) -> Changes:
    """Implement `Network.set_results`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    name, changes
        The method's arguments, in order.
    """
    study = network.study(name)
    results = {result.key: result for result in study.results}
    for (treatment, outcome), numbers in changes.items():
        _validate_arm(study, treatment)
        validate_name("outcome", outcome, network.outcomes)
        previous = results.get((treatment, outcome), Result(treatment, outcome))
        results[treatment, outcome] = _update_result(previous, numbers)
    for outcome in dict.fromkeys(outcome for _, outcome in changes):
        # Differences without a baseline are taken against the first arm that has no result.
        group = [result for result in results.values() if result.outcome == outcome]
        unreported = [arm for arm in study.arms if (arm, outcome) not in results]
        if unreported and all(result.difference is not None for result in group):
            results[unreported[0], outcome] = Result(unreported[0], outcome)
    return replace_study(network, _replace_results(study, results.values()))


def remove_result(network: NetworkData, name: str, outcome: str, treatment: str | None) -> Changes:
    """Implement `Network.remove_result`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    name, outcome, treatment
        The method's arguments, in order.
    """
    if treatment is None:
        return remove_results(network, [(name, outcome)])
    study = network.study(name)
    validate_name("outcome", outcome, network.outcomes)
    _validate_arm(study, treatment)
    results = [
        result
        for each, group in study.results_by_outcome.items()
        for result in (drop_arms(group, [treatment]) if each == outcome else group)
    ]
    return replace_study(network, replace(study, results=tuple(results)))


def remove_results(network: NetworkData, pairs: Iterable[tuple[str, str]]) -> Changes:
    """Implement `Network.without_results`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    pairs
        The method's arguments, in order.
    """
    records = list(network.records)
    removed = set()
    for name, outcome in pairs:
        index = network.study_indices[validate_name("study", name, network.study_indices)]
        removed.add((name, validate_name("outcome", outcome, network.outcomes)))
        study = records[index]
        edited = _keep_outcomes(study, set(network.outcomes) - {outcome})
        records[index] = replace(edited, unmeasured=study.unmeasured)
    return {"records": tuple(records), "off_results": network.off_results - removed}


def _keep_outcomes(study: Study, outcomes: Collection[str]) -> Study:
    # A study that loses its last result keeps its arm sizes, which a selection model needs.
    is_emptied = study.results_by_outcome.keys().isdisjoint(outcomes)
    return replace(
        study,
        results=tuple(result for result in study.results if result.outcome in outcomes),
        correlations=tuple(
            (first, second, value)
            for first, second, value in study.correlations
            if first in outcomes and second in outcomes
        ),
        unmeasured=tuple(name for name in study.unmeasured if name in outcomes),
        sizes=study.resolved_sizes if is_emptied else study.sizes,
    )


def set_correlation(
    network: NetworkData, name: str, first: str, second: str, value: float | None
) -> Changes:
    """Implement `Network.set_correlation`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    name, first, second, value
        The method's arguments, in order.
    """
    study = network.study(name)
    first, second = sorted(validate_name("outcome", o, network.outcomes) for o in (first, second))
    kept = tuple((a, b, r) for a, b, r in study.correlations if {a, b} != {first, second})
    number = _parse_number("The correlation", value)
    added = () if number is None else ((first, second, number),)
    return replace_study(network, replace(study, correlations=kept + added))


def _validate_column_name(network: NetworkData, column: str) -> str:
    if _strip_name(column) in network.study_columns:
        return _strip_name(column)
    check_count("study columns", len(network.study_columns) + 1)
    return validate_new_name("column", column, (*RESERVED_COLUMNS, *network.study_columns))


def _set_column_value(study: Study, column: str, value: object) -> Study:
    columns = dict(study.columns) | {column: normalize_column_value(value)}
    return replace(study, columns=tuple((k, v) for k, v in columns.items() if v is not None))


def set_column(network: NetworkData, column: str, values: Mapping[str, Value | None]) -> Changes:
    """Implement `Network.set_column`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    column, values
        The method's arguments, in order.
    """
    column = _validate_column_name(network, column)
    validate_names("study", values, network.study_indices)
    return {
        "records": tuple(
            _set_column_value(study, column, values[study.name]) if study.name in values else study
            for study in network.records
        )
    }


def add_treatment(network: NetworkData, name: str) -> Changes:
    """Implement `Network.add_treatment`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    name
        The method's arguments, in order.
    """
    check_count("treatments", len(network.treatments) + 1)
    name = validate_new_name("treatment", name, network.treatments)
    return {
        "treatment_order": (*network.treatment_order, name),
        "reference": network.reference or name,
    }


def merge_treatments(network: NetworkData, treatments: Sequence[str], name: str | None) -> Changes:
    """Implement `Network.merge_treatments` and `Network.rename_treatment`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    treatments, name
        The method's arguments, in order.
    """
    merged = validate_names("treatment", treatments, network.treatments)
    if not merged:
        raise DataError("Name the treatments to merge.")
    others = [treatment for treatment in network.treatments if treatment not in merged]
    name = validate_new_name("treatment", merged[0] if name is None else name, others)
    rename = _make_renamer(merged, name)
    edited = (_merge_study_arms(record, merged, name) for record in network.records)
    records = [record for record in edited if len(record.arms) > 1]
    if len(merged) > 1:
        changed = [record for record in records if name in record.arms]
        measures = network.measures
        raise_if_problems([p for record in changed for p in find_study_problems(record, measures)])
    off = network.off_treatments
    return _keep_studies(network, records) | {
        "treatment_order": tuple(dict.fromkeys(map(rename, network.treatment_order))),
        "reference": rename(network.reference),
        # Merged treatments have no single true effect.
        "true_effects": tuple(
            (outcome, rename(treatment), effect)
            for outcome, treatment, effect in network.true_effects
            if len(merged) == 1 or treatment not in merged
        ),
        "off_treatments": off.difference(merged) | ({name} if off.issuperset(merged) else set()),
    }


def remove_treatment(network: NetworkData, treatment: str) -> Changes:
    """Implement `Network.remove_treatment`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    treatment
        The method's arguments, in order.
    """
    validate_name("treatment", treatment, network.treatments)
    edited = (_drop_arm(r, treatment) if treatment in r.arms else r for r in network.records)
    records = [record for record in edited if len(record.arms) > 1]
    others = tuple(name for name in network.treatment_order if name != treatment)
    reference = network.reference
    if reference == treatment:
        reference = choose_default_reference(others, records) if others else ""
    return _keep_studies(network, records) | {
        "treatment_order": others,
        "reference": reference,
        "true_effects": tuple((o, t, d) for o, t, d in network.true_effects if t != treatment),
        "off_treatments": network.off_treatments - {treatment},
    }


def add_outcome(network: NetworkData, name: str, measure: str, better: str | None) -> Changes:
    """Implement `Network.add_outcome`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    name, measure, better
        The method's arguments, in order.
    """
    check_count("outcomes", len(network.outcomes) + 1)
    name = validate_new_name("outcome", name, network.outcomes)
    outcome = Outcome(name, parse_measure(measure), parse_direction(better))
    return {"outcome_settings": (*network.outcome_settings, outcome)}


def set_measure(network: NetworkData, outcome: str, measure: str) -> Changes:
    """Implement `Network.with_measure`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    outcome, measure
        The method's arguments, in order.
    """
    changed = {validate_name("outcome", outcome, network.outcomes): parse_measure(measure)}
    measures = network.measures | changed
    problems = [p for record in network.records for p in find_study_problems(record, measures)]
    raise_if_problems([*problems, *find_pooling_problems(network.records, changed)])
    settings = network.outcome_settings
    return {"outcome_settings": tuple(o._replace(measure=measures[o.name]) for o in settings)}


def rename_outcome(network: NetworkData, outcome: str, name: str) -> Changes:
    """Implement `Network.rename_outcome`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    outcome, name
        The method's arguments, in order.
    """
    validate_name("outcome", outcome, network.outcomes)
    name = validate_new_name("outcome", name, (o for o in network.outcomes if o != outcome))
    rename = _make_renamer([outcome], name)
    return {
        "records": tuple(
            replace(
                study,
                results=tuple(
                    r._replace(outcome=name) if r.outcome == outcome else r for r in study.results
                ),
                correlations=tuple((rename(a), rename(b), r) for a, b, r in study.correlations),
                unmeasured=tuple(sorted(map(rename, study.unmeasured))),
            )
            for study in network.records
        ),
        "outcome_settings": tuple(
            each._replace(name=rename(each.name)) for each in network.outcome_settings
        ),
        "true_effects": tuple((rename(o), t, effect) for o, t, effect in network.true_effects),
        "off_results": frozenset((study, rename(each)) for study, each in network.off_results),
        "hidden_results": frozenset((study, rename(o)) for study, o in network.hidden_results),
    }


def select_outcomes(network: NetworkData, outcomes: Names) -> Changes:
    """Implement `Network.select_outcomes`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    outcomes
        The method's arguments, in order.
    """
    kept = validate_names("outcome", outcomes, network.outcomes)
    settings = {outcome.name: outcome for outcome in network.outcome_settings}
    return {
        "records": tuple(_keep_outcomes(record, kept) for record in network.records),
        "outcome_settings": tuple(settings[name] for name in kept),
        "true_effects": tuple((o, t, d) for o, t, d in network.true_effects if o in kept),
        "off_results": frozenset((study, o) for study, o in network.off_results if o in kept),
    }
