"""The contribution matrix, as shaded cells that print their percentage."""

import itertools
import string
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
lazy import altair as alt

from mmtc_widgets.analysis.contributions.contributions_chart import MIN_LABELLED_SHARE
from mmtc_widgets.analysis.notes import split_comparison_name
from mmtc_widgets.array_types import Floats
from mmtc_widgets.charts.base import DEFAULT_WIDTH, PALETTE, Chart, cache_spec
from mmtc_widgets.charts.encodings import count_label_lines, encode_labels
from mmtc_widgets.charts.plot import DESCRIBED, build_title, combine_layers
from mmtc_widgets.charts.scales import format_share
from mmtc_widgets.charts.text import LINE_HEIGHT, SMALL_FONT_SIZE, measure_text
from mmtc_widgets.network import Network

# In pixels.
_MAX_HEADER_HEIGHT, _FRAME_HEIGHT, _MARGIN = 110, 70, 24
_ROW_HEIGHT_RANGE, _COLUMN_WIDTH_RANGE = (16, 28), (22, 56)

_LABEL_SHARE = 0.36  # of the chart's width
_MIN_SOURCE_COUNT = 3
_MAX_ROW_COUNT = 120  # every pair of 16 treatments; the table holds the rest
_SOURCE_NAMES = {"study": "study", "comparison": "direct comparison"}
_BLOCK_SIZES = (16, 8, 4)  # rows
_MAX_MERGED_SHARE = 0.2  # the mean share in the column of other sources


class _Block(NamedTuple):
    """Consecutive rows from the index `start`, with the sources that matter most to them."""

    start: int
    shares: Floats
    sources: list[str]


def build_matrix_chart(
    rows: pd.DataFrame,
    *,
    network: Network,
    outcome: str,
    sources: Sequence[str],
    by: str,
    width: int = DEFAULT_WIDTH,
    height: int = 420,
) -> Chart:
    """Draw a row per estimate and a column per source.

    If the comparisons' labels are too long to head the columns, letters stand for the treatments.

    Parameters
    ----------
    rows : DataFrame
        Each `estimate`, and the array of its `shares`.
    network : Network
        Gives the labels.
    outcome : str
        The estimates' outcome.
    sources : sequence of str
        The name of each share.
    by : str
        The grouping that defines the sources.
    width, height : int
        In pixels. The sources that do not fit are summed in the last column. If that would
        hold much of the shares, the rows are split into blocks that each have their own columns.
    """
    labels, shown = network.labels, rows.head(_MAX_ROW_COUNT)
    estimates = [
        pair for name in shown["estimate"] if (pair := split_comparison_name(name, network))
    ]
    source_pairs = {
        name: pair
        for name in sources
        if by == "comparison" and (pair := split_comparison_name(name, network))
    }
    full_names = {name: labels.format_comparison(*pair) for name, pair in source_pairs.items()}
    codes: dict[str, str] = {}
    if any(
        measure_text(text, SMALL_FONT_SIZE) > _MAX_HEADER_HEIGHT for text in full_names.values()
    ):
        codes = dict(zip(network.treatments, _generate_codes(), strict=False))

    def format_treatment(name: str) -> str:
        return labels.format_treatment(name) + (f" ({codes[name]})" if codes else "")

    title = labels.format_outcome(outcome)
    if len({comparator for _, comparator in estimates}) == 1:
        title += f", against {format_treatment(estimates[0][1])}"
        row_labels = tuple(format_treatment(treatment) for treatment, _ in estimates)
    else:
        row_labels = tuple(" v ".join(map(format_treatment, pair)) for pair in estimates)
    headers = {name: full_names.get(name, name) for name in sources}
    if codes:
        headers |= {name: f"{codes[a]} v {codes[b]}" for name, (a, b) in source_pairs.items()}

    widest = max(measure_text(text, SMALL_FONT_SIZE) for text in row_labels)
    label_width = min(widest + 1, _LABEL_SHARE * width)
    available_width = int(width - label_width - _MARGIN)
    header_width = LINE_HEIGHT * count_label_lines(list(headers.values()), _MAX_HEADER_HEIGHT) + 2
    max_count = available_width // max(header_width, _COLUMN_WIDTH_RANGE[0])
    blocks = _split_matrix(np.array(shown["shares"].tolist()), sources, max_count)

    subtitle = f"Share (%) of each estimate from each {_SOURCE_NAMES.get(by, f'group by {by}')}."
    if len(shown) < len(rows):
        subtitle += f" The first {len(shown)} of {len(rows)} estimates are shown."
    in_rows = {name for pair in estimates for name in pair}
    in_columns = {
        name
        for block in blocks
        for source in block.sources
        for name in source_pairs.get(source, ())
    }
    subtitle += "".join(
        f" {format_treatment(name)}." for name in codes if name in in_columns - in_rows
    )
    cells = [
        {
            "block": index,
            "estimate": row_labels[row_index],
            "source": headers.get(name, name),
            "share": round(share, 3),
            "label": f"{100 * share:.0f}" if share >= MIN_LABELLED_SHARE else "",
            "text": f"{full_names.get(name, name)} gives {format_share(share)} of {estimate}",
        }
        for index, block in enumerate(blocks)
        for row_index, row in enumerate(block.shares.tolist(), block.start)
        for estimate in [labels.format_comparison(*estimates[row_index])]
        for name, share in zip(block.sources, row, strict=True)
    ]
    plot_width = min(available_width, _COLUMN_WIDTH_RANGE[1] * len(blocks[0].sources))
    spec = _build_spec(row_labels, tuple(headers.values()), label_width, plot_width, height)
    frame = {"title": build_title(title, subtitle, width), "usermeta": {"width": width}}
    return Chart({**spec, **frame}, {"cells": cells})


def _generate_codes() -> Iterator[str]:
    """Yield A to Z, then AA, AB and so on."""
    for length in itertools.count(1):
        yield from map("".join, itertools.product(string.ascii_uppercase, repeat=length))


def _split_matrix(shares: Floats, sources: Sequence[str], max_count: int) -> list[_Block]:
    """Return the largest blocks of rows whose own `max_count` columns show most of the shares."""
    max_count = max(max_count, _MIN_SOURCE_COUNT)
    if len(sources) <= max_count:
        return [_Block(0, shares, list(sources))]
    for size in (len(shares), *_BLOCK_SIZES):
        blocks = []
        for start in range(0, len(shares), size):
            rows = shares[start : start + size]
            order = np.argsort(-rows.sum(axis=0), kind="stable")
            kept, rest = np.sort(order[: max_count - 1]), order[max_count - 1 :]
            merged = np.column_stack([rows[:, kept], rows[:, rest].sum(axis=1)])
            names = [*(sources[index] for index in kept), f"({len(rest)} others)"]
            blocks.append(_Block(start, merged, names))
        if sum(block.shares[:, -1].sum() for block in blocks) <= _MAX_MERGED_SHARE * len(shares):
            break
    return blocks


@cache_spec
def _build_spec(
    row_labels: tuple[str, ...],
    headers: tuple[str, ...],
    label_width: float,
    plot_width: int,
    height: int,
) -> alt.FacetChart:
    row_height = min(
        (height - _FRAME_HEIGHT - _MAX_HEADER_HEIGHT) // len(row_labels), _ROW_HEIGHT_RANGE[1]
    )
    label_height = LINE_HEIGHT * count_label_lines(row_labels, label_width) + 2
    row_height = max(row_height, _ROW_HEIGHT_RANGE[0], label_height)
    columns = encode_labels(headers, _MAX_HEADER_HEIGHT)
    columns["axis"] |= {
        "orient": "top",
        "labelAngle": -90,
        "labelAlign": "left",
        "labelBaseline": "middle",
    }
    base = alt.Chart().encode(
        alt.X("source:N", axis=columns["axis"], sort=None),
        alt.Y("estimate:N", axis=encode_labels(row_labels, label_width)["axis"], sort=None),
    )
    shade = alt.Scale(type="sqrt", domain=[0, 1], range=[0.04, 0.7])
    layers = combine_layers(
        base.mark_rect(color=PALETTE[0]).encode(
            alt.Opacity("share:Q", scale=shade, legend=None), **DESCRIBED
        ),
        base.mark_text(fontSize=SMALL_FONT_SIZE, aria=False).encode(text="label:N"),
        width=plot_width,
        height=alt.Step(row_height),
    )
    blocks = alt.Row("block:O", header=alt.Header(title=None, labels=False))
    matrix: alt.FacetChart = layers.facet(
        row=blocks, data=alt.NamedData("cells"), description="Contribution matrix", spacing=10
    )
    chart: alt.FacetChart = matrix.resolve_scale(x="independent", y="independent")
    return chart
