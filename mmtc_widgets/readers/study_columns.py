"""Study columns: the values that are kept for each study beside its results."""

from collections.abc import Sequence
from math import isfinite

from mmtc_widgets.network.assembly import Entry
from mmtc_widgets.network.frames import ESCAPED_COLUMNS
from mmtc_widgets.network.limits import check_count
from mmtc_widgets.network.messages import Message
from mmtc_widgets.network.study import RESERVED_COLUMNS, Value, normalize_column_value
from mmtc_widgets.network.validation import normalize_name
from mmtc_widgets.readers.cells import (
    Cell,
    UnsavedFormula,
    detect_decimal_marks,
    format_cell,
    is_missing,
    is_number,
    parse_number,
)
from mmtc_widgets.readers.role_table import RoleTable
from mmtc_widgets.readers.roles import KEEP

_UNESCAPED_NAMES = {header: name for name, header in ESCAPED_COLUMNS.items()}


def attach_study_columns(table: RoleTable, entries: list[Entry]) -> list[Entry]:
    """Put each study's kept columns on its first entry.

    A column whose numbers vary within a study is averaged only if the `columns` option keeps it,
    and is otherwise set aside. Texts that vary are joined.

    Parameters
    ----------
    table : RoleTable
        The roles of columns that are set aside are updated.
    entries : list of Entry
        The entries that the layout has read.
    """
    assignment = table.assignment
    indices = [j for j in assignment.find("keep") if not table.table.is_empty(j)]
    check_count("study columns", len(indices))
    columns: dict[str, list[tuple[str, Value]]] = {}
    varying = []
    for j in indices:
        values_by_study: dict[str, dict[Value, None]] = {}
        for study, value in zip(table.studies, _parse_column(table, j), strict=True):
            if value is not None:
                values_by_study.setdefault(study, {})[value] = None
        header = table.table.headers[j]
        if any(len(values) > 1 for values in values_by_study.values()):
            if not table.table.is_numeric(j):
                table.parse_log.append(
                    f"“{header}” varies within studies; each keeps all its texts."
                )
            elif j in assignment.explicit_indices:
                table.notices.append(
                    f"“{header}” varies within studies; each keeps the mean of its distinct "
                    "numbers."
                )
            else:
                varying.append(j)
                continue
        name = f"{header} (file)" if normalize_name(header) in RESERVED_COLUMNS else header
        name = _UNESCAPED_NAMES.get(name, name)
        for study, values in values_by_study.items():
            columns.setdefault(study, []).append((name, _summarize_values(list(values))))
    reason = (
        t"whose numbers vary within a study. The role “{KEEP.wording}” stores each study's mean"
    )
    assignment.set_aside(varying, Message(reason))
    return [
        entry._replace(columns=tuple(columns.pop(entry.study))) if entry.study in columns else entry
        for entry in entries
    ]


def _parse_column(table: RoleTable, index: int) -> list[Value | None]:
    column = table.table.get_column(index)
    given = {c for c in column if not is_missing(c) and not isinstance(c, UnsavedFormula)}
    texts = [cell for cell in given if isinstance(cell, str)]
    has_codes = any(text.isdecimal() and text[0] == "0" and len(text) > 1 for text in texts)
    values: dict[Cell, Value | None]
    if has_codes or not all(map(is_number, given)):
        # In a column of text, "none" is a category and not a missing value.
        values = {c: format_cell(c) for c in set(column) if c in given or str(c).lower() == "none"}
    else:
        marks = detect_decimal_marks(given) or table.decimal_marks
        has_commas = marks == {","} or (not marks and table.table.separator == ";")
        decimal = table.decimal or ("," if has_commas else ".")
        values = {cell: normalize_column_value(parse_number(cell, decimal)) for cell in given}
    return [values.get(cell) for cell in column]


def _summarize_values(values: Sequence[Value]) -> Value:
    if len(values) == 1:
        return values[0]
    numbers = [value for value in values if not isinstance(value, str)]
    if numbers and isfinite(mean := sum(numbers) / len(numbers)):
        return mean
    return " / ".join(map(str, values))
