"""MICM, OICM and the design-by-treatment test."""

from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from scipy import linalg, sparse, stats

import mmtc_widgets as mw
from mmtc_widgets.analysis.consistency.heterogeneity import GlsInputs, describe_adjustment
from mmtc_widgets.analysis.consistency.inconsistency import (
    run_design_by_treatment_tests,
    run_micm_tests,
)
from mmtc_widgets.analysis.consistency.inconsistency_table import _describe_prior_dependence
from mmtc_widgets.analysis.consistency.loops import build_baseline_graph
from mmtc_widgets.analysis.consistency.splits import find_splits
from mmtc_widgets.analysis.gls import CovarianceComponents, fit_gls
from mmtc_widgets.model.evidence import get_model_evidence
from tests.analysis.networks import build_network, simulate_two_outcomes

DESIGNS = st.lists(
    st.lists(st.sampled_from("ABCDE"), min_size=2, max_size=4, unique=True), min_size=1, max_size=5
)


def build_inputs(network, correlation=0.0, prior_sd=None):
    """Take both correlations as known. Without `prior_sd` the model has a fixed effect."""
    outcome_count = len(network.outcomes)
    matrix = correlation + (1 - correlation) * np.eye(outcome_count)
    draws = np.zeros(1) if prior_sd is None else prior_sd
    components = CovarianceComponents(matrix, matrix)
    return GlsInputs(network.evidence(), components, np.tile(draws[:, None], outcome_count))


@pytest.mark.parametrize(
    ("designs", "loop_count", "split_count", "design_df"),
    [
        (["AB", "AC"], 0, 0, 0),
        (["AB", "AC", "BC"], 1, 3, 1),
        (["ABC"], 0, 0, 0),
        (["AB", "ABC"], 0, 0, 1),
        (["BA", "BC", "ABC"], 0, 1, 2),
        (["ABC", "ABD"], 0, 0, 1),
        (["AB", "AC", "BC", "ABC"], 1, 3, 3),
        (["ABD", "ACE", "BCF"], 1, 3, 1),
    ],
)
def test_degrees_of_freedom_follow_from_the_designs(designs, loop_count, split_count, design_df):
    network = build_network(designs)
    assert run_micm_tests(build_inputs(network))["df"][0] == loop_count
    assert len(find_splits(network.evidence())) == split_count
    assert run_design_by_treatment_tests(build_inputs(network))["df"][0] == design_df


@given(DESIGNS)
def test_the_baselines_minimise_the_number_of_loops(designs):
    def count_loops(baselines):
        edges = [
            (baseline, arm)
            for baseline, arms in zip(baselines, designs, strict=True)
            for arm in arms
            if arm != baseline
        ]
        return len(nx.cycle_basis(nx.Graph(edges)))

    _, graph = build_baseline_graph(build_network(designs).evidence(), 0)
    assert len(nx.cycle_basis(graph)) == min(map(count_loops, product(*designs)))


@given(DESIGNS)
def test_the_order_of_the_rows_does_not_change_the_tests(designs):
    network = build_network(designs)
    reversed_network = mw.Network.from_frame(network.to_frame()[::-1], reference=network.reference)
    for run_tests in (run_micm_tests, run_design_by_treatment_tests):
        expected, actual = (run_tests(build_inputs(each)) for each in (network, reversed_network))
        pd.testing.assert_frame_equal(actual, expected, atol=1e-7)


def test_micm_on_one_loop_equals_buchers_test():
    network = build_network(["AB", "AC", "BC"])
    counts = network.to_frame().sort_values(["study", "treatment"])
    events = counts["events"].to_numpy().reshape(3, 2)
    non_events = counts["n"].to_numpy().reshape(3, 2) - events
    ab, ac, bc = np.diff(np.log(events / non_events)).ravel()
    z = (bc - ac + ab) / np.sqrt((1 / events + 1 / non_events).sum())
    assert run_micm_tests(build_inputs(network))["p"][0] == pytest.approx(2 * stats.norm.sf(abs(z)))


@pytest.mark.filterwarnings("ignore:The design matrix is rank-deficient")
def test_design_by_treatment_equals_the_gain_from_an_interaction():
    designs = ["AB", "AB", "AC", "BC", "ABC", "ABC", "BCD", "AD"]
    network = build_network(designs)
    evidence = network.evidence()
    arms = pd.DataFrame({"study": evidence.study, "treatment": evidence.treatment})
    arms["interaction"] = [designs[study] + str(treatment) for study, treatment in arms.to_numpy()]

    def compute_sum_of_squares(term):
        design = pd.get_dummies(arms[["study", term]].astype(str), dtype=float)
        return sm.WLS(evidence.y, design, weights=1 / evidence.variance).fit().ssr

    expected = compute_sum_of_squares("treatment") - compute_sum_of_squares("interaction")
    actual = run_design_by_treatment_tests(build_inputs(network))["statistic_fixed"][0]
    assert actual == pytest.approx(expected)


def compute_rejection_rates(inconsistency, network_count):
    """Return the rates of MICM, of OICM on each outcome, and of design by treatment."""
    prior_sd = stats.halfnorm.ppf(np.linspace(0.001, 0.999, 500))
    p_values = []
    for seed in range(network_count):
        inputs = build_inputs(simulate_two_outcomes(seed, inconsistency), 0.5, prior_sd)
        p_values.append(
            [*run_micm_tests(inputs)["p"], run_design_by_treatment_tests(inputs)["p"][0]]
        )
    return (np.array(p_values) < 0.05).mean(axis=0)


@pytest.mark.slow
def test_type_one_error_is_within_three_standard_errors_of_nominal():
    assert (compute_rejection_rates(0, 100) < 0.05 + 3 * np.sqrt(0.05 * 0.95 / 100)).all()


@pytest.mark.slow
def test_an_inconsistency_is_detected_only_on_its_outcome():
    micm, inconsistent_oicm, consistent_oicm, by_design = compute_rejection_rates(1.2, 30)
    assert min(micm, inconsistent_oicm, by_design) > 0.8
    assert consistent_oicm < 0.2


@pytest.fixture(scope="module")
def alcohol_fit(data_directory):
    return mw.fit(mw.read_network(data_directory / "alcohol.csv", reference="Placebo"), "liu-umtc")


@pytest.mark.slow
def test_micm_explains_why_alcohol_has_no_loop_term(alcohol_fit):
    tests = alcohol_fit.micm()
    assert not tests["df"].any() and tests["p"].isna().all()
    assert "every study has a Placebo arm, so only multi-arm studies" in tests.notes[0]


@pytest.mark.slow
def test_design_by_treatment_on_alcohol_matches_the_fixed_effect_q(alcohol_fit):
    tests = alcohol_fit.design_by_treatment().set_index("outcome").loc[["RH", "RD", "DIS"]]
    assert tests["df"].tolist() == [4, 4, 4]
    assert tests["p_fixed"].round(2).tolist() == [0.18, 0.11, 0.06]


def test_a_block_diagonal_design_gives_the_dense_least_squares_fit():
    rng = np.random.default_rng(0)
    blocks = [rng.normal(size=(size + 2, size)) for size in rng.integers(2, 9, 60)]
    blocks = [np.column_stack([block, block[:, 0] - block[:, 1]]) for block in blocks]  # aliased
    design = linalg.block_diag(*blocks)
    design = design[:, rng.permutation(design.shape[1])]
    y, weights = rng.normal(size=len(design)), rng.uniform(0.5, 2, len(design))

    fit = fit_gls(sparse.csr_array(design), sparse.diags_array(weights, format="csr"), y)

    whitened = design * np.sqrt(weights)[:, None]
    projection = design @ np.linalg.pinv(whitened, rtol=1e-10)
    expected = projection @ (y * np.sqrt(weights))
    assert fit.rank == np.linalg.matrix_rank(design)
    np.testing.assert_allclose(design @ fit.estimate, expected, atol=1e-9)
    assert fit.residual_sum_of_squares == pytest.approx(weights @ (y - expected) ** 2)
    np.testing.assert_allclose(
        design @ fit.covariance @ design.T, projection @ projection.T, atol=1e-9
    )


def test_a_slope_explains_a_conflict_and_can_use_up_the_only_loop():
    def get_inputs(doses, **settings):
        network, model = mw.Network(), mw.Model(**settings)
        for index, (arms, dose) in enumerate(doses):
            # B and C are equal, and each differs from A by the dose in log odds.
            events = [1000 / (1 + np.exp(-dose * (arm != "A"))) for arm in arms]
            results = {arm: {"o": (r, 1000)} for arm, r in zip(arms, events, strict=True)}
            name = f"Study {index}"
            network = network.add_study(name, results).set_column("dose", {name: dose})
        components = CovarianceComponents(np.zeros((1, 1)), np.eye(1))
        return GlsInputs(get_model_evidence(network, model), components, np.zeros((1, 1)), model)

    doses = [("AB", 0.1), ("AC", 1.0), ("BC", 0.5), ("AB", 0.3)]
    for run_tests in (run_micm_tests, run_design_by_treatment_tests):
        assert run_tests(get_inputs(doses))["p"][0] < 0.001
        adjusted = run_tests(get_inputs(doses, covariates="dose")).iloc[0]
        assert adjusted["df"] == 1 and adjusted["statistic"] == pytest.approx(0, abs=1e-6)
        assert run_tests(get_inputs(doses[:3], covariates="dose"))["df"][0] == 0


def test_the_adjustment_note_names_baseline_risk_in_words():
    model = mw.Model(covariates=["dose", "baseline_risk"], slopes="independent")
    (note,) = describe_adjustment(model, mw.datasets.poison())
    assert note.startswith("Adjusted for “dose”, “baseline risk”, with separate (independent)")
    (note,) = describe_adjustment(model, mw.Network().add_outcome("falls", measure="log_rate"))
    assert note.startswith("Adjusted for “dose”, “baseline log rate”, with")


@pytest.mark.parametrize(
    ("designs", "prior_sd", "expected_note_count"),
    [
        (["AB"] * 6 + ["AC", "BC"], [0.1, 2.0], 1),  # 5 degrees of freedom within designs
        (["ABC"] * 4 + ["AB"], [0.1, 2.0], 0),  # 6 degrees of freedom
        (["AB", "AC", "BC"], [0.3], 0),  # a fixed SD
        (["AB", "AC"], [0.1, 2.0], 0),  # no test
    ],
)
def test_design_by_treatment_reports_an_sd_that_rests_on_its_prior(
    designs, prior_sd, expected_note_count
):
    network = build_network(designs)
    inputs = build_inputs(network, prior_sd=np.array(prior_sd))
    tests = run_design_by_treatment_tests(inputs)
    assert len(_describe_prior_dependence(inputs, tests, network.labels)) == expected_note_count
