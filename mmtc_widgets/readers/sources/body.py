"""Construction of a table from raw rows: the header, then the rows that match it."""

import re
from collections.abc import Iterable, Sequence

from mmtc_widgets.network.errors import DataError, Problem
from mmtc_widgets.readers.cells import Cell, format_cell, is_number
from mmtc_widgets.readers.headers import match_header
from mmtc_widgets.readers.sources.header_rows import find_header, make_headers_unique
from mmtc_widgets.readers.sources.rows import check_table_size, filter_empty_rows
from mmtc_widgets.readers.table import Row, Table

SEPARATOR_NAMES = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars", " ": "spaces"}
_FOOTNOTE_START = re.compile(r"(notes?|sources?|abbreviations?|key|legend)\s*:|[*†‡]+ ", re.I)


def build_table(raw_rows: Iterable[Row], separator: str, description: str) -> Table:
    """Build a table from the rows of a text file or a sheet.

    Parameters
    ----------
    raw_rows : iterable of Row
        All rows, including any title, comments and empty rows.
    separator : str
        The separator of delimited text; empty for a sheet.
    description : str
        The first line of the parse log.
    """
    rows = list(filter_empty_rows(raw_rows))
    if not rows:
        raise DataError(
            "The file is empty. It needs a header row, then one row for each arm of a study."
        )
    first_index, last_index, names = find_header(rows)
    header_rows = [cells for _, cells in rows[first_index : last_index + 1]]
    first_number, last_number = rows[first_index][0], rows[last_index][0]
    if sum(map(is_number, names)) >= 2 and not any(map(match_header, names)):
        raise DataError(
            f"Row {first_number} holds numbers where the header should be. Add a first row that "
            "names the columns, such as study, treatment, outcome, events, n."
        )
    location = f"row {first_number}"
    if last_index > first_index:
        location = f"rows {first_number} and {last_number}"
    parse_log = [description, f"The header is {location}."]
    if first_index:
        parse_log[-1] += " The rows above it are not read."

    body = rows[last_index + 1 :]
    end = next((i for i, (_, cells) in enumerate(body) if _is_end_marker(cells)), len(body))
    unread_rows, body = body[end + 1 :], body[:end]
    body = [row for row in body if row[1] not in header_rows and not _is_comment(row[1])]
    footnotes = _pop_footnotes(body)
    if not separator:
        # A sheet's rows end at their last cell, so a row may be longer than the header.
        names += [""] * (max((len(cells) for _, cells in body), default=0) - len(names))
    elif _has_row_names(names, body):
        names = ["", *names]
    check_table_size(len(body), len(names), len(body) * len(names))
    table = Table(make_headers_unique(names), [], separator, parse_log=parse_log)
    if any(sum(map(is_number, cells)) >= len(names) / 2 for _, cells in unread_rows):
        table.notices.append(f"Set aside: the rows after END, from row {unread_rows[0][0]} on.")
    if footnotes:
        table.notices.append(f"Set aside: the text under the table, from row {footnotes[-1]} on.")
    for row in body:
        _append_row(table, row)
    return table


def build_open_quote_problem(row_number: int) -> Problem:
    """Describe a quotation mark that is never closed.

    Parameters
    ----------
    row_number : int
        The row on which the quoted cell starts.
    """
    message = 'A cell continues over the rows below. Close its quotation mark ("), or delete it.'
    return Problem(message, f"row {row_number}")


def _pop_footnotes(body: list[Row]) -> list[int]:
    """Remove the trailing rows that hold only text, and return their numbers, last first."""
    row_numbers = []
    while len(body) > 1:
        filled = [cell for cell in body[-1][1] if cell != ""]
        if not _FOOTNOTE_START.match(format_cell(filled[0])) and (
            len(filled) > 1 or is_number(filled[0]) or "\n" in str(filled[0])
        ):
            break
        if sum(map(is_number, filled)) > 1:
            break
        row_numbers.append(body.pop()[0])
    return row_numbers


def _append_row(table: Table, row: Row) -> None:
    number, cells = row
    separator, width = table.separator, len(table.headers)
    has_line_break = separator and "\n" in "".join(map(str, cells))
    if has_line_break and any(_spans_rows(cell, separator, width) for cell in cells):
        table.problems.append(build_open_quote_problem(number))
    elif any(cells[width:]) or (separator == " " and len(cells) < width):
        message = (
            f"It has {len(cells)} cells and the header has {width}. Put quotation marks round any "
            f"name or number that holds {SEPARATOR_NAMES.get(separator, separator)}, and write NA "
            "in empty cells."
        )
        table.problems.append(Problem(message, f"row {number}"))
    else:
        table.rows.append((number, cells[:width] + [""] * (width - len(cells))))


def _has_row_names(header: Sequence[str], body: Sequence[Row]) -> bool:
    """Detect the row numbers that R's write.table writes with no header."""
    return (
        all(len(cells) == len(header) + 1 and str(cells[0]).isdecimal() for _, cells in body)
        and len({cells[0] for _, cells in body}) == len(body)
        and any(cells[-1] != "" for _, cells in body)
    )


def _spans_rows(cell: Cell, separator: str, width: int) -> bool:
    return isinstance(cell, str) and cell.partition("\n")[2].count(separator) >= max(width - 2, 1)


def _is_end_marker(cells: Sequence[Cell]) -> bool:
    return format_cell(cells[0]).upper() == "END" and not any(cells[1:])


def _is_comment(cells: Sequence[Cell]) -> bool:
    first = format_cell(cells[0])
    if not first.startswith("#") or sum(map(is_number, cells)) >= 2:
        return False
    return first == "#" or first[1] == " " or not any(cells[1:])
