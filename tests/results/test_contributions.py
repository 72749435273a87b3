"""Contributions against inverse-variance weights and a dense-matrix calculation."""

from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import linalg

import mmtc_widgets as mw
from mmtc_widgets.inference import Diagnostics, Posterior
from mmtc_widgets.model import resolve_model
from mmtc_widgets.model.design import build_design
from mmtc_widgets.model.evidence import get_model_evidence

TREATMENTS, OUTCOMES = ["P", "A", "B", "A+B"], ["x", "y", "z"]
SIGMA = np.array([0.3, 0.5, 0.2])
BETWEEN = np.array([[1, 0.6, -0.2], [0.6, 1, 0.3], [-0.2, 0.3, 1]])
WITHIN = np.array([[1, 0.7, 0.4], [0.7, 1, 0.1], [0.4, 0.1, 1]])
TAU, SLOPE_SD = 0.25, 0.15


def build_rows(seed, study_count=12):
    """Build two- to four-arm studies that each report some outcomes, and one that reports all."""
    rng, records = np.random.default_rng(seed), []
    for index in range(study_count):
        arms = rng.permutation(TREATMENTS)[: rng.integers(2, 5)] if index else TREATMENTS
        outcomes = rng.permutation(OUTCOMES)[: rng.integers(1, 4)] if index else OUTCOMES
        dose = float(rng.normal(50, 10))
        records += [
            (f"S{index}", str(arm), str(outcome), rng.integers(15, 60), rng.integers(80, 300), dose)
            for arm in arms
            for outcome in outcomes
        ]
    return pd.DataFrame(records, columns=["study", "treatment", "outcome", "events", "n", "dose"])


def build_known_fit(rows, extra=None, **model_settings):
    """Build a fit whose covariance parameters are known exactly."""
    network = mw.Network.from_frame(rows.drop(columns="dose"), reference="P")
    network = network.set_column("dose", rows.groupby("study")["dose"].first().to_dict())
    order = [OUTCOMES.index(name) for name in network.outcomes]
    model = resolve_model(mw.PRESETS["achana-2b"].replace(**model_settings), network)
    evidence = get_model_evidence(network, model)
    design = build_design(evidence, model)
    values = {
        "eta": evidence.y,
        "sigma": SIGMA[order],
        "rho": BETWEEN[np.ix_(order, order)],
        "rho_within": WITHIN[np.ix_(order, order)],
        **(extra or {}),
    }
    chains = {name: np.broadcast_to(v, (2, 2, *np.shape(v))) for name, v in values.items()}
    chains |= design.describe_coefficients(np.zeros((2, 2, len(design.terms), len(order))))
    diagnostics = Diagnostics(4, 4, 1.0, 0, 0.0, True, True, "Converged")
    return mw.Fit(Posterior(network, model, 0, evidence, chains, diagnostics))


def get_basic_terms(treatment, dose=None):
    return np.array([treatment == name for name in TREATMENTS[1:]], float)


def compute_dense_shares(rows, get_terms, contrast, outcome, prior=0.0, unstructured=None):
    """Return each study's share and its part from `outcome` alone, from contrast-level matrices."""
    information = {}
    for study, group in rows.groupby("study"):
        arms = list(group.itertuples())
        first = {arm.outcome: index for index, arm in reversed(list(enumerate(arms)))}
        kept = [index for index, arm in enumerate(arms) if index != first[arm.outcome]]
        identity = np.eye(len(arms))
        difference = identity[kept] - identity[[first[arms[index].outcome] for index in kept]]
        m = [OUTCOMES.index(arm.outcome) for arm in arms]
        se = np.sqrt(1 / group["events"] + 1 / (group["n"] - group["events"])).to_numpy()
        is_same_arm = np.equal.outer(*[group["treatment"].to_numpy(str)] * 2)
        covariance = is_same_arm * WITHIN[np.ix_(m, m)] * np.outer(se, se)
        x = np.array(
            [
                np.kron(get_terms(arm.treatment, arm.dose), np.eye(3)[k])
                for arm, k in zip(arms, m, strict=True)
            ]
        )
        if unstructured is None:
            covariance += is_same_arm * (BETWEEN * np.outer(SIGMA, SIGMA))[np.ix_(m, m)] / 2
        else:
            covariance += x @ unstructured @ x.T
        x, covariance = difference @ x, difference @ covariance @ difference.T
        own = np.array([arms[index].outcome == outcome for index in kept])
        information[study] = (
            x.T @ np.linalg.inv(covariance) @ x,
            x[own].T @ np.linalg.inv(covariance[np.ix_(own, own)]) @ x[own],
        )
    c = np.kron(contrast, np.eye(3)[OUTCOMES.index(outcome)])
    solution = np.linalg.solve(sum(joint for joint, _ in information.values()) + prior, c)
    shares = {
        study: [solution @ matrix @ solution / (c @ solution) for matrix in matrices]
        for study, matrices in information.items()
    }
    return pd.DataFrame.from_dict(shares, orient="index", columns=["share", "own"])


def assert_matches(result, expected):
    totals = result.groupby("study")[["share", "borrowed"]].sum().loc[expected.index]
    assert result["share"].sum() == pytest.approx(1) and (result["share"] >= 0).all()
    np.testing.assert_allclose(totals["share"], expected["share"], atol=1e-7)
    np.testing.assert_allclose(totals["share"] - totals["borrowed"], expected["own"], atol=1e-7)


def test_one_comparison_has_inverse_variance_weights():
    rows = build_rows(0).query("outcome == 'x' and treatment in ['P', 'A']")
    rows = rows[rows.groupby("study")["n"].transform("size") == 2]
    variance = (1 / rows["events"] + 1 / (rows["n"] - rows["events"])).groupby(rows["study"]).sum()
    weights = 1 / (variance + SIGMA[0] ** 2)
    result = build_known_fit(rows).compute_contributions("A").set_index("study")
    assert len(result) > 2 and not result["borrowed"].any()
    assert result["share"].to_dict() == pytest.approx((weights / weights.sum()).to_dict())


@settings(max_examples=10, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.permutations(TREATMENTS), st.sampled_from(OUTCOMES))
def test_shares_match_a_dense_calculation(seed, treatments, outcome):
    rows, (treatment, comparator) = build_rows(seed), treatments[:2]
    contrast = get_basic_terms(treatment) - get_basic_terms(comparator)
    assert_matches(
        build_known_fit(rows).compute_contributions(treatment, outcome, comparator),
        compute_dense_shares(rows, get_basic_terms, contrast, outcome),
    )


def test_what_one_comparison_borrows_is_the_reduction_in_variance():
    """Jackson's borrowing of strength, for two studies of which one reports only "y"."""
    records = [
        (study, arm, outcome, 50, 100, 0.0)
        for study, outcomes in (("S0", "xy"), ("S1", "y"))
        for arm in "PA"
        for outcome in outcomes
    ]
    rows = pd.DataFrame(records, columns=build_rows(0).columns)
    covariance = (0.08 * WITHIN + BETWEEN * np.outer(SIGMA, SIGMA))[:2, :2]
    squared_correlation = covariance[0, 1] ** 2 / covariance[0, 0] / covariance[1, 1]
    result = build_known_fit(rows).compute_contributions("A", "x")
    assert result["borrowed"].sum() == pytest.approx(squared_correlation / 2)


def test_shares_do_not_depend_on_the_order_of_rows():
    rows = build_rows(1)
    first, second = (
        build_known_fit(each).compute_contributions("B", "y").set_index(["study", "outcome"])
        for each in (rows, rows[::-1])
    )
    assert first["share"].to_dict() == pytest.approx(second["share"].to_dict())


def test_unstructured_heterogeneity_gives_each_comparison_its_own_variance():
    rows, root = build_rows(2), np.random.default_rng(0).normal(0, 0.2, (9, 12))
    settings = {"heterogeneity": "unstructured", "between": mw.PRESETS["liu-mmtc"].between}
    fit = build_known_fit(rows, {"V": root @ root.T}, **settings)
    expected = compute_dense_shares(
        rows, get_basic_terms, [0, 1, 0], "x", unstructured=root @ root.T
    )
    assert_matches(fit.compute_contributions("B", "x"), expected)


def test_exchangeable_effects_give_the_prior_a_share_of_a_borrowed_estimate():
    rows = build_rows(3).query("not (treatment == 'B' and outcome == 'z')")
    rows = rows[rows.groupby(["study", "outcome"])["n"].transform("size") > 1]
    additive = np.hstack([np.kron(np.eye(3), np.ones((3, 1))), np.kron(np.ones((3, 1)), np.eye(3))])
    prior = (np.eye(9) - additive @ np.linalg.pinv(additive)) / TAU**2
    fit = build_known_fit(rows, {"tau": TAU}, effects="exchangeable")
    result = fit.compute_contributions("B", "z")
    assert_matches(result, compute_dense_shares(rows, get_basic_terms, [0, 1, 0], "z", prior))
    assert result.iloc[-1]["study"] == "(exchangeable effects)" and result.iloc[-1]["share"] > 0.2


def test_components_pool_the_packages():
    def get_terms(treatment, dose):
        return np.array(["A" in treatment, "B" in treatment], float)

    rows = build_rows(4)
    result = build_known_fit(rows, effects="additive").compute_contributions("A+B", "y", "A")
    assert_matches(result, compute_dense_shares(rows, get_terms, [0, 1], "y"))


def test_unrelated_means_use_only_the_direct_studies():
    rows = build_rows(5, 40)
    rows = rows[rows.groupby("study")["treatment"].transform("nunique") == 2]
    result = build_known_fit(rows, effects="unrelated").compute_contributions(
        "B", "x", "A", by="comparison"
    )
    assert result.groupby("comparison")["share"].sum().max() == pytest.approx(1)
    assert set(result.query("share > 0")["comparison"]) <= {"B v A", "A v B"}


@pytest.mark.parametrize("dose", [35.0, 70.0])
@pytest.mark.parametrize("slopes", ["shared", "exchangeable"])
def test_a_regression_has_shares_at_the_covariates_value(slopes, dose):
    def get_terms(treatment, dose):
        terms = get_basic_terms(treatment)
        return np.append(terms, dose * (terms.sum() if slopes == "shared" else terms))

    rows = build_rows(6)
    fit = build_known_fit(
        rows, {"slope_sd": np.full((1, 3), SLOPE_SD)}, covariates="dose", slopes=slopes
    )
    prior = 0.0
    if slopes == "exchangeable":
        sd = SLOPE_SD / fit.posterior.design.columns[0].scale[0]
        prior = linalg.block_diag(np.zeros((9, 9)), np.kron(np.eye(3) - 1 / 3, np.eye(3)) / sd**2)
    expected = compute_dense_shares(rows, get_terms, get_terms("A", dose), "x", prior)
    assert_matches(fit.compute_contributions("A", "x", covariates={"dose": dose}), expected)


def test_a_multi_arm_study_is_divided_like_its_equivalent_two_arm_studies():
    """With equal arms, the direct pair carries 2/3 of a triangle's information."""
    records = [("S0", arm, "x", 50, 100, 0.0) for arm in "PAB"]
    fit = build_known_fit(pd.DataFrame(records, columns=build_rows(0).columns))
    shares = fit.compute_contributions("A", by="comparison").set_index("comparison")["share"]
    assert shares.to_dict() == pytest.approx({"A v P": 2 / 3, "B v P": 1 / 6, "B v A": 1 / 6})


def test_shares_by_a_study_column_sum_its_studies():
    fit = build_known_fit(build_rows(7))
    network = fit.network.set_column("bias", {"S0": "low", "S1": "high", "S2": "high"})
    fit = mw.Fit(replace(fit.posterior, network=network))
    by_study = fit.compute_contributions("A", "x").groupby("study")["share"].sum()
    by_bias = fit.compute_contributions("A", "x", by="bias").groupby("bias")["share"].sum()
    assert by_bias["high"] == pytest.approx(by_study[["S1", "S2"]].sum())
    assert by_bias["(not given)"] == pytest.approx(by_study.drop(["S0", "S1", "S2"]).sum())
    by_dose = fit.compute_contributions("A", "x", by="dose")
    assert by_dose["dose"].nunique() == 3 and "tertile of dose" in " ".join(by_dose.notes)


@pytest.mark.parametrize("by", ["study", "comparison", "dose"])
def test_each_row_of_the_matrix_holds_one_estimates_shares(by):
    fit = build_known_fit(build_rows(8))
    matrix = fit.compute_contribution_matrix("y", by=by)
    assert list(matrix.index) == [f"{b} v {a}" for a, b in combinations(TREATMENTS, 2)]
    expected = fit.compute_contributions("A+B", "y", "A", by=by).groupby(by)["share"].sum()
    assert matrix.loc["A+B v A"].to_dict() == pytest.approx(expected.to_dict())
    assert list(fit.compute_contribution_matrix("y", "B").index) == ["P v B", "A v B", "A+B v B"]


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        (("A",), {}, "Name one outcome"),
        (("C", "x"), {}, "treatment"),
        (("P", "x"), {}, "other than the comparator"),
        (("B", "z"), {}, "B against P on z is not estimable"),
        (("A", "x"), {"by": "doze"}, "dose"),
    ],
)
def test_bad_requests_are_refused(arguments, options, message):
    fit = build_known_fit(build_rows(0, 1).query("not (treatment == 'B' and outcome == 'z')"))
    with pytest.raises(ValueError, match=message):
        fit.compute_contributions(*arguments, **options)
