"""The results of `Fit.leave_one_out` and `Fit.influence`."""

from collections.abc import Callable
from functools import partial

import pandas as pd

from mmtc_widgets.analysis.arguments import resolve_outcome
from mmtc_widgets.analysis.estimable import locate_estimable_effect
from mmtc_widgets.analysis.model_fit.leave_one_out import LeaveOneOutAnalysis, Method
from mmtc_widgets.analysis.model_fit.leave_one_out_chart import (
    build_influence_chart,
    build_score_chart,
)
from mmtc_widgets.analysis.notes import SIGNIFICANCE_LEVEL, format_names, format_p_cell
from mmtc_widgets.tables import (
    OUTCOME_GROUP,
    Call,
    Column,
    Interval,
    Provenance,
    Result,
    add_effect_scale,
    create_result,
)
lazy from mmtc_widgets.inference.posterior import Posterior

_CAVEATS = {
    Method.APPROXIMATED: (Provenance.APPROXIMATE, "Left out by least squares, with no refit"),
    Method.NOT_CONVERGED: (Provenance.NOT_CONVERGED, "The fit did not converge without"),
}


def build_score_table(analysis: LeaveOneOutAnalysis) -> Result:
    """Build the result of `Fit.leave_one_out`.

    Parameters
    ----------
    analysis : LeaveOneOutAnalysis
        The posteriors without each study.
    """
    table = analysis.summarize_scores()
    scored = table.dropna()
    notes = [
        f"Each study is predicted from the others. {(scored['p'] < SIGNIFICANCE_LEVEL).sum()} of "
        f"{len(scored)} have p below {SIGNIFICANCE_LEVEL}, and chance would give about "
        f"{len(scored) * SIGNIFICANCE_LEVEL:.1f}. Their log scores sum to "
        f"{scored['log_score'].sum():.1f}; higher is better."
    ]
    if len(unpredicted := table.loc[table["log_score"].isna(), "study"]):
        names = format_names(unpredicted)
        notes.append(f"Not predicted, as no other study determines their effects: {names}.")
    caveats = _collect_caveats(table)
    return create_result(
        table,
        title="Each study predicted from the others",
        layout=[
            Column("study"),
            Column("log_score"),
            Column("p", "p-value", format=format_p_cell),
            Column("method", is_detail=True),
        ],
        call=Call.to_method(analysis.posterior, "leave_one_out", refit=analysis.refit),
        notes=[*notes, *caveats.values()],
        provenance=caveats,
        scales={"log_score": "log predictive density"},
        chart=build_score_chart,
        states_covariates=False,
    )


def build_influence_table(
    posterior: Posterior,
    get_analysis: Callable[[], LeaveOneOutAnalysis],
    treatment: str,
    outcome: str | None = None,
    comparator: str | None = None,
) -> Result:
    """Build the result of `Fit.influence`.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    get_analysis : callable
        Returns the posteriors without each study. It is slow, so it is called after validation.
    treatment : str
        The effect's treatment.
    outcome : str, optional
        Required if there are several.
    comparator : str, optional
        By default the reference.
    """
    posterior.require_consistency("Measuring a study's influence")
    outcome = resolve_outcome(posterior.network, outcome)
    locate_estimable_effect(posterior, outcome, treatment, comparator)
    analysis = get_analysis()
    table = analysis.summarize_influence(outcome, treatment, comparator)
    notes = []
    if len(required := table.loc[table["change"].isna(), "study"]):
        notes.append(f"The effect cannot be estimated without: {format_names(required)}.")
    if len(changed := table.dropna()):
        largest, label = changed.iloc[0], posterior.network.labels.format_treatment(treatment)
        notes.append(
            f"Leaving out {largest['study']} moves the effect of {label} most, "
            f"by {abs(largest['change']):.2f} of its posterior SD."
        )
    caveats = _collect_caveats(table)
    return create_result(
        add_effect_scale(table, posterior.network),
        title="Influence of each study",
        layout=[
            OUTCOME_GROUP,
            Column("comparison", is_group=True),
            Column("study", "Without"),
            Interval(),
            Column("change", "Change (posterior SDs)"),
            Interval("With every study", "all_median", "all_lower", "all_upper", is_detail=True),
            Column("method", is_detail=True),
        ],
        call=Call.to_method(
            posterior, "influence", treatment, outcome, comparator=comparator, refit=analysis.refit
        ),
        notes=[*notes, *caveats.values()],
        provenance=caveats,
        scales={"change": "posterior SDs"},
        effect_columns=("lower", "median", "upper", "all_lower", "all_median", "all_upper"),
        log_only_columns=("mean", "all_mean"),
        chart=partial(build_influence_chart, network=posterior.network),
    )


def _collect_caveats(table: pd.DataFrame) -> dict[Provenance, str]:
    """Return the labels that the rows' methods call for, each with a note naming the studies."""
    return {
        label: f"{text}: {format_names(studies)}."
        for method, (label, text) in _CAVEATS.items()
        if len(studies := table.loc[table["method"] == method.value, "study"])
    }
