"""The chart of the tests of a whole network's consistency."""

from typing import Any

import pandas as pd

from mmtc_widgets.analysis.p_value_chart import build_p_value_chart
from mmtc_widgets.charts.base import Chart
from mmtc_widgets.network import Labels


def build_inconsistency_chart(tests: pd.DataFrame, labels: Labels, **size: Any) -> Chart:
    """Draw the p-value of the joint test and of each outcome's.

    Parameters
    ----------
    tests : DataFrame
        Rows with an `outcome` and a `p`.
    labels : Labels
        The outcomes' labels.
    **size
        `width` and `height`, in pixels.
    """
    return build_p_value_chart(
        map(labels.format_outcome, tests["outcome"]), tests["p"], "inconsistency", **size
    )
