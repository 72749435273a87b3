import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from mmtc_widgets.tutorial import Exercise, Figure, Prediction, agreement


def create_exercise(answer, **options):
    return Exercise("How much?", answer, hint="Look.", solution="Thus.", **options)


@pytest.mark.parametrize(
    "entry, feedback",
    [
        *[(entry, "✓") for entry in ("0.25", " 0,25 ", "25%", ".26")],
        ("0.3", "✗ Too high"),
        ("−0.25", "✗ Too low"),
        ("", "Give an answer"),
        *[(entry, f"“{entry}” is not a number") for entry in ("a quarter", "nan", "inf")],
    ],
)
def test_numeric_answers_are_parsed_in_common_formats(entry, feedback):
    assert create_exercise(lambda: 0.25).check(entry).startswith(feedback)


def test_the_answer_follows_the_fit():
    fit = {"odds ratio": 2.0}
    question = create_exercise(lambda: fit["odds ratio"])
    question.entry.value = "2"
    assert "✓" in question.feedback.value
    fit["odds ratio"] = 4.0
    question.button.click()
    assert "Too low" in question.feedback.value
    fit["odds ratio"] = math.nan
    assert "cannot estimate" in question.check("2")


def test_an_exercise_reports_an_unmet_precondition():
    def raise_not_ready():
        raise ValueError("Switch it off first.")

    assert create_exercise(raise_not_ready).check("1") == "Switch it off first."
    assert create_exercise(lambda: eval("not_yet_run")).check("1").startswith("Run the cells above")


def test_a_prediction_explains_only_after_a_guess():
    question = Prediction("Which way?", ["Up", "Down"], "Down", "Gravity.")
    question.button.click()
    assert "Gravity" not in question.feedback.value
    question.entry.value = "Up"
    assert "Gravity" not in question.feedback.value
    question.button.click()
    assert "The answer: Down. Gravity." in question.feedback.value
    with pytest.raises(ValueError, match="There is no answer"):
        Prediction("Which way?", ["Up", "Down"], "Left", "")


def test_html_in_answers_and_code_is_escaped():
    question = create_exercise(lambda: 1, code="a < b")
    question.entry.value = "<b>one</b>"
    assert "&lt;b&gt;one" in question.feedback.value
    assert "a &lt; b" in question._repr_mimebundle_()["text/html"]


@pytest.mark.parametrize(
    "figure, verdict",
    [
        (Figure("", "0.50", 0.504), "agrees"),
        (Figure("", "0.50", 0.506), "differs"),
        (Figure("", "0.5", 0.54), "agrees"),
        (Figure("", "−0.50", -0.53, error=0.01), "agrees"),
        (Figure("", "0.50", 0.55, error=0.01, spread=0.1), "close"),
        (Figure("", "0.50", 0.57, error=0.01, spread=0.1), "differs"),
        (Figure("", "20.00", 28, spread=1.5, ratio=True), "close"),
        (Figure("", "20.00", 30, spread=1.5, ratio=True), "differs"),
        (Figure("", "0.00", 0.001, ratio=True), "agrees"),
        (Figure("", "0.50", math.nan), "differs"),
    ],
)
def test_the_verdict_follows_the_rule(figure, verdict):
    assert figure.verdict == verdict


@given(st.floats(-1e3, 1e3), st.integers(0, 4))
def test_a_number_agrees_with_itself_rounded(value, digits):
    assert Figure("", f"{value:.{digits}f}", value, error=1e-12).verdict == "agrees"


def test_monte_carlo_error_allows_for_autocorrelation():
    # The mean of n draws of an AR(1) process with unit shocks has SE 1 / ((1 − φ) √n).
    chains = lfilter([1], [1, -0.8], np.random.default_rng(0).standard_normal((100, 4000)))
    errors = [Figure.from_draws("", "0", chain, np.mean).error for chain in chains]
    assert np.mean(errors) == pytest.approx(1 / (0.2 * math.sqrt(4000)), rel=0.08)


def test_the_table_shows_every_row_and_states_its_rule():
    table = agreement(Figure(f"Row {i}", "1.0", 1 + (i == 40)) for i in range(80))
    page = table._repr_html_()
    assert "Row 40" in page and "agrees: 79, close: 0, differs: 1" in page
    assert "3 of our Monte Carlo errors" in page
    with pytest.raises(ValueError, match="as it is printed"):
        agreement([Figure("Row", 0.5, 0.5)])
