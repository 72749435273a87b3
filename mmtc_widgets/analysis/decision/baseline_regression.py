"""Effects under a regression on baseline risk, where the baseline is also their covariate."""

from collections.abc import Mapping

import numpy as np

from mmtc_widgets.array_types import Floats
from mmtc_widgets.model.settings import BASELINE_RISK
lazy from mmtc_widgets.inference.posterior import Posterior


def is_regressed_on_baseline(posterior: Posterior, outcome: int) -> bool:
    """Return whether an outcome's effects depend on the reference's baseline.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    outcome : int
        The outcome's index.
    """
    return any(
        covariate.is_baseline_risk and not np.isnan(covariate.values[:, outcome]).all()
        for covariate in posterior.design.covariates
    )


def get_chosen_baseline(posterior: Posterior, outcome: int) -> float | None:
    """Return the baseline that `at_covariates` has set, on the link scale; None if it is the mean.

    Parameters
    ----------
    posterior : Posterior
        A fit of a regression on baseline risk.
    outcome : int
        The outcome's index.
    """
    mean = float(posterior.design.covariates[-1].center[outcome, 0])
    value = posterior.covariate_values[BASELINE_RISK]
    if isinstance(value, Mapping):
        value = value.get(posterior.evidence.outcomes[outcome], mean)
    return None if value == mean else float(value)


def set_baseline_covariate(posterior: Posterior, baselines: Mapping[str, float]) -> Posterior:
    """Return the fit at some outcomes' baselines. The other outcomes keep their values.

    Parameters
    ----------
    posterior : Posterior
        A fit of a regression on baseline risk.
    baselines : mapping
        Values on the link scale, by outcome.
    """
    current = posterior.covariate_values[BASELINE_RISK]
    if not isinstance(current, Mapping):
        current = dict.fromkeys(posterior.evidence.outcomes, float(current))
    return posterior.at_covariates({BASELINE_RISK: {**current, **baselines}})


def draw_effects_at_baseline(
    posterior: Posterior, outcome: int, baseline: Floats
) -> tuple[Posterior, Floats]:
    """Evaluate each draw of the effects at the same draw of the baseline.

    Parameters
    ----------
    posterior : Posterior
        A fit of a regression on baseline risk.
    outcome : int
        The outcome's index.
    baseline : ndarray, shape (draw,)
        The reference's log odds, or its log rate or log hazard per unit of time.

    Returns
    -------
    posterior : Posterior
        The fit at the median baseline, which says what is estimable there.
    effects : ndarray, shape (draw, treatment)
        Against the reference.
    """
    design, median = posterior.design, float(np.median(baseline))
    view = set_baseline_covariate(posterior, {posterior.evidence.outcomes[outcome]: median})
    contrasts = design.build_slope_contrasts(len(design.columns) - 1)[:, outcome]
    slopes = posterior.coefficients[:, :, outcome] @ contrasts.T
    return view, view.draws("d")[:, :, outcome] + slopes * (baseline - median)[:, None]
