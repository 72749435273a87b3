"""Priors as NumPyro sample sites, for the plain model."""

import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from numpyro.distributions.transforms import AffineTransform, ExpTransform

from mmtc_widgets.array_types import Array
from mmtc_widgets.model import hyperparameters as hyper
from mmtc_widgets.model.per_outcome import PerOutcome
from mmtc_widgets.model.priors import (
    LKJ,
    Beta,
    Correlations,
    Fixed,
    HalfNormal,
    LogNormal,
    Rhodes,
    Scalar,
    Turner,
    Uniform,
)
from mmtc_widgets.model.settings import Model


def sample_scalar(name: str, prior: Scalar, shape: tuple[int, ...] = ()) -> Array:
    """Sample independent values from a prior on one number.

    Parameters
    ----------
    name : str
        The site's name.
    prior : Scalar
        The prior.
    shape : tuple of int
        The shape of the result.
    """
    distribution: dist.Distribution
    # A user's subclass may override the quantiles, so it is not matched as its base class.
    match prior if type(prior).__module__ == Scalar.__module__ else None:
        case Fixed(value):
            return numpyro.deterministic(name, jnp.full(shape, value))
        case Uniform(low, high):
            distribution = dist.Uniform(low, high)
        case HalfNormal(scale):
            distribution = dist.HalfNormal(scale)
        case LogNormal(mu, sigma):
            distribution = dist.LogNormal(mu, sigma)
        case Turner(row=row):  # log SD is half of the published log variance
            distribution = dist.LogNormal(row.location / 2, row.scale / 2)
        case Rhodes(row=row):
            log_sd = dist.StudentT(Rhodes.degrees_of_freedom, row.location / 2, row.scale / 2)
            distribution = dist.TransformedDistribution(log_sd, ExpTransform())
        case Beta(a, b, low, high):
            stretch = AffineTransform(low, high - low, domain=dist.constraints.unit_interval)
            distribution = dist.TransformedDistribution(dist.Beta(a, b), stretch)
        case _:
            # The truncated gamma prior, and a user's own, are defined by their quantiles.
            score = numpyro.sample(f"{name}_score", dist.Normal().expand(shape))
            value = hyper.interpolate_quantiles(hyper.tabulate_quantiles(prior), 0, score, jnp)
            return numpyro.deterministic(name, value)
    return numpyro.sample(name, distribution.expand(shape))


def sample_sds(name: str, model: Model, outcomes: tuple[str, ...], dim: int) -> Array:
    """Sample the between-study SDs, each from its outcome's prior.

    Parameters
    ----------
    name : str
        The site's name.
    model : Model
        Supplies the priors.
    outcomes : tuple of str
        The outcomes' names.
    dim : int
        The number of SDs, which cycle through the outcomes.
    """
    if not isinstance(model.sd, PerOutcome):
        return sample_scalar(name, model.sd, (dim,))
    sds = [
        sample_scalar(f"{name}_{index}", model.sd.get(outcome), (dim // len(outcomes),))
        for index, outcome in enumerate(outcomes)
    ]
    return numpyro.deterministic(name, jnp.stack(sds, 1).ravel())


def sample_correlation_cholesky(
    name: str, prior: Correlations | Fixed | None, dim: int, shape: tuple[int, ...] = ()
) -> Array:
    """Sample Cholesky factors of correlation matrices.

    Parameters
    ----------
    name : str
        The prefix of the sites' names.
    prior : Correlations, Fixed or None
        A prior on the whole matrix, one correlation for every pair, or None for no correlation.
    dim : int
        The size of a matrix.
    shape : tuple of int
        The number of independent matrices.

    Returns
    -------
    array, shape (*shape, dim, dim)
    """
    if not isinstance(prior, Correlations) or dim == 1:
        common = prior.value if isinstance(prior, Fixed) else 0.0
        fixed_factor = np.linalg.cholesky(common + (1 - common) * np.eye(dim))
        return jnp.broadcast_to(fixed_factor, (*shape, dim, dim))
    if isinstance(prior, LKJ):
        distribution = dist.LKJCholesky(dim, prior.concentration)
        return numpyro.sample(f"{name}_cholesky", distribution.expand(shape))
    # The spherical prior: each partial correlation is the cosine of a uniform angle.
    partial = jnp.zeros((*shape, dim, dim))
    for column in range(dim - 1):
        partial_prior = prior.get_partial_prior(column, dim)
        values = sample_scalar(
            f"{name}_partial_{column}", partial_prior, (*shape, dim - 1 - column)
        )
        partial = partial.at[..., column + 1 :, column].set(values)
    return _build_cholesky(partial)


def _build_cholesky(partial: Array) -> Array:
    """Convert strictly lower triangles of partial correlations to Cholesky factors."""
    shrinkage = jnp.sqrt(1 - partial**2)
    remainder = jnp.cumprod(shrinkage, -1) / shrinkage  # the product over earlier columns
    return (partial + np.eye(partial.shape[-1])) * remainder


def sample_pairwise_correlations(
    name: str, model: Model, outcomes: tuple[str, ...], matrix_count: int
) -> Array:
    """Sample correlation matrices from a prior for each pair.

    The joint prior is truncated to valid matrices. If the other pairs follow a prior on the whole
    matrix, they follow it conditionally on the named pairs.

    Parameters
    ----------
    name : str
        The prefix of the sites' names.
    model : Model
        Supplies the priors, on correlations or on Kendall's tau.
    outcomes : tuple of str
        The outcomes' names.
    matrix_count : int
        The number of independent matrices.

    Returns
    -------
    array, shape (matrix_count, outcome, outcome)
    """
    dim, priors = len(outcomes), hyper.get_pair_priors(model, outcomes)
    order = np.array([outcomes.index(each) for each in hyper.order_outcomes(model, outcomes)])
    later, earlier = (order[indices] for indices in hyper.get_pair_indices(dim))

    def sample_values() -> Array:
        return jnp.stack(
            [
                sample_scalar(f"{name}_{j}_{i}", prior, (matrix_count,))
                for i, j, prior in zip(later, earlier, priors, strict=True)
            ]
        )

    if hyper.get_matrix_prior(model, dim):
        # Every set of partial correlations gives a valid matrix.
        rows, columns = hyper.get_pair_indices(dim)
        partial = jnp.zeros((matrix_count, dim, dim)).at[:, rows, columns].set(sample_values().T)
        cholesky = _build_cholesky(partial)[:, np.argsort(order)]
        return cholesky @ cholesky.mT

    def build_matrices(values: Array, xp: Array) -> Array:
        values = xp.sin(np.pi / 2 * values) if model.strength_scale == "tau" else values
        lower = xp.einsum("p...,pi,pj->...ij", values, np.eye(dim)[later], np.eye(dim)[earlier])
        return lower + lower.mT + np.eye(dim)

    low, high = (build_matrices(ends, np) for ends in np.array([p.support for p in priors]).T)
    # By Weyl's inequality, every matrix within the bounds is valid if this holds.
    if np.linalg.eigvalsh(low + high)[0] >= np.linalg.eigvalsh(high - low)[-1]:
        return build_matrices(sample_values(), jnp)
    # NUTS diverges at a hard boundary, so the priors are mapped into the valid region and weighted.
    scores = numpyro.sample(f"{name}_scores", dist.Normal().expand([len(priors), matrix_count]))
    tables = hyper.tabulate_within_prior(model, outcomes)
    matrices, log_weight = hyper.build_within_correlation(tables, scores, dim, jnp)
    numpyro.factor(f"{name}_truncation", log_weight.sum())
    return matrices.T
