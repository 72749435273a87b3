"""Meta-regression and components in JupyterLab, in a window of 1024 × 768 pixels."""

from playwright.sync_api import expect

from tests.browser.conftest import (
    SCREENSHOT_DIRECTORY,
    locate_control,
    open_view,
    wait_for_chart_text,
    wait_for_convergence,
)


def test_a_covariate_is_chosen_and_dragged_and_a_package_is_built(lab, page, data_directory):
    page.set_viewport_size({"width": 1024, "height": 768})
    app = lab.run(
        "import os, mmtc_widgets as mw\n"
        f"os.environ['MMTC_DATA_DIR'] = {str(data_directory / 'upstream')!r}",
        "ex = mw.Explorer(mw.datasets.bcg()); ex",
    )

    def save_screenshot(name):
        page.screenshot(path=SCREENSHOT_DIRECTORY / f"designs-{name}.png")

    open_view(app, "Design")
    app.get_by_role("checkbox", name="latitude").click()
    wait_for_chart_text(app, "study (area: precision)")
    wait_for_convergence(app)
    lab.execute("posterior = ex.fit.posterior")
    slider = locate_control(app, "Effects.covariate:latitude").get_by_role("slider")
    slider.press("End")
    expect(app.get_by_text("the studies cover latitude 13 to 55").last).to_be_visible()
    wait_for_chart_text(app, "Extrapolation")
    save_screenshot("extrapolation")
    number = locate_control(app, "Effects.covariate:latitude").get_by_label("as a number")
    number.fill("55")
    number.press("Enter")
    wait_for_chart_text(app, "0.2")
    expect(app.get_by_text("Effects are at latitude 55.").last).to_be_visible()
    open_view(app, "Ranks")
    expect(app.get_by_text("Effects are at latitude 55.")).to_have_count(2)
    assert lab.evaluate("ex.fit.posterior is posterior")
    open_view(app, "Explained heterogeneity")
    wait_for_chart_text(app, "% explained")
    save_screenshot("explained")

    lab.execute("ex.session.open_network(mw.datasets.poison(), model=mw.Model.preset('achana-2b'))")
    open_view(app, "Deviance against deviance")
    wait_for_chart_text(app, "Deviance with unrelated means")
    save_screenshot("deviance")
    open_view(app, "Components")
    locate_control(app, "Components.additive").click()
    for component in ("Fitting", "Inspection"):
        locate_control(app, "Components.package").get_by_label(component, exact=True).click()
        expect(
            locate_control(app, "Components.package").get_by_label(component, exact=True)
        ).to_be_checked()
    wait_for_chart_text(app, "Inspection + Fitting")
    save_screenshot("components")
    open_view(app, "Additivity")
    expect(app.get_by_text("no evidence against additivity")).to_be_visible()
    wait_for_chart_text(app, "Ordinary")
    save_screenshot("additivity")
