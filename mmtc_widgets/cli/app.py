"""`mmtc app`."""

import os
from importlib.util import find_spec
from pathlib import Path

import click
lazy from traitlets.config import Config
lazy from voila.app import Voila

lazy from mmtc_widgets.readers.reader import read_network
lazy from mmtc_widgets.session import Session, document
lazy from mmtc_widgets.widgets import Explorer

NOTEBOOK = Path(__file__).with_name("Explorer.ipynb")
_FILE_VARIABLE = "MMTC_APP_FILE"
VOILA_CONFIGURATION = {
    "template": "mmtc",
    # Extensions that need JupyterLab would fail to load and log errors.
    "extension_allowlist": [
        "anywidget",
        "@jupyter-widgets/jupyterlab-manager",
        "@voila-dashboards/widgets-manager8",
    ],
}


@click.command(
    context_settings={"ignore_unknown_options": True}, options_metavar="[FILE] [VOILA OPTIONS]"
)
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="")
def app(arguments: tuple[str, ...]) -> None:
    """Serve the Explorer alone, with no notebook.

    FILE is a .mmtc file or a table of trials, and is never written to. Options, such as
    --port=8899 and --no-browser, follow it and go to Voila.
    """
    if find_spec("voila") is None:
        raise click.ClickException('mmtc app needs Voila. Install it with: pip install "voila<0.6"')

    options = list(arguments)
    if options and not options[0].startswith("-"):
        os.environ[_FILE_VARIABLE] = str(Path(options.pop(0)).absolute())
        _load_session()  # A bad file is reported here, not in each visitor's browser.
    # Voila, unlike JupyterLab, requires no token by default.
    config = Config({"Voila": {"auto_token": True}, "VoilaConfiguration": VOILA_CONFIGURATION})
    Voila.launch_instance([str(NOTEBOOK), *options], config=config)


def create_explorer() -> Explorer:
    """Create the Explorer that the served notebook shows to each visitor."""
    return Explorer(_load_session(), fill=True)


def _load_session() -> Session | None:
    if _FILE_VARIABLE not in os.environ:
        return None
    path = Path(os.environ[_FILE_VARIABLE])
    return Session(
        document.read_state(path) if path.suffix.lower() == ".mmtc" else read_network(path)
    )
