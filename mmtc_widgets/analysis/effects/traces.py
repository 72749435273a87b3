"""Draws in the order in which the chains made them."""

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.summary import get_name_index
from mmtc_widgets.array_types import Floats
lazy from mmtc_widgets.inference.posterior import Posterior

FIXED_RANGE = 1e-9
"""A parameter whose draws span less than this is fixed by the model."""


def tabulate_draws(posterior: Posterior, values: pd.DataFrame) -> pd.DataFrame:
    """Return `values` after the columns `chain` and `draw`.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    values : DataFrame
        One row per draw, with the chains joined as in `Posterior.draws`.
    """
    chain, draw = np.indices(posterior.chains["d"].shape[:2]).reshape(2, -1)
    return pd.concat([pd.DataFrame({"chain": chain, "draw": draw}), values], axis=1)


def select_traces(
    posterior: Posterior, treatment: str, outcome: str
) -> dict[str, tuple[str, Floats]]:
    """Select one effect's draws, and those of the estimated parameters that bear on it.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    treatment : str
        A treatment other than the reference.
    outcome : str
        The outcome. Correlations are with the next outcome.

    Returns
    -------
    dict
        By label, the parameter's name and its draws of shape (draw,).
    """
    evidence, chains = posterior.evidence, posterior.chains
    kind = "treatment other than the reference"
    treatment_index = get_name_index(treatment, evidence.treatments[1:], kind) + 1
    outcome_index = get_name_index(outcome, evidence.outcomes, "outcome")
    next_index = (outcome_index + 1) % len(evidence.outcomes)
    traces = {}
    if posterior.get_basis()[treatment_index, outcome_index] != "none":
        effect = posterior.draws("d")[:, treatment_index, outcome_index]
        traces[f"Effect of {treatment}"] = "d", effect
    design = posterior.design
    for index, column in enumerate(design.columns):
        slope = posterior.estimate_contrasts(design.build_slope_contrasts(index)[treatment_index])
        if slope.is_estimable[outcome_index]:
            traces[f"Slope on {column.label}"] = "slope", slope.draws[:, outcome_index]
    if "sigma" in chains:
        sigma = posterior.draws("sigma")[..., outcome_index]
        traces["Between-study SD"] = (
            "sigma",
            sigma if sigma.ndim == 1 else sigma[:, treatment_index - 1],
        )
    for name, prefix in (("rho", "Between-study"), ("rho_within", "Within-study")):
        if name in chains:
            label = f"{prefix} correlation with {evidence.outcomes[next_index]}"
            traces[label] = name, posterior.draws(name)[:, outcome_index, next_index]
    for name, label in (("theta", "Copula's theta"), ("tau", "SD across outcomes")):
        if name in chains:
            draws = posterior.draws(name)
            traces[label] = name, draws.reshape(len(draws), -1)[:, 0]
    return {
        label: (name, draws)
        for label, (name, draws) in traces.items()
        if np.ptp(draws) > FIXED_RANGE
    }
