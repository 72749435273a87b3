"""Sources of tables: delimited text, WinBUGS data, Excel workbooks and DataFrames."""

import os
from pathlib import Path
from typing import IO

import pandas as pd

from mmtc_widgets.network.limits import MAX_BYTES, check_bytes
from mmtc_widgets.readers.options import ReadOptions
from mmtc_widgets.readers.sources.frame import convert_frame
from mmtc_widgets.readers.sources.text import parse_bytes, parse_text
from mmtc_widgets.readers.sources.workbook import is_workbook, read_workbook
from mmtc_widgets.readers.table import Table

type Source = str | bytes | os.PathLike[str] | IO[str] | IO[bytes] | pd.DataFrame


def load_tables(source: Source, options: ReadOptions, sheet_names: list[str]) -> list[Table]:
    """Load the table of a source, or one table for each selected sheet of a workbook.

    Parameters
    ----------
    source : path, file object, bytes, str or DataFrame
        A string that has a line break is the table itself; any other is a path.
    options : ReadOptions
        `sheet`, `separator` and `encoding` are used.
    sheet_names : list of str
        Receives the names of a workbook's sheets, even if loading then fails.
    """
    if isinstance(source, pd.DataFrame):
        return [convert_frame(source)]
    content = _read_content(source)
    check_bytes(len(content))
    if not content:
        content = ""
    if isinstance(content, str):
        return [parse_text(content, options.get("separator"))]
    if is_workbook(content):
        return read_workbook(content, options.get("sheet"), sheet_names)
    return [parse_bytes(content, options.get("encoding"), options.get("separator"))]


def _read_content(source: object) -> str | bytes:
    if isinstance(source, bytes | bytearray | memoryview):
        return bytes(source)
    if isinstance(source, str) and ("\n" in source or "\r" in source or not source.strip()):
        return source
    if isinstance(source, str | os.PathLike):
        with Path(source).expanduser().open("rb") as file:
            return file.read(MAX_BYTES + 1)
    if hasattr(source, "read"):
        content: str | bytes = source.read(MAX_BYTES + 1)
        return content
    raise TypeError(
        f"source must be a path, a file, a DataFrame, bytes or text, not {type(source).__name__}."
    )
