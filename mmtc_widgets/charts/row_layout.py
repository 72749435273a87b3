"""The sizes of a `RowChart`'s labels, columns and rows, in pixels."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from mmtc_widgets.charts.row_column import Column
from mmtc_widgets.charts.text import (
    LINE_HEIGHT,
    SMALL_FONT_SIZE,
    fit_labels,
    measure_text,
    wrap_text,
)

PADDING, INSET, BAND_GAP = 4, 12, 14
"""Around the chart; between a column's edge and its axis; between bands of columns."""
HEADING_HEIGHT = 16

_LABEL_SHARE_RANGE, _WIDEST_LABEL_SHARE = (0.3, 0.52), 0.6  # of the chart's width
_MAX_LABEL_LINE_COUNT = 14  # a comparison of two long names, in the narrowest pane
_MIN_PLOT_WIDTH, _PREFERRED_PLOT_WIDTH, _MIN_BAR_WIDTH = 125, 190, 80
_MIN_TEXT_COLUMN_WIDTH = 60
# Text widths are rounded up to this step and to a typical interval's, so that the plot's width
# seldom changes while draws stream.
_TEXT_WIDTH_STEP = 16
_TYPICAL_INTERVAL, _TYPICAL_SIGNED_INTERVAL = "0.00 (0.00 to 0.00)", "−0.00 (−0.00 to −0.00)"
_MAX_ROW_HEIGHT, _ROW_GAP = 42, 4
_WIDTH_PER_ROW_HEIGHT = 16  # a wide chart has taller rows, and so keeps its shape
_MAX_LANE_HEIGHT, _MAX_BAR_HEIGHT = 15, 22
_TICK_HEIGHT, _TITLE_LINE_HEIGHT = 16, 15


@dataclass(frozen=True)
class ColumnLayout:
    """A column's width, the part of it that printed numbers take, and its wrapped text."""

    width: int
    text_width: int
    title: list[str]
    captions: list[str]
    heading: str

    @property
    def title_offset(self) -> int:
        """The title's distance above the rows. It goes above a heading that it would overlap."""
        title_width = measure_text("".join(self.title[-1:]), is_bold=True)
        overlaps = self.heading and title_width > self.width - self.text_width - 2 * INSET
        return HEADING_HEIGHT + 2 if overlaps else PADDING

    @property
    def axis_length(self) -> int:
        """The length of the x axis."""
        return self.width - self.text_width - 2 * INSET


@dataclass(frozen=True)
class RowLayout:
    """The layout of a whole chart.

    Attributes
    ----------
    labels : dict
        Each row's distinct label by name, with line breaks.
    label_width : int
        The width of the labels.
    columns : list of ColumnLayout
        In the order of the columns.
    band_size : int
        The number of columns side by side.
    is_stacked : bool
        Whether numbers are printed above their intervals, and not beside the plot.
    mark_lanes : list of int
        For each lane, the index of its marks' line. Stacked text is on the line before.
    row_height, lane_height : int
        The height of a row, and of each line in it.
    overflows : bool
        Whether axes below the rows would exceed the available height, and so go on top.
    """

    labels: dict[str, str]
    label_width: int
    columns: list[ColumnLayout]
    band_size: int
    is_stacked: bool
    mark_lanes: list[int]
    row_height: int
    lane_height: int
    overflows: bool

    def has_text_lanes(self, index: int) -> bool:
        """Return whether a column prints numbers between its marks, which no line may cross.

        Parameters
        ----------
        index : int
            The column's index.
        """
        return self.is_stacked and not self.columns[index].text_width


def wrap_cell(text: str, column_width: float) -> list[str]:
    """Return the lines of a cell in a column of text.

    Parameters
    ----------
    text : str
        The cell's text.
    column_width : float
        The column's width.
    """
    return wrap_text(text, column_width - INSET)


def _measure_texts(column: Column) -> int:
    # Among bars a remark extends over the empty plot, and needs no margin.
    texts = [
        row["text"]
        for row in column.data["texts"]
        if row["kind"] != "remark" or not column.data["bars"]
    ]
    if not texts:
        return 0
    if any(" to " in text for text in texts):
        is_signed = column.axis is not None and not column.axis.ratio and column.axis.low < 0
        texts.append(_TYPICAL_SIGNED_INTERVAL if is_signed else _TYPICAL_INTERVAL)
    width = max(map(measure_text, texts))
    if column.axis is None:
        width = max(width, *(measure_text(w, is_bold=True) for w in [*column.title.split(), ""]))
    return _TEXT_WIDTH_STEP * math.ceil((width + PADDING) / _TEXT_WIDTH_STEP)


def _fit_row_labels(labels: Mapping[str, str], max_width: float) -> tuple[dict[str, str], int]:
    lines = fit_labels(labels.values(), max_width - INSET, _MAX_LABEL_LINE_COUNT)
    widest = max((measure_text(line) for each in lines.values() for line in each), default=0)
    fitted: dict[str, str] = {}
    used: set[str] = set()
    for name, label in labels.items():
        text = "\n".join(lines[label])
        while text in used:  # the values of a scale's domain must differ
            text += " "
        used.add(text)
        fitted[name] = text
    return fitted, math.ceil(widest) + INSET if widest else 0


def _limit_label_width(columns: Sequence[Column], text_widths: Sequence[int], width: int) -> float:
    """Return what the columns leave over, within `_LABEL_SHARE_RANGE`."""
    low, high = (share * width for share in _LABEL_SHARE_RANGE)
    plot_count = sum(column.axis is not None for column in columns)
    spare = width - sum(text_widths) - INSET * (len(columns) - plot_count)
    if spare - plot_count * _MIN_PLOT_WIDTH < low and plot_count == len(columns):
        spare = width  # the numbers go above the intervals
    interval_count = sum(bool(column.data["intervals"]) for column in columns)
    spare -= (
        interval_count * _PREFERRED_PLOT_WIDTH + (plot_count - interval_count) * _MIN_PLOT_WIDTH
    )
    return min(max(spare, low), high)


def _divide_width(
    columns: Sequence[Column], text_widths: Sequence[int], available: int
) -> tuple[list[int], int]:
    """Return each column's width, and the number of columns side by side."""
    plots = [(each, width) for each, width in zip(columns, text_widths, strict=True) if each.axis]
    min_width = max(
        (
            max(_MIN_PLOT_WIDTH, width) if each.data["points"] else _MIN_BAR_WIDTH + width
            for each, width in plots
        ),
        default=0,
    )
    if len(plots) == len(columns):
        band_count = math.ceil(len(columns) / max(available // min_width, 1))
        band_size = math.ceil(len(columns) / band_count)
        return [available // band_size] * len(columns), band_size
    natural = [0 if each.axis else w + INSET for each, w in zip(columns, text_widths, strict=True)]
    factor = min((available - min_width * len(plots)) / sum(natural), 1)
    widths = [int(max(width * factor, min(width, _MIN_TEXT_COLUMN_WIDTH))) for width in natural]
    plot_width = max((available - sum(widths)) // max(len(plots), 1), min_width)
    return [width or plot_width for width in widths], len(columns)


def _lay_out_column(column: Column, width: int, text_width: int) -> ColumnLayout:
    title = wrap_text(column.title, width - INSET, is_bold=True)
    # An axis title is centred on the axis, and must stay within its column.
    caption_width = width - text_width - PADDING
    captions = [
        line
        for caption in column.captions
        for line in wrap_text(caption, caption_width, None, SMALL_FONT_SIZE)
    ]
    fits_heading = measure_text(column.heading, SMALL_FONT_SIZE) <= text_width + INSET
    heading = column.heading if text_width and fits_heading else ""
    return ColumnLayout(width, text_width, title if column.title else [], captions, heading)


def _assign_lanes(columns: Sequence[Column], is_stacked: bool) -> list[int]:
    rows = [row for each in columns for rows in each.data.values() for row in rows]
    lane_count = 1 + max((row.get("lane", 0) for row in rows), default=0)
    kinds = ("value", "remark") if len(columns) > 1 else ("value", "remark", "secondary")
    printed = {row["lane"] for row in rows if is_stacked and row.get("kind") in kinds}
    return [lane + sum(each <= lane for each in printed) for lane in range(lane_count)]


def compute_row_layout(
    labels: Mapping[str, str], columns: Sequence[Column], width: int, height: int
) -> RowLayout:
    """Fit labels, columns and rows to a size. Rows keep a legible height, whatever `height` is.

    Parameters
    ----------
    labels : mapping
        Each row's label by name.
    columns : sequence of Column
        At least one column, with its marks.
    width, height : int
        The available size, without the legend.
    """
    width -= 2 * PADDING
    text_widths = [_measure_texts(column) for column in columns]
    lay_out = partial(_lay_out_chart, labels, columns, text_widths, width, height)
    layouts = [lay_out(_limit_label_width(columns, text_widths, width))]
    is_tall = layouts[0].row_height > max(_MAX_ROW_HEIGHT, width // _WIDTH_PER_ROW_HEIGHT)
    if is_tall and all(column.axis for column in columns):
        # Long labels may need fewer lines if the numbers go above the intervals.
        layouts.append(lay_out(min(_WIDEST_LABEL_SHARE * width, width - _MIN_PLOT_WIDTH)))
    return min(layouts, key=lambda each: each.row_height * math.ceil(len(columns) / each.band_size))


def _lay_out_chart(
    labels: Mapping[str, str],
    columns: Sequence[Column],
    text_widths: Sequence[int],
    width: int,
    height: int,
    max_label_width: float,
) -> RowLayout:
    fitted, label_width = _fit_row_labels(labels, max_label_width)
    widths, band_size = _divide_width(columns, text_widths, width - label_width)
    sizes = list(zip(columns, widths, text_widths, strict=True))
    is_stacked = any(each.data["points"] and w - text < _MIN_PLOT_WIDTH for each, w, text in sizes)
    layouts = [
        _lay_out_column(each, w, 0 if is_stacked and not each.data["bars"] else text)
        for each, w, text in sizes
    ]

    mark_lanes = _assign_lanes(columns, is_stacked)
    lane_count = mark_lanes[-1] + 1
    cell_line_counts = [
        len(wrap_cell(row["text"], w))
        for each, w, _ in sizes
        if each.axis is None
        for row in each.data["texts"]
    ]
    label_line_counts = [label.count("\n") + 1 for label in fitted.values()]
    line_count = max([lane_count, *label_line_counts, *cell_line_counts])
    min_row_height = line_count * LINE_HEIGHT + _ROW_GAP - 1
    frame_height = (
        _TITLE_LINE_HEIGHT * max(len(each.title) for each in layouts)
        + max(each.title_offset for each in layouts)
        + LINE_HEIGHT * max(len(each.captions) for each in layouts)
        + _TICK_HEIGHT
        + BAND_GAP
    )
    band_count = math.ceil(len(columns) / band_size)
    available = (height / band_count - frame_height) / max(len(labels), 1)
    max_row_height = max(_MAX_ROW_HEIGHT, width // _WIDTH_PER_ROW_HEIGHT)
    row_height = max(min(int(available), max_row_height), min_row_height)
    has_only_bars = not any(each.data["points"] for each in columns)
    max_lane_height = _MAX_BAR_HEIGHT if has_only_bars else _MAX_LANE_HEIGHT
    return RowLayout(
        labels=fitted,
        label_width=label_width,
        columns=layouts,
        band_size=band_size,
        is_stacked=is_stacked,
        mark_lanes=mark_lanes,
        row_height=row_height,
        lane_height=min((row_height - _ROW_GAP + 1) // lane_count, max_lane_height),
        overflows=row_height * len(labels) + frame_height - BAND_GAP > height,
    )
