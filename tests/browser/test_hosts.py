"""The Explorer in `mmtc lab`, `mmtc app` and Notebook 7."""

import sys
from urllib.request import ProxyHandler, build_opener

import nbformat
import psutil
from playwright.sync_api import expect

import mmtc_widgets as mw
from mmtc_widgets.server import tutorials
from mmtc_widgets.server.documents import serialize_example
from tests.browser.conftest import locate_button, locate_switch, wait_for_convergence

MMTC_COMMAND = (sys.executable, "-c", "from mmtc_widgets.cli import main; main()")
KERNEL_IS_IDLE = (
    "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
)


def switch_off_study(page):
    locate_switch(page, "Kendrick 1999").click()
    expect(locate_switch(page, "Kendrick 1999")).not_to_be_checked()
    wait_for_convergence(page)


def assert_loopback_only_with_login(server):
    port = int(server.url.rsplit(":", 1)[1])
    sockets = psutil.Process(server.process.pid).net_connections()
    assert {each.laddr.ip for each in sockets if each.laddr.port == port} <= {"127.0.0.1", "::1"}
    with build_opener(ProxyHandler({})).open(server.url) as response:
        assert "/login" in response.url


def test_mmtc_lab_opens_an_example_and_copies_tutorials(start_server, page):
    server = start_server(*MMTC_COMMAND, "lab")
    assert_loopback_only_with_login(server)
    page.goto(f"{server.url}/lab?token={server.token}")
    expect(locate_switch(page, "Kendrick 1999")).to_be_visible()
    library = page.locator("#mmtc-library")
    expect(library.get_by_role("button", name="Alcohol dependence")).to_be_visible()

    name, title = next(iter(tutorials.read_titles().items()))
    copy_path = server.root / "mmtc-tutorials" / name
    copy_path.parent.mkdir()
    answered = nbformat.read(tutorials.TUTORIAL_DIRECTORY / name, 4)
    answered.cells = [nbformat.v4.new_markdown_cell("My answer")]
    nbformat.write(answered, copy_path)
    saved_bytes = copy_path.read_bytes()
    locate_button(library, title).click()
    expect(page.locator(".jp-RenderedMarkdown", has_text="My answer")).to_be_visible()
    library.get_by_role("button", name="again in a new copy").first.click()
    expect(page.locator(".jp-Notebook:visible h1").first).to_contain_text(title)
    assert copy_path.read_bytes() == saved_bytes
    assert (
        copy_path.with_stem(f"{copy_path.stem}-1").read_bytes()
        == (tutorials.TUTORIAL_DIRECTORY / name).read_bytes()
    )

    page.wait_for_function(
        KERNEL_IS_IDLE
    )  # a notebook takes the focus as it starts, which closes the palette
    page.evaluate("void jupyterapp.commands.execute('apputils:activate-command-palette')")
    page.get_by_placeholder("SEARCH", exact=True).fill("Example: Liu")
    page.locator(".lm-CommandPalette-item", has_text="Liu's scenario").click()
    expect(locate_switch(page, "Study 1")).to_be_visible()
    assert mw.load(server.root / "liu_simulated.mmtc").network.simulated


def test_mmtc_app_serves_a_file_without_writing_to_it(start_server, page, tmp_path):
    file = tmp_path / "class.mmtc"
    mw.save(mw.Explorer(mw.datasets.poison().switch_off(study="Babul 2007"), "achana-2b"), file)
    saved = file.read_bytes()
    server = start_server(*MMTC_COMMAND, "app", str(file))
    assert_loopback_only_with_login(server)
    page.goto(f"{server.url}/?token={server.token}")
    expect(locate_switch(page, "Babul 2007")).not_to_be_checked()
    switch_off_study(page)
    assert page.evaluate("document.documentElement.scrollHeight <= innerHeight")
    assert file.read_bytes() == saved


def test_notebook_7_runs_the_explorer_in_a_cell_and_as_a_document(start_server, page):
    server = start_server(sys.executable, "-m", "notebook")
    cell = nbformat.v4.new_code_cell("import mmtc_widgets as mw\nmw.Explorer()")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), server.root / "a.ipynb")
    page.goto(f"{server.url}/notebooks/a.ipynb?token={server.token}")
    page.wait_for_function(KERNEL_IS_IDLE)
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells').then(() => null)")
    switch_off_study(page)

    (server.root / "work.mmtc").write_text(serialize_example("poison"), encoding="utf-8")
    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(f"{server.url}/edit/work.mmtc")
    expect(locate_switch(page, "Kendrick 1999")).to_be_checked()
