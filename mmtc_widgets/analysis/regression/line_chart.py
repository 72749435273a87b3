"""The bubble plot: each study's estimate against a covariate, with the model's line and band."""

import math
from itertools import groupby
from typing import Any

import pandas as pd
lazy import altair as alt

from mmtc_widgets.analysis.regression.explained import LIMIT_COLUMNS
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL
from mmtc_widgets.charts.axis_cache import get_cached_axis
from mmtc_widgets.charts.base import (
    BAND_COLOUR,
    DEFAULT_WIDTH,
    GREY,
    Chart,
    Rows,
    cache_spec,
    to_records,
)
from mmtc_widgets.charts.callouts import Callout, build_callout_layers, position_callouts
from mmtc_widgets.charts.encodings import (
    BLOCK_SYMBOL,
    DASHED_SYMBOL,
    LINE_SYMBOL,
    Series,
    encode_labels,
)
from mmtc_widgets.charts.plot import (
    DESCRIBED,
    MIN_COMPACT_PLOT_HEIGHT,
    SYMBOLS,
    Plot,
    combine_layers,
    create_layer,
)
from mmtc_widgets.charts.scales import (
    Axis,
    format_effect,
    format_interval,
    get_axis_title,
)
from mmtc_widgets.model.settings import BASELINE_RISK
from mmtc_widgets.network import MEASURES, Network
from mmtc_widgets.network.messages import capitalize_first
from mmtc_widgets.tables.covariate_notes import format_covariate_value, get_covariate_label

# In square pixels. The largest bubble shrinks with a narrow plot.
_MIN_BUBBLE_AREA, _MAX_BUBBLE_AREA, _BUBBLE_AREA_PER_PIXEL = 10, 900, 2
_BUBBLE_MARGIN = 0.07  # of the y axis, which keeps a bubble off the legend
_LEVEL_OFFSET = 0.15  # of the distance between levels: studies to the left, the model to the right
_RISK_TICKS = (0.5, 0.1, 0.9, 0.01, 0.99, 0.001, 0.999, 0.3, 0.7, 0.03, 0.97, 0.2, 0.8, 0.05, 0.95)
_RISK_TICK_SPACING, _LEVEL_GAP = 42, 6  # pixels
_RISK_LABEL = "format(1 / (1 + exp(-datum.value)), '.3~p')"  # of a tick at some log odds
_STUDY = Series("study (area: precision)", f"{GREY}90")
_LINE = Series("median", shape=LINE_SYMBOL)
_EXTRAPOLATION = Series("extrapolation", shape=DASHED_SYMBOL)
_CURRENT = Series("chosen value", shape="diamond")


def build_bubble_chart(
    rows: pd.DataFrame,
    *,
    network: Network,
    levels: tuple[str, ...] = (),
    slope: str = "",
    level: float = DEFAULT_LEVEL,
    width: int = DEFAULT_WIDTH,
    height: int = 380,
) -> Chart:
    """Draw the studies as bubbles whose areas are their precisions, and the model's effect.

    Parameters
    ----------
    rows : DataFrame
        Rows of `Fit.compute_regression`, on the log scale.
    network : Network
        Gives the labels and the outcome's measure.
    levels : tuple of str
        The levels of a categorical covariate.
    slope : str
        The sentence that states the slope, printed above the plot.
    level : float
        The intervals' probability.
    width, height : int
        In pixels.
    """
    records, labels = to_records(rows), network.labels
    outcome, treatment, comparator, name = (
        records[0][key] for key in ("outcome", "treatment", "comparator", "covariate")
    )
    measure = network.measures[outcome]
    x_title = get_covariate_label(name, measure)
    for row in records:
        value = row["value"]
        shown = value if levels else format_covariate_value(name, value, measure)
        offset = -_LEVEL_OFFSET if row["kind"] == "study" else _LEVEL_OFFSET
        row["x"] = levels.index(value) + offset if levels else value
        row["condition"] = f"{x_title} {shown}"
    studies, line, current = (
        [row for row in records if row["kind"] == kind and row["median"] is not None]
        for kind in ("study", "line", "current")
    )
    extent = [row["median"] for row in studies + line + current]
    extent += [row[end] for row in line if not row["extrapolated"] for end in ("lower", "upper")]
    margin = _BUBBLE_MARGIN * (max([0, *extent]) - min([0, *extent]))
    extent += [row["median"] + side * margin for row in studies for side in (-1, 1)]
    y_axis = Axis.from_values(extent, MEASURES[measure].is_ratio)
    key = outcome, treatment, comparator, name
    y_axis = get_cached_axis(y_axis, key)
    x_axis = get_cached_axis(_choose_covariate_axis(records, levels), (key, levels))

    if name == BASELINE_RISK:
        reference = labels.format_treatment(network.treatments[0])
        x_title += f" on {reference}, as the model estimates it"
    interval_label = f"{100 * level:g}% CrI"
    by_level = Series(f"median and {interval_label}", shape="square")
    band = Series(interval_label, BAND_COLOUR, BLOCK_SYMBOL)
    series = [by_level] if levels else [_LINE, band, _EXTRAPOLATION]
    plot = Plot(
        x_axis,
        y_axis,
        capitalize_first(x_title) if name == BASELINE_RISK else x_title,
        get_axis_title(network, outcome),
        (_STUDY, *series, *[_CURRENT] * bool(current)),
        width,
        height,
        f"{labels.format_outcome(outcome)}: {labels.format_comparison(treatment, comparator)}",
        MIN_COMPACT_PLOT_HEIGHT,
    )

    marked = {row["x"]: (row, by_level) for row in line if levels}
    marked |= {row["x"]: (row, _CURRENT) for row in current}
    callouts = [
        Callout(x, row["median"], _format_estimate(row, y_axis)) for x, (row, _) in marked.items()
    ]
    curve = [] if levels else sorted(line, key=lambda row: row["x"])
    obstacles = [(row["x"], row["median"]) for row in studies + curve]
    obstacles += [point for row, _ in marked.values() for point in _sample_interval(row)]
    data: dict[str, Rows] = {
        "levels": [{"level": each} for each in levels],
        "null": [{"median": y_axis.to_data(0)}],
        "band": [_convert_row(row, y_axis) for row in curve],
        "line": _list_line_parts(curve, y_axis),
        "bubbles": _list_bubbles(studies, y_axis),
        "points": [
            {
                **_convert_row(row, y_axis),
                "series": each.label,
                "text": f"{row['condition']}: {_format_estimate(row, y_axis)}",
            }
            for row, each in marked.values()
        ],
        "callouts": position_callouts(plot, callouts, obstacles, slope),
    }
    encoding = plot.build_encoding()
    areas = [_MIN_BUBBLE_AREA, min(_BUBBLE_AREA_PER_PIXEL * plot.inner_width, _MAX_BUBBLE_AREA)]
    encoding["size"] = {"scale": {"range": areas, "zero": True}, "legend": None}
    if levels:
        encoding["x"]["axis"] = None
    elif name == BASELINE_RISK and measure == "log_odds":
        encoding["x"]["axis"] |= {"values": _list_risk_ticks(plot), "labelExpr": _RISK_LABEL}
    spec = _build_spec(levels, plot.x_title, plot.inner_width) if levels else _build_spec()
    description = "Bubble plot of the studies' effects against a covariate"
    return plot.create_chart(spec, data, description, slope, encoding)


def _choose_covariate_axis(records: Rows, levels: tuple[str, ...]) -> Axis:
    if levels:
        return Axis(-0.5, len(levels) - 0.5)
    low, high = min(row["x"] for row in records), max(row["x"] for row in records)
    if low == high:
        return Axis(low - 1, high + 1)
    # Rounded outwards, because estimated baseline risks move while draws stream.
    step = 10.0 ** math.floor(math.log10((high - low) / 5))
    return Axis(step * math.floor(low / step), step * math.ceil(high / step))


def _format_estimate(row: dict[str, Any], axis: Axis) -> str:
    return format_interval(row["median"], row["lower"], row["upper"], axis.ratio)


def _sample_interval(row: dict[str, Any]) -> list[tuple[float, float]]:
    """Return points along an interval, which a label must not cover."""
    return [(row["x"], row["lower"] + (row["upper"] - row["lower"]) * k / 10) for k in range(11)]


def _convert_row(row: dict[str, Any], axis: Axis) -> dict[str, Any]:
    return {"x": row["x"], **{name: axis.to_data(row[name]) for name in LIMIT_COLUMNS}}


def _list_bubbles(studies: Rows, axis: Axis) -> Rows:
    return [
        {
            "x": row["x"],
            "median": axis.to_data(row["median"]),
            "precision": row["se"] ** -2,
            "text": f"{row['study']} · {row['condition']}: "
            + format_effect(row["median"], axis.ratio),
        }
        for row in sorted(studies, key=lambda row: row["se"])  # small bubbles are drawn on top
    ]


def _list_line_parts(line: Rows, axis: Axis) -> Rows:
    """Return the line in parts: over the studies' range, and extrapolated on either side."""
    rows: Rows = []
    for is_extrapolated, group in groupby(range(len(line)), lambda i: line[i]["extrapolated"]):
        indices = list(group)
        # A dashed part includes the end of the solid part, so that the two meet.
        part = line[max(indices[0] - is_extrapolated, 0) : indices[-1] + 1 + is_extrapolated]
        style = {"part": indices[0], "extrapolated": is_extrapolated}
        rows += [{"x": row["x"], "median": axis.to_data(row["median"]), **style} for row in part]
    return rows


def _list_risk_ticks(plot: Plot) -> list[float]:
    """Return the log odds of round risks whose labels fit."""
    axis, ticks = plot.x, list[float]()
    gap = (axis.high - axis.low) * _RISK_TICK_SPACING / plot.inner_width
    for risk in (*_RISK_TICKS, *(percent / 100 for percent in range(1, 100))):
        x = math.log(risk / (1 - risk))
        if axis.low <= x <= axis.high and all(abs(x - other) >= gap for other in ticks):
            ticks.append(x)
    return sorted(ticks)


@cache_spec
def _build_spec(levels: tuple[str, ...] = (), title: str = "", length: int = 0) -> alt.LayerChart:
    """Return the layers, with an axis of `levels` that has this title and length in pixels."""
    x = alt.X("x:Q")
    median, lower = alt.Y("median:Q"), alt.Y("lower:Q")
    dashes = alt.Scale(domain=[False, True], range=[[1, 0], [4, 3]])
    layers = combine_layers(
        create_layer("band")
        .mark_area(color=BAND_COLOUR, opacity=1, aria=False)
        .encode(x, lower, y2="upper:Q"),
        create_layer("null").mark_rule(aria=False).encode(median),
        create_layer("bubbles")
        .mark_circle(color=GREY, stroke=GREY, strokeWidth=1, fillOpacity=0.3, opacity=1)
        .encode(x, median, size="precision:Q", **DESCRIBED),
        create_layer("line")
        .mark_line(stroke=_LINE.colour, aria=False)
        .encode(
            x, median, alt.StrokeDash("extrapolated:N", scale=dashes, legend=None), detail="part:N"
        ),
        create_layer("points")
        .mark_rule(stroke=_CURRENT.colour, strokeWidth=2, aria=False)
        .encode(x, lower, y2="upper:Q"),
        create_layer("points")
        .mark_point(size=70, opacity=1)
        .encode(x, median, **SYMBOLS, **DESCRIBED),
        *build_callout_layers(),
    )
    if not levels:
        return layers
    # A band scale over the same range names the levels, whose indices the marks use.
    names = encode_labels(levels, length / len(levels) - _LEVEL_GAP, is_vertical=False)
    names["axis"] |= {"title": title, "domain": True}
    names["scale"] |= {"type": "band", "padding": 0}
    named = (
        create_layer("levels").mark_rect(opacity=0, aria=False).encode(alt.X("level:N", **names))
    )
    chart: alt.LayerChart = combine_layers(named, layers).resolve_scale(x="independent")
    return chart
