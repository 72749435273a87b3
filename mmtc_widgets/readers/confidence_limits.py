"""The scale of confidence limits, and the standard errors that they imply."""

from collections.abc import Sequence
from math import log
from statistics import NormalDist, fmean
from typing import Literal

type LimitScale = Literal["additive", "exponentiated", "ratio"]

# Rounding alone puts an estimate off the centre of its interval by about this share of the width.
_ROUNDING_OFFSET = 0.02


def classify_limits(
    estimates: Sequence[float | None],
    lower_limits: Sequence[float | None],
    upper_limits: Sequence[float | None],
) -> LimitScale | None:
    """Find the scale on which the estimates lie at the centres of their intervals.

    Parameters
    ----------
    estimates, lower_limits, upper_limits : sequence of float or None
        One value per row.

    Returns
    -------
    {"additive", "exponentiated", "ratio"} or None
        "exponentiated" means log ratios with the limits of the ratios, and "ratio" means ratios
        with their limits. None if no row has an estimate and an interval.
    """
    rows = [
        (estimate, lower, upper)
        for estimate, lower, upper in zip(estimates, lower_limits, upper_limits, strict=True)
        if estimate is not None and lower is not None and upper is not None and lower < upper
    ]
    if not rows:
        return None
    # The factor of 2 requires another scale to fit clearly better than the additive one.
    additive_offset = fmean(_compute_offset(*row) for row in rows)
    offsets: dict[LimitScale, float] = {"additive": additive_offset / 2}
    if additive_offset > _ROUNDING_OFFSET and all(lower > 0 for _, lower, _ in rows):
        log_rows = [(estimate, log(lower), log(upper)) for estimate, lower, upper in rows]
        offsets["exponentiated"] = fmean(_compute_offset(*row) for row in log_rows)
        if all(estimate > 0 for estimate, _, _ in rows):
            offsets["ratio"] = fmean(_compute_offset(log(e), a, b) for e, a, b in log_rows)
    return min(offsets, key=lambda scale: offsets[scale])


def compute_standard_error(lower: float, upper: float, level: float) -> float:
    """Compute the standard error of a normal confidence interval.

    Parameters
    ----------
    lower, upper : float
        The limits, on the additive scale.
    level : float
        The confidence level, such as 0.95.
    """
    return (upper - lower) / (2 * NormalDist().inv_cdf((1 + level) / 2))


def _compute_offset(estimate: float, lower: float, upper: float) -> float:
    """Return an estimate's distance from the centre of its interval, in widths, up to 10."""
    return min(abs(estimate - (lower + upper) / 2) / ((upper - lower) or 1), 10.0)
