"""A Jupyter server and a browser, for the benchmarks of the front end."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser.conftest import CHROMIUM_FLAGS, Lab, _start_server

_TIMEOUT_MILLISECONDS = 400_000


@contextmanager
def start_jupyter(command):
    """Yield a Jupyter server, and a browser context that can reach no other host.

    Parameters
    ----------
    command : list of str
        The server's command line.
    """
    with (
        tempfile.TemporaryDirectory() as home,
        _start_server(command, Path(home)) as server,
        sync_playwright() as playwright,
    ):
        executable = shutil.which("chromium")
        chromium = playwright.chromium.launch(executable_path=executable, args=CHROMIUM_FLAGS)
        browser = chromium.new_context(viewport={"width": 1366, "height": 768})
        browser.set_default_timeout(_TIMEOUT_MILLISECONDS)
        yield server, browser


@contextmanager
def open_lab(server, browser):
    """Yield JupyterLab in a new page, and shut its kernels down afterwards.

    Parameters
    ----------
    server, browser
        From `start_jupyter`.
    """
    with browser.new_page() as page:
        yield Lab(page, server)
    for session in server.request_api("api/sessions"):
        server.request_api(f"api/sessions/{session['id']}", "DELETE")
