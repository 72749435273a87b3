"""The deviance-against-deviance plot."""

import pandas as pd
lazy import altair as alt

from mmtc_widgets.analysis.model_fit.unrelated_means import NOTABLE_DEVIANCE_DIFFERENCE
from mmtc_widgets.charts.axis_cache import get_cached_axis
from mmtc_widgets.charts.base import DEFAULT_WIDTH, GREY, Chart, cache_spec, to_records
from mmtc_widgets.charts.callouts import Callout, build_callout_layers, position_callouts
from mmtc_widgets.charts.encodings import LINE_SYMBOL, Series
from mmtc_widgets.charts.plot import DESCRIBED, SYMBOLS, Plot, combine_layers, create_layer
from mmtc_widgets.charts.scales import Axis
from mmtc_widgets.network import Labels

_MIN_AXIS_END = 2  # twice the expected deviance of a data point
_MAX_LABELLED_STUDY_COUNT = 5
_ORDINARY = Series("one arm's result", GREY, is_filled=False)
_NOTABLE = Series("fits clearly better with unrelated means", shape="diamond")
_EQUALITY = Series("equal fit", GREY, LINE_SYMBOL)


def build_deviance_comparison_chart(
    rows: pd.DataFrame, *, labels: Labels, width: int = DEFAULT_WIDTH, height: int = 420
) -> Chart:
    """Draw each data point's deviance under one model against the other, with the line of equality.

    The studies that unrelated means improve most are labelled.

    Parameters
    ----------
    rows : DataFrame
        Rows of `compare_row_deviance`.
    labels : Labels
        The labels of treatments and outcomes.
    width, height : int
        In pixels.
    """
    values = [_MIN_AXIS_END, *rows["consistency"], *rows["unrelated"]]
    axis = get_cached_axis(Axis(0, Axis.from_values(values, ratio=False).high), "deviance")
    x_title, y_title = "Deviance assuming consistency", "Deviance with unrelated means"
    plot = Plot(axis, axis, x_title, y_title, (_ORDINARY, _EQUALITY, _NOTABLE), width, height)
    points, callouts = [], dict[str, Callout]()
    for row in to_records(rows.sort_values("difference", ascending=False, kind="stable")):
        study, x, y = row["study"], row["consistency"], row["unrelated"]
        is_notable = row["difference"] > NOTABLE_DEVIANCE_DIFFERENCE
        text = (
            f"{study} · {labels.format_treatment(row['treatment'])}, "
            f"{labels.format_outcome(row['outcome'])}: {x:.2f} assuming consistency, "
            f"{y:.2f} with unrelated means"
        )
        series = _NOTABLE if is_notable else _ORDINARY
        points.append({"consistency": x, "unrelated": y, "series": series.label, "text": text})
        if is_notable and len(callouts) < _MAX_LABELLED_STUDY_COUNT:
            callouts.setdefault(study, Callout(x, y, f"{study}\n{x:.1f} to {y:.1f}"))
    obstacles = zip(rows["consistency"], rows["unrelated"], strict=True)
    data = {
        "equality": [{"consistency": end, "unrelated": end} for end in (0, axis.high)],
        "points": points,
        "callouts": position_callouts(plot, list(callouts.values()), obstacles),
    }
    description = "Each result's deviance with unrelated means against that assuming consistency"
    return plot.create_chart(_build_spec(), data, description)


@cache_spec
def _build_spec() -> alt.LayerChart:
    x, y = alt.X("consistency:Q"), alt.Y("unrelated:Q")
    return combine_layers(
        create_layer("equality").mark_line(stroke=GREY, strokeWidth=1, aria=False).encode(x, y),
        create_layer("points")
        .mark_point(size=36, strokeWidth=1.2, opacity=1)
        .encode(x, y, **SYMBOLS, **DESCRIBED),
        *build_callout_layers(),
    )
