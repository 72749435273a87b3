"""Assembly of the entries of one or more tables into a network."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from mmtc_widgets.network import Network
from mmtc_widgets.network.assembly import Entry, assemble_network
from mmtc_widgets.network.errors import (
    Answer,
    DataError,
    Problem,
    build_unknown_name_error,
    quote_names,
    raise_if_problems,
)
from mmtc_widgets.network.limits import LIMITS
from mmtc_widgets.network.messages import Message
from mmtc_widgets.network.validation import UNREADABLE, normalize_name
from mmtc_widgets.readers.measures import check_scales, select_denominators
from mmtc_widgets.readers.multi_arm import fill_baseline_errors
from mmtc_widgets.readers.options import ReadOptions
from mmtc_widgets.readers.table_reader import TableResult

# Problems with these options concern one study. The others concern how the whole file is read.
_STUDY_LEVEL_OPTIONS = (None, "merge_arms", "assume_equal_arms", "missing_values")
# Beyond this many, studies that are set aside are listed without their reasons.
_MAX_EXPLAINED_STUDIES = 10


def is_study_problem(problem: Problem) -> bool:
    """Return whether setting one study aside would resolve a problem.

    Parameters
    ----------
    problem : Problem
        A problem from reading or validation.
    """
    return bool(problem.study) and problem.option in _STUDY_LEVEL_OPTIONS


def build_network(results: Sequence[TableResult], options: ReadOptions) -> Network:
    """Validate the tables' entries and build the network, with the notices of all steps.

    Parameters
    ----------
    results : sequence of TableResult
        One per table; none may have questions.
    options : ReadOptions
        The reader's options.

    Raises
    ------
    DataError
        With every problem that remains.
    """
    problems = [problem for result in results for problem in result.problems]
    notices = [notice for result in results for notice in result.notices]
    entries = _select_outcomes([e for result in results for e in result.entries], options, notices)
    if options.get("outcomes"):
        problems = _remove_unselected_problems(problems, entries)
    entries, denominator_notices = select_denominators(entries, options.get("measure"))
    entries, baseline_notices, baseline_problems = fill_baseline_errors(
        entries, options.get("assume_equal_arms", False)
    )
    notices += denominator_notices + baseline_notices
    problems += baseline_problems
    if options.get("merge_arms"):
        entries = _remove_single_treatment_studies(entries, notices)
    stated_measures = {o: m for result in results for o, m in result.measures.items()}
    invalid: dict[str, Problem] = {}
    while True:
        try:
            network = _assemble_entries(entries, problems, stated_measures, options)
            break
        except DataError as error:
            if not options.get("drop_invalid_studies"):
                raise
            found = {p.study: p for p in reversed(error.problems) if is_study_problem(p)}
            remaining = _remove_studies(entries, found, options)
            if not found or not remaining or found.keys() <= invalid.keys():
                raise
            invalid |= dict(reversed(found.items()))
            entries, problems = remaining, [p for p in problems if p.study not in found]
    questions, scale_notices = check_scales(network, options.get("measure"))
    raise_if_problems(questions)
    notices += _describe_invalid_studies(invalid) + scale_notices
    return replace(network, reading_notices=tuple(dict.fromkeys(notices)))


def _assemble_entries(
    entries: Sequence[Entry],
    problems: Sequence[Problem],
    stated_measures: Mapping[str, str],
    options: ReadOptions,
) -> Network:
    measure = options.get("measure")
    if not isinstance(measure, str):
        outcomes = {entry.result.outcome for entry in entries}
        measure = {o: m for o, m in stated_measures.items() if o in outcomes} | dict(measure or {})
    parts = assemble_network(
        entries,
        problems,
        reference=options.get("reference"),
        better=options.get("better"),
        measure=measure,
        merge_arms=options.get("merge_arms", False),
        merge_names=options.get("merge_names", False),
    )
    return Network(*parts)


def _select_outcomes(entries: list[Entry], options: ReadOptions, notices: list[str]) -> list[Entry]:
    names = list(dict.fromkeys(entry.result.outcome for entry in entries))
    selected, limit = options.get("outcomes"), LIMITS["outcomes"]
    if not selected:
        if len({normalize_name(name) for name in names}) <= limit:
            return entries
        message = (
            f"The data have {len(names):,} outcomes, and the limit is {limit}: "
            f"{quote_names(names, 4 * limit)}. Choose the outcomes to read."
        )
        answer = Answer(f"Read the first {limit}", {"outcomes": names[:limit]})
        raise DataError([Problem(message, option="outcomes", answers=(answer,))])
    for name in selected:
        if name not in names:
            raise build_unknown_name_error("outcome", name, names)
    if others := [name for name in names if name not in selected]:
        notices.append(f"Set aside: the outcomes {quote_names(others)}.")
    return [
        entry._replace(
            correlations=tuple(c for c in entry.correlations if set(c[:2]) <= set(selected))
        )
        for entry in _move_study_columns(entries, selected)
    ]


def _move_study_columns(entries: list[Entry], outcomes: Sequence[str]) -> list[Entry]:
    """Return the entries of some outcomes, each with the study columns of its study."""
    columns: dict[str, tuple[tuple[str, str | int | float], ...]] = {}
    for entry in entries:
        columns[entry.study] = columns.get(entry.study, ()) + entry.columns
    return [e._replace(columns=columns[e.study]) for e in entries if e.result.outcome in outcomes]


def _remove_unselected_problems(problems: list[Problem], entries: list[Entry]) -> list[Problem]:
    """Drop the problems of rows and cells that only unselected outcomes use."""
    locations = {entry.location for entry in entries}
    studies = {entry.study for entry in entries}
    # A cell that failed to parse leaves UNREADABLE in its entry.
    unreadable = {e.location for e in entries if UNREADABLE in e.result}
    return [
        problem
        for problem in problems
        if not problem.study
        or (
            problem.study in studies
            and (problem.location in locations or "(" in problem.location)
            and (
                problem.option not in ("missing_values", "decimal")
                or problem.location in unreadable
            )
        )
    ]


def _remove_single_treatment_studies(entries: list[Entry], notices: list[str]) -> list[Entry]:
    """Remove each study whose arms all merge into one, such as a trial of one drug's doses."""
    treatments: dict[str, set[str]] = {}
    for entry in entries:
        treatments.setdefault(entry.study, set()).add(entry.result.treatment)
    arm_counts = Counter((entry.study, entry.result.outcome) for entry in entries)
    studies = {s: None for (s, _), n in arm_counts.items() if n > 1 and len(treatments[s]) == 1}
    if not studies or len(studies) == len(treatments):
        return entries
    notices.append(f"Set aside: {quote_names(studies)}, where merging leaves a single arm.")
    return [entry for entry in entries if entry.study not in studies]


def _remove_studies(
    entries: list[Entry], studies: Mapping[str, Problem], options: ReadOptions
) -> list[Entry]:
    get_key = normalize_name if options.get("merge_names") else str
    keys = set(map(get_key, studies))
    return [entry for entry in entries if get_key(entry.study) not in keys]


def _describe_invalid_studies(invalid: Mapping[str, Problem]) -> list[str]:
    studies = list(invalid)
    notices: list[str] = [
        Message(t"Set aside: the study “{study}” is invalid. {invalid[study].description}")
        for study in studies[:_MAX_EXPLAINED_STUDIES]
    ]
    if others := studies[_MAX_EXPLAINED_STUDIES:]:
        notices.append(f"Set aside, also as invalid: {quote_names(others, len(others))}.")
    return notices
