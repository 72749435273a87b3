"""The rules for names, results and studies, shared by the readers and the edits."""

import re
import unicodedata
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

import numpy as np

from mmtc_widgets.network.errors import DataError, Problem, build_unknown_name_error, quote_names
from mmtc_widgets.network.limits import MAX_NAME_LENGTH, MAX_NUMBER, MIN_SPREAD
from mmtc_widgets.network.measures import MEASURES, Measure
from mmtc_widgets.network.messages import Message, Wording
from mmtc_widgets.network.study import FIELD_WORDINGS, Direction, Result, Study

# Sentinel, compared by identity, for a cell whose error a reader has already reported.
UNREADABLE = float("nan")

RowLocations = Mapping[tuple[str, str], str]
"""A study's rows in a file, such as "row 4", by (treatment, outcome)."""

_CONTROL_CHARACTER = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]")
_MAX_LISTED_ROWS = 12
_EVENTS, _N, _SD, _SE = (FIELD_WORDINGS[field] for field in ("events", "n", "sd", "se"))
_MEASURE_CHOICES = Wording(
    "measure to “log_odds” for odds ratios, “log_hazard” for hazard ratios or “log_rate” for rate "
    "ratios",
    "measure to odds ratios, hazard ratios or rate ratios",
)
_GENERAL_REMEDY = "Correct it, or remove the result."
_POSITIVE_FIELD_REMEDIES = {
    "n": _GENERAL_REMEDY,
    "sd": _GENERAL_REMEDY,
    "se": _GENERAL_REMEDY,
    "exposure": "Give the arm's total person-time, or remove the result.",
    "time": "Give the length of the arm's follow-up, or remove the result.",
}


def normalize_name(name: str) -> str:
    """Remove a name's case, spacing and final full stop, for comparison with other names.

    Parameters
    ----------
    name : str
        The name of a study, treatment, outcome or column.
    """
    return "".join(unicodedata.normalize("NFKC", name).casefold().split()).removesuffix(".")


def find_name_error(kind: str, name: object, noun: str = "name") -> str | None:
    """Return why a name is invalid, or None if it is valid.

    Parameters
    ----------
    kind : str
        What is being named, such as "treatment".
    name : object
        The proposed name.
    noun : {"name", "label"}
        What the message calls it.
    """
    if not isinstance(name, str) or not name.strip():
        return f"The {kind} has no name. Give it one, as text."
    if len(name) > MAX_NAME_LENGTH:
        return (
            f"The {kind} {noun} “{name[:30]}…” is over {MAX_NAME_LENGTH} characters long. "
            "Shorten it."
        )
    if _CONTROL_CHARACTER.search(name):
        shown = _CONTROL_CHARACTER.sub("\N{REPLACEMENT CHARACTER}", name)
        return f"The {kind} {noun} “{shown}” holds a control character. Type it again."
    return None


def find_name_problems(kind: str, names: Mapping[str, str]) -> Iterator[Problem]:
    """Find invalid names, and names that differ only in case or spacing.

    Parameters
    ----------
    kind : str
        "study", "treatment" or "outcome".
    names : mapping of str to str
        The location at which each name first appears, or "".
    """
    first_spellings: dict[str, str] = {}
    for name, location in names.items():
        if message := find_name_error(kind, name):
            yield Problem(message, location)
        elif (first := first_spellings.setdefault(normalize_name(name), name)) != name:
            first_location = f" ({names[first]})" if names[first] else ""
            yield Problem(
                f"The {kind} “{name}” differs from “{first}”{first_location} only in case or "
                f"spacing{', or a full stop' * (name.endswith('.') != first.endswith('.'))}. "
                "Spell them alike if they are the same, or give one a different name.",
                location,
                "merge_names",
            )


def validate_new_name(kind: str, name: str, existing: Iterable[str]) -> str:
    """Return a new name without surrounding whitespace, or raise `DataError`.

    Parameters
    ----------
    kind : str
        What is being named, such as "treatment".
    name : str
        The proposed name.
    existing : iterable of str
        The names from which it must differ by more than case or spacing.
    """
    if message := find_name_error(kind, name):
        raise DataError(message)
    normalized = normalize_name(name)
    for other in existing:
        if normalize_name(other) == normalized:
            merge = ", or merge the two" if kind == "treatment" else ""
            raise DataError(f"The {kind} “{other}” exists already. Choose another name{merge}.")
    return name.strip()


def validate_name(kind: str, name: str, choices: Collection[str]) -> str:
    """Return `name` if it is one of `choices`, or raise `DataError`.

    Parameters
    ----------
    kind : str
        What the name stands for, such as "outcome".
    name : str
        The name to look up.
    choices : collection of str
        The valid names.
    """
    if name not in choices:
        raise build_unknown_name_error(kind, name, choices)
    return name


def validate_names(
    kind: str, names: str | Iterable[str] | None, choices: Collection[str]
) -> list[str]:
    """Return the distinct `names` as a list, or raise `DataError` for one that is unknown.

    Parameters
    ----------
    kind : str
        What the names stand for, such as "study".
    names : str, iterable of str or None
        One name, several, or none.
    choices : collection of str
        The valid names.
    """
    if names is None:
        return []
    listed = names if isinstance(names, Iterable) and not isinstance(names, str) else [names]
    return [validate_name(kind, name, choices) for name in dict.fromkeys(listed)]


def parse_direction(value: object) -> Direction | None:
    """Return `value` as "higher", "lower" or None, or raise `DataError`.

    Parameters
    ----------
    value : object
        An outcome's `better` setting. Case and surrounding whitespace are ignored.
    """
    if value is None:
        return None
    for direction in ("higher", "lower"):
        if isinstance(value, str) and value.strip().lower() == direction:
            return direction
    raise DataError(t"better must be “higher” or “lower”, not “{value}”.")


def find_result_errors(result: Result) -> Iterator[str]:
    """Find the errors in one result that hold under any measure.

    Parameters
    ----------
    result : Result
        One arm's numbers on one outcome.
    """
    numbers = result.numbers
    for field, value in numbers.items():
        if not abs(value) <= MAX_NUMBER:
            if value is not UNREADABLE:
                yield Message(
                    t"{FIELD_WORDINGS[field]} is {value:g}. Use a finite number, below "
                    t"{MAX_NUMBER:g} in size."
                )
            return
    for field, value in numbers.items():
        if value < MIN_SPREAD and field in _POSITIVE_FIELD_REMEDIES:
            name, remedy = FIELD_WORDINGS[field], _POSITIVE_FIELD_REMEDIES[field]
            yield Message(t"{name} is {value:g}, and must be above zero. {remedy}")
    if (events := result.events) is not None:
        if events < 0:
            yield Message(
                t"{_EVENTS} is negative ({events:g}). Give the number of people with the event."
            )
        elif 0 < events < MIN_SPREAD:
            yield Message(t"{_EVENTS} is {events:g}, too close to zero to compute with. Write 0.")
        if not numbers.keys().isdisjoint(("mean", "sd", "se", "difference")):
            yield Message(
                t"It has events and also a mean, {_SD}, {_SE} or difference. Keep one kind of "
                t"result."
            )
    elif result.mean is not None:
        if result.se is None and (result.sd is None or result.n is None):
            yield Message(
                t"The mean has no measure of its precision. Give {_SD} and {_N}, or {_SE}."
            )
        if result.difference is not None:
            yield "It has both a mean and a difference. Keep one kind of result."
    elif result.difference is not None and result.se is None:
        yield Message(t"The difference has no standard error. Give its {_SE}.")


def find_measure_error(result: Result, measure: Measure) -> str | None:
    """Return why a result does not suit a measure, or None if it does.

    Parameters
    ----------
    result : Result
        One arm's numbers on one outcome.
    measure : str
        The outcome's measure. Counts under "log_ratio" pass here, because saved networks hold
        them; `find_pooling_problems` reports those.
    """
    # A result without an estimate is checked together with the study's other arms.
    if result.is_baseline:
        return None
    is_unspecified_ratio = (result.kind, measure) == ("counts", "log_ratio")
    if result.kind not in MEASURES[measure].kinds and not is_unspecified_ratio:
        return (
            f"This result holds {result.kind}, but the outcome is measured as a "
            f"{MEASURES[measure].description}. Give it in that form, or as a separate outcome."
        )
    if result.events is not None:
        return _find_count_error(result.events, result, measure)
    has_sd = result.sd is not None and (result.n or 0) >= 2
    if measure == "standardised" and result.kind == "means" and not has_sd:
        size = Wording("an n of 2 or more", "2 or more people")
        return Message(t"A standardised mean difference needs {_SD} and {size} in every arm.")
    return None


def _find_count_error(events: float, result: Result, measure: Measure) -> str | None:
    # Events in person-time may recur, so they may exceed n.
    if measure == "log_rate" or (measure == "log_ratio" and result.exposure is not None):
        if result.exposure is None:
            return Message(
                t"{FIELD_WORDINGS['exposure']} is missing, and the outcome is measured as a log "
                t"rate ratio. Give the arm's total person-time, or enter this result as a "
                t"separate outcome."
            )
    elif result.n is None:
        return Message(t"{_N} is missing. Give the number of people in the arm.")
    elif events > result.n > 0:
        return Message(
            t"{_EVENTS} ({events:g}) is above {_N} ({result.n:g}). Check whether the two are "
            t"swapped."
        )
    return None


def _find_group_errors(results: Sequence[Result], measure: Measure) -> Iterator[tuple[Result, str]]:
    """Find the errors among one study's results on one outcome, each with its result."""
    kinds = {result.kind for result in results}
    if len(kinds) > 1 and "contrasts" in kinds and all(r.difference is None for r in results):
        missing = FIELD_WORDINGS["events" if "counts" in kinds else "mean"]
        for result in results:
            if result.kind == "contrasts":
                yield result, Message(t"{missing} is missing. Fill it in, or clear the result.")
    elif len(kinds) > 1:
        yield results[-1], f"The arms mix {' and '.join(sorted(kinds))}. Give all in one form."
    elif kinds == {"contrasts"}:
        baselines = [result for result in results if result.difference is None]
        if len(baselines) != 1:
            yield (
                (baselines or results)[-1],
                "Contrasts need exactly one baseline arm, whose difference is left empty; "
                f"this study has {len(baselines)}.",
            )
        elif len(results) > 2:
            yield from _find_baseline_errors(baselines[0], results)
    elif measure == "log_hazard" and any(result.time is not None for result in results):
        message = Message(
            t"{FIELD_WORDINGS['time']} is missing. Give it for all of the study's arms, or for "
            t"none."
        )
        yield from ((result, message) for result in results if result.time is None)


def _find_baseline_errors(
    baseline: Result, results: Sequence[Result]
) -> Iterator[tuple[Result, str]]:
    if baseline.se is None:
        yield (
            baseline,
            "The contrasts of a multi-arm study are correlated through their baseline arm. "
            "Give that arm's own standard error in its row.",
        )
        return
    for result in results:
        if result is not baseline and result.se is not None and result.se <= baseline.se:
            yield (
                result,
                f"The contrast's standard error ({result.se:g}) must exceed that of the baseline "
                f"arm alone ({baseline.se:g}). Check both.",
            )


def _find_correlation_error(study: Study) -> str | None:
    """Check that the known correlations can belong to one positive definite matrix."""
    names = list(dict.fromkeys(name for *pair, _ in study.correlations for name in pair))
    matrix = np.eye(len(names))
    for first, second, value in study.correlations:
        if first == second or not -1 < value < 1:
            return Message(
                t"The correlation of “{first:outcome}” and “{second:outcome}” is {value:.3g}. "
                t"It must join two different outcomes and lie between -1 and 1."
            )
        i, j = names.index(first), names.index(second)
        matrix[i, j] = matrix[j, i] = value
    is_complete = len(study.correlations) == len(names) * (len(names) - 1) // 2
    if names and is_complete and np.linalg.eigvalsh(matrix)[0] <= 0:
        quoted = quote_names(names, kind="outcome")
        return Message(t"The correlations of {quoted} cannot all hold at once. Check them.")
    return None


def format_location(study: str, result: Result, row: str = "") -> str:
    """Format the location of a result for a `Problem`.

    Parameters
    ----------
    study : str
        The study's name.
    result : Result
        The result, for its treatment and outcome.
    row : str
        Its row in a file, such as "row 4", if it was read from one.
    """
    if row:
        return f"{row} (study “{study}”, {result.treatment}, {result.outcome})"
    return Message(t"Study “{study}”, {result.treatment:treatment}, {result.outcome:outcome}")


def find_study_problems(
    study: Study, measures: Mapping[str, Measure], rows: RowLocations | None = None
) -> Iterator[Problem]:
    """Find every error in one study.

    Parameters
    ----------
    study : Study
        The study to check.
    measures : mapping of str to str
        The measure of each outcome.
    rows : mapping, optional
        The study's rows in a file, by (treatment, outcome).
    """

    def build_problem(message: str, result: Result | None = None) -> Problem:
        if result is not None:
            location = format_location(study.name, result, rows[result.key] if rows else "")
        elif rows:
            location = f"{next(iter(rows.values()))} (study “{study.name}”)"
        else:
            location = f"Study “{study.name}”"
        return Problem(message, location, study=study.name)

    if len(set(study.arms)) < len(study.arms):
        yield build_problem("A treatment appears twice. Merge the arms, or rename one.")
    elif len(study.arms) < 2:
        yield build_problem(
            "It has a single arm, so it compares nothing. Add its other arm (check the spelling "
            "of the study's name), or remove the study."
        )
    for outcome, results in study.results_by_outcome.items():
        for result in results:
            for message in find_result_errors(result):
                yield build_problem(message, result)
            if measure_error := find_measure_error(result, measures[outcome]):
                yield build_problem(measure_error, result)
        for result, message in _find_group_errors(results, measures[outcome]):
            yield build_problem(message, result)
    for size in study.sizes:
        for value in size[1:]:
            if value is not None and not MIN_SPREAD <= value <= MAX_NUMBER:
                yield build_problem(
                    Message(
                        t"The size of “{size.treatment:treatment}” is {value:g}, and must be "
                        t"above zero and below {MAX_NUMBER:g}."
                    )
                )
    if study.correlations and (correlation_error := _find_correlation_error(study)):
        yield build_problem(correlation_error)


def find_pooling_problems(
    studies: Sequence[Study],
    measures: Mapping[str, Measure],
    rows: Mapping[str, RowLocations] | None = None,
) -> Iterator[Problem]:
    """Find outcomes that hold counts under "log_ratio", which does not say how to pool them.

    Parameters
    ----------
    studies : sequence of Study
        The studies to check.
    measures : mapping of str to str
        The measure of each outcome.
    rows : mapping, optional
        Each study's rows in a file.
    """
    for outcome in (name for name, measure in measures.items() if measure == "log_ratio"):
        counts = [
            (study.name, result)
            for study in studies
            for result in study.results_by_outcome.get(outcome, ())
            if result.kind == "counts"
        ]
        if not counts:
            continue
        names = dict.fromkeys(name for name, _ in counts)
        location = ""
        if rows:
            locations = list(dict.fromkeys(rows[name][result.key] for name, result in counts))
            location = ", ".join(locations[:_MAX_LISTED_ROWS])
            location += ", …" * (len(locations) > _MAX_LISTED_ROWS)
        yield Problem(
            Message(
                t"On “{outcome:outcome}”, the counts of events in {quote_names(names)} cannot be "
                t"pooled with a log ratio of unstated kind. Which ratio is it? Set the outcome's "
                t"{_MEASURE_CHOICES}. For risk ratios, enter those studies as log risk ratios too."
            ),
            location,
            "measure" if rows else None,
        )
