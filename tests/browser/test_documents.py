"""`.mmtc` files and spreadsheets as JupyterLab documents."""

import json
import re
import sys

import pandas as pd
from playwright.sync_api import expect

import mmtc_widgets as mw
from mmtc_widgets.server.documents import serialize_example
from tests.browser.conftest import (
    choose_file_item,
    locate_button,
    locate_switch,
    open_view,
    wait_for_convergence,
)

DIRTY = re.compile("jp-mod-dirty")
SIMULATED_TITLE = mw.datasets.EXAMPLES["liu_simulated"].title
FIRST, SECOND, THIRD = "Kendrick 1999", "Clamp 1998", "Babul 2007"


def expect_off(page, *names):
    for name in (FIRST, SECOND, THIRD):
        expect(locate_switch(page, name)).to_be_checked(checked=name not in names)


def read_estimates(page):
    """Return the text of each estimate in the converged forest plot."""
    wait_for_convergence(page)
    estimates = page.locator(".mmtc svg text").filter(has_text=re.compile(r"\(.* to .*\)"))
    estimates.first.wait_for()
    return estimates.all_text_contents()


def save_with_keyboard(page, tab):
    expect(tab).to_have_class(DIRTY)
    page.keyboard.press("Control+s")
    expect(tab).not_to_have_class(DIRTY)


def read_off_studies(path):
    return set(mw.load(path).network.off_studies)


def locate_tab(page, name):
    return page.locator("#jp-main-dock-panel .lm-TabBar-tab").filter(has_text=name)


def run_with_kernel(page, code):
    page.evaluate(
        f"""async () => {{
            const {{ kernel }} = jupyterapp.shell.currentWidget.context.sessionContext.session;
            {code};
        }}"""
    )


def open_with_explorer(page, name):
    page.locator(".jp-DirListing-item", has_text=name).click(button="right")
    page.locator(".lm-Menu-itemLabel", has_text="Open With").click()
    page.locator(".lm-Menu-itemLabel", has_text="MMTC Explorer").click()


def test_an_explorer_from_the_launcher_is_saved_reloaded_and_reverted(lab):
    page, file, tab = lab.page, lab.directory / "poison.mmtc", locate_tab(lab.page, "poison.mmtc")
    page.on("dialog", lambda dialog: dialog.accept())
    lab.open()
    page.locator(".jp-LauncherCard", has_text="Explorer").click()
    page.evaluate("jupyterapp.shell.collapseLeft()")
    before = read_estimates(page)
    expect(tab.locator("[data-icon='mmtc:explorer']")).to_be_visible()
    expect(tab).not_to_have_class(DIRTY)

    locate_switch(page, FIRST).click()
    expect_off(page, FIRST)
    lab.wait_until(lambda: read_estimates(page) != before)
    assert read_off_studies(file) == set()
    save_with_keyboard(page, tab)
    assert read_off_studies(file) == {FIRST}

    locate_switch(page, SECOND).click()
    expect(tab).to_have_class(DIRTY)
    page.reload()
    expect_off(page, FIRST, SECOND)
    expect(tab).to_have_class(DIRTY)
    assert read_off_studies(file) == {FIRST}

    page.evaluate("void jupyterapp.commands.execute('docmanager:reload')")
    locate_button(page, "Reload").click()
    expect_off(page, FIRST)
    expect(tab).not_to_have_class(DIRTY)

    assert len(lab.server.request_api("api/kernels")) == 1
    tab.locator(".lm-TabBar-tabCloseIcon").click()
    lab.wait_until(lambda: not lab.server.request_api("api/kernels"))


def test_a_file_receives_only_its_own_work(lab):
    page, first_file = lab.page, lab.directory / "work.mmtc"
    first_file.write_text(serialize_example("poison"), encoding="utf-8")
    lab.open("work.mmtc")
    locate_switch(page, FIRST).click()
    expect_off(page, FIRST)

    page.get_by_role("combobox", name="Data", exact=True).select_option(label=SIMULATED_TITLE)
    expect(locate_switch(page, "Study 1")).to_be_checked()
    (second_file,) = set(lab.directory.glob("*.mmtc")) - {first_file}
    tab, opened = locate_tab(page, second_file.name), mw.load(second_file).network
    assert read_off_studies(first_file) == {FIRST}
    undo = locate_button(page, "Undo")
    expect(undo).to_be_disabled()

    locate_switch(page, "Study 1").click()
    expect(undo).to_be_enabled()
    save_with_keyboard(page, tab)
    assert read_off_studies(second_file) == {"Study 1"}
    for _ in range(3):
        page.keyboard.press("Control+z")
    expect(undo).to_be_disabled()
    locate_switch(page, "Study 2").click()
    choose_file_item(page, "Reset")
    expect(undo).to_have_attribute("title", "Undo: Reset")
    save_with_keyboard(page, tab)
    assert mw.load(second_file).network == opened
    assert mw.load(first_file).network == mw.datasets.poison().switch_off(FIRST)


def test_uncommitted_text_is_saved_by_ctrl_s_and_on_closing(lab):
    page, file, tab = lab.page, lab.directory / "work.mmtc", locate_tab(lab.page, "work.mmtc")
    mw.save(mw.Session(mw.Network().add_outcome("death")), file)
    lab.open("work.mmtc")
    open_view(page, "Outcomes")
    name = page.get_by_role("textbox", name="Name", exact=True)
    name.fill("stroke")
    save_with_keyboard(page, tab)
    assert mw.load(file).network.outcomes == ("stroke",)
    expect(name).to_be_focused()

    name.fill("pain")
    tab.locator(".lm-TabBar-tabCloseIcon").click()
    page.locator(".jp-Dialog .jp-mod-accept:not(.jp-mod-warn)").click()
    lab.wait_until(lambda: not lab.server.request_api("api/kernels"))
    assert mw.load(file).network.outcomes == ("pain",)


def test_files_above_the_websockets_message_limit_reach_the_kernel(lab):
    page = lab.page
    # Just under 20 MB: 250 studies with 100 columns of padded notes. Readers strip the padding.
    notes = ",".join(["x" + " " * 394] * 100)
    rows = [f"S{index // 2},{'AB'[index % 2]},5,50,{notes}" for index in range(500)]
    header = "study,treatment,events,n," + ",".join(f"note {index}" for index in range(100))
    spreadsheet = lab.directory / "large.csv"
    spreadsheet.write_text("\n".join([header, *rows]))
    assert 19_500_000 < spreadsheet.stat().st_size <= 20_000_000
    padded_document = serialize_example("poison") + " \n" * 6_000_000
    (lab.directory / "padded.mmtc").write_text(padded_document, encoding="utf-8")

    lab.open("padded.mmtc")
    expect_off(page)
    choose_file_item(page, "Open")
    page.locator(".mmtc input[type=file]").first.set_input_files(spreadsheet)
    expect(page.locator("[data-panel=Upload]:visible")).to_contain_text("250 studies")
    lab.run_command("application:close-all")

    open_with_explorer(page, "large.csv")
    expect(page.locator("[data-panel=Upload]:visible")).to_contain_text("250 studies")
    assert len(mw.load(lab.directory / "large.mmtc").network.studies) == 250


def test_edits_survive_a_lost_connection_and_a_kernel_restart(lab):
    page, file, tab = lab.page, lab.directory / "work.mmtc", locate_tab(lab.page, "work.mmtc")
    file.write_text(serialize_example("poison"), encoding="utf-8")
    lab.open("work.mmtc")
    locate_switch(page, FIRST).click()
    expect(tab).to_have_class(DIRTY)

    run_with_kernel(page, "kernel._ws.close()")
    locate_switch(page, SECOND).click()
    expect_off(page, FIRST, SECOND)
    expect(page.locator(".mmtc-lab-notice")).to_be_hidden()

    process_id = lab.evaluate("__import__('os').getpid()")
    lab.run_command("kernelmenu:restart")
    expect_off(page, FIRST, SECOND)
    assert lab.evaluate("__import__('os').getpid()") != process_id

    # To the page, this is the same as an out-of-memory kill.
    run_with_kernel(page, "kernel.requestExecute({ code: 'import os; os._exit(1)' })")
    expect(page.locator(".mmtc-lab-notice")).to_contain_text("Restarting Python")
    expect_off(page, FIRST, SECOND)
    locate_switch(page, THIRD).click()
    expect_off(page, FIRST, SECOND, THIRD)
    wait_for_convergence(page)
    assert read_off_studies(file) == set()

    page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    assert read_off_studies(file) == {FIRST, SECOND, THIRD}


def test_a_damaged_file_and_a_kernel_without_the_package_are_reported(lab):
    page, file = lab.page, lab.directory / "work.mmtc"
    damaged = serialize_example("poison")[:500].encode()
    file.write_bytes(damaged)
    bare = lab.server.root.parent / "data/kernels/bare"
    bare.mkdir(parents=True)
    launch = (
        "import sys, runpy; sys.modules['mmtc_widgets'] = None;"
        "runpy.run_module('ipykernel_launcher', run_name='__main__')"
    )
    argv = [sys.executable, "-c", launch, "-f", "{connection_file}"]
    spec = {"argv": argv, "display_name": "Bare", "language": "python"}
    (bare / "kernel.json").write_text(json.dumps(spec))

    lab.open("work.mmtc")
    notice = page.locator(".mmtc-lab-notice")
    expect(notice).to_contain_text("The file is damaged at line")
    page.evaluate(
        """jupyterapp.shell.currentWidget.context.sessionContext
            .changeKernel({ name: "bare" }).then(() => null)"""
    )
    expect(notice).to_contain_text("The kernel “Bare” cannot load mmtc-widgets")
    expect(locate_tab(page, "work.mmtc")).not_to_have_class(DIRTY)
    assert file.read_bytes() == damaged

    notice.get_by_role("button", name="Choose a kernel").click()
    page.locator(".jp-Dialog select").select_option(label="Python 3 (ipykernel)")
    page.locator(".jp-Dialog .jp-mod-accept").click()
    expect(notice).to_contain_text("The file is damaged at line")
    file.write_text(serialize_example("poison"), encoding="utf-8")
    lab.run_command("docmanager:reload")
    expect_off(page)
    (bare / "kernel.json").unlink()


def test_spreadsheets_open_as_copies(lab):
    page, trials = lab.page, mw.datasets.poison().to_frame()
    trials.to_excel(lab.directory / "trials.xlsx", index=False)
    trials.set_axis(list("vwxyz"), axis=1).to_csv(lab.directory / "odd.csv", index=False)
    trials.assign(events=[-1, *trials.events[1:]]).to_csv(lab.directory / "bad.csv", index=False)
    (lab.directory / "damaged.xls").write_bytes(bytes.fromhex("d0cf11e0a1b11ae1") + bytes(600))
    (lab.directory / "trials.mmtc").write_text("earlier work")
    originals = {path: path.read_bytes() for path in lab.directory.iterdir()}
    lab.open()

    page.locator(".jp-DirListing-item", has_text="trials.xlsx").dblclick()
    page.get_by_role("button", name="Use these data").click()
    locate_button(page, "Pin").click()
    lab.wait_until(
        lambda: (
            "Default joint model"
            in page.evaluate("`${jupyterapp.shell.currentWidget.context.model}`")
        ),
    )
    save_with_keyboard(page, locate_tab(page, "trials-1.mmtc"))
    saved = mw.load(lab.directory / "trials-1.mmtc").state
    assert len(saved.pins) == 1
    pd.testing.assert_frame_equal(saved.network.to_frame(), trials)
    expect(locate_tab(page, "trials.xlsx")).to_have_count(0)

    open_with_explorer(page, "bad.csv")
    expect(page.locator("[data-panel=Upload]:visible")).to_contain_text("“Events” is negative")

    page.locator(".jp-DirListing-item", has_text="damaged.xls").dblclick()
    expect(page.locator(".mmtc-lab-notice:visible")).to_contain_text("has not been changed")
    assert not (lab.directory / "damaged.mmtc").exists()

    open_with_explorer(page, "odd.csv")
    expect(page.locator("[data-panel=Upload]:visible")).to_contain_text("odd.csv")
    assert {path: path.read_bytes() for path in originals} == originals
