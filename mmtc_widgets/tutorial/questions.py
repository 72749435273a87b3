"""Predictions and exercises. Their texts are plain, with `backticks` around code."""

import inspect
import math
import sys
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, override

import ipywidgets

from mmtc_widgets.model.errors import validate_choice
from mmtc_widgets.tutorial.question_base import Question, format_html
from mmtc_widgets.tutorial.tolerance import Quantity, Tolerance

Answer = float | str

_UNSAVED_NOTICE = "Answers are saved only in JupyterLab or Notebook 7 with mmtc-widgets installed."


class _PracticeQuestion(Question):
    """A question that also has an ipywidgets form, for front ends without the Lab extension."""

    @cached_property
    def entry(self) -> Any:
        """The form's radio buttons or text box."""
        entry = (
            ipywidgets.RadioButtons(options=self.options, value=None, layout={"width": "auto"})
            if self.options
            else ipywidgets.Text(placeholder="A number", continuous_update=False)
        )
        entry.observe(lambda _: self._show_feedback(is_submitted=False), "value")
        return entry

    @cached_property
    def button(self) -> Any:
        """The form's button."""
        button = ipywidgets.Button(description=self.button_label, layout={"width": "max-content"})
        button.on_click(lambda _: self._show_feedback(is_submitted=True))
        return button

    @cached_property
    def feedback(self) -> Any:
        """The form's feedback line."""
        return ipywidgets.HTML()

    @cached_property
    def widget(self) -> Any:
        """The whole form."""
        heading = ipywidgets.HTML(self._format_heading())
        footer = ipywidgets.HTML(f"{self._format_details()}<small>{_UNSAVED_NOTICE}</small>")
        return ipywidgets.VBox(
            [heading, self.entry, self.button, self.feedback, footer],
            layout={
                "border_left": "4px solid var(--jp-brand-color1, #1976d2)",
                "padding": "4px 12px",
                "max_width": "760px",
            },
        )

    def _show_feedback(self, *, is_submitted: bool) -> None:
        self.feedback.value = "Checking…"
        text = self.compute_feedback(self.entry.value, is_submitted=is_submitted)
        self.feedback.value = f'<div role="status">{format_html(text)}</div>'

    @override
    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        return {**self.widget._repr_mimebundle_(**options), **super()._repr_mimebundle_(**options)}


class Prediction(_PracticeQuestion):
    """A multiple-choice question that is explained only after a guess.

    Parameters
    ----------
    question : str
        The question.
    options : sequence of str
        The possible answers.
    answer : str
        The correct one of `options`.
    because : str
        The explanation.
    """

    def __init__(self, question: str, options: Sequence[str], answer: str, because: str) -> None:
        validate_choice("answer", answer, options)
        super().__init__("Predict", question, options, "I have tried it: explain")
        self.answer, self._explanation = answer, because

    def explain(self, guess: str | None) -> str:
        """Return the feedback on a guess.

        Parameters
        ----------
        guess : str or None
            The selected option, if any.
        """
        if not guess:
            return "Choose an answer first. A wrong guess teaches more than none."
        verdict = "✓ As you predicted." if guess == self.answer else f"The answer: {self.answer}."
        return f"{verdict} {self._explanation}"

    @override
    def compute_feedback(self, entry: str | None, *, is_submitted: bool) -> str:
        return self.explain(entry) if is_submitted else "Now try it below, then come back."

    @override
    def _format_static_html(self) -> str:
        answer = format_html(f"{self.answer}. {self._explanation}")
        details = f"<details><summary>Answer</summary>{answer}</details>"
        return super()._format_static_html() + details


class Exercise(_PracticeQuestion):
    """A question whose answer is recomputed at each check, so that it follows a live fit.

    Parameters
    ----------
    question : str
        The question.
    answer : callable
        Returns a number, or one of `options`. Each parameter without a default receives the
        notebook's variable of that name. It may raise a `ValueError` that says what the student
        must do first.
    hint, solution : str
        Shown on request.
    code : str
        Python shown with `solution`.
    options : sequence of str
        The possible answers. Without them the student types a number.
    quantity : {"ratio", "probability", "count", "number"}, optional
        What the number is, which sets the scale of the tolerance. See `Tolerance`.
    within : float, optional
        The relative tolerance of a numeric answer: by default 0.05, or 0 for a count.
    margin : float
        The absolute tolerance, for answers near zero. The larger tolerance applies.
    """

    def __init__(
        self,
        question: str,
        answer: Callable[..., Answer],
        *,
        hint: str,
        solution: str,
        code: str = "",
        options: Sequence[str] = (),
        quantity: Quantity | None = None,
        within: float | None = None,
        margin: float = 0.0,
    ) -> None:
        if not callable(answer):
            raise TypeError(f"answer must be a function, such as `lambda: {answer!r}`.")
        super().__init__("Exercise", question, options, "Check")
        self.hint, self.solution, self.code = hint, solution, code
        self.tolerance = Tolerance(quantity, within, margin)
        self._answer_function = answer

    def answer(self) -> Answer:
        """Compute the correct answer from the notebook's variables."""
        variables = vars(sys.modules["__main__"])
        arguments = {}
        for name, parameter in inspect.signature(self._answer_function).parameters.items():
            is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
            if parameter.default is parameter.empty and not is_variadic:
                if name not in variables:
                    raise NameError(f"name {name!r} is not defined")
                arguments[name] = variables[name]
        return self._answer_function(**arguments)

    def check(self, given: Answer | None) -> str:
        """Return the feedback on an answer. It starts with ✓ if the answer is correct.

        Parameters
        ----------
        given : float, str or None
            The student's answer.
        """
        if given is None or not str(given).strip():
            return "Give an answer first."
        try:
            if not self.options:
                return self._check_number(self.tolerance.parse_entry(str(given)))
            is_correct = str(given) == str(self.answer())
        except ValueError as error:
            return str(error)
        except NameError as error:
            return f"Run the cells above first: {error}."
        return "✓ Right." if is_correct else "✗ Not that one. The hint may help."

    def _check_number(self, number: float) -> str:
        expected = float(self.answer())
        if not math.isfinite(expected):
            return "The fit cannot estimate this as it stands. Undo your last edits."
        if self.tolerance.is_accepted(number, expected):
            # Three significant digits would write 1,250 with an exponent.
            return f"✓ Right: it comes to {expected:{'.3g' if abs(expected) < 100 else '.0f'}}."
        return f"✗ Too {'high' if number > expected else 'low'}. The hint may help."

    @override
    def compute_feedback(self, entry: str | None, *, is_submitted: bool) -> str:
        try:
            return self.check(entry)
        except Exception as error:  # A callback has no cell in which to show a traceback.
            return (
                f"This cannot be checked as the notebook stands ({error!r}). "
                "Undo your last edits, or run the cells above again."
            )

    @override
    def _get_content(self) -> dict[str, Any]:
        details = [
            {"title": "Hint", "text": self.hint},
            {"title": "Solution", "text": self.solution, "code": self.code},
        ]
        return super()._get_content() | {"details": details}
