"""Charts of the acceptability curves, and of the expected value of perfect information."""

from collections.abc import Callable
from itertools import cycle
from typing import Literal

import pandas as pd
lazy import altair as alt

from mmtc_widgets.analysis.decision.net_benefit_chart import JOINT_LABEL, OPTIMAL_LABEL
from mmtc_widgets.charts.axis_cache import get_cached_axis
from mmtc_widgets.charts.base import (
    CATEGORY_COLOURS,
    DASHES,
    DEFAULT_WIDTH,
    GREY,
    Chart,
    Rows,
    Spec,
    cache_spec,
    to_records,
)
from mmtc_widgets.charts.callouts import Callout, build_callout_layers, position_callouts
from mmtc_widgets.charts.encodings import Series, encode_lines
from mmtc_widgets.charts.plot import (
    DESCRIBED,
    MIN_COMPACT_PLOT_HEIGHT,
    Plot,
    combine_layers,
    create_layer,
    fits_legend,
)
from mmtc_widgets.charts.scales import (
    PROPORTION_AXIS,
    Axis,
    format_effect,
    format_proportion,
)
from mmtc_widgets.model.errors import validate_choice
from mmtc_widgets.network import Labels

type CurveView = Literal["p_best", "evpi"]

_MULTIPLIER_TITLE = "Willingness to pay (vertical line at 1: the given values)"
_FRONTIER = Series(OPTIMAL_LABEL, f"{GREY}50")
_OTHERS = Series("other treatments", GREY)
_LINE_WIDTHS = {_FRONTIER.label: 7, _OTHERS.label: 0.7}  # pixels
_DEFAULT_LINE_WIDTH = 2
_CURVE_DASHES = (*DASHES, (5, 2, 1, 2, 1, 2), (3, 6))  # more curves cannot be told apart
_MAX_LEGEND_SHARE = 0.34  # of the height; a curve says little without its name
# Beyond this many curves, those that never leave the x axis are not sent to the browser.
_MIN_CURVE_COUNT, _MIN_VISIBLE_PEAK = 12, 0.02
_MAX_PRINTED_COUNT = 4  # the lower curves lie too close together
_OBSTACLE_COUNT = 40  # points along the vertical line, which labels avoid


def build_acceptability_chart(
    rows: pd.DataFrame,
    *,
    labels: Labels,
    show: CurveView = "p_best",
    width: int = DEFAULT_WIDTH,
    height: int = 420,
) -> Chart:
    """Draw each probability of being best, or the EVPI, against the multiplier of the values.

    The legend names the highest curves, and numbers are printed at the multiplier nearest to 1.

    Parameters
    ----------
    rows : DataFrame
        Rows of `Fit.compute_acceptability`.
    labels : Labels
        The treatments' labels.
    show : {"p_best", "evpi"}
        The quantity to draw.
    width, height : int
        In pixels.
    """
    validate_choice("show", show, ("p_best", "evpi"))
    records = sorted(to_records(rows), key=lambda row: row["multiplier"])
    format_value: Callable[[float], str]
    if show == "evpi":
        series, curves = _list_evpi_curves(records)
        highest = Axis.from_values((row["value"] for row in curves), ratio=False).high
        y_axis = get_cached_axis(Axis(0, highest), "evpi")
        y_title, format_value = "Value of perfect information (EVPI) per person", format_effect
    else:
        series, curves = _list_probability_curves(records, labels, width, height)
        y_axis, y_title, format_value = PROPORTION_AXIS, "Probability best", format_proportion
    low, high = records[0]["multiplier"], records[-1]["multiplier"]
    x_axis = Axis(low, high) if low < high else Axis(0, max(2 * high, 1))
    has_given = x_axis.low <= 1 <= x_axis.high
    x_title = _MULTIPLIER_TITLE if has_given else "Willingness to pay (1 is the given values)"
    plot = Plot(
        x_axis,
        y_axis,
        x_title,
        y_title,
        series,
        width,
        height,
        min_inner_height=MIN_COMPACT_PLOT_HEIGHT,
    )

    nearest = min((row["multiplier"] for row in records), key=lambda value: abs(value - 1))
    marked: Rows = [
        {**row, "text": f"{row['curve']} at {nearest:g}: {format_value(row['value'])}"}
        for row in curves
        if row["multiplier"] == nearest and row["series"] not in (_FRONTIER.label, _OTHERS.label)
    ]
    marked.sort(key=lambda row: -row["value"])
    callouts = [
        Callout(nearest, row["value"], format_value(row["value"]))
        for row in marked[:_MAX_PRINTED_COUNT]
    ]
    obstacles = [(1, y_axis.high * k / _OBSTACLE_COUNT) for k in range(_OBSTACLE_COUNT)]
    obstacles += [
        (row["multiplier"], row["value"]) for row in curves if row["series"] != _OTHERS.label
    ]
    data = {
        "given": [{"multiplier": 1}] * has_given,
        "curves": curves,
        "points": marked,
        "callouts": position_callouts(plot, callouts, obstacles),
    }
    lines, positions = encode_lines(series, width), plot.build_encoding()
    widths = [_LINE_WIDTHS.get(each.label, _DEFAULT_LINE_WIDTH) for each in series]
    scale = {**lines["color"]["scale"], "type": "ordinal", "range": widths}
    encoding = {"x": positions["x"], "y": positions["y"], **lines}
    encoding["strokeWidth"] = {**lines["color"], "scale": scale}
    description = f"{y_title} against the willingness to pay"
    return plot.create_chart(_build_spec(), data, description, encoding=encoding)


def _list_probability_curves(
    records: Rows, labels: Labels, width: int, height: int
) -> tuple[tuple[Series, ...], Rows]:
    names = {row["treatment"]: labels.format_treatment(row["treatment"]) for row in records}
    peaks = dict.fromkeys(names, 0.0)
    for row in (row for row in records if row["multiplier"]):  # at 0, only the costs count
        peaks[row["treatment"]] = max(peaks[row["treatment"]], row["p_best"])
    ranked = sorted(peaks, key=lambda name: -peaks[name])
    named = ranked[: len(_CURVE_DASHES)]
    drawn = {
        name
        for index, name in enumerate(ranked)
        if index < _MIN_CURVE_COUNT or peaks[name] >= _MIN_VISIBLE_PEAK
    }
    # A treatment keeps its colour while others come and go. No two curves share their dashes.
    colours = dict(zip(names, cycle(CATEGORY_COLOURS), strict=False))

    def assign_styles() -> dict[str, Series]:
        pairs = zip((name for name in names if name in named), _CURVE_DASHES, strict=False)
        return {name: Series(names[name], colours[name], dash=dash) for name, dash in pairs}

    def list_series() -> tuple[Series, ...]:
        return (*assign_styles().values(), *[_OTHERS] * (len(named) < len(names)), _FRONTIER)

    while len(named) > 2 and not fits_legend(list_series(), width, height, _MAX_LEGEND_SHARE):
        named.pop()
    styles = assign_styles()
    marks = [(row, _FRONTIER) for row in records if row["optimal"]]
    marks += [
        (row, styles.get(row["treatment"], _OTHERS)) for row in records if row["treatment"] in drawn
    ]
    curves = [
        {
            "multiplier": row["multiplier"],
            "value": round(row["p_best"], 4),
            "curve": names[row["treatment"]],
            "series": series.label,
        }
        for row, series in marks
    ]
    return list_series(), curves


def _list_evpi_curves(records: Rows) -> tuple[tuple[Series, ...], Rows]:
    styles = {"evpi": Series("EVPI")}
    if "joint_evpi" in records[0]:
        styles = {
            "evpi": Series("without the correlation"),
            "joint_evpi": Series(JOINT_LABEL, GREY, dash=DASHES[1]),
        }
    curves = [
        {"multiplier": multiplier, "value": row[column], "curve": each.label, "series": each.label}
        for multiplier, row in {row["multiplier"]: row for row in records}.items()
        for column, each in styles.items()
    ]
    return tuple(styles.values()), curves


@cache_spec
def _build_spec() -> alt.LayerChart:
    x, y = alt.X("multiplier:Q"), alt.Y("value:Q")
    lines: Spec = dict.fromkeys(("color", "strokeDash", "strokeWidth"), "series:N")
    return combine_layers(
        create_layer("given").mark_rule(aria=False).encode(x),
        create_layer("curves")
        .mark_line(strokeJoin="round", aria=False)
        .encode(x, y, detail="curve:N", **lines),
        create_layer("points")
        .mark_point(size=16, strokeWidth=3, opacity=1)
        .encode(x, y, color="series:N", **DESCRIBED),
        *build_callout_layers(),
    )
