"""Marginalise the model's Gaussian parameters, and draw them conditionally on the rest.

An arm's true value is baseline + effect + its own random effect, and a normal site observes it.
Eliminating the random effects, then each study's baseline, then the effects leaves the
likelihood of the hyperparameters alone, at a cost that is linear in the number of studies.
"Effects" are all of the design's coefficients, apart from slopes on baseline risk.
"""

from typing import NamedTuple

import numpy as np

from mmtc_widgets.array_types import Array
from mmtc_widgets.inference.algebra import (
    compute_segment_sum,
    correlate_noise,
    factorize_matrices,
    gather_batch,
    invert_matrices,
    multiply_matrices,
    multiply_vectors,
    solve_lower,
)
from mmtc_widgets.inference.baseline_slopes import BaselineRegression
from mmtc_widgets.inference.matrices import (
    compute_outer,
    make_identity,
    restrict_matrices,
    transpose_matrices,
)
from mmtc_widgets.inference.padding import PaddedDesign
from mmtc_widgets.inference.signature import KernelSignature
from mmtc_widgets.model.arrays import get_namespace

# This ridge keeps a correlation of ±1, or no heterogeneity at all, factorisable.
_RELATIVE_RIDGE, _ABSOLUTE_RIDGE = 1e-11, 1e-16


class Block(NamedTuple):
    """Cells whose random effects are correlated: an arm, or with size classes a whole study."""

    heterogeneity: Array
    precision: Array  # of the sites around baseline + effect


class GaussianFactors(NamedTuple):
    """The factors of the conditional posterior that do not depend on the sites' values."""

    log_det: Array  # without that of the effects' prior
    is_used: Array
    loading: Array  # as in `BaselineRegression`; 1 without it
    shift: Array  # likewise; 0 without it
    blocks: list[Block]
    baseline_covariance: Array  # given the effects
    cross_precision: Array  # [outcome, outcome, arm] of the baseline and that arm's effect
    baseline_slope: Array  # [outcome, outcome, arm] minus its derivative by that arm's effect
    effect_cholesky: Array  # of the effects' precision


class CollapsedGaussian(NamedTuple):
    """The marginal likelihood, and the conditional posterior."""

    log_likelihood: Array  # without the normalising constant of the effects' prior
    factors: GaussianFactors
    y: Array  # less `factors.shift`
    baseline_mean: Array  # if the effects were 0
    effect_score: Array  # factors.effect_cholesky⁻¹ · the effects' linear term


class _SiteWeights(NamedTuple):
    """Terms of the precision W of the sites, with the random effects marginalised."""

    blocks: list[Block]
    log_det: Array  # of W⁻¹
    column_sums: Array  # [outcome, outcome, arm] over the arms of a study, times their loadings
    entries: Array  # [outcome, outcome, entry] see `PaddedDesign`


def factorize_gaussian(
    signature: KernelSignature,
    design: PaddedDesign,
    is_used: Array,
    site_covariance: Array,
    between_covariance: Array,
    effect_precision: Array,
    regression: BaselineRegression | None = None,
) -> GaussianFactors:
    """Eliminate the random effects, baselines and effects from the joint precision matrix.

    Parameters
    ----------
    signature
        The model's form and the padded sizes.
    design
        The arms' studies and terms, and the baselines' prior.
    is_used
        [outcome, arm] 1 where a cell has a site, else 0.
    site_covariance
        [outcome, outcome, arm].
    between_covariance
        [dimension, dimension, 1] of a study's contrasts.
    effect_precision
        [effect, effect] of the effects' prior.
    regression
        The cells' dependence on baseline risk, if the model has any.
    """
    width, study, xp = signature.width, design.study, get_namespace(is_used, between_covariance)
    loading, shift = (1.0, 0.0) if regression is None else (regression.loading, regression.shift)
    sites = signature, design, is_used, site_covariance, between_covariance
    blocks, log_det, column_sums, entries = (
        _weigh_studies(*sites, regression) if signature.size_classes else _weigh_arms(*sites)
    )
    baseline_covariance, baseline_log_det = invert_matrices(
        compute_segment_sum(column_sums * loading, study, signature.study_count)
        + make_identity(width) * design.baseline_precision
    )
    cross = column_sums + make_identity(width) * design.baseline_cross_precision
    slope = multiply_matrices(gather_batch(baseline_covariance, study), cross)

    node_count, free = signature.node_count, slice(signature.outcome_count, None)
    entries -= multiply_matrices(
        transpose_matrices(gather_batch(cross, design.first_arm)),
        gather_batch(slope, design.second_arm),
    )
    entries = (entries[:, :, None] * design.entry_weight).reshape(width, width, -1)
    half = compute_segment_sum(entries, design.entry_block, node_count**2)
    half = half.reshape(width, width, node_count, node_count).transpose(2, 0, 3, 1)
    half = half.reshape(node_count * width, -1)[free, free]
    cholesky = factorize_matrices(half + half.T + design.effect_precision + effect_precision)
    log_det += baseline_log_det.sum() + 2 * xp.log(xp.diagonal(cholesky)).sum()
    return GaussianFactors(
        log_det, is_used, loading, shift, blocks, baseline_covariance, cross, slope, cholesky
    )


def collapse_gaussian(
    signature: KernelSignature, design: PaddedDesign, factors: GaussianFactors, y: Array
) -> CollapsedGaussian:
    """Marginalise the random effects, baselines and effects.

    Parameters
    ----------
    signature, design
        As passed to `factorize_gaussian`.
    factors
        Its result.
    y
        [outcome, arm] the sites' values.
    """
    y = (y - factors.shift) * factors.is_used
    weighted_y = weigh_cells(design, factors, y)
    sums = compute_segment_sum(weighted_y * factors.loading, design.study, signature.study_count)
    baseline_mean = multiply_vectors(factors.baseline_covariance, sums)
    explained = multiply_vectors(
        transpose_matrices(factors.cross_precision), gather_batch(baseline_mean, design.study)
    )
    by_slot = ((weighted_y - explained)[:, None] * design.slot_value).reshape(signature.width, -1)
    linear = compute_segment_sum(by_slot, design.slot_node.reshape(-1), signature.node_count)
    score = solve_lower(factors.effect_cholesky, linear.T.reshape(-1)[signature.outcome_count :])
    deviance = (
        factors.log_det + (y * weighted_y).sum() - (baseline_mean * sums).sum() - (score**2).sum()
    )
    return CollapsedGaussian(-deviance / 2, factors, y, baseline_mean, score)


def weigh_cells(design: PaddedDesign, factors: GaussianFactors, cells: Array) -> Array:
    """Multiply by the precision of the sites around baseline + effect, giving [outcome, arm].

    Parameters
    ----------
    design, factors
        As passed to `collapse_gaussian`.
    cells
        [outcome, arm].
    """
    products = [
        multiply_vectors(block.precision, values)
        for block, values in zip(factors.blocks, _split_blocks(design, cells), strict=True)
    ]
    return _merge_blocks(design, products) * factors.is_used if design.class_arms else products[0]


def _weigh_arms(
    signature: KernelSignature,
    design: PaddedDesign,
    is_used: Array,
    site_covariance: Array,
    between_covariance: Array,
) -> _SiteWeights:
    """Weigh the sites when each arm has an independent random effect."""
    if signature.is_cellwise:
        variances = between_covariance.diagonal()[0]
        between_covariance = gather_batch(variances, design.outcome)[None, None]
    heterogeneity = between_covariance / 2
    inverse, log_det = invert_matrices(restrict_matrices(site_covariance + heterogeneity, is_used))
    precision = inverse * compute_outer(is_used, is_used)
    entries = get_namespace(precision).pad(precision, ((0, 0), (0, 0), (0, signature.pair_count)))
    return _SiteWeights([Block(heterogeneity, precision)], log_det.sum(), precision, entries)


def _weigh_studies(
    signature: KernelSignature,
    design: PaddedDesign,
    is_used: Array,
    site_covariance: Array,
    between_covariance: Array,
    regression: BaselineRegression | None,
) -> _SiteWeights:
    """Weigh the sites when a study's random effects are contrasts with the reference."""
    width, xp = signature.width, get_namespace(is_used, between_covariance)
    blocks, log_det, column_sums, entries = [], 0.0, [], []
    for arms, mask in zip(design.class_arms, _split_blocks(design, is_used), strict=True):
        size, loading = len(arms), np.ones((1, 1, 1))
        if regression is not None:
            loading = gather_batch(regression.loading, arms)
        between = _expand_heterogeneity(signature, design, arms, between_covariance, regression)
        # The reference has no random effect. One that all arms share is taken out of the baseline's
        # variance, and makes the matrix invertible.
        between += (
            np.eye(width).reshape(width, width, 1, 1, 1)
            * design.shared_variance
            * _multiply_cell_pairs(loading)
        )
        within = gather_batch(site_covariance, arms)[:, :, None] * make_identity(size)
        heterogeneity, within = (
            part.transpose(2, 0, 3, 1, 4).reshape(size * width, size * width, -1)
            for part in (between, within)
        )
        inverse, block_log_det = invert_matrices(restrict_matrices(heterogeneity + within, mask))
        precision = inverse * compute_outer(mask, mask)
        by_pair = precision.reshape(size, width, size, width, -1).transpose(1, 3, 0, 2, 4)
        blocks.append(Block(heterogeneity, precision))
        log_det += block_log_det.sum()
        column_sums.append((by_pair * loading[:, None, :, None]).sum(2).reshape(width, width, -1))
        entries.append(by_pair.reshape(width, width, -1))
    return _SiteWeights(
        blocks,
        log_det,
        gather_batch(xp.concatenate(column_sums, -1), design.class_arm_index) * is_used,
        gather_batch(xp.concatenate(entries, -1), design.class_entry_index),
    )


def _expand_heterogeneity(
    signature: KernelSignature,
    design: PaddedDesign,
    arms: Array,
    between_covariance: Array,
    regression: BaselineRegression | None,
) -> Array:
    """Return one size class's covariances, [outcome, outcome, member, member, study]."""
    width, treatment_count = signature.width, signature.unstructured_count
    if treatment_count:
        xp = get_namespace(between_covariance)
        by_treatments = xp.pad(between_covariance[..., 0], ((width, 0), (width, 0)))
        by_treatments = by_treatments.reshape(treatment_count, width, treatment_count, width)
        by_treatments = by_treatments.transpose(1, 3, 0, 2).reshape(width, width, -1)
        treatment = design.treatment[arms]
        return gather_batch(by_treatments, treatment[:, None] * treatment_count + treatment[None])
    # Each arm has its own random effect, less the reference's wherever the study has that arm.
    assert regression is not None
    own = make_identity(len(arms)) * (1 - regression.is_reference[arms])
    shared = _multiply_cell_pairs(gather_batch(regression.is_regressed, arms))
    return between_covariance[..., None, None] * (own + shared) / 2


def _multiply_cell_pairs(cells: Array) -> Array:
    """Convert [outcome, member, study] to products [outcome, outcome, member, member, study]."""
    return cells[:, None, :, None] * cells[None, :, None]


def _split_blocks(design: PaddedDesign, cells: Array) -> list[Array]:
    """Regroup [outcome, arm] values as [cell, block] for each size class."""
    if not design.class_arms:
        return [cells]
    return [
        (gather_batch(cells, arms) * mask).swapaxes(0, 1).reshape(-1, arms.shape[1])
        for arms, mask in zip(design.class_arms, design.class_masks, strict=True)
    ]


def _merge_blocks(design: PaddedDesign, blocks: list[Array]) -> Array:
    """Invert `_split_blocks`."""
    if not design.class_arms:
        return blocks[0]
    width = len(design.is_present)
    flat = [b.reshape(-1, width, b.shape[1]).swapaxes(0, 1).reshape(width, -1) for b in blocks]
    return gather_batch(get_namespace(*flat).concatenate(flat, -1), design.class_arm_index)


def draw_effects(collapsed: CollapsedGaussian, noise: Array) -> Array:
    """Return the effects' exact conditional draw, [effect].

    Parameters
    ----------
    collapsed
        From `collapse_gaussian`.
    noise
        [effect] standard normal values.
    """
    cholesky, score = collapsed.factors.effect_cholesky, collapsed.effect_score
    return solve_lower(cholesky, score + noise, transposed=True)


def compute_cell_effects(signature: KernelSignature, design: PaddedDesign, effects: Array) -> Array:
    """Return the design's terms times their coefficients in every cell, [outcome, arm].

    Parameters
    ----------
    signature, design
        As passed to `collapse_gaussian`.
    effects
        [effect] from `draw_effects`.
    """
    nodes = get_namespace(effects).concatenate([np.zeros(signature.outcome_count), effects])
    by_slot = gather_batch(nodes.reshape(-1, signature.width).T, design.slot_node)
    return sum(by_slot[:, slot] * design.slot_value[slot] for slot in range(signature.slot_count))


def draw_cell_means(
    signature: KernelSignature,
    design: PaddedDesign,
    collapsed: CollapsedGaussian,
    effects: Array,
    noise: Array,
) -> Array:
    """Return each cell's baseline + effect, [outcome, arm], drawing the baselines.

    Parameters
    ----------
    signature, design
        As passed to `collapse_gaussian`.
    collapsed
        Its result.
    effects
        [effect] from `draw_effects`.
    noise
        [outcome, study] standard normal values.
    """
    factors, effect = collapsed.factors, compute_cell_effects(signature, design, effects)
    shift = compute_segment_sum(
        multiply_vectors(factors.baseline_slope, effect), design.study, signature.study_count
    )
    baseline = collapsed.baseline_mean - shift + correlate_noise(factors.baseline_covariance, noise)
    return factors.loading * gather_batch(baseline, design.study) + effect


def draw_arms(
    signature: KernelSignature,
    design: PaddedDesign,
    collapsed: CollapsedGaussian,
    effects: Array,
    noise: dict[str, Array],
) -> Array:
    """Return each cell's linear predictor, [outcome, arm], drawn given the effects.

    Parameters
    ----------
    signature, design, collapsed, effects
        As in `draw_cell_means`.
    noise
        Standard normal "baselines" and "arms", shaped as in `signature.latent_shapes`.
    """
    mean = draw_cell_means(signature, design, collapsed, effects, noise["baselines"])
    parts = (collapsed.y - mean, noise["arms"], design.is_present)
    random_effects = []
    for (heterogeneity, precision), residual, block_noise, is_present in zip(
        collapsed.factors.blocks, *(_split_blocks(design, part) for part in parts), strict=True
    ):
        gain = multiply_matrices(heterogeneity, precision)
        ridge = make_identity(len(is_present)) * (_RELATIVE_RIDGE * heterogeneity + _ABSOLUTE_RIDGE)
        covariance = restrict_matrices(
            heterogeneity - multiply_matrices(gain, heterogeneity) + ridge, is_present
        )
        random_effects.append(
            multiply_vectors(gain, residual) + correlate_noise(covariance, block_noise)
        )
    return collapsed.factors.shift + mean + _merge_blocks(design, random_effects)
