"""Assembly of the rows of any layout into validated studies, reporting every problem at once."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from mmtc_widgets.network.arm_merging import merge_arms_into_one
from mmtc_widgets.network.errors import (
    DataError,
    Problem,
    build_unknown_name_error,
    format_unknown_name,
    quote_names,
    raise_if_problems,
)
from mmtc_widgets.network.limits import MAX_NUMBER, MIN_SPREAD, check_count
from mmtc_widgets.network.measures import MEASURES, Measure, parse_measure
from mmtc_widgets.network.messages import Message
from mmtc_widgets.network.study import (
    FIELD_WORDINGS,
    ArmSize,
    Direction,
    Outcome,
    Result,
    Study,
    Value,
)
from mmtc_widgets.network.validation import (
    find_measure_error,
    find_name_problems,
    find_pooling_problems,
    find_result_errors,
    find_study_problems,
    format_location,
    normalize_name,
    parse_direction,
)

DirectionOption = str | Mapping[str, str | None] | None
MeasureOption = str | Mapping[str, str] | None

_CONTROL_NAMES = (
    *("placebo", "plac", "pbo", "control", "usualcare", "uc", "standardcare", "sham"),
    *("nointervention", "notreatment", "nocontact", "waitlist", "waitinglist"),
    *("ctrl", "standardofcare", "treatmentasusual", "tau", "waitlistcontrol", "placebocontrol"),
)
_ALTERNATIVES = re.compile(r"/|\bor\b")


class Entry(NamedTuple):
    """One arm and outcome, as a layout read it.

    Attributes
    ----------
    location : str
        Its row, such as "row 4".
    study : str
        The study's name.
    result : Result
        Its numbers, not yet validated.
    is_unreported : bool
        Whether a cell declares the result unreported, as "NR" does.
    columns, correlations, imagined
        Its contribution to the `Study` attributes of the same names.
    is_unmeasured : bool
        Whether a cell declares the outcome never measured, as "NM" does.
    n, exposure : float or None
        The arm's size, even if `result` is empty or has no use for it.
    """

    location: str
    study: str
    result: Result
    is_unreported: bool = False
    columns: tuple[tuple[str, Value], ...] = ()
    correlations: tuple[tuple[str, str, float], ...] = ()
    imagined: bool = False
    is_unmeasured: bool = False
    n: float | None = None
    exposure: float | None = None


class NetworkParts(NamedTuple):
    """The leading arguments of `Network`."""

    records: tuple[Study, ...]
    treatments: tuple[str, ...]
    outcomes: tuple[Outcome, ...]
    reference: str


def expand_by_outcome(
    setting: DirectionOption, outcomes: Sequence[str]
) -> Mapping[str, str | None]:
    """Return a setting as a mapping by outcome.

    Parameters
    ----------
    setting : str, mapping or None
        One value for all outcomes, or values by outcome.
    outcomes : sequence of str
        The valid outcomes.
    """
    if not isinstance(setting, Mapping):
        return dict.fromkeys(outcomes, setting)
    for name in setting:
        if name not in outcomes:
            raise build_unknown_name_error("outcome", name, outcomes)
    return setting


def infer_measure(groups: Iterable[Sequence[Result]]) -> Measure:
    """Infer the measure that an outcome's results imply.

    Counts beside contrasts give "log_ratio", which validation refuses with a question.

    Parameters
    ----------
    groups : iterable of sequence of Result
        Each study's results on the outcome.
    """
    groups = list(groups)
    study_counts = Counter(results[0].kind for results in groups)
    if study_counts["means"] > study_counts["counts"]:
        return "mean_difference"
    if study_counts["contrasts"]:
        return "log_ratio" if study_counts["counts"] else "contrast"
    counts = [result for results in groups for result in results if result.kind == "counts"]
    if any(result.exposure is not None for result in counts):
        return "log_rate"
    return "log_hazard" if any(result.time is not None for result in counts) else "log_odds"


def is_control_name(name: str) -> bool:
    """Return whether a name is that of a control, such as "Placebo" or "Placebo/Usual care".

    Parameters
    ----------
    name : str
        A treatment's name.
    """
    return _rank_control_name(name) is not None


def find_control_name(names: Iterable[str]) -> str | None:
    """Return the name that is most clearly that of a control, or None if there is none.

    Parameters
    ----------
    names : iterable of str
        Names of treatments or components.
    """
    ranks = {name: rank for name in names if (rank := _rank_control_name(name))}
    return min(ranks, key=lambda name: ranks[name], default=None)


def choose_default_reference(treatments: Sequence[str], records: Sequence[Study]) -> str:
    """Choose a control by its name, else the lowest code, else the most studied treatment.

    Parameters
    ----------
    treatments : sequence of str
        The candidates; at least one.
    records : sequence of Study
        The studies in which treatments are counted.
    """
    if control := find_control_name(treatments):
        return control
    if all(name.isdecimal() for name in treatments):
        return min(treatments, key=int)
    if all(len(name) == 1 for name in treatments):
        return min(treatments)
    study_counts = Counter(arm for record in records for arm in record.arms)
    return min(treatments, key=lambda name: (-study_counts[name], name))


def assemble_network(
    entries: Sequence[Entry],
    problems: Sequence[Problem] = (),
    *,
    reference: str | None = None,
    better: DirectionOption = None,
    measure: MeasureOption = None,
    merge_arms: bool = False,
    merge_names: bool = False,
) -> NetworkParts:
    """Group entries into studies and validate them.

    Parameters
    ----------
    entries : sequence of Entry
        One for each arm and outcome.
    problems : sequence of Problem
        Errors that were found while reading the entries, to be reported with the rest.
    reference, better, measure, merge_arms, merge_names
        As in `read_network`.

    Raises
    ------
    DataError
        With every problem, in row order.
    """
    problems = list(problems)
    if not entries:
        raise_if_problems(problems)
        raise DataError("The table has a header but no rows. Add one row for each arm of a study.")
    if merge_names:
        entries = _unify_spellings(entries)
    studies: dict[str, list[Entry]] = {}
    treatments: dict[str, str] = {}
    outcomes: dict[str, str] = {}
    for entry in entries:
        studies.setdefault(entry.study, []).append(entry)
        treatments.setdefault(entry.result.treatment, entry.location)
        outcomes.setdefault(entry.result.outcome, entry.location)
    check_count("studies", len(studies))
    check_count("treatments", len(treatments))
    check_count("outcomes", len(outcomes))
    problems += find_name_problems("study", {name: e[0].location for name, e in studies.items()})
    problems += find_name_problems("treatment", treatments)
    problems += find_name_problems("outcome", outcomes)

    records = [_build_study(name, own, problems, merge_arms) for name, own in studies.items()]
    groups: dict[str, list[list[Result]]] = {name: [] for name in outcomes}
    for record in records:
        for name, results in record.results_by_outcome.items():
            groups[name].append(results)
    measures = {name: infer_measure(groups[name]) for name in outcomes}
    directions: dict[str, Direction | None] = {}
    try:
        requested = expand_by_outcome(better, list(outcomes))
        directions = {name: parse_direction(value) for name, value in requested.items()}
        measures |= _resolve_measure_option(measure, measures, groups)
    except DataError as error:
        problems += error.problems
    rows = {name: {e.result.key: e.location for e in own} for name, own in studies.items()}
    for record in records:
        correlated = {name for *pair, _ in record.correlations for name in pair}
        for name in sorted(correlated - outcomes.keys()):
            message = format_unknown_name("outcome to correlate with called", name, outcomes)
            problems.append(Problem(message))
        problems += find_study_problems(record, measures, rows[record.name])
    problems += find_pooling_problems(records, measures, rows)
    if reference is None:
        reference = choose_default_reference(list(treatments), records)
    elif (reference := str(reference).strip()) not in treatments:
        message = format_unknown_name("treatment to be the reference called", reference, treatments)
        problems.append(Problem(message))
    raise_if_problems(sorted(problems, key=lambda problem: problem.row_number or 0))
    if not any(record.results for record in records):
        raise DataError("No row holds a result. Check the columns of counts, means or differences.")
    settings = tuple(Outcome(name, measures[name], directions.get(name)) for name in outcomes)
    return NetworkParts(tuple(records), tuple(treatments), settings, reference)


def _resolve_measure_option(
    setting: MeasureOption,
    inferred: Mapping[str, Measure],
    groups: Mapping[str, Sequence[Sequence[Result]]],
) -> dict[str, Measure]:
    """Return the measures that the `measure` option sets, by outcome."""
    if not isinstance(setting, str):
        requested = expand_by_outcome(setting, list(inferred))
        return {name: parse_measure(v) for name, v in requested.items() if v is not None}
    # A single measure applies to the outcomes whose results it accepts. It skips plain binary
    # outcomes if there are others.
    measure = parse_measure(setting)
    accepted = MEASURES[measure].kinds
    compatible = [name for name in inferred if all(g[0].kind in accepted for g in groups[name])]
    non_binary = [name for name in inferred if inferred[name] != "log_odds"]
    preferred = [name for name in non_binary if name in compatible]
    return dict.fromkeys(preferred or compatible or non_binary or inferred, measure)


def _rank_control_name(name: str) -> tuple[int, bool] | None:
    """Rank a control's name by `_CONTROL_NAMES`, then a single name before alternatives."""
    parts = ["".join(filter(str.isalnum, p)) for p in _ALTERNATIVES.split(name.casefold())]
    # "Placebo/Drug" is not a control, so every alternative must name one.
    if not all(part in _CONTROL_NAMES for part in parts):
        return None
    return min(map(_CONTROL_NAMES.index, parts)), len(parts) > 1


def _unify_spellings(entries: Sequence[Entry]) -> list[Entry]:
    """Replace each name by the first one that differs from it only in case or spacing."""
    first_spellings: dict[tuple[str, str], str] = {}

    def get_spelling(kind: str, name: str) -> str:
        return first_spellings.setdefault((kind, normalize_name(name)), name)

    return [
        entry._replace(
            study=get_spelling("study", entry.study),
            result=entry.result._replace(
                treatment=get_spelling("treatment", entry.result.treatment),
                outcome=get_spelling("outcome", entry.result.outcome),
            ),
        )
        for entry in entries
    ]


def _build_problem(entry: Entry, message: str, option: str | None = None) -> Problem:
    location = format_location(entry.study, entry.result, entry.location)
    return Problem(message, location, option, entry.study)


def _build_study(
    name: str, entries: list[Entry], problems: list[Problem], merge_arms: bool
) -> Study:
    """Build one study from its entries, appending errors to `problems`."""
    by_outcome: dict[str, list[Entry]] = {}
    for entry in entries:
        by_outcome.setdefault(entry.result.outcome, []).append(entry)
    results: list[Result] = []
    for group in by_outcome.values():
        by_arm: dict[str, list[Entry]] = {}
        for entry in _select_reported(group, problems):
            by_arm.setdefault(entry.result.treatment, []).append(entry)
        results += [_resolve_duplicates(own, problems, merge_arms) for own in by_arm.values()]
    columns = {key: value for entry in entries for key, value in entry.columns}
    correlations = {
        (min(first, second), max(first, second)): value
        for entry in entries
        for first, second, value in entry.correlations
    }
    return Study(
        name,
        arms=tuple(dict.fromkeys(entry.result.treatment for entry in entries)),
        results=tuple(results),
        columns=tuple(columns.items()),
        correlations=tuple((*pair, value) for pair, value in correlations.items()),
        imagined=any(entry.imagined for entry in entries),
        unmeasured=tuple(sorted({e.result.outcome for e in entries if e.is_unmeasured})),
        sizes=_collect_arm_sizes(entries, results),
    )


def _collect_arm_sizes(entries: list[Entry], results: list[Result]) -> tuple[ArmSize, ...]:
    """Return the sizes of the arms whose results have none."""
    sized_arms = {result.treatment for result in results if result.n or result.exposure}
    rows = tuple(
        Result(
            *entry.result.key,
            n=_keep_valid_size(entry.n),
            exposure=_keep_valid_size(entry.exposure),
        )
        for entry in entries
        if entry.result.treatment not in sized_arms
    )
    return Study("", tuple(dict.fromkeys(row.treatment for row in rows)), rows).resolved_sizes


def _keep_valid_size(value: float | None) -> float | None:
    """Return None for a placeholder such as 0, which tables put beside an unreported result."""
    return value if value is not None and MIN_SPREAD <= value <= MAX_NUMBER else None


def _select_reported(group: list[Entry], problems: list[Problem]) -> list[Entry]:
    """Select one study's entries on one outcome that hold a result or a baseline of contrasts."""
    empty = [entry for entry in group if entry.result.is_baseline]
    if not empty:
        return group
    if len(empty) == len(group):
        return []
    if any(entry.result.difference is not None for entry in group):
        baselines = empty[:1] + [entry for entry in empty if entry.result.se is not None]
        return [entry for entry in group if not entry.result.is_baseline or entry in baselines]
    has_events = any(entry.result.events is not None for entry in group)
    missing = FIELD_WORDINGS["events" if has_events else "mean"]
    message = Message(
        t"{missing} is missing. Fill it in, or write NR if the study did not report it."
    )
    problems += [
        _build_problem(entry, message)
        for entry in empty
        if not entry.is_unreported and entry.result.numbers
    ]
    return [entry for entry in group if not entry.result.is_baseline]


def _resolve_duplicates(entries: list[Entry], problems: list[Problem], merge_arms: bool) -> Result:
    """Reduce the entries of one arm and outcome to one result, merging or reporting the rest."""
    first = entries[0]
    if len(entries) == 1:
        return first.result
    results = [entry.result for entry in entries]
    is_mergeable = {result.kind for result in results} in ({"counts"}, {"means"})
    measure = infer_measure([results])
    # Merging would conceal an arm's own errors, such as events above n.
    errors = [
        _build_problem(entry, message)
        for entry in entries
        for message in (
            *find_result_errors(entry.result),
            find_measure_error(entry.result, measure) if is_mergeable else None,
        )
        if message
    ]
    problems += errors
    if merge_arms and is_mergeable:
        try:
            return first.result if errors else merge_arms_into_one(results, first.result.treatment)
        except DataError as error:
            problems.append(_build_problem(entries[-1], error.format()))
            return first.result
    merge = ", or merge the arms" if is_mergeable else ""
    for entry in entries[1:]:
        if entry.result == first.result and entry.location != first.location:
            message = f"This repeats {first.location}. Delete it if it is a duplicate{merge}."
        else:
            message = (
                f"{quote_names([entry.result.treatment])} appears twice in this study; see also "
                f"{first.location}. Give each arm, or each study, its own name{merge}."
            )
        problems.append(_build_problem(entry, message, "merge_arms" if is_mergeable else None))
    return first.result
