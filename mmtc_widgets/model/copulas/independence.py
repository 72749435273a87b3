"""The independence copula."""

from typing import Any, override

import numpy as np

from mmtc_widgets.array_types import Array, Floats
from mmtc_widgets.model.copulas.base import Copula, Numbers
from mmtc_widgets.model.priors import Fixed


class Independence(Copula):
    """No dependence: an arm's likelihood is the product of its margins."""

    name = "independence"
    description = "One outcome says nothing about another in the same arm."
    default_strength = Fixed(0)

    @override
    def limits(self, dim: int) -> tuple[float, float]:
        return 0.0, 0.0

    @override
    def kendall(self, theta: Numbers) -> Floats:
        return np.zeros(np.shape(theta))

    @override
    def theta(self, kendall: Numbers) -> Floats:
        return self.kendall(kendall)

    @override
    def normal_correlation(self, theta: Numbers) -> Floats:
        return self.kendall(theta)

    @override
    def compute_log_mean_density(
        self, lower: Array, upper: Array, joined: Array, dependence: Array, xp: Any = np
    ) -> Array:
        return xp.zeros(lower.shape[1:])

    @override
    def sample(self, theta: float, size: int, dim: int, rng: np.random.Generator) -> Floats:
        return rng.random((size, dim))
