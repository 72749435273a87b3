"""The copula's factor in an arm's likelihood, in JAX. Arrays are [outcome, arm] unless noted.

Under the exact form a count occupies an interval of normal scores, and the factor is the copula's
mass on the arm's rectangle over the product of its sides' masses. Instead of integrating, the
sampler moves a latent point in the rectangle. Each coordinate of that point is a quantile of its
truncated normal distribution given the earlier ones (the Geweke-Hajivassiliou-Keane construction),
so the quantiles stay nearly independent however strong the dependence is. Narrow intervals come
first, since a later interval constrains the point in a wide one.
"""

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import optimization_barrier

from mmtc_widgets.array_types import Array
from mmtc_widgets.inference.algebra import (
    compute_normal_deviance,
    multiply_matrices,
    multiply_vectors,
)
from mmtc_widgets.inference.margin_data import KNOTS, MarginData
from mmtc_widgets.inference.matrices import compute_outer, transpose_matrices
from mmtc_widgets.inference.truncated_normal import (
    compute_log_cdf,
    compute_log_mass,
    invert_log_cdf,
    truncate_score,
)
from mmtc_widgets.model.copulas import Clayton, Copula, Exchangeable

# A continuous result is an interval this narrow, whose mass is its density times the width.
_MIN_INTERVAL_WIDTH = 1e-5
# A non-Gaussian copula is weaker in one tail than its normal-score correlation says. Placing the
# latent point with this fraction of that correlation keeps its weights bounded there.
_PROPOSAL_FRACTION = 0.7


def compute_density_term(
    family: Copula, margins: MarginData, eta: Array, correlation: Array, theta: Array
) -> Array:
    """Return the log copula density under the mid-point or Liu's form, summed over arms.

    Parameters
    ----------
    family
        The copula.
    margins
        The padded margins.
    eta
        Linear predictors.
    correlation
        [outcome, outcome, arm] of the normal scores; the identity's for cells that are not joined.
    theta
        [arm] or [1]: the strength of an `Exchangeable` family.
    """
    (score,) = _evaluate_splines(margins, (eta - margins.center) / margins.se)
    if isinstance(family, Exchangeable):
        return _sum_log_density(family, margins, score, theta)
    return ((score**2).sum() - compute_normal_deviance(correlation, score)) / 2


def compute_exact_term(
    family: Copula,
    margins: MarginData,
    eta: Array,
    correlation: Array,
    theta: Array,
    quantile_scores: Array,
) -> Array:
    """Return a log weight whose mean over standard normal `quantile_scores` is the exact factor.

    Parameters
    ----------
    family, margins, eta, correlation, theta
        As in `compute_density_term`.
    quantile_scores
        [rank, arm]: the latent point, in the order of `margins.permutation`. The Gaussian copula
        needs no last row.
    """
    permutation, inverse_permutation = margins.permutation, transpose_matrices(margins.permutation)
    lower, upper = (
        multiply_vectors(permutation, end)
        for end in _evaluate_splines(margins, (eta - margins.center) / margins.se)
    )
    upper = jnp.maximum(upper, lower + _MIN_INTERVAL_WIDTH)
    correlation = multiply_matrices(
        multiply_matrices(permutation, correlation), inverse_permutation
    )
    if isinstance(family, Exchangeable):
        identity = np.eye(len(eta))[..., None]
        correlation = identity + _PROPOSAL_FRACTION * (correlation - identity)

    # `mean` and `covariance` are those of the remaining outcomes, given the earlier ones.
    mean, covariance = jnp.zeros_like(eta), correlation
    log_weight, scores = -compute_log_mass(lower[1:], upper[1:]).sum(0), []
    for rank in range(len(eta)):
        inverse_sd = jax.lax.rsqrt(covariance[0, 0])
        bounds = optimization_barrier(
            ((lower[rank] - mean[0]) * inverse_sd, (upper[rank] - mean[0]) * inverse_sd)
        )
        if rank == len(quantile_scores):
            return (log_weight + compute_log_mass(*bounds)).sum()
        residual, log_mass = truncate_score(*bounds, quantile_scores[rank])
        if rank:  # the first interval's conditional mass is its marginal mass
            log_weight += log_mass
        column = covariance[0] * inverse_sd
        mean += column * residual
        scores.append(mean[0])
        if isinstance(family, Exchangeable):  # divide out the Gaussian copula's density
            log_weight += (residual**2 - mean[0] ** 2) / 2 - jnp.log(inverse_sd)
        mean, covariance = optimization_barrier(
            (mean[1:], covariance[1:, 1:] - compute_outer(column[1:], column[1:]))
        )
    assert isinstance(family, Exchangeable)
    point = multiply_vectors(inverse_permutation, jnp.stack(scores))
    return log_weight.sum() + _sum_log_density(family, margins, point, theta)


def apply_inverse_rosenblatt(
    family: Clayton, margins: MarginData, theta: Array, scores: Array
) -> Array:
    """Map independent normal scores to joined cells' log odds, under the mid-point or Liu's form.

    Parameters
    ----------
    family, margins, theta
        As in `compute_density_term`. Every margin is binomial.
    scores
        Standard normal values.
    """
    log_v = compute_log_cdf(scores * margins.is_joined)
    log_u = family.apply_inverse_rosenblatt(log_v, margins.is_joined > 0, theta, jnp)
    log_u = optimization_barrier(log_u)
    return _evaluate_splines(margins, margins.flip_signs * invert_log_cdf(log_u))[0]


def _sum_log_density(
    family: Exchangeable, margins: MarginData, scores: Array, theta: Array
) -> Array:
    log_u = compute_log_cdf(scores * margins.flip_signs)
    return family.log_density(log_u, margins.is_joined > 0, theta, jnp).sum()


def _evaluate_splines(margins: MarginData, x: Array) -> Array:
    """Return each cell's cubic splines [curve, outcome, arm], extended linearly past the knots."""
    interval_count, spacing = len(KNOTS) - 1, KNOTS[1] - KNOTS[0]
    fractional_index = (x - KNOTS[0]) / spacing
    # A tangent at a constant point has the spline's value and derivative, at less cost.
    clipped = jax.lax.stop_gradient(jnp.clip(fractional_index, 0, interval_count))
    knot = jnp.clip(clipped.astype("int32"), 0, interval_count - 1)
    index = np.arange(x.size, dtype="int32").reshape(x.shape) * interval_count + knot
    rows = margins.spline.at[optimization_barrier(index)].get(
        mode="promise_in_bounds", wrap_negative_indices=False
    )
    a, b, c, d = optimization_barrier(rows).transpose(3, 2, 0, 1)
    t = clipped - knot
    value, slope = optimization_barrier(
        (((a * t + b) * t + c) * t + d, (3 * a * t + 2 * b) * t + c)
    )
    return value + slope * optimization_barrier(fractional_index - clipped)
