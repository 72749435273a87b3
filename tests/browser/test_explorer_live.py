"""The Explorer in real JupyterLab."""

import base64
import re

import nbclient
import nbconvert
import nbformat
import numpy as np
import pytest
from playwright.sync_api import expect

import mmtc_widgets as mw
from tests.browser.conftest import locate_button, locate_switch

NET = mw.datasets.poison()
IMPORT_CODE = "import mmtc_widgets as mw\n"


def expect_converged(widget, last_edit=None):
    if last_edit:
        undo = widget.get_by_role("button", name="Undo")
        expect(undo).to_have_attribute("title", f"Undo: {last_edit}")
    expect(widget.locator(".mmtc-status")).to_have_attribute("data-phase", "converged")


def read_odds_ratios(widget):
    """Return the medians in the forest plot, by treatment and outcome."""
    points = widget.locator('[data-id="Effects.forest"] [aria-label^="Now · "]')
    labels = points.evaluate_all("points => points.map(point => point.ariaLabel)")
    matches = (re.match(r"Now · (.+), (.+): ([\d.]+) \(", label).groups() for label in labels)
    resolve = NET.labels.resolve_name
    return {
        (resolve("treatment", treatment), resolve("outcome", outcome)): float(median)
        for treatment, outcome, median in matches
    }


@pytest.fixture
def widget(lab):
    """Show the default Explorer as `ex` with all outcomes, and return its converged output."""
    output = lab.run(
        IMPORT_CODE + "ex = mw.Explorer(); ex.session.set_view('all_outcomes', True); ex"
    )
    expect_converged(output)
    return output


def test_switching_a_study_off_refits_and_is_undone_from_the_keyboard(page, widget):
    assert widget.locator(".mmtc").bounding_box()["height"] < 600
    before = read_odds_ratios(widget)

    locate_switch(widget, "Kendrick 1999").click()
    expect_converged(widget, "Switch off Kendrick 1999")
    expect(widget.locator(".mmtc-sentence")).to_contain_text("of other products” moved most")
    shown = read_odds_ratios(widget)
    expected = mw.fit(NET.switch_off("Kendrick 1999"), "achana-2b", seed=1).effects().dropna()
    assert len(shown) == len(expected)
    for row in expected.itertuples():
        # Four standard errors of a difference between two medians of 400 effective draws.
        tolerance = 4 * 1.25 * (2 / 400) ** 0.5 * row.sd
        assert np.log(shown[row.treatment, row.outcome]) == pytest.approx(row.median, abs=tolerance)
    assert shown["E+FE+HSI", "other_products"] > 1.5 * before["E+FE+HSI", "other_products"]

    # From the keyboard, without the notebook taking the keys for its own commands.
    page.keyboard.press("Control+z")
    expect(locate_switch(widget, "Kendrick 1999")).to_be_checked()
    assert read_odds_ratios(widget) == before
    for key in ("b", "ArrowDown", "ArrowRight", "Space"):
        page.keyboard.press(key)
    expect_converged(widget, "Switch off Safe storage of medicines in Watson 2005")
    expect(page.locator(".jp-Notebook .jp-Cell")).to_have_count(1)


def test_dragging_in_the_graph_imagines_a_trial_or_moves_a_treatment(lab, page, widget):
    locate_switch(widget, "Kendrick 1999").click()
    expect_converged(widget, "Switch off Kendrick 1999")
    locate_switch(widget, "Education").drag_to(locate_switch(widget, "Equipment"))
    expect_converged(widget, "Imagine a trial of Education v Equipment")
    expect(widget.locator(".mmtc-marks")).to_have_text("1 imagined trial")
    expect(widget.locator(".mmtc-sentence")).to_contain_text(
        "Equipment on “Poison centre number” can now be"
    )
    expect(widget.locator(".mmtc-notices")).to_contain_text(
        "link “Education + equipment + fitting” to"
    )
    widget.get_by_label("Safe storage of medicines, Equipment").fill("250")
    page.keyboard.press("Enter")
    expect_converged(widget, "Edit Imagined trial 1")
    assert read_odds_ratios(widget)["FE", "medicines"] < 0.7
    assert (
        lab.evaluate("ex.network.study('Imagined trial 1').get_result('FE', 'medicines').events")
        == 250
    )

    graph = widget.locator(".mmtc-graph svg")
    moved = locate_switch(widget, "Education + home visit")
    moved.drag_to(graph, target_position={"x": 120, "y": 130})
    expect_converged(widget, "Move Education + home visit")
    locate_button(widget, "Usual care v Education").press("Enter")
    expect(widget.locator(".mmtc-card")).to_contain_text("Gielen 2007")
    expect(moved).to_have_attribute("cx", re.compile(r"^1(19|20)"))


def test_a_slider_drag_is_one_undo_step_and_the_chart_downloads(lab, page, widget):
    lab.execute("ex.network = ex.network.switch_off('Gielen 2007')")
    expect_converged(widget, "Set the network")
    widget.get_by_role("tab", name="Model").click()
    slider = widget.get_by_role("slider", name="Within-study correlation")
    box = slider.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 3, box["y"] + box["height"] / 2)
    page.mouse.down()
    page.mouse.move(box["x"] + box["width"], box["y"] + box["height"] / 2, steps=12)
    page.mouse.up()
    expect(widget).to_contain_text("dots correlate 0.95")
    expect_converged(widget, "Change the within-study correlation")
    widget.get_by_role("button", name="Undo").click()
    expect(slider).to_have_value("0")

    with page.expect_download() as download:
        widget.locator('[data-id="Effects.forest"]').get_by_label("Download as SVG").click()
    assert "Poison centre number" in download.value.path().read_text()


def test_running_again_reloading_and_reopening_without_a_kernel(lab, console_errors):
    page = lab.page
    widget = lab.run(
        IMPORT_CODE + "net = mw.datasets.poison()", "ex = mw.Explorer(net, 'achana-2b'); ex"
    )
    expect_converged(widget)
    count = "len(__import__('ipywidgets').widgets.widget._instances)"
    widgets = lab.evaluate(count)
    lab.run_command("notebook:run-all-cells")
    locate_switch(widget, "Kendrick 1999").click()
    expect_converged(widget, "Switch off Kendrick 1999")
    assert lab.evaluate(count) == widgets

    screenshot = page.locator(".mmtc-still img")
    expect(screenshot).to_have_count(1)
    expect(screenshot).to_be_hidden()
    lab.run_command("docmanager:save")
    saved = nbformat.read(lab.directory / "test.ipynb", 4).cells[1].outputs[1].data["text/html"]
    assert len(saved) > 50_000

    lab.open("test.ipynb")
    expect(locate_switch(page, "Kendrick 1999")).not_to_be_checked()
    locate_switch(page, "Kendrick 1999").click()
    expect_converged(page, "Switch on Kendrick 1999")

    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    lab.run_command("docmanager:save")
    lab.open("test.ipynb")
    expect(page.get_by_text("model not found")).to_have_count(1)
    expect(page.get_by_text("model not found")).to_be_hidden()
    expect(screenshot).to_be_visible()
    console_errors[:] = [text for text in console_errors if "model not found" not in text]


def test_a_widget_whose_kernel_has_gone_says_so_and_raises_no_error(lab, page):
    widget = lab.run(IMPORT_CODE + "mw.Explorer(mw.Network())")
    model_tab = widget.get_by_role("tab", name="Model")
    expect(model_tab).to_be_visible()
    page.evaluate("jupyterapp.shell.currentWidget.sessionContext.shutdown()")
    page.set_viewport_size({"width": 1200, "height": 700})
    expect(widget).to_contain_text("The kernel has stopped")
    model_tab.click()
    expect(model_tab).to_have_attribute("aria-selected", "false")


def test_an_exported_notebook_holds_the_finished_charts():
    cell = nbformat.v4.new_code_cell(IMPORT_CODE + "mw.Explorer()")
    notebook = nbclient.execute(nbformat.v4.new_notebook(cells=[cell]), kernel_name="python3")
    assert [output.output_type for output in cell.outputs] == ["display_data"] * 2
    html, _ = nbconvert.HTMLExporter().from_notebook_node(notebook)
    images = re.findall(r'src="data:image/svg\+xml;base64,([^"]+)"', html)
    assert ["Odds ratio v Usual care" in base64.b64decode(each).decode() for each in images] == [
        False,
        True,
    ]
