"""Generalised least squares (GLS) on the arms' estimates, with covariances taken as known.

A model is a design matrix over the evidence rows, so the hundreds of models that the consistency
checks need cost one linear solve each.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy import linalg, sparse, special
lazy from scipy.sparse import csgraph

from mmtc_widgets.array_types import Floats, Indices
from mmtc_widgets.inference.blas import limit_blas_threads
from mmtc_widgets.network.evidence import Evidence
lazy from mmtc_widgets.inference.posterior import Posterior

type Design = tuple[int, ...]
"""The treatments of one study, as ascending indices."""

_RANK_TOLERANCE = 1e-10  # of a pivot, on a precision matrix with a unit diagonal
_MIN_BLOCK_SIZE = 64  # smaller independent blocks are merged, since each costs a LAPACK call


def get_study_designs(evidence: Evidence, outcome: int | None = None) -> dict[int, Design]:
    """Return the treatments that each study compares, by study index.

    Parameters
    ----------
    evidence : Evidence
        The rows.
    outcome : int, optional
        Count only the arms that report this outcome. By default any outcome counts.
    """
    rows = slice(None) if outcome is None else evidence.outcome == outcome
    treatments_by_study = defaultdict(set)
    for study, treatment in zip(
        evidence.study[rows].tolist(), evidence.treatment[rows].tolist(), strict=True
    ):
        treatments_by_study[study].add(treatment)
    return {study: tuple(sorted(each)) for study, each in treatments_by_study.items()}


@dataclass(frozen=True)
class CovarianceComponents:
    """The covariance parameters that GLS takes as known.

    Attributes
    ----------
    between : ndarray, shape (outcome, outcome)
        The between-study covariance of one contrast.
    within : ndarray, shape (outcome, outcome)
        The within-arm correlation.
    unstructured : ndarray, shape (treatment, outcome, treatment, outcome), optional
        The between-study covariance of all effects against the reference. It overrides `between`.
    """

    between: Floats
    within: Floats
    unstructured: Floats | None = None

    @classmethod
    def from_posterior(
        cls, posterior: Posterior, *, by_comparison: bool = False
    ) -> CovarianceComponents:
        """Take the posterior means.

        Parameters
        ----------
        posterior : Posterior
            The fit.
        by_comparison : bool
            Whether each comparison keeps its own unstructured heterogeneity. By default that is
            averaged over the studies' comparisons.
        """
        pair_counts, unstructured = Counter[Design]([(0, 1)]), None
        if posterior.model.heterogeneity == "unstructured":
            designs = get_study_designs(posterior.evidence).values()
            pair_counts = Counter(design[:2] for design in designs)
        if by_comparison and "V" in posterior.chains:
            treatment_count, outcome_count = posterior.draws("d").shape[1:]
            padded = np.pad(posterior.draws("V").mean(axis=0), (outcome_count, 0))
            unstructured = padded.reshape((treatment_count, outcome_count) * 2)
        between = [posterior.compute_contrast_covariance(pair).mean(axis=0) for pair in pair_counts]
        return cls(
            np.average(between, axis=0, weights=list(pair_counts.values())),
            posterior.compute_within_correlation().mean(axis=0),
            unstructured,
        )

    def build_arm_covariance(self, treatment: Indices, outcome: Indices) -> Floats:
        """Build the covariance of one study's random effects, of shape (..., row, row).

        Parameters
        ----------
        treatment, outcome : ndarray of int, shape (..., row)
            The indices of each row of one study, along the last axis.
        """
        first, second = np.s_[..., :, None], np.s_[..., None, :]
        if self.unstructured is not None:
            indices = treatment[first], outcome[first], treatment[second], outcome[second]
            return np.asarray(self.unstructured[indices])
        is_same_arm = treatment[first] == treatment[second]
        return np.asarray(self.between[outcome[first], outcome[second]] / 2 * is_same_arm)

    def replace_between_sd(self, sd: Floats) -> CovarianceComponents:
        """Return components with the same correlations and other between-study SDs.

        Parameters
        ----------
        sd : ndarray, shape (outcome,)
            The new SDs, in the outcomes' units.
        """
        current_sd = np.sqrt(self.between.diagonal())
        ratio = np.divide(sd, current_sd, out=np.zeros(len(sd)), where=current_sd > 0)
        between = self.between * np.outer(ratio, ratio)
        np.fill_diagonal(between, sd**2)
        return CovarianceComponents(between, self.within)


def build_sampling_covariance(evidence: Evidence, rows: Indices, within: Floats) -> Floats:
    """Build the sampling covariance of one study's estimates.

    Parameters
    ----------
    evidence : Evidence
        Supplies the variances, and any known correlations, which override `within`.
    rows : ndarray of int, shape (..., row)
        The rows of one study, along the last axis.
    within : ndarray, shape (..., outcome, outcome)
        The within-arm correlation.

    Returns
    -------
    ndarray, shape (..., row, row)
    """
    outcome, treatment = evidence.outcome[rows], evidence.treatment[rows]
    known = evidence.within[rows[..., :, None], outcome[..., None, :]]
    assumed = within[..., outcome[..., :, None], outcome[..., None, :]]
    se = np.sqrt(evidence.variance[rows])
    is_same_arm = treatment[..., :, None] == treatment[..., None, :]
    correlation = np.where(np.isnan(known), assumed, known) * is_same_arm
    return np.asarray(correlation * se[..., :, None] * se[..., None, :])


def build_differencing_matrix(outcome: Indices) -> tuple[Floats, NDArray[np.bool_]]:
    """Build the matrix that subtracts from each row of a study its first row on that outcome.

    Parameters
    ----------
    outcome : ndarray of int, shape (..., row)
        The outcome of each row of one study, along the last axis.

    Returns
    -------
    matrix : ndarray, shape (..., row, row)
        Zero in the baseline rows.
    is_baseline : ndarray of bool, shape (..., row)
        Whether a row is the first on its outcome.
    """
    row_count = outcome.shape[-1]
    baseline = (outcome[..., :, None] == outcome[..., None, :]).argmax(axis=-1)
    return np.eye(row_count) - np.eye(row_count)[baseline], baseline == np.arange(row_count)


def build_weight_matrix(evidence: Evidence, components: CovarianceComponents) -> sparse.csr_array:
    """Build the precision of all rows, with each study's baselines eliminated.

    Parameters
    ----------
    evidence : Evidence
        The rows, sorted by study.
    components : CovarianceComponents
        The heterogeneity and the within-arm correlation.

    Returns
    -------
    sparse array, shape (row, row)
        Block diagonal, with one block per study.
    """
    blocks = build_weight_blocks(evidence, components)
    return assemble_blocks(blocks) if blocks else sparse.csr_array((0, 0))


class StudyBlocks(NamedTuple):
    """A square matrix for each of the studies that have one number of rows."""

    rows: Indices  # (study, row)
    blocks: Floats  # (study, row, row)


def build_weight_blocks(evidence: Evidence, components: CovarianceComponents) -> list[StudyBlocks]:
    """Build the diagonal blocks of `build_weight_matrix`, grouped by size.

    Parameters
    ----------
    evidence : Evidence
        The rows, sorted by study.
    components : CovarianceComponents
        The heterogeneity and the within-arm correlation.
    """
    _, starts, sizes = np.unique(evidence.study, return_index=True, return_counts=True)
    groups = []
    for size in np.unique(sizes):
        rows = starts[sizes == size, None] + np.arange(size)
        outcome, treatment = evidence.outcome[rows], evidence.treatment[rows]
        covariance = build_sampling_covariance(evidence, rows, components.within)
        covariance += components.build_arm_covariance(treatment, outcome)
        difference, is_baseline = build_differencing_matrix(outcome)
        # The identity in the baseline rows makes the matrix invertible, and adds no weight.
        contrasts = difference @ covariance @ difference.mT + is_baseline[:, None] * np.eye(size)
        groups.append(StudyBlocks(rows, difference.mT @ np.linalg.solve(contrasts, difference)))
    return groups


def assemble_blocks(groups: Sequence[StudyBlocks]) -> sparse.csr_array:
    """Join the studies' blocks into one block-diagonal matrix, of shape (row, row).

    Parameters
    ----------
    groups : sequence of StudyBlocks
        One or more groups, which hold each row once.
    """
    values = np.concatenate([blocks.ravel() for _, blocks in groups])
    coordinates = (
        np.concatenate([np.repeat(rows, rows.shape[1], axis=1).ravel() for rows, _ in groups]),
        np.concatenate([np.tile(rows, rows.shape[1]).ravel() for rows, _ in groups]),
    )
    row_count = sum(rows.size for rows, _ in groups)
    return sparse.csr_array((values, coordinates), shape=(row_count, row_count))


def build_indicator_design(labels: Indices, parameter_count: int) -> sparse.csr_array:
    """Build the design matrix that assigns each row one parameter.

    Parameters
    ----------
    labels : ndarray of int, shape (row,)
        The index of each row's parameter.
    parameter_count : int
        The number of columns.
    """
    entries = np.ones(len(labels)), (np.arange(len(labels)), labels)
    return sparse.csr_array(entries, (len(labels), parameter_count))


def drop_empty_columns(design: sparse.csr_array) -> sparse.csr_array:
    """Return a design without the parameters that no row uses.

    Parameters
    ----------
    design : sparse array, shape (row, parameter)
        The design matrix.
    """
    return design[:, np.unique(design.indices)]


class _PrecisionBlock(NamedTuple):
    """Free parameters that are independent of all others, and their precision's factor."""

    parameters: Indices
    cholesky: Floats  # only the lower triangle is read


@dataclass(frozen=True)
class GlsFit:
    """A least-squares fit. Aliased parameters are 0, so only estimable contrasts have a meaning.

    Attributes
    ----------
    estimate : ndarray, shape (parameter,)
    residual_sum_of_squares : float
        Weighted by the precision of the rows.
    """

    estimate: Floats
    residual_sum_of_squares: float
    _blocks: list[_PrecisionBlock]

    @property
    def rank(self) -> int:
        """The number of free parameters."""
        return sum(len(block.parameters) for block in self._blocks)

    @property
    def log_determinant(self) -> float:
        """The log determinant of the free parameters' precision."""
        return 2 * sum(float(np.log(block.cholesky.diagonal()).sum()) for block in self._blocks)

    @cached_property
    def covariance(self) -> Floats:
        """The estimate's covariance, shape (parameter, parameter)."""
        covariance = np.zeros((len(self.estimate),) * 2)
        with limit_blas_threads():
            for parameters, cholesky in self._blocks:
                inverse = linalg.cho_solve((cholesky, True), np.eye(len(parameters)))
                covariance[np.ix_(parameters, parameters)] = inverse
        return covariance

    def multiply_covariance(self, contrasts: Floats) -> Floats:
        """Return `contrasts @ covariance`, without inverting the precision.

        Parameters
        ----------
        contrasts : ndarray, shape (contrast, parameter)
            Linear combinations of the parameters.
        """
        product = np.zeros(contrasts.shape)
        with limit_blas_threads():
            for parameters, cholesky in self._blocks:
                solved = linalg.cho_solve(
                    (cholesky, True), contrasts[:, parameters].T, check_finite=False
                )
                product[:, parameters] = solved.T
        return product


def fit_gls(
    design: sparse.csr_array,
    weight: sparse.csr_array,
    y: Floats,
    prior_precision: Floats | float = 0.0,
) -> GlsFit:
    """Fit a linear model, whose design may be rank-deficient.

    Groups of parameters that share no study are solved separately, so a design with parameters of
    its own for each set of treatments costs time and memory in proportion to the studies.

    Parameters
    ----------
    design : sparse array, shape (row, parameter)
        The design matrix.
    weight : sparse array, shape (row, row)
        The precision of the rows.
    y : ndarray, shape (row,)
        The estimates.
    prior_precision : ndarray of shape (parameter, parameter), or 0
        The precision of a normal prior with mean 0.
    """
    weighted = weight @ design
    precision, score = design.T @ weighted, weighted.T @ y
    if np.ndim(prior_precision):
        precision = precision + sparse.csr_array(prior_precision)
    estimate = np.zeros(len(score))
    with limit_blas_threads():
        blocks = [_factorize_block(*block) for block in _split_precision(precision.tocsr())]
        for parameters, cholesky in blocks:
            estimate[parameters] = linalg.cho_solve((cholesky, True), score[parameters])
    residual = y - design @ estimate
    return GlsFit(estimate, max(float(residual @ (weight @ residual)), 0.0), blocks)


def _split_precision(precision: sparse.csr_array) -> Iterator[tuple[Indices, Floats]]:
    """Yield the parameters and the dense matrix of each diagonal block."""
    if precision.shape[0] <= _MIN_BLOCK_SIZE:
        yield np.arange(precision.shape[0]), precision.toarray()
        return
    _, labels = csgraph.connected_components(precision, directed=False)
    order, sizes = np.argsort(labels, kind="stable"), np.bincount(labels)
    precision, start = precision[order][:, order], 0
    for stop in np.cumsum(sizes).tolist():
        if stop - start >= _MIN_BLOCK_SIZE or stop == len(order):
            yield order[start:stop], precision[start:stop, start:stop].toarray()
            start = stop


def _factorize_block(parameters: Indices, precision: Floats) -> _PrecisionBlock:
    """Factorise a precision matrix, without its aliased parameters."""
    # Scaled to a unit diagonal, so that the rank does not depend on the outcomes' units.
    diagonal = precision.diagonal()
    scale = np.divide(1, np.sqrt(diagonal), out=np.zeros(len(diagonal)), where=diagonal > 0)
    factor, pivots, rank, _ = linalg.lapack.dpstrf(
        precision * np.outer(scale, scale), tol=_RANK_TOLERANCE, lower=1
    )
    free = pivots[:rank] - 1
    return _PrecisionBlock(parameters[free], factor[:rank, :rank] / scale[free, None])


class ChiSquareTest(NamedTuple):
    """A χ² statistic, its degrees of freedom and its p-value."""

    statistic: float
    df: int
    p: float

    @classmethod
    def from_statistic(cls, statistic: float, df: int) -> ChiSquareTest:
        """Compute the p-value.

        Parameters
        ----------
        statistic : float
            The test statistic.
        df : int
            The degrees of freedom. With 0 there is no test, and the other fields are NaN.
        """
        if not df:
            return cls(np.nan, 0, np.nan)
        return cls(statistic, df, float(special.chdtrc(df, statistic)))


def run_wald_test(estimate: Floats, covariance: Floats) -> ChiSquareTest:
    """Test whether all parameters are zero.

    Parameters
    ----------
    estimate : ndarray, shape (parameter,)
        The estimates, of which there may be none.
    covariance : ndarray, shape (parameter, parameter)
        Their covariance.
    """
    statistic = float(estimate @ np.linalg.solve(covariance, estimate))
    return ChiSquareTest.from_statistic(statistic, len(estimate))
