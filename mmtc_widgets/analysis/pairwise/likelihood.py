"""The likelihood of a comparison's mean effect and between-study SD.

Each study's baseline and true effect are integrated out: in closed form under the normal margin,
and by quadrature of the counts' own likelihood otherwise, so that sparse data need no correction.
"""

import numpy as np
lazy from scipy import interpolate

from mmtc_widgets.analysis.pairwise.comparisons import Comparison
from mmtc_widgets.analysis.pairwise.quadrature import integrate_densities
from mmtc_widgets.array_types import Floats, Indices
from mmtc_widgets.model import Model
from mmtc_widgets.model.margins import RowMargins, build_margins, get_baseline_sds

# A first grid spans this many SDs of the normal approximation on each side, with this many nodes.
_GRID_HALF_WIDTH, _NODE_COUNT = 6.5, 15
# A count's log likelihood bends over about one log unit, whatever the study's size, and is nearly
# linear further out. So the knots start 0.125 apart at the study's estimate, and reach ±29.
_KNOT_UNIT, _KNOT_STEP, _KNOTS_PER_SIDE = 0.5, 0.25, 19
_KNOTS = _KNOT_UNIT * np.sinh(_KNOT_STEP * np.arange(-_KNOTS_PER_SIDE, _KNOTS_PER_SIDE + 1))
_UNINFORMATIVE_VARIANCE = 1e3  # stands in for a likelihood that is nearly flat


class ComparisonLikelihood:
    """The likelihood of a comparison's studies, up to a constant.

    Parameters
    ----------
    comparison : Comparison
        The studies.
    model : Model
        The resolved model, for its margins and its prior on the studies' baselines.

    Attributes
    ----------
    estimates, variances : ndarray, shape (study,)
        A normal approximation to each study's likelihood, exact under the normal margin.
    is_flat : bool
        Whether every study has no events in either arm, or only events.
    is_unbounded : bool
        Whether the likelihood keeps rising as the effect goes to infinity on one side.
    """

    def __init__(self, comparison: Comparison, model: Model) -> None:
        treated, control = (
            build_margins(arm, model) for arm in (comparison.treated, comparison.control)
        )
        baseline_sd = get_baseline_sds(comparison.treated, model) * comparison.scale
        treated_side, control_side = treated.get_boundary_side(), control.get_boundary_side()
        direction = treated_side - control_side
        is_interior = (treated_side == 0) & (control_side == 0)
        is_bounded = is_interior.any() or direction.min() < 0 < direction.max()
        self.is_flat = not (is_interior.any() or direction.any())
        self.is_unbounded = not (is_bounded or self.is_flat)

        first, second = treated.estimate_site(), control.estimate_site()
        self._is_count = is_count = treated.is_discrete
        # The arms' average has a prior, and its error is correlated with the contrast's.
        variance = first.variance + second.variance
        covariance = np.where(is_count, 0, (first.variance - second.variance) / 2)
        slope = covariance / (baseline_sd**2 + variance / 4)
        self.estimates: Floats = first.y - second.y - slope * (first.y + second.y) / 2
        self.variances: Floats = np.where(
            is_interior | (direction != 0), variance - slope * covariance, _UNINFORMATIVE_VARIANCE
        )
        if is_count.any():
            effects = self.estimates[is_count] + _KNOTS[:, None]
            arms = treated.select_rows(is_count), control.select_rows(is_count)
            self._curves = _Splines(_integrate_baselines(*arms, baseline_sd[is_count], effects))

    def compute_log_likelihood(self, effect: Floats, sd: Floats) -> Floats:
        """Compute the log likelihood at pairs of values.

        Parameters
        ----------
        effect, sd : ndarray
            The mean effects and the between-study SDs, in the outcome's unit. They broadcast.
        """
        shape = np.broadcast_shapes(effect.shape, sd.shape)
        is_normal = ~self._is_count
        variance = self.variances[is_normal] + sd[..., None] ** 2
        squares = (self.estimates[is_normal] - effect[..., None]) ** 2 / variance
        total: Floats = -(squares + np.log(variance)).sum(-1) / 2
        if self._is_count.any():
            effect, sd = (np.broadcast_to(each, shape).ravel() for each in (effect, sd))
            total = total + self._integrate_true_effects(effect, sd).reshape(shape)
        return total

    def _integrate_true_effects(self, effect: Floats, sd: Floats) -> Floats:
        """Sum the count studies' log likelihoods over true effects, effect + sd × score."""
        estimates, variances = self.estimates[self._is_count], self.variances[self._is_count]
        study = np.repeat(np.arange(len(estimates)), len(effect))
        offset, sd = (effect - estimates[:, None]).ravel(), np.tile(sd, len(estimates))
        total_variance = variances[study] + sd**2
        centre = -sd * offset / total_variance
        half_width = _GRID_HALF_WIDTH * np.sqrt(variances[study] / total_variance)

        def compute_log_density(score: Floats, items: Indices) -> Floats:
            distance = offset[items] + sd[items] * score
            return self._curves.evaluate(distance, study[items]) - score**2 / 2

        log_integrals = integrate_densities(
            compute_log_density, centre - half_width, centre + half_width, _NODE_COUNT
        )
        return np.asarray(log_integrals.reshape(len(estimates), -1).sum(0))


def _integrate_baselines(
    treated: RowMargins, control: RowMargins, baseline_sd: Floats, effects: Floats
) -> Floats:
    """Return each study's log likelihood at its true `effects`, of shape (knot, study)."""
    # As in the network model, the baseline is the arms' average, without a 0% or 100% arm.
    direction = np.abs(treated.get_boundary_side()) - np.abs(control.get_boundary_side())
    treated_shift = effects * (1 + direction) / 2
    control_shift = treated_shift - effects
    first, second = treated.estimate_site(), control.estimate_site()
    precision = 1 / first.variance + 1 / second.variance + 1 / baseline_sd**2
    centre = (first.y - treated_shift) / first.variance
    centre = (centre + (second.y - control_shift) / second.variance) / precision
    half_width = _GRID_HALF_WIDTH / np.sqrt(precision)

    def compute_log_density(baseline: Floats, items: Indices) -> Floats:
        knot, study = np.divmod(items, len(baseline_sd))
        total: Floats = -((baseline / baseline_sd[study]) ** 2) / 2
        for arm, shift in ((treated, treated_shift), (control, control_shift)):
            total += arm.select_rows(study).compute_log_density(baseline + shift[knot, study])
        return total

    low, high = (centre - half_width).ravel(), (centre + half_width).ravel()
    log_likelihood = integrate_densities(compute_log_density, low, high, 2 * _NODE_COUNT)
    return log_likelihood.reshape(effects.shape)


class _Splines:
    """A cubic spline for each study over `_KNOTS`, continued by lines that do not rise."""

    def __init__(self, values: Floats) -> None:
        values = values - values.max(0)
        spline = interpolate.CubicSpline(_KNOTS, values)
        # [power, piece, study], with a linear piece before the first knot and after the last.
        coefficients = np.pad(spline.c, ((0, 0), (1, 1), (0, 0)))
        first_slope, last_slope = spline(_KNOTS[[0, -1]], 1)
        coefficients[2:, 0] = np.maximum(first_slope, 0), values[0]
        coefficients[2:, -1] = np.minimum(last_slope, 0), values[-1]
        self._origins = np.concatenate([_KNOTS[:1], _KNOTS])
        self._coefficients = coefficients.swapaxes(1, 2).reshape(len(coefficients), -1)

    def evaluate(self, x: Floats, study: Indices) -> Floats:
        position = np.arcsinh(x / _KNOT_UNIT) / _KNOT_STEP + (_KNOTS_PER_SIDE + 1)
        piece = position.clip(0, len(_KNOTS)).astype(np.intp)
        distance, index = x - self._origins[piece], piece + study * len(self._origins)
        value: Floats = self._coefficients[0][index]
        for coefficient in self._coefficients[1:]:
            value = value * distance + coefficient[index]
        return value
