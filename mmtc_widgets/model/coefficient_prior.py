"""The normal prior on a design's coefficients, as variances on fixed orthogonal subspaces.

The subspaces do not depend on tau or on the slopes' SDs, so the precision stays exact as those
approach 0. Everything is in units of each outcome's scale, in the order of `coefficients.ravel()`.
"""

from typing import Any, NamedTuple

import numpy as np

from mmtc_widgets.array_types import Array, Floats
from mmtc_widgets.model.design import LinearDesign
from mmtc_widgets.model.settings import Model

MIN_VARIANCE = 1e-8  # keeps a precision finite at an SD of 0


class EffectPrior(NamedTuple):
    """The effect terms' covariance, Σ (SD² + extra variance) · projector."""

    projectors: Array  # [4, coefficient, coefficient]; the first is on the interactions
    extra_variances: Array  # [4]


class SlopePrior(NamedTuple):
    """The slopes' covariance. A group is one column's slopes on one outcome, and has one SD."""

    projectors: Array  # [2, coefficient, coefficient] on deviations from a group's mean, and on it
    extra_variances: Array  # [2]
    group: Array  # [coefficient] column × outcome count + outcome; 0 for other terms


def build_effect_prior(design: LinearDesign, term_count: int) -> EffectPrior:
    """Build the prior on the effect terms. Its SD is tau if exchangeable, else `effect_sd`.

    Parameters
    ----------
    design : LinearDesign
        The terms and the model.
    term_count : int
        The number of terms that the matrices cover, with any padding.
    """
    model, outcome_count = design.model, len(design.evidence.outcomes)
    effect_count = len(design.effect_terms)
    # Effect = treatment term + outcome term + residual covers every prior on the effects.
    variance = model.effect_sd**2
    by_treatment = variance * outcome_count * (model.effects == "exchangeable")
    by_outcome = variance * effect_count * (model.effects in ("symmetric", "exchangeable"))
    projectors = np.einsum(
        "aij,bmn->abimjn",
        _build_centering_projectors(np.arange(term_count) < effect_count),
        _build_centering_projectors(np.ones(outcome_count)),
    ).reshape(-1, term_count * outcome_count, term_count * outcome_count)
    extra_variances = np.array([0, by_treatment, by_outcome, by_treatment + by_outcome], float)
    return EffectPrior(projectors, extra_variances)


def get_common_slope_variance(model: Model) -> float:
    """Return the prior variance of a term that all of a group's slopes share.

    Exchangeable slopes share their mean. Independent ones are differences from the reference's
    term, so that no treatment is special, unless the effects are vague.

    Parameters
    ----------
    model : Model
        The resolved model.
    """
    has_common_term = model.slopes == "exchangeable" or (
        model.slopes == "independent" and model.effects != "vague"
    )
    return model.effect_sd**2 * has_common_term


def build_slope_prior(design: LinearDesign, column_count: int, term_count: int) -> SlopePrior:
    """Build the prior on the slopes. Its SDs are `effect_sd` unless they are exchangeable.

    Parameters
    ----------
    design : LinearDesign
        The terms and the model.
    column_count : int
        The number of leading columns whose slopes are included.
    term_count : int
        The number of terms that the matrices cover, with any padding.
    """
    outcome_count, slope_count = len(design.evidence.outcomes), design.slope_map.shape[1]
    column = (np.arange(term_count) - len(design.effect_terms)) // slope_count
    by_term = np.zeros((2, term_count, term_count))
    for index in range(column_count):
        by_term += _build_centering_projectors(column == index)
    is_slope = (column >= 0) & (column < column_count)
    group = (column[:, None] * outcome_count + np.arange(outcome_count)) * is_slope[:, None]
    return SlopePrior(
        projectors=np.kron(by_term, np.eye(outcome_count)),
        extra_variances=np.array([0, slope_count * get_common_slope_variance(design.model)], float),
        group=group.ravel().astype(np.int32),
    )


def _build_centering_projectors(is_member: Array) -> Floats:
    """Return the projectors on the members' deviations from their mean, and on that mean."""
    mean = np.outer(is_member, is_member) / max(is_member.sum(), 1)
    return np.array([np.diag(is_member) - mean, mean])


def compute_slope_precision(prior: SlopePrior, sd: Array, xp: Any = np) -> tuple[Array, Array]:
    """Return the slopes' precision matrix, and the log determinant of their covariance.

    Parameters
    ----------
    prior : SlopePrior
        From `build_slope_prior`.
    sd : array, shape (coefficient,) or ()
        The SD of each coefficient's group.
    xp : module
        Array namespace, `numpy` or `jax.numpy`.
    """
    variances = sd**2 + MIN_VARIANCE + prior.extra_variances[:, None]
    precision = (prior.projectors / variances[:, None]).sum(0)
    return precision, (xp.diagonal(prior.projectors, axis1=1, axis2=2) * xp.log(variances)).sum()


def compute_prior_precision(design: LinearDesign, effect_sd: float, slope_sd: Floats) -> Floats:
    """Return the precision of all coefficients, of shape (term × outcome, term × outcome).

    Parameters
    ----------
    design : LinearDesign
        The terms and the model.
    effect_sd : float
        Tau for exchangeable effects, else the model's `effect_sd`.
    slope_sd : ndarray, shape (column, outcome)
        The SDs of exchangeable slopes, else the model's `effect_sd` throughout.
    """
    effects = build_effect_prior(design, len(design.terms))
    variances = effect_sd**2 + MIN_VARIANCE + effects.extra_variances
    precision = np.tensordot(1 / variances, effects.projectors, 1)
    if design.columns:
        slopes = build_slope_prior(design, len(design.columns), len(design.terms))
        precision += compute_slope_precision(slopes, slope_sd.ravel()[slopes.group])[0]
    return precision


def compute_exchangeable_precision(
    design: LinearDesign, tau: float = 1.0, slope_sd: Floats | None = None
) -> Floats:
    """Return the part of the precision that shrinks exchangeable effects and slopes together.

    Parameters
    ----------
    design : LinearDesign
        The terms and the model. Without an exchangeable prior the matrix is 0.
    tau : float
        The SD of exchangeable effects.
    slope_sd : ndarray of shape (column, outcome), optional
        The SDs of exchangeable slopes; by default 1.
    """
    precision = np.zeros((len(design.terms) * len(design.evidence.outcomes),) * 2)
    if design.model.effects == "exchangeable":
        interactions = build_effect_prior(design, len(design.terms)).projectors[0]
        precision += interactions / (tau**2 + MIN_VARIANCE)
    if design.model.slopes == "exchangeable":
        slopes = build_slope_prior(design, len(design.columns), len(design.terms))
        sd = 1.0 if slope_sd is None else slope_sd.ravel()[slopes.group]
        precision += slopes.projectors[0] / (sd**2 + MIN_VARIANCE)
    return precision
