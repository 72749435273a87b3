"""One column of a `RowChart`, which collects its marks as rows of data."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

from mmtc_widgets.charts.base import Rows
from mmtc_widgets.charts.encodings import Series
from mmtc_widgets.charts.scales import Axis

DEFAULT_SERIES = Series()

_LINE_WIDTH, _OUTER_LINE_WIDTH = 2.2, 0.9
_SYMBOL_AREA = 60
_TOLERANCE = 1e-9  # an interval that ends on the axis's limit is not cut


class Column:
    """Marks and text by row, as `RowChart.add_column` returns them.

    Parameters
    ----------
    title, axis, captions, reference, heading
        As for `RowChart.add_column`.

    Attributes
    ----------
    data : dict
        The rows of each dataset. Their `series` is a `Series` until the chart is built.
    """

    def __init__(
        self,
        title: str,
        axis: Axis | None,
        captions: Sequence[str],
        reference: float | None,
        heading: str,
    ) -> None:
        self.title, self.axis, self.heading = title, axis, heading
        self.captions = [caption for caption in captions if caption]
        self.reference = reference
        self.data: dict[str, Rows] = defaultdict(list)
        self.actions: dict[str, dict[str, Any]] = {}

    def add_interval(
        self,
        row: str,
        values: tuple[float | None, float | None, float | None],
        text: str,
        *,
        series: Series = DEFAULT_SERIES,
        lane: int = 0,
        details: Iterable[str | None] = (),
        name: str = "",
        area: float = _SYMBOL_AREA,
        is_secondary: bool = False,
    ) -> None:
        """Draw an estimate and its interval, with an arrow at each end that the axis cuts.

        Parameters
        ----------
        row : str
            The row's name.
        values : tuple
            The lower limit, the estimate and the upper limit. None omits the line or the symbol.
        text : str
            The printed numbers.
        series : Series
            The style and the legend entry.
        lane : int
            The index of the line within the row.
        details : iterable of str
            Further parts of the tooltip.
        name : str
            The first part of the tooltip.
        area : float
            The symbol's area in square pixels.
        is_secondary : bool
            Whether the text is grey, and is omitted from narrow columns side by side.
        """
        axis = self._get_axis()
        lower, estimate, upper = values
        mark = {"row": row, "lane": lane, "series": series}
        if lower is not None and upper is not None:
            self._add_line(mark, lower, upper, _LINE_WIDTH * (0.7 if is_secondary else 1))
        is_visible = estimate is not None and axis.low <= estimate <= axis.high
        # An invisible symbol still carries the tooltip and the description.
        position = next((each for each in (estimate, lower, upper) if each is not None), axis.low)
        self.data["points"].append(
            {
                **mark,
                "value": self._to_data(position),
                "area": area if is_visible else 0,
                "text": (name, text, *details),
            }
        )
        if text:
            self.add_text(row, text, lane=lane, is_secondary=is_secondary)

    def add_outer_interval(
        self,
        row: str,
        limits: tuple[float, float],
        *,
        series: Series = DEFAULT_SERIES,
        lane: int = 0,
    ) -> None:
        """Draw a thin line, such as a prediction interval.

        Parameters
        ----------
        row : str
            The row's name.
        limits : tuple of float
            The lower and the upper limit.
        series, lane
            As for `add_interval`.
        """
        self._add_line({"row": row, "lane": lane, "series": series}, *limits, _OUTER_LINE_WIDTH)

    def add_bar(
        self,
        row: str,
        value: float,
        text: str,
        *,
        series: Series = DEFAULT_SERIES,
        start: float = 0,
        lane: int = 0,
        details: Iterable[str | None] = (),
    ) -> None:
        """Draw a bar from `start` to `value`.

        Parameters
        ----------
        row : str
            The row's name.
        value, start : float
            The bar's ends.
        text : str
            The printed number. If it is empty, nothing is printed.
        series, lane, details
            As for `add_interval`.
        """
        ends = {"start": self._to_data(start), "value": self._to_data(value)}
        self.data["bars"].append(
            {"row": row, "lane": lane, "series": series, **ends, "text": ("", text, *details)}
        )
        if text:
            self.add_text(row, text, lane=lane)

    def add_marker(self, row: str, value: float, series: Series, text: str = "") -> None:
        """Draw a vertical tick across a row, such as a true value.

        Parameters
        ----------
        row : str
            The row's name.
        value : float
            The position.
        series : Series
            The colour and the legend entry.
        text : str
            The value in the tooltip.
        """
        position = self._to_data(value)
        self.data["markers"].append(
            {"row": row, "series": series, "value": position, "text": (series.label, text)}
        )

    def add_text(self, row: str, text: str, *, lane: int = 0, is_secondary: bool = False) -> None:
        """Print text: beside or above the plot, or in a column without an axis, wrapped.

        Parameters
        ----------
        row : str
            The row's name.
        text : str
            The text.
        lane, is_secondary
            As for `add_interval`.
        """
        kind = "secondary" if is_secondary else "value"
        self.data["texts"].append({"row": row, "lane": lane, "text": text, "kind": kind})

    def add_remark(self, row: str, text: str, *, lane: int = 0) -> None:
        """Print the reason why a row has no mark.

        Parameters
        ----------
        row : str
            The row's name.
        text : str
            The reason, in a few words.
        lane : int
            The index of the line within the row.
        """
        self.data["texts"].append({"row": row, "lane": lane, "text": text, "kind": "remark"})

    def set_click_action(self, row: str, control_id: str, value: str, *, is_selected: bool) -> None:
        """Make a click on a row set a control of the widget.

        Parameters
        ----------
        row : str
            The row's name.
        control_id, value : str
            The control, and the value that it is sent.
        is_selected : bool
            Whether the row is outlined.
        """
        action = {"controlId": control_id, "controlValue": value, "is_selected": is_selected}
        self.actions[row] = action

    def _get_axis(self) -> Axis:
        if self.axis is None:
            raise ValueError(f"The column {self.title!r} has axis=None, so it takes only text.")
        return self.axis

    def _to_data(self, value: float) -> float:
        """Return a value in the data's units; an infinite one becomes the axis's limit."""
        axis = self._get_axis()
        return axis.to_data(min(max(value, axis.low), axis.high) if math.isinf(value) else value)

    def _add_line(self, mark: dict[str, Any], lower: float, upper: float, width: float) -> None:
        axis = self._get_axis()
        limits = {"lower": self._to_data(lower), "upper": self._to_data(upper)}
        self.data["intervals"].append({**mark, **limits, "thickness": width})
        if lower < axis.low - _TOLERANCE:
            self.data["arrows"].append({**mark, "value": axis.to_data(axis.low), "side": "lower"})
        if upper > axis.high + _TOLERANCE:
            self.data["arrows"].append({**mark, "value": axis.to_data(axis.high), "side": "upper"})
