"""The evidence that each effect rests on, and the treatments that can be compared."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from mmtc_widgets.array_types import Floats
from mmtc_widgets.network.evidence import Evidence
lazy from mmtc_widgets.inference.posterior import Posterior

IMAGINED_SUFFIX = " (imagined)"

# Far above the rounding error of a pseudo-inverse, and far below any study's share of an effect.
_ZERO_TOLERANCE = 1e-9


def label_basis(posterior: Posterior, comparator: int) -> NDArray[np.str_]:
    """Return each effect's basis, with " (imagined)" appended where it rests on an imagined trial.

    An effect rests on every study on a path between its two treatments. A borrowed effect rests on
    all of the studies. So does any effect on an outcome whose slopes or components they share.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    comparator : int
        The comparator's index among the treatments.

    Returns
    -------
    ndarray of str, shape (treatment, outcome)
    """
    basis, evidence = posterior.get_basis(comparator), posterior.evidence
    imagined = frozenset(posterior.network.imagined).intersection(evidence.studies)
    if not imagined:
        return basis
    potentials = _compute_potentials(evidence, imagined)
    is_on_path = (abs(potentials - potentials[:, [comparator]]) > _ZERO_TOLERANCE).any(axis=0)
    if posterior.model.covariates or posterior.model.effects == "additive":
        is_imagined_row = np.isin(evidence.studies, list(imagined))[evidence.study]
        is_on_path[:, evidence.outcome[is_imagined_row]] = True
    is_marked = (is_on_path | (basis == "borrowed")) & (basis != "none")
    return np.where(is_marked, np.strings.add(basis, IMAGINED_SUFFIX), basis)


@lru_cache(maxsize=8)
def _compute_potentials(evidence: Evidence, studies: frozenset[str]) -> Floats:
    """Return the graph Laplacian's solution for each contrast of `studies`.

    The shape is (contrast, treatment, outcome). A contrast lies on a path between two treatments
    exactly where their potentials differ. The weights are random, so that no symmetry of the
    network makes two potentials equal by coincidence.
    """
    treatment_count, outcome_count = len(evidence.treatments), len(evidence.outcomes)
    weights = np.zeros((outcome_count, len(evidence.studies), treatment_count))
    row_weights = np.random.default_rng(0).uniform(1, 2, len(evidence.study))
    weights[evidence.outcome, evidence.study, evidence.treatment] = row_weights
    shares = weights / np.maximum(weights.sum(axis=2, keepdims=True), 1)
    laplacian = weights.sum(axis=1)[..., None] * np.eye(treatment_count)
    laplacian -= weights.swapaxes(1, 2) @ shares
    inverse = np.linalg.pinv(laplacian, _ZERO_TOLERANCE, hermitian=True)
    is_arm = weights[:, [name in studies for name in evidence.studies]] > 0
    outcome, study, arm = np.nonzero(is_arm)
    first_arm = is_arm.argmax(axis=2)[outcome, study]
    potentials = np.zeros((len(arm), treatment_count, outcome_count))
    potentials[np.arange(len(arm)), :, outcome] = (
        inverse[outcome, arm] - inverse[outcome, first_arm]
    )
    return potentials


def get_bounded_mask(posterior: Posterior, comparator: int) -> NDArray[np.bool_]:
    """Return whether each effect is estimable, and bounded on both sides by the data.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    comparator : int
        The comparator's index among the treatments. Its own row is false.

    Returns
    -------
    ndarray of bool, shape (treatment, outcome)
    """
    is_estimable = posterior.get_basis(comparator) != "none"
    return np.asarray(is_estimable & ~posterior.get_unbounded_mask(comparator))


def find_comparable_treatments(posterior: Posterior, outcomes: Sequence[int]) -> list[int]:
    """Return the indices of treatments whose differences are bounded on all of `outcomes`.

    This is the set that holds the reference if it has two members or more, and otherwise the
    largest such set. It is empty if no two treatments can be compared.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    outcomes : sequence of int
        The outcomes' indices.
    """
    largest: list[int] = []
    visited: set[int] = set()
    for treatment in range(len(posterior.evidence.treatments)):
        if treatment in visited:
            continue
        is_member = get_bounded_mask(posterior, treatment)[:, list(outcomes)].all(axis=1)
        is_member[treatment] = True
        members = np.flatnonzero(is_member).tolist()
        visited.update(members)
        if len(members) > max(len(largest), 1):
            largest = members
            if treatment == 0:
                break
    return largest
