"""The result of rendering a panel, and the interface through which a panel is rendered."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple, Protocol

from mmtc_widgets.session import Job, Session, SessionSnapshot
from mmtc_widgets.session.fit_request import FitProgress, FitRequest
from mmtc_widgets.widgets.axis_history import AxisHistory
from mmtc_widgets.widgets.protocol import Node

if TYPE_CHECKING:
    from mmtc_widgets.charts.base import Chart
    from mmtc_widgets.tables.result import ShownResult

STACKED_LAYOUT_MAX_WIDTH = 540
"""The width in pixels up to which style.css puts one pane above the other."""


class Size(NamedTuple):
    """The space available to a panel, in pixels."""

    width: int = 640
    height: int = 480


class Event(NamedTuple):
    """The value that a control sent, and for an upload the file's content."""

    value: Any
    content: bytes = b""


class Download(NamedTuple):
    """A file to send to the browser. `create_content` runs in the background."""

    filename: str
    create_content: Callable[[], bytes | str]


class Drawable(Protocol):
    """The members of `Panel` that `Ui`, drawings and widgets use. `Panel` documents them."""

    identifier: ClassVar[str]
    needs_fit: ClassVar[bool]
    has_toolbar: ClassVar[bool]
    max_width: ClassVar[int]
    session: Session
    jobs: dict[str, Job]
    axis_histories: defaultdict[str, AxisHistory]
    size: Size
    fill: bool
    switches_models: bool

    def draw(self, snapshot: SessionSnapshot | None = None, size: Size | None = None) -> Drawing:
        """Render the panel.

        Parameters
        ----------
        snapshot, size
            As for `Panel.draw`.
        """

    def refresh(self) -> None:
        """Schedule a new rendering."""

    def show_error(self, message: str | None) -> None:
        """Show an error.

        Parameters
        ----------
        message : str or None
            The text. None clears the error.
        """

    def handle_event(self, drawing: Drawing, control_id: str, event: Event) -> Download | None:
        """Run a control's handler.

        Parameters
        ----------
        drawing, control_id, event
            As for `Panel.handle_event`.
        """


@dataclass
class Drawing:
    """One rendering of a panel and of the panels inside it.

    Parameters
    ----------
    size : Size
        The space for which it was rendered.
    nodes : list of Node
        The top-level elements.
    handlers : dict
        The owning panel and the callback of each control, by control ID.
    parts : dict of str to str
        Large JSON values by hash, which are sent to the browser only when they change.
    fits : dict of FitRequest to FitProgress
        The additional fits that were requested, with the progress that was drawn.
    fallback_charts : dict
        For each TypeScript view, by node ID, a chart that replaces it when there is no browser.
    results : list of ShownResult
        The results on screen, in reading order, for Export.
    has_child_panels : bool
        Whether another panel's drawing is included.
    """

    size: Size
    nodes: list[Node] = field(default_factory=list)
    handlers: dict[str, tuple[Drawable, Callable[[Event], Download | None]]] = field(
        default_factory=dict
    )
    parts: dict[str, str] = field(default_factory=dict)
    fits: dict[FitRequest, FitProgress] = field(default_factory=dict)
    fallback_charts: dict[str, Callable[[], Chart]] = field(default_factory=dict)
    results: list[ShownResult] = field(default_factory=list)
    has_child_panels: bool = False

    def add_part(self, value: object) -> str:
        """Store a large value in `parts`, and return its key.

        Parameters
        ----------
        value : JSON value
            A chart's spec or a view's props, without NaN.
        """
        text = json.dumps(value, allow_nan=False, separators=(",", ":"))
        key = hashlib.blake2b(text.encode(), digest_size=8).hexdigest()
        self.parts[key] = text
        return key

    def include_drawing(self, siblings: list[Node], other: Drawing) -> None:
        """Merge a child panel's drawing into this one.

        Parameters
        ----------
        siblings : list of Node
            The list, within this drawing, to which the child's nodes are appended.
        other : Drawing
            The child's drawing.
        """
        siblings.extend(other.nodes)
        self.handlers |= other.handlers
        self.parts |= other.parts
        self.fits |= other.fits
        self.fallback_charts |= other.fallback_charts
        self.results += other.results
        self.has_child_panels = True

    def list_nodes(self) -> list[Node]:
        """Return every node, in depth-first order."""
        visited: list[Node] = []
        stack = self.nodes[::-1]
        while stack:
            visited.append(stack.pop())
            stack.extend(visited[-1].get("children", [])[::-1])
        return visited
