"""The drawing that the methods of `Ui` append nodes and event handlers to."""

from collections.abc import Callable
from typing import Any

from mmtc_widgets.network.messages import Message
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.session.errors import format_for_screen
from mmtc_widgets.widgets.frame import Download, Drawable, Drawing, Event, Size
from mmtc_widgets.widgets.protocol import Node


class UiBase:
    """The state of one rendering.

    Parameters
    ----------
    panel : Panel
        The panel that is rendered.
    live : SessionSnapshot
        The state and its fit.
    size : Size
        The available width and height in pixels.
    """

    def __init__(self, panel: Drawable, live: SessionSnapshot, size: Size) -> None:
        self.width, self.height = size
        self.drawing = Drawing(size)
        self._panel = panel
        self._snapshot = live
        self._download_count = 0
        self._nodes = self.drawing.nodes

    def _register_downloads(self, content_name: str, **formats: Callable[[], bytes | str]) -> Node:
        """Register a chart's or a table's corner buttons, and return their node."""
        self._download_count += 1
        key, stem = (
            f"save-{self._download_count}",
            f"{self._panel.identifier.lower()}-{content_name}",
        )
        self._register_handler(
            key, lambda event: Download(f"{stem}.{event.value}", formats[event.value])
        )
        return {"id": self.get_node_id(key), "formats": list(formats)}

    def _add_node(self, type: str, key: str | None = None, /, **props: Any) -> None:
        node = {"type": type, **props}
        for name, value in props.items():
            if isinstance(value, Message):
                node[name] = format_for_screen(value, self._snapshot.network.labels)
        if key is not None:
            node["id"] = self.get_node_id(key)
        self._nodes.append(node)

    def _register_handler(self, key: str, handler: Callable[[Event], Download | None]) -> None:
        self.drawing.handlers[self.get_node_id(key)] = (self._panel, handler)

    def get_node_id(self, key: str) -> str:
        """Return the ID under which the browser sends a control's events.

        Parameters
        ----------
        key : str
            Identifies the control within its panel.
        """
        return f"{self._panel.identifier}.{key.lstrip('/')}"
