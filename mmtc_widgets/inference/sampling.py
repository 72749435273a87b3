"""Sample until the chains have converged or a budget is spent."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from math import ceil
from numbers import Integral, Real
from time import perf_counter

import numpy as np

from mmtc_widgets.inference.accumulator import DrawAccumulator
from mmtc_widgets.inference.approximation import MIN_EFFECTIVE_COUNT, draw_approximately
from mmtc_widgets.inference.diagnostics import (
    DEFAULT_ESS,
    MAX_DIVERGENCE_RATE,
    MAX_R_HAT,
    Diagnostics,
    assess_convergence,
    compute_required_growth,
    diagnose_chains,
    estimate_required_draws,
)
from mmtc_widgets.inference.errors import SamplingCancelledError
from mmtc_widgets.inference.kernel_cache import get_kernel, is_kernel_loaded
from mmtc_widgets.inference.notes import collect_fit_notes
from mmtc_widgets.inference.posterior import Posterior
from mmtc_widgets.inference.preparation import build_problem, prepare_fit
from mmtc_widgets.inference.progress import show_progress_bar
from mmtc_widgets.inference.signature import compute_signature
from mmtc_widgets.model import Model, ModelError, resolve_model
from mmtc_widgets.model.compatibility import validate_sampler_support
from mmtc_widgets.model.selection_data import list_selection_notes
from mmtc_widgets.network import Network
lazy from mmtc_widgets.inference.chains import Chains, Tuning

MIN_ESS, MAX_ESS = 20, 100_000
# Draws per chain before the first checkpoint, and before the first interim posterior.
_FIRST_CHECKPOINT, _MIN_INTERIM_LENGTH = 25, 8
# Interim posteriors are this far apart, or further if each takes more than a share of the time.
_UPDATE_INTERVAL_SECONDS, _MAX_UPDATE_SHARE = 0.1, 0.1
# The run stops unconverged at this many draws, or integration steps, per effective draw requested.
_MAX_DRAWS_PER_ESS, _MAX_STEPS_PER_ESS = 50, 2500
# A higher divergence rate shortens the step size, and extends the run to the given draws per
# effective draw requested, unless the rate falls below the threshold first.
_DIVERGENCE_RATE_THRESHOLD, _DIVERGENT_DRAWS_PER_ESS = 0.001, 5
_FALLBACK_ACCEPTANCE_RATES = (0.95, 0.99)  # tried in turn after divergences
_MAX_ACCEPTANCE_SHORTFALL = 0.2  # a warm start that falls further below its target adapts again
# The next checkpoint is the estimated length required, with a margin, within these factors of the
# current length. Diagnostics are noisy in short chains, and cost time in long ones.
_GROWTH_MARGIN, _MIN_GROWTH, _MAX_GROWTH = 1.05, 1.2, 2
_MIN_LENGTH_PER_ESS = 0.7  # of the second checkpoint: shorter chains seldom pass


def sample_posterior(
    network: Network,
    model: Model | str | None = None,
    *,
    seed: int = 0,
    ess: float = DEFAULT_ESS,
    progress: bool = False,
) -> Posterior:
    """Sample a model's posterior to convergence, or until the budget is spent.

    Parameters
    ----------
    network
        The data.
    model
        A `Model`, a preset's name, or None for `default`.
    seed
        Non-negative seed. It determines the draws.
    ess
        Target effective sample size, from 20 to 100,000.
    progress
        Show a progress bar if the run takes over two seconds.

    Returns
    -------
    Posterior
        Its `diagnostics` say whether the chains converged.
    """
    if not progress:
        return list(stream_posteriors(network, model, seed=seed, ess=ess, interim=False))[-1]
    draw_count, required_count = 0, round(ess)
    with show_progress_bar("Sampling, draws") as report_progress:

        def refresh_bar() -> bool:
            report_progress(draw_count, required_count)  # updates the elapsed time during warm-up
            return False

        for posterior in stream_posteriors(
            network, model, seed=seed, ess=ess, cancelled=refresh_bar
        ):
            diagnostics = posterior.diagnostics
            draw_count = diagnostics.draws
            if diagnostics.tail_ess is not None or draw_count >= required_count:
                required_count = estimate_required_draws(diagnostics, ess)
    return posterior


def stream_posteriors(
    network: Network,
    model: Model | str | None = None,
    *,
    seed: int = 0,
    ess: float = DEFAULT_ESS,
    warm: Posterior | None = None,
    cancelled: Callable[[], bool] = lambda: False,
    interim: bool = True,
) -> Iterator[Posterior]:
    """Yield posteriors with more and more draws. The last is finished, unless cancelled.

    Parameters
    ----------
    network, model, seed, ess
        As in `sample_posterior`.
    warm
        An earlier fit. If it has the same signature, its position, tuning and proposal shorten the
        run. None of its draws is returned.
    cancelled
        Polled between compiled calls. True ends the iteration.
    interim
        False yields only the finished posterior.
    """
    validate_sampling_options(seed, ess)
    start_time = perf_counter()
    model = _resolve_inputs(network, model)
    evidence, problem, linearizer = prepare_fit(network, model)
    tuning = None if warm is None else warm.tuning
    if tuning is not None and tuning.signature != problem.signature:
        tuning = None
    create_accumulator = partial(DrawAccumulator, evidence, model, problem)
    with suppress(SamplingCancelledError):
        kernel = get_kernel(problem, cancelled)
        chains = Chains(kernel, problem, linearizer, int(seed), cancelled)
        for draws, diagnostics in _run_chains(chains, tuning, create_accumulator, ess, interim):
            notes = diagnostics.notes + list_selection_notes(network, model) * diagnostics.finished
            timed = replace(diagnostics, seconds=perf_counter() - start_time, notes=notes)
            yield Posterior(
                network,
                model,
                seed,
                evidence,
                draws.get_chains(),
                timed,
                tuning=chains.compute_tuning(is_final=diagnostics.finished),
                target_ess=ess,
            )


def approximate_posterior(
    network: Network,
    model: Model | str | None = None,
    *,
    seed: int = 0,
    cancelled: Callable[[], bool] = lambda: False,
) -> Posterior | None:
    """Return a rough preview that needs no compiled sampler, and does not load JAX.

    Parameters
    ----------
    network, model, seed, cancelled
        As in `stream_posteriors`.

    Returns
    -------
    Posterior or None
        Approximate draws of `model.preview(network.outcomes)`. None if cancelled, or if that model
        has no finite density to approximate.
    """
    start_time, requested = perf_counter(), _resolve_inputs(network, model)
    model = requested.preview(network.outcomes)
    evidence, problem, linearizer = prepare_fit(network, model, requested)
    with suppress(SamplingCancelledError):
        if batch := draw_approximately(problem, linearizer, seed, cancelled):
            draws = DrawAccumulator(evidence, model, problem)
            draws.add_batch(batch)
            diagnostics = Diagnostics(
                draws=draws.draw_count,
                ess=MIN_EFFECTIVE_COUNT,
                r_hat=np.nan,
                divergences=0,
                seconds=perf_counter() - start_time,
                converged=False,
                finished=False,
                message=f"Preview: {draws.draw_count} draws from a normal approximation.",
            )
            chains = draws.get_chains()
            return Posterior(network, model, seed, evidence, chains, diagnostics, is_preview=True)
    return None


def validate_sampling_options(seed: int, ess: float) -> None:
    """Raise `ModelError` unless the seed and the target effective sample size are valid.

    Parameters
    ----------
    seed, ess
        As in `sample_posterior`.
    """
    if not isinstance(seed, Integral) or seed < 0:
        raise ModelError(f"The seed must be a whole number from 0 up, not {seed!r}.")
    if not isinstance(ess, Real) or not MIN_ESS <= ess <= MAX_ESS:
        raise ModelError(f"`ess` must be a number from {MIN_ESS} to {MAX_ESS:,}, not {ess!r}.")


def _run_chains(
    chains: Chains,
    tuning: Tuning | None,
    create_accumulator: Callable[[], DrawAccumulator],
    target_ess: float,
    interim: bool,
) -> Iterator[tuple[DrawAccumulator, Diagnostics]]:
    """Run to convergence. Decisions depend on draw counts, never on time, so a seed fixes them."""
    if tuning is None:
        chains.start_cold()
    else:
        chains.start_warm(tuning)
    is_warm = tuning is not None
    draws, checkpoint, next_update_time = create_accumulator(), _FIRST_CHECKPOINT, -np.inf
    while True:
        draws.add_batch(chains.draw_batch(checkpoint - draws.chain_length))
        is_checkpoint = draws.chain_length == checkpoint
        if is_checkpoint and _retune_chains(chains, draws, is_warm):
            draws, checkpoint, is_warm = create_accumulator(), _FIRST_CHECKPOINT, False
            continue
        batch_time = perf_counter()
        is_update_due = (
            interim and draws.chain_length >= _MIN_INTERIM_LENGTH and batch_time > next_update_time
        )
        if not (is_checkpoint or is_update_due):
            continue
        fit = draws.get_chains(), draws.evidence, draws.model
        diagnostics = diagnose_chains(*fit, draws.step_count, with_tails=is_checkpoint)
        if is_checkpoint and _should_stop(draws, diagnostics, target_ess):
            yield draws, assess_convergence(diagnostics, target_ess, collect_fit_notes(*fit))
            return
        if is_update_due:
            update_seconds = perf_counter() - batch_time
            yield draws, diagnostics
            interval = max(_UPDATE_INTERVAL_SECONDS, update_seconds / _MAX_UPDATE_SHARE)
            next_update_time = perf_counter() + interval
        if is_checkpoint:
            growth = _GROWTH_MARGIN * compute_required_growth(diagnostics, target_ess)
            checkpoint = max(
                ceil(checkpoint * np.clip(growth, _MIN_GROWTH, _MAX_GROWTH)),
                ceil(_MIN_LENGTH_PER_ESS * target_ess),
            )


def _retune_chains(chains: Chains, draws: DrawAccumulator, is_warm: bool) -> bool:
    """Adapt after divergences or a poor warm start. Return whether to discard the draws so far."""
    divergence_rate = draws.divergence_count / draws.draw_count
    fallback = next(
        (rate for rate in _FALLBACK_ACCEPTANCE_RATES if rate > chains.target_acceptance), None
    )
    if fallback is not None and divergence_rate > MAX_DIVERGENCE_RATE:
        chains.target_acceptance = fallback
        chains.run_warm_up()
        return True
    if is_warm and draws.mean_acceptance < chains.target_acceptance - _MAX_ACCEPTANCE_SHORTFALL:
        chains.run_warm_up()
        return True
    if divergence_rate > _DIVERGENCE_RATE_THRESHOLD and fallback == _FALLBACK_ACCEPTANCE_RATES[0]:
        chains.adapt_step_size(_FALLBACK_ACCEPTANCE_RATES[0])
    return False


def _should_stop(draws: DrawAccumulator, diagnostics: Diagnostics, target_ess: float) -> bool:
    """Return whether the chains have converged or the budget is spent."""
    are_divergences_resolved = (
        draws.divergence_count / draws.draw_count <= _DIVERGENCE_RATE_THRESHOLD
        or draws.draw_count >= _DIVERGENT_DRAWS_PER_ESS * target_ess
    )
    has_converged = (
        compute_required_growth(diagnostics, target_ess) <= 1
        and diagnostics.r_hat <= MAX_R_HAT
        and are_divergences_resolved
    )
    return (
        has_converged
        or draws.draw_count >= _MAX_DRAWS_PER_ESS * target_ess
        or draws.step_count >= _MAX_STEPS_PER_ESS * target_ess
    )


def compile_sampler(
    network: Network,
    model: Model | str | None = None,
    *,
    cancelled: Callable[[], bool] = lambda: False,
    is_speculative: bool = False,
) -> None:
    """Load the sampler that a fit would need, compiling it unless it is cached.

    Parameters
    ----------
    network, model
        As in `sample_posterior`.
    cancelled
        Polled during a compilation. True ends it.
    is_speculative
        True if no fit waits for this sampler. The compilation then ends if one waits for another.
    """
    problem = build_problem(network, _resolve_inputs(network, model))
    with suppress(SamplingCancelledError):
        get_kernel(problem, cancelled, is_speculative=is_speculative)


def is_sampler_compiled(network: Network, model: Model | str | None = None) -> bool:
    """Return whether a fit can start without compiling. This does not load JAX.

    Parameters
    ----------
    network, model
        As in `sample_posterior`.
    """
    return is_kernel_loaded(compute_signature(network, resolve_model(model, network)))


def _resolve_inputs(network: Network, model: Model | str | None) -> Model:
    """Return the resolved model, or raise an error if the fit cannot start."""
    if not isinstance(network, Network):
        raise TypeError(f"Expected a Network, not a {type(network).__name__}: use read_network.")
    model = resolve_model(model, network)
    validate_sampler_support(model, len(network.outcomes))
    return model
