"""The joint posterior of the effects on two outcomes."""

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.effects.basis import get_bounded_mask
from mmtc_widgets.analysis.effects.relative import get_comparator_index
from mmtc_widgets.analysis.ranking.ranks import Directions, get_direction_signs
from mmtc_widgets.analysis.summary import get_name_index
from mmtc_widgets.array_types import Floats
lazy from mmtc_widgets.inference.posterior import Posterior

QUADRANTS = {
    "p_both": (True, True),
    "p_first_only": (True, False),
    "p_second_only": (False, True),
    "p_neither": (False, False),
}
"""By column, whether the treatment is better on the first outcome and on the second."""


def select_paired_draws(
    posterior: Posterior, first: str, second: str, comparator: str | None = None
) -> dict[str, Floats]:
    """Return the effects of each treatment that is estimable and bounded on both outcomes.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    first, second : str
        Two different outcomes.
    comparator : str, optional
        The treatment that effects are against; by default the reference.

    Returns
    -------
    dict of ndarray
        By treatment, draws of shape (draw, 2) on the log scale.
    """
    evidence = posterior.evidence
    outcomes = [get_name_index(name, evidence.outcomes, "outcome") for name in (first, second)]
    if first == second:
        raise ValueError("Choose two different outcomes.")
    comparator_index = get_comparator_index(evidence, comparator)
    is_bounded = get_bounded_mask(posterior, comparator_index)[:, outcomes].all(axis=1)
    draws = posterior.compute_effect_draws(comparator_index)[:, :, outcomes]
    return {evidence.treatments[index]: draws[:, index] for index in np.flatnonzero(is_bounded)}


def compute_benefit_harm(
    posterior: Posterior, better: Directions, first: str, second: str, comparator: str | None = None
) -> pd.DataFrame:
    """Compute two outcomes' median effects, their correlation and each quadrant's probability.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    better : mapping
        "higher" or "lower" by outcome.
    first, second : str
        Two different outcomes.
    comparator : str, optional
        The treatment that effects are against; by default the reference.
    """
    draws_by_treatment = select_paired_draws(posterior, first, second, comparator)
    signs = get_direction_signs(better, [first, second])
    evidence = posterior.evidence
    comparator = evidence.treatments[get_comparator_index(evidence, comparator)]
    records = []
    for treatment, draws in draws_by_treatment.items():
        is_better = draws * signs > 0
        probabilities = [(is_better == each).all(axis=1).mean() for each in QUADRANTS.values()]
        correlation = np.asarray(np.corrcoef(draws.T))[0, 1]
        records.append(
            (treatment, comparator, *np.median(draws, axis=0), correlation, *probabilities)
        )
    columns = ["treatment", "comparator", "first", "second", "correlation", *QUADRANTS]
    return pd.DataFrame(records, columns=columns)
