"""Measures, wraps and shortens text for charts, whose font has Helvetica's metrics."""

import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache

FONT_SIZE, SMALL_FONT_SIZE = 12, 11
LINE_HEIGHT = 13

# Advance widths in thousandths of the font size.
_CHARACTERS_BY_WIDTH = {
    191: "'", 222: "ijl", 260: "|", 278: " !,./:;I[\\]ft", 333: "()-`r²·", 334: "{}", 355: '"',
    389: "*", 469: "^", 500: "Jcksvxyz", 556: "#$0123456789?L_abdeghnopqu", 584: "+<=>~−",
    611: "FTZ", 667: "&ABEKPSVXY", 722: "CDHNRUw", 778: "GOQ", 833: "Mm", 889: "%", 944: "W",
    1015: "@…←→",
}  # fmt: skip
_WIDTHS = {each: width for width, group in _CHARACTERS_BY_WIDTH.items() for each in group}
_DEFAULT_WIDTH, _EAST_ASIAN_WIDTH = 640, 1000
_BOLD_FACTOR = 1.09
_ELLIPSIS = "…"
_CACHE_SIZE = 4096  # every label of a large network, at several widths


def _get_character_width(character: str) -> int:
    if character in _WIDTHS:
        return _WIDTHS[character]
    return _EAST_ASIAN_WIDTH if unicodedata.east_asian_width(character) in "WF" else _DEFAULT_WIDTH


@lru_cache(_CACHE_SIZE)
def measure_text(text: str, size: float = FONT_SIZE, *, is_bold: bool = False) -> float:
    """Return the width in pixels of one line of text.

    Parameters
    ----------
    text : str
        The text.
    size : float
        The font size in pixels.
    is_bold : bool
        Whether the font is bold.
    """
    return sum(map(_get_character_width, text)) * size / 1000 * (_BOLD_FACTOR if is_bold else 1)


def _count_fitting_characters(text: str, width: float, size: float) -> int:
    """Return the length of the longest prefix of `text` that fits `width`, and at least 1."""
    remaining = width * 1000 / size + 1e-6
    for index, character in enumerate(text):
        remaining -= _get_character_width(character)
        if remaining < 0:
            return max(index, 1)
    return len(text)


@lru_cache(_CACHE_SIZE)
def _break_lines(text: str, width: float, size: float) -> tuple[str, ...]:
    """Break at spaces, else after a separator such as "+", else within the word."""
    lines, rest = [], " ".join(text.split())
    while (count := _count_fitting_characters(rest, width, size)) < len(rest):
        end = rest.rfind(" ", 0, count + 1)
        if end <= 0:
            end = max(rest.rfind(separator, 0, count) for separator in "+-_/") + 1 or count
        lines.append(rest[:end])
        rest = rest[end:].lstrip()
    return (*lines, rest)


def wrap_text(
    text: str,
    width: float,
    max_lines: int | None = None,
    size: float = FONT_SIZE,
    *,
    is_bold: bool = False,
) -> list[str]:
    """Return lines that fit a width. Surplus text is cut from the middle, to keep its end.

    Parameters
    ----------
    text : str
        The text.
    width : float
        The maximum width of a line in pixels.
    max_lines : int, optional
        The maximum number of lines; by default unlimited.
    size : float
        The font size in pixels.
    is_bold : bool
        Whether the font is bold.
    """
    size *= _BOLD_FACTOR if is_bold else 1
    lines = _break_lines(text, width, size)
    if max_lines is None or len(lines) <= max_lines:
        return list(lines)
    rest = " ".join(lines[max_lines - 1 :])
    half = (width - measure_text(_ELLIPSIS, size)) / 2
    start, end = (_count_fitting_characters(each, half, size) for each in (rest, rest[::-1]))
    return [*lines[: max_lines - 1], f"{rest[:start]}{_ELLIPSIS}{rest[-end:]}"]


def fit_labels(
    labels: Iterable[str], width: float, max_lines: int = 1, size: float = FONT_SIZE
) -> dict[str, list[str]]:
    """Return the lines of each label. Labels that would be shortened to look alike stay whole.

    Parameters
    ----------
    labels : iterable of str
        The labels.
    width : float
        The maximum width of a line in pixels.
    max_lines : int
        The maximum number of lines of a label that is distinct when shortened.
    size : float
        The font size in pixels.
    """
    shortened = {label: wrap_text(label, width, max_lines, size) for label in labels}
    counts = Counter(map(tuple, shortened.values()))
    return {
        label: lines if counts[tuple(lines)] == 1 else wrap_text(label, width, None, size)
        for label, lines in shortened.items()
    }
