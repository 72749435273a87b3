"""Within-study correlations from participant-level data, by the methods of Achana et al. (2014)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
import pandas as pd

from mmtc_widgets.array_types import Floats
from mmtc_widgets.model.errors import validate_choice
from mmtc_widgets.model.pairs import PerPair
from mmtc_widgets.model.priors import Uniform
from mmtc_widgets.network import DataError
from mmtc_widgets.readers import Source, cells, inspect_data
from mmtc_widgets.readers.headers import match_header
from mmtc_widgets.readers.table import Table

_EVENT_WORDS = {"yes": 1.0, "y": 1.0, "true": 1.0, "no": 0.0, "n": 0.0, "false": 0.0}


@dataclass(frozen=True)
class WithinCorrelations:
    """Within-study correlations that were estimated from participants' records.

    Attributes
    ----------
    by_study : DataFrame
        Each study's estimate for each pair of outcomes.
    pooled : DataFrame
        The mean and SD of each pair's estimates.
    prior : PerPair
        Pass it as a model's `within`, or as the `strength` of a Gaussian copula.
    """

    by_study: pd.DataFrame
    pooled: pd.DataFrame
    prior: PerPair

    def _repr_html_(self) -> str:
        return self.pooled.to_html(index=False, float_format="{:.2f}".format)


def within_correlations(
    participants: Source,
    outcomes: Sequence[str] | None = None,
    *,
    method: str = "pearson",
    resamples: int = 2000,
    seed: int = 0,
) -> WithinCorrelations:
    """Estimate each pair's within-study correlation, and build a prior from it.

    The prior is uniform, with the mean of the studies' estimates and their SD, or the mean's
    standard error if that is larger.

    Parameters
    ----------
    participants : path, bytes or DataFrame
        A row for each person, and a column of 0 and 1 (or yes and no) for each outcome.
        Columns for study and treatment are used if present.
    outcomes : sequence of str, optional
        The columns to use. By default, all other columns of that kind.
    method : {"pearson", "bootstrap"}
        "pearson" correlates the events within arms. "bootstrap" resamples each arm and
        correlates the resulting log odds.
    resamples : int
        The number of bootstrap resamples.
    seed : int
        The random seed of the bootstrap.

    Returns
    -------
    WithinCorrelations
    """
    validate_choice("method", method, ("pearson", "bootstrap"))
    reading = inspect_data(participants)
    if reading.table is None:
        raise DataError(reading.problems)
    people, events = _parse_participants(reading.table, outcomes)
    rng, rows = np.random.default_rng(seed), []
    for first, second in combinations(events, 2):
        # Each arm's two-by-two table: neither, second only, first only, both.
        both = people.assign(cell=2 * events[first] + events[second]).dropna()
        tables = both.value_counts().unstack(fill_value=0).reindex(columns=range(4), fill_value=0)
        for study, arms in tables.groupby(level="study"):
            counts = arms.to_numpy(int)
            matrix = (
                _compute_scatter_matrix(counts)
                if method == "pearson"
                else _bootstrap_covariance(counts, resamples, rng)
            )
            if matrix[0, 0] > 1e-12 and matrix[1, 1] > 1e-12:
                correlation = matrix[0, 1] / np.sqrt(matrix[0, 0] * matrix[1, 1])
                rows.append((study, first, second, counts.sum(), correlation))
    by_study = pd.DataFrame(rows, columns=["study", "first", "second", "n", "correlation"])
    pooled, priors = [], {}
    for pair in combinations(events, 2):
        estimates = by_study[(by_study["first"] == pair[0]) & (by_study["second"] == pair[1])]
        if estimates.empty:
            raise DataError(
                f"No study has people who differ on both “{pair[0]}” and “{pair[1]}” within an "
                "arm, so their correlation cannot be estimated. Name the outcomes to use."
            )
        values, n = estimates["correlation"].to_numpy(), estimates["n"].to_numpy()
        error = np.sqrt(((1 - values**2) ** 2 / n).sum()) / len(values)
        mean, sd = values.mean(), max(values.std(ddof=len(values) > 1), error, 1e-3)
        pooled.append((*pair, len(values), mean, sd))
        low, high = Uniform.around(mean, sd).support
        priors[pair] = Uniform(max(low, -1), min(high, 1))
    columns = ["first", "second", "studies", "mean", "sd"]
    return WithinCorrelations(
        by_study, pd.DataFrame(pooled, columns=columns), PerPair.from_mapping(priors)
    )


def _parse_participants(
    table: Table, outcomes: Sequence[str] | None
) -> tuple[pd.DataFrame, dict[str, Floats]]:
    """Return each row's study and treatment, and its events by outcome."""
    people = pd.DataFrame("", index=range(len(table.rows)), columns=["study", "treatment"])
    events = {}
    for name in outcomes or ():
        validate_choice("column", name, table.headers)
    for j, header in enumerate(table.headers):
        column, role = table.get_column(j), match_header(header)
        if role is not None and role.field in people and header not in (outcomes or ()):
            people[role.field] = [cells.format_cell(cell) for cell in column]
        elif outcomes is None or header in outcomes:
            parsed = {cell: _parse_event(cell) for cell in set(column)}
            is_valid = [parsed[cell] is not None for cell in column]
            # A column that is mostly 0 and 1 is an outcome with a typo, not a covariate.
            if not all(is_valid) and (outcomes is not None or np.mean(is_valid) > 0.9):
                number, row = table.rows[is_valid.index(False)]
                raise DataError(
                    f"Row {number}: “{header}” is “{cells.format_cell(row[j])}”. "
                    "Write 1 or 0, yes or no, or leave it empty."
                )
            if all(is_valid) and not all(map(cells.is_missing, parsed)):
                events[header] = np.array([parsed[cell] for cell in column], float)
    if len(events) < 2:
        raise DataError(
            "A correlation needs two outcomes. Give a row for each person, and a column of 0 and "
            "1 (or yes and no) for each outcome."
        )
    return people, events


def _parse_event(cell: cells.Cell) -> float | None:
    """Return 1, 0, NaN for a missing value, or None for anything else."""
    if cells.is_missing(cell):
        return np.nan
    value = (
        cells.parse_number(cell, ".")
        if cells.is_number(cell)
        else _EVENT_WORDS.get(str(cell).casefold())
    )
    return value if value in (0, 1) else None


_CELL_EVENTS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])


def _compute_scatter_matrix(counts: Floats) -> Floats:
    """Compute sums of squares and products about each arm's own means."""
    centred = _CELL_EVENTS - (counts @ _CELL_EVENTS / counts.sum(1, keepdims=True))[:, None]
    return np.asarray(np.einsum("ac,aci,acj->ij", counts, centred, centred))


def _bootstrap_covariance(counts: Floats, resamples: int, rng: np.random.Generator) -> Floats:
    """Compute the covariance of the arms' log odds over resamples, summed as in a contrast."""
    n = counts.sum(1, keepdims=True)
    events = rng.multinomial(n[:, 0].astype(int), counts / n, (resamples, len(n))) @ _CELL_EVENTS
    log_odds = np.log(events + 0.5) - np.log(n - events + 0.5)
    log_odds -= log_odds.mean(0)
    return np.asarray(np.einsum("rai,raj->ij", log_odds, log_odds) / resamples)
