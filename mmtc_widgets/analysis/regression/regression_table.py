"""The results of `Fit.compute_regression` and `Fit.compute_explained_heterogeneity`."""

from functools import partial

import pandas as pd

from mmtc_widgets.analysis.arguments import resolve_outcome
from mmtc_widgets.analysis.effects.relative import get_comparator_index
from mmtc_widgets.analysis.effects.relative_table import omit_default_options
from mmtc_widgets.analysis.estimable import EffectIndex
from mmtc_widgets.analysis.refits import describe_variant_problems, resolve_variant
from mmtc_widgets.analysis.regression.explained import (
    LIMIT_COLUMNS,
    UNADJUSTED_PREFIX,
    compute_explained_heterogeneity,
    require_explainable,
)
from mmtc_widgets.analysis.regression.explained_chart import build_explained_chart
from mmtc_widgets.analysis.regression.line import (
    compute_regression_rows,
    compute_slope_draws,
    get_covariate,
)
from mmtc_widgets.analysis.regression.line_chart import build_bubble_chart
from mmtc_widgets.analysis.summary import (
    DEFAULT_LEVEL,
    describe_level,
    get_name_index,
    summarize_draws,
)
from mmtc_widgets.charts.scales import format_share
from mmtc_widgets.network.messages import capitalize_first
from mmtc_widgets.tables import (
    Call,
    Column,
    Interval,
    Layout,
    Result,
    add_effect_scale,
    create_result,
    get_effect_scale,
)
from mmtc_widgets.tables.covariate_notes import format_covariate_value, get_covariate_label
from mmtc_widgets.tables.display import MISSING_TEXT
lazy from mmtc_widgets.inference.posterior import Posterior
lazy from mmtc_widgets.network.covariate import Covariate

_SD_SCALES = {
    prefix + name: "between-study SD"
    for prefix in (UNADJUSTED_PREFIX, "")
    for name in LIMIT_COLUMNS
}
_ROW_KINDS = {
    "study": "Studies, with confidence intervals",
    "line": "The model's line",
    "current": "The model at the chosen value",
}
_EXPLAINED_COLUMNS = (
    Interval(
        "Without covariates", *(UNADJUSTED_PREFIX + end for end in ("median", "lower", "upper"))
    ),
    Interval("With them"),
    Column("explained", "Variance explained", format=format_share),
)


def build_regression_table(
    posterior: Posterior,
    treatment: str | None = None,
    outcome: str | None = None,
    comparator: str | None = None,
    *,
    covariate: str | None = None,
    level: float = DEFAULT_LEVEL,
) -> Result:
    """Build one effect along one covariate, with its bubble plot.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    treatment, outcome, comparator, covariate, level
        As for `Fit.compute_regression`.
    """
    network, names = posterior.network, posterior.evidence.treatments
    selected = get_covariate(posterior, covariate)
    outcome = resolve_outcome(network, outcome)
    comparator_index = get_comparator_index(posterior.evidence, comparator)
    others = [name for name in names if name != names[comparator_index]]
    if treatment is None and len(others) > 1:
        raise ValueError(f"Name one treatment: {', '.join(others)}.")
    kind = "treatment other than the comparator"
    treatment = others[0 if treatment is None else get_name_index(treatment, others, kind)]
    effect = EffectIndex(network.outcomes.index(outcome), names.index(treatment), comparator_index)
    rows = compute_regression_rows(posterior, selected, effect, level)
    slope_notes = _describe_slope(posterior, selected, effect, level)
    keys = {
        "outcome": outcome,
        "treatment": treatment,
        "comparator": names[comparator_index],
        "covariate": selected.name,
    }
    return create_result(
        add_effect_scale(rows.assign(**keys)[[*keys, *rows.columns]], network),
        title="Meta-regression",
        layout=_build_regression_layout(selected, network.measures[outcome], level),
        call=Call.to_method(
            posterior,
            "compute_regression",
            treatment,
            outcome,
            comparator=comparator,
            covariate=selected.name,
            **omit_default_options(level=level),
        ),
        notes=[
            *slope_notes,
            *_describe_rows(posterior, rows),
            *describe_level(level),
        ],
        scales={"se": get_effect_scale(network, outcome)},
        effect_columns=LIMIT_COLUMNS,
        chart=partial(
            build_bubble_chart,
            network=network,
            levels=selected.levels,
            slope="".join(slope_notes),
            level=level,
        ),
    )


def build_explained_table(posterior: Posterior, unadjusted: Posterior | None = None) -> Result:
    """Build each between-study SD with and without the covariates.

    Parameters
    ----------
    posterior : Posterior
        The fit with covariates.
    unadjusted : Posterior, optional
        The fit without them. By default it is sampled here.
    """
    require_explainable(posterior)
    model = posterior.model.replace(covariates=None)
    unadjusted = resolve_variant(posterior, model, unadjusted, "unadjusted")
    return create_result(
        compute_explained_heterogeneity(posterior, unadjusted),
        title="Heterogeneity explained",
        layout=[
            Column("outcome"),
            *[Column("treatment")] * (posterior.model.heterogeneity == "unstructured"),
            *_EXPLAINED_COLUMNS,
        ],
        call=Call.to_method(posterior, "compute_explained_heterogeneity", unadjusted=unadjusted),
        notes=[
            "The share explained is the fall in the between-study variance, the SD squared. "
            "It is only as precise as the two SDs, so read their intervals too.",
            *describe_variant_problems(unadjusted, "Without covariates"),
        ],
        scales={**_SD_SCALES, "explained": "proportion"},
        chart=partial(build_explained_chart, network=posterior.network),
        states_covariates=False,
    )


def _build_regression_layout(covariate: Covariate, measure: str, level: float) -> Layout:
    def format_value(value: float | str) -> str:
        if isinstance(value, str):
            return value
        return format_covariate_value(covariate.name, value, measure)

    return [
        Column("kind", format=_ROW_KINDS.__getitem__, is_group=True),
        Column("study", format=lambda name: name or MISSING_TEXT),
        Column(
            "value",
            capitalize_first(get_covariate_label(covariate.name, measure)),
            format=format_value,
        ),
        Interval(level=level),
        Column("se", "Standard error", names_scale=True, is_detail=True),
        Column("extrapolated", is_detail=True),
    ]


def _describe_slope(
    posterior: Posterior, covariate: Covariate, effect: EffectIndex, level: float
) -> list[str]:
    if covariate.levels:
        return []
    draws = compute_slope_draws(posterior, covariate, effect)
    if draws is None:
        return ["The slope of this effect is not estimable."]
    if not draws.any():
        reference = posterior.network.labels.format_treatment(posterior.evidence.treatments[0])
        return [f"The line is flat by assumption: both share one slope against {reference}."]
    evidence, summary = posterior.evidence, summarize_draws(draws, level)
    scale = get_effect_scale(posterior.network, evidence.outcomes[effect.outcome])
    label = get_covariate_label(covariate.name, evidence.measures[effect.outcome])
    if covariate.is_baseline_risk:
        label = label.replace("risk", "log odds")
    median, lower, upper = (
        f"{summary[name]:#.2g}".removesuffix(".").replace("-", "−")
        for name in ("median", "lower", "upper")
    )
    return [f"Slope: the {scale} changes by {median} ({lower} to {upper}) per unit of {label}."]


def _describe_rows(posterior: Posterior, rows: pd.DataFrame) -> list[str]:
    notes = []
    if not (rows["kind"] == "study").any():
        notes.append("No study compares these two directly, so there are no bubbles.")
    elif len(posterior.design.covariates) > 1:
        notes.append("The line holds the other covariates fixed, and the bubbles do not.")
    if rows.loc[rows["kind"] == "line", "median"].isna().any():
        notes.append("The model's effect is left out where it is not estimable or is unbounded.")
    return notes
