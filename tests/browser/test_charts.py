"""Charts in a browser: updates in place, the shared outcome, and the size of saved figures."""

import pytest
from playwright.sync_api import expect

import mmtc_widgets as mw
from mmtc_widgets.widgets.testing import Driver
from tests.browser.screen.explorer_page import open_explorer
from tests.browser.screen.plain_page import Display

FOREST = '[data-id="Effects.forest"] svg'
READ_TEXTS = """svg => [...svg.querySelectorAll("text")].map(text => {
    const {x, y} = text.getBoundingClientRect(), origin = svg.getBoundingClientRect();
    return [text.textContent, Math.round(x - origin.x), Math.round(y - origin.y)];
}).sort()"""


@pytest.fixture
def explorer_page(plain_page, fit_store):
    display = Display(1366, 768, "light")
    with (
        fit_store.replace_sampler(),
        open_explorer(plain_page, mw.datasets.poison(), display=display) as page,
    ):
        yield page


def use_control(explorer_page, key, value):
    explorer_page.set_control(explorer_page.find_control(key), value)
    explorer_page.plain_page.synchronize()


def test_a_forest_plot_is_updated_in_place_as_if_it_were_new(plain_page, explorer_page):
    forest = plain_page.page.locator(FOREST)
    forest.evaluate("svg => { svg.isOriginal = true }")
    use_control(explorer_page, "Effects.sort", "Best first")
    use_control(explorer_page, "Effects.outcome", "Poison centre number")
    explorer_page.explorer.network = explorer_page.explorer.network.switch_off("Gielen 2007")
    plain_page.synchronize()
    expect(forest).to_contain_text("before the edit")
    assert forest.evaluate("svg => svg.isOriginal")
    updated = forest.evaluate(READ_TEXTS)

    plain_page.set_display(Display(1366, 768, "dark"))
    assert not forest.evaluate("svg => svg.isOriginal")
    assert forest.evaluate(READ_TEXTS) == updated


def test_the_outcome_is_shared_and_all_outcomes_are_one_click_away(plain_page, explorer_page):
    page = plain_page.page
    use_control(explorer_page, "Effects.outcome", "Poison centre number")
    expect(page.locator(FOREST)).not_to_contain_text("medicines")
    page.get_by_label("Side by side").press("Space")
    plain_page.synchronize()
    expect(page.locator(FOREST)).to_contain_text("medicines")
    explorer_page.open_view("League")
    plain_page.synchronize()
    expect(page.locator(".mmtc-chart svg")).to_contain_text("Poison centre number")


def test_the_size_fields_set_the_saved_width(plain_page, explorer_page):
    page = plain_page.page
    page.get_by_role("button", name="Size").press("Enter")
    field = page.get_by_label("Figure width in mm")
    for width in ("85", "2"):
        field.fill(width)
        field.press("Enter")
        plain_page.synchronize()
    expect(page.get_by_text("must be from 30 to 1200 mm")).to_be_visible()
    assert 'width="85mm"' in Driver(explorer_page.explorer).use("Effects.save-1", "svg")
