"""The Explorer's frame in Chromium: its search, menus, status and Present mode."""

import pytest
from playwright.sync_api import expect

import mmtc_widgets as mw
from mmtc_widgets.widgets.registry import PANELS
from tests.browser.conftest import SCREENSHOT_DIRECTORY, locate_switch
from tests.browser.screen.explorer_page import open_explorer
from tests.browser.screen.plain_page import Display

QUERIES = {
    "publication bias": "Funnel plots",
    "Which is the best?": "Ranks",
    "sucra": "Ranks",
    "NNT": "Absolute risks",
    "odds ratios": "Forest plot",
    "I²": "Heterogeneity",
    "heterogenity": "Heterogeneity",
    "node splitting": "Node-splitting",
    "r-hat": "Convergence",
    "cost": "Net benefit",
    "side effects": "Benefit and harm",
    "import my data": "Open",
    "leag": "League table",
    "copula": "Within studies",
}
GET_TEXT_HEIGHT = "element => element.getBoundingClientRect().height"


@pytest.fixture
def empty_explorer(painted_page):
    with open_explorer(painted_page, mw.Network(), "default") as explorer_page:
        yield explorer_page


def press_keys(page, *keys):
    for key in keys:
        page.keyboard.press(key)


def test_the_search_puts_the_expected_view_first(page, empty_explorer):
    page.get_by_role("button", name="Find a view").click()
    box = page.get_by_role("combobox", name="Find a view")
    first_title = page.locator("[role=option] .mmtc-item-label").first
    titles = {entry.title: entry.title for entry in PANELS.values()}
    for query, title in (QUERIES | titles).items():
        box.fill(query)
        assert first_title.text_content() == title, query
    box.fill("zzz")
    expect(page.get_by_text("No view matches")).to_be_visible()


def test_views_and_menus_work_from_the_keyboard(page, painted_page, empty_explorer):
    page.get_by_role("tab", name="Evidence").focus()
    page.keyboard.press("/")
    expect(page.get_by_role("combobox", name="Find a view")).to_be_focused()
    page.keyboard.type("ranking")
    press_keys(page, "ArrowDown", "Enter")
    painted_page.synchronize()
    bar = page.get_by_role("group", name="Views: Which works?")
    expect(bar.locator("[aria-current=true]")).to_have_text("Weighted ranking")
    expect(page.get_by_role("button", name="Find a view")).to_be_focused()

    bar.get_by_role("button", name="More").press("Enter")
    expect(page.get_by_role("menuitemradio", name="Weighted ranking")).to_be_focused()
    press_keys(page, "ArrowDown", "Enter")
    painted_page.synchronize()
    expect(page.get_by_role("group", name="Net benefit")).to_be_visible()

    file_button = page.get_by_role("button", name="File")
    file_button.press("Enter")
    expect(page.get_by_role("menuitem", name="Open", exact=True)).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_role("menu")).to_have_count(0)
    expect(file_button).to_be_focused()


def test_open_menus_stay_on_screen(page, empty_explorer):
    for name in ("File", "Find a view", "More"):
        page.get_by_role("button", name=name).last.click()
        expect(page.locator(":popover-open .mmtc-item").first).to_be_visible()
        expect(page.locator(":popover-open")).to_be_in_viewport(ratio=1)
        page.keyboard.press("Escape")


def test_the_status_is_whole_and_the_toolbar_has_one_row(page, painted_page, fitted_explorer):
    explorer = fitted_explorer.explorer
    explorer.model = explorer.model.replace(within=0.5)  # which lengthens its label
    for width, has_details in [(1024, False), (1440, True)]:
        painted_page.set_display(Display(width, 768, "light"))
        status = page.get_by_role("status")
        assert status.evaluate("element => element.scrollWidth <= element.clientWidth")
        assert "Converged" in status.inner_text()
        assert ("draws" in status.inner_text()) == has_details
        assert page.locator(".mmtc-explorer > .mmtc-toolbar").bounding_box()["height"] < 30


def test_the_help_line_follows_the_state_of_a_switch(page, painted_page, fitted_explorer):
    study = locate_switch(page, fitted_explorer.explorer.network.studies[0])
    study.hover()
    help_line = page.locator(".mmtc-helpline")
    assert help_line.text_content().endswith("Click to switch it off.")
    study.click()
    painted_page.synchronize()
    assert help_line.text_content().endswith("Click to switch it on.")


def test_a_large_window_enlarges_the_type_and_the_selected_cell_stays_visible(
    page, painted_page, fitted_explorer
):
    fitted_explorer.open_view("Editor")
    cells = page.locator(".tabulator-cell")
    for size, expected_zoom in [((1366, 768), 1), ((1920, 1080), 1.25)]:
        painted_page.set_display(Display(*size, "light"))
        cells.nth(2).click()
        assert cells.nth(2).evaluate("element => element.currentCSSZoom") == expected_zoom
        press_keys(page, *["ArrowRight"] * 5)
        expect(cells.nth(7)).to_be_in_viewport(ratio=0.9)
        press_keys(page, *["ArrowLeft"] * 5)
        expect(page.locator(".tabulator-tableholder")).to_have_js_property("scrollLeft", 0)


@pytest.mark.parametrize("size", [(1024, 768), (1920, 1080)])
def test_present_enlarges_the_type_and_has_two_ways_out(page, painted_page, fitted_explorer, size):
    def measure_texts():
        painted_page.synchronize()
        selectors = (".mmtc-chart svg text", ".mmtc-graph svg text", "[role=tab]")
        return [page.locator(each).first.evaluate(GET_TEXT_HEIGHT) for each in selectors]

    painted_page.set_display(Display(*size, "light"))
    initial_heights = measure_texts()
    point = page.locator('.mmtc-chart [aria-label^="Now · "]').first
    point.hover(force=True)
    exit_button = page.get_by_role("button", name="Exit (Esc)")
    for leave in (exit_button.click, lambda: page.keyboard.press("Escape")):
        page.get_by_role("button", name="Present").click()
        expect(exit_button).to_be_in_viewport(ratio=1)
        for height, initial_height in zip(measure_texts(), initial_heights, strict=True):
            assert height > 1.2 * initial_height
        expect(page.locator(".mmtc-chart").last).to_be_in_viewport(ratio=0.95)
        expect(page.get_by_role("button", name="File")).to_be_hidden()
        point.hover(force=True)
        expect(page.locator(":fullscreen #vg-tooltip-element")).to_be_visible()
        page.screenshot(path=SCREENSHOT_DIRECTORY / f"frame-present-{size[0]}.png")
        leave()
        expect(exit_button).to_be_hidden()
        assert measure_texts() == pytest.approx(initial_heights, abs=0.5)


def test_results_fade_while_an_input_is_pending(page, fitted_explorer):
    root, chart = page.locator(".mmtc"), page.locator("[data-fitted] .mmtc-chart").first
    expect(chart).to_have_css("opacity", "1")
    root.evaluate("root => root.toggleAttribute('data-pending', true)")
    expect(chart).to_have_css("opacity", "0.35")
    root.evaluate("root => root.toggleAttribute('data-pending', false)")
    expect(chart).to_have_css("opacity", "1")
