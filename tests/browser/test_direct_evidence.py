"""The study forest plot and the priors by outcome or pair, in JupyterLab on a small screen."""

from playwright.sync_api import expect

from tests.browser.conftest import locate_button, locate_control, open_view, wait_for_convergence


def choose_option(app, name, label):
    locate_control(app, name).locator("select").select_option(label=label)


def test_an_edge_opens_its_studies_and_menus_choose_an_empirical_prior(lab):
    lab.page.set_viewport_size({"width": 1024, "height": 768})
    app = lab.run("import mmtc_widgets as mw", "ex = mw.Explorer(); ex")
    wait_for_convergence(app)

    locate_button(app, "Usual care v Education").press("Enter")
    expect(app.locator("svg text", has_text="Direct, pooled (SD")).to_be_visible()
    study_label = app.locator("svg text", has_text="Gielen 2007")
    expect(study_label).to_be_visible()
    locate_control(app, "NetworkView.study-Gielen 2007").locator("input").click()
    expect(study_label).to_have_count(0)

    app.get_by_role("tab", name="Model").click()
    locate_control(app, "WithinStudy.by-pair").locator("input").click()
    field = locate_control(app, "WithinStudy.within-2").locator("input[type=number]")
    field.fill("0.6")
    field.press("Enter")
    expect(locate_control(app, "WithinStudy.within-2-reset")).to_be_visible()
    open_view(app, "Heterogeneity")

    open_view(app, "Between studies")
    choose_option(app, "BetweenStudy.sd-outcome", "Safe storage of medicines")
    choose_option(app, "BetweenStudy.sd-prior", "Turner's (odds ratios)")
    choose_option(app, "BetweenStudy.sd-outcome_type", "Adverse events")
    expect(app.get_by_text("predict an SD of 0.39")).to_be_visible()
    wait_for_convergence(app)
    expect(app.locator("svg text", has_text="Between-study SD").first).to_be_visible()
    assert lab.evaluate("ex.model.get_sd_prior('medicines').outcome_type") == "adverse events"
