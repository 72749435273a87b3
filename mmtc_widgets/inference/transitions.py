"""NUTS transitions from NumPyro's tree builder, and Gibbs steps, for a compiled sampler."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpyro.infer.hmc_util import IntegratorState, build_tree, euclidean_kinetic_energy

from mmtc_widgets.array_types import Array
from mmtc_widgets.inference import wishart
from mmtc_widgets.inference.chain_state import (
    MAX_ENERGY,
    ChainState,
    Trace,
    TransitionInputs,
    Transitions,
)
from mmtc_widgets.inference.evaluation import compute_parameter_shapes
from mmtc_widgets.inference.gaussian import GaussianFactors
from mmtc_widgets.inference.integrator import build_split_integrator
from mmtc_widgets.inference.padding import KernelData
from mmtc_widgets.inference.signature import KernelSignature, count_elements, split_vector
from mmtc_widgets.inference.step_size import MAX_STEP_SIZE, MAX_TREE_DEPTH
from mmtc_widgets.inference.target import ConditionedPosition


class _Point(NamedTuple):
    """A chain's state, with what NUTS has computed at its position."""

    position: Array
    log_step_size: Array
    energy: Array
    values: Array  # the gradient, and then the flattened draw if the position is whitened


def run_transitions(
    signature: KernelSignature, data: KernelData, state: ChainState, inputs: TransitionInputs
) -> Transitions:
    """Run NUTS and any Gibbs steps. Rows beyond `inputs.transition_count` are zero.

    Parameters
    ----------
    signature, data
        The padded problem.
    state
        The chain's state.
    inputs
        Random numbers and tuning.
    """
    size, chunk_size = len(state.position), signature.chunk_size
    inverse_mass = inputs.inverse_mass * (np.arange(size) < signature.nuts_size)
    all_fixed = ~(inverse_mass > 0).any()
    shapes = {}
    if signature.is_whitened:
        parts = compute_parameter_shapes(signature, data, state.position)
        shapes = {name: part.shape for name, part in parts.items()}

    def correlate_position(position: Array) -> Array:
        leading = (inputs.mixing_matrix * position[: signature.dense_size]).sum(1)
        return jnp.concatenate([leading, position[signature.dense_size :]])

    def condition_position(position: Array, factors: GaussianFactors | None) -> ConditionedPosition:
        return ConditionedPosition(signature, data, correlate_position(position), factors)

    def run_nuts(
        row: Array, point: _Point, factors: GaussianFactors | None
    ) -> tuple[_Point, Trace]:
        def compute_energy(position: Array) -> tuple[Array, Array]:
            energy, draw = condition_position(position, factors).compute_potential()
            return energy, jnp.concatenate([np.zeros(0), *(draw[name].ravel() for name in shapes)])

        def run_trajectory(index: Array, carry: tuple[_Point, Trace]) -> tuple[_Point, Trace]:
            # Trajectory 0 is one step of size 0 that computes the energy and gradient, so that the
            # model is compiled once and not twice.
            point, is_initial = carry[0], index == 0
            energy = jnp.where(is_initial, MAX_ENERGY, point.energy)
            max_depth = jnp.where(is_initial | all_fixed, 1, MAX_TREE_DEPTH)
            tree = build_tree(
                build_split_integrator(compute_energy, inputs.mean, inverse_mass),
                euclidean_kinetic_energy,
                IntegratorState(point.position, inputs.momenta[row], energy, point.values),
                inverse_mass,
                jnp.where(is_initial, 0.0, jnp.exp(point.log_step_size)),
                jax.random.wrap_key_data(inputs.keys[row], impl="threefry2x32"),
                max_tree_depth=(max_depth, MAX_TREE_DEPTH),
            )
            acceptance = tree.sum_accept_probs / tree.num_proposals
            update = inputs.adaptation_rates[row] * (acceptance - inputs.target_acceptance)
            log_step_size = jnp.minimum(
                point.log_step_size + jnp.where(is_initial, 0.0, update), np.log(MAX_STEP_SIZE)
            )
            return (
                _Point(tree.z_proposal, log_step_size, tree.z_proposal_pe, tree.z_proposal_grad),
                Trace(None, acceptance, tree.num_proposals, tree.diverging),
            )

        # A Gibbs step leaves the energy and the gradient out of date.
        start = jnp.where(signature.has_gibbs_step | ~(point.energy < MAX_ENERGY), 0, 1)
        result: tuple[_Point, Trace] = jax.lax.fori_loop(
            start, 2, run_trajectory, (point, Trace(None, 0.0, 0, False))
        )
        return result

    def run_transition(
        row: Array, carry: tuple[_Point, tuple[Trace, Array]]
    ) -> tuple[_Point, tuple[Trace, Array]]:
        (point, outputs), factors = carry, None
        if signature.has_gibbs_step:  # the covariance is constant along a trajectory
            factors = condition_position(point.position, None).conditional.collapsed.factors
        point, trace = run_nuts(row, point, factors)
        if signature.has_gibbs_step:
            moved, root = jnp.split(point.position, [signature.nuts_size])
            root = wishart.draw_covariance_root(
                signature,
                data,
                condition_position(point.position, factors).conditional.collapsed,
                root.reshape(signature.between_dimension, -1),
                split_vector(inputs.gibbs_noise[row], signature.gibbs_shapes),
            )
            point = point._replace(position=jnp.concatenate([moved, root.reshape(-1)]))
        results = trace._replace(positions=correlate_position(point.position)), point.values[size:]
        return point, jax.tree.map(lambda rows, value: rows.at[row].set(value), outputs, results)

    trace = Trace(
        positions=jnp.zeros((chunk_size, size)),
        acceptance=jnp.zeros(chunk_size),
        step_counts=jnp.zeros(chunk_size, int),
        diverging=jnp.zeros(chunk_size, bool),
    )
    draws = jnp.zeros((chunk_size, count_elements(shapes)))
    # The draw stays NaN until the chain has a finite density.
    values = np.concatenate([np.zeros(size), np.full(count_elements(shapes), np.nan)])
    point, (trace, draws) = jax.lax.fori_loop(
        0,
        inputs.transition_count,
        run_transition,
        (_Point(*state, np.array(np.inf), values), (trace, draws)),
    )
    parameters = jax.vmap(lambda draw: split_vector(draw, shapes))(draws) if shapes else {}
    return Transitions(
        ChainState(point.position, point.log_step_size), point.energy, trace, parameters
    )
