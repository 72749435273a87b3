"""Liu's Figure 3: each model's bias and coverage under each mechanism."""

from collections.abc import Sequence
from math import floor, inf
from typing import Any, NamedTuple

lazy import pandas as pd

from mmtc_widgets.charts.base import DEFAULT_WIDTH, GREY, PALETTE, SHAPES, Chart, Rows, to_records
from mmtc_widgets.charts.encodings import LINE_SYMBOL, Series
from mmtc_widgets.charts.row_column import Column
from mmtc_widgets.charts.rows import RowChart
from mmtc_widgets.charts.scales import Axis
from mmtc_widgets.network import format_unknown_name
from mmtc_widgets.simulation.plan import MODEL_ROLES


class _MeasureStyle(NamedTuple):
    title: str
    caption: str  # "{}" stands for the scale of the effects
    ideal_value: float | None
    min_axis_range: tuple[float, float]
    support: tuple[float, float]


_MEASURE_STYLES = {
    "bias": _MeasureStyle("Bias", "{}; line: no bias", 0.0, (-0.25, 0.25), (-inf, inf)),
    "coverage": _MeasureStyle("Coverage", "of 95% CrIs; line: 95%", 0.95, (0.8, 1.0), (0, 1)),
    "width": _MeasureStyle("95% width", "{}", None, (0.0, 1.0), (0, inf)),
    "rmse": _MeasureStyle("RMSE", "{}", None, (0.0, 0.3), (0, inf)),
}
DEFAULT_MEASURES = ("bias", "coverage")
_ERROR_MULTIPLIER = 2
_LABEL_WIDTH, _MIN_COLUMN_WIDTH = 120, 125  # pixels
_SYMBOL_AREA = 36  # square pixels
_ERROR_SERIES = Series(f"± {_ERROR_MULTIPLIER} Monte Carlo errors", GREY, LINE_SYMBOL)
# As in the missingness forest plot, where the fit to the complete data comes first.
_MODEL_SERIES = {
    model: Series(model, PALETTE[index], SHAPES[index])
    for index, model in enumerate(MODEL_ROLES, start=1)
}


def build_performance_chart(
    summary: pd.DataFrame,
    measures: Sequence[str] = DEFAULT_MEASURES,
    *,
    width: int = DEFAULT_WIDTH,
    height: int = 440,
) -> Chart:
    """Draw a column per mechanism and measure, with bars of two Monte Carlo errors.

    Parameters
    ----------
    summary : DataFrame
        Rows of `Simulation.summary()`.
    measures : sequence of str
        Any of "bias", "coverage", "width" and "rmse".
    width, height : int
        The size in pixels.
    """
    for measure in measures:
        if measure not in _MEASURE_STYLES:
            raise ValueError(format_unknown_name("measure", measure, _MEASURE_STYLES))
    records = to_records(summary)
    mechanisms = list(dict.fromkeys(row["mechanism"] for row in records))
    effects = list(dict.fromkeys(map(_format_effect_label, records)))
    # Where the mechanisms do not fit side by side, each effect has a row for every one.
    is_narrow = width < _LABEL_WIDTH + _MIN_COLUMN_WIDTH * len(mechanisms)
    for row in records:
        row["label"] = _format_effect_label(row) + f", {row['mechanism']}" * is_narrow
        row["title"] = "" if is_narrow else f"{row['mechanism']}: "
    records.sort(key=lambda row: effects.index(_format_effect_label(row)))
    models = [model for model in MODEL_ROLES if any(row["model"] == model for row in records)]
    scales = {row["scale"] for row in records}
    scale = scales.pop() if len(scales) == 1 else "log ratio"
    chart = RowChart([row["label"] for row in records], width, height)
    for series in (*(_MODEL_SERIES[model] for model in models), _ERROR_SERIES):
        chart.add_legend_entry(series)
    for measure in measures:
        style, axis = _MEASURE_STYLES[measure], _compute_axis(records, measure)
        columns = {
            prefix: chart.add_column(
                prefix + style.title,
                axis,
                [style.caption.format(scale)],
                reference=style.ideal_value,
            )
            for prefix in dict.fromkeys(row["title"] for row in records)
        }
        for row in records:
            _add_estimate(columns[row["title"]], row, measure, models.index(row["model"]))
    return chart.build("Each model's performance over the simulated data sets")


def _format_effect_label(row: dict[str, Any]) -> str:
    pair = (row[side].removeprefix("Treatment ") for side in ("treatment", "comparator"))
    return f"{row['outcome']}: {' v '.join(pair)}"


def _compute_axis(records: Rows, measure: str) -> Axis:
    """Cover the points and not their errors, which shrink as runs arrive and would move it."""
    values = [
        *_MEASURE_STYLES[measure].min_axis_range,
        *(row[measure] for row in records if row[measure] is not None),
    ]
    axis = Axis.from_values(values, ratio=False)
    if measure == "coverage":
        return Axis(floor(min(values) * 10 + 1e-9) / 10, 1.0, is_percent=True)
    return axis if measure == "bias" else Axis(0, axis.high)


def _add_estimate(column: Column, row: dict[str, Any], measure: str, lane: int) -> None:
    value = row[measure]
    if value is None:
        if row["repeats"]:
            remark = "not estimable" if row["not_estimable"] else "failed"
            column.add_remark(row["label"], remark, lane=lane)
        return
    error = row[f"{measure}_se"] or 0.0
    minimum, maximum = _MEASURE_STYLES[measure].support
    half_width = _ERROR_MULTIPLIER * error
    counts = f"{row['estimated']} of {row['repeats']}"
    column.add_interval(
        row["label"],
        (max(value - half_width, minimum), value, min(value + half_width, maximum)),
        f"{value:.0%}" if measure == "coverage" else f"{value:z.2f}".replace("-", "−"),
        series=_MODEL_SERIES[row["model"]],
        lane=lane,
        name=row["model"],
        details=[f"{value:.3f} ± {error:.3f} over {counts} data sets"],
        area=_SYMBOL_AREA,
    )
