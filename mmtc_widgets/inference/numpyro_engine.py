"""Sample the plain model with NumPyro's own `MCMC`, and return the same `Posterior`."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import jax
import numpy as np
from numpyro.infer import MCMC, NUTS, init_to_uniform

from mmtc_widgets.array_types import Array
from mmtc_widgets.inference.blas import limit_blas_threads
from mmtc_widgets.inference.diagnostics import (
    MAX_DIVERGENCE_RATE,
    assess_convergence,
    diagnose_chains,
    estimate_required_draws,
)
from mmtc_widgets.inference.notes import collect_fit_notes
from mmtc_widgets.inference.posterior import Posterior
from mmtc_widgets.inference.progress import show_progress_bar
from mmtc_widgets.inference.sampling import validate_sampling_options
from mmtc_widgets.model import Model, resolve_model
from mmtc_widgets.model.compatibility import validate_sampler_support
from mmtc_widgets.model.design import build_design
from mmtc_widgets.model.evidence import get_model_evidence
from mmtc_widgets.model.implied import describe_covariance
from mmtc_widgets.model.likelihood import find_joined_rows, index_arms
from mmtc_widgets.model.plain import index_dependence_units, network_model
from mmtc_widgets.model.selection_data import list_selection_notes
from mmtc_widgets.network import Network
from mmtc_widgets.network.evidence import Evidence

type Chains = dict[str, Array]

_CHAIN_COUNT = 2
_DRAWS_PER_BATCH = 300  # from each chain, between checks of convergence
_WARMUP_BATCH_COUNT = 2
_WARMUP_STEPS = _WARMUP_BATCH_COUNT * _DRAWS_PER_BATCH
_ACCEPTANCE_RATES = (0.85, 0.99)  # the second is used if too many transitions diverge
_INITIAL_RADIUS = 0.5  # of the unconstrained starting values; strong copulas underflow far out
# The run stops unconverged at this many draws, or integration steps, per effective draw requested.
_MAX_DRAWS_PER_ESS, _MAX_STEPS_PER_ESS = 50, 10_000


def sample_with_numpyro(
    network: Network, model: Model | str | None, *, seed: int, ess: float, progress: bool
) -> Posterior:
    """Run NUTS on `network_model` until it meets the fast engine's criteria of convergence.

    Parameters
    ----------
    network : Network
        The trials.
    model : Model, str or None
        A model or the name of a preset. None means "default".
    seed : int
        The random seed.
    ess : float
        The effective sample size that every monitored parameter must reach.
    progress : bool
        Show a progress bar if the run takes more than a moment.

    Returns
    -------
    Posterior
        Its diagnostics say why if it has not converged within the limit on draws.
    """
    start_time = perf_counter()
    validate_sampling_options(seed, ess)
    model = resolve_model(model, network)
    validate_sampler_support(model, len(network.outcomes))
    evidence = get_model_evidence(network, model)
    selection_notes = list_selection_notes(network, model)
    label = "Sampling with NumPyro, draws"
    with jax.enable_x64(True), limit_blas_threads(), show_progress_bar(label, progress) as report:
        for target_acceptance in _ACCEPTANCE_RATES:
            build_mcmc = partial(_build_mcmc, network, model, target_acceptance)
            can_retry = target_acceptance != _ACCEPTANCE_RATES[-1]
            for chains, step_count in _extend_chains(build_mcmc, seed, model, evidence):
                diagnostics = diagnose_chains(chains, evidence, model, step_count)
                report(diagnostics.draws, estimate_required_draws(diagnostics, ess))
                is_divergent = diagnostics.divergences > MAX_DIVERGENCE_RATE * diagnostics.draws
                if (
                    assess_convergence(diagnostics, ess, ()).converged
                    or (is_divergent and can_retry)
                    or diagnostics.draws >= _MAX_DRAWS_PER_ESS * ess
                    or step_count >= _MAX_STEPS_PER_ESS * ess
                ):
                    break
            if not is_divergent:
                break
    notes = collect_fit_notes(chains, evidence, model) + selection_notes
    diagnostics = assess_convergence(diagnostics, ess, notes)
    diagnostics = replace(diagnostics, seconds=perf_counter() - start_time)
    return Posterior(
        network, model, seed, evidence, chains, diagnostics, engine="numpyro", target_ess=ess
    )


def _build_mcmc(network: Network, model: Model, target_acceptance: float) -> MCMC:
    kernel = NUTS(
        partial(network_model, network, model),
        target_accept_prob=target_acceptance,
        init_strategy=init_to_uniform(radius=_INITIAL_RADIUS),
    )
    return MCMC(kernel, num_warmup=_WARMUP_STEPS, num_samples=_DRAWS_PER_BATCH, progress_bar=False)


def _extend_chains(
    build_mcmc: Callable[[], MCMC], seed: int, model: Model, evidence: Evidence
) -> Iterator[tuple[Chains, int]]:
    """Yield all draws so far and their number of integration steps, after each batch."""

    # Outside `jax.jit`, NumPyro compiles each operation of the model's first evaluation separately,
    # and the sampler again for every chain and batch.
    @jax.jit
    def initialize_chain(key: Array) -> Any:
        return build_mcmc().sampler.init(key, _WARMUP_STEPS, None, (), {})

    @jax.jit
    def run_batch(state: Any) -> tuple[Any, dict[str, Array]]:
        mcmc = build_mcmc()
        mcmc.post_warmup_state = state
        mcmc.run(state.rng_key, extra_fields=("diverging", "num_steps"))
        return mcmc.last_state, mcmc.get_samples() | mcmc.get_extra_fields()

    states = [initialize_chain(key) for key in jax.random.split(jax.random.key(seed), _CHAIN_COUNT)]
    # NUTS adapts during a state's first `num_warmup` steps, so one compiled function serves both.
    for _ in range(_WARMUP_BATCH_COUNT):
        states = [run_batch(state)[0] for state in states]
    batches, step_count = [], 0
    while True:
        results = [run_batch(state) for state in states]
        states = [state for state, _ in results]
        sites = {name: np.stack([draws[name] for _, draws in results]) for name in results[0][1]}
        step_count += int(sites["num_steps"].sum())
        batches.append(_convert_sites(sites, model, evidence))
        chains = {name: np.concatenate([each[name] for each in batches], 1) for name in batches[0]}
        yield chains, step_count


def _convert_sites(sites: Chains, model: Model, evidence: Evidence) -> Chains:
    """Convert the model's sites, shape (chain, draw, ...), to the layout of `Posterior.chains`."""
    design = build_design(evidence, model)
    chains: Chains = design.describe_coefficients(sites["coefficients"] * evidence.scale)
    chains |= {"eta": sites["eta"].astype(np.float32), "diverging": sites["diverging"]}
    if model.slope_sd is not None:
        chains["slope_sd"] = sites["slope_sd"] * evidence.scale
    if "covariance" in sites:
        chains |= describe_covariance(sites["covariance"], model, evidence)
    if "reporting" in sites:
        chains["reporting"] = sites["reporting"]
    if "tau" in sites:
        chains["tau"] = sites["tau"] * evidence.scale[0]
    for name in sites.keys() & {"theta", "rho_within"}:
        unit = index_dependence_units(model, evidence)
        # Only units that join two results have data. The others keep their prior.
        informative = np.unique(unit[index_arms(evidence).arm[find_joined_rows(evidence, model)]])
        chains[name] = sites[name][:, :, informative if len(informative) else [0]].mean(2)
        if model.within_per_arm or model.strength_per_study:
            chains[f"{name}_by_arm"] = sites[name][:, :, unit].astype(np.float32)
    return chains
