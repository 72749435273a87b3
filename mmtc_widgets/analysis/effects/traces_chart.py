"""Trace plots."""

import math
from collections.abc import Mapping
from itertools import cycle

import pandas as pd
lazy import altair as alt

from mmtc_widgets.charts.base import CATEGORY_COLOURS, DEFAULT_WIDTH, Chart, Rows, cache_spec
from mmtc_widgets.charts.encodings import Series, encode_axis, encode_lines, measure_legend_height
from mmtc_widgets.charts.scales import Axis
from mmtc_widgets.charts.small_multiples import SPACING, PlotGrid, lay_out_plots
from mmtc_widgets.charts.text import FONT_SIZE, LINE_HEIGHT

_MAX_POINT_COUNT = 200  # longer chains are thinned to about this many points
_MIN_AXIS_LENGTH = 250  # the axis doubles from here, so that it seldom moves as draws arrive
_MIN_PLOT_WIDTH, _AXIS_WIDTH = 210, 46  # pixels


def build_trace_chart(
    rows: pd.DataFrame, *, titles: Mapping[str, str], width: int = DEFAULT_WIDTH, height: int = 420
) -> Chart:
    """Draw a plot for each parameter, with a line for each chain.

    Parameters
    ----------
    rows : DataFrame
        The columns `chain` and `draw`, and one column per parameter.
    titles : mapping
        The title of each parameter's column.
    width, height : int
        In pixels.
    """
    doubling_count = max(math.ceil(math.log2((rows["draw"].max() + 1) / _MIN_AXIS_LENGTH)), 0)
    axis = Axis(0, _MIN_AXIS_LENGTH * 2**doubling_count)
    stride = math.ceil(axis.high / _MAX_POINT_COUNT)
    chains = {
        f"chain {group['chain'].iloc[0] + 1}": group.iloc[::stride]
        for _, group in rows.sort_values("draw").groupby("chain")
    }
    data: dict[str, Rows] = {
        f"trace_{index}": [
            {"draw": draw, "value": float(f"{value:.4g}"), "series": label}
            for label, chain in chains.items()
            for draw, value in zip(chain["draw"].tolist(), chain[name].tolist(), strict=True)
        ]
        for index, name in enumerate(titles)
    }
    grid, wrapped = lay_out_plots(
        ([title] for title in titles.values()),
        width,
        height - measure_legend_height(list(chains), width),
        min_width=_MIN_PLOT_WIDTH,
        axis_width=_AXIS_WIDTH,
        extra_height=2 * LINE_HEIGHT,
    )
    series = tuple(map(Series, chains, cycle(CATEGORY_COLOURS)))
    return Chart(_build_spec(grid, tuple(wrapped), axis, series, width), data)


@cache_spec
def _build_spec(
    grid: PlotGrid, titles: tuple[str, ...], axis: Axis, series: tuple[Series, ...], width: int
) -> alt.ConcatChart:
    value_axis = {"title": None, "tickCount": 4, "format": "~r", "minExtent": _AXIS_WIDTH - 10}
    plot = (
        alt.Chart(width=grid.width, height=grid.height)
        .mark_line(strokeWidth=1.2, opacity=0.8, aria=False)
        .encode(
            alt.X("draw:Q", **encode_axis(axis, "Draw", grid.width)),
            alt.Y("value:Q", scale={"zero": False}, axis=value_axis),
            color=encode_lines(series, width)["color"],
        )
    )
    plots = [
        plot.properties(
            data=alt.NamedData(f"trace_{index}"),
            title={"text": title.splitlines(), "fontSize": FONT_SIZE},
        )
        for index, title in enumerate(titles)
    ]
    chart = alt.ConcatChart(concat=plots, columns=grid.column_count, spacing=SPACING)
    return chart.properties(description="Traces of the chains", usermeta={"width": width})
