"""Charts of SUCRA, the joint ranking and the weighted score."""

from collections.abc import Mapping
from typing import Literal

import pandas as pd

from mmtc_widgets.analysis.ranking.ranks import WINNER_PREFIX
from mmtc_widgets.charts.axis_cache import get_cached_axis
from mmtc_widgets.charts.base import DEFAULT_WIDTH, Chart, to_records
from mmtc_widgets.charts.rows import RowChart
from mmtc_widgets.charts.scales import (
    PROPORTION_AXIS,
    Axis,
    format_interval,
    format_proportion,
)
from mmtc_widgets.network import Labels

_CAPTIONS = {"sucra": "SUCRA", "p_best": "Probability best"}
_MAX_JOINT_ROWS = 10
_REST = "All other combinations"
# In pixels. With less for each outcome, a row's winners are listed in one label.
_MIN_WINNER_WIDTH, _JOINT_BAR_WIDTH = 95, 160


def build_rank_chart(
    rows: pd.DataFrame,
    *,
    labels: Labels,
    exclusions: Mapping[tuple[str, str], str],
    show: Literal["sucra", "p_best"] = "sucra",
    width: int = DEFAULT_WIDTH,
    height: int = 420,
) -> Chart:
    """Draw one bar per treatment and outcome.

    Parameters
    ----------
    rows : DataFrame
        Rows of `compute_ranks`.
    labels : Labels
        The treatments' and the outcomes' labels.
    exclusions : mapping
        Why a treatment is not ranked, by outcome and treatment.
    show : {"sucra", "p_best"}
        The column to draw.
    width, height : int
        In pixels.
    """
    if show not in _CAPTIONS:
        raise ValueError(f"show must be 'sucra' or 'p_best', not {show!r}.")
    chart = RowChart(
        {name: labels.format_treatment(name) for name in rows["treatment"]}, width, height
    )
    columns = {
        name: chart.add_column(labels.format_outcome(name), PROPORTION_AXIS, [_CAPTIONS[show]])
        for name in dict.fromkeys(rows["outcome"])
    }
    for row in to_records(rows):
        columns[row["outcome"]].add_bar(row["treatment"], row[show], format_proportion(row[show]))
    for (outcome, treatment), reason in exclusions.items():
        if outcome in columns and treatment in chart.rows:
            columns[outcome].add_remark(treatment, reason)
    return chart.build(f"{_CAPTIONS[show]} of each treatment")


def build_joint_rank_chart(
    rows: pd.DataFrame, *, labels: Labels, width: int = DEFAULT_WIDTH, height: int = 420
) -> Chart:
    """Draw the first tuples of winners, and the total probability of the rest.

    Parameters
    ----------
    rows : DataFrame
        Rows of `compute_joint_ranks`.
    labels : Labels
        The treatments' and the outcomes' labels.
    width, height : int
        In pixels.
    """
    outcomes = {
        column: labels.format_outcome(column.removeprefix(WINNER_PREFIX))
        for column in rows.columns.drop("probability")
    }
    first_rows = {str(i): row for i, row in enumerate(to_records(rows.head(_MAX_JOINT_ROWS)), 1)}
    winners = {
        number: [labels.format_treatment(row[column]) for column in outcomes]
        for number, row in first_rows.items()
    }
    values = {number: row["probability"] for number, row in first_rows.items()}
    if len(rows) > _MAX_JOINT_ROWS:
        values["rest"] = float(rows["probability"].iloc[_MAX_JOINT_ROWS:].sum())
        winners["rest"] = [_REST]
    if width - _JOINT_BAR_WIDTH >= _MIN_WINNER_WIDTH * len(outcomes):
        chart = RowChart(list(values), width, height)
        columns = [chart.add_column(f"Best on {label}") for label in outcomes.values()]
        for number, names in winners.items():
            for column, name in zip(columns, names, strict=False):
                column.add_text(number, name)
    else:
        listed = {number: "; ".join(names) for number, names in winners.items()}
        chart = RowChart(listed, width, height, f"Best on {'; '.join(outcomes.values())}")
    bars = chart.add_column("All at once", PROPORTION_AXIS, ["Probability"])
    for number, value in values.items():
        bars.add_bar(number, value, format_proportion(value), details=winners[number])
    return chart.build("Joint ranking")


def build_score_chart(
    rows: pd.DataFrame,
    *,
    labels: Labels,
    width: int = DEFAULT_WIDTH,
    height: int = 420,
) -> Chart:
    """Draw the weighted benefit-risk score beside the probability of being best.

    Parameters
    ----------
    rows : DataFrame
        Rows of `compute_weighted_ranks`.
    labels : Labels
        The treatments' labels.
    width, height : int
        In pixels.
    """
    records = to_records(rows)
    chart = RowChart(
        {name: labels.format_treatment(name) for name in rows["treatment"]}, width, height
    )
    axis = Axis.from_values([*rows["lower"], *rows["upper"]], False)
    axis = get_cached_axis(axis, "score", has_arrows=True)
    captions = [
        f"Median and 95% CrI v {labels.format_treatment(records[0]['comparator'])}",
        "better →",
    ]
    scores = chart.add_column("Weighted score", axis, captions, reference=0)
    best = chart.add_column("Probability of being best", PROPORTION_AXIS)
    for row in records:
        name, lower, median, upper = (row[key] for key in ("treatment", "lower", "median", "upper"))
        is_comparator = name == row["comparator"]
        text = "0 (comparator)" if is_comparator else format_interval(median, lower, upper)
        scores.add_interval(name, (lower, median, upper), text)
        best.add_bar(name, row["p_best"], format_proportion(row["p_best"]))
    return chart.build("Weighted benefit-risk ranking")
