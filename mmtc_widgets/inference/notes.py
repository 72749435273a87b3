"""Caveats about a finished fit, other than its convergence."""

from collections.abc import Mapping

import numpy as np

from mmtc_widgets.array_types import Array, Indices
from mmtc_widgets.inference.zero_cells import label_anchor_groups
from mmtc_widgets.model import Model
from mmtc_widgets.model.design import build_design
from mmtc_widgets.model.design_checks import describe_design
from mmtc_widgets.model.implied import describe_covariance, sample_covariances
from mmtc_widgets.model.margins import FORM_OFFSETS
from mmtc_widgets.model.priors import Empirical
from mmtc_widgets.model.row_space import compute_row_space
from mmtc_widgets.network.errors import quote_names
from mmtc_widgets.network.evidence import Evidence
from mmtc_widgets.network.graph import label_components

# Below this binomial variance, conditional on the other outcome, a copula density approximates
# the exact probability poorly. It is 7.5 at n = 60, theta = 2 and 0.7 at n = 20, theta = 8.
_MIN_CONDITIONAL_VARIANCE = 1.5
_MAX_COARSE_FRACTION = 0.25
# The prior sets an SD that has fewer degrees of freedom, as with three trials of one comparison,
# or whose 95% posterior interval holds more of the prior's mass.
_MIN_DEGREES_OF_FREEDOM, _MAX_PRIOR_MASS = 3, 0.8
_PRIOR_DRAW_COUNT = 500


def collect_fit_notes(
    chains: Mapping[str, Array], evidence: Evidence, model: Model
) -> tuple[str, ...]:
    """Return the caveats that apply to a fit, as sentences.

    Parameters
    ----------
    chains
        Draws [chain, draw, ...] by name, as in `Posterior.chains`.
    evidence
        The fitted rows.
    model
        The resolved model.
    """
    return (
        *describe_design(build_design(evidence, model)),
        *_describe_open_baselines(evidence, model),
        *_describe_prior_heterogeneity(chains, evidence, model),
        *_describe_doubtful_priors(evidence, model),
        *_describe_coarse_counts(chains, evidence, model),
    )


def _describe_doubtful_priors(evidence: Evidence, model: Model) -> tuple[str, ...]:
    return tuple(
        f"The figures of {type(prior).__name__}'s prior are doubtful: {prior.row.note}."
        for prior in dict.fromkeys(map(model.get_sd_prior, evidence.outcomes))
        if isinstance(prior, Empirical) and prior.row.note
    )


def _describe_open_baselines(evidence: Evidence, model: Model) -> tuple[str, ...]:
    """Name the studies whose baseline risk the prior bounds when the slope is near −1."""
    if not model.has_baseline_risk:
        return ()
    rows = label_anchor_groups(build_design(evidence, model)).is_open_baseline
    if not rows.any():
        return ()
    names = quote_names(evidence.studies[study] for study in np.unique(evidence.study[rows]))
    return (
        f"The reference arm has 0% or 100% events in {names}. That draws the slope on baseline "
        "risk towards −1, the more so the wider the baselines' prior: check it with a smaller "
        "prior SD of baselines.",
    )


def _describe_prior_heterogeneity(
    chains: Mapping[str, Array], evidence: Evidence, model: Model
) -> tuple[str, ...]:
    """Name the outcomes whose between-study SD comes mostly from its prior."""
    if "sigma" not in chains:
        return ()
    outcome_count = len(evidence.outcomes)
    covariances = sample_covariances(model, evidence, _PRIOR_DRAW_COUNT, np.random.default_rng(0))
    prior = describe_covariance(covariances, model, evidence)["sigma"]
    prior = prior.reshape(len(prior), -1, outcome_count)
    posterior = chains["sigma"].reshape(-1, *prior.shape[1:])
    lower, upper = np.quantile(posterior, [0.025, 0.975], axis=0)
    prior_mass = ((lower <= prior) & (prior <= upper)).mean((0, 1))
    is_prior_driven = (prior_mass > _MAX_PRIOR_MASS) | (
        _count_degrees_of_freedom(evidence, model) < _MIN_DEGREES_OF_FREEDOM
    )
    is_estimated = ~np.isclose(prior, prior[0], rtol=1e-9, atol=0).all((0, 1))
    is_reported = np.bincount(evidence.outcome, minlength=outcome_count) > 0
    names = np.array(evidence.outcomes)[is_prior_driven & is_estimated & is_reported].tolist()
    if not names:
        return ()
    subject = f" of {quote_names(map(evidence.labels.format_outcome, names))}" * (outcome_count > 1)
    return (
        f"The prior sets the heterogeneity{subject}: the trials are too few or too small to "
        "estimate the between-study SD, so the intervals' width depends on that prior.",
    )


def _count_degrees_of_freedom(evidence: Evidence, model: Model) -> Indices:
    """Return each outcome's number of within-study contrasts less its estimable effects."""
    outcome_count, treatment_count = len(evidence.outcomes), len(evidence.treatments)
    study_outcomes = np.unique(evidence.study * outcome_count + evidence.outcome) % outcome_count
    row_counts = np.bincount(evidence.outcome, minlength=outcome_count)
    study_counts = np.bincount(study_outcomes, minlength=outcome_count)
    if model.has_basic_design:
        effect_counts = (label_components(evidence) != np.arange(treatment_count)[:, None]).sum(0)
    else:
        row_space = compute_row_space(build_design(evidence, model), with_prior=False)
        effect_counts = row_space.compute_ranks()
    return np.asarray(row_counts - study_counts - effect_counts)


def _describe_coarse_counts(
    chains: Mapping[str, Array], evidence: Evidence, model: Model
) -> tuple[str, ...]:
    """Warn when the copula's density is a poor approximation to the counts' probability."""
    if model.form not in FORM_OFFSETS or not {"theta", "rho_within"} & chains.keys():
        return ()
    if "theta" in chains:
        correlation = float(model.family.normal_correlation(np.median(chains["theta"])))
    else:
        correlation = np.abs(np.triu(chains["rho_within"].mean((0, 1)), 1)).max()
    variance = evidence.events * (1 - np.nan_to_num(evidence.events / evidence.n))  # n may be NaN
    is_coarse = variance[variance > 0] * (1 - correlation**2) < _MIN_CONDITIONAL_VARIANCE
    if not is_coarse.size or is_coarse.mean() < _MAX_COARSE_FRACTION:
        return ()
    return (
        f"With dependence this strong, {is_coarse.mean():.0%} of the results have too few events "
        "or non-events for the copula's density to be close to their exact probability. Read the "
        "copula's strength with caution, and compare with the exact form.",
    )
