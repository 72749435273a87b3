"""Tables as CSV or Excel files that a spreadsheet does not evaluate."""

import io
import math
import re
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pandas as pd
lazy import openpyxl
lazy from openpyxl.styles import Font

from mmtc_widgets.tables.display import ValueColumn

_FORMULA_PREFIXES = ("=", "+", "-", "@", "\t", "\r")
_INVALID_XML_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_MIN_COLUMN_WIDTH, _MAX_COLUMN_WIDTH = 10, 60  # in characters


class Sheet(NamedTuple):
    """A worksheet: lines of heading, a table, and lines of notes. `name` must suit Excel."""

    name: str
    columns: Sequence[ValueColumn]
    heading: Sequence[str] = ()
    notes: Sequence[str] = ()


def _escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(_FORMULA_PREFIXES) else cell


def escape_formulas(frame: pd.DataFrame) -> pd.DataFrame:
    """Return a copy in which text that would be read as a formula starts with an apostrophe.

    Parameters
    ----------
    frame : DataFrame
        The table. Its cells, index and column names are escaped.
    """
    escaped = frame.rename(index=_escape_formula, columns=_escape_formula)
    for index, dtype in enumerate(escaped.dtypes):
        if dtype.kind == "O":
            escaped.isetitem(index, escaped.iloc[:, index].map(_escape_formula).array)
    return escaped


def format_csv(frame: pd.DataFrame) -> str:
    """Return a table as CSV text, with its index only if that has a name.

    Parameters
    ----------
    frame : DataFrame
        The table. A `Result` adds its provenance and notes.
    """
    # A subclass's own `to_csv` annotates and escapes, and needs the values unchanged to do so.
    escaped = escape_formulas(frame) if type(frame) is pd.DataFrame else frame
    return escaped.to_csv(index=any(frame.index.names), lineterminator="\n")


def format_workbook(frame: pd.DataFrame) -> bytes:
    """Return a table as an Excel workbook, in which text such as 1/4 or 007 stays text.

    Parameters
    ----------
    frame : DataFrame
        The table. Its index is left out.
    """
    columns = [ValueColumn(str(name), values.tolist()) for name, values in frame.items()]
    return format_sheets([Sheet("Sheet", columns)])


def format_sheets(sheets: Iterable[Sheet]) -> bytes:
    """Return an Excel workbook in which numbers are numbers, and text is never a formula.

    Parameters
    ----------
    sheets : iterable of Sheet
        At least one.
    """
    workbook = openpyxl.Workbook()
    workbook.remove(workbook.worksheets[0])
    for sheet in sheets:
        _fill_worksheet(workbook.create_sheet(sheet.name), sheet)
    buffer = io.BytesIO()
    workbook.save(buffer)
    return buffer.getvalue()


def _fill_worksheet(worksheet: Any, sheet: Sheet) -> None:
    bold = Font(bold=True)
    for row, text in enumerate(sheet.heading, 1):
        _write_cell(worksheet, row, 1, text).font = bold
    header_row = len(sheet.heading) + 1 + bool(sheet.heading)
    worksheet.freeze_panes = f"A{header_row + 1}"
    for index, column in enumerate(sheet.columns, 1):
        header = _write_cell(worksheet, header_row, index, column.heading)
        header.font = bold
        for row, value in enumerate(column.values, header_row + 1):
            cell = _write_cell(worksheet, row, index, value)
            if column.is_percent and cell.data_type == "n":
                cell.number_format = "0.0%"
        lengths = (len(each) for each in (column.heading, *column.values) if isinstance(each, str))
        width = min(max(_MIN_COLUMN_WIDTH, max(lengths)) + 2, _MAX_COLUMN_WIDTH)
        worksheet.column_dimensions[header.column_letter].width = width
    for row, text in enumerate(sheet.notes, worksheet.max_row + 2):
        _write_cell(worksheet, row, 1, text)


def _write_cell(worksheet: Any, row: int, column: int, value: Any) -> Any:
    cell = worksheet.cell(row, column)
    if isinstance(value, float) and math.isinf(value):  # a workbook has no such number
        value = "∞" if value > 0 else "−∞"
    if isinstance(value, str):
        cell.value = _INVALID_XML_CHARACTERS.sub("?", value)
        # openpyxl would store text that starts with = as a formula.
        cell.data_type, cell.number_format = "s", "@"
    elif pd.notna(value):
        cell.value = value
    return cell
