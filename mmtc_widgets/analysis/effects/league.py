"""Every treatment against every other."""

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.effects.basis import label_basis
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL, get_name_index, summarize_draws
lazy from mmtc_widgets.inference.posterior import Posterior


def compute_league_effects(
    posterior: Posterior, outcome: str, upper_outcome: str | None, level: float
) -> pd.DataFrame:
    """Summarise the effects in a league table's cells.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    outcome : str
        The outcome of every cell, or with `upper_outcome` of those below the diagonal.
    upper_outcome : str or None
        The outcome of the cells above the diagonal.
    level : float
        The intervals' probability.

    Returns
    -------
    DataFrame
        Rows of `compute_pairwise_effects`, at most one for each ordered pair.
    """
    pairs = compute_pairwise_effects(posterior, outcome, level=level)
    if upper_outcome is None:
        return pairs
    upper_pairs = compute_pairwise_effects(posterior, upper_outcome, level=level)
    both = pd.concat([pairs, upper_pairs], ignore_index=True)
    indices = {name: index for index, name in enumerate(posterior.evidence.treatments)}
    is_below = both["treatment"].map(indices) > both["comparator"].map(indices)
    return both[is_below == (both["outcome"] == outcome)].reset_index(drop=True)


def compute_pairwise_effects(
    posterior: Posterior, outcome: str, *, level: float = DEFAULT_LEVEL
) -> pd.DataFrame:
    """Summarise the effect of each ordered pair of treatments that is estimable on one outcome.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    outcome : str
        The outcome's name.
    level : float
        The intervals' probability.

    Returns
    -------
    DataFrame
        The columns of `compute_effects`, sorted by treatment and comparator.
    """
    evidence = posterior.evidence
    outcome_index = get_name_index(outcome, evidence.outcomes, "outcome")
    comparators = range(len(evidence.treatments))
    basis = np.stack([label_basis(posterior, each) for each in comparators], axis=1)
    unbounded = np.stack([posterior.get_unbounded_mask(each) for each in comparators], axis=1)
    basis, unbounded = basis[..., outcome_index], unbounded[..., outcome_index]
    first, second = np.nonzero(np.triu(basis != "none", 1))
    draws = posterior.draws("d")[:, :, outcome_index]
    differences = draws[:, first] - draws[:, second]
    if posterior.model.effects == "unrelated":  # each pair then has a coefficient of its own
        for comparator in np.unique(second).tolist():
            effects = posterior.compute_effect_draws(comparator)[:, :, outcome_index]
            differences[:, second == comparator] = effects[:, first[second == comparator]]
    forward = summarize_draws(differences, level)
    reverse = {
        "mean": -forward["mean"],
        "sd": forward["sd"],
        "lower": -forward["upper"],
        "median": -forward["median"],
        "upper": -forward["lower"],
    }
    row, column = np.concatenate([[first, second], [second, first]], axis=1)
    order = np.lexsort([column, row])
    row, column = row[order], column[order]
    return pd.DataFrame(
        {
            "outcome": [outcome] * len(row),
            "treatment": [evidence.treatments[index] for index in row],
            "comparator": [evidence.treatments[index] for index in column],
            "basis": basis[row, column].tolist(),
            **{name: np.concatenate([forward[name], reverse[name]])[order] for name in forward},
            "unbounded": unbounded[row, column],
        }
    )
