"""Files of format version 1. `version1_explorer.mmtc` was saved by an Explorer of that version."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

import mmtc_widgets as mw
from mmtc_widgets.model.evidence import get_model_evidence
from mmtc_widgets.session.document import deserialize_state, read_state, serialize_state
from mmtc_widgets.widgets.testing import Driver

PATH = Path(__file__).with_name("version1_explorer.mmtc")


def get_selections(panel):
    driver = Driver(panel, sample=False)
    nodes = [*driver.nodes("select"), *driver.nodes("menu")]
    return {node["id"]: node["options"][node["value"]] for node in nodes}


def test_pins_keep_their_models_hidden_results_and_seed():
    state = read_state(PATH)
    achana, clayton, default = (pin.scenario for pin in state.pins)
    assert [(pin.name, pin.seed) for pin in state.pins] == [
        ("Achana", 3),
        ("Clayton, hidden", 3),
        ("Default", 3),
    ]
    assert achana.model.name == "achana-2b"
    assert (clayton.model.copula, clayton.model.flip) == ("clayton", ("medicines",))
    assert clayton.model.form == default.model.form == "midpoint"
    assert clayton.observed_network.off_results == {
        (study, "pcc_number") for study in ("Nansel 2002", "Nansel 2008", "Hendrickson 2002")
    }
    assert state.model.within.get("medicines", "other_products").median == 0.5
    assert state.network.to_frame().equals(mw.datasets.poison().to_frame())


@pytest.mark.slow
def test_the_explorer_opens_with_the_saved_view_and_pins():
    state = read_state(PATH)
    # The other pins would each compile a copula's sampler.
    session = mw.Session(replace(state, pins=state.pins[:1]), background=False)
    session.wait(include_pins=True)
    assert get_selections(mw.Explorer(session)).items() >= {
        ("Explorer.controls", "Evidence"),
        ("Explorer.control-view", "Outcomes"),
        ("Explorer.results", "Can I trust it?"),
        ("Explorer.result-view", "Funnel plots"),
    }
    menus = Driver(mw.Explorer(session), sample=False).nodes("menu")
    (titles,) = ({*node["options"]} for node in menus if node["style"] == "search")
    assert titles >= {"Forest plot", "Ranks", "Funnel plots", "Pinned fits"}
    assert titles.isdisjoint({"Hide results", "Heterogeneity", "Bias from hiding", "Convergence"})
    assert get_selections(mw.widgets.League(session))["League.outcome"] == "pcc_number"
    forest = Driver(mw.widgets.Effects(session), sample=False)
    assert get_selections(forest.panel)["Effects.comparator"] == "E"
    assert {node["id"]: node["value"] for node in forest.nodes("toggle")}["Effects.predictive"]
    chart_data = json.dumps(forest.nodes("chart")[0]["data"])
    assert "Achana" in chart_data
    assert session.state.layout["E"] == (0.4, 0.9)


@pytest.mark.parametrize("version", [1, 2, 3, 4])
def test_an_omitted_form_has_the_default_of_the_files_version(version):
    document = json.loads(PATH.read_text(encoding="utf-8")) | {"version": version, "model": {}}
    del document["pins"][1]["model"]["form"]
    state = deserialize_state(json.dumps(document))
    expected = "midpoint" if version == 1 else mw.Model().form
    assert state.model.form == state.pins[1].scenario.model.form == expected


def test_priors_on_means_keep_their_version_1_scale():
    state = read_state(PATH.with_name("version1.mmtc"))
    scales = [
        get_model_evidence(scenario.network, scenario.model).scale.tolist()
        for scenario in (state.scenario, *(pin.scenario for pin in state.pins))
    ]
    # `Evidence.scale` of the same scenarios, as computed by the release that saved the file.
    expected = [[1.0, 1.086278], [1.0, 1.0215315], [1.0, 1.086278]]
    assert scales == [pytest.approx(each) for each in expected]


def test_a_migrated_file_is_saved_as_version_4_with_the_same_state():
    state = read_state(PATH)
    text = serialize_state(state)
    assert json.loads(text)["version"] == 4
    assert deserialize_state(text) == state


def test_a_version_3_file_shows_its_names_and_keeps_the_labels_that_are_added():
    document = json.loads(serialize_state(read_state(PATH))) | {"version": 3}
    session = mw.Session(deserialize_state(json.dumps(document)), background=False)
    assert not session.network.labels and len(session.state.pins) == 3
    session.network = session.network.with_labels(treatments={"UC": "<b>Usual</b> care"})
    reopened = deserialize_state(serialize_state(session.state))
    assert reopened == session.state
    assert {pin.scenario.network.labels for pin in reopened.pins} == {session.network.labels}


def test_the_notices_of_a_version_3_file_name_controls_in_place_of_python_options():
    document = json.loads(serialize_state(read_state(PATH))) | {"version": 3}
    document["network"]["notices"] = ['For odds ratios, pass measure={"y": "log_odds"}.']
    notices = deserialize_state(json.dumps(document)).network.reading_notices
    assert notices == ("For odds ratios, choose that under “Measure”.",)


def test_counts_beside_log_ratios_open_whole_and_the_fit_asks_for_the_measure():
    document = json.loads(PATH.read_text(encoding="utf-8"))
    document["network"]["outcomes"][0]["measure"] = "log_ratio"
    results = [
        {"treatment": "UC", "outcome": "medicines"},
        {"treatment": "E", "outcome": "medicines", "difference": 0.2, "se": 0.3},
    ]
    document["network"]["studies"].append({"name": "HR", "arms": ["UC", "E"], "results": results})
    session = mw.Session(deserialize_state(json.dumps(document)), background=False)
    assert (len(session.network.studies), len(session.state.pins)) == (23, 3)
    snapshot = session.wait()
    assert snapshot.phase == "problem" and "medicines" in snapshot.message


def test_rates_hazards_drafts_and_pin_seeds_survive_saving():
    arms = {
        treatment: {
            "falls": {"events": events, "exposure": 200.5},
            "death": {"events": events, "n": 90, "time": 2},
        }
        for treatment, events in {"A": 40, "B": 30}.items()
    }
    network = mw.Network().add_outcome("falls", measure="log_rate")
    session = mw.Session(network.add_outcome("death", measure="log_hazard").add_study("S", arms))
    session.pin()
    session.edit("Edit", seed=9, drafts={"columns": ["year"]})
    assert deserialize_state(serialize_state(session.state)) == session.state
