"""The interface of a copula family."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import Any, override

import numpy as np
lazy from scipy import special

from mmtc_widgets.array_types import Array, Floats
from mmtc_widgets.model.arrays import compute_log_sum_exp, get_special_functions
from mmtc_widgets.model.copulas.intervals import (
    build_quadrature_rule,
    clip_scores,
    interpolate_score,
)
from mmtc_widgets.model.priors import Prior

type Numbers = float | list[float] | Floats

# Families that equal independence only in the limit theta → 0 are evaluated this far from it.
_MIN_THETA = 1e-7
# Range of Kendall's tau over which the normal-score correlation is tabulated.
_MAX_TABULATED_KENDALL = 0.96


class Copula(ABC):
    """A family of joint distributions of uniform variables, with a strength parameter, theta.

    Attributes
    ----------
    name : str
        The family's key in `COPULAS`, and in saved files.
    description : str
        One line of help for the controls.
    default_strength : Prior
        The prior on theta when a model gives none.
    """

    name: str
    description: str
    default_strength: Prior

    @abstractmethod
    def limits(self, dim: int) -> tuple[float, float]:
        """Return the smallest and largest valid theta.

        Parameters
        ----------
        dim : int
            The number of outcomes that are joined.
        """

    @abstractmethod
    def kendall(self, theta: Numbers) -> Floats:
        """Convert theta to Kendall's tau between any two outcomes.

        Parameters
        ----------
        theta : float or array
            Strengths.
        """

    @abstractmethod
    def theta(self, kendall: Numbers) -> Floats:
        """Convert Kendall's tau to theta.

        Parameters
        ----------
        kendall : float or array
            Values of Kendall's tau.
        """

    @abstractmethod
    def sample(self, theta: float, size: int, dim: int, rng: np.random.Generator) -> Floats:
        """Draw from the copula.

        Parameters
        ----------
        theta : float
            The strength.
        size : int
            The number of draws.
        dim : int
            The number of outcomes.
        rng : numpy.random.Generator
            The source of random numbers.

        Returns
        -------
        ndarray, shape (size, dim)
            Values in (0, 1).
        """

    @abstractmethod
    def normal_correlation(self, theta: Numbers) -> Floats:
        """Convert theta to the correlation between two outcomes' normal scores.

        Parameters
        ----------
        theta : float or array
            Strengths.
        """

    @abstractmethod
    def compute_log_mean_density(
        self, lower: Array, upper: Array, joined: Array, dependence: Array, xp: Any = np
    ) -> Array:
        """Compute the log of the copula's mean density over a rectangle.

        That is the rectangle's probability divided by the product of its sides' probabilities.
        Adding it to the margins' log densities gives an arm's exact log likelihood.

        Parameters
        ----------
        lower, upper : array, shape (outcome, ...)
            The ends of each side, as normal scores. They may be infinite. They are equal for a
            continuous result.
        joined : array of bool, shape (outcome, ...)
            The outcomes that take part.
        dependence : array
            Theta, shape (...); for the Gaussian family, correlations, shape
            (outcome, outcome, ...).
        xp : module
            Array namespace, `numpy` or `jax.numpy`.

        Returns
        -------
        array, shape (...)
        """

    def get_sampler_limits(self, dim: int) -> tuple[float, float]:
        """Return the part of `limits` within which a fit can converge.

        Parameters
        ----------
        dim : int
            The number of outcomes that are joined.
        """
        return self.limits(dim)

    def tail_dependence(self, theta: float) -> tuple[float, float]:
        """Return the probability that one outcome is extreme given that another is.

        Parameters
        ----------
        theta : float
            The strength.

        Returns
        -------
        tuple of float
            The limits in the lower and the upper tail.
        """
        return 0.0, 0.0


class Exchangeable(Copula):
    """A family that treats all outcomes alike. Subclass it to add a copula."""

    @abstractmethod
    def log_density(self, log_u: Array, joined: Array, theta: Array, xp: Any = np) -> Array:
        """Compute the log density over the joined outcomes.

        Parameters
        ----------
        log_u : array, shape (outcome, ...)
            Logarithms of the uniform variables.
        joined : array of bool, shape (outcome, ...)
            The outcomes that take part.
        theta : array, shape (...)
            Strengths.
        xp : module
            Array namespace, `numpy` or `jax.numpy`.

        Returns
        -------
        array, shape (...)
        """

    @abstractmethod
    def cdf(self, u: Floats, v: Floats, theta: float) -> Floats:
        """Compute the distribution function of a pair of outcomes.

        Parameters
        ----------
        u, v : ndarray
            Values in (0, 1).
        theta : float
            The strength.
        """

    @override
    def compute_log_mean_density(
        self, lower: Array, upper: Array, joined: Array, dependence: Array, xp: Any = np
    ) -> Array:
        # Quadrature needs only `log_density`, so it serves any subclass.
        rule, trailing = build_quadrature_rule(len(lower)), (1,) * (lower.ndim - 1)
        scores = interpolate_score(
            clip_scores(lower, xp)[:, None],
            clip_scores(upper, xp)[:, None],
            rule.nodes.reshape(*rule.nodes.shape, *trailing),
            xp,
        )
        log_u = get_special_functions(xp).log_ndtr(scores)
        log_density = self.log_density(log_u, joined[:, None], dependence, xp)
        return compute_log_sum_exp(log_density + rule.log_weights.reshape(-1, *trailing), xp)

    @override
    def normal_correlation(self, theta: Numbers) -> Floats:
        return np.asarray(np.interp(self.kendall(theta), *self._correlation_table))

    @cached_property
    def _correlation_table(self) -> tuple[Floats, Floats]:
        """Values of Kendall's tau, and the normal-score correlation at each."""
        # Hoeffding's identity: the covariance is the integral of C(u, v) − uv over both scores.
        scores, step = np.linspace(-5, 5, 101, retstep=True)
        u, v = special.ndtr(scores)[:, None], special.ndtr(scores)[None]
        lowest = max(float(self.kendall(self.limits(2)[0])), -_MAX_TABULATED_KENDALL)
        taus = np.linspace(lowest, _MAX_TABULATED_KENDALL, 49)
        sums = [(self.cdf(u, v, float(self.theta(tau))) - u * v).sum() for tau in taus]
        return taus, np.clip(np.array(sums) * step**2, -0.999, 0.999)


def avoid_zero(theta: Array, xp: Any = np) -> Array:
    """Move theta away from 0, where a family's formulas divide by zero.

    Parameters
    ----------
    theta : array
        Strengths.
    xp : module
        Array namespace.
    """
    return xp.where(xp.abs(theta) < _MIN_THETA, _MIN_THETA, theta)
