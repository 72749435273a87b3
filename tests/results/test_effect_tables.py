"""Effects and what is derived from them, against closed forms."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

import mmtc_widgets as mw
from mmtc_widgets.analysis.borrowing.unreported import (
    build_arm_variance_imputer,
    predict_unreported,
)
from mmtc_widgets.analysis.summary import summarize_draws
from tests.chart_support import list_legend_labels

MEAN = np.array([[0, 0], [0.5, -0.2], [1.0, 0.4]])
Z = stats.norm.ppf(0.975)


@given(
    arrays(float, st.tuples(st.integers(2, 40), st.integers(0, 3)), elements=st.floats(-50, 50)),
    st.floats(0.01, 0.99),
)
def test_summaries_match_numpy_quantiles(draws, level):
    original, summary = draws.copy(), summarize_draws(draws, level)
    expected = np.quantile(draws, [(1 - level) / 2, 0.5, (1 + level) / 2], axis=0)
    assert np.allclose([summary["lower"], summary["median"], summary["upper"]], expected)
    assert np.array_equal(draws, original)


def test_effects_match_closed_forms_for_any_comparator_and_scale(build_star, build_fit):
    fit = build_fit(build_star(), MEAN, 0.3)
    table = fit.effects("B").set_index(["outcome", "treatment"])
    assert list(table.loc["good", "basis"]) == ["direct", "indirect"]
    assert list(table.loc["bad", "mean"]) == pytest.approx([0.2, 0.6], abs=0.01)
    assert list(table.loc["bad", "sd"]) == pytest.approx([0.3, 0.3 * 2**0.5], abs=0.01)
    ratio = fit.effects(scale="ratio", level=0.8).iloc[0]
    assert ratio["mean"] == pytest.approx(np.exp(0.5 + 0.3**2 / 2), rel=0.01)
    assert ratio["upper"] == pytest.approx(np.exp(stats.norm.ppf(0.9, 0.5, 0.3)), rel=0.01)


def test_prediction_intervals_add_the_heterogeneity(build_star, build_fit):
    row = build_fit(build_star(), MEAN, 0.3, sigma=[0.4, 1]).effects(predictive=True).iloc[0]
    assert [row.predictive_lower, row.predictive_upper] == pytest.approx(
        [0.5 - Z / 2, 0.5 + Z / 2], abs=0.02
    )


def test_prediction_intervals_use_each_contrasts_own_variance(build_star, build_fit):
    v = np.diag([0.2, 1, 0.5, 1]) + 0.1 * np.eye(4)[[2, 3, 0, 1]]
    row = (
        build_fit(build_star(), 0, 1e-6, model="liu-mmtc", V=v)
        .effects("B", predictive=True)
        .iloc[1]
    )
    assert row.treatment == "C"
    assert row.predictive_upper == pytest.approx(Z * (0.2 + 0.5 - 2 * 0.1) ** 0.5, abs=0.03)


def test_the_league_reads_row_against_column(build_star, build_fit):
    fit = build_fit(build_star(), MEAN, 1e-6)
    league = fit.league("bad")
    assert league.loc["C", "B"] == "1.82 (1.82 to 1.82)"  # exp(0.4 + 0.2)
    assert league.loc["B", "C"] == "0.55 (0.55 to 0.55)"
    assert "row against the column. Below 1 favours the row" in league.notes[0]


def test_pairs_agree_with_each_comparators_effects(poison_fit):
    pairs = poison_fit.pairwise("medicines")
    for comparator in ("UC", "E+FE", "FE"):
        expected = poison_fit.effects(comparator).query(
            "outcome == 'medicines' and basis != 'none'"
        )
        pd.testing.assert_frame_equal(
            pairs[pairs.comparator == comparator].reset_index(drop=True),
            expected.reset_index(drop=True),
        )


def test_benefit_and_harm_are_counted_jointly(build_star, build_fit):
    row = build_fit(build_star(), 0, 1, correlation=0.6).benefit_harm("good", "bad").iloc[0]
    both_high = 0.25 + np.arcsin(0.6) / (2 * np.pi)
    assert [row.p_both, row.p_first_only] == pytest.approx([0.5 - both_high, both_high], abs=0.01)
    assert row.correlation == pytest.approx(0.6, abs=0.01)


def test_borrowing_measures_the_change_in_width(build_star, build_fit):
    joint, univariate = (
        build_fit(build_star(), MEAN, 0.8),
        build_fit(build_star(), MEAN, 1.0, model="achana-1"),
    )
    table = joint.borrowing(univariate=univariate)
    assert list(table.width_change) == pytest.approx([-0.2] * 4)
    # The standard error of a normal quantile, for both ends of both intervals.
    one_end = (0.025 * 0.975 / 40_000) ** 0.5 / stats.norm.pdf(Z)
    assert table.width_change_se.mean() == pytest.approx(0.8 * one_end / Z, rel=0.35)
    assert "narrows 4 and widens 0" in table.notes[0]
    with pytest.raises(ValueError, match="borrows nothing"):
        univariate.borrowing()


def test_an_unreported_result_is_the_conditional_normal(build_star, build_fit):
    network = build_star().add_study("Study 3", {t: {"good": (20, 100)} for t in "ABC"})
    evidence = network.evidence()
    arm_b = (evidence.study == 2) & (evidence.treatment == 1)
    eta = evidence.y + np.where(arm_b, 0.3, 0)  # B's true effect is 0.3 and its error is −0.3
    rho, within = np.array([[1, 0.8], [0.8, 1]]), np.array([[1, 0.5], [0.5, 1]])
    fit = build_fit(network, MEAN, 0, eta=eta, sigma=[0.5, 1], rho=rho, rho_within=within)
    predicted = predict_unreported(fit.posterior, draws=40_000)
    assert (list(predicted.treatment), list(predicted.outcome)) == ([1, 2], [1, 1])
    true = MEAN[1:, 1] + 0.8 * (1 / 0.5) * (np.array([0.3, 0]) - MEAN[1:, 0])
    assert predicted.true.mean(0) == pytest.approx(true, abs=0.01)
    assert np.cov(predicted.true.T) == pytest.approx(
        0.36 * np.array([[1, 0.5], [0.5, 1]]), abs=0.01
    )
    error = predicted.observed - predicted.true
    assert error.mean(0) == pytest.approx([0.5 * -0.3, 0], abs=0.01)
    assert error.var(0) == pytest.approx(2 * (1 / 20 + 1 / 80) * (1 - 0.5**2), rel=0.03)
    assert list(fit.unreported().study) == ["Study 3"] * 2
    assert build_fit(build_star()).unreported().empty


def test_fits_are_compared_against_one_comparator(build_star, build_fit):
    first, second = (
        build_fit(build_star(), MEAN, 0.1),
        build_fit(build_star("BAC"), (MEAN - MEAN[1])[[1, 0, 2]], 0.1),
    )
    table = mw.compare({"one": first, "two": second, "other": build_fit(build_star("XY"))})
    assert set(table.comparator) == {"A"}
    means = table.pivot(index=["outcome", "treatment"], columns="scenario", values="mean")
    assert list(means.one) == pytest.approx(list(means.two), abs=0.01)
    assert table.notes == ("other is left out, as it lacks the comparator.",)


RATE = {"events": 40, "exposure": 200}
HAZARD = {"events": 20, "n": 100, "time": 2}
PAIN = {"mean": 5, "sd": 2, "n": 100}


@pytest.fixture(scope="module")
def mixed_network():
    """Build a rate, a hazard with counts beside a contrast, and a mean, in incomplete studies."""
    complete = {"falls": RATE, "death": HAZARD, "pain": PAIN}
    return (
        mw.Network()
        .add_study("Study 1", {"A": complete, "B": complete})
        .add_study("Study 2", {arm: {"falls": {"events": 160, "exposure": 800}} for arm in "AB"})
        .add_study("Study 3", {"A": {"death": {}}, "B": {"death": {"difference": 0, "se": 0.1}}})
        .with_better("lower")
    )


def test_each_row_names_its_scale(mixed_network, build_fit):
    fit = build_fit(mixed_network, np.log(2), 1e-9, draws=20)
    logs, ratios = fit.effects(), fit.effects(scale="ratio")
    assert list(logs.scale) == ["log rate ratio", "log hazard ratio", "mean difference"]
    assert list(ratios.scale) == ["rate ratio", "hazard ratio", "mean difference"]
    assert list(ratios["median"]) == pytest.approx([2, 2, np.log(2)])
    assert ratios.chart().data == logs.chart().data
    assert fit.draws().scales["death: B v A"] == "log hazard ratio"
    assert "SD of the log rate ratio" in list(fit.parameters().scale)
    assert fit.league("death").loc["B", "A"] == "2.00 (2.00 to 2.00)"


def test_benefit_and_harm_name_each_columns_scale(mixed_network, build_fit):
    fit = build_fit(mixed_network, np.log(2), 1e-6, draws=20)
    table = fit.benefit_harm("falls", "pain", scale="ratio")
    assert [table["first"][0], table["second"][0]] == pytest.approx([2, np.log(2)], abs=1e-4)
    assert table.scales["first"] == "rate ratio of falls"
    assert table.scales["second"] == "mean difference of pain"


def test_unreported_variances_scale_with_exposure_and_contrast_precision(mixed_network):
    evidence = mixed_network.evidence()
    impute_variances = build_arm_variance_imputer(evidence)

    def impute_pain_variance(study):
        is_study, rows = evidence.study == study, np.full((2, 3), -1)
        rows[evidence.treatment[is_study], evidence.outcome[is_study]] = np.flatnonzero(is_study)
        return impute_variances(rows)[0, 2]

    pain_variance = 2**2 / 100
    assert impute_pain_variance(1) == pytest.approx(
        pain_variance * np.mean([1 / 200, 1 / 800]) ** -1 / 800
    )
    death_variances = evidence.variance[evidence.outcome == 1]
    assert impute_pain_variance(2) == pytest.approx(
        pain_variance * 0.005 / np.median(death_variances)
    )


def test_outcome_selects_rows(build_star, build_fit):
    fit = build_fit(build_star(), MEAN, 0.3, draws=200)
    expected = pd.DataFrame(fit.effects().query("outcome == 'bad'")).reset_index(drop=True)
    pd.testing.assert_frame_equal(pd.DataFrame(fit.effects(outcome="bad")), expected)
    assert list(fit.effects(outcome=["bad", "good"]).outcome) == ["bad", "bad", "good", "good"]
    with pytest.raises(ValueError, match="Did you mean “good”"):
        fit.effects(outcome="goood")


def test_changing_a_result_leaves_the_next_one_intact(build_star, build_fit):
    fit = build_fit(build_star(), MEAN, 0.3, draws=200)
    table = fit.effects()
    table.loc[0, "median"] = 99
    assert fit.effects()["median"][0] < 1


@pytest.fixture(scope="module")
def imagined_network(build_star):
    """B, C and D each meet A; an imagined trial of B and C closes a loop on one outcome."""
    return build_star("ABCD").add_study(
        "New", {arm: {"good": (20, 100)} for arm in "BC"}, imagined=True
    )


def test_only_effects_on_a_path_through_an_imagined_trial_are_marked(imagined_network, build_fit):
    fit = build_fit(imagined_network, draws=200)
    assert list(fit.effects().basis) == ["mixed (imagined)"] * 2 + ["direct"] * 4
    assert fit.effects("D", outcome="good").basis[1] == "indirect (imagined)"
    assert fit.league("good").loc["B", "C"].endswith("(imagined)")
    assert "rests on an imagined trial" in fit.effects().chart().to_svg()
    assert "Includes imagined trials" in fit.draws().to_csv()
    assert (
        "imagined"
        not in build_fit(imagined_network.switch_off("New"), draws=200).effects().to_csv()
    )


def test_a_comparison_marks_the_imagined_scenario_only(build_star, imagined_network, build_fit):
    fits = {
        "real": build_fit(build_star("ABCD"), draws=200),
        "pin": build_fit(imagined_network, draws=200),
    }
    table = mw.compare(fits, scale="ratio")
    labels = dict(zip(table.scenario, table.scenario_provenance, strict=True))
    assert labels == {"real": "", "pin": "Includes imagined trials"}
    legend = list_legend_labels(table.chart().spec)
    assert legend == ["real", "pin (imagined trials)", "no effect"]


def test_rate_ratios_and_odds_ratios_share_no_axis(build_star, build_fit):
    rates = mw.Network().add_study("Study 1", {arm: {"good": RATE} for arm in "AB"})
    with pytest.raises(ValueError, match="measure “good” on different scales"):
        mw.compare({"odds": build_fit(build_star(), draws=20), "rates": build_fit(rates, draws=20)})
