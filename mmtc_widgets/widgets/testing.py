"""Drives a panel without a browser."""

from typing import Any

from mmtc_widgets.widgets.frame import Event
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.protocol import Node


class Driver:
    """Simulates the user of a panel whose session was created with `background=False`.

    Parameters
    ----------
    panel : Panel
        The panel to drive.
    sample : bool
        Subscribe to the session, so that every edit is fitted before it returns.
    """

    def __init__(self, panel: Panel, *, sample: bool = True) -> None:
        self.panel = panel
        if sample:
            panel.session.subscribe(self._request_fits)

    def nodes(self, type: str) -> list[Node]:
        """Return the rendered nodes of one type.

        Parameters
        ----------
        type : str
            A node type, such as "table", "chart", "note" or "slider".
        """
        return [node for node in self.panel.draw().list_nodes() if node["type"] == type]

    @property
    def text(self) -> str:
        """The text of every heading, paragraph and note, one per line."""
        return "\n".join(node["text"] for node in self.panel.draw().list_nodes() if "text" in node)

    def use(self, key: str, value: Any = None, content: bytes = b"") -> bytes | str | None:
        """Click a button or set a control.

        Parameters
        ----------
        key : str
            The control's key, prefixed with its panel's identifier and a dot if it is ambiguous.
        value : JSON value, optional
            The new value. A select takes an option's label, and an upload the file's name.
        content : bytes
            The content of an uploaded file.

        Returns
        -------
        bytes, str or None
            The content of the download, if the control offers one.
        """
        drawing = self.panel.draw()
        matches = [each for each in drawing.handlers if key in (each, each.partition(".")[2])]
        if len(matches) != 1:
            raise KeyError(
                f"key={key!r} matches {len(matches)} of the controls {list(drawing.handlers)}."
            )
        download = self.panel.handle_event(drawing, matches[0], Event(value, content))
        return download.create_content() if download else None

    def _request_fits(self, _: object) -> None:
        self.panel.session.set_extra_requests(self._request_fits, list(self.panel.draw().fits))
