"""Warm-up and sampling of two chains on one padded problem."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from time import perf_counter, process_time
from typing import NamedTuple

import numpy as np

from mmtc_widgets.array_types import Array, Booleans, Floats
from mmtc_widgets.inference import step_size
from mmtc_widgets.inference.blas import limit_blas_threads
from mmtc_widgets.inference.chain_state import (
    MAX_ENERGY,
    ChainState,
    DrawBatch,
    Trace,
    TransitionInputs,
    Transitions,
    create_zero_inputs,
)
from mmtc_widgets.inference.errors import SamplingCancelledError
from mmtc_widgets.inference.independence import (
    DRAWS_PER_TRANSITION,
    PILOT_STEP_COUNT,
    REFIT_LENGTHS,
    IndependenceSampler,
    select_proposal,
)
from mmtc_widgets.inference.kernel import Kernel
from mmtc_widgets.inference.linearization import Linearizer
from mmtc_widgets.inference.metric import Metric
from mmtc_widgets.inference.padding import PaddedProblem, Sites, pad_rows
from mmtc_widgets.inference.proposal import Proposal
from mmtc_widgets.inference.signature import KernelSignature
from mmtc_widgets.model import ModelError

CHAIN_COUNT = 2
_CALL_SECONDS = 0.08  # a compiled call cannot be cancelled, so each is kept this short
# The first call, before any timing, returns a whole chunk for a network of this many studies.
_FULL_CHUNK_STUDY_COUNT = 8
# Target acceptance rates. A position that includes the arms has funnels, which diverge at
# the usual 0.8. A warm start does not inherit the higher rates that divergences have forced.
_COLLAPSED_ACCEPTANCE, _ARMS_ACCEPTANCE, _MAX_WARM_ACCEPTANCE = 0.8, 0.87, 0.9
_METRIC_WINDOW_LENGTHS = (25, 50)
_MIN_METRIC_DRAWS = 100  # per chain: fewer estimate the metric worse than the warm-up did
_HALF_VARIANCE_STUDY_COUNT = 50  # initial guess: this many studies halve a prior variance
_WARM_START_SD = 0.9  # just inside the whitened coordinates' typical set

_pool = ThreadPoolExecutor(4, thread_name_prefix="mmtc-chain")


@dataclass(frozen=True)
class Tuning:
    """The state from which a later fit with the same signature can start warm."""

    signature: KernelSignature
    positions: Floats  # [chain, coordinate]
    metric: Metric
    is_free: Booleans
    log_step_size: float
    target_acceptance: float
    proposal: Proposal | None


class _Generators(NamedTuple):
    """One chain's random streams. Each is consumed in order, whatever the size of a call."""

    momenta: np.random.Generator
    keys: np.random.Generator
    noise: np.random.Generator


class Chains:
    """Chains whose draws depend on the seed alone, not on how they are divided among calls.

    Parameters
    ----------
    kernel
        The compiled sampler for `problem.signature`.
    problem
        The padded data and priors.
    linearizer
        Refits the problem's sites during warm-up. None keeps them.
    seed
        Seed of all random numbers.
    is_cancelled
        Polled before each compiled call. True raises `SamplingCancelledError`.
    """

    def __init__(
        self,
        kernel: Kernel,
        problem: PaddedProblem,
        linearizer: Linearizer | None,
        seed: int | tuple[int, ...],
        is_cancelled: Callable[[], bool],
    ) -> None:
        self._kernel, self._problem, self._is_cancelled = kernel, problem, is_cancelled
        self._data, self._linearizer = kernel.upload_data(problem.data), linearizer
        stream_count = len(_Generators._fields)
        self._rng, *streams = np.random.default_rng(seed).spawn(1 + stream_count * CHAIN_COUNT)
        self._generators = [
            _Generators(*streams[start : start + stream_count])
            for start in range(0, len(streams), stream_count)
        ]
        self._proposal_generators = self._rng.spawn(CHAIN_COUNT)
        self._independence: IndependenceSampler | None = None
        signature, size = problem.signature, len(problem.is_free)
        self._hyperparameters = slice(signature.hyperparameter_count)
        self._states: list[ChainState] = []
        self._positions = np.zeros((CHAIN_COUNT, size))
        self._hyperparameter_draws: list[Floats] = []
        self._metric = Metric(np.zeros(size), np.ones(size), np.eye(signature.dense_size))
        self._log_step_size = float(np.log(step_size.INITIAL_STEP_SIZE))
        self.target_acceptance = (
            _COLLAPSED_ACCEPTANCE if signature.likelihood == "normal" else _ARMS_ACCEPTANCE
        )
        self._draws_per_call = max(
            signature.chunk_size * _FULL_CHUNK_STUDY_COUNT // signature.study_count, 1
        )

    def compute_tuning(self, *, is_final: bool) -> Tuning:
        """Return the state from which a later fit can start.

        Parameters
        ----------
        is_final
            Whether to fit the metric and the proposal to the draws, which takes milliseconds.
        """
        metric, is_free = self._metric, self._problem.is_free
        proposal = self._independence.proposal if self._independence else None
        if is_final and self._length >= _MIN_METRIC_DRAWS:
            metric = metric.adapt_to_draws(np.concatenate(self._hyperparameter_draws, 1), is_free)
        if is_final and self._problem.signature.has_independence_steps:
            proposal = self._select_proposal()
        return Tuning(
            self._problem.signature,
            self._positions.copy(),
            metric,
            is_free,
            self._log_step_size,
            self.target_acceptance,
            proposal,
        )

    @property
    def _length(self) -> int:
        return sum(draws.shape[1] for draws in self._hyperparameter_draws)

    def start_cold(self) -> None:
        """Start from random positions, with a full warm-up."""
        study_count = self._problem.signature.study_count
        variance = 1 / (1 + study_count / _HALF_VARIANCE_STUDY_COUNT)
        self._metric.variances[self._hyperparameters] = variance
        self._positions = self._rng.uniform(-1, 1, self._positions.shape)
        self.run_warm_up()

    def start_warm(self, tuning: Tuning, *, is_same_problem: bool = False) -> None:
        """Start from an earlier fit's hyperparameters. Whitened coordinates are drawn afresh.

        Parameters
        ----------
        tuning
            From a fit with the same signature.
        is_same_problem
            Whether that fit had this posterior, so that any higher acceptance rate still applies.
        """
        is_free = self._problem.is_free
        is_reused = tuning.is_free & is_free
        is_reused[self._hyperparameters.stop : self._problem.signature.nuts_size] = False
        random_positions = _WARM_START_SD * self._rng.standard_normal(self._positions.shape)
        self._positions = np.where(is_reused, tuning.positions, random_positions)
        self._metric = tuning.metric.restrict_to(is_reused)
        self._log_step_size = tuning.log_step_size
        max_acceptance = 1 if is_same_problem else _MAX_WARM_ACCEPTANCE
        self.target_acceptance = min(tuning.target_acceptance, max_acceptance)
        self._reset_states()
        if not self._try_proposal(tuning.proposal):
            self._run_adaptation(step_size.WARM_START_RATES)

    def run_warm_up(self) -> None:
        """Adapt the step size and the metric, in windows of increasing length."""
        self._hyperparameter_draws, self._independence = [], None
        self._reset_states()
        self._run_adaptation(step_size.SEARCH_RATES)
        for length in _METRIC_WINDOW_LENGTHS:
            self._reset_states()
            draws = self._run_adaptation(step_size.compute_window_rates(length))
            self._metric = self._metric.adapt_to_draws(draws, self._problem.is_free)
        self._reset_states()
        self.adapt_step_size(self.target_acceptance)

    def adapt_step_size(self, target_acceptance: float) -> None:
        """Adapt the step size alone.

        Parameters
        ----------
        target_acceptance
            The mean acceptance probability to reach.
        """
        self.target_acceptance = target_acceptance
        self._run_adaptation(step_size.compute_retargeting_rates(target_acceptance))
        self._run_adaptation(step_size.REFINEMENT_RATES)

    def draw_batch(self, max_draws: int) -> DrawBatch:
        """Return as many further draws as one short compiled call gives.

        Parameters
        ----------
        max_draws
            Upper limit on the draws from each chain.
        """
        count, signature = min(max_draws, self._draws_per_call), self._problem.signature
        if signature.has_independence_steps:
            if self._length in REFIT_LENGTHS:
                self._update_proposal()
            count = min(count, REFIT_LENGTHS[0] - self._length % REFIT_LENGTHS[0])

        def draw_chain(chain: int) -> DrawBatch:
            if self._independence is None:
                _, _, trace, parameters = self._run_transitions(chain, np.zeros(count))
                if signature.is_whitened:
                    return DrawBatch(trace, parameters)
            else:
                trace = self._run_mixed_steps(self._independence, chain, count)
            noise = self._generators[chain].noise.standard_normal((count, signature.noise_size))
            parameters = self._kernel.compute_parameters(self._data, trace.positions, noise)
            return DrawBatch(trace, parameters)

        batches = self._map_chains(draw_chain, count)
        batch = DrawBatch(
            _stack_traces([each.trace for each in batches]),
            {
                name: np.array([each.parameters[name] for each in batches])
                for name in batches[0].parameters
            },
        )
        self._hyperparameter_draws.append(batch.trace.positions[..., self._hyperparameters].copy())
        return batch

    def _select_proposal(self) -> Proposal | None:
        current = self._independence.proposal if self._independence else None
        draws = np.concatenate(self._hyperparameter_draws, 1)
        return select_proposal(current, draws, self._problem.is_free)

    def _update_proposal(self) -> None:
        if self._independence and not self._independence.tune_thinning():
            self._independence = None
        proposal = self._select_proposal()
        if self._independence is None or proposal is not self._independence.proposal:
            self._try_proposal(proposal)

    def _try_proposal(self, proposal: Proposal | None) -> bool:
        """Run a proposal's pilot steps. Return whether enough are accepted to adopt it."""
        if proposal is None or (proposal.is_free != self._problem.is_free).any():
            return False
        sampler = IndependenceSampler(
            proposal, self._proposal_generators, partial(self._kernel.compute_energies, self._data)
        )
        self._map_chains(lambda chain: self._propose_positions(sampler, chain, PILOT_STEP_COUNT))
        if is_adopted := sampler.tune_thinning():
            self._independence = sampler
        return is_adopted

    def _propose_positions(self, sampler: IndependenceSampler, chain: int, count: int) -> Floats:
        positions = sampler.draw_positions(chain, self._positions[chain], count)
        self._positions[chain] = positions[-1]
        self._states[chain] = self._build_state(positions[-1])
        return positions

    def _run_mixed_steps(self, sampler: IndependenceSampler, chain: int, count: int) -> Trace:
        """Draw by independence steps, with a NUTS transition before some of the draws."""
        step_counts, diverging = np.full(count, sampler.steps_per_draw), np.zeros(count, bool)
        positions, start = [], 0
        while start < count:
            offset = (self._length + start) % DRAWS_PER_TRANSITION
            if offset == 0:
                trace = self._run_transitions(chain, np.zeros(1)).trace
                step_counts[start] += trace.step_counts[0]
                diverging[start] = trace.diverging[0]
            length = min(DRAWS_PER_TRANSITION - offset, count - start)
            positions.append(self._propose_positions(sampler, chain, length))
            start += length
        # So few transitions say too little about the step size to adapt it again.
        acceptance = np.full(count, self.target_acceptance)
        return Trace(np.concatenate(positions), acceptance, step_counts, diverging)

    def _reset_states(self) -> None:
        """Refit the normal sites, and express the positions in the current metric."""
        positions = self._positions * self._problem.is_free
        if self._linearizer is not None:
            mode = np.zeros(positions.shape[1])
            mode[self._hyperparameters] = positions[:, self._hyperparameters].mean(0)
            # With every coordinate fixed, a transition only evaluates its starting position.
            inputs = self._build_inputs(np.zeros(1), np.zeros(len(mode), bool))

            def compute_mode(sites: Sites) -> Array:
                data, state = self._data._replace(sites=sites), self._build_state(mode)
                return self._kernel.run_transitions(data, state, inputs).parameters["eta"][0]

            sites = self._linearizer.fit_sites(compute_mode)
            self._data = self._kernel.upload_data(self._data._replace(sites=sites))
        self._positions = positions
        self._states = [self._build_state(position) for position in positions]

    def _build_state(self, position: Floats) -> ChainState:
        return ChainState(
            self._metric.decorrelate_positions(position), np.array(self._log_step_size)
        )

    def _run_adaptation(self, rates: Floats) -> Floats:
        """Adapt each chain's step size, then average them. Return positions [chain, draw, ...]."""
        self._share_step_size()
        positions = []
        while len(rates):
            call_rates, rates = np.split(rates, [self._draws_per_call])
            run_chain = partial(self._run_transitions, rates=call_rates)
            results = self._map_chains(run_chain, len(call_rates))
            positions.append(np.array([each.trace.positions for each in results]))
        self._log_step_size = float(np.mean([state.log_step_size for state in self._states]))
        if self._problem.signature.is_whitened:
            self._log_step_size = step_size.avoid_resonance(self._log_step_size)
        self._share_step_size()
        for number, result in enumerate(results, 1):
            if not result.energy < MAX_ENERGY:
                raise ModelError(
                    f"Chain {number} has a non-finite log density after warm-up. Check that any "
                    "fixed within-study correlations agree with those given in the data."
                )
        return np.concatenate(positions, 1)

    def _share_step_size(self) -> None:
        log_step_size = np.array(self._log_step_size)
        self._states = [state._replace(log_step_size=log_step_size) for state in self._states]

    def _map_chains[T](self, function: Callable[[int], T], draw_count: int = 0) -> list[T]:
        """Call a function for each chain in parallel, and size later calls by its draw rate."""
        if self._is_cancelled():
            raise SamplingCancelledError
        start_time, start_cpu_time = perf_counter(), process_time()
        with limit_blas_threads():  # once, not in each of the compiled calls
            futures = [_pool.submit(function, chain) for chain in range(1, CHAIN_COUNT)]
            results = [function(0), *(future.result() for future in futures)]
        if draw_count:
            # On a busy machine, wall time would shrink the calls until their overhead dominated.
            wall_seconds, cpu_seconds = perf_counter() - start_time, process_time() - start_cpu_time
            # A coarse CPU clock can report zero for a short call.
            draws_per_second = draw_count / min(wall_seconds, cpu_seconds or wall_seconds)
            self._draws_per_call = int(
                np.clip(draws_per_second * _CALL_SECONDS, 1, self._problem.signature.chunk_size)
            )
        return results

    def _run_transitions(self, chain: int, rates: Floats) -> Transitions:
        """Run one NUTS transition of a chain for each adaptation rate."""
        generators, is_free, count = self._generators[chain], self._problem.is_free, len(rates)
        inputs, size = self._build_inputs(rates, is_free), len(is_free)
        normals = generators.momenta.standard_normal((count, size + inputs.gibbs_noise.shape[1]))
        inputs.momenta[:count] = normals[:, :size] * (is_free / self._metric.variances**0.5)
        inputs.gibbs_noise[:count] = normals[:, size:]
        inputs.keys[:count] = generators.keys.integers(2**32, size=(count, 2), dtype=np.uint32)
        result = self._kernel.run_transitions(self._data, self._states[chain], inputs)
        self._states[chain], self._positions[chain] = result.state, result.trace.positions[-1]
        return result

    def _build_inputs(self, rates: Floats, is_free: Booleans) -> TransitionInputs:
        """Return the inputs of one transition for each rate, with zeros for the random numbers."""
        signature = self._problem.signature
        return create_zero_inputs(signature)._replace(
            transition_count=np.int32(len(rates)),
            adaptation_rates=pad_rows(rates, signature.chunk_size),
            inverse_mass=self._metric.variances * is_free,
            mean=self._metric.decorrelated_means,
            mixing_matrix=self._metric.mixing_matrix,
            target_acceptance=np.array(self.target_acceptance),
        )


def _stack_traces(traces: list[Trace]) -> Trace:
    return Trace(*map(np.array, zip(*traces, strict=True)))
