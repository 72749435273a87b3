"""Inverse mass matrix and its adaptation: dense for hyperparameters, diagonal elsewhere."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mmtc_widgets.array_types import Booleans, Floats

# The previous variance counts as this many draws, so that a stuck chain keeps a positive one.
_PRIOR_DRAW_COUNT = 0.5
# Whitened coordinates are near N(0, 1). Estimates are soft-thresholded to that, by these multiples
# of 1/√draws (about two standard errors).
_LOG_VARIANCE_THRESHOLD, _MEAN_THRESHOLD = 3, 2
# Variance of a sample correlation × draws, allowing for autocorrelation.
_CORRELATION_NOISE = 1.5
_MAX_CORRELATION_WEIGHT = 0.97  # keeps the matrix positive definite
_TINY = 1e-300


@dataclass(frozen=True)
class Metric:
    """A normal approximation to the posterior of the sampler's position.

    Attributes
    ----------
    means, variances
        [coordinate].
    correlation
        [dense, dense]: correlations of the leading coordinates.
    """

    means: Floats
    variances: Floats
    correlation: Floats

    def adapt_to_draws(self, draws: Floats, is_free: Booleans) -> Metric:
        """Return a metric with regularised estimates for the coordinates in `draws`.

        Parameters
        ----------
        draws
            [chain, draw, coordinate]: positions, or their leading coordinates.
        is_free
            [coordinate]: False where a coordinate is fixed.
        """
        _, length, size = draws.shape
        dense_size, is_free = len(self.correlation), is_free[:size]
        diagonal = slice(dense_size, size)
        centered = (draws - draws.mean(1, keepdims=True)).reshape(-1, size)
        sample_variances = np.where(is_free, (centered**2).mean(0), 1.0)
        variances = self.variances.copy()
        variances[:size] = (length * sample_variances + _PRIOR_DRAW_COUNT * variances[:size]) / (
            length + _PRIOR_DRAW_COUNT
        )
        logs, threshold = np.log(variances[diagonal]), _LOG_VARIANCE_THRESHOLD / np.sqrt(length)
        variances[diagonal] = np.exp(logs - np.clip(logs, -threshold, threshold))
        means = self.means.copy()
        means[:size] = draws.mean((0, 1))
        threshold = _MEAN_THRESHOLD * np.sqrt(variances[diagonal] / length)
        means[diagonal] -= np.clip(means[diagonal], -threshold, threshold)
        scores = centered[:, :dense_size] / np.sqrt(sample_variances[:dense_size] + _TINY)
        off_diagonal = (scores.T @ scores / len(scores)) * (1 - np.eye(dense_size))
        # Shrink the correlations by the fraction of their sum of squares that noise explains.
        noise = _CORRELATION_NOISE * is_free[:dense_size].sum() ** 2 / len(scores)
        weight = np.clip(
            1 - noise / max((off_diagonal**2).sum(), _TINY), 0, _MAX_CORRELATION_WEIGHT
        )
        return Metric(means, variances, np.eye(dense_size) + weight * off_diagonal)

    def restrict_to(self, mask: Booleans) -> Metric:
        """Return a metric with all other coordinates reset to independent N(0, 1).

        Parameters
        ----------
        mask
            [coordinate]: True keeps that coordinate's estimates.
        """
        dense = mask[: len(self.correlation)]
        correlation = np.where(np.outer(dense, dense), self.correlation, np.eye(len(dense)))
        return Metric(self.means * mask, np.where(mask, self.variances, 1.0), correlation)

    def decorrelate_positions(self, positions: Floats) -> Floats:
        """Return positions in the uncorrelated coordinates that NUTS moves.

        Parameters
        ----------
        positions
            [..., coordinate], in the target's coordinates.
        """
        dense_size = len(self.correlation)
        leading = np.linalg.solve(self.mixing_matrix, positions[..., :dense_size].T).T
        return np.concatenate([leading, positions[..., dense_size:]], -1)

    @cached_property
    def decorrelated_means(self) -> Floats:
        """`means` in the coordinates that NUTS moves."""
        return self.decorrelate_positions(self.means)

    @cached_property
    def mixing_matrix(self) -> Floats:
        """Maps uncorrelated leading coordinates to the target's, preserving their variances."""
        sd = np.sqrt(self.variances[: len(self.correlation)])
        return np.asarray(sd[:, None] * np.linalg.cholesky(self.correlation) / sd)
