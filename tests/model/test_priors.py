"""Priors, and the matrices built from them, against SciPy and rejection sampling."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import mmtc_widgets as mw
from mmtc_widgets.model import hyperparameters as hyper
from mmtc_widgets.model.implied import sample_prior
from mmtc_widgets.model.priors import (
    LKJ,
    Beta,
    GammaPrecision,
    HalfNormal,
    InverseWishart,
    LogNormal,
    Uniform,
)

POISON = mw.datasets.poison()
ACHANA = mw.Model.preset("achana-2b")
UPPER = np.triu_indices(3, 1)


def have_same_distribution(a, b):
    return stats.ks_2samp(a, b).statistic < 0.035


@pytest.mark.parametrize(
    ("prior", "expected"),
    [
        (Uniform(0, 2), stats.uniform(0, 2)),
        (HalfNormal(3), stats.halfnorm(0, 3)),
        (LogNormal(-1, 0.7), stats.lognorm(0.7, scale=np.exp(-1))),
        (Beta(2, 5, -0.5, 1), stats.beta(2, 5, -0.5, 1.5)),
    ],
)
def test_tables_hold_the_quantiles(prior, expected):
    scores = np.linspace(-4.01, 4.01, 37)
    actual = hyper.interpolate_quantiles(hyper.tabulate_quantiles(prior), 0, scores)
    np.testing.assert_allclose(actual, expected.ppf(stats.norm.cdf(scores)), rtol=1e-3, atol=1e-5)


def test_the_vague_gamma_prior_is_right_where_a_posterior_can_lie():
    sd = np.array([0.03, 0.1, 0.5, 2])
    precision = stats.gamma(0.001, scale=1000)
    scores = stats.norm.ppf(precision.sf(sd**-2) / precision.sf(1e-8))
    np.testing.assert_allclose(
        hyper.interpolate_quantiles(hyper.tabulate_quantiles(GammaPrecision()), 0, scores),
        sd,
        rtol=0.01,
    )


@given(st.floats(-0.8, 0.8), st.floats(0.01, 0.5))
def test_a_prior_has_the_requested_mean_and_sd(mean, sd):
    beta, uniform = Beta.around(mean, sd), Uniform.around(mean, sd)
    for actual in (
        stats.beta(beta.a, beta.b, -1, 2),
        stats.uniform(uniform.low, np.ptp(uniform.support)),
    ):
        assert (actual.mean(), actual.std()) == pytest.approx((mean, sd), abs=1e-9)


def test_inverse_wishart_matches_scipy():
    prior = InverseWishart(0.5, 0.6, 5)
    draws = sample_prior(ACHANA.replace(between=prior), POISON, 8000)
    sd, rho = hyper.decompose_covariance(
        stats.invwishart(5, prior.build_scale_matrix(3)).rvs(8000, random_state=1)
    )
    for i, j in zip(*UPPER, strict=True):
        assert have_same_distribution(draws["rho"][:, i, j], rho[:, i, j])
    for i in range(3):
        assert have_same_distribution(draws["sigma"][:, i], sd[:, i])


def test_lkj_has_its_beta_margins_between_and_within_studies():
    draws = sample_prior(mw.Model(between=LKJ(1), strength=LKJ(3)), POISON, 8000)
    for name, shape in (("rho", 1.5), ("rho_within", 3.5)):
        for values in draws[name][:, *UPPER].T:
            assert stats.kstest(values, stats.beta(shape, shape, -1, 2).cdf).statistic < 0.025


def test_spherical_prior_follows_achanas_formula():
    a, b, c = np.random.default_rng(1).uniform(0, np.pi, (3, 8000))
    expected = np.cos(a), np.cos(b), np.cos(a) * np.cos(b) + np.sin(a) * np.sin(b) * np.cos(c)
    actual = sample_prior(ACHANA, POISON, 8000)["rho"][:, *UPPER].T
    assert all(map(have_same_distribution, actual, expected, strict=True))


@pytest.mark.parametrize("prior", [Uniform(-1, 1), Uniform(0.3, 0.99), Beta(1.2, 1.5)])
@pytest.mark.parametrize("dim", [3, 4])
def test_within_study_priors_are_truncated_to_valid_matrices(prior, dim):
    network = mw.Simulator(studies=3, outcomes=dim).network(0)
    actual = sample_prior(ACHANA.replace(within=prior), network, 30000)["rho_within"]
    upper = np.triu_indices(dim, 1)
    candidates = np.tile(np.eye(dim), (60000, 1, 1))
    candidates[:, *upper] = prior.sample((60000, len(upper[0])), np.random.default_rng(2))
    valid = candidates[np.linalg.eigvalsh(candidates, "U")[:, 0] > 0]
    assert np.linalg.eigvalsh(actual).min() > -1e-9
    assert all(map(have_same_distribution, actual[:, *upper].T, valid[:, *upper].T, strict=True))


def test_fixed_correlations_are_drawn_as_given():
    a, b, c = POISON.outcomes
    draws = sample_prior(ACHANA.replace(within={(b, a): 0.5, (b, c): -0.3}, between=0.4), POISON, 3)
    np.testing.assert_allclose(draws["rho_within"][0][UPPER], [0.5, 0, -0.3], atol=1e-9)
    np.testing.assert_allclose(draws["rho"][:, *UPPER], 0.4)


def test_strength_can_be_stated_as_kendalls_tau():
    clayton = mw.Model(copula="clayton", strength=0.8, strength_scale="tau")
    np.testing.assert_allclose(sample_prior(clayton, POISON, 3)["theta"], 8)
    gaussian = mw.Model(strength=1 / 3, strength_scale="tau")
    np.testing.assert_allclose(sample_prior(gaussian, POISON, 3)["rho_within"][:, *UPPER], 0.5)
