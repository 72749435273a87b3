"""Rectangle probabilities of the Archimedean families, C(u) = ψ(φ(u₁) + … + φ(uₘ))."""

from abc import abstractmethod
from itertools import product
from typing import Any, override

import numpy as np

from mmtc_widgets.array_types import Array
from mmtc_widgets.model.arrays import (
    MIN_PROBABILITY,
    compute_log1mexp,
    compute_log_sum_exp,
    get_special_functions,
)
from mmtc_widgets.model.copulas.base import Exchangeable
from mmtc_widgets.model.copulas.intervals import POINT_WIDTH, compute_log_probability

_MAX_SCORE = 37.0  # 1 − Φ(score) underflows just above this
# The alternating sum over corners may cancel down to this fraction of its largest term.
_MAX_CANCELLATION = 1e-8
_GAUSS_NODES = (1 - 3**-0.5) / 2, (1 + 3**-0.5) / 2  # two-point Gauss–Legendre rule on (0, 1)


class Archimedean(Exchangeable):
    """A family with a generator φ, whose inverse ψ is completely monotone."""

    @abstractmethod
    def _compute_log_generator(self, log_u: Array, theta: Array, xp: Any) -> Array:
        """Compute log φ(u)."""

    @abstractmethod
    def _compute_log_derivative(
        self, log_t: Array, order: Array, max_order: int, theta: Array, xp: Any
    ) -> Array:
        """Compute log |ψ⁽ⁿ⁾(t)| for each n in `order`, from 0 to `max_order`."""

    @override
    def compute_log_mean_density(
        self, lower: Array, upper: Array, joined: Array, dependence: Array, xp: Any = np
    ) -> Array:
        # By inclusion and exclusion, each side takes a finite difference of ψ. Where a side is so
        # narrow that the difference would cancel, it integrates the next derivative instead. Both
        # need two evaluations, so a rectangle always needs one for each corner.
        theta, outcome_count = dependence, len(lower)
        lower, upper = (xp.where(joined, end, 0.0) for end in (lower, upper))
        is_point = upper - lower < POINT_WIDTH
        lower = xp.clip(lower, -_MAX_SCORE, _MAX_SCORE - 1)
        upper = xp.where(is_point, lower, xp.clip(upper, 1 - _MAX_SCORE, _MAX_SCORE))
        log_cdf = get_special_functions(xp).log_ndtr
        log_start = self._compute_log_generator(log_cdf(upper), theta, xp)
        log_end = self._compute_log_generator(log_cdf(lower), theta, xp)
        log_width = log_end + compute_log1mexp(xp.where(is_point, 1.0, log_end - log_start), xp)

        def differentiate(log_t: Array, order: Array) -> Array:
            return self._compute_log_derivative(
                log_t, xp.asarray(order), outcome_count + 1, theta, xp
            )

        def sum_joined(log_terms: Array) -> Array:
            return compute_log_sum_exp(xp.where(joined, log_terms, log_start.min(0) - 1e3), xp)

        log_t, joined_count = sum_joined(log_start), joined.sum(0)
        log_decay = differentiate(log_t, joined_count + 1) - differentiate(log_t, joined_count)
        log_threshold = 1 + np.log(_MAX_CANCELLATION) / outcome_count
        is_narrow = is_point | (log_width + log_decay < log_threshold)
        log_nodes = [
            xp.where(
                is_narrow & ~is_point, xp.logaddexp(log_start, np.log(node) + log_width), log_corner
            )
            for node, log_corner in zip(_GAUSS_NODES, (log_start, log_end), strict=True)
        ]
        log_side = compute_log_probability(lower, xp.where(is_point, lower + 1, upper), xp)
        log_weights = xp.where(
            is_point, -differentiate(log_start, 1), xp.where(is_narrow, log_width, 0.0) - log_side
        )
        log_weights = xp.where(joined, log_weights, 0.0) - np.log(2) * is_narrow

        corners = np.array(list(product((False, True), repeat=outcome_count)))
        corners = corners.reshape(*corners.shape, *[1] * (log_start.ndim - 1))
        log_corners = xp.where(corners, log_nodes[1], log_nodes[0])
        log_corners = xp.where(joined, log_corners, log_start.min(0) - 1e3)
        log_terms = differentiate(
            compute_log_sum_exp(xp.moveaxis(log_corners, 1, 0), xp), (is_narrow & joined).sum(0)
        )
        signs = 1 - 2 * ((corners & ~is_narrow).sum(1) % 2)
        # The first corner's term is the largest. expm1 keeps the precision of terms close to it.
        total = (signs * xp.expm1(log_terms - log_terms[0])).sum(0) + signs.sum(0)
        log_total = log_terms[0] + xp.log(xp.maximum(total, MIN_PROBABILITY))
        return xp.where(joined_count > 1, log_total + log_weights.sum(0), 0.0)
