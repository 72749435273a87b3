"""The rules that let a beginner follow a tutorial, checked without running it."""

import ast
import re
from functools import cache
from itertools import pairwise

import pytest

from mmtc_widgets.tutorial import show_question
from tests.tutorials.course import (
    NOTEBOOK_NAMES,
    TUTORIAL_DIRECTORY,
    is_question,
    is_step,
    read_notebook,
)

GLOSSARY = (TUTORIAL_DIRECTORY / "glossary.md").read_text(encoding="utf-8")
TERMS = re.findall(r"^### (.+)", GLOSSARY, re.MULTILINE)
ASSUMED_TERMS = {"odds ratio"}
# About five lines, which fit above the tallest widget in a window 768 pixels high.
MAX_STEP_LENGTH = 450
# Text that announces a topic or points elsewhere, and text that is not prose.
EXEMPT_TEXT = re.compile(
    r"^#.*|^\*\*(Aims|Before you start)\..*|^Next:.*|.*\]\(\d\d-[\w-]+\.ipynb\) *\|$"
    r"|\]\([^)]*\)|`[^`]*`|\$\$?[^$]*\$\$?",
    re.MULTILINE,
)
WIDGET_INSTRUCTION = re.compile(
    r"(?:^|[.:] |[Tt]hen )(?:Drag|Tick|Untick|Click|Press|Slide|Unfold)\b", re.MULTILINE | re.I
)

for_each_notebook = pytest.mark.parametrize("name", NOTEBOOK_NAMES)


def get_anchor(term):
    return term.replace(" ", "-")


def find_linked_anchors(text):
    return set(re.findall(r"\]\(glossary\.md#([^)]+)\)", text))


def get_prose(cell):
    """Return what a student reads in a Markdown cell, or in a question before answering it."""
    if not is_question(cell):
        return cell.source if cell.cell_type == "markdown" else ""
    question = show_question(*map(ast.literal_eval, ast.parse(cell.source).body[0].value.args))
    return "\n".join([question.question, *question.options])


def list_prerequisites(name):
    (paragraph,) = re.findall(r"\*\*Before you start\.\*\*.*", read_notebook(name).cells[0].source)
    return re.findall(r"\]\(([\w-]+)\.ipynb\)", paragraph)


@cache
def collect_prerequisite_anchors(name):
    """Return the anchors of the terms that a tutorial's prerequisites, and theirs, define."""
    anchors = set()
    for prerequisite in list_prerequisites(name):
        anchors |= collect_prerequisite_anchors(prerequisite)
        for cell in read_notebook(prerequisite).cells:
            anchors |= find_linked_anchors(cell.source)
    return frozenset(anchors)


def find_terms(text):
    prose = EXEMPT_TEXT.sub(" ", text)
    # Longest first, so that "risk of bias" is not also a use of "bias".
    terms = set()
    for term in sorted(TERMS, key=len, reverse=True):
        prose, count = re.subn(rf"(?<![\w-]){re.escape(term)}s?(?![\w-])", " ", prose, flags=re.I)
        if count:
            terms.add(term)
    return terms


def test_glossary_is_alphabetical_and_its_links_resolve():
    assert sorted(set(TERMS), key=str.casefold) == TERMS
    assert set(re.findall(r"\]\(#([^)]+)\)", GLOSSARY)) <= set(map(get_anchor, TERMS))


def test_terms_are_found_in_prose_only():
    text = "# DIC\nA risk of bias, two Copulas, `prior` and $\\text{logit}$."
    assert find_terms(text) == {"risk of bias", "copula"}


@for_each_notebook
def test_prerequisites_are_earlier_tutorials(name):
    assert "](glossary.md)" in read_notebook(name).cells[0].source
    assert all(prerequisite < name for prerequisite in list_prerequisites(name))


@for_each_notebook
def test_each_term_is_defined_at_first_use_or_in_a_prerequisite(name):
    defined, undefined = set(collect_prerequisite_anchors(name)), {}
    for cell in read_notebook(name).cells:
        defined |= find_linked_anchors(cell.source)
        for term in find_terms(get_prose(cell)) - ASSUMED_TERMS:
            if get_anchor(term) not in defined:
                undefined.setdefault(term, cell.id)
    assert not undefined
    assert not defined - set(map(get_anchor, TERMS))


@for_each_notebook
def test_each_instruction_is_a_short_step_directly_above_its_widget(name):
    for cell, following in pairwise(read_notebook(name).cells):
        if is_step(cell):
            assert following.cell_type == "code" and not is_question(following), cell.source
            assert len(re.sub(r"\]\([^)]*\)|\*", "", cell.source)) <= MAX_STEP_LENGTH, cell.source
        elif cell.cell_type == "markdown":
            assert not WIDGET_INSTRUCTION.search(cell.source), cell.source


@for_each_notebook
def test_the_letter_tau_is_only_kendalls(name):
    for cell in read_notebook(name).cells:
        text = get_prose(cell)
        assert "Kendall" in text or not re.search(r"τ|\\tau", text), text
