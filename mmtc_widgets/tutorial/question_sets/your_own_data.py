"""The questions of tutorial 7."""

from collections.abc import Mapping

from mmtc_widgets.results import Fit
from mmtc_widgets.tutorial.questions import Exercise, Prediction


def _get_odds_ratio(scenarios: Mapping[str, Fit]) -> float:
    effects = scenarios["Low risk of bias"].effects(outcome="response", scale="ratio")
    return float(effects.set_index("treatment")["median"]["Drug C"])


QUESTIONS = {
    "equal-weights": Prediction(
        "Drug B has the highest response. Where does it come among the three drugs when "
        "response and dropout weigh the same?",
        ["First", "Second", "Last"],
        "Last",
        "Its extra dropout cancels its extra response. Slide dropout's weight to 0 and it "
        "comes first. Choose the weights before you see the results, and report them.",
    ),
    "low-risk-trials": Exercise(
        "Drug C moves most. What is its odds ratio for response in the trials at low risk of bias?",
        _get_odds_ratio,
        hint='`scenarios["Low risk of bias"]` is a fit. Ask it for `.effects(scale="ratio")`.',
        solution="About 1.9, up from 1.3, on just two trials. In this simulation the labels "
        "were dealt at random, so the whole move is chance. Small subgroups do that.",
        code='scenarios["Low risk of bias"].effects(scale="ratio")',
        quantity="ratio",
        within=0.1,
    ),
    "larger-trial": Prediction(
        "The imagined trial has 1,000 people in each arm. With ten times as many, how much "
        "narrower would Drug C's interval for response be?",
        ["A third as wide", "Half as wide", "Hardly narrower"],
        "Hardly narrower",
        "However large, it is one trial, and its own true effect differs from the average by "
        "about σ. Under heterogeneity, several trials teach more than one huge one.",
    ),
}
