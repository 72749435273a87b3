"""Egger's test of whether small studies report different effects from large ones."""

from typing import NamedTuple

import numpy as np
import pandas as pd
lazy from scipy import optimize, special

from mmtc_widgets.analysis.reporting_bias.funnel import COMPARISON_COLUMNS
from mmtc_widgets.array_types import Floats

MIN_STUDY_COUNT = 3  # a line fits two points exactly
RECOMMENDED_STUDY_COUNT = 10
_MIN_RELATIVE_SE_RANGE = 1e-8  # equal standard errors determine no slope
_MIN_SUM_OF_SQUARES = 1e-20  # a perfect fit has no t statistic
_RELATIVE_SD_TOLERANCE = 1e-5
_COLUMNS = ["studies", "slope", "z", "p", "slope_classical", "t", "p_classical", "limit"]


class _Regression(NamedTuple):
    intercept: float
    slope: float
    slope_precision: float
    residual_sum_of_squares: float


def run_egger_tests(points: pd.DataFrame, *, adjusted: bool = False) -> pd.DataFrame:
    """Run both forms of the test on each comparison with three studies or more.

    Parameters
    ----------
    points : DataFrame
        Rows of `compute_funnel_points`. Hidden ones are ignored.
    adjusted : bool
        Whether to run one test per outcome, on the comparison-adjusted estimates.

    Returns
    -------
    DataFrame
        `slope`, `z` and `p` come from a random-effects (REML) regression of the estimate on its
        standard error, as in Liu et al. `slope_classical`, `t` and `p_classical` come from Egger's
        weighted regression, whose intercept `limit` is the effect in a study of infinite size.
    """
    keys = ["outcome"] if adjusted else COMPARISON_COLUMNS
    points = points[~points["hidden"]]
    if adjusted:
        # A comparison's only study has an adjusted estimate of 0 whatever it found.
        points = points[points.duplicated(COMPARISON_COLUMNS, keep=False)]
    rows = []
    for names, group in points.groupby(keys, sort=False):
        y, se = group["adjusted" if adjusted else "estimate"].to_numpy(), group["se"].to_numpy()
        if len(y) >= MIN_STUDY_COUNT and np.ptp(se) > _MIN_RELATIVE_SE_RANGE * se.max():
            rows.append((*names, len(y), *_run_reml_test(y, se), *_run_classical_test(y, se)))
    return pd.DataFrame(rows, columns=[*keys, *_COLUMNS])


def _regress_on_se(y: Floats, se: Floats, variance: Floats) -> _Regression:
    weights = 1 / variance
    mean_se, mean_y = weights @ se / weights.sum(), weights @ y / weights.sum()
    precision = weights @ (se - mean_se) ** 2
    slope = weights @ ((se - mean_se) * y) / precision
    intercept = mean_y - slope * mean_se
    return _Regression(intercept, slope, precision, weights @ (y - intercept - slope * se) ** 2)


def _run_reml_test(y: Floats, se: Floats) -> tuple[float, float, float]:
    """Return the slope, z and p."""

    def compute_restricted_deviance(sd: float) -> float:
        variance = se**2 + sd**2
        fit = _regress_on_se(y, se, variance)
        log_determinant = np.log(variance).sum() + np.log(
            fit.slope_precision * (1 / variance).sum()
        )
        return float(log_determinant + fit.residual_sum_of_squares)

    max_sd = 2 * np.ptp(y) + se.min()
    optimum = optimize.minimize_scalar(
        compute_restricted_deviance,
        bounds=(0, max_sd),
        options={"xatol": _RELATIVE_SD_TOLERANCE * max_sd},
    )
    sd = min(0.0, float(optimum.x), key=compute_restricted_deviance)
    fit = _regress_on_se(y, se, se**2 + sd**2)
    z = fit.slope * np.sqrt(fit.slope_precision)
    return fit.slope, z, 2 * special.ndtr(-abs(z))


def _run_classical_test(y: Floats, se: Floats) -> tuple[float, float, float, float]:
    """Return the slope, t, p and the intercept."""
    fit, df, t = _regress_on_se(y, se, se**2), len(y) - 2, np.nan
    if fit.residual_sum_of_squares > _MIN_SUM_OF_SQUARES:
        t = fit.slope * np.sqrt(fit.slope_precision * df / fit.residual_sum_of_squares)
    return fit.slope, t, 2 * special.stdtr(df, -abs(t)), fit.intercept
