"""The orders in which the rows of Liu's Table 3 can be read, and how well each matches our fits."""

from collections.abc import Mapping
from itertools import permutations, product

import numpy as np
import pandas as pd

from mmtc_widgets.array_types import Floats, Indices
from mmtc_widgets.model.errors import validate_choice
from mmtc_widgets.tables import Call, Column, Result, create_result, get_provenance
from mmtc_widgets.tutorial.agreement import agreement
from mmtc_widgets.tutorial.liu_alcohol import (
    DRUGS,
    LABELLED_EFFECTS,
    OUTCOMES,
    TABLE_3,
    Effect,
    build_variance_figures,
    report_if_simulated,
)
lazy from mmtc_widgets.results import Fit

# The drugs keep the paper's order. The rows are grouped by outcome, as labelled, or by drug.
ORDERINGS: dict[str, tuple[Effect, ...]] = {
    f"by outcome: {', '.join(outcomes)}": tuple(
        Effect(drug, outcome) for outcome, drug in product(outcomes, DRUGS)
    )
    for outcomes in permutations(OUTCOMES)
} | {
    f"by drug: {', '.join(outcomes)}": tuple(Effect(*pair) for pair in product(DRUGS, outcomes))
    for outcomes in permutations(OUTCOMES)
}
SELECTION_NOTE = "This order of Table 3's rows was chosen after seeing our fit."


def compare_orderings(fits: Mapping[int, Fit]) -> Result | None:
    """Score each of `ORDERINGS` against our variances, best first; None for simulated trials.

    Parameters
    ----------
    fits : mapping of int to Fit
        `liu-mmtc` fits, by the Wishart prior's degrees of freedom, which are keys of `TABLE_3`.
    """
    if any(map(report_if_simulated, _validate_fits(fits).values())):
        return None
    figures = [list(build_variance_figures(fit, df)) for df, fit in fits.items()]
    paper = np.array([[float(figure.paper) for figure in column] for column in figures]).T
    ours = np.array([[figure.ours for figure in column] for column in figures]).T
    scores = score_orderings(paper, ours)
    correlations = _correlate_rows(paper, ours, np.array(list(permutations(range(len(ours))))))
    match_count = (correlations >= scores["correlation"].max() - 1e-12).sum()
    posteriors = {df: fit.posterior for df, fit in fits.items()}
    return create_result(
        scores,
        title="Orderings of Table 3",
        layout=[
            Column("ordering"),
            Column("correlation", format="{:.3f}".format),
            Column("gap_percent", "Mean gap, %"),
            Column("as_labelled"),
        ],
        call=Call.to_function("tutorial.liu_orderings.compare_orderings", posteriors),
        notes=[
            "The correlation is that of the log variances, centred within each column. "
            "The gap is the mean distance of ours from the paper's, in percent.",
            f"Of all {len(correlations):,} ways to shuffle the nine rows, the number that "
            f"correlate as well as the first here, itself included, is {match_count}.",
        ],
    )


def score_orderings(paper: Floats, ours: Floats) -> pd.DataFrame:
    """Compute the `correlation` and `gap_percent` of each of `ORDERINGS`, best first.

    Parameters
    ----------
    paper : ndarray, shape (row, prior)
        The variances as printed.
    ours : ndarray, shape (row, prior)
        Our variances, in the order of `LABELLED_EFFECTS`.
    """
    indices = np.array([list(map(LABELLED_EFFECTS.index, each)) for each in ORDERINGS.values()])
    scores = pd.DataFrame(
        {
            "correlation": _correlate_rows(paper, ours, indices),
            "gap_percent": 100 * np.abs(ours[indices] / paper - 1).mean(axis=(1, 2)),
            "as_labelled": [each == LABELLED_EFFECTS for each in ORDERINGS.values()],
        },
        index=pd.Index(list(ORDERINGS), name="ordering"),
    )
    return scores.sort_values("correlation", ascending=False)


def compare_variances(fits: Mapping[int, Fit], ordering: str) -> Result | None:
    """Tabulate Table 3's variances, read in one order, beside ours; None for simulated trials.

    Parameters
    ----------
    fits : mapping of int to Fit
        As for `compare_orderings`.
    ordering : str
        A key of `ORDERINGS`.
    """
    validate_choice("ordering", ordering, ORDERINGS)
    if any(map(report_if_simulated, _validate_fits(fits).values())):
        return None
    effects = ORDERINGS[ordering]
    return agreement(
        (figure for df, fit in fits.items() for figure in build_variance_figures(fit, df, effects)),
        [] if effects == LABELLED_EFFECTS else [SELECTION_NOTE],
        get_provenance(*(fit.posterior for fit in fits.values())),
    )


def _validate_fits(fits: Mapping[int, Fit]) -> Mapping[int, Fit]:
    if not fits or not fits.keys() <= TABLE_3.keys():
        raise ValueError(
            f"The keys of fits must be degrees of freedom among {list(TABLE_3)}, not {list(fits)}."
        )
    return fits


def _correlate_rows(paper: Floats, ours: Floats, orders: Indices) -> Floats:
    """Correlate the column-centred logs of `paper` and `ours[order]`, for each row of `orders`."""
    first, second = (np.log(each) - np.log(each).mean(axis=0) for each in (paper, ours))
    products = first @ second.T / (np.linalg.norm(first) * np.linalg.norm(second))
    return np.asarray(products[np.arange(len(products)), orders].sum(axis=1))
