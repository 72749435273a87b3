"""Known within-study correlations, from the covariance columns of a table of comparisons."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from math import isclose

from mmtc_widgets.network.validation import UNREADABLE
from mmtc_widgets.readers.estimates import Numbers
from mmtc_widgets.readers.role_table import RoleTable
from mmtc_widgets.readers.roles import OUTCOME_PAIR_SEPARATOR

type Correlation = tuple[str, str, float]

_VARIANCE_TOLERANCE = 1e-5


def read_correlations(
    table: RoleTable, errors_by_label: Mapping[str | None, Numbers]
) -> dict[str, tuple[Correlation, ...]]:
    """Read each study's correlations between outcomes.

    Parameters
    ----------
    table : RoleTable
        The table and its roles.
    errors_by_label : mapping
        The standard error in each row, by the outcome label of its column.
    """
    correlations: dict[str, list[Correlation]] = {}
    found = [*_read_pair_columns(table, errors_by_label)]
    if None in errors_by_label:
        found += _read_matrix_rows(table, errors_by_label[None])
    for row, correlation in found:
        if correlation[2] == correlation[2]:  # NaN stands for a cell that is already reported.
            correlations.setdefault(table.studies[row], []).append(correlation)
    if correlations:
        table.parse_log.append("The table gives known within-study correlations between outcomes.")
    return {study: tuple(values) for study, values in correlations.items()}


def _read_pair_columns(
    table: RoleTable, errors_by_label: Mapping[str | None, Numbers]
) -> Iterator[tuple[int, Correlation]]:
    """Read columns whose role names two outcomes, or the outcome to pair with the row's."""
    for role in table.roles:
        if role.field not in ("covariance", "correlation") or not role.outcome:
            continue
        first, _, second = role.outcome.partition(OUTCOME_PAIR_SEPARATOR)
        if first in errors_by_label and second in errors_by_label:
            for row, value in enumerate(table.get_numbers(role)):
                first_se, second_se = errors_by_label[first][row], errors_by_label[second][row]
                if value is not None and first_se and second_se:
                    scale = first_se * second_se if role.field == "covariance" else 1.0
                    yield row, (first, second, value / scale if scale else UNREADABLE)
        elif role.field == "correlation":
            outcomes = table.get_outcomes(None)
            for row, value in enumerate(table.get_numbers(role)):
                if value is not None:
                    yield row, (outcomes[row], role.outcome, value)


def _read_matrix_rows(table: RoleTable, errors: Numbers) -> Iterator[tuple[int, Correlation]]:
    """Read metafor's v1i, v2i, …: a row's covariance with its study's first, second, … row."""
    columns = {
        role.arm: table.get_numbers(role)
        for role in table.roles
        if role.field == "covariance" and isinstance(role.arm, int)
    }
    outcomes = table.get_outcomes(None)
    rows_by_study: dict[str, list[int]] = {}
    for row, study in enumerate(table.studies if columns else ()):
        rows_by_study.setdefault(study, []).append(row)
    for rows in rows_by_study.values():
        if len(rows) > len(columns):
            table.add_problem(
                rows[0],
                f"The study has {len(rows)} rows, but covariances for {len(columns)}. Add a column "
                "for each row.",
            )
            continue
        numbers = {
            row: _find_own_column(columns, row, errors[row]) or position
            for position, row in enumerate(rows, 1)
        }
        for first, second in combinations(rows, 2):
            covariance = columns[numbers[second]][first] if numbers[second] in columns else None
            scale = (errors[first] or 0) * (errors[second] or 0)
            if covariance is not None and scale and outcomes[first] != outcomes[second]:
                yield first, (outcomes[first], outcomes[second], covariance / scale)


def _find_own_column(columns: Mapping[int, Numbers], row: int, se: float | None) -> int | None:
    """Find the column that holds a row's own variance, so that the order of rows is irrelevant."""
    matches = [
        number
        for number, values in columns.items()
        if se and isclose(values[row] or 0, se * se, rel_tol=_VARIANCE_TOLERANCE)
    ]
    return matches[0] if len(matches) == 1 else None
