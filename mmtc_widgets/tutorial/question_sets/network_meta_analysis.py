"""The questions of tutorial 2."""

import pandas as pd

from mmtc_widgets.model import Model
from mmtc_widgets.network import Network
from mmtc_widgets.results import Fit
from mmtc_widgets.tutorial.answer_fits import fit_for_answer
from mmtc_widgets.tutorial.questions import Exercise, Prediction


def _get_indirect_odds_ratio(indirect: Fit) -> float:
    return float(indirect.effects("E", scale="ratio").set_index("treatment")["median"]["E+FE"])


def _compute_sigma_without_kelly(triangle: Network, random: Model) -> float:
    parameters = fit_for_answer(triangle.switch_off("Kelly N 2003"), random).parameters()
    return float(parameters.query("parameter == 'sigma'")["median"].item())


def _count_households(rows: pd.DataFrame) -> float:
    studies = rows.query("treatment == 'E+FE+HSI'")["study"]
    return float(rows.loc[rows["study"].isin(studies), "n"].sum())


QUESTIONS = {
    "indirect-odds-ratio": Exercise(
        "From that table, what is the indirect odds ratio of E+FE against E?",
        _get_indirect_odds_ratio,
        hint="Subtracting logarithms is dividing odds ratios.",
        solution="About 4.0 / 2.8 = 1.4. The model does this for every pair at once.",
        code='indirect.effects("E", scale="ratio")',
        quantity="ratio",
    ),
    "mixed-odds-ratio": Prediction(
        "Where will the mixed odds ratio of E+FE against E lie?",
        ["Nearer the direct 1.85", "Halfway between", "Nearer the indirect estimate"],
        "Nearer the indirect estimate",
        "It is about 1.5. The more certain a source, the more it counts, and five trials "
        "outweigh one small one, although their evidence is indirect.",
    ),
    "raise-sigma": Prediction(
        "You will raise σ from 0 to 1. What happens to education's odds ratio of about 2.7?",
        ["Only its interval widens", "It falls, and its interval widens", "Its interval narrows"],
        "It falls, and its interval widens",
        "It falls to about 2, and its interval takes in 1. How much each trial counts is 1 / "
        "(its variance + σ²). These weights become nearly equal, so the precise and extreme "
        "Kelly N 2003 counts for less.",
    ),
    "sigma-without-kelly": Exercise(
        "The median of σ is about 1.1. What is it without Kelly N 2003? Use the empty cell below.",
        _compute_sigma_without_kelly,
        hint='Run `mw.fit(triangle.switch_off("Kelly N 2003"), random).parameters()`, and '
        "read the median in the row sigma.",
        solution="About 0.7. That trial makes much of the heterogeneity. This is a reason to "
        "read it again, not a reason to drop it.",
        code='mw.fit(triangle.switch_off("Kelly N 2003"), random).parameters()',
        within=0.2,
        quantity="number",
    ),
    "era-effect": Exercise(
        "Suppose that any advice worked better in earlier years, when few households had the "
        "number. What would that do to the indirect estimate of E+FE against E?",
        lambda: "It would flatter E+FE",
        options=[
            "It would flatter E+FE",
            "It would flatter E",
            "Nothing: the trials are randomised",
        ],
        hint="Which comparison do the two oldest trials make?",
        solution="Both trials of E+FE against UC are ten or more years older than all the "
        "others, so the era's advantage would be credited to the equipment. "
        "Randomisation protects comparisons within a trial. Nobody randomised the "
        "trials to their years.",
    ),
    "planted-conflict": Prediction(
        "At σ = 0 the test finds the planted conflict easily. Will it at σ = 1.1, as in these "
        "trials?",
        ["Yes, just as clearly", "No, p rises above 0.05"],
        "No, p rises above 0.05",
        "When trials of one comparison differ this much, a tenfold error looks like more of "
        "the same. A large p means that no conflict was found, not that there is none.",
    ),
    "household-count": Exercise(
        "Education + equipment + inspection (E+FE+HSI) is best with a probability of about 75%. "
        "On how many households, in all arms, does that rest?",
        _count_households,
        hint="Run `rows` in a new cell, find that treatment's study, and add up its `n`.",
        solution="On 78, in one trial. A rank hides how little evidence lies behind it, and "
        "how large the differences are. Always show the effects beside it.",
        code="rows.query(\"study == 'Hendrickson 2002'\")",
        quantity="count",
    ),
}
