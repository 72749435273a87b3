"""The questions of tutorial 5."""

import pandas as pd

from mmtc_widgets.simulation.study import Simulation
from mmtc_widgets.tutorial.answer_fits import fit_for_answer
from mmtc_widgets.tutorial.questions import Exercise, Prediction
from mmtc_widgets.widgets.panels.missingness import Missingness


def _compute_univariate_odds_ratio(lab: Missingness) -> float:
    if lab.mechanism.kind != "mar":
        raise ValueError("Click MAR in the widget first.")
    effects = fit_for_answer(lab.mechanism.apply(lab.network), "liu-umtc").effects(scale="ratio")
    return float(effects["median"].iloc[-1])


def _compute_removed_share(mnar: pd.DataFrame) -> float:
    biases = mnar.groupby("model")["bias"].first()
    return float(1 - biases["multivariate"] / biases["univariate"])


def _get_true_pair_probability(noisier: Simulation) -> float:
    return float(noisier.ranking().query("true")["probability"].iloc[-1])


QUESTIONS = {
    "direction-of-bias": Prediction(
        "Treatments 3 and 1 are truly equal on outcome 2, and treatment 3 is better on "
        "outcome 1. Under MAR, trials that are not significant on outcome 1 tend to hide "
        "outcome 2. Analysed alone, outcome 2 will make treatment 3 look…",
        ["better than it is", "about as it is", "worse than it is"],
        "better than it is",
        "The trials that keep outcome 2 are mostly those where treatment 3 did well on "
        "outcome 1. The outcomes are correlated, so it did well on outcome 2 in those trials "
        "too. Nobody looked at outcome 2, and yet it is biased.",
    ),
    "univariate-odds-ratio": Exercise(
        "Under MAR, what odds ratio does the univariate model give for treatment 3 against "
        "treatment 1 on outcome 2? The truth is 1.",
        _compute_univariate_odds_ratio,
        hint="In the forest plot of Outcome 2, read the number beside Treatment 3's univariate "
        "fit.",
        solution="The univariate fit moves to the right of the complete-data fit, while the "
        "multivariate one stays nearer. Even the complete-data fit misses the truth, "
        "by chance: 50 trials are a sample.",
        code='lab.mechanism = mw.Mechanism("mar", 0.5)\n'
        'mw.fit(lab.mechanism.apply(lab.network), "liu-umtc").effects(scale="ratio")',
        quantity="ratio",
        within=0.1,
        margin=0.05,
    ),
    "free-of-bias": Prediction(
        "Under which mechanisms will the multivariate model be free of bias on outcome 2?",
        ["MCAR only", "MCAR and MAR", "all three"],
        "MCAR and MAR",
        "Under MAR, everything that decides the reporting is in the model, so the bias goes. "
        "Under MNAR the hidden value itself matters. Outcome 1 reveals only part of that "
        "value, so only part of the bias goes.",
    ),
    "share-removed": Exercise(
        "Under MNAR, what share of the univariate bias for treatment 2 against treatment 1 "
        "does the multivariate model remove?",
        _compute_removed_share,
        hint="Divide the multivariate bias by the univariate one. That is the share that remains.",
        solution="About 70% goes, and the rest stays. With real data you cannot tell MAR "
        "from MNAR, so a joint analysis lessens the worry without ending it.",
        code='1 - mnar["bias"].iloc[3] / mnar["bias"].iloc[0]',
        quantity="probability",
        within=0.15,
    ),
    "negative-correlation": Prediction(
        "At correlation −0.8 under MAR, the univariate bias on outcome 2 will…",
        ["vanish", "stay as it was", "change sign"],
        "change sign",
        "The trials that report are still those that did well on outcome 1, and now they tend "
        "to do badly on outcome 2. Selective reporting need not flatter a treatment. The "
        "joint model repairs it as before.",
    ),
    "no-correlation": Prediction(
        "With the correlation at 0, how biased is the univariate model under MAR?",
        ["hardly at all", "as much as before", "more than before"],
        "hardly at all",
        "Selecting on outcome 1 then says nothing about outcome 2, so MAR acts like MCAR. The "
        "correlation that lets the joint model help is the one that causes the harm.",
    ),
    "true-pair": Exercise(
        "What probability does the multivariate model now give the true pair?",
        _get_true_pair_probability,
        hint="Read the row marked true.",
        solution="It falls into the paper's range, because noisier trials make any winner less "
        "certain. That shows that the assumption could explain the gap. It does not "
        "show that the paper used 1.4.",
        code='noisier.ranking().query("true")',
        quantity="probability",
    ),
}
