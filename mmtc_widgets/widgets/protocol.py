"""The messages between a panel's widget and the browser. `frontend/protocol.ts` mirrors them.

The kernel publishes each `Frame` as one JSON trait. The browser sends actions as custom messages,
because changes of a trait are merged while the kernel is busy.
"""

from typing import Any, Literal, NotRequired, TypedDict

from mmtc_widgets.session.snapshot import Phase

Node = dict[str, Any]
"""One element of a frame. `frontend/node-types.ts` lists the fields of each `type`."""


class Frame(TypedDict):
    """The content of a widget. It is sent with a `revision` that increases with each frame."""

    lastEventId: int
    phase: Phase
    current: bool
    finished: bool
    nodes: list[Node]


class AppRequest(TypedDict):
    """Requests the front end's JavaScript bundle, once per page."""

    type: Literal["app-request"]


class SizeMessage(TypedDict):
    """Reports the widget's size in pixels."""

    type: Literal["size"]
    width: int
    height: NotRequired[int]


class GestureEndMessage(TypedDict):
    """Ends a drag, whose edits form one undo step."""

    type: Literal["gesture-end"]


class ChunkMessage(TypedDict):
    """Carries, in its buffer, the bytes from offset `start` of the next message's content."""

    type: Literal["chunk"]
    start: int


class ScreenshotMessage(TypedDict):
    """Carries, in its buffer, a PNG of the widget that is `width` CSS pixels wide."""

    type: Literal["screenshot"]
    width: int


class EventMessage(TypedDict):
    """Reports the use of a control. `eventId` increases with each event."""

    type: Literal["event"]
    controlId: str
    value: NotRequired[Any]
    eventId: int
    viewId: float


class AppReply(TypedDict):
    """Carries the JavaScript bundle in its buffer."""

    type: Literal["app"]


class DownloadMessage(TypedDict):
    """Carries a file in its buffer, for the view that requested it."""

    type: Literal["download"]
    filename: str
    viewId: float


BrowserMessage = (
    AppRequest | SizeMessage | GestureEndMessage | ChunkMessage | ScreenshotMessage | EventMessage
)
KernelMessage = AppReply | DownloadMessage
