"""The table of a posterior's parameters."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from mmtc_widgets.array_types import Array, Booleans, Floats
from mmtc_widgets.inference.diagnostics import compute_ess_and_r_hat
from mmtc_widgets.model.design import LinearDesign
from mmtc_widgets.model.row_space import find_estimable


class _Parameter(NamedTuple):
    chains: Floats  # [chain, draw]
    parameter: str
    outcome: str = ""
    treatment: str = ""
    covariate: str = ""


def summarize_parameters(
    chains: Mapping[str, Array], design: LinearDesign, is_estimable: Booleans
) -> pd.DataFrame:
    """Return each parameter's summary and diagnostics. Slopes are per unit of their covariate.

    Parameters
    ----------
    chains
        Draws [chain, draw, ...] by name, as in `Posterior.chains`.
    design
        The fit's design. Coefficients that it cannot estimate are left out.
    is_estimable
        [treatment, outcome] the effects `d` to include.
    """
    outcomes, treatments = design.evidence.outcomes, design.evidence.treatments
    rows = [
        _Parameter(chains["d"][:, :, k, m], "d", outcomes[m], treatments[k])
        for m, k in zip(*np.nonzero(is_estimable.T), strict=True)
    ]
    rows += [*_list_coefficients(chains, design), *_list_hyperparameters(chains, design)]
    values = np.zeros((*chains["d"].shape[:2], len(rows)))
    for index, row in enumerate(rows):
        values[..., index] = row.chains
    flat = np.concatenate(list(values))
    lower, median, upper = np.quantile(flat, [0.025, 0.5, 0.975], axis=0)
    ess, r_hat = compute_ess_and_r_hat(values)
    labels = pd.DataFrame([row[1:] for row in rows], columns=_Parameter._fields[1:])
    return labels.drop(columns=[] if design.columns else ["covariate"]).assign(
        mean=flat.mean(0),
        sd=flat.std(0, ddof=1),
        lower=lower,
        median=median,
        upper=upper,
        ess=ess,
        r_hat=r_hat,
    )


def _list_coefficients(chains: Mapping[str, Array], design: LinearDesign) -> Iterator[_Parameter]:
    """Yield the estimable coefficients other than the treatments' effects."""
    if design.model.has_basic_design:
        return
    contrasts = design.build_term_contrasts()
    for m, index in zip(*np.nonzero(find_estimable(design, contrasts).T), strict=True):
        term = design.terms[index]
        if term.kind != "treatment":
            values = chains["coefficients"][:, :, index, m] * contrasts[index, m, index]
            column = "" if term.column is None else design.columns[term.column].label
            yield _Parameter(values, term.kind, design.evidence.outcomes[m], term.label, column)


def _list_hyperparameters(
    chains: Mapping[str, Array], design: LinearDesign
) -> Iterator[_Parameter]:
    outcomes, treatments = design.evidence.outcomes, design.evidence.treatments
    for m, outcome in enumerate(outcomes):
        for index, column in enumerate(design.columns if "slope_sd" in chains else ()):
            values = chains["slope_sd"][:, :, index, m] / column.scale[m]
            yield _Parameter(values, "slope_sd", outcome, covariate=column.label)
    for m, outcome in enumerate(outcomes):
        if "V" in chains:
            for k, treatment in enumerate(treatments[1:]):
                yield _Parameter(chains["sigma"][:, :, k, m], "sigma", outcome, treatment)
        elif "sigma" in chains:
            yield _Parameter(chains["sigma"][:, :, m], "sigma", outcome)
    for name in ("rho", "rho_within"):
        for (i, first), (j, second) in combinations(enumerate(outcomes), 2):
            if name in chains:
                yield _Parameter(chains[name][:, :, i, j], name, f"{first}:{second}")
    for name in ("tau", "theta"):
        if name in chains:
            yield _Parameter(chains[name], name)
    if "reporting" in chains:
        labels = [("reporting_intercept", outcome) for outcome in outcomes]
        labels += [("reporting_own", ""), ("reporting_other", "")]
        for index, (name, outcome) in enumerate(labels):
            if (values := chains["reporting"][:, :, index]).any():  # 0 if the model lacks it
                yield _Parameter(values, name, outcome)
