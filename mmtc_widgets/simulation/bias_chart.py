"""The forest plot of `hide_and_fit`: each fit and the truth."""

from collections.abc import Collection
from typing import Any

import pandas as pd

from mmtc_widgets.charts.base import Chart
from mmtc_widgets.charts.forest import ForestSeries, build_forest_chart
from mmtc_widgets.network import Network

COMPLETE_DATA_LABEL = "complete data"
SELECTION_LABEL = "selection"
FIT_NAMES = (COMPLETE_DATA_LABEL, "univariate", "multivariate", SELECTION_LABEL)


def build_bias_chart(
    rows: pd.DataFrame,
    *,
    network: Network,
    missing_fits: Collection[str] = (),
    **options: Any,
) -> Chart:
    """Draw each fit as a series of a forest plot.

    Parameters
    ----------
    rows : DataFrame
        Rows of `hide_and_fit`, on the log scale.
    network : Network
        The complete data, with any true effects.
    missing_fits : collection of str
        Fits without draws yet. Each keeps its lane, so that the layout is stable.
    **options
        Passed to `build_forest_chart`, such as `width` and `height`.
    """
    labels = {name: name for name in FIT_NAMES if name in (*rows["fit"].unique(), *missing_fits)}
    if not network.truth and COMPLETE_DATA_LABEL in labels:
        labels[COMPLETE_DATA_LABEL] += ", standing in for the truth"
    series = [ForestSeries(label, rows[rows["fit"] == name]) for name, label in labels.items()]
    if network.truth:
        truth = rows[["outcome", "treatment", "comparator", "truth"]].dropna().drop_duplicates()
        series.append(ForestSeries("truth", truth.rename(columns={"truth": "median"}), "truth"))
    return build_forest_chart(series, network, **options)
