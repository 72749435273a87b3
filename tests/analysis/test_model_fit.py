"""Deviance, DIC and leaving studies out.

The published deviances are from multinma 0.8.0, after the NICE technical support documents.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import mmtc_widgets as mw
from mmtc_widgets.analysis.gls import CovarianceComponents, build_weight_matrix, fit_gls
from mmtc_widgets.analysis.linearization import linearize_evidence
from mmtc_widgets.analysis.model_fit.omission_shift import OmissionShifts
from mmtc_widgets.analysis.model_fit.study_likelihood import (
    StudyLikelihood,
    compute_integrated_log_likelihood,
)
from tests.analysis.networks import FIXED_EFFECT, RANDOM_EFFECTS

pytestmark = pytest.mark.slow

NORMAL = FIXED_EFFECT.replace(likelihood="normal", within=0)
ESTIMATES = np.array([0.1, 0.5, 0.3, 1.4, 0.2])
STANDARD_ERRORS = np.array([0.2, 0.3, 0.08, 0.4, 0.25])


@pytest.fixture(scope="module")
def blocker_fit(data_directory):
    return mw.fit(mw.read_network(data_directory / "blocker.csv"), FIXED_EFFECT, ess=2000)


@pytest.fixture(scope="module")
def poison_fit():
    return mw.fit(mw.datasets.poison(), "achana-2b")


@pytest.fixture(scope="module")
def contrast_fit():
    rows = [
        row
        for index, (y, se) in enumerate(zip(ESTIMATES, STANDARD_ERRORS, strict=True))
        for row in ((f"Study {index}", "A", "o", None, None), (f"Study {index}", "B", "o", y, se))
    ]
    frame = pd.DataFrame(rows, columns=["study", "treatment", "outcome", "difference", "se"])
    return mw.fit(mw.Network.from_frame(frame), NORMAL, ess=4000)


@pytest.mark.parametrize(
    ("data", "model", "deviance", "dic"),
    [
        ("smoking", RANDOM_EFFECTS, 54.0, 98.4),
        ("blocker", FIXED_EFFECT, 46.8, 69.8),
        ("blocker", RANDOM_EFFECTS, 41.9, 70.0),
        ("thrombolytics", FIXED_EFFECT, 105.9, 163.9),
    ],
)
def test_deviance_and_dic_match_published_values(data_directory, data, model, deviance, dic):
    actual = mw.fit(mw.read_network(data_directory / f"{data}.csv"), model, ess=2000).dic()
    # The deviance has a posterior SD near 10, so both sides carry Monte Carlo errors near 0.25.
    assert actual["residual_deviance"] == pytest.approx(deviance, abs=1)
    assert actual["dic"] == pytest.approx(dic, abs=2)


@pytest.mark.parametrize(
    ("data", "model", "expected"),
    [
        ("dietary_fat", FIXED_EFFECT, {"residual_deviance": 22.4}),
        ("dietary_fat", RANDOM_EFFECTS, {"dic": 34.9}),
        ("diabetes", FIXED_EFFECT, {"residual_deviance": 78.25, "dic": 105.2}),
        ("diabetes", RANDOM_EFFECTS, {"residual_deviance": 53.7, "dic": 91.7}),
    ],
)
@pytest.mark.filterwarnings("ignore::mmtc_widgets.readers.DataWarning")
def test_rates_and_hazards_match_published_deviances(data_directory, data, model, expected):
    network = mw.read_network(data_directory / "examples" / f"{data}.csv", merge_arms=True)
    actual = mw.fit(network, model, ess=2000).dic()
    for name, value in expected.items():
        assert actual[name] == pytest.approx(value, abs=2 if name == "dic" else 1)


def test_the_default_dic_of_one_outcome_is_residual_deviance_plus_pd(blocker_fit):
    fit = mw.fit(blocker_fit.network, ess=2000)
    actual = fit.dic()
    assert actual["dic"] == pytest.approx(actual["residual_deviance"] + actual["pd"])
    assert actual["dic"] == pytest.approx(70.0, abs=2)
    assert len(mw.compare_models({"default": fit, "fixed": blocker_fit})) == 2


def test_the_deviance_of_means_matches_the_published_value(data_directory):
    network = mw.read_network(data_directory / "layouts" / "multinma_parkinsons.csv")
    actual = mw.fit(network, NORMAL, ess=2000).dic()
    assert actual["residual_deviance"] == pytest.approx(13.3, abs=0.5)


def test_a_contrast_is_one_data_point(contrast_fit):
    weights = STANDARD_ERRORS**-2
    cochran_q = weights @ (ESTIMATES - np.average(ESTIMATES, weights=weights)) ** 2
    actual = contrast_fit.dic()
    assert actual["points"] == 5
    assert actual["pd"] == pytest.approx(1, abs=0.1)
    assert actual["residual_deviance"] == pytest.approx(cochran_q + 1, abs=0.1)


@pytest.mark.parametrize(("refit", "method"), [(True, "refitted"), (False, "approximated")])
def test_leaving_out_matches_inverse_variance_pooling(contrast_fit, refit, method):
    weights = STANDARD_ERRORS**-2 * (1 - np.eye(5))
    mean, sd = weights @ ESTIMATES / weights.sum(1), weights.sum(1) ** -0.5
    scores = contrast_fit.leave_one_out(refit=refit)
    assert set(scores["method"]) == {"reweighted", method}
    assert (mw.Provenance.APPROXIMATE in scores.provenance) != refit
    expected = stats.norm(mean, np.hypot(sd, STANDARD_ERRORS)).logpdf(ESTIMATES)
    assert scores["log_score"].to_numpy() == pytest.approx(expected, abs=0.15)
    effect = contrast_fit.influence("B", refit=refit).sort_values("study")
    assert np.abs((effect["mean"] - mean) / sd).max() < 0.15
    assert np.abs((effect["upper"] - effect["lower"]) / (3.92 * sd) - 1).max() < 0.15


def test_only_a_study_with_most_of_the_information_is_refitted(contrast_fit):
    shifts, weights = OmissionShifts(contrast_fit.posterior), STANDARD_ERRORS**-2
    leverages = [shifts.compute_leverage(study) for study in range(5)]
    assert leverages == pytest.approx(weights / weights.sum(), abs=1e-3)
    # The fourth study moves the effect by half an SD, but holds only 3% of the information.
    is_refitted = contrast_fit.leave_one_out(refit=True)["method"] == "refitted"
    assert is_refitted.tolist() == [False, False, True, False, False]


def test_the_integrated_likelihood_of_a_contrast_is_its_normal_density(contrast_fit):
    d = contrast_fit.posterior.draws("d")[:, 1]
    expected = stats.norm(d, STANDARD_ERRORS).logpdf(ESTIMATES)
    actual = compute_integrated_log_likelihood(contrast_fit.posterior)
    assert actual == pytest.approx(expected, abs=1e-3)


def test_binomial_scores_match_quadrature(blocker_fit):
    evidence = blocker_fit.posterior.evidence
    events, n = evidence.events.reshape(-1, 2), evidence.n.reshape(-1, 2)
    d, baseline = np.linspace(-0.7, 0.2, 91), np.linspace(-6, 0, 601)[:, None]
    risks = special.expit(np.array([baseline - d / 2, baseline + d / 2]))
    log_pmf = stats.binom.logpmf(events[..., None, None], n[..., None, None], risks)
    by_study = special.logsumexp(log_pmf.sum(axis=1), axis=1) + np.log(0.01)
    total = by_study.sum(axis=0)
    expected = special.logsumexp(total) - special.logsumexp(total - by_study, axis=1)
    assert blocker_fit.leave_one_out()["log_score"].to_numpy() == pytest.approx(expected, abs=0.15)


def test_poisson_scores_with_zero_cells_match_the_conditional_binomial():
    events = np.array([[0, 3], [4, 9], [2, 0], [12, 30], [1, 5], [7, 11]])
    exposure = np.array([[50, 90], [100, 100], [40, 20], [300, 420], [80, 200], [150, 100]])
    network = mw.Network()
    for index, arms in enumerate(np.stack([events, exposure], axis=-1).tolist()):
        results = [{"o": {"events": count, "exposure": time}} for count, time in arms]
        network = network.add_study(f"Study {index}", dict(zip("AB", results, strict=True)))
    # Under a flat prior on a study's log rate, its likelihood is binomial given its total.
    d, totals = np.linspace(-1, 2, 301)[:, None], events.sum(axis=1)
    share = special.expit(d + np.log(exposure[:, 1] / exposure[:, 0]))
    by_study = stats.binom.logpmf(events[:, 1], totals, share) - np.log(totals)
    total = by_study.sum(axis=1, keepdims=True)
    expected = special.logsumexp(total) - special.logsumexp(total - by_study, axis=0)
    scores = mw.fit(network, FIXED_EFFECT, ess=2000).leave_one_out()
    assert scores["log_score"].to_numpy() == pytest.approx(expected, abs=0.15)


def make_counts(events, n, **fields):
    return {"events": events, "n": n, **fields}


BINOMIAL = make_counts(4, 12), make_counts(6, 14)
MARGIN_CASES = {
    "binomial": (make_counts(7, 12), make_counts(9, 14)),
    "zero cell": (make_counts(0, 12), make_counts(2, 14)),
    "double zero": (make_counts(0, 12), make_counts(0, 14)),
    "poisson": ({"events": 0, "exposure": 40}, {"events": 3, "exposure": 90}),
    "cloglog": (make_counts(3, 12, time=2), make_counts(14, 14, time=2)),
    "normal": ({"mean": 1.0, "sd": 2, "n": 12}, {"mean": 0.2, "sd": 2, "n": 14}),
}
COPULAS = {
    "clayton midpoint": (mw.Model(copula="clayton", strength=2, form="midpoint"), {"theta": 2.0}),
    "clayton exact": (mw.Model(copula="clayton", strength=2, form="exact"), {"theta": 2.0}),
    "gaussian exact": (mw.Model(strength=0.7, form="exact"), {"rho_within": [[1, 0.7], [0.7, 1]]}),
}


@pytest.mark.parametrize("copula", COPULAS)
@pytest.mark.parametrize("margin", MARGIN_CASES)
def test_the_integrated_likelihood_matches_plain_monte_carlo(poison_fit, margin, copula):
    arms = {
        arm: {"x": first, "y": second}
        for arm, first, second in zip("AB", BINOMIAL, MARGIN_CASES[margin], strict=True)
    }
    network, rng, size = mw.Network().add_study("S", arms), np.random.default_rng(0), 100_000
    model, dependence = COPULAS[copula]
    model = model.replace(heterogeneity="independent", baseline_sd=1)
    d = np.array([[0, 0], [0.3, -0.2]])
    values = {"d": d, "sigma": [0.5, 0.5], **dependence}
    chains = {name: np.array([[value] * 100]) for name, value in values.items()}
    posterior = replace(
        poison_fit.posterior,
        network=network,
        model=model,
        evidence=network.evidence(),
        chains=chains,
    )
    # Both baselines are drawn from N(0, 1). That of the means is reweighted to a flat prior.
    baselines = rng.normal(size=(size, 1, 2))
    random_effects = rng.normal(0, 0.5, (size, 1, 2)) * np.array([-0.5, 0.5])[:, None]
    eta = (baselines + d - d.mean(axis=0) + random_effects).reshape(size, 4)
    weights = np.exp(posterior.compute_log_likelihood(eta, np.zeros(size, int)).sum(axis=1))
    if margin == "normal":
        weights *= np.exp(baselines[:, 0, 1] ** 2 / 2)
    chains["eta"] = eta[rng.choice(size, 100, p=weights / weights.sum())][None]
    prediction = StudyLikelihood(posterior, 0).evaluate_out_of_sample(posterior, 200, rng)
    error = 3 * weights.std() / weights.mean() / np.sqrt(size)
    actual = np.exp(prediction.log_likelihood).mean() / (2 * np.pi)
    assert actual == pytest.approx(weights.mean(), rel=np.hypot(error, 0.03))


def test_the_low_rank_shift_is_the_difference_between_two_least_squares_fits(poison_fit):
    posterior = poison_fit.posterior
    evidence, shifts = linearize_evidence(posterior), OmissionShifts(posterior)
    components = CovarianceComponents.from_posterior(posterior)

    def fit_rows(rows):
        selected = evidence.select_rows(rows)
        weight = build_weight_matrix(selected, components)
        prior = posterior.compute_prior_precision()
        return fit_gls(posterior.design_matrix[rows], weight, selected.y, prior)

    class UnitNoise:
        """A row of zeros, then the identity matrix, reveal the mean and each factor."""

        def standard_normal(self, shape):
            return np.eye(*shape, k=-1)

    full = fit_rows(np.arange(len(evidence.y)))
    for study in range(len(evidence.studies)):
        reduced = fit_rows(np.flatnonzero(evidence.study != study))
        draws = np.tensordot(*shifts.draw_shift(study, UnitNoise()), 1)
        mean, *others = draws.reshape(len(draws), -1)
        factors = others - mean
        sd = np.sqrt(reduced.covariance.diagonal())
        np.testing.assert_allclose((full.estimate + mean - reduced.estimate) / sd, 0, atol=1e-6)
        error = full.covariance + factors.T @ factors - reduced.covariance
        np.testing.assert_allclose(error / np.outer(sd, sd), 0, atol=1e-6)


def test_cpo_is_the_harmonic_mean_of_the_likelihood(blocker_fit):
    evidence, eta = blocker_fit.posterior.evidence, blocker_fit.posterior.draws("eta")
    likelihood = stats.binom.pmf(evidence.events, evidence.n, special.expit(eta))
    expected = -np.log(stats.hmean(likelihood.reshape(len(eta), -1, 2).prod(axis=2)))
    assert blocker_fit.cpo()["minus_log_cpo"].to_numpy() == pytest.approx(expected, rel=1e-5)


def test_an_effect_that_rests_on_one_study_is_not_estimable_without_it(poison_fit):
    table = poison_fit.influence("FE", "medicines", refit=False)
    expected = {
        each.name for each in poison_fit.network.records if each.get_result("FE", "medicines")
    }
    assert set(table.loc[table["mean"].isna(), "study"]) == expected
    assert "cannot be estimated without" in table.remarks[0]
    scores = poison_fit.leave_one_out(refit=False).set_index("study")
    assert scores.loc[list(expected), "log_score"].isna().all()


def test_the_influence_on_an_effect_that_is_not_estimable_is_refused(poison_fit):
    with pytest.raises(ValueError, match="not estimable"):
        poison_fit.influence("FE", "pcc_number")


def test_models_are_ranked_by_total_deviance(poison_fit):
    other = mw.fit(poison_fit.network.with_reference("E"), poison_fit.model.replace(within=0.8))
    table = mw.compare_models({"near 0": poison_fit, "0.8": other})
    expected = abs(poison_fit.dic()["dic_total"] - other.dic()["dic_total"])
    assert table["difference"].tolist() == pytest.approx([0, expected])


def test_incomparable_fits_are_refused(poison_fit):
    def relabel_fit(model, network=poison_fit.network):
        evidence = network.evidence(model.corrected is not False)
        return mw.Fit(
            replace(poison_fit.posterior, network=network, model=model, evidence=evidence)
        )

    corrected, uncorrected = relabel_fit(mw.PRESETS["achana-1"]), relabel_fit(RANDOM_EFFECTS)
    midpoint = relabel_fit(mw.Model(form="midpoint"))
    smaller_network = poison_fit.network.switch_off(poison_fit.network.studies[0])
    for first, second, reason in [
        (poison_fit, corrected, "the normal likelihood and the other the binomial"),
        (corrected, uncorrected, "continuity-corrected"),
        (midpoint, uncorrected, "copula='independence'"),
        (midpoint, relabel_fit(mw.Model(form="liu")), "different forms"),
        (poison_fit, relabel_fit(poison_fit.model, smaller_network), "different data"),
    ]:
        with pytest.raises(ValueError, match=f"DIC cannot compare a with b: .*{reason}"):
            mw.compare_models({"a": first, "b": second})


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_reweighting_agrees_with_refitting_beside_zero_cells(monkeypatch):
    fit = mw.fit(mw.datasets.poison().select_outcomes("medicines"), "liu-umtc", ess=2000)
    reweighted = fit.leave_one_out(refit=False).query("method == 'reweighted'")
    monkeypatch.setattr("mmtc_widgets.analysis.model_fit.leave_one_out._MIN_EFFECTIVE_FRACTION", 2)
    refitted = fit.leave_one_out(refit=True).loc[reweighted.index]
    assert len(reweighted) > 3 and set(refitted["method"]) == {"refitted"}
    expected = refitted["log_score"].to_numpy()
    assert reweighted["log_score"].to_numpy() == pytest.approx(expected, abs=0.3)
