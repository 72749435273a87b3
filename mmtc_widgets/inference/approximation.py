"""Approximate draws of a normal-likelihood model in NumPy, for use before a sampler is compiled.

Newton steps on finite differences fit independent normal distributions to the sampler's position.
Importance resampling corrects them, and the Gaussian parameters are exact conditional draws.
"""

from collections.abc import Callable
from math import prod
from typing import NamedTuple

import numpy as np
lazy from scipy.special import softmax

from mmtc_widgets.array_types import Array, Floats, Indices
from mmtc_widgets.inference.chain_state import DrawBatch, Trace
from mmtc_widgets.inference.errors import SamplingCancelledError
from mmtc_widgets.inference.linearization import Linearizer
from mmtc_widgets.inference.padding import PaddedProblem, Sites
lazy from mmtc_widgets.inference import target
lazy from mmtc_widgets.inference.blas import limit_blas_threads

_DRAW_SHAPE = (2, 100)  # [chain, draw]
_CANDIDATE_COUNT = 100
# Weights are tempered until this many candidates are effective: more bias, but far less noise.
MIN_EFFECTIVE_COUNT, _TEMPERING_FACTOR = 25, 0.8
_MAX_ITERATIONS, _TOLERANCE = 6, 0.4  # Newton's method stops at a step of this many SDs
_STENCIL_SDS, _MAX_STEP_SDS, _STEP_FRACTIONS = 1.5, 3, (1, 0.5, 0.25, 0)
_INITIAL_SD, _MAX_SD_RATIO = 0.5, 4
_MAX_FITTED_COUNT = 64  # later coordinates keep their standard normal prior


class _Normal(NamedTuple):
    """Independent normal distributions, [coordinate]. A fixed coordinate has SD 0."""

    mean: Floats
    sd: Floats


def draw_approximately(
    problem: PaddedProblem,
    linearizer: Linearizer | None,
    seed: int,
    is_cancelled: Callable[[], bool],
) -> DrawBatch | None:
    """Return approximate draws, or None if the density is not finite near the prior's centre.

    Parameters
    ----------
    problem
        The padded data and priors of a model with the normal likelihood.
    linearizer
        Refits the problem's sites. None keeps them.
    seed
        Seed of all random numbers.
    is_cancelled
        Polled before each evaluation. True raises `SamplingCancelledError`.
    """
    signature, data, rng = problem.signature, problem.data, np.random.default_rng(seed)

    def compute_energies(positions: Floats) -> Floats:
        energies = []
        for position in positions:
            if is_cancelled():
                raise SamplingCancelledError
            energies.append(target.compute_potential(signature, data, position))
        return np.nan_to_num(energies, nan=np.inf, posinf=np.inf)

    def compute_mode(sites: Sites) -> Array:
        conditioned = target.ConditionedPosition(signature, data._replace(sites=sites), fit.mean)
        return conditioned.draw_parameters(np.zeros(signature.noise_size))["eta"]

    fitted = np.flatnonzero(problem.is_free)[:_MAX_FITTED_COUNT]
    fit = _Normal(np.zeros(len(problem.is_free)), problem.is_free * 1.0)
    fit.sd[fitted] = _INITIAL_SD
    with limit_blas_threads(), np.errstate(all="ignore"):
        for _ in range(_MAX_ITERATIONS):
            if linearizer is not None:
                data = data._replace(sites=linearizer.fit_sites(compute_mode, is_final=False))
            previous, fit = fit, _take_newton_step(compute_energies, fit, fitted)
            if (np.abs(fit.mean - previous.mean) <= _TOLERANCE * fit.sd).all():
                break
        if linearizer is not None:
            data = data._replace(sites=linearizer.fit_sites(compute_mode))
        # Antithetic pairs cancel the Monte Carlo error of means.
        scores = _draw_antithetic_normals(rng, _CANDIDATE_COUNT, len(fit.mean)) * problem.is_free
        candidates = fit.mean + fit.sd * scores
        log_weights = (scores**2).sum(1) / 2 - compute_energies(candidates)
        if np.isfinite(log_weights).sum() < MIN_EFFECTIVE_COUNT:
            return None
        counts = 2 * _resample_candidates(log_weights, prod(_DRAW_SHAPE) // 2, rng)
        draws: list[target.Parameters] = []
        for position, count in zip(candidates[counts > 0], counts[counts > 0], strict=True):
            noises = _draw_antithetic_normals(rng, count, signature.noise_size)
            draws += map(
                target.ConditionedPosition(signature, data, position).draw_parameters, noises
            )
    order, zeros = rng.permutation(len(draws)).reshape(_DRAW_SHAPE), np.zeros(_DRAW_SHAPE, int)
    parameters = {name: np.array([draw[name] for draw in draws])[order] for name in draws[0]}
    if not np.isfinite(parameters["eta"]).all():
        return None
    return DrawBatch(
        Trace(candidates.repeat(counts, 0)[order], zeros, zeros, zeros > 0), parameters
    )


def _take_newton_step(
    compute_energies: Callable[[Floats], Floats], fit: _Normal, fitted: Indices
) -> _Normal:
    """Update the coordinates `fitted` from central differences, with a line search."""
    sd, offsets = fit.sd[fitted], np.zeros((len(fitted), len(fit.mean)))
    spacing = offsets[np.arange(len(fitted)), fitted] = _STENCIL_SDS * sd
    center = compute_energies(fit.mean[None])
    above, below = compute_energies(fit.mean + offsets), compute_energies(fit.mean - offsets)
    # No coordinate is wider than its prior, and an infinite energy only narrows one.
    curvature = np.clip(
        np.nan_to_num((above + below - 2 * center) / spacing**2, nan=np.inf),
        1,
        (_MAX_SD_RATIO / sd) ** 2,
    )
    step, new_sd = np.zeros_like(fit.mean), fit.sd.copy()
    newton_step = np.nan_to_num((below - above) / (2 * spacing * curvature), posinf=0, neginf=0)
    step[fitted] = np.clip(newton_step, -_MAX_STEP_SDS * sd, _MAX_STEP_SDS * sd)
    new_sd[fitted] = curvature**-0.5
    means = fit.mean + np.outer(_STEP_FRACTIONS, step)
    return _Normal(means[compute_energies(means).argmin()], new_sd)


def _draw_antithetic_normals(rng: np.random.Generator, count: int, size: int) -> Floats:
    half = rng.standard_normal((count // 2, size))
    return np.concatenate([half, -half])


def _resample_candidates(log_weights: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Return how often each candidate is drawn, by systematic resampling of tempered weights."""
    while 1 / ((weights := softmax(log_weights)) ** 2).sum() < MIN_EFFECTIVE_COUNT - 1:
        log_weights = _TEMPERING_FACTOR * log_weights
    drawn = np.searchsorted(np.cumsum(weights)[:-1], (np.arange(count) + rng.random()) / count)
    return np.bincount(drawn, minlength=len(weights))
