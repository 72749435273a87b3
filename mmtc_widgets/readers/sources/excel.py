"""The cells of .xlsx and .xls files, with percent formats and unsaved formulas identified."""

import io
import re
import zipfile
from collections.abc import Iterator
from functools import cached_property, lru_cache
from typing import IO, Any

lazy import openpyxl
lazy import xlrd

from mmtc_widgets.network.errors import DataError
from mmtc_widgets.network.limits import MAX_BYTES
from mmtc_widgets.readers.cells import Cell, Percentage, UnsavedFormula, convert_to_cell
from mmtc_widgets.readers.table import Row

_MAX_UNPACKED_BYTES = 5 * MAX_BYTES
# Formatted empty rows are only scanned, at several hundred MB a second, and never parsed.
_MAX_SCANNED_BYTES = 50 * MAX_BYTES
_CHUNK_BYTES = 2**20
_TAG_OVERLAP_BYTES = 32
_VALUE_TAG_ENDINGS = (b"v>", b"is>", b"f>")
_END_OF_SHEET_DATA = re.compile(rb"</(?:\w+:)?sheetData>")
_END_OF_ROW = re.compile(rb"</(\w+:)?row>")
_FORMAT_LITERALS = re.compile(r'"[^"]*"|\\.|_.')
_TOO_LARGE = "The workbook is too large once unpacked. Save its table as CSV."


class XlsxWorkbook:
    """An .xlsx or .xlsm workbook.

    Parameters
    ----------
    content : bytes
        The file's content.
    """

    def __init__(self, content: bytes) -> None:
        self._content = _remove_trailing_empty_rows(content)
        self._formula_book = self._load(data_only=False)
        sheets = self._formula_book.worksheets
        self.sheet_names: list[str] = [sheet.title for sheet in sheets]
        self.visible_sheet_names = [s.title for s in sheets if s.sheet_state == "visible"]

    def iterate_rows(self, sheet_name: str) -> Iterator[Row]:
        """Yield a sheet's rows, with the saved value of each formula.

        Parameters
        ----------
        sheet_name : str
            One of `sheet_names`.
        """
        # openpyxl gives formulas or their values, so values are parsed only once one is needed.
        value_rows = None
        for number, cells in _enumerate_rows(self._formula_book[sheet_name]):
            saved_cells = cells
            if any(cell.data_type == "f" for cell in cells):
                value_rows = value_rows or _enumerate_rows(self._value_book[sheet_name])
                saved_cells = next(row for index, row in value_rows if index == number)
            yield number, list(map(_convert_xlsx_cell, cells, saved_cells, strict=True))

    @cached_property
    def _value_book(self) -> Any:
        return self._load(data_only=True)

    def _load(self, data_only: bool) -> Any:
        file = io.BytesIO(self._content)
        return openpyxl.load_workbook(file, read_only=True, data_only=data_only, keep_links=False)


class XlsWorkbook:
    """An Excel 97-2003 workbook.

    Parameters
    ----------
    content : bytes
        The file's content.
    """

    def __init__(self, content: bytes) -> None:
        self._book = xlrd.open_workbook(
            file_contents=content, formatting_info=True, ragged_rows=True, logfile=io.StringIO()
        )
        self.sheet_names: list[str] = self._book.sheet_names()
        self.visible_sheet_names = [s.name for s in self._book.sheets() if not s.visibility]

    def iterate_rows(self, sheet_name: str) -> Iterator[Row]:
        """Yield a sheet's rows.

        Parameters
        ----------
        sheet_name : str
            One of `sheet_names`.
        """
        for number, cells in enumerate(self._book.sheet_by_name(sheet_name).get_rows(), 1):
            yield number, [self._convert_cell(cell) for cell in cells]

    def _convert_cell(self, cell: Any) -> Cell:
        if cell.ctype == xlrd.XL_CELL_ERROR:
            return str(xlrd.error_text_from_code[cell.value])
        if cell.ctype == xlrd.XL_CELL_DATE:
            return str(xlrd.xldate_as_datetime(cell.value, self._book.datemode))
        if cell.ctype == xlrd.XL_CELL_BOOLEAN:
            return str(bool(cell.value))
        if cell.ctype == xlrd.XL_CELL_NUMBER:
            number_format = self._book.format_map.get(self._book.xf_list[cell.xf_index].format_key)
            if number_format and _is_percent_format(number_format.format_str):
                return Percentage(cell.value)
        return convert_to_cell(cell.value)


def _enumerate_rows(sheet: Any) -> Iterator[tuple[int, Any]]:
    # The dimensions that a file declares are often wrong.
    sheet.reset_dimensions()
    return enumerate(sheet.iter_rows(), 1)


def _convert_xlsx_cell(cell: Any, saved_cell: Any) -> Cell:
    if saved_cell.value is None:
        # A formula whose result is an empty string is saved with the type "str".
        is_unsaved = cell.data_type == "f" and saved_cell.data_type != "str"
        return UnsavedFormula(getattr(cell.value, "text", cell.value) or "=") if is_unsaved else ""
    value = convert_to_cell(saved_cell.value)
    if isinstance(value, float) and _is_percent_format(cell.number_format):
        return Percentage(value)
    return value


@lru_cache(maxsize=256)
def _is_percent_format(number_format: str | None) -> bool:
    return "%" in _FORMAT_LITERALS.sub("", number_format or "")


def _remove_trailing_empty_rows(content: bytes) -> bytes:
    """Cut each large sheet after its last value: parsing a million formatted rows takes minutes."""
    archive = zipfile.ZipFile(io.BytesIO(content))
    members = archive.infolist()
    if sum(member.file_size for member in members) > _MAX_SCANNED_BYTES:
        raise DataError(_TOO_LARGE)
    value_ends = {}
    for member in members:
        if member.filename.startswith("xl/worksheets/") and member.file_size > _CHUNK_BYTES:
            with archive.open(member) as file:
                value_end = _find_last_value_end(file)
            if value_end + _CHUNK_BYTES < member.file_size:
                value_ends[member.filename] = value_end
    if sum(value_ends.get(m.filename, m.file_size) for m in members) > _MAX_UNPACKED_BYTES:
        raise DataError(_TOO_LARGE)
    if not value_ends:
        return content
    with zipfile.ZipFile(output := io.BytesIO(), "w") as trimmed_archive:
        for member in members:
            with archive.open(member) as file:
                trimmed_archive.writestr(
                    member.filename, _read_member(file, value_ends.get(member.filename))
                )
    return output.getvalue()


def _find_last_value_end(file: IO[bytes]) -> int:
    """Return the offset of the last closing tag of a value or a formula in a sheet's XML."""
    last_offset = bytes_read = 0
    overlap = b""
    while chunk := file.read(_CHUNK_BYTES):
        window, window_start = overlap + chunk, bytes_read - len(overlap)
        end_match = b"sheetData>" in window and _END_OF_SHEET_DATA.search(window)
        end = end_match.start() if end_match else len(window)
        if (offset := max(window.rfind(tag, 0, end) for tag in _VALUE_TAG_ENDINGS)) >= 0:
            last_offset = window_start + offset
        if end_match:
            break
        bytes_read, overlap = bytes_read + len(chunk), window[-_TAG_OVERLAP_BYTES:]
    return last_offset


def _read_member(file: IO[bytes], value_end: int | None) -> bytes:
    """Read an archive member whole, or up to the end of the row that contains `value_end`."""
    if value_end is None:
        return file.read()
    xml = file.read(value_end + _CHUNK_BYTES)
    if (row_end := _END_OF_ROW.search(xml, value_end)) is None:
        xml += file.read(_MAX_UNPACKED_BYTES)
        return xml
    prefix = row_end[1] or b""
    return xml[: row_end.end()] + b"</%bsheetData></%bworksheet>" % (prefix, prefix)
