"""The panels under Checks, and the prior sweep, without a browser."""

import pandas as pd
import pytest

import mmtc_widgets as mw
from mmtc_widgets.widgets.registry import PANELS
from mmtc_widgets.widgets.testing import Driver
from tests.table_support import parse_numbers, read_table

pytestmark = pytest.mark.slow

CHECK_PANELS = [name for name, entry in PANELS.items() if entry.topic == "Checks"]


@pytest.fixture
def session():
    return mw.Session(mw.datasets.poison(), "achana-2b", background=False)


def create_driver(name, session):
    return Driver(getattr(mw.widgets, name)(session))


def get_shown_result(driver):
    [shown] = driver.panel.draw().results
    return shown.result


def execute_call(call):
    """Execute a chain of calls that begins with a function."""
    receiver = execute_call(call.receiver) if call.receiver else mw
    return getattr(receiver, call.name)(*call.arguments, **call.options)


def test_panels_without_a_button_follow_an_edit(session):
    names = ["ModelFit", "NodeSplit", "Consistency", "Patterns", "Funnel", "TippingPoint"]
    drivers = {name: create_driver(name, session) for name in names}
    drivers["Funnel"].use("kind", "Adjusted")
    before = {name: driver.nodes("chart")[0]["data"] for name, driver in drivers.items()}
    study = mw.funnel(session.network, "medicines", "E")["study"][0]
    session.network = session.network.switch_off(study)
    for name, driver in drivers.items():
        assert driver.nodes("chart")[0]["data"] != before[name], name


def test_an_exact_split_replaces_the_approximation_until_the_next_edit(session):
    driver = create_driver("NodeSplit", session)
    assert get_shown_result(driver).provenance == {mw.Provenance.APPROXIMATE}
    driver.use("pair", "E v UC")
    driver.use("split")
    driver.use("table", True)
    assert "approximate" not in driver.text.lower()
    assert read_table(driver)["Comparison"].tolist() == ["Education v Usual care"]
    session.network = session.network.switch_off(session.network.studies[0])
    assert "approximate" in driver.text


@pytest.mark.parametrize(
    ("panel", "choices", "button"),
    [
        ("NodeSplit", {"pair": "E v UC", "multi_arm": "Kept whole"}, "split"),
        ("Sweep", {"setting": "Fixed between-study SD"}, "sweep"),
    ],
)
def test_the_call_of_a_requested_result_reproduces_it(session, panel, choices, button):
    driver = create_driver(panel, session)
    for key, label in choices.items():
        driver.use(key, label)
    driver.use(button)
    result = get_shown_result(driver)
    pd.testing.assert_frame_equal(execute_call(result.call), result)


def test_one_leave_one_out_run_serves_both_views(session):
    session.network = session.network.switch_off(treatment=["FE", "E+HV", "E+HSI", "E+FE+HSI+F"])
    driver = create_driver("LeaveOneOut", session)
    assert not driver.nodes("chart")
    driver.use("run")
    assert "moves the effect of Education most" in driver.text
    driver.use("view", "Surprise")
    driver.use("table", True)
    assert read_table(driver)["Study"].tolist() == list(session.network.evidence().studies)


def test_the_shift_moves_the_effect_against_the_treatment(session):
    driver = create_driver("TippingPoint", session)
    driver.use("table", True)
    before = parse_numbers(read_table(driver)["Odds ratio (95% CrI)"].iloc[0])[0]
    driver.use("shift", 2)
    assert parse_numbers(read_table(driver)["Odds ratio (95% CrI)"].iloc[0])[0] < 0.9 * before


def test_the_tipping_point_asks_for_a_direction(session):
    session.network = session.network.with_better(None)
    driver = create_driver("TippingPoint", session)
    assert "never guessed" in driver.text and not driver.nodes("chart")


def test_only_comparable_pins_are_ranked_by_dic(session):
    session.pin("All studies")
    session.network = session.network.switch_off(session.network.studies[0])
    session.pin("Fewer")
    session.model = session.model.replace(sd=2)
    driver = create_driver("ModelComparison", session)
    assert "cannot compare All studies with the others: they were fitted to" in driver.text
    assert read_table(driver)["Model"].tolist() == ["Fewer", "On screen"]


DEGENERATE_NETWORKS = {
    "one study": lambda network: network.switch_off(network.studies[1:]),
    "an empty outcome": lambda network: network.switch_off(outcome="medicines"),
    "no reference": lambda network: network.switch_off(treatment=network.reference),
    "all switched off": lambda network: network.switch_off(network.studies),
    "empty": lambda network: mw.Network(),
    "no results": lambda network: mw.Network().add_outcome("pain"),
}
OTHER_VIEWS = {
    "ModelFit": [("view", "Liu's CPO")],
    "Consistency": [("test", "MICM and OICM"), ("test", "Loops")],
    "Funnel": [("kind", "Adjusted"), ("kind", "Contours")],
}


@pytest.mark.parametrize("case", DEGENERATE_NETWORKS)
def test_a_degenerate_network_gives_a_result_or_a_reason(session, case, monkeypatch):
    errors = []
    monkeypatch.setattr(
        "mmtc_widgets.widgets.panel.format_error", lambda e: errors.append(e) or "!"
    )
    session.network = DEGENERATE_NETWORKS[case](session.network)
    for name in [*CHECK_PANELS, "Sweep"]:
        driver = create_driver(name, session)
        assert driver.text and "nan" not in driver.text.split(), name
        for key, label in OTHER_VIEWS.get(name, []) if driver.nodes("select") else []:
            driver.use(key, label)
            assert driver.text and "nan" not in driver.text.split(), name
    for error in errors:
        # NumPy raises ValueError too, so the messages are listed.
        assert str(error).startswith(("There are no results", "No study", "No effect")), repr(error)
