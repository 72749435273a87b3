"""Tests of a whole network's consistency: Liu's MICM and OICM, and design by treatment.

Both use the normal approximation to each study, with the fit's correlations. Each estimates the
between-study SDs again under its own model. The slopes of a regression stay in every model.
"""

import numpy as np
import pandas as pd
lazy import networkx as nx
lazy from scipy import linalg, sparse

from mmtc_widgets.analysis.consistency.heterogeneity import GlsInputs
from mmtc_widgets.analysis.consistency.loops import build_baseline_graph
from mmtc_widgets.analysis.gls import (
    ChiSquareTest,
    CovarianceComponents,
    build_indicator_design,
    build_weight_matrix,
    drop_empty_columns,
    fit_gls,
    get_study_designs,
    run_wald_test,
)
from mmtc_widgets.array_types import Floats, Indices

JOINT_TEST_LABEL = "All outcomes"
_RANK_TOLERANCE = 1e-8  # of the share of a loop term's information that the slopes leave


def estimate_loop_terms(inputs: GlsInputs) -> tuple[pd.DataFrame, Floats]:
    """Estimate Liu's inconsistency terms ω, one per loop and outcome.

    The terms depend on the spanning tree; a test of all of them together does not.

    Parameters
    ----------
    inputs : GlsInputs
        The data and the covariance assumptions.

    Returns
    -------
    terms : DataFrame
        `omega` is the direct estimate of `treatment` against `comparator` on `outcome`, less the
        estimate along the path `through`. `sd` is its standard error.
    covariance : ndarray, shape (term, term)
    """
    evidence = inputs.evidence
    names, labels, columns = evidence.treatments, [], []
    for outcome, outcome_name in enumerate(evidence.outcomes):
        baselines, graph = build_baseline_graph(evidence, outcome)
        tree = nx.maximum_spanning_tree(graph, weight="precision")
        row_baseline = np.where(evidence.outcome == outcome, baselines[evidence.study], -1)
        closing_edges = sorted(sorted(edge) for edge in graph.edges if not tree.has_edge(*edge))
        for comparator, treatment in closing_edges:
            is_forward = (row_baseline == comparator) & (evidence.treatment == treatment)
            is_backward = (row_baseline == treatment) & (evidence.treatment == comparator)
            columns.append(sparse.csr_array((is_forward.astype(float) - is_backward)[:, None]))
            path = nx.shortest_path(tree, comparator, treatment)[1:-1]
            through = " → ".join(names[each] for each in path)
            labels.append((outcome_name, names[treatment], names[comparator], through))
    null_design = inputs.consistency_design.build_matrix()
    if labels and inputs.model.covariates:
        kept = _select_identified_columns(inputs, null_design, sparse.hstack(columns, format="csr"))
        labels, columns = [labels[i] for i in kept], [columns[i] for i in kept]
    terms = pd.DataFrame(labels, columns=["outcome", "treatment", "comparator", "through"])
    if not labels:
        return terms.assign(omega=np.nan, sd=np.nan), np.empty((0, 0))
    design = sparse.hstack([*columns, null_design], format="csr")
    weight = build_weight_matrix(evidence, inputs.estimate_components(design))
    fit = fit_gls(design, weight, evidence.y)
    omega, covariance = fit.estimate[: len(terms)], fit.covariance[: len(terms), : len(terms)]
    return terms.assign(omega=omega, sd=np.sqrt(covariance.diagonal())), covariance


def _select_identified_columns(
    inputs: GlsInputs, null_design: sparse.csr_array, columns: sparse.csr_array
) -> list[int]:
    """Return the indices of a largest set of columns that each add to the rank of a design."""
    weight = build_weight_matrix(inputs.evidence, inputs.components)
    information, cross = ((each.T @ weight @ columns).toarray() for each in (columns, null_design))
    scale = np.sqrt(information.diagonal())
    information -= cross.T @ fit_gls(null_design, weight, inputs.evidence.y).covariance @ cross
    factor, pivots = linalg.qr(information / np.outer(scale, scale), mode="r", pivoting=True)
    return sorted(pivots[abs(factor.diagonal()) > _RANK_TOLERANCE].tolist())


def run_micm_tests(inputs: GlsInputs) -> pd.DataFrame:
    """Test the loop terms of all outcomes (MICM), then those of each outcome (OICM).

    Parameters
    ----------
    inputs : GlsInputs
        The data and the covariance assumptions.

    Returns
    -------
    DataFrame
        `test`, `outcome`, `statistic`, `df` and `p`. With no term, `df` is 0 and the rest is NaN.
    """
    terms, covariance = estimate_loop_terms(inputs)
    omega = terms["omega"].to_numpy()
    groups = [("MICM", JOINT_TEST_LABEL, np.ones(len(terms), dtype=bool))]
    groups += [
        ("OICM", outcome, (terms["outcome"] == outcome).to_numpy())
        for outcome in inputs.evidence.outcomes
    ]
    rows = [
        (test, outcome, *run_wald_test(omega[mask], covariance[np.ix_(mask, mask)]))
        for test, outcome, mask in groups
    ]
    return pd.DataFrame(rows, columns=["test", "outcome", *ChiSquareTest._fields])


def run_design_by_treatment_tests(inputs: GlsInputs) -> pd.DataFrame:
    """Test whether studies of different sets of treatments agree (Higgins et al. 2012).

    Parameters
    ----------
    inputs : GlsInputs
        The data and the covariance assumptions.

    Returns
    -------
    DataFrame
        One row for all outcomes together, if there are several, then one for each. `statistic` and
        `p` allow for heterogeneity within designs, whose SD is `sd`. `statistic_fixed` and
        `p_fixed` assume none.
    """
    evidence = inputs.evidence
    outcomes = range(len(evidence.outcomes))
    designs = [get_study_designs(evidence, outcome) for outcome in outcomes]
    parameters: dict[object, int] = {}
    labels = [
        parameters.setdefault((outcome, designs[outcome][study], treatment), len(parameters))
        for outcome, study, treatment in zip(
            evidence.outcome.tolist(),
            evidence.study.tolist(),
            evidence.treatment.tolist(),
            strict=True,
        )
    ]
    full_design = build_indicator_design(np.array(labels, dtype=np.int64), len(parameters))
    null_design = inputs.consistency_design.build_matrix()
    if inputs.model.covariates:
        slopes = null_design[:, len(inputs.consistency_design.effect_terms) * len(outcomes) :]
        full_design = sparse.hstack([full_design, slopes], format="csr")
    random_effects = inputs.estimate_components(full_design)
    sd = np.sqrt(random_effects.between.diagonal())
    fixed_effect = random_effects.replace_between_sd(np.zeros_like(sd))

    def run_test(rows: Indices, components: CovarianceComponents) -> ChiSquareTest:
        if not len(rows):
            return ChiSquareTest.from_statistic(np.nan, 0)
        selected = evidence.select_rows(rows)
        weight = build_weight_matrix(selected, components)
        null, full = (
            fit_gls(drop_empty_columns(design[rows]), weight, selected.y)
            for design in (null_design, full_design)
        )
        statistic = max(null.residual_sum_of_squares - full.residual_sum_of_squares, 0.0)
        return ChiSquareTest.from_statistic(statistic, full.rank - null.rank)

    groups = [(JOINT_TEST_LABEL, np.arange(len(labels)), np.nan)] if len(outcomes) > 1 else []
    groups += [
        (evidence.outcomes[outcome], np.flatnonzero(evidence.outcome == outcome), sd[outcome])
        for outcome in outcomes
    ]
    records = []
    for name, rows, group_sd in groups:
        test, fixed_test = run_test(rows, random_effects), run_test(rows, fixed_effect)
        records.append((name, *test, group_sd, fixed_test.statistic, fixed_test.p))
    columns = ["outcome", *ChiSquareTest._fields, "sd", "statistic_fixed", "p_fixed"]
    return pd.DataFrame(records, columns=columns)
