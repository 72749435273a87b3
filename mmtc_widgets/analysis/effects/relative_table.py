"""The results of `Fit.effects` and `Fit.draws`."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.effects.relative import (
    MOMENT_COLUMNS,
    QUANTILE_COLUMNS,
    EffectScale,
    build_effect_notes,
    compute_effects,
    get_comparator_index,
)
from mmtc_widgets.analysis.effects.relative_chart import build_effects_chart
from mmtc_widgets.analysis.effects.traces import tabulate_draws
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL, describe_level
from mmtc_widgets.tables import (
    COMPARATOR_GROUP,
    OUTCOME_GROUP,
    Call,
    Column,
    Interval,
    Layout,
    Result,
    add_effect_scale,
    create_result,
    get_effect_scale,
)
from mmtc_widgets.tables.display import MISSING_TEXT
lazy from mmtc_widgets.inference.posterior import Posterior

PREDICTIVE_NOTE = "Thin lines predict the true effect in a new study."
DRAW_COLUMNS = (Column("chain"), Column("draw"))


def build_effects_table(
    posterior: Posterior,
    comparator: str | None = None,
    *,
    outcome: str | Sequence[str] | None = None,
    scale: EffectScale = "log",
    level: float = DEFAULT_LEVEL,
    predictive: bool = False,
) -> Result:
    """Build the table of relative effects, with its forest plot.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    comparator, outcome, scale, level, predictive
        As for `Fit.effects`.
    """
    compute = partial(
        compute_effects, posterior, comparator, outcome=outcome, level=level, predictive=predictive
    )
    frame = compute(scale=scale)
    return create_result(
        add_effect_scale(frame, posterior.network, ratio=scale == "ratio"),
        title="Effects",
        layout=build_effects_layout(level),
        call=Call.to_method(
            posterior,
            "effects",
            comparator=comparator,
            outcome=outcome,
            **omit_default_options(scale=scale, level=level, predictive=predictive),
        ),
        notes=[
            *build_effect_notes(frame, posterior.model, posterior.network.labels),
            *describe_level(level),
            *[PREDICTIVE_NOTE] * predictive,
        ],
        effect_columns=QUANTILE_COLUMNS,
        log_only_columns=MOMENT_COLUMNS,
        chart=partial(build_effects_chart, network=posterior.network, level=level),
        chart_rows=frame if scale == "log" else compute(),
    )


def build_effects_layout(level: float, *keys: Column) -> Layout:
    """Return the layout of rows with the columns of `compute_effects`.

    Parameters
    ----------
    level : float
        The intervals' probability.
    *keys : Column
        The columns that tell the rows of one effect apart, such as the name of a fit.
    """
    return [
        OUTCOME_GROUP,
        COMPARATOR_GROUP,
        Column("treatment", is_sort_key=bool(keys)),
        *keys,
        Interval(level=level),
        Interval(
            "New study",
            None,
            "predictive_lower",
            "predictive_upper",
            level=level,
            kind="PrI",
            missing=MISSING_TEXT,
        ),
        Column("basis", "Evidence", is_detail=bool(keys)),
    ]


def omit_default_options(
    *, scale: EffectScale = "log", level: float = DEFAULT_LEVEL, predictive: bool = False
) -> dict[str, object]:
    """Return the options that differ from their defaults, to keep a generated script short.

    Parameters
    ----------
    scale, level, predictive
        As for `Fit.effects`.
    """
    return {
        **({} if scale == "log" else {"scale": scale}),
        **({} if level == DEFAULT_LEVEL else {"level": float(level)}),
        **({"predictive": True} if predictive else {}),
    }


def build_draws_table(posterior: Posterior, comparator: str | None = None) -> Result:
    """Build the joint draws: a row per draw, and a column per estimable effect.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    comparator : str, optional
        The treatment that effects are against; by default the reference.
    """
    evidence = posterior.evidence
    comparator_index = get_comparator_index(evidence, comparator)
    outcomes, treatments = np.nonzero((posterior.get_basis(comparator_index) != "none").T)
    labels, baseline = posterior.network.labels, evidence.treatments[comparator_index]
    scales, layout = {}, list(DRAW_COLUMNS)
    for outcome_index, treatment_index in zip(outcomes, treatments, strict=True):
        outcome, treatment = evidence.outcomes[outcome_index], evidence.treatments[treatment_index]
        name = f"{outcome}: {treatment} v {baseline}"
        heading = (
            f"{labels.format_outcome(outcome)}: {labels.format_comparison(treatment, baseline)}"
        )
        scales[name] = get_effect_scale(posterior.network, outcome)
        layout.append(Column(name, heading, names_scale=True))
    draws = posterior.compute_effect_draws(comparator_index)[:, treatments, outcomes]
    return create_result(
        tabulate_draws(posterior, pd.DataFrame(draws, columns=list(scales))),
        title="Joint draws",
        layout=layout,
        call=Call.to_method(posterior, "draws", comparator=comparator),
        notes=build_effect_notes(
            compute_effects(posterior, comparator), posterior.model, posterior.network.labels
        ),
        scales=scales,
        effect_columns=scales,
    )
