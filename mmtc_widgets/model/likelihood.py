"""Each arm's log likelihood under any margins, copula and form."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
lazy from scipy import special

from mmtc_widgets.array_types import Array, Booleans, Floats, Indices
from mmtc_widgets.model.copulas import COPULAS, Exchangeable
from mmtc_widgets.model.copulas.archimedean import Archimedean
from mmtc_widgets.model.copulas.intervals import build_quadrature_rule, clip_scores
from mmtc_widgets.model.implied import get_flip_signs
from mmtc_widgets.model.margins import FORM_OFFSETS, RowMargins, build_margins
from mmtc_widgets.model.settings import Model
from mmtc_widgets.network.evidence import Evidence

_MAX_BATCH_VALUES = 2_000_000  # in the largest array of a batch of draws


class ArmIndex(NamedTuple):
    """The arms of an `Evidence`, sorted by study."""

    arm: Indices  # [row]
    study: Indices  # [arm]
    treatment: Indices  # [arm]


def index_arms(evidence: Evidence, is_cellwise: bool = False) -> ArmIndex:
    """Return each row's arm, and each arm's study and treatment.

    Parameters
    ----------
    evidence
        The rows to group.
    is_cellwise
        Count each outcome of a study, and of a treatment, as a separate one.
    """
    study, treatment = evidence.study, evidence.treatment
    treatment_count = len(evidence.treatments)
    if is_cellwise:
        outcome_count = len(evidence.outcomes)
        study = np.unique(study * outcome_count + evidence.outcome, return_inverse=True)[1]
        treatment = treatment * outcome_count + evidence.outcome
        treatment_count *= outcome_count
    keys, arm = np.unique(study * treatment_count + treatment, return_inverse=True)
    return ArmIndex(arm, keys // treatment_count, keys % treatment_count)


def find_joined_rows(evidence: Evidence, model: Model) -> Booleans:
    """Return a mask of the rows that share a copula with another row of their arm.

    Parameters
    ----------
    evidence : Evidence
        The rows.
    model : Model
        Its approximate forms leave out counts of 0% and 100%.
    """
    arm = index_arms(evidence).arm
    is_eligible = np.full(len(arm), (model.within or model.strength) is not None)
    if model.form in FORM_OFFSETS:
        is_eligible &= build_margins(evidence, model).get_boundary_side() == 0
    return np.asarray(is_eligible & (np.bincount(arm, is_eligible)[arm] > 1))


def get_known_correlations(evidence: Evidence, model: Model) -> Floats:
    """Return the within-study correlations that the data fix.

    Parameters
    ----------
    evidence : Evidence
        The rows.
    model : Model
        Decides whether given correlations are used.

    Returns
    -------
    ndarray, shape (arm, outcome, outcome)
        NaN where the model's own correlation applies.
    """
    arm, outcome_count = index_arms(evidence).arm, len(evidence.outcomes)
    known = np.full((arm.max(initial=-1) + 1, outcome_count, outcome_count), np.nan)
    if model.uses_known_correlations:
        known[arm, evidence.outcome] = evidence.within
    return known


def compute_score_intervals(
    margins: RowMargins, eta: Array, form: str | None, xp: Any = np
) -> tuple[Array, Array]:
    """Compute the interval of normal scores that each result occupies.

    Parameters
    ----------
    margins : RowMargins
        The rows' margins.
    eta : array, shape (..., row)
        True values on the link scale.
    form : str or None
        "exact" gives a count its whole interval. The other forms give it one point.
    xp : module
        Array namespace.

    Returns
    -------
    tuple of array, shape (..., row)
        The lower and upper ends, both finite.
    """
    if form != "exact":
        score = margins.compute_normal_score(eta, FORM_OFFSETS[form or "midpoint"], xp)
        return score, score
    lower, upper = (clip_scores(margins.compute_normal_score(eta, end, xp), xp) for end in (0, 1))
    return lower, upper


def compute_arm_log_likelihood(
    evidence: Evidence, model: Model, eta: Floats, dependence: Mapping[str, Floats]
) -> Floats:
    """Compute each arm's log likelihood, the copula's term included.

    Parameters
    ----------
    evidence : Evidence
        The rows.
    model : Model
        The resolved model.
    eta : ndarray, shape (draw, row)
        True values on the link scale.
    dependence : mapping
        "theta", shape (draw, arm), or "rho_within", shape (draw, arm, outcome, outcome). Either of
        the first two axes may have length 1. It is empty for independent outcomes.

    Returns
    -------
    ndarray, shape (draw, arm)
    """
    arm, margins, eta = index_arms(evidence).arm, build_margins(evidence, model), eta.astype(float)
    arm_starts = np.flatnonzero(np.diff(arm, prepend=-1))
    total: Floats = np.add.reduceat(margins.compute_log_density(eta), arm_starts, axis=1)
    if not dependence:
        return total
    (parameter,) = dependence.values()
    parameter = np.broadcast_to(parameter, (*total.shape, *parameter.shape[2:]))
    known = get_known_correlations(evidence, model)
    joined_rows = np.flatnonzero(find_joined_rows(evidence, model))
    joined_counts = np.bincount(arm[joined_rows])[arm[joined_rows]]
    # Arms that join the same number of outcomes are evaluated together, with no padding.
    for joined_count in np.unique(joined_counts).tolist():
        rows = joined_rows[joined_counts == joined_count].reshape(-1, joined_count).T
        arms, outcomes = arm[rows[0]], evidence.outcome[rows]
        selected = margins.select_rows(rows.ravel())
        point_count = _count_evaluation_points(model, joined_count)
        batch_size = max(_MAX_BATCH_VALUES // (rows.size * point_count), 1)
        for start in range(0, len(eta), batch_size):
            batch = slice(start, start + batch_size)
            lower, upper = (
                end.reshape(-1, *rows.shape).swapaxes(0, 1)  # [outcome, draw, arm]
                for end in compute_score_intervals(selected, eta[batch, rows.ravel()], model.form)
            )
            if isinstance(model.family, Exchangeable):
                is_flipped = get_flip_signs(model, evidence.outcomes)[outcomes][:, None] < 0
                ends = np.where(is_flipped, -upper, lower), np.where(is_flipped, -lower, upper)
                term = _compute_exchangeable_term(model, *ends, parameter[batch, arms])
            else:
                pairs = arms, outcomes[:, None], outcomes[None]
                correlation = np.where(
                    np.isnan(known[pairs]), parameter[batch, *pairs], known[pairs]
                )
                term = COPULAS["gaussian"].compute_log_mean_density(
                    lower, upper, np.ones(lower.shape, bool), np.moveaxis(correlation, 0, 2)
                )
            total[batch, arms] += term
    return total


def _count_evaluation_points(model: Model, joined_count: int) -> int:
    """Return the number of corners, or of quadrature nodes, that one rectangle needs in memory."""
    if isinstance(model.family, Exchangeable) and not isinstance(model.family, Archimedean):
        return len(build_quadrature_rule(joined_count).log_weights)
    return int(2**joined_count)


def _compute_exchangeable_term(model: Model, lower: Floats, upper: Floats, theta: Floats) -> Array:
    family, joined = model.family, np.ones(lower.shape, bool)
    assert isinstance(family, Exchangeable)
    if model.form == "exact":
        return family.compute_log_mean_density(lower, upper, joined, theta)
    return family.log_density(special.log_ndtr(lower), joined, theta)
