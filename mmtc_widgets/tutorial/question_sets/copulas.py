"""The questions of tutorial 4."""

from mmtc_widgets.model.copulas import COPULAS
from mmtc_widgets.results import Fit
from mmtc_widgets.tutorial.questions import Exercise, Prediction


def _get_smallest_sd(both: Fit) -> float:
    return float(both.parameters().query("parameter == 'rho_within'")["sd"].min())


QUESTIONS = {
    "larger-arms": Prediction(
        "Below, only the chance errors are correlated. What happens to the correlation of the "
        "published results as each arm grows from 20 people to 1,000?",
        ["It rises to 0.8", "It stays", "It falls towards 0"],
        "It falls towards 0",
        "The errors are as correlated as ever, but they become tiny beside the differences "
        "between true effects, which here are unrelated. A between-study correlation, in "
        "contrast, survives in large trials.",
    ),
    "same-tau": Prediction(
        "Four copulas have the same Kendall's tau. Do their clouds look the same?",
        ["Yes", "They differ in their tilt", "They differ in their corners"],
        "They differ in their corners",
        "Clayton's cloud is pinched at the lower left: low counts come together. Gumbel's is "
        "pinched at the upper right. Frank's is loose at both ends, and the Gaussian narrows "
        "equally at both.",
    ),
    "weakest-dependence": Exercise(
        "Liu's prior lets Clayton's θ lie anywhere from 1 to 10. What is the weakest "
        "dependence that it allows, as Kendall's tau?",
        lambda: float(COPULAS["clayton"].kendall(1)),
        hint="Put θ = 1 in the formula for τ.",
        solution="One third. This prior rules out unrelated outcomes before any data are seen.",
        code='mw.COPULAS["clayton"].kendall(1)',
        quantity="number",
    ),
    "family-or-strength": Prediction(
        "Which changes the odds ratios more?",
        ["The family, at one Kendall's tau", "The strength, within one family"],
        "The strength, within one family",
        "An average effect depends on how much the errors go together, and little on the "
        "corner in which they do. Even the strength moves most effects by much less than "
        "their uncertainty.",
    ),
    "smallest-posterior-sd": Exercise(
        "Before the data, each within-study correlation has an SD of 0.41. What is the "
        "smallest of their posterior SDs?",
        _get_smallest_sd,
        hint="Run `both.parameters()` in a new cell, and read `sd` in the rho_within rows.",
        solution="About 0.4, hardly smaller than the prior's. Published counts say almost "
        "nothing here. Take this correlation from participants' records if you can "
        "(`mw.within_correlations`), and otherwise try a range of values "
        "(`mw.sweep`).",
        code="both.parameters().query(\"parameter == 'rho_within'\")",
        quantity="number",
        within=0.1,
    ),
}
