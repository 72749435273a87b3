"""The messages of an `.mmtc` tab's comm. `lab_extension/src/protocol.ts` mirrors them.

The browser owns the file, and the kernel owns the Explorer. A file's content travels to the kernel
in `ChunkMessage`s that precede the message that uses it.
"""

from typing import Literal, TypedDict

from mmtc_widgets.widgets.protocol import ChunkMessage

COMM_TARGET = "mmtc.document"


class OpenMessage(TypedDict):
    """Starts a connection. Its content is the file's text."""

    type: Literal["open"]


class ReplaceMessage(TypedDict):
    """Reports that the text changed outside the Explorer. Its content is the new text."""

    type: Literal["replace"]


class SavedMessage(TypedDict):
    """Reports a save. Its content is the saved text."""

    type: Literal["saved"]


class ImportMessage(TypedDict):
    """Opens a spreadsheet in the Open form. Its content is the spreadsheet."""

    type: Literal["import"]
    filename: str


class FlushMessage(TypedDict):
    """Requests any unsent edits, followed by a `FlushedMessage`."""

    type: Literal["flush"]


class ReadyMessage(TypedDict):
    """Answers "open" or "replace" with the Explorer's widget and the current text."""

    type: Literal["ready"]
    widgetId: str
    text: str


class ErrorMessage(TypedDict):
    """Answers "open" or "replace" when the text is not a valid document."""

    type: Literal["error"]
    message: str


class TextMessage(TypedDict):
    """Carries the document's text after an edit."""

    type: Literal["text"]
    text: str


class MoveMessage(TypedDict):
    """Asks the page to save its file and continue in a new file that holds `text`."""

    type: Literal["move"]
    name: str
    text: str


class DetachMessage(TypedDict):
    """Tells a page that another page has moved the Explorer to a new file."""

    type: Literal["detach"]


class FlushedMessage(TypedDict):
    """Answers a `FlushMessage`."""

    type: Literal["flushed"]


BrowserMessage = (
    ChunkMessage | OpenMessage | ReplaceMessage | SavedMessage | ImportMessage | FlushMessage
)
KernelMessage = (
    ReadyMessage | ErrorMessage | TextMessage | MoveMessage | DetachMessage | FlushedMessage
)
