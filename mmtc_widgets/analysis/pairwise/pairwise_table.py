"""The results of `fit_pairwise` and `Fit.compare_studies`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import pandas as pd

from mmtc_widgets.analysis.arguments import require_results, resolve_outcome
from mmtc_widgets.analysis.effects.relative import (
    MOMENT_COLUMNS,
    QUANTILE_COLUMNS,
    describe_rows,
    describe_unbounded_effects,
    get_comparator_index,
)
from mmtc_widgets.analysis.effects.relative_table import omit_default_options
from mmtc_widgets.analysis.pairwise.pooling import TAU_COLUMNS, compute_pairwise
from mmtc_widgets.analysis.pairwise.study_effects import compute_study_effects
from mmtc_widgets.analysis.pairwise.study_effects_chart import build_study_forest_chart
from mmtc_widgets.analysis.summary import (
    DEFAULT_LEVEL,
    describe_level,
    get_name_index,
    get_outcome_indices,
)
from mmtc_widgets.charts.base import Chart
from mmtc_widgets.charts.forest import ForestSeries, build_forest_chart
from mmtc_widgets.charts.scales import format_share
from mmtc_widgets.model import Model, resolve_model
from mmtc_widgets.model.priors import Fixed, InverseWishart
from mmtc_widgets.model_labels import format_prior
from mmtc_widgets.network import Network
from mmtc_widgets.tables import (
    OUTCOME_GROUP,
    SCALE_COLUMN,
    Call,
    Column,
    Interval,
    Result,
    add_effect_scale,
    create_result,
)
from mmtc_widgets.tables.display import MISSING_TEXT
lazy from mmtc_widgets.inference.posterior import Posterior

_MIN_STUDY_COUNT = 4  # fewer leave a between-study SD under three degrees of freedom
_I_SQUARED = Column("i_squared", "I²", format=format_share)
_POOLED_LABELS = {"direct": "Direct, pooled", "network": "Network"}


def fit_pairwise(
    network: Network,
    outcome: str | Sequence[str] | None = None,
    *,
    model: Model | str | None = None,
    level: float = DEFAULT_LEVEL,
) -> Result:
    """Meta-analyse each direct comparison on its own, one outcome at a time.

    The posteriors come from quadrature, so there is no compilation and no Monte Carlo error. A
    multi-arm study enters each of its comparisons with those two arms only.

    Parameters
    ----------
    network : Network
        The data.
    outcome : str or sequence of str, optional
        By default, all outcomes.
    model : Model or str, optional
        A model or a preset's name; by default "default". Each comparison has the likelihood and
        the priors of `model.univariate()`, and a between-study SD of its own.
    level : float
        The probability of the equal-tailed intervals.

    Returns
    -------
    Result
        A row per outcome and comparison, with the columns of `Fit.effects`; the number of
        `studies`; the between-study SD's median `tau`, with `tau_lower` and `tau_upper`; and
        `i_squared`, from Cochran's Q, as a proportion.
    """
    require_results(network)
    resolved = resolve_model(model, network)
    outcomes = [network.outcomes[i] for i in get_outcome_indices(network.outcomes, outcome)]
    frame = add_effect_scale(compute_pairwise(network, resolved, outcomes, level), network)
    notes = [
        *describe_rows(
            "Not estimable, as every study has no events in either arm, or only events",
            frame,
            (frame["basis"] == "none").tolist(),
            network.labels,
        ),
        *describe_unbounded_effects(frame, network.labels),
        *_describe_model(resolved, frame, frame["studies"].tolist()),
        *describe_level(level),
    ]
    return create_result(
        frame,
        title="Pairwise meta-analyses",
        layout=[
            OUTCOME_GROUP,
            Column("comparison"),
            Column("studies"),
            Interval(level=level),
            _I_SQUARED,
            Interval(
                "Between-study SD",
                "tau",
                "tau_lower",
                "tau_upper",
                level=level,
                scale="",
                unbounded="",
                missing=MISSING_TEXT,
                is_detail=True,
            ),
        ],
        call=Call.to_function(
            "fit_pairwise",
            network,
            outcome=outcome if outcome is None or isinstance(outcome, str) else outcomes,
            model=resolved,
            **omit_default_options(level=level),
        ),
        notes=notes,
        scales=_get_scales(frame),
        effect_columns=QUANTILE_COLUMNS,
        log_only_columns=MOMENT_COLUMNS,
        chart=partial(_build_pairwise_chart, network=network, level=level),
    )


def build_study_effects_table(
    posterior: Posterior,
    treatment: str,
    outcome: str | None = None,
    comparator: str | None = None,
    *,
    level: float = DEFAULT_LEVEL,
) -> Result:
    """Build one comparison's studies and its two pooled estimates, with their forest plot.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    treatment, outcome, comparator, level
        As for `Fit.compare_studies`.
    """
    network, evidence = posterior.network, posterior.evidence
    outcome = resolve_outcome(network, outcome)
    get_name_index(treatment, evidence.treatments, "treatment")
    comparator = evidence.treatments[get_comparator_index(evidence, comparator)]
    if treatment == comparator:
        raise ValueError(f"treatment and comparator must differ, and both are {treatment!r}.")
    frame = compute_study_effects(posterior, treatment, comparator, outcome, level)
    frame = add_effect_scale(frame, network)
    studies = frame[frame["source"] == "study"]
    first, second = map(network.labels.format_treatment, (treatment, comparator))
    outcome_label = network.labels.format_outcome(outcome)
    notes = ["SD is the between-study SD. I² is the share of the variation beyond chance."]
    if studies.empty:
        notes = [f"No study compares {first} with {second} directly on {outcome_label}."]
    else:
        direct = frame[frame["source"] == "direct"]
        notes += _describe_model(posterior.model, direct, [len(studies)])
    if (studies["basis"] == "none").any():
        notes.append("A study with no events in either arm, or only events, has no ratio.")
    notes += describe_unbounded_effects(frame, network.labels)
    return create_result(
        frame,
        title=f"Studies of {first} v {second}: {outcome_label}",
        layout=[
            Column("row", "Study"),
            Interval(level=level),
            Column("weight", format=format_share),
            Column("treatment_result", first, is_detail=True),
            Column("comparator_result", second, is_detail=True),
            Column("tau", "Between-study SD", is_detail=True),
            replace(_I_SQUARED, is_detail=True),
        ],
        display_rows=lambda rows: rows.assign(
            row=rows["source"].map(_POOLED_LABELS).fillna(rows["study"])
        ),
        call=Call.to_method(
            posterior,
            "compare_studies",
            treatment,
            outcome,
            comparator,
            **omit_default_options(level=level),
        ),
        notes=[*notes, *describe_level(level)],
        scales={**_get_scales(frame), "weight": "proportion"},
        effect_columns=QUANTILE_COLUMNS,
        log_only_columns=MOMENT_COLUMNS,
        chart=partial(build_study_forest_chart, network=network, level=level),
    )


def _build_pairwise_chart(rows: pd.DataFrame, network: Network, **options: Any) -> Chart:
    labelled = rows.assign(
        treatment=list(
            map(
                network.labels.format_comparison, rows["treatment"], rows["comparator"], strict=True
            )
        )
    )
    series = ForestSeries("Direct", labelled.drop(columns="comparator"))
    return build_forest_chart([series], network, **options)


def _get_scales(frame: pd.DataFrame) -> dict[str, str]:
    effect_scales = " or ".join(dict.fromkeys(frame[SCALE_COLUMN]))
    return {**dict.fromkeys(TAU_COLUMNS, f"SD of the {effect_scales}"), "i_squared": "proportion"}


def _describe_model(model: Model, pooled: pd.DataFrame, study_counts: list[int]) -> list[str]:
    """Return what the direct estimates take from their prior, and what they omit of `model`."""
    notes, univariate = [], model.univariate()
    if any(
        count < _MIN_STUDY_COUNT and not isinstance(univariate.get_sd_prior(outcome), Fixed)
        for outcome, count in zip(pooled["outcome"], study_counts, strict=True)
    ):
        notes.append(
            f"From fewer than {_MIN_STUDY_COUNT} studies, a direct estimate's between-study SD, "
            "and so its interval, rest on the prior."
        )
    if isinstance(model.between, InverseWishart):
        prior = format_prior(univariate.sd)
        notes.append(f"For direct estimates, the prior on the between-study SD is {prior}.")
    if model.covariates:
        notes.append("Direct estimates are not adjusted for the model's covariates.")
    if model.selection is not None:
        notes.append("Direct estimates are not adjusted for selective reporting.")
    return notes
