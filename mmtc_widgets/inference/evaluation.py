"""Energies and conditional draws at given positions, for a compiled sampler."""

import jax
import jax.numpy as jnp

from mmtc_widgets.array_types import Array
from mmtc_widgets.inference.padding import KernelData
from mmtc_widgets.inference.signature import KernelSignature
from mmtc_widgets.inference.target import ConditionedPosition, Parameters


def evaluate_positions(
    signature: KernelSignature,
    data: KernelData,
    position_count: Array,
    positions: Array,
    draw_counts: Array,
    noise: Array,
) -> tuple[Array, Parameters]:
    """Return energies [position] and draws [draw, ...], with one factorisation for each position.

    The energies are 0 unless the signature has independence steps, which alone need them.

    Parameters
    ----------
    signature, data
        The padded problem.
    position_count
        Number of leading rows of `positions` to evaluate.
    positions
        [position, coordinate].
    draw_counts
        [position]: the number of consecutive draws at each.
    noise
        [draw, noise_size] standard normal values. Draws beyond the total count are 0.
    """

    def evaluate_row(
        row: Array, carry: tuple[Array, Parameters, Array]
    ) -> tuple[Array, Parameters, Array]:
        energies, draws, start = carry
        conditioned = ConditionedPosition(signature, data, positions[row])
        if signature.has_independence_steps:
            energies = energies.at[row].set(conditioned.compute_potential()[0])

        def add_draw(index: Array, draws: Parameters) -> Parameters:
            values = conditioned.draw_parameters(noise[index])
            return {name: draws[name].at[index].set(values[name]) for name in draws}

        stop = start + draw_counts[row]
        return energies, jax.lax.fori_loop(start, stop, add_draw, draws), stop

    shapes = compute_parameter_shapes(signature, data, positions[0])
    draws = {name: jnp.zeros((len(noise), *each.shape)) for name, each in shapes.items()}
    carry = jnp.zeros(len(positions)), draws, jnp.int32(0)
    energies, draws, _ = jax.lax.fori_loop(0, position_count, evaluate_row, carry)
    return energies, draws


def compute_parameter_shapes(
    signature: KernelSignature, data: KernelData, position: Array
) -> dict[str, jax.ShapeDtypeStruct]:
    """Return the shape of each part of a draw, without computing one.

    Parameters
    ----------
    signature, data, position
        As in `ConditionedPosition`.
    """

    def draw_parameters() -> Parameters:
        conditioned = ConditionedPosition(signature, data, position)
        return conditioned.draw_parameters(jnp.zeros(signature.noise_size))

    shapes: dict[str, jax.ShapeDtypeStruct] = jax.eval_shape(draw_parameters)
    return shapes
