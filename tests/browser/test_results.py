"""The result views in JupyterLab, driven as a student would use them."""

import pandas as pd
import pytest
from playwright.sync_api import expect

from tests.browser.conftest import (
    locate_control,
    open_view,
    wait_for_chart_text,
    wait_for_convergence,
)


@pytest.fixture
def app(lab):
    explorer = lab.run("import mmtc_widgets as mw", "ex = mw.Explorer(); ex")
    wait_for_convergence(explorer)
    return explorer


def test_each_view_draws_and_follows_its_controls(lab, app):
    for title, text in [
        ("League table", "row better"),
        ("Benefit and harm", "better on both"),
        ("Unreported results", "Woolf 1987"),
        ("Absolute risks", "Risk"),
    ]:
        open_view(app, title)
        wait_for_chart_text(app, text)
    locate_control(app, "Risks.own").click()
    locate_control(app, "Risks.form").locator("select").select_option(label="An interval")
    for key, percent in [("lower", "21"), ("upper", "33")]:
        field = locate_control(app, f"Risks.{key}:UC:medicines").locator("input")
        field.fill(percent)
        field.press("Enter")
    expect(app.get_by_text("given as the 95% interval 0.21 to 0.33")).to_be_visible()
    locate_control(app, "Risks.view").locator("select").select_option(
        label="Number needed to treat"
    )
    wait_for_chart_text(app, "to benefit (NNTB)")

    for title, text in [
        ("Ranks", "SUCRA"),
        ("Joint ranking", "All at once"),
        ("Weighted ranking", "Weighted score"),
    ]:
        open_view(app, title)
        wait_for_chart_text(app, text)
    for outcome in ("medicines", "other_products"):
        locate_control(app, f"WeightedRanks.weight:{outcome}").get_by_role("slider").press("Home")
    # This treatment is estimable on the remaining outcome alone.
    wait_for_chart_text(app, "Education + home visit")
    with lab.page.expect_download() as download:
        locate_control(app, "WeightedRanks.").get_by_label("Download as CSV").click()
    saved = pd.read_csv(download.value.path()).set_index("treatment").p_best.to_dict()
    expected = lab.evaluate("ex.fit.ranks('pcc_number').set_index('treatment').p_best.to_dict()")
    assert saved == pytest.approx(expected)


def test_a_pinned_imagined_trial_stays_marked_and_can_be_restored(lab, app):
    lab.execute(
        "real = ex.network\n"
        "arms = {arm: {'medicines': (80, 100)} for arm in ('UC', 'E+HV')}\n"
        "ex.network = real.add_study('New', arms, imagined=True)"
    )
    wait_for_chart_text(app, "rests on an imagined trial")
    wait_for_convergence(app)
    open_view(app, "Pinned fits")
    locate_control(app, "Scenarios.pin").click()
    expect(locate_control(app, "Scenarios.return:With New")).to_be_disabled()
    lab.execute("ex.network = real")
    for title in ("Forest plot", "Pinned fits"):
        open_view(app, title)
        wait_for_chart_text(app, "With New (imagined trials)")
    locate_control(app, "Scenarios.return:With New").click()
    expect(locate_control(app, "Scenarios.return:With New")).to_be_disabled()
    assert lab.evaluate("list(ex.network.imagined)") == ["New"]
