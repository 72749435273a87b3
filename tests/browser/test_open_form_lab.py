"""The Open form in JupyterLab."""

from playwright.sync_api import expect

from tests.browser.conftest import choose_file_item, locate_button

CELL = "import mmtc_widgets as mw\nex = mw.Explorer(mw.Network())\nex"
TABLE = "\n".join(
    [
        "Study,Year,Drug,Deaths,Strokes,Total,Mean age,Risk of bias",
        "Alder,2003,Placebo,10,4,100,61.5,low",
        "Alder,2003,Aspirin,6,2,100,60.9,low",
        "Alder,2009,Placebo,12,5,90,58.0,high",
        "Alder,2009,<b>A+B</b>,7,NR,92,57.2,high",
        "Birch,2005,Placebo,95,3,80,66.1,low",
        "Birch,2005,Aspirin,9,1,80,65.0,low",
        *(
            f"Trial {i},2010,{arm},{i},1,50,60,low"
            for i in range(12)
            for arm in ("Aspirin", "<b>A+B</b>")
        ),
    ]
)


def test_reviewer_finishes_an_import_without_python(lab):
    app = lab.run(CELL)

    def click(name):
        locate_button(app, name).click()

    choose_file_item(app, "Open")
    upload = {"name": "review.csv", "mimeType": "text/csv", "buffer": TABLE.encode()}
    app.locator("input[type=file]").set_input_files(upload)
    expect(app.locator("th[data-doubt]", has_text="Deaths")).to_be_visible()
    app.get_by_label("Deaths", exact=True).select_option(label="Events")
    expect(app.get_by_text("Are these separate trials?")).to_be_visible()
    app.get_by_label("Strokes", exact=True).select_option(label="Events")
    outcome = app.get_by_label("Outcome of Strokes")
    expect(outcome).to_have_value("Strokes")
    outcome.fill("stroke")
    outcome.press("Enter")
    click("Separate trials, told apart by “Year”")
    expect(
        app.locator("tr[data-problem]", has_text="“Events” (95) is above “People” (80)")
    ).to_be_visible()
    click("Set aside that study")
    expect(app.get_by_text("14 studies, 3 treatments, 2 outcomes")).to_be_visible()
    for direction in app.get_by_label("Better is").all():
        direction.select_option(label="Lower")
    last_study = app.locator("[data-panel=Upload] .mmtc-table tr", has_text="Trial 11 2010").last
    expect(last_study).to_contain_text("<b>A+B</b>")
    expect(last_study).to_contain_text("11/50")
    click("Use these data")
    expect(app.locator(".mmtc-columns")).to_have_count(0)
    assert lab.evaluate("ex.network.better") == {"Deaths": "lower", "stroke": "lower"}
    assert lab.evaluate("ex.network.studies[:2]") == ["Alder 2003", "Alder 2009"]
