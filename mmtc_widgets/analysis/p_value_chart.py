"""The bar chart of p-values, which the tests of several analyses share."""

import math
from collections.abc import Iterable

import pandas as pd

from mmtc_widgets.analysis.notes import SIGNIFICANCE_LEVEL, format_p_cell
from mmtc_widgets.charts.bars import DEFAULT_BAR_CHART_HEIGHT, draw_bars
from mmtc_widgets.charts.base import DEFAULT_WIDTH, Chart
from mmtc_widgets.charts.scales import Axis

_AXIS_ENDS = (0.01, 0.001, 0.0001)


def build_p_value_chart(
    names: Iterable[str],
    p: pd.Series[float],
    subject: str,
    *,
    width: int = DEFAULT_WIDTH,
    height: int = DEFAULT_BAR_CHART_HEIGHT,
) -> Chart:
    """Draw p-values as bars from 1 on a logarithmic axis, so that the smallest is the longest.

    Parameters
    ----------
    names : iterable of str
        The label of each bar.
    p : Series
        The p-values. NaN is omitted.
    subject : str
        What is tested for, such as "asymmetry".
    width, height : int
        The available size, in pixels.
    """
    smallest = min(p.dropna(), default=1)
    end = next((each for each in _AXIS_ENDS if each <= smallest), _AXIS_ENDS[-1])
    return draw_bars(
        [
            (name, math.log(value) if value else -math.inf)
            for name, value in zip(names, p, strict=True)
        ],
        Axis(math.log(end), 0, ratio=True),
        lambda log_p: format_p_cell(math.exp(log_p)),
        math.log(SIGNIFICANCE_LEVEL),
        [f"p-value for {subject}", f"line: p = {SIGNIFICANCE_LEVEL}"],
        width,
        height,
    )
