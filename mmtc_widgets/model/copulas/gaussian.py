"""The Gaussian copula."""

from typing import Any, override

import numpy as np
lazy from scipy import special

from mmtc_widgets.array_types import Array, Floats
from mmtc_widgets.model.copulas.base import Copula, Numbers
from mmtc_widgets.model.copulas.normal_rectangles import compute_log_ratio
from mmtc_widgets.model.priors import LKJ


class Gaussian(Copula):
    """The dependence of a multivariate normal. Its strength is a correlation for each pair."""

    name = "gaussian"
    description = "Outcomes go together evenly, high or low, with a correlation for each pair."
    default_strength = LKJ(2)

    @override
    def limits(self, dim: int) -> tuple[float, float]:
        return -1.0, 1.0

    @override
    def kendall(self, theta: Numbers) -> Floats:
        return np.asarray(2 / np.pi * np.arcsin(theta))

    @override
    def theta(self, kendall: Numbers) -> Floats:
        angle = np.pi / 2 * np.asarray(kendall)
        return np.asarray(np.sin(angle))

    @override
    def normal_correlation(self, theta: Numbers) -> Floats:
        return np.asarray(theta, float)

    @override
    def compute_log_mean_density(
        self, lower: Array, upper: Array, joined: Array, dependence: Array, xp: Any = np
    ) -> Array:
        return compute_log_ratio(lower, upper, joined, dependence, xp)

    @override
    def sample(self, theta: float, size: int, dim: int, rng: np.random.Generator) -> Floats:
        cholesky = np.linalg.cholesky(theta + (1 - theta) * np.eye(dim))
        return np.asarray(special.ndtr(rng.standard_normal((size, dim)) @ cholesky.T))
