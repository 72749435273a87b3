"""What the exports of RevMan 5 and RevMan Web share: analyses of two groups, in comparisons."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from mmtc_widgets.readers.assignment import LayoutMatch
from mmtc_widgets.readers.cells import Cell
from mmtc_widgets.readers.headers import normalize_header
from mmtc_widgets.readers.roles import (
    CONTROL_ARM,
    IGNORE,
    KEEP,
    OUTCOME,
    TREATMENT_ARM,
    Role,
    RoleMap,
)
from mmtc_widgets.readers.sources.header_rows import make_headers_unique
from mmtc_widgets.readers.table import Table

_GENERIC_LABELS = ("", "experimental", "treatment", "intervention")


class StudyRow(NamedTuple):
    """One study's row in an analysis, with what the export says about it elsewhere.

    `effect` and `se` are on the additive scale, and empty if the row has the groups' own results.
    """

    number: int
    cells: list[Cell]
    comparison: str
    analysis: str
    analysis_name: str
    subgroup: str = ""
    labels: tuple[str, str] = ("", "")
    effect: Cell = ""
    se: Cell = ""
    measure: str = ""


def build_match(table: Table, rows: Sequence[StudyRow], roles: Mapping[str, Role]) -> LayoutMatch:
    """Build a table of the study rows, with their outcome, treatments and effect appended.

    Parameters
    ----------
    table : Table
        The export.
    rows : sequence of StudyRow
        Its study rows.
    roles : mapping of str to Role
        The roles of the export's columns, by normalized header. The others are ignored.
    """
    appended: list[tuple[str, Role, list[Cell]]] = [
        ("Outcome", OUTCOME, [*_name_outcomes(rows)]),
        ("Subgroup name", KEEP, [row.subgroup for row in rows]),
        ("Effect", Role("difference"), [row.effect for row in rows]),
        ("SE of effect", Role("se"), [row.se for row in rows]),
        ("Measure", Role("measure"), [row.measure for row in rows]),
    ]
    if any(any(row.labels) for row in rows):
        appended += [
            (arm, Role("treatment", arm), [row.labels[k] or arm for row in rows])
            for k, arm in enumerate((TREATMENT_ARM, CONTROL_ARM))
        ]
    appended = [column for column in appended if any(cell != "" for cell in column[2])]
    restructured = replace(
        table,
        headers=make_headers_unique([*table.headers, *(header for header, _, _ in appended)]),
        rows=[
            (row.number, row.cells + [cells[i] for _, _, cells in appended])
            for i, row in enumerate(rows)
        ],
    )
    all_roles = [roles.get(normalize_header(header), IGNORE) for header in table.headers]
    all_roles += [role for _, role, _ in appended]
    # Kept columns are left to inference, which checks them for repeated studies.
    fixed: RoleMap = {
        j: IGNORE if restructured.is_empty(j) else role
        for j, role in enumerate(all_roles)
        if role != KEEP
    }
    restructured.parse_log.append(
        "A RevMan export; its totals, weights and pooled effects are not read."
    )
    return LayoutMatch(restructured, fixed)


def _name_outcomes(rows: Sequence[StudyRow]) -> list[str]:
    """Name each row's outcome, so that analyses are pooled only if their treatments are named."""
    analyses: dict[str, dict[str, set[str]]] = {}
    for row in rows:
        analyses.setdefault(row.analysis_name, {}).setdefault(row.comparison, set()).add(
            row.analysis
        )
    has_comparisons = len({row.comparison for row in rows}) > 1
    names = []
    for row in rows:
        is_generic = has_comparisons and normalize_header(row.labels[0]) in _GENERIC_LABELS
        is_repeated = len(analyses[row.analysis_name][row.comparison]) > 1
        prefix = f"{row.comparison}.{row.analysis} " * (is_generic or is_repeated)
        names.append(prefix + row.analysis_name)
    return names
