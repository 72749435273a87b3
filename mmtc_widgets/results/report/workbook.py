"""A report's tables as one Excel workbook, with a sheet of contents."""

from collections.abc import Iterator

from mmtc_widgets.results.report.content import Figure, Report, Table
from mmtc_widgets.tables.display import ValueColumn
from mmtc_widgets.tables.export import Sheet, format_sheets


def render_workbook(report: Report) -> bytes:
    """Return a workbook with a sheet for each table, numbered as on the page.

    Parameters
    ----------
    report : Report
        The content. Its paragraphs, such as the methods, follow the list of tables.
    """
    sheets = list(_list_sheets(report))
    names, captions = [each.name for each in sheets], [each.heading[0] for each in sheets]
    contents = Sheet(
        "Contents",
        [ValueColumn("Sheet", names), ValueColumn("Table", captions)],
        heading=[report.title, report.subtitle, *report.alerts],
        notes=[
            f"{section.title}: {block}"
            for section in report.sections
            for _, block in section.blocks
            if isinstance(block, str)
        ],
    )
    return format_sheets([contents, *sheets])


def _list_sheets(report: Report) -> Iterator[Sheet]:
    for section in report.sections:
        figure_notes: list[str] = []
        for label, block in section.blocks:
            if isinstance(block, Figure):
                figure_notes = list(block.notes)
            elif isinstance(block, Table):
                # The names hold no user's text, so they are short, distinct and valid.
                name = f"{label} {section.key.replace('_', ' ')}"
                notes = block.notes or figure_notes * block.is_supplementary
                columns = block.content.list_value_columns()
                yield Sheet(name, columns, [f"{label}. {block.caption}."], [*notes, *report.alerts])
                figure_notes = []
