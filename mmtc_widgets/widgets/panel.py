"""The base class of every panel, which works alone in a notebook or inside the Explorer."""

import threading
from collections import defaultdict
from operator import attrgetter
from typing import ClassVar, NamedTuple, cast
from weakref import WeakSet

from mmtc_widgets.model import Model, ModelError
from mmtc_widgets.network import Network
from mmtc_widgets.session import Job, Session, SessionSnapshot
from mmtc_widgets.session.errors import format_error
from mmtc_widgets.widgets.axis_history import AxisHistory
from mmtc_widgets.widgets.frame import Download, Drawing, Event, Size
from mmtc_widgets.widgets.ui import Ui
lazy from mmtc_widgets.results import Fit
lazy from mmtc_widgets.widgets.display import display_panel
lazy from mmtc_widgets.widgets.panel_widget import PanelWidget

_panels: WeakSet[Panel] = WeakSet()
_panels_lock = threading.Lock()  # panels are created on the main and the rendering threads


class _CachedDrawing(NamedTuple):
    drawing: Drawing
    snapshot: SessionSnapshot
    revision: tuple[int, int]


class Panel:
    """A widget that renders a session. Subclasses implement `render`.

    Parameters
    ----------
    source : Network, Session or Panel
        The data for a new session, or a session or panel to stay linked with.
    model : Model or str, optional
        A model or a preset's name, for a new session only.
    seed : int, optional
        The sampler's seed, for a new session only; by default 0.

    Attributes
    ----------
    identifier : str
        The prefix of the panel's control IDs and of its settings in `.mmtc` files, so it must
        never change. A subclass that declares none gets its class name.
    needs_fit : bool
        Whether `render` waits for the first draws, and is dimmed while they are out of date.
    streams : bool
        Whether the panel is rendered for each batch of draws, or only when the status changes.
    has_toolbar : bool
        Whether the panel shows the fit's status itself.
    max_width : int
        The greatest width in pixels when the panel is shown alone.
    size : Size
        The size to render at until the browser reports the actual one.
    fill : bool
        Whether the widget takes the height of the page.
    switches_models : bool
        Whether a control selects other models, whose samplers are then compiled in advance.
    """

    identifier: ClassVar[str] = "Panel"
    needs_fit: ClassVar[bool] = True
    streams: bool = True
    has_toolbar: ClassVar[bool] = False
    max_width: ClassVar[int] = 900
    size = Size()
    fill = False
    switches_models = False

    def __init_subclass__(cls) -> None:
        """Default `identifier` to the class name, so that a subclass has its own settings."""
        super().__init_subclass__()
        if "identifier" not in vars(cls):
            cls.identifier = cls.__name__

    def __init__(
        self,
        source: Network | Session | Panel,
        model: Model | str | None = None,
        *,
        seed: int | None = None,
    ) -> None:
        if isinstance(source, Session | Panel):
            if model is not None or seed is not None:
                raise TypeError("A shared session has its model and seed; set them on it instead.")
            self.session: Session = source.session if isinstance(source, Panel) else source
        else:
            self.session = Session(source, model, seed=seed or 0)
        self.jobs: dict[str, Job] = {}
        self.axis_histories: defaultdict[str, AxisHistory] = defaultdict(AxisHistory)
        self.widgets: list[PanelWidget] = []
        self._children: dict[type[Panel], Panel] = {}
        self._error: str | None = None
        self._error_reset_count = 0
        self._revision = 0
        self._cached_drawing: _CachedDrawing | None = None
        with _panels_lock:
            _panels.add(self)

    def render(self, ui: Ui, snapshot: SessionSnapshot, /) -> None:
        """Draw the panel. An exception raised here, or in a control's callback, is shown.

        Parameters
        ----------
        ui : Ui
            The builder to which content and controls are added.
        snapshot : SessionSnapshot
            The state and its fit.
        """
        raise NotImplementedError

    @property
    def name(self) -> str:
        """The panel's identifier."""
        return self.identifier

    @property
    def network(self) -> Network:
        """The network with the edits made on screen. Assigning to it is an edit too."""
        return self.session.network

    @network.setter
    def network(self, network: Network) -> None:
        self.session.network = network

    @property
    def model(self) -> Model:
        """The model with the edits made on screen. Assigning to it is an edit too."""
        return self.session.model

    @model.setter
    def model(self, model: Model | str) -> None:
        self.session.model = model

    @property
    def fit(self) -> Fit:
        """The finished fit of what is on screen. Blocks until sampling ends."""
        return self.session.fit

    @property
    def widget(self) -> PanelWidget:
        """The panel as an ipywidget, to place in a box or a tab of your own."""
        return self.widgets[-1] if self.widgets else self._create_widget()

    def get_child[P: Panel](self, panel_class: type[P]) -> P:
        """Return a panel on the same session, to pass to `ui.panel`.

        Parameters
        ----------
        panel_class : type
            The child's class. A panel and all its descendants share one instance of each.
        """
        if panel_class not in self._children:
            self._children[panel_class] = panel_class(self.session)
            self._children[panel_class]._children = self._children
        return cast(P, self._children[panel_class])

    def find_linked_panels(self) -> list[Panel]:
        """Return every panel on this session, in any widget."""
        with _panels_lock:
            return [panel for panel in _panels if panel.session is self.session]

    @property
    def last_size(self) -> Size | None:
        """The size at which the panel was last rendered; None if it has not been."""
        cached = self._cached_drawing
        return cached.drawing.size if cached else None

    def refresh(self) -> None:
        """Schedule a new rendering, after a change to something other than the session."""
        self._revision += 1
        self.session.notify()

    def show_error(self, message: str | None) -> None:
        """Show an error at the top of the panel, until its next event, a Reset or an Open.

        Parameters
        ----------
        message : str or None
            The text. None clears the error.
        """
        self._error, self._error_reset_count = message, self.session.reset_count
        self.refresh()

    def close(self) -> None:
        """Close the panel's widgets and stop its work."""
        for widget in list(self.widgets):
            widget.close()
        self.cancel_jobs()

    def cancel_jobs(self) -> None:
        """Cancel the jobs of this panel and its children, and drop their cached drawings."""
        for panel in (self, *self._children.values()):
            for job in list(panel.jobs.values()):
                job.cancel()
            panel._cached_drawing = None

    def draw(self, snapshot: SessionSnapshot | None = None, size: Size | None = None) -> Drawing:
        """Render the panel, or return the last drawing if nothing that it shows has changed.

        Parameters
        ----------
        snapshot : SessionSnapshot, optional
            The snapshot to render; by default the session's current one.
        size : Size, optional
            The available space; by default 640 × 480 pixels.

        Returns
        -------
        Drawing
        """
        snapshot, size = snapshot or self.session.snapshot, size or Size()
        revision, cached = (self._revision, self.session.reset_count), self._cached_drawing
        if cached and cached.revision == revision and self._can_reuse(cached, snapshot, size):
            return cached.drawing
        ui = Ui(self, snapshot, size)
        shows_draws = self.needs_fit and snapshot.latest_posterior is not None
        with ui.box("panel", "", name=self.identifier, fitted=shows_draws):
            if self._error and self._error_reset_count == self.session.reset_count:
                with ui.box("alert", "alert"):
                    ui.note(self._error, "error")
                    ui.button("dismiss", "Dismiss", lambda: None, help="Hide this message.")
            if self.needs_fit and snapshot.latest_posterior is None:
                text = "Nothing to show." if snapshot.finished else "Waiting for the first draws…"
                ui.text(text, muted=True)
            else:
                try:
                    self.render(ui, snapshot)
                except Exception as error:
                    is_expected = isinstance(error, ValueError)
                    ui.note(format_error(error), "warning" if is_expected else "error")
        self._cached_drawing = _CachedDrawing(ui.drawing, snapshot, revision)
        return ui.drawing

    def handle_event(self, drawing: Drawing, control_id: str, event: Event) -> Download | None:
        """Run a control's handler, and show any error in the panel that owns the control.

        Parameters
        ----------
        drawing : Drawing
            The drawing that the user acted on.
        control_id : str
            A key of `drawing.handlers`.
        event : Event
            The value that the control sent.

        Returns
        -------
        Download or None
            The file to send, if the control offers one.
        """
        owner, handler = drawing.handlers[control_id]
        message = None
        try:
            return handler(event)
        except ModelError as error:
            self.session.set_model_error(format_error(error))
        except Exception as error:
            message = format_error(error)
        finally:
            owner.show_error(message)
        return None

    def _can_reuse(self, cached: _CachedDrawing, new: SessionSnapshot, size: Size) -> bool:
        drawing, old = cached.drawing, cached.snapshot
        if drawing.has_child_panels or drawing.size != size or new.state.view != old.state.view:
            return False
        for request, progress in drawing.fits.items():
            if self.session.get_progress(request) is not progress:
                return False
        if self.needs_fit and self.streams:
            if new.pinned_fits != old.pinned_fits:
                return False
        elif new.pins_finished != old.pins_finished:
            return False
        same_draws = new.latest_posterior is old.latest_posterior
        if self.needs_fit and same_draws and not new.current and not new.finished:
            # Rendering stale draws again would take CPU time from the sampler.
            return new.state.pins == old.state.pins
        get_status = attrgetter("phase", "finished", "dragging")
        same_status = get_status(new) == get_status(old)
        return new.state is old.state and same_status and (same_draws or not self.streams)

    def _create_widget(self, screenshot_id: str = "") -> PanelWidget:
        widget = PanelWidget(self, on_close=self._remove_widget, screenshot_id=screenshot_id)
        self.widgets.append(widget)
        return widget

    def _remove_widget(self, widget: PanelWidget) -> None:
        self.widgets.remove(widget)
        if not self.widgets:
            self.cancel_jobs()

    def _ipython_display_(self) -> None:
        display_panel(self, self._create_widget)
