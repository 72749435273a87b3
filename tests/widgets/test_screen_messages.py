"""Bad input through the panels gives messages in words: labels, controls' names, plain values."""

import json
import re
from dataclasses import replace

import pytest

import mmtc_widgets as mw
from mmtc_widgets import inference
from mmtc_widgets.network.messages import CONTROL_LABELS
from mmtc_widgets.session import State
from mmtc_widgets.session.document import serialize_state
from mmtc_widgets.session.errors import format_for_screen
from mmtc_widgets.session.fit_request import FitRequest
from mmtc_widgets.widgets.registry import RESULT_VIEWS
from mmtc_widgets.widgets.testing import Driver
from tests.widgets.editor_driver import DataDriver, EditorDriver

POISON = mw.datasets.poison()
PYTHON_SYNTAX = re.compile(
    r"`|\w_\w|\w=|(?<!\w)'[^']*'|\b(None|True|False|Unexpected|nan|mw)\b|[A-Za-z]\((?!s\))|[{\[]"
    r"|\b(UC|FE|HSI|HV|achana-\w+|liu-\w+)\b|[“ ]medicines”(?<!of medicines”)|on medicines"
)
REFUSED_NUMBERS = (-1e6, 0, 1e6)
MODEL_CONTROLS = ["pairs", "sd", "between", "tau", "effect_sd", "baseline_sd"]
MODEL_CONTROLS += ["likelihood", "copula", "heterogeneity", "effects", "structure", "slope_sd"]


def list_messages(driver):
    notes = [node["text"] for node in driver.nodes("note")]
    problem = driver.panel.session.snapshot.message
    return [*notes, format_for_screen(problem, driver.panel.network.labels)]


def check_wording(messages, min_count):
    distinct = {re.sub(r"-?\d[\d.,e+]*", "", message) for message in messages if message}
    technical = sorted(set(filter(PYTHON_SYNTAX.search, messages)))
    assert not technical, "\n".join(technical)
    assert len(distinct) >= min_count, distinct


def provoke_messages(driver, *, with_options=False):
    """Set each number control out of range, and optionally choose each option, from one state."""
    session, messages = driver.panel.session, list_messages(driver)
    state = session.state
    controls = [*driver.nodes("slider"), *driver.nodes("number")]
    events = [(node["id"], value) for node in controls for value in REFUSED_NUMBERS]
    if with_options:
        events += [
            (node["id"], each) for node in driver.nodes("select") for each in node["options"]
        ]
    for key, value in events:
        driver.use(key, value)
        messages += list_messages(driver)
        session.load(state)
    return messages


def test_refused_model_settings_name_their_controls():
    models = [mw.Model.preset(name) for name in ("achana-2a", "achana-3", "liu-mmtc")]
    models += [
        mw.Model(copula="frank", sd=mw.priors.LogNormal()),
        mw.Model(likelihood="normal", within={("medicines", "pcc_number"): -0.9, ...: 0.6}, sd=0.5),
    ]
    messages = []
    for model in models:
        session = mw.Session(State(POISON, model), background=False)
        panel = mw.widgets.Linked(session, controls=MODEL_CONTROLS, show=[])
        messages += provoke_messages(Driver(panel, sample=False), with_options=True)
    check_wording(messages, 14)
    expected = "“Prior SD of effects” must be a number from 0.001 to 10,000, not 0."
    assert expected in messages
    with pytest.raises(mw.ModelError, match=r"`effect_sd` must be .* not 0\."):
        mw.Model(effect_sd=0)


def test_refused_simulation_settings_name_their_controls():
    driver = DataDriver("RepeatedSimulation", POISON)
    driver.use("more", True)
    driver.use(
        "measure",
        next(o for n in driver.nodes("select") for o in n["options"] if "rate" in o.lower()),
    )
    check_wording(provoke_messages(driver), 3)
    labels = {node["label"] for node in driver.nodes("number")}
    assert {CONTROL_LABELS["repeats"], CONTROL_LABELS["time"], "Studies", "Heterogeneity"} <= labels


def test_invalid_cells_are_located_by_their_labels():
    messages = []
    for column, text in [(2, "-1"), (2, "1e30"), (2, "999"), (2, "x"), (3, ""), (3, "0"), (2, "")]:
        editor = EditorDriver(POISON)
        editor.type_cells(0, column, text)
        messages += list_messages(editor)
    for text in (
        "study,treatment,events,n\nA,x,1,9\nA,X,2,9",
        "Gielen 2007\tUC\t1\nGielen 2007\tUC\t1",
    ):
        editor = EditorDriver(POISON)
        editor.send("paste", 0, 0, text, row_count=2)
        messages += list_messages(editor)
    check_wording(messages, 9)
    assert (
        "Not in the fit yet. Study “Gielen 2007”, Usual care, Safe storage of medicines: "
        "“Events” (999) is above “People” (271). Check whether the two are swapped."
    ) in messages


def build_damaged_document(**changes):
    document = json.loads(serialize_state(mw.Session(POISON).state))
    return json.dumps(document | changes)


def test_the_open_form_names_its_controls():
    tables = [
        "study,treatment,events,n,exposure\nA,x,1,9,5\nA,y,2,9,5",
        "study,treatment,mean,sd,n\nA,x,1,1,9\nA,y,2,1,9\nB,x,1,30,9\nB,y,2,30,9",
        "study,treatment,events,n,age\nA,x,1,9,50.5\nA,y,2,9,60.5",
        "study,treatment,events,responders,n\nA,x,1,3,9\nA,y,2,4,9",
        "study,treatment,events,q\nA,x,1,9\nA,y,2,9",
        "study,treatment,events,n\nA,x,10,9\nA,y,-2,9\nB,x,,9\nB,y,1,9\nC,x,1,9\nC,X,1,9",
        "study,treatment,mean,n\nA,x,1,9\nA,y,2,9",
        '{"a": 1}',
    ]
    files = [("t.csv", text) for text in tables] + [("t.xlsx", "PK\x03\x04 damaged")]
    models = [{"sd": -1}, {"flip": 3}, {"effect_sd": None}, {"within": 0.5}, {"split": ["a"]}]
    files += [("t.mmtc", build_damaged_document(model=model)) for model in models]
    files += [("t.mmtc", build_damaged_document(network={}, pins=[{}]))]
    messages = []
    for name, text in files:
        driver = DataDriver("Upload", POISON)
        driver.use("file", name, text.encode())
        messages += driver.text.splitlines()
        messages += [node[key] for node in driver.nodes("button") for key in ("label", "help")]
    check_wording(messages, 30)


@pytest.mark.slow
def test_results_that_cannot_be_computed_say_why_in_words(monkeypatch):
    network = POISON.with_better(None).switch_off(treatment="E+HV")
    network = network.switch_off(outcome="other_products")
    request = FitRequest(network, mw.Model.preset("achana-2b"), 0)
    posterior = inference.approximate_posterior(*request[:2], seed=0)
    diagnostics = replace(posterior.diagnostics, finished=True, converged=True)
    posterior = replace(posterior, diagnostics=diagnostics, is_preview=False)
    monkeypatch.setattr(inference, "is_sampler_compiled", lambda *_, **__: True)
    monkeypatch.setattr(inference, "stream_posteriors", lambda *_, **__: iter([posterior]))
    session, messages = mw.Session(network, request.model, background=False), []
    session.wait()
    for outcome in ("medicines", "other_products"):
        session.set_view("outcome", outcome)
        for identifier in RESULT_VIEWS:
            if identifier != "RepeatedSimulation":
                messages += list_messages(DataDriver(identifier, session))
    check_wording(messages, 4)
