"""The between-study SD without and with the covariates, as two intervals for each outcome."""

import pandas as pd

from mmtc_widgets.analysis.regression.explained import LIMIT_COLUMNS, UNADJUSTED_PREFIX
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL
from mmtc_widgets.charts.axis_cache import get_cached_axis
from mmtc_widgets.charts.base import DEFAULT_WIDTH, GREY, Chart, Rows, to_records
from mmtc_widgets.charts.encodings import Series
from mmtc_widgets.charts.rows import RowChart
from mmtc_widgets.charts.scales import Axis, format_interval
from mmtc_widgets.charts.units import get_effect_name
from mmtc_widgets.network import MEASURES, Network

_SERIES_BY_PREFIX = {
    UNADJUSTED_PREFIX: Series("without covariates", GREY, is_filled=False),
    "": Series("with covariates"),
}


def build_explained_chart(
    rows: pd.DataFrame, *, network: Network, width: int = DEFAULT_WIDTH, height: int = 420
) -> Chart:
    """Draw a row for each between-study SD, and a column for each scale.

    Parameters
    ----------
    rows : DataFrame
        Rows of `compute_explained_heterogeneity`.
    network : Network
        Gives the labels and the outcomes' measures.
    width, height : int
        In pixels.
    """
    labels, row_labels = network.labels, {}
    rows_by_scale: dict[tuple[str, str], Rows] = {}
    for index, row in enumerate(to_records(rows)):
        outcome = row["outcome"]
        parts = labels.format_outcome(outcome), labels.format_treatment(row["treatment"])
        row_labels[str(index)] = ": ".join(filter(None, parts))
        # Differences have their own units, so only log ratios share an axis.
        owner = "" if MEASURES[network.measures[outcome]].is_ratio else outcome
        scale = get_effect_name(network, outcome).lower(), owner
        rows_by_scale.setdefault(scale, []).append({**row, "key": str(index)})
    chart = RowChart(row_labels, width, height)
    for (name, owner), selected in rows_by_scale.items():
        uppers = [row[f"{prefix}upper"] for row in selected for prefix in _SERIES_BY_PREFIX]
        axis = Axis(0, Axis.from_values(uppers, ratio=False).high)
        column = chart.add_column(
            "Between-study SD",
            get_cached_axis(axis, (name, owner), has_arrows=True),
            [f"SD of the {name}", f"median and {DEFAULT_LEVEL:.0%} CrI"],
        )
        for row in selected:
            for lane, (prefix, series) in enumerate(_SERIES_BY_PREFIX.items()):
                lower, median, upper = (row[prefix + name] for name in LIMIT_COLUMNS)
                text, values = format_interval(median, lower, upper), (lower, median, upper)
                column.add_interval(
                    row["key"], values, text, series=series, lane=lane, name=series.label
                )
            text = f"{row['explained']:.0%} explained"
            column.add_remark(row["key"], text, lane=len(_SERIES_BY_PREFIX))
    return chart.build("The between-study SD without and with the covariates")
