"""Extend a converged fit until the limits of its intervals are stable as printed."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from math import ceil

import numpy as np

from mmtc_widgets.inference.accumulator import DrawAccumulator
from mmtc_widgets.inference.diagnostics import assess_convergence, diagnose_chains
from mmtc_widgets.inference.errors import SamplingCancelledError
from mmtc_widgets.inference.kernel_cache import get_kernel
from mmtc_widgets.inference.posterior import Posterior
from mmtc_widgets.inference.preparation import prepare_fit
lazy from mmtc_widgets.inference.chains import Chains

REFINED_LIMIT_ERROR = 0.01
"""The target of `Diagnostics.limit_error`."""
_MAX_DRAW_COUNT, _MAX_STEP_COUNT = 40_000, 1_000_000
# Each round aims this far beyond the estimated draws, and grows them within these factors.
_GROWTH_MARGIN, _MIN_GROWTH, _MAX_GROWTH = 1.1, 1.2, 3


def refine_posterior(
    posterior: Posterior, max_bytes: float, cancelled: Callable[[], bool] = lambda: False
) -> Iterator[Posterior]:
    """Yield the fit with more and more draws, until `limit_error` is `REFINED_LIMIT_ERROR`.

    It stops sooner at 40,000 draws, at a million integration steps, at `max_bytes`, or if the
    longer chains fail a criterion of convergence. Those chains are not yielded.

    Parameters
    ----------
    posterior
        A converged fit from `stream_posteriors`, or from this function.
    max_bytes
        The limit on the size of all draws.
    cancelled
        Polled between compiled calls. True ends the iteration.
    """
    if not _count_extra_draws(posterior, max_bytes):
        return
    model = posterior.model
    evidence, problem, linearizer = prepare_fit(posterior.network, model)
    with suppress(SamplingCancelledError):
        seed = posterior.seed, posterior.diagnostics.draws  # no earlier draw used this stream
        chains = Chains(get_kernel(problem, cancelled), problem, linearizer, seed, cancelled)
        chains.start_warm(posterior.tuning, is_same_problem=True)
        while length := _count_extra_draws(posterior, max_bytes):
            extra = DrawAccumulator(evidence, model, problem)
            while extra.chain_length < length:
                extra.add_batch(chains.draw_batch(length - extra.chain_length))
            draws = {
                name: np.concatenate([posterior.chains[name], values], 1)
                for name, values in extra.get_chains().items()
            }
            previous = posterior.diagnostics
            step_count = round(previous.steps * previous.draws) + extra.step_count
            diagnostics = diagnose_chains(draws, evidence, model, step_count)
            diagnostics = assess_convergence(diagnostics, posterior.target_ess, previous.notes)
            if not diagnostics.converged:
                return
            diagnostics = replace(diagnostics, seconds=previous.seconds)
            yield (posterior := replace(posterior, chains=draws, diagnostics=diagnostics))


def _count_extra_draws(posterior: Posterior, max_bytes: float) -> int:
    """Return the next round's draws for each chain, or 0 if refinement has ended."""
    diagnostics = posterior.diagnostics
    assert diagnostics.limit_error is not None
    required_growth = (diagnostics.limit_error / REFINED_LIMIT_ERROR) ** 2
    max_growth = min(
        _MAX_DRAW_COUNT / diagnostics.draws,
        _MAX_STEP_COUNT / max(diagnostics.steps * diagnostics.draws, 1),
        max_bytes / sum(draws.nbytes for draws in posterior.chains.values()),
        _MAX_GROWTH,
    )
    if required_growth <= 1 or max_growth < _MIN_GROWTH:
        return 0
    growth = min(max(_GROWTH_MARGIN * required_growth, _MIN_GROWTH), max_growth)
    length: int = posterior.chains["d"].shape[1]
    return ceil((growth - 1) * length)
