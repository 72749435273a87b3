"""Labels beside points, offset so that they cover neither the points nor each other."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
lazy import altair as alt

from mmtc_widgets.array_types import Floats
from mmtc_widgets.charts.base import Rows
from mmtc_widgets.charts.plot import Plot, create_layer
from mmtc_widgets.charts.text import LINE_HEIGHT, SMALL_FONT_SIZE, measure_text, wrap_text

# In pixels.
_GAPS = (11, 20, 32, 50, 72)  # from a point to its label, which a leader line joins to it
_POINT_RADIUS, _MARGIN = 4.5, 2.5
_LINE_WIDTH_RANGE = 115, 190

_LINE_WIDTH_SHARE = 0.36  # of the plot's width
_MAX_COVERAGE = 0.26  # of the plot's area; more labels would hide the data
_MAX_OMISSION_COUNT = 3  # the plot is then too full for the search to be worth its time
# In order of preference, with y pointing down. A leader to the right would read as a minus sign.
_DIRECTIONS = ((0, -1), (0, 1), (1, -1), (-1, -1), (1, 1), (-1, 1), (-1, 0))
_SIDES = np.tile(_DIRECTIONS, (len(_GAPS), 1))
_LEADERS = np.array(
    [np.multiply(each, gap / math.hypot(*each)) for gap in _GAPS for each in _DIRECTIONS]
)
_LEADER_FRACTIONS = np.array([0.4, 0.6, 0.8, 1])  # where a leader is tested against the labels


class Callout(NamedTuple):
    """A label and its point, which is on the log scale where an axis is of ratios."""

    x: float
    y: float
    text: str


def position_callouts(
    plot: Plot,
    callouts: Sequence[Callout],
    obstacles: Iterable[Sequence[float]] = (),
    subtitle: str = "",
) -> Rows:
    """Return the dataset "callouts". It omits a label with no free position near its point.

    Parameters
    ----------
    plot : Plot
        The chart's frame.
    callouts : sequence of Callout
        The labels, most important first.
    obstacles : iterable of (float, float)
        Points of other marks, which labels avoid where they can.
    subtitle : str
        The chart's subtitle, which shortens the y axis.
    """
    size = np.array([plot.inner_width, plot.measure_inner_height(subtitle)], float)
    # The centres and half sizes of the occupied rectangles.
    points = centres = _convert_to_pixels(plot, size, [each[:2] for each in callouts])
    extents = np.full_like(centres, _POINT_RADIUS)
    marks = _convert_to_pixels(plot, size, obstacles)
    line_width = float(np.clip(_LINE_WIDTH_SHARE * size[0], *_LINE_WIDTH_RANGE))
    rows: Rows = []
    free_area = _MAX_COVERAGE * size.prod()
    for count, (callout, point) in enumerate(zip(callouts, points, strict=True)):
        lines = [
            line
            for part in callout.text.split("\n")
            for line in wrap_text(part, line_width, None, SMALL_FONT_SIZE)
        ]
        width = max(measure_text(line, SMALL_FONT_SIZE) for line in lines)
        extent = np.array([width, LINE_HEIGHT * len(lines)]) / 2
        if count - len(rows) == _MAX_OMISSION_COUNT or (rows and 4 * extent.prod() > free_area):
            break
        candidates = point + _LEADERS + _SIDES * extent
        is_inside = ((candidates >= extent) & (candidates <= size - extent)).all(axis=1)
        is_free = is_inside & ~_find_overlaps(candidates, extent, centres, extents)
        # The other points are smaller than a label, so a leader may pass them.
        leaders = point + _LEADERS[:, None] * _LEADER_FRACTIONS[:, None]
        labels = centres[len(points) :], extents[len(points) :]
        crossings = _find_overlaps(leaders.reshape(-1, 2), np.zeros(2), *labels)
        is_free &= ~crossings.reshape(len(_LEADERS), -1).any(axis=1)
        is_clear = is_free & ~_find_overlaps(candidates, extent, marks, np.zeros_like(marks))
        if is_free.any():
            index = int((is_clear if is_clear.any() else is_free).argmax())
            centres = np.vstack([centres, candidates[index], leaders[index]])
            extents = np.vstack([extents, extent, np.zeros_like(leaders[index])])
            free_area -= 4 * extent.prod()
            rows.append(_create_row(plot, callout, lines, index, candidates[index] - point))
    return rows


def _convert_to_pixels(plot: Plot, size: Floats, points: Iterable[Sequence[float]]) -> Floats:
    """Return each point's distance from the plot's top left corner, of shape (point, 2)."""
    top_left, bottom_right = np.array([(plot.x.low, plot.y.high), (plot.x.high, plot.y.low)])
    fractions = (np.reshape(list(points), (-1, 2)) - top_left) / (bottom_right - top_left)
    return np.asarray(fractions.clip(0, 1) * size)


def _find_overlaps(
    candidates: Floats, extent: Floats, centres: Floats, extents: Floats
) -> np.typing.NDArray[np.bool_]:
    """Return whether a rectangle at each of `candidates` overlaps any occupied rectangle."""
    distances = np.abs(candidates[:, None] - centres)
    return np.asarray((distances < extent + extents + _MARGIN).all(axis=2).any(axis=1))


def _create_row(
    plot: Plot, callout: Callout, lines: list[str], index: int, offset: Floats
) -> dict[str, float | str]:
    dx, dy = offset.round().tolist()
    leader_dx, leader_dy = _LEADERS[index].round().tolist()
    return {
        "x": plot.x.to_data(callout.x),
        "y": plot.y.to_data(callout.y),
        "text": "\n".join(lines),
        "dx": dx,
        "dy": dy - LINE_HEIGHT * (len(lines) - 1) / 2,
        "leader_dx": leader_dx,
        "leader_dy": leader_dy,
    }


def build_callout_layers() -> list[alt.Chart]:
    """Return the layers that draw the dataset "callouts"."""
    base = create_layer("callouts").encode(x="x:Q", y="y:Q")
    leaders = base.mark_rule(
        x2Offset={"expr": "datum.leader_dx"},
        y2Offset={"expr": "datum.leader_dy"},
        strokeWidth=0.7,
        aria=False,
    )
    labels = base.mark_text(
        dx={"expr": "datum.dx"},
        dy={"expr": "datum.dy"},
        fontSize=SMALL_FONT_SIZE,
        lineBreak="\n",
        lineHeight=LINE_HEIGHT,
        aria=False,
    )
    return [leaders.encode(x2="x:Q", y2="y:Q"), labels.encode(text="text:N")]
