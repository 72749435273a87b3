"""The figure of the network: whole labels, real encodings and a legend for every mark."""

from itertools import combinations

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mmtc_widgets as mw
from mmtc_widgets.charts.graph_layout import lay_out_horizontally

POISON = mw.datasets.poison()


def build_star(names):
    network = mw.Network()
    for name in names[1:]:
        network = network.add_study(None, {arm: {"y": (3, 10)} for arm in (names[0], name)})
    return network


@settings(max_examples=25)
@given(
    st.lists(st.lists(st.text("iW", min_size=1, max_size=7), min_size=1, max_size=5), max_size=14),
    st.integers(250, 640),
)
def test_horizontal_labels_are_whole_apart_and_inside_the_frame(word_lists, width):
    texts = ["Control", *map(" ".join, word_lists)]
    layout = lay_out_horizontally(texts, width, 11)
    if layout is None:
        assert lay_out_horizontally(texts[:1], width, 11) is not None
        return
    assert [" ".join(label.lines) for label in layout.labels] == texts
    boxes = [label.bounds for label in layout.labels]
    for left, bottom, right, top in boxes:
        assert max(-left, right) <= width / 2 + 1e-6 and layout.bottom <= bottom < top <= layout.top
    for a, b in combinations(boxes, 2):
        assert a[2] <= b[0] or b[2] <= a[0] or a[3] <= b[1] or b[3] <= a[1]


def test_counts_of_studies_are_encoded_on_scales_with_legends():
    chart = mw.network_graph(POISON.switch_off("Gielen 2007"), "medicines")
    edges, nodes = (layer["encoding"] for layer in chart.spec["concat"][0]["layer"][:2])
    for channel in (edges["strokeWidth"], nodes["size"]):
        assert channel["field"] == "studies" and channel["scale"] and channel["legend"]["title"]
    frame = POISON.to_frame().query("outcome == 'medicines' and study != 'Gielen 2007'")
    expected = frame.groupby("treatment").size().to_dict()
    assert {r["treatment"]: r["studies"] for r in chart.data["nodes"] if r["studies"]} == expected
    assert {row["series"] for row in chart.data["nodes"]} == set(nodes["shape"]["scale"]["domain"])


@pytest.mark.parametrize(("count", "stem"), [(40, "Drug"), (30, "A long and similar name, " * 3)])
def test_many_treatments_are_named_whole_along_radii_or_in_a_key(count, stem):
    names = [f"{stem}{index}" for index in range(count)]
    chart = mw.network_graph(build_star(names), width=600)
    texts = [" ".join(row["text"]) for row in chart.data["labels"]]
    if stem == "Drug":
        assert texts == names and any(row["angle"] for row in chart.data["labels"])
    else:
        key = chart.spec["concat"][0]["layer"][-1]["encoding"]["opacity"]["scale"]["domain"]
        assert key == [f"{text}. {name}" for text, name in zip(texts, names, strict=True)]


@pytest.mark.slow
def test_a_network_without_results_is_drawn_without_edges():
    empty = mw.Network()
    for network in (empty, empty.add_outcome("y"), POISON.switch_off(POISON.studies)):
        chart = mw.network_graph(network)
        assert not chart.data["edges"] and "NaN" not in chart.to_svg()
