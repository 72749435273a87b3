"""The split Hamiltonian integrator (Shahbaba, Lan, Johnson and Neal 2014).

It integrates a normal approximation to the posterior exactly, as a rotation, and applies momentum
updates only for the remainder of the potential. Unlike the leapfrog integrator's, its step size
need not shrink as the dimension grows.
"""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from numpyro.infer.hmc_util import IntegratorState

from mmtc_widgets.array_types import Array


def build_split_integrator(
    potential: Callable[[Array], tuple[Array, Array]], mean: Array, variances: Array
) -> Callable[[Array, Array, IntegratorState], IntegratorState]:
    """Build one integration step, in the form that NumPyro's `build_tree` calls.

    Parameters
    ----------
    potential
        Maps a position to its negative log density, and a vector of by-products. A state's
        `z_grad` holds the gradient and then that vector, so that NUTS selects both together.
    mean, variances
        [coordinate]: the normal approximation. The variances are also the inverse mass matrix's
        diagonal, and a variance of 0 fixes that coordinate.

    Returns
    -------
    callable
        Maps (step size in radians, inverse mass, state) to the next state.
    """
    is_free = variances > 0
    mass = jnp.where(is_free, jnp.divide(1, variances), 0.0)

    def integrate_step(
        step_size: Array, inverse_mass: Array, state: IntegratorState
    ) -> IntegratorState:
        position, momentum, _, values = state
        gradient = values[: len(mean)]
        offset, cos, sin = (position - mean) * is_free, jnp.cos(step_size), jnp.sin(step_size)
        momentum -= step_size / 2 * (gradient - mass * offset)
        rotated = offset * cos + inverse_mass * momentum * sin
        position += rotated - offset
        (energy, by_products), gradient = jax.value_and_grad(potential, has_aux=True)(position)
        momentum = (
            momentum * cos - mass * offset * sin - step_size / 2 * (gradient - mass * rotated)
        )
        return IntegratorState(position, momentum, energy, jnp.concatenate([gradient, by_products]))

    return integrate_step
