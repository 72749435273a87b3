"""The content of each section of a report. A section that cannot apply says why."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.consistency.node_split import fit_splits
from mmtc_widgets.analysis.consistency.node_split_table import CHART_LIMIT_NOTE, build_split_table
from mmtc_widgets.analysis.consistency.splits import DEFAULT_MULTI_ARM_RULE, Split, find_splits
from mmtc_widgets.analysis.effects.comparison import find_scale_conflicts
from mmtc_widgets.analysis.effects.comparison_table import build_comparison_table
from mmtc_widgets.analysis.pairwise.pairwise_table import fit_pairwise
from mmtc_widgets.analysis.reporting_bias.funnel_table import funnel
from mmtc_widgets.charts.graph import network_graph
from mmtc_widgets.model_labels import format_model
from mmtc_widgets.network.errors import get_error_message
from mmtc_widgets.network.labels import LABEL_KINDS
from mmtc_widgets.network.messages import Message, join_messages
from mmtc_widgets.results.report.catalogue import EXACT_SPLITS
from mmtc_widgets.results.report.content import Block, Figure, ReportInputs, Table
from mmtc_widgets.results.report.evidence_tables import (
    build_characteristics_table,
    build_geometry_table,
    build_study_table,
    build_treatment_table,
    count_participants,
    tabulate_arms,
)
from mmtc_widgets.results.report.methods import (
    describe_exclusions,
    describe_methods,
    format_count,
    list_reported_outcomes,
)
from mmtc_widgets.tables import Result, get_effect_scale
from mmtc_widgets.tables.covariate_notes import get_covariate_label
from mmtc_widgets.tables.display import display_frame
from mmtc_widgets.tables.provenance import format_provenance

type Blocks = Iterator[Block]

FIGURE_WIDTH = 720
"""In pixels. At the printed width of 180 mm, a chart's text is then 8.5 pt."""

_MAIN_FIT_NAME = "Main analysis"
_MAX_PRINTED_VIEW_ROWS = 60
_HETEROGENEITY_PARAMETERS = ("sigma", "rho", "tau")


def _create_figure(result: Result, caption: str, **chart_options: Any) -> Block:
    """Return a result's figure, or its notes if it has nothing to draw."""
    if not result.has_chart:
        return join_messages(" ", [f"{caption}: nothing to draw.", *result.remarks])
    build_chart = partial(result.chart, **{**chart_options, "width": FIGURE_WIDTH})
    return Figure(_mark_caption(caption, result), build_chart, result.remarks, result.call)


def _create_table(
    result: Result, caption: str, *, has_notes: bool = True, **options: bool
) -> Block:
    """Return a result's table, or its notes if it has no rows."""
    if result.empty:
        return join_messages(" ", [f"{caption}: none.", *result.remarks])
    notes = result.remarks if has_notes else ()
    return Table(_mark_caption(caption, result), result.to_display(), notes, result.call, **options)


def _create_supplement(result: Result, caption: str) -> Blocks:
    """Yield the values behind a figure, which already has the notes."""
    if not result.empty:
        yield _create_table(result, caption, has_notes=False, is_supplementary=True)


def _mark_caption(caption: str, result: Result) -> str:
    return ". ".join(filter(None, [caption, format_provenance(result.provenance)]))


def _list_outcomes(inputs: ReportInputs) -> dict[str, str]:
    """Return the label of each outcome that has results."""
    names = list_reported_outcomes(inputs.fit.posterior)
    return {name: inputs.fit.network.labels.format_outcome(name) for name in names}


def _get_comparator(inputs: ReportInputs) -> str:
    return inputs.comparator or inputs.fit.network.reference


def _get_comparator_label(inputs: ReportInputs) -> str:
    return inputs.fit.network.labels.format_treatment(_get_comparator(inputs))


def _for_each_outcome(
    inputs: ReportInputs, build: Callable[[ReportInputs, str, str], Blocks]
) -> Blocks:
    """Call `build(inputs, outcome, label)`. One outcome's refusal leaves the others."""
    for outcome, label in _list_outcomes(inputs).items():
        try:
            yield from build(inputs, outcome, label)
        except ValueError as error:
            yield Message(t"Not available for {label}. {get_error_message(error)}")


def _build_methods(inputs: ReportInputs) -> Blocks:
    yield from describe_methods(inputs.fit.posterior)


def _build_network(inputs: ReportInputs) -> Blocks:
    network = inputs.fit.network
    arms = tabulate_arms(network)
    participant_count = count_participants(arms)
    multi_arm_count = int((arms.groupby("study")["treatment"].nunique() > 2).sum())
    yield (
        f"The network has {format_count(arms['study'].nunique(), 'study', 'studies')} of "
        f"{format_count(arms['treatment'].nunique(), 'treatment')}"
        + ("" if np.isnan(participant_count) else f", with {participant_count:,.0f} participants")
        + f". Studies with more than two arms: {multi_arm_count}."
    )
    for outcome, label in _list_outcomes(inputs).items():
        build_chart = partial(network_graph, network, outcome, width=FIGURE_WIDTH)
        yield Figure(f"Network of direct comparisons: {label}", build_chart)
    notes = [
        "Loops include those that a multi-arm study closes by itself. With more than one connected "
        "part, no chain of studies links some treatments. A dash means that some arms give no size."
    ]
    yield Table("Geometry of the network", build_geometry_table(network), notes)
    notes = ["An arm counts with its largest size on any outcome."]
    yield Table("Evidence on each treatment", build_treatment_table(network), notes)


def _build_studies(inputs: ReportInputs) -> Blocks:
    network, model = inputs.fit.network, inputs.fit.model
    yield Table("Characteristics of the studies", build_characteristics_table(network))
    notes = [
        "Each estimate is of the first treatment against the second, from those two arms alone, "
        "with a Wald confidence interval (CI). Where either has no events, or only events, ½ is "
        "added to the counts of both."
    ]
    if model.corrected is False:
        notes.append("Where both have no events, or both only events, there is no estimate.")
    yield Table("Results of each study", build_study_table(network, model), notes)
    pooled = fit_pairwise(network, model=model)
    yield _create_table(pooled, "Meta-analysis of each direct comparison", prints_details=True)


def _build_forest_plot(inputs: ReportInputs, outcome: str, label: str) -> Blocks:
    effects = inputs.fit.effects(inputs.comparator, outcome=outcome)
    yield _create_figure(effects, f"Effects against {_get_comparator_label(inputs)}: {label}")


def _build_effects(inputs: ReportInputs) -> Blocks:
    yield from _for_each_outcome(inputs, _build_forest_plot)
    is_random = inputs.fit.model.heterogeneity != "none"
    effects = inputs.fit.effects(inputs.comparator, predictive=is_random).to_ratios()
    note = "Evidence is direct, indirect, mixed (both), or borrowed from other outcomes."
    note += " The prediction interval (PrI) is for the true effect in a new study." * is_random
    caption = _mark_caption(f"Effects against {_get_comparator_label(inputs)}", effects)
    yield Table(caption, effects.to_display(), [note], effects.call)


def _build_league_table(inputs: ReportInputs, outcome: str, label: str) -> Blocks:
    network, league = inputs.fit.network, inputs.fit.league(outcome)
    if league.empty:
        yield f"No effect on {label} is estimable."
        return
    relabel = network.labels.format_treatment
    square = pd.DataFrame(league).rename(index=relabel, columns=relabel).rename_axis("Treatment")
    scale = get_effect_scale(network, outcome, ratio=True)
    caption = f"League table of {label}: {scale} (95% CrI) of the row against the column"
    table = display_frame(square)
    names, *cells = table.columns
    table = replace(table, columns=[names, *(each._replace(kind="interval") for each in cells)])
    yield Table(_mark_caption(caption, league), table, league.remarks, league.call)
    pairs = inputs.fit.pairwise(outcome).to_ratios()
    yield from _create_supplement(pairs, f"Every comparison, as numbers: {label}")


def _build_ranking(inputs: ReportInputs, outcome: str, label: str) -> Blocks:
    yield _create_table(inputs.fit.ranks(outcome), f"Ranks: {label}", has_notes=False)
    probabilities = inputs.fit.rank_probabilities(outcome)
    if probabilities.has_chart:
        yield _create_figure(probabilities, f"Cumulative rankogram: {label}", cumulative=True)
    yield from _create_supplement(probabilities, f"Chance of each rank: {label}")


def _build_ranks(inputs: ReportInputs) -> Blocks:
    inputs.fit.posterior.require_consistency("Ranking")
    yield (
        "Rank 1 is best. SUCRA, the surface under the cumulative ranking curve, is 100% for a "
        "treatment that is certainly best and 0% for one that is certainly worst."
    )
    yield from _for_each_outcome(inputs, _build_ranking)


def _build_risks(inputs: ReportInputs) -> Blocks:
    risks = inputs.fit.risks(comparator=inputs.comparator, **inputs.risk_options)
    caption = "Absolute risks, their differences and ratios, and numbers needed to treat"
    yield _create_table(risks, caption, prints_details=True)


def _build_heterogeneity(inputs: ReportInputs) -> Blocks:
    fit = inputs.fit
    if fit.model.heterogeneity == "none":
        yield "Not available. The model has fixed (common) effects, so it has no heterogeneity."
        return
    parameters = fit.parameters()
    selected = parameters[parameters["parameter"].isin(_HETEROGENEITY_PARAMETERS)]
    caption = _mark_caption("Between-study SDs and correlations", parameters)
    yield Table(caption, selected.to_display(), call=parameters.call)
    densities = fit.prior_posterior("sigma")
    if densities.has_chart:
        yield _create_figure(densities, "Prior and posterior of the between-study SD")


def _build_inconsistency(inputs: ReportInputs) -> Blocks:
    tests = inputs.fit.design_by_treatment()
    yield _create_table(tests, "Design-by-treatment interaction test", prints_details=True)
    yield _create_table(inputs.fit.micm(), "Tests of the loops (Liu's MICM and OICM)")


def _create_split_table(result: Result) -> Block:
    table = _create_table(result, "Direct against indirect evidence")
    if not isinstance(table, Table):
        return table
    return table._replace(notes=[each for each in table.notes if each != CHART_LIMIT_NOTE])


def _build_node_splits(inputs: ReportInputs) -> Blocks:
    yield _create_split_table(inputs.fit.screen_splits())


def find_unfitted_splits(inputs: ReportInputs) -> list[Split]:
    """Return the splits that the exact node-splits still need.

    Parameters
    ----------
    inputs : ReportInputs
        The fit, and the splits that are already fitted.

    Raises
    ------
    ValueError
        If the model cannot be split.
    """
    posterior = inputs.fit.posterior
    posterior.require_consistency("Node-splitting")
    posterior.require_no_selection("Node-splitting", "it compares the reported results alone")
    splits = find_splits(posterior.network.evidence())
    return [each for each in splits if (each.treatment, each.comparator) not in inputs.splits]


def fit_remaining_splits(inputs: ReportInputs) -> None:
    """Fit each of `find_unfitted_splits`, and add it to `inputs.splits` as soon as it finishes.

    Parameters
    ----------
    inputs : ReportInputs
        Its monitor reports the progress, and may cancel the rest.
    """
    fit, splits = inputs.fit, find_unfitted_splits(inputs)
    for each in fit_splits(fit.network, fit.model, splits, seed=fit.seed, monitor=inputs.monitor):
        inputs.splits[each.split.treatment, each.split.comparator] = each


def _build_exact_node_splits(inputs: ReportInputs) -> Blocks:
    fit = inputs.fit
    fit_remaining_splits(inputs)
    keys = ((each.treatment, each.comparator) for each in find_splits(fit.network.evidence()))
    estimates = [inputs.splits[key] for key in keys if key in inputs.splits]
    result = build_split_table(
        fit.network,
        fit.model,
        estimates,
        outcome=None,
        multi_arm=DEFAULT_MULTI_ARM_RULE,
        seed=fit.seed,
    )
    if estimates:
        yield "The model was fitted again for each comparison, with its direct evidence set apart."
    yield _create_split_table(result)


def _build_funnel_plot(inputs: ReportInputs, outcome: str, label: str) -> Blocks:
    points = funnel(inputs.fit.network, outcome)
    yield _create_figure(points, f"Comparison-adjusted funnel plot: {label}")
    yield from _create_supplement(points, f"Points of the funnel plot: {label}")


def _build_contribution_matrix(inputs: ReportInputs, outcome: str, label: str) -> Blocks:
    matrix = inputs.fit.compute_contribution_matrix(outcome, _get_comparator(inputs))
    yield _create_figure(matrix, f"Contributions of the direct comparisons: {label}")
    yield from _create_supplement(matrix, f"Contributions: {label}")


def _build_model_fit(inputs: ReportInputs) -> Blocks:
    deviance = inputs.fit.deviance()
    yield _create_figure(deviance, "Residual deviance of each study")
    yield from _create_supplement(deviance, "Residual deviance of each study")


def _build_bubble_plots(inputs: ReportInputs, outcome: str, label: str) -> Blocks:
    """Yield a plot for each covariate, of the outcome's most studied treatment."""
    fit, evidence = inputs.fit, inputs.fit.posterior.evidence
    is_own = (evidence.outcome == evidence.outcomes.index(outcome)) & (evidence.treatment > 0)
    treatment = evidence.treatments[np.bincount(evidence.treatment[is_own]).argmax()]
    comparison = fit.network.labels.format_comparison(treatment, fit.network.reference)
    for covariate in fit.model.covariates:
        line = fit.compute_regression(treatment, outcome, covariate=covariate).to_ratios()
        name = get_covariate_label(covariate, fit.network.measures[outcome])
        caption = f"Meta-regression of {comparison} on {name}: {label}"
        yield _create_figure(line, caption)
        yield from _create_supplement(line, caption)


def _build_design(inputs: ReportInputs) -> Blocks:
    fit = inputs.fit
    if fit.model.effects == "additive":
        components = fit.compute_component_effects().to_ratios()
        yield _create_table(components, "Effects of components")
    elif not fit.model.covariates:
        yield "Not available. The model has no covariates and no additive components."
    if fit.model.covariates:
        parameters = fit.parameters()
        slopes = parameters[parameters["parameter"].isin(("slope", "slope_sd"))]
        if not slopes.empty:
            yield Table(_mark_caption("Slopes", parameters), slopes.to_display())
        yield from _for_each_outcome(inputs, _build_bubble_plots)


def _build_sensitivity(inputs: ReportInputs) -> Blocks:
    if not inputs.sensitivity:
        yield "None: no other fit was pinned for comparison."
        return
    main_name = _MAIN_FIT_NAME
    while main_name in inputs.sensitivity:
        main_name += " (current)"
    posteriors = {main_name: inputs.fit.posterior}
    for name, fit in inputs.sensitivity.items():
        networks = [each.network for each in (*posteriors.values(), fit.posterior)]
        if conflicts := find_scale_conflicts(networks):
            outcome = fit.network.labels.format_outcome(conflicts[0])
            yield f"{name} is left out, as it measures {outcome} on another scale."
        else:
            posteriors[name] = fit.posterior
    fits = [
        (
            name,
            format_model(each.model, each.network),
            len(each.evidence.studies),
            " ".join(describe_exclusions(each.network)) or None,
            "yes" if each.diagnostics.converged else "no",
        )
        for name, each in posteriors.items()
    ]
    frame = pd.DataFrame(fits, columns=["Analysis", "Model", "Studies", "Data", "Converged"])
    yield Table("The analyses compared", display_frame(frame))
    caption = f"Effects against {_get_comparator_label(inputs)} in each analysis"
    effects = build_comparison_table(posteriors, _get_comparator(inputs)).to_ratios()
    for outcome, label in _list_outcomes(inputs).items():
        rows = effects[effects["outcome"] == outcome]
        if isinstance(figure := _create_figure(rows, f"{caption}: {label}"), Figure):
            yield figure._replace(notes=())
    yield _create_table(effects, caption)


def _build_views(inputs: ReportInputs) -> Blocks:
    for result, chart_options in inputs.shown:
        if result.has_chart:
            options = {key: each for key, each in chart_options.items() if key != "height"}
            yield _create_figure(result, result.title, **options)
        if not (result.has_chart and result.empty):
            is_long = result.has_chart and len(result) > _MAX_PRINTED_VIEW_ROWS
            yield _create_table(
                result, result.title, has_notes=not result.has_chart, is_supplementary=is_long
            )


def _build_parameters(inputs: ReportInputs) -> Blocks:
    caption = "Posterior summaries and diagnostics"
    yield _create_table(inputs.fit.parameters(), caption, prints_details=True)


def _build_data(inputs: ReportInputs) -> Blocks:
    network = inputs.fit.network
    labels = network.labels
    directions = [
        f"{side} for {labels.format_outcome(name)}" for name, side in network.better.items()
    ]
    if directions:
        yield f"Better is {'; '.join(directions)}."
    yield from network.notices
    table = display_frame(network.to_frame(), digits=None)
    yield Table("The data as they were read", table, is_supplementary=True)
    names = [
        (kind.capitalize(), name, label)
        for kind in LABEL_KINDS
        for name, label in labels.get_mapping(kind).items()
    ]
    if names:
        frame = pd.DataFrame(names, columns=["Kind", "Name in the data", "Label"])
        yield Table("Names and their labels", display_frame(frame), is_supplementary=True)


BUILDERS: dict[str, Callable[[ReportInputs], Blocks]] = {
    "methods": _build_methods,
    "network": _build_network,
    "studies": _build_studies,
    "effects": _build_effects,
    "league": partial(_for_each_outcome, build=_build_league_table),
    "ranks": _build_ranks,
    "risks": _build_risks,
    "heterogeneity": _build_heterogeneity,
    "inconsistency": _build_inconsistency,
    "node_splits": _build_node_splits,
    EXACT_SPLITS: _build_exact_node_splits,
    "funnel": partial(_for_each_outcome, build=_build_funnel_plot),
    "contributions": partial(_for_each_outcome, build=_build_contribution_matrix),
    "model_fit": _build_model_fit,
    "design": _build_design,
    "sensitivity": _build_sensitivity,
    "views": _build_views,
    "parameters": _build_parameters,
    "data": _build_data,
}
"""The content of each section but the script, which depends on the others."""
