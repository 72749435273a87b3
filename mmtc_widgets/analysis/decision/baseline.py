"""The random-effects model of one treatment's arms, fitted apart from the effects (NICE TSD 5).

Each arm's linear predictor is N(mean, sd²), under the exact likelihood of its count. The posterior
of (mean, sd) is computed on a grid, with each arm's predictor integrated out by adaptive
Gauss-Hermite quadrature. This needs no sampler and no continuity correction.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mmtc_widgets.array_types import Floats
from mmtc_widgets.model.margins import Margin, Observations

# The mean's prior is normal around the arms' median estimate, so that it suits any unit of time.
MEAN_PRIOR_SD = 10.0
# The SD's prior is half-Student-t with unit scale. Baselines often vary much more than effects do,
# and this tail lets a few arms show that.
SD_PRIOR_DF = 4

_GRID_SIZE = 33
_LOG_DENSITY_RANGE = 9.0  # a grid covers the values whose log density is this near its maximum
_INITIAL_MEAN_RANGE = 7.0  # standard errors of the normal approximation, on each side
_INITIAL_LOG_SD_LIMITS = (-10.0, 3.0)
_MAX_GRID_UPDATES = 40
_INTERPOLATION_FACTOR = 16  # subdivisions of each step of the mean's grid
_MAX_NEWTON_STEPS, _MAX_STEP_LENGTH = 50, 2.0
_MODE_TOLERANCE = 0.05  # in SDs of the integrand; the quadrature corrects what remains
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)


class _Grid(NamedTuple):
    values: Floats
    log_density: Floats


@dataclass(frozen=True, eq=False)
class BaselinePosterior:
    """A discrete approximation to the posterior, with points sorted by `mean`.

    Attributes
    ----------
    mean, sd : ndarray, shape (point,)
        The mean and between-study SD of the linear predictor.
    cumulative_probability : ndarray, shape (point,)
        The posterior probability of each point or an earlier one.
    """

    mean: Floats
    sd: Floats
    cumulative_probability: Floats

    def draw(self, count: int, rng: np.random.Generator, *, predictive: bool = False) -> Floats:
        """Draw the linear predictor, by stratified sampling in random order.

        Parameters
        ----------
        count : int
            The number of draws.
        rng : Generator
            The source of randomness.
        predictive : bool
            Whether to draw a new study's value in place of the mean.
        """
        indices = np.searchsorted(self.cumulative_probability, draw_stratified_uniform(count, rng))
        noise = self.sd[indices] * rng.standard_normal(count) if predictive else 0.0
        return self.mean[indices] + noise


def draw_stratified_uniform(count: int, rng: np.random.Generator) -> Floats:
    """Return the midpoints of `count` equal strata of (0, 1), in random order.

    Parameters
    ----------
    count : int
        The number of draws.
    rng : Generator
        The source of the order.
    """
    return (rng.permutation(count) + 0.5) / count


def fit_baseline(margin: Margin, arms: Observations) -> BaselinePosterior:
    """Compute the posterior of the mean and SD of some arms' linear predictors.

    Parameters
    ----------
    margin : Margin
        The likelihood of each arm's count.
    arms : Observations
        Arrays of shape (arm,).
    """
    estimates = margin.estimate_site(arms)
    prior_mean = np.median(estimates.y)
    mean_grids: dict[float, _Grid] = {}

    def compute_log_marginal(log_sd: float) -> float:
        sd = np.exp(log_sd)
        log_sd_prior = log_sd - (SD_PRIOR_DF + 1) / 2 * np.log1p(sd**2 / SD_PRIOR_DF)

        def compute_log_joint(means: Floats) -> Floats:
            log_prior = log_sd_prior - ((means - prior_mean) / MEAN_PRIOR_SD) ** 2 / 2
            return np.asarray(log_prior + _compute_log_likelihood(margin, arms, means, sd))

        weights = 1 / (estimates.variance + sd**2)
        centre = np.average(estimates.y, weights=weights)
        if mean_grids:  # with sparse counts, the nearest SD's mode is a much better start
            nearest = mean_grids[min(mean_grids, key=lambda each: abs(each - log_sd))]
            centre = nearest.values[nearest.log_density.argmax()]
        radius = _INITIAL_MEAN_RANGE / np.sqrt(weights.sum() + MEAN_PRIOR_SD**-2)
        grid = mean_grids[log_sd] = _adapt_grid(compute_log_joint, centre - radius, centre + radius)
        return float(np.logaddexp.reduce(grid.log_density) + np.log(np.ptp(grid.values)))

    log_sds = _adapt_grid(
        np.vectorize(compute_log_marginal, [float]), *_INITIAL_LOG_SD_LIMITS
    ).values
    means, log_masses = [], []
    for grid in (mean_grids[log_sd] for log_sd in log_sds):
        values = np.linspace(grid.values[0], grid.values[-1], _GRID_SIZE * _INTERPOLATION_FACTOR)
        means.append(values)
        log_masses.append(np.interp(values, *grid) + np.log(np.ptp(values)))
    mean, log_mass = np.concatenate(means), np.concatenate(log_masses)
    order = np.argsort(mean)
    cumulative = np.exp(log_mass[order] - log_mass.max()).cumsum()
    sd = np.repeat(np.exp(log_sds), _GRID_SIZE * _INTERPOLATION_FACTOR)
    return BaselinePosterior(mean[order], sd[order], cumulative / cumulative[-1])


def _adapt_grid(compute_log_density: Callable[[Floats], Floats], low: float, high: float) -> _Grid:
    """Widen or narrow an even grid until the density's bulk lies inside it and fills half of it."""
    for _ in range(_MAX_GRID_UPDATES):
        values = np.linspace(low, high, _GRID_SIZE)
        log_density = compute_log_density(values)
        bulk = np.flatnonzero(log_density > log_density.max() - _LOG_DENSITY_RANGE)
        first, last = bulk[0] - 1, bulk[-1] + 1
        if first < 0 or last == _GRID_SIZE:
            width = high - low
            low, high = low - width * (first < 0), high + width * (last == _GRID_SIZE)
        elif last - first < _GRID_SIZE // 2:
            low, high = values[first], values[last]
        else:
            return _Grid(values, log_density)
    raise ValueError(
        f"The baseline model's grid did not settle in {_MAX_GRID_UPDATES} updates. "
        "Give the baseline as a number, an interval or draws."
    )


def _compute_log_likelihood(margin: Margin, arms: Observations, means: Floats, sd: float) -> Floats:
    """Return the log likelihood of all arms at each of `means`, up to a constant."""
    mean, precision = means[:, None], sd**-2

    def combine_with_prior(y: Floats, variance: Floats) -> tuple[Floats, Floats]:
        total_precision = 1 / variance + precision
        return mean + (y - mean) / variance / total_precision, total_precision**-0.5

    mode, scale = combine_with_prior(*margin.estimate_site(arms))
    for _ in range(_MAX_NEWTON_STEPS):
        target, scale = combine_with_prior(*margin.compute_site(mode, arms))
        step = np.clip(target - mode, -_MAX_STEP_LENGTH, _MAX_STEP_LENGTH)
        mode = mode + step
        if (abs(step) < _MODE_TOLERANCE * scale).all():
            break
    eta = mode + scale * _NODES[:, None, None]
    log_terms = margin.compute_log_kernel(eta, arms) - precision * (eta - mean) ** 2 / 2
    log_terms += (np.log(_WEIGHTS) + _NODES**2 / 2)[:, None, None]
    peak = log_terms.max(axis=0)
    log_integrals = peak + np.log(np.exp(log_terms - peak).sum(axis=0) * scale / sd)
    return np.asarray(log_integrals.sum(axis=1))
