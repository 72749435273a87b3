"""Prior and posterior densities, with a plot per parameter."""

from collections import defaultdict

import pandas as pd
lazy import altair as alt

from mmtc_widgets.charts.axis_cache import get_cached_axis
from mmtc_widgets.charts.base import (
    DEFAULT_WIDTH,
    GREY,
    PALETTE,
    Chart,
    Rows,
    cache_spec,
    to_records,
)
from mmtc_widgets.charts.encodings import (
    BLOCK_SYMBOL,
    DASHED_SYMBOL,
    Series,
    encode_symbols,
    measure_legend_height,
)
from mmtc_widgets.charts.plot import DESCRIBED
from mmtc_widgets.charts.scales import Axis, format_interval
from mmtc_widgets.charts.small_multiples import PlotGrid, facet_by_title, lay_out_plots
from mmtc_widgets.charts.text import SMALL_FONT_SIZE

_SERIES = (
    Series("prior", GREY, DASHED_SYMBOL),
    Series("posterior", PALETTE[0] + "50", BLOCK_SYMBOL),
    Series("median and 95% CrI"),
)
# In pixels.
_MIN_PLOT_WIDTH, _AXIS_WIDTH, _TEXT_HEIGHT, _TICK_SPACING = 140, 22, 20, 45


def build_density_chart(
    rows: pd.DataFrame, *, width: int = DEFAULT_WIDTH, height: int = 420
) -> Chart:
    """Draw each posterior as a shaded curve with its median and interval, and its prior dashed.

    Parameters
    ----------
    rows : DataFrame
        Rows of `add_posterior_summaries`, with the `quantity` and the `subject` that name a plot.
    width, height : int
        In pixels.
    """
    curves: dict[tuple[str, str], Rows] = defaultdict(list)
    for row in to_records(rows):
        curves[row["quantity"], row["subject"]].append(row)
    labels = [each.label for each in _SERIES]
    grid, titles = lay_out_plots(
        curves,
        width,
        height - measure_legend_height(labels, width, indent=_AXIS_WIDTH),
        min_width=_MIN_PLOT_WIDTH,
        axis_width=_AXIS_WIDTH,
        extra_height=_TEXT_HEIGHT,
    )
    data: Rows = []
    for index, (title, (name, curve)) in enumerate(zip(titles, curves.items(), strict=True)):
        plot = {"title": title, "index": index}
        # The curves end with their grid, so a wider axis never suits them.
        axis = Axis(*(round(limit(row["value"] for row in curve), 5) for limit in (min, max)))
        axis = get_cached_axis(axis, name, max_span=1)
        data += [
            {**plot, **{key: round(row[key], 5) for key in ("value", "prior", "posterior")}}
            for row in curve
            if axis.low <= round(row["value"], 5) <= axis.high
        ]
        summary = {key: curve[0][key] for key in ("median", "lower", "upper")}
        printed = format_interval(*summary.values())
        text = f"{' '.join(title.split())}: {printed}"
        summary |= {"axis_low": axis.low, "axis_high": axis.high}
        data.append({**plot, **summary, "series": labels[2], "printed": printed, "text": text})
    return Chart(_build_spec(grid, width), {"densities": data})


@cache_spec
def _build_spec(grid: PlotGrid, width: int) -> alt.FacetChart:
    tick_count = max(grid.width // _TICK_SPACING, 3)
    x = alt.X(
        "value:Q",
        scale={"zero": False, "nice": 4 * tick_count},
        axis={"title": None, "grid": False, "tickCount": tick_count, "format": "~r"},
    )
    density_axis = {"title": "Density", "labels": False, "ticks": False, "grid": False}
    y = alt.Y("posterior:Q", scale={"nice": False}, axis=density_axis, stack=None)
    curves = alt.Chart().transform_filter("isValid(datum.value)").encode(x)
    summary = alt.Chart().transform_filter("isValid(datum.median)")
    baseline = alt.YDatum(0, type="quantitative")
    plot = alt.LayerChart(
        layer=[
            # A facet takes its domain from its rows, so an invisible mark spans the axis.
            summary.mark_rule(opacity=0, aria=False).encode(
                baseline, x="axis_low:Q", x2="axis_high"
            ),
            curves.mark_area(
                color=PALETTE[0], opacity=0.3, line={"color": PALETTE[0], "aria": False}, aria=False
            ).encode(y),
            curves.mark_line(color=GREY, strokeWidth=1.4, strokeDash=[4, 3], aria=False).encode(
                y="prior:Q"
            ),
            summary.mark_rule(color=PALETTE[0], strokeWidth=4, aria=False).encode(
                baseline, x="lower:Q", x2="upper"
            ),
            summary.mark_point(size=80, opacity=1).encode(
                baseline,
                x="median:Q",
                **DESCRIBED,
                **encode_symbols(_SERIES, width, indent=_AXIS_WIDTH),
            ),
            summary.mark_text(y=-_TEXT_HEIGHT / 2, fontSize=SMALL_FONT_SIZE + 1, aria=False).encode(
                text="printed:N"
            ),
        ]
    )
    chart: alt.FacetChart = (
        facet_by_title(plot, "densities", grid)
        .resolve_scale(x="independent", y="independent")
        .properties(description="Prior against posterior", usermeta={"width": width})
    )
    return chart
