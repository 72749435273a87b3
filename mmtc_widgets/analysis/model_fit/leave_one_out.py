"""Leave each study out in turn: how well the others predict it, and how far it moves each effect.

Most studies need no refit, because dividing the posterior by a study's likelihood removes it. Where
that leaves too few effective draws, the model is refitted. In a large network a refit is slow and
no study moves the heterogeneity much, so least squares shifts the draws instead.
"""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from enum import StrEnum

import numpy as np
import pandas as pd
lazy from scipy import special

from mmtc_widgets.analysis.estimable import EffectIndex, locate_estimable_effect
from mmtc_widgets.analysis.gls import build_differencing_matrix
from mmtc_widgets.analysis.model_fit.omission_shift import DrawShift, OmissionShifts
from mmtc_widgets.analysis.model_fit.study_likelihood import (
    MAX_SAMPLE_COUNT,
    StudyLikelihood,
    choose_sample_count,
)
from mmtc_widgets.analysis.refits import NULL_MONITOR, ProgressMonitor
from mmtc_widgets.array_types import Floats
from mmtc_widgets.model import resolve_model
from mmtc_widgets.model.design import build_design
from mmtc_widgets.model.evidence import get_model_evidence
from mmtc_widgets.model.row_space import find_estimable
from mmtc_widgets.network import Network, graph
from mmtc_widgets.network.covariate import CovariateValue
lazy from mmtc_widgets.inference.posterior import Posterior

_MIN_EFFECTIVE_FRACTION = 0.3  # of the draws, after reweighting
# The largest change that weights may give, in posterior SDs. From a leverage of a half their
# variance is infinite, and they understate all but a small change.
_MAX_REWEIGHTED_CHANGE, _MAX_HIGH_LEVERAGE_CHANGE, _HIGH_LEVERAGE = 1.0, 0.35, 0.5
_MAX_DRAW_COUNT = 2000
_MAX_REFITTED_STUDY_COUNT = 100  # larger networks are approximated by default
_REFIT_ESS = 400
_QUANTILES = {"lower": 0.025, "median": 0.5, "upper": 0.975}


class Method(StrEnum):
    """How the posterior without a study was obtained."""

    REWEIGHTED = "reweighted"
    REFITTED = "refitted"
    NOT_CONVERGED = "not converged"
    APPROXIMATED = "approximated"
    REQUIRED = "required"


@dataclass(frozen=True)
class LeaveOneOutDraws:
    """The posterior of the effects without one study.

    Attributes
    ----------
    study : str
        The study's name.
    d : ndarray, shape (draw, treatment, outcome)
        Draws of the effects.
    weights : ndarray, shape (draw,)
        Their weights, which sum to 1.
    method : Method
        How they were obtained.
    log_score, p : float
        As in `LeaveOneOutAnalysis.summarize_scores`.
    refit : Posterior or None
        The fit without the study, with only its draws of `d`; None if reweighted.
    shift : DrawShift or None
        If approximated, what to add to `d`. All such studies share the full fit's `d`.
    """

    study: str
    d: Floats
    weights: Floats
    method: Method
    log_score: float
    p: float
    refit: Posterior | None = None
    shift: DrawShift | None = None

    def select_draws(self, effect: EffectIndex) -> Floats:
        """Return one effect's draws, which `weights` applies to.

        Parameters
        ----------
        effect : EffectIndex
            The effect.
        """
        draws = effect.select_draws(self.d)
        if self.shift is None:
            return draws
        return np.asarray(draws + self.shift.scores @ effect.select_draws(self.shift.loadings))


@dataclass(frozen=True, eq=False)
class LeaveOneOutAnalysis:
    """The posteriors without each study, from which scores and influences are read.

    Attributes
    ----------
    posterior : Posterior
        The fit of all studies.
    refit : bool or None
        The argument of `run_leave_one_out`.
    d : ndarray, shape (draw, treatment, outcome)
        The subsample of the fit's draws that was reweighted.
    omissions : list of LeaveOneOutDraws
        One per study.
    """

    posterior: Posterior
    refit: bool | None
    d: Floats
    omissions: list[LeaveOneOutDraws]

    def summarize_scores(self) -> pd.DataFrame:
        """Return each `study`'s `log_score` and `p` given the others, and the `method`.

        `p` is the probability of contrasts at least as far from the prediction. Both are NaN for a
        study that alone links some treatments, since nothing else can predict it.
        """
        return pd.DataFrame(
            [(each.study, each.log_score, each.p, each.method.value) for each in self.omissions],
            columns=["study", "log_score", "p", "method"],
        )

    def summarize_influence(
        self, outcome: str, treatment: str, comparator: str | None = None
    ) -> pd.DataFrame:
        """Return an effect without each study, by descending absolute `change` in posterior SDs.

        A study without which the effect is not estimable comes first, with NaN. The columns
        `all_*` hold the effect with all studies.

        Parameters
        ----------
        outcome, treatment : str
            The effect.
        comparator : str, optional
            By default the reference.
        """
        effect = locate_estimable_effect(self.posterior, outcome, treatment, comparator)
        all_draws = effect.select_draws(self.d)
        rows = []
        for omission in self.omissions:
            row: dict[str, object] = {"study": omission.study, "method": omission.method.value}
            is_bounded = omission.refit is None or effect.is_bounded_in(omission.refit)
            if is_bounded and omission.method != Method.REQUIRED:
                summary = _summarize_weighted(omission.select_draws(effect), omission.weights)
                row |= summary | {"change": (summary["mean"] - all_draws.mean()) / all_draws.std()}
            rows.append(row)
        table = pd.DataFrame(rows, columns=["study", "mean", *_QUANTILES, "change", "method"])
        table = table.sort_values("change", key=abs, ascending=False, na_position="first")
        overall = _summarize_weighted(all_draws, np.full(len(all_draws), 1 / len(all_draws)))
        return table.reset_index(drop=True).assign(
            outcome=outcome,
            treatment=treatment,
            comparator=self.posterior.evidence.treatments[effect.comparator],
            **{f"all_{name}": value for name, value in overall.items()},
        )


def _summarize_weighted(draws: Floats, weights: Floats) -> dict[str, float]:
    values = np.quantile(draws, list(_QUANTILES.values()), weights=weights, method="inverted_cdf")
    return {"mean": float(weights @ draws), **dict(zip(_QUANTILES, values.tolist(), strict=True))}


def run_leave_one_out(
    posterior: Posterior, monitor: ProgressMonitor = NULL_MONITOR, refit: bool | None = None
) -> LeaveOneOutAnalysis:
    """Compute the posterior without each study.

    Parameters
    ----------
    posterior : Posterior
        The fit of two or more studies.
    monitor : ProgressMonitor
        If it cancels the run, only the finished studies are returned.
    refit : bool, optional
        Whether a study that cannot be reweighted is refitted, or else approximated. By default,
        networks of up to 100 studies are refitted.
    """
    reason = "its weights remove a study's results, and not its chance of reporting them"
    posterior.require_no_selection("Leaving a study out", reason)
    evidence, rng = posterior.evidence, np.random.default_rng(posterior.seed)
    if len(evidence.studies) < 2:
        raise ValueError("Leaving a study out needs at least two studies.")
    total_count = len(posterior.draws("d"))
    draws = np.linspace(0, total_count - 1, min(total_count, _MAX_DRAW_COUNT)).astype(np.int64)
    d, sample_count = posterior.draws("d")[draws], choose_sample_count(posterior, len(draws))
    can_refit = len(evidence.studies) <= _MAX_REFITTED_STUDY_COUNT if refit is None else refit
    sd, shifts = d.std(axis=0), OmissionShifts(posterior)
    omissions = []
    for study, name in monitor.iterate(list(enumerate(evidence.studies))):
        likelihood = StudyLikelihood(posterior, study)
        is_predictable = _is_predictable(posterior, study)
        if is_predictable:
            prediction = likelihood.evaluate_in_sample(draws, sample_count, rng)
            weights = special.softmax(-prediction.log_likelihood)
            change = np.tensordot(weights, d, 1) - d.mean(axis=0)
            is_efficient = 1 / (weights @ weights) >= _MIN_EFFECTIVE_FRACTION * len(draws)
            is_dominant = shifts.compute_leverage(study) >= _HIGH_LEVERAGE
            max_change = _MAX_HIGH_LEVERAGE_CHANGE if is_dominant else _MAX_REWEIGHTED_CHANGE
            if is_efficient and not (can_refit and (abs(change) > max_change * sd).any()):
                score = np.log(len(draws)) - special.logsumexp(-prediction.log_likelihood)
                p = weights @ prediction.tail_probability
                omissions.append(LeaveOneOutDraws(name, d, weights, Method.REWEIGHTED, score, p))
                continue
        shift = None
        if not can_refit:
            shift, method = shifts.draw_shift(study, rng), Method.APPROXIMATED
            reduced = _shift_draws(posterior, study, shift)
        else:
            network = posterior.network.switch_off(name)
            if not _can_refit(posterior, network):
                weights = np.full(len(d), 1 / len(d))
                omissions.append(
                    LeaveOneOutDraws(name, d, weights, Method.REQUIRED, np.nan, np.nan)
                )
                continue
            fitted = monitor.refit(network, posterior.model, posterior.seed, _REFIT_ESS, posterior)
            if fitted is None:
                break
            reduced = fitted.at_covariates(_get_covariate_values(posterior))
            method = Method.REFITTED if fitted.diagnostics.converged else Method.NOT_CONVERGED
        draw_count, score, p = len(reduced.draws("d")), np.nan, np.nan
        if is_predictable:
            prediction = likelihood.evaluate_out_of_sample(reduced, MAX_SAMPLE_COUNT, rng)
            score = special.logsumexp(prediction.log_likelihood) - np.log(draw_count)
            p = prediction.tail_probability.mean()
        # Only the effects are kept: a refit's other draws can take tens of megabytes.
        reduced = replace(reduced, chains={"d": (posterior if shift else reduced).chains["d"]})
        if shift:
            effect_loadings = _replace_coefficients(posterior, shift.loadings[None]).draws("d")
            shift = shift._replace(loadings=effect_loadings)
        weights = np.full(draw_count, 1 / draw_count)
        omissions.append(
            LeaveOneOutDraws(name, reduced.draws("d"), weights, method, score, p, reduced, shift)
        )
    return LeaveOneOutAnalysis(posterior, refit, d, omissions)


def _is_predictable(posterior: Posterior, study: int) -> bool:
    """Return whether the other studies identify the mean of each of a study's contrasts."""
    evidence = posterior.evidence
    is_other = evidence.study != study
    if posterior.model.has_basic_design:
        components = graph.label_components(evidence.select_rows(is_other))
        return np.array_equal(components, graph.label_components(evidence))
    outcome, rows = evidence.outcome[~is_other], posterior.design.rows[~is_other]
    contrasts = build_differencing_matrix(outcome)[0] @ rows
    is_estimable = find_estimable(posterior.design, contrasts[:, None], rows=is_other)
    return bool(is_estimable[np.arange(len(outcome)), outcome].all())


def _get_covariate_values(posterior: Posterior) -> dict[str, CovariateValue]:
    """Return the fit's values in a form that does not depend on the studies that are fitted."""
    values = dict(posterior.covariate_values)
    for covariate in posterior.design.covariates:
        if isinstance(value := values[covariate.name], Mapping):
            if covariate.levels:
                values[covariate.name] = {level: share for level, share in value.items() if share}
            else:
                means = zip(covariate.outcomes, covariate.center[:, 0].tolist(), strict=True)
                values[covariate.name] = {**dict(means), **value}
    return values


def _can_refit(posterior: Posterior, network: Network) -> bool:
    """Return whether the design survives in `network`, and still covers the covariates' values."""
    try:
        model = resolve_model(posterior.model, network)
        design = build_design(get_model_evidence(network, model), model)
        design.standardize_values(_get_covariate_values(posterior))
    except ValueError:  # such as a covariate that has become constant, or has lost a level
        return False
    return True


def _replace_coefficients(posterior: Posterior, coefficients: Floats) -> Posterior:
    """Return the fit with other coefficients (chain, draw, term, outcome), and their effects."""
    chains = posterior.chains | posterior.design.describe_coefficients(coefficients)
    return replace(posterior, chains=chains).at_covariates(_get_covariate_values(posterior))


def _shift_draws(posterior: Posterior, study: int, shift: DrawShift) -> Posterior:
    """Return the fit without a study's rows, and with `shift` added to its coefficients."""
    shifted = posterior.coefficients + np.tensordot(*shift, 1)
    shape = (*posterior.chains["d"].shape[:2], *shifted.shape[1:])
    other = posterior.evidence.select_rows(posterior.evidence.study != study)
    return replace(_replace_coefficients(posterior, shifted.reshape(shape)), evidence=other)
