"""Frank's copula."""

import math
from functools import cache
from typing import Any, override

import numpy as np
lazy from scipy import special

from mmtc_widgets.array_types import Array, Floats
from mmtc_widgets.model.arrays import MIN_PROBABILITY, compute_log1mexp
from mmtc_widgets.model.copulas.archimedean import Archimedean
from mmtc_widgets.model.copulas.base import Numbers, avoid_zero
from mmtc_widgets.model.priors import Uniform

_MAX_THETA = 100.0
_LINEAR_THETA = 0.01  # below this, Kendall's tau is theta / 9 and the full formula cancels
_LINEAR_EXPONENT = 40.0  # beyond this, log(1 − exp(−x)) equals −exp(−x) in double precision


class Frank(Archimedean):
    """No tail dependence, with the generator φ(u) = −log[(1 − e^−θu) / (1 − e^−θ)].

    For a pair of outcomes, a negative theta is the positive one with an outcome reversed.
    """

    name = "frank"
    description = "Outcomes go together in the middle of their range, and less in the extremes."
    default_strength = Uniform(0, 15)

    @override
    def limits(self, dim: int) -> tuple[float, float]:
        return (-_MAX_THETA if dim <= 2 else 0.0), _MAX_THETA

    @override
    def kendall(self, theta: Numbers) -> Floats:
        magnitude = np.maximum(np.abs(theta), _LINEAR_THETA)
        complement = -np.expm1(-magnitude)
        integral = np.pi**2 / 6 + magnitude * np.log(complement) - special.spence(complement)
        tau = np.sign(theta) * (1 - 4 / magnitude * (1 - integral / magnitude))
        return np.where(magnitude > _LINEAR_THETA, tau, np.divide(theta, 9))

    @override
    def theta(self, kendall: Numbers) -> Floats:
        grid = np.sinh(np.linspace(-7, 7, 8001))
        return np.asarray(np.interp(np.asarray(kendall, float), self.kendall(grid), grid))

    @override
    def cdf(self, u: Floats, v: Floats, theta: float) -> Floats:
        if theta < 0:
            return u - self.cdf(u, 1 - v, -theta)
        theta = avoid_zero(theta)
        log_h = compute_log1mexp(theta * u) + compute_log1mexp(theta * v) - compute_log1mexp(theta)
        return np.asarray(-compute_log1mexp(-log_h) / theta)

    @override
    def log_density(self, log_u: Array, joined: Array, theta: Array, xp: Any = np) -> Array:
        first = xp.where(theta < 0, -xp.expm1(log_u[0]), xp.exp(log_u[0]))
        u = xp.stack([first, *xp.exp(log_u[1:])])
        theta = xp.abs(avoid_zero(theta, xp))
        order = xp.maximum(joined.sum(0) - 1, 0)
        log_scale = compute_log1mexp(theta, xp)
        log_factors = compute_log1mexp(theta * u, xp) - log_scale
        log_h = xp.where(joined, log_factors, 0.0).sum(0) + log_scale
        density = (
            order * (xp.log(theta) - log_scale)
            - theta * xp.where(joined, u, 0.0).sum(0)
            + _compute_log_eulerian_polynomial(log_h, order, len(u), xp)
            - (order + 1) * compute_log1mexp(-log_h, xp)
        )
        return xp.where(order > 0, density, 0.0)

    @override
    def compute_log_mean_density(
        self, lower: Array, upper: Array, joined: Array, dependence: Array, xp: Any = np
    ) -> Array:
        is_first = (np.arange(len(lower)) == 0).reshape(-1, *[1] * (lower.ndim - 1))
        is_reversed = is_first & (dependence < 0)
        lower, upper = xp.where(is_reversed, -upper, lower), xp.where(is_reversed, -lower, upper)
        theta = xp.abs(avoid_zero(dependence, xp))
        return super().compute_log_mean_density(lower, upper, joined, theta, xp)

    @override
    def sample(self, theta: float, size: int, dim: int, rng: np.random.Generator) -> Floats:
        magnitude = abs(float(avoid_zero(theta)))
        # A logarithmic frailty, drawn as a mixture of geometrics so that no theta overflows.
        log_failure = compute_log1mexp(magnitude * rng.random((size, 1)))
        frailty = 1 + np.floor(-rng.standard_exponential((size, 1)) / log_failure)
        t = rng.standard_exponential((size, dim)) / frailty
        u: Floats = -compute_log1mexp(t - compute_log1mexp(magnitude)) / magnitude
        if theta < 0:
            u[:, 0] = 1 - u[:, 0]
        return u

    @override
    def _compute_log_generator(self, log_u: Array, theta: Array, xp: Any) -> Array:
        u, log_scale = xp.exp(log_u), compute_log1mexp(theta, xp)
        # Near u = 1 the direct formula cancels, so φ is written as −log(1 − δ).
        log_delta = compute_log1mexp(-theta * xp.expm1(log_u), xp) - theta * u - log_scale
        direct = xp.log(xp.maximum(log_scale - compute_log1mexp(theta * u, xp), MIN_PROBABILITY))
        return xp.where(log_delta < -1, _compute_log_neg_log1m(log_delta, xp), direct)

    @override
    def _compute_log_derivative(
        self, log_t: Array, order: Array, max_order: int, theta: Array, xp: Any
    ) -> Array:
        # θ |ψ⁽ⁿ⁾(t)| is the polylogarithm of order 1 − n at h = (1 − e^−θ) e^−t.
        log_h = compute_log1mexp(theta, xp) - xp.exp(log_t)
        log_numerator = log_h + _compute_log_eulerian_polynomial(
            log_h, xp.maximum(order - 1, 0), max_order, xp
        )
        rational = log_numerator - order * compute_log1mexp(-log_h, xp)
        return xp.where(order > 0, rational, _compute_log_neg_log1m(log_h, xp)) - xp.log(theta)


def _compute_log_neg_log1m(log_x: Array, xp: Any) -> Array:
    """Compute log(−log(1 − x)) from log x."""
    direct = xp.log(-compute_log1mexp(xp.minimum(-log_x, _LINEAR_EXPONENT), xp))
    return xp.where(log_x < -_LINEAR_EXPONENT, log_x, direct)


def _compute_log_eulerian_polynomial(log_h: Array, order: Array, size: int, xp: Any) -> Array:
    """Compute the log of the Eulerian polynomial of each `order`, below `size`, at h."""
    coefficients = xp.asarray(_compute_eulerian_numbers(size))[order]
    return xp.log(sum(coefficients[..., k] * xp.exp(k * log_h) for k in range(size)))


@cache
def _compute_eulerian_numbers(size: int) -> Floats:
    """Compute the Eulerian numbers, shape (order, power)."""

    def compute_number(n: int, k: int) -> int:
        return sum((-1) ** j * math.comb(n + 1, j) * (k + 1 - j) ** n for j in range(k + 1))

    return np.array([[compute_number(n, k) for k in range(size)] for n in range(size)], float)
