"""The outcomes' settings, the study filters and the graph's cards, without a browser."""

import numpy as np
import pytest

import mmtc_widgets as mw
from mmtc_widgets.analysis.consistency.transitivity import tabulate_column_by_comparison
from tests.widgets.editor_driver import DataDriver

POISON = mw.datasets.poison()
DATED = POISON.set_column("year", {study: int(study[-4:]) for study in POISON.studies})


def test_outcomes_are_renamed_directed_and_removed():
    panel = DataDriver("Outcomes", POISON)
    panel.use("better-0", "Lower")
    panel.use("name-0", "pills")
    panel.use("remove-1")
    assert panel.network.better == {"pills": "lower", "pcc_number": "higher"}


def test_a_measure_that_does_not_suit_the_data_is_refused():
    panel = DataDriver("Outcomes", POISON)
    panel.use("measure-0", "Means (difference)")
    assert "holds counts" in panel.text and panel.network == POISON


def test_a_range_switches_off_the_studies_outside_it():
    panel = DataDriver("Columns", POISON)
    panel.use("years")
    panel.use("low", 2008)
    assert set(panel.network.evidence().studies) == {"Nansel 2008", "Swart 2008", "Phelan 2011"}
    assert len(panel.nodes("chart")) == 1


@pytest.mark.parametrize("excluded", ["Clamp 1998", "Swart 2008", "Phelan 2011", "Dershewitz 1979"])
def test_widening_a_range_keeps_a_manual_exclusion(excluded):
    panel = DataDriver("Columns", DATED.switch_off(excluded))
    for key, year in [("low", 2007), ("high", 2008), ("low", 1900), ("high", 2100)]:
        panel.use(key, year)
    assert panel.session.state == panel.session.initial_state


def test_a_study_toggled_while_filtered_keeps_the_users_choice():
    panel = DataDriver("Columns", DATED)
    panel.use("low", 2007)
    grid = DataDriver("StudyGrid", panel.session)
    for study in ("Clamp 1998", "Clamp 1998", "Babul 2007"):
        grid.use("grid", [study])
    panel.use("low", 1900)
    assert panel.network.off_studies == {"Clamp 1998", "Babul 2007"}


def test_a_filter_can_be_widened_after_an_undo_and_a_rename():
    panel = DataDriver("Columns", DATED)
    panel.use("low", 2007)
    panel.use("low", 1900)
    panel.session.undo()
    panel.session.network = panel.network.rename_study("Clamp 1998", "Renamed")
    panel.use("low", 1900)
    assert not panel.network.off_studies


def test_widening_one_filter_respects_another():
    risks = {"Clamp 1998": "high", "Babul 2007": "high", "Swart 2008": "low"}
    panel = DataDriver("Columns", DATED.set_column("rob", risks).switch_off("Babul 2007"))
    panel.use("column", "year")
    panel.use("low", 2007)
    panel.use("column", "rob")
    panel.use("keep", ["low", "not given"])
    panel.use("column", "year")
    panel.use("low", 1900)
    assert panel.network.off_studies == {"Clamp 1998", "Babul 2007"}
    panel.use("column", "rob")
    panel.use("keep", ["high", "low", "not given"])
    assert panel.network.off_studies == {"Babul 2007"}


def test_the_distribution_lists_each_comparisons_studies():
    network = POISON.set_column("rob", {"Babul 2007": "low", "Clamp 1998": "high"})
    table = tabulate_column_by_comparison(network, "rob")
    values = table.set_index(["comparison", "study"])["value"]
    assert values["E+FE v UC"].to_dict() == {
        "Babul 2007": "low",
        "Clamp 1998": "high",
        "Woolf 1987": "not given",
        "Woolf 1992": "not given",
    }
    assert (values == "low").sum() == 3


def test_making_a_treatment_the_reference_resets_against():
    panel = DataDriver("NetworkView", POISON)
    panel.session.set_view("comparator", "FE")
    panel.use("graph", {"action": "open", "names": ["E"]})
    panel.use("reference")
    assert panel.network.reference == "E"
    assert panel.session.state.view.get("comparator", "E") == "E"


def test_opening_other_data_closes_the_card():
    panel = DataDriver("NetworkView", POISON)
    panel.use("graph", {"action": "open", "names": ["E"]})
    assert panel.nodes("heading")
    panel.session.open_network(DATED)
    assert not panel.nodes("heading")


@pytest.mark.parametrize(
    ("numbers", "field"),
    [
        ({"events": 60, "n": 200, "exposure": 600}, "exposure"),
        ({"events": 60, "exposure": 600}, "exposure"),
        ({"events": 60, "n": 200, "time": 3}, "time"),
    ],
)
def test_an_imagined_trial_keeps_the_networks_rate_or_hazard_at_any_size(numbers, field):
    network = mw.Network().add_study("s", {"A": {"y": numbers}, "B": {"y": numbers}})
    panel = DataDriver("NetworkView", network)
    panel.use("graph", {"action": "connect", "names": ["A", "B"]})
    panel.use("size", 2000)
    evidence = panel.network.evidence()
    assert len(set(evidence.margin)) == 1 and len(evidence.y) == 4
    assert np.ptp(evidence.y + evidence.offset) < 0.02
    panel.use(field, [0, 1, 5.0])
    assert panel.network.records[-1].get_result("B", "y").numbers[field] == 5
