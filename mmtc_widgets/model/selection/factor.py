"""The selection model's term in the likelihood, written once for NumPy and JAX.

A study reports a result with probability w(z), where z is the result's Wald statistic. A reported
result adds log w(z). A study's suspect results add log E[∏ (1 − w(z))], where their statistics are
normal given the study's reported results, with its random effects integrated out.

w is constant within bands of z, so one two-arm result's expectation is a sum of differences of Φ.
A multi-arm result's statistic is that of its most significant contrast with the first arm: it is
integrated exactly along the contrasts' common shift, and by quadrature over their differences.
A study's second suspect result is predicted from the mean and covariance that the first leaves
(assumed density filtering), which is exact if the two are independent.

Arrays have a `batch` axis, for draws or for data sets. It has length 1 where they are shared.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from mmtc_widgets.array_types import Array, Floats
from mmtc_widgets.model.arrays import get_special_functions

PRIOR_SD = 2.5  # of each reporting parameter, which is a log odds or a log odds ratio
SLOPE_COUNT = 2  # the reporting parameters after the outcomes' intercepts: own p, then other p
# Quadrature nodes for a three-arm trial's one difference, and for larger trials' several.
_THREE_ARM_NODE_COUNT, _MULTI_ARM_NODE_COUNT = 16, 48
# Keeps a prediction's SD positive where the correlations reach ±1. Variances are near 1 or above.
_MIN_VARIANCE = 1e-10
_MIN_PROBABILITY = 1e-150  # a quotient's gradient divides by its square, which must not underflow


class ReportingModel(NamedTuple):
    """The log odds of reporting, by outcome, by the band of another result (row) and by band.

    It is `log_odds` + intercept[outcome] + slope · `is_own_significant` + slope ·
    `is_other_significant`. The reporting parameters are the intercepts and the two slopes.
    """

    cuts: Array  # [cut] ascending values of z between the bands
    log_odds: Array  # [batch, outcome, row, band]
    is_own_significant: Array  # [band]
    is_other_significant: Array  # [row]
    is_free: Array  # [batch, parameter] 0 fixes a parameter at 0
    reported_counts: Array  # [batch, outcome, row, band]


class StudyGroup(NamedTuple):
    """Studies with suspect results, padded to one number of contrasts. Masks are 0 or 1.

    A slot holds a study's result on one outcome, and the suspect ones come last. Its contrasts are
    with its first arm, in units of their standard errors, and its last contrast is never padding.
    A cell is a (slot, contrast) pair.
    """

    outcome: Array  # [slot, batch, study]
    row: Array  # [slot, batch, study] in the reporting model's table
    is_reported: Array  # [slot, batch, study]
    is_suspect: Array  # [slot, batch, study]
    known_correlation: Array  # [slot, slot, batch, study] NaN unless the data give it
    is_used: Array  # [slot, contrast, batch, study]
    z: Array  # [slot, contrast, batch, study] 0 unless reported
    terms: Array  # [slot, contrast, batch, study, term] the linear design's rows
    treatment: Array  # [cell, batch, study]
    baseline: Array  # [cell, batch, study]
    weight: Array  # [cell, batch, study] converts an effect to z
    between_overlap: Array  # [cell, cell, batch, study] × Σ is the between-study covariance
    within_overlap: Array  # [cell, cell, batch, study] × the correlation is the sampling covariance


class SelectionData(NamedTuple):
    """Every array of the selection factor that stays fixed during a fit."""

    reporting: ReportingModel
    groups: tuple[StudyGroup, ...]


class EffectParameters(NamedTuple):
    """The parameters that predict a study's results, in units of each outcome's scale."""

    coefficients: Array  # [batch, term, outcome]
    between: Array  # [batch, size, size] over outcomes, or if unstructured over basic contrasts
    within: Array  # [batch, outcome, outcome] correlations


class _Quadrature(NamedTuple):
    """Nodes for a slot's standardised differences. The common shift, last, has value 0."""

    nodes: Floats  # [contrast, node]
    # [moment of the shift, feature, node], for the features 1, ε and ε εᵀ
    moment_weights: Floats


def compute_log_selection_factor(
    data: SelectionData, effects: EffectParameters, parameters: Array, xp: Any = np
) -> Array:
    """Compute the log probability of the pattern of reporting, of shape (batch,).

    Parameters
    ----------
    data : SelectionData
        From `build_selection_data`.
    effects : EffectParameters
        The model's parameters.
    parameters : array, shape (batch, outcome + 2)
        The reporting parameters: see `ReportingModel`.
    xp : module
        Array namespace.
    """
    reporting = data.reporting
    log_odds = compute_reporting_log_odds(reporting, parameters)
    total = -(reporting.reported_counts * xp.logaddexp(0.0, -log_odds)).sum((1, 2, 3))
    omission = get_special_functions(xp).expit(-log_odds)
    for group in data.groups:
        by_band = omission[np.arange(len(omission))[:, None], group.outcome, group.row]
        mean, covariance = predict_statistics(group, effects, xp)
        log_probabilities = _compute_log_omission(
            group, mean, covariance, reporting.cuts, xp.moveaxis(by_band, -1, 1), xp
        )
        total = total + log_probabilities.sum(-1)
    return total


def compute_reporting_log_odds(reporting: ReportingModel, parameters: Array) -> Array:
    """Compute the log odds of reporting, of shape (batch, outcome, row, band).

    Parameters
    ----------
    reporting : ReportingModel
        The table.
    parameters : array, shape (batch, outcome + 2)
        The reporting parameters.
    """
    values = (parameters * reporting.is_free)[..., None, None]
    return (
        reporting.log_odds
        + values[:, :-SLOPE_COUNT]
        + values[:, -2:-1] * reporting.is_own_significant
        + values[:, -1:] * reporting.is_other_significant[:, None]
    )


def predict_statistics(
    group: StudyGroup, effects: EffectParameters, xp: Any = np
) -> tuple[Array, Array]:
    """Compute the joint normal distribution of each study's contrasts, reported or not.

    Parameters
    ----------
    group : StudyGroup
        The studies.
    effects : EffectParameters
        The model's parameters.
    xp : module
        Array namespace.

    Returns
    -------
    mean : array, shape (slot, contrast, batch, study)
    covariance : array, shape (slot, contrast, slot, contrast, batch, study)
        Padding has variance 1, and is independent of the rest.
    """
    slot_count, contrast_count = group.z.shape[:2]
    outcome_count = effects.coefficients.shape[-1]
    is_outcome = group.outcome[:, None, ..., None] == np.arange(outcome_count)
    mean = ((group.terms @ effects.coefficients) * is_outcome).sum(-1)

    def gather_pairs(matrices: Array, first: Array, second: Array) -> Array:
        size = matrices.shape[-1]
        rows = (np.arange(len(matrices))[:, None] * size + first) * size
        return matrices.reshape(-1)[rows[:, None] + second]

    def expand_slots(pairs: Array) -> Array:
        return xp.repeat(xp.repeat(pairs, contrast_count, 0), contrast_count, 1)

    within = gather_pairs(effects.within, group.outcome, group.outcome)
    within = xp.where(xp.isnan(group.known_correlation), within, group.known_correlation)
    if effects.between.shape[-1] == outcome_count:
        between = gather_pairs(effects.between, group.outcome, group.outcome)
        between = expand_slots(between) * group.between_overlap
    else:  # the reference has no random effect
        padded = xp.pad(effects.between, ((0, 0), (outcome_count, 0), (outcome_count, 0)))
        outcome = xp.repeat(group.outcome, contrast_count, 0)
        plus, minus = (arm * outcome_count + outcome for arm in (group.treatment, group.baseline))
        cross = gather_pairs(padded, plus, minus)
        between = gather_pairs(padded, plus, plus) + gather_pairs(padded, minus, minus)
        between = (between - cross - cross.swapaxes(0, 1)) * group.weight[:, None] * group.weight
    covariance = between + expand_slots(within) * group.within_overlap
    shape = slot_count, contrast_count
    return mean, covariance.reshape(*shape, *shape, *covariance.shape[2:])


def _compute_log_omission(
    group: StudyGroup, mean: Array, covariance: Array, cuts: Array, omission: Array, xp: Any
) -> Array:
    """Return the log probability that no suspect result is reported, [batch, study].

    `omission` [slot, band, batch, study] is 1 − w. Each slot in turn is eliminated from the normal
    distribution: a reported one at its value, a suspect one at its moments given its omission.
    """
    slot_count, contrast_count = group.z.shape[:2]
    observed = group.z
    if contrast_count > 1:  # every contrast but a slot's last becomes its difference from the last
        is_difference = (
            group.is_used * (np.arange(contrast_count) < contrast_count - 1)[:, None, None]
        )
        mean, observed = (each - is_difference * each[:, -1:] for each in (mean, observed))
        covariance = covariance - is_difference[:, :, None, None] * covariance[:, -1:]
        covariance = covariance - is_difference * covariance[:, :, :, -1:]
    cell_count = slot_count * contrast_count
    mean = mean.reshape(cell_count, *mean.shape[2:])
    covariance = covariance.reshape(cell_count, cell_count, *covariance.shape[4:])
    total = 0.0
    for slot in range(slot_count):
        columns = []
        for j in range(contrast_count):
            sd = xp.sqrt(xp.maximum(covariance[j, j], _MIN_VARIANCE))
            column = covariance[:, j] / sd
            covariance = covariance - column[:, None] * column
            mean = mean + column * (group.is_reported[slot] * (observed[slot, j] - mean[j]) / sd)
            columns.append(column)
        factor = xp.stack(columns, 1)  # [cell, contrast, batch, study] of a Cholesky factor
        own, rest = slice(contrast_count), slice(contrast_count, None)
        own_mean, mean, covariance = mean[own], mean[rest], covariance[rest, rest]
        is_suspect = group.is_suspect[slot]
        if xp is np and not is_suspect.any():
            continue
        probability, first, second = _integrate_slot(
            own_mean, factor[own], group.is_used[slot], cuts, omission[slot], len(mean) > 0, xp
        )
        total = total + is_suspect * xp.log(probability)
        if len(mean):
            gain = factor[rest] * is_suspect
            mean = mean + (gain * first).sum(1)
            spread = (gain[:, :, None] * (second - first[:, None] * first)).sum(1)
            covariance = covariance + (spread[:, None] * gain).sum(2)
    return total + xp.zeros(group.is_suspect.shape[1:])


def _integrate_slot(
    mean: Array,
    factor: Array,
    is_used: Array,
    cuts: Array,
    omission: Array,
    with_moments: bool,
    xp: Any,
) -> tuple[Array, Array, Array]:
    """Return the probability of omission, and the mean and second moments of ε given omission.

    The slot's values are `mean` + `factor` · ε, with standard normal ε.
    """
    contrast_count = len(mean)
    nodes, moment_weights = _build_quadrature(contrast_count)
    center, bounds = mean[-1:], cuts[:, None, None, None]
    if contrast_count > 1:
        values = mean[:, None] + (factor[:, :-1, None] * nodes[:-1, :, None, None]).sum(1)
        differences = values[:-1] * is_used[:-1, None]
        high, low = xp.maximum(differences.max(0), 0), xp.minimum(differences.min(0), 0)
        # The most significant contrast lies half of the range beyond the contrasts' mid-range.
        center = values[-1] + (high + low) / 2
        bounds = xp.sign(bounds) * xp.maximum(xp.abs(bounds) - (high - low) / 2, 0)
    u = (bounds - center) / xp.maximum(factor[-1, -1], _MIN_VARIANCE)  # [cut, node, batch, study]
    # Φ(u) is a step less a signed tail, which stays accurate on both sides.
    side = xp.where(u > 0, 1.0, -1.0)
    tails = side * get_special_functions(xp).erfc(side * u / np.sqrt(2)) / 2
    is_below, jumps = u <= 0, (omission[1:] - omission[:-1])[:, None]
    central = omission[0]
    for cut in range(len(cuts)):
        central = xp.where(is_below[cut], omission[cut + 1], central)
    moments = [central + (jumps * tails).sum(0)]
    if not with_moments:
        return xp.maximum(moments[0].mean(0), _MIN_PROBABILITY), None, None
    densities = jumps * xp.exp(-(u**2) / 2) / np.sqrt(2 * np.pi)
    moments += [densities.sum(0), moments[0] + (u * densities).sum(0)]
    features = xp.tensordot(moment_weights, xp.stack(moments), ((0, 2), (0, 1)))
    probability = xp.maximum(features[0], _MIN_PROBABILITY)
    first, second = features[1 : contrast_count + 1], features[contrast_count + 1 :]
    second = second.reshape(contrast_count, *first.shape)
    return probability, first / probability, second / probability


@cache
def _build_quadrature(contrast_count: int) -> _Quadrature:
    """Return equally weighted nodes whose mean is exactly 0 and whose covariance is exactly I."""
    dimension = contrast_count - 1
    node_count = {0: 1, 1: _THREE_ARM_NODE_COUNT}.get(dimension, _MULTI_ARM_NODE_COUNT)
    nodes = np.zeros((contrast_count, node_count))
    if dimension:
        # A Latin hypercube in the order of a Kronecker sequence, with the generalised golden ratio.
        node_count = max(node_count, 4 * dimension)
        roots = np.roots([1, *[0] * max(dimension - 2, 0), -1, -1])
        steps = np.r_[1 / node_count, roots.real.max() ** -np.arange(1.0, dimension)]
        ranks = ((np.arange(node_count) + 0.5) * steps[:, None] % 1).argsort(1).argsort(1)
        scores = get_special_functions(np).ndtri((ranks + 0.5) / node_count)
        scores = np.linalg.solve(np.linalg.cholesky(scores @ scores.T / node_count), scores)
        nodes = np.vstack([scores, np.zeros(node_count)])
    # The vector (1, ε) is `constant` + `linear` · shift.
    constant = np.vstack([np.ones(node_count), nodes])
    linear = np.eye(contrast_count + 1)[-1][:, None] * np.ones(node_count)
    cross = constant[:, None] * linear
    products = np.array(
        [constant[:, None] * constant, cross + cross.swapaxes(0, 1), linear[:, None] * linear]
    )
    second = products[:, 1:, 1:].reshape(len(products), -1, node_count)
    return _Quadrature(nodes, np.concatenate([products[:, 0], second], 1) / node_count)
