"""Reads the instructor's notebook, and runs it under a student's name."""

import ast
import copy
import io
import warnings
from contextlib import chdir, redirect_stderr, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
from IPython.display import display
from nbformat import NotebookNode

from mmtc_widgets.homework.assignment import Assignment

SKIP_TAG = "skip-marking"
SAMPLE_STUDENT = "student-00"
_START_FUNCTION = "start_assignment"


@dataclass(frozen=True)
class NotebookRun:
    """The assignment that a run created, and the warnings that it raised."""

    assignment: Assignment[Any]
    warnings: list[str]


def read_instructor_notebook(path: Path) -> NotebookNode:
    """Read a notebook. Raise `ValueError` if it is invalid.

    Parameters
    ----------
    path : Path
        The `.ipynb` file.
    """
    content = path.read_bytes()
    try:
        notebook: NotebookNode = nbformat.reads(content.decode("utf-8-sig"), as_version=4)
        nbformat.validate(notebook)
    except (ValueError, AttributeError, TypeError, nbformat.ValidationError) as error:
        reason = str(error).partition("\n")[0]
        raise ValueError(f"{path} is not a valid notebook: {reason}") from error
    return notebook


def replace_student(notebook: NotebookNode, student: str) -> NotebookNode:
    """Return a copy with another value for the `student` argument of `start_assignment`.

    Parameters
    ----------
    notebook : NotebookNode
        A notebook with exactly one such call.
    student : str
        The name. It enters the code as a string literal.
    """
    notebook = copy.deepcopy(notebook)
    arguments = [
        (cell, keyword.value)
        for index, cell in enumerate(notebook.cells)
        if cell.cell_type == "code" and _START_FUNCTION in cell.source
        for node in ast.walk(_parse_cell(cell, index))
        if isinstance(node, ast.Call) and ast.unparse(node.func).endswith(_START_FUNCTION)
        for keyword in node.keywords
        if keyword.arg == "student"
    ]
    if len(arguments) != 1 or not isinstance(arguments[0][1], ast.Constant):
        raise ValueError(
            f'The notebook must call mw.homework.{_START_FUNCTION}(..., student="...") once, '
            "outside the solutions, with the name between quotation marks."
        )
    [(cell, value)] = arguments
    lines = cell.source.encode().splitlines(keepends=True)  # Column offsets count UTF-8 bytes.
    start = sum(map(len, lines[: value.lineno - 1])) + value.col_offset
    end = sum(map(len, lines[: (value.end_lineno or 1) - 1])) + (value.end_col_offset or 0)
    source, literal = b"".join(lines), repr(student) if student else '""'
    cell.source = source[:start].decode() + literal + source[end:].decode()
    return notebook


def _parse_cell(cell: NotebookNode, index: int) -> ast.Module:
    try:
        return ast.parse(str(cell.source))
    except SyntaxError as error:
        raise ValueError(
            f"Cell {index + 1} is not plain Python: {error.msg} in line {error.lineno}. "
            f"Put a magic or a shell command in a cell of its own, with the tag {SKIP_TAG}."
        ) from error


def run_notebook(
    notebook: NotebookNode, student: str, directory: Path, *, ignores_errors: bool = False
) -> NotebookRun:
    """Run the code cells in this process, in a new namespace. Never pass it a submission.

    Parameters
    ----------
    notebook : NotebookNode
        The instructor's notebook, or the student copy made from it.
    student : str
        The name that seeds the data.
    directory : Path
        The working directory.
    ignores_errors : bool
        Whether to continue after a cell fails, instead of raising `ValueError`.
    """
    namespace: dict[str, Any] = {"__name__": "__main__", "display": display}
    with (
        chdir(directory),
        redirect_stdout(io.StringIO()),
        redirect_stderr(io.StringIO()),
        warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught,
    ):
        for index, cell in enumerate(replace_student(notebook, student).cells):
            if cell.cell_type != "code" or SKIP_TAG in cell.metadata.get("tags", []):
                continue
            try:
                exec(compile(_parse_cell(cell, index), f"<cell {index + 1}>", "exec"), namespace)
            except Exception as error:
                if not ignores_errors:
                    raise ValueError(
                        f"Cell {index + 1} of the instructor's notebook failed for "
                        f"student={student!r}: {type(error).__name__}: {error}"
                    ) from error
    assignments = [value for value in namespace.values() if isinstance(value, Assignment)]
    if not assignments:
        raise ValueError(f"No variable holds the result of {_START_FUNCTION} after the run.")
    messages = [str(each.message) for each in caught if issubclass(each.category, UserWarning)]
    return NotebookRun(assignments[0], list(dict.fromkeys(messages)))


def compute_answer_key(notebook: NotebookNode, student: str, directory: Path) -> NotebookRun:
    """Run the instructor's notebook. Raise `ValueError` unless every question gets an answer.

    Parameters
    ----------
    notebook, student, directory
        As for `run_notebook`.
    """
    run = run_notebook(notebook, student, directory)
    questions, answers = run.assignment.questions, run.assignment.expected_answers
    if not questions:
        raise ValueError("The notebook has no questions: it never calls show_question.")
    if redefined_keys := sorted(run.assignment.redefined_keys):
        raise ValueError(
            f"Different questions have the same key: {', '.join(redefined_keys)}. "
            "Each question needs its own key, under which its answer is saved."
        )
    if unanswered := [key for key in questions if key not in answers]:
        raise ValueError(
            f"set_answer is not called for {', '.join(unanswered)}. "
            "This needs the instructor's notebook, not the student copy."
        )
    return run
