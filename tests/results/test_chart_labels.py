"""Names of an ordinary length stay legible in charts."""

import re

import pandas as pd
import pytest

import mmtc_widgets as mw
from mmtc_widgets.charts.bars import build_bar_chart
from mmtc_widgets.charts.rows import RowChart
from mmtc_widgets.charts.scales import PROPORTION_AXIS, format_proportion
from mmtc_widgets.charts.text import measure_text
from tests.chart_support import list_svg_texts

TREATMENTS = ["Waiting list", "Digital CBT-I", "Face-to-face CBT-I", "Sleep hygiene advice"]
OUTCOME = "Remission at twelve months"
PANE_WIDTH = 570


@pytest.fixture(scope="module")
def network(build_star):
    return build_star(TREATMENTS, [OUTCOME], "higher")


def test_a_league_table_prints_whole_names_and_wraps_its_caption(network, build_fit):
    texts = list_svg_texts(build_fit(network, draws=20).league().chart(width=PANE_WIDTH).to_svg())
    assert [texts.count(name) for name in TREATMENTS] == [2] * len(TREATMENTS)
    assert f"{OUTCOME}: odds ratio of the row against the column. Above 1 favours the row." in texts


@pytest.mark.parametrize("width", [340, 640])
def test_a_funnel_legend_prints_whole_comparisons(network, width):
    texts = list_svg_texts(mw.funnel(network, kind="contour").chart(width=width).to_svg())
    assert {*TREATMENTS[1:], "Odds ratio v Waiting list"} <= set(texts)


def test_a_long_funnel_axis_title_wraps(network):
    svg = mw.funnel(network, kind="adjusted").chart(width=340).to_svg()
    assert re.search(r"<tspan[^>]*>[^<]*estimate</tspan>", svg)


def test_bold_facet_titles_do_not_overlap():
    titles = [f"{level}-study correlation with {OUTCOME}" for level in ("Between", "Within")]
    chart = RowChart(["row"], PANE_WIDTH, 300)
    for title in titles:
        chart.add_column(title, PROPORTION_AXIS)
    for view in chart.build("Titles").spec["vconcat"][0]["hconcat"][1:]:
        lines = view["title"]["text"]
        assert " ".join(lines) in titles
        assert all(measure_text(line, is_bold=True) <= view["width"] for line in lines)


def test_a_long_bar_label_stays_whole():
    label = "Insomnia severity index (ISI) at twelve months, as rated by the patient"
    chart = build_bar_chart([label], pd.Series([1.0]), "Deviance", width=PANE_WIDTH)
    assert label in list_svg_texts(chart.to_svg())


@pytest.mark.parametrize(
    ("value", "expected"), [(0.004, "<1%"), (0.006, "1%"), (0.994, "99%"), (0.996, ">99%")]
)
def test_a_proportion_is_never_rounded_to_certainty(value, expected):
    assert format_proportion(value) == expected
