"""The result of `Fit.tipping_point`."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.arguments import resolve_outcome
from mmtc_widgets.analysis.effects.relative import get_ratio_outcomes
from mmtc_widgets.analysis.estimable import locate_estimable_effect
from mmtc_widgets.analysis.reporting_bias.tipping import QUANTILE_COLUMNS, apply_shift
from mmtc_widgets.analysis.reporting_bias.tipping_chart import (
    build_shift_forest,
    build_tipping_chart,
)
from mmtc_widgets.charts.scales import format_effect, format_interval
from mmtc_widgets.network import Network
from mmtc_widgets.tables import (
    COMPARATOR_GROUP,
    OUTCOME_GROUP,
    SCALE_COLUMN,
    Call,
    Column,
    Interval,
    Result,
    add_effect_scale,
    create_result,
)
lazy from mmtc_widgets.inference.posterior import Posterior

_ALL_EFFECTS_NOTE = (
    "Each row shifts its own treatment's results. Omitted: effects that are not estimable or are "
    "unbounded, and outcomes with no declared direction."
)
_LAYOUT = (
    OUTCOME_GROUP,
    COMPARATOR_GROUP,
    Column("treatment"),
    Interval(),
    Column("conclusion"),
    Column("tipping_point", names_scale=True),
    Column("unreported", "Unreported results", is_detail=True),
    Column("slope", "Their weight", format=lambda slope: f"{abs(slope):.0%}", is_detail=True),
    Column("shift", names_scale=True, is_detail=True),
)


def build_tipping_table(
    posterior: Posterior,
    get_points: Callable[[str | None, str | None], pd.DataFrame],
    outcome: str | None,
    treatment: str | None,
    comparator: str | None,
    shift: float,
) -> Result:
    """Build the result of `Fit.tipping_point`.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    get_points : callable
        Returns its `compute_tipping_points` for an outcome and a comparator.
    outcome, treatment, comparator : str or None
        As in `Fit.tipping_point`.
    shift : float
        How much worse the unreported results are, on the linear scale of the effect.
    """
    network = posterior.network
    if treatment is not None:
        outcome = resolve_outcome(network, outcome)
        locate_estimable_effect(posterior, outcome, treatment, comparator)
    points = get_points(outcome, comparator)
    if treatment is not None:
        points = points[points["treatment"] == treatment].reset_index(drop=True)
    table = add_effect_scale(apply_shift(points, shift), network)
    build_chart = build_shift_forest if treatment is None else build_tipping_chart
    call = Call.to_method(
        posterior,
        "tipping_point",
        outcome=outcome,
        treatment=treatment,
        comparator=comparator,
        shift=shift,
    )
    return create_result(
        table,
        title="Tipping point",
        layout=_LAYOUT,
        call=call,
        notes=[_ALL_EFFECTS_NOTE] if treatment is None else _describe_point(table, network),
        scales=dict.fromkeys(("tipping_point", "shift"), " or ".join(table[SCALE_COLUMN].unique())),
        effect_columns=QUANTILE_COLUMNS,
        chart=partial(build_chart, network=network, shift=shift),
        chart_rows=points,
    )


def _describe_point(table: pd.DataFrame, network: Network) -> list[str]:
    """Describe the only row of `table`, to which the shift has been applied."""
    row = table.iloc[0]
    treatment, comparator = map(network.labels.format_treatment, row[["treatment", "comparator"]])
    outcome = network.labels.format_outcome(row["outcome"])
    if not row["unreported"]:
        return [f"Every study of {treatment} reports {outcome}, so there is nothing to shift."]
    is_ratio = row["outcome"] in get_ratio_outcomes(network.evidence())
    if row["conclusion"] == "worse":
        verdict = (
            f"{treatment} is already clearly worse than {comparator}, "
            "which worse results cannot undo."
        )
    elif np.isinf(row["tipping_point"]):
        verdict = "No shift changes the conclusion: those studies do not inform this comparison."
    else:
        size = format_effect(row["tipping_point"])
        if is_ratio:
            size += f" (a factor of {format_effect(row['tipping_point'], True)} in the ratio)"
        change = (
            f"{treatment} to be no longer clearly better than {comparator}"
            if row["conclusion"] == "better"
            else f"{treatment}, now not clearly different from {comparator}, to be clearly worse"
        )
        verdict = f"Those results must be worse than predicted by {size} for {change}."
    interval = format_interval(row["median"], row["lower"], row["upper"], is_ratio)
    return [
        f"Of the studies of {treatment}, {row['unreported']} left out {outcome}, and they "
        f"would carry {abs(row['slope']):.0%} of the weight. {verdict}",
        f"At a shift of {row['shift']:g} the {'ratio' if is_ratio else 'effect'} is {interval}.",
    ]
