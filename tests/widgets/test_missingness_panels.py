import json

import pytest

import mmtc_widgets as mw
from mmtc_widgets import Mechanism
from mmtc_widgets.session import Session
from mmtc_widgets.tables import Provenance
from mmtc_widgets.widgets.testing import Driver
from tests.chart_support import get_shown_spec, list_legend_labels

pytestmark = pytest.mark.slow


@pytest.fixture
def session():
    return Session(mw.datasets.poison(), "achana-2b", background=False)


def get_chart_rows(driver, dataset):
    return [
        row
        for chart in driver.nodes("chart")
        for row in json.loads(chart["data"].get(dataset, "[]"))
    ]


def list_hidden_points(driver):
    return [row for row in get_chart_rows(driver, "points") if row["series"] == "hidden"]


def test_the_controls_set_the_mechanism_and_grey_what_it_hides(session):
    driver = Driver(mw.widgets.Hiding(session), sample=False)
    assert not list_hidden_points(driver)
    driver.use("kind", "MAR")
    assert session.state.view["Explorer.results"] == "Bias"
    driver.use("table", True)
    driver.use("probabilities", [3, 0, 0.1])
    for percent in (40, 50):
        driver.use("share", percent)
    expected = Mechanism("mar", 0.5, [0.95, 0.8, 0.6, 0.1])
    assert session.state.mechanism == expected
    hidden = expected.hidden(session.network)
    hidden_studies = {row["text"].partition(" · ")[0] for row in list_hidden_points(driver)}
    assert hidden_studies == {study for study, outcome in hidden if outcome == hidden[0][1]}
    session.undo()  # the whole drag
    assert session.state.mechanism.share == 0.3
    session.redo()
    driver.use("redraw")
    assert session.state.mechanism.hidden(session.network) != hidden
    driver.use("kind", "MNAR")
    assert session.state.mechanism.table is None


def test_a_refused_setting_shows_its_error_and_changes_nothing(session):
    driver = Driver(mw.widgets.Hiding(session), sample=False)
    driver.use("kind", "MCAR")
    driver.use("table", True)
    for key, value, message in [
        ("probabilities", [0, 0, 1.4], "between 0 and 1"),
        ("probabilities", [0, 0, 1], "cannot be reached"),
        ("share", 130, "between 0 and 100%"),
    ]:
        driver.use(key, value)
        assert message in driver.text
        assert session.state.mechanism == Mechanism("mcar")


def test_the_mechanism_can_be_edited_after_its_outcome_is_removed(session):
    first, second, _ = session.network.outcomes
    session.edit("Hide", mechanism=Mechanism("mar", always=first, outcome=second))
    driver = Driver(mw.widgets.Hiding(session))
    session.network = session.network.remove_outcome(first)
    assert "names the outcome" in session.snapshot.message
    driver.use("kind", "MCAR")
    assert session.snapshot.phase == "converged"


def test_on_real_data_the_fit_before_hiding_replaces_the_truth(session):
    session.edit("Hide", mechanism=Mechanism("mnar", 0.5))
    driver = Driver(mw.widgets.Bias(session))
    assert "complete data, standing in for the truth" in list_legend_labels(get_shown_spec(driver))
    assert "effects not estimable" in driver.text
    driver.use("outcome", "All")
    assert "not estimable" in [row["text"] for row in get_chart_rows(driver, "texts")]

    table = mw.hide_and_fit(session.network, session.state.mechanism, "achana-2b")
    before = mw.fit(session.network, "achana-2b").effects()["median"].tolist()
    after = mw.fit(session.snapshot.observed_network, "achana-2b").effects()["median"].tolist()
    joint = table[table["fit"] == "multivariate"]
    assert joint["truth"].tolist() == pytest.approx(before, nan_ok=True)
    assert joint["median"].tolist() == pytest.approx(after, nan_ok=True)


def test_the_repeated_panel_runs_the_settings_of_its_controls(session):
    table = [0.9, 0.9, 0.2, 0.2]
    session.edit("Hide", mechanism=Mechanism("mar", 0.2, table))
    driver = Driver(mw.widgets.RepeatedSimulation(session), sample=False)
    driver.use("more", True)
    settings = {"correlation": -0.5, "repeats": 3, "studies": 15, "seed": "Ada"}
    for key, value in {**settings, "mechanisms": ["MAR"], "more": False}.items():
        driver.use(key, value)
    driver.use("RepeatedSimulation.run")
    simulator = mw.Simulator.liu(-0.5, studies=15)
    expected = mw.simulate(simulator, Mechanism("mar", 0.2, table), repeats=3, seed="ada")
    assert driver.panel.result.summary().equals(expected.summary())
    assert len(get_chart_rows(driver, "points")) == 2 * 6
    session.edit("Hide more", mechanism=Mechanism("mar", 0.4, table))
    assert not driver.nodes("chart")
    session.edit("Hide nothing", mechanism=None)
    driver.use("share", 10)
    driver.use("RepeatedSimulation.run")
    expected = mw.simulate(simulator, Mechanism("mar", 0.1), repeats=3, seed="ada")
    assert driver.panel.result.summary().equals(expected.summary())


def test_the_bias_table_shows_the_ratios_of_the_plot_with_their_scale():
    session = Session(mw.datasets.liu_simulated(), "achana-2b", background=False)
    session.edit("Hide", mechanism=Mechanism("mar"))
    driver = Driver(mw.widgets.Bias(session))
    tooltips = [row["text"] for row in get_chart_rows(driver, "points")]
    driver.use("table", True)
    (shown,) = driver.panel.draw().results
    table = shown.result
    assert set(table["scale"]) == {"odds ratio"}
    assert table.provenance == {Provenance.SIMULATED, Provenance.HIDDEN}
    assert table["truth"].iloc[0] == pytest.approx((0.4 / 0.6) / (0.3 / 0.7))
    for row in table.itertuples():
        expected = f"{row.fit} · {row.treatment}, {row.outcome}: {row.median:.2f}"
        assert any(tooltip.startswith(expected) for tooltip in tooltips)


def test_filtering_the_result_of_hide_and_fit_keeps_its_chart(session):
    table = mw.hide_and_fit(session.network, "mnar", "achana-2b")
    assert set(table["scale"]) == {"log odds ratio"}
    chart = table.query("fit != 'univariate' and outcome == 'medicines'").chart()
    assert "Results hidden" in chart.to_svg()
    assert not any(point["text"].startswith("univariate") for point in chart.data["points"])


def test_the_repeated_panel_simulates_the_selected_measure():
    driver = Driver(mw.widgets.RepeatedSimulation(Session(mw.Network(), background=False)))
    settings = {"more": True, "repeats": 2, "studies": 15, "measure": "rate ratio", "time": 3}
    for key, value in settings.items():
        driver.use(key, value)
    driver.use("RepeatedSimulation.run")
    frame = driver.panel.result.network().to_frame()
    assert (frame["exposure"] == 3 * frame["n"]).all()
    (shown,) = driver.panel.draw().results
    assert "log rate ratio" in shown.result.chart().to_svg()
