"""What the main figures print, and the files that they save."""

import io
import math
import re
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import mmtc_widgets as mw
from mmtc_widgets.charts.forest import ForestSeries
from mmtc_widgets.charts.image_size import get_svg_size
from mmtc_widgets.charts.scales import format_effect, format_interval, format_proportion
from mmtc_widgets.charts.text import fit_labels, measure_text
from tests.chart_support import iterate_dicts, list_legend_labels, list_row_labels, list_svg_texts

MEANS = np.array([[0, 0], [0.7, -1.0], [-0.4, 0.5], [1.5, 0.2]])


@pytest.fixture(scope="module")
def star_fit(build_star, build_fit):
    labels = {"A": "Usual care", "B": "Zinc", "C": "Advice", "D": "Exercise"}
    network = build_star("ABCD").with_labels(treatments=labels, outcomes={"bad": "Relapse"})
    return build_fit(network, MEANS, 0.1, draws=400)


def list_intervals(table):
    return [format_interval(row.median, row.lower, row.upper, True) for row in table.itertuples()]


@pytest.mark.parametrize("width", [330, 640])
def test_a_forest_plot_prints_every_fit(star_fit, build_fit, width):
    other = build_fit(star_fit.network, -MEANS, 0.1, draws=400)
    table = mw.compare({"Now": star_fit, "Pin": other})
    svg = table.chart(width=width).to_svg()
    assert {*list_intervals(table), "Now", "Pin", "Relapse", "Zinc"} <= set(list_svg_texts(svg))
    assert get_svg_size(svg)[0] <= width + 2


@pytest.mark.parametrize("width", [330, 640])
def test_a_forest_plot_prints_the_previous_fit(star_fit, build_fit, width):
    before = build_fit(star_fit.network, -MEANS, 0.1, draws=400).effects(outcome="good")
    chart = star_fit.effects().chart(
        outcome="good", previous=ForestSeries("before", before, "ghost"), width=width
    )
    expected = list_intervals(star_fit.effects(outcome="good")) + list_intervals(before)
    assert [row["text"] for row in chart.data["texts"]] == expected
    assert list_legend_labels(chart.spec) == ["direct evidence", "before", "no effect"]


@pytest.mark.slow
def test_the_iri_grammar_is_imported_only_to_validate_an_iri():
    code = (
        "import sys; from mmtc_widgets.charts.altair_import import import_altair\n"
        "import_altair(); assert 'rfc3987_syntax' not in sys.modules\n"
        "from jsonschema import FormatChecker\n"
        "from types import SimpleNamespace as Module\n"
        "sys.modules['rfc3987_syntax'] = Module(is_valid_syntax=lambda term, text: text == 'a:b')\n"
        "assert [FormatChecker().conforms(each, 'iri') for each in ('a:b', ' ')] == [True, False]"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.slow
def test_the_first_picture_does_not_import_altair():
    code = (
        "import sys, mmtc_widgets as mw\n"
        "from mmtc_widgets.inference import approximate_posterior\n"
        "posterior = approximate_posterior(mw.datasets.poison(), mw.Model.preset('achana-2b'))\n"
        "assert mw.Fit(posterior).effects().chart().data['points'] and mw.Explorer\n"
        "assert 'altair' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_no_line_crosses_the_numbers_above_intervals(star_fit):
    truth = ForestSeries("truth", star_fit.effects(), "truth")
    data = star_fit.effects().chart(previous=truth, width=400).data
    line_lanes = {row["lane"] for row in (*data["markers"], *data["references"])}
    assert line_lanes and line_lanes.isdisjoint(row["lane"] for row in data["texts"])


def test_an_svg_holds_its_font(star_fit):
    chart = star_fit.effects().chart()
    style = ElementTree.fromstring(chart._repr_svg_()).findtext(".//{*}style")
    assert style.count("font-family:Arimo") == style.count("url(data:font/woff2") == 2
    assert "@font-face" not in chart.to_svg(embed_font=False)


def test_an_axis_that_would_exceed_the_height_goes_on_top(star_fit):
    orientations = set()
    for height in (130, 160, 200):
        chart = star_fit.effects(outcome="good").chart(height=height)
        axes = [each["axis"] for each in iterate_dicts(chart.spec) if each.get("axis")]
        orientations.add(orientation := axes[-1]["orient"])
        svg = chart.with_caption("").to_svg()
        assert orientation == "top" or get_svg_size(svg)[1] <= height
    assert orientations == {"top", "bottom"}


def test_a_saved_funnel_plot_states_eggers_test_once():
    texts = list_svg_texts(mw.funnel(mw.datasets.poison(), "medicines").chart().to_svg())
    assert " ".join(texts).count("classical") == 1


def test_a_symbol_lies_at_its_tick(build_star, build_fit):
    star_fit = build_fit(build_star("AB", ["good"], "higher"), math.log(2), 1e-9, draws=20)
    svg = star_fit.effects().chart().to_svg()
    tick = re.search(r'translate\(([\d.]+),[\d.]+\)"[^>]*>2</text>', svg)
    symbol = re.search(r'aria-label="Effect · B[^>]*translate\(([\d.]+),', svg)
    assert float(symbol[1]) == pytest.approx(float(tick[1]), abs=1)


@pytest.mark.parametrize(
    ("outcome", "sort", "expected"),
    [
        ("good", "network", ["Zinc", "Advice", "Exercise"]),
        ("good", "name", ["Advice", "Exercise", "Zinc"]),
        ("good", "estimate", ["Exercise", "Zinc", "Advice"]),
        ("bad", "estimate", ["Zinc", "Exercise", "Advice"]),
    ],
)
def test_a_forest_plot_sorts(star_fit, outcome, sort, expected):
    assert list_row_labels(star_fit.effects().chart(outcome=outcome, sort=sort)) == expected


def test_a_forest_plot_refuses_unknown_options_and_names_its_level(star_fit):
    with pytest.raises(ValueError, match="sort must be"):
        star_fit.effects().chart(sort="best")
    with pytest.raises(ValueError, match="nothing"):
        star_fit.effects().chart(outcome="nothing")
    assert "80% CrI" in star_fit.effects(outcome="good", level=0.8).chart().to_svg()


@pytest.mark.parametrize(
    ("ratio", "expected"),
    [(2.394, "2.39"), (9.999, "10.0"), (1859.4, "1,859"), (4e-4, "0.0004"), (3.21e7, "3.2e7")],
)
def test_a_ratio_is_printed_whatever_its_size(ratio, expected):
    assert format_effect(math.log(ratio), True) == expected


def test_a_league_table_holds_an_outcome_in_each_triangle(star_fit):
    both = star_fit.league("good", upper_outcome="bad")
    lower, upper = star_fit.league("good"), star_fit.league("bad")
    cells = {(row["treatment"], row["comparator"]): row for row in both.chart().data["cells"]}
    assert len(cells) == 4 * 3
    for (row, column), cell in cells.items():
        is_lower = row > column
        assert both.loc[row, column] == (lower if is_lower else upper).loc[row, column]
        assert f"{cell['estimate']} ({cell['interval']})" == both.loc[row, column]
        difference = MEANS["ABCD".index(row)] - MEANS["ABCD".index(column)]
        assert math.log(float(cell["estimate"])) == pytest.approx(
            difference[1 - is_lower], abs=0.05
        )
    # Zinc raises the good outcome and lowers the bad one.
    assert (cells["B", "A"]["shade"], cells["A", "B"]["shade"]) == ("row better", "row worse")
    assert len(both.to_display().rows) == len(cells)
    assert "Above the diagonal, Relapse" in both.notes[1]
    assert star_fit.league("good", upper_outcome="good").equals(lower)


@pytest.mark.parametrize("width", [330, 600, None])
def test_a_large_league_table_keeps_its_intervals_and_has_one_caption(build_star, build_fit, width):
    names = [f"A long treatment name, dose {index}" for index in range(12)]
    table = build_fit(build_star(names, ["good"], "higher"), draws=20).league()
    svg = table.chart(width=width).to_svg()
    texts = list_svg_texts(svg)
    assert sum(bool(re.fullmatch(r"[\d.]+ to [\d.]+", text)) for text in texts) == 12 * 11
    assert " ".join(texts).count("of the row against the column") == 1
    assert width is None or get_svg_size(svg)[0] <= width + 2


def test_a_cumulative_rankogram_says_so_and_has_a_probability_axis(star_fit):
    chart = star_fit.rank_probabilities("bad").chart(cumulative=True)
    texts = list_svg_texts(chart.to_svg())
    assert {"Cumulative probability", "0%", "50%", "100%"} <= set(texts)
    assert any(text.startswith("Cumulative rankogram: Relapse") for text in texts)
    printed = {row["treatment"]: row["summary"] for row in chart.data["ranks"] if "summary" in row}
    ranks = star_fit.ranks("bad").itertuples()
    assert printed == {row.treatment: f"SUCRA {format_proportion(row.sucra)}" for row in ranks}


def test_densities_mark_the_median_and_the_interval_of_the_draws(poison_fit):
    chart = poison_fit.prior_posterior("sigma").chart()
    marks = [row for row in chart.data["densities"] if "median" in row]
    expected = np.quantile(poison_fit.posterior.draws("sigma"), [0.025, 0.5, 0.975], axis=0).T
    assert np.array([[m["lower"], m["median"], m["upper"]] for m in marks]) == pytest.approx(
        expected
    )
    assert {mark["printed"] for mark in marks} <= set(list_svg_texts(chart.to_svg()))
    table = poison_fit.prior_posterior("sigma").to_display()
    assert [row[-1] for row in table.rows] == [mark["printed"] for mark in marks]


@given(
    st.sets(st.text("abW +", min_size=1, max_size=40).map(lambda text: " ".join(text.split()))),
    st.integers(40, 300),
    st.integers(1, 3),
)
def test_fitted_labels_fit_and_stay_distinct(labels, width, max_lines):
    fitted = fit_labels(labels, width, max_lines)
    assert all(measure_text(line) <= width + 1e-6 for lines in fitted.values() for line in lines)
    shortened = [tuple(lines) for lines in fitted.values() if "…" in lines[-1]]
    assert len(shortened) == len(set(shortened))
    for label, lines in fitted.items():
        assert "…" in lines[-1] or "".join(lines).replace(" ", "") == label.replace(" ", "")


@pytest.mark.parametrize(
    ("width", "millimetres", "dpi"), [("170 mm", 170, 300), ("8.5cm", 85, 600), ("7 in", 177.8, 72)]
)
def test_a_figure_is_saved_at_its_stated_size(star_fit, tmp_path, width, millimetres, dpi):
    chart = star_fit.effects(outcome="good").chart(width=1500)
    for suffix in ("svg", "pdf", "png"):
        chart.save(tmp_path / f"figure.{suffix}", width=width, dpi=dpi)
    svg = (tmp_path / "figure.svg").read_text("utf-8")
    assert ElementTree.fromstring(svg).attrib["width"] == f"{millimetres:g}mm"
    points_per_pixel = millimetres / 25.4 * 72 / get_svg_size(svg)[0]
    assert 6.5 <= 12 * points_per_pixel <= 8.1
    page = re.search(rb"MediaBox ?\[0 0 ([\d.]+)", (tmp_path / "figure.pdf").read_bytes())
    assert float(page[1]) == pytest.approx(millimetres / 25.4 * 72, abs=0.01)
    image = Image.open(io.BytesIO((tmp_path / "figure.png").read_bytes()))
    assert image.width == round(millimetres / 25.4 * dpi)
    assert image.info["dpi"] == pytest.approx((dpi, dpi), abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"width": 170}, "with mm, cm or in"),
        ({"width": "0 mm"}, "from 30 to 1200 mm"),
        ({"dpi": math.nan}, "from 36 to 2400 dpi"),
        ({"width": "1200 mm", "dpi": 2400}, "million pixels"),
    ],
)
def test_a_bad_size_is_refused_and_writes_no_file(star_fit, tmp_path, options, message):
    with pytest.raises(ValueError, match=message):
        star_fit.effects().chart().save(tmp_path / "figure.png", **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("outcome", [None, "good"])
@pytest.mark.parametrize("width", [330, 900])
def test_a_forest_plot_states_its_interval_level(star_fit, outcome, width):
    svg = star_fit.effects(outcome=outcome, level=0.9).chart(width=width).to_svg()
    assert "median, 90% CrI" in list_svg_texts(svg)
