"""The controls of a model's design and of its covariates' values, without a browser."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mmtc_widgets as mw
from mmtc_widgets.tables.covariate_notes import format_covariate_value
from mmtc_widgets.widgets.testing import Driver
from tests.designs.truth import MODELS


def open_panel(panel_class, network, model, *, sample=True, **options):
    session = mw.Session(network, model, background=False)
    return Driver(panel_class(session, **options), sample=sample), session


def test_the_design_tab_edits_the_model_and_restores_the_prior_on_effects():
    network = mw.datasets.poison()
    network = network.set_column("size", dict(zip(network.studies, range(22), strict=True)))
    driver, session = open_panel(mw.widgets.Design, network, "achana-2b", sample=False)
    driver.use("covariates", ["size"])
    driver.use("slopes", "Similar")
    assert (session.model.covariates, session.model.slopes) == (("size",), "exchangeable")
    driver.use("covariates", [])
    driver.use("structure", "Per component")
    assert session.model.effects == "additive"
    assert "Each component" in Driver(mw.widgets.EffectPriors(session), sample=False).text
    driver.use("structure", "Per treatment")
    assert session.model.name == "achana-2b"


def test_an_incomplete_column_is_refused_with_its_studies():
    network = mw.datasets.poison()
    network = network.set_column("size", dict(zip(network.studies[1:], range(21), strict=True)))
    options = {"controls": ["covariates", "slopes", "slope_sd", "structure"], "sample": False}
    driver, session = open_panel(mw.widgets.Linked, network, "achana-2b", **options)
    driver.use("covariates", ["size"])
    assert session.model.covariates is None and network.studies[0] in session.snapshot.message


@pytest.mark.slow
def test_a_drag_moves_the_effects_with_no_refit_and_holds_the_axes(get_network):
    driver, session = open_panel(
        mw.widgets.Effects, get_network("regression"), MODELS["regression"]
    )
    posterior, before = session.fit.posterior, driver.panel.draw().results[0]
    driver.use("covariate:dose", 22)
    after = driver.panel.draw().results[0]
    assert session.fit.posterior is posterior
    assert (after.result["median"] != before.result["median"]).all()
    assert after.chart_options["axes"].axes == before.chart_options["axes"].axes != {}
    driver.use("covariate-means")
    assert driver.panel.draw().results[0].result.equals(before.result)


@pytest.mark.slow
def test_baseline_risk_is_entered_as_a_percentage(get_network):
    network, model = get_network("baseline_risk"), MODELS["baseline_risk"]
    driver, session = open_panel(mw.widgets.League, network, model)
    driver.use("covariate:baseline_risk:cure", 30)
    assert session.state.view["covariate:baseline_risk:cure"] == pytest.approx(math.log(3 / 7))
    assert "baseline risk 30% on cure" in driver.text
    driver.use("covariate:baseline_risk:cure", 100)
    assert "must lie between 0 and 100, not 100" in driver.text


@pytest.mark.slow
def test_an_imagined_trial_takes_the_covariates_current_value(get_network):
    network, model = get_network("regression"), MODELS["regression"]
    driver, session = open_panel(mw.widgets.NetworkView, network, model)
    session.set_view("covariate:dose", 15.0)
    before = session.fit.effects(outcome="cure", covariates={"dose": 15})
    driver.use("graph", {"action": "connect", "names": ["P", "A"]})
    assert session.network.study_frame()["dose"].iloc[-1] == 15
    after = session.fit.effects(outcome="cure", covariates={"dose": 15})
    assert after["median"][0] == pytest.approx(before["median"][0], abs=0.02)
    assert after.basis.str.endswith("(imagined)").all()


@settings(derandomize=True, max_examples=200)
@given(st.floats(-1e9, 1e9))
def test_a_covariate_value_is_printed_to_three_significant_digits(value):
    printed = float(format_covariate_value("year", value).replace("−", "-"))
    assert printed == pytest.approx(value, rel=0.0051)
