"""The between-study SD with and without the covariates."""

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.effects.traces import FIXED_RANGE
from mmtc_widgets.analysis.regression.line import require_covariates
from mmtc_widgets.analysis.summary import summarize_draws
from mmtc_widgets.array_types import Booleans
lazy from mmtc_widgets.inference.posterior import Posterior

UNADJUSTED_PREFIX = "unadjusted_"
LIMIT_COLUMNS = ("lower", "median", "upper")


def require_explainable(posterior: Posterior) -> None:
    """Raise `ValueError` unless the fit has covariates, and estimates its heterogeneity.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    """
    require_covariates(posterior)
    if "sigma" not in posterior.chains or not _find_estimated_sds(posterior).any():
        raise ValueError(
            "This model estimates no between-study SD, so it cannot show how much of one the "
            "covariates explain. Estimate the SD, or compare the models by DIC."
        )


def compute_explained_heterogeneity(adjusted: Posterior, unadjusted: Posterior) -> pd.DataFrame:
    """Compute each between-study SD in both fits, and the share of its square that is explained.

    Parameters
    ----------
    adjusted, unadjusted : Posterior
        Fits of one model with and without its covariates.

    Returns
    -------
    DataFrame
        A row per estimated SD. `treatment` is empty unless heterogeneity is unstructured.
        `explained` is 1 less the ratio of the posterior median variances, and at least 0.
    """
    evidence = adjusted.evidence
    is_estimated = _find_estimated_sds(adjusted)
    is_estimated &= np.isin(np.arange(len(evidence.outcomes)), evidence.outcome)
    if is_by_treatment := is_estimated.ndim == 2:
        is_estimated &= unadjusted.get_basis()[1:] != "none"
    outcomes, treatments = np.nonzero(np.atleast_2d(is_estimated).T)
    before, after = (
        {
            name: np.atleast_2d(values)[treatments, outcomes]
            for name, values in summarize_draws(fit.draws("sigma")).items()
        }
        for fit in (unadjusted, adjusted)
    )
    return pd.DataFrame(
        {
            "outcome": [evidence.outcomes[index] for index in outcomes],
            "treatment": [evidence.treatments[index + 1] * is_by_treatment for index in treatments],
            **{UNADJUSTED_PREFIX + name: before[name] for name in LIMIT_COLUMNS},
            **{name: after[name] for name in LIMIT_COLUMNS},
            "explained": np.maximum(1 - (after["median"] / before["median"]) ** 2, 0),
        }
    )


def _find_estimated_sds(posterior: Posterior) -> Booleans:
    return np.asarray(np.ptp(posterior.draws("sigma"), axis=0) > FIXED_RANGE)
