"""Editing labels on screen, and entering data by label."""

import json

import pytest

import mmtc_widgets as mw
from mmtc_widgets.widgets.figure_size import set_figure_size
from tests.widgets.editor_driver import DataDriver, EditorDriver

POISON = mw.datasets.poison()
MARKUP = "<b>`x`</b> & {y}"


def get_view_props(driver, view):
    (node,) = (node for node in driver.nodes("view") if node["view"] == view)
    return json.loads(driver.panel.draw().parts[node["props"]])


def test_the_labels_card_edits_treatments_components_and_outcomes_with_undo():
    driver = DataDriver("NetworkView", POISON)
    driver.use("labels")
    driver.use("label-treatment-UC", MARKUP)
    driver.use("label-treatment-HSI", "")
    driver.use("label-outcome-medicines", "Medicines locked away")
    assert driver.network == POISON.with_labels(
        treatments={"UC": MARKUP, "HSI": None}, outcomes={"medicines": "Medicines locked away"}
    )
    assert get_view_props(driver, "graph")["nodes"][0]["label"] == MARKUP
    driver.use("close")
    assert get_view_props(driver, "grid")["outcomes"][0]["label"] == "Medicines locked away"
    for _ in range(3):
        driver.session.undo()
    assert driver.network == POISON


def test_a_label_that_is_taken_is_refused():
    driver = DataDriver("NetworkView", POISON)
    driver.use("graph", {"action": "open", "names": ["FE"]})
    driver.use("label", "education")
    assert "would stand for two treatments" in driver.errors[0] and driver.network == POISON
    outcomes = DataDriver("Outcomes", driver.session)
    outcomes.use("label-2", "Phone number")
    assert driver.network.labels.format_outcome("pcc_number") == "Phone number"


def test_the_table_shows_labels_and_takes_labels_or_names():
    editor = EditorDriver(POISON)
    assert editor.rows[0][:2] == ["Gielen 2007", "Usual care"]
    assert editor.props["headings"][3] == ["People", "Safe storage of medicines"]
    editor.paste_cells(-6, 0, [["New", "usual care", 1, 9], ["New", "FE", 2, 9]])
    table = "study,treatment,outcome,events,n\n" + "".join(
        f"Newer,{arm},Poison centre number,1,9\n" for arm in ("Education", "UC")
    )
    editor.send("paste", 0, 0, table)
    network = editor.network
    assert (network.study("New").arms, network.study("Newer").arms) == (("UC", "FE"), ("E", "UC"))
    assert (network.treatments, network.outcomes) == (POISON.treatments, POISON.outcomes)


def test_a_name_typed_in_the_table_is_shown_and_never_looks_like_a_label():
    editor = EditorDriver(POISON)
    row = next(i for i, texts in enumerate(editor.rows) if texts[1] == "Education + home visit")
    editor.type_cells(row, 1, "Visit")
    assert editor.rows[row][1] == "Visit"
    editor.type_cells(0, 1, "Education+Leaflet")
    assert editor.network.labels.format_treatment("E") == "Education (E)"
    assert mw.Network.from_dict(editor.network.to_dict()) == editor.network


@pytest.mark.slow
def test_the_graph_downloads_as_a_figure_of_the_selected_outcome():
    driver = DataDriver("NetworkView", POISON.with_labels(treatments={"UC": MARKUP}))
    driver.use("outcome", "Poison centre number")
    set_figure_size(driver.session, 85, 300)
    svg = driver.use("graph-svg")
    assert 'width="85mm"' in svg
    assert "Poison centre number (10 studies)" in svg and "medicines" not in svg
    assert "&lt;b&gt;`x`&lt;/b&gt;" in svg and "<b>" not in svg
