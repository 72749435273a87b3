"""A grid of small plots that fills a given size."""

import math
from collections.abc import Iterable
from itertools import batched
from typing import NamedTuple

lazy import altair as alt

from mmtc_widgets.charts.text import LINE_HEIGHT, wrap_text

# In pixels.
SPACING = 16
_PADDING = 16  # the chart's own, and half of the last tick's label
_HEIGHT_RANGE = 56, 170
_AXIS_HEIGHT = 26


class PlotGrid(NamedTuple):
    """The number of plots side by side, and each one's size in pixels without its axes."""

    column_count: int
    width: int
    height: int


def lay_out_plots(
    titles: Iterable[Iterable[str]],
    width: int,
    height: int,
    *,
    min_width: int,
    axis_width: int = 0,
    extra_height: int = 0,
) -> tuple[PlotGrid, list[str]]:
    """Return the grid, and each plot's title with line breaks.

    Parameters
    ----------
    titles : iterable of iterable of str
        The parts of each plot's title. Each part starts a line.
    width, height : int
        The available size in pixels. Plots keep a legible height, whatever `height` is.
    min_width : int
        The minimum width of a plot.
    axis_width : int
        The width of the y axis, if each plot has its own.
    extra_height : int
        The height that each plot takes besides its title and its x axis's labels.
    """
    parts = [list(filter(None, title)) for title in titles]
    plot_count, width = max(len(parts), 1), width - _PADDING + SPACING
    row_count = math.ceil(plot_count / max(width // (min_width + axis_width + SPACING), 1))
    column_count = math.ceil(plot_count / row_count)
    plot_width = width // column_count - axis_width - SPACING
    lines = [
        [line for part in title for line in wrap_text(part, plot_width, is_bold=True)]
        for title in parts
    ]
    # Titles side by side get as many lines, or Vega would misalign their plots.
    lines = [
        [*[" "] * (max(map(len, row)) - len(title)), *title]
        for row in batched(lines, column_count, strict=False)
        for title in row
    ]
    frame_height = LINE_HEIGHT * max(map(len, lines), default=0) + _AXIS_HEIGHT + extra_height
    low, high = _HEIGHT_RANGE
    plot_height = min(max(height // row_count - frame_height - SPACING, low), high)
    return PlotGrid(column_count, plot_width, plot_height), ["\n".join(each) for each in lines]


def facet_by_title(
    plot: alt.LayerChart, dataset: str, grid: PlotGrid, footer: str | None = None
) -> alt.FacetChart:
    """Repeat a plot for each value of the field `title`, in the order of the field `index`.

    Parameters
    ----------
    plot : altair.LayerChart
        One plot, without data.
    dataset : str
        The name of the rows.
    grid : PlotGrid
        The layout.
    footer : str, optional
        Text below the grid, such as the title that all x axes share.
    """
    header = {
        "title": footer,
        "titleOrient": "bottom",
        "titlePadding": 4,
        "labelExpr": "split(datum.value, '\\n')",
        "labelFontWeight": "bold",
        "labelLimit": 0,
        "labelLineHeight": LINE_HEIGHT,
        "labelPadding": 4,
    }
    return plot.properties(width=grid.width, height=grid.height).facet(
        alt.Facet("title:N", sort={"field": "index", "op": "min"}, header=header),
        data=alt.NamedData(dataset),
        columns=grid.column_count,
        spacing=SPACING,
        align="each",
    )
