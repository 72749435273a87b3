"""The .mmtc file, and any sequence of edits through save, load and undo."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import mmtc_widgets as mw
from mmtc_widgets import DataError, Network
from mmtc_widgets.session.document import deserialize_state, serialize_state

SAMPLE = Path(__file__).with_name("version1.mmtc")
TEXT = SAMPLE.read_text(encoding="utf-8")


def test_a_version_1_file_opens():
    state = mw.load(SAMPLE).state
    net = state.network
    assert net.studies == ("01", "Étude <b>2</b>", "Study 3", "Imagined trial 1")
    assert net.treatments == ("Placebo", "A+B", "NA") and net.imagined == ("Imagined trial 1",)
    assert net.measures == {"death": "log_odds", "pain": "mean_difference"}
    assert net.better == {"death": "lower"} and net.column("year")["01"] == 1999
    assert net.off_studies == {"Study 3"} and net.off_results == {("01", "pain")}
    assert net.study("01").get_result("A+B", "death")[2:4] == (8.5, 100)
    assert net.study("01").correlations == (("death", "pain", 0.3),)
    assert state.model == mw.Model.preset("achana-2b").replace(within=0.8, prior_scale="effects")
    assert state.mechanism == mw.Mechanism("mcar", 0.25)
    assert [(p.name, len(p.scenario.network.studies)) for p in state.pins] == [
        ("Before", 3),
        ("Now", 4),
    ]
    assert (state.seed, state.layout) == (7, {"NA": (0.25, 1.0)})
    assert state.view == {"outcome": "pain"}


def test_a_network_is_saved_with_the_default_model(tmp_path):
    network = mw.datasets.poison()
    mw.save(network, tmp_path / "work.mmtc")
    state = mw.load(tmp_path / "work.mmtc").state
    assert (state.network, state.model) == (network, mw.Model.preset("default"))


@pytest.mark.slow
def test_a_fit_is_saved_with_its_model_and_seed(tmp_path):
    fit = mw.fit(mw.datasets.poison(), "achana-2b", seed=3, progress=False)
    mw.save(fit, tmp_path / "work.mmtc")
    state = mw.load(tmp_path / "work.mmtc").state
    assert (state.network, state.model, state.seed) == (fit.network, fit.model, 3)


def test_saving_another_type_is_refused():
    with pytest.raises(TypeError, match=r"work must be an Explorer.*not str"):
        mw.save("work.mmtc", mw.datasets.poison())


@pytest.mark.parametrize("preset", mw.PRESETS)
def test_every_preset_is_saved(preset):
    state = mw.Session(mw.datasets.poison(), preset, background=False).state
    assert deserialize_state(serialize_state(state)) == state


def test_a_failed_write_leaves_the_old_file_and_no_temporary_file(tmp_path, monkeypatch):
    path = tmp_path / "work.mmtc"
    path.write_text("older work")
    path.chmod(0o640)

    def raise_disk_full(_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_disk_full)
        with pytest.raises(OSError, match=r"No space.*work\.mmtc"):
            mw.save(mw.load(SAMPLE), path)
    assert path.read_text() == "older work" and list(tmp_path.iterdir()) == [path]
    mw.save(mw.load(SAMPLE), path)
    assert mw.load(path).state == deserialize_state(TEXT) and path.stat().st_mode & 0o777 == 0o640


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        (TEXT[:900], r"damaged at line \d+"),
        (b"\xff\x00\x80", "damaged"),
        ("[" * 100_000, "damaged"),
        ('{"cells": []}', "not an .mmtc"),
        (TEXT.replace('"version": 1', '"version": 5'), "newer mmtc-widgets.*Upgrade"),
        (TEXT.replace("8.5", "NaN"), "the number NaN"),
        (TEXT.replace("8.5", "850"), r"Study “01”, A\+B, death: events \(850\) is above n"),
        (TEXT.replace('"reference": "Placebo"', '"reference": "X"'), "“X” is used but not listed"),
        (TEXT.replace('"Fixed"', "\"__import__('os')\""), "“model” is damaged"),
        (TEXT.replace('"seed": 7', '"seed": "x"').replace("0.25, 1.0", "0"), "2 problems"),
    ],
    ids=range(11),
)
def test_a_damaged_or_newer_file_raises_a_data_error(text, message):
    with pytest.raises(DataError, match=message):
        deserialize_state(text)


def iterate_paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield from iterate_paths(value[key], (*path, key))


INVALID_VALUES = [
    None,
    True,
    -1,
    0,
    0.5,
    10**400,
    "",
    "Placebo",
    "\ud800",
    [],
    [[]],
    ["a"],
    {},
    {"a": 1},
    ...,
]


@settings(max_examples=400)
@given(st.sampled_from(list(iterate_paths(json.loads(TEXT)))[1:]), st.sampled_from(INVALID_VALUES))
def test_any_damaged_entry_gives_a_valid_state_or_a_data_error(path, invalid_value):
    parent = document = json.loads(TEXT)
    for key in path[:-1]:
        parent = parent[key]
    if invalid_value is ...:
        del parent[path[-1]]
    else:
        parent[path[-1]] = invalid_value
    try:
        state = deserialize_state(json.dumps(document))
    except DataError:
        return
    assert np.isfinite(state.network.evidence().y).all()
    assert deserialize_state(serialize_state(state).encode()) == state


NAMES = st.sampled_from(["A+B", "A-B", "NA", "01", "1", "<b>", '"é"', "安", "=1"]) | st.text(
    max_size=4
)
SIZES = st.floats(0.01, 500)
RESULTS = st.one_of(
    st.fixed_dictionaries({"events": st.floats(0, 20), "n": st.floats(20, 500)}),
    st.fixed_dictionaries({"mean": SIZES, "sd": SIZES, "n": SIZES}),
    st.fixed_dictionaries({"difference": SIZES, "se": SIZES}),
)
INITIAL_NETWORK = (
    deserialize_state(TEXT)
    .network.add_outcome("score", measure="contrast")
    .set_results(
        "Étude <b>2</b>",
        {
            ("Placebo", "score"): {"se": 0.3},
            ("A+B", "score"): {"difference": 1, "se": 0.5},
            ("NA", "score"): {"difference": -1, "se": 0.6},
        },
    )
)


def build_edits(net, draw):
    def draw_from(names):
        return draw(st.sampled_from(list(names) or ["absent"]))

    study, name = draw_from(net.studies), draw(NAMES)
    arm = draw_from(net.study(study).arms if net.studies else ())
    treatment, outcome = draw_from(net.treatments), draw_from(net.outcomes)
    return {
        "off": lambda: net.switch_off(study),
        "off treatment": lambda: net.switch_off(treatment=treatment),
        "off result": lambda: net.switch_off(study, outcome=outcome),
        "on": lambda: net.switch_on(study),
        "reference": lambda: net.with_reference(treatment),
        "better": lambda: net.with_better({outcome: draw_from(["higher", "lower", None])}),
        "measure": lambda: net.with_measure(outcome, draw_from(mw.network.MEASURES)),
        "add study": lambda: net.add_study(
            None, {t: {outcome: draw(RESULTS)} for t in (treatment, name)}, imagined=True
        ),
        "remove study": lambda: net.remove_study(study),
        "rename study": lambda: net.rename_study(study, name),
        "add arm": lambda: net.add_arm(study, name, {outcome: draw(RESULTS)}),
        "remove arm": lambda: net.remove_arm(study, arm),
        "change arm": lambda: net.change_arm(study, arm, name),
        "set": lambda: net.set_result(study, arm, outcome, **draw(RESULTS)),
        "clear": lambda: net.remove_result(study, outcome, draw_from([arm, None])),
        "correlate": lambda: net.set_correlation(study, outcome, draw_from(net.outcomes), 0.4),
        "column": lambda: net.set_column(name, {study: draw(NAMES | SIZES)}),
        "add treatment": lambda: net.add_treatment(name),
        "rename treatment": lambda: net.rename_treatment(treatment, name),
        "merge": lambda: net.merge_treatments([treatment, arm]),
        "remove treatment": lambda: net.remove_treatment(treatment),
        "add outcome": lambda: net.add_outcome(name),
        "rename outcome": lambda: net.rename_outcome(outcome, name),
        "remove outcome": lambda: net.remove_outcome(outcome),
    }


@pytest.mark.slow
@settings(max_examples=120)
@given(st.sampled_from([INITIAL_NETWORK, INITIAL_NETWORK.all_on(), Network()]), st.data())
def test_any_edits_survive_save_load_undo_and_redo(start, data):
    session = mw.Session(start, "achana-2b", background=False)
    texts = [serialize_state(session.state)]
    for _ in range(data.draw(st.integers(4, 12))):
        edits = build_edits(session.network, data.draw)
        label = data.draw(st.sampled_from(list(edits)))
        try:
            edited = edits[label]()
        except DataError:
            continue
        if edited != session.network:
            session.edit(label, network=edited)
            texts.append(serialize_state(session.state))
            reopened = deserialize_state(texts[-1].encode())
            assert reopened == session.state
            evidence = reopened.network.evidence()
            assert np.isfinite(evidence.y).all() and (evidence.variance > 0).all()
            np.testing.assert_array_equal(evidence.variance, edited.evidence().variance)
    for text in texts[-2::-1]:
        session.undo()
        assert serialize_state(session.state) == text
    for text in texts[1:]:
        session.redo()
        assert serialize_state(session.state) == text
