"""`mmtc data`."""

import click

lazy from mmtc_widgets.datasets import fetch_all


@click.command()
def data() -> None:
    """Fetch the example data sets ahead of a class.

    MMTC_DATA_DIR names the directory that stores them.
    """
    for path in fetch_all():
        click.echo(path)
