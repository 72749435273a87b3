"""The standard normal distribution, whole or on an interval, in JAX, with analytic derivatives.

These run for every cell in every gradient. Two short polynomials replace `erfc` and `ndtri`, whose
branches XLA evaluates all at once, and probabilities stay scaled so that no tail underflows.
Optimisation barriers stop XLA from copying the polynomials into every loop that uses their values.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax.lax import optimization_barrier
from numpy.polynomial import Chebyshev, Polynomial
from scipy import special

from mmtc_widgets.array_types import Array, Floats
from mmtc_widgets.model.arrays import MIN_PROBABILITY

_DEGREE = 14  # errors: 1e-10 relative in a tail probability, 1e-7 absolute in a quantile
_TAIL_SCALE = 4.0  # x in [0, ∞) maps to 1 / (1 + x / this), in which the scaled tail is smooth
_MAX_SCORE = 100.0  # quantiles beyond this are extrapolated, with errors below 0.002
_MAX_CDF_SCORE = 37.0  # an unscaled tail underflows just beyond it
_SQRT_TWO_PI = np.sqrt(2 * np.pi)


def _fit_polynomial(function: Callable[[Floats], Floats], low: float, high: float) -> Floats:
    """Return the coefficients, highest power first, of a Chebyshev interpolant."""
    interpolant = Chebyshev.interpolate(function, _DEGREE, [low, high])
    return np.asarray(interpolant.convert(kind=Polynomial).coef[::-1])


_TAIL_COEFFICIENTS = _fit_polynomial(
    lambda t: special.erfcx(_TAIL_SCALE * (1 / t - 1) / np.sqrt(2)) / (2 * t), 0, 1
)
_TAIL_COEFFICIENTS /= 2 * _TAIL_COEFFICIENTS.sum()  # exactly ½ at x = 0, where two tails meet
# With s = √(−2 log p), the quantile of p ≤ ½ is this polynomial in 1/√s, minus s.
_QUANTILE_COEFFICIENTS = _fit_polynomial(
    lambda t: special.ndtri_exp(-(t**-4) / 2) + t**-2, _MAX_SCORE**-0.5, np.log(4) ** -0.25
)


def _evaluate_polynomial(coefficients: Floats, x: Array) -> Array:
    result = coefficients[0]
    for coefficient in coefficients[1:]:
        result = result * x + coefficient
    return result


def _compute_scaled_tail(x: Array) -> Array:
    """Return Φ(−|x|) · exp(x² / 2)."""
    t = _TAIL_SCALE / (_TAIL_SCALE + jnp.abs(x))
    return optimization_barrier(t * _evaluate_polynomial(_TAIL_COEFFICIENTS, t))


def _invert_log_tail(log_tail: Array) -> Array:
    """Return the x ≥ 0 at which log Φ(−x) is `log_tail`."""
    s = jnp.sqrt(-2 * log_tail)
    return s - _evaluate_polynomial(_QUANTILE_COEFFICIENTS, 1 / jnp.sqrt(s))


@jax.custom_jvp
def compute_log_cdf(score: Array) -> Array:
    """Return log Φ(score).

    Parameters
    ----------
    score
        Normal scores. Those beyond ±37 are clipped.
    """
    return _compute_log_cdf_jvp((score,), (0.0,))[0]


@compute_log_cdf.defjvp
def _compute_log_cdf_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    score = jnp.clip(primals[0], -_MAX_CDF_SCORE, _MAX_CDF_SCORE)
    is_lower, tail = score < 0, _compute_scaled_tail(score)
    density = optimization_barrier(jnp.exp(-(jnp.maximum(score, 0) ** 2) / 2))
    excess = jnp.where(is_lower, tail - 1, -density * tail)  # the scaled probability, less 1
    log_u, slope = optimization_barrier(
        (
            jnp.log1p(excess) - jnp.minimum(score, 0) ** 2 / 2,
            density / (_SQRT_TWO_PI * (1 + excess)),
        )
    )
    return log_u, slope * tangents[0]


@jax.custom_jvp
def invert_log_cdf(log_u: Array) -> Array:
    """Return the score at which `compute_log_cdf` is `log_u`.

    Parameters
    ----------
    log_u
        Logarithms of probabilities.
    """
    return _invert_log_cdf_jvp((log_u,), (0.0,))[0]


@invert_log_cdf.defjvp
def _invert_log_cdf_jvp(primals: tuple[Array], tangents: tuple[Array]) -> tuple[Array, Array]:
    is_lower = (log_u := primals[0]) < np.log(0.5)
    upper_tail = optimization_barrier(jnp.maximum(-jnp.expm1(log_u), MIN_PROBABILITY))
    log_tail = optimization_barrier(jnp.where(is_lower, log_u, jnp.log(upper_tail)))
    distance = _invert_log_tail(log_tail)
    score = optimization_barrier(jnp.where(is_lower, -distance, distance))
    slope = _SQRT_TWO_PI * _compute_scaled_tail(score) * jnp.where(is_lower, 1, 1 / upper_tail - 1)
    return score, optimization_barrier(slope) * tangents[0]


class _Interval(NamedTuple):
    """An interval [a, b], reflected so that a + b ≤ 0.

    Probabilities and densities are divided by exp(`log_scale`), and densities omit 1/√(2π).
    """

    is_reflected: Array
    log_scale: Array  # −min(b, 0)² / 2
    below: Array  # Φ(a)
    mass: Array  # Φ(b) − Φ(a)
    above: Array  # 1 − Φ(b) if b > 0, else infinite
    density_a: Array
    density_b: Array


def _measure_interval(lower: Array, upper: Array) -> _Interval:
    lower, upper = optimization_barrier((lower, upper))
    is_reflected = lower + upper > 0
    a, b = jnp.where(is_reflected, -upper, lower), jnp.where(is_reflected, -lower, upper)
    log_scale = -(jnp.minimum(b, 0) ** 2) / 2
    density_a, density_b = jnp.exp(-(a**2) / 2 - log_scale), jnp.exp(-(jnp.maximum(b, 0) ** 2) / 2)
    below, tail = density_a * _compute_scaled_tail(a), density_b * _compute_scaled_tail(b)
    mass = jnp.where(b > 0, 1 - tail, tail) - below
    above = jnp.where(b > 0, tail, jnp.inf)
    mass = optimization_barrier(mass)
    return _Interval(is_reflected, log_scale, below, mass, above, density_a, density_b)


def _differentiate_log_mass(interval: _Interval, d_lower: Array, d_upper: Array) -> Array:
    factor = 1 / (_SQRT_TWO_PI * interval.mass)
    at_a, at_b = interval.density_a * factor, interval.density_b * factor
    at_lower = jnp.where(interval.is_reflected, at_b, at_a)
    at_upper = jnp.where(interval.is_reflected, at_a, at_b)
    at_lower, at_upper = optimization_barrier((at_lower, at_upper))
    return at_upper * d_upper - at_lower * d_lower


@jax.custom_jvp
def compute_log_mass(lower: Array, upper: Array) -> Array:
    """Return log(Φ(upper) − Φ(lower)).

    Parameters
    ----------
    lower, upper
        Finite bounds, with `lower` < `upper`.
    """
    interval = _measure_interval(lower, upper)
    return interval.log_scale + jnp.log(interval.mass)


@compute_log_mass.defjvp
def _compute_log_mass_jvp(
    primals: tuple[Array, Array], tangents: tuple[Array, Array]
) -> tuple[Array, Array]:
    interval = _measure_interval(*primals)
    return interval.log_scale + jnp.log(interval.mass), _differentiate_log_mass(interval, *tangents)


@jax.custom_jvp
def truncate_score(lower: Array, upper: Array, score: Array) -> tuple[Array, Array]:
    """Map a standard normal score to the same quantile of the normal truncated to an interval.

    Parameters
    ----------
    lower, upper
        Finite bounds, with `lower` < `upper`.
    score
        Standard normal values.

    Returns
    -------
    quantile, log_mass
        The point in the interval, and `compute_log_mass(lower, upper)`.
    """
    return _truncate_score_jvp((lower, upper, score), (0.0, 0.0, 0.0))[0]


@truncate_score.defjvp
def _truncate_score_jvp(
    primals: tuple[Array, Array, Array], tangents: tuple[Array, Array, Array]
) -> tuple[tuple[Array, Array], tuple[Array, Array]]:
    (lower, upper, score), (d_lower, d_upper, d_score) = primals, tangents
    interval = _measure_interval(lower, upper)
    is_reflected, mass = interval.is_reflected, interval.mass
    score_density = jnp.exp(-(score**2) / 2)
    score_tail = score_density * _compute_scaled_tail(score)
    is_near_a = (score < 0) != is_reflected
    fraction = jnp.where(is_near_a, score_tail, 1 - score_tail)
    complement = jnp.where(is_near_a, 1 - score_tail, score_tail)
    # Invert the smaller tail of the quantile, which keeps its precision.
    below, above = interval.below + fraction * mass, interval.above + complement * mass
    tail = jnp.maximum(jnp.minimum(below, above), np.finfo(float).tiny)
    distance = _invert_log_tail(interval.log_scale + jnp.log(tail))
    quantile = optimization_barrier(jnp.where((below < above) != is_reflected, -distance, distance))

    inverse_density = _compute_scaled_tail(quantile) / tail
    at_a = complement * interval.density_a * inverse_density
    at_b = fraction * interval.density_b * inverse_density
    by_lower, by_upper, by_score = optimization_barrier(
        (
            jnp.where(is_reflected, at_b, at_a),
            jnp.where(is_reflected, at_a, at_b),
            mass * score_density * inverse_density,
        )
    )
    d_quantile = by_lower * d_lower + by_upper * d_upper + by_score * d_score
    log_mass = interval.log_scale + jnp.log(mass)
    return (quantile, log_mass), (d_quantile, _differentiate_log_mass(interval, d_lower, d_upper))
