"""`DataError`, and the formatting of names in error messages."""

import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from string.templatelib import Template
from typing import Literal, NamedTuple

from mmtc_widgets.network.messages import Message, Wording, capitalize_first, join_messages

_MAX_LISTED_PROBLEMS = 50
_MAX_QUOTED_LENGTH = 80
# This many problems of one kind are reported as one, with the rows of up to `_MAX_LISTED_ROWS`.
_MIN_GROUP_SIZE = 4
_MAX_LISTED_ROWS = 12
_ROW_NUMBER = re.compile(r"\brows? (\d+)")
# The parts of a message that differ between problems of one kind: numbers, and quoted names other
# than a column's.
_VARIABLE_TEXT = re.compile(r"(?<!column )“[^”]*”|-?\d[\d.]*")


@dataclass(frozen=True)
class Answer:
    """One way to resolve a problem.

    Attributes
    ----------
    label : str
        A short description, for a button. It is empty if `options` is only a template.
    options : mapping
        The keyword arguments to pass to `read_network`.
    """

    label: str
    options: Mapping[str, object] = field(hash=False)

    def __str__(self) -> str:
        return ", ".join(
            f"{name}={value if isinstance(value, bool) else json.dumps(value, ensure_ascii=False)}"
            for name, value in self.options.items()
        )


class Problem(NamedTuple):
    """One error in the data.

    Attributes
    ----------
    message : str
        The cause and its remedy.
    location : str
        The row, study, arm and outcome, as far as they are known.
    option : str or None
        The name of the `read_network` option that would resolve it.
    study : str
        The study that it belongs to, or "" if it concerns the data as a whole.
    answers : tuple of Answer
        The values of that option to choose from.
    """

    message: str
    location: str = ""
    option: str | None = None
    study: str = ""
    answers: tuple[Answer, ...] = ()

    @property
    def description(self) -> str:
        """The location and the message."""
        if not self.location:
            return self.message
        location = self.location
        if location[0].islower():
            location = capitalize_first(location)
        return Message(t"{location}: {self.message}")

    @property
    def row_number(self) -> int | None:
        """The number of the first row in `location`."""
        match = _ROW_NUMBER.search(self.location)
        return int(match[1]) if match else None

    def format(self, format_answer: Callable[[Answer], str] = str) -> str:
        """Return the description, followed in Python by the answers.

        Parameters
        ----------
        format_answer : callable
            Renders an answer's options; by default as Python keyword arguments.
        """
        if len(self.answers) == 1:
            options = f" (Option: {format_answer(self.answers[0])})"
        else:
            options = "".join(f"\n    {each.label}: {format_answer(each)}" for each in self.answers)
        return Message(t"{self.description}{Wording(options, '')}")

    def __str__(self) -> str:
        return str(self.format())


class DataError(ValueError):
    """Data that cannot be used.

    Parameters
    ----------
    problems : str, Template or iterable of Problem
        One message, or every error that was found. They are kept, without duplicates, in the
        attribute `problems`. The error's text reports repeated problems once.
    advice : str
        A last line for the text.
    """

    def __init__(self, problems: str | Template | Iterable[Problem], advice: str = "") -> None:
        if isinstance(problems, str | Template):
            problems = [Problem(Message(problems))]
        self.problems = tuple(dict.fromkeys(problems))
        self.advice = advice
        super().__init__(self.problems, advice)

    def format(self, format_answer: Callable[[Answer], str] = str) -> str:
        """Return the grouped problems as text.

        Parameters
        ----------
        format_answer : callable
            As in `Problem.format`.
        """
        groups = group_problems(self.problems)
        lines = [problem.format(format_answer) for problem in groups[:_MAX_LISTED_PROBLEMS]]
        if len(self.problems) > 1:
            items = (Message(t"- {line}") for line in lines)
            lines = [f"{len(self.problems):,} problems in the data:", *items]
        if len(groups) > _MAX_LISTED_PROBLEMS:
            source = Wording(", listed in this error's `problems`", "")
            lines.append(Message(t"… and more{source}."))
        return join_messages("\n", lines)

    def __str__(self) -> str:
        return f"{self.format()}\n{self.advice}".rstrip()


def get_error_message(error: Exception) -> str:
    """Return an error's text, as a `Message` if it was raised with one.

    Parameters
    ----------
    error : Exception
        Any error. A `DataError`'s advice, which names Python options, is left out.
    """
    if isinstance(error, DataError):
        return error.format()
    return error.args[0] if error.args and isinstance(error.args[0], Message) else str(error)


def group_problems(problems: Sequence[Problem]) -> list[Problem]:
    """Replace each kind of repeated problem by its first instance, which then counts the rest.

    Parameters
    ----------
    problems : sequence of Problem
        The problems, whose order is kept.
    """
    groups: dict[object, list[int]] = {}
    for index, problem in enumerate(problems):
        kind = _VARIABLE_TEXT.sub("", problem.message) if problem.location else index
        groups.setdefault((kind, tuple(map(str, problem.answers))), []).append(index)
    shown: dict[int, Problem] = {}
    for first, *others in groups.values():
        shown[first] = problems[first]
        if len(others) + 1 < _MIN_GROUP_SIZE:
            shown |= {index: problems[index] for index in others}
            continue
        rows = dict.fromkeys(n for i in others if (n := problems[i].row_number) is not None)
        listed = ", ".join(map(str, list(rows)[:_MAX_LISTED_ROWS]))
        listed = f" (rows {listed}{', …' * (len(rows) > _MAX_LISTED_ROWS)})" if rows else ""
        message = Message(
            t"{problems[first].message} The same occurs {len(others):,} more times{listed}."
        )
        shown[first] = problems[first]._replace(message=message)
    return [shown[index] for index in sorted(shown)]


def raise_if_problems(problems: Sequence[Problem]) -> None:
    """Raise `DataError` unless `problems` is empty.

    Parameters
    ----------
    problems : sequence of Problem
        The errors to report together.
    """
    if problems:
        raise DataError(problems)


def quote_names(
    names: Iterable[object],
    max_count: int = 12,
    *,
    kind: Literal["treatment", "outcome"] | None = None,
) -> str:
    """Format names as a quoted, comma-separated list.

    Parameters
    ----------
    names : iterable
        The names, each converted with `str`.
    max_count : int
        Further names are replaced by their count.
    kind : {"treatment", "outcome"}, optional
        Return a `Message` that shows these names' labels on screen.
    """
    texts = list(map(str, names))
    remainder = f" and {len(texts) - max_count} more" if len(texts) > max_count else ""
    if kind is None:
        return ", ".join(f"“{text[:_MAX_QUOTED_LENGTH]}”" for text in texts[:max_count]) + remainder
    quoted = join_messages(", ", (Message(t"“{text:{kind}}”") for text in texts[:max_count]))
    return Message(t"{quoted}{remainder}")


def format_unknown_name(
    kind: str, name: object, choices: Iterable[str], max_count: int = 12
) -> str:
    """Format the message for an unknown name, with the closest match as a suggestion.

    Parameters
    ----------
    kind : str
        What the name stands for, such as "outcome".
    name : object
        The name that was refused.
    choices : iterable of str
        The valid names. Case is ignored when looking for the closest.
    max_count : int
        The number of valid names to list.
    """
    names = list(choices)
    casefolded = {candidate.casefold(): candidate for candidate in names}
    matches = get_close_matches(str(name).casefold(), casefolded, n=1)
    suggestion = f" Did you mean “{casefolded[matches[0]]}”?" if matches else ""
    listing = f" Choose from {quote_names(names, max_count)}." if names else " There are none yet."
    return f"There is no {kind} “{name}”.{suggestion}{listing}"


def build_unknown_name_error(kind: str, name: object, choices: Iterable[str]) -> DataError:
    """Build the `DataError` for an unknown name.

    Parameters
    ----------
    kind, name, choices
        As in `format_unknown_name`.
    """
    return DataError(format_unknown_name(kind, name, choices))
