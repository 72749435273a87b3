"""A test of whether the ordinary model's effects are sums of their components' effects.

The ordinary model identifies some contrasts that additivity sets to zero, such as the effect of
A+B less those of A and of B. Their joint posterior gives a Wald test, which needs no approximation
to the likelihood and includes the uncertainty in the heterogeneity.
"""

import numpy as np
import pandas as pd
lazy from scipy import linalg

from mmtc_widgets.analysis.gls import run_wald_test
from mmtc_widgets.array_types import Floats
lazy from mmtc_widgets.inference.posterior import Posterior

ALL_OUTCOMES = "all outcomes"
_RANK_TOLERANCE = 1e-8  # for singular values of matrices whose entries are of order 1


def run_additivity_tests(additive: Posterior, ordinary: Posterior) -> pd.DataFrame:
    """Test additivity on each outcome, and on all of them jointly.

    Parameters
    ----------
    additive, ordinary : Posterior
        Fits of one network, with and without additive components.

    Returns
    -------
    DataFrame
        `outcome`, the χ² `statistic`, `df` and `p`. With `df` 0 there is nothing to test.
    """
    outcomes = additive.evidence.outcomes
    interactions = {
        name: _draw_interactions(additive, ordinary, index) for index, name in enumerate(outcomes)
    }
    tests = list(interactions.items())
    if len(outcomes) > 1:
        tests.insert(0, (ALL_OUTCOMES, np.hstack(list(interactions.values()))))
    rows = []
    for name, draws in tests:
        deviations = draws - draws.mean(axis=0)
        covariance = deviations.T @ deviations / (len(draws) - 1)
        rows.append((name, *run_wald_test(draws.mean(axis=0), covariance)))
    return pd.DataFrame(rows, columns=["outcome", "statistic", "df", "p"])


def _draw_interactions(additive: Posterior, ordinary: Posterior, outcome: int) -> Floats:
    """Return draws (draw, contrast) of a basis of the contrasts that additivity sets to zero."""
    evidence = additive.evidence
    rows = np.flatnonzero(evidence.outcome == outcome)
    _, first, study = np.unique(evidence.study[rows], return_index=True, return_inverse=True)
    free, restricted = (
        (design := fit.design.rows[rows]) - design[first[study]] for fit in (ordinary, additive)
    )
    if not free.any():
        return np.zeros((len(ordinary.coefficients), 0))
    span = linalg.orth(restricted, _RANK_TOLERANCE)
    _, values, vectors = np.linalg.svd(free - span @ (span.T @ free), full_matrices=False)
    return np.asarray(ordinary.coefficients[:, :, outcome] @ vectors[values > _RANK_TOLERANCE].T)
