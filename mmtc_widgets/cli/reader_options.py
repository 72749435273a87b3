"""The command-line options that say how a table is read."""

import shlex
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click

lazy from mmtc_widgets.network import Network
lazy from mmtc_widgets.network.errors import Answer
lazy from mmtc_widgets.readers import inspect_data

# The flags whose names do not follow from their `read_network` options.
_FLAGS = {
    "columns": "--column",
    "outcomes": "--outcome",
    "missing_values": "--missing-value",
    "unmeasured_values": "--unmeasured-value",
}


def parse_pairs(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, str]:
    """Convert a repeated NAME=VALUE option to a dict; a click callback.

    Parameters
    ----------
    context : click.Context
        The command's context.
    option : click.Parameter
        The option, whose metavar an error shows.
    values : tuple of str
        Its values. Of two with the same name, the last applies.
    """
    for value in values:
        if "=" not in value:
            raise click.BadParameter(f"{value!r} is not of the form {option.metavar}.", context)
    return {name.strip(): v.strip() for name, _, v in (text.partition("=") for text in values)}


def _parse_columns(
    context: click.Context, option: click.Parameter, values: tuple[str, ...]
) -> dict[str, list[str]]:
    columns: dict[str, list[str]] = {}
    for value in values:
        for role, header in parse_pairs(context, option, (value,)).items():
            columns.setdefault(role, []).append(header)
    return columns


def _parse_by_outcome(
    _: click.Context, __: click.Parameter, values: tuple[str, ...]
) -> str | dict[str, str]:
    if len(values) == 1 and "=" not in values[0]:
        return values[0]
    if not all("=" in value for value in values):
        raise click.BadParameter("Give one value for all outcomes, or OUTCOME=VALUE for each.")
    return {name.strip(): v.strip() for name, _, v in (text.rpartition("=") for text in values)}


def _parse_sheets(
    _: click.Context, __: click.Parameter, values: tuple[str, ...]
) -> str | tuple[str, ...]:
    return values[0] if len(values) == 1 else values


_OPTIONS = (
    click.option("--reference", metavar="NAME", help="The treatment that effects are against."),
    click.option(
        "--better",
        multiple=True,
        metavar="[OUTCOME=]higher|lower",
        callback=_parse_by_outcome,
        help="The favourable direction. Ranks need it.",
    ),
    click.option(
        "--measure",
        multiple=True,
        metavar="[OUTCOME=]MEASURE",
        callback=_parse_by_outcome,
        help="log_odds, log_rate, log_hazard, log_ratio, mean_difference, standardised, contrast.",
    ),
    click.option(
        "--column",
        "columns",
        multiple=True,
        metavar="ROLE=HEADER",
        callback=_parse_columns,
        help="The role of a column, such as events=Deaths.",
    ),
    click.option(
        "--outcome", "outcomes", multiple=True, metavar="NAME", help="Read only these outcomes."
    ),
    click.option(
        "--sheet",
        multiple=True,
        metavar="NAME",
        callback=_parse_sheets,
        help="The sheet of a workbook. If repeated, each sheet is an outcome.",
    ),
    click.option("--separator", metavar="CHARACTER", help="The cell separator, or tab or space."),
    click.option("--decimal", type=click.Choice([".", ","]), help="The decimal mark, if in doubt."),
    click.option("--encoding", metavar="NAME", help="The text encoding, if in doubt."),
    click.option(
        "--missing-value",
        "missing_values",
        multiple=True,
        metavar="VALUE",
        help="A further value that marks a number as unreported, such as -99.",
    ),
    click.option(
        "--unmeasured-value",
        "unmeasured_values",
        multiple=True,
        metavar="VALUE",
        help="A further value that, like NM, says that an outcome was never measured.",
    ),
    click.option("--merge-arms", is_flag=True, help="Pool a study's arms of the same treatment."),
    click.option("--merge-names", is_flag=True, help="Join names that differ in case or spacing."),
    click.option(
        "--assume-equal-arms",
        is_flag=True,
        help="Assume equal arm sizes where multi-arm contrasts give none.",
    ),
    click.option(
        "--drop-invalid-studies", is_flag=True, help="Set aside each study that has a problem."
    ),
)


def add_reader_options[F: Callable[..., Any]](command: F) -> F:
    """Add a flag for each option of `read_network` to a command.

    Parameters
    ----------
    command : callable
        It receives the flags as keyword arguments, under the names of those options.
    """
    for option in reversed(_OPTIONS):
        command = option(command)
    return command


def read_table(file: Path, reader_options: Mapping[str, Any]) -> Network:
    """Read a table, and print its parse log and the network with its notices.

    Parameters
    ----------
    file : Path
        The table.
    reader_options : mapping
        The values of the flags from `add_reader_options`.

    Raises
    ------
    ValueError
        With the parse log and the problems, whose answers are given as flags.
    """
    result = inspect_data(file, **{name: value for name, value in reader_options.items() if value})
    if result.network is None:
        lines = [*result.parse_log, result.build_error().format(_format_flags)]
        if result.invalid_studies:
            lines.append("To set those studies aside and read the rest: --drop-invalid-studies")
        raise ValueError("\n".join(lines))
    click.echo(result)
    return result.network


def _format_flags(answer: Answer) -> str:
    arguments = []
    for name, value in answer.options.items():
        flag = _FLAGS.get(name, f"--{name.replace('_', '-')}")
        if value is True:
            arguments.append(flag)
            continue
        if isinstance(value, Mapping):
            values = [f"{key}={item}" for key, items in value.items() for item in _as_list(items)]
        else:
            # An empty list of missing values is spelt as the default marker.
            values = [str(item).replace("\t", "tab") for item in _as_list(value) or ["NA"]]
        arguments += [part for text in values for part in (flag, text)]
    return shlex.join(arguments)


def _as_list(value: object) -> list[object]:
    return list(value) if isinstance(value, list | tuple) else [value]
