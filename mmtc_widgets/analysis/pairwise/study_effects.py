"""One comparison's studies, beside their pooled estimate and the network's."""

import math
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
lazy from scipy import special

from mmtc_widgets.analysis.effects.basis import IMAGINED_SUFFIX
from mmtc_widgets.analysis.effects.relative import compute_effects
from mmtc_widgets.analysis.pairwise.comparisons import select_comparisons
from mmtc_widgets.analysis.pairwise.pooling import EFFECT_COLUMNS, pool_comparison
from mmtc_widgets.analysis.summary import compute_probabilities
from mmtc_widgets.model import Model
from mmtc_widgets.network import Network, Result
lazy from mmtc_widgets.inference.posterior import Posterior

type _Row = dict[str, Any]

_COLUMNS = [
    *("source", "study", "treatment_result", "comparator_result", *EFFECT_COLUMNS, "weight"),
    *("tau", "i_squared", "outcome", "treatment", "comparator", "basis", "unbounded"),
]


def compute_study_effects(
    posterior: Posterior, treatment: str, comparator: str, outcome: str, level: float
) -> pd.DataFrame:
    """Return a row for each direct study, one for their pooled estimate and one for the network's.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    treatment, comparator : str
        Two different treatments.
    outcome : str
        The outcome.
    level : float
        The intervals' probability.
    """
    effects = compute_effects(posterior, comparator, outcome=outcome, level=level)
    (network_row,) = effects[effects["treatment"] == treatment].to_dict("records")
    if network_row["basis"] != "none":
        arms = [posterior.evidence.treatments.index(name) for name in (comparator, treatment)]
        index = posterior.evidence.outcomes.index(outcome)
        variance = posterior.compute_contrast_covariance(arms)[:, index, index]
        network_row["tau"] = float(np.sqrt(np.median(variance)))
    direct_rows = _compute_direct_rows(
        posterior.network, posterior.model, treatment, comparator, outcome, level
    )
    labels = dict.fromkeys(["study", "treatment_result", "comparator_result"], "")
    rows: list[dict[Any, Any]] = [*direct_rows, {**network_row, "source": "network"}]
    return pd.DataFrame([{**labels, **row} for row in rows], columns=_COLUMNS)


@lru_cache(maxsize=32)  # the same for each batch of a live fit
def _compute_direct_rows(
    network: Network, model: Model, treatment: str, comparator: str, outcome: str, level: float
) -> tuple[_Row, ...]:
    (comparison,) = select_comparisons(network, model, treatment, comparator, [outcome])
    pooled = pool_comparison(comparison, network, model, level)
    # A model with a continuity correction pools these studies' corrected estimates.
    is_missing = comparison.is_uninformative & (model.corrected is False)
    estimates = np.where(is_missing, np.nan, comparison.estimates)
    errors = np.sqrt(np.where(is_missing, np.nan, comparison.variances))
    weights = 1 / (errors**2 + pooled["tau"] ** 2)
    weights /= np.nansum(weights) or 1
    scores = special.ndtri(compute_probabilities(level))
    rows = []
    for name, estimate, error, weight in zip(
        comparison.studies, estimates, errors, weights, strict=True
    ):
        study = network.study(name)
        basis = "direct" + IMAGINED_SUFFIX * study.imagined
        rows.append(
            {
                "source": "study",
                "study": name,
                "treatment_result": _format_arm(study.get_result(treatment, outcome)),
                "comparator_result": _format_arm(study.get_result(comparator, outcome)),
                **dict(
                    zip(
                        EFFECT_COLUMNS, (estimate, error, *(estimate + error * scores)), strict=True
                    )
                ),
                "weight": weight,
                **{key: pooled[key] for key in ("outcome", "treatment", "comparator")},
                "basis": "none" if math.isnan(float(estimate)) else basis,
                "unbounded": False,
            }
        )
    return (*rows, pooled | {"source": "direct"})


def _format_arm(result: Result | None) -> str:
    """Return an arm's events and size, or its mean. A contrast has no result by arm."""
    if result is None or result.kind == "contrasts":
        return ""
    if result.events is None:
        return f"{result.mean:.4g}"
    return f"{result.events:.7g}/{result.exposure or result.n:.7g}"
