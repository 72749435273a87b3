"""Reads the name and the answers in a returned notebook. It runs no code and trusts no mark."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mmtc_widgets.homework.assignment import normalize_student_name

# Keys of the notebook's metadata, which lab_extension/src/question_store.ts writes.
ASSIGNMENT_KEY = "mmtc_assignment"
ANSWERS_KEY = "mmtc_answers"
# A notebook with many charts has a few megabytes. Parsing takes several times its size in memory.
MAX_FILE_MEGABYTES = 100
# A name without escape sequences. Parsing the cell would fail on any syntax error in it.
_STUDENT_ARGUMENT = re.compile(r"""\bstudent *= *(["'])(?P<name>[^\\\n]{1,200}?)\1 *[,)\n]""")


@dataclass(frozen=True)
class SavedAnswer:
    """The typed text or selected option, and the checksum of the data that it was given for."""

    entry: str
    checksum: object


@dataclass(frozen=True)
class Submission:
    """A student's name, the checksum of the student's data, and the answers by question key.

    `student` is the name with which `start_assignment` last ran. `typed_student` is the name in
    that cell's source, or None if there is none.
    """

    student: str
    checksum: object
    answers: dict[str, SavedAnswer]
    typed_student: str | None


def list_submission_files(directory: Path) -> list[Path]:
    """List the files in a directory and below it, except hidden ones such as checkpoints.

    Parameters
    ----------
    directory : Path
        The directory of returned notebooks.
    """
    paths: list[Path] = []
    # An unreadable directory is listed too, so that it gets a row.
    for parent, subdirectories, filenames in directory.walk(
        on_error=lambda error: paths.append(Path(error.filename))
    ):
        subdirectories[:] = [name for name in subdirectories if not name.startswith(".")]
        paths.extend(parent / name for name in filenames if not name.startswith("."))
    return sorted(paths)


def read_submission(path: Path, assignment_name: str) -> Submission:
    """Read a returned notebook. Raise `ValueError`, with the reason, if it cannot be marked.

    Parameters
    ----------
    path : Path
        The file.
    assignment_name : str
        The `name` that the instructor's notebook gives to `start_assignment`.
    """
    cells, metadata = _read_notebook(path)
    record = metadata.get(ASSIGNMENT_KEY)
    if not isinstance(record, dict) or not isinstance(record.get("id"), str):
        raise ValueError(f"The notebook is not a copy of the assignment {assignment_name!r}.")
    if record["id"] != assignment_name:
        raise ValueError(f"The notebook is of another assignment, {record['id']!r:.100}.")
    if "student" not in record:
        raise ValueError(
            "The notebook has no name and no answers: it was not run and saved in JupyterLab."
        )
    try:
        student = normalize_student_name(record["student"])
    except ValueError:
        raise ValueError(f"The saved name is invalid: {record['student']!r:.100}.") from None
    saved, prefix = metadata.get(ANSWERS_KEY, {}), f"{assignment_name}/"
    if not isinstance(saved, dict) or not all(
        isinstance(each, dict) and isinstance(each.get("answer"), str) for each in saved.values()
    ):
        raise ValueError(f"The saved answers of {student} are damaged.")
    answers = {
        identifier.removeprefix(prefix): SavedAnswer(each["answer"], each.get("checksum"))
        for identifier, each in saved.items()
        if identifier.startswith(prefix)
    }
    return Submission(student, record.get("checksum"), answers, _find_typed_student(cells))


def _find_typed_student(cells: list[Any]) -> str | None:
    for cell in cells:
        if not isinstance(cell, dict) or cell.get("cell_type") != "code":
            continue
        # nbformat allows a string or a list of lines. Other types and invalid names are skipped.
        with suppress(TypeError, ValueError):
            call = "".join(cell.get("source", "")).partition("start_assignment(")[2]
            if match := _STUDENT_ARGUMENT.search(call):
                return normalize_student_name(match["name"])
    return None


def _read_notebook(path: Path) -> tuple[list[Any], dict[str, Any]]:
    """Return a notebook's cells and its metadata."""
    if not path.is_file():
        raise ValueError("This is not a regular file, or it cannot be read.")
    try:
        if path.stat().st_size > MAX_FILE_MEGABYTES * 1_000_000:
            raise ValueError(f"The file is larger than {MAX_FILE_MEGABYTES} MB.")
        content = path.read_bytes()
    except OSError as error:
        raise ValueError(f"The file cannot be read: {error.strerror}.") from error
    if not content.strip():
        raise ValueError("The file is empty.")
    try:
        notebook = json.loads(content)
    except (ValueError, RecursionError) as error:
        if path.suffix.lower() == ".zip":
            raise ValueError(
                "The file is an archive: extract its notebook, and mark again."
            ) from error
        if path.suffix.lower() != ".ipynb":
            raise ValueError("The file is not a notebook (.ipynb).") from error
        raise ValueError(f"The file is damaged: it is not valid JSON ({error}).") from error
    match notebook:
        case {"cells": list() as cells, "metadata": dict() as metadata}:
            return cells, metadata
    raise ValueError("The file is JSON, but not a notebook.")
