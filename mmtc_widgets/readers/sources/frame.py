"""A DataFrame as a table."""

import pandas as pd

from mmtc_widgets.readers.cells import convert_to_cell
from mmtc_widgets.readers.sources.header_rows import make_headers_unique
from mmtc_widgets.readers.sources.rows import check_table_size, filter_empty_rows
from mmtc_widgets.readers.table import Table


def convert_frame(frame: pd.DataFrame) -> Table:
    """Convert a DataFrame to a table whose rows are numbered by its index.

    Parameters
    ----------
    frame : DataFrame
        A named index becomes a column. The levels of MultiIndex columns are joined.
    """
    check_table_size(*frame.shape, frame.size)
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    row_numbers = frame.index if frame.index.dtype.kind == "i" else range(len(frame))
    values = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    rows = zip(row_numbers, ([*map(convert_to_cell, row)] for row in values), strict=True)
    return Table(
        make_headers_unique([_join_levels(label) for label in frame.columns]),
        list(filter_empty_rows(rows)),
        is_frame=True,
        parse_log=["A DataFrame; rows are numbered by its index."],
    )


def _join_levels(label: object) -> str:
    levels = map(str, label if isinstance(label, tuple) else [label])
    return " ".join(level for level in levels if not level.startswith("Unnamed: "))
