"""A study column by comparison: a dot per study for numbers, and counts for categories."""

from collections import Counter
from statistics import median

import pandas as pd

from mmtc_widgets.analysis.notes import format_comparison_name
from mmtc_widgets.charts.base import DEFAULT_WIDTH, GREY, PALETTE, Chart, Rows, to_records
from mmtc_widgets.charts.encodings import TICK_SYMBOL, Series
from mmtc_widgets.charts.forest import IMAGINED_SERIES
from mmtc_widgets.charts.rows import RowChart
from mmtc_widgets.charts.scales import Axis
from mmtc_widgets.network import Network

_STUDY = Series("study", GREY, is_filled=False)
_MEDIAN = Series("the comparison's median", PALETTE[0], TICK_SYMBOL)
_MAX_CATEGORY_COUNT, _OTHER = 8, "(other)"
_AXIS_MARGIN = 0.05  # of the values' range


def build_transitivity_chart(
    studies: pd.DataFrame,
    *,
    network: Network,
    column: str,
    width: int = DEFAULT_WIDTH,
    height: int = 420,
) -> Chart:
    """Draw one row per comparison.

    Parameters
    ----------
    studies : DataFrame
        Rows of `tabulate_column_by_comparison`.
    network : Network
        Gives the labels.
    column : str
        The study column's name.
    width, height : int
        In pixels. The chart is taller if its rows need more.
    """
    chart = RowChart(
        {name: format_comparison_name(name, network) for name in studies["comparison"].unique()},
        width,
        height,
    )
    if studies["value"].dtype.kind == "f":
        _add_numbers(chart, to_records(studies.dropna(subset="value")), column)
    else:
        _add_categories(chart, to_records(studies), column)
    return chart.build("A study column's values in each comparison")


def _add_numbers(chart: RowChart, studies: Rows, title: str) -> None:
    values = [row["value"] for row in studies] or [0]
    margin = _AXIS_MARGIN * (max(values) - min(values)) or 1
    column = chart.add_column(title, Axis(min(values) - margin, max(values) + margin), [title])
    values_by_comparison: dict[str, list[float]] = {name: [] for name in chart.rows}
    for row in studies:
        values_by_comparison[row["comparison"]].append(row["value"])
        series = IMAGINED_SERIES if row["imagined"] else _STUDY
        details = [f"{row['study']}: {row['value']:g}"]
        point = None, row["value"], None
        column.add_interval(row["comparison"], point, "", series=series, details=details)
    for name, each in values_by_comparison.items():
        if each:
            column.add_marker(name, median(each), _MEDIAN, f"{median(each):g}")
            column.add_text(name, f"{median(each):g}")
        else:
            column.add_remark(name, "not given")


def _add_categories(chart: RowChart, studies: Rows, title: str) -> None:
    """Add a column of bars for each category. Rare categories are merged."""
    totals = Counter(row["value"] for row in studies)
    kept_count = _MAX_CATEGORY_COUNT - (len(totals) > _MAX_CATEGORY_COUNT)
    kept = sorted((value for value, _ in totals.most_common(kept_count)), key=str)
    counts = Counter(
        (row["value"] if row["value"] in kept else _OTHER, row["comparison"]) for row in studies
    )
    axis = Axis(0, max(3, *counts.values()))  # a shorter axis would have fractional ticks
    columns = {
        value: chart.add_column(f"{title}: {value}", axis, ["Studies"])
        for value in dict.fromkeys([*kept, *(value for value, _ in counts)])
    }
    for (value, comparison), count in counts.items():
        columns[value].add_bar(comparison, count, str(count), series=Series(colour=GREY))
