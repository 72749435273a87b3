"""Display labels: their validation, and how they follow edits, copies and files."""

import pickle

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmtc_widgets as mw
from mmtc_widgets.network import Labels
from mmtc_widgets.network.validation import normalize_name
from mmtc_widgets.results.network_source import generate_data_source
from mmtc_widgets.session.fit_request import FitRequest

POISON = mw.datasets.poison()
PLAIN = mw.Network().add_study("s", {arm: {"y": (3, 10), "z": (4, 10)} for arm in ("A", "B", "C")})
LABELLED = PLAIN.with_labels(treatments={"A": "Alpha", "B": "Beta"}, outcomes={"y": "Pain"})


def test_a_name_without_a_label_is_shown_as_it_is():
    labels = LABELLED.labels
    assert [labels.format_treatment(name) for name in "ABC"] == ["Alpha", "Beta", "C"]
    assert [labels.format_outcome(name) for name in "yz"] == ["Pain", "z"]
    assert labels.format_comparison("C", "A") == "C v Alpha"
    assert LABELLED.to_frame().equals(PLAIN.to_frame()) and LABELLED != PLAIN


@pytest.mark.parametrize("blank", [None, "", "  ", "\u200b", "A"])
def test_a_blank_label_or_the_name_itself_removes_a_label(blank):
    assert LABELLED.with_labels(treatments={"A": blank}).labels.treatments == {"B": "Beta"}


def test_two_labels_can_be_swapped_and_are_kept_on_one_line():
    swapped = LABELLED.with_labels(treatments={"A": " Beta\n", "B": "Alpha\tdrug"})
    assert swapped.labels.treatments == {"A": "Beta", "B": "Alpha drug"}


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ({"treatments": {"C": "alpha "}}, "two treatments"),
        ({"treatments": {"C": "Al\u200bpha"}}, "two treatments"),
        ({"treatments": {"C": "a"}}, "two treatments"),
        ({"outcomes": {"z": "Pain."}}, "two outcomes"),
        ({"treatments": {"D": "Delta"}}, "no treatment “D”"),
        ({"treatments": {"C": 3}}, "must be text"),
        ({"treatments": ["Alpha"]}, "by name"),
        ({"outcomes": {"z": "x" * 201}}, "over 200 characters"),
        ({"outcomes": {"z": "a\x00b"}}, "control character"),
    ],
)
def test_invalid_labels_are_refused(arguments, expected):
    with pytest.raises(mw.DataError, match=expected):
        LABELLED.with_labels(**arguments)


@pytest.mark.parametrize(
    ("edit", "treatments", "outcomes"),
    [
        (lambda n: n.rename_treatment("A", "X"), {"B": "Beta"}, {"y": "Pain"}),
        (lambda n: n.rename_treatment("A", "A"), {"A": "Alpha", "B": "Beta"}, {"y": "Pain"}),
        (lambda n: n.rename_treatment("A", "Alpha"), {"B": "Beta"}, {"y": "Pain"}),
        (lambda n: n.rename_outcome("y", "w"), {"A": "Alpha", "B": "Beta"}, {}),
        (lambda n: n.merge_treatments(["B", "A"]), {"B": "Beta"}, {"y": "Pain"}),
        (lambda n: n.merge_treatments(["A", "B"], "Both"), {}, {"y": "Pain"}),
        (lambda n: n.remove_treatment("A").add_treatment("A"), {"B": "Beta"}, {"y": "Pain"}),
        (lambda n: n.remove_outcome("y"), {"A": "Alpha", "B": "Beta"}, {}),
        (lambda n: n.add_treatment("alpha"), {"A": "Alpha (A)", "B": "Beta"}, {"y": "Pain"}),
        (lambda n: mw.Network().extend(n), {"A": "Alpha", "B": "Beta"}, {"y": "Pain"}),
    ],
)
def test_labels_follow_edits(edit, treatments, outcomes):
    assert edit(LABELLED).labels == Labels(frozendict(treatments), frozendict(outcomes))


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 5), st.integers(0, 5)), max_size=12))
def test_no_sequence_of_edits_makes_two_treatments_look_alike(steps):
    texts, network = ("A", "b", "Alpha", "Alpha (A)", "A+D", "beta"), LABELLED
    for action, index, text_index in steps:
        name, text = network.treatments[index % len(network.treatments)], texts[text_index]
        try:
            match action:
                case 0:
                    network = network.with_labels(treatments={name: text})
                case 1:
                    network = network.rename_treatment(name, text)
                case 2:
                    network = network.add_treatment(text)
                case _:
                    network = network.with_labels_from(LABELLED)
        except mw.DataError:
            continue
        shown = {normalize_name(network.labels.format_treatment(t)) for t in network.treatments}
        assert len(shown) == len(network.treatments)
        assert mw.Network.from_dict(network.to_dict()) == network


def test_a_renamed_treatment_shows_its_name_and_its_component_keeps_the_label():
    labels = POISON.rename_treatment("E", "Teaching").labels
    assert labels.format_treatment("Teaching") == "Teaching"
    assert labels.format_package("E+F") == "Education + Fitting"


def test_labels_survive_pickling_and_hiding():
    assert pickle.loads(pickle.dumps(POISON)) == POISON
    hidden = mw.Mechanism("mcar", 0.5).apply(POISON)
    assert hidden.has_hidden_results and hidden.labels == POISON.labels


def test_a_package_is_worded_from_its_components():
    labels = POISON.labels
    assert labels.format_package("E+FE") == "Education + equipment"
    assert labels.format_package("FE+HV") == "Equipment + Home visit"
    assert Labels().format_package("FE+HV") == "FE+HV"


def test_no_label_changes_the_components_the_control_or_the_fit():
    relabelled = POISON.with_labels(treatments={"E+FE": "Kit", "E": "Placebo", "UC": "X+Y"})
    for model in (mw.Model(effects="additive"), mw.Model.preset("achana-2b")):
        assert FitRequest(relabelled, model, 0).key == FitRequest(POISON, model, 0).key
    assert relabelled.remove_treatment("UC").reference == POISON.remove_treatment("UC").reference


@pytest.mark.parametrize(
    "network",
    [
        POISON.with_labels(treatments={"E": None, "UC": "Education", "F": "'\"\\ {x}"}),
        LABELLED,
        LABELLED.add_treatment("Unused"),
    ],
)
def test_the_generated_script_reproduces_labels(network):
    namespace = {"mw": mw, "pd": pd}
    assert eval(generate_data_source(network), namespace).labels == network.labels


@pytest.mark.parametrize("labels", [[], {"treatments": {"A": "B"}}, {"outcomes": {"x": "Pain"}}])
def test_damaged_labels_in_a_file_are_reported(labels):
    with pytest.raises(mw.DataError):
        mw.Network.from_dict(PLAIN.to_dict() | {"labels": labels})
