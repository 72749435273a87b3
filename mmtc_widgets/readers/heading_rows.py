"""Rows that hold only a heading, such as a subgroup or a study's name, for the rows below."""

from dataclasses import replace

from mmtc_widgets.readers.cells import Cell, is_number
from mmtc_widgets.readers.sources.header_rows import make_headers_unique
from mmtc_widgets.readers.table import Row, Table

_HEADING_HEADER = "heading"


def convert_heading_rows(table: Table) -> Table:
    """Move each heading into the rows below it, in a table whose first row is a heading.

    If the first column is otherwise empty, the headings fill it. Otherwise they form a new column,
    whose role is inferred like any other.

    Parameters
    ----------
    table : Table
        The table. It is returned itself if it has no headings.
    """
    if not table.rows or not _is_heading(table.rows[0][1]):
        return table
    heading: Cell = ""
    rows: list[Row] = []
    for number, cells in table.rows:
        if _is_heading(cells):
            heading = cells[0]
        else:
            rows.append((number, [*cells, heading]))
    if not rows:
        return table
    headers = table.headers
    if all(cells[0] == "" for _, cells in rows):
        rows = [(number, [cells[-1], *cells[1:-1]]) for number, cells in rows]
        column = headers[0]
    else:
        headers = make_headers_unique([*headers, _HEADING_HEADER])
        column = headers[-1]
    notice = (
        f"Assumed: rows that hold only a name, such as “{table.rows[0][1][0]}”, are headings for "
        f"the rows below. They are read as the column “{column}”."
    )
    return replace(table, headers=headers, rows=rows, notices=[*table.notices, notice])


def _is_heading(cells: list[Cell]) -> bool:
    return cells[0] != "" and not is_number(cells[0]) and all(cell == "" for cell in cells[1:])
