"""The results of `Fit.compute_selection_effects` and `Fit.find_tipping_ratios`."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.notes import format_names
from mmtc_widgets.analysis.reporting_bias.selection import (
    QUANTILE_COLUMNS,
    SEARCH_RATIOS,
    SelectionEstimate,
    build_selection_model,
    find_tipping_ratios,
    summarize_effects,
)
from mmtc_widgets.charts.base import Chart
from mmtc_widgets.charts.forest import ForestSeries, build_forest_chart
from mmtc_widgets.model.selection.setting import describe_selection
from mmtc_widgets.model.selection_data import resolve_selection
from mmtc_widgets.network import Labels, Network
from mmtc_widgets.tables import (
    COMPARATOR_GROUP,
    OUTCOME_GROUP,
    Call,
    Column,
    Interval,
    Provenance,
    Result,
    add_effect_scale,
    create_result,
    get_provenance,
)
lazy from mmtc_widgets.inference.posterior import Posterior


def build_selection_table(
    posterior: Posterior,
    estimate: SelectionEstimate,
    ratio: float,
    by: str,
    comparator: str | None,
    *,
    is_final: bool = True,
) -> Result:
    """Build the result of `Fit.compute_selection_effects`.

    Parameters
    ----------
    posterior : Posterior
        The fit without a selection model.
    estimate : SelectionEstimate
        The effects at `ratio`.
    ratio, by, comparator
        As in `Fit.compute_selection_effects`.
    is_final : bool
        False while a refit is to replace `estimate`.
    """
    network, model = posterior.network, build_selection_model(posterior, ratio, by)
    selection = resolve_selection(network, model)
    notes = list(selection.notes)
    if selection.suspect_count:
        count = selection.suspect_count
        notes.insert(
            0,
            f"Assumed: {describe_selection(model.selection)}. "
            f"{count} unreported {'result is' if count == 1 else 'results are'} suspect.",
        )
    provenance = set(get_provenance(posterior))
    if not is_final:
        provenance.add(Provenance.UNFINISHED)
        notes.append("Not final: this ratio moves the fit far, so it is being sampled afresh.")
    elif not estimate.is_reliable:
        provenance.add(Provenance.NOT_CONVERGED)
    ordinary = summarize_effects(posterior, comparator)
    return create_result(
        add_effect_scale(estimate.table.assign(reporting_ratio=float(ratio)), network),
        title="Effects under selective reporting",
        layout=[
            OUTCOME_GROUP,
            COMPARATOR_GROUP,
            Column("treatment"),
            Interval(),
            Column(
                "reporting_ratio", "Reporting odds ratio", format="{:.3g}".format, is_detail=True
            ),
        ],
        call=Call.to_method(
            posterior, "compute_selection_effects", ratio, by=by, comparator=comparator
        ),
        notes=notes,
        provenance=provenance,
        effect_columns=QUANTILE_COLUMNS,
        chart=partial(_build_selection_chart, ordinary=ordinary, network=network),
    )


def build_tipping_ratio_table(
    posterior: Posterior, estimates: Sequence[SelectionEstimate], by: str, comparator: str | None
) -> Result:
    """Build the result of `Fit.find_tipping_ratios`.

    Parameters
    ----------
    posterior : Posterior
        The fit without a selection model.
    estimates : sequence of SelectionEstimate
        One for each of `SEARCH_RATIOS`.
    by, comparator
        As in `Fit.find_tipping_ratios`.
    """
    table = find_tipping_ratios(estimates, dict(posterior.network.better))
    model = build_selection_model(posterior, SEARCH_RATIOS[-1], by)
    provenance = set(get_provenance(posterior))
    if not all(each.is_reliable for each in estimates):
        provenance.add(Provenance.NOT_CONVERGED)
    return create_result(
        table,
        title="Reporting ratios that change a conclusion",
        layout=[
            OUTCOME_GROUP,
            COMPARATOR_GROUP,
            Column("treatment"),
            Column("conclusion"),
            Column("tipping_ratio", "Changes at a ratio of", format=_format_tipping_ratio),
            Column("new_conclusion"),
        ],
        call=Call.to_method(posterior, "find_tipping_ratios", by=by, comparator=comparator),
        notes=[
            _describe_changes(table, posterior.network.labels),
            *resolve_selection(posterior.network, model).notes,
        ],
        provenance=provenance,
    )


def _format_tipping_ratio(ratio: float) -> str:
    return f"{float(f'{ratio:.2g}'):g}" if np.isfinite(ratio) else f"over {SEARCH_RATIOS[-1]:g}"


def _describe_changes(table: pd.DataFrame, labels: Labels) -> str:
    changed = table[np.isfinite(table["tipping_ratio"])].sort_values("tipping_ratio")
    limit = f"a ratio of {SEARCH_RATIOS[-1]:g}"
    if changed.empty:
        return f"No conclusion changes up to {limit}."
    changes = []
    for row in changed.to_dict("records"):
        ratio = _format_tipping_ratio(row["tipping_ratio"])
        change = f"becomes clearly {row['new_conclusion']}"
        if row["new_conclusion"] == "unclear":
            change = f"is no longer clearly {row['conclusion']}"
        threshold = "just above 1" if ratio == "1" else f"at about {ratio}"
        treatment = labels.format_treatment(row["treatment"])
        outcome = labels.format_outcome(row["outcome"])
        changes.append(f"{threshold}, {treatment} on {outcome} {change}")
    rest = f" The others hold up to {limit}." * (len(changed) < len(table))
    subject = f"Conclusions against {labels.format_treatment(table['comparator'].iloc[0])}"
    return f"{subject} change as the ratio rises: {format_names(changes)}.{rest}"


def _build_selection_chart(
    rows: pd.DataFrame, *, ordinary: pd.DataFrame, network: Network, **options: Any
) -> Chart:
    """Draw the effects above the ordinary fit's."""
    series = [ForestSeries("at this ratio", rows), ForestSeries("no selection", ordinary, "ghost")]
    return build_forest_chart(series, network, **options)
