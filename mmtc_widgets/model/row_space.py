"""The contrasts that a design's rows identify."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
lazy from scipy import sparse

from mmtc_widgets.array_types import Booleans, Floats, Indices
from mmtc_widgets.model.coefficient_prior import compute_exchangeable_precision
from mmtc_widgets.model.design import LinearDesign

# For eigenvalues relative to the largest, and squared norms relative to a contrast's. The design's
# entries are near 1 and rounding errors near 1e-15.
_RANK_TOLERANCE = 1e-10


@dataclass(frozen=True, eq=False)
class RowSpace:
    """The span of a design's within-study contrasts.

    Attributes
    ----------
    null_basis : ndarray, shape (term, outcome, direction)
        An orthonormal basis of the changes in the coefficients that alter no such contrast.
    """

    null_basis: Floats

    def contains(self, contrasts: Floats) -> Booleans:
        """Return whether each contrast is identified, of shape (..., outcome). NaN is not.

        Parameters
        ----------
        contrasts : ndarray, shape (..., outcome or 1, term)
            From the design's `build_` methods.
        """
        term_count, outcome_count, _ = self.null_basis.shape
        contrasts = np.broadcast_to(contrasts, (*contrasts.shape[:-2], outcome_count, term_count))
        null_norms = [
            ((contrasts[..., m, :] @ self.null_basis[:, m]) ** 2).sum(-1)
            for m in range(outcome_count)
        ]
        return np.asarray(np.stack(null_norms, -1) <= _RANK_TOLERANCE * (contrasts**2).sum(-1))

    @property
    def flat_null_basis(self) -> Floats:
        """`null_basis` with shape (term × outcome, direction)."""
        term_count, outcome_count, direction_count = self.null_basis.shape
        return self.null_basis.reshape(term_count * outcome_count, direction_count)

    def project_coefficients(self, coefficients: Floats) -> Floats:
        """Return the identified part of each coefficient that has one, of shape (..., coefficient).

        Parameters
        ----------
        coefficients : ndarray, shape (..., term, outcome)
            Draws of the coefficients.
        """
        basis, flat = self.flat_null_basis, coefficients.reshape(*coefficients.shape[:-2], -1)
        is_informed = 1 - (basis**2).sum(1) > _RANK_TOLERANCE
        return np.asarray((flat - flat @ basis @ basis.T)[..., is_informed])

    def compute_ranks(self) -> Indices:
        """Return each outcome's number of identified directions, if no prior links the outcomes."""
        nullity = (self.null_basis**2).sum((0, 2))
        return np.asarray(len(self.null_basis) - nullity.round().astype(np.int64))

    def adds_rank(self, terms: Booleans) -> bool:
        """Return whether some terms explain anything that the others cannot, on any outcome.

        Parameters
        ----------
        terms : ndarray of bool, shape (term,)
            The terms to test.
        """
        basis = self.flat_null_basis[np.repeat(terms, self.null_basis.shape[1])]
        return bool((np.linalg.eigvalsh(basis @ basis.T) < _RANK_TOLERANCE).any())


def build_contrast_matrix(design: LinearDesign, rows: Booleans) -> sparse.csr_array:
    """Subtract from every row of the design matrix the first of `rows` in its study and outcome.

    Parameters
    ----------
    design : LinearDesign
        The design.
    rows : ndarray of bool, shape (row,)
        The candidates. A study and outcome with none subtracts its own first row.
    """
    evidence, matrix = design.evidence, design.build_matrix()
    group = evidence.study * len(evidence.outcomes) + evidence.outcome
    order = np.argsort(~rows, kind="stable")
    groups, first = np.unique(group[order], return_index=True)
    return matrix - matrix[order[first][np.searchsorted(groups, group)]]


def compute_row_space(
    design: LinearDesign, rows: Booleans | None = None, *, with_prior: bool = True
) -> RowSpace:
    """Compute the span of the within-study contrasts.

    Parameters
    ----------
    design : LinearDesign
        The design.
    rows : ndarray of bool of shape (row,), optional
        Use only these rows. By default all are used, and the result is cached.
    with_prior : bool
        Count what exchangeable effects or slopes identify, by taking their SDs as 0.
    """
    with_prior &= "exchangeable" in (design.model.effects, design.model.slopes)
    if rows is None or rows.all():
        return _compute_full_row_space(design, with_prior)
    return _compute_row_space(design, rows, with_prior)


@lru_cache(maxsize=16)
def _compute_full_row_space(design: LinearDesign, with_prior: bool) -> RowSpace:
    return _compute_row_space(design, np.ones(len(design.evidence.study), bool), with_prior)


def _compute_row_space(design: LinearDesign, rows: Booleans, with_prior: bool) -> RowSpace:
    contrasts = build_contrast_matrix(design, rows)[np.flatnonzero(rows)]
    gram = (contrasts.T @ contrasts).toarray()
    if with_prior:
        gram += compute_exchangeable_precision(design)
    values, vectors = np.linalg.eigh(gram)
    null_basis = vectors[:, values < _RANK_TOLERANCE * values.max(initial=1)]
    shape = len(design.terms), len(design.evidence.outcomes), null_basis.shape[1]
    return RowSpace(null_basis.reshape(shape))


def find_estimable(
    design: LinearDesign, contrasts: Floats, rows: Booleans | None = None
) -> Booleans:
    """Return whether the data and any exchangeable prior identify each contrast.

    Parameters
    ----------
    design : LinearDesign
        The design.
    contrasts : ndarray, shape (..., outcome or 1, term)
        From its `build_` methods.
    rows : ndarray of bool of shape (row,), optional
        Use only these rows.

    Returns
    -------
    ndarray of bool, shape (..., outcome)
    """
    return compute_row_space(design, rows).contains(contrasts)
