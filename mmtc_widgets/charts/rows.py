"""A chart with a row per treatment or study, and a column per outcome or quantity."""

from collections.abc import Iterable, Mapping, Sequence
from itertools import batched
from typing import Any

from mmtc_widgets.charts.base import GREY, Chart, Rows, Spec
from mmtc_widgets.charts.encodings import Series, encode_symbols, measure_legend_height
from mmtc_widgets.charts.row_column import Column
from mmtc_widgets.charts.row_layout import (
    BAND_GAP,
    PADDING,
    RowLayout,
    compute_row_layout,
    wrap_cell,
)
from mmtc_widgets.charts.row_views import build_column_view, build_label_view
from mmtc_widgets.charts.scales import Axis

_DATASETS = (
    "cells", "references", "bars", "markers", "intervals", "arrows", "points", "texts", "headings",
)  # fmt: skip
_ARROW_SERIES = Series("continues off the axis", GREY, "M-1.5,0H1.4M0.3,-1L1.4,0L0.3,1", False)
# Two lines of legend are reserved, so that a further entry does not resize the rows.
_MIN_LEGEND_HEIGHT = 40
_LEGEND_INDENT = 2 * PADDING


class RowChart:
    """Collects columns of intervals, bars and text that share their rows.

    Parameters
    ----------
    rows : mapping or iterable of str
        Each row's label by name, or the labels, from the top down.
    width, height : int
        The available size in pixels. The chart is taller if its rows need more.
    row_title : str
        The heading above the labels.
    """

    def __init__(
        self, rows: Mapping[str, str] | Iterable[str], width: int, height: int, row_title: str = ""
    ) -> None:
        self.rows = dict(rows) if isinstance(rows, Mapping) else {row: row for row in rows}
        self._width, self._height, self._row_title = width, height, row_title
        self._columns: list[Column] = []
        self._legend: list[Series] = []

    def add_column(
        self,
        title: str,
        axis: Axis | None = None,
        captions: Sequence[str] = (),
        *,
        reference: float | None = None,
        heading: str = "",
    ) -> Column:
        """Append a column, and return it.

        Parameters
        ----------
        title : str
            The title above it.
        axis : Axis, optional
            Its x axis. Without one, the column holds text.
        captions : sequence of str
            The axis title, then further lines.
        reference : float, optional
            The position of a vertical line.
        heading : str
            The heading of the printed numbers, shown if they are beside the plot and it fits.
        """
        self._columns.append(Column(title, axis, captions, reference, heading))
        return self._columns[-1]

    def add_legend_entry(self, series: Series) -> None:
        """List a series in the legend, before those that only marks refer to.

        Parameters
        ----------
        series : Series
            The entry.
        """
        self._legend.append(series)

    def build(self, description: str, *, heading_entry: Series | None = None) -> Chart:
        """Return the chart of all that has been added.

        Parameters
        ----------
        description : str
            The alternative text.
        heading_entry : Series, optional
            A legend entry that replaces the columns' headings if the layout shows none.
        """
        if not self._columns:
            self.add_column("")
        keys = self._assign_series_keys()
        height = self._measure_available_height(keys)
        layout = compute_row_layout(self.rows, self._columns, self._width, height)
        if heading_entry and not any(column.heading for column in layout.columns):
            self.add_legend_entry(heading_entry)
            keys = self._assign_series_keys()
            if (reduced_height := self._measure_available_height(keys)) != height:
                layout = compute_row_layout(self.rows, self._columns, self._width, reduced_height)
        entries = [each._replace(label=key) for each, key in keys.items() if each.label]
        symbols = self._encode_series(keys, entries)
        views = [
            build_column_view(layout, index, column, symbols)
            for index, column in enumerate(self._columns)
        ]
        labels = [build_label_view(layout, self._row_title)] if layout.label_width else []
        bands = [
            {"hconcat": [*labels, *band], "spacing": 0, "bounds": "flush"}
            for band in batched(views, layout.band_size, strict=False)
        ]
        spec = {
            "description": description,
            "usermeta": {"width": self._width},
            "padding": PADDING,
            "spacing": BAND_GAP,
            "vconcat": bands,
        }
        return Chart(spec, self._build_datasets(layout, keys))

    def _measure_available_height(self, keys: Mapping[Series, str]) -> int:
        """Return the chart's height less that of the legend of `keys`."""
        labels = [key for each, key in keys.items() if each.label]
        legend_height = measure_legend_height(labels, self._width, indent=_LEGEND_INDENT)
        return self._height - max(legend_height, _MIN_LEGEND_HEIGHT * bool(labels))

    def _assign_series_keys(self) -> dict[Series, str]:
        """Return each series' distinct value in the field `series`, in the legend's order."""
        rows = [row for each in self._columns for rows in each.data.values() for row in rows]
        series = [*self._legend, *(row["series"] for row in rows if "series" in row)]
        if any(column.data["arrows"] for column in self._columns):
            series.append(_ARROW_SERIES)
        keys: dict[Series, str] = {}
        for each in dict.fromkeys(series):
            key = each.label or "estimate"
            while key in keys.values():
                key += " "
            keys[each] = key
        return keys

    def _encode_series(self, keys: Mapping[Series, str], entries: Sequence[Series]) -> Spec:
        """Return encodings whose scales cover every series, and whose legend lists `entries`."""
        every = [each._replace(label=key) for each, key in keys.items()]
        legend = encode_symbols(entries, self._width, indent=_LEGEND_INDENT)["shape"]["legend"]
        legend["values"] = [each.label for each in entries]
        return {
            channel: {**encoding, "legend": legend if entries else None}
            for channel, encoding in encode_symbols(every, self._width).items()
        }

    def _build_datasets(self, layout: RowLayout, keys: Mapping[Series, str]) -> dict[str, Rows]:
        data: dict[str, Rows] = {name: [] for name in _DATASETS}
        cells = {
            name: {"row": name, "label": label, "is_striped": index % 2 == 0}
            for index, (name, label) in enumerate(layout.labels.items())
        }
        data["cells"] += [{**cell, "column": -1} for cell in cells.values()]
        for index, column in enumerate(self._columns):
            data["cells"] += [
                {**cell, "column": index, **column.actions.get(name, {})}
                for name, cell in cells.items()
            ]
            data["references"] += _list_references(layout, index, column)
            if heading := layout.columns[index].heading:
                data["headings"].append({"column": index, "text": heading})
            for dataset, rows in column.data.items():
                for row in rows:
                    record = self._complete_row(row, layout, index, keys)
                    if record and dataset == "markers" and layout.has_text_lanes(index):
                        data[dataset] += [{**record, "lane": lane} for lane in layout.mark_lanes]
                    elif record:
                        data[dataset].append(record)
        return data

    def _complete_row(
        self, row: Mapping[str, Any], layout: RowLayout, index: int, keys: Mapping[Series, str]
    ) -> dict[str, Any] | None:
        """Return a mark's row with its label, line and tooltip, or None if it is not shown."""
        column, size, name = self._columns[index], layout.columns[index], row["row"]
        record: dict[str, Any] = {**row, "column": index, "label": layout.labels[name]}
        record |= column.actions.get(name, {})
        if "lane" in row:
            record["lane"] = layout.mark_lanes[row["lane"]]
        if "series" in row:
            record["series"] = keys[row["series"]]
            if "text" in row:
                prefix, value, *details = row["text"]
                subject = ", ".join(filter(None, [self.rows[name], column.title]))
                statement = ": ".join(filter(None, [subject, value]))
                record["text"] = " · ".join(filter(None, [prefix, statement, *details]))
        elif column.axis is None:
            record["text"] = "\n".join(wrap_cell(row["text"], size.width))
        elif not size.text_width:
            if row["kind"] == "secondary" and len(self._columns) > 1:
                return None
            record["lane"] -= 1
        return record


def _list_references(layout: RowLayout, index: int, column: Column) -> Rows:
    """Return one line through the column, or a segment in each lane if text lies between them."""
    if column.axis is None or column.reference is None:
        return []
    line = {"column": index, "value": column.axis.to_data(column.reference)}
    if not layout.has_text_lanes(index):
        return [line]
    remarked = {row["row"] for row in column.data["texts"] if row["kind"] == "remark"}
    empty = remarked - {row["row"] for row in column.data["points"]}
    labels = [label for name, label in layout.labels.items() if name not in empty]
    return [{**line, "label": each, "lane": lane} for each in labels for lane in layout.mark_lanes]
