"""Charts of each study's predictive p-value, and of its influence on an effect."""

from typing import Any

import pandas as pd

from mmtc_widgets.analysis.p_value_chart import build_p_value_chart
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL
from mmtc_widgets.charts.bars import count_fitting_rows
from mmtc_widgets.charts.base import DEFAULT_WIDTH, GREY, Chart, to_records
from mmtc_widgets.charts.encodings import TICK_SYMBOL, Series
from mmtc_widgets.charts.plot import add_title
from mmtc_widgets.charts.rows import RowChart
from mmtc_widgets.charts.scales import Axis, format_effect, format_interval, get_axis_title
from mmtc_widgets.network import MEASURES, Network

_QUANTILES = ("lower", "median", "upper")
_ALL_STUDIES_ROW = ""  # no study has this name
_REDUCED = Series(f"median and {DEFAULT_LEVEL:.0%} CrI", is_filled=False)
_OVERALL = Series("with all studies", shape="diamond")
_OVERALL_MEDIAN = Series("its median", GREY, TICK_SYMBOL)
_LABEL_SHARE = 0.3  # of the width; the printed intervals take much of the rest
# In pixels.
_HEADER_HEIGHT = 90  # the legend, the title and the first row
_MIN_SINGLE_LINE_WIDTH = 360  # below this, numbers go above their intervals


def build_score_chart(scores: pd.DataFrame, **size: Any) -> Chart:
    """Draw each study's predictive p-value.

    Parameters
    ----------
    scores : DataFrame
        Rows of `LeaveOneOutAnalysis.summarize_scores`.
    **size
        `width` and `height`, in pixels.
    """
    return build_p_value_chart(
        scores["study"], scores["p"], "predicting the study from the others", **size
    )


def build_influence_chart(
    studies: pd.DataFrame, network: Network, *, width: int = DEFAULT_WIDTH, height: int = 420
) -> Chart:
    """Draw an effect without each of the first studies, below the effect with all of them.

    Parameters
    ----------
    studies : DataFrame
        Rows of `LeaveOneOutAnalysis.summarize_influence`.
    network : Network
        Supplies the labels and the outcome's scale.
    width, height : int
        The available size, in pixels.
    """
    records, labels = to_records(studies), network.labels
    line_count = 1 if width >= _MIN_SINGLE_LINE_WIDTH else 2
    names = studies["study"].tolist()
    shown = records[
        : count_fitting_rows(names, width, height - _HEADER_HEIGHT, line_count, _LABEL_SHARE)
    ]
    first, outcome = records[0], records[0]["outcome"]
    overall: dict[str, Any] = {
        "study": _ALL_STUDIES_ROW,
        **{name: first[f"all_{name}"] for name in _QUANTILES},
    }
    values = [row[name] for row in (overall, *shown) for name in _QUANTILES]
    is_ratio = MEASURES[network.measures[outcome]].is_ratio
    rows = {_ALL_STUDIES_ROW: "None", **{row["study"]: row["study"] for row in shown}}
    chart = RowChart(rows, width, height, row_title="Study left out")
    comparison = labels.format_comparison(first["treatment"], first["comparator"])
    count_caption = f"{len(shown)} of {len(records)} studies are shown"
    column = chart.add_column(
        "",
        Axis.from_values((value for value in values if value is not None), is_ratio),
        [
            get_axis_title(network, outcome),
            count_caption * (len(shown) < len(records)),
        ],
        reference=0,
    )
    for series in (_REDUCED, _OVERALL, _OVERALL_MEDIAN):
        chart.add_legend_entry(series)
    overall_text = format_effect(overall["median"], is_ratio)
    for row in (overall, *shown):
        lower, median, upper = (row[name] for name in _QUANTILES)
        if median is None:
            column.add_remark(row["study"], "not estimable")
            continue
        text = format_interval(median, lower, upper, is_ratio)
        series = _OVERALL if row is overall else _REDUCED
        column.add_marker(row["study"], overall["median"], _OVERALL_MEDIAN, overall_text)
        column.add_interval(row["study"], (lower, median, upper), text, series=series)
    title = f"{labels.format_outcome(outcome)}: {comparison}"
    return add_title(chart.build("An effect without each study"), title, width)
