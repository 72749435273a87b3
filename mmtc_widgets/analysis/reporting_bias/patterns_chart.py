"""An UpSet plot: a bar for each pattern's number of studies, above the outcomes that it reports."""

import pandas as pd
lazy import altair as alt

from mmtc_widgets.charts.base import DEFAULT_WIDTH, GREY, Chart, cache_spec
from mmtc_widgets.charts.encodings import (
    Series,
    count_label_lines,
    encode_axis,
    encode_labels,
    encode_symbols,
)
from mmtc_widgets.charts.plot import DESCRIBED, combine_layers, create_layer
from mmtc_widgets.charts.scales import Axis
from mmtc_widgets.charts.text import LINE_HEIGHT, SMALL_FONT_SIZE, measure_text
from mmtc_widgets.network import Labels

# In pixels.
_COLUMN_WIDTH_RANGE, _ROW_HEIGHT_RANGE, _BAR_HEIGHT_RANGE = (15, 56), (20, 34), (70, 170)
_MIN_LABEL_WIDTH, _MARGIN, _FRAME_HEIGHT = 60, 24, 75

_LABEL_SHARE = 0.36  # of the chart's width
_REPORTED = Series("reported", GREY)
_UNREPORTED = Series("not reported", GREY, "M-.6,-.6L.6,.6M-.6,.6L.6,-.6", is_filled=False)


def build_pattern_chart(
    patterns: pd.DataFrame, *, labels: Labels, width: int = DEFAULT_WIDTH, height: int = 400
) -> Chart:
    """Draw a column per pattern, with a dot where an outcome is reported and a cross where not.

    Parameters
    ----------
    patterns : DataFrame
        Rows of `tabulate_patterns`.
    labels : Labels
        The outcomes' labels.
    width, height : int
        The available size, in pixels. If not every pattern fits, the most frequent are drawn.
    """
    is_reported, study_counts = patterns.iloc[:, :-1].to_numpy(), patterns.iloc[:, -1].to_numpy()
    outcomes = tuple(
        f"{labels.format_outcome(name)} ({total}\xa0of\xa0{study_counts.sum()})"
        for name, total in zip(patterns.columns[:-1], study_counts @ is_reported, strict=True)
    )
    widest = max(measure_text(each, SMALL_FONT_SIZE) for each in outcomes)
    label_width = max(min(widest + 1, _LABEL_SHARE * width), _MIN_LABEL_WIDTH)
    available_width = int(width - label_width - _MARGIN)
    max_count = available_width // _COLUMN_WIDTH_RANGE[0]
    shown = sorted((-study_counts).argsort(kind="stable")[:max_count].tolist())
    counts = [
        {"pattern": index, "studies": count, "text": f"{count} stud{'y' if count == 1 else 'ies'}"}
        for index, count in zip(shown, study_counts[shown].tolist(), strict=True)
    ]
    cells = [
        {
            "pattern": row["pattern"],
            "outcome": outcome,
            "series": series.label,
            "text": f"{labels.format_outcome(name)}: {series.label} by {row['text']}",
        }
        for row, flags in zip(counts, is_reported[shown], strict=True)
        for name, outcome, flag in zip(patterns.columns, outcomes, flags, strict=False)
        for series in [_REPORTED if flag else _UNREPORTED]
    ]
    title = "Pattern of reporting"
    if len(shown) < len(patterns):
        title = f"The commonest {len(shown)} of {len(patterns)} patterns"
    plot_width = min(available_width, _COLUMN_WIDTH_RANGE[1] * len(shown))
    highest = int(study_counts.max())
    spec = _build_spec(outcomes, highest, title, label_width, plot_width, width, height)
    return Chart(spec, {"counts": counts, "cells": cells})


@cache_spec
def _build_spec(
    outcomes: tuple[str, ...],
    max_study_count: int,
    title: str,
    label_width: float,
    plot_width: int,
    width: int,
    height: int,
) -> alt.VConcatChart:
    free_height = height - _FRAME_HEIGHT
    row_height = min((free_height - _BAR_HEIGHT_RANGE[0]) // len(outcomes), _ROW_HEIGHT_RANGE[1])
    label_height = LINE_HEIGHT * count_label_lines(outcomes, label_width) + 3
    grid_height = max(row_height, _ROW_HEIGHT_RANGE[0], label_height) * len(outcomes)
    bar_height = min(max(free_height - grid_height, _BAR_HEIGHT_RANGE[0]), _BAR_HEIGHT_RANGE[1])

    columns = alt.Scale(type="band", paddingInner=0.25, paddingOuter=0.125)
    count_axis = encode_axis(Axis(0, max_study_count), "Studies", bar_height, is_vertical=True)
    count_axis["axis"]["tickMinStep"] = 1
    counts = create_layer("counts").encode(
        alt.X("pattern:O", scale=columns, axis=alt.Axis(labels=False, ticks=False, title=None)),
        alt.Y("studies:Q", **count_axis),
    )
    bars = combine_layers(
        counts.mark_bar(color=GREY).encode(**DESCRIBED),
        counts.mark_text(dy=-7, fontSize=SMALL_FONT_SIZE, aria=False).encode(text="studies:Q"),
        width=plot_width,
        height=bar_height,
    )
    rows = encode_labels(outcomes, label_width)
    rows["axis"]["grid"] = True
    guide = alt.Axis(labels=False, ticks=False, domain=False, title=title)
    cells = create_layer("cells").mark_point(size=80, opacity=1, strokeWidth=1.5)
    cells = cells.encode(
        alt.X("pattern:O", scale=columns, axis=guide),
        alt.Y("outcome:N", **rows),
        **encode_symbols((_REPORTED, _UNREPORTED), width),
        **DESCRIBED,
    )
    return alt.vconcat(
        bars,
        cells.properties(width=plot_width, height=grid_height),
        spacing=4,
        description="Patterns of reported outcomes, and the number of studies with each",
        usermeta={"width": width},
    )
