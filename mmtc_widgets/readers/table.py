"""A rectangular table of cells, whatever its source."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from mmtc_widgets.network.errors import Problem
from mmtc_widgets.readers.cells import (
    Cell,
    DecimalMark,
    convert_to_cell,
    detect_decimal_marks,
    format_cell,
    is_missing,
    parse_number_or_none,
)

# A row's number in the source, and its cells.
type Row = tuple[int, list[Cell]]


@dataclass
class Table:
    """Unique headers and rows of the same width. The rows must not change once a column is read.

    Attributes
    ----------
    headers : list of str
    rows : list of (int, list)
        Each row's number in the source, and its cells.
    separator : str
        The separator of delimited text; empty for other sources.
    encoding : str
        The encoding of text that was given as bytes.
    sheet : str
        The name of a workbook's sheet.
    is_frame : bool
        Whether it comes from a DataFrame, where an empty cell and "NA" are both NaN.
    parse_log, notices : list of str
        How the source was interpreted, and what was set aside.
    problems : list of Problem
        Rows that could not be split into cells.
    """

    headers: list[str]
    rows: list[Row]
    separator: str = ""
    encoding: str = ""
    sheet: str = ""
    is_frame: bool = False
    parse_log: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    _numbers: dict[int, list[float | None]] = field(default_factory=dict, init=False, repr=False)

    def get_column(self, index: int) -> list[Cell]:
        """Return a column's cells.

        Parameters
        ----------
        index : int
            The column index.
        """
        return [cells[index] for _, cells in self.rows]

    def get_texts(self, index: int) -> list[str]:
        """Return a column's cells as text.

        Parameters
        ----------
        index : int
            The column index.
        """
        return [format_cell(cells[index]) for _, cells in self.rows]

    def get_numbers(self, index: int) -> list[float | None]:
        """Return a column's numbers for role inference, with None for any other cell.

        Parameters
        ----------
        index : int
            The column index.
        """
        if index not in self._numbers:
            column = self.get_column(index)
            values = set(column)
            marks = detect_decimal_marks(values)
            mark = marks.pop() if len(marks) == 1 else self._default_decimal_mark
            parsed = {cell: parse_number_or_none(cell, mark) for cell in values}
            self._numbers[index] = [parsed[cell] for cell in column]
        return self._numbers[index]

    def is_empty(self, index: int) -> bool:
        """Return whether every value of a column is missing.

        Parameters
        ----------
        index : int
            The column index.
        """
        return all(is_missing(cells[index]) for _, cells in self.rows)

    def is_numeric(self, index: int) -> bool:
        """Return whether a column has numbers, and at least as many as it has texts.

        Parameters
        ----------
        index : int
            The column index.
        """
        number_count = len(self.rows) - self.get_numbers(index).count(None)
        cell_counts = Counter(self.get_column(index))
        value_count = sum(count for cell, count in cell_counts.items() if not is_missing(cell))
        return 0 < value_count <= 2 * number_count

    def is_text(self, index: int) -> bool:
        """Return whether a column has values, most of which are not numbers.

        Parameters
        ----------
        index : int
            The column index.
        """
        return not self.is_empty(index) and not self.is_numeric(index)

    def mark_missing(
        self, values: Sequence[str | float], skipped_indices: Collection[int], marker: str
    ) -> None:
        """Replace the given values by a missing-value marker, in place.

        Parameters
        ----------
        values : sequence of str or float
            Texts, matched without case, and numbers, matched by value.
        skipped_indices : collection of int
            The columns to leave unchanged.
        marker : str
            The text that replaces them.
        """

        def get_key(cell: Cell) -> Cell:
            number = parse_number_or_none(cell)
            return str(cell).casefold() if number is None else number

        keys = {get_key(convert_to_cell(value)) for value in values}
        for index in set(range(len(self.headers))) - set(skipped_indices):
            matches = {cell for cell in set(self.get_column(index)) if get_key(cell) in keys}
            for _, cells in self.rows if matches else ():
                if cells[index] in matches:
                    cells[index] = marker
        self._numbers.clear()

    @cached_property
    def _default_decimal_mark(self) -> DecimalMark:
        return "," if self.separator == ";" else "."
