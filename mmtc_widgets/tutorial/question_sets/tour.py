"""The questions of tutorial 1."""

from mmtc_widgets.tutorial.questions import Exercise, Prediction
from mmtc_widgets.widgets.panel import Panel


def _get_odds_ratio(explorer: Panel) -> float:
    if explorer.network.is_on("Hendrickson 2002"):
        raise ValueError("Switch Hendrickson 2002 off in the Explorer first.")
    effects = explorer.fit.effects(outcome="other_products", scale="ratio")
    return float(effects.set_index("treatment")["median"]["E+FE+HSI"])


def _get_probability_best(ranks: Panel) -> float:
    return float(ranks.fit.ranks("medicines").set_index("treatment")["p_best"]["E+FE"])


QUESTIONS = {
    "lone-study": Prediction(
        "Hendrickson 2002, with 78 households, is the only study of education + equipment + "
        "inspection that reported the poison centre number. What becomes of that odds ratio "
        "without it?",
        ["It moves towards 1", "It stays, with a wider interval", "It cannot be estimated"],
        "It cannot be estimated",
        "No chain of studies is left between that package and usual care on that outcome. "
        "The plot says “not estimable”, because any number there would come from the prior alone.",
    ),
    "without-hendrickson": Exercise(
        "The study also reported safe storage of other products. Without it, what is the odds "
        "ratio of education + equipment + inspection against usual care on that outcome?",
        _get_odds_ratio,
        hint="Choose that outcome above the forest plot, and read the end of that package's row.",
        solution="About 1.3, down from about 2.2, and its interval now includes 1. One small "
        "study carried the result.",
        code='explorer.network = net.switch_off("Hendrickson 2002")\n'
        'explorer.fit.effects(scale="ratio")',
        quantity="ratio",
    ),
    "empty-rows": Prediction(
        "What will that model show in the rows that now say “not estimable”?",
        ["Still nothing", "An estimate in each", "An odds ratio of exactly 1"],
        "An estimate in each",
        "Each is predicted from the same treatment's other outcomes, and is marked as "
        "borrowed. It is only as good as the assumption. Tutorial 3 looks at that closely.",
    ),
    "chance-of-being-best": Exercise(
        "What is the probability that education + equipment is the best treatment for safe "
        "storage of medicines?",
        _get_probability_best,
        hint="Click Probability best, and read the number beside that package's bar.",
        solution="About 35%. It beats most of its rivals, and yet it is more likely than not "
        "that one of them is better.",
        code='ranks.fit.ranks("medicines")',
        quantity="probability",
        within=0.1,
    ),
}
