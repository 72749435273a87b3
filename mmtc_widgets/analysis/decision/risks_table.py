"""The results of `Fit.risks` and `Fit.draw_risks`."""

import math
from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import pandas as pd

from mmtc_widgets.analysis.decision.baseline_regression import set_baseline_covariate
from mmtc_widgets.analysis.decision.risk_text import format_number_needed, format_risk_interval
from mmtc_widgets.analysis.decision.risks import (
    Baseline,
    FollowUp,
    OutcomeRisks,
    draw_absolute_risks,
    get_count_outcomes,
    parse_baselines,
    parse_follow_up,
    summarize_risks,
)
from mmtc_widgets.analysis.decision.risks_chart import build_risk_chart
from mmtc_widgets.analysis.effects.relative import UNBOUNDED_REASON, describe_treatments
from mmtc_widgets.analysis.effects.relative_table import DRAW_COLUMNS, omit_default_options
from mmtc_widgets.analysis.effects.traces import tabulate_draws
from mmtc_widgets.analysis.notes import format_outcomes
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL, describe_level
from mmtc_widgets.charts.base import to_records
from mmtc_widgets.model.settings import BASELINE_RISK
from mmtc_widgets.tables import (
    COMPARATOR_GROUP,
    OUTCOME_GROUP,
    SCALE_COLUMN,
    Call,
    Column,
    Interval,
    Layout,
    Result,
    create_result,
    get_provenance,
)
from mmtc_widgets.tables.covariate_notes import describe_covariates, get_changed_covariates
from mmtc_widgets.tables.display import MISSING_TEXT
lazy from mmtc_widgets.inference.posterior import Posterior

_ABSOLUTE_COLUMNS = (
    *("baseline", "mean", "sd", "lower", "median", "upper"),
    *("difference", "difference_lower", "difference_upper"),
)
_MAX_PRIOR_DOMINATED_ARMS = 2  # so few arms say little about the between-study SD


def build_risks_table(
    posterior: Posterior,
    baseline: Baseline = None,
    comparator: str | None = None,
    *,
    level: float = DEFAULT_LEVEL,
    time: FollowUp = None,
) -> Result:
    """Build absolute risks, with their differences, ratios and numbers needed to treat.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    baseline, comparator, level, time
        As for `Fit.risks`.
    """
    options = omit_default_options(level=level)
    risks, call = _draw_with_call(posterior, "risks", baseline, comparator, time, options)
    frame = summarize_risks(posterior, risks, comparator, level=level)
    scales = {each.outcome.name: get_risk_scale(each) for each in risks}
    frame[SCALE_COLUMN] = pd.array([scales[name] for name in frame["outcome"]], dtype="str")
    rate_outcomes = [each.outcome.name for each in risks if each.outcome.is_rate]
    nnt_scale = "people" + ", or units of exposure for a rate" * bool(rate_outcomes)
    return create_risk_result(
        frame,
        posterior,
        risks,
        title="Absolute risks",
        layout=_build_layout(
            level, has_rates=bool(rate_outcomes), has_unbounded=any(frame["unbounded"])
        ),
        display_rows=_add_numbers_needed,
        call=call,
        notes=[*_build_risk_notes(posterior, risks, "Set by the prior"), *describe_level(level)],
        scales={
            **{f"risk_ratio{end}": "ratio" for end in ("", "_lower", "_upper")},
            **{f"nnt{end}": nnt_scale for end in ("", "_lower", "_upper", "_opposite")},
        },
        log_only_columns=_ABSOLUTE_COLUMNS,
        chart=partial(
            build_risk_chart,
            labels=posterior.network.labels,
            level=level,
            rate_outcomes=rate_outcomes,
            exclusions=_find_disconnected_treatments(posterior, risks),
        ),
    )


def _build_layout(level: float, *, has_rates: bool, has_unbounded: bool) -> Layout:
    # Risks and rates share these columns, so beside a rate a risk is not a percentage.
    interval = partial(
        Interval, level=level, format=partial(format_risk_interval, is_rate=has_rates), unbounded=""
    )
    difference = ("difference", "difference_lower", "difference_upper")
    ratio = ("risk_ratio", "risk_ratio_lower", "risk_ratio_upper")
    return [
        OUTCOME_GROUP,
        COMPARATOR_GROUP,
        Column("treatment"),
        interval(),
        interval("Difference", *difference, scale="", missing=MISSING_TEXT),
        Interval(
            "",
            *ratio,
            level=level,
            scale="ratio" if has_rates else "risk ratio",
            unbounded="",
            missing=MISSING_TEXT,
            is_detail=True,
        ),
        Column(
            "number_needed",
            "Number needed to treat, for benefit (NNTB) or harm (NNTH)",
            is_detail=True,
        ),
        Column("basis", "Evidence", is_detail=True),
        *[Column("unbounded", "Set by the prior")] * has_unbounded,
    ]


def _add_numbers_needed(frame: pd.DataFrame) -> pd.DataFrame:
    """Add the numbers needed to treat as text, and blank the comparator's contrasts with itself."""
    texts = [
        format_number_needed(row) if row["nnt_direction"] else None for row in to_records(frame)
    ]
    is_contrast = frame["treatment"] != frame["comparator"]
    return frame.assign(
        number_needed=pd.array(texts, dtype="str"),
        difference_lower=frame["difference_lower"].where(is_contrast),
        risk_ratio_lower=frame["risk_ratio_lower"].where(is_contrast),
    )


def build_risk_draws_table(
    posterior: Posterior,
    baseline: Baseline = None,
    comparator: str | None = None,
    *,
    time: FollowUp = None,
) -> Result:
    """Build the joint draws of the absolute risks that the data bound.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    baseline, comparator, time
        As for `Fit.risks`.
    """
    risks, call = _draw_with_call(posterior, "draw_risks", baseline, comparator, time, {})
    columns, scales, layout = {}, {}, list(DRAW_COLUMNS)
    labels, names = posterior.network.labels, posterior.evidence.treatments
    for each in risks:
        for index, treatment in enumerate(each.treatments.tolist()):
            if not each.is_unbounded[index]:
                name = f"{each.outcome.name}: {names[treatment]}"
                outcome = labels.format_outcome(each.outcome.name)
                heading = f"{outcome}: {labels.format_treatment(names[treatment])}"
                layout.append(Column(name, heading, format="{:.3g}".format, names_scale=True))
                columns[name], scales[name] = each.draws[:, index], get_risk_scale(each)
    return create_risk_result(
        tabulate_draws(posterior, pd.DataFrame(columns)),
        posterior,
        risks,
        title="Draws of absolute risks",
        layout=layout,
        call=call,
        notes=_build_risk_notes(posterior, risks, "Left out"),
        scales=scales,
    )


def create_risk_result(
    frame: pd.DataFrame,
    posterior: Posterior,
    risks: Sequence[OutcomeRisks],
    *,
    notes: Iterable[str],
    **options: Any,
) -> Result:
    """Describe a table that rests on absolute risks, at the covariates' values that they used.

    Under a regression on baseline risk, the baselines set that covariate.

    Parameters
    ----------
    frame : DataFrame
        The values.
    posterior : Posterior
        The fit.
    risks : sequence of OutcomeRisks
        From `draw_absolute_risks`.
    notes, **options
        As for `create_result`.
    """
    baselines = {
        each.outcome.name: each.covariate_value
        for each in risks
        if not math.isnan(each.covariate_value)
    }
    if baselines:
        posterior = set_baseline_covariate(posterior, baselines)
    return create_result(
        frame,
        notes=[*describe_covariates(posterior), *notes],
        provenance=get_provenance(posterior),
        states_covariates=False,
        **options,
    )


def _draw_with_call(
    posterior: Posterior,
    method: str,
    baseline: Baseline,
    comparator: str | None,
    time: FollowUp,
    options: dict[str, object],
) -> tuple[list[OutcomeRisks], Call]:
    """Return the draws, and the call to `method` with its arguments as plain Python values."""
    baselines = parse_baselines(posterior.evidence, baseline)
    times = parse_follow_up(posterior.evidence, time)
    call = Call.to_method(
        posterior,
        method,
        baseline=baselines or None,
        comparator=comparator,
        time=times or None,
        **options,
    )
    return draw_absolute_risks(posterior, baselines, comparator, times), call


def get_risk_scale(risks: OutcomeRisks) -> str:
    """Return the name of the scale of an outcome's absolute values.

    Parameters
    ----------
    risks : OutcomeRisks
        The outcome's draws.
    """
    if risks.outcome.is_rate:
        return "events per unit of exposure"
    return "risk" if math.isnan(risks.time) else f"risk by time {risks.time:g}"


def _find_disconnected_treatments(
    posterior: Posterior, risks: Sequence[OutcomeRisks]
) -> dict[str, list[str]]:
    names = posterior.evidence.treatments
    return {
        each.outcome.name: [
            name for index, name in enumerate(names) if index not in each.treatments
        ]
        for each in risks
    }


def describe_baselines(posterior: Posterior, risks: Sequence[OutcomeRisks]) -> list[str]:
    """Return the notes on where each baseline comes from.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    risks : sequence of OutcomeRisks
        From `draw_absolute_risks`.
    """
    labels = posterior.network.labels
    names = list(map(labels.format_treatment, posterior.evidence.treatments))
    outcomes_by_source: dict[str, list[str]] = {}
    for each in risks:
        label = labels.format_outcome(each.outcome.name)
        if each.arm_count:
            label += f" ({each.arm_count} arm{'s' * (each.arm_count > 1)})"
        outcomes_by_source.setdefault(_describe_source(each, names[each.anchor]), []).append(label)
    notes = [f"{source}: {', '.join(texts)}." for source, texts in outcomes_by_source.items()]
    if sparse := [
        each.outcome.name for each in risks if 0 < each.arm_count <= _MAX_PRIOR_DOMINATED_ARMS
    ]:
        notes.append(
            "With so few arms, the prior on their heterogeneity sets the baseline's interval: "
            f"{format_outcomes(sparse, labels)}."
        )
    columns = [name for name in get_changed_covariates(posterior) if name != BASELINE_RISK]
    if columns and any(each.arm_count for each in risks):
        notes.append(
            f"The modelled baseline is the same at every value of {', '.join(columns)}. "
            "If it differs in your setting, give a baseline."
        )
    if posterior.model.selection is not None and any(each.arm_count for each in risks):
        notes.append(
            "The selection model adjusts the effects. The modelled baseline comes from the "
            "reported arms, and is not adjusted."
        )
    return notes


def _build_risk_notes(
    posterior: Posterior, risks: Sequence[OutcomeRisks], unbounded_action: str
) -> list[str]:
    names, notes = posterior.evidence.treatments, describe_baselines(posterior, risks)
    labels = posterior.network.labels
    included = {each.outcome.name for each in risks}
    expected = (each.name for each in get_count_outcomes(posterior.evidence))
    if missing := [name for name in expected if name not in included]:
        outcomes = format_outcomes(missing, labels)
        notes.append(f"Give a baseline, as no arm has counts to model it: {outcomes}.")
    disconnected = _find_disconnected_treatments(posterior, risks)
    unbounded = {
        each.outcome.name: [names[index] for index in each.treatments[each.is_unbounded]]
        for each in risks
    }
    return [
        *notes,
        *describe_treatments("Left out, as not estimable", disconnected, labels),
        *describe_treatments(
            f"{unbounded_action}, as unbounded ({UNBOUNDED_REASON})", unbounded, labels
        ),
    ]


def _describe_source(risks: OutcomeRisks, anchor: str) -> str:
    subject = f"The baseline {risks.outcome.quantity} on {anchor} is"
    match risks.baseline:
        case "mean":
            return f"{subject} the mean of a random-effects model of its arms"
        case "predictive":
            return f"{subject} predicted for a new study by a random-effects model of its arms"
        case tuple((lower, upper)):
            return f"{subject} given as the 95% interval {lower:g} to {upper:g}"
        case list(draws):
            return f"{subject} given as {len(draws):,} draws"
        case value:
            return f"{subject} given as {value:g}, and taken as known"
