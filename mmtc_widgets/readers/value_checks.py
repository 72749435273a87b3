"""Checks for cells that are valid numbers or names, but are unlikely to be what they seem."""

from collections import Counter

from mmtc_widgets.network.errors import Answer, Problem, quote_names
from mmtc_widgets.readers.assignment import RoleAssignment
from mmtc_widgets.readers.cells import Percentage, UnsavedFormula
from mmtc_widgets.readers.headers import is_non_count_header
from mmtc_widgets.readers.options import ReadOptions
from mmtc_widgets.readers.roles import IGNORE, RESULT_FIELDS

# Codes for a missing value in SPSS and Stata files.
_MISSING_VALUE_CODES = (999.0, 9999.0, -99.0, -999.0)
_FOOTNOTE_MARKS = "*†‡§¶ "


def check_values(assignment: RoleAssignment, options: ReadOptions) -> None:
    """Ask about formulas with no value, proportions given as counts, and missing-value codes.

    Parameters
    ----------
    assignment : RoleAssignment
        Receives the questions, and a notice for each treatment that has a footnote mark.
    options : ReadOptions
        `missing_values` is used.
    """
    _check_formulas(assignment)
    _check_proportions(assignment)
    _check_footnote_marks(assignment)
    if options.get("missing_values") is None:
        _check_missing_value_codes(assignment)


def _check_formulas(assignment: RoleAssignment) -> None:
    table = assignment.table
    for j, role in enumerate(assignment.roles if table.sheet else ()):
        rows = [(n, cells[j]) for n, cells in table.rows if isinstance(cells[j], UnsavedFormula)]
        if not rows or role == IGNORE:
            continue
        message = (
            f"The column “{table.headers[j]}” has {len(rows)} formula{'s' * (len(rows) > 1)} with "
            f"no saved value, such as {quote_names([rows[0][1]])}. Open the workbook in Excel or "
            "LibreOffice, and save it."
        )
        if role.field == "keep":
            assignment.notices.append(message)
        else:
            assignment.questions.append(Problem(message, f"row {rows[0][0]}"))


def _check_proportions(assignment: RoleAssignment) -> None:
    table = assignment.table
    for j in assignment.find("events"):
        counts = [count for count in table.get_numbers(j) if count]
        is_formatted = any(isinstance(cell, Percentage) for cell in table.get_column(j))
        is_proportion = len(counts) > 1 and 0 < min(counts) < 1 and max(counts) <= 1
        # Percent-formatted cells are refused one by one when they are parsed.
        if is_formatted or j in assignment.explicit_indices:
            continue
        header = assignment.quote_headers([j])
        if is_proportion:
            reason = f"Every value of {header} is between 0 and 1, like a proportion."
        elif is_non_count_header(table.headers[j]):
            reason = f"The header {header} names a percentage, a rate or a median, not a count."
        else:
            continue
        assignment.ask(
            f"{reason} Give the number of people with the event.",
            {"They are numbers of people": {j: assignment.roles[j]}},
        )


def _check_footnote_marks(assignment: RoleAssignment) -> None:
    """Report treatments that differ only in a footnote mark, such as "Placebo" and "Placebo*"."""
    names = {name for j in assignment.find("treatment") for name in assignment.table.get_texts(j)}
    for name in sorted(names):
        if (unmarked := name.rstrip(_FOOTNOTE_MARKS)) in names - {name, ""}:
            assignment.notices.append(
                f"Assumed: “{name}” and “{unmarked}” are different treatments. If the mark refers "
                "to a footnote, delete it or merge the two."
            )


def _check_missing_value_codes(assignment: RoleAssignment) -> None:
    """Ask about a code that fills an estimate and another field of the same arm and outcome."""
    table, roles = assignment.table, assignment.roles
    columns = {j: table.get_numbers(j) for j in assignment.find(*RESULT_FIELDS)}
    for code in _MISSING_VALUE_CODES:
        cell_counts = Counter(
            (row, *roles[j][1:])
            for j, numbers in columns.items()
            if code in numbers
            for row, number in enumerate(numbers)
            if number == code
        )
        if rows := [key[0] for key, count in cell_counts.items() if count > 1 or code < 0]:
            answers = (
                Answer(f"{code:g} means not reported", {"missing_values": [int(code)]}),
                Answer("It is a real value", {"missing_values": []}),
            )
            message = f"{code:g} looks like a code for a missing value. Is it one?"
            location = f"row {table.rows[min(rows)][0]}"
            assignment.questions.append(
                Problem(message, location, "missing_values", answers=answers)
            )
