"""The results of `Fit.compute_contributions` and `Fit.compute_contribution_matrix`."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from mmtc_widgets.analysis.arguments import resolve_outcome
from mmtc_widgets.analysis.contributions.contributions import (
    BUILT_IN_GROUPINGS,
    EFFECT_PRIOR,
    SLOPE_PRIOR,
    compute_contribution_matrix,
    compute_contributions,
)
from mmtc_widgets.analysis.contributions.contributions_chart import build_contribution_chart
from mmtc_widgets.analysis.contributions.matrix_chart import build_matrix_chart
from mmtc_widgets.analysis.effects.relative import get_comparator_index
from mmtc_widgets.analysis.estimable import locate_estimable_effect
from mmtc_widgets.analysis.notes import format_comparison_name
from mmtc_widgets.analysis.study_groups import group_studies
from mmtc_widgets.charts.scales import format_share
from mmtc_widgets.network import Network
from mmtc_widgets.network.messages import capitalize_first
from mmtc_widgets.tables import SCALE_COLUMN, Call, Column, Result, create_result
lazy from mmtc_widgets.inference.posterior import Posterior

_RESERVED_COLUMNS = ("outcome", "share", "borrowed", SCALE_COLUMN)
_MIN_LISTED_SHARE = 1e-9  # a smaller share is the rounding error of an exact zero


def build_contributions_table(
    posterior: Posterior,
    treatment: str,
    outcome: str | None = None,
    comparator: str | None = None,
    *,
    by: str = "study",
) -> Result:
    """Build each source's share of one estimate, by the outcome through which it contributes.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    treatment, outcome, comparator, by
        As for `Fit.compute_contributions`.
    """
    outcome = resolve_outcome(posterior.network, outcome)
    effect = locate_estimable_effect(posterior, outcome, treatment, comparator)
    frame = compute_contributions(posterior, effect, by)
    # Largest source first. The priors have no outcome, and stay last.
    totals = frame.groupby("source")["share"].transform("sum").where(frame["outcome"] != "")
    frame = frame.loc[totals.sort_values(ascending=False, kind="stable").index]
    frame = frame.reset_index(drop=True)
    labels = posterior.network.labels
    estimate = labels.format_comparison(treatment, posterior.evidence.treatments[effect.comparator])
    estimate += f" on {labels.format_outcome(outcome)}"
    source = "group" if by in _RESERVED_COLUMNS else by
    summary = f"Shares of {estimate}"
    if len(posterior.evidence.outcomes) > 1:
        summary += f": {format_share(frame['borrowed'].sum())} is borrowed from other outcomes"
    return create_result(
        frame.rename(columns={"source": source}),
        title="Contributions",
        layout=[
            Column(source, format=_get_source_format(posterior.network, by), is_sort_key=True),
            Column("outcome", "Through the outcome"),
            Column("share", format=format_share),
            Column("borrowed", format=format_share, is_detail=True),
        ],
        call=Call.to_method(
            posterior,
            "compute_contributions",
            treatment,
            outcome,
            comparator=comparator,
            by=None if by == "study" else by,
        ),
        notes=[f"{summary}.", *_describe_method(posterior, by)],
        scales=dict.fromkeys(("share", "borrowed"), "proportion of the estimate"),
        chart=partial(
            build_contribution_chart,
            estimate=estimate,
            format_source=_get_source_format(posterior.network, by),
        ),
        chart_rows=frame,
    )


def build_contribution_matrix_table(
    posterior: Posterior,
    outcome: str | None = None,
    comparator: str | None = None,
    *,
    by: str = "comparison",
) -> Result:
    """Build each source's share of every estimate on one outcome.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    outcome, comparator, by
        As for `Fit.compute_contribution_matrix`.
    """
    evidence, outcome = posterior.evidence, resolve_outcome(posterior.network, outcome)
    index = None if comparator is None else get_comparator_index(evidence, comparator)
    matrix = compute_contribution_matrix(posterior, evidence.outcomes.index(outcome), index, by)
    label = posterior.network.labels.format_outcome(outcome)
    summary = f"Each row is an estimate on {label}, and its shares sum to 100%."
    if len(evidence.outcomes) > 1:
        summary += " They include what is borrowed from other outcomes."
    treatment_count = len(evidence.treatments) - len(posterior.network.off_treatments)
    expected_count = (treatment_count - 1) * (treatment_count / 2 if index is None else 1)
    if omitted_count := int(expected_count) - len(matrix):
        summary += f" Estimates left out, as not estimable or unbounded: {omitted_count}."
    return create_result(
        matrix,
        title="Contribution matrix",
        layout=[
            Column(
                "estimate",
                format=_get_source_format(posterior.network, "comparison"),
                is_group=True,
            ),
            Column(
                "source",
                "Direct comparison" if by == "comparison" else capitalize_first(by),
                format=_get_source_format(posterior.network, by),
            ),
            Column("share", "Share of the estimate", format=format_share),
        ],
        display_rows=_list_shares,
        call=Call.to_method(
            posterior,
            "compute_contribution_matrix",
            outcome,
            comparator=comparator,
            by=None if by == "comparison" else by,
        ),
        notes=[summary, *_describe_method(posterior, by)],
        chart=partial(
            build_matrix_chart,
            network=posterior.network,
            outcome=outcome,
            sources=list(matrix.columns),
            by=by,
        ),
        chart_rows=pd.DataFrame({"estimate": matrix.index, "shares": list(matrix.to_numpy())}),
    )


def _get_source_format(network: Network, by: str) -> Callable[[str], str]:
    return partial(format_comparison_name, network=network) if by == "comparison" else str


def _list_shares(matrix: pd.DataFrame) -> pd.DataFrame:
    """List each estimate's sources, largest first, since a matrix does not fit a narrow screen."""
    rows = [
        (estimate, source, share)
        for estimate, shares in zip(matrix.index, matrix.to_numpy().tolist(), strict=True)
        for share, source in sorted(zip(shares, matrix.columns, strict=True), reverse=True)
        if share > _MIN_LISTED_SHARE
    ]
    return pd.DataFrame(rows, columns=["estimate", "source", "share"])


def _describe_method(posterior: Posterior, by: str) -> list[str]:
    model = posterior.model
    notes = ["A share is a part of the estimate's variance, at the fitted SDs and correlations."]
    if by not in BUILT_IN_GROUPINGS and group_studies(posterior.network, by).tertile_labels:
        notes.append(f"The studies are grouped by tertile of {by}.")
    if model.effects == "exchangeable":
        notes.append(f"The share of {EFFECT_PRIOR} is that of the prior that links the outcomes.")
    if model.slopes == "exchangeable":
        notes.append(f"The share of {SLOPE_PRIOR} is that of the prior that links the slopes.")
    if model.has_baseline_risk:
        notes.append("Each study's baseline risk is taken as known, at its posterior median.")
    if model.selection is not None:
        notes.append(
            "These are shares of the reported results. The selection model's adjustment for "
            "unreported ones moves the estimate too, and has no share."
        )
    return notes
