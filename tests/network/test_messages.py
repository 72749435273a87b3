"""Messages keep their technical text in Python, and have another wording for the screen."""

import ast
import pickle
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmtc_widgets as mw
from mmtc_widgets.network.messages import Message, Wording, format_words, join_messages
from mmtc_widgets.session.errors import format_error, format_for_screen

LABELS = mw.datasets.poison().labels


@pytest.mark.parametrize(
    ("template", "python", "screen"),
    [
        (t"`sd` or {'flip':setting}", "`sd` or `flip`", "“Between-study SD” or “Flipped outcomes”"),
        (t"{('a', 0.5, None)!r}", "('a', 0.5, None)", "“a”, 0.5, empty"),
        (t"{np.float64(2)!r}, {0.25:.0%}", "np.float64(2.0), 25%", "2, 25%"),
        (t"“{'UC':treatment}”", "“UC”", "“Usual care”"),
        (t"{'pcc_number'!r:outcome}", "'pcc_number'", "“Poison centre number”"),
        (t"{'UC':outcome} {'UC'}", "UC UC", "UC UC"),
        (t"{Wording('x=None', 'off')}", "x=None", "off"),
        (t"{mw.priors.Uniform(0, 2)}", "Uniform(0, 2)", "uniform from 0 to 2"),
    ],
)
def test_each_wording_survives_nesting_and_pickling(template, python, screen):
    error = mw.ModelError(join_messages(" ", [Message(template), "end"]))
    error = pickle.loads(pickle.dumps(error))
    assert str(error) == f"{python} end"
    assert format_for_screen(format_error(error), LABELS) == f"{screen} end"


@given(st.text("`{}'“” sdUC_"))
def test_interpolated_and_plain_text_is_never_altered(text):
    for message in (text, Message(text), Message(t"{text}")):
        assert format_words(message, LABELS) == message == text


def test_an_os_error_is_shown_without_its_number_or_repr():
    error = FileNotFoundError(2, "No such file", "a.csv")
    assert format_for_screen(format_error(error), LABELS) == "No such file: “a.csv”."


def test_data_and_model_errors_with_python_syntax_are_templates():
    root, untemplated = Path(mw.__file__).parent, []
    for package in ("network", "readers", "model", "session"):
        for path in (root / package).rglob("*.py"):
            for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
                match node:
                    case ast.Call(
                        ast.Name("DataError" | "ModelError" | "SimulationError" | "Problem"),
                        [ast.JoinedStr() | ast.Constant() as text, *_],
                    ) if any(mark in ast.unparse(text) for mark in ("`", "!r")):
                        untemplated.append(f"{path.name}:{node.lineno}")
    assert not untemplated
