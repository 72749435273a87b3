"""The ipywidget that sends a panel's frames to the browser and receives its events."""

import json
import threading
from collections.abc import Callable, Sequence
from pathlib import Path

import anywidget
import traitlets

from mmtc_widgets.charts.base import THEMES, preload_altair
from mmtc_widgets.network import limits
from mmtc_widgets.session import Job, document
from mmtc_widgets.session.compiler import has_spare_memory
from mmtc_widgets.widgets.frame import Download, Drawable, Drawing, Event, Size
from mmtc_widgets.widgets.protocol import BrowserMessage, EventMessage, Frame, KernelMessage
from mmtc_widgets.widgets.status import draw_with_status

_STATIC_DIRECTORY = Path(__file__).with_name("static")


class PanelWidget(anywidget.AnyWidget):
    """One display of a panel. `protocol.py` describes its messages.

    Parameters
    ----------
    panel : Panel
        The panel to show.
    on_close : callable
        Receives this widget when it closes.
    screenshot_id : str
        The CSS class of the output that replaces this widget in a saved notebook. If it is
        empty, the browser takes no screenshots.
    """

    _esm = (_STATIC_DIRECTORY / "loader.js").read_text(encoding="utf-8")

    frame = traitlets.Unicode().tag(sync=True)
    # Quoted: traitlets evaluates annotations, and its Dict is generic only for type checkers.
    parts: "traitlets.Dict[str, str]" = traitlets.Dict().tag(sync=True)  # noqa: UP037
    themes = traitlets.Dict(THEMES).tag(sync=True)
    fill = traitlets.Bool().tag(sync=True)
    screenshot_id = traitlets.Unicode().tag(sync=True)
    max_table_bytes = traitlets.Int(limits.MAX_BYTES).tag(sync=True)
    max_document_bytes = traitlets.Int(document.MAX_BYTES).tag(sync=True)

    def __init__(
        self, panel: Drawable, *, on_close: Callable[[PanelWidget], None], screenshot_id: str = ""
    ) -> None:
        self._panel: Drawable | None = panel
        self._on_close = on_close
        self._lock = threading.RLock()
        self._size = panel.size
        self._is_in_browser = False
        self._last_event_id = 0
        self._revision = 0
        self._frame_json = ""
        self._upload = bytearray()
        self.drawing = Drawing(self._size)
        self.on_screenshot: Callable[[bytes, int], None] | None = None
        super().__init__(fill=panel.fill, screenshot_id=screenshot_id)
        self.on_msg(self._handle_message)
        self._publish_frame()
        panel.session.subscribe(self._publish_frame)

    def __repr__(self) -> str:
        """Return the text that front ends without widgets show."""
        return f"<{self._panel.identifier if self._panel else 'Closed'} widget>"

    def close(self) -> None:
        """Unsubscribe from the session and close the comm."""
        with self._lock:
            panel, self._panel = self._panel, None
            self.drawing, self.on_screenshot = Drawing(self._size), None
        if panel:
            panel.session.unsubscribe(self._publish_frame)
            self._on_close(self)
            del self._on_close  # a bound method, which would keep the session alive
            self.layout.close()
        super().close()

    def _publish_frame(self, _: object = None) -> None:
        with self._lock:
            panel = self._panel
            if panel is None:
                return
            last_event_id = self._last_event_id  # read first: the snapshot then includes that event
            snapshot = panel.session.snapshot
            self.drawing = drawing = draw_with_status(panel, snapshot, self._size)
            frame = Frame(
                lastEventId=last_event_id,
                phase=snapshot.phase,
                current=snapshot.current,
                finished=snapshot.finished,
                nodes=drawing.nodes,
            )
            frame_json = json.dumps(frame)
            if frame_json != self._frame_json:
                self._frame_json = frame_json
                self._revision += 1
                if not drawing.parts.keys() <= self.parts.keys():
                    self.parts = dict(drawing.parts)
                self.frame = f'{{"revision": {self._revision}, {frame_json[1:]}'
        panel.session.set_extra_requests(self._publish_frame, list(drawing.fits))
        if self._is_in_browser and snapshot.finished and snapshot.current:
            if has_spare_memory():
                preload_altair()
            panel.session.refine_fit()
            if panel.switches_models:
                panel.session.precompile_models()

    def _handle_message(
        self, _: object, message: BrowserMessage, buffers: Sequence[memoryview]
    ) -> None:
        panel = self._panel
        if panel is None:
            return
        match message["type"]:
            case "app-request":
                self._send_message({"type": "app"}, (_STATIC_DIRECTORY / "app.js").read_bytes())
            case "size":
                self._size = Size(message["width"], message.get("height") or self._size.height)
                self._is_in_browser = True
                panel.session.notify()
            case "gesture-end":
                panel.session.end_gesture()
            case "chunk":
                self._upload[message["start"] :] = buffers[0]
            case "screenshot" if self.on_screenshot:
                self.on_screenshot(bytes(buffers[0]), int(message["width"]))
            case "event":
                self._dispatch_event(panel, message)

    def _dispatch_event(self, panel: Drawable, message: EventMessage) -> None:
        event = Event(message.get("value"), bytes(self._upload))
        self._upload.clear()
        drawing, control_id = self.drawing, message["controlId"]
        with self._lock:  # so that the event is rendered once, and not also while it is handled
            # A control can leave the drawing while its last event is in transit.
            if control_id in drawing.handlers:
                owner, _ = drawing.handlers[control_id]
                if download := panel.handle_event(drawing, control_id, event):
                    self._send_download(owner, download, message["viewId"])
            self._last_event_id = message["eventId"]
        panel.session.notify()

    def _send_download(self, owner: Drawable, download: Download, view_id: float) -> None:
        def create_and_send(_: Job) -> None:
            content = download.create_content()
            self._send_message(
                {"type": "download", "filename": download.filename, "viewId": view_id},
                content.encode() if isinstance(content, str) else content,
            )

        job: Job = Job(create_and_send, None, lambda: owner.show_error(job.error))
        owner.session.submit_job(job, quick=True)

    def _send_message(self, message: KernelMessage, buffer: bytes) -> None:
        self.send(message, [buffer])
