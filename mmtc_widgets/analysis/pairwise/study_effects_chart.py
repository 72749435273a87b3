"""The forest plot of one comparison's studies."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from mmtc_widgets.analysis.effects.basis import IMAGINED_SUFFIX
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL
from mmtc_widgets.charts.base import DEFAULT_WIDTH, GREY, PALETTE, Chart, to_records
from mmtc_widgets.charts.encodings import Series
from mmtc_widgets.charts.forest import IMAGINED_SERIES, compute_forest_axes, extend_unbounded_side
from mmtc_widgets.charts.row_column import Column
from mmtc_widgets.charts.rows import RowChart
from mmtc_widgets.charts.scales import (
    format_effect,
    format_interval,
    format_share,
    get_axis_title,
)
from mmtc_widgets.network import Network

type _Row = Mapping[str, Any]

# In pixels.
_MIN_ROW_HEIGHT, _FRAME_HEIGHT = 16, 110
_WIDTH_FOR_RESULTS, _WIDTH_FOR_WEIGHTS = 520, 600
_MIN_SQUARE_AREA, _MAX_SQUARE_AREA, _DIAMOND_AREA = 12, 130, 170

_SUMMARY_LABELS = {"direct": "Direct, pooled", "network": "Network"}
_SERIES = {
    "study": Series("study (area: weight)", GREY, "square"),
    "direct": Series("direct, pooled", PALETTE[0], "diamond", is_filled=False),
    "network": Series("network", PALETTE[0], "diamond"),
}


def build_study_forest_chart(
    table: pd.DataFrame,
    network: Network,
    *,
    level: float = DEFAULT_LEVEL,
    width: int = DEFAULT_WIDTH,
    height: int = 420,
) -> Chart:
    """Draw each study as a square whose area shows its weight, and pooled estimates as diamonds.

    Parameters
    ----------
    table : DataFrame
        Rows of `compute_study_effects`.
    network : Network
        Gives the labels, and the outcome's measure and direction.
    level : float
        The intervals' probability.
    width, height : int
        In pixels. If the studies need more height, the pooled estimates come first.
    """
    records = to_records(table)
    outcome, treatment, comparator = (records[0][k] for k in ("outcome", "treatment", "comparator"))
    axis = compute_forest_axes(records, network, treatment)[outcome]
    overflows = len(records) * _MIN_ROW_HEIGHT > height - _FRAME_HEIGHT
    records.sort(key=lambda row: (row["source"] == "study") == overflows)
    rows = {str(index): row for index, row in enumerate(records)}
    shows_results = width >= _WIDTH_FOR_RESULTS
    labels = {key: _format_label(row, shows_results) for key, row in rows.items()}

    chart = RowChart(labels, width, height, "Study")
    if shows_results:
        results = chart.add_column("Results")
        for key, row in rows.items():
            results.add_text(key, _format_results(row))
    comparison = network.labels.format_comparison(treatment, comparator)
    captions = [f"{get_axis_title(network, outcome)}, {comparison}"]
    if direction := network.better.get(outcome):
        text = f"{network.labels.format_treatment(treatment)} better"
        captions.append(f"{text} →" if direction == "higher" else f"← {text}")
    title, heading = network.labels.format_outcome(outcome), f"{100 * level:g}% interval"
    plot = chart.add_column(title, axis, captions, reference=0, heading=heading)
    weights = {key: row["weight"] for key, row in rows.items() if row["source"] == "study"}
    max_weight = max(filter(None, weights.values()), default=1)
    for key, row in rows.items():
        _add_estimate(plot, key, row, axis.ratio, max_weight)
    if width >= _WIDTH_FOR_WEIGHTS and weights:
        column = chart.add_column("Weight")
        for key, weight in weights.items():
            column.add_text(key, format_share(weight or 0))
    return chart.build(
        "Forest plot of one comparison's studies, with the direct and network estimates"
    )


def _add_estimate(plot: Column, key: str, row: _Row, is_ratio: bool, max_weight: float) -> None:
    lower, median, upper = row["lower"], row["median"], row["upper"]
    if median is None:
        plot.add_remark(key, "not estimable")
        return
    text = format_interval(median, lower, upper, is_ratio)
    if row["unbounded"]:
        (lower, upper, text), median = extend_unbounded_side(lower, upper), None
    series, area, details = _SERIES[row["source"]], float(_DIAMOND_AREA), [row["basis"]]
    if row["source"] == "study":
        weight = row["weight"] or 0
        area = max(_MAX_SQUARE_AREA * weight / max_weight, _MIN_SQUARE_AREA)
        details = [_format_results(row), f"weight {weight:.1%}"]
        if row["basis"].endswith(IMAGINED_SUFFIX):
            series = IMAGINED_SERIES
    plot.add_interval(key, (lower, median, upper), text, series=series, area=area, details=details)


def _format_label(row: _Row, shows_results: bool) -> str:
    """Return a study's name, or a pooled estimate's with the heterogeneity if no column has it."""
    if row["source"] == "study":
        return str(row["study"])
    label, heterogeneity = _SUMMARY_LABELS[row["source"]], _format_results(row)
    return f"{label} ({heterogeneity})" if heterogeneity and not shows_results else label


def _format_results(row: _Row) -> str:
    """Return a study's two arms, or a pooled estimate's heterogeneity."""
    if row["source"] == "study":
        return " v ".join(filter(None, [row["treatment_result"], row["comparator_result"]]))
    parts = [] if row["tau"] is None else [f"SD {format_effect(row['tau'])}"]
    return ", ".join(parts if row["i_squared"] is None else [*parts, f"I² {row['i_squared']:.0%}"])
