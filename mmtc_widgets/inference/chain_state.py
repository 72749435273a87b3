"""The arguments and results of a compiled sampler's transitions."""

from typing import NamedTuple

import numpy as np

from mmtc_widgets.array_types import Array
from mmtc_widgets.inference.signature import KernelSignature, count_elements

MAX_ENERGY = 1e300  # stands for infinity where a difference of energies must not be NaN


class ChainState(NamedTuple):
    """One chain's state between compiled calls."""

    position: Array  # in the metric's decorrelated coordinates
    log_step_size: Array


class TransitionInputs(NamedTuple):
    """Random numbers and tuning for up to `KernelSignature.chunk_size` transitions."""

    transition_count: Array
    momenta: Array  # [transition, coordinate]
    keys: Array  # [transition, 2] PRNG key data
    gibbs_noise: Array  # [transition, value] laid out as `KernelSignature.gibbs_shapes`
    adaptation_rates: Array  # [transition] see `step_size`
    inverse_mass: Array  # [coordinate] 0 fixes a coordinate
    mean: Array  # [coordinate] of the integrator's normal approximation
    mixing_matrix: Array  # see `Metric.mixing_matrix`
    target_acceptance: Array


def create_zero_inputs(signature: KernelSignature) -> TransitionInputs:
    """Return new inputs of zeros, with the shapes and dtypes that the compiled sampler takes.

    Parameters
    ----------
    signature
        The model's form and the padded sizes.
    """
    size, chunk_size = count_elements(signature.position_shapes), signature.chunk_size
    return TransitionInputs(
        transition_count=np.int32(0),
        momenta=np.zeros((chunk_size, size)),
        keys=np.zeros((chunk_size, 2), np.uint32),
        gibbs_noise=np.zeros((chunk_size, count_elements(signature.gibbs_shapes))),
        adaptation_rates=np.zeros(chunk_size),
        inverse_mass=np.zeros(size),
        mean=np.zeros(size),
        mixing_matrix=np.zeros((signature.dense_size, signature.dense_size)),
        target_acceptance=np.zeros(()),
    )


class Trace(NamedTuple):
    """The result of each transition, [transition, ...]."""

    positions: Array  # in the target's coordinates
    acceptance: Array  # mean acceptance probability over the trajectory
    step_counts: Array
    diverging: Array


class Transitions(NamedTuple):
    """What one compiled call of NUTS returns."""

    state: ChainState
    energy: Array  # of the last position; at least `MAX_ENERGY` if the density is not finite
    trace: Trace
    parameters: dict[str, Array]  # [transition, ...]; empty unless the position is whitened


class DrawBatch(NamedTuple):
    """Consecutive draws, each array [chain, draw, ...]."""

    trace: Trace
    parameters: dict[str, Array]
