"""Intervals of a standard normal variable, and quadrature rules on the unit cube.

A count occupies an interval of normal scores, and a continuous result a single point.
"""

from functools import cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
lazy from scipy.stats import qmc

from mmtc_widgets.array_types import Array, Floats
from mmtc_widgets.model.arrays import (
    MAX_PROBABILITY,
    MIN_PROBABILITY,
    compute_log1mexp,
    get_special_functions,
)

# A narrower interval of scores is treated as a point, since its width is mostly rounding error.
POINT_WIDTH = 1e-6
# Stands in for an infinite score, so that gradients stay finite.
_INFINITE_SCORE = 1e4
# Nodes per axis of the product rule, by dimension. Higher dimensions use a Sobol sequence.
_PRODUCT_RULE_ORDERS = {1: 24, 2: 12}
_SOBOL_POINT_COUNT = 256


class QuadratureRule(NamedTuple):
    """Nodes in the unit cube, shape (dimension, node), and their log weights, shape (node,)."""

    nodes: Floats
    log_weights: Floats


def clip_scores(scores: Array, xp: Any = np) -> Array:
    """Replace infinite scores by finite ones with the same probability.

    Parameters
    ----------
    scores : array
        Normal scores.
    xp : module
        Array namespace.
    """
    return xp.clip(scores, -_INFINITE_SCORE, _INFINITE_SCORE)


def _reflect_interval(lower: Array, upper: Array, xp: Any) -> tuple[Array, Array, Array]:
    """Reflect intervals whose centre is above 0, where Φ loses precision."""
    is_reflected = lower + upper > 0
    return (
        is_reflected,
        xp.where(is_reflected, -upper, lower),
        xp.where(is_reflected, -lower, upper),
    )


def compute_log_probability(lower: Array, upper: Array, xp: Any = np) -> Array:
    """Compute log(Φ(upper) − Φ(lower)).

    Parameters
    ----------
    lower, upper : array
        Finite ends of the intervals.
    xp : module
        Array namespace.
    """
    _, lower, upper = _reflect_interval(lower, upper, xp)
    log_cdf = get_special_functions(xp).log_ndtr
    log_upper = log_cdf(upper)
    return log_upper + compute_log1mexp(log_upper - log_cdf(lower), xp)


def interpolate_score(lower: Array, upper: Array, fraction: Array, xp: Any = np) -> Array:
    """Compute a quantile of the standard normal distribution truncated to an interval.

    Parameters
    ----------
    lower, upper : array
        Finite ends of the intervals. Where they are equal, the result is that value.
    fraction : array
        The fraction of the interval's probability below the result, in (0, 1).
    xp : module
        Array namespace.
    """
    functions = get_special_functions(xp)
    is_reflected, lower, upper = _reflect_interval(lower, upper, xp)
    fraction = xp.where(is_reflected, 1 - fraction, fraction)
    u = (1 - fraction) * functions.ndtr(lower) + fraction * functions.ndtr(upper)
    score = functions.ndtri(xp.clip(u, MIN_PROBABILITY, MAX_PROBABILITY))
    score = xp.where(u > MIN_PROBABILITY, score, upper)
    return xp.where(is_reflected, -score, score)


@cache
def build_quadrature_rule(dimension: int) -> QuadratureRule:
    """Build a fixed rule for the mean of a function over the unit cube.

    Parameters
    ----------
    dimension : int
        The number of axes, at least 1.
    """
    if dimension in _PRODUCT_RULE_ORDERS:
        t, weights = np.polynomial.legendre.leggauss(_PRODUCT_RULE_ORDERS[dimension])
        t = (t + 1) / 2
        # The substitution 3t² − 2t³ removes the singularity at the end of an unbounded interval.
        nodes, log_weights = t**2 * (3 - 2 * t), np.log(3 * weights * t * (1 - t))
        indices = np.array(list(product(range(len(t)), repeat=dimension))).T
        return QuadratureRule(nodes[indices], log_weights[indices].sum(0))
    half_count = _SOBOL_POINT_COUNT // 2
    nodes = qmc.Sobol(dimension, rng=0).random(half_count).T
    # Antithetic pairs make the rule exact for linear functions.
    return QuadratureRule(
        np.hstack([nodes, 1 - nodes]), np.full(_SOBOL_POINT_COUNT, -np.log(_SOBOL_POINT_COUNT))
    )
