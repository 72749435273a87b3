"""The kernel's end of an `.mmtc` tab. `lab_extension/src/link.ts` is the browser's end."""

import threading
from collections import defaultdict
from collections.abc import Callable
from functools import cache
from pathlib import PurePath
from typing import Any, NamedTuple

from comm import get_comm_manager
from comm.base_comm import BaseComm

from mmtc_widgets.session import Scenario, Session, State
from mmtc_widgets.session.document import deserialize_state, serialize_state
from mmtc_widgets.session.errors import format_error
from mmtc_widgets.widgets.document_protocol import COMM_TARGET, BrowserMessage, KernelMessage
from mmtc_widgets.widgets.explorer import Explorer


class _FileSession(Session):
    """Passes other documents to `divert`, since autosave would write them over this file."""

    is_file_backed = True

    def __init__(self, state: State, divert: Callable[[State], bool]) -> None:
        super().__init__(state)
        self._divert = divert

    def load(self, state: State, label: str = "Open", *, clear_history: bool = False) -> None:
        if not self._divert(state):
            super().load(state, label, clear_history=clear_history)


class _PendingImport(NamedTuple):
    """A spreadsheet in the Open form, and the scenario that the server already read from it."""

    stem: str
    scenario: Scenario


class Document:
    """One file's Explorer, which outlives the browser pages that show it."""

    def __init__(self) -> None:
        self.explorer: Explorer | None = None
        self._lock = threading.RLock()
        self._pages: list[BaseComm] = []
        self._state: State | None = None
        self._text = ""
        self._pending_import: _PendingImport | None = None
        self._diverted_text: str | None = None
        # Hashes of the texts since the last save. A page that opens with one of them has missed
        # later edits; any other text means that the file was changed elsewhere.
        self._unsaved_hashes: set[int] = set()

    def connect(self, page: BaseComm) -> None:
        """Start handling a page's messages.

        Parameters
        ----------
        page : BaseComm
            The comm that the page has opened.
        """
        content = bytearray()

        def on_message(envelope: dict[str, Any]) -> None:
            message: BrowserMessage = envelope["content"]["data"]
            if message["type"] == "chunk":
                content[message["start"] :] = envelope["buffers"][0]
            else:
                received = bytes(content)
                content.clear()
                self._handle_message(page, message, received)

        page.on_msg(on_message)
        page.on_close(lambda _: self._remove_page(page))

    def _handle_message(self, page: BaseComm, message: BrowserMessage, content: bytes) -> None:
        match message["type"]:
            case "open" | "replace":
                self._open_text(page, content.decode(), force=message["type"] == "replace")
            case "saved":
                with self._lock:
                    if page in self._pages:
                        self._unsaved_hashes = {hash(content.decode()), hash(self._text)}
            case "import" if self.explorer:
                filename, state = message["filename"], self.explorer.session.state
                self._pending_import = _PendingImport(PurePath(filename).stem, state.scenario)
                self.explorer.open_file(filename, content)
            case "flush":
                self._publish_text()
                _send_message(page, {"type": "flushed"})

    def _open_text(self, page: BaseComm, text: str, *, force: bool) -> None:
        with self._lock:
            self._remove_page(page)
            try:
                is_known = hash(text) in self._unsaved_hashes and text != self._diverted_text
                if self.explorer is None or force or not is_known:
                    self.explorer = self._load_text(text)
                widget_id = self.explorer.widget.model_id
            except Exception as error:
                # The page stays out of `_pages`: later edits would overwrite the damaged file.
                _send_message(page, {"type": "error", "message": format_error(error)})
                return
            self._pages.append(page)
            _send_message(page, {"type": "ready", "widgetId": widget_id, "text": self._text})

    def _load_text(self, text: str) -> Explorer:
        state = deserialize_state(text)
        if self.explorer is None:
            explorer = Explorer(_FileSession(state, self._divert_state), fill=True)
            explorer.session.subscribe(self._publish_text)
        else:
            explorer, is_new_file = self.explorer, text == self._diverted_text
            # Undo must not bring the previous file's work into the new file.
            Session.load(explorer.session, state, clear_history=is_new_file)
            if is_new_file:
                self._unsaved_hashes.clear()
                while self._pages:
                    _send_message(self._pages.pop(), {"type": "detach"})
        self._state, self._text = explorer.session.state, text
        self._pending_import = self._diverted_text = None
        self._unsaved_hashes.add(hash(text))
        return explorer

    def _divert_state(self, other: State) -> bool:
        """Ask the page to put `other` in a new file, unless this file holds no work to lose."""
        with self._lock:
            assert self.explorer is not None
            state = self.explorer.session.state
            is_own_import = self._pending_import == (other.network.name, state.scenario)
            if not (state.pins or state.drafts) and (is_own_import or not state.network.studies):
                self._pending_import = None
                return False
            self._publish_text()  # The page saves this file before it moves.
            self._diverted_text = text = serialize_state(other)
            for page in self._pages[-1:]:
                _send_message(page, {"type": "move", "name": other.network.name, "text": text})
            return True

    def _publish_text(self, _: object = None) -> None:
        with self._lock:
            # Read from the session, since a subscriber's snapshot may predate a load.
            state = None if self.explorer is None else self.explorer.session.state
            if state is None or state == self._state:
                return
            self._state, self._text = state, serialize_state(state)
            self._unsaved_hashes.add(hash(self._text))
            for page in self._pages:
                _send_message(page, {"type": "text", "text": self._text})

    def _remove_page(self, page: BaseComm) -> None:
        with self._lock:
            if page in self._pages:
                self._pages.remove(page)


def _send_message(page: BaseComm, message: KernelMessage) -> None:
    page.send(dict(message))


@cache
def register_comm_target() -> dict[str, Document]:
    """Let the browser connect to this kernel's documents.

    Returns
    -------
    dict of str to Document
        The documents by Jupyter session ID. Files that share a kernel have separate Explorers.
    """
    documents: dict[str, Document] = defaultdict(Document)

    def on_open(page: BaseComm, envelope: dict[str, Any]) -> None:
        documents[envelope["content"]["data"]["sessionId"]].connect(page)

    get_comm_manager().register_target(COMM_TARGET, on_open)
    return documents
