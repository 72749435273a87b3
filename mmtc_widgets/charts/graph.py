"""The network as a figure: a graph for each outcome, on the unit circle."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy import altair as alt

from mmtc_widgets.array_types import Indices
from mmtc_widgets.charts.base import GREY, PALETTE, Chart, Rows, Spec, cache_spec
from mmtc_widgets.charts.encodings import (
    DASHED_SYMBOL,
    Series,
    build_legend,
    encode_symbols,
)
from mmtc_widgets.charts.graph_layout import (
    CircleLayout,
    lay_out_horizontally,
    lay_out_radially,
    list_angles,
)
from mmtc_widgets.charts.plot import DESCRIBED, create_layer
from mmtc_widgets.charts.text import LINE_HEIGHT, SMALL_FONT_SIZE, wrap_text
from mmtc_widgets.network import Network
from mmtc_widgets.network.graph import compute_incidence
from mmtc_widgets.network.validation import validate_name

_MAX_LABELLED_EDGES = 20  # with more, the study counts would overlap
# Candidate positions of an edge's label, as fractions of its length, in order of preference.
_LABEL_FRACTIONS = np.array([0.5, 0.6, 0.4, 0.7, 0.3, 0.8, 0.2])
_SUFFICIENT_CLEARANCE = 0.12  # from other edges, in units of the circle's radius
_MAX_UNCROWDED_NODES = 12
_MIN_FULL_WIDTH_STUDIES = 6  # an edge of fewer studies is never drawn at the greatest width
# In pixels.
_NODE_RADIUS, _CROWDED_NODE_RADIUS, _MIN_NODE_AREA = 11, 7, 36
_EDGE_WIDTHS = 0.6, 8
_MIN_GRAPH_WIDTH, _MAX_GRAPH_WIDTH, _SPACING, _PADDING = 200, 640, 8, 12
_KEY_FRACTION = 0.42  # of the figure's width, for the key of numbered treatments
_DATASETS = ("nodes", "edges", "counts", "labels")
_ALIGNMENTS: tuple[Literal["left", "center", "right"], ...] = ("left", "center", "right")

_REFERENCE = Series("reference", shape="square")
_TREATMENT = Series("other treatment")
_NO_RESULT = Series("no result on this outcome", GREY, is_filled=False)
_IMAGINED = Series("includes imagined trials", GREY, DASHED_SYMBOL, is_filled=False)


class _Figure(NamedTuple):
    """What a figure's spec depends on."""

    titles: tuple[str, ...]
    column_count: int
    layout: CircleLayout  # without its labels
    node_radius: int
    max_node_count: int
    max_edge_count: int
    has_counts: bool
    series: tuple[Series, ...]
    key: tuple[str, ...]
    key_width: int
    width: int


def network_graph(network: Network, outcome: str | None = None, *, width: int = 900) -> Chart:
    """Draw the treatments on a circle, joined by lines that thicken with the number of studies.

    Labels are wrapped, or else set along the radii. If neither fits, the treatments are numbered
    and listed in a key.

    Parameters
    ----------
    network : Network
        The trials. What is switched off is not counted.
    outcome : str, optional
        The outcome to draw. By default, each outcome gets its own graph.
    width : int
        The maximum width in pixels, unless one graph's labels need more.

    Returns
    -------
    Chart
        Its datasets `nodes` and `edges` hold names, counts of studies, and positions on the unit
        circle.
    """
    evidence, labels = network.evidence(), network.labels
    outcomes = evidence.outcomes
    if outcome is not None:
        outcomes = (validate_name("outcome", outcome, outcomes),)
    texts = list(map(labels.format_treatment, evidence.treatments))
    node_radius = _CROWDED_NODE_RADIUS if len(texts) > _MAX_UNCROWDED_NODES else _NODE_RADIUS
    column_count, layout, key = _choose_layout(texts, len(outcomes), width, node_radius)
    incidence = compute_incidence(evidence).astype(int)
    data: dict[str, Rows] = {name: [] for name in (*_DATASETS, *["key"] * bool(key))}
    titles = []
    for panel, name in enumerate(outcomes):
        reported = incidence[evidence.outcomes.index(name)]
        study_count = _format_study_count(reported.any(axis=1).sum())
        titles.append(f"{labels.format_outcome(name)} ({study_count})")
        for dataset, rows in _list_panel_rows(network, reported, layout).items():
            data[dataset].extend({"panel": panel, "outcome": name, **row} for row in rows)
    shown = {row["series"] for row in data["nodes"]} | {_TREATMENT.label}
    if any(row["imagined"] for row in data["edges"]):
        shown.add(_IMAGINED.label)
    key_width = round(_KEY_FRACTION * width) if key else 0
    figure = _Figure(
        tuple(titles) or ("No outcomes",),
        column_count,
        layout._replace(labels=()),
        node_radius,
        max((row["studies"] for row in data["nodes"]), default=0),
        max((row["studies"] for row in data["edges"]), default=0),
        bool(data["counts"]),
        tuple(s for s in (_REFERENCE, _TREATMENT, _NO_RESULT, _IMAGINED) if s.label in shown),
        key,
        key_width,
        round(column_count * (layout.width + _SPACING) + key_width),
    )
    chart = Chart(_build_spec(figure), data, provenance="Simulated data" * network.simulated)
    return replace(chart, rebuild=lambda pixels: network_graph(network, outcome, width=pixels))


def _choose_layout(
    texts: Sequence[str], panel_count: int, width: int, node_radius: int
) -> tuple[int, CircleLayout, tuple[str, ...]]:
    """Return the most columns in which the labels fit, their layout, and any key's entries."""

    def get_graph_width(available: float, column_count: int) -> float:
        return min((available - _PADDING) / column_count - _SPACING, _MAX_GRAPH_WIDTH)

    for column_count in range(max(min(panel_count, width // _MIN_GRAPH_WIDTH), 1), 0, -1):
        graph_width = get_graph_width(width, column_count)
        if layout := lay_out_horizontally(texts, graph_width, node_radius):
            return column_count, layout, ()
    if layout := lay_out_radially(texts, get_graph_width(width, 1), node_radius):
        return 1, layout, ()
    numbers = [str(number) for number in range(1, len(texts) + 1)]
    graph_width = get_graph_width(width * (1 - _KEY_FRACTION), 1)
    layout = lay_out_horizontally(numbers, graph_width, node_radius) or lay_out_radially(
        numbers, graph_width, node_radius
    )
    assert layout is not None
    return 1, layout, tuple(f"{n}. {text}" for n, text in zip(numbers, texts, strict=True))


def _list_panel_rows(network: Network, reported: Indices, layout: CircleLayout) -> dict[str, Rows]:
    """Return each dataset's rows for one outcome, from its incidence [study, treatment]."""
    evidence = network.evidence()
    names, texts = (
        evidence.treatments,
        list(map(network.labels.format_treatment, evidence.treatments)),
    )
    imagined_rows = reported[np.isin(evidence.studies, network.imagined)]
    counts, imagined = reported.T @ reported, imagined_rows.T @ imagined_rows
    points = 1j * np.exp(-1j * np.array(list_angles(len(names))))
    pairs = np.argwhere(np.triu(counts, 1)).tolist()
    rows: dict[str, Rows] = {name: [] for name in _DATASETS}
    for a, b in pairs:
        count = int(counts[a, b])
        text = f"{texts[a]} and {texts[b]}: {_format_study_count(count)}"
        rows["edges"].append(
            {
                "treatment": names[b],
                "comparator": names[a],
                "studies": count,
                "imagined": bool(imagined[a, b]),
                "text": text + (f", {imagined[a, b]} imagined" if imagined[a, b] else ""),
                **_to_position(points[a]),
                **_to_position(points[b], "2"),
            }
        )
        if len(pairs) <= _MAX_LABELLED_EDGES:
            position = _find_count_position(points, a, b, [p for p in pairs if p != [a, b]])
            rows["counts"].append({"studies": count, **_to_position(position)})
    for index, label in enumerate(layout.labels):
        count = int(counts[index, index])
        series = _REFERENCE if index == 0 else _TREATMENT
        rows["nodes"].append(
            {
                "treatment": names[index],
                "studies": count,
                "series": (series if count else _NO_RESULT).label,
                "text": f"{texts[index]}: {_format_study_count(count)}",
                **_to_position(points[index]),
            }
        )
        label_position = _to_position(complex(label.x, label.y) / layout.radius)
        rows["labels"].append(
            {"text": label.lines, "align": label.align, "angle": label.angle, **label_position}
        )
    return rows


def _to_position(point: complex, suffix: str = "") -> dict[str, float]:
    return {f"x{suffix}": round(float(point.real), 4), f"y{suffix}": round(float(point.imag), 4)}


def _find_count_position(
    points: NDArray[np.complex128], a: int, b: int, others: list[list[int]]
) -> complex:
    """Return the point of edge (a, b) at which its count is furthest from the other edges."""
    candidates = points[a] + _LABEL_FRACTIONS * (points[b] - points[a])
    distances = [
        abs(((candidates - points[i]) / np.sign(points[j] - points[i])).imag) for i, j in others
    ]
    clearances = np.min([np.full(len(candidates), _SUFFICIENT_CLEARANCE), *distances], axis=0)
    return complex(candidates[clearances.argmax()])


def _format_study_count(count: int) -> str:
    return f"{count} {'study' if count == 1 else 'studies'}"


def _build_count_legend(title: list[str], max_count: int) -> Spec:
    values = sorted({1, math.ceil(max_count / 2), max_count} - {0})
    return {
        "title": title,
        "values": values,
        "format": "d",
        "orient": "bottom",
        "direction": "horizontal",
        "labelFontSize": SMALL_FONT_SIZE,
        "titleFontSize": SMALL_FONT_SIZE,
        "titleLimit": 0,
        "padding": 4,
    }


def _encode_nodes(figure: _Figure) -> Spec:
    legend = _build_count_legend(["Size: studies of", "the treatment"], figure.max_node_count)
    area_range = [_MIN_NODE_AREA, (2 * figure.node_radius) ** 2]
    channels: Spec = {
        "size": alt.Size(
            "studies:Q",
            scale={"domain": [0, max(figure.max_node_count, 1)], "range": area_range},
            legend={**legend, "symbolFillColor": PALETTE[0], "symbolStrokeWidth": 0},
        ),
        **encode_symbols(figure.series, figure.width - figure.key_width, indent=0),
    }
    return channels


def _encode_edges(figure: _Figure) -> Spec:
    subject = "Width and number" if figure.has_counts else "Width"
    legend = _build_count_legend(
        [f"{subject}: studies", "that compare the two"], figure.max_edge_count
    )
    domain = [0, max(figure.max_edge_count, _MIN_FULL_WIDTH_STUDIES)]
    return {
        "strokeWidth": alt.StrokeWidth(
            "studies:Q",
            scale={"domain": domain, "range": list(_EDGE_WIDTHS)},
            legend={**legend, "symbolType": "stroke", "symbolSize": 300, "symbolStrokeColor": GREY},
        ),
        "strokeDash": alt.StrokeDash(
            "imagined:N", scale={"domain": [False, True], "range": [[1, 0], [5, 4]]}, legend=None
        ),
    }


@cache_spec
def _build_spec(figure: _Figure) -> alt.ConcatChart:
    layout = figure.layout
    half_width, radius = layout.width / 2, layout.radius
    fixed = {"nice": False, "zero": False}
    x = alt.X(
        "x:Q", scale={"domain": [-half_width / radius, half_width / radius], **fixed}, axis=None
    )
    y = alt.Y(
        "y:Q", scale={"domain": [layout.bottom / radius, layout.top / radius], **fixed}, axis=None
    )

    def select_rows(dataset: str) -> alt.Chart:
        return create_layer(dataset).encode(x, y)

    edges = select_rows("edges").mark_rule(color=GREY)
    nodes = select_rows("nodes").mark_point(opacity=1, strokeWidth=1.5)
    counts = select_rows("counts").encode(text="studies:Q")
    text_style: Spec = {"fontSize": SMALL_FONT_SIZE, "lineHeight": LINE_HEIGHT, "aria": False}
    angle = alt.Angle("angle:Q", scale={"domain": [0, 360], "range": [0, 360]})
    layers = [
        edges.encode(x2="x2", y2="y2", **_encode_edges(figure), **DESCRIBED),
        nodes.encode(**_encode_nodes(figure), **DESCRIBED),
        counts.mark_text(style="halo", strokeWidth=4, strokeJoin="round", **text_style),
        counts.mark_text(fontWeight="bold", **text_style),
        *(
            select_rows("labels")
            .mark_text(align=align, **text_style)
            .encode(angle, text="text:N")
            .transform_filter(alt.FieldEqualPredicate(field="align", equal=align))
            for align in _ALIGNMENTS
        ),
    ]
    if figure.key:
        layers.append(_build_key(figure))
    panels = [
        alt.layer(
            *(
                each.transform_filter(alt.FieldEqualPredicate(field="panel", equal=i))
                for each in layers
            ),
            title={
                "text": wrap_text(title, layout.width, is_bold=True),
                "fontSize": 12,
                "frame": "group",
            },
            width=layout.width,
            height=layout.top - layout.bottom,
        )
        for i, title in enumerate(figure.titles)
    ]
    chart: alt.ConcatChart = alt.concat(
        *panels,
        columns=figure.column_count,
        spacing=_SPACING,
        description="Network of treatments",
        usermeta={"width": figure.width},
    ).resolve_scale(shape="shared", strokeWidth="shared", size="shared")
    return chart


def _build_key(figure: _Figure) -> alt.Chart:
    """Return a layer without marks, whose legend lists the numbered treatments."""
    legend = build_legend(figure.key, figure.key_width, indent=0)
    legend |= {"orient": "right", "direction": "vertical", "columns": 1, "symbolSize": 0}
    scale = {"domain": list(figure.key), "range": [1]}
    opacity = alt.Opacity("key:N", scale=scale, legend=legend)
    key: alt.Chart = create_layer("key").mark_point(aria=False).encode(opacity)
    return key
