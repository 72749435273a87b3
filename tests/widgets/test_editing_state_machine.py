"""After any sequence of edits, the saved file, the table on screen and the fitted data agree."""

import tempfile
from pathlib import Path

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, precondition, rule

import mmtc_widgets as mw
from mmtc_widgets.session.document import deserialize_state, read_state, serialize_state
from tests.widgets.editor_driver import DataDriver, EditorDriver

STUDIES = st.sampled_from(["S1", "S2", "S3", "S4", "s1"])
TREATMENTS = st.sampled_from(["Placebo", "A", "B", "C", "D"])
NUMBERS = st.sampled_from(["0", "7", "12", "40", "55", "90", "", "x"])
ROWS = st.integers(0, 9)
NETWORK = (
    mw.Network()
    .add_study("S1", {"Placebo": {"x": (1, 41), "y": (2, 42)}, "A": {"x": (3, 43), "y": (4, 44)}})
    .add_study("S2", {"Placebo": {"x": (5, 45)}, "B": {"x": (6, 46)}, "A": {"x": (8, 48)}})
)
OTHER_NETWORK = mw.Network().add_study("S3", {"A": {"z": (9, 49)}, "C": {"z": (10, 50)}})


@st.composite
def draw_pasted_studies(draw):
    return [
        [study, treatment, str(draw(st.integers(0, 31))), str(draw(st.integers(30, 60)))]
        for study in draw(st.lists(STUDIES, min_size=1, max_size=2, unique=True))
        for treatment in draw(st.lists(TREATMENTS, min_size=2, max_size=3, unique=True))
    ]


def read_fitted_counts(network):
    evidence = network.evidence()
    return {
        (evidence.studies[i], evidence.treatments[k], evidence.outcomes[m], field): values[row]
        for row, (i, k, m) in enumerate(
            zip(evidence.study, evidence.treatment, evidence.outcome, strict=True)
        )
        for field, values in (("events", evidence.events), ("n", evidence.n))
    }


def read_screen(editor):
    """Return the columns, and the text and marks of each row that is not blank."""
    props = editor.props
    return props["columns"], [
        (texts, marked) for _, texts, marked, _ in props["rows"] if any(texts)
    ]


class EditingMachine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.editor = EditorDriver(NETWORK)
        self.session = self.editor.session
        self.directory = tempfile.TemporaryDirectory()
        self.path = Path(self.directory.name) / "work.mmtc"
        self.saved_screen = None
        self.pinned_counts = None

    def teardown(self):
        self.directory.cleanup()

    def select_row(self, row):
        return row % len(self.editor.props["rows"])

    @rule(row=ROWS, column=st.integers(0, 3), text=NUMBERS)
    def type_number(self, row, column, text):
        before = read_screen(self.editor), self.session.state
        column_count = len(self.editor.props["columns"])
        self.editor.type_cells(row, 2 + column % (column_count - 2), text)
        if self.session.state != before[1]:
            after = read_screen(self.editor)
            self.session.undo()
            assert read_screen(self.editor) == before[0]
            self.session.redo()
            assert read_screen(self.editor) == after

    @rule(row=ROWS, name=STUDIES)
    def type_study(self, row, name):
        self.editor.type_cells(row, 0, name)

    @rule(row=ROWS, name=TREATMENTS)
    def type_treatment(self, row, name):
        self.editor.type_cells(row, 1, name)

    @rule(row=ROWS, action=st.sampled_from(["add", "arms", "studies"]))
    def click_toolbar(self, row, action):
        self.editor.send(action, self.select_row(row))

    @rule(row=ROWS, block=draw_pasted_studies())
    def paste_studies(self, row, block):
        self.check_paste(self.select_row(row), block)

    @precondition(lambda self: self.session.network.studies)
    @rule(data=st.data())
    def paste_reordered_study(self, data):
        study = data.draw(st.sampled_from(self.session.network.records))
        arms = data.draw(st.permutations(study.arms))
        row = [texts[0] for texts in self.editor.rows].index(study.name)
        self.check_paste(row, [[study.name, arm, str(k), "70"] for k, arm in enumerate(arms)])

    def check_paste(self, row, block):
        before = self.session.state
        covered = self.editor.props["rows"][row : row + len(block)]
        touched = {texts[0] for _, texts, _, _ in covered} | {cells[0] for cells in block}
        drafted = {study for study, _, _ in self.editor.marked_cells}
        self.editor.paste_cells(row, 0, block)
        network = self.session.network
        if self.editor.errors:
            assert self.session.state == before
        elif network != before.network:
            for study, treatment, events, n in block:
                result = network.study(study).get_result(treatment, network.outcomes[0])
                assert (result.events, result.n) == (float(events), float(n))
            for study in before.network.records:
                if study.name not in touched | drafted:
                    assert network.study(study.name) == study

    @rule(row=ROWS, block=st.lists(st.tuples(NUMBERS, NUMBERS), min_size=1, max_size=3))
    def paste_numbers(self, row, block):
        before, row = self.session.network, self.select_row(row)
        self.editor.paste_cells(row, 2, block)
        if self.session.network != before:
            assert not self.editor.errors
            covered = self.editor.props["rows"][row : row + len(block)]
            assert not any({2, 3} & {*marked} for _, _, marked, _ in covered)

    @rule(name=st.sampled_from(["x", "y", "z"]))
    def rename_outcome(self, name):
        old, pins = self.session.network.outcomes[0], self.session.state.pins
        rows = self.editor.rows
        panel = DataDriver("Outcomes", self.session)
        panel.use("name-0", name)
        assert self.editor.rows == rows
        for before, after in zip(pins, self.session.state.pins, strict=True):
            outcomes = before.scenario.network.outcomes
            renamed = tuple(name if each == old and not panel.errors else each for each in outcomes)
            assert after.scenario.network.outcomes == renamed

    @precondition(lambda self: self.session.network.treatments)
    @rule(name=TREATMENTS)
    def rename_reference(self, name):
        panel = DataDriver("NetworkView", self.session)
        panel.use("graph", {"action": "open", "names": [self.session.network.reference]})
        panel.use("rename", name)
        assert panel.errors or self.session.network.reference == name

    @precondition(lambda self: self.session.network.evidence().studies)
    @rule()
    def pin_scenario(self):
        self.session.pin("Pinned")
        self.pinned_counts = sorted(read_fitted_counts(self.session.network).values())

    @rule(action=st.sampled_from([mw.Session.undo, mw.Session.redo, mw.Session.reset]))
    def move_in_history(self, action):
        action(self.session)
        self.pinned_counts = None

    @rule(network=st.sampled_from([NETWORK, OTHER_NETWORK]))
    def open_network(self, network):
        self.session.open_network(network)
        self.pinned_counts = None
        assert read_screen(self.editor) == read_screen(EditorDriver(network))

    @rule()
    def save_file(self):
        mw.save(self.session, self.path)
        self.saved_screen = read_screen(self.editor)

    @precondition(lambda self: self.saved_screen)
    @rule()
    def open_file(self):
        self.session.load(read_state(self.path))
        self.pinned_counts = None
        assert read_screen(self.editor) == self.saved_screen

    @invariant()
    def check_that_the_table_shows_the_fitted_data(self):
        props, shown, marked = self.editor.props, {}, set()
        for _, texts, marked_indices, _ in props["rows"]:
            for index, (field, outcome) in list(enumerate(props["columns"]))[2:]:
                key = (*texts[:2], outcome, field)
                if index in marked_indices:
                    marked.add(key)
                elif texts[index]:
                    shown[key] = float(texts[index])
        fitted = read_fitted_counts(self.session.snapshot.observed_network)
        assert all(shown.get(key) == value for key, value in fitted.items() if key not in marked)
        # Only a result that no other arm of its study reports is shown without being fitted.
        for study, treatment, outcome, _ in shown.keys() - fitted.keys():
            assert {key[1] for key in shown if (key[0], key[2]) == (study, outcome)} == {treatment}

    @invariant()
    def check_that_the_file_restores_the_screen(self):
        state = deserialize_state(serialize_state(self.session.state))
        assert state == self.session.state
        reopened = EditorDriver(mw.Session(state, background=False))
        assert read_screen(reopened) == read_screen(self.editor)

    @invariant()
    def check_that_every_treatment_has_an_arm(self):
        network = self.session.network
        assert set(network.treatments) == {arm for study in network.records for arm in study.arms}

    @invariant()
    def check_that_a_pin_keeps_its_numbers(self):
        if self.pinned_counts is not None:
            pinned = self.session.state.pins[0].scenario.network
            assert sorted(read_fitted_counts(pinned).values()) == self.pinned_counts


TestEditing = pytest.mark.slow(EditingMachine.TestCase)
TestEditing.settings = settings(max_examples=40, stateful_step_count=25)
