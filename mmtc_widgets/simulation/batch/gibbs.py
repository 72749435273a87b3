"""Gibbs sampling of the normal approximation with an inverse-Wishart prior, many networks at once.

Studies' small matrices are held as [row, column, network, study], so that their algebra is a few
operations on long arrays. Basic effects are ordered by treatment, then outcome.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mmtc_widgets.array_types import Floats
from mmtc_widgets.model.selection.factor import SelectionData
from mmtc_widgets.simulation.batch.contrasts import Contrasts, build_contrast_correlation
from mmtc_widgets.simulation.batch.selection import SelectionUpdates

# The within-study correlation mixes much faster than V, so it is updated less often.
_CORRELATION_UPDATE_INTERVAL = 3


@dataclass(frozen=True, eq=False)
class GibbsPrior:
    """The priors of the Gibbs sampler.

    Attributes
    ----------
    scale : ndarray
        The inverse-Wishart scale matrix: over outcomes if heterogeneity is homogeneous, else
        over all basic effects.
    df : float
        Its degrees of freedom.
    precision : ndarray of shape (effect, effect)
        The prior precision of the basic effects.
    within : ndarray of shape (value, outcome, outcome)
        Equally likely within-study correlation matrices.
    """

    scale: Floats
    df: float
    precision: Floats
    within: Floats


def sample_gibbs_mixture(
    networks: Sequence[Contrasts],
    prior: GibbsPrior,
    generators: Sequence[np.random.Generator],
    warmup_steps: int,
    sampling_steps: int,
    selection_data: Sequence[SelectionData] = (),
) -> tuple[Floats, Floats]:
    """Sample the basic effects' conditional normal distribution at each step.

    Parameters
    ----------
    networks : sequence of Contrasts
        Data sets with the same array shapes.
    prior : GibbsPrior
        The priors.
    generators : sequence of numpy.random.Generator
        One per network, so that a result does not depend on the rest of the batch.
    warmup_steps, sampling_steps : int
        The numbers of discarded and of retained steps.
    selection_data : sequence of SelectionData
        One per network, to sample a selection model. The effects are then not conditionally
        normal, so `means` holds their draws and `covariances` is 0.

    Returns
    -------
    means, covariances : ndarray
        Of shapes (network, step, effect) and (network, step, effect, effect).
    """
    studies = _StudyDesigns(networks, prior)
    slot_count, network_count, study_count = studies.y.shape
    effects, step_count = len(prior.precision), warmup_steps + sampling_steps
    between = _CovarianceSampler(prior, study_count, generators, step_count)
    proposals = np.stack(
        [rng.integers(len(prior.within), size=step_count) for rng in generators], 1
    )
    thresholds = np.stack([-rng.exponential(size=step_count) for rng in generators], 1)
    noise = np.empty((network_count, effects + study_count * (effects + slot_count)))
    means, covariances = (
        np.empty((network_count, step_count, effects)),
        np.empty((network_count, step_count, effects, effects)),
    )

    factor = np.tile(np.eye(effects) / 2, (network_count, 1, 1))
    sampling = studies.compute_sampling_covariance(prior.within[proposals[-1]])
    selection = None
    if selection_data:
        initial = factor @ factor.mT, prior.within[proposals[-1]]
        selection = SelectionUpdates(selection_data, generators, *initial, warmup_steps, step_count)
    for step in range(step_count):
        for rng, row in zip(generators, noise, strict=True):
            rng.standard_normal(out=row)
        z_effects, z_random, z_errors = np.split(
            noise, [effects, effects + study_count * effects], axis=1
        )
        v = factor @ factor.mT
        heterogeneity = studies.compute_between_covariance(v)

        # Draw the basic effects, with the random effects integrated out.
        inverse, log_det = _invert_matrices(heterogeneity + sampling)
        covariance = np.linalg.inv(studies.sum_information(inverse) + prior.precision)
        mean = covariance @ studies.sum_scores(_multiply_vectors(inverse, studies.y))
        d = mean + np.linalg.cholesky(covariance) @ z_effects[..., None]
        if selection:
            d = selection.update_effects(d, covariance, step)
            mean, covariance = d, np.zeros_like(covariance)
        means[:, step], covariances[:, step] = mean[..., 0], covariance
        residual = studies.y - studies.project_effects(d)

        # Metropolis update of the within-study correlation, with its prior as the proposal.
        if len(prior.within) > 1 and step % _CORRELATION_UPDATE_INTERVAL == 0:
            proposed = studies.compute_sampling_covariance(prior.within[proposals[step]])
            proposed_inverse, proposed_log_det = _invert_matrices(heterogeneity + proposed)
            change = (residual * _multiply_vectors(inverse - proposed_inverse, residual)).sum(
                axis=0
            )
            is_accepted = (change + log_det - proposed_log_det).sum(axis=1) / 2 > thresholds[step]
            if selection:
                within = prior.within[proposals[step]]
                is_accepted = selection.accept_proposal(
                    "within", within, np.where(is_accepted, 0, -np.inf)
                )
            sampling[:, :, is_accepted], inverse[:, :, is_accepted] = (
                proposed[:, :, is_accepted],
                proposed_inverse[:, :, is_accepted],
            )

        # Draw the random effects by Matheron's rule, then V given them.
        random_effects = z_random.reshape(network_count, study_count, effects) @ factor.mT
        errors = _multiply_vectors(
            _compute_cholesky(sampling),
            z_errors.reshape(network_count, slot_count, study_count).swapaxes(0, 1),
        )
        weighted_residual = _multiply_vectors(
            inverse, residual - studies.project_study_effects(random_effects) - errors
        )
        previous_factor, factor = (
            factor,
            between.draw_factor(
                random_effects + studies.compute_study_scores(weighted_residual) @ v, step
            ),
        )
        if selection:
            is_accepted = selection.accept_proposal("between", factor @ factor.mT)
            factor = np.where(is_accepted[:, None, None], factor, previous_factor)
    return means[:, warmup_steps:], covariances[:, warmup_steps:]


class _StudyDesigns:
    """Products with the studies' design matrices, each row of which holds at most a 1 and a -1."""

    def __init__(self, networks: Sequence[Contrasts], prior: GibbsPrior) -> None:
        self.y, treatment, baseline, outcome = (
            np.stack([getattr(network, name).T for network in networks], axis=1)
            for name in ("y", "treatment", "baseline", "outcome")
        )
        self.overlap = np.stack([network.overlap.T for network in networks], axis=2)
        _, network_count, study_count = self.y.shape
        outcomes = prior.within.shape[-1]
        # Indices include the reference's effects, which are zero and are dropped from `design`.
        width = len(prior.precision) + outcomes
        plus, minus = treatment * outcomes + outcome, baseline * outcomes + outcome
        comparisons, comparison_index = np.unique(plus * width + minus, return_inverse=True)
        unit = np.eye(width)[:, outcomes:]
        self.design = unit[comparisons // width] - unit[comparisons % width]
        network, comparison_count = np.arange(network_count)[:, None], len(comparisons)
        self.comparison_index = network * comparison_count + comparison_index
        self.pair_index = self.comparison_index[:, None] * comparison_count + comparison_index
        self.study_comparison_index = (
            network * study_count + np.arange(study_count)
        ) * comparison_count + comparison_index
        self.outcome_pair_index = (network * outcomes + outcome[:, None]) * outcomes + outcome
        self.shape = network_count, study_count, comparison_count

    def compute_sampling_covariance(self, within: Floats) -> Floats:
        """Return each study's sampling covariance, given each network's correlation matrix."""
        covariance: Floats = self.overlap * within.take(self.outcome_pair_index)
        return covariance

    def compute_between_covariance(self, v: Floats) -> Floats:
        """Return X V Xᵀ for each study."""
        return np.asarray((self.design @ v @ self.design.T).take(self.pair_index))

    def sum_information(self, inverse: Floats) -> Floats:
        """Return the sum over studies of Xᵀ W X, where W is `inverse`."""
        network_count, _, comparison_count = self.shape
        sums = np.bincount(
            self.pair_index.ravel(), inverse.ravel(), network_count * comparison_count**2
        )
        return np.asarray(
            self.design.T
            @ sums.reshape(network_count, comparison_count, comparison_count)
            @ self.design
        )

    def sum_scores(self, values: Floats) -> Floats:
        """Return the sum over studies of Xᵀ `values`."""
        network_count, _, comparison_count = self.shape
        sums = np.bincount(
            self.comparison_index.ravel(), values.ravel(), network_count * comparison_count
        )
        return np.asarray(self.design.T @ sums.reshape(network_count, comparison_count, 1))

    def compute_study_scores(self, values: Floats) -> Floats:
        """Return Xᵀ `values` for each study: (network, study, effect)."""
        sums = np.bincount(
            self.study_comparison_index.ravel(), values.ravel(), int(np.prod(self.shape))
        )
        return np.asarray(sums.reshape(self.shape) @ self.design)

    def project_effects(self, d: Floats) -> Floats:
        """Return X d for each study."""
        return np.asarray((self.design @ d).take(self.comparison_index))

    def project_study_effects(self, effects: Floats) -> Floats:
        """Return X `effects`, where `effects` has shape (network, study, effect)."""
        return np.asarray((effects @ self.design.T).take(self.study_comparison_index))


class _CovarianceSampler:
    """Draws a factor of V from its inverse-Wishart conditional, by Bartlett's decomposition."""

    def __init__(
        self,
        prior: GibbsPrior,
        study_count: int,
        generators: Sequence[np.random.Generator],
        step_count: int,
    ) -> None:
        self.scale = prior.scale
        size = len(prior.scale)
        block_count = len(prior.precision) // size
        self.pattern = np.linalg.cholesky(build_contrast_correlation(block_count))
        self.whiten = np.linalg.inv(self.pattern)
        df = prior.df + study_count * block_count - np.arange(size)
        self.bartlett = np.tril(
            np.stack([rng.standard_normal((step_count, size, size)) for rng in generators], 1), -1
        )
        self.bartlett[..., range(size), range(size)] = np.sqrt(
            np.stack([rng.chisquare(df, (step_count, size)) for rng in generators], 1)
        )

    def draw_factor(self, random_effects: Floats, step: int) -> Floats:
        network_count, size = len(random_effects), len(self.scale)
        is_homogeneous = len(self.pattern) > 1
        if is_homogeneous:
            by_arm = random_effects.reshape(network_count, -1, len(self.pattern), size)
            random_effects = (self.whiten @ by_arm).reshape(network_count, -1, size)
        scatter = np.linalg.cholesky(self.scale + random_effects.mT @ random_effects)
        factor: Floats = np.linalg.solve(self.bartlett[step], scatter.mT).mT.astype(float)
        return np.kron(self.pattern, factor).astype(float) if is_homogeneous else factor


def _multiply_vectors(matrices: Floats, vectors: Floats) -> Floats:
    product: Floats = (matrices * vectors).sum(axis=1)
    return product


def _invert_matrices(matrices: Floats) -> tuple[Floats, Floats]:
    """Return inverses and log-determinants by the sweep operator, overwriting `matrices`."""
    log_det = np.zeros(matrices.shape[2:])
    for k in range(len(matrices)):
        pivot = 1 / matrices[k, k]
        log_det -= np.log(pivot)
        row = matrices[k] * pivot
        matrices -= matrices[:, k, None] * row
        matrices[k] = matrices[:, k] = row
        matrices[k, k] = -pivot
    return -matrices, log_det


def _compute_cholesky(matrices: Floats) -> Floats:
    remainder, factor = matrices.copy(), np.zeros_like(matrices)
    for k in range(len(matrices)):
        factor[k:, k] = remainder[k:, k] / np.sqrt(remainder[k, k])
        remainder[k + 1 :, k + 1 :] -= factor[k + 1 :, k, None] * factor[k + 1 :, k]
    return factor
