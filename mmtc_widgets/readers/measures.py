"""The measure of each outcome, as far as the table and the `measure` option determine it."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from math import isfinite
from statistics import fmean

from mmtc_widgets.network import MEASURES, Network
from mmtc_widgets.network.assembly import Entry, MeasureOption
from mmtc_widgets.network.errors import Answer, Problem, quote_names
from mmtc_widgets.network.measures import Measure
from mmtc_widgets.network.messages import Message, Wording
from mmtc_widgets.readers.cells import is_missing
from mmtc_widgets.readers.headers import find_measure
from mmtc_widgets.readers.role_table import RoleTable
from mmtc_widgets.readers.roles import CONTRAST_FIELDS, Role

# The SDs of studies on one scale vary gradually. A jump of this factor suggests another scale.
_SD_JUMP_FACTOR = 5.0
# A gradual range of this factor is only reported.
_SD_RANGE_FACTOR = 10.0
_STANDARDISE_OPTION = Wording(
    'pass measure="standardised"', "choose standardised differences under “Measure”"
)


def read_stated_measures(table: RoleTable) -> dict[str, Measure]:
    """Return the measures that headers, a measure column or the arms' results state.

    Parameters
    ----------
    table : RoleTable
        Receives a problem for each outcome that mixes measures.
    """
    assignment = table.assignment
    names = table.get_texts(Role("measure"))
    by_name = {name: find_measure(name) for name in set(names)}
    first_rows: dict[str, dict[Measure, int]] = {}
    for j in assignment.find("mean", *CONTRAST_FIELDS):
        role = table.roles[j]
        default = _find_header_measure(table, role) or assignment.measures.get(role.outcome)
        cells, outcomes = table.table.get_column(j), table.get_outcomes(role.outcome)
        for row, cell in enumerate(cells):
            measure = by_name[names[row]] or default
            if role.field == "mean" and measure != "standardised":
                measure = "contrast" if by_name[names[row]] else None
            if measure and not is_missing(cell):
                first_rows.setdefault(outcomes[row], {}).setdefault(measure, row)
    for outcome, rows in first_rows.items():
        if len(rows) > 1:
            kinds = ", ".join(
                f"{names[row] or MEASURES[measure].name} ({table.locations[row]})"
                for measure, row in rows.items()
            )
            message = (
                f"The outcome “{outcome}” mixes measures that cannot be pooled: {kinds}. Convert "
                "them to one measure, or give each its own outcome."
            )
            table.problems.append(Problem(message))
    stated = {outcome: next(iter(rows)) for outcome, rows in first_rows.items()}
    # A plain difference is left to the results, which may include means.
    return {outcome: measure for outcome, measure in stated.items() if measure != "contrast"}


def select_denominators(
    entries: list[Entry], option: MeasureOption
) -> tuple[list[Entry], list[str]]:
    """Remove the exposures and times that an outcome's measure does not use.

    Parameters
    ----------
    entries : list of Entry
        The entries of all tables.
    option : str or mapping or None
        The `measure` option. By default exposure takes precedence over time.

    Returns
    -------
    entries : list of Entry
    notices : list of str
        One for each measure that was chosen by default.
    """
    rates = {e.result.outcome: None for e in entries if e.result.exposure is not None}
    hazards = {e.result.outcome: None for e in entries if e.result.time is not None}
    if not rates and not hazards:
        return entries, []
    requested = option if isinstance(option, Mapping) else dict.fromkeys(rates | hazards, option)
    defaults = dict.fromkeys(hazards, "log_hazard") | dict.fromkeys(rates, "log_rate")
    defaults = {
        o: m for o, m in defaults.items() if not (requested.get(o) or "").startswith("log_")
    }
    measures = {**requested, **defaults}
    notices: list[str] = [
        Message(
            t"Assumed: {quote_names(outcomes)} is analysed as {description}."
            t"{_suggest_odds_ratios(entries, outcomes)}"
        )
        for measure, description in (
            ("log_rate", "rate ratios, since the table gives person-time"),
            ("log_hazard", "hazard ratios, since the table gives a follow-up time"),
        )
        if (outcomes := [outcome for outcome, default in defaults.items() if default == measure])
    ]
    selected = []
    for entry in entries:
        result, measure = entry.result, measures.get(entry.result.outcome)
        exposure = result.exposure if measure == "log_rate" else None
        time = result.time if measure == "log_hazard" else None
        selected.append(entry._replace(result=result._replace(exposure=exposure, time=time)))
    return selected, notices


def _suggest_odds_ratios(entries: list[Entry], outcomes: list[str]) -> str:
    """Return a sentence with the option that reads `outcomes` as odds, for those that allow it."""
    results = [entry.result for entry in entries if entry.result.events is not None]
    excluded = {each.outcome for each in results if each.n is None or (each.events or 0) > each.n}
    measures = {outcome: "log_odds" for outcome in outcomes if outcome not in excluded}
    option = Wording(f"pass {Answer('', {'measure': measures})}", "choose that under “Measure”")
    return Message(t" For odds ratios, {option}.") if measures else ""


def check_scales(network: Network, option: MeasureOption) -> tuple[list[Problem], list[Message]]:
    """Look for studies whose means seem to be on different scales.

    Parameters
    ----------
    network : Network
        The network that was read.
    option : str or mapping or None
        The `measure` option. An outcome whose measure it gives is not examined.

    Returns
    -------
    questions : list of Problem
    notices : list of str
    """
    questions, notices = [], []
    for outcome, measure in network.measures.items():
        is_chosen = option.get(outcome) if isinstance(option, Mapping) else option
        if measure != "mean_difference" or is_chosen:
            continue
        sds = sorted(_list_study_sds(network, outcome))
        if len(sds) < 2:
            continue
        low, high = max(pairwise(sds), key=lambda pair: pair[1][0] / pair[0][0])
        if high[0] >= _SD_JUMP_FACTOR * low[0]:
            answers = (
                Answer("Standardise", {"measure": {outcome: "standardised"}}),
                Answer("They share one scale", {"measure": {outcome: "mean_difference"}}),
            )
            message = (
                f"On “{outcome}” the SDs differ {_describe_range([low, high])}, so the studies may "
                "use different scales. Should the means be standardised? Also check that no SD is "
                "a standard error."
            )
            questions.append(Problem(message, option="measure", answers=answers))
        elif sds[-1][0] >= _SD_RANGE_FACTOR * sds[0][0]:
            notices.append(
                Message(
                    t"Assumed: the studies measure “{outcome}” on one scale, although their SDs "
                    t"differ {_describe_range(sds)}. If they do not, {_STANDARDISE_OPTION}."
                )
            )
    return questions, notices


def _describe_range(sds: Sequence[tuple[float, str]]) -> str:
    (low, low_study), (high, high_study) = sds[0], sds[-1]
    return f"{high / low:.0f}-fold ({low:.3g} in “{low_study}”, {high:.3g} in “{high_study}”)"


def _list_study_sds(network: Network, outcome: str) -> Iterator[tuple[float, str]]:
    for study in network.records:
        sds = [result.sd for result in study.results_by_outcome.get(outcome, ()) if result.sd]
        if sds and isfinite(mean := fmean(sds)):
            yield mean, study.name


def _find_header_measure(table: RoleTable, role: Role) -> Measure | None:
    """Return the measure in the header of a column of contrasts, or of its standard errors."""
    if role.field == "mean":
        return None
    for candidate in (role, role._replace(field="se")):
        if candidate in table:
            header = table.get_header(candidate).replace(role.outcome or "\0", "")
            if measure := find_measure(header):
                return measure
    return "log_ratio" if role.field == "ratio" else None
