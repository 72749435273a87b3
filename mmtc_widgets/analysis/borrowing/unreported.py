"""The fit's predictions of the results that studies did not report."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.summary import DEFAULT_LEVEL, summarize_draws
from mmtc_widgets.array_types import Booleans, Floats, Indices
from mmtc_widgets.model.row_space import find_estimable
from mmtc_widgets.network.evidence import Evidence
lazy from mmtc_widgets.inference.posterior import Posterior

_UNREPORTED = -1  # in a table of row indices
# A ridge on the diagonal, relative and absolute, admits a fixed-effect model's zero covariance.
_RELATIVE_RIDGE, _ABSOLUTE_RIDGE = 1e-9, 1e-20


@dataclass(frozen=True)
class UnreportedPredictions:
    """Draws of the unreported contrasts that the fit can estimate.

    Each contrast is of an arm against the first arm that it can be compared with.

    Attributes
    ----------
    study, treatment, comparator, outcome : ndarray of int, shape (contrast,)
        Indices into the posterior's evidence.
    draw_indices : ndarray of int, shape (draw,)
        The posterior draw that each row of `true` and `observed` belongs to.
    true : ndarray, shape (draw, contrast)
        The study's own true effect.
    observed : ndarray, shape (draw, contrast)
        The estimate that the study would have reported.
    variance : ndarray, shape (contrast, 2)
        The imputed sampling variances of the arm and of its comparator.
    """

    study: Indices
    treatment: Indices
    comparator: Indices
    outcome: Indices
    draw_indices: Indices
    true: Floats
    observed: Floats
    variance: Floats


class _Design(NamedTuple):
    """Studies with the same treatments and the same unreported results."""

    treatments: Indices  # (arm,)
    rows: Indices  # (study, arm, outcome) rows of the evidence, or _UNREPORTED


class _Contrasts(NamedTuple):
    """A design's contrasts, as weights of shape (contrast, arm × outcome)."""

    reported_weights: Floats
    unreported_weights: Floats
    # Of each unreported contrast:
    arm: Indices
    comparator_arm: Indices
    outcome: Indices


class _Regression(NamedTuple):
    """The rest of a normal vector, given its first part x: `x @ slope + N(0, I) @ noise_factor`."""

    slope: Floats
    noise_factor: Floats


def require_predictable_design(posterior: Posterior) -> None:
    """Raise `ValueError` if the fit's design gives no mean for a result that was not reported.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    """
    posterior.require_consistency("Predicting unreported results")
    reason = "it takes them as missing at random"
    posterior.require_no_selection("Predicting unreported results", reason)
    if posterior.model.has_baseline_risk:
        raise ValueError(
            "Unreported results cannot be predicted under a regression on baseline risk: a study "
            "that does not report an outcome has no baseline on it. Remove that covariate."
        )


def predict_unreported(
    posterior: Posterior, *, draws: int = 1000, seed: int = 0
) -> UnreportedPredictions:
    """Draw each study's heterogeneity and sampling error, conditional on what it did report.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    draws : int
        The largest number of posterior draws to use, evenly spaced.
    seed : int
        The seed of the conditional draws.
    """
    require_predictable_design(posterior)
    evidence, rng = posterior.evidence, np.random.default_rng(seed)
    total_count = len(posterior.draws("d"))
    draw_indices = np.linspace(0, total_count - 1, min(draws, total_count)).astype(np.int64)
    eta = posterior.draws("eta")[draw_indices]
    impute_variances = build_arm_variance_imputer(evidence)
    residuals = _standardize_residuals(evidence, eta)
    error_sampler = _ArmErrorSampler(posterior.compute_within_correlation()[draw_indices], rng)

    keys, true, observed, variances = [], [], [], []
    for design in _group_incomplete_studies(evidence):
        contrasts = _build_contrasts(design.rows[0] != _UNREPORTED)
        arm, comparator_arm, outcome = contrasts.arm, contrasts.comparator_arm, contrasts.outcome
        treatment, comparator = design.treatments[arm], design.treatments[comparator_arm]
        covariance = posterior.compute_contrast_covariance(design.treatments)[draw_indices]
        studies = evidence.study[design.rows.max(axis=(1, 2))]
        effects = _compute_arm_effects(posterior, studies, design.treatments, draw_indices)
        true_effects = _draw_true_effects(design, contrasts, effects, eta, covariance, rng)
        estimable = _find_estimable_contrasts(posterior, studies, treatment, comparator, outcome)
        for study_index, (rows, is_estimable) in enumerate(
            zip(design.rows, estimable, strict=True)
        ):
            variance = impute_variances(rows)
            errors = np.stack([error_sampler.draw(residuals, each) for each in rows], axis=1)
            errors *= np.sqrt(variance)
            contrast_errors = errors[:, arm, outcome] - errors[:, comparator_arm, outcome]
            study = np.full(len(arm), studies[study_index])
            keys.append(np.array([study, treatment, comparator, outcome])[:, is_estimable])
            true.append(true_effects[:, study_index, is_estimable])
            observed.append(true[-1] + contrast_errors[:, is_estimable])
            pair = variance[arm, outcome], variance[comparator_arm, outcome]
            variances.append(np.array(pair)[:, is_estimable])

    study, treatment, comparator, outcome = np.hstack([np.empty((4, 0), np.int64), *keys])
    order = np.lexsort([treatment, study, outcome])

    def concatenate_sorted(blocks: list[Floats], row_count: int) -> Floats:
        return np.hstack([np.empty((row_count, 0)), *blocks])[:, order]

    return UnreportedPredictions(
        study=study[order],
        treatment=treatment[order],
        comparator=comparator[order],
        outcome=outcome[order],
        draw_indices=draw_indices,
        true=concatenate_sorted(true, len(draw_indices)),
        observed=concatenate_sorted(observed, len(draw_indices)),
        variance=concatenate_sorted(variances, 2).T,
    )


def summarize_unreported(posterior: Posterior, *, level: float = DEFAULT_LEVEL) -> pd.DataFrame:
    """Summarise the predicted true effect behind each unreported result, on the log scale.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    level : float
        The intervals' probability.

    Returns
    -------
    DataFrame
        `predictive_lower` and `predictive_upper` add the sampling error of a study of that size.
    """
    evidence, predicted = posterior.evidence, predict_unreported(posterior)
    observed = summarize_draws(predicted.observed, level)
    masks = {
        each: posterior.get_unbounded_mask(each) for each in set(predicted.comparator.tolist())
    }
    keys = zip(predicted.comparator, predicted.treatment, predicted.outcome, strict=True)
    is_unbounded = np.array([masks[base][other, outcome] for base, other, outcome in keys], bool)
    return pd.DataFrame(
        {
            "outcome": [evidence.outcomes[index] for index in predicted.outcome],
            "study": [evidence.studies[index] for index in predicted.study],
            "treatment": [evidence.treatments[index] for index in predicted.treatment],
            "comparator": [evidence.treatments[index] for index in predicted.comparator],
            **summarize_draws(predicted.true, level),
            "predictive_lower": observed["lower"],
            "predictive_upper": observed["upper"],
            "unbounded": is_unbounded,
        }
    )


def build_arm_variance_imputer(evidence: Evidence) -> Callable[[Indices], Floats]:
    """Build a function that gives a study's sampling variances, unreported ones included.

    An unreported result has its outcome's median variance, scaled by the arm's relative size on
    the outcomes that it did report. A size is the number of participants or the exposure, or else
    the inverse of the variance.

    Parameters
    ----------
    evidence : Evidence
        The data.

    Returns
    -------
    callable
        Maps a study's row indices of shape (arm, outcome), with −1 where unreported, to variances
        of the same shape.
    """
    size = np.fmin(evidence.n, evidence.exposure)
    relative_variance = np.where(np.isnan(size), evidence.variance, 1 / size)
    median_variance = np.zeros(len(evidence.outcomes))
    for outcome in np.unique(evidence.outcome):
        is_outcome = evidence.outcome == outcome
        median_variance[outcome] = np.median(evidence.variance[is_outcome])
        # Counts and contrasts on one outcome have sizes in different units.
        for margin in np.unique(evidence.margin[is_outcome]):
            rows = is_outcome & (evidence.margin == margin)
            margin_factor = np.median(evidence.variance[rows]) / median_variance[outcome]
            relative_variance[rows] *= margin_factor / np.median(relative_variance[rows])

    def impute_variances(rows: Indices) -> Floats:
        is_reported = rows != _UNREPORTED
        arm_factor = (relative_variance[rows] * is_reported).sum(axis=1) / is_reported.sum(axis=1)
        return np.where(is_reported, evidence.variance[rows], arm_factor[:, None] * median_variance)

    return impute_variances


def _group_incomplete_studies(evidence: Evidence) -> list[_Design]:
    tables = defaultdict(list)
    starts = np.flatnonzero(np.diff(evidence.study)) + 1
    for rows in np.split(np.arange(len(evidence.study)), starts):
        treatments, arm = np.unique(evidence.treatment[rows], return_inverse=True)
        table = np.full((len(treatments), len(evidence.outcomes)), _UNREPORTED)
        table[arm, evidence.outcome[rows]] = rows
        if (is_unreported := table == _UNREPORTED).any():
            tables[tuple(treatments.tolist()), is_unreported.tobytes()].append(table)
    return [
        _Design(np.array(treatments), np.array(each)) for (treatments, _), each in tables.items()
    ]


def _build_contrasts(is_reported: Booleans) -> _Contrasts:
    """Contrast each arm with the first that reports the outcome; the shape is (arm, outcome)."""
    arm, outcome = np.indices(is_reported.shape).reshape(2, -1)
    comparator_arm = is_reported.argmax(axis=0)[outcome]
    identity = np.eye(is_reported.size)
    weights = identity - identity[comparator_arm * is_reported.shape[1] + outcome]
    reported = (arm != comparator_arm) & is_reported.ravel()
    unreported = (arm != comparator_arm) & ~is_reported.ravel()
    return _Contrasts(
        weights[reported],
        weights[unreported],
        arm[unreported],
        comparator_arm[unreported],
        outcome[unreported],
    )


def _compute_arm_effects(
    posterior: Posterior, studies: Indices, treatments: Indices, draws: Indices
) -> Floats:
    """Return mean effects (draw, study, arm, outcome). Without covariates one study serves all."""
    if not posterior.model.covariates:
        return np.asarray(posterior.draws("d")[draws[:, None], treatments][:, None])
    effects = [posterior.compute_study_effects(int(each), draws)[:, treatments] for each in studies]
    return np.stack(effects, axis=1)


def _find_estimable_contrasts(
    posterior: Posterior,
    studies: Indices,
    treatment: Indices,
    comparator: Indices,
    outcome: Indices,
) -> Booleans:
    """Return a mask (study, contrast) of the contrasts that are estimable in each study."""
    if not posterior.model.covariates:
        keys = zip(treatment, comparator.tolist(), outcome, strict=True)
        flags = [posterior.get_basis(base)[other, index] != "none" for other, base, index in keys]
        return np.tile(flags, (len(studies), 1))
    design = posterior.design
    first, second = (
        design.build_rows(studies[:, None], each, outcome) for each in (treatment, comparator)
    )
    is_estimable = find_estimable(design, (first - second)[..., None, :])
    return is_estimable[:, np.arange(len(outcome)), outcome]


def _draw_true_effects(
    design: _Design,
    contrasts: _Contrasts,
    effects: Floats,
    eta: Floats,
    covariance: Floats,
    rng: np.random.Generator,
) -> Floats:
    """Draw the unreported contrasts given the reported, with shape (draw, study, contrast)."""
    study_count, _, outcome_count = design.rows.shape
    reported, unreported = contrasts.reported_weights, contrasts.unreported_weights
    mean = effects.reshape(*effects.shape[:2], -1)
    deviation = (eta[:, design.rows.reshape(study_count, -1)] - mean) @ reported.T
    # A contrast's weights sum to zero, so the first arm's columns are redundant.
    weights = np.concatenate([reported, unreported])[:, outcome_count:]
    regression = _condition_normal(weights @ covariance @ weights.T, len(reported))
    noise = rng.standard_normal((len(effects), study_count, len(unreported)))
    expected = mean @ unreported.T + deviation @ regression.slope
    return np.asarray(expected + noise @ regression.noise_factor)


def _condition_normal(covariance: Floats, known_count: int) -> _Regression:
    """Condition on the first `known_count` elements, for each draw of the covariance."""
    ridge = np.einsum("dii->di", covariance)[..., None] * _RELATIVE_RIDGE + _ABSOLUTE_RIDGE
    factor = np.linalg.cholesky(covariance + ridge * np.eye(covariance.shape[-1]), upper=True)
    known, rest = slice(known_count), slice(known_count, None)
    slope = np.linalg.solve(factor[:, known, known], factor[:, known, rest])
    return _Regression(slope, factor[:, rest, rest])


def _standardize_residuals(evidence: Evidence, eta: Floats) -> Floats:
    """Return each row's standardised sampling error, or NaN for a zero cell, which has none."""
    is_zero_cell = (evidence.events == 0) | (evidence.events == evidence.n)
    return (evidence.y - eta) / np.sqrt(np.where(is_zero_cell, np.nan, evidence.variance))


class _ArmErrorSampler:
    """Draws an arm's standardised errors on every outcome, given those on the reported ones."""

    def __init__(self, correlation: Floats, rng: np.random.Generator) -> None:
        self._correlation, self._rng = correlation, rng
        self._regressions: dict[bytes, _Regression] = {}

    def draw(self, residuals: Floats, rows: Indices) -> Floats:
        errors = residuals[:, rows]
        is_known = (rows != _UNREPORTED) & ~np.isnan(errors[0])
        if (pattern := is_known.tobytes()) not in self._regressions:
            order = np.argsort(~is_known, kind="stable")
            correlation = self._correlation[:, order][:, :, order]
            self._regressions[pattern] = _condition_normal(correlation, int(is_known.sum()))
        slope, noise_factor = self._regressions[pattern]
        noise = self._rng.standard_normal(noise_factor.shape[:2])
        errors[:, ~is_known] = np.einsum("dk,dku->du", errors[:, is_known], slope) + np.einsum(
            "dv,dvu->du", noise, noise_factor
        )
        return errors
