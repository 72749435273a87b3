"""From standard normal scores to SDs, correlation matrices and copula strengths.

Every prior becomes a table of its quantiles, so its family and parameters are array arguments.
The same functions run on NumPy for prior draws and on JAX for the posterior. Matrices are
[row, column, batch].
"""

import math
from collections import Counter
from functools import lru_cache
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from mmtc_widgets.array_types import Array, Floats
from mmtc_widgets.model.arrays import MIN_PROBABILITY
from mmtc_widgets.model.copulas import COPULAS, Exchangeable
from mmtc_widgets.model.pairs import PerPair
from mmtc_widgets.model.priors import (
    Beta,
    Correlations,
    Fixed,
    InverseWishart,
    Scalar,
    compute_gamma_quantile,
)
from mmtc_widgets.model.settings import Model

# The tables reach far enough into the tails for data that conflict with their prior.
_MAX_SCORE, _KNOTS_PER_UNIT = 16, 64
SCORES = np.linspace(-_MAX_SCORE, _MAX_SCORE, 2 * _MAX_SCORE * _KNOTS_PER_UNIT + 1)
_MAX_CORRELATION = 1 - 1e-9  # keeps matrices invertible
_MIN_FRACTION = 1e-12  # keeps the logarithm of a position within a prior's range finite
# Bounds on the normal-score correlation of the Gaussian approximation to another copula.
_MAX_SITE_CORRELATION, _MIN_SITE_CORRELATION_SUM = 0.995, -0.98


class BetweenPriorTables(NamedTuple):
    """The prior on the between-study covariance, as tables of quantiles."""

    diagonal: Array  # tables: each outcome's SD, or the diagonal of the Wishart's Bartlett factor
    partial: Array  # tables: each column's partial correlations
    inverse_scale_cholesky: Array  # Cholesky factor of the Wishart's inverse scale


class WithinPriorTables(NamedTuple):
    """The prior on within-study correlations, in the order of `get_pair_priors`."""

    tables: Array
    is_partial: Array  # whether the tables hold partial correlations
    is_kendall: Array  # whether they hold Kendall's tau
    beta: Array  # [a, b, low, high] of each pair's scaled beta prior; low = high if fixed
    outcome_rank: Array  # each outcome's index in the order of `order_outcomes`


@lru_cache(maxsize=16)
def get_pair_indices(dim: int) -> tuple[Array, Array]:
    """Return the (row, column) indices of the strict lower triangle, column by column.

    Parameters
    ----------
    dim : int
        The size of the matrix.
    """
    earlier, later = np.triu_indices(dim, 1)
    return later, earlier


@lru_cache(maxsize=512)
def tabulate_quantiles(prior: Scalar) -> Floats:
    """Compute a prior's quantiles at `SCORES`.

    Parameters
    ----------
    prior : Scalar
        The prior.
    """
    return prior.from_normal(SCORES)


def interpolate_quantiles(tables: Array, row: Array, score: Array, xp: Any = np) -> Array:
    """Interpolate tables of quantiles linearly.

    Parameters
    ----------
    tables : array, shape (table, knot) or (knot,)
        Values at `SCORES`.
    row : int or array of int
        The table to use for each score.
    score : array
        Standard normal scores.
    xp : module
        Array namespace, `numpy` or `jax.numpy`.
    """
    fractional_index = (score + _MAX_SCORE) * _KNOTS_PER_UNIT
    knot = xp.clip(xp.floor(fractional_index).astype("int32"), 0, len(SCORES) - 2)
    flat, index = xp.asarray(tables).reshape(-1), row * len(SCORES) + knot
    return flat[index] + (fractional_index - knot) * (flat[index + 1] - flat[index])


def tabulate_between_prior(model: Model, outcomes: tuple[str, ...], dim: int) -> BetweenPriorTables:
    """Tabulate the prior on the between-study covariance.

    Parameters
    ----------
    model : Model
        The resolved model.
    outcomes : tuple of str
        The outcomes' names.
    dim : int
        The size of the matrix, whose rows cycle through the outcomes.
    """
    prior = model.between or Fixed(0)
    if isinstance(prior, InverseWishart):
        diagonal = [_tabulate_chi(prior.get_degrees_of_freedom(dim) - i) for i in range(dim)]
        root = np.linalg.cholesky(np.linalg.inv(prior.build_scale_matrix(dim)))
        return BetweenPriorTables(np.array(diagonal), None, root)
    columns = [
        prior.get_partial_prior(j, dim)
        if isinstance(prior, Correlations)
        else Fixed(prior.value / (1 + j * prior.value))
        for j in range(dim - 1)
    ]
    sds = np.array([tabulate_quantiles(model.get_sd_prior(name)) for name in outcomes])
    return BetweenPriorTables(sds, _tabulate_correlations(columns), None)


@lru_cache(maxsize=256)
def _tabulate_chi(df: float) -> Floats:
    return np.sqrt(2 * compute_gamma_quantile(df / 2, SCORES, 1e-12))


def _tabulate_correlations(priors: list[Scalar]) -> Floats:
    tables = np.array([tabulate_quantiles(prior) for prior in priors]).reshape(-1, len(SCORES))
    return np.asarray(np.clip(tables, -_MAX_CORRELATION, _MAX_CORRELATION))


def get_matrix_prior(model: Model, outcome_count: int) -> Correlations | None:
    """Return the prior on the whole within-study correlation matrix, if any pair follows one.

    Parameters
    ----------
    model : Model
        The resolved model.
    outcome_count : int
        The number of outcomes.
    """
    prior = model.correlations
    if isinstance(prior, PerPair) and len(prior.pairs) < math.comb(outcome_count, 2):
        prior = prior.others
    return prior if isinstance(prior, Correlations) else None


def order_outcomes(model: Model, outcomes: tuple[str, ...]) -> tuple[str, ...]:
    """Return the outcomes in the order in which their within-study correlations are built.

    The first outcome's correlations are unconstrained, and equal their partial correlations. So
    the outcome with the most pairs that are set comes first, and the other pairs adapt to those.

    Parameters
    ----------
    model : Model
        The resolved model.
    outcomes : tuple of str
        The outcomes' names.
    """
    prior = model.correlations
    if not isinstance(prior, PerPair):
        return outcomes
    if get_matrix_prior(model, len(outcomes)):
        set_pairs = list(prior.pairs)
    else:
        set_pairs = [p for p in combinations(outcomes, 2) if isinstance(prior.get(*p), Fixed)]
    pair_counts = Counter(name for pair in set_pairs for name in pair)
    return tuple(sorted(outcomes, key=lambda name: -pair_counts[name]))


def get_pair_priors(model: Model, outcomes: tuple[str, ...]) -> list[Scalar]:
    """Return each pair's prior on its within-study correlation, or partial correlation.

    The pairs are those of `get_pair_indices` among the outcomes of `order_outcomes`.

    Parameters
    ----------
    model : Model
        The resolved model.
    outcomes : tuple of str
        The outcomes' names.
    """
    common, ordered = model.correlations or Fixed(0), order_outcomes(model, outcomes)
    priors = []
    for i, j in zip(*get_pair_indices(len(ordered)), strict=True):
        prior = common.get(ordered[i], ordered[j]) if isinstance(common, PerPair) else common
        if isinstance(prior, Correlations):
            prior = prior.get_partial_prior(int(j), len(ordered))
        assert isinstance(prior, Scalar)
        priors.append(prior)
    return priors


def tabulate_within_prior(model: Model, outcomes: tuple[str, ...]) -> WithinPriorTables:
    """Tabulate the prior on the within-study correlations.

    Parameters
    ----------
    model : Model
        The resolved model.
    outcomes : tuple of str
        The outcomes' names.
    """
    priors, ordered = get_pair_priors(model, outcomes), order_outcomes(model, outcomes)
    beta = [[*((p.a, p.b) if isinstance(p, Beta) else (1.0, 1.0)), *p.support] for p in priors]
    return WithinPriorTables(
        _tabulate_correlations(priors),
        np.array(get_matrix_prior(model, len(outcomes)) is not None),
        np.array(model.strength_scale == "tau"),
        np.array(beta).reshape(-1, 4).T,
        np.array([ordered.index(name) for name in outcomes], np.int32),
    )


@lru_cache(maxsize=64)
def tabulate_strength(copula: str, prior: Scalar, scale: str, dim: int) -> Floats:
    """Tabulate a one-parameter copula's theta, and its normal-score correlation.

    Parameters
    ----------
    copula : str
        The family's name.
    prior : Scalar
        The prior on the strength.
    scale : str
        Whether `prior` is on "theta" or on Kendall's "tau".
    dim : int
        The number of outcomes.

    Returns
    -------
    ndarray, shape (2, knot)
    """
    family = COPULAS[copula]
    assert isinstance(family, Exchangeable)
    low, high = family.limits(dim)
    theta = tabulate_quantiles(prior)
    if scale == "tau":
        theta = family.theta(np.minimum(theta, family.kendall(high)))
    theta = np.clip(theta, low, high)
    correlation = np.clip(
        family.normal_correlation(theta),
        _MIN_SITE_CORRELATION_SUM / (dim - 1),
        _MAX_SITE_CORRELATION,
    )
    return np.array([theta, correlation])


def _fill_lower_triangle(values: Array, dim: int, xp: Any) -> Array:
    """Build a strictly lower triangular matrix from entries ordered as `get_pair_indices`."""
    index = np.zeros((dim, dim), int)
    index[get_pair_indices(dim)] = np.arange(len(values))
    return xp.where(np.tri(dim, k=-1, dtype=bool)[..., None], values[index], 0.0)


def compute_gram_matrix(factor: Array) -> Array:
    """Compute factor · factorᵀ.

    Parameters
    ----------
    factor : array, shape (row, column, batch)
        A batch of matrices.
    """
    return (factor[:, None] * factor[None]).sum(2)


def build_separation_covariance(
    prior: BetweenPriorTables, diagonal_scores: Array, pair_scores: Array, xp: Any = np
) -> Array:
    """Build covariance matrices from the scores of their SDs and partial correlations.

    Parameters
    ----------
    prior : BetweenPriorTables
        The tabulated prior.
    diagonal_scores : array, shape (dim, batch)
        Normal scores of the diagonal parameters.
    pair_scores : array, shape (pair, batch)
        Normal scores of the off-diagonal parameters, in the order of `get_pair_indices`.
    xp : module
        Array namespace, `numpy` or `jax.numpy`.

    Returns
    -------
    array, shape (dim, dim, batch)
    """
    dim = len(diagonal_scores)
    outcome = np.arange(dim)[:, None] % len(prior.diagonal)
    sd = interpolate_quantiles(prior.diagonal, outcome, diagonal_scores, xp)
    if not len(pair_scores):
        return np.eye(dim)[..., None] * sd**2
    partial = _fill_lower_triangle(
        interpolate_quantiles(prior.partial, get_pair_indices(dim)[1][:, None], pair_scores, xp),
        dim,
        xp,
    )
    columns, length = [], sd
    for j in range(dim):
        columns.append(length * (partial[:, j] + np.eye(dim)[:, j, None]))
        length = length * xp.sqrt(1 - partial[:, j] ** 2)
    return compute_gram_matrix(xp.stack(columns, 1))


def build_wishart_precision(
    prior: BetweenPriorTables, diagonal_scores: Array, pair_scores: Array, xp: Any = np
) -> Array:
    """Build inverse covariance matrices from the scores of their Bartlett factors.

    Parameters
    ----------
    prior : BetweenPriorTables
        The tabulated prior.
    diagonal_scores : array, shape (dim, batch)
        Normal scores of the diagonal parameters.
    pair_scores : array, shape (pair, batch)
        Normal scores of the off-diagonal parameters, in the order of `get_pair_indices`.
    xp : module
        Array namespace, `numpy` or `jax.numpy`.

    Returns
    -------
    array, shape (dim, dim, batch)
    """
    dim = len(diagonal_scores)
    factor = np.eye(dim)[..., None] * interpolate_quantiles(
        prior.diagonal, np.arange(dim)[:, None], diagonal_scores, xp
    )
    if len(pair_scores):
        factor = factor + _fill_lower_triangle(pair_scores, dim, xp)
    return compute_gram_matrix(
        (prior.inverse_scale_cholesky[:, :, None, None] * factor[None]).sum(1)
    )


def build_within_correlation(
    prior: WithinPriorTables, scores: Array, dim: int, xp: Any = np
) -> tuple[Array, Array]:
    """Build correlation matrices from each pair's score, with the prior truncated to valid ones.

    Earlier pairs restrict each later one to an interval. Its prior is mapped linearly into that
    interval and reweighted, so the truncated prior has no hard boundary for the sampler.

    Parameters
    ----------
    prior : WithinPriorTables
        The tabulated prior.
    scores : array, shape (pair, batch)
        Standard normal scores.
    dim : int
        The size of the matrix.
    xp : module
        Array namespace, `numpy` or `jax.numpy`.

    Returns
    -------
    correlation : array, shape (dim, dim, batch)
    log_weight : array, shape (batch,)
        The term to add to the log density.
    """
    values = interpolate_quantiles(prior.tables, np.arange(len(scores))[:, None], scores, xp)

    def to_correlation(value: Array) -> Array:
        return xp.where(prior.is_kendall, xp.sin(np.pi / 2 * value), value)

    def from_correlation(value: Array) -> Array:
        value = xp.clip(value, -_MAX_CORRELATION, _MAX_CORRELATION)
        return xp.where(prior.is_kendall, xp.arcsin(value) * 2 / np.pi, value)

    entries = [to_correlation(values[: dim - 1])]
    # The Cholesky factor's finished columns and each row's unexplained variance, for later rows.
    columns, residual_variance, log_weight = (
        [entries[0]],
        1 - entries[0] ** 2,
        xp.zeros(scores.shape[1:]),
    )
    for j in range(1, dim - 1):
        start = sum(len(entry) for entry in entries)
        block = slice(start, start + dim - 1 - j)
        value, (a, b, low, high) = values[block], prior.beta[:, block, None]
        centre = sum(column[1:] * column[0] for column in columns)
        half_width = xp.sqrt(residual_variance[1:] * residual_variance[0])
        is_free = (high > low) & ~prior.is_partial
        width = xp.where(is_free, high - low, 1.0)
        # The allowed interval, and the value, as fractions of the prior's own range.
        first = xp.where(
            is_free, xp.maximum((from_correlation(centre - half_width) - low) / width, 0), 0.0
        )
        last = xp.where(
            is_free, xp.minimum((from_correlation(centre + half_width) - low) / width, 1), 1.0
        )
        fraction = xp.where(
            is_free, xp.clip((value - low) / width, _MIN_FRACTION, 1 - _MIN_FRACTION), 0.5
        )
        allowed_width = xp.maximum(last - first, MIN_PROBABILITY)
        mapped = xp.clip(first + allowed_width * fraction, _MIN_FRACTION, 1 - _MIN_FRACTION)
        weight = (
            xp.log(allowed_width)
            + (a - 1) * xp.log(mapped / fraction)
            + (b - 1) * xp.log((1 - mapped) / (1 - fraction))
        )
        target = to_correlation(xp.where(is_free, low + width * mapped, value))
        partial = xp.where(prior.is_partial, value, (target - centre) / half_width)
        log_weight = log_weight + xp.where(xp.abs(partial) <= 1 + 1e-6, weight, -xp.inf).sum(0)
        partial = xp.clip(partial, -_MAX_CORRELATION, _MAX_CORRELATION)
        entries.append(centre + half_width * partial)
        columns = [*(column[1:] for column in columns), partial * xp.sqrt(residual_variance[1:])]
        residual_variance = residual_variance[1:] * (1 - partial**2)
    # The index of each entry's pair, in the network's order of outcomes.
    pair_index = np.zeros((dim, dim), np.int32)
    pair_index[get_pair_indices(dim)] = np.arange(len(scores))
    rank = prior.outcome_rank
    pair_index = xp.asarray(pair_index + pair_index.T)[rank[:, None], rank]
    is_diagonal = np.eye(dim, dtype=bool)[..., None]
    return xp.where(is_diagonal, 1.0, xp.concatenate(entries)[pair_index]), log_weight


def decompose_covariance(covariance: Floats) -> tuple[Floats, Floats]:
    """Return the SDs and the correlations of covariance matrices.

    Parameters
    ----------
    covariance : ndarray, shape (..., dim, dim)
        Covariance matrices. A variable with no variance is uncorrelated with the others.
    """
    sd = np.sqrt(np.diagonal(covariance, axis1=-2, axis2=-1))
    divisor = np.where(sd > 0, sd, 1.0)
    correlation = covariance / (divisor[..., None] * divisor[..., None, :])
    return sd, np.where(np.eye(sd.shape[-1], dtype=bool), 1.0, correlation)
