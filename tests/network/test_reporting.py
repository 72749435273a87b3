"""Marks on unreported results and arm sizes, through edits, files and saving."""

import json

import numpy as np
import pytest

import mmtc_widgets as mw
from mmtc_widgets.network.study import ArmSize
from mmtc_widgets.results.network_source import generate_data_source
from mmtc_widgets.session.document import deserialize_state, serialize_state
from mmtc_widgets.session.state import State

NETWORK = (
    mw.Network()
    .add_study("both", {"P": {"x": (5, 50), "y": (9, 48)}, "A": {"x": (8, 60), "y": (7, 60)}})
    .add_study("one", {"P": {"x": (6, 40)}, "A": {"x": (9, 41)}, "B": {"x": (3, 42)}})
    .add_study("none", {"P": 30, "A": 31, "B": 32})
)
MARKED = NETWORK.mark_unreported("unmeasured", "none", outcome="y")


def list_suspects(network):
    table = network.reporting
    return {(table.studies[i], network.outcomes[m]) for i, m in np.argwhere(table.is_suspect)}


def test_unreported_results_are_suspect_until_marked():
    assert list_suspects(NETWORK) == {("one", "y"), ("none", "x"), ("none", "y")}
    assert list_suspects(MARKED) == {("one", "y"), ("none", "x")}
    assert list_suspects(NETWORK.mark_unreported("unmeasured")) == set()
    assert MARKED.mark_unreported("suspect", outcome="y") == NETWORK


def test_switches_and_imagined_trials_decide_what_is_suspect():
    assert ("both", "y") in list_suspects(NETWORK.switch_off("both", outcome="y"))
    assert list_suspects(NETWORK.switch_off("none")) == {("one", "y")}
    assert list_suspects(NETWORK.with_imagined("none")) == {("one", "y")}
    assert list_suspects(NETWORK.switch_off(treatment=["A", "B"])) == set()


def test_arm_sizes_come_from_the_results_unless_given():
    assert NETWORK.reporting.n[1:].tolist() == [[40, 41, 42], [30, 31, 32]]
    assert NETWORK.set_arm_sizes("one", {"A": 45}).reporting.n[1].tolist() == [40, 45, 42]
    assert NETWORK.without_results([("one", "x")]).reporting.n[1].tolist() == [40, 41, 42]


def test_marks_and_sizes_follow_edits():
    renamed = MARKED.rename_outcome("y", "z").rename_study("none", "silent")
    assert renamed.study("silent").unmeasured == ("z",)
    assert MARKED.remove_outcome("y").study("none").unmeasured == ()
    assert MARKED.without_results([("none", "y")]) == MARKED
    merged = MARKED.merge_treatments(["A", "B"], "drug")
    assert merged.study("none").sizes == (ArmSize("P", 30), ArmSize("drug", 63))
    assert MARKED.remove_treatment("B").study("none").sizes == (ArmSize("P", 30), ArmSize("A", 31))
    assert MARKED.change_arm("none", "B", "C").study("none").sizes[2] == ArmSize("C", 32)


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda n: n.mark_unreported("unmeasured", "both", outcome="y"), "“both” reports “y”"),
        (lambda n: n.mark_unreported("missing"), "suspect"),
        (lambda n: n.set_arm_sizes("none", {"P": 0}), "“none”.*size of “P” is 0"),
        (lambda n: n.set_arm_sizes("none", {"P": float("nan")}), "size of “P” is nan"),
        (lambda n: n.set_arm_sizes("none", {"P": "many"}), "must be a number"),
        (lambda n: n.set_arm_sizes("none", {"Q": 5}), "arm of study “none”"),
        (lambda n: n.add_study("new", {"P": -3, "A": 4}), "“new”.*size of “P” is -3"),
    ],
)
def test_invalid_marks_and_sizes_are_refused(edit, message):
    with pytest.raises(mw.DataError, match=message):
        edit(NETWORK)


def test_marks_and_sizes_survive_saving_and_scripts():
    assert deserialize_state(serialize_state(State(MARKED, mw.Model()))).network == MARKED
    marked = MARKED.remove_study("none").mark_unreported("unmeasured")
    assert eval(generate_data_source(marked), {"mw": mw}) == marked


def test_a_version_2_file_opens_with_the_same_state():
    state = State(NETWORK.remove_study("none"), mw.Model())
    document = json.loads(serialize_state(state)) | {"version": 2}
    assert deserialize_state(json.dumps(document)) == state


LONG = """study,treatment,outcome,events,n
a,P,pain,5,50\na,A,pain,8,60\na,P,death,NM,50\na,A,death,NM,60
b,P,pain,NR,30\nb,A,pain,NR,31
c,P,pain,4,20\nc,A,pain,6,21\nc,P,death,2,20\nc,A,death,3,21"""
WIDE = """study,treatment,n,events pain,events death
a,P,50,5,low\na,A,60,8,low\nb,P,30,high,high\nb,A,31,high,high\nc,P,20,4,2\nc,A,21,6,3"""
PAIRWISE = """study,treat1,treat2,outcome,TE,seTE,n1,n2
a,A,P,pain,0.3,0.5,60,50\na,A,P,death,not measured,,60,50\nb,A,P,pain,NR,,31,30
c,A,P,pain,0.4,0.7,21,20\nc,A,P,death,0.2,0.9,21,20"""


@pytest.mark.parametrize(
    ("text", "options"),
    [(LONG, {}), (WIDE, {"missing_values": "high", "unmeasured_values": "low"}), (PAIRWISE, {})],
)
def test_files_give_marks_and_the_sizes_of_studies_without_results(tmp_path, text, options):
    path = tmp_path / "trials.csv"
    path.write_text(text, encoding="utf-8")
    with pytest.warns(UserWarning, match="Only a selection model uses their arm sizes"):
        network = mw.read_network(path, reference="P", **options)
    assert list_suspects(network) == {("b", "pain"), ("b", "death")}
    assert network.reporting.n.tolist() == [[50, 60], [30, 31], [20, 21]]


@pytest.mark.parametrize("size", [None, "", "52"])
def test_a_missing_arm_size_names_its_study_and_arm(size):
    with pytest.raises(mw.DataError, match=r"“new” has .* for “A”.*or its size"):
        NETWORK.add_study("new", {"P": 30, "A": size})
