"""Downloading all of a student's work, and restoring it on a new server."""

import shutil
import zipfile
from pathlib import Path

import nbformat
from playwright.sync_api import expect

import mmtc_widgets as mw
from mmtc_widgets.server import tutorials
from tests.browser.conftest import (
    LAB_COMMAND,
    SCREENSHOT_DIRECTORY,
    choose_file_item,
    locate_button,
    locate_switch,
    start_test_server,
)

BINDER_CONFIG_DIRECTORY = Path(__file__).parents[2] / "binder/jupyter"
STUDY = "Kendrick 1999"


def open_as_on_binder(page, server):
    """Load JupyterLab with Binder's page configuration and default user settings."""
    config_directory = server.root.parent / "config"
    shutil.rmtree(config_directory / "lab")
    shutil.copytree(BINDER_CONFIG_DIRECTORY / "labconfig", config_directory / "labconfig")
    page.goto(f"{server.url}/lab?token={server.token}")
    expect(locate_switch(page, STUDY)).to_be_checked()


def restore_archive(page, path):
    with page.expect_file_chooser() as chooser:
        page.locator("#mmtc-work-reminder").get_by_text("Restore my work").click()
    chooser.value.set_files(path)
    return page.locator(".jp-Dialog")


def type_in_first_cell(page, text):
    page.locator(".jp-Notebook .cm-content").first.click()
    page.keyboard.press("End")
    page.keyboard.type(text)


def test_unsaved_work_is_downloaded_and_restored_on_an_empty_server(page, tmp_path, console_errors):
    first_home, second_home, archive = tmp_path / "first", tmp_path / "second", tmp_path / "w.zip"
    first_home.mkdir()
    second_home.mkdir()
    reminder = page.locator("#mmtc-work-reminder")
    switch = locate_switch(page, STUDY)
    page.set_viewport_size({"width": 1024, "height": 768})
    page.on("dialog", lambda dialog: dialog.accept())

    with start_test_server(LAB_COMMAND, first_home) as server:
        open_as_on_binder(page, server)
        expect(reminder).to_contain_text("Nothing new to download")
        assert page.evaluate(
            "!jupyterapp.hasPlugin('@jupyterlab/apputils-extension:announcements')"
        )
        switch.click()
        expect(reminder).to_contain_text("Not downloaded")
        page.screenshot(path=SCREENSHOT_DIRECTORY / "work-reminder.png")

        (server.root / "week 1").mkdir()
        (server.root / "week 1/trials.xlsx").write_bytes(bytes(range(256)))
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell()])
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, server.root / "week 1/notes.ipynb")
        page.evaluate(
            """async () => {
                const path = "week 1/notes.ipynb";
                const tab = await jupyterapp.commands.execute("docmanager:open", { path });
                await tab.sessionContext.ready;
            }"""
        )
        type_in_first_cell(page, "# my answer")
        with page.expect_download() as download:
            reminder.get_by_text("Download my work").click()
        download.value.save_as(archive)
        expect(reminder).to_contain_text("Nothing new to download")
        assert zipfile.ZipFile(archive).testzip() is None
        type_in_first_cell(page, ", continued")
        expect(reminder).to_contain_text("Not downloaded")
        assert not console_errors

    # The server has been culled, and the page is the only copy of the last edit.
    page.evaluate("void jupyterapp.commands.execute('mmtc:download-work')")
    link = page.get_by_role("link", name="week 1/notes.ipynb")
    page.add_locator_handler(locate_button(page, "Close"), lambda b: b.click())
    with page.expect_download() as download:
        link.click()
    page.screenshot(path=SCREENSHOT_DIRECTORY / "work-server-gone.png")
    assert nbformat.read(download.value.path(), 4).cells[0].source == "# my answer, continued"
    page.goto("about:blank")
    console_errors.clear()  # Jupyter logs each refused connection.

    with start_test_server(LAB_COMMAND, second_home) as server:
        assert not list(server.root.iterdir())
        open_as_on_binder(page, server)
        (tmp_path / "truncated.zip").write_bytes(archive.read_bytes()[:-40])
        dialog = restore_archive(page, tmp_path / "truncated.zip")
        expect(dialog).to_contain_text("is damaged")
        dialog.get_by_role("button", name="Ok").click()
        assert [path.name for path in server.root.glob("[!.]*")] == ["poison.mmtc"]

        dialog = restore_archive(page, archive)
        expect(dialog).to_contain_text("Your work is restored")
        page.screenshot(path=SCREENSHOT_DIRECTORY / "work-restored.png")
        dialog.get_by_role("button", name="Ok").click()
        expect(switch).not_to_be_checked()
        expect(reminder).to_contain_text("Nothing new to download")
        assert set(mw.load(server.root / "poison.mmtc").network.off_studies) == {STUDY}
        assert nbformat.read(server.root / "week 1/notes.ipynb", 4).cells[0].source == "# my answer"
        assert (server.root / "week 1/trials.xlsx").read_bytes() == bytes(range(256))
        assert sorted(path.name for path in server.root.glob("[!.]*")) == ["poison.mmtc", "week 1"]
        page.goto("about:blank")


def test_the_archive_needs_a_login_and_polling_is_not_activity(start_server, page):
    server = start_server(*LAB_COMMAND)
    for method in ("GET", "POST"):
        response = page.request.fetch(f"{server.url}/api/mmtc/work/archive", method=method)
        assert response.status == 403
    last_activity = server.request_api("api/status")["last_activity"]
    assert server.request_api("api/mmtc/work/status") == {"undownloaded": [], "omitted": {}}
    assert server.request_api("api/status")["last_activity"] == last_activity


def test_a_tutorial_that_was_only_opened_and_saved_is_not_work(lab):
    source = next(tutorials.TUTORIAL_DIRECTORY.glob("01-*.ipynb"))
    copy = Path(shutil.copy(source, lab.directory))
    lab.open(source.name)
    lab.page.wait_for_function("jupyterapp.shell.currentWidget?.sessionContext?.isReady")
    lab.page.wait_for_function(
        "jupyterapp.shell.currentWidget.model.getMetadata('language_info')?.version"
    )
    lab.run_command("docmanager:save")
    assert copy.read_bytes() != source.read_bytes()
    undownloaded = lab.server.request_api("api/mmtc/work/status")["undownloaded"]
    assert f"{lab.name}/{source.name}" not in undownloaded


def test_a_panels_download_click_bubbles_to_the_body_as_vs_code_needs(lab):
    widget = lab.run("import mmtc_widgets as mw", "mw.Explorer()")
    lab.page.evaluate(
        "document.body.addEventListener('click', ({ target }) => { window.name = target.download })"
    )
    choose_file_item(widget, "Save the work")
    with lab.page.expect_download() as download:
        widget.get_by_role("button", name="Save this work").click()
    assert lab.page.evaluate("window.name") == download.value.suggested_filename
