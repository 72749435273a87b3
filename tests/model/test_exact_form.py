"""The exact form against brute-force rectangle probabilities."""

from decimal import Decimal, localcontext
from itertools import product
from math import prod

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import special, stats

from mmtc_widgets.model.copulas import COPULAS, Exchangeable
from mmtc_widgets.model.margins import MARGINS, Observations

CORRELATION = np.array(
    [[1, 0.8, -0.3, 0.2], [0.8, 1, -0.1, 0.4], [-0.3, -0.1, 1, 0.3], [0.2, 0.4, 0.3, 1]]
)
# Each family's generator and its inverse, from the textbook, for high-precision decimals.
GENERATORS = {
    "independence": (lambda u, t: -u.ln(), lambda s, t: (-s).exp()),
    "clayton": (lambda u, t: u**-t - 1, lambda s, t: (1 + s) ** (-1 / t) if s > -1 else 0),
    "gumbel": (lambda u, t: (-u.ln()) ** t, lambda s, t: (-(s ** (1 / t))).exp()),
    "frank": (
        lambda u, t: -(((-t * u).exp() - 1) / ((-t).exp() - 1)).ln(),
        lambda s, t: -(1 + (-s).exp() * ((-t).exp() - 1)).ln() / t,
    ),
}
STRENGTHS = [
    ("independence", 0.0),
    ("clayton", -0.14),
    ("clayton", 0.01),
    ("clayton", 8.0),
    ("gumbel", 1.0),
    ("gumbel", 4.0),
    ("frank", 0.5),
    ("frank", 25.0),
]


def sum_corners(name, theta, lower, upper):
    """Compute the log mean density by inclusion and exclusion, with 120 digits."""
    generator, inverse = GENERATORS[name]
    with localcontext(prec=120):
        theta, total = Decimal(theta), 0
        sides = [
            # A point becomes a side so narrow that its probability is proportional to the density.
            (Decimal(a), Decimal(b) + Decimal("1e-20") * int(a == b))
            for a, b in zip(special.ndtr(lower), special.ndtr(upper), strict=True)
        ]
        ends = [
            [(generator(b, theta), 1), *[(generator(a, theta), -1) for _ in range(a > 0)]]
            for a, b in sides
        ]
        for corner in product(*ends):
            total += prod(sign for _, sign in corner) * inverse(sum(t for t, _ in corner), theta)
        return float((total / prod(b - a for a, b in sides)).ln())


def draw_rectangles(dim, count, seed=0):
    """Draw sides that are points, very narrow, wide or unbounded."""
    rng = np.random.default_rng(seed)
    lower = rng.normal(size=count) + 0.3 * rng.normal(size=(dim, count))
    upper = lower + rng.choice([0, 1e-4, 3e-3, 0.05, 0.3, 1.2], (dim, count))
    kind = rng.integers(7, size=(dim, count))
    return np.where(kind == 0, -np.inf, lower), np.where(kind == 1, np.inf, upper)


def compute_term(name, dependence, lower, upper):
    joined = np.ones(lower.shape, bool)
    return COPULAS[name].compute_log_mean_density(lower, upper, joined, np.asarray(dependence))


@pytest.mark.parametrize(
    ("name", "theta", "dim"),
    [*((*case, dim) for case in STRENGTHS for dim in (2, 3, 5)), ("frank", -6.0, 2)],
)
def test_archimedean_rectangles_match_high_precision_arithmetic(name, theta, dim):
    lower, upper = draw_rectangles(dim, 24 // dim)
    expected = [sum_corners(name, theta, *ends) for ends in zip(lower.T, upper.T, strict=True)]
    np.testing.assert_allclose(compute_term(name, theta, lower, upper), expected, atol=1e-5)


@pytest.mark.parametrize("dim", [2, 3, 4])
def test_gaussian_rectangles_match_scipy(dim):
    lower, upper = draw_rectangles(dim, 30)
    upper = np.maximum(upper, lower + 0.01)
    joint = stats.multivariate_normal(
        cov=CORRELATION[:dim, :dim], seed=0, abseps=1e-9, maxpts=20_000
    )
    expected = joint.cdf(upper.T, lower_limit=lower.T)
    expected /= (special.ndtr(upper) - special.ndtr(lower)).prod(0)
    actual = compute_term("gaussian", CORRELATION[:dim, :dim, None], lower, upper)
    np.testing.assert_allclose(actual, np.log(expected), atol=2e-3)


def test_gaussian_point_conditions_the_other_outcome():
    lower, upper = np.array([[-np.inf], [1.5]]), np.array([[0.4], [1.5]])
    expected = stats.norm.logcdf(0.4, 0.8 * 1.5, 0.6) - stats.norm.logcdf(0.4)
    assert compute_term("gaussian", CORRELATION[:2, :2, None], lower, upper) == pytest.approx(
        expected
    )


@pytest.mark.parametrize(
    ("name", "dependence"), [*STRENGTHS, ("gaussian", CORRELATION[:3, :3, None])]
)
def test_probabilities_of_all_counts_sum_to_one_and_keep_their_margins(name, dependence):
    counts = np.indices((21, 9, 16), float)
    margins = [("binomial", -3.0, 20.0), ("cloglog", 0.5, 8.0), ("poisson", 0.0, 1.0)]
    results = [
        (MARGINS[margin], eta, Observations(values.ravel(), size))
        for (margin, eta, size), values in zip(margins, counts, strict=True)
    ]
    lower, upper = (
        np.array(
            [margin.compute_normal_score(eta, observed, end) for margin, eta, observed in results]
        )
        for end in (0, 1)
    )
    log_margins = sum(
        margin.compute_log_density(eta, observed) for margin, eta, observed in results
    )
    joint = np.exp(log_margins + compute_term(name, dependence, lower, upper)).reshape(
        counts.shape[1:]
    )
    assert joint.sum() == pytest.approx(1, abs=1e-4)
    expected = stats.binom.pmf(np.arange(21), 20, special.expit(-3))
    np.testing.assert_allclose(joint.sum((1, 2)), expected, atol=1e-4)


@pytest.mark.parametrize(("name", "theta"), [*STRENGTHS, ("gaussian", None)])
def test_an_unreported_outcome_leaves_the_smaller_copula(name, theta):
    lower, upper = draw_rectangles(3, 20)
    full, part = (
        (CORRELATION[:3, :3, None], CORRELATION[:2, :2, None]) if theta is None else [theta] * 2
    )
    joined = np.array([[True], [True], [False]])
    actual = COPULAS[name].compute_log_mean_density(lower, upper, joined, np.asarray(full))
    np.testing.assert_allclose(actual, compute_term(name, part, lower[:2], upper[:2]), atol=1e-4)


def test_quadrature_for_a_custom_family_matches_the_closed_form():
    lower, upper = draw_rectangles(2, 30)
    arguments = lower, upper, np.ones(lower.shape, bool), np.float64(4)
    actual = Exchangeable.compute_log_mean_density(COPULAS["frank"], *arguments)
    np.testing.assert_allclose(actual, compute_term("frank", 4.0, lower, upper), atol=1e-5)


@pytest.mark.parametrize("name", ["clayton", "frank", "gumbel", "gaussian"])
def test_rectangles_stay_finite_in_the_far_tails(name):
    sides = [(-np.inf, -60), (-30, -29.9), (0, 0), (-1, 1), (30, 30.1), (60, np.inf)]
    lower, upper = np.array(list(product(sides, repeat=3))).T
    strengths = (
        [CORRELATION[:3, :3, None]] if name == "gaussian" else COPULAS[name].get_sampler_limits(3)
    )
    for dependence in strengths:
        assert np.isfinite(compute_term(name, dependence, lower, upper)).all()


@pytest.mark.slow
@pytest.mark.parametrize("name", ["clayton", "frank", "gumbel", "gaussian"])
def test_jax_matches_numpy_with_finite_gradients(name):
    lower, upper = draw_rectangles(2, 30)
    dependence = CORRELATION[:2, :2, None] if name == "gaussian" else np.float64(3)

    def compute_total(shift, dependence):
        arguments = lower + shift, upper + shift, np.ones(lower.shape, bool), dependence
        return COPULAS[name].compute_log_mean_density(*arguments, jnp).sum()

    with jax.enable_x64(True):
        total, slope = jax.jit(jax.value_and_grad(compute_total))(0.0, dependence)
    below, at, above = (
        compute_term(name, dependence, lower + x, upper + x).sum() for x in (-1e-4, 0, 1e-4)
    )
    assert float(total) == pytest.approx(at, abs=1e-3)
    assert float(slope) == pytest.approx((above - below) / 2e-4, abs=0.02)
