"""Copulas against statsmodels, their own distribution functions, and exact probabilities."""

from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats
from statsmodels.distributions.copula import api as independent

from mmtc_widgets.model.copulas import COPULAS
from mmtc_widgets.model.margins import FORM_OFFSETS, MARGINS, Observations

# Each family's generator and its inverse, from the textbook.
GENERATORS = {
    "clayton": (lambda u, t: u**-t - 1, lambda s, t: np.maximum(1 + s, 0) ** (-1 / t)),
    "gumbel": (lambda u, t: (-np.log(u)) ** t, lambda s, t: np.exp(-(s ** (1 / t)))),
    "frank": (
        lambda u, t: -np.log(np.expm1(-t * u) / np.expm1(-t)),
        lambda s, t: -np.log1p(np.exp(-s) * np.expm1(-t)) / t,
    ),
}
CASES = [("clayton", 2), ("clayton", -0.2), ("gumbel", 1.8), ("frank", 4)]


def compute_cdf(name, u, theta):
    generator, inverse = GENERATORS[name]
    return inverse(generator(u, theta).sum(0), theta)


def compute_density(name, u, theta):
    return np.exp(COPULAS[name].log_density(np.log(u), np.ones(u.shape, bool), theta))


@pytest.mark.parametrize(
    ("name", "theta", "dim"),
    [*((*case, dim) for case in CASES for dim in (2, 3, 4, 5)), ("frank", -3, 2)],
)
def test_density_is_the_derivative_of_the_distribution_function(name, theta, dim):
    u, step = np.random.default_rng(0).uniform(0.45, 0.9, (dim, 20)).astype(np.longdouble), 2e-3
    corners = np.array(list(product((1, -1), repeat=dim)))
    mass = sum(
        corner.prod() * compute_cdf(name, u + step * corner[:, None], theta) for corner in corners
    )
    np.testing.assert_allclose(
        compute_density(name, u.astype(float), theta), mass / (2 * step) ** dim, rtol=0.02
    )


@pytest.mark.parametrize(("name", "theta"), [("clayton", 8), ("gumbel", 5), ("frank", 12)])
def test_strong_dependence_matches_statsmodels(name, theta):
    u = COPULAS[name].sample(theta, 50, 2, np.random.default_rng(0))
    reference = getattr(independent, f"{name.title()}Copula")(theta)
    np.testing.assert_allclose(compute_density(name, u.T, theta), reference.pdf(u), rtol=1e-6)
    np.testing.assert_allclose(COPULAS[name].cdf(*u.T, theta), reference.cdf(u), rtol=1e-6)


@pytest.mark.parametrize(("name", "theta"), CASES)
@given(joined=st.lists(st.booleans(), min_size=4, max_size=4))
def test_unreported_outcomes_leave_the_smaller_copula(name, theta, joined):
    u, joined = np.array([[0.5], [0.8], [0.6], [0.7]]), np.array(joined)
    actual = np.exp(COPULAS[name].log_density(np.log(u), joined[:, None], theta))
    assert actual == pytest.approx(
        compute_density(name, u[joined], theta) if joined.sum() > 1 else 1
    )


@pytest.mark.parametrize("name", GENERATORS)
def test_density_stays_finite_in_the_far_tails(name):
    log_u = special.log_ndtr(np.array(list(product((-30.0, 0, 30), repeat=3))).T)
    for theta in (*COPULAS[name].limits(3), 1.001):
        assert np.isfinite(COPULAS[name].log_density(log_u, np.ones((3, 1), bool), theta)).all()


@pytest.mark.parametrize(
    ("name", "theta"),
    [*CASES, ("frank", -5), ("frank", 60), ("gaussian", -0.4), ("independence", 0)],
)
def test_samples_have_uniform_margins_and_the_stated_dependence(name, theta):
    family = COPULAS[name]
    u = family.sample(theta, 10000, 2 if theta < -1 else 3, np.random.default_rng(1))[:, -2:]
    assert stats.kstest(u[:, 1], "uniform").statistic < 0.02
    assert stats.kendalltau(*u.T).statistic == pytest.approx(family.kendall(theta), abs=0.02)
    scores = np.corrcoef(special.ndtri(u.T))[0, 1]
    assert scores == pytest.approx(family.normal_correlation(theta), abs=0.03)
    assert family.theta(family.kendall(theta)) == pytest.approx(theta, rel=1e-4)


def test_tail_dependence_is_the_limit_of_the_distribution_function():
    edge = np.full(2, 1e-7)
    for name, theta in (("clayton", 2), ("gumbel", 1.8), ("frank", 4)):
        lower = compute_cdf(name, edge, theta) / edge[0]
        upper = (compute_cdf(name, 1 - edge, theta) - 1 + 2 * edge[0]) / edge[0]
        assert COPULAS[name].tail_dependence(theta) == pytest.approx((lower, upper), abs=1e-3)


@pytest.mark.parametrize(
    ("name", "theta", "form", "max_distance"),
    [
        ("clayton", 2, "midpoint", 0.015),
        ("clayton", 2, "liu", 0.06),
        ("frank", 4, "midpoint", 0.015),
        ("gumbel", 1.8, "midpoint", 0.015),
    ],
)
def test_both_forms_are_near_the_exact_rectangle_probabilities(name, theta, form, max_distance):
    n, risks, r = 60, (0.3, 0.4), np.arange(1, 60.0)
    edges = [np.clip(stats.binom.cdf(np.arange(n), n, p), 1e-300, 1) for p in risks]
    with np.errstate(over="ignore", divide="ignore"):
        exact = np.diff(
            np.diff(compute_cdf(name, np.array(np.meshgrid(*edges)), theta), axis=0), axis=1
        )
    u = [
        special.ndtr(
            MARGINS["binomial"].compute_normal_score(
                special.logit(p), Observations(r, n), FORM_OFFSETS[form]
            )
        )
        for p in risks
    ]
    margins = np.prod(np.meshgrid(*(stats.binom.pmf(r, n, p) for p in risks)), 0)
    actual = margins * compute_density(name, np.array(np.meshgrid(*u)), theta)
    assert actual.sum() == pytest.approx(1, abs=max_distance / 3)
    assert np.abs(actual - exact).sum() / 2 < max_distance
