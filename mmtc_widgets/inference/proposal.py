"""An independence proposal for the hyperparameters, fitted to earlier draws.

It is a multivariate t distribution whose coordinates are mapped through piecewise linear quantile
functions, which reproduce each posterior's skew. Metropolis's rule keeps the draws exact, so a poor
proposal only costs time.
"""

from dataclasses import dataclass

import numpy as np
lazy from scipy.special import log_ndtr, ndtr

from mmtc_widgets.array_types import Booleans, Floats, Indices
from mmtc_widgets.inference.metric import Metric

_DEGREES_OF_FREEDOM = 20  # heavier tails than the posterior's bound the importance weights
_KNOT_SCORES = np.linspace(-3, 3, 7)  # one apart; the outer segments are extended
# Draws say little about the tails, so the outer segments are steeper than the next by this factor,
# up to the slope of the coordinates' standard normal prior.
_TAIL_FACTOR = 1.5
_MIN_DRAWS_PER_COORDINATE = 16  # a proposal from fewer draws leaves a chain stuck for long periods
_NORMAL_PRIOR_DRAW_COUNT = 200  # quantiles of this many draws are shrunk halfway to a normal's


@dataclass(frozen=True)
class ProposalBatch:
    """Candidates for consecutive Metropolis steps."""

    positions: Floats  # [step, coordinate]
    log_uniforms: Floats  # [step] each step's acceptance threshold


@dataclass(frozen=True, eq=False)
class Proposal:
    """A distribution over the sampler's position, with fixed coordinates at 0.

    Attributes
    ----------
    is_free
        [coordinate].
    knots
        [knot, free coordinate]: the quantiles at `_KNOT_SCORES`.
    cholesky
        [free coordinate, free coordinate]: of the t distribution's scale matrix.
    draw_count
        Number of draws that it was fitted to.
    """

    is_free: Booleans
    knots: Floats
    cholesky: Floats
    draw_count: int

    @classmethod
    def from_draws(cls, draws: Floats, is_free: Booleans) -> Proposal | None:
        """Fit a proposal. Return None if nothing is free, or the draws are too few or constant.

        Parameters
        ----------
        draws
            [chain, draw, coordinate]: positions.
        is_free
            [coordinate]: False where a coordinate is fixed.
        """
        values = draws[..., is_free]
        chain_count, length, size = values.shape
        count = chain_count * length
        if not 0 < size * _MIN_DRAWS_PER_COORDINATE <= count or not np.ptp(values, axis=1).all():
            return None
        knots = values.mean((0, 1)) + np.outer(_KNOT_SCORES[1:-1], values.std((0, 1)))
        quantiles = np.quantile(values, ndtr(_KNOT_SCORES[1:-1]), axis=(0, 1))
        knots += (quantiles - knots) * count / (count + _NORMAL_PRIOR_DRAW_COUNT)
        slopes = np.diff(knots, axis=0)[[0, -1]]
        steeper_slopes = (_TAIL_FACTOR * slopes).clip(max=1)
        lower, upper = np.maximum(slopes, steeper_slopes)
        knots = np.vstack([knots[0] - lower, knots, knots[-1] + upper])
        scores, _ = _transform_to_scores(values.reshape(count, size), knots)
        metric = Metric(np.zeros(size), np.ones(size), np.eye(size))
        metric = metric.adapt_to_draws(scores.reshape(values.shape), np.ones(size, bool))
        return cls(is_free, knots, np.linalg.cholesky(metric.correlation), count)

    def draw_candidates(self, rng: np.random.Generator, count: int) -> ProposalBatch:
        """Draw candidates. Two calls give the same values as one call with the total count.

        Parameters
        ----------
        rng
            The chain's stream for proposals.
        count
            Number of candidates.
        """
        size = len(self.cholesky)
        normals = rng.standard_normal((count, size + _DEGREES_OF_FREEDOM + 1))
        divisor = np.sqrt((normals[:, size:-1] ** 2).mean(1, keepdims=True))
        # Unlike BLAS, `einsum` rounds a row in the same way whatever the number of rows.
        scores = np.einsum("ij,kj->ik", normals[:, :size], self.cholesky) / divisor
        segment = _find_segments(scores, _KNOT_SCORES[:, None])
        start, slope = _get_segments(self.knots, segment)
        positions = np.zeros((count, len(self.is_free)))
        positions[:, self.is_free] = start + slope * (scores - _KNOT_SCORES[segment])
        return ProposalBatch(positions, log_ndtr(normals[:, -1]))

    def compute_log_density(self, positions: Floats) -> Floats:
        """Return the log density of each position, up to a constant.

        Parameters
        ----------
        positions
            [position, coordinate].
        """
        scores, log_slope = _transform_to_scores(positions[:, self.is_free], self.knots)
        distance = (np.linalg.solve(self.cholesky, scores.T) ** 2).sum(0)
        exponent = (_DEGREES_OF_FREEDOM + len(self.cholesky)) / 2
        return np.asarray(-exponent * np.log1p(distance / _DEGREES_OF_FREEDOM) - log_slope)


def _find_segments(values: Floats, knots: Floats) -> Indices:
    return np.asarray((values[:, None] > knots[1:-1]).sum(1))


def _get_segments(knots: Floats, segment: Indices) -> tuple[Floats, Floats]:
    """Return the first value and the slope of each coordinate's segment."""
    coordinate = np.arange(knots.shape[1])
    start = knots[segment, coordinate]
    return start, knots[segment + 1, coordinate] - start


def _transform_to_scores(values: Floats, knots: Floats) -> tuple[Floats, Floats]:
    """Return the scores of values [position, coordinate], and the log Jacobian of the inverse."""
    segment = _find_segments(values, knots)
    start, slope = _get_segments(knots, segment)
    return _KNOT_SCORES[segment] + (values - start) / slope, np.log(slope).sum(1)


def run_metropolis_steps(
    log_weight: float, candidate_log_weights: Floats, log_uniforms: Floats
) -> Indices:
    """Return the candidate that is current after each step, or −1 until one is accepted.

    Parameters
    ----------
    log_weight
        Log of the target's density over the proposal's, at the current position.
    candidate_log_weights
        [step]: the same for each candidate. NaN is never accepted.
    log_uniforms
        [step]: logs of independent uniform values.
    """
    current, indices = -1, []
    steps = zip(candidate_log_weights.tolist(), log_uniforms.tolist(), strict=True)
    for index, (candidate, threshold) in enumerate(steps):
        if candidate - log_weight > threshold:
            current, log_weight = index, candidate
        indices.append(current)
    return np.array(indices, int)
