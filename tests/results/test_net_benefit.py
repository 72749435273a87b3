"""Net benefit against closed forms, and its refusals."""

import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import mmtc_widgets as mw
from tests.chart_support import list_legend_labels

VALUES, COSTS = {"good": 300, "bad": 200}, {"A": 5, "B": 20, "C": 40}
MEANS = [[0, 0], [0.5, 0.2], [0.9, -0.3]]


@pytest.fixture(scope="module")
def normal_network():
    records = [("Study", arm, outcome, 0.0, 1.0, 50) for arm in "AB" for outcome in ("good", "bad")]
    frame = pd.DataFrame(records, columns=["study", "treatment", "outcome", "mean", "sd", "n"])
    return mw.Network.from_frame(frame, reference="A", better={"good": "higher", "bad": "lower"})


@pytest.fixture(scope="module")
def count_fit(build_star, build_fit):
    return build_fit(build_star(), MEANS, 0.4, 0.6, draws=2000)


def compute_normal_evpi(mean, sd):
    """Return the normal loss integral, for a choice between zero and N(mean, sd²)."""
    z = abs(mean) / sd
    return sd * (stats.norm.pdf(z) - z * stats.norm.sf(z))


@pytest.mark.parametrize("correlated", [True, False])
@pytest.mark.parametrize("correlation", [0.8, -0.5])
def test_net_benefit_matches_the_normal_closed_form(
    normal_network, build_fit, correlation, correlated
):
    fit = build_fit(normal_network, MEANS[:2], 0.4, correlation)
    result = fit.compute_net_benefit(VALUES, {"A": 5, "B": 65}, correlated=correlated)
    mean = 300 * 0.5 - 200 * 0.2 - 60
    sd = 0.4 * math.sqrt(300**2 + 200**2 - 2 * 300 * 200 * correlation * correlated)
    tolerance = 4 * sd / math.sqrt(40_000)  # four Monte Carlo standard errors
    row = result.iloc[1]
    assert [row["mean"], row["benefit"], row["sd"]] == pytest.approx(
        [mean, mean + 60, sd], abs=tolerance
    )
    assert row["lower"] == pytest.approx(mean - 1.96 * sd, abs=3 * tolerance)
    assert row["p_best"] == pytest.approx(stats.norm.cdf(mean / sd), abs=0.01)
    assert row["evpi"] == pytest.approx(compute_normal_evpi(mean, sd), abs=tolerance)
    assert list(result["optimal"]) == [False, True]
    assert result["expected_loss"][0] == pytest.approx(row["evpi"] + row["mean"])


def test_the_acceptability_curve_matches_the_normal_closed_form(normal_network, build_fit):
    fit = build_fit(normal_network, MEANS[:2], 0.4, 0.8)
    curve = fit.compute_acceptability(VALUES, {"A": 5, "B": 65}).query("treatment == 'B'")
    assert curve["p_best"].iloc[0] == curve["evpi"].iloc[0] == 0
    curve = curve.iloc[1:]
    mean = 110 * curve["multiplier"] - 60
    sd = 0.4 * math.sqrt(300**2 + 200**2 - 2 * 300 * 200 * 0.8) * curve["multiplier"]
    assert list(curve["p_best"]) == pytest.approx(list(stats.norm.cdf(mean / sd)), abs=0.01)
    assert (abs(curve["evpi"] - compute_normal_evpi(mean, sd)) < 4 * sd / 200).all()


def test_risks_are_valued_on_the_absolute_scale(count_fit):
    result = count_fit.compute_net_benefit(VALUES, COSTS, baseline={"good": 0.3, "bad": 0.1})
    risks = special.expit(special.logit([0.3, 0.1]) + count_fit.posterior.draws("d"))
    net_benefit = risks @ [300, -200] - [5, 20, 40]
    assert list(result["mean"]) == pytest.approx(net_benefit.mean(0) - net_benefit[:, 0].mean())
    assert list(result["p_best"]) == pytest.approx(np.bincount(net_benefit.argmax(1)) / 2000)
    assert result["evpi"][0] == pytest.approx(net_benefit.max(1).mean() - net_benefit.mean(0).max())


def test_net_benefit_uses_the_exported_draws_of_the_risks(count_fit):
    draws = count_fit.draw_risks("predictive")
    benefit = {name: 300 * draws[f"good: {name}"] - 200 * draws[f"bad: {name}"] for name in "AC"}
    result = count_fit.compute_net_benefit(VALUES, COSTS, baseline="predictive")
    assert result["sd"][2] == pytest.approx((benefit["C"] - benefit["A"]).std())


def test_discarding_the_correlation_keeps_the_means_and_the_joint_figures(count_fit):
    joint = count_fit.compute_net_benefit(VALUES, COSTS)
    separate = count_fit.compute_net_benefit(VALUES, COSTS, correlated=False)
    assert list(separate["mean"]) == pytest.approx(list(joint["mean"]))
    assert list(separate["joint_p_best"]) == list(joint["p_best"])
    assert (separate["sd"] > 1.2 * joint["sd"])[1:].all()
    assert "with the correlation" in separate.chart().to_svg()


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.floats(0.01, 1000), st.floats(-100, 100), st.sampled_from("ABC"))
def test_the_decision_is_invariant_to_currency_fixed_cost_and_comparator(
    count_fit, rate, fixed_cost, comparator
):
    expected = count_fit.compute_net_benefit(VALUES, COSTS)
    result = count_fit.compute_net_benefit(
        pd.Series(VALUES) * rate, (pd.Series(COSTS) + fixed_cost) * rate, comparator=comparator
    )
    assert list(result["p_best"]) == pytest.approx(list(expected["p_best"]))
    assert list(result["expected_loss"] / rate) == pytest.approx(list(expected["expected_loss"]))


def test_the_legend_names_every_curve(count_fit):
    curve = count_fit.compute_acceptability(VALUES, {"A": 0, "B": 0, "C": 0}, [0])
    chart = curve.chart(height=300)
    assert list_legend_labels(chart.spec) == [*"ABC", "highest expected net benefit"]
    assert {row["text"] for row in chart.data["callouts"]} == {"33%"}
    assert "(EVPI) per person" in curve.chart(show="evpi").to_svg()


def test_tied_treatments_share_the_probability(count_fit):
    curve = count_fit.compute_acceptability(VALUES, {"A": 1, "B": 1, "C": 2}, [0])
    assert list(curve["p_best"]) == [0.5, 0.5, 0]


def test_a_harm_may_be_given_as_a_negative_value(count_fit):
    signed = count_fit.compute_net_benefit({"good": 300, "bad": -200}, COSTS)
    assert signed.equals(count_fit.compute_net_benefit(VALUES, COSTS))
    assert "Values: good +300 per event; bad −200 per event." in signed.notes


def test_a_treatment_that_is_not_estimable_is_left_out_and_named(build_star, build_fit):
    fit = build_fit(build_star().switch_off("Study 2", outcome="bad"), MEANS, draws=200)
    result = fit.compute_net_benefit(VALUES, {"A": 0, "B": 1})
    assert list(result["treatment"]) == ["A", "B"]
    assert any(note.startswith("Left out") and note.endswith(": C.") for note in result.notes)
    assert len(fit.compute_net_benefit({"good": 1, "bad": 0}, COSTS)) == 3
    with pytest.raises(ValueError, match="Against C, no treatment has a bounded difference"):
        fit.compute_net_benefit(VALUES, COSTS, comparator="C")


def test_an_outcome_with_a_value_needs_a_direction(build_star, build_fit):
    fit = build_fit(build_star(better={"good": "higher"}), draws=200)
    with pytest.raises(ValueError, match="no direction for “bad”"):
        fit.compute_net_benefit(VALUES, COSTS)
    assert len(fit.compute_net_benefit({"good": 1, "bad": 0}, COSTS)) == 3
    assert len(fit.compute_net_benefit(VALUES, COSTS, better={"bad": "lower"})) == 3


@pytest.mark.parametrize(
    ("values", "costs", "message"),
    [
        ({"good": 1}, COSTS, "no value for bad"),
        ({"good": 0, "bad": 0}, COSTS, "at least one outcome"),
        ({"good": -1, "bad": 1}, COSTS, "value of good is -1, a loss, but higher is better"),
        ({"good": math.nan, "bad": 1}, COSTS, "value of good must be a number"),
        ({"good": None, "bad": 1}, COSTS, "value of good must be a number"),
        ({**VALUES, "god": 1}, COSTS, "god"),
        (VALUES, {"A": 0}, "no cost for B, C"),
        (VALUES, {**COSTS, "B": "20"}, "cost of B must be a number"),
        (VALUES, {**COSTS, "B": math.inf}, "cost of B must be a number"),
        (VALUES, pd.Series([1, 2, 3, 4], list("ABCA")), "cost of A twice"),
    ],
)
def test_bad_amounts_are_refused_by_name(count_fit, values, costs, message):
    with pytest.raises(ValueError, match=message):
        count_fit.compute_net_benefit(values, costs)


@pytest.mark.parametrize("multipliers", [[], [-1], [math.nan], ["a"], 3, range(2000)])
def test_bad_multipliers_are_refused(count_fit, multipliers):
    with pytest.raises(ValueError, match="multipliers must be"):
        count_fit.compute_acceptability(VALUES, COSTS, multipliers)
