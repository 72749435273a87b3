"""Horizontal bars with printed values, longest first."""

import math
from collections.abc import Callable, Iterable, Sequence

import pandas as pd

from mmtc_widgets.charts.axis_cache import get_cached_axis
from mmtc_widgets.charts.base import DEFAULT_WIDTH, Chart
from mmtc_widgets.charts.rows import RowChart
from mmtc_widgets.charts.scales import Axis, format_effect
from mmtc_widgets.charts.text import LINE_HEIGHT, wrap_text

DEFAULT_BAR_CHART_HEIGHT = 720
"""In pixels: enough for about 40 studies."""

_FRAME_HEIGHT, _ROW_GAP = 85, 3  # pixels
_MAX_LABEL_LINE_COUNT = 3
_MIN_ROW_COUNT = 5


def count_fitting_rows(
    labels: Sequence[str], width: int, height: int, line_count: int = 1, label_share: float = 0.4
) -> int:
    """Return about how many of the first rows fit a `RowChart`'s height, and at least five.

    Parameters
    ----------
    labels : sequence of str
        The rows' labels, which wrap.
    width, height : int
        The chart's size in pixels.
    line_count : int
        The number of lines that each row's marks and numbers take.
    label_share : float
        The part of the width that long labels get.
    """
    for count, label in enumerate(labels):
        lines = wrap_text(label, label_share * width, _MAX_LABEL_LINE_COUNT)
        line_count = max(line_count, len(lines))
        total = _FRAME_HEIGHT + (count + 1) * (line_count * LINE_HEIGHT + _ROW_GAP)
        if total > height and count >= _MIN_ROW_COUNT:
            return count
    return len(labels)


def build_bar_chart(
    names: Iterable[str],
    values: pd.Series[float],
    title: str,
    *,
    reference: float | None = None,
    caption: str = "",
    width: int = DEFAULT_WIDTH,
    height: int = DEFAULT_BAR_CHART_HEIGHT,
) -> Chart:
    """Draw as many of the longest bars as fit.

    Parameters
    ----------
    names : iterable of str
        The label of each bar.
    values : Series
        The length of each bar. NaN is omitted.
    title : str
        The axis title.
    reference : float, optional
        The position of a vertical line.
    caption : str
        A second line of the axis title, which explains `reference`.
    width, height : int
        The available size, in pixels.
    """
    bars = list(zip(names, values.tolist(), strict=True))
    lengths = [reference or 0, *values.dropna()]
    limits = Axis.from_values(lengths, ratio=False)
    axis = Axis(limits.low if min(lengths) < 0 else 0, limits.high)
    return draw_bars(bars, axis, format_effect, reference, [title, caption], width, height)


def draw_bars(
    bars: Sequence[tuple[str, float]],
    axis: Axis,
    format_value: Callable[[float], str],
    reference: float | None,
    captions: Sequence[str],
    width: int,
    height: int,
) -> Chart:
    """Draw bars from zero on a given axis, as many of the longest as fit.

    Parameters
    ----------
    bars : sequence of (str, float)
        Each bar's label and value, on the log scale if `axis` is of ratios. NaN is omitted.
    axis : Axis
        The limits.
    format_value : callable
        Returns the text that is printed for a value.
    reference : float or None
        The position of a vertical line.
    captions : sequence of str
        The axis title, then further lines.
    width, height : int
        The available size, in pixels.
    """
    sign = 1 if axis.high <= 0 else -1
    bars = sorted((bar for bar in bars if not math.isnan(bar[1])), key=lambda bar: sign * bar[1])
    shown = bars[: count_fitting_rows([name for name, _ in bars], width, height)]
    chart = RowChart({str(index): name for index, (name, _) in enumerate(shown)}, width, height)
    title = f"The {len(shown)} longest of {len(bars)}" if len(shown) < len(bars) else ""
    column = chart.add_column(
        title, get_cached_axis(axis, captions[0]), captions, reference=reference
    )
    for index, (_, value) in enumerate(shown):
        column.add_bar(str(index), value, format_value(value))
    return chart.build(captions[0])
