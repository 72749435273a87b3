"""Special functions that are written once for NumPy and JAX.

A function with an `xp` parameter takes the array namespace, `numpy` or `jax.numpy`.
"""

from typing import Any

import numpy as np
lazy import jax.numpy as jnp
lazy import jax.scipy.special as jax_special
lazy import scipy.special as scipy_special

from mmtc_widgets.array_types import Array

# The smallest probability that is evaluated directly. Doubles underflow just below it.
MIN_PROBABILITY = 1e-300
MAX_PROBABILITY = 1 - 2.0**-53  # the largest double below 1


def get_namespace(*arrays: Array) -> Any:
    """Return `numpy` if every array is NumPy's, and otherwise `jax.numpy`.

    Parameters
    ----------
    *arrays : array
        NumPy arrays, JAX arrays or tracers.
    """
    return np if all(isinstance(array, np.ndarray) for array in arrays) else jnp


def get_special_functions(xp: Any) -> Any:
    """Return the special functions that match an array namespace.

    Parameters
    ----------
    xp : module
        `numpy` or `jax.numpy`.

    Returns
    -------
    module
        `scipy.special` or `jax.scipy.special`.
    """
    return scipy_special if xp is np else jax_special


def compute_log1mexp(x: Array, xp: Any = np) -> Array:
    """Compute log(1 − exp(−x)), accurately for both small and large `x`.

    Parameters
    ----------
    x : array
        Non-negative values. Those below `MIN_PROBABILITY` are raised to it.
    xp : module
        Array namespace.
    """
    near_zero = xp.log(-xp.expm1(-xp.maximum(x, MIN_PROBABILITY)))
    return xp.where(x < 1, near_zero, xp.log1p(-xp.exp(-xp.maximum(x, 1))))


def compute_log_sum_exp(values: Array, xp: Any = np) -> Array:
    """Compute log Σ exp(values) over the first axis.

    Parameters
    ----------
    values : array, shape (term, ...)
        Finite logarithms of the terms.
    xp : module
        Array namespace.
    """
    largest = values.max(0)
    return largest + xp.log(xp.exp(values - largest).sum(0))
