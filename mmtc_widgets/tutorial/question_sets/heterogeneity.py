"""The questions of tutorial 9."""

import pandas as pd

from mmtc_widgets.analysis.notes import SIGNIFICANCE_LEVEL
from mmtc_widgets.tutorial.questions import Exercise, Prediction
from mmtc_widgets.widgets.panel import Panel

_VERDICTS = ["The effects do not add up", "It finds no conflict", "It proves that they add up"]


def _get_odds_ratio(regression: Panel) -> float:
    if regression.model.covariates != ("latitude",):
        raise ValueError("Tick latitude, and no other covariate, first.")
    effects = regression.fit.effects(scale="ratio", covariates={"latitude": 55})
    return float(effects["median"][0])


def _get_median_ratio(odds_ratios: pd.DataFrame) -> float:
    return float(odds_ratios["older / younger"].median())


def _get_verdict(additivity: pd.DataFrame) -> str:
    return _VERDICTS[int(additivity["p"][0] >= SIGNIFICANCE_LEVEL)]


QUESTIONS = {
    "sd-after-regression": Prediction(
        "Suppose that latitude does matter. What happens to the between-study SD once it is in "
        "the model?",
        ["It grows", "It stays the same", "It shrinks"],
        "It shrinks",
        "The SD is then the trials' scatter around a sloping line, which passes closer to them "
        "than a flat one can.",
    ),
    "odds-ratio-far-north": Exercise(
        "What is the odds ratio at latitude 55?",
        _get_odds_ratio,
        hint="Type 55 in the box beside At latitude, and read the forest plot.",
        solution="About 0.24: the vaccine prevents about three quarters of the cases there.",
        code='regression.model = mw.Model(covariates="latitude")\n'
        'regression.fit.effects(scale="ratio", covariates={"latitude": 55})',
        quantity="ratio",
        within=0.1,
    ),
    "older-trials": Prediction(
        "The drug clearly works better in trials with more older participants. Does it work "
        "better in older people?",
        ["Yes", "No", "This plot cannot tell"],
        "This plot cannot tell",
        "Each circle is a whole trial. Trials with more older participants may differ in other "
        "ways too.",
    ),
    "within-trials": Exercise(
        "What is the median of the last column? It would be well below 1 if older people gained "
        "more.",
        _get_median_ratio,
        hint='Run odds_ratios["older / younger"].median() in a new cell.',
        solution="About 1. Older and younger people gain equally, as they were simulated to. The "
        "trials with more older participants also gave higher doses, and the dose made the slope.",
        code='odds_ratios["older / younger"].median()',
        quantity="number",
        within=0.1,
    ),
    "untried-package": Prediction(
        "No trial combined education, equipment and a home visit. Can this model estimate the "
        "effect of that package?",
        ["No, it needs a trial", "Yes, wherever it can estimate all three components"],
        "Yes, wherever it can estimate all three components",
        "It adds their log odds ratios. The answer is only as good as the assumption.",
    ),
    "additivity-verdict": Exercise(
        "Read the p-value for all outcomes. What does the test say about the components?",
        _get_verdict,
        options=_VERDICTS,
        hint="A small p-value, below 0.05, would be evidence against additivity.",
        solution="It finds no conflict: p is far above 0.05. That proves little, since most "
        "packages have few trials, and only a large departure would show.",
        code="additivity",
    ),
}
