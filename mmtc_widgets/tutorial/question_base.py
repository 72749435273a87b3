"""What every kind of question shares: its notebook output, and the replies to the browser.

JupyterLab and Notebook 7 render the output's `MIME_TYPE` entry (`lab_extension/src/questions.ts`)
and keep the answer in the notebook's metadata. Other front ends show the ipywidgets form, and
viewers without a kernel show the HTML.
"""

import hashlib
import html
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any

import comm
from IPython.core.getipython import get_ipython

MIME_TYPE = "application/vnd.mmtc.question+json"
_COMM_TARGET = "mmtc.question"
_displayed_questions: dict[str, Question] = {}


def format_html(text: str) -> str:
    """Escape plain text as HTML.

    Parameters
    ----------
    text : str
        Plain text, with `backticks` around code.
    """
    markup = re.sub(r"`([^`]+)`", r"<code>\1</code>", html.escape(text))
    return f'<div class="tex2jax_ignore mathjax_ignore" style="line-height:1.5">{markup}</div>'


class Question(ABC):
    """A question that is displayed as a form in a notebook.

    Parameters
    ----------
    title : str
        The heading.
    question : str
        The question, in plain text with `backticks` around code.
    options : sequence of str
        The possible answers. Without them the student types a number.
    button_label : str
        The label of the button that submits the answer.

    Attributes
    ----------
    identifier : str or None
        The key of the saved answer. If None, it is derived from the question and its cell.
    """

    def __init__(
        self, title: str, question: str, options: Sequence[str], button_label: str
    ) -> None:
        if isinstance(options, str):
            raise ValueError(f"options must be a list of answers, not the string {options!r}.")
        self.title, self.question, self.button_label = title, question, button_label
        self.options = list(options)
        self.identifier: str | None = None

    @abstractmethod
    def compute_feedback(self, entry: str | None, *, is_submitted: bool) -> str:
        """Return the text that is shown under an answer.

        Parameters
        ----------
        entry : str or None
            The typed text or the label of the selected option.
        is_submitted : bool
            True for the button or Enter, and False for the selection of an option.
        """

    def _get_content(self) -> dict[str, Any]:
        """Return the fields of `QuestionContent` in the Lab extension, apart from `id`."""
        return {
            "title": self.title,
            "question": self.question,
            "options": [str(option) for option in self.options],
            "buttonLabel": self.button_label,
            "details": [],
        }

    def _format_heading(self) -> str:
        return f"<b>{html.escape(self.title)}</b>{format_html(self.question)}"

    def _format_details(self) -> str:
        return "".join(
            f'<details><summary style="cursor:pointer">{each["title"]}</summary>'
            + format_html(each["text"])
            + (f"<pre>{html.escape(each['code'])}</pre>" if each.get("code") else "")
            + "</details>"
            for each in self._get_content()["details"]
        )

    def _format_static_html(self) -> str:
        items = "".join(f"<li>{format_html(str(option))}</li>" for option in self.options)
        return f"{self._format_heading()}<ul>{items}</ul>{self._format_details()}"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, Any]:
        content = self._get_content()
        identifier = self.identifier or _derive_identifier(content)
        _displayed_questions[identifier] = self
        comm.get_comm_manager().register_target(_COMM_TARGET, _reply_with_feedback)
        return {
            MIME_TYPE: {"id": identifier, **content},
            "text/plain": self.question,
            "text/html": self._format_static_html(),
        }


def _derive_identifier(content: dict[str, Any]) -> str:
    """Hash the wording with the running cell's id, which separates two identical questions."""
    request = getattr(get_ipython(), "parent_header", None) or {}
    fields = [request.get("metadata", {}).get("cellId"), content["question"], content["options"]]
    return hashlib.sha256(json.dumps(fields).encode()).hexdigest()[:16]


def _reply_with_feedback(channel: Any, message: Any) -> None:
    """Close the comm with the feedback, or with none if this kernel has not shown the question."""
    request = message["content"]["data"]
    if question := _displayed_questions.get(request["id"]):
        feedback = question.compute_feedback(request["answer"], is_submitted=request["isSubmitted"])
        channel.close({"feedback": feedback})
    else:
        channel.close()
