"""Gumbel's copula."""

from typing import Any, override

import numpy as np

from mmtc_widgets.array_types import Array, Floats
from mmtc_widgets.model.arrays import MIN_PROBABILITY, compute_log_sum_exp
from mmtc_widgets.model.copulas.archimedean import Archimedean
from mmtc_widgets.model.copulas.base import Numbers
from mmtc_widgets.model.priors import Uniform

_MAX_THETA = 25.0


class Gumbel(Archimedean):
    """Upper-tail dependence, with the generator φ(u) = (−log u)^θ.

    With x = t^(1/θ), the n-th derivative of its inverse is ± exp(−x) t^−n times a polynomial in x.
    """

    name = "gumbel"
    description = "Outcomes go together most when both are unusually high."
    default_strength = Uniform(1, 4)

    @override
    def limits(self, dim: int) -> tuple[float, float]:
        return 1.0, _MAX_THETA

    @override
    def kendall(self, theta: Numbers) -> Floats:
        return np.asarray(1 - np.divide(1.0, theta))

    @override
    def theta(self, kendall: Numbers) -> Floats:
        return np.asarray(1 / np.subtract(1.0, kendall))

    @override
    def tail_dependence(self, theta: float) -> tuple[float, float]:
        return 0.0, 2 - 2 ** (1 / theta)

    @override
    def cdf(self, u: Floats, v: Floats, theta: float) -> Floats:
        return np.asarray(np.exp(-(((-np.log(u)) ** theta + (-np.log(v)) ** theta) ** (1 / theta))))

    @override
    def log_density(self, log_u: Array, joined: Array, theta: Array, xp: Any = np) -> Array:
        joined_count = joined.sum(0)
        log_log = xp.log(xp.where(joined, xp.maximum(-log_u, 1e-30), 1.0))
        log_t = compute_log_sum_exp(
            xp.where(joined | (joined_count == 0), theta * log_log, -1e6), xp
        )
        x = xp.exp(log_t / theta)
        polynomial = sum(_compute_polynomial_terms(x, joined_count, len(log_u), theta, xp))
        log_slopes = xp.where(joined, xp.log(theta) + (theta - 1) * log_log - log_u, 0.0).sum(0)
        density = log_slopes - x - joined_count * log_t + xp.log(polynomial)
        return xp.where(joined_count > 1, density, 0.0)

    @override
    def sample(self, theta: float, size: int, dim: int, rng: np.random.Generator) -> Floats:
        # A positive stable frailty (Kanter's formula), raised to the power alpha.
        alpha, angle = 1 / theta, rng.uniform(0, np.pi, (size, 1))
        ratio = np.sin((1 - alpha) * angle) / rng.standard_exponential((size, 1))
        frailty = np.sin(alpha * angle) ** alpha * ratio ** (1 - alpha) / np.sin(angle)
        return np.asarray(np.exp(-(rng.standard_exponential((size, dim)) ** alpha) / frailty))

    @override
    def _compute_log_generator(self, log_u: Array, theta: Array, xp: Any) -> Array:
        return theta * xp.log(xp.maximum(-log_u, MIN_PROBABILITY))

    @override
    def _compute_log_derivative(
        self, log_t: Array, order: Array, max_order: int, theta: Array, xp: Any
    ) -> Array:
        # The powers of x are summed as logarithms, since x may be close to underflow.
        log_x = log_t / theta
        coefficients = _compute_polynomial_terms(xp.ones(()), order, max_order, theta, xp)
        log_terms = [
            xp.where(value > 0, xp.log(xp.maximum(value, MIN_PROBABILITY)), -1e6) + power * log_x
            for power, value in enumerate(coefficients)
        ]
        log_polynomial = compute_log_sum_exp(xp.stack(xp.broadcast_arrays(*log_terms)), xp)
        return log_polynomial - xp.exp(log_x) - order * log_t


def _compute_polynomial_terms(
    x: Array, order: Array, max_order: int, theta: Array, xp: Any
) -> list[Array]:
    """Compute the terms, by power of x, of the polynomial in the derivative of each `order`."""
    terms = [xp.ones_like(x)]
    for n in range(max_order):
        terms = [
            xp.where(n < order, (n - power / theta) * same + x / theta * lower, same)
            for power, (same, lower) in enumerate(zip([*terms, 0.0], [0.0, *terms], strict=True))
        ]
    return terms
