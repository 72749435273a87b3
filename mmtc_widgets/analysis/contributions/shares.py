"""The decomposition of an estimate's variance by study and outcome, at the fitted covariances.

With I_i study i's information and V the inverse of the total, its share of the contrast c is
cᵀV I_i V c / cᵀV c (Riley et al. 2018). That quadratic form is the sum of a marginal term, from the
study's results on the contrast's own outcome, and a conditional term, which is borrowed from its
other outcomes (Jackson et al. 2017). Both are non-negative.
"""

from typing import NamedTuple

import numpy as np
lazy from scipy import sparse

from mmtc_widgets.analysis.gls import (
    CovarianceComponents,
    StudyBlocks,
    assemble_blocks,
    build_indicator_design,
    build_weight_blocks,
    fit_gls,
)
from mmtc_widgets.analysis.linearization import linearize_evidence
from mmtc_widgets.array_types import Booleans, Floats, Indices
from mmtc_widgets.inference.blas import limit_blas_threads
lazy from mmtc_widgets.inference.posterior import Posterior

_RANK_TOLERANCE = 1e-11  # for the eigenvalues of a precision matrix with a unit diagonal
_MIN_SHARE = 1e-14  # a smaller share is rounding error
_MIN_RELATIVE_VARIANCE = 1e-9  # of the study's mean; a pseudo-arm of contrast data can have none


class Shares(NamedTuple):
    """The shares of some estimates. Those of each estimate sum to 1.

    Attributes
    ----------
    by_pair : ndarray, shape (pair, estimate)
        The share of each pair of arms in `VarianceDecomposition.first_rows` and `second_rows`.
    effect_prior, slope_prior : ndarray, shape (estimate,)
        The shares of the exchangeable priors; 0 if the model has none.
    """

    by_pair: Floats
    effect_prior: Floats
    slope_prior: Floats


class VarianceDecomposition:
    """The least-squares form of a fit, for estimates on one outcome.

    A cell is one study's results on one outcome. A multi-arm cell's share is divided among its
    pairs of arms as among the two-arm studies that are equivalent to it (Rücker 2012).

    Parameters
    ----------
    posterior : Posterior
        The fit. Estimates are at its covariates' values.
    outcome : int
        The index of the estimates' outcome.

    Attributes
    ----------
    first_rows, second_rows : ndarray of int, shape (pair,)
        The evidence rows of each pair of arms in a cell, the lower treatment index first.
    """

    def __init__(self, posterior: Posterior, outcome: int) -> None:
        evidence = linearize_evidence(posterior)
        components = CovarianceComponents.from_posterior(posterior, by_comparison=True)
        blocks = build_weight_blocks(evidence, components)
        self._posterior, self._outcome = posterior, outcome
        self._is_own = evidence.outcome == outcome
        self._design, self._weight = posterior.design_matrix, assemble_blocks(blocks)
        self._prior = posterior.compute_prior_precision(exchangeable_only=True)
        self._covariance = fit_gls(self._design, self._weight, evidence.y, self._prior).covariance
        with limit_blas_threads():
            self._whitening = assemble_blocks(
                [_build_whitening(each, ~self._is_own) for each in blocks]
            )

        keys, cell = np.unique(
            evidence.study * len(evidence.outcomes) + evidence.outcome, return_inverse=True
        )
        membership = build_indicator_design(cell, len(keys))
        first, second = sparse.triu(membership @ membership.T, 1, format="csr").nonzero()
        self.first_rows, self.second_rows = first.astype(np.int64), second.astype(np.int64)
        self._sum_by_cell, self._pair_cell = membership.T.tocsr(), cell[first]
        self._sum_by_study = build_indicator_design(evidence.study, len(evidence.studies)).T.tocsr()
        self._cell_study, cell_outcome = np.divmod(keys, len(evidence.outcomes))
        self._is_own_cell = cell_outcome == outcome
        variance = evidence.variance + components.between.diagonal()[evidence.outcome] / 2
        cell_mean = np.bincount(cell, variance) / np.bincount(cell)
        self._variance = np.maximum(variance, _MIN_RELATIVE_VARIANCE * cell_mean[cell])

    def compute_shares(self, treatments: Indices, comparator: int) -> Shares:
        """Divide the variance of some effects.

        Parameters
        ----------
        treatments : ndarray of int, shape (estimate,)
            The treatments, each estimable against `comparator`.
        comparator : int
            The comparator's index.
        """
        design, outcome_count = self._posterior.design, len(self._posterior.evidence.outcomes)
        contrasts = design.build_effect_contrasts(comparator, self._posterior.covariate_values)
        # V c, of shape (parameter, estimate). A contrast has terms on its own outcome only.
        columns = self._covariance[:, self._outcome :: outcome_count]
        solution = columns @ contrasts[treatments, self._outcome].T
        potential = self._design @ solution
        influence = self._weight @ potential  # the estimate is the sum of influence × y

        by_cell = self._sum_by_cell @ (self._whitening @ influence) ** 2
        own = self._sum_by_study @ (potential * influence)
        np.subtract.at(own, self._cell_study, by_cell)
        by_cell[self._is_own_cell] = own[self._cell_study[self._is_own_cell]]
        by_pair = by_cell[self._pair_cell] * self._compute_pair_fractions(potential, influence)

        by_parameter = solution * (self._prior @ solution)
        effect_count = len(design.effect_terms) * outcome_count
        priors = by_parameter[:effect_count].sum(axis=0), by_parameter[effect_count:].sum(axis=0)
        variance = by_pair.sum(axis=0) + sum(priors)
        shares = (each / variance for each in (by_pair, *priors))
        return Shares(*(np.where(each > _MIN_SHARE, each, 0.0) for each in shares))

    def _compute_pair_fractions(self, potential: Floats, influence: Floats) -> Floats:
        """Return each pair's fraction of its cell, of shape (pair, estimate)."""
        first, second, variance = self.first_rows, self.second_rows, self._variance[:, None]
        # On another outcome, these are the potentials that would give the arms the same influence.
        potential = np.where(self._is_own[:, None], potential, influence * variance)
        weights = (potential[first] - potential[second]) ** 2 / (variance[first] * variance[second])
        weights += np.finfo(float).tiny  # a cell with no influence is divided equally
        totals = np.zeros((len(self._cell_study), weights.shape[1]))
        np.add.at(totals, self._pair_cell, weights)
        return np.asarray(weights / totals[self._pair_cell])


def _build_whitening(weights: StudyBlocks, is_included: Booleans) -> StudyBlocks:
    """Return Z such that, for h = W u, (Z h)² sums to the conditional term of uᵀW u.

    That term is hᵀW⁺h over the included rows. The symmetric square root, at a unit diagonal,
    divides it among the rows in a way that depends neither on their order nor on their units.
    """
    diagonal = np.diagonal(weights.blocks, axis1=1, axis2=2)
    scale = is_included[weights.rows] / np.sqrt(diagonal)
    values, vectors = np.linalg.eigh(weights.blocks * scale[:, :, None] * scale[:, None, :])
    roots = np.where(values > _RANK_TOLERANCE, values, np.inf) ** -0.5
    root = (vectors * roots[:, None, :]) @ vectors.mT
    return StudyBlocks(weights.rows, root * (scale[:, :, None] > 0) * scale[:, None, :])
