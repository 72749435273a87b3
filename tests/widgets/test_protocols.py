"""The names that Python, TypeScript and saved files must agree on."""

import re
from pathlib import Path
from typing import get_args, get_type_hints

import pytest

import mmtc_widgets as mw
from mmtc_widgets.widgets import document_protocol, protocol
from mmtc_widgets.widgets.registry import ALL_PANELS, get_panel_class

ROOT = Path(__file__).parents[2]
TYPESCRIPT_FILES = {
    protocol: "mmtc_widgets/widgets/frontend/protocol.ts",
    document_protocol: "lab_extension/src/protocol.ts",
}


@pytest.mark.parametrize("module", TYPESCRIPT_FILES)
@pytest.mark.parametrize("union", ["BrowserMessage", "KernelMessage"])
def test_messages_have_the_same_fields_in_python_and_typescript(module, union):
    source = (ROOT / TYPESCRIPT_FILES[module]).read_text(encoding="utf-8")
    declaration = re.search(rf"type {union} =(.*?\}});", source, re.DOTALL)[1]
    actual = {
        message_type: set(re.findall(r"(\w+)\??:", fields))
        for message_type, fields in re.findall(r'\{\s*type: "(.+?)"([^}]*)\}', declaration)
    }
    hints = map(get_type_hints, get_args(getattr(module, union)))
    assert actual == {get_args(each["type"])[0]: each.keys() - {"type"} for each in hints}


@pytest.mark.parametrize("identifier", ALL_PANELS)
def test_a_registered_panel_is_exported_under_its_identifier(identifier):
    assert identifier in dir(mw.widgets)
    assert getattr(mw.widgets, identifier) is get_panel_class(identifier)


def test_settings_are_stored_under_the_identifier_and_not_the_class_name():
    class Renamed(mw.widgets.Panel):
        identifier = "Original"
        needs_fit = False

        def render(self, ui, snapshot):
            ui.toggle("table", "Table", help="Show the numbers.")

    panel = Renamed(mw.Network())
    panel.session.set_view("Original.table", True)
    assert panel.draw().list_nodes()[-1]["value"] is True
