"""A network and a model's parameters, as the fixed-size arrays that a compiled sampler takes.

Arrays over cells are [outcome, arm], in units of each outcome's scale. Masks are 0 or 1, as floats.
Padding has no data, so it changes no result.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mmtc_widgets.array_types import Array, Booleans, Floats, Indices
from mmtc_widgets.inference.baseline_slopes import BaselineSlopeData, pad_baseline_slopes
from mmtc_widgets.inference.margin_data import MarginData, pad_margins
from mmtc_widgets.inference.signature import (
    KernelSignature,
    count_elements,
    split_vector,
)
from mmtc_widgets.inference.zero_cells import find_unbounded_directions
from mmtc_widgets.model import Model, hyperparameters
from mmtc_widgets.model.coefficient_prior import (
    SlopePrior,
    build_effect_prior,
    build_slope_prior,
    compute_slope_precision,
)
from mmtc_widgets.model.design import LinearDesign, build_design
from mmtc_widgets.model.likelihood import ArmIndex, index_arms
from mmtc_widgets.model.margins import get_baseline_sds
from mmtc_widgets.model.priors import Fixed, InverseWishart
from mmtc_widgets.model.selection.factor import SelectionData
from mmtc_widgets.network.evidence import Evidence

_ANCHOR_SD = 0.5  # of an anchor's auxiliary site around its cell


class PaddedDesign(NamedTuple):
    """The arms' studies and terms.

    An arm's nonzero terms occupy its slots. A node is a term's block of coefficients, after those
    of a leading term that is 0. An entry is an arm with itself, or a pair of arms in a study.
    """

    study: Array  # [arm]
    treatment: Array  # [arm]
    slot_node: Array  # [slot, arm]
    slot_value: Array  # [slot, arm] 0 for an empty slot
    first_arm: Array  # [entry]
    second_arm: Array  # [entry]
    entry_block: Array  # [slot × slot × entry] flat index of a block in the effects' precision
    # [slot × slot, entry] the product of the slots' values; halved on the diagonal, which
    # symmetrising doubles; 0 for padding
    entry_weight: Array
    is_present: Array  # [outcome, arm]
    outcome: Array  # [arm] if cellwise
    baseline_precision: Array  # [outcome, study]
    baseline_cross_precision: Array  # [outcome, arm] that × the arm's weight in its study's mean
    effect_precision: Array  # [effect, effect] the term that the baselines' prior adds
    # Only with size classes:
    shared_variance: Array  # the part of the baseline's variance that is moved to the arms
    class_arms: tuple[Array, ...]  # [member, study] arm indices of each size class
    class_masks: tuple[Array, ...]  # [member, study] whether there is such an arm
    class_arm_index: Array  # [arm] index into the concatenated members
    class_entry_index: Array  # [entry] index into the concatenated pairs of members


class Sites(NamedTuple):
    """Normal observations of the cells: the data, or an approximation to their likelihood."""

    y: Array
    se: Array
    is_used: Array
    is_correlated: Array  # with the arm's other sites
    known_correlation: Array  # [outcome, outcome, arm] NaN unless the data give it


class PriorTables(NamedTuple):
    """The priors, as quantile tables and arrays."""

    between: hyperparameters.BetweenPriorTables
    within: hyperparameters.WithinPriorTables | None
    strength: Array  # theta and its normal-score correlation, or None
    is_informative: Array  # [unit] whether the unit has data on its within-study dependence
    tau: Array
    # The effects' prior covariance is Σ (tau² + extra variance) · projector.
    extra_variances: Array
    projectors: Array
    projector_ranks: Array
    is_padded_effect: Array  # [effect] these have variance 1
    fixed_precision: Array  # [effect, effect] of the padding, and of slopes unless exchangeable
    exchangeable_slopes: SlopePrior | None
    slope_sd: Array  # None unless the slopes are exchangeable
    baseline_slopes: BaselineSlopeData | None


class KernelData(NamedTuple):
    """Every array argument of the compiled sampler that stays fixed during a fit."""

    design: PaddedDesign
    sites: Sites
    priors: PriorTables
    margins: MarginData | None  # None under the normal likelihood
    selection: SelectionData | None = None


class CellIndex(NamedTuple):
    """Each evidence row's index in an array over cells."""

    outcome: Indices
    arm: Indices


@dataclass(frozen=True)
class PaddedProblem:
    """One fit's input to the sampler."""

    signature: KernelSignature
    data: KernelData
    cell_index: CellIndex
    is_free: Booleans  # [coordinate] False where the position is fixed at 0


def pad_problem(
    evidence: Evidence,
    model: Model,
    signature: KernelSignature,
    is_boundary: Booleans | None = None,
    selection: SelectionData | None = None,
) -> PaddedProblem:
    """Pad a fit's data and priors to the sizes of its signature.

    Parameters
    ----------
    evidence
        The rows to fit.
    model
        A model resolved against the network.
    signature
        From `compute_signature`, for that network and model.
    is_boundary
        [row] results of 0% or 100%, which the baselines' prior leaves out. By default, those of
        `evidence`. A preview takes them from the uncorrected counts.
    selection
        From `pad_selection`.
    """
    arms, linear_design = index_arms(evidence, signature.is_cellwise), build_design(evidence, model)
    cell_index = CellIndex(evidence.outcome * (not signature.is_cellwise), arms.arm)

    def scatter_rows(values: Array, fill: float = 0.0) -> Floats:
        cells = np.full((signature.width, signature.arm_count, *np.shape(values)[1:]), fill, float)
        cells[cell_index] = values
        return cells

    scale, is_present = evidence.scale[evidence.outcome], scatter_rows(1.0)
    known = scatter_rows(evidence.within[:, : signature.width], np.nan).swapaxes(1, 2)
    if not model.uses_known_correlations:
        known = np.full_like(known, np.nan)
    sites = Sites(
        y=scatter_rows(evidence.y / scale),
        se=scatter_rows(np.sqrt(evidence.variance) / scale, 1.0),
        is_used=is_present,
        is_correlated=is_present,
        known_correlation=np.ascontiguousarray(known),
    )
    margins, is_joined = None, is_present
    if model.likelihood != "normal":
        margins = pad_margins(evidence, model, signature, scatter_rows)
        is_joined = margins.is_joined
        sites = sites._replace(
            se=np.where(margins.anchors.is_anchor, _ANCHOR_SD, sites.se),
            is_used=np.maximum(margins.is_approximated, margins.anchors.is_anchor),
            is_correlated=is_joined * margins.is_approximated,
        )
    if is_boundary is None:
        is_boundary = find_unbounded_directions(evidence).side != 0
    baseline_weight = scatter_rows(linear_design.compute_baseline_weights(is_boundary))
    baseline_sd = get_baseline_sds(evidence, model)
    needs_shared_variance = signature.unstructured_count or signature.has_wishart_prior
    shared_variance = 0.0
    if signature.size_classes and needs_shared_variance:
        shared_variance = min(model.baseline_sd**2 / 2, 1.0)
    precision = 1 / (scatter_rows(baseline_sd**2, np.inf) - shared_variance)
    design = _pad_design(
        signature, linear_design, arms, is_present, baseline_weight, precision, shared_variance
    )

    has_several_cells = is_joined.sum(0) > 1
    if not signature.has_unit_dependence:
        is_informative = np.ones(1, bool)
    elif model.likelihood == "normal":
        is_informative = has_several_cells
    else:
        is_informative = np.bincount(design.study, has_several_cells, signature.study_count) > 0
    priors = _tabulate_priors(linear_design, signature, arms, is_informative)
    data = KernelData(design, sites, priors, margins, selection)
    is_free = _find_free_coordinates(evidence, model, signature, data)
    return PaddedProblem(signature, data, cell_index, is_free)


def pad_rows(rows: Array, row_count: int) -> Array:
    """Return `rows` followed by rows of zeros.

    Parameters
    ----------
    rows
        [row, ...].
    row_count
        Length of the result, at least `len(rows)`.
    """
    padded = np.zeros((row_count, *rows.shape[1:]), rows.dtype)
    padded[: len(rows)] = rows
    return padded


def _pad_indices(indices: Indices, size: int) -> Array:
    return pad_rows(indices.astype(np.int32), size)


def _assign_slots(
    signature: KernelSignature, design: LinearDesign, arms: ArmIndex
) -> tuple[Array, Floats]:
    """Return the node and the value in each slot of each arm, both [slot, arm]."""
    # Apart from baseline risk, an arm's terms are the same on all of its outcomes.
    first_row = np.unique(arms.arm, return_index=True)[1]
    terms = design.rows[first_row, : design.linear_term_count]
    arm, term = np.nonzero(terms)
    slot = np.arange(len(arm)) - np.searchsorted(arm, arm)
    node = np.zeros((signature.slot_count, signature.arm_count), np.int32)
    value = np.zeros(node.shape)
    node[slot, arm], value[slot, arm] = 1 + term, terms[arm, term]
    if signature.is_cellwise:
        node *= signature.outcome_count
        node[:, : len(first_row)] += design.evidence.outcome[first_row]
    return node, value


def _pad_design(
    signature: KernelSignature,
    design: LinearDesign,
    arm_index: ArmIndex,
    is_present: Floats,
    weight: Floats,
    precision: Floats,
    shared_variance: float,
) -> PaddedDesign:
    """Pad a design, given each cell's weight in its study's baseline and that prior's precision."""
    _, study, treatment = arm_index
    slot_node, slot_value = _assign_slots(signature, design, arm_index)
    width, arm_count, unpadded_count = signature.width, signature.arm_count, len(study)
    node_count = signature.node_count
    entry_count = arm_count + signature.pair_count
    study_sizes = np.bincount(study, minlength=1)
    gaps = range(1, int(study_sizes.max()))
    earlier = [np.flatnonzero(study[gap:] == study[:-gap]) for gap in gaps]
    later = [arms + gap for arms, gap in zip(earlier, gaps, strict=True)]
    first = _pad_indices(np.concatenate([np.arange(arm_count), *earlier]), entry_count)
    second = _pad_indices(np.concatenate([np.arange(arm_count), *later]), entry_count)
    is_diagonal = np.arange(entry_count) < arm_count
    entry_weight = np.where(is_diagonal, 0.5 * (first < unpadded_count), first != second)
    entry_weight = entry_weight * slot_value[:, None, first] * slot_value[None, :, second]
    first_node, second_node = slot_node[:, None, first], slot_node[None, :, second]
    member = _pad_indices(np.arange(unpadded_count) - np.searchsorted(study, study), arm_count)
    study, treatment = _pad_indices(study, arm_count), _pad_indices(treatment, arm_count)

    def sum_by_study(cells: Floats) -> Floats:
        return np.array([np.bincount(study, row, signature.study_count) for row in cells])

    cross_precision = precision * weight
    half: Floats = np.zeros((node_count, width, node_count, width))
    for m in range(width):
        terms = entry_weight * cross_precision[m, first] * weight[m, second]
        np.add.at(half[:, m, :, m], (first_node, second_node), terms)
    half = half.reshape(node_count * width, -1)
    half = half[signature.outcome_count :, signature.outcome_count :]

    class_arms, class_masks = [], []
    member_index, pair_index, stride = np.zeros((3, arm_count), int)
    arm_offset = pair_offset = 0
    for size, count in signature.size_classes:
        is_in_class = (study_sizes > 2) == (size > 2)
        arms = np.flatnonzero(is_in_class[study[:unpadded_count]])
        column = (np.cumsum(is_in_class) - 1)[study[arms]]
        members = np.full((size, count), -1)
        members[member[arms], column] = arms
        class_arms.append(np.maximum(members, 0).astype(np.int32))
        class_masks.append((members >= 0) * 1.0)
        member_index[arms] = arm_offset + member[arms] * count + column
        pair_index[arms], stride[arms] = pair_offset + member[arms] * size * count + column, count
        arm_offset, pair_offset = arm_offset + size * count, pair_offset + size * size * count
    return PaddedDesign(
        study=study,
        treatment=treatment,
        slot_node=slot_node,
        slot_value=slot_value,
        first_arm=first,
        second_arm=second,
        entry_block=(first_node * node_count + second_node).ravel(),
        entry_weight=entry_weight.reshape(-1, entry_count),
        is_present=is_present,
        outcome=treatment % signature.outcome_count,
        baseline_precision=np.where(
            sum_by_study(is_present) > 0, sum_by_study(cross_precision), 1.0
        ),
        baseline_cross_precision=cross_precision,
        effect_precision=half + half.T,
        shared_variance=np.array(shared_variance),
        class_arms=tuple(class_arms),
        class_masks=tuple(class_masks),
        class_arm_index=member_index.astype(np.int32),
        class_entry_index=(pair_index[first] + member[second] * stride[first]).astype(np.int32),
    )


def _tabulate_priors(
    design: LinearDesign, signature: KernelSignature, arms: ArmIndex, is_informative: Booleans
) -> PriorTables:
    evidence, model, outcome_count = design.evidence, design.model, signature.outcome_count
    within = strength = None
    if signature.is_exchangeable:
        strength = hyperparameters.tabulate_strength(
            model.copula, model.strength, model.strength_scale, outcome_count
        )
    elif signature.position_shapes["within"][0]:
        within = hyperparameters.tabulate_within_prior(model, evidence.outcomes)
    projectors, extra_variances = build_effect_prior(design, signature.term_count)
    is_padded = np.repeat(
        np.arange(signature.term_count) >= design.linear_term_count, outcome_count
    )
    fixed_precision = np.diag(is_padded * 1.0)
    slopes = slope_sd = baseline_slopes = None
    if design.columns:
        column_count = len(design.columns) - model.has_baseline_risk
        slopes = build_slope_prior(design, column_count, signature.term_count)
        if model.slope_sd is None:
            fixed_precision += compute_slope_precision(slopes, np.array(model.effect_sd))[0]
        else:
            slope_sd = hyperparameters.tabulate_quantiles(model.slope_sd)
    if model.has_baseline_risk:
        baseline_slopes = pad_baseline_slopes(design, arms.arm, signature.arm_count)
    return PriorTables(
        between=hyperparameters.tabulate_between_prior(
            model, evidence.outcomes, signature.between_dimension
        ),
        within=within,
        strength=strength,
        is_informative=is_informative,
        tau=hyperparameters.tabulate_quantiles(model.tau or Fixed(model.effect_sd)),
        extra_variances=extra_variances,
        projectors=projectors,
        projector_ranks=np.trace(projectors, axis1=1, axis2=2),
        is_padded_effect=is_padded * 1.0,
        fixed_precision=fixed_precision,
        exchangeable_slopes=None if slope_sd is None else slopes,
        slope_sd=slope_sd,
        baseline_slopes=baseline_slopes,
    )


def _find_free_coordinates(
    evidence: Evidence, model: Model, signature: KernelSignature, data: KernelData
) -> Booleans:
    def is_estimated(prior: object) -> bool:
        return prior is not None and not isinstance(prior, Fixed)

    is_free = np.zeros(count_elements(signature.position_shapes), bool)
    parts, design = split_vector(is_free, signature.position_shapes), data.design
    has_free_sd = [is_estimated(model.get_sd_prior(name)) for name in evidence.outcomes]
    parts["sd"][:] = np.resize(has_free_sd, parts["sd"].shape)
    parts["sd"] |= isinstance(model.between, InverseWishart)
    parts["between"][:] = is_estimated(model.between)
    parts["tau"][:] = is_estimated(model.tau)
    parts["slope_sd"][:] = is_estimated(model.slope_sd)
    parts["baseline_slopes"][:] = True
    if parts["within"].size:
        priors = hyperparameters.get_pair_priors(model, evidence.outcomes)
        priors = [model.strength] if signature.is_exchangeable else priors
        parts["within"][:] = np.outer(list(map(is_estimated, priors)), data.priors.is_informative)
    is_free[signature.nuts_size :] = True
    if "effects" in parts:
        parts["effects"][:] = data.priors.is_padded_effect == 0
    if data.selection is not None:
        parts["reporting"][:] = data.selection.reporting.is_free[0]
    if (margins := data.margins) is not None:
        parts["arms"][:] = design.is_present * (model.heterogeneity != "none")
        if signature.is_whitened:
            outcome, arm = np.nonzero(design.is_present)
            parts["baselines"][outcome, design.study[arm]] = True
            parts["anchors"][margins.anchors.anchor_index[margins.anchors.is_anchor > 0]] = True
        if signature.is_exact:
            is_latent = (margins.permutation * margins.is_joined * margins.is_discrete).any(1)
            if not signature.is_exchangeable:  # no later cell depends on an arm's last one
                is_latent &= np.arange(signature.width)[:, None] < margins.is_joined.sum(0) - 1
            parts["quantiles"][:] = is_latent[: len(parts["quantiles"])]
    return is_free
