"""The `mmtc homework` commands."""

from pathlib import Path

import click
lazy import nbformat

lazy from mmtc_widgets.homework.marking import MARKED, mark_submissions
lazy from mmtc_widgets.homework.student_copy import create_student_copy
lazy from mmtc_widgets.tables.export import format_csv, format_workbook
lazy from mmtc_widgets.tables.files import prepare_output_directory, replace_files

_notebook_argument = click.argument(
    "notebook_path",
    metavar="NOTEBOOK",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
)


def _prepare_output_file(path: Path, *suffixes: str, overwrites: bool) -> None:
    if path.suffix.lower() not in suffixes:
        raise click.BadParameter(f"{path} must end in {' or '.join(suffixes)}.", param_hint="--out")
    if path.exists() and not overwrites:
        raise click.ClickException(f"{path} exists. To replace it, add --force.")
    prepare_output_directory(path.parent, [path.name])


@click.group()
def homework() -> None:
    """Make the student copy of an assignment, and mark what comes back."""


@homework.command("release")
@_notebook_argument
@click.option(
    "--out",
    "output_path",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="The student copy, a .ipynb file.",
)
@click.option("--force", "overwrites", is_flag=True, help="Replace the file if it exists.")
def release_assignment(notebook_path: Path, output_path: Path, overwrites: bool) -> None:
    """Write a copy of the instructor's NOTEBOOK without its solutions."""
    if output_path.exists() and output_path.samefile(notebook_path):
        raise click.BadParameter("That is the instructor's notebook.", param_hint="--out")
    _prepare_output_file(output_path, ".ipynb", overwrites=overwrites)
    student_copy = create_student_copy(notebook_path)
    replace_files(output_path.parent, {output_path.name: nbformat.writes(student_copy) + "\n"})
    click.echo(f"Wrote {output_path}.")


@homework.command("mark")
@_notebook_argument
@click.argument("directory", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option(
    "--out",
    "output_path",
    type=click.Path(dir_okay=False, path_type=Path),
    required=True,
    help="The gradebook, a .csv or .xlsx file.",
)
@click.option("--force", "overwrites", is_flag=True, help="Replace the file if it exists.")
def mark_directory(
    notebook_path: Path, directory: Path, output_path: Path, overwrites: bool
) -> None:
    """Mark the returned notebooks in DIRECTORY against the instructor's NOTEBOOK.

    It reads each student's saved answers, and runs none of their code.
    """
    _prepare_output_file(output_path, ".csv", ".xlsx", overwrites=overwrites)
    gradebook = mark_submissions(notebook_path, directory, exclude=[output_path])
    if output_path.suffix.lower() == ".xlsx":
        content = format_workbook(gradebook)
    else:
        # Without the byte order mark, Excel misreads accented names.
        content = format_csv(gradebook).encode("utf-8-sig", errors="replace")
    replace_files(output_path.parent, {output_path.name: content})
    for row in gradebook[gradebook["notes"] != ""].itertuples():
        # repr escapes the control characters that a submission could send to the terminal.
        click.echo(f"{row.file!r} ({row.status}): {repr(row.notes)[1:-1]}")
    marked_count = (gradebook["status"] == MARKED).sum()
    click.echo(f"Marked {marked_count} of {len(gradebook)} files. Wrote {output_path}.")
