"""Parsing of single cells: names, numbers in any common notation, and missing-value markers."""

import re
import unicodedata
from collections.abc import Iterable
from numbers import Real
from typing import Literal

type Cell = str | float
type DecimalMark = Literal[".", ","]

MISSING_MARKER = "NA"
UNMEASURED_MARKER = "not measured"
_UNMEASURED_MARKERS = {UNMEASURED_MARKER, "never measured", "unmeasured", "nm", "n.m.", "n/m"}
_MISSING_MARKERS = _UNMEASURED_MARKERS | {
    *("na", "n/a", "n.a.", "#n/a", "<na>", "nr", "n.r.", "n/r", "not reported", "not available"),
    *("nan", "null", "none", "missing", ".", "*", "**", "?", "-", "--", "–", "—", "−"),
}
_ASCII_SIGNS = str.maketrans("−–－．，·", "---.,.")
_INVISIBLE_CHARACTERS = str.maketrans("\u00a0\u202f", "  ", "\u200b\ufeff")
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_SPACE_GROUPED_NUMBER = re.compile(r"[-+]?\d{1,3}([\s'’]\d{3})+([.,]\d+)?")
_AMBIGUOUS_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_GROUPED_NUMBERS = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{2})*(,\d{3})+(\.\d*)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d*)?"),
}


class AmbiguousNumberError(ValueError):
    """A number such as 1,234, whose mark may be decimal or may group thousands."""


class Percentage(float):
    """A spreadsheet number with a percent format: 0.3 for a cell that shows 30%."""


class UnsavedFormula(str):
    """The text of a spreadsheet formula whose value the file does not store."""


def normalize_text(text: str) -> str:
    """Strip outer whitespace, and remove invisible Unicode differences.

    Parameters
    ----------
    text : str
        The content of a cell.
    """
    if not text.isascii():
        text = unicodedata.normalize("NFC", text).translate(_INVISIBLE_CHARACTERS)
    return text.strip()


def convert_to_cell(value: object) -> Cell:
    """Convert a value from a DataFrame or a workbook to a float or normalized text.

    Parameters
    ----------
    value : object
        Any scalar. None gives an empty cell.
    """
    if isinstance(value, Real) and not isinstance(value, bool):
        return float(value)
    return "" if value is None else normalize_text(str(value))


def format_cell(cell: Cell) -> str:
    """Return a cell as text, with no decimal point in a whole number.

    Parameters
    ----------
    cell : str or float
        The cell.
    """
    if isinstance(cell, str):
        return cell
    return str(int(cell)) if cell.is_integer() else repr(cell)


def is_missing_marker(cell: Cell) -> bool:
    """Return whether a cell states that its value is unreported, as "NR" does.

    Parameters
    ----------
    cell : str or float
        The cell.
    """
    return isinstance(cell, str) and cell.casefold() in _MISSING_MARKERS


def is_unmeasured_marker(cell: Cell) -> bool:
    """Return whether a cell states that the outcome was never measured, as "NM" does.

    Parameters
    ----------
    cell : str or float
        The cell.
    """
    return isinstance(cell, str) and cell.casefold() in _UNMEASURED_MARKERS


def is_missing(cell: Cell) -> bool:
    """Return whether a cell is empty or holds a missing-value marker.

    Parameters
    ----------
    cell : str or float
        The cell.
    """
    return cell == "" or is_missing_marker(cell)


def parse_number(cell: Cell, decimal: DecimalMark | None = None) -> float | None:
    """Parse a cell as a number.

    Parameters
    ----------
    cell : str or float
        The cell.
    decimal : {".", ","}, optional
        The decimal mark. It applies only to numbers that are valid under both marks.

    Returns
    -------
    float or None
        None if the value is missing.

    Raises
    ------
    AmbiguousNumberError
        If the number is valid under both marks and `decimal` is None.
    ValueError
        If the cell is not a number.
    """
    if not isinstance(cell, str):
        return float(cell)
    if cell.isdecimal():
        return float(cell)
    if is_missing(cell):
        return None
    text = _normalize_number(cell)
    if _AMBIGUOUS_NUMBER.fullmatch(text):
        if decimal is None:
            raise AmbiguousNumberError(cell)
        return _parse_with_mark(text, decimal)
    value = _parse_with_mark(text, ".")
    if value is None and (value := _parse_with_mark(text, ",")) is None:
        raise ValueError(cell)
    return value


def parse_number_or_none(cell: Cell, decimal: DecimalMark = ".") -> float | None:
    """Parse a cell as a number, or return None if it is missing or is text.

    Parameters
    ----------
    cell : str or float
        The cell.
    decimal : {".", ","}
        The decimal mark of ambiguous numbers.
    """
    try:
        return parse_number(cell, decimal)
    except ValueError:
        return None


def is_number(cell: Cell) -> bool:
    """Return whether a cell holds a number under either decimal mark.

    Parameters
    ----------
    cell : str or float
        The cell.
    """
    return parse_number_or_none(cell) is not None


def detect_decimal_marks(cells: Iterable[Cell]) -> set[DecimalMark]:
    """Return the decimal marks of those numbers that are valid under only one mark.

    Parameters
    ----------
    cells : iterable of str or float
        The cells to examine.
    """
    marks: set[DecimalMark] = set()
    for cell in set(cells):
        if isinstance(cell, str) and ("." in cell or "," in cell):
            text = _normalize_number(cell)
            with_point, with_comma = _parse_with_mark(text, "."), _parse_with_mark(text, ",")
            if (with_point is None) != (with_comma is None):
                marks.add("," if with_point is None else ".")
    return marks


def _normalize_number(text: str) -> str:
    text = text.removeprefix("'").translate(_ASCII_SIGNS)
    return re.sub(r"[\s'’]", "", text) if _SPACE_GROUPED_NUMBER.fullmatch(text) else text


def _parse_with_mark(text: str, decimal: DecimalMark) -> float | None:
    if _GROUPED_NUMBERS[decimal].fullmatch(text):
        text = text.replace("," if decimal == "." else ".", "")
    elif decimal == "," and "." in text:
        return None
    text = text.replace(decimal, ".")
    return float(text) if _PLAIN_NUMBER.fullmatch(text) else None
