"""Graph queries: which treatments the evidence connects, and how."""

from functools import lru_cache
from itertools import combinations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mmtc_widgets.network.evidence import Evidence


def compute_incidence(evidence: Evidence) -> NDArray[np.bool_]:
    """Find which arms report which outcomes.

    Parameters
    ----------
    evidence : Evidence
        The switched-on results.

    Returns
    -------
    ndarray of bool, shape (outcome, study, treatment)
    """
    shape = len(evidence.outcomes), len(evidence.studies), len(evidence.treatments)
    reported = np.zeros(shape, bool)
    reported[evidence.outcome, evidence.study, evidence.treatment] = True
    return reported


def _count_shared_studies(reported: NDArray[np.bool_]) -> NDArray[np.float32]:
    arms = reported.astype(np.float32)
    return np.asarray(arms.swapaxes(-1, -2) @ arms)


@lru_cache(maxsize=4)
def count_direct_studies(evidence: Evidence) -> NDArray[np.float32]:
    """Count the studies that hold each pair of treatments.

    Parameters
    ----------
    evidence : Evidence
        The switched-on results.

    Returns
    -------
    ndarray, shape (outcome, treatment, treatment)
    """
    return _count_shared_studies(compute_incidence(evidence))


def _find_reachable(adjacency: NDArray[np.bool_], sources: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Extend masks (..., source, treatment) along edges (..., treatment, treatment).

    Matrix products are much faster at this size than building a graph object.
    """
    edges, reached = adjacency.astype(np.float32), sources
    while ((extended := reached | (reached @ edges > 0)) != reached).any():
        reached = extended
    return np.asarray(extended)


def find_indirect_paths(
    evidence: Evidence, comparator: int, *, excludes_other_outcomes: bool = False
) -> NDArray[np.bool_]:
    """Find the treatments that stay connected to a comparator without the studies that hold both.

    Parameters
    ----------
    evidence : Evidence
        The switched-on results.
    comparator : int
        An index into `evidence.treatments`.
    excludes_other_outcomes : bool
        Whether a study is also removed if it holds both treatments only on another outcome.

    Returns
    -------
    ndarray of bool, shape (treatment, outcome)
    """
    studies = np.unique(evidence.study[evidence.treatment == comparator])
    incidence = compute_incidence(evidence)[:, studies]
    source = np.arange(len(evidence.treatments))[None] == comparator
    columns = []
    for reported, study_counts in zip(incidence, count_direct_studies(evidence), strict=True):
        has_path = _find_reachable(study_counts > 0, source)[0]
        arms = incidence.any(0) if excludes_other_outcomes else reported
        holds_both = arms & arms[:, [comparator]]
        if len(direct := np.flatnonzero(holds_both.any(0))):
            removed = [_count_shared_studies(reported[holds_both[:, each]]) for each in direct]
            reached = _find_reachable(study_counts > np.array(removed), source)
            has_path[direct] = reached[np.arange(len(direct)), 0, direct]
        columns.append(has_path)
    return np.array(columns).T


def label_components(evidence: Evidence) -> NDArray[np.int64]:
    """Label the connected components of each outcome's graph.

    Parameters
    ----------
    evidence : Evidence
        The switched-on results.

    Returns
    -------
    ndarray of int, shape (treatment, outcome)
        The lowest treatment index in each treatment's component.
    """
    if not evidence.treatments:
        return np.zeros((0, len(evidence.outcomes)), np.int64)
    sources = np.eye(len(evidence.treatments), dtype=bool)
    reached = _find_reachable(count_direct_studies(evidence) > 0, sources)
    labels: NDArray[np.int64] = reached.argmax(-1).T
    return labels


def classify_evidence(evidence: Evidence, comparator: int = 0) -> NDArray[np.str_]:
    """Classify the evidence for each effect against a comparator.

    Parameters
    ----------
    evidence : Evidence
        The switched-on results.
    comparator : int
        An index into `evidence.treatments`.

    Returns
    -------
    ndarray of str, shape (treatment, outcome)
        "direct", "indirect", "mixed" or "none"; the comparator's own row is "none". "mixed" needs
        a path through studies that do not hold both treatments, since a multi-arm study's own
        loop adds no independent evidence.
    """
    classes = np.full((len(evidence.treatments), len(evidence.outcomes)), "none", dtype="<U8")
    if not classes.size:
        return classes
    has_path = find_indirect_paths(evidence, comparator)
    is_direct = count_direct_studies(evidence)[:, comparator].T > 0
    classes[has_path], classes[is_direct] = "indirect", "direct"
    classes[has_path & is_direct] = "mixed"
    classes[comparator] = "none"
    return classes


def list_comparisons(evidence: Evidence) -> pd.DataFrame:
    """List every pair of arms of every study and outcome.

    Parameters
    ----------
    evidence : Evidence
        The switched-on results.

    Returns
    -------
    DataFrame
        Columns `outcome`, `study`, `first`, `second`, and `arms`, the study's number of arms.
    """
    groups: dict[tuple[int, int], list[str]] = {}
    for outcome, study, treatment in zip(
        evidence.outcome.tolist(), evidence.study.tolist(), evidence.treatment.tolist(), strict=True
    ):
        groups.setdefault((outcome, study), []).append(evidence.treatments[treatment])
    rows = [
        (evidence.outcomes[outcome], evidence.studies[study], first, second, len(arms))
        for (outcome, study), arms in sorted(groups.items())
        for first, second in combinations(arms, 2)
    ]
    return pd.DataFrame(rows, columns=["outcome", "study", "first", "second", "arms"])
