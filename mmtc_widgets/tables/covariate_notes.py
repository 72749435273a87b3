"""The values of the covariates at which a result holds, in words."""

from collections.abc import Mapping
from typing import Any, Protocol

import numpy as np
lazy from scipy import special

from mmtc_widgets.model.settings import BASELINE_RISK, Model
from mmtc_widgets.network import Network
from mmtc_widgets.network.covariate import Covariate, CovariateValue
from mmtc_widgets.network.evidence import Evidence

_BASELINE_NAMES = {
    "log_odds": "baseline risk",
    "log_rate": "baseline log rate",
    "log_hazard": "baseline log hazard",
}


class Conditioned(Protocol):
    """The attributes of a `Posterior` that say at which covariate values its effects hold."""

    @property
    def network(self) -> Network:
        """The fitted network."""

    @property
    def model(self) -> Model:
        """The fitted model."""

    @property
    def evidence(self) -> Evidence:
        """The fitted rows, with their covariates."""

    @property
    def covariate_values(self) -> dict[str, CovariateValue]:
        """Each covariate's current value."""


def get_covariate_label(name: str, measure: str = "log_odds") -> str:
    """Return a covariate's name as a reader sees it.

    Parameters
    ----------
    name : str
        A study column, or "baseline_risk".
    measure : str
        The outcome's key in `MEASURES`, which decides what its baseline is.
    """
    if name != BASELINE_RISK:
        return name
    return _BASELINE_NAMES.get(measure, "baseline mean")


def list_covariate_labels(model: Model, network: Network) -> list[str]:
    """Return the labels of a model's covariates, with one for each kind of baseline.

    Parameters
    ----------
    model : Model
        The model.
    network : Network
        The data, whose measures decide what the baselines are.
    """
    labels = (
        get_covariate_label(name, measure)
        for name in model.covariates
        for measure in network.measures.values()
    )
    return list(dict.fromkeys(labels))


def format_covariate_value(name: str, value: float, measure: str = "") -> str:
    """Format a numeric covariate's value. Baseline log odds are shown as a risk.

    Parameters
    ----------
    name : str
        A study column, or "baseline_risk".
    value : float
        The value; for "baseline_risk", on the link scale.
    measure : str
        The outcome's key in `MEASURES`.
    """
    if name == BASELINE_RISK and measure == "log_odds":
        return f"{100 * special.expit(value):.3g}%"
    # Years and counts keep all of their integer digits.
    text = f"{value:.1f}".removesuffix(".0") if abs(value) >= 10 else f"{value:.3g}"
    return text.replace("-", "−")


def get_changed_covariates(posterior: Conditioned) -> dict[str, Any]:
    """Return the covariates' values that are not their means, as `at_covariates` takes them.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    """
    if not posterior.model.covariates:
        return {}
    values = posterior.covariate_values
    return {
        each.name: values[each.name]
        for each in posterior.evidence.covariates
        if values[each.name] != each.mean
    }


def find_extrapolated_covariates(posterior: Conditioned) -> list[Covariate]:
    """Return the covariates whose current values lie outside the range of the studies.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    """
    changed = get_changed_covariates(posterior)
    covariates = posterior.evidence.covariates if changed else ()
    return [
        each
        for each in covariates
        if each.name in changed and not each.contains(changed[each.name])
    ]


def describe_covariates(posterior: Conditioned) -> list[str]:
    """Return sentences on the values at which a fit's effects hold, and on any extrapolation.

    Parameters
    ----------
    posterior : Posterior
        The fit. Without covariates, there are no sentences.
    """
    if not posterior.model.covariates:
        return []
    changed = get_changed_covariates(posterior)
    parts = [
        _describe_value(posterior, each, is_mean=each.name not in changed)
        for each in posterior.evidence.covariates
    ]
    notes = [f"Effects are at {'; '.join(parts)}."]
    if extrapolated := find_extrapolated_covariates(posterior):
        ranges = "; ".join(_describe_range(posterior, each) for each in extrapolated)
        notes.append(f"This is an extrapolation: the studies cover {ranges}.")
    elif treatments := _find_extrapolated_treatments(posterior):
        notes.append(
            "Each treatment has its own slope, which is extrapolated beyond its own studies for "
            f"{', '.join(map(posterior.network.labels.format_treatment, treatments))}."
        )
    return notes


def _describe_value(posterior: Conditioned, covariate: Covariate, *, is_mean: bool) -> str:
    name = covariate.name
    value: Any = posterior.covariate_values[name]
    if covariate.levels:
        if is_mean:
            return f"the studies' mix of {name}"
        shares = value if isinstance(value, Mapping) else {value: 1}
        levels = [
            level if share == 1 else f"{share:.0%} {level}"
            for level, share in shares.items()
            if share
        ]
        return f"{name} {', '.join(levels)}"
    suffix = " (the studies' mean)" * is_mean
    if not covariate.is_baseline_risk:
        return f"{name} {format_covariate_value(name, value)}{suffix}"
    evidence = posterior.evidence
    by_outcome = value if isinstance(value, Mapping) else dict.fromkeys(evidence.outcomes, value)
    parts = [
        f"{get_covariate_label(name, measure)} "
        + format_covariate_value(name, by_outcome[outcome], measure)
        + f" on {posterior.network.labels.format_outcome(outcome)}" * (len(evidence.outcomes) > 1)
        for outcome, measure in zip(evidence.outcomes, evidence.measures, strict=True)
        if outcome in by_outcome
    ]
    return ", ".join(parts) + suffix


def _describe_range(posterior: Conditioned, covariate: Covariate) -> str:
    evidence, name = posterior.evidence, covariate.name

    def format_range(values: Any, measure: str = "") -> str:
        ends = np.nanmin(values), np.nanmax(values)
        limits = " to ".join(format_covariate_value(name, end, measure) for end in ends)
        return f"{get_covariate_label(name, measure)} {limits}"

    if not covariate.is_baseline_risk:
        return format_range(covariate.values)
    return ", ".join(
        format_range(values, measure)
        + f" on {posterior.network.labels.format_outcome(outcome)}" * (len(evidence.outcomes) > 1)
        for outcome, measure, values in zip(
            evidence.outcomes, evidence.measures, covariate.values.T, strict=True
        )
        if not np.isnan(values).all()
    )


def _find_extrapolated_treatments(posterior: Conditioned) -> list[str]:
    """Return the treatments whose own slope is used outside the range of their own studies."""
    evidence = posterior.evidence
    if posterior.model.slopes == "shared":
        return []
    is_outside = np.zeros(len(evidence.treatments), bool)
    for covariate in posterior.evidence.covariates:
        if covariate.levels:
            continue
        value = posterior.covariate_values[covariate.name]
        by_outcome = np.array(
            [
                value.get(o, np.nan) if isinstance(value, Mapping) else value
                for o in evidence.outcomes
            ]
        )
        distance = covariate.values[evidence.study, evidence.outcome] - by_outcome[evidence.outcome]
        for treatment in np.unique(evidence.treatment[evidence.treatment > 0]):
            own = distance[(evidence.treatment == treatment) & ~np.isnan(distance)]
            is_outside[treatment] |= len(own) > 0 and (own.min() > 0 or own.max() < 0)
    return [name for name, flag in zip(evidence.treatments, is_outside, strict=True) if flag]
