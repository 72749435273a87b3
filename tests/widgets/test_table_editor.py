"""Typing and pasting in the table editor, without a browser."""

import pytest

import mmtc_widgets as mw
from mmtc_widgets.session.document import deserialize_state, serialize_state
from tests.widgets.editor_driver import DataDriver, EditorDriver

POISON = mw.datasets.poison()
TRIALS = (
    mw.Network()
    .add_study("One", {"Placebo": {"y": (10, 100)}, "Sertraline": {"y": (20, 101)}})
    .add_study("Two", {"Placebo": {"y": (11, 90)}, "Citalopram": {"y": (21, 91)}})
    .add_study("Three", {arm: {"y": (12, 80)} for arm in ("Placebo", "Sertraline", "Citalopram")})
)
FIRST_BLANK_ROW = 7
NEW_STUDIES = [
    ["New 1", "Placebo", 1, 50],
    ["New 1", "Sertraline", 2, 51],
    ["New 2", "Placebo", 3, 52],
    ["New 2", "Sertraline", 4, 53],
    ["New 2", "Citalopram", 5, 54],
]


def get_counts(network, study):
    return {r.treatment: (r.events, r.n) for r in network.study(study).results}


def test_a_network_is_typed_from_nothing():
    editor = EditorDriver(mw.Network())
    editor.use("outcome", "death")
    editor.use("column", "year")
    editor.type_cells(0, 0, "First", "Placebo", "12", "100", "1999")
    assert not editor.network.studies and "two rows" in editor.text
    editor.type_cells(1, 0, "First", "NA", "8,5")
    assert "“People” is missing" in editor.text
    editor.type_cells(1, 3, "90")
    arms = {"Placebo": {"death": (12, 100)}, "NA": {"death": (8.5, 90)}}
    assert editor.network == mw.Network().add_study("First", arms, columns={"year": 1999})
    assert not editor.nodes("note") and not editor.session.state.drafts


@pytest.mark.parametrize(
    ("measure", "texts", "expected"),
    [
        ("log_rate", ["40", "200"], {"events": 40, "exposure": 200}),
        ("log_hazard", ["40", "200", "3"], {"events": 40, "n": 200, "time": 3}),
    ],
)
def test_rates_and_hazards_are_typed(measure, texts, expected):
    editor = EditorDriver(mw.Network().add_outcome("y", measure=measure))
    editor.type_cells(0, 0, "s", "A", *texts)
    editor.type_cells(1, 0, "s", "B", *texts)
    assert [r.numbers for r in editor.network.study("s").results] == [expected, expected]
    editor.type_cells(1, 1 + len(texts), "0")
    assert "must be above zero" in editor.text and len(editor.marked_cells) == 1


def test_a_hazard_ratio_is_typed_beside_counts():
    editor = EditorDriver(TRIALS.with_measure("y", "log_hazard"))
    block = [["HR", "Placebo"], ["HR", "Sertraline", "", "", "", -0.36, 0.1]]
    editor.paste_cells(FIRST_BLANK_ROW, 0, block)
    assert editor.network.evidence().margin.tolist()[-3:] == ["cloglog", "normal", "normal"]


def test_events_typed_with_keys_that_an_edit_has_outdated_reach_their_row():
    editor = EditorDriver(TRIALS)
    props = editor.props
    study, treatment, events, n = props["columns"]
    first, new, later = props["rows"][0][0], props["rows"][-1][0], props["rows"][-1][0] + 1
    for key, column, text in [
        *[(first, study, "Uno"), (first, treatment, "Sham"), (first, events, "7")],
        *[(new, study, "Four"), (new, treatment, "Sham"), (later, study, "Four")],
        *[(later, treatment, "Placebo"), (later, events, "3"), (later, n, "30")],
    ]:
        editor.use("sheet", {"action": "type", "rows": [key], "columns": [column], "text": text})
    assert get_counts(editor.network, "Uno")["Sham"] == (7, 100)
    assert get_counts(editor.network, "Four") == {"Placebo": (3, 30)}


def test_undo_of_a_marked_cell_keeps_the_edit_before_it():
    editor = EditorDriver(TRIALS)
    editor.type_cells(0, 2, "17", "many")
    assert "“many” is not clear as “People”" in editor.text
    assert editor.marked_cells == [("One", "Placebo", 3)]
    editor.session.undo()
    assert editor.rows[0] == ["One", "Placebo", "17", "100"] and not editor.nodes("note")


def test_discard_clears_the_marked_cells():
    editor = EditorDriver(TRIALS)
    editor.type_cells(0, 2, "300")
    editor.use("discard")
    assert editor.session.state == editor.session.initial_state


def test_marked_cells_and_incomplete_studies_are_saved():
    editor = EditorDriver(TRIALS)
    editor.type_cells(0, 2, "300")
    editor.type_cells(FIRST_BLANK_ROW, 0, "Half", "Placebo", "4")
    state = deserialize_state(serialize_state(editor.session.state))
    reopened = EditorDriver(mw.Session(state, background=False))
    assert (reopened.rows, reopened.marked_cells) == (editor.rows, editor.marked_cells)
    assert "above “People”" in reopened.text and reopened.rows[-1] == ["Half", "Placebo", "4", ""]


@pytest.mark.parametrize("leave", [mw.Session.reset, lambda session: session.open_network(TRIALS)])
def test_drafts_and_refusals_end_with_reset_or_opening(leave):
    editor = EditorDriver(TRIALS)
    editor.type_cells(FIRST_BLANK_ROW, 0, "Half")
    editor.type_cells(0, 2, "300")
    editor.type_cells(0, 0, "Two")
    assert "exists already" in editor.text
    leave(editor.session)
    assert editor.rows == EditorDriver(TRIALS).rows and not editor.nodes("note")


def test_marked_cells_follow_renames_made_elsewhere():
    editor = EditorDriver(TRIALS)
    editor.type_cells(0, 2, "300")
    editor.session.network = editor.network.rename_outcome("y", "response")
    editor.session.network = editor.network.rename_treatment("Placebo", "Sham")
    editor.type_cells(0, 0, "Uno")
    editor.type_cells(0, 3, "400")
    assert get_counts(editor.network, "Uno")["Sham"] == (300, 400)


def test_malformed_saved_drafts_are_ignored():
    editor = EditorDriver(TRIALS)
    editor.session.edit("Damage", drafts={"cells": [["One", 3]], "rows": 7})
    assert editor.rows == EditorDriver(TRIALS).rows and not editor.nodes("note")


def test_clearing_cells_removes_the_result():
    editor = EditorDriver(POISON)
    editor.type_cells(0, 2, "", "")
    assert editor.network == POISON.remove_result("Gielen 2007", "medicines", "UC")


def test_contrasts_are_typed_and_cleared():
    start = mw.Network().add_outcome("y", measure="contrast").add_study("s", ["A", "B"])
    editor = EditorDriver(start)
    editor.type_cells(1, 2, "-1.5", "0.4")
    assert editor.network.evidence().y.tolist() == [0.75, -0.75]
    editor.type_cells(1, 2, "", "")
    assert editor.network == start and not editor.nodes("note")


def test_arms_and_studies_are_added_and_removed():
    editor = EditorDriver(POISON)
    editor.send("add", 0)
    editor.type_cells(-7, 1, "FE")
    assert editor.network.records[0].arms == ("UC", "E", "FE")
    editor.send("arms", 1)
    assert editor.network.records[0].arms == ("UC", "FE")
    editor.send("arms", 1)
    assert "single arm" in editor.text
    editor.send("studies", 1, row_count=2)
    assert editor.network.studies == POISON.studies[2:]


@pytest.mark.parametrize("typo", ["Sertralin", "Fluoxetine"])
def test_a_corrected_typo_leaves_no_treatment_behind(typo):
    editor = EditorDriver(TRIALS)
    editor.type_cells(1, 1, typo)
    editor.type_cells(1, 1, "Sertraline")
    assert editor.network == TRIALS


def test_correcting_a_misspelt_reference_keeps_it_the_reference():
    editor = EditorDriver(TRIALS.change_arm("Two", "Citalopram", "Typo").with_reference("Typo"))
    editor.type_cells(3, 1, "Citalopram")
    assert editor.network == TRIALS.with_reference("Citalopram")


def test_the_case_of_a_treatments_only_occurrence_can_be_corrected():
    editor = EditorDriver(TRIALS.remove_study("Three"))
    editor.type_cells(1, 1, "SERTRALINE")
    assert editor.network.treatments == ("Placebo", "SERTRALINE", "Citalopram")


def test_removing_rows_removes_only_the_treatments_that_lose_their_last_arm():
    editor = EditorDriver(TRIALS.add_treatment("Planned"))
    editor.send("studies", 2, row_count=5)
    assert editor.network.treatments == ("Placebo", "Sertraline", "Planned")


def test_a_paste_is_one_step_of_undo():
    editor = EditorDriver(POISON)
    editor.paste_cells(0, 2, [[1, 10, 2, 20], [3, 30, "NR", ""]])
    assert [(r.events, r.n) for r in editor.network.records[0].results] == [
        (1, 10),
        (3, 30),
        (2, 20),
    ]
    editor.session.undo()
    assert editor.network == POISON


@pytest.mark.parametrize("column", [0, 1])
def test_pasted_arms_in_another_order_keep_their_own_numbers(column):
    editor = EditorDriver(TRIALS)
    block = [["One", "Sertraline", 25, 105], ["One", "Placebo", 15, 104]]
    editor.paste_cells(0, column, [row[column:] for row in block])
    assert get_counts(editor.network, "One") == {"Placebo": (15, 104), "Sertraline": (25, 105)}
    assert editor.rows[:2] == [list(map(str, row)) for row in block] and not editor.nodes("note")


def test_outcomes_outside_a_reordered_paste_stay_with_their_arms():
    editor = EditorDriver(POISON)
    editor.paste_cells(0, 1, [["E", 188, 249], ["UC", 178, 271]])
    assert set(editor.network.records[0].results) == set(POISON.records[0].results)


def test_a_paste_over_whole_studies_replaces_them():
    editor = EditorDriver(TRIALS)
    editor.paste_cells(2, 0, NEW_STUDIES)
    assert editor.network.studies == ("One", "New 1", "New 2")
    assert editor.rows[2:] == [list(map(str, row)) for row in NEW_STUDIES]


def test_a_paste_beyond_the_blank_rows_adds_studies_named_on_their_first_row():
    editor = EditorDriver(TRIALS)
    editor.paste_cells(-2, 0, [["New", "X", 0, 50], ["", "Y", 1, 50], ["", "Z", 2, 50]])
    assert get_counts(editor.network, "New") == {"X": (0, 50), "Y": (1, 50), "Z": (2, 50)}


def test_pasted_treatments_alone_swap_the_labels():
    editor = EditorDriver(TRIALS)
    editor.paste_cells(0, 1, [["Sertraline"], ["Placebo"]])
    assert get_counts(editor.network, "One") == {"Sertraline": (10, 100), "Placebo": (20, 101)}


def test_a_column_of_events_waits_whole_for_its_column_of_n():
    editor = EditorDriver(TRIALS.without_results([("One", "y"), ("Two", "y")]))
    editor.paste_cells(0, 2, [[10], [20], [11], [21]])
    assert len(editor.marked_cells) == 4
    editor.paste_cells(0, 3, [[100], [101], [90], [91]])
    assert editor.network == TRIALS


def test_a_pasted_table_with_a_header_adds_its_studies():
    editor = EditorDriver(TRIALS)
    editor.paste_cells(0, 0, [["Study", "T", "R", "N"], *NEW_STUDIES])
    assert editor.network.studies == (*TRIALS.studies, "New 1", "New 2")
    assert editor.network.outcomes == ("y",)


@pytest.mark.parametrize(
    ("network", "row", "column", "block", "message"),
    [
        (TRIALS, 0, 0, NEW_STUDIES, "only some arms of study “Three”"),
        (TRIALS, 0, 2, [[1, 10], [2, 20], [31, 30]], "above “People”"),
        (TRIALS, 0, 2, [[1, 10], ["2 (10%)", 20]], "not clear as “Events”"),
        (TRIALS, 6, 2, [[1, 10], [2, 20]], "needs a study"),
        (TRIALS, 0, 1, [["Sertraline", 1, 10]], "“Sertraline” twice"),
        (TRIALS, 0, 0, [["Two", "X", 1, 10], ["Two", "Y", 1, 10]], "“Two” exists already"),
        (TRIALS, 0, 0, [["A"], ["B"]], "different names"),
        (TRIALS, 0, 1, [["placebo", 1, 10], ["X", 1, 10]], "“Placebo” exists already"),
        (TRIALS, FIRST_BLANK_ROW, 0, NEW_STUDIES[:3], "another arm"),
        (TRIALS, FIRST_BLANK_ROW, 0, [row[:3] for row in NEW_STUDIES], "“People” is missing"),
        (TRIALS, 0, 3, [[1, 2]], "room for 1"),
        (
            POISON,
            0,
            0,
            NEW_STUDIES[:2],
            "do not cover its values for “Safe storage of other products”",
        ),
    ],
)
def test_a_paste_that_cannot_apply_whole_changes_nothing(network, row, column, block, message):
    editor = EditorDriver(network)
    editor.paste_cells(row, column, block)
    assert editor.session.state == editor.session.initial_state
    assert editor.errors[0].startswith("Nothing was pasted.") and message in editor.errors[0]


def test_a_draft_that_a_new_measure_makes_valid_joins_the_fit():
    rates = {"events": 4, "n": 10, "exposure": 20}
    network = mw.Network().add_study("s", {"A": {"y": rates}, "B": {"y": rates}})
    editor = EditorDriver(network.with_measure("y", "log_odds"))
    editor.type_cells(0, 2, "15")
    DataDriver("Outcomes", editor.session).use("measure-0", "Events (rate ratio)")
    assert editor.network.evidence().events.tolist() == [15, 4] and not editor.marked_cells
