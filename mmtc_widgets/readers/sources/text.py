"""Delimited text and WinBUGS data tables."""

import csv
import io
import re
from collections.abc import Iterable, Iterator

lazy from bs4 import UnicodeDammit
lazy from clevercsv import Detector

from mmtc_widgets.network.errors import DataError
from mmtc_widgets.network.messages import Wording
from mmtc_widgets.readers.cells import normalize_text
from mmtc_widgets.readers.sources.body import SEPARATOR_NAMES, build_open_quote_problem, build_table
from mmtc_widgets.readers.table import Row, Table

_WINBUGS_HEADER = re.compile(r"^[ \t]*(\w+\[,? ?\d*\][ \t]+){2}", re.MULTILINE)
_SAMPLE_LENGTH = 20_000
# Names contain spaces, so a space is never a candidate. It applies where none of these does.
_DETECTED_SEPARATORS = [",", ";", "\t", "|"]
_END_OF_FILE_CHARACTER = "\x1a"


def parse_bytes(content: bytes, encoding: str | None, separator: str | None) -> Table:
    """Decode a text file and parse it as a table.

    Parameters
    ----------
    content : bytes
        The file's content.
    encoding : str or None
        By default a byte-order mark's encoding, else UTF-8, else Windows-1252.
    separator : str or None
        By default it is detected.
    """
    decoded = UnicodeDammit(
        content, [encoding] if encoding else [], user_encodings=["utf-8", "windows-1252"]
    )
    table = parse_text(decoded.unicode_markup or "", separator)
    table.encoding = decoded.original_encoding or ""
    table.parse_log.insert(0, f"Text in the encoding {table.encoding}.")
    return table


def parse_text(text: str, separator: str | None) -> Table:
    """Parse delimited text or a WinBUGS data table.

    Parameters
    ----------
    text : str
        The table's text.
    separator : str or None
        One character; a space stands for any run of whitespace. By default it is detected.
    """
    text = text.removeprefix("\ufeff").rstrip(_END_OF_FILE_CHARACTER)
    if "\x00" in text:
        raise DataError("This is not a table. Save the data as CSV (UTF-8), TSV or xlsx.")
    if text.lstrip().startswith("{"):
        loader = Wording(" or with mw.load", "")
        raise DataError(
            t"This is JSON, not a table. Open a saved .mmtc file in the Explorer{loader}, "
            t"and give trial data as CSV, TSV or xlsx."
        )
    sample = io.StringIO(text[:_SAMPLE_LENGTH], newline=None).read()
    if separator in (None, " ") and _WINBUGS_HEADER.search(sample):
        return build_table(_split_winbugs_rows(text), " ", "A WinBUGS table.")
    if separator is None:
        dialect = Detector().detect(sample, delimiters=_DETECTED_SEPARATORS)
        separator = str(dialect.delimiter) if dialect and dialect.delimiter else " "
    description = f"Columns are separated by {SEPARATOR_NAMES.get(separator, f'“{separator}”')}."
    return build_table(_split_delimited_rows(text, separator), separator, description)


def _split_delimited_rows(text: str, separator: str) -> Iterator[Row]:
    lines: Iterable[str] = io.StringIO(text, newline=None)
    if separator == " ":
        lines = (line.strip().replace("\t", " ") for line in lines)
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    number = 0
    try:
        for number, cells in enumerate(reader, 1):
            yield number, [*map(normalize_text, cells)]
    except csv.Error:
        raise DataError([build_open_quote_problem(number + 1)]) from None


def _split_winbugs_rows(text: str) -> Iterator[Row]:
    """Split on whitespace, and append the comment after "#" as the study's name."""
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        data, _, comment = line.partition("#")
        cells = re.sub(r",\s+(?=\d+\])", ",", data).split()
        if cells:
            is_header = _WINBUGS_HEADER.match(line)
            name = "study" if is_header else " ".join(comment.split()).lstrip("# ")
            yield number, [*cells] if cells[0].upper() == "END" else [*cells, name]
