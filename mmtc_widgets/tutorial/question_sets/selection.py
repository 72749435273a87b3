"""The questions of tutorial 10."""

import pandas as pd

from mmtc_widgets.tutorial.questions import Exercise, Prediction
from mmtc_widgets.widgets.panel import Panel

_EXERCISE_RATIO = 3


def _compute_bias_change(biases: pd.DataFrame) -> float:
    by_model = biases.set_index("model")["bias"]
    return float(by_model["multivariate"] - by_model["selection"])


def _compute_odds_ratio(panel: Panel) -> float:
    effects = panel.fit.compute_selection_effects(_EXERCISE_RATIO).to_ratios()
    return float(effects.query("outcome == 'RH' and treatment == 'Acamprosate'")["median"].item())


QUESTIONS = {
    "direction-of-correction": Prediction(
        "Treatment 2 truly beats treatment 1 on outcome 2. Under MNAR, results that are not "
        "significant tend to be hidden. Next to the multivariate fit, a selection model will make "
        "that effect…",
        ["larger", "the same", "smaller"],
        "smaller",
        "A hidden result was probably not significant, so probably near no effect. The selection "
        "model counts each hidden result as a hint of that.",
    ),
    "bias-change": Exercise(
        "By how much does the selection model lower the multivariate model's bias, in log odds?",
        _compute_bias_change,
        hint="Subtract the bias in the selection row from that in the multivariate row.",
        solution="By about 0.15, which is nearly all that the multivariate model had left. Both "
        "saw the same data sets, so their difference is more precise than either bias.",
        code='biases["bias"].iloc[1] - biases["bias"].iloc[2]',
        quantity="number",
        within=0.15,
    ),
    "most-affected": Prediction(
        "Of the 41 trials, 28 leave out heavy drinking, 7 any drinking and 3 discontinuation. On "
        "which outcome will the effects move most as the ratio rises?",
        ["Heavy drinking", "Any drinking", "Discontinuation"],
        "Heavy drinking",
        "The correction comes from the unreported results, and heavy drinking has by far the most.",
    ),
    "acamprosate-odds-ratio": Exercise(
        f"At a reporting odds ratio of {_EXERCISE_RATIO}, what is acamprosate's odds ratio for "
        "heavy drinking?",
        _compute_odds_ratio,
        hint="Choose that outcome, and read the number at the end of acamprosate's row.",
        solution="About 0.85, where it was 0.75. Modest selection would explain a good part of the "
        "apparent benefit.",
        code="panel.fit.compute_selection_effects(3).to_ratios()",
        quantity="ratio",
        within=0.06,
    ),
}
