"""The objects that an assignment's notebook uses: the student's data, questions and answers."""

import hashlib
import html
import math
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, override

import pandas as pd
from IPython.display import display

from mmtc_widgets.model.errors import validate_choice
from mmtc_widgets.network import Network
from mmtc_widgets.seeds import derive_seed
from mmtc_widgets.tutorial.question_base import Question, format_html
from mmtc_widgets.tutorial.tolerance import Quantity, Tolerance

# Rendered by lab_extension/src/questions.ts, which copies it to the notebook's metadata.
MIME_TYPE = "application/vnd.mmtc.assignment+json"
_MAX_NAME_LENGTH = 200  # characters; longer text is not a name
_KEY_PATTERN = re.compile(r"[A-Za-z0-9][\w-]*", re.ASCII)
_UNSUPPORTED_FRONT_END_NOTICE = (
    "To answer, open this notebook in JupyterLab or Notebook 7 with mmtc-widgets installed."
)


def normalize_student_name(student: str) -> str:
    """Return a name with canonical Unicode and single spaces. Raise `ValueError` if it is invalid.

    Parameters
    ----------
    student : str
        The name or student number, as typed.
    """
    if not isinstance(student, str):
        raise ValueError(f'Put your name between quotation marks: student="{student}".')
    name = " ".join(unicodedata.normalize("NFKC", student).split())
    if not name:
        raise ValueError('Type your name between the quotation marks of student="", and run again.')
    if len(name) > _MAX_NAME_LENGTH or any(unicodedata.category(c) in ("Cc", "Cs") for c in name):
        raise ValueError(f"student must be a name of at most {_MAX_NAME_LENGTH} characters.")
    return name


def _compute_checksum(data: Any) -> str:
    """Hash the data's numbers to six digits, below which platforms may round differently."""
    frame = data.to_frame() if isinstance(data, Network) else pd.DataFrame(data)
    numbers = frame.select_dtypes("number").to_numpy(float, na_value=math.nan).ravel()
    text = " ".join(f"{number:.6g}" for number in numbers if not math.isnan(number))
    return hashlib.sha256(text.encode()).hexdigest()[:16]


class HomeworkQuestion(Question):
    """A question that records an answer, and neither knows nor shows whether it is correct.

    Parameters
    ----------
    question, options, quantity, points
        As for `Assignment.show_question`.
    """

    def __init__(
        self, question: str, options: Sequence[str], quantity: Quantity | None, points: float
    ) -> None:
        if not 0 < points < math.inf:
            raise ValueError(f"points must be finite and above 0, not {points!r}.")
        title = f"Question ({points:g} {'point' if points == 1 else 'points'})"
        super().__init__(title, question, options, "Record my answer")
        self.points, self.tolerance = points, Tolerance(quantity)

    @override
    def compute_feedback(self, entry: str | None, *, is_submitted: bool) -> str:
        if not entry or not entry.strip():
            return "Give an answer first."
        try:
            reading = "" if self.options else f" as {self.tolerance.parse_entry(entry):.6g}"
        except ValueError as error:
            return str(error)
        return f"Recorded{reading}. Save the notebook before you hand it in."

    @override
    def _format_static_html(self) -> str:
        return super()._format_static_html() + format_html(_UNSUPPORTED_FRONT_END_NOTICE)


@dataclass(frozen=True)
class ExpectedAnswer:
    """A question's correct answer for one student, and the rule for accepting a number."""

    value: float | str
    tolerance: Tolerance


class Assignment[Data]:
    """One student's data and questions. `start_assignment` creates it.

    Parameters
    ----------
    name, student, create_data
        As for `start_assignment`.

    Attributes
    ----------
    seed : int
        Derived from `name` and `student`.
    data : Network or DataFrame
        The value of `create_data(seed)`.
    """

    def __init__(self, name: str, student: str, create_data: Callable[[int], Data]) -> None:
        self.name, self.student = name, normalize_student_name(student)
        self.seed = derive_seed(self.student, name)
        self.data = create_data(self.seed)
        self.checksum = _compute_checksum(self.data)
        self.questions: dict[str, HomeworkQuestion] = {}
        self.expected_answers: dict[str, ExpectedAnswer] = {}
        # Running an edited cell again also redefines a key, so only a whole run refuses these.
        self.redefined_keys: set[str] = set()

    def show_question(
        self,
        key: str,
        question: str,
        *,
        options: Sequence[str] = (),
        quantity: Quantity | None = None,
        points: float = 1,
    ) -> HomeworkQuestion:
        """Return a question, which a notebook displays when it is the last line of a cell.

        Parameters
        ----------
        key : str
            Names the saved answer and the gradebook's columns: letters, digits, - and _.
        question : str
            Plain text, with `backticks` around code.
        options : sequence of str
            The possible answers. Without them the student types a number.
        quantity : {"ratio", "probability", "count", "number"}, optional
            What the number is, which sets the scale of the tolerance.
        points : float
            The points for a correct answer.
        """
        if not _KEY_PATTERN.fullmatch(key):
            raise ValueError(f"key must consist of letters, digits, - and _, not {key!r}.")
        if key in self.questions and self.questions[key].question != question:
            self.redefined_keys.add(key)
        self.questions[key] = HomeworkQuestion(question, options, quantity, points)
        self.questions[key].identifier = f"{self.name}/{key}"
        return self.questions[key]

    def set_answer(
        self, key: str, value: float | str, *, within: float | None = None, margin: float = 0.0
    ) -> None:
        """Set a question's correct answer. Call it after the question, in a solution region.

        Parameters
        ----------
        key : str
            The question's key.
        value : float or str
            The number, or one of the question's options.
        within : float, optional
            The relative tolerance: by default 0.05, or 0 for a count.
        margin : float
            The absolute tolerance. The larger tolerance applies.
        """
        validate_choice("question", key, self.questions)
        question = self.questions[key]
        if question.options:
            validate_choice("option", value, [str(option) for option in question.options])
        else:
            value = float(value)
            try:
                question.tolerance.parse_entry(repr(value))
            except ValueError:
                kind = question.tolerance.quantity or "number"
                raise ValueError(f"The answer to {key!r} is {value}, not a valid {kind}.") from None
        tolerance = replace(question.tolerance, within=within, margin=margin)
        self.expected_answers[key] = ExpectedAnswer(value, tolerance)

    def _repr_mimebundle_(self, **_options: Any) -> dict[str, Any]:
        text = f"These are the data of “{self.student}”. Another name gives other data."
        record = {"id": self.name, "student": self.student, "checksum": self.checksum}
        return {
            MIME_TYPE: {**record, "text": text},
            "text/plain": text,
            "text/html": f"<p>{html.escape(text)}</p><p>{_UNSUPPORTED_FRONT_END_NOTICE}</p>",
        }


def start_assignment[Data](
    name: str, *, student: str, create_data: Callable[[int], Data]
) -> Assignment[Data]:
    """Generate a student's data, and display the name under which the notebook is marked.

    Parameters
    ----------
    name : str
        Identifies the assignment. A submission with another `name` is not marked.
    student : str
        The student's name or number. Letter case and extra spaces do not change the data.
    create_data : callable
        Takes an integer seed and returns a `Network` or a DataFrame, the same for the same seed.
    """
    assignment = Assignment(name, student, create_data)
    display(assignment)
    return assignment
