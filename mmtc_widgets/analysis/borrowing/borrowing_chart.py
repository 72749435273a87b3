"""Charts of the univariate fit beside the joint one, and of predicted unreported results."""

from typing import Any

import pandas as pd

from mmtc_widgets.analysis.borrowing.interval_widths import (
    NOISE_STANDARD_ERRORS,
    select_univariate_effects,
)
from mmtc_widgets.charts.axis_cache import get_cached_axis
from mmtc_widgets.charts.base import DEFAULT_WIDTH, GREY, Chart, to_records
from mmtc_widgets.charts.encodings import Series
from mmtc_widgets.charts.forest import ForestSeries, build_forest_chart
from mmtc_widgets.charts.rows import RowChart
from mmtc_widgets.charts.scales import Axis
from mmtc_widgets.network import Labels, Network
from mmtc_widgets.network.validation import validate_name

MAX_PLOTTED_PREDICTIONS = 60

_MIN_AXIS_CHANGE = 0.2  # the axis spans at least ±20%, so that small changes look small
_CHANGED = Series("changed (line: Monte Carlo error)")
_UNCHANGED = Series("no clear change", GREY, is_filled=False)


def build_borrowing_chart(
    rows: pd.DataFrame,
    *,
    network: Network,
    outcome: str | None = None,
    widths: bool = False,
    width: int = DEFAULT_WIDTH,
    height: int = 420,
) -> Chart:
    """Draw both fits in one forest plot, or the change in each interval's width.

    Parameters
    ----------
    rows : DataFrame
        Rows of `compute_borrowing`.
    network : Network
        Gives each outcome's measure and direction.
    outcome : str, optional
        The only outcome to draw; by default all.
    widths : bool
        Whether to draw the changes of width.
    width, height : int
        In pixels.
    """
    if outcome is not None:
        validate_name("outcome", outcome, network.outcomes)
        rows = rows[rows["outcome"] == outcome]
    if widths:
        return _build_width_chart(rows, network.labels, width, height)
    series = [
        ForestSeries("joint", rows),
        ForestSeries("univariate", select_univariate_effects(rows)),
    ]
    return build_forest_chart(series, network, width=width, height=height)


def _build_width_chart(rows: pd.DataFrame, labels: Labels, width: int, height: int) -> Chart:
    change, noise = rows["width_change"], NOISE_STANDARD_ERRORS * rows["width_change_se"]
    rows = rows.assign(lower=change - noise, median=change, upper=change + noise)
    limits = [-_MIN_AXIS_CHANGE, _MIN_AXIS_CHANGE, *rows["lower"], *rows["upper"]]
    axis = Axis.from_values(limits, False, is_percent=True)
    axis = get_cached_axis(axis, "width change", has_arrows=True)
    chart = RowChart(
        {name: labels.format_treatment(name) for name in rows["treatment"]}, width, height
    )
    captions = ["Change in the interval's width", "← borrowing helps"]
    columns = {
        name: chart.add_column(labels.format_outcome(name), axis, captions, reference=0)
        for name in dict.fromkeys(rows["outcome"])
    }
    chart.add_legend_entry(_CHANGED)
    chart.add_legend_entry(_UNCHANGED)
    for row in to_records(rows):
        column, treatment = columns[row["outcome"]], row["treatment"]
        if row["median"] is not None:
            values = row["lower"], row["median"], row["upper"]
            text = f"{row['median']:+.0%}".replace("-", "−")
            series = _UNCHANGED if row["lower"] <= 0 <= row["upper"] else _CHANGED
            column.add_interval(treatment, values, text, series=series)
        elif row["basis"] == "none":
            column.add_remark(treatment, "not estimable")
        else:
            remark = "joint only" if row["univariate_basis"] == "none" else "unbounded"
            column.add_remark(treatment, remark)
    return chart.build("Change in the width of each interval")


def build_unreported_chart(rows: pd.DataFrame, *, network: Network, **options: Any) -> Chart:
    """Draw a forest plot of the first `MAX_PLOTTED_PREDICTIONS` comparisons.

    Parameters
    ----------
    rows : DataFrame
        Rows of `summarize_unreported`.
    network : Network
        Gives each outcome's measure and direction.
    **options
        The keyword options of `build_forest_chart`.
    """
    comparisons = zip(rows["study"], rows["treatment"], rows["comparator"], strict=True)
    labels = [f"{study}: {network.labels.format_comparison(*pair)}" for study, *pair in comparisons]
    plotted_labels = list(dict.fromkeys(labels))[:MAX_PLOTTED_PREDICTIONS]
    rows = rows.assign(treatment=labels).drop(columns="comparator")
    series = ForestSeries("predicted", rows[rows["treatment"].isin(plotted_labels)])
    return build_forest_chart([series], network, **options)
