"""Marks returned notebooks against answers recomputed from the instructor's notebook."""

import os
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from pathlib import Path

import pandas as pd
from nbformat import NotebookNode
from tqdm import tqdm

from mmtc_widgets.homework.assignment import Assignment, ExpectedAnswer
from mmtc_widgets.homework.instructor_notebook import (
    SAMPLE_STUDENT,
    compute_answer_key,
    read_instructor_notebook,
)
from mmtc_widgets.homework.submission import Submission, list_submission_files, read_submission

MARKED, NOT_MARKED = "marked", "not marked"
_SUMMARY_COLUMNS = ("file", "student", "status", "total", "maximum", "notes")
_QUESTION_FIELDS = ("points", "answer", "expected")
_MAX_CELL_LENGTH = 1000  # characters of an answer; a spreadsheet refuses cells above 32,767


@dataclass
class _Row:
    """One file's row of the gradebook. `scores` is empty unless the file is marked."""

    file: str
    student: str = ""
    notes: list[str] = field(default_factory=list)
    scores: dict[str, float | str] = field(default_factory=dict)


def mark_submissions(
    notebook_path: str | os.PathLike[str],
    directory: str | os.PathLike[str],
    *,
    exclude: Collection[Path] = (),
    progress: bool = True,
) -> pd.DataFrame:
    """Mark every file in a directory. Only the instructor's notebook is run, once per student.

    Parameters
    ----------
    notebook_path : str or path
        The instructor's notebook.
    directory : str or path
        The returned notebooks. Subdirectories are included.
    exclude : collection of Path
        Files in `directory` that are not submissions.
    progress : bool
        Whether to show a progress bar on a terminal.

    Returns
    -------
    DataFrame
        One row per file: `file`, `student`, `status`, `total`, `maximum` and `notes`, then each
        question's `KEY points`, `KEY answer` and `KEY expected`. A file that cannot be marked
        has the status "not marked", no total, and the reason in `notes`.
    """
    notebook_path, directory = Path(notebook_path).absolute(), Path(directory).absolute()
    if not directory.is_dir():
        raise ValueError(f"{directory} is not a directory.")
    excluded = {os.path.realpath(path) for path in (notebook_path, *exclude)}
    paths = [p for p in list_submission_files(directory) if os.path.realpath(p) not in excluded]
    if not paths:
        raise ValueError(f"There are no submissions in {directory}.")
    notebook = read_instructor_notebook(notebook_path)
    sample = compute_answer_key(notebook, SAMPLE_STUDENT, notebook_path.parent).assignment

    rows = []
    for path in tqdm(
        paths, "Marking", unit="file", leave=False, disable=None if progress else True
    ):
        row = _Row(path.relative_to(directory).as_posix())
        try:
            _mark_submission(row, read_submission(path, sample.name), notebook, notebook_path)
        except ValueError as error:
            row.notes.append(str(error))
        rows.append(row)
    _note_repeated_students(rows)
    return _build_gradebook(rows, sample)


def _mark_submission(
    row: _Row, submission: Submission, notebook: NotebookNode, notebook_path: Path
) -> None:
    """Fill in `row`. Raise `ValueError` if the student's correct answers cannot be recomputed."""
    row.student = submission.student
    typed_student = submission.typed_student
    if typed_student and typed_student.casefold() != row.student.casefold():
        row.notes.append(
            f"The cell has student={typed_student!r}, but was last run as {row.student!r}: "
            "check whose work this is."
        )
    run = compute_answer_key(notebook, submission.student, notebook_path.parent)
    assignment = run.assignment
    if submission.checksum != assignment.checksum:
        raise ValueError(
            "The student's data are not those that the instructor's notebook gives for this name. "
            "The code that creates them was edited, or the installed packages differ."
        )
    row.notes += [f"Warning in the instructor's notebook: {each}" for each in run.warnings]
    total = 0.0
    stale_keys = []
    for key, question in assignment.questions.items():
        saved, expected = submission.answers.get(key), assignment.expected_answers[key]
        entry = saved.entry if saved else ""
        points = 0.0
        if saved and entry.strip():
            if saved.checksum != assignment.checksum:
                stale_keys.append(key)
            try:
                points = question.points * _is_correct(entry, expected, question.options)
            except ValueError as error:
                row.notes.append(f"{key}: {error}")
        values = (points, entry[:_MAX_CELL_LENGTH], expected.value)
        row.scores.update(zip(_list_question_columns(key), values, strict=True))
        total += points
    if stale_keys:
        row.notes.append(f"{', '.join(stale_keys)}: answered for another name's data.")
    maximum = sum(question.points for question in assignment.questions.values())
    row.scores |= {"total": total, "maximum": maximum}


def _is_correct(entry: str, expected: ExpectedAnswer, options: list[str]) -> bool:
    if isinstance(expected.value, str):
        if entry not in map(str, options):
            raise ValueError("The answer is not one of the options. Was their wording changed?")
        return entry == expected.value
    return expected.tolerance.is_accepted(expected.tolerance.parse_entry(entry), expected.value)


def _list_question_columns(key: str) -> list[str]:
    return [f"{key} {name}" for name in _QUESTION_FIELDS]


def _note_repeated_students(rows: list[_Row]) -> None:
    rows_by_student = defaultdict(list)
    for row in rows:
        if row.student:
            rows_by_student[row.student.casefold()].append(row)
    for first, *repeats in rows_by_student.values():
        if repeats:
            first.notes.append(f"The same name is in {', '.join(row.file for row in repeats)}.")
        for row in repeats:
            row.notes.append(f"The same name is in {first.file}.")


def _build_gradebook(rows: list[_Row], sample: Assignment[object]) -> pd.DataFrame:
    columns = [
        *_SUMMARY_COLUMNS,
        *(column for key in sample.questions for column in _list_question_columns(key)),
        # Questions that only some students are asked.
        *(column for row in rows for column in row.scores),
    ]
    records = [
        {
            "file": row.file,
            "student": row.student,
            "status": MARKED if row.scores else NOT_MARKED,
            "notes": " ".join(row.notes),
            **row.scores,
        }
        for row in rows
    ]
    return pd.DataFrame(records, columns=list(dict.fromkeys(columns)))
