"""The slopes on baseline risk, which the sampler moves as hyperparameters.

An arm's mean is b + slope · (b − center) + its other terms, where b is the true value of its
study's reference arm. Given the slopes that is linear in b, with a loading of 1 + slope.
"""

from typing import Any, NamedTuple

import numpy as np

from mmtc_widgets.array_types import Array, Indices
from mmtc_widgets.inference.zero_cells import label_anchor_groups
from mmtc_widgets.model.coefficient_prior import get_common_slope_variance
from mmtc_widgets.model.design import LinearDesign
from mmtc_widgets.model.row_space import compute_row_space

# The slope per unit of a coordinate that the data inform. Chains then start between −½ and ½.
_INFORMED_SCALE = 0.5
# An open baseline (see `AnchorGroups`) gives its slope's posterior a factor 1 / |1 + slope|, up to
# a peak whose width is about this typical residual SD over `baseline_sd`.
_RESIDUAL_SD = 0.7


class BaselineSlopeData(NamedTuple):
    """The slopes' prior and cells. Exchangeable slopes have their mean as a first coordinate."""

    scale: Array  # [coordinate, outcome] converts the position to slopes or standard deviates
    peak_width: Array  # [coordinate, outcome] 0 where there is no peak
    precision: Array  # [coordinate, coordinate] of the prior on those
    arm_map: Array  # [slope, arm]
    is_regressed: Array  # [outcome, arm] not the reference, in a study that has it on the outcome
    is_reference: Array  # [arm]
    offset: Array  # [outcome, arm] converts b to the centered covariate


class BaselineRegression(NamedTuple):
    """Each cell's mean is loading · b + shift + its other terms, at given slopes."""

    loading: Array  # [outcome, arm]
    shift: Array  # [outcome, arm]
    is_regressed: Array  # as in `BaselineSlopeData`
    is_reference: Array


def pad_baseline_slopes(design: LinearDesign, arm: Indices, arm_count: int) -> BaselineSlopeData:
    """Build the arrays of a regression on baseline risk.

    Parameters
    ----------
    design
        Its last column is baseline risk.
    arm
        [row] each row's arm.
    arm_count
        The padded number of arms.
    """
    evidence, model = design.evidence, design.model
    slope_count, outcome_count = design.slope_map.shape[1], len(evidence.outcomes)
    if model.slopes == "exchangeable":
        scale = np.ones((1 + slope_count, outcome_count))
        scale[0], peak_width = _INFORMED_SCALE, np.zeros_like(scale)
        covariance = np.diag([get_common_slope_variance(model), *[1.0] * slope_count])
    else:
        contrasts = design.build_term_contrasts()[design.linear_term_count :]
        is_informed = compute_row_space(design).contains(contrasts)
        scale = np.where(is_informed, _INFORMED_SCALE, model.effect_sd)
        is_open = np.zeros((len(evidence.studies), outcome_count), bool)
        rows = label_anchor_groups(design).is_open_baseline
        is_open[evidence.study[rows], evidence.outcome[rows]] = True
        rows = is_open[evidence.study, evidence.outcome]
        has_peak = design.slope_map[evidence.treatment[rows]].T @ (
            evidence.outcome[rows, None] == np.arange(outcome_count)
        )
        peak_width = (has_peak > 0) * is_informed * _RESIDUAL_SD / model.baseline_sd
        covariance = model.effect_sd**2 * np.eye(slope_count) + get_common_slope_variance(model)
    arm_map, is_reference = np.zeros((slope_count, arm_count)), np.zeros(arm_count)
    arm_map[:, arm] = design.slope_map[evidence.treatment].T
    is_reference[arm] = evidence.treatment == 0
    is_regressed, offset = np.zeros((2, outcome_count, arm_count))
    has_reference = design.reference_rows[evidence.study, evidence.outcome] >= 0
    is_regressed[evidence.outcome, arm] = has_reference & (evidence.treatment != 0)
    center = design.covariates[-1].center[evidence.outcome, 0]
    offset[evidence.outcome, arm] = (evidence.offset - center) / evidence.scale[evidence.outcome]
    precision = np.linalg.inv(covariance)
    return BaselineSlopeData(
        scale, peak_width, precision, arm_map, is_regressed, is_reference, offset
    )


def transform_baseline_slopes(
    data: BaselineSlopeData, scores: Array, sd: Array | None, xp: Any
) -> tuple[Array, Array]:
    """Return the slopes [slope, outcome], and the log of their prior over the scores' N(0, 1).

    Parameters
    ----------
    data
        From `pad_baseline_slopes`.
    scores
        [coordinate, outcome] the position's part.
    sd
        [outcome] of exchangeable slopes, else None.
    xp
        Array namespace, `numpy` or `jax.numpy`.
    """
    # Around a peak, 1 + slope = width · sinh(angle), whose Jacobian cancels the peak's factor.
    has_peak = data.peak_width > 0
    width = xp.where(has_peak, data.peak_width, 1.0)
    angle = has_peak * (scores + xp.arcsinh(1 / width))
    values = xp.where(has_peak, width * xp.sinh(angle) - 1, scores * data.scale)
    log_weight = (scores**2 - values * (data.precision @ values)).sum() / 2
    log_weight += xp.log(xp.cosh(angle)).sum()
    return values if sd is None else values[0] + sd * values[1:], log_weight


def build_baseline_regression(data: BaselineSlopeData, slopes: Array) -> BaselineRegression:
    """Return each cell's dependence on its study's baseline.

    Parameters
    ----------
    data
        From `pad_baseline_slopes`.
    slopes
        [slope, outcome].
    """
    by_cell = (slopes[..., None] * data.arm_map[:, None]).sum(0) * data.is_regressed
    return BaselineRegression(
        1 + by_cell, by_cell * data.offset, data.is_regressed, data.is_reference
    )
