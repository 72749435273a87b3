"""Access to a table's columns by role, with strict parsing of numbers."""

from itertools import pairwise

from mmtc_widgets.network.errors import Answer, Problem, quote_names
from mmtc_widgets.network.validation import UNREADABLE
from mmtc_widgets.readers.assignment import RoleAssignment
from mmtc_widgets.readers.cells import (
    AmbiguousNumberError,
    Cell,
    DecimalMark,
    Percentage,
    UnsavedFormula,
    detect_decimal_marks,
    format_cell,
    is_missing,
    parse_number,
)
from mmtc_widgets.readers.headers import is_dose_header
from mmtc_widgets.readers.roles import DEFAULT_OUTCOME, OUTCOME, RESULT_FIELDS, TREATMENT, Arm, Role

_NUMERIC_FIELDS = (*RESULT_FIELDS, "covariance", "correlation", "arms")
_COUNT_FIELDS = ("events", "non_events", "n")
_DECIMAL_ANSWERS = (
    Answer("Decimal point: 1,234.5", {"decimal": "."}),
    Answer("Decimal comma: 1.234,5", {"decimal": ","}),
)


class RoleTable:
    """A table whose roles are settled. Layouts read from it, and record problems in it.

    Parameters
    ----------
    assignment : RoleAssignment
        The table and its roles.
    decimal : {".", ","} or None
        The `decimal` option.
    default_outcome : str or None
        The name of an outcome that the table does not name.
    location_prefix : str
        Text before each row number, which names the sheet where several are read.

    Attributes
    ----------
    studies : list of str
        Each row's study; `study_names.assign_study_names` sets it.
    used_indices : set of int
        The columns that have been read.
    """

    def __init__(
        self,
        assignment: RoleAssignment,
        decimal: DecimalMark | None,
        default_outcome: str | None = None,
        location_prefix: str = "",
    ) -> None:
        self.assignment, self.table, self.roles = assignment, assignment.table, assignment.roles
        self.problems: list[Problem] = []
        self.parse_log: list[str] = []
        self.notices = assignment.notices
        self.locations = [f"{location_prefix}row {number}" for number, _ in self.table.rows]
        self.studies = [""] * len(self.locations)
        self.used_indices: set[int] = set()
        self.decimal = decimal
        self.decimal_marks = detect_decimal_marks(
            cell for j in assignment.find(*_NUMERIC_FIELDS) for cell in self.table.get_column(j)
        )
        self._default_outcome = default_outcome or DEFAULT_OUTCOME
        self._indices = {role: j for j, role in enumerate(self.roles)}
        self._numbers: dict[Role, list[float | None]] = {}
        self._outcomes: list[str] | None = None
        if decimal == "," or self.decimal_marks == {","}:
            self.parse_log.append("Numbers have decimal commas.")

    def __len__(self) -> int:
        """Return the number of rows."""
        return len(self.locations)

    def __contains__(self, role: Role) -> bool:
        """Return whether a column has the role."""
        return role in self._indices

    def get_header(self, role: Role) -> str:
        """Return the header of the column that has a role.

        Parameters
        ----------
        role : Role
            The column's role.
        """
        return self.table.headers[self._indices[role]]

    def get_cells(self, role: Role) -> list[Cell]:
        """Return the cells of a role's column, or empty cells if there is none.

        Parameters
        ----------
        role : Role
            The column's role.
        """
        if role not in self:
            return [""] * len(self)
        self.used_indices.add(self._indices[role])
        return self.table.get_column(self._indices[role])

    def get_cell(self, role: Role, row: int) -> Cell:
        """Return one cell of a role's column.

        Parameters
        ----------
        role : Role
            The column's role.
        row : int
            The row index.
        """
        return self.table.rows[row][1][self._indices[role]]

    def get_texts(self, role: Role) -> list[str]:
        """Return the cells of a role's column as text.

        Parameters
        ----------
        role : Role
            The column's role.
        """
        return [format_cell(cell) for cell in self.get_cells(role)]

    def get_numbers(self, role: Role) -> list[float | None]:
        """Return a role's numbers. An invalid cell records a problem, and gives `UNREADABLE`.

        Parameters
        ----------
        role : Role
            The column's role.
        """
        if role not in self:
            return [None] * len(self)
        if role not in self._numbers:
            decimal = self._choose_decimal_mark(role)
            self._numbers[role] = [
                self._parse_cell(cell, decimal, role, row)
                for row, cell in enumerate(self.get_cells(role))
            ]
        return self._numbers[role]

    def get_treatments(self, arm: Arm) -> list[str]:
        """Return each row's treatment in one arm, from its column or else from the arm itself.

        Parameters
        ----------
        arm : int or str or None
            None for a table with one row per arm.
        """
        if arm is None and self.roles.count(TREATMENT) > 1:
            return self._join_treatment_columns()
        if (role := Role("treatment", arm)) in self or arm is None:
            return self.get_texts(role)
        return [arm if isinstance(arm, str) else f"Group {arm}"] * len(self)

    def get_outcomes(self, label: str | None) -> list[str]:
        """Return each row's outcome.

        Parameters
        ----------
        label : str or None
            The outcome that a column's role names, if any.
        """
        if OUTCOME not in self:
            return [label or self._default_outcome] * len(self)
        if self._outcomes is None:
            self.used_indices.add(self._indices[OUTCOME])
            self._outcomes = self.fill_down(self._indices[OUTCOME])
        return [f"{label} ({name})" for name in self._outcomes] if label else self._outcomes

    def fill_down(self, index: int) -> list[str]:
        """Return a column of names, where a table gives each only on the first of its rows.

        Parameters
        ----------
        index : int
            The column index.
        """
        names = self.table.get_texts(index)
        has_repeats = any(name and name == following for name, following in pairwise(names))
        is_row_a_study = self.assignment.treatment_arms or self.assignment.estimate_arms
        if "" in names and names[0] and not has_repeats and not is_row_a_study:
            header = self.table.headers[index]
            # If every name heads a block of empty cells, that is the layout and no assumption.
            if any(name and following for name, following in pairwise([*names, "end"])):
                self.notices.append(f"Assumed: an empty “{header}” continues the row above.")
            else:
                self.parse_log.append(f"An empty “{header}” continues the row above.")
            for row in range(1, len(names)):
                names[row] = names[row] or names[row - 1]
        return names

    def add_problem(self, row: int, message: str) -> None:
        """Record a problem in one row.

        Parameters
        ----------
        row : int
            The row index.
        message : str
            The problem and its remedy.
        """
        self.problems.append(Problem(message, self.locations[row], study=self.studies[row]))

    def _join_treatment_columns(self) -> list[str]:
        """Join columns such as a drug and its dose. A missing dose, or one of 0, is left out."""
        indices = [j for j, role in enumerate(self.roles) if role == TREATMENT]
        indices.sort(key=lambda j: is_dose_header(self.table.headers[j]))
        self.used_indices.update(indices)
        return [
            " ".join([name, *(p for p in parts if not is_missing(p) and p != "0")]) if name else ""
            for name, *parts in zip(*map(self.table.get_texts, indices), strict=True)
        ]

    def _choose_decimal_mark(self, role: Role) -> DecimalMark | None:
        """Return the mark for ambiguous numbers in a column, or None if only the user can say."""
        if self.decimal:
            return self.decimal
        if len(self.decimal_marks) == 1:
            return next(iter(self.decimal_marks))
        if not self.decimal_marks and self.table.separator == ",":
            return "."
        has_commas = any(isinstance(cell, str) and "," in cell for cell in self.get_cells(role))
        is_count = role.field in _COUNT_FIELDS
        return None if is_count or has_commas or self.table.separator == ";" else "."

    def _parse_cell(
        self, cell: Cell, decimal: DecimalMark | None, role: Role, row: int
    ) -> float | None:
        option, answers = None, tuple[Answer, ...]()
        if isinstance(cell, Percentage) and role.field in _COUNT_FIELDS:
            cell = f"{100 * cell:g}%"
            fault = (
                "is formatted as a percentage. Give the number of people, formatted as a number."
            )
        else:
            try:
                return parse_number(cell, decimal)
            except AmbiguousNumberError:
                option, answers = "decimal", _DECIMAL_ANSWERS
                fault = (
                    "could be a decimal or a number of thousands. Write it without a thousands "
                    "separator, or state the decimal mark."
                )
            except ValueError:
                fault = "is not a number. Write one plain number, or NR if it was not reported."
                if not any(character.isdigit() for character in str(cell)):
                    option = "missing_values"
                    answers = (Answer(f"“{cell}” means not reported", {option: [cell]}),)
        if not isinstance(cell, UnsavedFormula):  # These are reported for every role at once.
            message = f"{quote_names([cell])} in the column “{self.get_header(role)}” {fault}"
            location, study = self.locations[row], self.studies[row]
            self.problems.append(Problem(message, location, option, study, answers))
        return UNREADABLE
