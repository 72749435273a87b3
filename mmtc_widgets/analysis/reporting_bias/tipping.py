"""How much worse the unreported results must be to change a conclusion.

Predicting the unreported results from a fit and pooling again, once per draw, returns that fit,
because predictions hold no new information. Pooling is linear in the results, so shifting a
treatment's predictions by Δ moves each draw of its effect by Δ times their share of the weight in
the completed network. Only that share is computed. The heterogeneity stays as fitted.
"""

from dataclasses import replace

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.borrowing.unreported import (
    build_arm_variance_imputer,
    require_predictable_design,
)
from mmtc_widgets.analysis.effects.relative import compute_effects, get_comparator_index
from mmtc_widgets.analysis.gls import (
    CovarianceComponents,
    build_indicator_design,
    build_weight_matrix,
    fit_gls,
)
from mmtc_widgets.analysis.linearization import linearize_evidence
from mmtc_widgets.analysis.summary import get_name_index
from mmtc_widgets.array_types import Booleans
from mmtc_widgets.network.errors import quote_names
from mmtc_widgets.network.evidence import Evidence
from mmtc_widgets.network.messages import Message, Wording
lazy from mmtc_widgets.inference.posterior import Posterior

QUANTILE_COLUMNS = ["lower", "median", "upper"]
_MIN_WEIGHT_SHARE = 1e-9  # a smaller share is rounding error


def compute_tipping_points(
    posterior: Posterior, outcome: str | None = None, comparator: str | None = None
) -> pd.DataFrame:
    """Compute the shift that would change each conclusion.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    outcome : str, optional
        By default, every outcome that has a direction.
    comparator : str, optional
        By default the reference.

    Returns
    -------
    DataFrame
        One row per estimable, bounded effect. `unreported` counts the treatment's studies without
        that outcome. `slope` is the change in the effect per unit by which those results are worse
        than predicted. `tipping_point` is the shift at which the `conclusion` changes from
        "better" to "unclear", or from "unclear" to "worse"; it is infinite if none would.
    """
    require_predictable_design(posterior)
    posterior.require_no_selection("The tipping point", "it starts from results missing at random")
    evidence, directions = posterior.evidence, posterior.network.better
    if outcome is not None:
        get_name_index(outcome, evidence.outcomes, "outcome")
    requested = evidence.outcomes if outcome is None else (outcome,)
    directed = [name for name in requested if directions.get(name)]
    if not directed:
        remedy = Wording("as in network.with_better('lower')", "with “Better is” under Outcomes")
        raise ValueError(
            Message(
                t"Say whether higher or lower is better for "
                t"{quote_names(requested, kind='outcome')}, {remedy}: without that, a worse "
                t"result has no meaning."
            )
        )
    comparator_index = get_comparator_index(evidence, comparator)
    completed, is_unreported = complete_evidence(linearize_evidence(posterior))
    design, outcome_count = posterior.design, len(evidence.outcomes)
    rows = design.build_rows(completed.study, completed.treatment, completed.outcome)
    matrix = design.spread_over_outcomes(rows, completed.outcome)
    weight = build_weight_matrix(completed, CovarianceComponents.from_posterior(posterior))
    prior_precision = posterior.compute_prior_precision(exchangeable_only=True)
    fit = fit_gls(matrix, weight, completed.y, prior_precision)
    cells = completed.treatment * outcome_count + completed.outcome
    unit_shifts = build_indicator_design(cells, len(evidence.treatments) * outcome_count)
    unit_shifts = unit_shifts.multiply(is_unreported[:, None])
    # [coefficient, shifted treatment × outcome]
    sensitivity = fit.covariance @ (matrix.T @ weight @ unit_shifts).toarray()

    table = compute_effects(posterior, comparator)
    is_usable = table["outcome"].isin(directed) & (table["basis"] != "none") & ~table["unbounded"]
    table = table.loc[is_usable, ["outcome", "treatment", "comparator", *QUANTILE_COLUMNS]]
    outcomes = np.array([evidence.outcomes.index(name) for name in table["outcome"]], int)
    treatments = np.array([evidence.treatments.index(name) for name in table["treatment"]], int)
    shifted = treatments * outcome_count + outcomes
    contrasts = design.build_effect_contrasts(comparator_index, posterior.covariate_values)
    contrasts = design.flatten_contrasts(contrasts)[treatments, outcomes]
    share = np.einsum("ec,ce->e", contrasts, sensitivity[:, shifted])
    share = np.where(abs(share) > _MIN_WEIGHT_SHARE, share, 0.0)
    sign = np.array([1 if directions[name] == "higher" else -1 for name in table["outcome"]])
    min_benefit, max_benefit = np.sort([sign * table["lower"], sign * table["upper"]], axis=0)
    distance = np.select([min_benefit > 0, max_benefit >= 0], [min_benefit, max_benefit], np.inf)
    return table.assign(
        unreported=unit_shifts.sum(axis=0)[shifted].astype(int),
        slope=0.0 - sign * share,  # the subtraction avoids a negative zero
        conclusion=np.select([min_benefit > 0, max_benefit < 0], ["better", "worse"], "unclear"),
        tipping_point=np.divide(distance, share, out=np.full(len(share), np.inf), where=share > 0),
    ).reset_index(drop=True)


def apply_shift(points: pd.DataFrame, shift: float) -> pd.DataFrame:
    """Return the effects, had each treatment's unreported results been worse than predicted.

    Parameters
    ----------
    points : DataFrame
        Rows of `compute_tipping_points`.
    shift : float
        How much worse, on the linear scale of the effect.
    """
    if not isinstance(shift, int | float | np.number) or not np.isfinite(shift):
        raise ValueError(f"shift must be a finite number, not {shift!r}.")
    quantiles = {name: points[name] + shift * points["slope"] for name in QUANTILE_COLUMNS}
    return points.assign(shift=float(shift), **quantiles)


def complete_evidence(evidence: Evidence) -> tuple[Evidence, Booleans]:
    """Add a row for each arm's unreported outcomes, with an imputed variance.

    Parameters
    ----------
    evidence : Evidence
        The reported rows. Outcomes that no study reports are not added.

    Returns
    -------
    completed : Evidence
        In the added rows only the indices, `variance` and `within` have a meaning.
    is_unreported : ndarray of bool, shape (row,)
    """
    (study, treatment), arm = np.unique(
        [evidence.study, evidence.treatment], axis=1, return_inverse=True
    )
    outcomes = np.unique(evidence.outcome)
    arm_rows = np.full((len(study), len(evidence.outcomes)), -1)
    arm_rows[arm, evidence.outcome] = np.arange(len(arm))
    variance = build_arm_variance_imputer(evidence)(arm_rows)[:, outcomes].ravel()
    rows = arm_rows[:, outcomes].ravel()
    is_unreported, selected = rows < 0, evidence.select_rows(rows)
    completed = replace(
        selected,
        study=study.repeat(len(outcomes)),
        treatment=treatment.repeat(len(outcomes)),
        outcome=np.tile(outcomes, len(study)),
        variance=variance,
        within=np.where(is_unreported[:, None], np.nan, selected.within),
    )
    return completed, is_unreported
