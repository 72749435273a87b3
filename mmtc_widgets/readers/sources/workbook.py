"""Selection of the sheets of an Excel workbook that hold trial data."""

import warnings
from collections.abc import Sequence
from itertools import islice

from mmtc_widgets.network.errors import (
    Answer,
    DataError,
    Problem,
    build_unknown_name_error,
    quote_names,
)
from mmtc_widgets.network.messages import Wording
from mmtc_widgets.readers.cells import is_number
from mmtc_widgets.readers.sources.body import build_table
from mmtc_widgets.readers.sources.excel import XlsWorkbook, XlsxWorkbook
from mmtc_widgets.readers.sources.header_rows import (
    HEADER_SEARCH_ROWS,
    MIN_RECOGNISED_HEADERS,
    count_recognised_headers,
    find_header,
)
from mmtc_widgets.readers.table import Table

_ZIP_SIGNATURE, _OLE_SIGNATURE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MAX_SCANNED_ROWS = 1000


def is_workbook(content: bytes) -> bool:
    """Return whether a file starts with the signature of .xlsx or .xls.

    Parameters
    ----------
    content : bytes
        The file's content.
    """
    return content.startswith((_ZIP_SIGNATURE, _OLE_SIGNATURE))


def read_workbook(
    content: bytes, selection: str | Sequence[str] | None, sheet_names: list[str]
) -> list[Table]:
    """Read the selected sheets of a workbook.

    Parameters
    ----------
    content : bytes
        An .xlsx or .xls file.
    selection : str or sequence of str or None
        The sheets to read. By default, the only visible sheet that holds trial data.
    sheet_names : list of str
        Receives the names of all sheets.
    """
    workbook_type = XlsxWorkbook if content.startswith(_ZIP_SIGNATURE) else XlsWorkbook
    try:
        with warnings.catch_warnings(action="ignore"):
            workbook = workbook_type(content)
            sheet_names += workbook.sheet_names
            names = [selection] if isinstance(selection, str) else selection
            tables = []
            for name in dict.fromkeys(names or [_find_data_sheet(workbook)]):
                if name not in sheet_names:
                    raise build_unknown_name_error("sheet", name, sheet_names)
                description = f"The sheet “{name}” of an Excel workbook."
                tables.append(build_table(workbook.iterate_rows(name), "", description))
                tables[-1].sheet = name
            if not names and len(sheet_names) > 1:
                others = quote_names(name for name in sheet_names if name != tables[0].sheet)
                tables[0].parse_log.append(f"Sheets that are not read: {others}.")
    except DataError:
        raise
    except Exception as error:  # The libraries propagate zip, XML and OLE errors of many types.
        cause = Wording(f" ({type(error).__name__})", "")
        raise DataError(
            t"The workbook cannot be read{cause}. Remove any password, and save "
            t"it again as .xlsx or CSV."
        ) from error
    return tables


def _find_data_sheet(workbook: XlsxWorkbook | XlsWorkbook) -> str:
    names = workbook.visible_sheet_names or workbook.sheet_names
    if len(names) == 1:
        return names[0]
    recognised, numeric = [], []
    for name in names:
        scanned = islice(workbook.iterate_rows(name), _MAX_SCANNED_ROWS)
        rows = list(islice((row for row in scanned if any(row[1])), HEADER_SEARCH_ROWS))
        if any(sum(map(is_number, cells)) >= 2 for _, cells in rows):
            numeric.append(name)
            if count_recognised_headers(find_header(rows).names) >= MIN_RECOGNISED_HEADERS:
                recognised.append(name)
    candidates = recognised or numeric or names[:1]
    if len(candidates) == 1:
        return candidates[0]
    answers = (
        Answer("Each sheet is an outcome", {"sheet": candidates}),
        *(Answer(f"Read only “{name}”", {"sheet": name}) for name in candidates),
    )
    message = (
        f"The sheets {quote_names(candidates)} all hold trial data. Read each as an outcome, or "
        "choose one."
    )
    raise DataError([Problem(message, option="sheet", answers=answers)])
