"""Funnel plots of each study's estimate against its standard error, and Egger's p-values."""

from collections import Counter
from typing import Any, Literal, NamedTuple, get_args

import pandas as pd
lazy import altair as alt

from mmtc_widgets.analysis.p_value_chart import build_p_value_chart
from mmtc_widgets.charts.base import (
    CATEGORY_COLOURS,
    DEFAULT_WIDTH,
    GREY,
    SHAPES,
    Chart,
    Rows,
    cache_spec,
    to_records,
)
from mmtc_widgets.charts.encodings import BLOCK_SYMBOL, DASHED_SYMBOL, LINE_SYMBOL, Series
from mmtc_widgets.charts.plot import (
    DESCRIBED,
    SYMBOLS,
    Plot,
    combine_layers,
    create_layer,
    fits_legend,
)
from mmtc_widgets.charts.scales import Axis, format_effect, get_axis_title
from mmtc_widgets.charts.units import get_effect_name
from mmtc_widgets.network import MEASURES, Labels, Network

FunnelKind = Literal["pairwise", "contour", "adjusted"]
FUNNEL_KINDS: tuple[FunnelKind, ...] = get_args(FunnelKind)


class _Band(NamedTuple):
    """A shaded wedge between two multiples of the standard error."""

    series: Series
    lower_z: float
    upper_z: float


_Z_90, _Z_95, _Z_99 = 1.645, 1.96, 2.576
_FUNNEL_BANDS = (_Band(Series("95% limits", f"{GREY}30", BLOCK_SYMBOL), -_Z_95, _Z_95),)
_CONTOUR_BANDS = tuple(
    _Band(Series(label, GREY + alpha, BLOCK_SYMBOL), side * inner, side * outer)
    for label, alpha, inner, outer in (
        ("p 0.05 to 0.10", "78", _Z_90, _Z_95),
        ("p 0.01 to 0.05", "30", _Z_95, _Z_99),
    )
    for side in (-1, 1)
)
_POOLED = Series("pooled", GREY, LINE_SYMBOL)
_EGGER = Series("Egger's line", GREY, DASHED_SYMBOL)
_HIDDEN = Series("hidden", GREY, is_filled=False)
_STUDY = Series("study", CATEGORY_COLOURS[0])
_OTHERS = Series("other comparisons", CATEGORY_COLOURS[-1], SHAPES[-1])
_SYMBOL_AREA, _SMALL_SYMBOL_AREA = 45, 20  # square pixels
_MIN_CROWDED_POINT_COUNT = 100


def validate_funnel_kind(points: pd.DataFrame, kind: str) -> None:
    """Raise `ValueError` unless a plot of `kind` can show `points`.

    Parameters
    ----------
    points : DataFrame
        Rows of `compute_funnel_points`.
    kind : str
        The requested kind of plot.
    """
    if kind not in FUNNEL_KINDS:
        raise ValueError(f"kind must be one of {', '.join(FUNNEL_KINDS)}, not {kind!r}.")
    if points["outcome"].nunique() > 1:
        raise ValueError("A funnel plot shows one outcome: choose it with outcome=.")
    if kind == "pairwise" and len(points.drop_duplicates(["treatment", "comparator"])) > 1:
        raise ValueError("A pairwise funnel plot shows one comparison: choose it with treatment=.")


def build_funnel_chart(
    points: pd.DataFrame,
    network: Network,
    kind: FunnelKind = "pairwise",
    *,
    tests: pd.DataFrame | None = None,
    width: int = DEFAULT_WIDTH,
    height: int = 400,
) -> Chart:
    """Draw a funnel plot. Ratios have a logarithmic axis, and hidden results are hollow.

    Parameters
    ----------
    points : DataFrame
        One outcome's rows of `compute_funnel_points`.
    network : Network
        Supplies the labels and the outcome's scale.
    kind : {"pairwise", "contour", "adjusted"}
        "pairwise" centres the funnel on the pooled estimate. "contour" shades bands of p-values
        around no effect. "adjusted" centres each comparison on its own pooled estimate.
    tests : DataFrame, optional
        One row of `run_egger_tests`, whose classical regression line is drawn.
    width, height : int
        The available size, in pixels.
    """
    validate_funnel_kind(points, kind)
    records, labels = to_records(points), network.labels
    outcome = records[0]["outcome"]
    pair_counts = Counter((row["treatment"], row["comparator"]) for row in records)
    comparators = {comparator for _, comparator in pair_counts}
    title = labels.format_outcome(outcome)
    names = {pair: labels.format_comparison(*pair) for pair in pair_counts}
    is_ratio = MEASURES[network.measures[outcome]].is_ratio
    x_title = get_axis_title(network, outcome)
    y_title = "Standard error" + f" of the {get_effect_name(network, outcome).lower()}" * is_ratio
    if len(names) == 1:
        title += f": {next(iter(names.values()))}"
    elif len(comparators) == 1:
        x_title += f" v {labels.format_treatment(comparators.pop())}"
        names = {pair: labels.format_treatment(pair[0]) for pair in names}
    if kind == "adjusted":
        x_title += f", {'over' if is_ratio else 'less'} its comparison's pooled estimate"

    pooled = 0.0 if kind == "adjusted" else records[0]["pooled"]
    centre = 0.0 if kind == "contour" else pooled
    max_se = Axis.from_values(points["se"], ratio=False).high
    bands = _CONTOUR_BANDS if kind == "contour" else _FUNNEL_BANDS
    lines, subtitle = {}, ""  # each line's intercept, and its slope on the standard error
    if kind != "contour" or len(names) == 1:
        lines[_POOLED] = pooled, 0.0
        if kind != "adjusted":
            estimate = format_effect(pooled, is_ratio)
            subtitle = f"Pooled {x_title.lower()} {estimate} (fixed effect)."
    if tests is not None and len(tests) == 1:
        test = tests.iloc[0]
        lines[_EGGER] = test["limit"], test["slope_classical"]
    guides = [*dict.fromkeys(band.series for band in bands), *lines]
    guides += [_HIDDEN] * any(row["hidden"] for row in records)
    styles = dict.fromkeys(names, _STUDY)
    if len(names) > 1:
        ranked = {pair: names[pair] for pair, _ in pair_counts.most_common()}
        styles = _assign_styles(ranked, guides, width, height)

    dots: Rows = [
        {
            "effect": row["adjusted" if kind == "adjusted" else "estimate"],
            "se": row["se"],
            "series": (_HIDDEN if row["hidden"] else styles[pair]).label,
            "text": f"{row['study']} · {labels.format_comparison(*pair)}: "
            f"{format_effect(row['estimate'], is_ratio)}, "
            f"standard error {format_effect(row['se'])}",
        }
        for row in records
        for pair in [(row["treatment"], row["comparator"])]
    ]
    ends = [centre + z * max_se for band in bands for z in (band.lower_z, band.upper_z)]
    x_axis = Axis.from_values([*(dot["effect"] for dot in dots), *ends], is_ratio)
    dots = [{**dot, "effect": x_axis.to_data(dot["effect"])} for dot in dots]
    series = (*dict.fromkeys(styles.values()), *guides)
    plot = Plot(x_axis, Axis(0, max_se), x_title, y_title, series, width, height, title)
    data: dict[str, Rows] = {
        "bands": [
            {
                "band": index,
                "series": band.series.label,
                "se": se,
                "effect": x_axis.to_data(centre + band.lower_z * se),
                "upper": x_axis.to_data(centre + band.upper_z * se),
            }
            for index, band in enumerate(bands)
            for se in (0, max_se)
        ],
        "lines": [
            {"line": line.label, "se": se, "effect": x_axis.to_data(intercept + slope * se)}
            for line, (intercept, slope) in lines.items()
            for se in (0, max_se)
        ],
        # Later rows are drawn on top.
        "points": sorted(dots, key=lambda dot: dot["series"] not in (_HIDDEN.label, _OTHERS.label)),
    }
    area = _SYMBOL_AREA if len(dots) < _MIN_CROWDED_POINT_COUNT else _SMALL_SYMBOL_AREA
    description = "Funnel plot of each study's estimate against its standard error"
    encoding = plot.build_encoding()
    encoding["x"]["scale"]["clamp"] = False  # clamping would change the slope of Egger's line
    encoding["y"]["scale"]["reverse"] = True
    return plot.create_chart(_build_spec(area), data, description, subtitle, encoding)


def build_egger_chart(tests: pd.DataFrame, *, labels: Labels, **size: Any) -> Chart:
    """Draw each comparison's p-value for asymmetry.

    Parameters
    ----------
    tests : DataFrame
        Rows of `run_egger_tests`.
    labels : Labels
        The labels of treatments and outcomes.
    **size
        `width` and `height`, in pixels.
    """
    names = [
        f"{labels.format_comparison(row['treatment'], row['comparator'])}, "
        f"{labels.format_outcome(row['outcome'])}"
        for row in to_records(tests)
    ]
    return build_p_value_chart(names, tests["p"], "asymmetry", **size)


def _assign_styles[T](
    names: dict[T, str], guides: list[Series], width: int, height: int
) -> dict[T, Series]:
    """Give the first comparisons their own styles, as far as the legend fits, and the rest one."""
    styles = [Series(*each) for each in zip(names.values(), CATEGORY_COLOURS, SHAPES, strict=False)]
    if len(styles) == len(names) and fits_legend([*styles, *guides], width, height):
        return dict(zip(names, styles, strict=True))
    styles.pop()
    while styles and not fits_legend([*styles, _OTHERS, *guides], width, height):
        styles.pop()
    rest = _OTHERS if styles else _STUDY
    return dict.fromkeys(names, rest) | dict(zip(names, styles, strict=False))


@cache_spec
def _build_spec(symbol_area: int) -> alt.LayerChart:
    x, y = alt.X("effect:Q"), alt.Y("se:Q")
    dashes = alt.Scale(domain=[_POOLED.label, _EGGER.label], range=[[1, 0], [6, 4]])
    return combine_layers(
        create_layer("bands")
        .mark_area(orient="horizontal", opacity=1, aria=False)
        .encode(x, y, x2="upper:Q", detail="band:N", fill="series:N"),
        create_layer("lines")
        .mark_line(stroke=GREY, strokeWidth=1.4, clip=True, aria=False)
        .encode(x, y, alt.StrokeDash("line:N", scale=dashes, legend=None)),
        create_layer("points")
        .mark_point(size=symbol_area, strokeWidth=1.2, opacity=0.9)
        .encode(x, y, **SYMBOLS, **DESCRIBED),
    )
