"""Messages that are technical in Python, and in words on screen.

A `Message` is built from a template string. As a `str`, it equals the f-string of the same text.
`format_words` gives its wording for the screen:

==========================  ======================  ==========================
In the template             In Python               On screen
==========================  ======================  ==========================
`sd` or {name:setting}      `sd`                    “Between-study SD”
{value!r}                   ('a', 0.5)              “a”, 0.5
“{name:outcome}”            “pcc_number”            “Poison centre number”
{name!r:treatment}          'UC'                    “Usual care”
{Wording("x=None", "off")}  x=None                  off
==========================  ======================  ==========================

Only the template's own text is interpreted, so an interpolated name is never altered.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, is_dataclass
from numbers import Real
from string.templatelib import Interpolation, Template, convert
from typing import TYPE_CHECKING, Any, NamedTuple, Self

if TYPE_CHECKING:
    from mmtc_widgets.network.labels import LabelKind, Labels

CONTROL_LABELS = {
    "within": "Within-study correlation",
    "within_per_arm": "One per arm",
    "strength": "Copula strength",
    "strength_scale": "Stated as",
    "strength_per_study": "One per study",
    "corrected": "Continuity correction",
    "flip": "Flipped outcomes",
    "sd": "Between-study SD",
    "between": "Between-study correlation",
    "tau": "SD across outcomes, κ",
    "effect_sd": "Prior SD of effects",
    "baseline_sd": "Prior SD of baselines",
    "slope_sd": "SD of the slopes",
    "selection": "Selection model",
    "repeats": "Data sets",
    "time": "Follow-up",
}
"""The label of each setting's control, where it is not the setting's capitalised name."""

_BACKTICKED = re.compile(r"`([^`]+)`")


@dataclass(frozen=True)
class Wording:
    """A phrase that differs between Python and the screen.

    Parameters
    ----------
    python, screen : str
        The phrase for each. Either may be empty.
    """

    python: str
    screen: str

    def __str__(self) -> str:
        return self.python


class _Name(NamedTuple):
    kind: LabelKind
    name: str


class _Settings(NamedTuple):
    """An interpolated dataclass instance, such as a prior, which a higher layer words."""

    value: object


type _Part = str | _Name | _Settings


class Message(str):
    """Text for Python callers that also has a wording for the screen.

    Parameters
    ----------
    template : Template or str
        A t-string, which may interpolate other messages. A `str` is the same in both wordings.
    """

    screen_parts: tuple[_Part, ...]

    def __new__(cls, template: Template | str = "") -> Self:
        """Render the Python wording, and keep the parts of the screen's."""
        if isinstance(template, str):
            template = t"{template}"
        pairs = [pair for item in template for pair in _render_item(item)]
        message = super().__new__(cls, "".join(text for text, _ in pairs))
        message.screen_parts = tuple(part for _, parts in pairs for part in parts)
        return message


def join_messages(separator: str, texts: Iterable[str]) -> Message:
    """Join texts as `str.join` does, keeping each message's wording for the screen.

    Parameters
    ----------
    separator : str
        The text between items.
    texts : iterable of str
        Messages or plain text.
    """
    items = [item for text in texts for item in (separator, text)][1:]
    return Message(Template(*map(Interpolation, items)))


def format_words(
    text: str, labels: Labels | None = None, format_settings: Callable[[Any], str] = str
) -> str:
    """Return a message's wording for the screen. Plain text is returned unchanged.

    Parameters
    ----------
    text : str
        A `Message`, or plain text.
    labels : Labels, optional
        The labels that replace the names of treatments and outcomes.
    format_settings : callable
        Words an interpolated dataclass instance, such as a prior.
    """

    def format_part(part: _Part) -> str:
        match part:
            case _Name(kind, name):
                return labels.get_mapping(kind).get(name, name) if labels else name
            case _Settings(value):
                return format_settings(value)
        return part

    return "".join(map(format_part, text.screen_parts)) if isinstance(text, Message) else text


def _render_item(item: str | Interpolation[Any]) -> Iterator[tuple[str, tuple[_Part, ...]]]:
    """Yield an item's pieces, each as its Python text and its parts on screen."""
    if isinstance(item, str):
        for index, text in enumerate(_BACKTICKED.split(item)):
            yield _render_setting(text) if index % 2 else (text, (text,))
        return
    value, spec, is_repr = item.value, item.format_spec, item.conversion == "r"
    if spec == "setting":
        yield _render_setting(value)
    elif spec in ("treatment", "outcome"):
        name = _Name("treatment" if spec == "treatment" else "outcome", value)
        yield (repr(value), ("“", name, "”")) if is_repr else (value, (name,))
    else:
        text = format(convert(value, item.conversion), spec)
        yield text, tuple(_list_value_parts(value, text, is_repr=is_repr))


def _render_setting(name: str) -> tuple[str, tuple[_Part, ...]]:
    return f"`{name}`", (f"“{CONTROL_LABELS.get(name, name.replace('_', ' ').capitalize())}”",)


def _list_value_parts(value: object, text: str, *, is_repr: bool) -> Iterator[_Part]:
    match value:
        case Wording():
            yield value.screen
        case Message():
            yield from value.screen_parts
        case _ if is_dataclass(value):
            yield _Settings(value)
        case _:
            yield _describe_value(value) if is_repr else text


def _describe_value(value: object) -> str:
    """Return a refused value without Python's syntax."""
    match value:
        case None | []:
            return "empty"
        case str():
            return f"“{value}”" if value else "empty"
        case bool():
            return "on" if value else "off"
        case int():
            return str(value)
        case Real():
            return f"{value:g}"
        case list() | tuple():
            return ", ".join(map(_describe_value, value))
        case _:
            return f"“{value}”"


def capitalize_first(text: str) -> str:
    """Capitalise the first letter. Unlike `str.capitalize`, this keeps abbreviations.

    Parameters
    ----------
    text : str
        A phrase that starts a sentence or a heading.
    """
    return text[:1].upper() + text[1:]
