"""The questions of tutorial 6."""

import pandas as pd

from mmtc_widgets.model.priors import InverseWishart
from mmtc_widgets.tutorial.questions import Exercise, Prediction
from mmtc_widgets.widgets.panel import Panel


def _get_classical_p(tests: pd.DataFrame) -> float:
    return float(tests.query("outcome == 'RD' and treatment == 'Naltrexone'")["p_classical"].item())


def _get_odds_ratio(omega: Panel) -> float:
    prior = omega.model.between
    if not isinstance(prior, InverseWishart) or abs(prior.correlation) > 0.01:
        raise ValueError("Set “Leans to” to 0 in the widget first.")
    effects = omega.fit.effects(outcome="RH", scale="ratio")
    return float(effects.set_index("treatment")["median"]["Acamprosate"])


QUESTIONS = {
    "classical-test": Exercise(
        "The paper gives p = 0.045 for naltrexone on RD, which is the random-effects form, "
        "`p`. What does the classical form of the test give?",
        _get_classical_p,
        hint="Read `p_classical` in that row.",
        solution="About 0.11. The same data are “significant” under one form of the test and "
        "not under the other, so choose the form first. A lean can also come from "
        "small trials that truly differ.",
        quantity="probability",
    ),
    "stronger-copula": Prediction(
        "As θ goes from about 0 to 4, what happens to the effects?",
        ["They change sign", "They move, but stay inside their intervals", "Nothing at all"],
        "They move, but stay inside their intervals",
        "Each moves by a small part of its interval. That is as well, as the data say little "
        "about θ.",
    ),
    "prior-correlation": Prediction(
        "You will drag the prior's correlation (“Leans to”) from 0.8 to 0. What happens to "
        "acamprosate's odds ratio for heavy drinking, now about 0.65?",
        ["It stays", "It goes most of the way back to UMTC's 0.86", "It falls further"],
        "It goes most of the way back to UMTC's 0.86",
        "And its interval widens to take in 1. Much of the joint model's finding comes from a "
        "matrix that we had to assume.",
    ),
    "acamprosate-odds-ratio": Exercise(
        "With “Leans to” at 0, what is acamprosate's odds ratio for heavy drinking?",
        _get_odds_ratio,
        hint="Wait for Converged, then read that row of the forest plot.",
        solution="About 0.8, not far from the univariate fit. Report such a sensitivity "
        "analysis whenever a conclusion rests on borrowing.",
        code="omega.model = mmtc.replace(between=mw.priors.InverseWishart(correlation=0))\n"
        'omega.fit.effects(scale="ratio")',
        within=0.06,
        quantity="ratio",
    ),
}
