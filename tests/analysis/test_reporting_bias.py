"""Patterns, funnel plots and Egger's tests. The alcohol figures are from Liu et al. (2018)."""

import json

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st

import mmtc_widgets as mw
from mmtc_widgets.analysis.reporting_bias.egger import run_egger_tests
from mmtc_widgets.analysis.reporting_bias.funnel_chart import FUNNEL_KINDS


@pytest.fixture(scope="module")
def alcohol(data_directory):
    return mw.read_network(data_directory / "alcohol.csv", reference="Placebo")


def build_one_study(first, second):
    return mw.Network().add_study("S", {"A": {"o": first}, "B": {"o": second}})


def list_totals(chart):
    """Return the count that ends each outcome's label in the pattern chart."""
    labels = dict.fromkeys(row["outcome"] for row in chart.data["cells"])
    return [" ".join(label.rpartition("(")[2].removesuffix(")").split()) for label in labels]


def test_alcohol_reproduces_lius_table_1(alcohol):
    table = mw.patterns(alcohol)
    assert table[["RH", "RD", "DIS", "studies"]].astype(int).to_numpy().tolist() == [
        [1, 1, 1, 11],
        [0, 1, 1, 20],
        [1, 0, 1, 2],
        [0, 0, 1, 5],
        [0, 1, 0, 3],
    ]
    assert sorted(list_totals(table.chart())) == ["13 of 41", "34 of 41", "38 of 41"]


def test_the_pattern_chart_draws_the_filtered_and_sorted_rows(alcohol):
    table = mw.patterns(alcohol).query("studies > 4").sort_values("studies")
    assert [row["studies"] for row in table.chart().data["counts"]] == [5, 11, 20]


def test_an_outcome_may_be_named_studies():
    network = mw.datasets.poison().rename_outcome("medicines", "studies")
    assert list_totals(mw.patterns(network).chart())[0] == "13 of 22"


def test_alcohol_reproduces_lius_egger_p_values(alcohol):
    tests = mw.egger(alcohol, comparator="Placebo").set_index(["outcome", "treatment"])
    published = tests.loc[[("RH", "Naltrexone"), ("RD", "Naltrexone"), ("RD", "Acamprosate")]]
    assert published["p"].tolist() == pytest.approx([0.025, 0.045, 0.070], abs=0.0006)
    assert "p = 0.025" in mw.funnel(alcohol, "RH", "Naltrexone").notes[0]


@given(st.integers(0, 10**6), st.integers(3, 30), st.sampled_from([1e-3, 1, 1e3]))
def test_the_classical_test_is_eggers_regression_in_any_unit(seed, study_count, unit):
    rng = np.random.default_rng(seed)
    se = rng.uniform(0.1, 1, study_count)
    y = rng.normal(se, np.hypot(se, 0.3))
    labels = {"outcome": "o", "treatment": "B", "comparator": "A", "hidden": False}
    actual, rescaled = (
        run_egger_tests(pd.DataFrame({"estimate": y * each, "se": se * abs(each), **labels})).iloc[
            0
        ]
        for each in (1, -unit)
    )
    expected = sm.OLS(y / se, sm.add_constant(1 / se)).fit()
    assert actual["slope_classical"] == pytest.approx(expected.params[0])
    assert actual["p_classical"] == pytest.approx(expected.pvalues[0])
    assert rescaled["p"] == pytest.approx(actual["p"], abs=1e-3)


@pytest.mark.parametrize(
    ("first", "second", "estimate", "variance", "scale"),
    [
        ((10, 50), (20, 60), np.log(2), 1 / 10 + 1 / 40 + 1 / 20 + 1 / 40, "log odds ratio"),
        (
            {"events": 40, "exposure": 200},
            {"events": 40, "exposure": 400},
            np.log(0.5),
            2 / 40,
            "log rate ratio",
        ),
        (
            {"events": 50, "n": 100, "time": 2},
            {"events": 75, "n": 100, "time": 2},
            np.log(2),
            1 / (100 * np.log(2) ** 2) + 3 / (100 * np.log(4) ** 2),
            "log hazard ratio",
        ),
        (
            {"mean": 5, "sd": 2, "n": 16},
            {"mean": 3, "sd": 3, "n": 9},
            -2,
            1.25,
            "mean difference",
        ),
    ],
)
def test_a_point_is_the_studys_estimate_on_its_own_scale(first, second, estimate, variance, scale):
    network = build_one_study(first, second)
    point = mw.funnel(network, "o", "B").iloc[0]
    assert (point["estimate"], point["se"] ** 2) == pytest.approx((estimate, variance))
    assert point["scale"] == scale
    assert mw.funnel(network, "o", "A", "B")["estimate"][0] == pytest.approx(-estimate)


def test_eggers_test_of_too_few_studies_gives_the_reason():
    assert "needs 3 or more" in mw.egger(build_one_study((10, 50), (20, 60))).notes[0]


def test_studies_without_events_are_omitted_and_corrections_are_marked():
    network = build_one_study((0, 100), (0, 300))
    with pytest.raises(ValueError, match="0% or 100% events in both arms"):
        mw.funnel(network, "o", "B")
    network = network.add_study("Sparse", {"A": {"o": (0, 100)}, "B": {"o": (2, 300)}})
    points = mw.funnel(network, "o", "B")
    assert points[["study", "corrected"]].to_numpy().tolist() == [["Sparse", True]]
    assert "1 of 1 estimates add ½" in points.notes[1] and "Omitted" in points.notes[2]


def test_hidden_results_are_drawn_but_not_pooled():
    network = mw.datasets.poison()
    study = mw.funnel(network, "medicines", "E")["study"][0]
    points = mw.funnel(network, "medicines", "E", hidden=[(study, "medicines")])
    others = mw.funnel(network.switch_off(study), "medicines", "E")
    assert points["pooled"][0] == pytest.approx(others["pooled"][0])
    assert np.average(others["adjusted"], weights=others["se"] ** -2) == pytest.approx(0, abs=1e-12)
    series = [row["series"] for row in points.chart().data["points"]]
    assert series == ["hidden", *["study"] * len(others)]
    assert points.provenance == {mw.Provenance.HIDDEN}


@pytest.mark.parametrize("kind", FUNNEL_KINDS)
def test_the_axes_contain_every_point(kind):
    chart = mw.funnel(mw.datasets.poison(), "medicines", "E", kind=kind).chart()
    encoding = chart.spec["encoding"]
    low, high = encoding["x"]["scale"]["domain"]
    assert all(low < point["effect"] < high for point in chart.data["points"])
    assert all(point["se"] < encoding["y"]["scale"]["domain"][1] for point in chart.data["points"])


@pytest.mark.parametrize("kind", FUNNEL_KINDS)
def test_a_treatments_label_stays_text_in_the_title(kind):
    name = "<b>=E's.x[0]"
    network = mw.datasets.poison().with_labels(treatments={"E": name})
    chart = mw.funnel(network, "medicines", "E", kind=kind).chart()
    assert "x[0]" not in json.dumps(chart.spec["layer"])
    assert "&lt;b&gt;=E" in chart.to_svg()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "Name one outcome"),
        ({"outcome": "medicine"}, "Did you mean .medicines."),
        ({"outcome": "medicines", "kind": "contours"}, "kind must be"),
        ({"outcome": "medicines", "kind": "pairwise"}, "one comparison"),
        ({"outcome": "medicines", "treatment": "E", "comparator": "FE"}, "No study reports"),
        ({"outcome": "medicines", "order": ["UC"]}, "each treatment once"),
    ],
)
def test_invalid_funnel_arguments_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        mw.funnel(mw.datasets.poison(), **options)


@pytest.mark.parametrize("name", ["patterns", "funnel", "egger", "node_split"])
def test_an_empty_network_is_refused(name):
    with pytest.raises(ValueError, match="no results to analyse"):
        getattr(mw, name)(mw.Network())
