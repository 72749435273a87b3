"""The API reference that is generated from the docstrings."""

import inspect
import re

import pytest

import mmtc_widgets as mw
from docs.scripts.build_reference import COMMAND, OUTPUT_DIRECTORY, render_pages


@pytest.fixture(scope="module")
def reference_pages():
    return render_pages()


def test_the_committed_reference_is_current(reference_pages):
    committed = {path.name: path.read_text("utf-8") for path in OUTPUT_DIRECTORY.glob("*.md")}
    outdated = [
        name
        for name in reference_pages | committed
        if reference_pages.get(name) != committed.get(name)
    ]
    assert not outdated, f"A docstring has changed. Run `{COMMAND}`."


def test_every_lazy_export_has_the_signature_and_summary_of_its_object(reference_pages):
    text = "\n".join(reference_pages.values())
    for name in mw.__all__:
        (entry,) = re.findall(rf"^#+ `mw\.(?:widgets\.)?{name}`\n(.*?)(?=^#|\Z)", text, re.M | re.S)
        value = getattr(mw, name)
        if inspect.isfunction(value) or inspect.isclass(value):
            assert inspect.getdoc(value).splitlines()[0] in entry, name
        if inspect.isfunction(value):
            signature = entry.split("```")[1]
            assert all(each in signature for each in inspect.signature(value).parameters), name


def test_inherited_methods_of_a_fit_are_included(reference_pages):
    names = [name for name, _ in inspect.getmembers(mw.Fit, inspect.isfunction) if name[0] != "_"]
    assert re.findall(r"^### `Fit\.(\w+)`", reference_pages["results.md"], re.MULTILINE) == names
