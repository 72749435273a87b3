"""`mmtc lab`."""

import click
lazy from jupyterlab.labapp import LabApp


@click.command(context_settings={"ignore_unknown_options": True})
@click.argument("options", nargs=-1, type=click.UNPROCESSED)
def lab(options: tuple[str, ...]) -> None:
    """Open JupyterLab on the Explorer and the tutorials.

    OPTIONS go to JupyterLab: a file or directory to open, --port=8899, --no-browser and so on.
    """
    # The last two disable the server's requests for news and updates.
    LabApp.launch_instance(  # type: ignore[no-untyped-call]
        [
            "--ServerApp.tornado_settings={'page_config_data': {'mmtcWelcome': True}}",
            "--LabApp.news_url=None",
            "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
            *options,
        ]
    )
