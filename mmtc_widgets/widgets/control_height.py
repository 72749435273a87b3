"""An estimate of the height that rows of controls take once long labels make them wrap."""

import math
from collections.abc import Iterable

from mmtc_widgets.widgets.protocol import Node
from mmtc_widgets.widgets.ui_controls import BUTTON_PADDING, CHARACTER_WIDTH, measure_buttons

# In pixels, after style.css.
_LINE_HEIGHT, _COLUMN_GAP, _MENU_PADDING = 31, 12, 44
_INPUT_WIDTHS = {"toggle": 24, "number": 70, "entry": 120, "slider": 220}


def estimate_controls_height(nodes: Iterable[Node], width: int) -> int:
    """Return the height in pixels of the controls in the rows among `nodes`.

    Parameters
    ----------
    nodes : iterable of Node
        What a panel has drawn so far.
    width : int
        The panel's width in pixels.
    """
    line_count = 0
    for row in (node for node in nodes if node.get("kind") == "row"):
        free_width = 0
        for control in (node for node in row["children"] if "label" in node):
            control_width = _estimate_width(control)
            if control_width > free_width:
                line_count += min(math.ceil(control_width / width), 2)
                free_width = width
            free_width -= control_width + _COLUMN_GAP
    return line_count * _LINE_HEIGHT


def _estimate_width(control: Node) -> int:
    width = CHARACTER_WIDTH * len(control["label"])
    if control["type"] != "select":
        return width + _INPUT_WIDTHS.get(control["type"], BUTTON_PADDING)
    options: list[str] = control["options"]
    if control["style"] == "buttons":
        return width + measure_buttons(options)
    return width + CHARACTER_WIDTH * len(options[control["value"]]) + _MENU_PADDING
