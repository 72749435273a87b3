"""Editing, opening and saving data in real JupyterLab."""

import re

from playwright.sync_api import expect

import mmtc_widgets as mw
from tests.browser.conftest import choose_file_item, locate_button, open_view, wait_for_convergence

POISON_CELL = "import mmtc_widgets as mw\nex = mw.Explorer(mw.datasets.poison(), 'achana-2b')\nex"
DIRTY = re.compile("jp-mod-dirty")
TRIALS = (
    mw.Network()
    .add_study("One", {"Placebo": {"y": (10, 100)}, "Sertraline": {"y": (20, 101)}})
    .add_study("Two", {"Placebo": {"y": (11, 90)}, "Citalopram": {"y": (21, 91)}})
    .set_column("rob", {"One": "low", "Two": "high"})
)


def locate_cell(app, row, column):
    return app.locator(".tabulator-row").nth(row).locator(".tabulator-cell").nth(column)


def type_and_enter(page, text):
    page.keyboard.type(text, delay=20)
    page.keyboard.press("Enter")


def paste_text(page, text):
    page.evaluate("text => navigator.clipboard.writeText(text)", text)
    page.keyboard.press("Control+v")


def test_edits_by_drag_keyboard_and_clipboard_survive_save_and_reopen(lab):
    page = lab.page
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    app = lab.run(POISON_CELL)
    wait_for_convergence(app)

    def get_effect():
        return lab.evaluate("ex.fit.effects().query('treatment == \"E\"')['mean'].iloc[0]")

    before = get_effect()
    nodes = app.locator(".mmtc-node")
    target = nodes.get_by_label("Equipment", exact=True)
    nodes.get_by_label("Usual care", exact=True).drag_to(target)
    expect(locate_button(app, "Remove it")).to_be_visible()
    assert lab.evaluate("ex.network.study(ex.network.imagined[0]).arms") == ["UC", "FE"]

    # Gielen 2007 has 188 of 249 on E. Events above n wait, marked, until n is raised too.
    open_view(app, "Table")
    expect(locate_cell(app, 1, 2)).to_have_text("188")
    locate_cell(app, 1, 2).click()
    page.keyboard.type("900", delay=20)
    page.keyboard.press("Tab")
    expect(app.get_by_text("“Events” (900) is above “People” (249)")).to_be_visible()
    assert lab.evaluate("ex.network.records[0].results[1].events") == 188
    type_and_enter(page, "950")
    expect(app.locator(".mmtc-sheet-draft")).to_have_count(0)
    assert lab.evaluate("ex.network.records[0].results[1][2:4]") == [900, 950]
    assert get_effect() > before + 0.1
    locate_button(app, "Undo").click()
    expect(app.locator(".mmtc-sheet-draft")).to_have_text("900")
    locate_button(app, "Redo").click()
    expect(locate_cell(app, 1, 3)).to_have_text("950")

    locate_cell(app, 0, 2).click()
    locate_cell(app, 1, 3).click(modifiers=["Shift"])
    page.keyboard.press("Control+c")
    assert page.evaluate("navigator.clipboard.readText()") == "178\t271\n900\t950"
    locate_button(app, "Add study").click()
    expect(app.locator("[data-marks=new] .tabulator-range-selected")).to_be_visible()
    paste_text(page, "<i>New</i>\tUC\t5\t50\r\n<i>New</i>\tE\t9\t50\r\n")
    expect(app.locator("[data-marks=''] .tabulator-cell", has_text="<i>New</i>")).to_have_count(2)
    assert lab.evaluate("ex.network.study('<i>New</i>').results[1][2:4]") == [9, 50]

    # A new arm joins its study at once, and the numbers typed next must follow it there.
    app.locator(".tabulator-tableholder").evaluate("holder => holder.scrollTo(0, 0)")
    app.locator(".tabulator-cell", has_text="Gielen 2007").first.click()
    locate_button(app, "Add arm").click()
    expect(app.locator("[data-marks=new] .tabulator-range-selected")).to_be_in_viewport()
    for text in "FE", "7", "70":
        page.keyboard.type(text, delay=20)
        page.keyboard.press("Tab")
        expect(app.locator("[data-marks=''] .tabulator-range-selected")).to_be_in_viewport()
    expect(locate_cell(app, 2, 3)).to_have_text("70")
    expect(app.locator(".mmtc-sheet-draft")).to_have_count(0)
    assert lab.evaluate("ex.network.records[0].get_result('FE', 'medicines')[2:4]") == [7, 70]

    choose_file_item(app, "Save the work")
    with page.expect_download() as download:
        app.get_by_role("button", name="Save this work").click()
    saved = lab.directory / download.value.suggested_filename
    download.value.save_as(saved)
    lab.execute("kept = ex.network")
    choose_file_item(app, "Reset")
    choose_file_item(app, "Open")
    assert lab.evaluate("len(ex.network.studies)") == 22
    app.locator("input[type=file]").set_input_files(saved)
    expect(locate_cell(app, 1, 2)).to_have_text("900")
    assert lab.evaluate("ex.network == kept")


def read_table(page):
    """Return the text of each row that is not blank."""
    rows = page.locator(".tabulator-row").evaluate_all(
        "rows => rows.map(r => [...r.querySelectorAll('.tabulator-cell')].map(c => c.textContent))"
    )
    return [texts for texts in rows if any(texts)]


def open_table(lab):
    """Open TRIALS as a document on its table; return the file's path and its tab."""
    path = lab.directory / "trials.mmtc"
    mw.save(mw.Session(TRIALS, "achana-2b", background=False), path)
    lab.open(path.name)
    lab.page.evaluate("jupyterapp.shell.collapseLeft()")
    open_view(lab.page, "Table")
    expect(locate_cell(lab.page, 0, 2)).to_have_text("10")
    return path, lab.page.locator("#jp-main-dock-panel .lm-TabBar-tab", has_text=path.name)


def test_a_network_is_typed_with_the_keyboard_alone(lab):
    page, keyboard = lab.page, lab.page.keyboard
    app = lab.run("import mmtc_widgets as mw\neditor = mw.widgets.Editor(mw.Network())\neditor")
    app.get_by_label("New outcome").focus()
    type_and_enter(page, "death")
    expect(locate_cell(app, 0, 3)).to_be_attached()
    keyboard.press("Shift+Tab")
    expect(app.locator(".tabulator-tableholder")).to_be_focused()
    # More rows than the table offers at first, typed without waiting for the kernel.
    rows = [[f"S{i // 2}", "AB"[i % 2], str(i + 1), str(50 + i)] for i in range(14)]
    for texts in rows:
        for text in texts:
            keyboard.type(text)
            keyboard.press("Tab")
    expected = [[study, arm, "death", int(events), int(n)] for study, arm, events, n in rows]
    lab.wait_until(lambda: lab.evaluate("editor.network.to_frame().values.tolist()") == expected)
    lab.wait_until(lambda: read_table(app) == rows)
    keyboard.press("Shift+Tab")
    type_and_enter(page, "99")
    lab.wait_until(lambda: lab.evaluate("editor.network.records[-1].results[-1].n") == 99)
    keyboard.press("Escape")
    expect(app.get_by_label("Find a study or treatment")).to_be_focused()


def test_a_paste_from_the_clipboard_applies_whole_or_not_at_all(lab):
    page = lab.page
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    path, tab = open_table(lab)
    locate_cell(page, 0, 0).dblclick()  # a block is not pasted into the open editor as one name
    paste_text(page, "One\tSertraline\t25\t105\r\nOne\tPlacebo\t15\t104\r\n")
    expect(locate_cell(page, 0, 2)).to_have_text("25")
    table = read_table(page)
    assert [row[1:4] for row in table[:2]] == [
        ["Sertraline", "25", "105"],
        ["Placebo", "15", "104"],
    ]

    locate_cell(page, 0, 0).click()
    paste_text(page, "".join(f"New\t{arm}\t1\t9\n" for arm in "XYZ"))
    expect(page.get_by_text("only some arms of study “Two”")).to_be_visible()
    assert read_table(page) == table
    page.keyboard.press("Control+s")
    expect(tab).not_to_have_class(DIRTY)
    saved = mw.load(path).network
    assert saved.study("One").get_result("Placebo", "y").events == 15
    assert saved.study("Two") == TRIALS.study("Two")


def test_ctrl_z_undoes_one_marked_cell_a_filter_and_a_removal(lab):
    page = lab.page
    open_table(lab)
    locate_cell(page, 0, 2).click()
    type_and_enter(page, "17")
    locate_cell(page, 1, 2).click()
    type_and_enter(page, "900")
    expect(page.locator(".mmtc-sheet-draft")).to_have_text("900")
    page.keyboard.press("Control+z")
    expect(locate_cell(page, 1, 2)).to_have_text("20")
    expect(locate_cell(page, 0, 2)).to_have_text("17")

    open_view(page, "Study columns")
    page.get_by_label("high", exact=True).uncheck()
    expect(locate_button(page, "Undo")).to_have_attribute("title", "Undo: Filter by rob")
    page.keyboard.press("Control+z")
    expect(page.get_by_label("high", exact=True)).to_be_checked()

    open_view(page, "Network")
    label = locate_button(page, "Edit Citalopram")
    label.click()
    locate_button(page, "Remove it").click()
    expect(label).to_have_count(0)
    page.keyboard.press("Control+z")
    expect(label).to_be_visible()
    locate_button(page, "Make it the reference").click()
    expect(locate_button(page, "Make it the reference")).to_be_disabled()
    page.keyboard.press("Control+z")
    expect(locate_button(page, "Make it the reference")).to_be_enabled()


def test_ctrl_s_in_the_table_saves_drafts_that_stay_in_their_own_file(lab):
    page = lab.page
    path, tab = open_table(lab)
    locate_cell(page, 0, 2).click()
    type_and_enter(page, "900")
    expect(tab).to_have_class(DIRTY)
    locate_cell(page, 4, 0).click()
    page.keyboard.type("Half typed")
    page.keyboard.press("Control+s")  # with the cell's editor still open
    lab.wait_until(lambda: "Half typed" in path.read_text())
    expect(tab).not_to_have_class(DIRTY)

    lab.run_command("application:close")
    expect(tab).to_have_count(0)
    lab.wait_until(lambda: not lab.server.request_api("api/sessions"))
    lab.run_command("docmanager:open", path=f"{lab.name}/{path.name}")
    expect(page.locator(".mmtc-sheet-draft")).to_have_text(["900", "Half typed"])
    assert mw.load(path).network == TRIALS

    page.get_by_role("combobox", name="Data", exact=True).select_option(label="New, empty network")
    expect(page.get_by_text("Add an outcome below")).to_be_visible()
    assert read_table(page) == [] and "Half typed" in path.read_text()
