"""Chromium against real Jupyter servers on loopback.

    def test_it(lab):
        widget = lab.run("import mmtc_widgets as mw", "mw.Explorer(mw.datasets.poison())")
        widget.get_by_text("Converged").wait_for()
        assert lab.evaluate("1 + 1") == 2

A test fails if its page requests anything from another host or logs an error.
"""

import json
import os
import re
import secrets
import shutil
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from urllib.parse import quote, urlsplit

import nbformat
import pytest
from playwright.sync_api import expect, sync_playwright

from tests.helpers import wait_until
lazy from mmtc_widgets import datasets
lazy from tests.browser.screen.explorer_page import open_explorer
lazy from tests.browser.screen.fits import FitStore
lazy from tests.browser.screen.plain_page import PlainPage, open_plain_page

# A first fit compiles its sampler, possibly on a busy machine.
TIMEOUT_SECONDS = int(os.environ.get("MMTC_TEST_TIMEOUT", 120))
SCREENSHOT_DIRECTORY = Path(__file__).parents[2] / "test-results"
CHROMIUM_FLAGS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-quic",
    "--disable-gpu",
]
BROWSERS = ("chromium", "chromium-browser", "google-chrome")
# Logged by Jupyter itself: when a page or kernel goes away, and as Notebook 7 loads shortcuts.
IGNORED_JUPYTER_ERRORS = re.compile(
    r"Canceled future|WebSocket connection to|ResizeObserver loop"
    r"|\(reading 'schema'\)\s+at \S+/static/notebook/"
)
LAB_COMMAND = [
    *(sys.executable, "-m", "jupyterlab"),
    "--LabApp.news_url=None",
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]
# Plugins that neither the package nor a test uses. test_hosts.py and test_work.py load them all.
UNUSED_LAB_PLUGINS = [
    "@jupyterlab/apputils-extension:splash",
    "@jupyterlab/debugger-extension",
    "@jupyterlab/extensionmanager-extension",
    "@jupyterlab/fileeditor-extension:language-server",
    "@jupyterlab/help-extension",
    "@jupyterlab/inspector-extension",
    "@jupyterlab/lsp-extension",
    "@jupyterlab/notebook-extension:language-server",
    "@jupyterlab/pluginmanager-extension",
    "@jupyterlab/settingeditor-extension",
    "@jupyterlab/terminal-extension",
    "@voila-dashboards/jupyterlab-preview",
]
# Pages are too short-lived to repay V8's last compiler tier, or the collection of a small heap.
V8_FLAG = "--js-flags=--no-turbofan --min-semi-space-size=64 --initial-old-space-size=512"
_browser_stack = ExitStack()
expect.set_options(timeout=TIMEOUT_SECONDS * 1000)


def open_view(widget, title):
    """Show an Explorer's view through Find a view; return the locator of its pane's body."""
    widget.get_by_role("button", name="Find a view").click()
    widget.get_by_role("option", name=title, exact=True).click()
    body = widget.locator(f".mmtc-body[aria-label={json.dumps(title)}]")
    expect(body).to_be_visible()
    return body


def locate_control(widget, control_id):
    """Return the locator of the control, chart or table with this ID."""
    return widget.locator(f'[data-id="{control_id}"]')


def locate_switch(widget, name):
    """Return the locator of a study's or a treatment's switch."""
    return widget.get_by_role("switch", name=name, exact=True)


def locate_button(widget, name):
    """Return the locator of the button with exactly this name."""
    return widget.get_by_role("button", name=name, exact=True)


# These two can wait long, and `expect` would take an ARIA snapshot of the page at each poll.
def wait_for_convergence(widget):
    """Wait until the status says that the fit has converged."""
    widget.locator(".mmtc-status[data-phase=converged]").wait_for()


def wait_for_chart_text(widget, text):
    """Wait until a chart shows `text`."""
    widget.locator("svg text", has_text=text).first.wait_for()


def choose_file_item(widget, label):
    """Choose an item of an Explorer's File menu."""
    widget.locator('[data-id="Explorer.file"]:visible').click()
    widget.get_by_role("menuitem", name=label, exact=True).click()


class Server:
    """A running Jupyter server: its address, its token and the directory that it serves."""

    def __init__(self, port, root):
        self.url = f"http://127.0.0.1:{port}"
        self.token = secrets.token_hex(16)
        self.root = root
        self.process = None

    def request_api(self, path, method="GET"):
        request = urllib.request.Request(
            f"{self.url}/{path}", method=method, headers={"Authorization": f"token {self.token}"}
        )
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(request, timeout=TIMEOUT_SECONDS) as response:
            return json.loads(response.read() or "null")


def _write_json(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(content))


@contextmanager
def _start_server(command, home, **variables):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    server = Server(port, home / "files")
    server.root.mkdir(exist_ok=True)
    exposed = {"expose_app_in_browser": True}
    config = {"ServerApp": {"allow_root": True}, "LabApp": exposed, "JupyterNotebookApp": exposed}
    _write_json(home / "config/jupyter_server_config.json", config)
    settings = home / "config/lab/user-settings/@jupyterlab/apputils-extension"
    _write_json(settings / "notification.jupyterlab-settings", {"fetchNews": "false"})
    environment = os.environ | {
        "JUPYTER_TOKEN": server.token,
        "JUPYTER_CONFIG_DIR": str(home / "config"),
        # Disables the menu and panels of nbgrader, which the tests install and students do not.
        "JUPYTER_CONFIG_PATH": str(Path(__file__).with_name("jupyter_config")),
        "JUPYTER_DATA_DIR": str(home / "data"),
        "IPYTHONDIR": str(home / "ipython"),
        **variables,
    }
    log = home / "server.log"
    with log.open("w") as output:
        server.process = process = subprocess.Popen(
            [*command, "--no-browser", f"--port={port}"],
            cwd=server.root,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        deadline = time.monotonic() + TIMEOUT_SECONDS
        while True:
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            if process.poll() is not None or time.monotonic() > deadline:
                pytest.fail(f"The server did not start:\n{log.read_text()}")
            time.sleep(0.1)
        yield server
    finally:
        process.terminate()
        process.wait(TIMEOUT_SECONDS)


def start_test_server(command, home):
    """Return the context of a server that, unlike a benchmark's, imports python_startup/."""
    paths = str(Path(__file__).with_name("python_startup")), os.environ.get("PYTHONPATH")
    python_path = os.pathsep.join(filter(None, paths))
    return _start_server(command, home, PYTHONPATH=python_path)


@pytest.fixture(scope="session")
def lab_server(tmp_path_factory):
    home = tmp_path_factory.mktemp("lab")
    _write_json(
        home / "config/labconfig/page_config.json",
        {"buildCheck": False, "disabledExtensions": dict.fromkeys(UNUSED_LAB_PLUGINS, True)},
    )
    with start_test_server(LAB_COMMAND, home) as server:
        yield server


@pytest.fixture
def start_server(tmp_path):
    """Start a command's own server, in `tmp_path / "files"`, for the length of one test."""
    with ExitStack() as stack:
        yield lambda *command: stack.enter_context(start_test_server(command, tmp_path))


@cache
def _launch_browser(create_directory):
    """Return a context that lasts until `_browser_stack` is closed."""
    _browser_stack.callback(_launch_browser.cache_clear)
    with ExitStack() as stack:
        chromium = stack.enter_context(sync_playwright()).chromium
        executable = os.environ.get("MMTC_TEST_BROWSER") or next(
            filter(None, map(shutil.which, BROWSERS)), chromium.executable_path
        )
        if not Path(executable).exists():
            pytest.skip("No Chromium: install it, or name a Chrome in MMTC_TEST_BROWSER")
        # An incognito context would keep no compiled scripts, and open a window for each page.
        context = chromium.launch_persistent_context(
            create_directory("chromium"),
            executable_path=executable,
            args=[*CHROMIUM_FLAGS, V8_FLAG],
            viewport={"width": 1366, "height": 768},
        )
        stack.callback(context.close)
        _browser_stack.push(stack.pop_all())
    context.set_default_timeout(TIMEOUT_SECONDS * 1000)
    return context


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(nextitem):
    """Close the browser before other tests: Playwright holds the event loop, which they need."""
    try:
        return (yield)
    finally:
        if not (nextitem and nextitem.get_closest_marker("browser")):
            _browser_stack.close()


@pytest.fixture(scope="module")
def browser_context(tmp_path_factory):
    context = _launch_browser(tmp_path_factory.mktemp)
    context.clear_cookies()
    context.clear_permissions()
    return context


@pytest.fixture
def console_errors():
    """Errors that the page has logged. A test that expects one checks it and clears the list."""
    return []


@pytest.fixture
def page(browser_context, console_errors, request):
    page = browser_context.new_page()
    external_urls = []

    def record_request(page_request):
        address = urlsplit(page_request.url)
        if address.scheme in ("http", "https", "ws", "wss") and address.hostname != "127.0.0.1":
            external_urls.append(page_request.url)

    def record_error(text):
        if not IGNORED_JUPYTER_ERRORS.search(text):
            console_errors.append(text)

    def record_message(message):
        # Jupyter asks whether a file or a kernel exists by requesting it.
        if message.type == "error" and "/api/" not in message.location["url"]:
            record_error(f"{message.text} ({message.location['url']})")

    page.on("request", record_request)
    page.on("websocket", record_request)
    page.on("console", record_message)
    page.on("pageerror", lambda error: record_error(error.stack or error.message))
    yield page
    page.screenshot(
        path=SCREENSHOT_DIRECTORY / f"{re.sub(r'[^A-Za-z0-9_]', '-', request.node.name)}.png"
    )
    page.close()
    assert not external_urls, f"The page requested {external_urls}"
    assert not console_errors, "The page logged errors:\n" + "\n".join(console_errors)


@pytest.fixture(scope="module")
def plain_page(browser_context):
    """Yield a module's `PlainPage`. It is not painted, so it receives keys and no clicks."""
    with open_plain_page(browser_context) as page:
        yield page


@pytest.fixture
def painted_page(page):
    """Return one test's `PlainPage`, in a small window. It is painted, so it receives clicks."""
    page.set_viewport_size({"width": 1024, "height": 768})
    plain_page = PlainPage(page)
    page.evaluate("document.documentElement.classList.add('painted')")
    return plain_page


@pytest.fixture(scope="module")
def fit_store():
    return FitStore()


@pytest.fixture
def fitted_explorer(painted_page, fit_store):
    """Yield the `ExplorerPage` of the poison network in `painted_page`."""
    with fit_store.replace_sampler(), open_explorer(painted_page, datasets.poison()) as page:
        yield page


class Lab:
    """One test's JupyterLab page, with a directory and a workspace of its own."""

    def __init__(self, page, server):
        self.page = page
        self.server = server
        self.name = f"t{secrets.token_hex(4)}"
        self.directory = server.root / self.name
        self.directory.mkdir()

    def open(self, file=""):
        """Load JupyterLab on the test's directory, or on a file in it."""
        path = quote(f"{self.name}/{file}".rstrip("/"))
        self.page.goto(
            f"{self.server.url}/lab/workspaces/{self.name}/tree/{path}?token={self.server.token}"
        )
        self.page.wait_for_function("window.jupyterapp")
        self.page.evaluate("jupyterapp.restored.then(() => null)")

    def run_command(self, name, **arguments):
        """Run a JupyterLab command to its end."""
        self.page.evaluate(
            "([name, args]) => jupyterapp.commands.execute(name, args).then(() => null)",
            [name, arguments],
        )

    def run(self, *cells):
        """Run the cells as a new notebook; return the locator of the last cell's output."""
        notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(c) for c in cells])
        return self.run_notebook(notebook).last

    def run_notebook(self, notebook):
        """Run a notebook node from top to bottom; return the locator of its cells' outputs."""
        notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
        nbformat.write(notebook, self.directory / "test.ipynb")
        self.open("test.ipynb")
        self.page.wait_for_function(
            """() => {
                const context = jupyterapp.shell.currentWidget?.sessionContext;
                return context?.isReady && context.session?.kernel?.status === "idle";
            }"""
        )
        self.page.evaluate("jupyterapp.shell.collapseLeft()")
        self.run_command("notebook:run-all-cells")
        errors = self.page.evaluate(
            """() => jupyterapp.shell.currentWidget.model.toJSON().cells
                .flatMap(cell => cell.outputs ?? []).flatMap(output => output.traceback ?? [])"""
        )
        assert not errors, "\n".join(errors)
        return self.page.locator(".jp-Notebook .jp-Cell-outputArea")

    def execute(self, code):
        """Run code in the current tab's kernel; return what it printed."""
        stdout, reply = self.page.evaluate(
            """async code => {
                const { kernel } = jupyterapp.shell.currentWidget.context.sessionContext.session;
                const future = kernel.requestExecute({ code, store_history: false });
                let stdout = "";
                future.onIOPub = ({ content }) => {
                    if (content.name === "stdout") stdout += content.text;
                };
                const reply = await future.done;
                return [stdout, reply.content];
            }""",
            code,
        )
        assert reply["status"] == "ok", "\n".join(reply.get("traceback", []))
        return stdout

    def evaluate(self, expression):
        """Return the JSON-serialisable value of an expression in that kernel."""
        return json.loads(self.execute(f"print(__import__('json').dumps({expression}))"))

    def wait_until(self, condition):
        """Poll `condition` while the page handles its events."""
        wait_until(
            condition,
            timeout=TIMEOUT_SECONDS,
            sleep=lambda seconds: self.page.wait_for_timeout(seconds * 1000),
            interval=0.1,
        )

    def set_theme(self, name):
        """Switch to "Dark" or "Light"."""
        self.run_command("apputils:change-theme", theme=f"JupyterLab {name}")
        expect(self.page.locator("body")).to_have_attribute(
            "data-jp-theme-name", f"JupyterLab {name}"
        )
        self.page.wait_for_selector("#jupyterlab-splash", state="detached")


@pytest.fixture
def lab(lab_server, page):
    yield Lab(page, lab_server)
    # Settings outlive a page, and the next test expects the defaults.
    themes = "config/lab/user-settings/@jupyterlab/apputils-extension/themes.jupyterlab-settings"
    (lab_server.root.parent / themes).unlink(missing_ok=True)


@pytest.fixture(autouse=True)
def _shut_down_kernels(request):
    """Run after the page has closed, so that the page never sees its kernel die."""
    server = request.getfixturevalue("lab_server") if "lab" in request.fixturenames else None
    yield
    for session in server.request_api("api/sessions") if server else []:
        server.request_api(f"api/sessions/{session['id']}", "DELETE")


def pytest_itemcollected(item):
    item.add_marker(pytest.mark.browser)
    item.add_marker(pytest.mark.slow)
