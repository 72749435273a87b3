"""A study's likelihood with its own baselines and random effects integrated out.

The integral is exact for a normal approximation to the study. Importance sampling from that
approximation corrects it to the model's own margins and copula.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
lazy from scipy import special

from mmtc_widgets.analysis.gls import build_differencing_matrix, build_sampling_covariance
from mmtc_widgets.analysis.study_covariates import get_study_covariates
from mmtc_widgets.array_types import Floats, Indices
from mmtc_widgets.inference.blas import limit_blas_threads
from mmtc_widgets.model.implied import sample_prior
from mmtc_widgets.model.margins import RowMargins, Site, build_margins, get_baseline_sds
from mmtc_widgets.model.settings import FLAT_SD
lazy from mmtc_widgets.inference.posterior import Posterior

MAX_SAMPLE_COUNT = 24
"""The largest number of importance samples per posterior draw."""

_ROW_EVALUATION_BUDGET = 8_000_000  # draws × samples × rows, over all studies
# Replaces a flat baseline prior, in units of the outcome's scale; larger values lose precision.
_WIDE_BASELINE_SD = 100.0
_RELATIVE_JITTER = 1e-10  # makes a fixed-effect model's prior covariance positive definite
_MAX_EXPANSION_POINT = 30.0  # beyond this linear predictor, a site's precision underflows
_BOUNDARY_PRECISION_RANGE = (0.25, 1.0)  # of the site that stands for a count of 0% or 100%


@dataclass(frozen=True)
class StudyPrediction:
    """How well each posterior draw predicts one study.

    Attributes
    ----------
    log_likelihood : ndarray, shape (draw,)
        The integrated log likelihood, under a flat prior of unit density on the baselines.
    tail_probability : ndarray, shape (draw,)
        The probability of contrasts at least as far from the prediction, by the normal
        approximation.
    """

    log_likelihood: Floats
    tail_probability: Floats


class _StudyPrior(NamedTuple):
    mean: Floats  # (draw, row)
    covariance: Floats  # (draw, row, row)
    baseline_sd: Floats  # (row,)
    # (draw, row, row): maps deviations from `mean` to ones whose contrasts are free of the baseline
    baseline_adjustment: Floats


class StudyLikelihood:
    """The integrated likelihood of one study.

    Parameters
    ----------
    posterior : Posterior
        A fit that includes the study.
    study : int
        The study's index in the fit's evidence.
    """

    def __init__(self, posterior: Posterior, study: int) -> None:
        self._posterior = posterior
        self._study = study
        self._rows = np.flatnonzero(posterior.evidence.study == study)
        evidence = posterior.evidence.select_rows(self._rows)
        self._evidence = replace(evidence, study=np.zeros_like(evidence.study))
        self._eta = posterior.draws("eta")[:, self._rows].astype(float)
        margins = build_margins(self._evidence, posterior.model)
        site = _approximate_margins(margins, self._eta)
        within = evidence.within
        if not posterior.model.uses_known_correlations:
            within = np.full_like(within, np.nan)
        self._approximation = replace(
            self._evidence, y=site.y, variance=site.variance, within=within
        )
        # A count of 0% or 100% says little about its normal score, so its site is uncorrelated.
        is_interior = margins.get_boundary_side() == 0
        self._is_correlated = np.outer(is_interior, is_interior) | np.eye(len(site.y), dtype=bool)

    def evaluate_in_sample(
        self, draws: Indices, sample_count: int, rng: np.random.Generator
    ) -> StudyPrediction:
        """Evaluate at draws of the fit that includes the study.

        The fit's own draw of the study's effects is one of the importance samples. That makes the
        reciprocal of the estimate unbiased, as leave-one-out weights require.

        Parameters
        ----------
        draws : ndarray of int
            Indices of the fit's draws.
        sample_count : int
            Importance samples per draw.
        rng : Generator
            The source of the importance samples.
        """
        arms = np.unique(self._posterior.arm[self._rows])
        chains = {
            name: values[:, :, arms] if name.endswith("_by_arm") else values
            for name, values in self._posterior.chains.items()
        }
        posterior = replace(self._posterior, chains=chains)
        return self._evaluate(posterior, draws, sample_count, rng, self._eta[draws])

    def evaluate_out_of_sample(
        self, refit: Posterior, sample_count: int, rng: np.random.Generator
    ) -> StudyPrediction:
        """Evaluate at every draw of a fit without the study.

        Parameters
        ----------
        refit : Posterior
            The fit without the study. Dependence per arm or study is drawn from its prior.
        sample_count : int
            Importance samples per draw.
        rng : Generator
            The source of the importance samples.
        """
        chains, draw_count = dict(refit.chains), len(refit.draws("d"))
        for name in ("theta", "rho_within"):
            if chains.pop(f"{name}_by_arm", None) is not None:
                prior_draws = sample_prior(refit.model, refit.network, draw_count)[name]
                chains[name] = prior_draws.reshape(chains[name].shape)
        posterior = replace(refit, chains=chains)
        return self._evaluate(posterior, np.arange(draw_count), sample_count, rng, None)

    def _evaluate(
        self,
        posterior: Posterior,
        draws: Indices,
        sample_count: int,
        rng: np.random.Generator,
        fitted_eta: Floats | None,
    ) -> StudyPrediction:
        y, row_count = self._approximation.y, len(self._rows)
        prior = self._compute_prior(posterior, draws)
        within = posterior.compute_within_correlation()[draws]
        noise = self._is_correlated * build_sampling_covariance(
            self._approximation, np.arange(row_count), within
        )
        total = prior.covariance + noise
        log_likelihood = _compute_normal_log_density((y - prior.mean)[..., None], total)[:, 0]
        if posterior.model.likelihood != "normal" or posterior.model.within_per_arm:
            # Matheron's rule turns joint prior draws into draws of the approximate posterior.
            shape = (*prior.mean.shape, sample_count)
            factor = np.linalg.cholesky(
                prior.covariance * (1 + _RELATIVE_JITTER * np.eye(row_count))
            )
            eta = prior.mean[..., None] + factor @ rng.standard_normal(shape)
            error = np.linalg.cholesky(noise) @ rng.standard_normal(shape)
            eta += prior.covariance @ np.linalg.solve(total, y[:, None] - eta - error)
            if fitted_eta is not None:
                eta[..., 0] = fitted_eta
            exact = replace(posterior, evidence=self._evidence).compute_log_likelihood(
                eta.mT.reshape(-1, row_count), draws.repeat(sample_count)
            )
            approximate = _compute_normal_log_density(y[:, None] - eta, noise)
            log_weights = exact.sum(axis=1).reshape(-1, sample_count) - approximate
            log_likelihood += special.logsumexp(log_weights, axis=1) - np.log(sample_count)
        difference, is_baseline = build_differencing_matrix(self._evidence.outcome)
        contrast = difference[~is_baseline] @ prior.baseline_adjustment
        residual = contrast @ (y - prior.mean)[..., None]
        distance = _compute_squared_distance(residual, contrast @ total @ contrast.mT)[:, 0]
        # Baselines are not predicted, so the density of their vague prior is divided out.
        log_likelihood += np.log(np.sqrt(2 * np.pi) * prior.baseline_sd[is_baseline]).sum()
        return StudyPrediction(log_likelihood, special.chdtrc((~is_baseline).sum(), distance))

    def _compute_prior(self, posterior: Posterior, draws: Indices) -> _StudyPrior:
        """Compute the distribution of the rows' true values given each draw."""
        evidence, outcome_count = self._evidence, len(self._evidence.outcomes)
        treatments, arm = np.unique(evidence.treatment, return_inverse=True)
        is_same_outcome = evidence.outcome[:, None] == evidence.outcome
        centring = np.eye(len(arm)) - is_same_outcome / is_same_outcome.sum(axis=1)
        cells = np.eye(len(treatments) * outcome_count)[arm * outcome_count + evidence.outcome]
        loadings = centring @ cells[:, outcome_count:]  # the first arm has no contrast
        between = loadings @ posterior.compute_contrast_covariance(treatments)[draws] @ loadings.T
        baseline_sd = get_baseline_sds(evidence, posterior.model)
        baseline_sd = np.where(baseline_sd >= FLAT_SD, _WIDE_BASELINE_SD, baseline_sd)
        baseline_sd *= evidence.scale[evidence.outcome]
        mean = self._compute_effects(posterior, draws) @ centring
        covariance, identity = between + is_same_outcome * baseline_sd**2, np.eye(len(arm))
        if not posterior.model.has_baseline_risk:
            return _StudyPrior(mean, covariance, baseline_sd, identity)
        # Each arm gains its slope times the true reference arm's distance from the observed one.
        design = posterior.design
        contrasts = design.build_slope_contrasts(len(design.columns) - 1)
        slopes = self._apply_contrasts(contrasts, posterior, draws)
        gain = slopes[:, :, None] * (is_same_outcome & (evidence.treatment == 0))
        mean += np.einsum("dij,dj->di", gain, mean - evidence.y)
        covariance = (identity + gain) @ covariance @ (identity + gain).mT
        return _StudyPrior(mean, covariance, baseline_sd, identity - gain)

    def _compute_effects(self, posterior: Posterior, draws: Indices) -> Floats:
        """Compute the rows' mean effects (draw, row) at the study's observed covariates.

        `posterior` may be a fit without the study, whose design has other terms and centres.
        """
        evidence = self._evidence
        if posterior.model.has_basic_design:
            d: Floats = posterior.draws("d")
            return d[draws[:, None], evidence.treatment, evidence.outcome]
        values = get_study_covariates(self._posterior.evidence, self._study)
        comparator = evidence.study_arms[self._study][0] if evidence.study_arms else 0
        contrasts = posterior.design.build_effect_contrasts(comparator, values)
        return self._apply_contrasts(contrasts, posterior, draws)

    def _apply_contrasts(self, contrasts: Floats, posterior: Posterior, draws: Indices) -> Floats:
        """Evaluate each row's entry of `contrasts` (treatment, outcome, term), as (draw, row)."""
        treatment, outcome = self._evidence.treatment, self._evidence.outcome
        coefficients = posterior.coefficients[draws][:, :, outcome]
        return np.asarray(np.einsum("dtr,rt->dr", coefficients, contrasts[treatment, outcome]))


def choose_sample_count(posterior: Posterior, draw_count: int) -> int:
    """Return the importance samples per draw that keep a pass over all studies affordable.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    draw_count : int
        The number of draws at which each study is evaluated.
    """
    affordable_count = _ROW_EVALUATION_BUDGET // (draw_count * len(posterior.evidence.y))
    return int(np.clip(affordable_count, 1, MAX_SAMPLE_COUNT))


def compute_integrated_log_likelihood(posterior: Posterior) -> Floats:
    """Compute each study's integrated log likelihood at every draw, for leave-one-out weights.

    Parameters
    ----------
    posterior : Posterior
        The fit. Its seed also seeds the importance samples.

    Returns
    -------
    ndarray, shape (draw, study)
    """
    draws, rng = np.arange(len(posterior.draws("d"))), np.random.default_rng(posterior.seed)
    sample_count = choose_sample_count(posterior, len(draws))
    with limit_blas_threads():
        predictions = [
            StudyLikelihood(posterior, study).evaluate_in_sample(draws, sample_count, rng)
            for study in range(len(posterior.evidence.studies))
        ]
    return np.column_stack([prediction.log_likelihood for prediction in predictions])


def _approximate_margins(margins: RowMargins, eta: Floats) -> Site:
    """Return normal sites that match the margins where the draws `eta` (draw, row) lie."""
    centre, side = eta.mean(axis=0), margins.get_boundary_side()
    bounded_centre = centre.clip(-_MAX_EXPANSION_POINT, _MAX_EXPANSION_POINT)
    site = margins.compute_site(np.where(margins.is_discrete, bounded_centre, centre))
    if not side.any():
        return site
    # A count of 0% or 100% has a likelihood that is flat on one side, and so needs a wide site.
    precision = (1 / margins.compute_site(eta).variance).mean(axis=0)
    wide_variance = 1 / precision.clip(*_BOUNDARY_PRECISION_RANGE) + eta.var(axis=0)
    return Site(np.where(side, centre + side, site.y), np.where(side, wide_variance, site.variance))


def _compute_squared_distance(residual: Floats, covariance: Floats) -> Floats:
    """Compute Mahalanobis distances (draw, sample) from residuals (draw, row, sample)."""
    return np.asarray((residual * np.linalg.solve(covariance, residual)).sum(axis=1))


def _compute_normal_log_density(residual: Floats, covariance: Floats) -> Floats:
    """Compute log densities (draw, sample) from residuals (draw, row, sample)."""
    log_determinant = np.linalg.slogdet(2 * np.pi * covariance).logabsdet[:, None]
    return np.asarray(-(_compute_squared_distance(residual, covariance) + log_determinant) / 2)
