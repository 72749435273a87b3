"""The results of `Fit.pairwise` and `Fit.league`."""

from functools import partial
from typing import Any

import pandas as pd

from mmtc_widgets.analysis.arguments import resolve_outcome
from mmtc_widgets.analysis.effects.league import compute_league_effects, compute_pairwise_effects
from mmtc_widgets.analysis.effects.league_chart import (
    build_league_chart,
    format_league_caption,
    format_league_cell,
)
from mmtc_widgets.analysis.effects.relative import MOMENT_COLUMNS, QUANTILE_COLUMNS
from mmtc_widgets.analysis.effects.relative_table import build_effects_layout, omit_default_options
from mmtc_widgets.analysis.notes import format_treatments
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL, describe_level
from mmtc_widgets.charts.base import Chart, to_records
from mmtc_widgets.tables import Call, Result, add_effect_scale, create_result, get_effect_scale
lazy from mmtc_widgets.inference.posterior import Posterior


def build_pairwise_table(
    posterior: Posterior, outcome: str | None = None, *, level: float = DEFAULT_LEVEL
) -> Result:
    """Build a row for each ordered pair of treatments that is estimable.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    outcome, level
        As for `Fit.pairwise`.
    """
    network = posterior.network
    outcome = resolve_outcome(network, outcome)
    pairs = compute_pairwise_effects(posterior, outcome, level=level)
    return create_result(
        add_effect_scale(pairs, network, outcome),
        title="Pairwise effects",
        layout=build_effects_layout(level),
        call=Call.to_method(
            posterior, "pairwise", outcome=outcome, **omit_default_options(level=level)
        ),
        notes=_build_league_notes(posterior, pairs, level),
        effect_columns=QUANTILE_COLUMNS,
        log_only_columns=MOMENT_COLUMNS,
        chart=partial(build_league_chart, network=network, outcome=outcome, level=level),
    )


def build_league_table(
    posterior: Posterior,
    outcome: str | None = None,
    *,
    upper_outcome: str | None = None,
    level: float = DEFAULT_LEVEL,
) -> Result:
    """Build the square of formatted effects, each of the row against the column.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    outcome, upper_outcome, level
        As for `Fit.league`.
    """
    network = posterior.network
    outcome = resolve_outcome(network, outcome)
    if upper_outcome is not None:
        upper_outcome = resolve_outcome(network, upper_outcome)
        upper_outcome = None if upper_outcome == outcome else upper_outcome
    outcomes = [outcome, *filter(None, [upper_outcome])]
    pairs = compute_league_effects(posterior, outcome, upper_outcome, level)
    cells = {
        (row["treatment"], row["comparator"]): format_league_cell(row, network)
        for row in to_records(pairs)
    }
    included = {name for pair in cells for name in pair}
    names = [name for name in posterior.evidence.treatments if name in included]
    square = [
        ["" if row == column else cells.get((row, column), "not estimable") for column in names]
        for row in names
    ]

    def list_effects(rows: pd.DataFrame) -> pd.DataFrame:
        """List the cells one below the other, since a square does not fit a narrow screen."""
        tables = (build_pairwise_table(posterior, name, level=level) for name in outcomes)
        ratios = pd.concat(pd.DataFrame(table.to_ratios()) for table in tables)
        ratios = ratios.merge(pairs[["outcome", "treatment", "comparator"]])
        cells = pd.MultiIndex.from_product([names, rows.index], names=["comparator", "treatment"])
        return cells.to_frame(index=False).merge(ratios)

    def build_chart(rows: pd.DataFrame, **options: Any) -> Chart:
        selected = rows.merge(pairs, on="treatment")
        return build_league_chart(
            selected,
            network=network,
            outcome=outcome,
            upper_outcome=upper_outcome,
            level=level,
            **options,
        )

    captions = [format_league_caption(network, name) for name in outcomes]
    if upper_outcome:
        captions = [f"Below the diagonal, {captions[0]}", f"Above the diagonal, {captions[1]}"]
    scales = dict.fromkeys(get_effect_scale(network, name, ratio=True) for name in outcomes)
    return create_result(
        pd.DataFrame(square, pd.Index(names, name="row against column"), names),
        title="League table",
        layout=build_effects_layout(level),
        display_rows=list_effects,
        call=Call.to_method(
            posterior,
            "league",
            outcome=outcome,
            upper_outcome=upper_outcome,
            **omit_default_options(level=level),
        ),
        notes=[
            *captions,
            *_build_league_notes(posterior, pairs, level),
        ],
        scales=dict.fromkeys(names, " or ".join(scales)),
        chart=build_chart,
        chart_rows=pd.DataFrame({"treatment": names}),
    )


def _build_league_notes(posterior: Posterior, pairs: pd.DataFrame, level: float) -> list[str]:
    included = {*pairs["treatment"], *pairs["comparator"]}
    names = (name for name in posterior.evidence.treatments if name not in included)
    excluded = format_treatments(names, posterior.network.labels)
    return [*[f"Left out, as not estimable: {excluded}."] * bool(excluded), *describe_level(level)]
