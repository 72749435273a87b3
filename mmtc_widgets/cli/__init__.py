"""The `mmtc` command."""

from typing import Any

import click

from mmtc_widgets.cli import app, data, fit, homework, lab, simulate, warm

# In the order of the help text. Each module imports its heavy dependencies lazily.
COMMANDS = [fit.fit, simulate.simulate, lab.lab, app.app, data.data, warm.warm, homework.homework]


class _CommandGroup(click.Group):
    """Lists commands in their given order, and reports invalid input without a traceback."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (ValueError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_CommandGroup, commands=COMMANDS)
@click.version_option(package_name="mmtc-widgets")
def main() -> None:
    """Bayesian network meta-analysis with several correlated outcomes."""
