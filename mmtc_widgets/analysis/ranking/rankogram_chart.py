"""Rankograms: a plot per treatment of the probability of each rank."""

import math
from collections import defaultdict
from itertools import cycle

import pandas as pd
lazy import altair as alt

from mmtc_widgets.charts.base import (
    CATEGORY_COLOURS,
    DASHES,
    DEFAULT_WIDTH,
    PALETTE,
    Chart,
    Rows,
    cache_spec,
    to_records,
)
from mmtc_widgets.charts.encodings import Series, encode_axis, encode_lines, measure_legend_height
from mmtc_widgets.charts.plot import DESCRIBED
from mmtc_widgets.charts.scales import PROPORTION_AXIS, Axis, format_proportion
from mmtc_widgets.charts.small_multiples import PlotGrid, facet_by_title, lay_out_plots
from mmtc_widgets.charts.text import LINE_HEIGHT, SMALL_FONT_SIZE, wrap_text
from mmtc_widgets.network import Labels

# In pixels.
_MIN_PLOT_WIDTH, _AXIS_WIDTH, _TITLE_HEIGHT, _TEXT_HEIGHT, _TICK_SPACING = 88, 74, 44, 18, 14
_MAX_MARKED_RANK_COUNT = 12  # with more ranks, points would hide the line


def build_rankogram(
    rows: pd.DataFrame,
    *,
    labels: Labels,
    cumulative: bool = False,
    width: int = DEFAULT_WIDTH,
    height: int = 420,
) -> Chart:
    """Draw each treatment's probability of each rank, with a line per outcome if there are several.

    Parameters
    ----------
    rows : DataFrame
        Rows of `compute_rank_probabilities`.
    labels : Labels
        The treatments' and the outcomes' labels.
    cumulative : bool
        Whether to draw the probability of each rank or better. Its area is the SUCRA.
    width, height : int
        In pixels.
    """
    curves: dict[str, Rows] = defaultdict(list)
    for row in to_records(rows):
        curves[row["treatment"]].append(row)
    outcomes = [labels.format_outcome(name) for name in dict.fromkeys(rows["outcome"])]
    has_one_outcome = len(outcomes) == 1
    legend_height = 0 if has_one_outcome else measure_legend_height(outcomes, width)
    grid, titles = lay_out_plots(
        ([labels.format_treatment(name)] for name in curves),
        width - _AXIS_WIDTH,
        height - _TITLE_HEIGHT - legend_height,
        min_width=_MIN_PLOT_WIDTH,
        extra_height=LINE_HEIGHT + _TEXT_HEIGHT * has_one_outcome,
    )
    data: Rows = []
    for index, (title, (treatment, curve)) in enumerate(zip(titles, curves.items(), strict=True)):
        plot = {"title": title, "index": index, "treatment": treatment}
        for row in curve:
            probability = row["cumulative" if cumulative else "probability"]
            outcome = labels.format_outcome(row["outcome"])
            rank = f"rank {row['rank']}" + " or better" * cumulative
            text = f"{labels.format_treatment(treatment)}, {outcome}, {rank}: {probability:.0%}"
            point = {"rank": row["rank"], "probability": round(probability, 4), "series": outcome}
            data.append({**plot, **point, "text": text})
        if has_one_outcome:
            data[-1]["summary"] = _summarize_curve(curve, cumulative)
    series = tuple(
        Series(label, colour, dash=dash)
        for label, colour, dash in zip(outcomes, cycle(CATEGORY_COLOURS), cycle(DASHES))
    )
    rank_count = max((row["rank"] for row in data), default=1)
    return Chart(_build_spec(grid, series, rank_count, cumulative, width), {"ranks": data})


def _summarize_curve(rows: Rows, cumulative: bool) -> str:
    """Return the SUCRA or the likeliest rank; nothing if some ranks have been filtered out."""
    if not math.isclose(sum(row["probability"] for row in rows), 1) or len(rows) < 2:
        return ""
    if cumulative and len(rows) == max(row["rank"] for row in rows):
        sucra = (sum(row["cumulative"] for row in rows) - 1) / (len(rows) - 1)
        return f"SUCRA {format_proportion(sucra)}"
    mode = max(rows, key=lambda row: row["probability"])
    return f"rank {mode['rank']}: {format_proportion(mode['probability'])}"


@cache_spec
def _build_spec(
    grid: PlotGrid, series: tuple[Series, ...], rank_count: int, cumulative: bool, width: int
) -> alt.FacetChart:
    x = encode_axis(Axis(0.5, rank_count + 0.5), "Rank", grid.width)
    tick_step = math.ceil(rank_count * _TICK_SPACING * len(str(rank_count)) / grid.width)
    x["axis"] |= {"values": list(range(1, rank_count + 1, tick_step)), "titlePadding": 1}
    del x["axis"]["tickCount"]  # Vega would thin the values to it
    y = encode_axis(PROPORTION_AXIS, "", grid.height, is_vertical=True)
    y_title = ["Cumulative", "probability"] if cumulative else "Probability"
    y["axis"] |= {"title": y_title, "values": [0, 0.5, 1], "grid": True}
    base = alt.Chart().encode(alt.X("rank:Q", **x), alt.Y("probability:Q", stack=None, **y))
    described = base.encode(**DESCRIBED)
    point_area = 22 if rank_count <= _MAX_MARKED_RANK_COUNT else 5
    name = "Cumulative rankogram" if cumulative else "Rankogram"
    if len(series) > 1:
        lines = encode_lines(series, width, indent=_AXIS_WIDTH)
        layers = [
            base.mark_line(strokeWidth=1.8, aria=False).encode(**lines),
            described.mark_circle(size=point_area, opacity=1).encode(color=lines["color"]),
        ]
    else:
        name += "".join(f": {each.label}" for each in series)
        if cumulative:
            line = {"color": PALETTE[0], "aria": False}
            layers = [
                base.mark_area(color=PALETTE[0], opacity=0.25, line=line, aria=False),
                described.mark_circle(color=PALETTE[0], size=point_area, opacity=1),
            ]
        else:
            layers = [described.mark_bar(color=PALETTE[0], width=0.8 * grid.width / rank_count)]
        summary = alt.Chart().transform_filter("isValid(datum.summary)").encode(text="summary:N")
        layers.append(summary.mark_text(y=-_TEXT_HEIGHT / 2, fontSize=SMALL_FONT_SIZE, aria=False))
    subtitle = f"The probability of each rank{' or better' * cumulative}. Rank 1 is the best."
    subtitle += " Each plot names its likeliest rank." * (len(series) == 1 and not cumulative)
    title = {
        "text": wrap_text(name, width - _AXIS_WIDTH / 2, is_bold=True),
        "subtitle": wrap_text(subtitle, width - _AXIS_WIDTH / 2),
        "anchor": "start",
    }
    chart: alt.FacetChart = (
        facet_by_title(alt.LayerChart(layer=layers), "ranks", grid)
        .resolve_axis(x="independent")
        .properties(title=title, description=name.partition(":")[0], usermeta={"width": width})
    )
    return chart
