"""The chart of direct against indirect evidence."""

import pandas as pd

from mmtc_widgets.analysis.consistency.split_rows import SOURCES
from mmtc_widgets.charts.base import DEFAULT_WIDTH, Chart
from mmtc_widgets.charts.forest import ForestSeries, build_forest_chart
from mmtc_widgets.network import Network

MAX_SHOWN_COMPARISON_COUNT = 60


def build_split_chart(
    splits: pd.DataFrame, network: Network, *, width: int = DEFAULT_WIDTH, height: int = 480
) -> Chart:
    """Draw the direct and indirect estimates of each comparison, by ascending p-value.

    Parameters
    ----------
    splits : DataFrame
        Rows of `tabulate_splits`.
    network : Network
        Supplies each outcome's scale and direction.
    width, height : int
        The available size, in pixels.
    """
    pairs = splits["treatment"], splits["comparator"]
    labels = pd.Series(
        list(map(network.labels.format_comparison, *pairs, strict=True)), splits.index, dtype="str"
    )
    if splits["outcome"].nunique() == 1:
        labels += [", p < 0.01" if p < 0.01 else f", p = {p:.2f}" for p in splits["p"]]
    rows = splits.assign(treatment=labels, min_p=splits["p"].groupby(labels).transform("min"))
    rows = rows.sort_values("min_p", kind="stable")
    rows = rows[rows["treatment"].isin(rows["treatment"].unique()[:MAX_SHOWN_COMPARISON_COUNT])]
    series = [
        ForestSeries(
            source,
            rows[["outcome", "treatment"]].assign(
                median=rows[source], lower=rows[f"{source}_lower"], upper=rows[f"{source}_upper"]
            ),
        )
        for source in SOURCES
    ]
    return build_forest_chart(series, network, heading="95% interval", width=width, height=height)
