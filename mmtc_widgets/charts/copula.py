"""Plots of a copula: scatter plots of its draws, and its density on the unit square."""

from statistics import NormalDist

import numpy as np
lazy import altair as alt

from mmtc_widgets.array_types import Floats
from mmtc_widgets.charts.base import GREY, Chart, cache_spec
from mmtc_widgets.charts.encodings import encode_axis
from mmtc_widgets.charts.plot import combine_layers, create_layer
from mmtc_widgets.charts.scales import Axis
from mmtc_widgets.model.copulas import Copula

POINT_COUNT = 500
SCORE_AXIS = Axis(-3.5, 3.5)
UNIT_AXIS = Axis(0, 1)

_AXIS_MARGIN, _TITLE_LINE_HEIGHT = 40, 14  # pixels: for the tick labels, and for the title
_MAX_DENSITY_OPACITY = 0.8  # keeps a cell's number legible in both themes
_DRAW_DESCRIPTION = "A dot is a draw from the copula: the chance errors of an arm's two results"
_DENSITY_DESCRIPTION = "The copula's mean density in each cell. It is 1 for unrelated outcomes."


def build_copula_scatter(
    copula: Copula,
    theta: float,
    outcomes: tuple[str, str] = ("First outcome", "Second outcome"),
    *,
    flipped: tuple[bool, bool] = (False, False),
    size: int = 200,
    on_unit_square: bool = False,
) -> Chart:
    """Plot draws of two outcomes' sampling errors from a copula.

    The random numbers are fixed, so that the points move continuously as theta changes.

    Parameters
    ----------
    copula : Copula
        The family.
    theta : float
        Its strength.
    outcomes : tuple of str
        The axis titles.
    flipped : tuple of bool
        Whether each outcome is reversed.
    size : int
        The chart's width and height, in pixels.
    on_unit_square : bool
        Whether to plot the uniforms, in place of their normal scores, which show the tails best.
    """
    uniforms = sample_uniforms(copula, theta)
    uniforms = np.where(flipped, 1 - uniforms, uniforms)
    if on_unit_square:
        return build_scatter(
            uniforms, outcomes, f"{_DRAW_DESCRIPTION}, as quantiles.", size, UNIT_AXIS
        )
    scores = np.vectorize(NormalDist().inv_cdf)(uniforms)
    return build_scatter(scores, outcomes, f"{_DRAW_DESCRIPTION}, in SDs.", size)


def sample_uniforms(copula: Copula, theta: float) -> Floats:
    """Return the draws that `build_copula_scatter` plots, of shape (point, 2), inside (0, 1).

    Parameters
    ----------
    copula : Copula
        The family.
    theta : float
        Its strength.
    """
    return copula.sample(theta, POINT_COUNT, 2, np.random.default_rng(0)).clip(1e-9, 1 - 1e-9)


def build_scatter(
    coordinates: Floats,
    outcomes: tuple[str, str],
    description: str,
    size: int,
    axis: Axis = SCORE_AXIS,
) -> Chart:
    """Plot points on fixed axes.

    Parameters
    ----------
    coordinates : ndarray, shape (point, 2)
        The points. Those beyond `axis` are drawn at its ends.
    outcomes : tuple of str
        The axis titles.
    description : str
        A sentence that says what a point is, for screen readers and as a saved file's caption.
    size : int
        The chart's width and height, in pixels.
    axis : Axis
        The limits of both axes. The default suits normal scores and log odds ratios.
    """
    points = [{"x": x, "y": y} for x, y in coordinates.round(3).tolist()]
    spec = {**_build_scatter_spec(axis, outcomes, size), "description": description}
    return Chart(spec, {"points": points}, (description,))


def build_density_grid(densities: Floats, outcomes: tuple[str, str], size: int) -> Chart:
    """Plot a copula's density on the unit square, as shaded cells that show their values.

    Parameters
    ----------
    densities : ndarray, shape (cell, cell)
        The mean density in each of the equal cells. The first index is horizontal.
    outcomes : tuple of str
        The axis titles.
    size : int
        The chart's width and height, in pixels.
    """
    cell_count = len(densities)
    cells = [
        {
            "x": (i + 0.5) / cell_count,
            "y": (j + 0.5) / cell_count,
            "density": float(density),
            "text": f"{density:z.1f}",
        }
        for (i, j), density in np.ndenumerate(densities)
    ]
    spec = _build_density_spec(cell_count, outcomes, size)
    return Chart(spec, {"points": cells}, (_DENSITY_DESCRIPTION,))


def _create_square(axis: Axis, titles: tuple[str, str], size: int) -> alt.Chart:
    """Return a square plot of the dataset "points", with room for its wrapped axis titles."""
    length = size - _AXIS_MARGIN - _TITLE_LINE_HEIGHT * 2
    x, y = (encode_axis(axis, title, length) for title in titles)
    line_count = max(len(each["axis"]["title"]) for each in (x, y))
    side = size - _AXIS_MARGIN - _TITLE_LINE_HEIGHT * line_count
    chart = create_layer("points").encode(alt.X("x:Q", **x), alt.Y("y:Q", **y))
    return chart.properties(width=side, height=side)


@cache_spec
def _build_scatter_spec(axis: Axis, titles: tuple[str, str], size: int) -> alt.Chart:
    chart = _create_square(axis, titles, size)
    points: alt.Chart = chart.mark_circle(size=12, opacity=0.45, style="ink", aria=False)
    return points.properties(usermeta={"width": size})


@cache_spec
def _build_density_spec(cell_count: int, titles: tuple[str, str], size: int) -> alt.LayerChart:
    square, half = _create_square(UNIT_AXIS, titles, size), 0.5 / cell_count
    # A cell's mean density is at most `cell_count`, because the margins are uniform.
    shade = alt.Scale(domain=[0, cell_count], range=[0, _MAX_DENSITY_OPACITY])
    cells = (
        square.transform_calculate(
            x2=f"datum.x + {half}",
            y2=f"datum.y + {half}",
            x=f"datum.x - {half}",
            y=f"datum.y - {half}",
        )
        .mark_rect(color=GREY, aria=False)
        .encode(alt.Opacity("density:Q", scale=shade, legend=None), x2="x2:Q", y2="y2:Q")
    )
    numbers = square.mark_text().encode(text="text:N", description="text:N")
    return combine_layers(
        cells, numbers, description=_DENSITY_DESCRIPTION, usermeta={"width": size}
    )
