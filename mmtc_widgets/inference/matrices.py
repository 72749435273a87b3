"""Elementwise operations on batches of small matrices, for NumPy and JAX arrays alike.

Matrices are [row, column, batch] and vectors [row, batch].
"""

import numpy as np

from mmtc_widgets.array_types import Array
from mmtc_widgets.model.arrays import get_namespace

# Larger matrices use a loop or LAPACK, since unrolling them slows compilation.
MAX_UNROLLED_SIZE = 6


def make_identity(size: int) -> Array:
    """Return an identity matrix that broadcasts over the batch.

    Parameters
    ----------
    size
        Number of rows.
    """
    return np.eye(size)[..., None]


def compute_outer(left: Array, right: Array) -> Array:
    """Return outer products, [row, column, batch].

    Parameters
    ----------
    left, right
        Vectors [row, batch] and [column, batch].
    """
    return left[:, None] * right[None]


def transpose_matrices(matrices: Array) -> Array:
    """Return each matrix's transpose.

    Parameters
    ----------
    matrices
        [row, column, batch].
    """
    return matrices.swapaxes(0, 1)


def restrict_matrices(matrices: Array, mask: Array) -> Array:
    """Replace masked-out rows and columns by those of the identity.

    Parameters
    ----------
    matrices
        [row, column, batch].
    mask
        [row, batch]: 1 keeps that row and column, 0 replaces them.
    """
    return matrices * compute_outer(mask, mask) + make_identity(len(mask)) * (1 - mask)


def sweep_pivot(k: Array, swept: Array) -> tuple[Array, Array]:
    """Apply the sweep operator to one pivot. Sweeping every pivot gives the negated inverse.

    Parameters
    ----------
    k
        The pivot's index.
    swept
        The matrices, with the earlier pivots swept.

    Returns
    -------
    swept, pivot
        The pivots [batch] multiply to the determinant. One that is not positive is NaN.
    """
    xp = get_namespace(swept)
    is_pivot = ((np if isinstance(k, int) else xp).arange(len(swept)) == k)[:, None]
    pivot = swept[k, k]
    row = xp.where(is_pivot, -1.0, swept[k])
    cleared = xp.where(is_pivot[None] | is_pivot[:, None], 0.0, swept)
    return cleared - compute_outer(row, row / pivot), xp.where(pivot > 0, pivot, np.nan)
