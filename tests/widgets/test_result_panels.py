"""The result panels, driven without a browser."""

import io
import math

import pandas as pd
import pytest

import mmtc_widgets as mw
from mmtc_widgets.charts.scales import format_proportion
from mmtc_widgets.widgets.testing import Driver
from tests import table_support
from tests.chart_support import get_shown_spec, list_legend_labels
from tests.table_support import parse_numbers

pytestmark = pytest.mark.slow


@pytest.fixture
def session():
    return mw.Session(mw.datasets.poison(), "achana-2b", background=False)


def create_driver(name, session):
    return Driver(getattr(mw.widgets, name)(session))


def read_table(driver):
    driver.use("table", True)
    return table_support.read_table(driver)


def get_shown_values(driver):
    return driver.panel.draw().results[0].result


def test_every_view_follows_an_edit(session):
    names = ["League", "Risks", "BenefitHarm", "Unreported", "Ranks", "JointRanks", "WeightedRanks"]
    drivers = [create_driver(name, session) for name in names]
    before = [driver.nodes("chart")[0]["data"] for driver in drivers]
    session.network = session.network.switch_off("Sznajder 2003")
    for driver, old in zip(drivers, before, strict=True):
        assert driver.nodes("chart")[0]["data"] != old
        assert len(read_table(driver)) > 2


def test_ranks_ask_for_a_direction(session):
    session.network = session.network.with_better({"medicines": None})
    driver = create_driver("Ranks", session)
    assert "never guessed" in driver.text and not driver.nodes("chart")
    driver.use("better:medicines", "lower is better")
    assert session.network.better["medicines"] == "lower"
    expected = list(map(format_proportion, session.fit.ranks("medicines").sucra))
    assert list(read_table(driver)["SUCRA"]) == expected


def test_weights_and_baselines_change_no_fit(session):
    ranks, risks = create_driver("WeightedRanks", session), create_driver("Risks", session)
    posterior = session.snapshot.posterior
    ranks.use("weight:medicines", 0)
    ranks.use("weight:other_products", 0)
    expected = session.fit.ranks("pcc_number").sort_values("sucra", ascending=False)
    assert list(read_table(ranks)["Treatment"]) == list(
        map(session.network.labels.format_treatment, expected.treatment)
    )
    risks.use("own", True)
    risks.use("baseline:UC:medicines", 25)
    assert read_table(risks)["Risk (95% CrI)"].iloc[0] == "25% (given)"
    assert session.snapshot.posterior is posterior


def test_borrowing_shows_both_fits(session):
    driver = create_driver("Borrowing", session)
    session.notify()
    initial_error = get_shown_values(driver).width_change_se.mean()
    driver.use("longer")
    assert get_shown_values(driver).width_change_se.mean() < 0.7 * initial_error


def test_scenarios_are_pinned_named_compared_and_restored(session):
    driver, start = create_driver("Scenarios", session), session.model
    driver.use("pin")
    driver.use(f"name:{session.state.pins[0].name}", "Now")
    session.model = start.replace(within=0.8)
    assert set(read_table(driver)["Fit"]) == {"Now", "Now (current)"}
    driver.use("return:Now")
    assert session.model == start
    driver.use("remove:Now")
    assert not session.state.pins


def save_result(driver, file_format):
    """Press a corner button of the panel's only chart."""
    [chart] = driver.nodes("chart")
    return driver.use(chart["save"]["id"], file_format)


def test_the_forest_plot_saves_its_pins_and_marks_an_imagined_one(session):
    driver, real_network = create_driver("Effects", session), session.network
    arms = {arm: {"medicines": (80, 100)} for arm in ("UC", "E+HV")}
    session.network = real_network.add_study("New", arms, imagined=True)
    saved = pd.read_csv(io.StringIO(save_result(driver, "csv"))).set_index(["outcome", "treatment"])
    assert saved.basis["medicines", "E+HV"] == "direct (imagined)"
    assert set(saved.scale) == {"odds ratio"}

    session.pin("What if")
    session.network = real_network
    assert "What if (imagined trials)" in list_legend_labels(get_shown_spec(driver))
    assert "Includes imagined trials" in save_result(driver, "svg")
    saved = pd.read_csv(io.StringIO(save_result(driver, "csv")))
    is_imagined = saved.scenario_provenance == "Includes imagined trials"
    assert set(saved.scenario[is_imagined]) == {"What if"}
    assert set(saved.scenario[~is_imagined]) == {"Now"}


def test_the_baseline_can_be_an_interval_or_draws(session):
    driver = create_driver("Risks", session)
    driver.use("outcome", "All")
    modelled = read_table(driver)
    driver.use("own", True)
    driver.use("form", "An interval")
    driver.use("lower:UC:medicines", 20)
    driver.use("upper:UC:medicines", 300)
    assert "must be between 0 and 100, not 300" in driver.text
    driver.use("upper:UC:medicines", 30)
    assert read_table(driver)["Risk (95% CrI)"].iloc[0] == "25% (20 to 30)"

    driver.use("form", "Draws")
    driver.use("draws:UC:medicines", "0,1 0,2")
    assert "not “0,1”" in driver.text
    driver.use("draws:UC:medicines", "0.1, 0.2\n0.3 " * 10)
    table = read_table(driver)
    assert table["Risk (95% CrI)"].iloc[0] == "20% (10 to 30)"
    group = "Poison centre number, against Usual care"
    assert table.loc[group].equals(modelled.loc[group])


def test_the_sampler_saves_its_traces(session):
    saved = pd.read_csv(io.StringIO(save_result(create_driver("Sampler", session), "csv")))
    expected = session.fit.draws()["medicines: E v UC"]
    assert list(saved["Effect of E"]) == pytest.approx(list(expected))


def test_one_click_sweeps(session):
    driver = create_driver("Sweep", session)
    driver.use("sweep")
    assert driver.nodes("chart")
    assert read_table(driver).iloc[:, 1].nunique() == 7


def test_each_panel_shows_rates_hazards_and_means_fitted_together():
    network = mw.Network()
    for index in range(6):
        time, arms = 1 + index % 3, {}
        for arm, ratio in [("A", 1), ("BC"[index % 2], 0.5)]:
            deaths = round(-2000 * math.expm1(-0.1 * ratio * time))
            arms[arm] = {
                "falls": {"events": round(1200 * ratio), "exposure": 3000},
                "death": {"events": deaths, "n": 2000, "time": time},
                "pain": {"mean": 4 + ratio, "sd": 2, "n": 2000},
            }
            if index == 5:
                del arms[arm]["falls"]
        network = network.add_study(f"Study {index}", arms)
    session = mw.Session(network.with_better("lower"), background=False)
    for name in ("Effects", "League", "BenefitHarm", "Unreported", "Ranks", "WeightedRanks"):
        assert create_driver(name, session).nodes("chart"), name
    driver = create_driver("Risks", session)
    driver.use("outcome", "All")
    driver.use("time:death", 5)
    table = read_table(driver).query("Treatment == 'B'")
    assert list(table.index) == [
        "falls, against A: events per unit of exposure",
        "death, against A: risk by time 5",
    ]
    medians = [parse_numbers(text)[0] for text in table["Estimate (95% CrI)"]]
    assert medians == pytest.approx([0.2, -math.expm1(-0.25)], rel=0.05)
