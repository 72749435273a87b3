"""The checks of a fit, in JupyterLab."""

import pandas as pd
from playwright.sync_api import expect

from tests.browser.conftest import (
    locate_button,
    locate_control,
    open_view,
    wait_for_chart_text,
    wait_for_convergence,
)


def open_checks(lab):
    app = lab.run("import mmtc_widgets as mw", "ex = mw.Explorer(model='achana-2b'); ex")
    wait_for_convergence(app)
    open_view(app, "Fit to the data")
    return app


def test_each_check_draws_its_chart_and_follows_its_controls(lab):
    app = open_checks(lab)
    wait_for_chart_text(app, "Residual deviance per data point")
    expect(app).to_contain_text(f"DIC {lab.evaluate('float(ex.fit.dic().dic)'):.1f}")
    for title, text in [
        ("Consistency tests", "p-value for inconsistency"),
        ("Reported outcomes", "13 of 22"),
        ("Funnel plots", "Standard error"),
        ("Tipping point", "no effect"),
    ]:
        open_view(app, title)
        wait_for_chart_text(app, text)
    locate_control(app, "TippingPoint.shift").get_by_role("slider").press("End")
    expect(app).to_contain_text("At a shift of 10")
    open_view(app, "Leave one study out")
    app.get_by_role("button", name="Leave each study out").click()
    wait_for_chart_text(app, "Study left out")


def test_the_corner_button_saves_the_exact_split_on_screen(lab):
    app = open_checks(lab)
    open_view(app, "Node-splitting")
    expect(app).to_contain_text("These splits are approximate")
    menu = locate_control(app, "NodeSplit.pair").locator("select")
    menu.select_option(label="Education v Usual care")
    expect(app).to_contain_text("to split Education v Usual care")
    locate_button(app, "Split").click()
    expect(app).to_contain_text("of 1 splits")
    wait_for_chart_text(app, "Education v Usual care")
    with lab.page.expect_download() as download:
        app.locator('[data-id^="NodeSplit."]').get_by_label("Download as CSV").click()
    [row] = pd.read_csv(download.value.path()).to_dict("records")
    assert row["scale"] == "odds ratio" and "provenance" not in row
    expect(app).to_contain_text(f"p = {row['p']:.2f}")
