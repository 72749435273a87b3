"""Tests on the values of columns, which tell apart roles that headers leave in doubt."""

from collections import Counter
from collections.abc import Hashable, Iterable, Sequence

from mmtc_widgets.readers.assignment import RoleAssignment
from mmtc_widgets.readers.cells import is_missing
from mmtc_widgets.readers.headers import (
    get_header_rank,
    is_covariate_header,
    is_identifier_header,
    is_non_count_header,
    is_year_header,
)
from mmtc_widgets.readers.roles import STUDY
from mmtc_widgets.readers.table import Table


def get_study_keys(assignment: RoleAssignment) -> list[str]:
    """Return each row's study cell, with empty cells filled from above.

    Parameters
    ----------
    assignment : RoleAssignment
        With no study column, each row has its own key.
    """
    table = assignment.table
    if STUDY not in assignment.roles:
        return [str(i) for i in range(len(table.rows))]
    indices = assignment.find("study")
    fixed = [j for j in indices if j in assignment.fixed_indices]
    indices = fixed or [min(indices, key=lambda j: get_header_rank(table.headers[j]))]
    keys = ["".join(cells) for cells in zip(*map(table.get_texts, indices), strict=True)]
    for i in range(1, len(keys)):
        keys[i] = keys[i] or keys[i - 1]
    return keys


def has_mostly_single_row_studies(assignment: RoleAssignment) -> bool:
    """Return whether most studies have one row, as they cannot with one row per arm.

    Parameters
    ----------
    assignment : RoleAssignment
        The table and its roles so far.
    """
    row_counts = Counter(get_study_keys(assignment)).values()
    return STUDY in assignment.roles and 2 * sum(n == 1 for n in row_counts) > len(row_counts)


def is_function_of(keys: Iterable[Hashable], values: Iterable[Hashable]) -> bool:
    """Return whether rows with the same key have the same value, ignoring None and "".

    Parameters
    ----------
    keys, values : iterable
        One item per row.
    """
    first_values: dict[Hashable, Hashable] = {}
    return all(
        value in (None, "") or first_values.setdefault(key, value) == value
        for key, value in zip(keys, values, strict=True)
    )


def is_one_to_one(first: Sequence[str], second: Sequence[str]) -> bool:
    """Return whether two columns correspond, as names and their codes do.

    Parameters
    ----------
    first, second : sequence of str
        The cells of the columns.
    """
    pairs = {
        (a, b) for a, b in zip(first, second, strict=True) if not (is_missing(a) and is_missing(b))
    }
    return len(pairs) == len({a for a, _ in pairs}) == len({b for _, b in pairs})


def is_row_counter(table: Table, index: int) -> bool:
    """Return whether a column numbers the rows consecutively from 0 or 1.

    Parameters
    ----------
    table : Table
        The table.
    index : int
        The column index.
    """
    numbers = table.get_numbers(index)
    return any(numbers == list(range(start, start + len(numbers))) for start in (0, 1))


def is_arm_index(assignment: RoleAssignment, index: int) -> bool:
    """Return whether a column numbers the arms of every study consecutively from 0 or 1.

    Parameters
    ----------
    assignment : RoleAssignment
        The table and its roles so far.
    index : int
        The column index.
    """
    numbers_by_study: dict[str, set[float | None]] = {}
    numbers = assignment.table.get_numbers(index)
    for study, number in zip(get_study_keys(assignment), numbers, strict=True):
        numbers_by_study.setdefault(study, set()).add(number)
    return any(
        all(found == set(range(start, start + len(found))) for found in numbers_by_study.values())
        for start in (0, 1)
    )


def is_possible_count(assignment: RoleAssignment, index: int) -> bool:
    """Return whether a column could hold events: whole numbers from 0 to the arm's size.

    Parameters
    ----------
    assignment : RoleAssignment
        The table and its roles so far.
    index : int
        The column index.
    """
    table, stem = assignment.table, assignment.stems[index]
    if is_covariate_header(stem) or is_year_header(stem) or is_identifier_header(stem):
        return False
    if is_non_count_header(stem):
        return False
    counts = table.get_numbers(index)
    given = [count for count in counts if count is not None]
    if not given or not all(count >= 0 and count.is_integer() for count in given):
        return False
    if assignment.find("exposure"):
        return True  # Events in person-time may recur, and so exceed the arm's size.
    size_columns = [
        table.get_numbers(j)
        for j in assignment.find("n")
        if assignment.roles[j].arm in (assignment.arms[index], None)
    ]
    # One typing error must not hide a column of counts.
    return not size_columns or any(
        sum(c is not None and n is not None and c > n for c, n in zip(counts, sizes, strict=True))
        <= len(given) // 10
        for sizes in size_columns
    )
