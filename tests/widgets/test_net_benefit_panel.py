"""The net benefit panel's sliders, and how the document keeps them."""

import pytest

import mmtc_widgets as mw
from mmtc_widgets.widgets.testing import Driver

pytestmark = pytest.mark.slow

VALUES = {"medicines": 150.0, "other_products": 100.0, "pcc_number": 40.0}


@pytest.fixture
def driver():
    session = mw.Session(mw.datasets.poison(), "achana-2b", background=False)
    return Driver(mw.widgets.NetBenefit(session, values=VALUES, costs={"E": 12}))


def get_result(driver):
    return driver.panel.draw().results[0].result


def test_the_controls_select_the_public_call_with_no_refit(driver):
    panel = driver.panel
    fit = panel.fit
    driver.use("value:medicines", 25_000)
    assert driver.nodes("slider")[0]["high"] >= 25_000
    driver.use("group", "Baseline")
    driver.use("predictive", True)
    driver.use("group", "Costs")
    driver.use("cost:E+FE", 45)
    driver.use("independent", True)
    assert panel.values == VALUES | {"medicines": 25_000} and panel.costs["E+FE"] == 45
    options = {"baseline": "predictive", "correlated": False}
    assert get_result(driver).equals(fit.compute_net_benefit(panel.values, panel.costs, **options))
    driver.use("view", "Acceptability")
    assert get_result(driver).equals(
        fit.compute_acceptability(panel.values, panel.costs, **options)
    )
    assert panel.fit.posterior is fit.posterior


def test_a_refused_value_leaves_its_slider_on_screen(driver):
    driver.use("value:medicines", -5)
    assert "The value of Safe storage of medicines is -5" in driver.text
    driver.use("value:medicines", 5)
    assert len(get_result(driver)) > 1


def test_values_that_were_never_set_are_named_as_placeholders(driver):
    assert "placeholder" not in driver.text
    fresh = Driver(
        mw.widgets.NetBenefit(mw.Session(driver.panel.network, "achana-2b", background=False))
    )
    assert "The values are placeholders." in fresh.text
    fresh.use("value:medicines", 5)
    assert "placeholders: Safe storage of other products; Poison centre number." in fresh.text
    assert "Every cost is still 0" in fresh.text and "still 0" not in driver.text


def test_a_negative_amount_is_within_a_range_that_a_drag_does_not_change(driver):
    driver.use("group", "Costs")
    for amount in (-15_000, 3000):  # a drag moves in steps of 1000
        driver.use("cost:E", amount)
        assert {(node["low"], node["high"]) for node in driver.nodes("slider")} == {(-2e5, 2e5)}


def test_amounts_follow_renames_of_their_own_kind_and_are_saved(driver, tmp_path):
    panel = driver.panel
    panel.network = panel.network.rename_study(panel.network.studies[0], "E")
    assert panel.costs["E"] == 12
    panel.network = panel.network.rename_treatment("E", "Advice: brief")
    panel.network = panel.network.rename_outcome("medicines", "brief")
    panel.network = panel.network.rename_outcome("brief", "storage")
    assert panel.costs["Advice: brief"] == 12 and panel.values["storage"] == 150
    mw.save(panel.session, tmp_path / "decision.mmtc")
    reopened = mw.widgets.NetBenefit(mw.load(tmp_path / "decision.mmtc"))
    assert (reopened.values, reopened.costs) == (panel.values, panel.costs)
    panel.session.undo()
    assert panel.values["brief"] == 150
