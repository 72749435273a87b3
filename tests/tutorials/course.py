"""Reads the tutorials' notebooks and classifies their cells."""

from pathlib import Path

import nbformat

TUTORIAL_DIRECTORY = Path(__file__).parents[2] / "tutorials"
NOTEBOOK_NAMES = sorted(path.stem for path in TUTORIAL_DIRECTORY.glob("*.ipynb"))
STEP_PREFIX = "**Try it.**"


def read_notebook(name):
    return nbformat.read(TUTORIAL_DIRECTORY / f"{name}.ipynb", as_version=4)


def is_question(cell):
    return "question" in cell.metadata.get("tags", [])


def is_step(cell):
    return cell.cell_type == "markdown" and cell.source.startswith(STEP_PREFIX)
