"""The result of `Fit.benefit_harm`."""

from typing import Any

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.arguments import apply_directions
from mmtc_widgets.analysis.decision.benefit_harm import (
    QUADRANTS,
    compute_benefit_harm,
    select_paired_draws,
)
from mmtc_widgets.analysis.decision.benefit_harm_chart import build_benefit_harm_chart
from mmtc_widgets.analysis.effects.relative import EffectScale, get_ratio_outcomes, validate_scale
from mmtc_widgets.analysis.effects.relative_table import omit_default_options
from mmtc_widgets.analysis.notes import format_treatments
from mmtc_widgets.charts.base import Chart
from mmtc_widgets.charts.scales import format_proportion
from mmtc_widgets.network import Network
from mmtc_widgets.network.assembly import DirectionOption
from mmtc_widgets.tables import (
    COMPARATOR_GROUP,
    Call,
    Column,
    Layout,
    Result,
    create_result,
    get_effect_scale,
)
lazy from mmtc_widgets.inference.posterior import Posterior


def build_benefit_harm_table(
    posterior: Posterior,
    first: str,
    second: str,
    comparator: str | None = None,
    *,
    better: DirectionOption = None,
    scale: EffectScale = "log",
) -> Result:
    """Build the probability that each treatment is better on both outcomes, one or neither.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    first, second, comparator, better, scale
        As for `Fit.benefit_harm`.
    """
    validate_scale(scale)
    network = apply_directions(posterior.network, better)
    frame = compute_benefit_harm(posterior, network.better, first, second, comparator)
    comparator_name = comparator or posterior.evidence.treatments[0]
    scales = {"correlation": "correlation", **dict.fromkeys(QUADRANTS, "probability")}
    log_columns = []
    for column, outcome in (("first", first), ("second", second)):
        is_ratio = scale == "ratio" and outcome in get_ratio_outcomes(posterior.evidence)
        scales[column] = f"{get_effect_scale(network, outcome, ratio=is_ratio)} of {outcome}"
        if is_ratio:
            frame[column] = np.exp(frame[column].to_numpy(float))
        elif outcome in get_ratio_outcomes(posterior.evidence):
            log_columns.append(column)

    def build_chart(rows: pd.DataFrame, **options: Any) -> Chart:
        draws = select_paired_draws(posterior, first, second, comparator)
        selected = {name: draws[name] for name in rows["treatment"]}
        return build_benefit_harm_chart(
            selected, network, (first, second), comparator_name, **options
        )

    included = {*frame["treatment"], comparator_name}
    names = (name for name in network.treatments if name not in included)
    excluded = format_treatments(names, network.labels)
    note = f"Left out, as not estimable or unbounded on one of the two outcomes: {excluded}."
    return create_result(
        frame,
        title="Benefit and harm",
        layout=_build_layout(network, first, second),
        display_rows=lambda rows: rows.assign(**{name: np.exp(rows[name]) for name in log_columns}),
        call=Call.to_method(
            posterior,
            "benefit_harm",
            first,
            second,
            comparator=comparator,
            better=better,
            **omit_default_options(scale=scale),
        ),
        notes=[note] if excluded else [],
        scales=scales,
        chart=build_chart,
    )


def _build_layout(network: Network, first: str, second: str) -> Layout:
    outcomes = {"first": first, "second": second}
    headings = (
        "Better on both",
        *(f"Only on {network.labels.format_outcome(name)}" for name in (first, second)),
        "On neither",
    )
    medians = (
        Column(
            column,
            f"{network.labels.format_outcome(name)}: "
            f"median {get_effect_scale(network, name, ratio=True)}",
            is_detail=True,
        )
        for column, name in outcomes.items()
    )
    return [
        COMPARATOR_GROUP,
        Column("treatment"),
        *(
            Column(name, heading, format=format_proportion)
            for name, heading in zip(QUADRANTS, headings, strict=True)
        ),
        *medians,
        Column("correlation", "Correlation of the two effects", is_detail=True),
    ]
