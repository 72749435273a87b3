"""Independence Metropolis steps, and the rule that decides when they replace most NUTS steps."""

from collections.abc import Callable
from math import ceil

import numpy as np

from mmtc_widgets.array_types import Booleans, Floats
from mmtc_widgets.inference.proposal import Proposal, run_metropolis_steps

MAX_STEPS_PER_DRAW = 5
"""Steps between recorded draws. A proposal that needs more for one move is no better than NUTS."""
PILOT_STEP_COUNT = 48
"""Steps of each chain that measure a new proposal's acceptance rate. They are not recorded."""
DRAWS_PER_TRANSITION = 32
"""One NUTS transition in this many draws frees a chain from a position that the proposal neglects.
"""
REFIT_LENGTHS = (64, 128, 256, 512, 1024, 2048)
"""Chain lengths at which the proposal is fitted again. They end, so adaptation is finite."""
# At this length, a run's own draws replace an earlier fit's as the source of the proposal.
_OWN_PROPOSAL_LENGTH = 256


def select_proposal(current: Proposal | None, draws: Floats, is_free: Booleans) -> Proposal | None:
    """Return a proposal fitted to a run's draws if they are enough, or else the current one.

    Parameters
    ----------
    current
        The proposal in use, which may come from an earlier fit.
    draws
        [chain, draw, coordinate]: the run's positions so far.
    is_free
        [coordinate]: False where a coordinate is fixed.
    """
    chain_count, length, _ = draws.shape
    is_inherited = current is not None and current.draw_count > chain_count * length
    if length < (_OWN_PROPOSAL_LENGTH if is_inherited else REFIT_LENGTHS[0]):
        return current
    return Proposal.from_draws(draws, is_free) or current


class IndependenceSampler:
    """Metropolis steps from one proposal.

    Parameters
    ----------
    proposal
        The distribution of the candidates.
    generators
        One random stream for each chain.
    compute_energies
        Maps positions [position, coordinate] to their negative log posterior densities.
    """

    def __init__(
        self,
        proposal: Proposal,
        generators: list[np.random.Generator],
        compute_energies: Callable[[Floats], Floats],
    ) -> None:
        self.proposal = proposal
        self._generators, self._compute_energies = generators, compute_energies
        self._step_counts, self._move_counts = np.zeros((2, len(generators)), int)
        self.steps_per_draw = 1

    def tune_thinning(self) -> bool:
        """Set `steps_per_draw` to about one move. Return whether the proposal is worth using."""
        steps_per_move = self._step_counts.sum() / max(self._move_counts.sum(), 1)
        self.steps_per_draw = min(ceil(steps_per_move), MAX_STEPS_PER_DRAW)
        return bool(steps_per_move <= MAX_STEPS_PER_DRAW)

    def draw_positions(self, chain: int, position: Floats, draw_count: int) -> Floats:
        """Advance one chain, and return its positions [draw, coordinate].

        Parameters
        ----------
        chain
            The chain's index.
        position
            [coordinate]: its current position.
        draw_count
            Number of draws, each `steps_per_draw` steps after the last.
        """
        step_count = draw_count * self.steps_per_draw
        candidates = self.proposal.draw_candidates(self._generators[chain], step_count)
        positions = np.concatenate([position[None], candidates.positions])
        energies = self._compute_energies(positions)
        log_weights = -energies - self.proposal.compute_log_density(positions)
        indices = run_metropolis_steps(log_weights[0], log_weights[1:], candidates.log_uniforms)
        self._step_counts[chain] += step_count
        self._move_counts[chain] += np.count_nonzero(indices == np.arange(step_count))
        return positions[1 + indices[self.steps_per_draw - 1 :: self.steps_per_draw]]
