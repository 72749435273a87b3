"""Size limits on the rows of a source, enforced while they are read."""

from collections.abc import Iterable, Iterator

from mmtc_widgets.network.errors import DataError
from mmtc_widgets.network.limits import MAX_CELLS, MAX_COLUMNS, MAX_ROWS
from mmtc_widgets.readers.table import Row

# Excel can export a small table padded with empty cells to the last row of its grid.
_EXCEL_ROW_COUNT = 2**20
_MAX_EMPTY_CELLS = 10 * MAX_CELLS


def check_table_size(row_count: int, column_count: int, cell_count: int) -> None:
    """Raise `DataError` if a table exceeds a size limit.

    Parameters
    ----------
    row_count, column_count, cell_count : int
        The table's size.
    """
    for count, limit, unit in (
        (row_count, MAX_ROWS, "rows"),
        (column_count, MAX_COLUMNS, "columns"),
        (cell_count, MAX_CELLS, "cells"),
    ):
        if count > limit:
            raise DataError(f"The table has over {limit:,} {unit}. Keep only the trials' results.")


def filter_empty_rows(rows: Iterable[Row]) -> Iterator[Row]:
    """Yield the rows that are not empty, and raise `DataError` as soon as a limit is exceeded.

    Parameters
    ----------
    rows : iterable of Row
        The rows of a source.
    """
    row_count = cell_count = empty_cell_count = 0
    for index, row in enumerate(rows):
        cells = row[1]
        empty_in_row = cells.count("")
        empty_cell_count += empty_in_row
        if index > _EXCEL_ROW_COUNT or empty_cell_count > _MAX_EMPTY_CELLS:
            raise DataError("The table has over a million empty rows or cells. Delete them.")
        if empty_in_row < len(cells):
            if len(cells) > MAX_COLUMNS and not any(cells[MAX_COLUMNS:]):
                del cells[MAX_COLUMNS:]
            row_count, cell_count = row_count + 1, cell_count + len(cells)
            if row_count > MAX_ROWS or len(cells) > MAX_COLUMNS or cell_count > MAX_CELLS:
                check_table_size(row_count, len(cells), cell_count)
            yield row
