"""What a model's priors imply for each SD and correlation, before any data."""

import numpy as np

from mmtc_widgets.array_types import Floats
from mmtc_widgets.model import hyperparameters as hyper
from mmtc_widgets.model.compatibility import get_between_dimension, resolve_model
from mmtc_widgets.model.copulas import Exchangeable
from mmtc_widgets.model.evidence import get_model_evidence
from mmtc_widgets.model.priors import InverseWishart
from mmtc_widgets.model.settings import Model
from mmtc_widgets.network import Network
from mmtc_widgets.network.evidence import Evidence

_MAX_BATCH_VALUES = 2_000_000  # in the largest array of a batch of draws


def sample_prior(
    model: Model | str | None, network: Network, size: int = 4000, seed: int = 0
) -> dict[str, Floats]:
    """Draw the SDs, correlations and other hyperparameters from their priors.

    Parameters
    ----------
    model : Model, str or None
        A model or the name of a preset.
    network : Network
        Sets the number of outcomes and treatments, and each outcome's scale.
    size : int
        The number of draws.
    seed : int
        The random seed.

    Returns
    -------
    dict of ndarray
        Those of sigma, rho, V, rho_within, theta and tau that the model has, shaped as in
        `Posterior`.
    """
    model = resolve_model(model, network)
    evidence = get_model_evidence(network, model)
    rng, outcomes = np.random.default_rng(seed), evidence.outcomes
    draws: dict[str, Floats] = {}
    if model.heterogeneity != "none":
        draws |= describe_covariance(
            sample_covariances(model, evidence, size, rng), model, evidence
        )
    if len(outcomes) > 1 and model.correlations is not None:
        scores = rng.standard_normal((len(outcomes) * (len(outcomes) - 1) // 2, size))
        prior = hyper.tabulate_within_prior(model, outcomes)
        matrices, log_weight = hyper.build_within_correlation(prior, scores, len(outcomes))
        if np.ptp(np.exp(log_weight)) > 1e-9:
            weight = np.exp(log_weight - log_weight.max())
            matrices = matrices[..., rng.choice(size, size, p=weight / weight.sum())]
        signs = get_flip_signs(model, outcomes)
        draws["rho_within"] = np.moveaxis(matrices, -1, 0) * np.outer(signs, signs)
    elif len(outcomes) > 1 and isinstance(model.family, Exchangeable):
        tables = hyper.tabulate_strength(
            model.copula, model.strength, model.strength_scale, len(outcomes)
        )
        draws["theta"] = hyper.interpolate_quantiles(tables, 0, rng.standard_normal(size))
    if model.tau is not None:
        draws["tau"] = model.tau.sample(size, rng) * evidence.scale[0]
    return draws


def sample_covariances(
    model: Model, evidence: Evidence, size: int, rng: np.random.Generator
) -> Floats:
    """Draw between-study covariances from their prior, in units of each outcome's scale.

    Parameters
    ----------
    model : Model
        The resolved model, which has heterogeneity.
    evidence : Evidence
        The rows to be fitted.
    size : int
        The number of draws.
    rng : Generator
        The source of random numbers.

    Returns
    -------
    ndarray, shape (size, dim, dim)
    """
    dim = get_between_dimension(model, evidence)
    prior = hyper.tabulate_between_prior(model, evidence.outcomes, dim)
    parts = []
    # Each draw needs dim³ values.
    for batch in np.array_split(np.arange(size), 1 + size * dim**3 // _MAX_BATCH_VALUES):
        diagonal_scores = rng.standard_normal((dim, len(batch)))
        pair_scores = rng.standard_normal((dim * (dim - 1) // 2, len(batch)))
        if isinstance(model.between, InverseWishart):
            parts.append(
                np.linalg.inv(hyper.build_wishart_precision(prior, diagonal_scores, pair_scores).T)
            )
        else:
            parts.append(hyper.build_separation_covariance(prior, diagonal_scores, pair_scores).T)
    return np.concatenate(parts)


def describe_covariance(covariance: Floats, model: Model, evidence: Evidence) -> dict[str, Floats]:
    """Convert between-study covariances to named parameters in the outcomes' own units.

    Parameters
    ----------
    covariance : ndarray, shape (..., dim, dim)
        Covariances in units of each outcome's scale.
    model : Model
        The resolved model.
    evidence : Evidence
        The rows to be fitted.

    Returns
    -------
    dict of ndarray
        sigma, with rho if the heterogeneity is homogeneous or V if it is unstructured.
    """
    scale = np.resize(evidence.scale, covariance.shape[-1])
    covariance = covariance * np.outer(scale, scale)
    sigma, rho = hyper.decompose_covariance(covariance)
    if model.heterogeneity == "unstructured":
        shape = (*sigma.shape[:-1], -1, len(evidence.outcomes))
        return {"sigma": sigma.reshape(shape), "V": covariance}
    if model.heterogeneity == "homogeneous" and len(scale) > 1:
        return {"sigma": sigma, "rho": rho}
    return {"sigma": sigma}


def get_flip_signs(model: Model, outcomes: tuple[str, ...]) -> Floats:
    """Return −1 for each outcome that is reversed in the copula, and 1 for the others.

    Parameters
    ----------
    model : Model
        Names the reversed outcomes in `flip`.
    outcomes : tuple of str
        The outcomes' names.
    """
    return np.array([-1.0 if name in (model.flip or ()) else 1.0 for name in outcomes])
