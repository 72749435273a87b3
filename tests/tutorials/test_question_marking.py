"""Typed numbers, tolerances, and questions that are loaded by name."""

import math
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmtc_widgets.tutorial import Exercise, show_question
from mmtc_widgets.tutorial.number_entry import parse_number
from mmtc_widgets.tutorial.question_base import MIME_TYPE
from mmtc_widgets.tutorial.tolerance import Tolerance

quick = settings(derandomize=True, max_examples=100, deadline=None)
positive_numbers = st.floats(1e-9, 1e9)


def check_entry(entry, expected, **options):
    return Exercise("?", lambda: expected, hint="", solution="", **options).check(entry)


@pytest.mark.parametrize(
    "entries, expected",
    [
        (["1/3", " 1 / 3 ", "⅓", "1⁄3", "2/6", "33⅓%"], 1 / 3),
        (["12.5%", "12,5 %", "12.5 percent", "0·125", "0,125", "1.25E-1", "+.125"], 0.125),
        (["-1 1/2", "−1½", "–3/2", "-150%", "-1,5"], -1.5),
        (["210,000", "210 000", "210\u202f000", "210,000.0", "210.000,0", "420,000/2"], 210_000),
        (["1,250,000", "1.250.000", "1 250 000", "1 250 000,0"], 1_250_000),
        (["1.250", "1,25", "1,2500", "1 125/500"], 1.25),
    ],
)
def test_decimals_fractions_and_percentages_are_parsed(entries, expected):
    assert [parse_number(entry) for entry in entries] == pytest.approx([expected] * len(entries))


@pytest.mark.parametrize(
    "entry",
    ["1/0", "1/2/3", "1 2", "10²", "1_0", "1e999", "0.2-0.4", "%", "--1", "9" * 101, "1,250,5"],
)
def test_anything_but_one_finite_number_is_refused(entry):
    with pytest.raises(ValueError, match=r"not a number|longer than 100"):
        parse_number(entry)


def test_a_comma_before_three_digits_is_not_guessed():
    assert check_entry("1,250", 1.25) == (
        "“1,250” can be read in two ways. "
        "Type 1250 if the comma separates thousands, or 1.25 if it is a decimal comma."
    )
    assert "Type 1000 if the comma separates thousands, or 1 if" in check_entry("1,000", 1)
    assert "digits only" in check_entry("1.250", 1250, quantity="count")
    assert check_entry("1,250", 1250, quantity="count") == "✓ Right: it comes to 1250."


@pytest.mark.parametrize(
    "quantity, expected, accepted, refused",
    [
        (None, 0.95, "0.95 0.96 0.92", "1.04 1 0.99 0.9"),
        (None, 1 / 3, "1/3 0.33 33%", "0.3 3"),
        ("ratio", 0.98, "0.98 0.97", "1.01 1 0.95"),
        ("ratio", 1.002, "1 0.999", "1.04 0.97"),
        ("ratio", 30, "29 31", "28.5 32 3.4"),
        ("probability", 0.984, "0.98 98.4%", "0.95 0.99 1"),
        ("probability", 0.997, "0.997", "1 0.99"),
        ("probability", 0.36, "36% 0.35", "0.64 0.4"),
        ("probability", 0.0042, "0.42% 0.0043", "0 0.001 0.008"),
        ("number", -0.002, "-0.002 -0.0021", "0.002 0 -0.003"),
        ("number", 0, "0", "0.001"),
        ("count", 78, "78 78.0", "77 79"),
    ],
)
def test_the_default_tolerance_refuses_a_materially_different_value(
    quantity, expected, accepted, refused
):
    for entries, mark in ((accepted, "✓"), (refused, "✗")):
        for entry in entries.split():
            assert check_entry(entry, expected, quantity=quantity).startswith(mark), entry


def test_explicit_tolerances_widen_the_rule_but_only_a_margin_crosses_no_effect():
    assert check_entry("2.18", 2, within=0.1).startswith("✓")
    assert check_entry("1.04", 0.95, within=0.1).startswith("✗")
    assert check_entry("-0.1", 0.1, within=3).startswith("✗")
    assert check_entry("-0.01", 0.01, margin=0.02).startswith("✓")
    assert check_entry("30%", 0.1 + 0.2, within=0).startswith("✓")
    assert "add the % sign" in check_entry("36", 0.36, quantity="probability")
    assert "not its log" in check_entry("-0.7", 0.5, quantity="ratio")
    for options in ({"within": -1}, {"margin": math.nan}, {"quantity": "odds"}):
        with pytest.raises(ValueError, match=next(iter(options))):
            Tolerance(**options)


@quick
@given(positive_numbers, st.sampled_from([None, "ratio", "number"]))
def test_a_value_rounded_to_three_digits_is_accepted(expected, quantity):
    assert Tolerance(quantity).is_accepted(float(f"{expected:.3g}"), expected)


@quick
@given(st.floats(0.01, 0.994), st.floats(1.001, 100), st.floats(0, 10))
def test_no_relative_tolerance_accepts_the_opposite_direction(below, above, within):
    for tolerance in (Tolerance("ratio", within), Tolerance(None, within)):
        assert not tolerance.is_accepted(below, above) and not tolerance.is_accepted(above, below)
    assert not Tolerance("number", within).is_accepted(-below, below)


@quick
@given(st.text("0123456789.,/%-e ½", max_size=12))
def test_any_entry_gets_feedback(entry):
    assert check_entry(entry, 0.5).startswith(("✓", "✗", "“", "Give an answer"))


def test_a_named_question_reads_the_notebooks_variables_at_each_check(tmp_path, monkeypatch):
    path = tmp_path / "lesson.py"
    path.write_text(
        "from mmtc_widgets.tutorial import Exercise\n"
        "QUESTIONS = {'a': Exercise('?', lambda risks, k=2: k * risks[0], hint='', solution='')}"
    )
    question = show_question(path, "a")
    assert question._repr_mimebundle_()[MIME_TYPE]["id"] == "lesson/a"
    assert question.check("0.5") == "Run the cells above first: name 'risks' is not defined."
    monkeypatch.setattr(sys.modules["__main__"], "risks", [0.25], raising=False)
    assert question.check("0.5").startswith("✓")
    monkeypatch.setattr(sys.modules["__main__"], "risks", [])
    assert "IndexError" in question.compute_feedback("0.5", is_submitted=True)
    with pytest.raises(ValueError, match="There is no question “b”"):
        show_question(path, "b")
    with pytest.raises(ValueError, match="There is no question set “missing”"):
        show_question("missing", "a")
