"""Location of a table's header, which may follow a title and may span two rows."""

from collections import Counter
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

from mmtc_widgets.network.limits import MAX_COLUMNS
from mmtc_widgets.readers.cells import format_cell, is_number
from mmtc_widgets.readers.headers import match_header, split_arm_number, split_field
from mmtc_widgets.readers.roles import RESULT_FIELDS, Role
from mmtc_widgets.readers.table import Row

# The header must be among this many non-empty rows at the top.
HEADER_SEARCH_ROWS = 50
_HEADER_SEARCH_COLUMNS = 60
# A title or a data row can match one or two conventional headers by chance.
MIN_RECOGNISED_HEADERS = 3
UNNAMED_HEADER_PREFIX = "(column "


class Header(NamedTuple):
    """A table's header: the indices of its first and last rows, and its cells as text."""

    first_index: int
    last_index: int
    names: list[str]


def count_recognised_headers(names: Sequence[str]) -> int:
    """Count the distinct roles that a row's cells name.

    Parameters
    ----------
    names : sequence of str
        The cells of a possible header row.
    """
    roles = {match_header(name) or split_field(split_arm_number(name)[0]) for name in names}
    return len(roles - {None})


def find_header(rows: Sequence[Row]) -> Header:
    """Find the header among the first rows of a source.

    Parameters
    ----------
    rows : sequence of Row
        The non-empty rows; there must be at least one.
    """
    rows = rows[:HEADER_SEARCH_ROWS]
    texts = [[format_cell(cell) for cell in cells] for _, cells in rows]
    index = _find_header_index(rows, texts)
    for upper in (index, index - 1):
        if 0 <= upper < len(rows) - 1 and _is_two_row_header(texts[upper], texts[upper + 1]):
            return Header(upper, upper + 1, _join_header_rows(texts[upper], texts[upper + 1]))
    return Header(index, index, texts[index])


def make_headers_unique(headers: Sequence[str]) -> list[str]:
    """Append the column number to each header that is empty or repeated.

    Parameters
    ----------
    headers : sequence of str
        The header cells.
    """
    names: dict[str, None] = {}
    for number, header in enumerate(headers, 1):
        name = " ".join(header.split())
        name = "" if name.startswith("Unnamed: ") else name
        if not name or name in names:
            name = f"{name} {UNNAMED_HEADER_PREFIX}{number})".strip()
        names[name] = None
    return list(names)


def _find_header_index(rows: Sequence[Row], texts: Sequence[list[str]]) -> int:
    """Rank rows by their recognised headers, then by the rows below whose numbers they label."""
    numeric_columns = [
        [j for j, cell in enumerate(cells[:_HEADER_SEARCH_COLUMNS]) if is_number(cell)]
        for _, cells in rows
    ]
    best_score, best_index = (0, 0), 0
    for i, cells in enumerate(texts):
        names = [name for name in cells[:MAX_COLUMNS] if name]
        if len(names) < 2 or 2 * len(numeric_columns[i]) > len(names):
            continue
        recognised_count = count_recognised_headers(names)
        if recognised_count < MIN_RECOGNISED_HEADERS:
            if numeric_columns[i]:
                continue
            recognised_count = 0
        # The first column may hold row names, which have no header.
        labelled_row_count = sum(
            bool(columns)
            and len(below) <= len(cells) + 1
            and all(j == 0 or (j < len(cells) and cells[j] != "") for j in columns)
            for below, columns in zip(texts[i + 1 :], numeric_columns[i + 1 :], strict=True)
        )
        if (score := (recognised_count, labelled_row_count * len(names))) > best_score:
            best_score, best_index = score, i
    return best_index


def _is_result_header(name: str) -> bool:
    return (role := match_header(name)) is not None and role.field in RESULT_FIELDS


def _is_two_row_header(upper: Sequence[str], lower: Sequence[str]) -> bool:
    """Return whether `upper` labels groups of the columns of `lower`."""
    if upper == lower or not any(upper[1:]) or any(map(is_number, lower)):
        return False
    names = [name for name in lower if name]
    has_repeats = len(set(names)) < len(names)
    if sum(map(_is_result_header, lower)) >= 2:
        has_gaps = any(
            match_header(above) and not below
            for above, below in zip_longest(upper, lower, fillvalue="")
        )
        return has_repeats or has_gaps
    # "Events" and "Total" above, with "Treatment" and "Control" under each.
    return has_repeats and sum(map(_is_result_header, upper)) >= 2 and not lower[0]


def _join_header_rows(upper: Sequence[str], lower: Sequence[str]) -> list[str]:
    """Prefix each lower cell with the upper cell that spans it, as a merged cell does."""
    counts = Counter(lower)
    # A single column of sizes is shared by all the groups.
    has_shared_size = sum(match_header(name) == Role("n") for name in lower) == 1
    names, group = [], ""
    for above, below in zip_longest(upper, lower, fillvalue=""):
        role = match_header(below)
        is_grouped = counts[below] > 1 or (
            role is not None
            and role.field in RESULT_FIELDS
            and (above or role.field != "n" or not has_shared_size)
        )
        group = above or group
        if below and is_grouped:
            names.append(f"{group} {below}".strip())
        else:
            names.append(below or above)
            group = group if below else ""
    return names
