"""The selected estimate, in the forest plot, the graph, the grid and the contributions panel."""

import json

import pytest

import mmtc_widgets as mw
from mmtc_widgets.widgets.testing import Driver
from tests.chart_support import list_svg_texts

pytestmark = pytest.mark.slow


@pytest.fixture
def driver():
    session = mw.Session(mw.datasets.poison(), "achana-2b", background=False)
    driver = Driver(mw.Explorer(session))
    driver.use("Effects.highlight", "Education + equipment, Safe storage of medicines")
    return driver


def get_view_props(driver, view):
    [node] = [node for node in driver.nodes("view") if node["view"] == view]
    return json.loads(driver.panel.draw().parts[node["props"]])


def get_grid_shares(driver):
    shares = get_view_props(driver, "grid")["highlight"]["shares"]
    return {study: sum(by_outcome) for study, by_outcome in shares if any(by_outcome)}


def sum_shares(result, by):
    return {key: share for key, share in result.groupby(by)["share"].sum().items() if share > 1e-3}


def assert_close(shown, expected):
    assert {key: shown[key] for key in expected} == pytest.approx(expected, abs=3e-4)
    assert sum(shown.values()) == pytest.approx(1, abs=0.005)


def test_the_graph_and_the_grid_show_the_public_shares_with_no_refit(driver):
    fit, graph = driver.panel.fit, get_view_props(driver, "graph")
    names = [node["name"] for node in graph["nodes"]]
    edges = {
        " v ".join(names[index] for index in reversed(edge["ends"])): edge["contribution"][0]
        for edge in graph["edges"]
    }
    by_comparison = fit.compute_contributions("E+FE", "medicines", by="comparison")
    assert_close(edges, sum_shares(by_comparison, "comparison"))
    driver.use("Effects.comparator", "E")
    by_study = fit.compute_contributions("E+FE", "medicines", "E")
    assert_close(get_grid_shares(driver), sum_shares(by_study, "study"))
    assert "Shares of Education + equipment v Education on Safe storage of medicines" in driver.text
    assert driver.panel.fit.posterior is fit.posterior


def test_the_highlight_follows_edits_and_renames(driver):
    explorer, shares = driver.panel, get_grid_shares(driver)
    largest = max(shares, key=shares.get)
    explorer.network = explorer.network.switch_off(largest)
    assert largest not in get_grid_shares(driver)
    explorer.network = explorer.network.rename_treatment("E+FE", "Kit")
    explorer.network = explorer.network.rename_outcome("medicines", "pills")
    assert "Shares of Kit v Usual care on pills" in driver.text
    explorer.network = explorer.network.switch_off(treatment="Kit")
    subject = "Kit against Usual care on pills"
    assert f"{subject} is not estimable" in driver.text
    assert get_view_props(driver, "grid")["highlight"] is None
    driver.use("NetworkView.clear")
    assert subject not in driver.text


def test_the_contributions_panel_shows_the_selected_estimate(driver):
    panel = Driver(mw.widgets.Contributions(driver.panel))
    fit = driver.panel.fit
    assert (
        panel.panel.draw().results[0].result.equals(fit.compute_contributions("E+FE", "medicines"))
    )
    panel.use("view", "Matrix")
    panel.use("all_pairs", True)
    result = panel.panel.draw().results[0].result
    assert result.equals(fit.compute_contribution_matrix("medicines"))
    assert {"C v A", "Education + equipment (C) v Usual care (A)"} <= set(
        list_svg_texts(panel.use("save-1", "svg"))
    )
    panel.use("view", "One estimate")
    panel.use("Contributions.outcome", "Poison centre number")
    panel.use("Contributions.treatment", "Education")
    assert panel.panel.draw().results[0].result.equals(fit.compute_contributions("E", "pcc_number"))
