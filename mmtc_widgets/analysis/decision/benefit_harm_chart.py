"""A scatter plot of the effects on two outcomes."""

import math
from collections.abc import Mapping

import numpy as np
lazy import altair as alt

from mmtc_widgets.analysis.summary import DEFAULT_LEVEL, get_name_index
from mmtc_widgets.array_types import Floats
from mmtc_widgets.charts.axis_cache import get_cached_axis
from mmtc_widgets.charts.base import DEFAULT_WIDTH, GREY, PALETTE, Chart, Rows, cache_spec
from mmtc_widgets.charts.callouts import Callout, build_callout_layers, position_callouts
from mmtc_widgets.charts.encodings import BLOCK_SYMBOL, Series
from mmtc_widgets.charts.plot import DESCRIBED, SYMBOLS, Plot, combine_layers, create_layer
from mmtc_widgets.charts.scales import (
    Axis,
    format_effect,
    format_proportion,
    get_axis_title,
)
from mmtc_widgets.network import MEASURES, Network

_MAX_PLOTTED_DRAWS = 400
_MAX_ELLIPSES_WITH_FOCUS = 5  # with more treatments, only the one in focus has an ellipse
_MAX_ELLIPSE_COUNT = 10  # without a focus; more would hide the medians
_UNIT_CIRCLE = np.exp(1j * np.linspace(0, 2 * math.pi, 49)).view(float).reshape(-1, 2)
_RING_SYMBOL = "M-1.5,0A1.5,0.9 0 1 0 1.5,0A1.5,0.9 0 1 0 -1.5,0Z"
_MEDIAN = Series("median", GREY)
_REGION = Series(f"{DEFAULT_LEVEL:.0%} region", GREY, _RING_SYMBOL, is_filled=False)
_FOCUS = Series("selected, with its draws", PALETTE[0], "diamond")
_BETTER = Series("better on both (% chance)", f"{GREY}30", BLOCK_SYMBOL)


def build_benefit_harm_chart(
    draws: Mapping[str, Floats],
    network: Network,
    outcomes: tuple[str, str],
    comparator: str,
    *,
    focus: str | None = None,
    width: int = DEFAULT_WIDTH,
    height: int = 420,
) -> Chart:
    """Draw each treatment's medians and 95% ellipse, and the draws of the treatment in focus.

    Where not every label fits, those most likely to be better on both outcomes are labelled.

    Parameters
    ----------
    draws : mapping
        By treatment, effects of shape (draw, 2) on the log scale.
    network : Network
        Gives the labels, and the outcomes' measures and directions.
    outcomes : tuple of str
        The horizontal and the vertical outcome.
    comparator : str
        The treatment that effects are against.
    focus : str, optional
        The treatment whose draws are plotted.
    width, height : int
        In pixels.
    """
    if focus is not None:
        get_name_index(focus, list(draws), "plotted treatment")
    labels = network.labels
    signs = np.array([1 if network.better[name] == "higher" else -1 for name in outcomes])
    chances = {name: float((pair * signs > 0).all(axis=1).mean()) for name, pair in draws.items()}
    ranked = sorted(draws, key=lambda name: (name != focus, -chances[name]))
    ellipse_count = _MAX_ELLIPSE_COUNT
    if focus is not None and len(draws) > _MAX_ELLIPSES_WITH_FOCUS:
        ellipse_count = 1
    ellipses = {name: _compute_ellipse(draws[name]) for name in ranked[:ellipse_count]}
    medians = {name: np.median(pair, axis=0) for name, pair in draws.items()}
    extent = np.vstack([*ellipses.values(), *medians.values()])
    x_axis, y_axis = (
        get_cached_axis(
            Axis.from_values(
                (values.min(), values.max()), MEASURES[network.measures[outcome]].is_ratio
            ),
            outcome,
        )
        for values, outcome in zip(extent.T, outcomes, strict=True)
    )
    x_title, y_title = (
        f"{labels.format_outcome(name)}: {get_axis_title(network, name).lower()}"
        for name in outcomes
    )
    series = (_MEDIAN, _BETTER, _REGION, *[_FOCUS] * (focus is not None))
    title = f"Effects against {labels.format_treatment(comparator)}"
    plot = Plot(x_axis, y_axis, x_title, y_title, series, width, height, title)

    texts = {
        name: f"{labels.format_treatment(name)} ({format_proportion(chances[name])})"
        for name in ranked
    }
    callouts = [Callout(medians[name][0], medians[name][1], texts[name]) for name in ranked]
    corner = np.where(signs > 0, [x_axis.high, y_axis.high], [x_axis.low, y_axis.low])
    origin, far_corner = _convert_points(plot, np.array([(0, 0), corner]))
    data: dict[str, Rows] = {
        "quadrant": [{**origin, "x2": far_corner["x"], "y2": far_corner["y"]}],
        "draws": [] if focus is None else _convert_points(plot, _select_draws(plot, draws[focus])),
        "ellipses": [
            {**point, "treatment": name, "is_focus": name == focus}
            for name, ellipse in ellipses.items()
            for point in _convert_points(plot, ellipse)
        ],
        "points": [
            {
                **_convert_points(plot, median[None])[0],
                "treatment": name,
                "series": (_FOCUS if name == focus else _MEDIAN).label,
                "text": f"{texts[name]} · {x_title} {format_effect(median[0], x_axis.ratio)}"
                f" · {y_title} {format_effect(median[1], y_axis.ratio)}",
            }
            for name, median in medians.items()
        ],
        "callouts": position_callouts(plot, callouts),
    }
    subtitle = ""
    if len(data["callouts"]) < len(draws):
        subtitle = f"{len(data['callouts'])} of {len(draws)} are labelled. The table has them all."
    return plot.create_chart(_build_spec(), data, "Benefit against harm", subtitle)


def _compute_ellipse(draws: Floats) -> Floats:
    """Return points on the ellipse, shaped by the draws' covariance, that holds 95% of them."""
    centre, factor = draws.mean(axis=0), np.linalg.cholesky(np.cov(draws.T))
    distances = np.linalg.norm(np.linalg.solve(factor, (draws - centre).T), axis=0)
    ellipse: Floats = centre + np.quantile(distances, DEFAULT_LEVEL) * _UNIT_CIRCLE @ factor.T
    return ellipse


def _select_draws(plot: Plot, draws: Floats) -> Floats:
    """Return evenly thinned draws, without those beyond the axes."""
    thinned = draws[:: math.ceil(len(draws) / _MAX_PLOTTED_DRAWS)]
    is_inside = (thinned >= (plot.x.low, plot.y.low)) & (thinned <= (plot.x.high, plot.y.high))
    return thinned[is_inside.all(axis=1)]


def _convert_points(plot: Plot, points: Floats) -> Rows:
    """Return rows of `x` and `y`, with ratios in place of log ratios."""
    values, is_ratio = points.copy(), [plot.x.ratio, plot.y.ratio]
    values[:, is_ratio] = np.exp(points[:, is_ratio])
    return [{"x": x, "y": y} for x, y in values.tolist()]


@cache_spec
def _build_spec() -> alt.LayerChart:
    x, y = alt.X("x:Q"), alt.Y("y:Q")
    quadrant = create_layer("quadrant")
    ring_colour = {"expr": f"datum.is_focus ? '{_FOCUS.colour}' : '{_REGION.colour}'"}
    return combine_layers(
        quadrant.mark_rect(color=_BETTER.colour, aria=False).encode(x, y, x2="x2:Q", y2="y2:Q"),
        quadrant.mark_rule(aria=False).encode(x),
        quadrant.mark_rule(aria=False).encode(y),
        create_layer("draws")
        .mark_circle(size=10, color=_FOCUS.colour, opacity=0.25, aria=False)
        .encode(x, y),
        create_layer("ellipses")
        .mark_line(stroke=ring_colour, strokeWidth=1, opacity=0.7, order=False, aria=False)
        .encode(x, y, detail="treatment:N"),
        create_layer("points").mark_point(size=50, opacity=1).encode(x, y, **SYMBOLS, **DESCRIBED),
        *build_callout_layers(),
    )
