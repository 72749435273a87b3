"""A small assignment that needs no sampler, and submissions as the Lab extension saves them."""

import copy
import json

import nbformat
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

import mmtc_widgets as mw
from mmtc_widgets.homework import Assignment

NAME = "one-trial"
START_CELL = f"""import mmtc_widgets as mw
é = "é"; homework = mw.homework.start_assignment("{NAME}", student="instructor",
    create_data=mw.Simulator(studies=3).network)
arms = homework.data.to_frame().iloc[:2]"""
QUESTION_CELLS = [
    'homework.show_question("odds-ratio", "The odds ratio?", quantity="ratio", points=2)',
    'homework.show_question("risk", "The first risk?", quantity="probability")',
    'homework.show_question("size", "How many in all?", quantity="count")',
    'homework.show_question("parity", "The first count is", options=["even", "odd"], points=0.5)',
]
SOLUTION_CELL = """### BEGIN SOLUTION
secret_odds = (arms.events / (arms.n - arms.events)).tolist()
homework.set_answer("odds-ratio", secret_odds[1] / secret_odds[0])
homework.set_answer("risk", arms.events[0] / arms.n[0])
homework.set_answer("size", arms.n.sum())
homework.set_answer("parity", "odd" if arms.events[0] % 2 else "even")
### END SOLUTION"""


def write_assignment(directory, *extra_cells, start=START_CELL, solution=SOLUTION_CELL):
    sources = [start, *QUESTION_CELLS, solution]
    cells = [new_markdown_cell("# Homework"), *map(new_code_cell, sources), *extra_cells]
    notebook = new_notebook(cells=cells)
    notebook.metadata.kernelspec = {"name": "python3", "display_name": "Python 3"}
    nbformat.write(notebook, directory / "instructor.ipynb")
    return directory / "instructor.ipynb"


def create_assignment(student):
    return Assignment(NAME, student, mw.Simulator(studies=3).network)


def compute_correct_entries(assignment):
    """Work the questions from the 2 × 2 table, without the instructor's code."""
    (a, n), (c, m) = assignment.data.to_frame()[["events", "n"]].astype(int).values[:2].tolist()
    return {
        "odds-ratio": f"{c * (n - a) / (a * (m - c)):.3f}",
        "risk": f"{a}/{n}",
        "size": str(n + m),
        "parity": ["even", "odd"][a % 2],
    }


def write_submission(path, assignment, entries, notebook=None):
    """Write a submission in which every saved mark claims that the answer is correct."""
    notebook = copy.deepcopy(notebook or new_notebook())
    checksum = {"checksum": assignment.checksum}
    notebook["metadata"] = {
        "mmtc_assignment": {"id": assignment.name, "student": assignment.student, **checksum},
        "mmtc_answers": {
            f"{assignment.name}/{key}": {"answer": entry, "feedback": "✓ Right.", **checksum}
            for key, entry in entries.items()
        },
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(notebook), encoding="utf-8")
    return notebook
