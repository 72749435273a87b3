"""Charts of absolute risks, and of their differences, ratios and numbers needed to treat."""

import math
from collections.abc import Collection, Mapping
from typing import Any, Literal

import pandas as pd

from mmtc_widgets.analysis.decision.risk_text import format_number_needed, format_risk_interval
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL, get_name_index
from mmtc_widgets.charts.axis_cache import get_cached_axis
from mmtc_widgets.charts.base import DEFAULT_WIDTH, GREY, Chart, Rows, to_records
from mmtc_widgets.charts.encodings import TICK_SYMBOL, Series
from mmtc_widgets.charts.row_column import Column
from mmtc_widgets.charts.rows import RowChart
from mmtc_widgets.charts.scales import Axis, format_interval
from mmtc_widgets.model.errors import validate_choice
from mmtc_widgets.network import Labels

type RiskView = Literal["risk", "difference", "risk_ratio", "nnt"]
type _Values = tuple[float, float, float]

# Each view's columns: the lower limit, the median and the upper limit.
_DIFFERENCE_COLUMNS = ("difference_lower", "difference", "difference_upper")
_VIEW_COLUMNS = {
    "risk": ("lower", "median", "upper"),
    "difference": _DIFFERENCE_COLUMNS,
    "risk_ratio": ("risk_ratio_lower", "risk_ratio", "risk_ratio_upper"),
    "nnt": _DIFFERENCE_COLUMNS,  # the number itself is discontinuous at no difference
}
_RISK_AXIS_ENDS = (0.001, 0.005, 0.02, 0.1, 0.2, 0.5, 1)
_NNT_KEY = "Number needed to treat to benefit (NNTB) or to harm (NNTH) one more"
_UNDIRECTED_NNT_KEY = "Number needed to treat for one more (NNTM) or one fewer (NNTF) event"


def build_risk_chart(
    rows: pd.DataFrame,
    *,
    labels: Labels,
    rate_outcomes: Collection[str],
    exclusions: Mapping[str, Collection[str]],
    level: float = DEFAULT_LEVEL,
    show: RiskView = "risk",
    outcome: str | None = None,
    width: int = DEFAULT_WIDTH,
    height: int = 420,
) -> Chart:
    """Draw an interval per treatment and outcome, with a line at the comparator's value.

    Parameters
    ----------
    rows : DataFrame
        Rows of `summarize_risks`.
    labels : Labels
        The labels of treatments and outcomes.
    rate_outcomes : collection of str
        The outcomes whose values are rates.
    exclusions : mapping
        The treatments that are not estimable, by outcome.
    level : float
        The intervals' probability.
    show : {"risk", "difference", "risk_ratio", "nnt"}
        The quantity to draw. "nnt" labels each difference with its number needed to treat.
    outcome : str, optional
        The only outcome to draw; by default all, side by side.
    width, height : int
        In pixels.
    """
    validate_choice("show", show, _VIEW_COLUMNS)
    records = to_records(rows)
    outcomes = list(dict.fromkeys(row["outcome"] for row in records))
    if outcome is not None:
        outcomes = [outcomes[get_name_index(outcome, outcomes, "outcome with absolute risks")]]
    names = (row["treatment"] for row in records)
    chart = RowChart({name: labels.format_treatment(name) for name in names}, width, height)
    comparator = labels.format_treatment(records[0]["comparator"])
    series = Series(f"median and {100 * level:g}% CrI")
    chart.add_legend_entry(series)
    chart.add_legend_entry(Series(comparator, GREY, TICK_SYMBOL))
    for name in outcomes:
        selected, is_rate = (
            [row for row in records if row["outcome"] == name],
            name in rate_outcomes,
        )
        limits = [value for row in selected for value in _get_values(row, show) or ()]
        column = chart.add_column(
            labels.format_outcome(name),
            get_cached_axis(_choose_axis(limits, show, is_rate), (show, name), has_arrows=True),
            _build_captions(selected, comparator, show, is_rate),
            reference=selected[0]["baseline"] if show == "risk" else 0,
        )
        for row in selected:
            _add_estimate(column, row, series, show, is_rate)
        for treatment in exclusions[name]:
            if treatment in chart.rows:
                column.add_remark(treatment, "not estimable")
    return chart.build("Absolute risks")


def _add_estimate(
    column: Column, row: Mapping[str, Any], series: Series, show: RiskView, is_rate: bool
) -> None:
    treatment, values = row["treatment"], _get_values(row, show)
    if show != "risk" and row["basis"] == "baseline":
        column.add_remark(treatment, "comparator")
    elif values is None:
        column.add_remark(treatment, "not estimable" if row["basis"] == "none" else "unbounded")
    else:
        lower, median, upper = values
        if show == "nnt":
            text = format_number_needed(row)
        elif show == "risk_ratio":
            text = format_interval(median, lower, upper, ratio=True)
        else:
            text = format_risk_interval(median, lower, upper, is_rate)
        column.add_interval(treatment, values, text, series=series)


def _get_values(row: Mapping[str, Any], show: RiskView) -> _Values | None:
    """Return the limits and the median on the axis's scale, or None if the data bound none."""
    lower, median, upper = (row[column] for column in _VIEW_COLUMNS[show])
    if row["unbounded"] or median is None:
        return None
    if show == "risk_ratio":
        return math.log(lower), math.log(median), math.log(upper)
    return lower, median, upper


def _choose_axis(values: list[float], show: RiskView, is_rate: bool) -> Axis:
    axis = Axis.from_values(values, show == "risk_ratio", is_percent=not is_rate)
    if show != "risk":
        return axis
    if is_rate:
        return Axis(0, axis.high)
    highest = max(values, default=1)
    return Axis(0, next(end for end in _RISK_AXIS_ENDS if end >= highest), is_percent=True)


def _build_captions(rows: Rows, comparator: str, show: RiskView, is_rate: bool) -> list[str]:
    title = "Rate" if is_rate else "Risk"
    if show != "risk":
        title += f" {'ratio' if show == 'risk_ratio' else 'difference'} v {comparator}"
    unit = ""
    if is_rate and show != "risk_ratio":
        unit = "per unit of exposure"
    elif rows[0]["time"] is not None:
        unit = f"by time {rows[0]['time']:g}"
    if show != "nnt":
        return [title, unit]
    is_undirected = any(row["nnt_direction"].endswith("events") for row in rows)
    return [title, unit, _UNDIRECTED_NNT_KEY if is_undirected else _NNT_KEY]
