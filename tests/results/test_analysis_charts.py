"""The charts of decisions, model fit, reporting bias, sensitivity and contributions."""

import itertools
import math
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy import stats

import mmtc_widgets as mw
from mmtc_widgets.analysis.contributions.matrix_chart import build_matrix_chart
from mmtc_widgets.analysis.p_value_chart import build_p_value_chart
from mmtc_widgets.analysis.sensitivity.sweep_chart import build_sweep_chart
from mmtc_widgets.charts.bars import build_bar_chart
from mmtc_widgets.charts.callouts import Callout, position_callouts
from mmtc_widgets.charts.image_size import get_svg_size
from mmtc_widgets.charts.plot import MIN_PLOT_HEIGHT, Plot
from mmtc_widgets.charts.scales import Axis
from mmtc_widgets.charts.text import LINE_HEIGHT, SMALL_FONT_SIZE, measure_text
from mmtc_widgets.simulation.performance_chart import build_performance_chart
from tests.chart_support import list_legend_labels, list_row_labels, list_svg_texts

TREATMENTS = [f"T{index}" for index in range(30)]
LABELS = {name: f"Cognitive behavioural therapy with sertraline, {name}" for name in TREATMENTS}
NARROW = {"width": 330, "height": 260}


@pytest.fixture(scope="module")
def large_network(build_star):
    return build_star(TREATMENTS).with_labels(treatments=LABELS)


@pytest.fixture(scope="module")
def large_fit(large_network, build_fit):
    return build_fit(large_network, np.linspace(-1, 1, 60).reshape(30, 2), 0.3, draws=200)


@given(
    st.lists(
        st.tuples(st.floats(0, 1), st.floats(0, 1), st.sampled_from(["5%", "B", LABELS["T1"]])),
        min_size=1,
        max_size=12,
    )
)
def test_callouts_stay_inside_the_plot_and_overlap_nothing(points):
    plot = Plot(Axis(0, 1), Axis(0, 1), "x", "y", (), 400, 360)
    size = np.array([plot.inner_width, plot.measure_inner_height()])
    rows = position_callouts(plot, [Callout(*each) for each in points])
    assert rows or len(points) > 1
    boxes = []
    for row in rows:
        lines = row["text"].split("\n")
        width = max(measure_text(line, SMALL_FONT_SIZE) for line in lines)
        extent = np.array([width, LINE_HEIGHT * len(lines)]) / 2
        offset = row["dx"], row["dy"] + LINE_HEIGHT * (len(lines) - 1) / 2
        boxes.append((size * (row["x"], 1 - row["y"]) + offset, extent))
    for centre, extent in boxes:
        assert (np.abs(centre - size / 2) + extent <= size / 2 + 0.5).all()  # offsets are rounded
        assert all((np.abs(size * (x, 1 - y) - centre) > extent).any() for x, y, _ in points)
    for (first, extent), (second, other) in itertools.combinations(boxes, 2):
        assert (np.abs(first - second) >= extent + other).any()


def test_benefit_and_harm_plots_ratios_and_prints_the_chance_of_both(build_star, build_fit):
    fit = build_fit(build_star("AB"), [0.5, -0.3], 0.5)
    data = fit.benefit_harm("good", "bad").chart().data
    [point], [callout], [quadrant] = data["points"], data["callouts"], data["quadrant"]
    assert (point["x"], point["y"]) == approx(np.exp([0.5, -0.3]), rel=0.02)
    assert callout["text"] == f"B ({stats.norm.cdf(1) * stats.norm.cdf(0.6):.0%})"
    assert quadrant["x2"] > quadrant["x"] == 1 == quadrant["y"] > quadrant["y2"]


def test_benefit_and_harm_says_how_many_points_are_labelled(large_fit):
    chart = large_fit.benefit_harm("good", "bad").chart(focus="T1")
    labels = [row["text"].replace("\n", " ") for row in chart.data["callouts"]]
    assert labels[0].startswith(LABELS["T1"]) and len(chart.data["points"]) == 29
    assert chart.spec["title"]["subtitle"][0].startswith(f"{len(labels)} of 29 are labelled")


def test_new_draws_and_new_axes_reuse_the_layers(build_star, build_fit):
    network = build_star()
    first, second = (
        build_fit(network, 0.2, sd, draws=200).benefit_harm("good", "bad").chart()
        for sd in (0.5, 2)
    )
    assert first.spec["layer"] is second.spec["layer"]
    assert first.spec["encoding"] != second.spec["encoding"] and first.data != second.data


def test_risks_can_show_one_outcome(build_star, build_fit):
    table = build_fit(build_star(), [0, math.log(4)], 1e-9, draws=20).risks(0.2)
    values = [row["value"] for row in table.chart(outcome="bad").data["points"]]
    assert values == approx([0.2, 0.5, 0.5]) and len(table.chart().data["points"]) == 6
    with pytest.raises(ValueError, match="no outcome with absolute risks"):
        table.chart(outcome="pain")


def test_visible_acceptability_curves_are_drawn_and_named_ones_differ_in_dashes(large_fit):
    table = large_fit.compute_acceptability({"good": 1, "bad": 1}, dict.fromkeys(TREATMENTS, 0))
    chart = table.chart()
    visible = table.query("multiplier > 0 and p_best >= 0.02").treatment.map(LABELS)
    assert {row["curve"] for row in chart.data["curves"]} >= set(visible)
    *named, others, _ = list_legend_labels(chart.spec)
    assert others == "other treatments"
    assert LABELS[table.query("multiplier == 1").set_index("treatment").p_best.idxmax()] in named
    dashes = chart.spec["encoding"]["strokeDash"]
    assert len(set(map(tuple, dashes["scale"]["range"][: len(named)]))) == len(named)


@pytest.mark.parametrize("kind", ["contour", "adjusted"])
def test_a_funnel_keeps_its_height_and_its_legend_in_a_small_pane(large_network, kind):
    chart = mw.funnel(large_network, "good", kind=kind).chart(**NARROW).with_caption("")
    svg = chart.to_svg()
    axis_ends = re.findall(r'role-axis-domain[^>]*><line[^>]* y2="-?([\d.]+)"', svg)
    plot_height = max(map(float, axis_ends))
    assert plot_height >= 0.95 * MIN_PLOT_HEIGHT and get_svg_size(svg)[0] == NARROW["width"]
    assert set(list_legend_labels(chart.spec)) <= set(list_svg_texts(svg))


def test_the_funnel_marks_its_pooled_estimate_and_limits():
    table = mw.funnel(mw.datasets.poison(), "medicines", "E")
    pooled = np.average(table["estimate"], weights=table["se"] ** -2)
    chart = table.chart()
    apex, base = chart.data["bands"]
    assert (apex["effect"], apex["upper"]) == approx(np.exp([pooled, pooled]))
    limits = pooled + np.array([-1.96, 1.96]) * base["se"]
    assert (base["effect"], base["upper"]) == approx(np.exp(limits))
    assert f"Pooled odds ratio {math.exp(pooled):.2f}" in chart.spec["title"]["subtitle"][0]


def test_bars_are_sorted_printed_and_counted():
    values = pd.Series([*np.arange(60.0), math.nan])
    chart = build_bar_chart(map(str, range(61)), values, "Deviance", height=300)
    labels = list_row_labels(chart)
    assert labels[:2] == ["59", "58"] and chart.data["texts"][0]["text"] == "59.0"
    svg = chart.to_svg()
    assert f"The {len(labels)} longest of 60" in list_svg_texts(svg)
    assert get_svg_size(svg)[1] <= 300


def test_p_values_are_bars_from_one_with_the_smallest_first():
    chart = build_p_value_chart("abc", pd.Series([0.5, 0.0, 0.02]), "asymmetry")
    assert list_row_labels(chart) == ["b", "c", "a"]
    assert [row["text"] for row in chart.data["texts"]] == ["<0.001", "0.020", "0.50"]
    assert [(row["start"], row["value"]) for row in chart.data["bars"][1:]] == [(1, 0.02), (1, 0.5)]


def test_a_wide_matrix_splits_into_blocks_that_show_each_rows_sources(large_network):
    names = [f"{name} v T0" for name in TREATMENTS[1:]]
    rows = pd.DataFrame({"estimate": names, "shares": list(np.eye(29))})
    options = {"network": large_network, "outcome": "good", "sources": names, "by": "comparison"}
    chart = build_matrix_chart(rows, **options, **NARROW)
    cells = pd.DataFrame(chart.data["cells"])
    assert (cells.groupby("estimate").share.sum() == 1).all()
    whole = cells.query("share == 1")
    assert len(whole) == 29 and (~whole.source.str.endswith("others)")).mean() >= 0.8
    assert whole.iloc[0][["estimate", "source"]].tolist() == [f"{LABELS['T1']} (B)", "B v A"]
    assert " ".join(chart.spec["title"]["text"]).endswith(f"{LABELS['T0']} (A)")


def test_a_sweep_prints_its_end_medians_for_one_outcome(build_star, build_fit):
    network = build_star("AB")
    tables = [
        pd.DataFrame(build_fit(network, math.log(ratio), 1e-9, draws=20).effects()).assign(value=x)
        for x, ratio in ((0.1, 2), (1, 3), (10, 4))
    ]
    chart = build_sweep_chart(pd.concat(tables), network, "Prior scale", outcome="bad")
    [rows] = chart.data.values()
    assert [row["median"] for row in rows] == approx([2, 3, 4])
    texts = list_svg_texts(chart.to_svg())
    assert {"2.00", "4.00", "bad", "Prior scale", "0.1", "10"} <= set(texts) and "3.00" not in texts


@pytest.mark.parametrize("width", [330, 500, 860])
def test_every_bias_axis_has_ticks_on_both_sides_of_zero(width):
    keys = {"outcome": "Pain", "treatment": "B", "comparator": "A", "scale": "log odds ratio"}
    counts = {"repeats": 9, "estimated": 9, "not_estimable": 0}
    summary = pd.DataFrame(
        {"mechanism": ["MCAR", "MAR", "MNAR"], "model": "univariate", "bias": [0.01, 0.07, -0.23]}
    ).assign(bias_se=0.01, **keys, **counts)
    chart = build_performance_chart(summary, ["bias"], width=width)
    texts = list_svg_texts(chart.to_svg())
    assert {"0.01", "0.07", "−0.23"} <= set(texts)
    assert texts.count("−0.2") == texts.count("0") == texts.count("0.2") > 0
