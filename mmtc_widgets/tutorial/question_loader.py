"""Loads a question by name, so that its answer is not in the notebook's cell."""

import importlib
import os
import pkgutil
import runpy
from pathlib import Path

from mmtc_widgets.model.errors import validate_choice
from mmtc_widgets.tutorial import question_sets
from mmtc_widgets.tutorial.questions import Exercise, Prediction


def show_question(question_set: str | os.PathLike[str], key: str) -> Exercise | Prediction:
    """Return a question, which a notebook displays when it is the last line of a cell.

    Parameters
    ----------
    question_set : str or path
        The name of a tutorial's set, such as "tour", or the path of a `.py` file that defines
        `QUESTIONS`, a dict of `Prediction` and `Exercise` objects.
    key : str
        The question's key in `QUESTIONS`. The student's answer is saved under it.
    """
    path = Path(question_set)
    if path.suffix == ".py":
        variables = runpy.run_path(str(path))
    else:
        names = [module.name for module in pkgutil.iter_modules(question_sets.__path__)]
        validate_choice("question set", question_set, names)
        variables = vars(importlib.import_module(f"{question_sets.__name__}.{question_set}"))
    if "QUESTIONS" not in variables:
        raise ValueError(f"question_set={str(path)!r} does not define QUESTIONS.")
    validate_choice("question", key, variables["QUESTIONS"])
    question: Exercise | Prediction = variables["QUESTIONS"][key]
    question.identifier = f"{path.stem}/{key}"
    return question
