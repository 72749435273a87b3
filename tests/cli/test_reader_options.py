"""The reading flags of the command line."""

import shlex
from pathlib import Path

import click
import pytest
from click.testing import CliRunner

from mmtc_widgets.cli.reader_options import add_reader_options, read_table

INPUTS = Path(__file__).parents[1] / "readers" / "inputs"


@click.command()
@click.argument("file", type=Path)
@add_reader_options
def read_command(file, **reader_options):
    read_table(file, reader_options)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("same_name_two_trials.csv", "3 studies"),
        ("second_outcome_dropped.csv", "3 outcomes"),
        ("outcome_per_sheet.xlsx", "2 outcomes"),
        ("mixed_scales.csv", "standardised"),
        ("dose_only_trial.csv", "Set aside: “Birch”"),
    ],
)
def test_first_suggested_flags_resolve_the_question(name, expected):
    path = str(INPUTS / name)
    message = str(CliRunner().invoke(read_command, [path]).exception)
    flags = message[message.index("--") :].partition("\n")[0].removesuffix(")")
    result = CliRunner().invoke(read_command, [path, *shlex.split(flags)])
    assert result.exit_code == 0 and expected in result.output
