"""Absolute risks and their baseline model, against closed forms and brute-force integration."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import mmtc_widgets as mw
from mmtc_widgets.analysis.decision.baseline import fit_baseline
from mmtc_widgets.model.margins import MARGINS, Observations

MEAN = np.array([[0, 0], [0.5, -0.2], [1.0, 0.4]])
Z = stats.norm.ppf(0.975)
QUANTILES = [0.025, 0.5, 0.975]
LIMITS = ["lower", "median", "upper"]


def get_row(table, outcome, treatment):
    return table.set_index(["outcome", "treatment"]).loc[outcome, treatment]


def build_network(*results):
    """Build a trial of A and B for each pair of results on the outcome x."""
    network = mw.Network()
    for index, (first, second) in enumerate(results):
        network = network.add_study(f"Study {index}", {"A": {"x": first}, "B": {"x": second}})
    return network


def integrate_baseline_quantiles(log_likelihoods, eta, prior_mean):
    """Integrate the baseline model on dense even grids, with each arm's likelihood on `eta`."""
    sds, density = np.arange(0.02, 12, 0.04), 0
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=0))
    for sd in sds:
        kernel = stats.norm.pdf(eta - eta[0], 0, sd)
        kernel = np.concatenate([kernel[:0:-1], kernel])
        marginals = [np.convolve(kernel / kernel.sum(), arm, "valid") for arm in likelihoods.T]
        density += np.prod(marginals, axis=0) * stats.t.pdf(sd, 4)
    density *= stats.norm.pdf(eta, prior_mean, 10)
    return np.interp(QUANTILES, (density.cumsum() - density / 2) / density.sum(), eta)


@pytest.mark.parametrize(
    ("margin", "events", "sizes"),
    [
        ("binomial", [12], [100]),
        ("binomial", [0, 0, 1, 0, 2], [30, 50, 40, 20, 100]),
        ("binomial", [5, 60, 30, 95], [100, 100, 50, 100]),
        ("cloglog", [3, 20, 10], [10, 20, 40]),
        ("poisson", [0, 4, 25], [20, 35, 60]),
    ],
)
def test_the_baseline_matches_brute_force_integration(margin, events, sizes):
    events, sizes = np.array(events, float), np.array(sizes, float)
    eta = np.arange(-30, 25, 0.04)[:, None]
    if margin == "poisson":
        arms = Observations(events, 1.0, np.log(sizes))
        log_likelihoods = stats.poisson.logpmf(events, sizes * np.exp(eta))
    else:
        arms = Observations(events, sizes)
        risk = special.expit(eta) if margin == "binomial" else -np.expm1(-np.exp(eta))
        log_likelihoods = stats.binom.logpmf(events, sizes, risk)
    prior_mean = np.median(MARGINS[margin].estimate_site(arms).y)
    expected = integrate_baseline_quantiles(log_likelihoods, eta[:, 0], prior_mean)
    draws = fit_baseline(MARGINS[margin], arms).draw(20_000, np.random.default_rng(0))
    assert np.quantile(draws, QUANTILES) == pytest.approx(expected, abs=0.01 * np.ptp(expected))


@pytest.mark.slow
def test_many_sparse_arms_recover_the_true_baseline():
    """A continuity correction would put this mean near -4.1."""
    rng = np.random.default_rng(0)
    events = rng.binomial(50, special.expit(rng.normal(-5, 0.7, 600)))
    posterior = fit_baseline(MARGINS["binomial"], Observations(events, np.full(600, 50)))
    means, predictions = (posterior.draw(4000, rng, predictive=each) for each in (False, True))
    assert abs(means.mean() + 5) < 3 * means.std() < 0.5
    assert predictions.std() == pytest.approx(0.7, abs=0.3)


@pytest.mark.slow
@settings(max_examples=20)
@given(
    st.sampled_from(["binomial", "cloglog", "poisson"]),
    st.lists(st.tuples(st.floats(0, 1), st.sampled_from([1, 10, 10**6])), min_size=1, max_size=4),
)
def test_extreme_counts_give_a_finite_baseline(margin, arms):
    proportions, sizes = np.array(arms).T
    posterior = fit_baseline(MARGINS[margin], Observations(np.round(proportions * sizes), sizes))
    assert np.isfinite(posterior.draw(100, np.random.default_rng(0))).all()


def test_risks_do_not_depend_on_the_comparator(poison_fit):
    columns = ["outcome", "treatment", "mean", "sd", *LIMITS, "unbounded"]
    expected = pd.DataFrame(poison_fit.risks())[columns]
    for comparator in poison_fit.network.treatments:
        table = pd.DataFrame(poison_fit.risks(comparator=comparator))
        pd.testing.assert_frame_equal(table[columns], expected)


def test_the_modelled_baseline_is_uncertain(build_star, build_fit):
    fit = build_fit(build_star("ABCDEFGHI"), draws=4000)
    mean, predictive = (get_row(fit.risks(each), "good", "A") for each in (None, "predictive"))
    fixed_effect_width = 2 * Z * (0.2 * 0.8 / 800) ** 0.5
    assert mean["median"] == pytest.approx(0.2, abs=0.003)
    assert fixed_effect_width < mean.upper - mean.lower < predictive.upper - predictive.lower


def test_a_known_baseline_gives_closed_form_comparisons(build_star, build_fit):
    table = build_fit(build_star(), MEAN, 0.3).risks({"good": 0.1})
    risks = special.expit(special.logit(0.1) + 1 + 0.3 * np.array([-Z, 0, Z]))
    row = get_row(table, "good", "C")
    assert list(row[LIMITS]) == pytest.approx(risks, abs=0.004)
    for name, expected in [("difference", risks - 0.1), ("risk_ratio", risks / 0.1)]:
        assert list(row[[f"{name}_lower", name, f"{name}_upper"]]) == pytest.approx(
            expected, rel=0.03
        )
    assert list(row[["nnt_upper", "nnt", "nnt_lower"]]) == pytest.approx(
        1 / (risks - 0.1), rel=0.03
    )
    assert (row.nnt_direction, get_row(table, "bad", "C").nnt_direction) == ("benefit", "harm")


def test_the_interval_of_a_number_needed_to_treat_can_pass_through_infinity(build_star, build_fit):
    table = build_fit(build_star(better={}), MEAN, 0.3).risks(0.1)
    row = get_row(table, "bad", "B")
    assert row.difference_lower < row.difference < 0 < row.difference_upper
    assert (row.nnt_lower, row.nnt_upper) == (-1 / row.difference_lower, np.inf)
    assert (row.nnt_direction, row.nnt_opposite) == ("fewer events", 1 / row.difference_upper)
    assert f"to NNTM {row.nnt_opposite:.0f})" in table.chart(show="nnt").to_svg()
    assert np.isnan(get_row(table, "bad", "A").nnt)


def test_an_interval_is_normal_on_the_logit_scale(build_star, build_fit):
    table = build_fit(build_star(), MEAN, 0.3).risks((0.1, 0.3), "B")
    assert list(get_row(table, "good", "B")[["lower", "upper"]]) == pytest.approx([0.1, 0.3], 1e-3)
    limits = special.logit([0.1, 0.3])
    sd = np.hypot(np.ptp(limits) / 2 / Z, 0.3)
    expected = special.expit(limits.mean() - 0.5 + sd * np.array([-Z, 0, Z]))
    assert list(get_row(table, "good", "A")[LIMITS]) == pytest.approx(expected, abs=0.003)


@pytest.mark.parametrize("count", [100, 400, 5000])
def test_given_draws_keep_their_distribution_and_correlation(build_star, build_fit, count):
    good = np.sort(np.random.default_rng(0).beta(20, 80, count))
    draws = build_fit(build_star(), draws=400).draw_risks(
        pd.DataFrame({"good": good, "bad": good / 2})
    )
    assert list(draws["bad: A"]) == pytest.approx(list(draws["good: A"] / 2))
    assert draws["good: A"].std() == pytest.approx(good.std(), rel=0.02)


def test_risk_draws_belong_to_the_draws_of_the_effects(build_star, build_fit):
    fit = build_fit(build_star(), MEAN, 0.3, draws=400)
    risks, effects = fit.draw_risks(), fit.draws()
    log_odds_ratios = special.logit(risks["bad: C"]) - special.logit(risks["bad: A"])
    assert list(log_odds_ratios) == pytest.approx(list(effects["bad: C v A"]))
    assert risks["bad: C"].median() == pytest.approx(get_row(fit.risks(), "bad", "C")["median"])


def test_hazard_ratios_apply_to_the_cumulative_hazard(build_fit):
    arms = [{"events": 1e5 * -np.expm1(-0.1 * time), "n": 1e5, "time": time} for time in (1, 2, 8)]
    contrast = {}, {"difference": -0.7, "se": 0.2}
    fit = build_fit(
        build_network(*zip(arms, arms, strict=True), contrast), np.log(0.5), 0, draws=400
    )
    assert list(fit.risks()["median"]) == pytest.approx(-np.expm1([-0.2, -0.1]), rel=0.01)
    assert list(fit.risks(time=10)["median"]) == pytest.approx(-np.expm1([-1, -0.5]), rel=0.01)
    assert fit.risks(time=10).scale[0] == "risk by time 10"
    assert fit.risks(0.36)["median"][1] == pytest.approx(0.2)


@pytest.mark.parametrize("unit", [1, 365])
def test_rates_are_per_unit_of_exposure(build_fit, unit):
    arms = [{"events": 2 * years, "exposure": years * unit} for years in (1000, 3000, 9000)]
    fit = build_fit(build_network(*zip(arms, arms, strict=True)), np.log(0.5), 0, draws=400)
    table = fit.risks()
    assert list(table["median"]) == pytest.approx([2 / unit, 1 / unit], rel=0.01)
    assert (table.risk_ratio[1], table.nnt[1]) == pytest.approx((0.5, unit), rel=0.01)
    assert "per unit of exposure" in table.chart().to_svg()
    assert fit.risks(3)["median"][1] == pytest.approx(1.5)


def test_contrasts_alone_need_a_given_baseline(build_fit):
    network = build_network(({}, {"difference": 0.7, "se": 0.2})).with_measure("x", "log_odds")
    fit = build_fit(network, np.log(3), 0, draws=20)
    assert fit.risks().empty and fit.risks().notes[0].startswith("Give a baseline")
    assert fit.risks(0.5)["median"][1] == pytest.approx(0.75)


def test_an_unbounded_risk_has_no_comparison_and_no_draws(build_star, build_fit):
    network = build_star("AB").add_study("Pilot", {"A": {"bad": (1, 10)}, "C": {"bad": (0, 10)}})
    fit = build_fit(network, draws=200)
    row = get_row(fit.risks(), "bad", "C")
    assert row.unbounded and row[["difference", "risk_ratio", "nnt"]].isna().all()
    assert fit.risks(comparator="C").risk_ratio.isna().all()
    assert "bad: C" not in fit.draw_risks() and fit.draw_risks().notes[-1].endswith("C on bad.")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"baseline": 20}, "between 0 and 1, such as 0.2 for 20%, not 20"),
        ({"baseline": [0.2] * 30 + [np.nan]}, "between 0 and 1.*not nan"),
        ({"baseline": (0.3, 0.1)}, "lower limit, 0.3, above its upper"),
        ({"baseline": (0.2, 0.1, 0.3)}, r"at least 20 draws.*shape \(3,\)"),
        ({"baseline": "median"}, "'mean' or 'predictive', not 'median'"),
        ({"baseline": {"goood": 0.1}}, "Did you mean .good"),
        ({"time": 5}, "only to outcomes whose measure is log_hazard"),
    ],
)
def test_an_invalid_baseline_is_refused(build_star, build_fit, options, message):
    with pytest.raises(ValueError, match=message):
        build_fit(build_star(), draws=20).risks(**options)
