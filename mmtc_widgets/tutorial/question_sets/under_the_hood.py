"""The questions of tutorial 8."""

from typing import Any

from mmtc_widgets.tutorial.questions import Exercise, Prediction


def _compute_mean_step_count(plain: Any) -> float:
    return float(plain.get_extra_fields()["num_steps"].mean())


QUESTIONS = {
    "leapfrog-steps": Exercise(
        "How many leapfrog steps did the plain sampler take for each draw, on average?",
        _compute_mean_step_count,
        hint='`plain.get_extra_fields()["num_steps"]` holds the number for each draw.',
        solution="Sixty or more, where `mw.fit` takes fewer than ten: see `fast.diagnostics`.",
        code='plain.get_extra_fields()["num_steps"].mean()',
        quantity="number",
    ),
    "sceptical-prior": Prediction(
        "The SD for pcc_number is now about 1. Under an exponential prior with mean 0.2, it "
        "will be…",
        ["about 0.2", "between 0.2 and 1", "unchanged"],
        "between 0.2 and 1",
        "The trials of that outcome plainly disagree, so the data pull it far into the "
        "prior's tail.",
    ),
}
