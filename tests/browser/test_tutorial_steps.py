"""The first tutorial as a student sees it, in a window of 1366 × 768 pixels."""

import shutil

from playwright.sync_api import expect

from tests.browser.conftest import SCREENSHOT_DIRECTORY
from tests.tutorials.course import TUTORIAL_DIRECTORY, is_step, read_notebook


def test_steps_are_in_view_with_their_widgets_and_terms_open_the_glossary(lab, page):
    shutil.copy(TUTORIAL_DIRECTORY / "glossary.md", lab.directory)
    notebook = read_notebook("01-tour")
    last_step_index = max(index for index, cell in enumerate(notebook.cells) if is_step(cell))
    notebook.cells = notebook.cells[: last_step_index + 2]
    lab.run_notebook(notebook)
    visible_area = page.locator(".jp-Notebook .jp-WindowedPanel-outer").bounding_box()

    def scroll_to_cell(index):
        page.evaluate(
            "index => jupyterapp.shell.currentWidget.content.scrollToItem(index, 'start')", index
        )
        return page.locator(f'.jp-Cell[data-windowed-list-index="{index}"]')

    for index, cell in enumerate(notebook.cells):
        if is_step(cell):
            widget = scroll_to_cell(index + 1).locator(".mmtc")
            expect(widget).to_contain_text("Converged")
            plot = widget.locator(".mmtc-chart").last
            expect(plot).to_be_visible()
            step_box = scroll_to_cell(index).bounding_box()
            plot_box = plot.bounding_box()
            page.screenshot(path=SCREENSHOT_DIRECTORY / f"tutorial-1-{cell.id}.png")
            height = plot_box["y"] + plot_box["height"] - step_box["y"]
            assert height <= visible_area["height"], cell.id

    scroll_to_cell(0).get_by_role("link", name="credible interval").click()
    heading = page.locator(".jp-MarkdownViewer h3", has_text="credible interval")
    expect(heading).to_be_in_viewport()
