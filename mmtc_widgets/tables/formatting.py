"""Tables and charts as HTML, formatted alike in notebooks and in reports."""

import base64
import html
from collections.abc import Iterable
from itertools import groupby

import pandas as pd

from mmtc_widgets.charts.base import Chart
from mmtc_widgets.tables.display import DEFAULT_DIGITS, DisplayColumn, DisplayTable

# Inline, since a notebook strips style sheets and aligns every cell to the right.
_LEFT, _RIGHT = ' style="text-align:left"', ' style="text-align:right"'


def render_table_html(table: DisplayTable, caption: str = "", notes: str = "") -> str:
    """Return a table as escaped HTML, with a body for each group of rows.

    Parameters
    ----------
    table : DisplayTable
        The table.
    caption : str
        Plain text above it.
    notes : str
        Plain text that follows the caption.
    """
    columns, rows = table.columns, table.rows
    alignments = [_RIGHT if each.kind == "number" else _LEFT for each in columns]
    heading = html.escape(caption) + render_paragraphs_html([notes])
    parts = ["<table>", f"<caption>{heading}</caption>" * bool(heading), "<thead><tr>"]
    parts += (
        f'<th scope="col"{alignment}>{_render_text(column.heading, column)}</th>'
        for column, alignment in zip(columns, alignments, strict=True)
    )
    parts.append("</tr></thead>")
    groups = table.groups or [""] * len(rows)
    for group, indices in groupby(range(len(rows)), groups.__getitem__):
        parts.append("<tbody>")
        if group:
            attributes = f'scope="rowgroup" colspan="{len(columns)}"{_LEFT}'
            parts.append(f'<tr class="group"><th {attributes}>{html.escape(group)}</th></tr>')
        for index in indices:
            cells = map(_render_cell, rows[index], columns, alignments, strict=True)
            parts.append(f"<tr>{''.join(cells)}</tr>")
        parts.append("</tbody>")
    parts.append("</table>")
    if table.omitted_count:
        parts.append(f"<p>and {table.omitted_count:,} more rows</p>")
    return "".join(parts)


def _render_cell(text: str, column: DisplayColumn, alignment: str) -> str:
    return f'<td class="{column.kind}"{alignment}>{_render_text(text, column)}</td>'


def _render_text(text: str, column: DisplayColumn) -> str:
    """Escape text, and mark an interval's limits so that a page can keep them on one line."""
    content = html.escape(text).replace("\n", "<br>")
    if column.kind == "interval" and (index := content.rfind(" (")) > 0:
        content = f'{content[:index]} <span class="limits">{content[index + 1 :]}</span>'
    return content


def render_chart_html(chart: Chart) -> str:
    """Return a chart as an HTML image that needs no script and no network.

    Parameters
    ----------
    chart : Chart
        The chart. Its description becomes the alternative text.
    """
    source = base64.b64encode(chart.to_svg().encode()).decode()
    label = html.escape(chart.spec.get("description", "Chart"))
    return f'<img alt="{label}" style="max-width:100%" src="data:image/svg+xml;base64,{source}">'


def render_frame_html(frame: pd.DataFrame) -> str:
    """Return a DataFrame as pandas shows it, truncated by pandas' display options.

    Parameters
    ----------
    frame : DataFrame
        The values.
    """
    with pd.option_context("display.precision", DEFAULT_DIGITS):
        return frame._repr_html_() or ""  # type: ignore[operator]


def render_paragraphs_html(paragraphs: Iterable[str]) -> str:
    """Return plain text as escaped paragraphs.

    Parameters
    ----------
    paragraphs : iterable of str
        The text. Empty strings are skipped.
    """
    return "".join(f"<p>{html.escape(text)}</p>" for text in paragraphs if text)


def render_result_html(chart: Chart | None, notes: Iterable[str], table_html: str = "") -> str:
    """Return a result as a notebook shows it: the chart, the notes, then the table.

    Parameters
    ----------
    chart : Chart or None
        The chart.
    notes : iterable of str
        Plain text, one paragraph each.
    table_html : str
        The rendered table.
    """
    content = (render_chart_html(chart) if chart else "") + render_paragraphs_html(notes)
    # The classes keep MathJax from typesetting names that hold dollar signs.
    return f'<div class="tex2jax_ignore mathjax_ignore">{content}{table_html}</div>'
