"""Net benefit and contributions in JupyterLab, on a small screen."""

import re

from playwright.sync_api import expect

from tests.browser.conftest import (
    SCREENSHOT_DIRECTORY,
    locate_control,
    open_view,
    wait_for_chart_text,
    wait_for_convergence,
)


def test_an_estimate_is_traced_to_its_studies_and_then_valued(lab):
    lab.page.set_viewport_size({"width": 1024, "height": 768})
    app = lab.run(
        "import mmtc_widgets as mw", "ex = mw.Explorer(mw.datasets.poison(), 'achana-3'); ex"
    )
    wait_for_convergence(app)

    def save_screenshot(name):
        app.screenshot(path=SCREENSHOT_DIRECTORY / f"decision-{name}.png")

    # A click selects an estimate, and its shares are printed as well as coloured.
    lab.execute("ex.session.set_view('outcome', 'pcc_number')")
    point = app.get_by_label(re.compile("· Equipment, Poison centre number:"))
    point.click()
    expect(
        app.get_by_text("Shares of Equipment v Usual care on Poison centre number")
    ).to_be_visible()
    expect(app.locator(".mmtc-contribution[data-borrowed]").first).to_be_attached()
    expect(app.locator(".mmtc-share").first).to_contain_text("%")
    expect(app.locator(".mmtc-grid-row [data-contribution=borrowed]").first).to_be_attached()
    save_screenshot("borrowed")
    point.click()
    expect(app.locator(".mmtc-contribution")).to_have_count(0)

    # The keyboard selects one too, and the shares follow an edit.
    locate_control(app, "Effects.highlight").locator("select").press("ArrowDown")
    expect(
        app.get_by_text("Shares of Education v Usual care on Safe storage of medicines")
    ).to_be_visible()
    save_screenshot("highlight")
    row = app.locator(".mmtc-grid-row:has([data-contribution=own])").first
    study = row.get_by_role("switch").first.get_attribute("aria-label")
    row = app.locator(".mmtc-grid-row", has_text=study)
    row.get_by_role("switch").first.click()
    expect(row.locator(".mmtc-grid-share")).to_be_empty()
    wait_for_convergence(app)

    open_view(app, "Contributions")
    wait_for_chart_text(app, "Education v Usual care on")
    save_screenshot("contributions")
    app.get_by_role("radio", name="Matrix").click()
    wait_for_chart_text(app, "of each estimate from each direct comparison")
    save_screenshot("matrix")

    open_view(app, "Net benefit")
    wait_for_chart_text(app, "Probability best")
    locate_control(app, "NetBenefit.value:pcc_number").get_by_role("slider").press("Home")
    expect(app.get_by_text("Poison centre number 0.")).to_be_attached()
    locate_control(app, "NetBenefit.independent").click()
    wait_for_chart_text(app, "with the correlation")
    save_screenshot("net-benefit")
    locate_control(app, "NetBenefit.group").locator("select").select_option(label="Costs")
    cost = locate_control(app, "NetBenefit.cost:E+FE").get_by_role("spinbutton")
    cost.fill("5000")
    cost.press("Enter")
    expect(app.get_by_text("Highest expected net benefit: Education + equipment (")).to_have_count(
        0
    )
    cost.fill("30")
    cost.press("Enter")
    locate_control(app, "NetBenefit.view").locator("select").select_option(label="Acceptability")
    wait_for_chart_text(app, "Willingness to pay")
    expect(app.get_by_text("Education + equipment 30;")).to_be_attached()
    save_screenshot("acceptability")
