"""Clayton's copula, as in Liu, DeSantis and Chen (2018)."""

from typing import Any, override

import numpy as np

from mmtc_widgets.array_types import Array, Floats
from mmtc_widgets.model.arrays import MIN_PROBABILITY, compute_log1mexp
from mmtc_widgets.model.copulas.archimedean import Archimedean
from mmtc_widgets.model.copulas.base import Numbers, avoid_zero
from mmtc_widgets.model.priors import Uniform

_MAX_THETA = 50.0
_MAX_EXPONENT = 30  # larger powers u^−θ are rescaled, so that their sum cannot overflow
# A negative theta gives the lower corner no density. The log density there is below minus this
# value and has a slope, so that a chain which starts in that corner moves out of it.
_OUTSIDE_PENALTY = 100


class Clayton(Archimedean):
    """Lower-tail dependence, with the generator φ(u) = (u^−θ − 1) / θ."""

    name = "clayton"
    description = "Outcomes go together most when both are unusually low."
    default_strength = Uniform(1, 10)

    @override
    def limits(self, dim: int) -> tuple[float, float]:
        return -1 / max(dim - 1, 1) + 1e-6, _MAX_THETA

    @override
    def get_sampler_limits(self, dim: int) -> tuple[float, float]:
        # At the edge of its support the density vanishes as the power −1/θ − dim of the distance.
        # NUTS needs a power of at least 2.
        return -1 / (dim + 2), _MAX_THETA

    @override
    def kendall(self, theta: Numbers) -> Floats:
        values = np.asarray(theta)
        return np.asarray(values / (values + 2.0))

    @override
    def theta(self, kendall: Numbers) -> Floats:
        values = np.asarray(kendall)
        return np.asarray(2.0 * values / (1.0 - values))

    @override
    def tail_dependence(self, theta: float) -> tuple[float, float]:
        return (2 ** (-1 / theta) if theta > 0 else 0.0), 0.0

    @override
    def cdf(self, u: Floats, v: Floats, theta: float) -> Floats:
        theta = avoid_zero(theta)
        low, high = np.minimum(u, v), np.maximum(u, v)
        total = np.maximum(1 + (low / high) ** theta - low**theta, 0)
        return np.asarray(low * total ** (-1 / theta))

    @override
    def log_density(self, log_u: Array, joined: Array, theta: Array, xp: Any = np) -> Array:
        theta = avoid_zero(theta, xp)
        log_u, joined_count = xp.where(joined, log_u, 0.0), joined.sum(0)
        exponent = -theta * log_u
        shift = xp.maximum(exponent.max(0) - _MAX_EXPONENT, 0)
        excess = (xp.expm1(exponent - shift) - xp.expm1(-shift)).sum(0) + xp.expm1(-shift)
        in_support = excess > -1
        log_sum = shift + xp.log1p(xp.where(in_support, excess, 0.0))
        log_constant = sum(
            xp.log1p(xp.where(j < joined_count, j * theta, 0.0)) for j in range(len(log_u))
        )
        density = log_constant - (1 + theta) * log_u.sum(0) - (joined_count + 1 / theta) * log_sum
        return xp.where(in_support, density, _OUTSIDE_PENALTY * excess)

    def apply_inverse_rosenblatt(
        self, log_v: Array, joined: Array, theta: Array, xp: Any = np
    ) -> Array:
        """Transform independent uniform variables into ones with this copula.

        Parameters
        ----------
        log_v : array, shape (outcome, ...)
            Logarithms of independent uniform variables.
        joined : array of bool, shape (outcome, ...)
            The outcomes that take part.
        theta : array, shape (...)
            Strengths.
        xp : module
            Array namespace.

        Returns
        -------
        array, shape (outcome, ...)
            Logarithms of the dependent uniform variables.
        """
        theta = avoid_zero(theta, xp)
        total, earlier_count, log_u = 1.0, 0.0, []
        for value, is_joined in zip(log_v, joined, strict=True):
            excess = total * xp.expm1(-theta / (1 + earlier_count * theta) * value)
            log_u.append(-xp.log1p(excess) / theta)
            total = total + xp.where(is_joined, excess, 0.0)
            earlier_count = earlier_count + is_joined
        return xp.stack(log_u)

    @override
    def sample(self, theta: float, size: int, dim: int, rng: np.random.Generator) -> Floats:
        log_v = -rng.standard_exponential((size, dim)).T
        return np.asarray(np.exp(self.apply_inverse_rosenblatt(log_v, np.ones(dim, bool), theta)).T)

    @override
    def _compute_log_generator(self, log_u: Array, theta: Array, xp: Any) -> Array:
        theta = avoid_zero(theta, xp)
        exponent = -theta * log_u
        log_difference = xp.maximum(exponent, 0) + compute_log1mexp(xp.abs(exponent), xp)
        return log_difference - xp.log(xp.abs(theta))

    @override
    def _compute_log_derivative(
        self, log_t: Array, order: Array, max_order: int, theta: Array, xp: Any
    ) -> Array:
        theta = avoid_zero(theta, xp)
        log_product = xp.log(xp.abs(theta)) + log_t
        log_base = xp.where(  # log(1 + θt), which is floored outside the support
            theta > 0, xp.logaddexp(0.0, log_product), compute_log1mexp(-log_product, xp)
        )
        log_constant = sum(
            xp.where(j < order, xp.log(xp.maximum(xp.abs(1 + j * theta), MIN_PROBABILITY)), 0.0)
            for j in range(max_order)
        )
        return log_constant - (1 / theta + order) * log_base
