"""The questions of tutorial 11, from a fit to a decision."""

from collections.abc import Mapping

from mmtc_widgets.tutorial.questions import Exercise, Prediction
lazy from mmtc_widgets.results import Fit


def _compute_break_even_cost(
    fit: Fit, values: Mapping[str, float], costs: Mapping[str, float]
) -> float:
    means = fit.compute_net_benefit(values, costs).set_index("treatment")["mean"]
    return float(costs["E+FE"] + means["E+FE"] - means.drop("E+FE").max())


def _compute_population_evpi(
    fit: Fit, values: Mapping[str, float], costs: Mapping[str, float]
) -> float:
    return 20_000 * float(fit.compute_net_benefit(values, costs)["evpi"].iloc[0])


QUESTIONS = {
    "largest-package": Prediction(
        "Education + equipment + inspection + fitting costs the most, and changes households' "
        "behaviour about as much as any package. How will it compare with usual care "
        "once its cost is counted?",
        ["Clearly better", "About the same", "Probably worse"],
        "Probably worse",
        "Its outcomes are worth about 39 per household and it costs 50. Education + equipment "
        "achieves as much for 20.",
    ),
    "break-even-cost": Exercise(
        "The equipment may cost more than planned. Above what cost does education + equipment "
        "stop having the highest expected net benefit, if every other figure stays as first given?",
        _compute_break_even_cost,
        hint="Raise that package's cost until the diamond moves to another row.",
        solution="About 25. It leads by about 5 per household at a cost of 20, and each unit of "
        "cost takes one unit from that lead.",
        code='fit.compute_net_benefit(values, costs | {"E+FE": 25})',
        quantity="number",
        within=0.08,
    ),
    "discarded-correlation": Prediction(
        "Suppose that each outcome's results were used as if the outcomes were independent. "
        "What would change?",
        ["The expected net benefits", "Only their uncertainty", "Nothing"],
        "Only their uncertainty",
        "The mean of a sum is the sum of the means, whatever the correlation. Its spread is not: "
        "positively correlated errors add up, and independent ones partly cancel.",
    ),
    "population-evpi": Exercise(
        "The decision affects 20,000 households. With the values and costs as first given, and "
        "the correlation kept, what is the most that further research could be worth? Type "
        "digits only.",
        _compute_population_evpi,
        hint="The column evpi is per household.",
        solution="About 210,000: 20,000 times an EVPI of about 10.5. Discarding the correlation "
        "would have put it near 90,000, and might have cancelled a trial that was worth running.",
        code="20_000 * fit.compute_net_benefit(values, costs).evpi[0]",
        quantity="number",
        within=0.15,
    ),
}
