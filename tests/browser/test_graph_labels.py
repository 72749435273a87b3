"""The graph's labels in a narrow pane: edited, dragged together, highlighted and magnified."""

from playwright.sync_api import expect

import mmtc_widgets as mw
from mmtc_widgets.widgets.estimate_selection import set_selected_estimate
from tests.browser.conftest import locate_button, locate_switch

LEFT_PANE = ".mmtc-pane:first-child"
POISON = mw.datasets.poison()


def test_a_click_in_the_grid_does_not_move_its_rows(page, painted_page, fitted_explorer):
    study = locate_switch(page, "Hendrickson 2002")
    study.scroll_into_view_if_needed()
    rows = page.locator(".mmtc-grid-rows")
    top = rows.bounding_box()["y"]
    study.click()
    painted_page.synchronize()
    expect(page.locator(".mmtc-notices")).to_contain_text("no studies link")
    assert rows.bounding_box()["y"] == top


def test_labels_stay_apart_in_a_wide_font_when_highlighted_and_crowded(
    page, painted_page, fitted_explorer
):
    session = fitted_explorer.explorer.session
    page.add_style_tag(content=".mmtc-graph, .mmtc-grid { font-family: monospace !important }")
    set_selected_estimate(session, ("E+FE", "medicines"))
    painted_page.synchronize()
    expect(page.locator(".mmtc-share").first).to_be_visible()
    assert not fitted_explorer.find_faults(scope=LEFT_PANE, with_axe=True)

    names = POISON.treatments
    session.edit("Move", layout={name: (k % 3 / 4, k // 3 / 4) for k, name in enumerate(names)})
    painted_page.synchronize()
    expect(page.get_by_role("list", name="Numbered treatments")).to_be_visible()
    assert not fitted_explorer.find_faults(scope=LEFT_PANE, with_axe=False)
    for name in names:
        label = f"Edit {POISON.labels.format_treatment(name)}"
        expect(locate_button(page, label)).to_have_count(1)


def test_a_typed_label_is_shown_as_text_and_a_drag_follows_the_pointer_when_presenting(
    page, painted_page, fitted_explorer
):
    label = "<b>Advice</b>"
    locate_button(page, "Edit Education").click()
    painted_page.synchronize()
    page.get_by_role("textbox", name="Label", exact=True).fill(label)
    page.keyboard.press("Enter")
    painted_page.synchronize()
    expect(page.locator(".mmtc-node-label", has_text=label)).to_be_visible()
    expect(page.locator(".mmtc-chart").first).to_contain_text(label)

    page.locator(".mmtc-present").press("Enter")
    page.locator("[data-presenting]").wait_for()
    painted_page.synchronize()
    node = locate_switch(page, label)
    node.drag_to(locate_switch(page, "Equipment"))
    painted_page.synchronize()
    expect(page.get_by_text("Imagined trial 1")).to_be_visible()
    assert fitted_explorer.explorer.network.records[-1].arms == ("E", "FE")
