"""The statistical methods of a fit, in the words of a paper."""

import platform
import re
from collections.abc import Iterable, Iterator, Mapping
from importlib.metadata import version
from itertools import combinations
from typing import Any

import numpy as np

from mmtc_widgets.model import Model
from mmtc_widgets.model.compatibility import get_between_dimension
from mmtc_widgets.model.per_outcome import select_prior
from mmtc_widgets.model.priors import MAX_SD, Fixed, GammaPrecision, InverseWishart, Prior
from mmtc_widgets.model.selection.setting import depends_on_results, describe_selection
from mmtc_widgets.model.settings import BASELINE_RISK
from mmtc_widgets.model_labels import format_prior
from mmtc_widgets.network import MEASURES, Labels, Network
from mmtc_widgets.network.messages import capitalize_first, format_words
from mmtc_widgets.tables.covariate_notes import describe_covariates
lazy from mmtc_widgets.inference import Posterior
lazy from mmtc_widgets.model.selection.factor import PRIOR_SD

_PACKAGES = {
    "jax": "JAX",
    "numpyro": "NumPyro",
    "numpy": "NumPy",
    "scipy": "SciPy",
    "pandas": "pandas",
}
_EXACT_MARGINS = {
    "binomial": "a binomial likelihood with a logit link",
    "cloglog": "a binomial likelihood with a complementary log-log link",
    "poisson": "a Poisson likelihood with a log link",
}
_APPROXIMATED_QUANTITIES = {"binomial": "log odds", "cloglog": "log hazard", "poisson": "log rate"}
_COPULA_FORMS = {
    "exact": "using the copula's exact probability of the counts",
    "midpoint": "approximated by the copula's density at the mid-point of each count's interval",
    "liu": "approximated, as by Liu et al., by the copula's density at each count's distribution "
    "function",
}
_SLOPES = {
    "shared": "one slope shared by all treatments against the reference",
    "exchangeable": "a slope for each treatment, normally distributed around a common mean",
    "independent": "an independent slope for each treatment",
}
_SAMPLERS = {
    "fast": "the package's own sampler, which builds on the No-U-Turn sampler",
    "numpyro": "NumPyro's No-U-Turn sampler",
}


def describe_methods(posterior: Posterior) -> list[str]:
    """Return paragraphs on the data and likelihood, the model and priors, and the computation.

    Parameters
    ----------
    posterior : Posterior
        The fit. Settings that its data give no part, such as correlations with one outcome, are
        not mentioned.
    """
    paragraphs = (
        (_describe_data, _describe_margins, _describe_dependence, _describe_selection),
        (_describe_heterogeneity, _describe_effects, _describe_regression, _describe_baselines),
        (_describe_sampling,),
    )
    return [
        " ".join(sentence for describe in each for sentence in describe(posterior))
        for each in paragraphs
    ]


def _join_words(words: Iterable[str]) -> str:
    """Join one or more words as "a, b and c"."""
    *leading, last = words
    return f"{', '.join(leading)} and {last}" if leading else last


def format_count(count: int, singular: str, plural: str = "") -> str:
    """Return a number with its noun, such as "1 study" or "22 studies".

    Parameters
    ----------
    count : int
        The number.
    singular, plural : str
        The noun. By default its plural adds an s.
    """
    return f"{count:,} {singular if count == 1 else plural or singular + 's'}"


def describe_exclusions(network: Network) -> Iterator[str]:
    """Yield sentences on the data that are not real, and on those that were left out.

    Parameters
    ----------
    network : Network
        The fitted network.
    """
    labels, hidden = network.labels, network.off_results & network.hidden_results

    def list_results(results: Iterable[tuple[str, str]]) -> list[str]:
        return [f"{labels.format_outcome(name)} in {study}" for study, name in sorted(results)]

    if network.simulated:
        yield "The data are simulated."
    lists = {
        "These imagined trials were included": list(filter(network.is_on, network.imagined)),
        "These studies were excluded": sorted(network.off_studies),
        "The arms of these treatments were excluded": sorted(
            map(labels.format_treatment, network.off_treatments)
        ),
        "These results were excluded": list_results(network.off_results - hidden),
        "These results were hidden by a simulated reporting mechanism": list_results(hidden),
    }
    yield from (f"{start}: {'; '.join(names)}." for start, names in lists.items() if names)


def list_reported_outcomes(posterior: Posterior) -> list[str]:
    """Return the outcomes that have results.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    """
    evidence = posterior.evidence
    return [evidence.outcomes[index] for index in np.unique(evidence.outcome)]


def _group_by[K](texts: dict[K, str]) -> dict[str, list[K]]:
    groups: dict[str, list[K]] = {}
    for key, text in texts.items():
        groups.setdefault(text, []).append(key)
    return groups


def _describe_data(posterior: Posterior) -> Iterator[str]:
    evidence, network, outcomes = (
        posterior.evidence,
        posterior.network,
        list_reported_outcomes(posterior),
    )
    yield (
        "We fitted a Bayesian network meta-analysis to "
        f"{format_count(len(evidence.studies), 'study', 'studies')} of "
        f"{format_count(len(np.unique(evidence.treatment)), 'treatment')} and "
        f"{format_count(len(outcomes), 'outcome')}, with "
        f"{network.labels.format_treatment(network.reference)} as the reference."
    )
    yield from describe_exclusions(network)


def _describe_margins(posterior: Posterior) -> Iterator[str]:
    evidence, network, model = posterior.evidence, posterior.network, posterior.model
    texts = {}
    for outcome in list_reported_outcomes(posterior):
        is_own = evidence.outcome == evidence.outcomes.index(outcome)
        measure = MEASURES[network.measures[outcome]]
        kinds = zip(
            evidence.margin[is_own].tolist(), evidence.is_contrast[is_own].tolist(), strict=True
        )
        parts = (
            _name_likelihood(margin, model, is_contrast=is_contrast)
            for margin, is_contrast in sorted(set(kinds))
        )
        is_standardised = network.measures[outcome] == "standardised"
        texts[network.labels.format_outcome(outcome)] = (
            f"{measure.name}s{" (Hedges' g)" * is_standardised}, from {_join_words(parts)}"
        )
    for text, outcomes in _group_by(texts).items():
        yield f"Effects on {_join_words(outcomes)} were {text}."
    observed = network.evidence(corrected=False)
    if (observed.margin != "normal").any():
        if not (model.likelihood == "normal" or model.corrected):
            yield "The likelihood had no continuity correction."
        elif ((observed.events == 0) | (observed.events == observed.n)).any():
            yield (
                "Where an arm had no events, or only events, ½ was added to the counts of every "
                "arm of that study on that outcome."
            )


def _name_likelihood(margin: str, model: Model, *, is_contrast: bool) -> str:
    if margin == "normal":
        subject = "reported contrasts" if is_contrast else "arms' means"
        return f"a normal likelihood for the {subject}"
    if model.likelihood == "normal":
        return f"a normal approximation to each arm's {_APPROXIMATED_QUANTITIES[margin]}"
    return _EXACT_MARGINS[margin]


def _describe_dependence(posterior: Posterior) -> Iterator[str]:
    model, labels, outcomes = (
        posterior.model,
        posterior.network.labels,
        list_reported_outcomes(posterior),
    )
    if len(outcomes) == 1:
        return
    if not (model.within or model.strength):
        yield "Within an arm, the outcomes were taken as independent."
        return
    if model.likelihood == "normal":
        yield "Within an arm, the outcomes were multivariate normal."
    else:
        family = (model.copula or "").capitalize()
        yield (
            f"Within an arm, the outcomes were joined by a {family} copula, "
            f"{_COPULA_FORMS[model.form or 'exact']}."
        )
        if model.form != "exact":
            yield "Counts of 0% or 100% kept only their own likelihood."
    if model.flip:
        yield f"The copula reversed {_join_words(map(labels.format_outcome, model.flip))}."
    is_tau = model.strength_scale == "tau"
    if model.correlations is None:
        subject = "Kendall's tau" if is_tau else "the copula's parameter θ"
        yield _state_prior(subject, model.strength)
    else:
        priors = {
            pair: select_prior(model.correlations, pair) for pair in combinations(outcomes, 2)
        }
        subject = "the within-study " + ("Kendall's tau" if is_tau else "correlation")
        yield from _state_priors(subject, priors, labels, "of each pair of outcomes", "between")
    if model.within_per_arm or model.strength_per_study:
        unit = "arm" if model.within_per_arm else "study"
        yield f"Each {unit} had its own dependence, drawn independently from that prior."
    if model.uses_known_correlations and _has_known_correlations(posterior.network):
        yield "Within-study correlations that the data gave were used instead, as known."


def _has_known_correlations(network: Network) -> bool:
    return any(network.study(name).correlations for name in network.evidence().studies)


def _describe_selection(posterior: Posterior) -> Iterator[str]:
    selection = posterior.model.selection
    if selection is None:
        if len(list_reported_outcomes(posterior)) > 1:
            yield "Unreported outcomes were taken as missing at random, and were not imputed."
        return
    yield f"A selection model assumed that {describe_selection(selection)}."
    if not depends_on_results(selection):
        yield "Reporting then does not depend on a result's own value, so the fit is unchanged."
    elif np.any(posterior.chains.get("reporting", 0)):
        yield (
            "Its estimated parameters, on the log odds of being reported, had normal priors with "
            f"mean 0 and SD {PRIOR_SD:g}."
        )


def _state_prior(subject: str, prior: Prior) -> str:
    text = re.sub(r"-(?=\d)", "−", format_prior(prior))
    if isinstance(prior, Fixed):
        return f"{capitalize_first(subject)} was fixed at {text}."
    truncation = f", truncated at an SD of {MAX_SD:,.0f}" * isinstance(prior, GammaPrecision)
    return f"The prior on {subject} was {text}{truncation}."


def _state_priors(
    subject: str,
    priors: Mapping[Any, Prior],
    labels: Labels,
    of_all: str,
    preposition: str,
) -> Iterator[str]:
    """State one prior for all outcomes or pairs, or else each prior with those that have it."""
    distinct = dict.fromkeys(priors.values())
    for prior in distinct:
        scopes = [
            " and ".join(map(labels.format_outcome, key))
            for key, each in priors.items()
            if each == prior
        ]
        scope = f"{preposition} {f', and {preposition} '.join(scopes)}"
        yield _state_prior(f"{subject} {of_all if len(distinct) == 1 else scope}".strip(), prior)


def _describe_heterogeneity(posterior: Posterior) -> Iterator[str]:
    model, outcomes = posterior.model, list_reported_outcomes(posterior)
    is_joint = len(outcomes) > 1
    if model.heterogeneity == "none":
        yield "The model had fixed (common) effects, with no between-study heterogeneity."
        return
    if model.heterogeneity == "unstructured":
        structure = (
            "an unstructured covariance matrix over every treatment's contrast with the reference"
            + " on every outcome" * is_joint
        )
    elif not is_joint:
        structure = "one between-study SD common to all comparisons"
    elif model.heterogeneity == "independent":
        structure = "one between-study SD for each outcome, and no correlation between outcomes"
    else:
        structure = "one between-study covariance matrix of the outcomes, common to all comparisons"
    yield f"Random effects were normal, with {structure}."
    if model.heterogeneity != "unstructured":
        yield "Two contrasts of a multi-arm study with a common arm had a correlation of ½."
    dimension = get_between_dimension(model, posterior.evidence)
    if isinstance(prior := model.between, InverseWishart):
        yield (
            "The prior on the between-study covariance was inverse-Wishart, with "
            f"{prior.get_degrees_of_freedom(dimension):g} degrees of freedom and a {dimension} × "
            f"{dimension} scale matrix of {prior.scale:g} on the diagonal"
            + f" and {prior.scale * prior.correlation:g} off it" * (dimension > 1)
            + "."
        )
        return
    priors = {(name,): model.get_sd_prior(name) for name in outcomes}
    of_all = "of each outcome" * is_joint
    yield from _state_priors("the between-study SD", priors, posterior.network.labels, of_all, "of")
    if model.between is not None and (
        is_joint or (model.heterogeneity == "unstructured" and dimension > 1)
    ):
        is_fixed = isinstance(model.between, Fixed)
        subject = "each between-study correlation" if is_fixed else "the between-study correlations"
        yield _state_prior(subject, model.between)


def _format_normal(sd: float) -> str:
    return f"normal priors with mean 0 and SD {sd:.3g}"


def _describe_effects(posterior: Posterior) -> Iterator[str]:
    model, labels = posterior.model, posterior.network.labels
    normal = _format_normal(model.effect_sd)
    if model.effects == "unrelated":
        yield (
            "Consistency was not assumed: each comparison of a study's arms with its first had an "
            f"unrelated mean effect, and these had independent {normal}."
        )
        return
    if model.split:
        comparison = labels.format_comparison(*model.split[:2])
        yield f"Consistency was assumed, but the direct evidence on {comparison} had its own term."
    else:
        yield "Direct and indirect evidence were assumed to be consistent."
    match model.effects:
        case "vague":
            yield f"The effects against the reference had independent {normal}."
        case "symmetric":
            yield (
                "Each effect was the difference between two treatments' terms, which had "
                f"independent {normal}."
            )
        case "exchangeable":
            yield (
                "The effects were exchangeable across outcomes: normal, with SD κ, around the sum "
                f"of a treatment's term and an outcome's term, which had {normal}."
            )
            yield _state_prior("κ", model.tau)
        case "additive":
            yield (
                "A treatment's effect was the sum of its components' effects, which had "
                f"independent {normal}."
            )
            if inactive := posterior.design.inactive_component:
                yield f"{labels.format_treatment(inactive)} was inactive, with an effect of 0."


def _describe_regression(posterior: Posterior) -> Iterator[str]:
    model = posterior.model
    if not model.covariates:
        return
    names = ("each study's true baseline" if x == BASELINE_RISK else x for x in model.covariates)
    yield (
        f"The effects were regressed on {_join_words(names)}, centred at the studies' mean, with "
        f"{_SLOPES[model.slopes or 'shared']} on each outcome."
    )
    normal = _format_normal(model.effect_sd)
    if model.slopes == "exchangeable":
        yield f"The common means had {normal}."
        yield _state_prior("the SD of the slopes", model.slope_sd)
    elif model.slopes == "independent" and model.effects != "vague":
        yield f"Each slope was the difference between two treatments' terms, which had {normal}."
    else:
        yield f"The slopes had {normal}."
    if any(not (each.levels or each.is_baseline_risk) for each in posterior.evidence.covariates):
        yield "For a numeric study characteristic, these priors are per SD of that characteristic."
    yield from describe_covariates(posterior)


def _describe_baselines(posterior: Posterior) -> Iterator[str]:
    evidence, model, network = posterior.evidence, posterior.model, posterior.network
    is_count = ~np.isnan(evidence.events)
    if is_count.any():
        anchor = "its reference arm" if model.has_baseline_risk else "the average of its arms"
        yield (
            f"For counts, the studies' baselines (for each study, {anchor} on the link scale) had "
            f"independent {_format_normal(model.baseline_sd)}."
        )
    if not is_count.all():
        yield "The baselines of means and contrasts had flat priors."
    units = [
        f"{evidence.scale[evidence.outcomes.index(name)]:.3g} for "
        + network.labels.format_outcome(name)
        for name in list_reported_outcomes(posterior)
        if MEASURES[network.measures[name]].has_unit
    ]
    if units:
        is_by_effects = model.prior_scale == "effects"
        source = "observed difference between arms" if is_by_effects else "SD among participants"
        yield (
            f"Priors on effects and SDs were in units of a typical {source}: {_join_words(units)}."
        )


def _describe_sampling(posterior: Posterior) -> Iterator[str]:
    diagnostics = posterior.diagnostics
    yield (
        "The posterior was sampled by Markov chain Monte Carlo with "
        f"{_SAMPLERS[posterior.engine]}: "
        f"{format_count(len(posterior.chains['d']), 'chain')} gave {diagnostics.draws:,} draws in "
        f"all after warm-up (seed {posterior.seed})."
    )
    tail = "" if diagnostics.tail_ess is None else f" ({diagnostics.tail_ess:,.0f} in the tails)"
    yield (
        "Over the effects and the other model-level parameters, the largest rank-normalised split "
        f"R-hat was {diagnostics.r_hat:.3f} and the smallest effective sample size was "
        f"{diagnostics.ess:,.0f}{tail}, with "
        f"{format_count(diagnostics.divergences, 'divergent transition')}."
    )
    if diagnostics.converged:
        yield "The run met the criteria of convergence."
    else:
        message = format_words(diagnostics.message, posterior.network.labels)
        yield f"The run did not meet the criteria of convergence. {message}"
    yield "Estimates are posterior medians with equal-tailed 95% credible intervals (CrI)."
    libraries = ", ".join(f"{label} {version(name)}" for name, label in _PACKAGES.items())
    yield (
        f"We used mmtc-widgets {version('mmtc-widgets')} on Python {platform.python_version()} "
        f"({libraries})."
    )
