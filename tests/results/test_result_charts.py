"""The charts of results."""

import math
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmtc_widgets as mw
from mmtc_widgets.charts.axis_cache import AxisCache
from mmtc_widgets.charts.forest import ForestSeries, build_forest_chart
from mmtc_widgets.charts.image_size import get_svg_size
from mmtc_widgets.charts.scales import Axis, format_effect

CHARTS = {
    "forest": lambda fit: fit.effects(predictive=True).chart(),
    "compare": lambda fit: mw.compare({"a": fit, "b": fit}).chart(),
    "league": lambda fit: fit.league("medicines").chart(),
    "risks": lambda fit: fit.risks().chart(),
    **{
        f"risks as {show}": lambda fit, show=show: fit.risks(comparator="FE").chart(show=show)
        for show in ("difference", "risk_ratio", "nnt")
    },
    "benefit_harm": lambda fit: fit.benefit_harm("medicines", "pcc_number").chart(focus="E"),
    "ranks": lambda fit: fit.ranks().chart(),
    "rankogram": lambda fit: fit.rank_probabilities().chart(cumulative=True),
    "joint": lambda fit: fit.joint_ranks().chart(),
    "weighted": lambda fit: fit.weighted_ranks().chart(),
    "widths": lambda fit: fit.borrowing(univariate=fit).chart(widths=True),
    "unreported": lambda fit: fit.unreported().chart(),
    "densities": lambda fit: fit.parameters().chart(),
    "traces": lambda fit: fit.traces("E+FE", "medicines").chart(),
    "graph": lambda fit: mw.network_graph(fit.network),
}


@pytest.mark.parametrize("name", CHARTS)
def test_each_chart_renders_inside_its_frame(poison_fit, name):
    chart = CHARTS[name](poison_fit)
    svg = chart.to_svg("dark")
    assert get_svg_size(svg)[0] <= 1.02 * chart.spec.get("usermeta", chart.spec)["width"] + 8
    assert "medicines" in svg or "Education" in svg or "E+FE" in svg
    assert "NaN" not in svg


@pytest.mark.parametrize(
    "name",
    ["forest", "league", "benefit_harm", "ranks", "rankogram", "joint", "weighted", "unreported"],
)
def test_flipping_the_direction_changes_each_view(poison_fit, name):
    flipped = mw.Fit(replace(poison_fit.posterior, network=poison_fit.network.with_better("lower")))
    assert CHARTS[name](flipped).to_dict() != CHARTS[name](poison_fit).to_dict()


def test_a_chart_converts_to_altair_and_saves(poison_fit, tmp_path):
    chart = poison_fit.effects().chart()
    assert chart.to_altair().to_dict()["datasets"]["points"] == chart.data["points"]
    chart.save(tmp_path / "forest.png")
    assert (tmp_path / "forest.png").read_bytes().startswith(b"\x89PNG")
    with pytest.raises(ValueError, match=r"\.svg, \.pdf or \.png"):
        chart.save(tmp_path / "forest.jpg")


@given(
    st.lists(st.floats(-1e6, 1e6) | st.floats(-8, 8), min_size=1, max_size=5),
    st.booleans(),
    st.integers(100, 900),
)
def test_an_axis_holds_its_values_and_no_effect(values, ratio, length):
    axis = Axis.from_values(values, ratio)
    assert axis.low < 0 < axis.high
    assert all(axis.low <= v <= axis.high for v in values if not ratio or abs(v) <= math.log(1e12))
    if ratio:
        ticks = axis.list_ratio_ticks(length)
        assert 1 in ticks and len(ticks) >= 2
        assert all(axis.to_data(axis.low) <= tick <= axis.to_data(axis.high) for tick in ticks)


def test_a_point_holds_its_ratio(build_star, build_fit):
    fit = build_fit(build_star("AB", ["good"], "higher"), math.log(2), 1e-9, draws=20)
    assert fit.effects().chart().data["points"][0]["value"] == pytest.approx(2)


def test_a_negative_zero_is_printed_without_a_sign():
    assert format_effect(-0.0) == "0.00"


def test_only_a_cut_interval_gets_an_arrow(build_star, build_fit):
    effects = build_fit(build_star("AB"), [0, 7], draws=200).effects()
    data = effects.chart().data
    assert not data["arrows"]
    assert data["texts"][1]["text"].endswith(f"to {math.exp(effects.upper[1]):,.0f})")
    effects.chart(axes=(initial := AxisCache()))
    axes = {key: Axis.from_values([-1, 1], True) for key in initial.axes if "bad" in key}
    cache = AxisCache(axes, "stream")
    assert [row["side"] for row in effects.chart(axes=cache).data["arrows"]] == ["upper"]


def test_axes_hold_still_as_draws_arrive(build_star, build_fit):
    network = build_star()
    first, second, far = (build_fit(network, 0.5, sd, draws=400).effects() for sd in (1, 0.7, 2))
    first.chart(axes=(initial := AxisCache()))
    second.chart(axes=(reused := AxisCache(initial.axes)))
    far.chart(axes=(widened := AxisCache(initial.axes)))
    assert reused.axes == initial.axes != widened.axes
    with_ghost = build_forest_chart(
        [ForestSeries("now", second), ForestSeries("before", first, "ghost")], network
    )
    alone = build_forest_chart([ForestSeries("now", first)], network)
    before, after = (chart.spec["vconcat"][0]["hconcat"][1] for chart in (alone, with_ghost))
    assert (before["width"], before["height"]) == (after["width"], after["height"])
    assert before["layer"][1]["encoding"]["x"] == after["layer"][1]["encoding"]["x"]


def test_the_graph_counts_the_studies(build_star):
    network = build_star().add_study("Study 3", {t: {"good": (20, 100)} for t in "ABC"})
    edges = [row["text"] for row in mw.network_graph(network, "good").data["edges"]]
    assert edges == ["A and B: 2 studies", "A and C: 2 studies", "B and C: 1 study"]


RESULTS_BY_TREATMENT = {
    "effects": lambda fit: fit.effects(scale="ratio"),
    "compare": lambda fit: mw.compare({"one": fit, "two": fit}),
    "pairwise": lambda fit: fit.pairwise("good"),
    "risks": lambda fit: fit.risks(0.2),
    "ranks": lambda fit: fit.ranks(),
    "rank_probabilities": lambda fit: fit.rank_probabilities(),
    "weighted_ranks": lambda fit: fit.weighted_ranks(),
    "borrowing": lambda fit: fit.borrowing(univariate=fit),
}


def get_row_labels(chart):
    rows = chart.data.get("ranks") or chart.data["cells"]
    return list(dict.fromkeys(row.get("treatment") or row["row"] for row in rows))


@pytest.mark.parametrize("name", RESULTS_BY_TREATMENT)
def test_a_chart_follows_sorting_and_filtering(build_star, build_fit, name):
    table = RESULTS_BY_TREATMENT[name](build_fit(build_star("ABCD"), draws=200))
    selected = table[table.treatment.isin(["B", "D"])].sort_values("treatment", ascending=False)
    assert get_row_labels(selected.chart(width=900)) == ["D", "B"]


def test_the_league_chart_follows_its_rows(build_star, build_fit):
    chart = build_fit(build_star("ABCD"), draws=200).league("good").loc[["D", "B"]].chart()
    assert get_row_labels(chart) == ["D", "B"]
    assert len(chart.data["cells"]) == 2 * 3


def test_the_benefit_harm_chart_follows_its_rows(build_star, build_fit):
    table = (
        build_fit(build_star("ABCD"), draws=200)
        .benefit_harm("good", "bad")
        .query("treatment == 'C'")
    )
    assert [row["text"][0] for row in table.chart().data["points"]] == ["C"]
    with pytest.raises(ValueError, match="no plotted treatment"):
        table.chart(focus="B")


def test_the_parameters_chart_follows_its_rows(poison_fit):
    table = poison_fit.parameters()
    densities = table.query("parameter == 'rho'").head(2).chart().data["densities"]
    assert len({row["title"] for row in densities}) == 2
    assert len(table.query("parameter == 'd'").head(3).chart().data["points"]) == 3
