"""The chart of each effect against the value of a prior setting."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import pandas as pd
lazy import altair as alt

from mmtc_widgets.analysis.summary import DEFAULT_LEVEL, get_name_index
from mmtc_widgets.charts.base import (
    BAND_COLOUR,
    DEFAULT_WIDTH,
    GREY,
    Chart,
    Rows,
    cache_spec,
    to_records,
)
from mmtc_widgets.charts.encodings import (
    BLOCK_SYMBOL,
    LINE_SYMBOL,
    Series,
    encode_axis,
    encode_symbols,
)
from mmtc_widgets.charts.plot import DESCRIBED, build_title, combine_layers
from mmtc_widgets.charts.scales import Axis, format_effect, format_interval, get_axis_title
from mmtc_widgets.charts.small_multiples import PlotGrid, facet_by_title, lay_out_plots
from mmtc_widgets.charts.text import SMALL_FONT_SIZE
from mmtc_widgets.network import MEASURES, Network

# In pixels.
_Y_AXIS_WIDTH, _MIN_FACET_WIDTH, _FRAME_HEIGHT = 56, 105, 75

_TOP_SHARE = 0.25  # of the y axis; a median there has its number below it
_MIN_LOG_AXIS_RATIO = 15  # of the last value to the first
_QUANTILES = ("lower", "median", "upper")
_MEDIAN = Series("median, printed at both ends")
_BAND = Series(f"{DEFAULT_LEVEL:.0%} CrI", BAND_COLOUR, BLOCK_SYMBOL)
_NULL = Series("no effect", GREY, LINE_SYMBOL)


class _Block(NamedTuple):
    """The facets of one outcome."""

    title: str
    subtitle: str
    axis: Axis
    axis_title: str
    grid: PlotGrid


def build_sweep_chart(
    table: pd.DataFrame,
    network: Network,
    label: str,
    *,
    outcome: str | None = None,
    planned: Iterable[float] = (),
    width: int = DEFAULT_WIDTH,
    height: int = 420,
) -> Chart:
    """Draw a median line and a 95% band per effect. An outcome's effects share their scale.

    Parameters
    ----------
    table : DataFrame
        Rows of `run_sweep`.
    network : Network
        Supplies the labels and each outcome's scale.
    label : str
        The title of the horizontal axis.
    outcome : str, optional
        The only outcome to draw; by default all, one below another.
    planned : iterable of float
        Values that the axis includes while their fits are pending.
    width, height : int
        The available size, in pixels.
    """
    records, labels = to_records(table), network.labels
    outcomes = list(dict.fromkeys(row["outcome"] for row in records))
    if outcome is not None:
        outcomes = [outcomes[get_name_index(outcome, outcomes, "outcome")]]
    blocks, data = [], {}
    for index, name in enumerate(outcomes):
        selected = [row for row in records if row["outcome"] == name]
        rows = [row for row in selected if row["median"] is not None and not row["unbounded"]]
        names = {row["treatment"]: labels.format_treatment(row["treatment"]) for row in rows}
        grid, titles = lay_out_plots(
            ([text] for text in names.values()),
            width - _Y_AXIS_WIDTH,
            height // len(outcomes) - _FRAME_HEIGHT,
            min_width=_MIN_FACET_WIDTH,
        )
        limits = [row[end] for row in rows for end in ("lower", "upper")]
        axis = Axis.from_values(limits, MEASURES[network.measures[name]].is_ratio)
        subtitle = f"Against {labels.format_treatment(selected[0]['comparator'])}."
        if omitted_count := len({row["treatment"] for row in selected}) - len(names):
            subtitle += f" Left out, as not estimable or unbounded: {omitted_count}."
        axis_title = get_axis_title(network, name)
        blocks.append(_Block(labels.format_outcome(name), subtitle, axis, axis_title, grid))
        data[f"effects_{index}"] = _list_points(rows, axis, names, titles)
    x_axis = _choose_value_axis(sorted({*table["value"], *planned}))
    return Chart(_build_spec(tuple(blocks), x_axis, label, width), data)


def _choose_value_axis(values: list[float]) -> Axis:
    """Return an axis over ascending values, which is logarithmic if they look geometric."""
    first, middle, last = values[0], values[len(values) // 2], values[-1]
    if 0 < first <= last / _MIN_LOG_AXIS_RATIO and middle - first < (last - first) / 3:
        return Axis(math.log(first), math.log(last), ratio=True)
    return Axis(first, last) if first < last else Axis(first - 1, last + 1)


def _list_points(rows: Rows, axis: Axis, names: dict[str, str], titles: list[str]) -> Rows:
    order = {name: index for index, name in enumerate(names)}
    values = [row["value"] for row in rows]
    ends = {max(values): "last", min(values): "first"} if values else {}
    return [
        {
            "title": titles[order[row["treatment"]]],
            "index": order[row["treatment"]],
            "value": row["value"],
            **{name: axis.to_data(row[name]) for name in _QUANTILES},
            "null": axis.to_data(0),
            "series": _MEDIAN.label,
            "is_near_top": row["median"] > axis.high - _TOP_SHARE * (axis.high - axis.low),
            "end": ends.get(row["value"]),
            "number": format_effect(row["median"], axis.ratio),
            "text": f"{names[row['treatment']]} at {row['value']:g}: "
            + format_interval(row["median"], row["lower"], row["upper"], axis.ratio),
        }
        for row in rows
    ]


@cache_spec
def _build_spec(
    blocks: tuple[_Block, ...], x_axis: Axis, label: str, width: int
) -> alt.VConcatChart:
    symbols = encode_symbols((_MEDIAN, _BAND, _NULL), width)
    alignment = {"expr": "datum.end == 'first' ? 'left' : 'right'"}
    views = []
    for index, block in enumerate(blocks):
        horizontal = encode_axis(x_axis, "", block.grid.width)
        horizontal["axis"] |= {"labelFlush": True, "labelFontSize": SMALL_FONT_SIZE}
        base = alt.Chart().encode(alt.X("value:Q", **horizontal))
        vertical = encode_axis(block.axis, "", block.grid.height, is_vertical=True)
        vertical["axis"] |= {"title": block.axis_title, "labelFontSize": SMALL_FONT_SIZE}
        median, lower, null = (
            alt.Y(f"{name}:Q", **vertical) for name in ("median", "lower", "null")
        )
        layers = combine_layers(
            base.mark_area(color=_BAND.colour, opacity=1, aria=False).encode(lower, y2="upper:Q"),
            base.mark_line(stroke=GREY, strokeWidth=1, aria=False).encode(null),
            base.mark_line(stroke=_MEDIAN.colour, strokeWidth=1.5, aria=False).encode(median),
            base.mark_point(size=10, opacity=1).encode(median, **symbols, **DESCRIBED),
            base.transform_filter("datum.end")
            .mark_text(
                align=alignment,
                dy={"expr": "datum.is_near_top ? 10 : -9"},
                fontSize=SMALL_FONT_SIZE,
                aria=False,
            )
            .encode(median, text="number:N"),
        )
        view = facet_by_title(layers, f"effects_{index}", block.grid, label)
        title = build_title(block.title, block.subtitle, width)
        views.append(view.resolve_axis(x="independent").properties(title=title))
    return alt.vconcat(*views, description=f"Effects against {label}", usermeta={"width": width})
