"""The kernel's end of an `.mmtc` tab, with fake pages in place of the browser."""

from dataclasses import replace

import pytest

import mmtc_widgets as mw
from mmtc_widgets.session import State
from mmtc_widgets.session.document import deserialize_state, serialize_state
from mmtc_widgets.widgets.document import Document

# All studies are switched off, so nothing is sampled.
NET = mw.datasets.poison().switch_off(mw.datasets.poison().studies)
STATE = State(NET, mw.Model.preset("achana-2b"))
TEXT = serialize_state(STATE)
OTHER = mw.Network().add_treatment("Placebo").with_name("Other")


class FakePage:
    """Implements the comm's interface, and records the kernel's messages in `received`."""

    def __init__(self, document, text):
        self.received = []
        document.connect(self)
        self.post("open", text)

    def on_msg(self, handler):
        self._handler = handler

    def on_close(self, _):
        pass

    def send(self, message):
        self.received.append(message)

    def post(self, message_type, text="", **fields):
        content = text.encode()
        for start in range(0, len(content), 1000):
            chunk = {"type": "chunk", "start": start}
            self._handler({"content": {"data": chunk}, "buffers": [content[start : start + 1000]]})
        self._handler({"content": {"data": {"type": message_type, **fields}}})

    def list_messages(self, message_type):
        self.post("flush")
        return [message for message in self.received if message["type"] == message_type]


@pytest.fixture
def document():
    document = Document()
    yield document
    document.explorer.close()


def edit_seed(document, page, seed):
    """Edit the document in the kernel, and return the text that `page` receives."""
    document.explorer.session.edit("Seed", seed=seed)
    return page.list_messages("text")[-1]["text"]


def test_opening_does_not_rewrite_the_file(document):
    reformatted = TEXT.replace("\n", "\n\n")
    assert FakePage(document, reformatted).received[0]["text"] == reformatted


def test_a_reloaded_page_gets_the_unsaved_edits_and_the_same_explorer(document):
    first = FakePage(document, TEXT)
    edited = edit_seed(document, first, 7)
    assert deserialize_state(edited).seed == 7
    assert FakePage(document, TEXT).received == [{**first.received[0], "text": edited}]


def test_a_file_reverted_on_disk_replaces_the_state_and_can_be_undone(document):
    page = FakePage(document, TEXT)
    page.post("saved", edit_seed(document, page, 7))
    assert FakePage(document, TEXT).received[0]["text"] == TEXT
    document.explorer.session.undo()
    assert document.explorer.session.state.seed == 7


def test_a_page_whose_file_is_damaged_is_sent_no_edits(document):
    valid = FakePage(document, TEXT)
    damaged = FakePage(document, TEXT[:40])
    edit_seed(document, valid, 7)
    assert [message["type"] for message in damaged.received] == ["error"]


@pytest.mark.parametrize("message_type", ["replace", "open"])
def test_undo_and_reset_in_a_new_file_never_reach_the_previous_file(document, message_type):
    page = FakePage(document, TEXT)
    session = document.explorer.session
    session.edit("Seed", seed=7)
    session.open_network(OTHER)
    last_text, move = page.received[-2:]
    assert deserialize_state(last_text["text"]) == replace(STATE, seed=7)

    page.post(message_type, move["text"])
    session.network = OTHER.add_treatment("Drug")
    for _ in range(3):
        session.undo()
    assert (session.network, session.undo_label) == (OTHER, None)
    session.redo()
    session.reset()
    assert session.network == OTHER


def test_a_second_page_on_the_previous_file_is_sent_nothing_of_the_new_one(document):
    first, second = FakePage(document, TEXT), FakePage(document, TEXT)
    document.explorer.session.open_network(OTHER)
    second.post("replace", second.received[-1]["text"])
    edit_seed(document, second, 7)
    assert [message["type"] for message in first.received] == ["ready", "detach"]


@pytest.mark.parametrize(("drafts", "move_count"), [({}, 0), ({"columns": ["year"]}, 1)])
def test_an_empty_file_receives_opened_data_unless_it_has_drafts(document, drafts, move_count):
    page = FakePage(document, serialize_state(State(mw.Network(), mw.Model(), drafts=drafts)))
    document.explorer.session.open_network(OTHER)
    assert len(page.list_messages("move")) == move_count


@pytest.mark.parametrize(("name", "move_count"), [("trials", 0), ("An example", 1)])
def test_a_spreadsheets_copy_is_replaced_only_by_that_spreadsheet(document, name, move_count):
    page = FakePage(document, TEXT)
    page.post("import", mw.datasets.poison().to_frame().to_csv(index=False), filename="trials.csv")
    document.explorer.session.open_network(OTHER.with_name(name))
    assert len(page.list_messages("move")) == move_count
