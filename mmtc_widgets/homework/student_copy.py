"""Makes the student copy of an assignment. nbgrader removes the solution regions."""

import ast
import copy
import os
import re
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from nbformat import NotebookNode, from_dict
lazy from nbgrader.preprocessors import ClearHiddenTests, ClearMarkScheme, ClearSolutions

from mmtc_widgets.homework.instructor_notebook import (
    SAMPLE_STUDENT,
    SKIP_TAG,
    compute_answer_key,
    read_instructor_notebook,
    replace_student,
    run_notebook,
)
from mmtc_widgets.homework.submission import ASSIGNMENT_KEY

_REGION_NAMES = ("SOLUTION", "HIDDEN TESTS", "MARK SCHEME")
# nbgrader's default stub raises, which would stop Run All before the later questions appear.
_CODE_STUB = "# Your working, if you need any."
# Any other metadata may hold saved answers or the state of widgets.
_KEPT_NOTEBOOK_METADATA = ("kernelspec",)
_KEPT_CELL_METADATA = ("tags", "editable", "deletable")
# A misspelt delimiter, Otter's `# SOLUTION`, or a correct answer outside a region.
_UNREMOVED_SOLUTION = re.compile(
    r"^\W*(?i:(begin|end)[ _-]*(solution|hidden[ _-]*test|mark[ _-]*scheme)s?)\W*$"
    r"|#\s*SOLUTION\b|\.set_answer\b",
    re.MULTILINE,
)


def create_student_copy(notebook_path: str | os.PathLike[str]) -> NotebookNode:
    """Return an assignment without its solutions, outputs, saved answers and student's name.

    Both versions are run once, to check that every question has an answer and is still asked.

    Parameters
    ----------
    notebook_path : str or path
        The instructor's notebook.

    Raises
    ------
    ValueError
        If the notebook fails, a solution would remain in the copy, or a question would not be
        displayed or marked.
    """
    if find_spec("nbgrader") is None:
        raise ValueError("Making a student copy needs nbgrader: pip install nbgrader")
    path = Path(notebook_path).absolute()
    notebook = read_instructor_notebook(path)
    student_copy = replace_student(_remove_solutions(notebook), "")
    expected = compute_answer_key(notebook, SAMPLE_STUDENT, path.parent).assignment
    actual = run_notebook(student_copy, SAMPLE_STUDENT, path.parent, ignores_errors=True).assignment
    if actual.checksum != expected.checksum:
        raise ValueError(
            "The student copy has other data than the instructor's notebook for the same name. "
            "create_data must depend on its seed only, and on nothing in a solution."
        )
    if missing := [key for key in expected.questions if key not in actual.questions]:
        raise ValueError(
            f"The student copy does not ask {', '.join(missing)}. "
            "A question must be outside the solutions, and use none of their variables."
        )
    for index, cell in enumerate(student_copy.cells):
        if cell.cell_type == "code":
            _validate_question_cell(cell, index)
    student_copy.metadata[ASSIGNMENT_KEY] = from_dict({"id": expected.name})
    return student_copy


def _validate_question_cell(cell: NotebookNode, index: int) -> None:
    """Refuse a question that Jupyter would not display, or that marking would skip."""
    try:
        module = ast.parse(cell.source)
    except SyntaxError:
        return  # A cell with a magic, or one that the student completes.
    statements = [node for node in ast.walk(module) if _is_question_statement(node)]
    if statements and SKIP_TAG in cell.metadata.get("tags", []):
        raise ValueError(
            f"Cell {index + 1} has a question and the tag {SKIP_TAG}, "
            "so its answer would not be marked. Remove the tag."
        )
    if any(statement is not module.body[-1] for statement in statements):
        raise ValueError(
            f"Cell {index + 1} has a question that students would not see. "
            "Make show_question the last line of a cell, or pass its result to display()."
        )


def _is_question_statement(node: ast.AST) -> bool:
    """Whether `node` calls an assignment's `show_question` and leaves the result unused."""
    match node:
        case ast.Expr(ast.Call(ast.Attribute(owner, "show_question"))):
            return not ast.unparse(owner).endswith("tutorial")
    return False


def _remove_solutions(notebook: NotebookNode) -> NotebookNode:
    for index, cell in enumerate(notebook.cells):
        _validate_delimiters(cell.source, index)
    notebook = copy.deepcopy(notebook)
    resources: Any = {}
    for preprocessor in (
        ClearSolutions(enforce_metadata=False, code_stub={"python": _CODE_STUB}),
        ClearHiddenTests(enforce_metadata=False),
        # `_clear_cell` removes the attachments of a mark scheme.
        ClearMarkScheme(enforce_metadata=False, check_attachment_leakage=False),
    ):
        notebook, _ = preprocessor.preprocess(notebook, resources)
    notebook.metadata = _select_keys(notebook.metadata, _KEPT_NOTEBOOK_METADATA)
    for index, cell in enumerate(notebook.cells):
        if match := _UNREMOVED_SOLUTION.search(cell.source):
            raise ValueError(
                f"Cell {index + 1} would show a solution to students: {match[0].strip()!r}. "
                "Put it between the lines ### BEGIN SOLUTION and ### END SOLUTION."
            )
        _clear_cell(cell)
    return notebook


def _validate_delimiters(source: str, index: int) -> None:
    """Refuse unpaired delimiters. nbgrader keeps the text before an END that has no BEGIN."""
    for name in _REGION_NAMES:
        delimiters = re.findall(rf"(BEGIN|END) {name}", source)
        if delimiters != ["BEGIN", "END"] * (len(delimiters) // 2):
            raise ValueError(
                f"In cell {index + 1}, each BEGIN {name} needs one END {name} after it."
            )


def _clear_cell(cell: NotebookNode) -> None:
    """Remove the outputs, the metadata and the images that only a solution showed."""
    cell.metadata = _select_keys(cell.metadata, _KEPT_CELL_METADATA)
    if cell.cell_type == "code":
        cell.outputs, cell.execution_count = [], None
    elif "attachments" in cell:
        source = unquote(cell.source)
        shown = tuple(name for name in cell.attachments if f"attachment:{name}" in source)
        cell.attachments = _select_keys(cell.attachments, shown)


def _select_keys(node: NotebookNode, keys: tuple[str, ...]) -> NotebookNode:
    return NotebookNode({key: value for key, value in node.items() if key in keys})
