"""One effect as a function of one covariate, and the studies' own estimates of it."""

from collections.abc import Mapping
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.estimable import EffectIndex
from mmtc_widgets.analysis.reporting_bias.funnel import compute_funnel_points
from mmtc_widgets.analysis.summary import get_name_index, summarize_draws
from mmtc_widgets.array_types import Floats
from mmtc_widgets.network.messages import Message, Wording
lazy from mmtc_widgets.inference.posterior import Posterior
lazy from mmtc_widgets.network.covariate import Covariate

_LIMITS = ("lower", "median", "upper")
_MARGIN = 0.25  # of the studies' range, by which the line extends beyond each end of it
_STEPS_PER_MARGIN = 8


class CovariateRange(NamedTuple):
    """The values of a numeric covariate that the studies cover."""

    low: float
    high: float

    def extend(self) -> CovariateRange:
        """Return the wider range over which the line is drawn and its slider moves."""
        margin = _MARGIN * (self.high - self.low or 1)
        return CovariateRange(self.low - margin, self.high + margin)


def get_covariate(posterior: Posterior, name: str | None) -> Covariate:
    """Return one of a fit's covariates.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    name : str or None
        None is accepted only if the model has a single covariate.
    """
    require_covariates(posterior)
    covariates = posterior.design.covariates
    names = [each.name for each in covariates]
    if name is None and len(names) > 1:
        raise ValueError(f"Name one covariate: {', '.join(names)}.")
    return covariates[0 if name is None else get_name_index(name, names, "covariate")]


def require_covariates(posterior: Posterior) -> None:
    """Raise `ValueError` unless the fit is a meta-regression.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    """
    if not posterior.model.covariates:
        remedy = Wording("Fit one such as Model(covariates='year')", "Tick one under Design")
        raise ValueError(Message(t"This model has no covariates. {remedy}."))


def get_covariate_range(covariate: Covariate, outcome: int | None = None) -> CovariateRange | None:
    """Return the range of a numeric covariate over the studies, or None if none has a value.

    Parameters
    ----------
    covariate : Covariate
        The covariate.
    outcome : int, optional
        The outcome's index, on which a baseline depends.
    """
    values = covariate.values if outcome is None else covariate.values[:, outcome]
    values = values[~np.isnan(values)]
    return CovariateRange(float(values.min()), float(values.max())) if values.size else None


def get_current_value(posterior: Posterior, covariate: Covariate, outcome: int) -> float:
    """Return the value of a numeric covariate at which a fit's effects on one outcome hold.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    covariate : Covariate
        One of its numeric covariates.
    outcome : int
        The outcome's index.
    """
    value = posterior.covariate_values[covariate.name]
    if isinstance(value, Mapping):
        value = value.get(covariate.outcomes[outcome], covariate.center[outcome, 0])
    return float(value)


def compute_regression_rows(
    posterior: Posterior, covariate: Covariate, effect: EffectIndex, level: float
) -> pd.DataFrame:
    """Compute the rows of a bubble plot, on the log scale.

    Parameters
    ----------
    posterior : Posterior
        The fit. Its other covariates keep their current values.
    covariate : Covariate
        The covariate that varies.
    effect : EffectIndex
        The effect.
    level : float
        The intervals' probability.

    Returns
    -------
    DataFrame
        `kind` is "study" for a study's own estimate, "line" for the model's effect at `value`, and
        "current" for that at the value in use. A "line" row is NaN where it is not estimable.
    """
    studies = _compute_study_rows(posterior, covariate, effect, level)
    covered = None if covariate.levels else get_covariate_range(covariate, effect.outcome)
    if covariate.levels:
        values: list[str] | list[float] = list(covariate.levels)
        current = posterior.covariate_values[covariate.name]
        shares = current if isinstance(current, Mapping) else {current: 1}
        selected: list[str] | list[float] = [
            name for name in covariate.levels if shares.get(name) == 1
        ]
    elif covered is None:
        raise ValueError("No study has a reference arm on this outcome, so it has no baseline.")
    else:
        step_count = round(_STEPS_PER_MARGIN * (2 + 1 / _MARGIN))
        grid = np.linspace(*covered.extend(), step_count + 1)
        grid[[_STEPS_PER_MARGIN, -1 - _STEPS_PER_MARGIN]] = covered  # without rounding error
        values = np.unique(grid).tolist()
        selected = [get_current_value(posterior, covariate, effect.outcome)]
    all_values = [*values, *selected]
    line = pd.DataFrame(
        {
            "kind": ["line"] * len(values) + ["current"] * len(selected),
            "study": "",
            "value": all_values,
            **_summarize_effect_at(posterior, covariate, effect, all_values, level),
            "se": np.nan,
            "extrapolated": covered is not None
            and ~pd.Series(all_values).between(*covered).to_numpy(),
        }
    )
    return pd.concat([studies, line], ignore_index=True) if len(studies) else line


def compute_slope_draws(
    posterior: Posterior, covariate: Covariate, effect: EffectIndex
) -> Floats | None:
    """Return draws of the change in an effect per unit of a numeric covariate, if estimable.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    covariate : Covariate
        One of its numeric covariates.
    effect : EffectIndex
        The effect.
    """
    design = posterior.design
    column = [each.label for each in design.columns].index(covariate.name)
    contrasts = design.build_slope_contrasts(column)
    slope = posterior.estimate_contrasts(contrasts[effect.treatment] - contrasts[effect.comparator])
    return slope.draws[:, effect.outcome] if slope.is_estimable[effect.outcome] else None


def _summarize_effect_at(
    posterior: Posterior,
    covariate: Covariate,
    effect: EffectIndex,
    values: list[str | float],
    level: float,
) -> dict[str, Floats]:
    contrasts = [
        posterior.design.build_effect_contrasts(
            effect.comparator, {**posterior.covariate_values, covariate.name: value}
        )[effect.treatment]
        for value in values
    ]
    estimate = posterior.estimate_contrasts(np.array(contrasts))
    summary = summarize_draws(estimate.draws[..., effect.outcome], level)
    is_bounded = (estimate.is_estimable & ~estimate.is_unbounded)[:, effect.outcome]
    return {name: np.where(is_bounded, summary[name], np.nan) for name in _LIMITS}


def _compute_study_rows(
    posterior: Posterior, covariate: Covariate, effect: EffectIndex, level: float
) -> pd.DataFrame:
    evidence = posterior.evidence
    points = compute_funnel_points(
        posterior.network,
        evidence.outcomes[effect.outcome],
        evidence.treatments[effect.treatment],
        evidence.treatments[effect.comparator],
    )
    if covariate.is_baseline_risk:
        # An observed baseline shares its sampling error with the effect, which fakes a slope.
        by_study = np.median(posterior.compute_baselines()[..., effect.outcome], axis=0)
    else:
        by_study = covariate.values[:, effect.outcome]
    values = points["study"].map(dict(zip(evidence.studies, by_study.tolist(), strict=True)))
    half_width = NormalDist().inv_cdf((1 + level) / 2) * points["se"]
    return pd.DataFrame(
        {
            "kind": "study",
            "study": points["study"],
            "value": [covariate.levels[int(each)] for each in values]
            if covariate.levels
            else values,
            "lower": points["estimate"] - half_width,
            "median": points["estimate"],
            "upper": points["estimate"] + half_width,
            "se": points["se"],
            "extrapolated": False,
        }
    )
