"""Probabilities of rectangles under a multivariate normal distribution with unit variances.

Both methods condition on one outcome at a time, least probable side first. Each returns the log
of the rectangle's probability divided by the product of its sides' probabilities; a side that is a
point contributes densities in place of probabilities. Outcomes run along the first axis.
"""

from typing import Any, NamedTuple

import numpy as np

from mmtc_widgets.array_types import Array, Floats
from mmtc_widgets.model.arrays import compute_log_sum_exp
from mmtc_widgets.model.copulas.intervals import (
    POINT_WIDTH,
    build_quadrature_rule,
    clip_scores,
    compute_log_probability,
    interpolate_score,
)

# Moment matching is used while no side leaves more than this variance in a later outcome's score,
# relative to that outcome's conditional variance. Its error grows with the 1.5th power of this.
_MAX_VARIANCE_RATIO = 0.03
_MIN_VARIANCE = 1e-12
_MAX_BATCH_VALUES = 500_000  # rectangles × nodes in one NumPy batch


class _Rectangles(NamedTuple):
    """Sides, shape (outcome, rectangle), and correlations, shape (outcome, outcome, rectangle)."""

    lower: Array
    upper: Array
    is_point: Array
    correlation: Array


def compute_log_ratio(
    lower: Array, upper: Array, joined: Array, correlation: Array, xp: Any = np
) -> Array:
    """Compute the log of each rectangle's probability over the product of its sides'.

    Parameters
    ----------
    lower, upper : array, shape (outcome, ...)
        The ends of each side, as normal scores. They may be infinite, or equal.
    joined : array of bool, shape (outcome, ...)
        The outcomes that take part.
    correlation : array, shape (outcome, outcome, ...)
        Correlation matrices.
    xp : module
        Array namespace. NumPy skips the quadrature where moment matching is accurate.

    Returns
    -------
    array, shape (...)
    """
    shape = np.broadcast_shapes(*(np.shape(x)[1:] for x in (lower, upper, joined, correlation[0])))
    is_unbroadcast = np.shape(lower)[1:] == np.shape(correlation)[2:] == shape
    if xp is np and is_unbroadcast and np.all(joined) and np.array_equal(lower, upper):
        return _compute_log_density(clip_scores(lower, np), correlation)
    rectangles, log_sides = _sort_sides(lower, upper, joined, correlation, shape, xp)
    if xp is not np:
        return (_integrate_sequentially(rectangles, xp) - log_sides).reshape(shape)
    log_probability, variance_ratio = _match_moments(rectangles)
    coarse = np.flatnonzero(variance_ratio > _MAX_VARIANCE_RATIO)
    if not len(coarse):  # the rule for many outcomes takes a second to import
        return (log_probability - log_sides).reshape(shape)
    batch_size = _MAX_BATCH_VALUES // len(build_quadrature_rule(max(len(lower) - 1, 1)).log_weights)
    for start in range(0, len(coarse), batch_size):
        batch = coarse[start : start + batch_size]
        selected = _Rectangles(*(field[..., batch] for field in rectangles))
        log_probability[batch] = _integrate_sequentially(selected, np)
    return (log_probability - log_sides).reshape(shape)


def _compute_log_density(scores: Array, covariance: Array) -> Array:
    """Compute the ratio where every side is a point, which needs neither an order nor a tail."""
    log_density = (scores**2).sum(0) / 2
    while len(scores):
        variance = np.maximum(covariance[0, 0], _MIN_VARIANCE)
        log_density = log_density - (np.log(variance) + scores[0] ** 2 / variance) / 2
        slopes = covariance[1:, 0] / variance
        scores = scores[1:] - slopes * scores[0]
        covariance = covariance[1:, 1:] - slopes[:, None] * covariance[0, 1:]
    return log_density


def _sort_sides(
    lower: Array, upper: Array, joined: Array, correlation: Array, shape: tuple[int, ...], xp: Any
) -> tuple[_Rectangles, Array]:
    """Flatten the rectangles and order their sides. Also sum the sides' log probabilities."""

    def flatten(rows: Array) -> Array:
        return xp.stack([xp.broadcast_to(row, shape).reshape(-1) for row in rows])

    # An outcome that takes no part becomes an independent point at 0.
    joined = flatten(joined)
    lower, upper = (xp.where(joined, clip_scores(flatten(x), xp), 0.0) for x in (lower, upper))
    correlation = xp.where(
        joined[:, None] & joined[None],
        xp.stack([flatten(row) for row in correlation]),
        np.eye(len(lower))[..., None],
    )
    is_point = upper - lower < POINT_WIDTH
    log_sides = _compute_log_side(lower, upper, is_point, 1.0, xp)
    order = xp.argsort(xp.where(is_point, -xp.inf, log_sides), axis=0)
    sides = (xp.take_along_axis(x, order, 0) for x in (lower, upper, is_point))
    correlation = correlation[order[:, None], order[None], np.arange(order.shape[1])]
    return _Rectangles(*sides, correlation), log_sides.sum(0)  # type: ignore[call-arg]


def _compute_log_side(lower: Array, upper: Array, is_point: Array, sd: Array, xp: Any) -> Array:
    """Compute a standardised side's log probability, or its log density if it is a point."""
    log_probability = compute_log_probability(lower, xp.where(is_point, lower + 1, upper), xp)
    return xp.where(is_point, _compute_log_pdf(lower) - xp.log(sd), log_probability)


def _compute_log_pdf(score: Array) -> Array:
    return -(score**2 + np.log(2 * np.pi)) / 2


def _integrate_sequentially(rectangles: _Rectangles, xp: Any) -> Array:
    """Compute log probabilities by Genz's (1992) separation of variables, on fixed nodes."""
    lower, upper, is_point, covariance = rectangles
    outcome_count = len(lower)
    rule = build_quadrature_rule(max(outcome_count - 1, 1))
    means = xp.zeros((outcome_count, 1, 1))  # [remaining outcome, node, rectangle]
    log_terms = rule.log_weights[:, None]
    for index in range(outcome_count):
        sd = xp.sqrt(xp.maximum(covariance[0, 0], _MIN_VARIANCE))
        start, end = (lower[index] - means[0]) / sd, (upper[index] - means[0]) / sd
        log_terms = log_terms + _compute_log_side(start, end, is_point[index], sd, xp)
        if index < outcome_count - 1:
            score = interpolate_score(start, end, rule.nodes[index][:, None], xp)
            loadings = covariance[1:, 0] / sd
            means = means[1:] + loadings[:, None] * score
            covariance = covariance[1:, 1:] - loadings[:, None] * loadings[None]
    return compute_log_sum_exp(log_terms, xp)


def _match_moments(rectangles: _Rectangles) -> tuple[Floats, Floats]:
    """Approximate log probabilities by the method of Mendell and Elston (1974).

    Also return the variance ratio that `_MAX_VARIANCE_RATIO` bounds.
    """
    lower, upper, is_point, covariance = rectangles
    given_scores = covariance  # the covariance if every earlier side were a point
    means = np.zeros_like(lower)
    log_probability, variance_ratio = np.zeros((2, lower.shape[1]))
    for index in range(len(lower)):
        variance = np.maximum(covariance[0, 0], _MIN_VARIANCE)
        point_variance = np.maximum(given_scores[0, 0], _MIN_VARIANCE)
        variance_ratio = np.maximum(variance_ratio, variance / point_variance - 1)
        sd = np.sqrt(variance)
        start, end = (lower[index] - means[0]) / sd, (upper[index] - means[0]) / sd
        log_side = _compute_log_side(start, end, is_point[index], sd, np)
        log_probability += log_side
        if index < len(lower) - 1:
            side_mean, side_variance = _compute_truncated_moments(start, end, log_side)
            loadings = covariance[1:, 0] / sd
            means = means[1:] + loadings * side_mean
            covariance = covariance[1:, 1:] - loadings[:, None] * loadings * (1 - side_variance)
            column = given_scores[1:, 0]
            given_scores = given_scores[1:, 1:] - column[:, None] * column / point_variance
    return log_probability, variance_ratio


def _compute_truncated_moments(
    lower: Floats, upper: Floats, log_probability: Floats
) -> tuple[Floats, Floats]:
    """Compute the mean and variance of a standard normal variable within an interval."""
    at_lower, at_upper = (np.exp(_compute_log_pdf(x) - log_probability) for x in (lower, upper))
    mean = np.clip(at_lower - at_upper, lower, upper)
    variance = 1 + lower * at_lower - upper * at_upper - mean**2
    # The bounds hold exactly, and remove the rounding error of a narrow interval.
    return mean, np.clip(variance, 0, np.minimum((upper - lower) ** 2 / 12, 1))
