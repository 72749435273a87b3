"""The chart of each treatment's net benefit and probability of being best."""

import pandas as pd

from mmtc_widgets.analysis.summary import DEFAULT_LEVEL
from mmtc_widgets.charts.axis_cache import get_cached_axis
from mmtc_widgets.charts.base import DEFAULT_WIDTH, GREY, Chart, to_records
from mmtc_widgets.charts.encodings import Series
from mmtc_widgets.charts.rows import RowChart
from mmtc_widgets.charts.scales import (
    PROPORTION_AXIS,
    Axis,
    format_effect,
    format_interval,
    format_proportion,
)
from mmtc_widgets.network import Labels

JOINT_LABEL = "with the correlation"
OPTIMAL_LABEL = "highest expected net benefit"

_JOINT = Series(JOINT_LABEL, GREY, "square")
_OPTIMAL_AREA, _OTHER_AREA, _JOINT_AREA = 110, 50, 20  # square pixels


def build_net_benefit_chart(
    rows: pd.DataFrame,
    *,
    labels: Labels,
    level: float = DEFAULT_LEVEL,
    width: int = DEFAULT_WIDTH,
    height: int = 420,
) -> Chart:
    """Draw each mean net benefit and its interval, beside the probability of being best.

    Parameters
    ----------
    rows : DataFrame
        Rows of `Fit.compute_net_benefit`.
    labels : Labels
        The treatments' labels.
    level : float
        The intervals' probability.
    width, height : int
        In pixels.
    """
    records, has_joint = to_records(rows), "joint_p_best" in rows
    first = records[0]
    limits = rows.filter(regex="lower$|upper$").to_numpy().ravel()
    axis = get_cached_axis(Axis.from_values(limits, False), "net benefit", has_arrows=True)
    evpi = f"EVPI {format_effect(first['evpi'])}"
    if has_joint:
        evpi += f" ({format_effect(first['joint_evpi'])} {JOINT_LABEL})"
    chart = RowChart(
        {row["treatment"]: labels.format_treatment(row["treatment"]) for row in records},
        width,
        height,
    )
    caption = f"Per person v {labels.format_treatment(first['comparator'])}"
    benefits = chart.add_column("Net benefit", axis, [caption], reference=0)
    chances = chart.add_column("Probability best", PROPORTION_AXIS, [evpi])
    other = Series(f"mean and {100 * level:g}% CrI", is_filled=False)
    # The legend names the optimal treatment, whose row may be far down a long chart.
    best = [chart.rows[row["treatment"]] for row in records if row["optimal"]]
    optimal = Series(OPTIMAL_LABEL + (f": {best[0]}" if len(best) == 1 else ""), shape="diamond")
    for series in (other, optimal, *[_JOINT] * has_joint):
        chart.add_legend_entry(series)
    for row in records:
        name, mean = row["treatment"], row["mean"]
        is_comparator = name == row["comparator"]
        series = optimal if row["optimal"] else other
        benefits.add_interval(
            name,
            (row["lower"], mean, row["upper"]),
            "0 (comparator)"
            if is_comparator
            else format_interval(mean, row["lower"], row["upper"]),
            series=series,
            area=_OPTIMAL_AREA if row["optimal"] else _OTHER_AREA,
        )
        chances.add_bar(name, row["p_best"], format_proportion(row["p_best"]), series=series)
        if not has_joint:
            continue
        chance, lower, upper = (row[f"joint_{key}"] for key in ("p_best", "lower", "upper"))
        chances.add_bar(name, chance, format_proportion(chance), series=_JOINT, lane=1)
        if not is_comparator:
            text = format_interval(mean, lower, upper)
            benefits.add_interval(
                name, (lower, mean, upper), text, series=_JOINT, lane=1, area=_JOINT_AREA
            )
    return chart.build("Net benefit of each treatment")
