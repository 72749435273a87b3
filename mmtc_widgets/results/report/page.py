"""A report as one self-contained HTML page, which prints on A4 or Letter paper."""

from dataclasses import replace
from importlib.resources import files
from itertools import batched

import jinja2

from mmtc_widgets.analysis.refits import NULL_MONITOR, ProgressMonitor
from mmtc_widgets.charts.font import read_font_css
from mmtc_widgets.results.report.content import Code, Figure, Report, Table
from mmtc_widgets.tables.display import DisplayTable
from mmtc_widgets.tables.formatting import render_table_html

_MAX_PRINTED_COLUMNS = 10  # each is then 18 mm wide, which holds "(0.44 to 1.32)"
_MAX_UNBROKEN_ROWS = 16  # a longer table may continue on the next page


def render_page(report: Report, monitor: ProgressMonitor = NULL_MONITOR) -> str:
    """Return a report as HTML that needs no script and no network.

    Parameters
    ----------
    report : Report
        The content.
    monitor : ProgressMonitor
        Reports each figure as a step. If it is cancelled, the remaining figures are blank.
    """
    figures = [
        (label, block)
        for section in report.sections
        for label, block in section.blocks
        if isinstance(block, Figure)
    ]
    # The page holds the captions, the notes and the font, so the images need none of them.
    images = {
        label: figure.build_chart().with_caption("").to_svg(embed_font=False)
        for label, figure in monitor.iterate(figures)
    }
    environment = jinja2.Environment(
        autoescape=True, trim_blocks=True, lstrip_blocks=True, undefined=jinja2.StrictUndefined
    )
    source = files(__package__).joinpath("page.html").read_text(encoding="utf-8")
    return environment.from_string(source).render(
        font_css=read_font_css(),
        report=report,
        images=images,
        render_table=_render_table,
        max_rows=_MAX_UNBROKEN_ROWS,
        isinstance=isinstance,
        Figure=Figure,
        Table=Table,
        Code=Code,
    )


def _render_table(label: str, table: Table) -> list[str]:
    """Return the HTML of a table, in several parts if it is too wide to print."""
    if table.is_supplementary:
        return [render_table_html(table.content)]
    content = table.content if table.prints_details else table.content.drop_details()
    # A long table's notes go in its caption, where a page break cannot strand them.
    notes = "" if len(content.columns[0].cells) <= _MAX_UNBROKEN_ROWS else " ".join(table.notes)
    first, *others = _split_columns(content)
    return [
        render_table_html(first, f"{label}. {table.caption}.", notes),
        *(render_table_html(part, f"{label} (continued). {table.caption}.") for part in others),
    ]


def _split_columns(table: DisplayTable) -> list[DisplayTable]:
    """Return parts of about equal width, each of which starts with the first column."""
    first, *others = table.columns
    part_count = -(-len(others) // (_MAX_PRINTED_COLUMNS - 1))
    if part_count <= 1:
        return [table]
    parts = batched(others, -(-len(others) // part_count), strict=False)
    return [replace(table, columns=[first, *columns]) for columns in parts]
