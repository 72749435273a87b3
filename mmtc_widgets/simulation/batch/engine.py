"""The fast engine: a model's normal approximation, fitted to many networks at once with NumPy.

It keeps the model's priors on the effects, the heterogeneity and the within-study dependence, and
treats baselines as flat. A copula enters through the correlation of its normal scores.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

import numpy as np
lazy from scipy import special

from mmtc_widgets.array_types import Floats
from mmtc_widgets.inference.blas import limit_blas_threads
from mmtc_widgets.model import Model, ModelError, resolve_model
from mmtc_widgets.model.compatibility import get_between_dimension
from mmtc_widgets.model.priors import Fixed, InverseWishart, Scalar
from mmtc_widgets.model.selection.factor import SelectionData
from mmtc_widgets.model.selection.setting import depends_on_results
from mmtc_widgets.model.selection_data import resolve_selection
from mmtc_widgets.network.messages import Wording
from mmtc_widgets.simulation.batch.contrasts import Contrasts
from mmtc_widgets.simulation.batch.gibbs import GibbsPrior, sample_gibbs_mixture
from mmtc_widgets.simulation.batch.quadrature import compute_univariate_mixture
lazy from mmtc_widgets.network import Network
lazy from mmtc_widgets.network.evidence import Evidence

DRAW_COUNT = 2000
_WARMUP_STEPS, _SAMPLING_STEPS = 100, 700
_BATCH_COUNT = 10  # for the batch-means estimate of the Monte Carlo error
# Priors are replaced by this many equally likely values.
_SD_GRID_SIZE, _CORRELATION_GRID_SIZE = 200, 64
# A Gibbs chain runs again, twice as long each time, until every effect's Monte Carlo error is
# below this share of its posterior SD. Such an error adds at most 0.5% to an RMSE.
_MAX_RELATIVE_ERROR, _MAX_ATTEMPTS = 0.1, 4
_MAX_STORED_ELEMENTS = 4_000_000  # bounds the memory of a batch's stored covariances


@dataclass(frozen=True, eq=False)
class Approximation:
    """Draws from one network's approximate posterior.

    Attributes
    ----------
    d : ndarray of shape (draw, treatment, outcome)
        Effects against the reference, in antithetic pairs unless the model has a selection factor.
    converged : bool
        Whether every effect's Monte Carlo error is within the limit.
    """

    d: Floats
    converged: bool = True


@limit_blas_threads()
def fit_batch(
    networks: Sequence[Network], model: Model, seeds: Sequence[int]
) -> list[Approximation]:
    """Fit a model's normal approximation to each network.

    Parameters
    ----------
    networks : sequence of Network
        Networks with the same treatments and outcomes.
    model : Model
        A model that `validate_batch_model` accepts.
    seeds : sequence of int
        One per network. A result does not depend on the other networks or seeds.
    """
    validate_batch_model(model, networks[0])
    evidence = networks[0].evidence()
    if any(
        (network.treatments, network.outcomes) != (evidence.treatments, evidence.outcomes)
        for network in networks
    ):
        raise ValueError("Networks fitted together must list the same treatments and outcomes.")
    contrasts = [Contrasts.from_evidence(network.evidence()) for network in networks]
    generators = [np.random.default_rng(seed) for seed in seeds]
    precision = _compute_effect_precision(model, len(evidence.treatments))
    if not isinstance(model.between, InverseWishart):
        priors = map(model.get_sd_prior, evidence.outcomes)
        sds = [_compute_prior_quantiles(prior, _SD_GRID_SIZE) for prior in priors]
        return [
            _fit_univariate(network_contrasts, sds, precision, rng)
            for network_contrasts, rng in zip(contrasts, generators, strict=True)
        ]

    size = get_between_dimension(model, evidence)
    prior = GibbsPrior(
        model.between.build_scale_matrix(size),
        model.between.get_degrees_of_freedom(size),
        np.kron(precision, np.eye(len(evidence.outcomes))).astype(float),
        _compute_within_correlations(model, evidence),
    )
    selection_data = []
    if depends_on_results(model.selection):
        selection_data = [resolve_selection(network, model).data for network in networks]
    return _fit_multivariate(contrasts, prior, generators, evidence, selection_data)


def validate_batch_model(model: Model, network: Network) -> None:
    """Raise `ModelError` if the fast engine cannot approximate a model.

    Parameters
    ----------
    model : Model
        The model to fit.
    network : Network
        A representative data set.
    """
    resolve_model(model, network)
    evidence = network.evidence()
    dependence = model.within or model.strength
    has_wishart_prior = isinstance(model.between, InverseWishart)
    unsupported = {
        "outcomes other than counts": np.isnan(evidence.events).any(),
        "regression, components or unrelated means": not model.has_basic_design,
        "a selection model without an inverse-Wishart prior": not has_wishart_prior
        and depends_on_results(model.selection),
        "exchangeable effects": model.effects == "exchangeable",
        "a separation prior on correlated heterogeneity": model.between and not has_wishart_prior,
        "within-study dependence without an inverse-Wishart prior": not has_wishart_prior
        and dependence not in (None, Fixed(0)),
        "a within-study prior for each pair, arm or study": model.within_per_arm
        or model.strength_per_study
        or not isinstance(dependence, Scalar | None)
        or (
            model.correlations and len(evidence.outcomes) > 2 and not isinstance(dependence, Fixed)
        ),
    }
    for feature, is_requested in unsupported.items():
        if is_requested:
            remedy = Wording("Use engine='exact'", "Choose the exact “Engine”")
            raise ModelError(t"The fast engine cannot fit {feature}. {remedy}.")


def _compute_prior_quantiles(prior: Scalar, count: int) -> Floats:
    """Return `count` equally likely values of a prior."""
    count = 1 if isinstance(prior, Fixed) else count
    return prior.from_normal(special.ndtri((np.arange(count) + 0.5) / count))


def _compute_effect_precision(model: Model, treatment_count: int) -> Floats:
    covariance = model.effect_sd**2 * (np.eye(treatment_count - 1) + (model.effects == "symmetric"))
    return np.linalg.inv(covariance).astype(float)


def _compute_within_correlations(model: Model, evidence: Evidence) -> Floats:
    """Return equally likely within-study correlation matrices: (value, outcome, outcome)."""
    values = _compute_prior_quantiles(
        model.within or model.strength or Fixed(0), _CORRELATION_GRID_SIZE
    )
    if model.strength:
        theta = model.family.theta(values) if model.strength_scale == "tau" else values
        values = model.family.normal_correlation(theta)
    signs = np.array([-1 if name in (model.flip or ()) else 1 for name in evidence.outcomes])
    return np.where(np.eye(len(signs)), 1.0, values[:, None, None] * np.outer(signs, signs))


def _fit_univariate(
    contrasts: Contrasts,
    sds_by_outcome: list[Floats],
    precision: Floats,
    rng: np.random.Generator,
) -> Approximation:
    d = np.zeros((DRAW_COUNT, len(precision) + 1, len(sds_by_outcome)))
    for m, sds in enumerate(sds_by_outcome):
        weights, means, covariances = compute_univariate_mixture(contrasts, m, sds, precision)
        components = np.searchsorted(
            weights.cumsum(), (rng.permutation(DRAW_COUNT // 2) + 0.5) * 2 / DRAW_COUNT
        )
        d[:, 1:, m] = _draw_antithetic_pairs(means, covariances, components, rng)
    return Approximation(d)


def _fit_multivariate(
    contrasts: list[Contrasts],
    prior: GibbsPrior,
    generators: list[np.random.Generator],
    evidence: Evidence,
    selection_data: list[SelectionData],
) -> list[Approximation]:
    """Run Gibbs chains in batches of one shape, and rerun unconverged ones at twice the length."""
    results: dict[int, Approximation] = {}
    for attempt in range(_MAX_ATTEMPTS):
        warmup_steps, sampling_steps = _WARMUP_STEPS << attempt, _SAMPLING_STEPS << attempt
        batch_size = max(_MAX_STORED_ELEMENTS // (sampling_steps * prior.precision.size), 1)
        indices_by_shape: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for i, network_contrasts in enumerate(contrasts):
            if i not in results or not results[i].converged:
                indices_by_shape[network_contrasts.y.shape].append(i)
        for group in indices_by_shape.values():
            for indices in batched(group, batch_size, strict=False):
                means, covariances = sample_gibbs_mixture(
                    [contrasts[i] for i in indices],
                    prior,
                    [generators[i] for i in indices],
                    warmup_steps,
                    sampling_steps,
                    [selection_data[i] for i in indices] if selection_data else (),
                )
                for position, i in enumerate(indices):
                    results[i] = _draw_multivariate_effects(
                        means[position], covariances[position], evidence, generators[i]
                    )
    return [results[i] for i in range(len(contrasts))]


def _draw_multivariate_effects(
    means: Floats, covariances: Floats, evidence: Evidence, rng: np.random.Generator
) -> Approximation:
    if covariances.any():
        components = np.arange(DRAW_COUNT // 2) * len(means) // (DRAW_COUNT // 2)
        draws = _draw_antithetic_pairs(means, covariances, components, rng)
    else:
        draws = means[np.arange(DRAW_COUNT) * len(means) // DRAW_COUNT]
    batches = means.reshape(_BATCH_COUNT, -1, means.shape[1]).mean(axis=1)
    error = batches.std(axis=0, ddof=1) / np.sqrt(_BATCH_COUNT)
    d = np.zeros((DRAW_COUNT, len(evidence.treatments), len(evidence.outcomes)))
    d[:, 1:] = draws.reshape(d[:, 1:].shape)
    return Approximation(d, bool((error <= _MAX_RELATIVE_ERROR * draws.std(axis=0)).all()))


def _draw_antithetic_pairs(
    means: Floats,
    covariances: Floats,
    components: Sequence[int] | np.ndarray,
    rng: np.random.Generator,
) -> Floats:
    """Draw two opposite values from each component, so that their mean is exact."""
    noise = rng.standard_normal((len(components), means.shape[1]))
    offsets = np.einsum("dij,dj->di", np.linalg.cholesky(covariances)[components], noise)
    return np.concatenate([means[components] + offsets, means[components] - offsets])
