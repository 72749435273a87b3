"""How far omitting one study moves the coefficients, by least squares with known covariances.

A study changes the precision by a matrix of low rank, so one factorisation serves all studies.
"""

from typing import NamedTuple

import numpy as np

from mmtc_widgets.analysis.gls import CovarianceComponents, build_weight_matrix, fit_gls
from mmtc_widgets.analysis.linearization import linearize_evidence
from mmtc_widgets.array_types import Floats
lazy from mmtc_widgets.inference.posterior import Posterior

_RANK_TOLERANCE = 1e-12  # relative to a study's largest weight; its baselines have weight 0


class DrawShift(NamedTuple):
    """What is added to each draw: `np.tensordot(scores, loadings, 1)`."""

    scores: Floats  # (draw, factor)
    loadings: Floats  # (factor, ..., outcome)


class _StudyContrasts(NamedTuple):
    """A study's contrasts, combined to be independent both as data and as fitted values."""

    residuals: Floats  # (contrast,)
    leverages: Floats  # (contrast,)
    gain: Floats  # (contrast, coefficient): their covariances with the estimates


class OmissionShifts:
    """The least-squares fit of all studies, from which any one can be removed.

    Parameters
    ----------
    posterior : Posterior
        The fit, which supplies the covariances, the prior and the normal approximation.
    """

    def __init__(self, posterior: Posterior) -> None:
        self._posterior, self._evidence = posterior, linearize_evidence(posterior)
        components = CovarianceComponents.from_posterior(posterior)
        self._weight = build_weight_matrix(self._evidence, components)
        prior = posterior.compute_prior_precision()
        self._fit = fit_gls(posterior.design_matrix, self._weight, self._evidence.y, prior)

    def draw_shift(self, study: int, rng: np.random.Generator) -> DrawShift:
        """Draw shifts whose mean and covariance are the change in the estimate and its covariance.

        Parameters
        ----------
        study : int
            The index of the omitted study.
        rng : Generator
            The source of the shifts' noise.
        """
        residuals, leverages, gain = self._decompose_study(study)
        inflation = 1 / np.maximum(1 - leverages, _RANK_TOLERANCE)  # Woodbury's identity
        draw_count, *shape = self._posterior.coefficients.shape
        noise = rng.standard_normal((draw_count, len(inflation)))
        return DrawShift(
            np.sqrt(inflation) * noise - inflation * residuals, gain.reshape(-1, *shape)
        )

    def compute_leverage(self, study: int) -> float:
        """Return a study's largest share of the information on any of its contrasts.

        Parameters
        ----------
        study : int
            The study's index.
        """
        return float(self._decompose_study(study).leverages.max())

    def _decompose_study(self, study: int) -> _StudyContrasts:
        rows = np.flatnonzero(self._evidence.study == study)
        # The study's contrasts, scaled to be independent with variance 1.
        weights, vectors = np.linalg.eigh(self._weight[rows][:, rows].toarray())
        is_contrast = weights > _RANK_TOLERANCE * weights.max()
        whitening = (vectors[:, is_contrast] * np.sqrt(weights[is_contrast])).T
        design = whitening @ self._posterior.design_matrix[rows].toarray()
        residuals = whitening @ self._evidence.y[rows] - design @ self._fit.estimate
        gain = self._fit.multiply_covariance(design)
        leverages, rotation = np.linalg.eigh(gain @ design.T)
        return _StudyContrasts(residuals @ rotation, leverages, rotation.T @ gain)
