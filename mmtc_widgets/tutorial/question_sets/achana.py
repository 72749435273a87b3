"""The questions of tutorial 3."""

import math

import pandas as pd

from mmtc_widgets.model.priors import InverseWishart
from mmtc_widgets.tutorial.questions import Exercise, Prediction
from mmtc_widgets.widgets.panel import Panel


def _get_sigma(wishart: Panel) -> float:
    prior = wishart.model.between
    if not isinstance(prior, InverseWishart) or prior.scale > 0.15:
        raise ValueError("Set Wishart scale to 0.1 in the widget first.")
    parameters = wishart.fit.parameters()
    return float(
        parameters.query("parameter == 'sigma' and outcome == 'medicines'")["median"].item()
    )


def _find_first_correlation(one: pd.DataFrame) -> float:
    return float(one.loc[one["median"] < math.log(20.37), "value"].min())


QUESTIONS = {
    "raise-within-correlation": Prediction(
        "You will raise the within-study correlation from 0 to 0.8. What happens to the 18 "
        "estimates?",
        ["All move a long way", "All intervals shrink by half", "Most hardly move"],
        "Most hardly move",
        "None moves by as much as the SD of its posterior. Education + equipment + inspection "
        "falls from about 30 to about 10 on the poison centre number, but its interval spans a "
        "factor of several hundred. Its one trial was also far above the others on other "
        "products, and a correlation puts part of both down to one stroke of luck.",
    ),
    "lower-wishart-scale": Prediction(
        "You will lower the Wishart scale from 1 to 0.1. What happens to σ for medicines?",
        ["It stays, as the data decide", "It falls by nearly half", "It rises"],
        "It falls by nearly half",
        "The prior now allows smaller values, and the posterior follows it. When a result "
        "follows a setting that nobody thought about, the prior was not vague.",
    ),
    "sigma-for-medicines": Exercise(
        "With the scale at 0.1, what is the posterior median of σ for medicines?",
        _get_sigma,
        hint="Move the slider first. Then run the cell under the widget again, and read "
        "its first row.",
        solution="About 0.32, against 0.58 at a scale of 1. The data have not changed.",
        code="wishart.model = "
        "wishart.model.replace(between=mw.priors.InverseWishart(scale=0.1))\n"
        "wishart.fit.parameters()",
        within=0.15,
        quantity="number",
    ),
    "predict-by-hand": Exercise(
        "Predict one by hand. On pcc_number, Model 3 gives odds ratios of about 2.4 for E+HV "
        "and 2.9 for E. On medicines it gives 1.35 for E. If κ were 0, what would E+HV have "
        "on medicines?",
        lambda: 1.35 * 2.4 / 2.9,
        hint="The ratio of E+HV to E is the same on both outcomes.",
        solution="1.35 × 2.4 / 2.9 = 1.1, close to the table above. Its interval is very wide, "
        "because it inherits all the doubt about pcc_number.",
        quantity="ratio",
    ),
    "raise-kappa": Prediction(
        "Below, κ is fixed at 0.1, near its estimate. Education + equipment + inspection has an "
        "odds ratio of about 4 on the poison centre number. What happens as you raise κ to 1?",
        ["It rises towards its own trial's result", "It falls towards 1", "Nothing"],
        "It rises towards its own trial's result",
        "It goes to about 10. A large κ lets the outcomes differ, so less is borrowed from "
        "the modest effects on the other two, and the intervals widen.",
    ),
    "closing-the-gap": Exercise(
        "Which of these within-study correlations (`value`) is the first to bring the odds "
        "ratio below the paper's 20.37?",
        _find_first_correlation,
        hint="Read down the median column.",
        solution="A modest positive correlation closes the gap, so our assumption may well be "
        "its cause. That is no proof, and we keep 0: a value chosen to match the "
        "paper could not then count as agreeing with it.",
        within=0,
        quantity="number",
    ),
}
