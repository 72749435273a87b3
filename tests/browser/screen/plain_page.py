"""A real widget in a page without Jupyter. Its kernel is this process, and nothing is served."""

import itertools
import json
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from jupyterlab.commands import get_app_dir

import mmtc_widgets.widgets
from tests.browser.screen.networks import list_display_names, list_treatment_codes

SIZES = ((1024, 768), (1366, 768), (1920, 1080))
THEMES = ("light", "dark")
_ORIGIN = "http://127.0.0.1"
_DIRECTORY = Path(__file__).parent
_WIDGETS_DIRECTORY = Path(mmtc_widgets.widgets.__file__).parent
_THEMES_DIRECTORY = Path(get_app_dir(), "themes/@jupyterlab")
_AXE_PATH = _WIDGETS_DIRECTORY / "frontend/node_modules/axe-core/axe.min.js"
_CHECKS_PATH = _DIRECTORY / "checks.js"
_FILES = {
    "/": _DIRECTORY / "page.html",
    "/host.js": _DIRECTORY / "host.js",
    "/app.js": _WIDGETS_DIRECTORY / "static/app.js",
    **{f"/{name}.css": _THEMES_DIRECTORY / f"theme-{name}-extension/index.css" for name in THEMES},
}
_MAX_EXCHANGE_COUNT = 10
_MAX_DETAIL_COUNT = 4


class Display(NamedTuple):
    """The size of the browser's window, and one of `THEMES`."""

    width: int
    height: int
    theme: str

    def __str__(self):
        return f"{self.width}x{self.height}-{self.theme}"


class Finding(NamedTuple):
    """A fault on screen: its detector, the panel or region that holds it, and a description."""

    kind: str
    panel: str
    detail: str


def format_findings(findings):
    """Return a line for each kind of finding in each panel, with the first few details."""
    lines = []
    for (kind, panel), group in itertools.groupby(sorted(findings), lambda finding: finding[:2]):
        details = [finding.detail for finding in group]
        count = f" ({len(details)})" if len(details) > _MAX_DETAIL_COUNT else ""
        lines.append(f"{kind} in {panel}{count}: {'; '.join(details[:_MAX_DETAIL_COUNT])}")
    return lines


def install_checks(page):
    """Add the detectors to every document that a Playwright page loads from now on."""
    page.add_init_script(path=_CHECKS_PATH)


def find_faults(page, network, *, scope=".mmtc", with_axe=False):
    """Return the findings on a page's Explorer.

    Parameters
    ----------
    page : playwright.sync_api.Page
        A page that `install_checks` has prepared.
    network : Network
        The data on screen. Its names may be shortened while they stay distinct.
    scope : str
        The CSS selector of the element to check.
    with_axe : bool
        Whether to add the serious and critical violations that axe-core finds.
    """
    if with_axe and not page.evaluate("'axe' in window"):
        page.add_script_tag(path=_AXE_PATH)
    options = {
        "names": list_display_names(network),
        "codes": list_treatment_codes(network),
        "scope": scope,
        "withAxe": with_axe,
    }
    return [Finding(*each) for each in page.evaluate("options => findFaults(options)", options)]


class PlainPage:
    """Shows one widget at a time in a Playwright page, with JupyterLab's geometry and themes."""

    def __init__(self, page):
        self.page = page
        self.widget = None
        self._widget_sizes = {}
        self._sent_traits = {}
        self._theme = THEMES[0]
        install_checks(page)
        page.route(
            f"{_ORIGIN}/**",
            lambda route: route.fulfill(path=_FILES[urlsplit(route.request.url).path]),
        )
        page.goto(f"{_ORIGIN}/")

    @property
    def widget_size(self):
        """The size of the last widget in a window of the current width, or None."""
        return self._widget_sizes.get(self.page.viewport_size["width"])

    def clear(self, display=None):
        """Remove the widget, and then change to any `display`, which now renders nothing."""
        self.page.evaluate("host.unmountWidget()")
        if display:
            self._apply_display(display)
            self.page.evaluate("theme => host.setTheme(theme)", self._theme)

    def mount_widget(self, widget):
        """Show a `PanelWidget` whose session has `background=False`, on a cleared page."""
        self.widget, self._sent_traits = widget, {}
        self.page.evaluate("json => host.mountWidget(json)", self._serialize_changes())
        self.synchronize()

    def set_display(self, display):
        """Resize the browser's window and switch its theme, then synchronize."""
        self._apply_display(display)
        self.synchronize()

    def synchronize(self):
        """Exchange messages until neither side has any. Call it after acting on either."""
        for _ in range(_MAX_EXCHANGE_COUNT):
            messages = self.page.evaluate(
                "values => host.exchangeMessages(...values)",
                [self._serialize_changes(), self._theme],
            )
            if not messages:
                self._widget_sizes[self.page.viewport_size["width"]] = self.widget.drawing.size
                return
            for message in messages:
                self.widget._handle_custom_msg(message, [])
        raise TimeoutError(f"The page still sent {messages} after {_MAX_EXCHANGE_COUNT} exchanges.")

    def _apply_display(self, display):
        if (size := {"width": display.width, "height": display.height}) != self.page.viewport_size:
            self.page.set_viewport_size(size)
        self._theme = display.theme

    def _serialize_changes(self):
        traits = {name: getattr(self.widget, name) for name in self.widget.keys if name[0] != "_"}
        del traits["layout"]
        previous, self._sent_traits = self._sent_traits, traits
        return json.dumps(
            {name: value for name, value in traits.items() if previous.get(name, ...) != value}
        )


@contextmanager
def open_plain_page(browser_context):
    """Yield a `PlainPage`, and fail if it raises an error or requests any other address."""
    with browser_context.new_page() as page:
        errors = []
        page.on("pageerror", lambda error: errors.append(error.stack))
        page.route("**", lambda route: (errors.append(route.request.url), route.abort()))
        yield PlainPage(page)
    assert not errors, f"The page raised or requested {errors}"
