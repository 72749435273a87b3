"""The evidence behind each effect. Results are cached, since each batch of draws needs them."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from mmtc_widgets.array_types import Booleans, Floats
from mmtc_widgets.inference.zero_cells import compute_bounded_space, find_unbounded_directions
from mmtc_widgets.model.design import CovariateValues, LinearDesign
from mmtc_widgets.model.evidence import find_direct_rows
from mmtc_widgets.model.row_space import find_estimable
from mmtc_widgets.network import graph


def find_unbounded(design: LinearDesign, contrasts: Floats) -> Booleans:
    """Return [..., outcome]: True for estimable contrasts that only the prior bounds.

    Parameters
    ----------
    design, contrasts
        As in `find_estimable`.
    """
    return find_estimable(design, contrasts) & ~compute_bounded_space(design).contains(contrasts)


def classify_basis(
    design: LinearDesign, comparator: int, values: CovariateValues | None = None
) -> NDArray[np.str_]:
    """Return [treatment, outcome] of "direct", "indirect", "mixed", "borrowed" or "none".

    Parameters
    ----------
    design
        The design of a fit.
    comparator
        Index of the treatment that effects are measured against.
    values
        The covariates' values. By default, their means.
    """
    basis = _classify_sources(design, comparator).copy()
    if _follows_graph(design):
        return basis
    basis[basis == "none"] = "borrowed" if design.model.effects == "exchangeable" else "indirect"
    basis[~find_estimable(design, design.build_effect_contrasts(comparator, values))] = "none"
    basis[comparator] = "none"
    return basis


def find_unbounded_effects(
    design: LinearDesign, comparator: int, values: CovariateValues | None = None
) -> Booleans:
    """Return [treatment, outcome]: True for estimable effects that only the prior bounds.

    Parameters
    ----------
    design, comparator, values
        As in `classify_basis`.
    """
    if not _follows_graph(design):
        return find_unbounded(design, design.build_effect_contrasts(comparator, values))
    labels = find_unbounded_directions(design.evidence).component
    return np.asarray(
        (labels != labels[comparator]) & (classify_basis(design, comparator) != "none")
    )


def _follows_graph(design: LinearDesign) -> bool:
    """Return whether the row space is that of the graph's paths, which are quicker to find."""
    return design.model.has_basic_design and design.model.effects != "exchangeable"


@lru_cache(maxsize=128)
def _classify_sources(design: LinearDesign, comparator: int) -> NDArray[np.str_]:
    """Return the basis that each effect has if it is estimable; "none" where there is no path."""
    evidence = design.evidence
    basis = graph.classify_evidence(evidence, comparator)
    if design.model.effects == "unrelated":
        basis[:] = "direct"
    elif design.model.effects == "additive":  # other packages can add to a direct comparison
        contrasts = design.build_effect_contrasts(comparator)
        for treatment in np.flatnonzero((basis == "direct").any(1)):
            other_rows = ~find_direct_rows(evidence, int(treatment), comparator)
            is_indirect = find_estimable(design, contrasts[treatment], other_rows)
            basis[treatment, is_indirect & (basis[treatment] == "direct")] = "mixed"
    return basis
