"""Charts of an effect against the shift in its treatment's unreported results."""

from typing import Any

import numpy as np
import pandas as pd
lazy import altair as alt

from mmtc_widgets.analysis.reporting_bias.tipping import QUANTILE_COLUMNS, apply_shift
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL
from mmtc_widgets.charts.axis_cache import get_cached_axis
from mmtc_widgets.charts.base import (
    BAND_COLOUR,
    DEFAULT_WIDTH,
    GREY,
    Chart,
    cache_spec,
    to_records,
)
from mmtc_widgets.charts.callouts import Callout, build_callout_layers, position_callouts
from mmtc_widgets.charts.encodings import BLOCK_SYMBOL, LINE_SYMBOL, Series
from mmtc_widgets.charts.forest import ForestSeries, build_forest_chart
from mmtc_widgets.charts.plot import DESCRIBED, SYMBOLS, Plot, combine_layers, create_layer
from mmtc_widgets.charts.scales import Axis, format_effect, format_interval, get_axis_title
from mmtc_widgets.charts.units import get_effect_name
from mmtc_widgets.network import MEASURES, Network

# Upper ends of the shift's axis, in units of the outcome's scale.
_MAX_SHIFTS, _FALLBACK_MAX_SHIFT = (2, 5, 10), 5
_MAX_AXIS_FRACTION = 0.9  # at which the tipping point may lie
_OBSTACLE_COUNT = 30  # points along each line that labels avoid
_MEDIAN = Series("median", shape=LINE_SYMBOL)
_BAND = Series(f"{DEFAULT_LEVEL:.0%} CrI", BAND_COLOUR, BLOCK_SYMBOL)
_NULL = Series("no effect", GREY, LINE_SYMBOL)
_CURRENT = Series("chosen shift", shape="diamond")
_TIPPING = Series("tipping point", GREY, "circle", is_filled=False)


def choose_max_shift(point: pd.DataFrame, network: Network) -> float:
    """Return a round upper end for the shift, beyond the tipping point unless that is remote.

    Parameters
    ----------
    point : DataFrame
        One row of `compute_tipping_points`.
    network : Network
        Supplies the outcome's scale.
    """
    evidence = network.evidence()
    scale = evidence.scale[evidence.outcomes.index(point["outcome"].iloc[0])]
    tipping_point = point["tipping_point"].iloc[0] / scale
    sufficient = (end for end in _MAX_SHIFTS if tipping_point < _MAX_AXIS_FRACTION * end)
    return float(f"{next(sufficient, _FALLBACK_MAX_SHIFT) * scale:.1g}")


def build_tipping_chart(
    point: pd.DataFrame,
    network: Network,
    shift: float = 0.0,
    *,
    width: int = DEFAULT_WIDTH,
    height: int = 340,
) -> Chart:
    """Draw one effect's interval as a band over the shift. Ratios have a logarithmic axis.

    Parameters
    ----------
    point : DataFrame
        One row of `compute_tipping_points`.
    network : Network
        Supplies the labels and the outcome's scale.
    shift : float
        The shift at which the interval is marked.
    width, height : int
        The available size, in pixels.
    """
    first, labels = point.iloc[0], network.labels
    outcome, tipping_point = first["outcome"], float(first["tipping_point"])
    x_axis = Axis(min(shift, 0), max(choose_max_shift(point, network), shift))
    start, end, current = (
        to_records(apply_shift(point, each)[["shift", *QUANTILE_COLUMNS]])[0]
        for each in (x_axis.low, x_axis.high, shift)
    )
    limits = [row[name] for row in (start, end) for name in QUANTILE_COLUMNS]
    y_axis = Axis.from_values(limits, MEASURES[network.measures[outcome]].is_ratio)
    y_axis = get_cached_axis(y_axis, (outcome, first["treatment"], first["comparator"]))
    has_tipping_point = tipping_point <= x_axis.high
    unit = get_effect_name(network, outcome).lower()
    comparison = labels.format_comparison(first["treatment"], first["comparator"])
    plot = Plot(
        x_axis,
        y_axis,
        f"Unreported results worse by ({unit})",
        get_axis_title(network, outcome),
        (_MEDIAN, _BAND, _NULL, _CURRENT, *[_TIPPING] * has_tipping_point),
        width,
        height,
        f"{labels.format_outcome(outcome)}: {comparison}",
    )

    def convert_row(row: dict[str, Any]) -> dict[str, Any]:
        return {**row, **{name: y_axis.to_data(row[name]) for name in QUANTILE_COLUMNS}}

    interval = format_interval(current["median"], current["lower"], current["upper"], y_axis.ratio)
    callouts = [Callout(shift, current["median"], interval)]
    null = {"median": y_axis.to_data(0)}
    tipping = []
    if has_tipping_point:
        text = f"tips at {format_effect(tipping_point)}"
        callouts.append(Callout(tipping_point, 0, text))
        tipping.append({**null, "shift": tipping_point, "series": _TIPPING.label, "text": text})
    lines = [
        ((x_axis.low, start["median"]), (x_axis.high, end["median"])),
        ((x_axis.low, 0), (x_axis.high, 0)),
        ((shift, current["lower"]), (shift, current["upper"])),
    ]
    obstacles = [tuple(each) for ends in lines for each in np.linspace(*ends, _OBSTACLE_COUNT)]
    text = f"Worse by {shift:g}: {interval}"
    data = {
        "band": [convert_row(start), convert_row(end)],
        "null": [null],
        "tipping": tipping,
        "current": [{**convert_row(current), "series": _CURRENT.label, "text": text}],
        "callouts": position_callouts(plot, callouts, obstacles),
    }
    description = "The effect and its interval as the unreported results are made worse"
    return plot.create_chart(_build_spec(), data, description)


@cache_spec
def _build_spec() -> alt.LayerChart:
    x, median, lower = alt.X("shift:Q"), alt.Y("median:Q"), alt.Y("lower:Q")
    band = create_layer("band")
    return combine_layers(
        band.mark_area(color=_BAND.colour, opacity=1, aria=False).encode(x, lower, y2="upper:Q"),
        create_layer("null").mark_rule(aria=False).encode(median),
        band.mark_line(stroke=_MEDIAN.colour, aria=False).encode(x, median),
        create_layer("current")
        .mark_rule(stroke=_CURRENT.colour, strokeWidth=2.5, aria=False)
        .encode(x, lower, y2="upper:Q"),
        *(
            create_layer(name)
            .mark_point(size=80, opacity=1)
            .encode(x, median, **SYMBOLS, **DESCRIBED)
            for name in ("tipping", "current")
        ),
        *build_callout_layers(),
    )


def build_shift_forest(points: pd.DataFrame, network: Network, shift: float, **size: Any) -> Chart:
    """Draw every effect at one shift, beside the effect as fitted.

    Parameters
    ----------
    points : DataFrame
        Rows of `compute_tipping_points`.
    network : Network
        Supplies each outcome's scale and direction.
    shift : float
        How much worse the unreported results are.
    **size
        `width` and `height`, in pixels.
    """
    series = [
        ForestSeries(f"unreported results worse by {shift:g}", apply_shift(points, shift)),
        ForestSeries("as fitted", points, role="ghost"),
    ]
    return build_forest_chart(series, network, **size)
