"""Linear algebra on batches of small matrices, in NumPy or in JAX as the arguments require.

Matrices are [row, column, batch] and vectors [row, batch]. The operations are elementwise, since a
LAPACK call for each 3 × 3 matrix costs many times its arithmetic.
"""

import numpy as np
lazy import jax
lazy import scipy.linalg

from mmtc_widgets.array_types import Array
from mmtc_widgets.inference.matrices import MAX_UNROLLED_SIZE, compute_outer, sweep_pivot
from mmtc_widgets.model.arrays import get_namespace
lazy from mmtc_widgets.inference import jax_algebra


def multiply_matrices(left: Array, right: Array) -> Array:
    """Return matrix products, [row, column, batch].

    Parameters
    ----------
    left, right
        Matrices [row, inner, batch] and [inner, column, batch].
    """
    if get_namespace(left, right) is not np:
        return jax_algebra.multiply_matrices(left, right)
    return np.einsum("ikb,kjb->ijb", left, right)


def multiply_vectors(matrices: Array, vectors: Array) -> Array:
    """Return matrix-vector products, [row, batch].

    Parameters
    ----------
    matrices
        [row, column, batch].
    vectors
        [column, batch].
    """
    return multiply_matrices(matrices, vectors[:, None])[:, 0]


def invert_matrices(matrices: Array) -> tuple[Array, Array]:
    """Return inverses and log determinants, by the sweep operator.

    Parameters
    ----------
    matrices
        Positive definite, [row, column, batch].
    """
    if get_namespace(matrices) is not np:
        return jax_algebra.invert_matrices(matrices)
    log_det = np.zeros(matrices.shape[2:])
    for k in range(len(matrices)):
        matrices, pivot = sweep_pivot(k, matrices)
        log_det += np.log(pivot)
    return -matrices, log_det


def compute_normal_deviance(covariance: Array, residual: Array) -> Array:
    """Return the sum over the batch of log det C + rᵀ C⁻¹ r, for JAX arrays.

    Parameters
    ----------
    covariance
        Positive definite C, [row, column, batch].
    residual
        Vectors r, [row, batch].
    """
    # This expression has the same value and gradient, without differentiating the inverse.
    constant, constant_residual = jax.lax.stop_gradient((covariance, residual))
    inverse, log_det = invert_matrices(constant)
    solved = multiply_vectors(inverse, constant_residual)
    slope = inverse - compute_outer(solved, solved)
    quadratic = (solved * (2 * residual - constant_residual)).sum()
    return log_det.sum() + quadratic + (slope * (covariance - constant)).sum()


def correlate_noise(covariance: Array, noise: Array) -> Array:
    """Return chol(covariance) · noise, [row, batch].

    Parameters
    ----------
    covariance
        Positive definite, [row, column, batch].
    noise
        Standard normal vectors, [row, batch].
    """
    size, xp = len(covariance), get_namespace(covariance, noise)
    if size > MAX_UNROLLED_SIZE:
        cholesky = xp.linalg.cholesky(xp.moveaxis(covariance, -1, 0))
        return (cholesky * noise.T[:, None]).sum(-1).T
    result = xp.zeros_like(noise)
    for k in range(size):
        pivot = covariance[k, k]
        scale = pivot**-0.5 if xp is np else jax.lax.rsqrt(pivot)
        column = covariance[k] * (np.arange(size) >= k)[:, None] * scale
        covariance, result = covariance - compute_outer(column, column), result + column * noise[k]
    return result


def factorize_matrices(matrices: Array) -> Array:
    """Return lower Cholesky factors, which are NaN if a matrix is not positive definite.

    Parameters
    ----------
    matrices
        [..., row, column], with any batch first, as LAPACK takes them.
    """
    if get_namespace(matrices) is not np:
        return jax.numpy.linalg.cholesky(matrices, symmetrize_input=False)
    try:
        return np.linalg.cholesky(matrices)
    except np.linalg.LinAlgError:
        return np.full_like(matrices, np.nan)


def solve_lower(cholesky: Array, vector: Array, *, transposed: bool = False) -> Array:
    """Solve one triangular system.

    Parameters
    ----------
    cholesky
        Lower triangular, [row, column].
    vector
        The right-hand side, [row].
    transposed
        Solve with the transpose of `cholesky`.
    """
    linalg = scipy.linalg if get_namespace(cholesky, vector) is np else jax.scipy.linalg
    return linalg.solve_triangular(
        cholesky, vector, lower=True, trans=int(transposed), check_finite=False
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
    if get_namespace(values, index) is not np:
        return jax_algebra.gather_batch(values, index)
    return values.take(index, -1)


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
    if get_namespace(values, index) is not np:
        return jax_algebra.compute_segment_sum(values, index, segment_count)
    size = values.size // len(index) * segment_count
    flat_index = np.arange(0, size, segment_count)[:, None] + index
    sums = np.bincount(flat_index.ravel(), values.ravel(), size)
    return sums.reshape(*values.shape[:-1], segment_count)
