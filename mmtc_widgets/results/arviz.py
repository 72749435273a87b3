"""Conversion of a posterior to ArviZ data."""

from itertools import combinations
from typing import Any

import numpy as np
lazy import arviz

from mmtc_widgets.inference import Posterior
lazy from mmtc_widgets.analysis.model_fit.study_likelihood import compute_integrated_log_likelihood


def to_arviz(posterior: Posterior, *, log_likelihood: bool = True) -> Any:
    """Convert a posterior's chains to labelled ArviZ data.

    Parameters
    ----------
    posterior : Posterior
        The draws.
    log_likelihood : bool
        Add each study's log likelihood, with its baselines and random effects integrated out, so
        that `arviz.loo` leaves out one study at a time.

    Returns
    -------
    xarray.DataTree
        `d` is against the reference, and NaN where it is not estimable. Correlations have one
        entry for each pair of outcomes. The design's `slope`, `component` and `comparison` are as
        in `Fit.parameters`.
    """
    evidence, chains = posterior.evidence, posterior.chains
    outcomes, treatments = evidence.outcomes, evidence.treatments[1:]
    variables: dict[str, Any] = {
        name: chains[name] for name in ("sigma", "theta", "tau") if name in chains
    }
    variables["d"] = np.where(posterior.get_basis() == "none", np.nan, chains["d"])[:, :, 1:]
    for name in ("rho", "rho_within"):
        if name in chains:
            variables[name] = chains[name][:, :, *np.triu_indices(len(outcomes), 1)]
    contrasts = [f"{treatment}: {outcome}" for treatment in treatments for outcome in outcomes]
    coords = {
        "study": list(evidence.studies),
        "treatment": list(treatments),
        "outcome": list(outcomes),
        "outcome_pair": [f"{a}:{b}" for a, b in combinations(outcomes, 2)],
    }
    if "V" in chains and len(contrasts) > 1:  # `sigma` holds the diagonal
        variables["V"] = chains["V"][:, :, *np.triu_indices(len(contrasts), 1)]
        coords["contrast_pair"] = [f"{a}, {b}" for a, b in combinations(contrasts, 2)]
    dims = {
        "d": ["treatment", "outcome"],
        "sigma": ["treatment", "outcome"] if "V" in chains else ["outcome"],
        "rho": ["outcome_pair"],
        "rho_within": ["outcome_pair"],
        "V": ["contrast_pair"],
        "theta": [],
        "tau": [],
    }
    _add_design_variables(posterior, variables, coords, dims)
    if "reporting" in chains:
        names = np.array([*(f"intercept: {outcome}" for outcome in outcomes), "own", "other"])
        is_free = chains["reporting"].any((0, 1))
        variables["reporting"], dims["reporting"] = chains["reporting"][..., is_free], ["log_odds"]
        coords["log_odds"] = names[is_free].tolist()
    groups = {
        "posterior": {name: variables[name] for name in dims if name in variables},
        "sample_stats": {"diverging": chains["diverging"].astype(bool)},
    }
    if log_likelihood:
        by_study = compute_integrated_log_likelihood(posterior)
        groups["log_likelihood"] = {"results": by_study.reshape(*chains["d"].shape[:2], -1)}
    return arviz.from_dict(groups, coords=coords, dims=dims | {"results": ["study"]})


def _add_design_variables(
    posterior: Posterior,
    variables: dict[str, Any],
    coords: dict[str, list[str]],
    dims: dict[str, list[str]],
) -> None:
    """Add the coefficients that `d` does not hold, and the SDs of exchangeable slopes."""
    if posterior.model.has_basic_design:
        return
    design, shape = posterior.design, posterior.chains["coefficients"].shape
    estimate = posterior.estimate_contrasts(design.build_term_contrasts())
    values = np.where(estimate.is_estimable, estimate.draws, np.nan).reshape(shape)
    for kind in ("component", "comparison", "slope"):
        labels = {
            index: term.label
            if term.column is None
            else ", ".join(filter(None, (design.columns[term.column].label, term.label)))
            for index, term in enumerate(design.terms)
            if term.kind == kind
        }
        if labels:
            variables[kind] = values[:, :, list(labels)]
            coords[f"{kind}_name"], dims[kind] = list(labels.values()), [f"{kind}_name", "outcome"]
    if "slope_sd" in posterior.chains:
        scales = np.array([column.scale for column in design.columns])
        variables["slope_sd"] = posterior.chains["slope_sd"] / scales
        coords["covariate"] = [column.label for column in design.columns]
        dims["slope_sd"] = ["covariate", "outcome"]
