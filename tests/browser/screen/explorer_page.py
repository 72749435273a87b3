"""An Explorer in the plain page: its views, their controls and their findings."""

from contextlib import contextmanager
from typing import NamedTuple
from unittest import mock

import mmtc_widgets as mw
from mmtc_widgets.session import Session
from mmtc_widgets.widgets.frame import Drawing, Event
from tests.browser.screen.plain_page import find_faults

PRESET = "achana-2b"


class Control(NamedTuple):
    """A control's node, and the drawing that holds its handler."""

    node: dict
    drawing: Drawing


class ExplorerPage:
    """Works one Explorer. Changes reach the browser at the next `plain_page.synchronize()`."""

    def __init__(self, plain_page, explorer):
        self.plain_page = plain_page
        self.explorer = explorer

    def open_view(self, view):
        """Show a view, by identifier."""
        with self.batch_changes():
            self.explorer.open_view(view)

    def list_controls(self, view=None):
        """Return the controls on screen, or those inside one view."""
        drawing = self.explorer.widget.drawing
        nodes = drawing.list_nodes()
        if view:
            panel = next(node for node in nodes if node.get("name") == view)
            nodes = Drawing(drawing.size, [panel]).list_nodes()
        return [Control(node, drawing) for node in nodes if node.get("id") in drawing.handlers]

    def find_control(self, key):
        """Return the last control on screen with this ID, key or label."""
        controls = {control.node["id"]: control for control in self.list_controls()}
        for control_id, control in reversed(controls.items()):
            if key in (control_id, control_id.partition(".")[2], control.node.get("label")):
                return control
        raise KeyError(f"key={key!r} matches none of the controls {list(controls)}.")

    def set_control(self, control, value=None):
        """Send a control's event, as the browser would."""
        with self.batch_changes():
            self.explorer.handle_event(control.drawing, control.node["id"], Event(value))

    @contextmanager
    def batch_changes(self):
        """Render once at the end, as a background session does, and not after each change."""
        with self.suppress_rendering():
            yield
        self.explorer.session.notify()

    def suppress_rendering(self):
        """Return a context whose changes are rendered only with the next change after it."""
        return mock.patch.object(self.explorer.session, "notify")

    def find_faults(self, **options):
        """Return the findings on screen. `options` are those of `plain_page.find_faults`."""
        return find_faults(self.plain_page.page, self.explorer.network, **options)

    def take_screenshot(self, path):
        """Save a PNG of the tab's area."""
        page = self.plain_page.page
        area = page.locator("main:not(:has(:fullscreen)), :fullscreen").bounding_box()
        page.screenshot(path=path, clip=area, style="html { clip-path: none !important }")


@contextmanager
def open_explorer(plain_page, network, model=PRESET, views=(), display=None):
    """Yield an `ExplorerPage` that shows `views` on `display`, once the fit has finished."""
    plain_page.clear(display)
    explorer = mw.Explorer(Session(network, model, background=False), fill=True)
    explorer.switches_models = False  # or it would compile the samplers of other presets
    explorer.size = plain_page.widget_size or explorer.size  # saves a rendering at another size
    page = ExplorerPage(plain_page, explorer)
    try:
        for view in views:
            page.open_view(view)
        plain_page.mount_widget(explorer.widget)
        yield page
    finally:
        explorer.close()
