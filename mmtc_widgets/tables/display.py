"""A result's values as the text that readers see, with the numbers behind it."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from mmtc_widgets.charts.scales import format_effect, format_proportion, format_share
from mmtc_widgets.network import Labels
from mmtc_widgets.network.messages import capitalize_first
from mmtc_widgets.tables.layout import Column, Interval, Layout
from mmtc_widgets.tables.scales import LOG_PREFIX, SCALE_COLUMN

DEFAULT_DIGITS = 3
MISSING_TEXT = "–"
_MAX_FIXED_POINT = 1e6
_TREATMENT_COLUMNS = ("treatment", "comparator", "component")


class ValueColumn(NamedTuple):
    """A column of a spreadsheet: numbers, or text where there is no number."""

    heading: str
    values: list[Any]
    is_percent: bool = False


class DisplayColumn(NamedTuple):
    """A displayed column, and the one or more columns that stand for it in a spreadsheet."""

    heading: str
    cells: list[str]
    kind: Literal["text", "number", "interval"]
    value_columns: list[ValueColumn]
    is_detail: bool = False


@dataclass(frozen=True)
class DisplayTable:
    """A table as it is shown on screen, in a notebook and in a report.

    Attributes
    ----------
    columns : list of DisplayColumn
        The main columns, then the details.
    groups : list of str
        The heading above each row. It is empty if the rows are not grouped.
    group_columns : list of ValueColumn
        The values that `groups` are made of.
    omitted_count : int
        The number of rows beyond the limit that was asked for.
    """

    columns: list[DisplayColumn]
    groups: list[str]
    group_columns: list[ValueColumn]
    omitted_count: int = 0

    @property
    def rows(self) -> list[list[str]]:
        """The text of each row's cells."""
        return [list(row) for row in zip(*(each.cells for each in self.columns), strict=True)]

    def drop_details(self) -> DisplayTable:
        """Return the table with its main columns only."""
        return replace(self, columns=[each for each in self.columns if not each.is_detail])

    def list_value_columns(self) -> list[ValueColumn]:
        """Return the columns of a spreadsheet, in which an interval is three numbers."""
        values = (each for column in self.columns for each in column.value_columns)
        return [*self.group_columns, *values]

    def to_frame(self) -> pd.DataFrame:
        """Return the text under its headings, indexed by `groups`."""
        return pd.DataFrame(self.rows, self.groups or None, [c.heading for c in self.columns])


def format_cell(value: Any, digits: int | None = DEFAULT_DIGITS) -> str:
    """Return a cell of a table that has no layout as text.

    Parameters
    ----------
    value : object
        The cell. A missing value becomes a dash.
    digits : int or None
        Decimal places of a float; None prints it in full. A float that would round to zero or
        exceeds a million is printed with one significant digit.
    """
    if _is_missing(value):
        return MISSING_TEXT
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if not isinstance(value, float):
        return str(value)
    if digits is None:
        return f"{value:.15g}"
    is_fixed_point = value == 0 or 10.0**-digits <= abs(value) < _MAX_FIXED_POINT
    return f"{value:.{digits}f}" if is_fixed_point else f"{value:.1g}"


def display_frame(
    frame: pd.DataFrame, digits: int | None = DEFAULT_DIGITS, max_rows: int | None = None
) -> DisplayTable:
    """Display every column of a table under its own name, with its index if that has a name.

    Parameters
    ----------
    frame : DataFrame
        The table.
    digits : int or None
        As for `format_cell`.
    max_rows : int, optional
        The number of leading rows to display; by default all.
    """
    shown = pd.DataFrame(frame).iloc[:max_rows]
    if any(frame.index.names):
        shown = shown.reset_index(allow_duplicates=True)
    columns = [
        DisplayColumn(
            str(name),
            [format_cell(value, digits) for value in values.tolist()],
            "number" if values.dtype.kind in "iuf" else "text",
            [ValueColumn(str(name), values.tolist())],
        )
        for name, values in shown.items()
    ]
    return DisplayTable(columns, [], [], len(frame) - len(shown))


def apply_layout(
    frame: pd.DataFrame,
    layout: Layout,
    *,
    labels: Labels,
    scales: Mapping[str, str],
    keeps_order: bool = False,
    max_rows: int | None = None,
) -> DisplayTable:
    """Display a table as its layout declares.

    Parameters
    ----------
    frame : DataFrame
        The values, on the scale on which they are shown.
    layout : sequence of Column and Interval
        The displayed columns.
    labels : Labels
        The labels of treatments and outcomes.
    scales : mapping
        The scale of each column that is not on its row's `scale`.
    keeps_order : bool
        Whether the rows' order is the user's. Groups that it splits then become columns.
    max_rows : int, optional
        The number of leading rows to display; by default all.
    """
    if frame.index.name and frame.index.name not in frame:
        frame = frame.reset_index()
    if "comparison" not in frame and {"treatment", "comparator"} <= set(frame.columns):
        names = frame["treatment"].tolist(), frame["comparator"].tolist()
        frame = frame.assign(comparison=list(map(labels.format_comparison, *names, strict=True)))
    entries = [each for each in layout if _get_source_name(each) in frame]
    columns = [each for each in entries if isinstance(each, Column)]
    groups = [each for each in columns if each.is_group]
    keys = [*groups, *(each for each in columns if each.is_sort_key and not keeps_order)]
    order = _compute_group_order(frame, [each.name for each in keys])
    if not keeps_order:
        frame = frame.iloc[order]
    elif order != sorted(order):
        groups = []
    formatter = _Formatter(frame.iloc[:max_rows], labels, scales)
    displayed = [formatter.display(each) for each in entries if each not in groups]
    group_columns = [formatter.display(each) for each in groups]
    headings = _format_group_headings(groups, group_columns)
    group_values = [each for column in group_columns for each in column.value_columns]
    if formatter.has_unnamed_scale:
        scale_column = formatter.display(Column(SCALE_COLUMN))
        pairs = list(zip(headings, scale_column.cells, strict=True)) if headings else []
        if pairs and len(set(pairs)) == len(set(headings)):  # each group has one scale
            headings = [each if scale in each else f"{each}: {scale}" for each, scale in pairs]
            group_values += scale_column.value_columns
        else:
            displayed.append(scale_column)
    displayed.sort(key=lambda column: column.is_detail)
    return DisplayTable(displayed, headings, group_values, len(frame) - len(formatter.frame))


def _get_source_name(entry: Column | Interval) -> str:
    return entry.name if isinstance(entry, Column) else entry.lower


def _compute_group_order(frame: pd.DataFrame, names: list[str]) -> list[int]:
    """Return the positions that bring equal keys together, in their order of first appearance."""
    first_positions: dict[tuple[Any, ...], int] = {}
    sort_keys = [
        [first_positions.setdefault(key[: depth + 1], position) for depth in range(len(key))]
        for position, key in enumerate(zip(*(frame[name].tolist() for name in names), strict=True))
    ]
    return sorted(range(len(frame)), key=sort_keys.__getitem__ if names else None)


def _format_group_headings(groups: list[Column], columns: list[DisplayColumn]) -> list[str]:
    """Return text such as "Pain, against Placebo" for each row. A declared heading is a prefix."""
    prefixes = [
        f"{group.heading.lower() if index else group.heading} ".lstrip()
        for index, group in enumerate(groups)
    ]
    return [
        ", ".join(map(str.__add__, prefixes, cells, strict=True))
        for cells in zip(*(each.cells for each in columns), strict=True)
    ]


class _Formatter:
    """Formats the entries of a layout over one table."""

    def __init__(self, frame: pd.DataFrame, labels: Labels, scales: Mapping[str, str]) -> None:
        self.frame, self._labels, self._scales = frame, labels, scales
        self.has_unnamed_scale = False
        """Whether a heading could not name the scale, which differs between rows."""

    def display(self, entry: Column | Interval) -> DisplayColumn:
        if isinstance(entry, Column):
            return self._display_column(entry)
        return self._display_interval(entry)

    def _display_column(self, column: Column) -> DisplayColumn:
        series = self.frame[column.name]
        values, is_numeric = series.tolist(), series.dtype.kind in "iuf"
        format_value = column.format or self._get_default_format(column.name)
        cells = [MISSING_TEXT if _is_missing(each) else format_value(each) for each in values]
        heading = column.heading or capitalize_first(column.name.replace("_", " "))
        if column.names_scale and (scale := self._get_scale(column.name)):
            heading += f" ({scale})"
        is_percent = column.format in (format_proportion, format_share)
        return DisplayColumn(
            heading,
            cells,
            "number" if is_numeric else "text",
            [ValueColumn(heading, values if is_numeric else cells, is_percent)],
            column.is_detail,
        )

    def _get_default_format(self, name: str) -> Callable[[Any], str]:
        if name in _TREATMENT_COLUMNS:
            return self._labels.format_treatment
        return self._labels.format_outcome if name == "outcome" else _format_value

    def _display_interval(self, interval: Interval) -> DisplayColumn:
        names = [interval.estimate or interval.lower, interval.lower, interval.upper]
        rows: list[tuple[Any, ...]] = []
        cells = []
        scale = self._get_scale(interval.lower) if interval.scale is None else interval.scale
        for estimate, lower, upper, is_unbounded, is_ratio in zip(
            *(self.frame[name].tolist() for name in names),
            self._list_flags(interval.unbounded),
            self._list_ratio_flags(interval),
            strict=True,
        ):
            if math.isnan(lower) or is_unbounded:
                text = _format_unbounded(lower, upper, is_ratio) if is_unbounded else ""
                cells.append(text or interval.missing)
                rows.append((cells[-1], None, None) if interval.estimate else (None,) * 3)
                continue
            rows.append((estimate, lower, upper))
            if interval.estimate:
                cells.append(interval.format(estimate, lower, upper))
            else:
                cells.append(f"{format_effect(lower)} to {format_effect(upper)}")
        kind = f"{100 * interval.level:g}% {interval.kind}"
        subject = capitalize_first(": ".join(filter(None, [interval.heading, scale]))) or "Estimate"
        quantity = interval.quantity or interval.heading
        prefix = f"{quantity}: " * bool(quantity)
        headings = [
            subject,
            *(capitalize_first(f"{prefix}{end} {kind}") for end in ("lower", "upper")),
        ]
        value_columns = [
            ValueColumn(heading, [row[index] for row in rows])
            for index, heading in enumerate(headings)
            if index or interval.estimate
        ]
        if interval.quantity:
            kind += f" of the {interval.quantity}"
        return DisplayColumn(
            f"{subject} ({kind})", cells, "interval", value_columns, interval.is_detail
        )

    def _list_flags(self, name: str) -> list[bool]:
        return self.frame[name].tolist() if name in self.frame else [False] * len(self.frame)

    def _list_ratio_flags(self, interval: Interval) -> Iterator[bool]:
        scale = interval.scale or self._scales.get(interval.lower)
        has_row_scales = scale is None and SCALE_COLUMN in self.frame
        for each in self.frame[SCALE_COLUMN] if has_row_scales else [scale or ""] * len(self.frame):
            yield each.endswith("ratio") and not each.startswith(LOG_PREFIX)

    def _get_scale(self, name: str) -> str:
        """Return a column's scale, or nothing if its rows differ in scale."""
        if name in self._scales or SCALE_COLUMN not in self.frame:
            return self._scales.get(name, "")
        scales: list[str] = self.frame[SCALE_COLUMN].unique().tolist()
        self.has_unnamed_scale |= len(scales) > 1
        return scales[0] if len(scales) == 1 else ""


def _format_unbounded(lower: float, upper: float, is_ratio: bool) -> str:
    """Name the side that the prior sets: the one further from no effect, as in a forest plot."""
    is_below = lower * upper < 1 if is_ratio else lower + upper < 0
    return f"unbounded {'below' if is_below else 'above'}"


def _format_value(value: Any) -> str:
    if not isinstance(value, float):
        return format_cell(value)
    return format_effect(value) if math.isfinite(value) else "−∞" if value < 0 else "∞"


def _is_missing(value: Any) -> bool:
    return pd.api.types.is_scalar(value) and bool(pd.isna(value))
