"""Validation of a model against a network."""

from itertools import combinations

import numpy as np

from mmtc_widgets.model import hyperparameters as hyper
from mmtc_widgets.model.design_checks import validate_design
from mmtc_widgets.model.errors import ModelError
from mmtc_widgets.model.evidence import get_model_evidence
from mmtc_widgets.model.pairs import PerPair
from mmtc_widgets.model.per_outcome import PerOutcome
from mmtc_widgets.model.priors import Empirical, Fixed, InverseWishart
from mmtc_widgets.model.settings import PRESETS, Model
from mmtc_widgets.network import MEASURES, Network
from mmtc_widgets.network.errors import quote_names
from mmtc_widgets.network.evidence import Evidence
from mmtc_widgets.network.messages import Message, join_messages

MAX_UNSTRUCTURED_DIMENSION = 48
MAX_UNIT_CORRELATIONS = 20_000


def resolve_model(model: Model | str | None, network: Network) -> Model:
    """Return the model that will be fitted to a network, or raise `ModelError` if it is invalid.

    Parameters
    ----------
    model : Model, str or None
        A model or the name of a preset. None means "default".
    network : Network
        The trials.
    """
    if not isinstance(model, Model):
        model = Model.preset("default" if model is None else model)
    evidence = network.evidence()
    evidence.require_poolable()
    if model.likelihood != "normal" and set(evidence.margin) == {"normal"}:
        if _get_dependence_settings(model) != _get_dependence_settings(PRESETS["default"]):
            raise ModelError(
                f"The {model.likelihood} likelihood needs counts of events, and these data have "
                "none. Use the normal likelihood, or the default model."
            )
        model = model.replace(likelihood="normal")
    _validate_outcome_names(model, evidence.outcomes)
    _validate_within_prior(model, evidence.outcomes)
    _validate_empirical_priors(model, evidence)
    _validate_between_prior(model, evidence)
    correlation_count = (
        len(evidence.studies) * len(evidence.outcomes) * (len(evidence.outcomes) - 1)
    )
    if (
        model.within_per_arm or model.strength_per_study
    ) and correlation_count > MAX_UNIT_CORRELATIONS:
        raise ModelError(
            f"Dependence for each arm or study would need about {correlation_count:,} "
            f"correlations here, and the limit is {MAX_UNIT_CORRELATIONS:,}. "
            "Let the studies share them."
        )
    validate_design(network, model)
    scale = get_model_evidence(network, model).scale
    scales = set(zip(evidence.measures, scale.tolist(), strict=True))
    if model.effects == "exchangeable" and len(scales) > 1:
        raise ModelError(
            "Exchangeable effects take a treatment's effects to be alike on all outcomes, but "
            "these outcomes are on different scales. Use vague or symmetric effects."
        )
    return model


def update_default_model(model: Model, old_network: Network, new_network: Network) -> Model:
    """Return the model to keep after an edit of the data.

    Without counts, `default` resolves to the normal likelihood. If an edit adds counts, that
    model becomes `default` again, so that they get their own margins and no continuity correction.

    Parameters
    ----------
    model : Model
        The model before the edit.
    old_network, new_network : Network
        The data before and after the edit.
    """
    default = PRESETS["default"]
    if old_network is new_network or model != default.replace(likelihood="normal"):
        return model
    had_counts, has_counts = (
        any(result.kind == "counts" for record in network.records for result in record.results)
        for network in (old_network, new_network)
    )
    return default if has_counts and not had_counts else model


def validate_sampler_support(model: Model, outcome_count: int) -> None:
    """Raise `ModelError` if a valid model's copula strength reaches where no fit converges.

    It is separate from `resolve_model`, so that a file with such a model still opens.

    Parameters
    ----------
    model : Model
        The resolved model.
    outcome_count : int
        The number of outcomes.
    """
    if outcome_count < 2 or model.strength is None or model.correlations is not None:
        return
    lowest, subject = model.family.get_sampler_limits(outcome_count)[0], "theta"
    if model.strength_scale == "tau":
        lowest, subject = float(model.family.kendall(lowest)), "Kendall's tau"
    if model.strength.support[0] < lowest - 1e-9:
        raise ModelError(
            t"With {outcome_count} outcomes, the {str(model.copula).capitalize()} copula's "
            t"{subject} must be at least {lowest:.3g} for the sampler to converge, and `strength` "
            t"is {model.strength}. For negative dependence, flip an outcome or use the "
            t"Gaussian copula."
        )


def _get_dependence_settings(model: Model) -> tuple[object, ...]:
    return model.copula, model.strength, model.strength_per_study, model.flip


def get_between_dimension(model: Model, evidence: Evidence) -> int:
    """Return the size of the between-study covariance matrix.

    Parameters
    ----------
    model : Model
        The resolved model.
    evidence : Evidence
        The rows to be fitted.
    """
    contrasts = len(evidence.treatments) - 1 if model.heterogeneity == "unstructured" else 1
    return contrasts * len(evidence.outcomes)


def _validate_outcome_names(model: Model, outcomes: tuple[str, ...]) -> None:
    prior = model.correlations
    paired = [name for pair in prior.pairs for name in pair] if isinstance(prior, PerPair) else []
    with_own_sd = model.sd.outcomes if isinstance(model.sd, PerOutcome) else ()
    for name in [*(model.flip or ()), *paired, *with_own_sd]:
        if name not in outcomes:
            raise ModelError(
                t"The model names the outcome {name!r}, but the network has only: "
                t"{quote_names(outcomes, kind='outcome')}."
            )


def _validate_empirical_priors(model: Model, evidence: Evidence) -> None:
    for outcome, measure in zip(evidence.outcomes, evidence.measures, strict=True):
        prior = model.get_sd_prior(outcome)
        if isinstance(prior, Empirical) and prior.measure != measure:
            remedy = "Choose another prior for that outcome"
            if MEASURES[measure].kinds == {"contrasts"}:
                remedy += f", or set its measure to {MEASURES[prior.measure].name} if it is one"
            raise ModelError(
                t"{type(prior).__name__}'s prior was derived for "
                t"{MEASURES[prior.measure].linear_name}s, and “{outcome:outcome}” is analysed as "
                t"a {MEASURES[measure].description}. {remedy}. Each outcome can have its own prior."
            )


def _validate_within_prior(model: Model, outcomes: tuple[str, ...]) -> None:
    prior = model.correlations
    model.validate_dependence(len(outcomes))
    if prior is None or len(outcomes) < 3:
        return
    if isinstance(prior, PerPair) and hyper.get_matrix_prior(model, len(outcomes)):
        first = hyper.order_outcomes(model, outcomes)[0]
        if any(first not in pair for pair in prior.pairs):
            pairs = (Message(t"{a:outcome} and {b:outcome}") for a, b in prior.pairs)
            raise ModelError(
                t"While the other pairs are estimated under {prior.others}, the pairs that are set "
                t"must all share one outcome, and these do not: {join_messages('; ', pairs)}. "
                t"Set fewer pairs, or give the others a uniform or beta prior."
            )
        return
    matrix = np.eye(len(outcomes))
    for (i, a), (j, b) in combinations(enumerate(outcomes), 2):
        matrix[i, j] = matrix[j, i] = model.compute_typical_correlation(a, b)
    if isinstance(prior, PerPair) and np.linalg.eigvalsh(matrix)[0] < 1e-9:
        # Uncertain pairs may have room to adapt to the others, away from their medians.
        tables = hyper.tabulate_within_prior(model, outcomes)
        scores = np.zeros((len(tables.tables), 1))
        adapted, log_weight = hyper.build_within_correlation(tables, scores, len(outcomes))
        matrix = adapted[..., 0] if np.isfinite(log_weight).all() else matrix
    if np.linalg.eigvalsh(matrix)[0] < 1e-9:
        raise ModelError(
            t"These within-study correlations, {prior}, cannot all hold at once: they do not "
            t"form a valid correlation matrix. With {len(outcomes)} outcomes, a common "
            t"correlation must be above {-1 / (len(outcomes) - 1):.2f}, and two outcomes that "
            t"follow a third closely must follow each other."
        )


def _validate_between_prior(model: Model, evidence: Evidence) -> None:
    dim, prior = get_between_dimension(model, evidence), model.between
    if model.heterogeneity == "unstructured" and dim > MAX_UNSTRUCTURED_DIMENSION:
        raise ModelError(
            f"Unstructured heterogeneity would need a {dim} × {dim} matrix here (treatments "
            f"less one, times outcomes), and the limit is {MAX_UNSTRUCTURED_DIMENSION}. "
            "Use homogeneous heterogeneity."
        )
    common = prior.value if isinstance(prior, Fixed) else 0.0
    if isinstance(prior, InverseWishart):
        common = prior.correlation
        if prior.get_degrees_of_freedom(dim) <= dim - 1:
            raise ModelError(
                f"An inverse-Wishart prior on a {dim} × {dim} matrix needs more than {dim - 1} "
                f"degrees of freedom, not {prior.df:g}."
            )
    if 1 + common * (dim - 1) < 1e-9:
        raise ModelError(
            f"{dim} effects cannot all have a between-study correlation of {common:g} with each "
            f"other: that is no valid matrix. It must be above {-1 / (dim - 1):.2f}."
        )
