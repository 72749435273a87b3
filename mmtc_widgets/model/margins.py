"""The likelihood of one arm's result on one outcome: binomial, cloglog, Poisson or normal.

A `Margin` holds no data, so compiled code can take the `Observations` as an argument.
`build_margins` pairs each row of a network's evidence with its margin. All methods broadcast, and
those with an `xp` parameter run on NumPy or JAX and are differentiable in `eta`.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, override

import numpy as np
from numpy.typing import NDArray
lazy from scipy import special

from mmtc_widgets.array_types import Array, Floats
from mmtc_widgets.model.arrays import (
    MAX_PROBABILITY,
    MIN_PROBABILITY,
    compute_log1mexp,
    get_special_functions,
)
from mmtc_widgets.model.settings import FLAT_SD, Model
from mmtc_widgets.network.evidence import Evidence

# For each approximate form, the fraction of a count's own probability that is included in u.
FORM_OFFSETS = {"midpoint": 0.5, "liu": 1.0}
# Below this tail probability the normal score comes from the deviance, which cannot underflow.
_MIN_TAIL = 1e-290
# Bound on a linear predictor that is exponentiated, so that products with counts stay finite.
_MAX_PREDICTOR = 300.0


class Observations(NamedTuple):
    """Results, as arrays that broadcast against `eta`.

    Attributes
    ----------
    value : array
        The number of events, which may be fractional, or the estimate under the normal margin.
    size : array
        The number of participants; 1 under the Poisson margin; the variance under the normal one.
    offset : array
        Added to `eta` to give the linear predictor: the log of the time or the exposure, as
        in `Evidence.link_offset`. The normal margin ignores it.
    """

    value: Array
    size: Array
    offset: Array = 0.0


class Site(NamedTuple):
    """A normal observation of `eta` that approximates a margin's likelihood."""

    y: Array
    variance: Array


class Margin(ABC):
    """The distribution of one result given `eta`, the arm's true value on the link scale."""

    name: str
    is_discrete = True

    @abstractmethod
    def _compute_log_constant(self, observed: Observations, xp: Any) -> Array:
        """Compute the terms of the log density that are free of `eta`."""

    @abstractmethod
    def compute_log_kernel(self, eta: Array, observed: Observations, xp: Any = np) -> Array:
        """Compute the terms of the log density that depend on `eta`.

        Parameters
        ----------
        eta : array
            True values on the link scale.
        observed : Observations
            The results.
        xp : module
            Array namespace.
        """

    @abstractmethod
    def compute_normal_score(
        self, eta: Array, observed: Observations, fraction: Array, xp: Any = np
    ) -> Array:
        """Compute Φ⁻¹(F(r − 1 + fraction)), accurately in both tails. It decreases with `eta`.

        Parameters
        ----------
        eta : array
            True values on the link scale.
        observed : Observations
            The results r.
        fraction : float or array
            0 and 1 give the ends of a count's interval, which are infinite at the ends of its
            range. F is interpolated between them by the incomplete beta or gamma function. The
            normal margin ignores it.
        xp : module
            Array namespace.
        """

    @abstractmethod
    def invert_normal_score(self, score: Array, observed: Observations, fraction: Array) -> Array:
        """Compute the `eta` at which `compute_normal_score` returns `score`.

        Parameters
        ----------
        score : array
            Normal scores.
        observed : Observations
            The results.
        fraction : float or array
            As in `compute_normal_score`.
        """

    @abstractmethod
    def compute_site(self, eta: Array, observed: Observations, xp: Any = np) -> Site:
        """Compute the normal site with the log density's slope and curvature at `eta`.

        Parameters
        ----------
        eta : array
            The point of expansion, on the link scale.
        observed : Observations
            The results.
        xp : module
            Array namespace.
        """

    @abstractmethod
    def estimate_site(self, observed: Observations) -> Site:
        """Estimate `eta` and its variance from the result alone, adding ½ to counts.

        Parameters
        ----------
        observed : Observations
            The results.
        """

    @abstractmethod
    def get_boundary_side(self, observed: Observations) -> Array:
        """Return −1 where no event occurred, +1 where everyone had one, and 0 elsewhere.

        Parameters
        ----------
        observed : Observations
            The results.
        """

    @abstractmethod
    def compute_deviance(self, eta: Array, observed: Observations) -> Array:
        """Compute the residual deviance: twice the log likelihood ratio of the saturated model.

        Parameters
        ----------
        eta : array
            True values on the link scale.
        observed : Observations
            The results.
        """

    @abstractmethod
    def compute_mean(self, eta: Array, observed: Observations) -> Array:
        """Compute the expected result: a number of events, or `eta` under the normal margin.

        Parameters
        ----------
        eta : array
            True values on the link scale.
        observed : Observations
            The sizes and offsets. `value` is ignored.
        """

    @abstractmethod
    def invert_mean(self, mean: Array, observed: Observations) -> Array:
        """Compute the `eta` at which `compute_mean` returns `mean`.

        Parameters
        ----------
        mean : array
            Expected results. Those at the end of their range give a large finite `eta`.
        observed : Observations
            The sizes and offsets. `value` is ignored.
        """

    @abstractmethod
    def compute_quantile(self, u: Array, eta: Array, observed: Observations) -> Array:
        """Compute the result at a quantile of its distribution, as simulation needs.

        Parameters
        ----------
        u : array
            Probabilities in (0, 1).
        eta : array
            True values on the link scale.
        observed : Observations
            The sizes, in whole participants, and the offsets. `value` is ignored.
        """

    def compute_log_density(self, eta: Array, observed: Observations, xp: Any = np) -> Array:
        """Compute the normalised log probability, or log density, of each result.

        Parameters
        ----------
        eta : array
            True values on the link scale.
        observed : Observations
            The results.
        xp : module
            Array namespace.
        """
        return self.compute_log_kernel(eta, observed, xp) + self._compute_log_constant(observed, xp)

    def compute_cdf(self, eta: Array, observed: Observations, xp: Any = np) -> Array:
        """Compute the probability of a result at most as large as the observed one.

        Parameters
        ----------
        eta : array
            True values on the link scale.
        observed : Observations
            The results.
        xp : module
            Array namespace.
        """
        return get_special_functions(xp).ndtr(self.compute_normal_score(eta, observed, 1.0, xp))


class _BinomialMargin(Margin):
    """Events among participants. A subclass supplies the link."""

    @abstractmethod
    def _compute_log_risks(self, predictor: Array, xp: Any) -> tuple[Array, Array]:
        """Compute log p and log(1 − p) from the linear predictor."""

    @abstractmethod
    def _apply_link(self, log_p: Array, log_q: Array) -> Array:
        """Compute the linear predictor from log p and log(1 − p)."""

    @override
    def _compute_log_constant(self, observed: Observations, xp: Any) -> Array:
        events, n, _ = observed
        log_gamma = get_special_functions(xp).gammaln
        return log_gamma(n + 1.0) - log_gamma(events + 1.0) - log_gamma(n - events + 1.0)

    @override
    def compute_log_kernel(self, eta: Array, observed: Observations, xp: Any = np) -> Array:
        events, n, offset = observed
        log_p, log_q = self._compute_log_risks(eta + offset, xp)
        return events * log_p + (n - events) * log_q

    @override
    def compute_normal_score(
        self, eta: Array, observed: Observations, fraction: Array, xp: Any = np
    ) -> Array:
        # F = I(1 − p; b, a), where I is the regularised incomplete beta function.
        a, b = observed.value + fraction, observed.size - observed.value + 1.0 - fraction
        is_lowest, is_highest = a <= 0, b <= 0
        a, b = xp.where(is_lowest, 1.0, a), xp.where(is_highest, 1.0, b)
        log_p, log_q = self._compute_log_risks(eta + observed.offset, xp)
        is_upper = log_p - log_q < xp.log(a / b)
        x = xp.maximum(xp.exp(xp.where(is_upper, log_p, log_q)), MIN_PROBABILITY)
        tail = get_special_functions(xp).betainc(
            xp.where(is_upper, a, b), xp.where(is_upper, b, a), x
        )
        half_deviance = a * (xp.log(a / (a + b)) - log_p) + b * (xp.log(b / (a + b)) - log_q)
        score = _convert_tail_to_score(tail, half_deviance, is_upper, xp)
        return xp.where(is_lowest, -xp.inf, xp.where(is_highest, xp.inf, score))

    @override
    def invert_normal_score(self, score: Array, observed: Observations, fraction: Array) -> Array:
        a, b = observed.value + fraction, observed.size - observed.value + 1.0 - fraction
        is_upper, tail = score > 0, special.ndtr(-np.abs(score))
        x = special.betaincinv(np.where(is_upper, a, b), np.where(is_upper, b, a), tail)
        x = np.clip(x, MIN_PROBABILITY, MAX_PROBABILITY)
        logs = np.log(x), np.log1p(-x)
        predictor = self._apply_link(np.where(is_upper, *logs), np.where(is_upper, *logs[::-1]))
        return predictor - observed.offset

    @override
    def get_boundary_side(self, observed: Observations) -> Array:
        return np.equal(observed.value, observed.size).astype(np.int64) - (observed.value == 0)

    @override
    def compute_deviance(self, eta: Array, observed: Observations) -> Array:
        events, n, offset = observed
        log_p, log_q = self._compute_log_risks(eta + offset, np)
        saturated = special.xlogy(events, events / n) + special.xlogy(n - events, 1 - events / n)
        return 2 * (saturated - events * log_p - (n - events) * log_q)

    @override
    def compute_mean(self, eta: Array, observed: Observations) -> Array:
        return observed.size * np.exp(self._compute_log_risks(eta + observed.offset, np)[0])

    @override
    def invert_mean(self, mean: Array, observed: Observations) -> Array:
        risk = np.clip(mean / observed.size, MIN_PROBABILITY, MAX_PROBABILITY)
        return self._apply_link(np.log(risk), np.log1p(-risk)) - observed.offset

    @override
    def compute_quantile(self, u: Array, eta: Array, observed: Observations) -> Array:
        return _find_count_quantile(self, u, eta, observed, observed.size)


class LogitMargin(_BinomialMargin):
    """Events among participants, where `eta` is the log odds."""

    name = "binomial"

    @override
    def _compute_log_risks(self, predictor: Array, xp: Any) -> tuple[Array, Array]:
        # With its gradient, `logaddexp` for each of the two would cost four times as much.
        negative_part = xp.where(predictor < 0, predictor, 0.0)
        positive_part = xp.where(predictor < 0, 0.0, predictor)
        log_larger = -xp.log1p(xp.exp(negative_part - positive_part))
        return log_larger + negative_part, log_larger - positive_part

    @override
    def _apply_link(self, log_p: Array, log_q: Array) -> Array:
        return log_p - log_q

    @override
    def compute_site(self, eta: Array, observed: Observations, xp: Any = np) -> Site:
        events, n, offset = observed
        p, q = (xp.exp(log_risk) for log_risk in self._compute_log_risks(eta + offset, xp))
        return _build_site(eta, events * q - (n - events) * p, n * p * q, xp)

    @override
    def estimate_site(self, observed: Observations) -> Site:
        events, non_events = observed.value + 0.5, observed.size - observed.value + 0.5
        y = np.log(events) - np.log(non_events) - observed.offset
        return Site(y, 1 / events + 1 / non_events)


class CloglogMargin(_BinomialMargin):
    """Participants with an event by a follow-up time, where `eta` is the log hazard."""

    name = "cloglog"

    @override
    def _compute_log_risks(self, predictor: Array, xp: Any) -> tuple[Array, Array]:
        hazard = _compute_clipped_exp(predictor, xp)
        # p equals the cumulative hazard once that is tiny.
        log_p = xp.where(predictor < -_MAX_PREDICTOR, predictor, compute_log1mexp(hazard, xp))
        return log_p, -hazard

    @override
    def _apply_link(self, log_p: Array, log_q: Array) -> Array:
        return np.log(-log_q)

    @override
    def compute_site(self, eta: Array, observed: Observations, xp: Any = np) -> Site:
        events, n, offset = observed
        hazard = _compute_clipped_exp(eta + offset, xp)
        log_p_slope = hazard * xp.exp(-hazard) / -xp.expm1(-hazard)
        log_p_curvature = log_p_slope * xp.maximum(log_p_slope + hazard - 1, hazard / 2)
        slope = events * log_p_slope - (n - events) * hazard
        return _build_site(eta, slope, events * log_p_curvature + (n - events) * hazard, xp)

    @override
    def estimate_site(self, observed: Observations) -> Site:
        n = observed.size + 1.0
        risk = (observed.value + 0.5) / n
        hazard = -np.log1p(-risk)
        return Site(np.log(hazard) - observed.offset, risk / (n * (1 - risk) * hazard**2))


class PoissonMargin(Margin):
    """Events in person-time, where `eta` is the log rate."""

    name = "poisson"

    @override
    def _compute_log_constant(self, observed: Observations, xp: Any) -> Array:
        return -get_special_functions(xp).gammaln(observed.value + 1.0)

    @override
    def compute_log_kernel(self, eta: Array, observed: Observations, xp: Any = np) -> Array:
        predictor = eta + observed.offset
        return observed.value * predictor - _compute_clipped_exp(predictor, xp)

    @override
    def compute_normal_score(
        self, eta: Array, observed: Observations, fraction: Array, xp: Any = np
    ) -> Array:
        # F = Q(a, mean), where Q is the regularised upper incomplete gamma function.
        functions, predictor = get_special_functions(xp), eta + observed.offset
        is_lowest = observed.value + fraction <= 0
        a, mean = (
            xp.where(is_lowest, 1.0, observed.value + fraction),
            _compute_clipped_exp(predictor, xp),
        )
        is_upper = mean < a
        tail = xp.where(is_upper, functions.gammainc(a, mean), functions.gammaincc(a, mean))
        half_deviance = a * (xp.log(a) - predictor) + mean - a
        score = _convert_tail_to_score(tail, half_deviance, is_upper, xp)
        return xp.where(is_lowest, -xp.inf, score)

    @override
    def invert_normal_score(self, score: Array, observed: Observations, fraction: Array) -> Array:
        a, tail = observed.value + fraction, special.ndtr(-np.abs(score))
        mean = np.where(score > 0, special.gammaincinv(a, tail), special.gammainccinv(a, tail))
        return np.log(np.maximum(mean, MIN_PROBABILITY)) - observed.offset

    @override
    def compute_site(self, eta: Array, observed: Observations, xp: Any = np) -> Site:
        mean = _compute_clipped_exp(eta + observed.offset, xp)
        return _build_site(eta, observed.value - mean, mean, xp)

    @override
    def estimate_site(self, observed: Observations) -> Site:
        events = observed.value + 0.5
        return Site(np.log(events) - observed.offset, 1 / events)

    @override
    def get_boundary_side(self, observed: Observations) -> Array:
        return -np.equal(observed.value, 0).astype(np.int64)

    @override
    def compute_deviance(self, eta: Array, observed: Observations) -> Array:
        events, predictor = observed.value, eta + observed.offset
        saturated = special.xlogy(events, events) - events
        return 2 * (saturated - events * predictor + _compute_clipped_exp(predictor, np))

    @override
    def compute_mean(self, eta: Array, observed: Observations) -> Array:
        return _compute_clipped_exp(eta + observed.offset, np)

    @override
    def invert_mean(self, mean: Array, observed: Observations) -> Array:
        return np.log(np.maximum(mean, MIN_PROBABILITY)) - observed.offset

    @override
    def compute_quantile(self, u: Array, eta: Array, observed: Observations) -> Array:
        # The probability above this count is below the precision of `u`.
        max_count = np.ceil((np.sqrt(self.compute_mean(eta, observed)) + 6) ** 2)
        return _find_count_quantile(self, u, eta, observed, max_count)


class NormalMargin(Margin):
    """An estimate of `eta` with a known variance."""

    name = "normal"
    is_discrete = False

    @override
    def _compute_log_constant(self, observed: Observations, xp: Any) -> Array:
        return -xp.log(2 * np.pi * observed.size) / 2

    @override
    def compute_log_kernel(self, eta: Array, observed: Observations, xp: Any = np) -> Array:
        return -((observed.value - eta) ** 2) / (2 * observed.size)

    @override
    def compute_normal_score(
        self, eta: Array, observed: Observations, fraction: Array, xp: Any = np
    ) -> Array:
        return (observed.value - eta) / xp.sqrt(observed.size)

    @override
    def invert_normal_score(self, score: Array, observed: Observations, fraction: Array) -> Array:
        return observed.value - score * np.sqrt(observed.size)

    @override
    def compute_site(self, eta: Array, observed: Observations, xp: Any = np) -> Site:
        zeros = xp.zeros_like(eta)
        return Site(observed.value + zeros, observed.size + zeros)

    @override
    def estimate_site(self, observed: Observations) -> Site:
        return Site(observed.value, observed.size)

    @override
    def get_boundary_side(self, observed: Observations) -> Array:
        return np.zeros(np.shape(observed.value), np.int64)

    @override
    def compute_deviance(self, eta: Array, observed: Observations) -> Array:
        return (observed.value - eta) ** 2 / observed.size

    @override
    def compute_mean(self, eta: Array, observed: Observations) -> Array:
        return eta + np.zeros_like(observed.size)

    @override
    def invert_mean(self, mean: Array, observed: Observations) -> Array:
        return mean

    @override
    def compute_quantile(self, u: Array, eta: Array, observed: Observations) -> Array:
        return eta + special.ndtri(u) * np.sqrt(observed.size)


MARGINS: dict[str, Margin] = {
    margin.name: margin
    for margin in (LogitMargin(), CloglogMargin(), PoissonMargin(), NormalMargin())
}


def _compute_clipped_exp(predictor: Array, xp: Any) -> Array:
    return xp.exp(xp.clip(predictor, -_MAX_PREDICTOR, _MAX_PREDICTOR))


def _find_count_quantile(
    margin: Margin, u: Array, eta: Array, observed: Observations, max_count: Array
) -> Array:
    """Find the smallest count whose distribution function reaches `u`, by bisection."""
    score = special.ndtri(u)
    high = max_count + np.zeros(np.broadcast(u, eta, observed.offset).shape)
    low = np.zeros_like(high)
    for _ in range(int(np.max(high, initial=0)).bit_length()):
        middle = np.floor((low + high) / 2)
        is_reached = margin.compute_normal_score(eta, observed._replace(value=middle), 1.0) >= score
        low, high = np.where(is_reached, low, middle + 1), np.where(is_reached, middle, high)
    return high


def _build_site(eta: Array, slope: Array, precision: Array, xp: Any) -> Site:
    variance = 1 / xp.maximum(precision, np.exp(-_MAX_PREDICTOR))
    return Site(eta + slope * variance, variance)


def _convert_tail_to_score(tail: Array, half_deviance: Array, is_upper: Array, xp: Any) -> Array:
    """Convert an upper or lower tail probability to a normal score."""
    direct = -get_special_functions(xp).ndtri(xp.maximum(tail, _MIN_TAIL))
    score = xp.where(tail > _MIN_TAIL, direct, xp.sqrt(2 * xp.maximum(half_deviance, 1.0)))
    return xp.where(is_upper, score, -score)


@dataclass(frozen=True, eq=False)
class RowMargins:
    """The margin of each evidence row. Arrays given to it and returned have shape (..., row).

    Attributes
    ----------
    names : ndarray of str, shape (row,)
        Each row's key in `MARGINS`.
    observations : Observations
        Each row's result.
    """

    names: NDArray[np.str_]
    observations: Observations

    @cached_property
    def is_discrete(self) -> NDArray[np.bool_]:
        """Whether each row is a count of events."""
        return np.isin(self.names, [name for name, each in MARGINS.items() if each.is_discrete])

    def select_rows(self, rows: Array) -> RowMargins:
        """Return the margins of some rows.

        Parameters
        ----------
        rows : array of int or bool
            Row indices, or a mask.
        """
        return RowMargins(self.names[rows], Observations(*(x[rows] for x in self.observations)))

    def compute_log_density(self, eta: Array, xp: Any = np) -> Array:
        """Compute each row's `Margin.compute_log_density`.

        Parameters
        ----------
        eta : array, shape (..., row)
            True values on the link scale.
        xp : module
            Array namespace.
        """
        return self._map(lambda m, data, rows: m.compute_log_density(eta[..., rows], data, xp), xp)

    def compute_normal_score(self, eta: Array, fraction: float, xp: Any = np) -> Array:
        """Compute each row's `Margin.compute_normal_score`.

        Parameters
        ----------
        eta : array, shape (..., row)
            True values on the link scale.
        fraction : float
            Position within a count's interval, from 0 to 1.
        xp : module
            Array namespace.
        """
        return self._map(
            lambda m, data, rows: m.compute_normal_score(eta[..., rows], data, fraction, xp), xp
        )

    def compute_cdf(self, eta: Array, xp: Any = np) -> Array:
        """Compute each row's `Margin.compute_cdf`.

        Parameters
        ----------
        eta : array, shape (..., row)
            True values on the link scale.
        xp : module
            Array namespace.
        """
        return self._map(lambda m, data, rows: m.compute_cdf(eta[..., rows], data, xp), xp)

    def invert_normal_score(self, score: Array, fraction: float) -> Array:
        """Compute each row's `Margin.invert_normal_score`.

        Parameters
        ----------
        score : array, shape (..., row)
            Normal scores.
        fraction : float
            Position within a count's interval, from 0 to 1.
        """
        return self._map(
            lambda m, data, rows: m.invert_normal_score(score[..., rows], data, fraction)
        )

    def compute_site(self, eta: Array, xp: Any = np) -> Site:
        """Compute each row's `Margin.compute_site`.

        Parameters
        ----------
        eta : array, shape (..., row)
            The point of expansion, on the link scale.
        xp : module
            Array namespace.
        """
        return Site(
            *self._map(lambda m, data, rows: xp.stack(m.compute_site(eta[..., rows], data, xp)), xp)
        )

    def estimate_site(self) -> Site:
        """Compute each row's `Margin.estimate_site`."""
        return Site(*self._map(lambda m, data, _: np.stack(m.estimate_site(data))))

    def get_boundary_side(self) -> Array:
        """Return each row's `Margin.get_boundary_side`."""
        return self._map(lambda m, data, _: m.get_boundary_side(data))

    def compute_deviance(self, eta: Array) -> Array:
        """Compute each row's `Margin.compute_deviance`.

        Parameters
        ----------
        eta : array, shape (..., row)
            True values on the link scale.
        """
        return self._map(lambda m, data, rows: m.compute_deviance(eta[..., rows], data))

    def compute_mean(self, eta: Array) -> Array:
        """Compute each row's `Margin.compute_mean`.

        Parameters
        ----------
        eta : array, shape (..., row)
            True values on the link scale.
        """
        return self._map(lambda m, data, rows: m.compute_mean(eta[..., rows], data))

    def invert_mean(self, mean: Array) -> Array:
        """Compute each row's `Margin.invert_mean`.

        Parameters
        ----------
        mean : array, shape (..., row)
            Expected results.
        """
        return self._map(lambda m, data, rows: m.invert_mean(mean[..., rows], data))

    def compute_quantile(self, u: Array, eta: Array) -> Array:
        """Compute each row's `Margin.compute_quantile`.

        Parameters
        ----------
        u : array, shape (..., row)
            Probabilities in (0, 1).
        eta : array, shape (..., row)
            True values on the link scale.
        """
        return self._map(
            lambda m, data, rows: m.compute_quantile(u[..., rows], eta[..., rows], data)
        )

    def _map(self, evaluate: Callable[[Margin, Observations, Any], Array], xp: Any = np) -> Array:
        """Call `evaluate` once for each margin's rows, and restore the order of the rows."""
        names = np.unique(self.names).tolist() or ["normal"]
        if len(names) == 1:
            return evaluate(MARGINS[names[0]], self.observations, slice(None))
        groups = [np.flatnonzero(self.names == name) for name in names]
        parts = [
            evaluate(MARGINS[name], self.select_rows(rows).observations, rows)
            for name, rows in zip(names, groups, strict=True)
        ]
        return xp.concatenate(parts, -1)[..., np.argsort(np.concatenate(groups))]


def build_margins(evidence: Evidence, model: Model) -> RowMargins:
    """Pair each row of `evidence` with its margin.

    Parameters
    ----------
    evidence : Evidence
        The rows. Those without a count of events are normal.
    model : Model
        Its normal likelihood makes every row normal; the others keep each row's own margin.

    Returns
    -------
    RowMargins
        Margins whose `eta` is on the scale of `evidence.y`.
    """
    names = np.where(model.likelihood == "normal", "normal", evidence.margin)
    is_count = names != "normal"
    observations = Observations(
        np.where(is_count, evidence.events, evidence.y),
        np.select([names == "poisson", is_count], [1.0, evidence.n], evidence.variance),
        np.where(is_count, evidence.link_offset, 0.0),
    )
    return RowMargins(names, observations)


def get_baseline_sds(evidence: Evidence, model: Model) -> Floats:
    """Return the prior SD of each row's study baseline, in units of its outcome's scale.

    Parameters
    ----------
    evidence : Evidence
        The rows. Means and contrasts have no natural origin, so their baselines are flat.
    model : Model
        Supplies `baseline_sd`, for counts of events.

    Returns
    -------
    ndarray, shape (row,)
    """
    return np.where(np.isnan(evidence.events), FLAT_SD, model.baseline_sd)
