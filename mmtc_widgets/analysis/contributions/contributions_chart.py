"""The chart of the shares of one estimate."""

import math
from collections.abc import Callable

import pandas as pd

from mmtc_widgets.charts.axis_cache import get_cached_axis
from mmtc_widgets.charts.bars import count_fitting_rows
from mmtc_widgets.charts.base import DEFAULT_WIDTH, Chart
from mmtc_widgets.charts.encodings import BLOCK_SYMBOL, Series
from mmtc_widgets.charts.plot import add_title
from mmtc_widgets.charts.rows import RowChart
from mmtc_widgets.charts.scales import Axis, format_share

MIN_LABELLED_SHARE = 0.005
"""A smaller share rounds to 0%."""

_AXIS_ENDS = (0.1, 0.25, 0.5, 0.75, 1.0)
_HEADER_HEIGHT = 40  # pixels: the legend, and a second line of title
_OWN = Series("from this outcome", shape=BLOCK_SYMBOL)
_BORROWED = Series(
    "borrowed from other outcomes (in brackets)", shape=BLOCK_SYMBOL, is_filled=False
)


def build_contribution_chart(
    rows: pd.DataFrame,
    *,
    estimate: str,
    format_source: Callable[[str], str],
    width: int = DEFAULT_WIDTH,
    height: int = 420,
) -> Chart:
    """Draw the largest shares as bars, each ending in a hollow part for what is borrowed.

    Parameters
    ----------
    rows : DataFrame
        Rows of `compute_contributions`.
    estimate : str
        The estimate's label.
    format_source : callable
        Returns the label of a source.
    width, height : int
        In pixels. The sources that do not fit are summed in the last bar.
    """
    totals = rows.groupby("source", sort=False)[["share", "borrowed"]].sum()
    totals = totals.sort_values("share", ascending=False, kind="stable")
    bars: list[tuple[str, float, float]] = [
        (format_source(name), share, borrowed) for name, share, borrowed in totals.itertuples()
    ]
    count = count_fitting_rows([bar[0] for bar in bars], width, height - _HEADER_HEIGHT)
    if count < len(bars):
        rest = totals.iloc[count - 1 :]
        bars[count - 1 :] = [(f"({len(rest)} others)", rest["share"].sum(), rest["borrowed"].sum())]
    chart = RowChart({str(index): bar[0] for index, bar in enumerate(bars)}, width, height)
    largest = max(share for _, share, _ in bars)
    axis = Axis(0, next((end for end in _AXIS_ENDS if end >= largest), 1.0), is_percent=True)
    column = chart.add_column("", get_cached_axis(axis, estimate), ["Share of the estimate"])
    has_borrowing = totals["borrowed"].any()
    for series in (_OWN, _BORROWED) if has_borrowing else ():
        chart.add_legend_entry(series)
    for index, (_, share, borrowed) in enumerate(bars):
        row, text, own = str(index), format_share(share), share - borrowed
        if borrowed >= MIN_LABELLED_SHARE:
            text += f" ({format_share(borrowed)})"
        column.add_text(row, text)
        if not math.isclose(borrowed, share):
            series = _OWN if has_borrowing else Series()
            column.add_bar(row, own, "", series=series, details=[format_share(own), series.label])
        if borrowed:
            details = [f"{format_share(borrowed)} borrowed"]
            column.add_bar(row, share, "", series=_BORROWED, start=own, details=details)
    return add_title(chart.build("Shares of an estimate"), estimate, width)
