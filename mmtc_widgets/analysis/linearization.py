"""The normal approximation to a fit's likelihood, on which the least-squares checks work."""

from dataclasses import replace

import numpy as np

from mmtc_widgets.array_types import Floats
from mmtc_widgets.model.margins import build_margins
from mmtc_widgets.network.evidence import Evidence
lazy from mmtc_widgets.inference.posterior import Posterior

# The usual rule for a normal approximation: an expected count of 5, which is a precision of 5.
_MIN_PRECISION = 5.0


def compute_plugin_eta(posterior: Posterior, eta: Floats) -> Floats:
    """Compute the linear predictor at each row's mean fitted value.

    For counts this is the mean fitted count, as in the NICE technical support documents. Unlike
    the mean of `eta`, it does not depend on how far the prior lets a zero cell extend.

    Parameters
    ----------
    posterior : Posterior
        The fit, for its margins.
    eta : ndarray, shape (draw, row)
        Draws of the linear predictor.

    Returns
    -------
    ndarray, shape (row,)
    """
    margins = build_margins(posterior.evidence, posterior.model)
    return np.asarray(margins.invert_mean(margins.compute_mean(eta).mean(axis=0)))


def linearize_evidence(posterior: Posterior) -> Evidence:
    """Return the fit's evidence, with `y` and `variance` that suit sparse counts.

    An outcome with no zero cell keeps its empirical estimates, as in other software. Zero cells
    would need a continuity correction, which biases them. So on an outcome that has any, each study
    with few events takes its margins' working responses and weights at the fitted values, as in a
    score test.

    Parameters
    ----------
    posterior : Posterior
        The fit. Known within-study correlations are kept only if its model uses them.
    """
    evidence = posterior.evidence
    if not posterior.model.uses_known_correlations:
        evidence = replace(evidence, within=np.full_like(evidence.within, np.nan))
    margins = build_margins(evidence, posterior.model)
    is_boundary = margins.get_boundary_side() != 0
    if not is_boundary.any():
        return evidence
    site = margins.compute_site(compute_plugin_eta(posterior, posterior.draws("eta").astype(float)))
    is_eligible = margins.is_discrete & np.isin(evidence.outcome, evidence.outcome[is_boundary])
    is_sparse = is_eligible & (is_boundary | (site.variance > 1 / _MIN_PRECISION))
    group = evidence.study * len(evidence.outcomes) + evidence.outcome
    is_replaced = np.isin(group, group[is_sparse])
    return replace(
        evidence,
        y=np.where(is_replaced, site.y, evidence.y),
        variance=np.where(is_replaced, site.variance, evidence.variance),
    )
