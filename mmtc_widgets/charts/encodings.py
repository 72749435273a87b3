"""Scales, axes and legends, as arguments of Altair's channels and as parts of a Vega-Lite spec."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from mmtc_widgets.charts.base import PALETTE, Spec
from mmtc_widgets.charts.scales import Axis
from mmtc_widgets.charts.text import LINE_HEIGHT, SMALL_FONT_SIZE, measure_text, wrap_text

# SVG paths of legend symbols.
BLOCK_SYMBOL = "M-1.3,-1H1.3V1H-1.3Z"
LINE_SYMBOL = "M-1.5,0H1.5"
DASHED_SYMBOL = "M-1.5,0H-0.4M0.4,0H1.5"
TICK_SYMBOL = "M0,-1.5V1.5"

INNER_LABEL_AXIS: Spec = {
    "title": None,
    "ticks": False,
    "domain": False,
    "labelAlign": "left",
    "labelPadding": -4,
    "labelLimit": 0,
    "labelLineHeight": LINE_HEIGHT,
    "labelExpr": "split(datum.label, '\\n')",
    "labelOffset": {"expr": f"{-LINE_HEIGHT / 2} * (length(split(datum.label, '\\n')) - 1)"},
    "zindex": 1,
}
"""A y axis whose labels have line breaks and lie inside the view, so that its width is known."""

# In pixels.
_HORIZONTAL_TICK_SPACING, _VERTICAL_TICK_SPACING = 55, 40
_LEGEND_SYMBOL_WIDTH, _LEGEND_COLUMN_GAP, _LEGEND_ROW_GAP, _LEGEND_OFFSET = 20, 12, 3, 8
_VERTICAL_AXIS_WIDTH = 60
_MIN_TICK_COUNT = 3
_WRAP_MARGIN = 1.12  # lines that are wrapped by length vary about the mean character width


class Series(NamedTuple):
    """A legend entry, and the style of its marks.

    Attributes
    ----------
    label : str
        The entry's text. In a `RowChart`, a series without one has no entry.
    colour : str
        A CSS colour.
    shape : str
        A Vega symbol's name, or an SVG path.
    is_filled : bool
        Whether the symbol is solid.
    dash : tuple of int
        The lengths of a line's dashes and gaps, in pixels.
    """

    label: str = ""
    colour: str = PALETTE[0]
    shape: str = "circle"
    is_filled: bool = True
    dash: tuple[int, ...] = (1, 0)


def encode_axis(axis: Axis, title: str, length: float, *, is_vertical: bool = False) -> Spec:
    """Return the `scale` and the `axis` of a quantitative position.

    Parameters
    ----------
    axis : Axis
        The limits. If it is of ratios, the scale is logarithmic and the field must hold ratios.
    title : str
        The title, which may be users' text. It is wrapped to `length`.
    length : float
        The axis's approximate length in pixels.
    is_vertical : bool
        Whether it is the y axis.
    """
    scale: Spec = {
        "domain": [axis.to_data(axis.low), axis.to_data(axis.high)],
        "nice": False,
        "clamp": True,
    }
    spacing = _VERTICAL_TICK_SPACING if is_vertical else _HORIZONTAL_TICK_SPACING
    guide: Spec = {
        "title": wrap_text(title, length) if title else None,
        "grid": False,
        "labelFlush": False,
        "labelOverlap": "greedy",
        "labelSeparation": 4,
    }
    if axis.ratio:
        scale["type"] = "log"
        guide["values"] = axis.list_ratio_ticks(length)
        guide["labelExpr"] = (
            "format(datum.value, datum.value < 1e-4 || datum.value > 1e5 ? '~e' : ',~r')"
        )
    else:
        scale["zero"] = False
        guide["tickCount"] = max(round(length / spacing), _MIN_TICK_COUNT)
        guide["format"] = "~%" if axis.is_percent else "~r"
    return {"scale": scale, "axis": guide}


def _find_line_length(labels: Iterable[str], width: float) -> int | None:
    """Return the characters per line at which the labels fit `width`, or None if they fit whole."""
    lengths = [
        int(len(label) * width / measure_text(label, SMALL_FONT_SIZE) / _WRAP_MARGIN)
        for label in labels
        if measure_text(label, SMALL_FONT_SIZE) > width
    ]
    return max(min(lengths), 1) if lengths else None


def _wrap_guide_labels(labels: Iterable[str], width: float) -> Spec:
    """Return the properties with which Vega wraps, and never truncates, a guide's labels."""
    properties: Spec = {"labelLimit": 0, "labelFontSize": SMALL_FONT_SIZE}
    if length := _find_line_length(labels, width):
        pattern = f"regexp('(.{{1,{length}}})(?: +|$)|(.{{{length}}})', 'g')"
        properties["labelExpr"] = f"split(trim(replace(datum.label, {pattern}, '$1$2\\n')), '\\n')"
    return properties


def count_label_lines(labels: Sequence[str], max_width: float) -> int:
    """Return the number of lines in the longest label of `encode_labels`.

    Parameters
    ----------
    labels : sequence of str
        The labels.
    max_width : float
        The maximum width of a line in pixels.
    """
    length = _find_line_length(labels, max_width)
    if length is None:
        return 1
    return max(len(textwrap.wrap(label, length, break_on_hyphens=False)) for label in labels)


def encode_labels(labels: Sequence[str], max_width: float, *, is_vertical: bool = True) -> Spec:
    """Return the `scale` and the `axis` of a nominal position, with whole, wrapped labels.

    Parameters
    ----------
    labels : sequence of str
        The field's values, in order.
    max_width : float
        The maximum width of a line in pixels.
    is_vertical : bool
        Whether the labels are stacked along the axis, so that each is centred on its band.
    """
    guide: Spec = {"title": None, "ticks": False, "domain": False, "labelPadding": 6}
    guide |= {"labelLineHeight": LINE_HEIGHT - 1, **_wrap_guide_labels(labels, max_width)}
    if not is_vertical:
        guide["labelAngle"] = 0
    elif "labelExpr" in guide:
        offset = f"{(1 - LINE_HEIGHT) / 2} * (length({guide['labelExpr']}) - 1)"
        guide["labelOffset"] = {"expr": offset}
    return {"scale": {"domain": list(labels)}, "axis": guide}


def _count_legend_columns(labels: Sequence[str], width: float) -> int:
    widths = [measure_text(label, SMALL_FONT_SIZE) + _LEGEND_SYMBOL_WIDTH for label in labels]
    for count in range(len(widths), 1, -1):
        total = sum(max(widths[column::count]) for column in range(count))
        if total + _LEGEND_COLUMN_GAP * (count - 1) <= width:
            return count
    return 1


def build_legend(
    labels: Sequence[str], width: float, *, indent: float = _VERTICAL_AXIS_WIDTH
) -> Spec:
    """Return the properties of a legend above the plot, in as many columns as fit.

    Parameters
    ----------
    labels : sequence of str
        The entries' text.
    width : float
        The chart's width in pixels.
    indent : float
        The distance in pixels from the chart's left edge to the plot's, where the legend starts.
    """
    return {
        "title": None,
        "orient": "top",
        "direction": "horizontal",
        "columns": _count_legend_columns(labels, width - indent),
        "columnPadding": _LEGEND_COLUMN_GAP,
        "rowPadding": _LEGEND_ROW_GAP,
        "offset": _LEGEND_OFFSET,
        "symbolLimit": 0,
        "symbolOpacity": 1,
        **_wrap_guide_labels(labels, width - indent - _LEGEND_SYMBOL_WIDTH),
    }


def measure_legend_height(
    labels: Sequence[str], width: float, *, indent: float = _VERTICAL_AXIS_WIDTH
) -> int:
    """Return the height in pixels of the legend that `build_legend` describes.

    Parameters
    ----------
    labels, width, indent
        As for `build_legend`.
    """
    if not labels:
        return 0
    row_count = math.ceil(len(labels) / _count_legend_columns(labels, width - indent))
    line_count = count_label_lines(labels, width - indent - _LEGEND_SYMBOL_WIDTH)
    return row_count * (line_count * LINE_HEIGHT + _LEGEND_ROW_GAP) + _LEGEND_OFFSET


def _encode_series(series: Sequence[Series], values: Sequence[object], legend: Spec) -> Spec:
    scale = {"domain": [each.label for each in series], "range": list(values)}
    return {"field": "series", "type": "nominal", "scale": scale, "legend": legend}


def encode_symbols(
    series: Sequence[Series], width: float, *, indent: float = _VERTICAL_AXIS_WIDTH
) -> Spec:
    """Return the `stroke`, `fill` and `shape` of rows whose field `series` holds a label.

    Parameters
    ----------
    series : sequence of Series
        The legend's entries, with distinct labels. An entry needs no rows.
    width, indent : float
        As for `build_legend`.
    """
    legend = build_legend([each.label for each in series], width, indent=indent)
    legend |= {"symbolSize": 70, "symbolStrokeWidth": 1.6}
    fills = [each.colour if each.is_filled else "transparent" for each in series]
    return {
        "stroke": _encode_series(series, [each.colour for each in series], legend),
        "fill": _encode_series(series, fills, legend),
        "shape": _encode_series(series, [each.shape for each in series], legend),
    }


def encode_lines(
    series: Sequence[Series], width: float, *, indent: float = _VERTICAL_AXIS_WIDTH
) -> Spec:
    """Return the `color` and `strokeDash` of rows whose field `series` holds a label.

    Parameters
    ----------
    series : sequence of Series
        The legend's entries, with distinct labels.
    width, indent : float
        As for `build_legend`.
    """
    legend = build_legend([each.label for each in series], width, indent=indent)
    legend |= {"symbolType": "stroke", "symbolSize": 200, "symbolStrokeWidth": 2}
    return {
        "color": _encode_series(series, [each.colour for each in series], legend),
        "strokeDash": _encode_series(series, [list(each.dash) for each in series], legend),
    }
