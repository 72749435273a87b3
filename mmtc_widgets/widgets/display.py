"""Shows a panel in a notebook, with a static image for when the notebook has no kernel."""

import base64
import json
import os
import secrets
from collections.abc import Callable
from html import escape
from typing import Any

from IPython.core.getipython import get_ipython
from IPython.display import display, update_display

from mmtc_widgets.charts.base import Chart
from mmtc_widgets.widgets.frame import Drawable, Drawing
from mmtc_widgets.widgets.panel_widget import PanelWidget
lazy from mmtc_widgets.tables.display import DisplayColumn, DisplayTable
lazy from mmtc_widgets.tables.formatting import render_table_html

_CAPTION = "A still picture. Run this cell for the live widget."
# Hides JupyterLab's "model not found" in the preceding output when there is no kernel.
_STYLE = (
    "<style>.jp-OutputArea-child:has(+ .jp-OutputArea-child .mmtc-still):not(:has(.mmtc))"
    "{display: none}</style>"
)
_widgets_by_cell: dict[str, tuple[str, list[PanelWidget]]] = {}
"""For each cell ID: the ID of its last execute request, and the widgets that it displayed."""


def display_panel(panel: Drawable, create_widget: Callable[[str], PanelWidget]) -> None:
    """Display a panel's widget, followed by an output that holds its screenshot.

    Parameters
    ----------
    panel : Panel
        The panel to display.
    create_widget : callable
        Creates a widget of `panel`, given its `screenshot_id`.
    """
    request = _get_execute_request()
    is_saved_with_notebook = not (panel.fill or "VOILA_REQUEST_URL" in os.environ)
    screenshot_id = f"s{secrets.token_hex(8)}" if is_saved_with_notebook else ""
    widget = create_widget(screenshot_id)
    _close_previous_widgets(request, widget)
    display(widget)
    if not screenshot_id:
        return

    def build_bundle(content: str) -> dict[str, str]:
        html = f'<div class="mmtc-still {screenshot_id}">{_STYLE}<p>{_CAPTION}</p>{content}</div>'
        return {"text/html": html, "text/plain": _CAPTION}

    def on_screenshot(png: bytes, width: int) -> None:
        bundle = build_bundle(_format_image_tag("png", png, width))
        update_display(bundle, raw=True, display_id=screenshot_id)

    widget.on_screenshot = on_screenshot
    # nbconvert and nbclient disable stdin, and have no browser to take the screenshot.
    is_headless = request.get("content", {}).get("allow_stdin") is False
    content = render_html(draw_when_finished(panel)) if is_headless else ""
    display(build_bundle(content), raw=True, display_id=screenshot_id)


def draw_when_finished(panel: Drawable) -> Drawing:
    """Render a panel after its fit, its pins and the additional fits that it shows have ended.

    Parameters
    ----------
    panel : Panel
        The panel to render.

    Returns
    -------
    Drawing
    """
    panel.session.wait(include_pins=True)
    drawing = panel.draw(size=panel.size)
    if drawing.fits:
        panel.session.wait(extra_requests=list(drawing.fits))
    return panel.draw(size=panel.size)


def render_html(drawing: Drawing) -> str:
    """Convert a drawing's charts, tables and notes to static HTML, omitting its controls.

    Parameters
    ----------
    drawing : Drawing
        The drawing to convert.

    Returns
    -------
    str
    """
    fragments = []
    for node in drawing.list_nodes():
        if node["type"] in ("heading", "note") or (node["type"] == "text" and not node["muted"]):
            fragments.append(f"<p>{escape(node['text'])}</p>")
        elif node["type"] == "table":
            columns = [
                DisplayColumn(
                    heading, [row[index] for row in node["rows"]], node["kinds"][index], []
                )
                for index, heading in enumerate(node["columns"][: node["main"]])
            ]
            table = DisplayTable(columns, node["groups"], [], node["more"])
            fragments.append(render_table_html(table))
        elif node["type"] == "chart":
            spec = json.loads(drawing.parts[node["spec"]])
            chart = Chart(spec, {name: json.loads(rows) for name, rows in node["data"].items()})
            fragments.append(_format_image_tag("svg+xml", chart.to_svg().encode()))
        elif node.get("id") in drawing.fallback_charts:
            chart = drawing.fallback_charts[node["id"]]()
            fragments.append(_format_image_tag("svg+xml", chart.to_svg().encode()))
    return "".join(fragments)


def _format_image_tag(subtype: str, content: bytes, width: int | None = None) -> str:
    source = f"data:image/{subtype};base64,{base64.b64encode(content).decode()}"
    size = f' width="{width}"' if width else ""
    return f'<img alt="A picture of the widget"{size} style="max-width: 100%" src="{source}">'


def _get_execute_request() -> dict[str, Any]:
    """Return the kernel message that is being executed, or {} outside a kernel."""
    kernel = getattr(get_ipython(), "kernel", None)
    return kernel.get_parent() if kernel else {}


def _close_previous_widgets(request: dict[str, Any], widget: PanelWidget) -> None:
    """Close the widgets of the cell's previous execution: clearing its output does not."""
    cell_id = request.get("metadata", {}).get("cellId")
    if cell_id is None:
        return
    request_id = request["header"]["msg_id"]
    previous_request_id, widgets = _widgets_by_cell.get(cell_id, (request_id, []))
    if previous_request_id != request_id:
        while widgets:
            widgets.pop().close()
    _widgets_by_cell[cell_id] = (request_id, [*widgets, widget])
