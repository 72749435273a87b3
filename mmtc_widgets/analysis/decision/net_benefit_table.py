"""The results of `Fit.compute_net_benefit` and `Fit.compute_acceptability`."""

from collections.abc import Iterable
from functools import partial
from typing import Any, NamedTuple

import pandas as pd

from mmtc_widgets.analysis.arguments import apply_directions
from mmtc_widgets.analysis.decision.acceptability_chart import build_acceptability_chart
from mmtc_widgets.analysis.decision.net_benefit import (
    DEFAULT_MULTIPLIERS,
    Amounts,
    BenefitDraws,
    compute_acceptability_curve,
    draw_benefits,
    parse_costs,
    parse_multipliers,
    parse_values,
    summarize_net_benefit,
)
from mmtc_widgets.analysis.decision.net_benefit_chart import build_net_benefit_chart
from mmtc_widgets.analysis.decision.risks import (
    Baseline,
    FollowUp,
    parse_baselines,
    parse_follow_up,
)
from mmtc_widgets.analysis.decision.risks_table import (
    create_risk_result,
    describe_baselines,
    get_risk_scale,
)
from mmtc_widgets.analysis.effects.relative_table import omit_default_options
from mmtc_widgets.analysis.notes import format_treatments
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL, describe_level
from mmtc_widgets.charts.scales import format_effect, format_proportion
from mmtc_widgets.network import MEASURES, Labels, Network
from mmtc_widgets.network.assembly import DirectionOption
from mmtc_widgets.tables import COMPARATOR_GROUP, Call, Column, Interval, Result
lazy from mmtc_widgets.inference.posterior import Posterior

_JOINT_COLUMNS = ("lower", "upper", "p_best", "evpi")
_AMOUNT_COLUMNS = (
    *("cost", "benefit", "mean", "sd", "lower", "median", "upper", "expected_loss", "evpi"),
    *("joint_lower", "joint_upper", "joint_evpi"),
)
_SCALES = {
    **dict.fromkeys(_AMOUNT_COLUMNS, "units of cost per person"),
    **dict.fromkeys(("p_best", "joint_p_best"), "probability"),
}
_BEST_COLUMNS = (
    Column("p_best", "Chance of being best", format=format_proportion),
    Column("joint_p_best", "Chance with the correlation", format=format_proportion),
    Column("optimal", "Highest expected net benefit", is_detail=True),
    Column("evpi", "EVPI per person", is_detail=True),
    Column("joint_evpi", "EVPI with the correlation", is_detail=True),
)
_ACCEPTABILITY_LAYOUT = (
    Column("multiplier", "Values multiplied by", format="{:.3g}".format, is_group=True),
    COMPARATOR_GROUP,
    Column("treatment"),
    Column("mean", "Expected net benefit per person"),
    *_BEST_COLUMNS,
)


class _DecisionProblem(NamedTuple):
    """The validated inputs, their draws, and what a result says of them."""

    values: dict[str, float]
    costs: dict[str, float]
    benefits: BenefitDraws
    call_options: dict[str, Any]
    notes: list[str]


def build_net_benefit_table(
    posterior: Posterior,
    values: Amounts,
    costs: Amounts,
    *,
    baseline: Baseline = None,
    comparator: str | None = None,
    time: FollowUp = None,
    better: DirectionOption = None,
    correlated: bool = True,
    level: float = DEFAULT_LEVEL,
) -> Result:
    """Build each treatment's net benefit and probability of being best, and the EVPI.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    values, costs, baseline, comparator, time, better, correlated, level
        As for `Fit.compute_net_benefit`.
    """
    problem = _prepare_problem(
        posterior, values, costs, baseline, comparator, time, better, correlated
    )
    frame = summarize_net_benefit(problem.benefits, problem.costs, correlated=True, level=level)
    if not correlated:
        joint = {f"joint_{name}": frame[name] for name in _JOINT_COLUMNS}
        frame = summarize_net_benefit(
            problem.benefits, problem.costs, correlated=False, level=level
        ).assign(**joint)
    options = problem.call_options | omit_default_options(level=level)
    return create_risk_result(
        frame,
        posterior,
        problem.benefits.risks,
        title="Net benefit",
        layout=[
            COMPARATOR_GROUP,
            Column("treatment"),
            Interval("", "mean", level=level, scale="expected net benefit per person"),
            *_BEST_COLUMNS,
            Column("benefit", is_detail=True),
            Column("cost", is_detail=True),
            Column("expected_loss", is_detail=True),
            Interval(
                "With the correlation",
                "mean",
                "joint_lower",
                "joint_upper",
                level=level,
                scale="",
                is_detail=True,
            ),
        ],
        call=Call.to_method(
            posterior, "compute_net_benefit", problem.values, problem.costs, **options
        ),
        notes=[
            _describe_decision(frame, posterior.network.labels),
            *problem.notes,
            *describe_level(level),
        ],
        scales=_SCALES,
        chart=partial(build_net_benefit_chart, labels=posterior.network.labels, level=level),
    )


def build_acceptability_table(
    posterior: Posterior,
    values: Amounts,
    costs: Amounts,
    multipliers: Iterable[float] | None = None,
    *,
    baseline: Baseline = None,
    comparator: str | None = None,
    time: FollowUp = None,
    better: DirectionOption = None,
    correlated: bool = True,
) -> Result:
    """Build the acceptability curves and the EVPI, against a multiplier of all the values.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    values, costs, multipliers, baseline, comparator, time, better, correlated
        As for `Fit.compute_acceptability`.
    """
    given = None if multipliers is None else parse_multipliers(multipliers)
    problem = _prepare_problem(
        posterior, values, costs, baseline, comparator, time, better, correlated
    )
    arguments = problem.benefits, problem.costs, given or DEFAULT_MULTIPLIERS
    frame = compute_acceptability_curve(*arguments, correlated=correlated)
    if not correlated:
        joint = compute_acceptability_curve(*arguments, correlated=True)
        frame = frame.assign(joint_p_best=joint["p_best"], joint_evpi=joint["evpi"])
    amounts = (
        f"{posterior.network.labels.format_treatment(name)} {problem.costs[name]:,.12g}"
        for name in problem.benefits.treatments
    )
    return create_risk_result(
        frame,
        posterior,
        problem.benefits.risks,
        title="Acceptability",
        layout=_ACCEPTABILITY_LAYOUT,
        call=Call.to_method(
            posterior,
            "compute_acceptability",
            problem.values,
            problem.costs,
            multipliers=given,
            **problem.call_options,
        ),
        notes=[*problem.notes, f"Costs: {'; '.join(amounts)}."],
        scales=_SCALES,
        chart=partial(build_acceptability_chart, labels=posterior.network.labels),
    )


def _prepare_problem(
    posterior: Posterior,
    values: Amounts,
    costs: Amounts,
    baseline: Baseline,
    comparator: str | None,
    time: FollowUp,
    better: DirectionOption,
    correlated: bool,
) -> _DecisionProblem:
    if correlated not in (True, False):
        raise ValueError(f"correlated must be True or False, not {correlated!r:.60}.")
    network = apply_directions(posterior.network, better)
    parsed_values = parse_values(network, values)
    baselines = {} if baseline is None else parse_baselines(posterior.evidence, baseline)
    times = parse_follow_up(posterior.evidence, time)
    benefits = draw_benefits(posterior, parsed_values, network.better, baselines, comparator, times)
    parsed_costs = parse_costs(network, costs, benefits.treatments)
    call_options = {
        "baseline": baselines or None,
        "comparator": comparator,
        "time": times or None,
        "better": better,
        "correlated": None if correlated else False,
    }
    notes = [
        *_describe_exclusions(network, benefits),
        *([] if correlated else [_describe_independence(benefits)]),
        _describe_values(network, parsed_values, benefits),
        *describe_baselines(posterior, benefits.risks),
    ]
    return _DecisionProblem(parsed_values, parsed_costs, benefits, call_options, notes)


def _describe_decision(frame: pd.DataFrame, labels: Labels) -> str:
    optimal = frame[frame["optimal"]]
    row = optimal.iloc[0]
    sentence = (
        f"Highest expected net benefit: {format_treatments(optimal['treatment'], labels)} "
        f"({format_proportion(row['p_best'])} chance of being best). Expected value of perfect "
        f"information (EVPI): {format_effect(row['evpi'])} per person"
    )
    if "joint_evpi" in frame:
        sentence += f", against {format_effect(row['joint_evpi'])} with the correlation"
    return f"{sentence}."


def _describe_exclusions(network: Network, benefits: BenefitDraws) -> list[str]:
    omitted = {*benefits.treatments, *network.off_treatments}
    names = format_treatments(
        (name for name in network.treatments if name not in omitted), network.labels
    )
    reason = "Left out of the decision, as not estimable or unbounded on an outcome with a value"
    return [f"{reason}: {names}."] if names else []


def _describe_independence(benefits: BenefitDraws) -> str:
    if len(benefits.by_outcome) == 1:
        return "Only one outcome has a value, so there is no correlation to discard."
    return "The correlation between outcomes is discarded, which changes no expected net benefit."


def _describe_values(network: Network, values: dict[str, float], benefits: BenefitDraws) -> str:
    units = {
        name: f"unit of the {MEASURES[measure].linear_name}"
        for name, measure in network.measures.items()
    }
    for risks in benefits.risks:
        is_plain = get_risk_scale(risks) == "risk"
        units[risks.outcome.name] = "event" if is_plain else f"event ({get_risk_scale(risks)})"
    parts = []
    for name, value in values.items():
        amount = "0"
        if value:
            sign = "+" if network.better[name] == "higher" else "−"
            amount = f"{sign}{value:,.12g} per {units[name]}"
        parts.append(f"{network.labels.format_outcome(name)} {amount}")
    return f"Values: {'; '.join(parts)}."
