"""Columns that hold several numbers in each cell, such as "0.70 (0.55 to 0.89)" or "12/100"."""

import re
from dataclasses import replace
from typing import NamedTuple

from mmtc_widgets.network.errors import quote_names
from mmtc_widgets.readers.cells import Cell, is_missing
from mmtc_widgets.readers.headers import match_header, normalize_header, split_field, strip_label
from mmtc_widgets.readers.sources.header_rows import make_headers_unique
from mmtc_widgets.readers.table import Table

_NUMBER = r"([-−–+]?\d*[.,·]?\d+)"
# After a comma a space is required, so that a decimal comma is never taken for the separator.
_RANGE = rf"{_NUMBER}\s*(?:to|;|,\s|[-–—])\s*{_NUMBER}"
_INTERVAL_HEADER = re.compile(
    r"[(\[]?\s*(?:(\d\d(?:\.\d+)?)\s*%\s*)?(?<![a-z])Cr?I\b\s*[)\]]?", re.IGNORECASE
)
_FRACTION_HEADER = re.compile(r"(?<![a-z])(?:n|r|events?)\s*/\s*(?:n|total)\b", re.IGNORECASE)
_MEAN_HEADER = re.compile(
    r"\bmean\s*(?:[(±]|\+/-)\s*((?:sd|sem?)(?:\s*/\s*(?:sd|sem?))?)\b\)?", re.IGNORECASE
)
_COUNT_HEADER = re.compile(r"(?:(?<![a-z])(?:n|no\.?)\s*)?\(%\)", re.IGNORECASE)
_COMPARISON_HEADERS = ("comparison", "comparisons", "contrast")
_VERSUS = r"\s(?:vs?\.?|versus)\s"
_COMPARISON = re.compile(rf"(?!.*{_VERSUS}.*{_VERSUS})(.*\S)\s*{_VERSUS}\s*(\S.*)", re.IGNORECASE)
# Bounds the cost of that pattern.
_MAX_COMPARISON_LENGTH = 200
_COUNT_WITH_PERCENTAGE = re.compile(r"(\d[\d,.]*)\s*\([\d.,·]+\s*%?\)")
_ESTIMATE_WITH_INTERVAL = re.compile(rf"{_NUMBER}\s*[(\[]\s*{_RANGE}\s*[)\]]")
_INTERVAL = re.compile(rf"[(\[]?\s*{_RANGE}\s*[)\]]?")
_FRACTION = re.compile(rf"{_NUMBER}\s*/\s*{_NUMBER}(?:\s*\([\d.,]+\s*%?\))?")
_MEAN_WITH_SPREAD = re.compile(rf"{_NUMBER}\s*(?:[(±]|\+/-)\s*{_NUMBER}\)?")


class _Split(NamedTuple):
    """The pattern of a column's cells, and a header for each of its groups."""

    pattern: re.Pattern[str]
    headers: list[str]


def split_compound_columns(table: Table) -> Table:
    """Replace each column whose header announces several numbers by one column per number.

    A cell that does not match stays whole in the first of them, where it is reported.

    Parameters
    ----------
    table : Table
        The table. It is returned itself if it has no such column.
    """
    splits = {j: split for j in range(len(table.headers)) if (split := _find_split(table, j))}
    if not splits:
        return table
    headers = [
        h
        for j, header in enumerate(table.headers)
        for h in (splits[j].headers if j in splits else [header])
    ]
    rows = [
        (
            number,
            [part for j, cell in enumerate(cells) for part in _split_cell(cell, splits.get(j))],
        )
        for number, cells in table.rows
    ]
    log = [f"“{table.headers[j]}” is read as {quote_names(s.headers)}." for j, s in splits.items()]
    return replace(
        table, headers=make_headers_unique(headers), rows=rows, parse_log=table.parse_log + log
    )


def _find_split(table: Table, index: int) -> _Split | None:
    header = table.headers[index]
    candidates = []
    if match := _INTERVAL_HEADER.search(header):
        stem = strip_label(header.replace(match[0], " "))
        label = (split_field(stem) or ("", stem))[1]
        level = f" {match[1]}%" if match[1] else ""
        limits = [f"{label} {side}{level}".strip() for side in ("lower", "upper")]
        candidates += [_Split(_ESTIMATE_WITH_INTERVAL, [stem, *limits]), _Split(_INTERVAL, limits)]
    elif match := _FRACTION_HEADER.search(header):
        label = strip_label(header.replace(match[0], " ").replace("(%)", ""))
        candidates.append(_Split(_FRACTION, [f"{label} {f}".strip() for f in ("events", "n")]))
    elif match := _MEAN_HEADER.search(header):
        label = strip_label(header.replace(match[0], " "))
        headers = [f"{label} {field}".strip() for field in ("mean", match[1])]
        candidates.append(_Split(_MEAN_WITH_SPREAD, headers))
    elif match := _COUNT_HEADER.search(header):
        label = strip_label(header.replace(match[0], " ")) or "events"
        candidates.append(_Split(_COUNT_WITH_PERCENTAGE, [label]))
    elif _is_comparison_column(table, index):
        candidates.append(_Split(_COMPARISON, ["treatment", "comparator"]))
    for split in candidates:
        if any(split.pattern.fullmatch(text) for text in table.get_texts(index)):
            return split
    return None


def _is_comparison_column(table: Table, index: int) -> bool:
    """Return whether cells such as "Aspirin vs Placebo" are the only names of the treatments."""
    if normalize_header(table.headers[index]) not in _COMPARISON_HEADERS:
        return False
    if any(role and role.field == "treatment" for role in map(match_header, table.headers)):
        return False
    texts = set(table.get_texts(index))
    return all(
        len(text) <= _MAX_COMPARISON_LENGTH and _COMPARISON.fullmatch(text) for text in texts
    )


def _split_cell(cell: Cell, split: _Split | None) -> list[Cell]:
    if split is None:
        return [cell]
    if match := isinstance(cell, str) and split.pattern.fullmatch(cell):
        return list(match.groups())
    return [cell, *[cell if is_missing(cell) else ""] * (len(split.headers) - 1)]
