"""Convergence diagnostics (Vehtari et al. 2021, doi:10.1214/20-BA1221)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from math import log10

import numpy as np
lazy from numpyro.diagnostics import effective_sample_size, gelman_rubin
lazy from scipy.special import ndtr, ndtri

from mmtc_widgets.array_types import Array, Floats
from mmtc_widgets.model import Model
from mmtc_widgets.model.design import build_design
from mmtc_widgets.model.row_space import compute_row_space
from mmtc_widgets.network.evidence import Evidence
from mmtc_widgets.network.graph import label_components

DEFAULT_ESS = 400
MAX_R_HAT = 1.01
MAX_LIMIT_ERROR = 0.03  # of the interval's width, when at least DEFAULT_ESS is requested
MAX_DIVERGENCE_RATE = 0.01
_LIMIT_PROBABILITIES = np.array([0.025, 0.975])
# A quantile function's slope is estimated between the normal scores this far to each side. The
# usual one standard error spans too few draws: its noise would decide when sampling stops.
_SLOPE_BANDWIDTH = 0.45
_TAIL_PROBABILITIES = np.array([0.05, 0.95])  # the quantiles that define tail ESS
_CONSTANT_TOLERANCE = 1e-12  # a parameter with a smaller relative range is fixed


@dataclass(frozen=True)
class Diagnostics:
    """The state of a run.

    The monitored parameters are the effects, slopes, SDs, correlations, tau, theta and
    reporting parameters.

    Attributes
    ----------
    draws
        Number of draws, over all chains.
    ess
        Smallest bulk effective sample size of a monitored parameter.
    r_hat
        Largest rank-normalised split R-hat of a monitored parameter.
    divergences
        Number of divergent transitions.
    seconds
        Elapsed time, including any compilation.
    converged
        Whether the finished run met every criterion.
    finished
        Whether sampling has stopped.
    message
        The status, as sentences.
    notes
        Caveats other than convergence.
    steps
        Mean number of integration steps per draw.
    tail_ess
        Smallest tail effective sample size of a monitored parameter.
    limit_error
        Largest Monte Carlo standard error of an effect's 95% limits, as a fraction of its
        interval's width. Like `tail_ess`, it may be None while the run is unfinished.
    """

    draws: int
    ess: float
    r_hat: float
    divergences: int
    seconds: float
    converged: bool
    finished: bool
    message: str
    notes: tuple[str, ...] = ()
    steps: float = 0.0
    tail_ess: float | None = None
    limit_error: float | None = None

    def __str__(self) -> str:
        """Return the message and the notes."""
        return " ".join([self.message, *self.notes])


def diagnose_chains(
    chains: Mapping[str, Array],
    evidence: Evidence,
    model: Model,
    step_count: int,
    *,
    with_tails: bool = True,
) -> Diagnostics:
    """Return the diagnostics of an unfinished run.

    Parameters
    ----------
    chains
        Draws [chain, draw, ...] by name, as in `Posterior.chains`.
    evidence
        The fitted rows.
    model
        The resolved model.
    step_count
        Total number of integration steps behind these draws.
    with_tails
        False omits `tail_ess` and `limit_error`, which take most of the time.
    """
    effects = _select_effects(chains, evidence, model)
    monitored = np.concatenate([effects, *_select_hyperparameters(chains, evidence)], -1)
    sizes, r_hats = compute_ess_and_r_hat(monitored)
    draw_count, ess = chains["diverging"].size, _find_smallest_ess(sizes)
    tail_ess = limit_error = None
    if with_tails:
        tail_ess = _find_smallest_ess(compute_tail_ess(monitored))
        limit_error = float(np.nanmax(compute_limit_error(effects), initial=0.0))
    r_hat = float(np.nanmax(r_hats, initial=1.0))
    return Diagnostics(
        draws=draw_count,
        ess=ess,
        r_hat=r_hat,
        divergences=int(chains["diverging"].sum()),
        seconds=0.0,
        converged=False,
        finished=False,
        message=f"Sampling: {draw_count:,} draws, ESS {ess:,.0f}, R-hat {r_hat:.3f}.",
        steps=step_count / draw_count,
        tail_ess=tail_ess,
        limit_error=limit_error,
    )


def _find_smallest_ess(sizes: Floats) -> float:
    # Effects are never fixed, so if every parameter is constant the chains are stuck.
    return 1.0 if np.isnan(sizes).all() else float(np.nanmin(sizes))


def _select_effects(chains: Mapping[str, Array], evidence: Evidence, model: Model) -> Floats:
    """Return the effects that the data inform, [chain, draw, effect]."""
    d = chains["d"]
    if not model.has_basic_design:
        design = build_design(evidence, model)
        row_space = compute_row_space(design)
        informed = row_space.project_coefficients(chains["coefficients"])
        if model.effects != "additive":  # the estimable effects are coefficients
            return informed
        return np.dstack([informed, d[:, :, row_space.contains(design.build_effect_contrasts())]])
    if model.effects != "exchangeable":  # only differences within a component have data
        d = d - d[:, :, label_components(evidence), np.arange(d.shape[-1])]
    return np.asarray(d.reshape(*d.shape[:2], -1))


def _select_hyperparameters(chains: Mapping[str, Array], evidence: Evidence) -> list[Floats]:
    """Return the SDs, tau, theta and distinct correlations, each [chain, draw, parameter]."""
    parts = [
        chains[name]
        for name in ("sigma", "tau", "theta", "slope_sd", "reporting")
        if name in chains
    ]
    upper = np.triu_indices(len(evidence.outcomes), 1)
    parts += [chains[name][:, :, *upper] for name in ("rho", "rho_within") if name in chains]
    return [part.reshape(*part.shape[:2], -1) for part in parts]


def compute_max_limit_error(target_ess: float) -> float:
    """Return the largest `Diagnostics.limit_error` of a converged fit.

    Parameters
    ----------
    target_ess
        The effective sample size requested. One below the default asks for a rougher fit, and
        relaxes the limit as a Monte Carlo error grows.
    """
    return MAX_LIMIT_ERROR * float(np.sqrt(max(DEFAULT_ESS / target_ess, 1)))


def compute_required_growth(diagnostics: Diagnostics, target_ess: float) -> float:
    """Return the estimated factor by which the draws must grow. At most 1 means enough.

    Parameters
    ----------
    diagnostics
        From `diagnose_chains`, with the tails.
    target_ess
        The effective sample size requested.
    """
    assert diagnostics.tail_ess is not None and diagnostics.limit_error is not None
    return max(
        target_ess / min(diagnostics.ess, diagnostics.tail_ess),
        (diagnostics.limit_error / compute_max_limit_error(target_ess)) ** 2,
    )


def estimate_required_draws(diagnostics: Diagnostics, target_ess: float) -> int:
    """Return the total that a progress bar shows for an unfinished run: more than its draws.

    Parameters
    ----------
    diagnostics
        From `diagnose_chains`. Without the tails, the estimate is from the bulk alone.
    target_ess
        The effective sample size requested.
    """
    if diagnostics.tail_ess is None:
        growth = target_ess / diagnostics.ess
    else:
        growth = compute_required_growth(diagnostics, target_ess)
    return round(diagnostics.draws * max(growth, 1.1))


def assess_convergence(
    diagnostics: Diagnostics, target_ess: float, notes: tuple[str, ...]
) -> Diagnostics:
    """Return the diagnostics of a finished run, with the criteria that it failed in the message.

    Parameters
    ----------
    diagnostics
        From `diagnose_chains`, for all of the run's draws and with the tails.
    target_ess
        The effective sample size requested.
    notes
        From `collect_fit_notes`.
    """
    assert diagnostics.tail_ess is not None and diagnostics.limit_error is not None
    failures, divergence_rate = [], diagnostics.divergences / diagnostics.draws
    if divergence_rate > MAX_DIVERGENCE_RATE:
        failures.append(
            f"{divergence_rate:.1%} of the transitions diverged, so the draws may be biased"
        )
    if diagnostics.r_hat > MAX_R_HAT:
        failures.append(f"the chains disagree (R-hat is above {MAX_R_HAT})")
    if diagnostics.ess < target_ess:
        failures.append(f"ESS is below the target of {target_ess:,.0f}")
    elif diagnostics.tail_ess < target_ess:
        failures.append(f"tail ESS is {diagnostics.tail_ess:,.0f} (target {target_ess:,.0f})")
    if diagnostics.limit_error > (max_error := compute_max_limit_error(target_ess)):
        failures.append(
            f"the Monte Carlo error of an effect's limits is {diagnostics.limit_error:.1%} of its "
            f"interval's width (at most {max_error:.1%} is allowed)"
        )
    message = diagnostics.message.replace("Sampling", "Not converged" if failures else "Converged")
    if failures:
        message += (
            f" Sampling stopped at its limit, and {' and '.join(failures)}. The data may say too "
            "little for this model, or conflict with it: try other priors or a simpler model."
        )
    return replace(diagnostics, converged=not failures, finished=True, message=message, notes=notes)


def compute_ess_and_r_hat(chains: Floats) -> tuple[Floats, Floats]:
    """Return each parameter's bulk effective sample size and rank-normalised split R-hat.

    Parameters
    ----------
    chains
        [chain, draw, parameter]. A constant parameter gets NaN for both.
    """
    halves, is_varying = _split_chains(chains)
    ess, r_hat = np.full((2, chains.shape[2]), np.nan)
    if is_varying.any():
        bulk, folded = _normalize_ranks(halves), np.abs(halves - np.median(halves, axis=(0, 1)))
        ess[is_varying] = _estimate_ess(bulk)
        r_hat[is_varying] = np.maximum(gelman_rubin(bulk), gelman_rubin(_normalize_ranks(folded)))
    return ess, r_hat


def compute_tail_ess(chains: Floats) -> Floats:
    """Return each parameter's smaller effective sample size of its 5% and 95% quantiles.

    Parameters
    ----------
    chains
        [chain, draw, parameter]. A constant parameter gets NaN.
    """
    halves, is_varying = _split_chains(chains)
    ess = np.full(chains.shape[2], np.nan)
    if is_varying.any():
        quantiles = np.quantile(halves, _TAIL_PROBABILITIES, axis=(0, 1))
        ess[is_varying] = _estimate_quantile_ess(halves, quantiles).min(0)
    return ess


def compute_limit_error(chains: Floats) -> Floats:
    """Return the larger Monte Carlo standard error of each 95% interval's limits, over its width.

    Parameters
    ----------
    chains
        [chain, draw, parameter]. A constant parameter gets NaN.
    """
    halves, is_varying = _split_chains(chains)
    errors = np.full(chains.shape[2], np.nan)
    if is_varying.any():
        scores = ndtri(_LIMIT_PROBABILITIES)
        offsets = np.array([-_SLOPE_BANDWIDTH, 0, _SLOPE_BANDWIDTH])[:, None]
        below, limits, above = np.quantile(halves, ndtr(scores + offsets), axis=(0, 1))
        # The delta method, from the indicator's mean to its normal score to the quantile.
        variance = (_LIMIT_PROBABILITIES * (1 - _LIMIT_PROBABILITIES))[:, None]
        density = np.exp(-(scores[:, None] ** 2) / 2) / np.sqrt(2 * np.pi)
        score_error = np.sqrt(variance / _estimate_quantile_ess(halves, limits)) / density
        error = (score_error * (above - below) / (2 * _SLOPE_BANDWIDTH)).max(0)
        width = np.maximum(limits[1] - limits[0], np.finfo(float).tiny)
        errors[is_varying] = np.minimum(error, width) / width
    return errors


def _estimate_quantile_ess(chains: Floats, quantiles: Floats) -> Floats:
    """Return effective sample sizes [quantile, parameter] of the quantiles' indicators."""
    indicators = (chains[:, :, None] <= quantiles).astype(float)
    with np.errstate(invalid="ignore"):  # an indicator is constant if many draws are tied
        return _estimate_ess(indicators)


def _split_chains(chains: Floats) -> tuple[Floats, Array]:
    """Return the half-chains of the parameters that vary, and a mask of those parameters."""
    length = chains.shape[1] // 2
    halves = np.concatenate([chains[:, :length], chains[:, -length:]])
    is_varying = np.ptp(halves, axis=(0, 1)) > _CONSTANT_TOLERANCE * np.abs(halves[0, 0])
    is_varying &= length >= 2
    return halves[..., is_varying], is_varying


def _estimate_ess(chains: Floats) -> Floats:
    """Return effective sample sizes, capped as in Stan: antithetic chains make them unstable."""
    size = chains.shape[0] * chains.shape[1]
    estimate, max_ess = effective_sample_size(chains), size * log10(size)
    return np.asarray(np.where((estimate > 0) & (estimate < max_ess), estimate, max_ess))


def _normalize_ranks(chains: Floats) -> Floats:
    flat = np.ascontiguousarray(chains.reshape(-1, chains.shape[2]).T)
    scores = np.empty_like(flat)
    np.put_along_axis(scores, flat.argsort(), _compute_blom_scores(flat.shape[1]), axis=1)
    return scores.T.reshape(chains.shape)


@lru_cache(maxsize=8)
def _compute_blom_scores(size: int) -> Floats:
    """Return the expected normal order statistics, by Blom's approximation."""
    return np.asarray(ndtri((np.arange(1, size + 1) - 3 / 8) / (size + 1 / 4)))[None]
