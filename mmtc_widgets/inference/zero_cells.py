"""Directions in which arms with 0% or 100% events leave the likelihood unbounded on one side."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
lazy from scipy import optimize, sparse
lazy from scipy.sparse import coo_array, csgraph

from mmtc_widgets.array_types import Booleans, Floats, Indices
from mmtc_widgets.model import Model
from mmtc_widgets.model.design import LinearDesign
from mmtc_widgets.model.margins import build_margins
from mmtc_widgets.model.row_space import RowSpace, build_contrast_matrix, compute_row_space
from mmtc_widgets.network.evidence import Evidence

_DIRECTION_DECIMALS = 7  # a direction's further digits are rounding error


class UnboundedDirections(NamedTuple):
    """Rows whose linear predictors can diverge without lowering the likelihood."""

    side: Indices  # [row] −1 with no events, +1 with only events, else 0
    group: Indices  # [row] equal for rows that diverge together; −1 if the row is bounded
    is_whole_study: Booleans  # [row] its study's baseline diverges, not a treatment's effect
    is_uninformative: Booleans  # [row] every row of its outcome has the same nonzero side
    component: Indices  # [treatment, outcome] equal where the data bound the difference


@lru_cache(maxsize=8)
def find_unbounded_directions(evidence: Evidence) -> UnboundedDirections:
    """Find the directions in which the likelihood never decreases.

    A row with no events bounds its treatment's effect from above, relative to its study's
    baseline; a row with only events, from below; any other row, on both sides. Differences are
    bounded exactly within the strongly connected components of that partial order.

    Parameters
    ----------
    evidence
        The rows of a fit.
    """
    outcome_count, row_count = len(evidence.outcomes), len(evidence.study)
    side = build_margins(evidence, Model()).get_boundary_side().astype(np.int64)
    effect_count = len(evidence.treatments) * outcome_count
    if not side.any():
        all_false = np.zeros(row_count, bool)
        component = np.zeros(effect_count, int).reshape(-1, outcome_count)
        return UnboundedDirections(side, side - 1, all_false, all_false, component)

    treatment = evidence.treatment * outcome_count + evidence.outcome
    study = effect_count + evidence.study * outcome_count + evidence.outcome
    node_count = effect_count + len(evidence.studies) * outcome_count
    sources = np.concatenate([treatment[side <= 0], study[side >= 0]])
    targets = np.concatenate([study[side <= 0], treatment[side >= 0]])
    graph = coo_array((np.ones(len(sources)), (sources, targets)), (node_count, node_count))
    label = csgraph.connected_components(graph, connection="strong")[1].astype(np.int64)
    is_whole_study = np.bincount(label)[label[study]] == 1
    # One key for each distinct (study component, treatment component, side).
    key = label[study] * (node_count + 1) + np.where(is_whole_study, node_count, label[treatment])
    key = key * 3 + side + 1
    is_one_sided = np.abs(np.bincount(evidence.outcome, side)) == np.bincount(evidence.outcome)
    is_uninformative = is_one_sided[evidence.outcome]
    group = np.where((label[study] != label[treatment]) & ~is_uninformative, key, -1)
    component = label[:effect_count].reshape(-1, outcome_count)
    return UnboundedDirections(side, group, is_whole_study, is_uninformative, component)


class AnchorGroups(NamedTuple):
    """Rows that diverge together under a design, each group of which gets an anchor."""

    group: Indices  # [row] −1 for a row in no group
    is_whole_study: Booleans  # as in `UnboundedDirections`
    # [row] a reference arm that only the other arms bound, through a slope on baseline risk. They
    # do not if that slope is −1.
    is_open_baseline: Booleans


@lru_cache(maxsize=8)
def find_diverging_rows(design: LinearDesign) -> Booleans:
    """Return [row]: True where the linear predictor can diverge without lowering the likelihood.

    Parameters
    ----------
    design
        The design of a fit.
    """
    evidence, directions = design.evidence, find_unbounded_directions(design.evidence)
    if design.model.has_basic_design or not directions.side.any():
        return (directions.group >= 0) | directions.is_uninformative
    side, group = directions.side, evidence.study * len(evidence.outcomes) + evidence.outcome
    is_diverging = (abs(np.bincount(group, side)) == np.bincount(group))[group]
    rows = np.flatnonzero((side != 0) & ~is_diverging)
    # Each of these rows can move along the coefficients that the interior rows leave free, and
    # with its baseline if its study has no interior row.
    has_interior = np.bincount(group, side == 0)[group[rows]] > 0
    by_baseline = (group[rows, None] == np.unique(group[rows[~has_interior]])) * 1.0
    movements = np.c_[_project_rows(design, side == 0)[rows], by_baseline] * side[rows, None]
    rows, movements = rows[movements.any(1)], movements[movements.any(1)]
    if len(rows):
        # Maximise Σ t subject to movements · x ≥ t and 0 ≤ t ≤ 1: t is 1 where a row can diverge.
        free_count = movements.shape[1]
        solution = optimize.linprog(
            np.r_[np.zeros(free_count), -np.ones(len(rows))],
            sparse.hstack([sparse.csr_array(-movements), sparse.eye_array(len(rows))]),
            np.zeros(len(rows)),
            bounds=[(None, None)] * free_count + [(0, 1)] * len(rows),
        )
        is_diverging[rows] = solution.x[free_count:].round() == 1
    return np.asarray(is_diverging)


def _project_rows(design: LinearDesign, is_fixed: Booleans) -> Floats:
    """Return [row, direction]: each row's change along the directions that keep some rows fixed."""
    basis = compute_row_space(design, is_fixed).flat_null_basis
    return np.asarray(build_contrast_matrix(design, is_fixed) @ basis).round(_DIRECTION_DECIMALS)


@lru_cache(maxsize=8)
def compute_bounded_space(design: LinearDesign) -> RowSpace:
    """Return the contrasts that the likelihood bounds on both sides.

    Parameters
    ----------
    design
        The design of a fit.
    """
    return compute_row_space(design, ~find_diverging_rows(design))


@lru_cache(maxsize=8)
def label_anchor_groups(design: LinearDesign) -> AnchorGroups:
    """Group the rows that diverge together.

    Parameters
    ----------
    design
        The design of a fit. Under exchangeable effects only baselines can diverge.
    """
    evidence, directions = design.evidence, find_unbounded_directions(design.evidence)
    group, is_whole_study = directions.group, directions.is_whole_study
    if not design.model.has_basic_design and directions.side.any():
        is_diverging = find_diverging_rows(design)
        study = evidence.study * len(evidence.outcomes) + evidence.outcome
        is_whole_study = np.bincount(study, ~is_diverging)[study] == 0
        movements = _project_rows(design, ~is_diverging) * ~is_whole_study[:, None]
        norms = np.linalg.norm(movements, axis=1, keepdims=True)
        movements = (movements / np.where(norms > 0, norms, 1)).round(_DIRECTION_DECIMALS // 2)
        keys = np.c_[np.where(is_whole_study, study, -1), directions.side, movements]
        labels = np.unique(keys, axis=0, return_inverse=True)[1]
        group = np.where(is_diverging & ~directions.is_uninformative, labels, -1)
    if design.model.effects == "exchangeable":
        group = np.where(is_whole_study, group, -1)
    is_open_baseline = (directions.side != 0) & (evidence.treatment == 0) & (group < 0)
    is_open_baseline &= ~directions.is_uninformative & design.model.has_baseline_risk
    group = np.where(is_open_baseline, group.max(initial=0) + 1 + np.arange(len(group)), group)
    return AnchorGroups(group, is_whole_study, is_open_baseline)
