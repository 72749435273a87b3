"""The graph of comparisons with each study's baseline, whose cycles are the network's loops."""

from collections import defaultdict
from itertools import combinations

import numpy as np
lazy import networkx as nx
lazy from scipy import optimize, sparse

from mmtc_widgets.analysis.gls import Design, get_study_designs
from mmtc_widgets.array_types import Indices
from mmtc_widgets.network.evidence import Evidence

type Edge = tuple[int, int]
"""Two treatments, as ascending indices."""

_SOLVER_NODE_LIMIT = 200  # bounds the time; the best solution so far is then used


def build_baseline_graph(evidence: Evidence, outcome: int) -> tuple[Indices, nx.Graph[int]]:
    """Choose each study's baseline so that the comparisons with baselines form the fewest loops.

    A multi-arm study is consistent with itself, yet some choices of its baseline create a loop
    that others do not.

    Parameters
    ----------
    evidence : Evidence
        The rows.
    outcome : int
        The outcome.

    Returns
    -------
    baselines : ndarray of int, shape (study,)
        The baseline treatment of each study that reports the outcome.
    graph : Graph
        Each edge has the total `precision` of the studies that compare its two treatments.
    """
    rows = evidence.outcome == outcome
    variance = np.zeros((len(evidence.studies), len(evidence.treatments)))
    variance[evidence.study[rows], evidence.treatment[rows]] = evidence.variance[rows]
    designs = get_study_designs(evidence, outcome)
    precision: dict[Edge, float] = defaultdict(float)
    for study, design in designs.items():
        for first, second in combinations(design, 2):
            precision[first, second] += 1 / (variance[study, first] + variance[study, second])
    baseline_by_design = _choose_baselines(sorted(set(designs.values())), precision)
    baselines = np.zeros(len(evidence.studies), dtype=np.int64)
    graph: nx.Graph[int] = nx.Graph()
    for study, design in designs.items():
        baselines[study] = baseline_by_design[design]
        for edge in _list_baseline_edges(design, baseline_by_design[design]):
            graph.add_edge(*edge, precision=precision[edge])
    return baselines, graph


def _list_baseline_edges(design: Design, baseline: int) -> list[Edge]:
    return [(min(baseline, arm), max(baseline, arm)) for arm in design if arm != baseline]


def _choose_baselines(designs: list[Design], precision: dict[Edge, float]) -> dict[Design, int]:
    """Choose a baseline per design so that the fewest distinct edges are used."""
    required_edges = {(design[0], design[1]) for design in designs if len(design) == 2}
    preference: dict[int, float] = defaultdict(float)
    for edge, value in precision.items():
        for treatment in edge:
            preference[treatment] += value
    # Ties go to the reference, as in Liu, then to the most precisely studied treatment.
    preference[0] = 2 * max(preference.values(), default=0)
    baselines, candidates = {}, []
    for design in designs:
        covered = [t for t in design if required_edges.issuperset(_list_baseline_edges(design, t))]
        if covered:
            baselines[design] = max(covered, key=preference.__getitem__)
        else:
            candidates += [(design, treatment) for treatment in design]
    if candidates:
        baselines |= _solve_edge_cover(candidates, required_edges, preference)
    return baselines


def _solve_edge_cover(
    candidates: list[tuple[Design, int]], required_edges: set[Edge], preference: dict[int, float]
) -> dict[Design, int]:
    """Solve the integer program with one variable per (design, baseline), then one per edge."""
    edges_by_candidate = [_list_baseline_edges(*candidate) for candidate in candidates]
    edges = sorted({edge for each in edges_by_candidate for edge in each} - required_edges)
    edge_columns = {edge: len(candidates) + index for index, edge in enumerate(edges)}
    design_rows = {design: row for row, design in enumerate(dict(candidates))}
    variable_count = len(candidates) + len(edges)
    one_per_design = sparse.dok_array((len(design_rows), variable_count))
    for column, (design, _) in enumerate(candidates):
        one_per_design[design_rows[design], column] = 1
    implications = [
        (column, edge_columns[edge])
        for column, each in enumerate(edges_by_candidate)
        for edge in each
        if edge in edge_columns
    ]
    edge_is_used = sparse.dok_array((len(implications), variable_count))
    for row, (candidate_column, edge_column) in enumerate(implications):
        edge_is_used[row, candidate_column], edge_is_used[row, edge_column] = -1, 1
    # The preferences sum to less than one edge's cost, so they only break ties.
    preferences = np.array([preference[baseline] for _, baseline in candidates])
    tie_costs = -preferences / (2 * preferences.max() * len(design_rows))
    solution = optimize.milp(
        np.concatenate([tie_costs, np.ones(len(edges))]),
        constraints=[
            optimize.LinearConstraint(one_per_design, 1, 1),
            optimize.LinearConstraint(edge_is_used, 0),
        ],
        integrality=np.ones(variable_count),
        bounds=optimize.Bounds(0, 1),
        options={"mip_rel_gap": 0, "node_limit": _SOLVER_NODE_LIMIT},
    )
    is_chosen = solution.x[: len(candidates)].round().astype(bool)
    return dict(each for each, chosen in zip(candidates, is_chosen, strict=True) if chosen)
