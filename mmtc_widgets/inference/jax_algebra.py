"""The JAX forms of the functions of `algebra`, with their derivatives and optimisation barriers.

With the batch last, XLA fuses elementwise operations into a few vectorised loops. A barrier makes
it store a result once, where it would recompute it for each use or fuse it into an indexing loop
that cannot be vectorised.
"""

from functools import reduce
from operator import add

import jax
import jax.numpy as jnp
from jax.lax import optimization_barrier

from mmtc_widgets.array_types import Array
from mmtc_widgets.inference.matrices import (
    MAX_UNROLLED_SIZE,
    compute_outer,
    sweep_pivot,
    transpose_matrices,
)


@jax.custom_vjp
def multiply_matrices(left: Array, right: Array) -> Array:
    """Return matrix products, [row, column, batch].

    Parameters
    ----------
    left, right
        Matrices [row, inner, batch] and [inner, column, batch].
    """
    terms = (compute_outer(left[:, k], right[k]) for k in range(len(right)))
    return optimization_barrier(reduce(add, terms))


def _multiply_forward(left: Array, right: Array) -> tuple[Array, tuple[Array, Array]]:
    return multiply_matrices(left, right), (left, right)


def _multiply_backward(factors: tuple[Array, Array], cotangent: Array) -> tuple[Array, ...]:
    """Return two more products. Automatic differentiation would pad and reduce each term."""
    (left, right), cotangent = factors, optimization_barrier(cotangent)
    products = (
        multiply_matrices(cotangent, transpose_matrices(right)),
        multiply_matrices(transpose_matrices(left), cotangent),
    )
    return tuple(
        product if product.shape == factor.shape else product.sum(-1, keepdims=True)
        for product, factor in zip(products, factors, strict=True)
    )


@jax.custom_vjp
def invert_matrices(matrices: Array) -> tuple[Array, Array]:
    """Return inverses and log determinants, by the sweep operator.

    Parameters
    ----------
    matrices
        Positive definite, [row, column, batch].
    """
    size, swept = len(matrices), jnp.asarray(matrices)
    if size <= MAX_UNROLLED_SIZE:  # so few pivots cannot overflow, and logarithms are slow
        determinant = jnp.ones(matrices.shape[2:])
        for k in range(size):
            swept, pivot = sweep_pivot(k, optimization_barrier(swept))
            determinant *= pivot
        log_det = jnp.log(optimization_barrier(determinant))
    else:
        swept, pivots = jax.lax.scan(lambda each, k: sweep_pivot(k, each), swept, jnp.arange(size))
        log_det = jnp.log(pivots).sum(0)
    return optimization_barrier(-swept), log_det


def _invert_forward(matrices: Array) -> tuple[tuple[Array, Array], Array]:
    inverse, log_det = invert_matrices(matrices)
    return (inverse, log_det), inverse


def _invert_backward(inverse: Array, cotangents: tuple[Array, Array]) -> tuple[Array]:
    inverse_cotangent, log_det_cotangent = optimization_barrier(cotangents)
    return (
        inverse * log_det_cotangent
        - multiply_matrices(multiply_matrices(inverse, inverse_cotangent), inverse),
    )


def gather_batch(values: Array, index: Array) -> Array:
    """Return `values[..., index]` without bounds checks.

    Parameters
    ----------
    values
        [..., batch].
    index
        Non-negative indices into the batch, of any shape.
    """
    indexer = optimization_barrier(values).at[..., index]
    return optimization_barrier(indexer.get(mode="promise_in_bounds", wrap_negative_indices=False))


def compute_segment_sum(values: Array, index: Array, segment_count: int) -> Array:
    """Return sums over segments of the batch, [..., segment].

    Parameters
    ----------
    values
        [..., batch].
    index
        [batch]: each element's segment.
    segment_count
        Number of segments.
    """
    indexer, values = (
        jnp.zeros((*values.shape[:-1], segment_count)).at[..., index],
        optimization_barrier(values),
    )
    return optimization_barrier(
        indexer.add(values, mode="promise_in_bounds", wrap_negative_indices=False)
    )


multiply_matrices.defvjp(_multiply_forward, _multiply_backward)
invert_matrices.defvjp(_invert_forward, _invert_backward)
