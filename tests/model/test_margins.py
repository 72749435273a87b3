"""Margins against SciPy's distributions."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import mmtc_widgets as mw
from mmtc_widgets.model.margins import MARGINS, Observations, RowMargins, build_margins

SIZE, OFFSET = 40.0, 0.3
DISTRIBUTIONS = {
    "binomial": lambda eta: stats.binom(SIZE, special.expit(eta + OFFSET)),
    "cloglog": lambda eta: stats.binom(SIZE, -np.expm1(-np.exp(eta + OFFSET))),
    "poisson": lambda eta: stats.poisson(np.exp(eta + OFFSET)),
    "normal": lambda eta: stats.norm(eta, SIZE**0.5),
}
COUNT_MARGINS = ["binomial", "cloglog", "poisson"]
ALL_COUNTS = Observations(np.arange(SIZE + 1), SIZE, OFFSET)


@pytest.mark.parametrize("name", MARGINS)
@given(eta=st.floats(-4, 1.5))
def test_density_cdf_mean_and_quantile_match_scipy(name, eta):
    margin, expected, values = MARGINS[name], DISTRIBUTIONS[name](eta), ALL_COUNTS.value
    log_density = expected.logpmf(values) if margin.is_discrete else expected.logpdf(values)
    np.testing.assert_allclose(margin.compute_log_density(eta, ALL_COUNTS), log_density, atol=1e-8)
    np.testing.assert_allclose(margin.compute_cdf(eta, ALL_COUNTS), expected.cdf(values), rtol=1e-8)
    assert margin.compute_mean(eta, ALL_COUNTS) == pytest.approx(expected.mean())
    assert margin.invert_mean(expected.mean(), ALL_COUNTS) == pytest.approx(eta, abs=1e-9)
    assert margin.compute_quantile(0.31, eta, ALL_COUNTS) == pytest.approx(expected.ppf(0.31))


@pytest.mark.parametrize("name", COUNT_MARGINS)
@pytest.mark.parametrize("events", [0, 0.4, 7.25, SIZE])
def test_interval_of_a_count_has_its_probability(name, events):
    margin, observed = MARGINS[name], Observations(np.float64(events), SIZE, OFFSET)
    eta = margin.estimate_site(observed).y + 0.2
    lower, upper = (special.ndtr(margin.compute_normal_score(eta, observed, end)) for end in (0, 1))
    assert upper - lower == pytest.approx(np.exp(margin.compute_log_density(eta, observed)))


@pytest.mark.parametrize("name", MARGINS)
@given(events=st.integers(1, 39), score=st.floats(-8, 8), fraction=st.sampled_from([0, 0.5, 1]))
def test_normal_score_is_inverted(name, events, score, fraction):
    margin, observed = MARGINS[name], Observations(np.float64(events), SIZE, OFFSET)
    eta = margin.invert_normal_score(score, observed, fraction)
    assert margin.compute_normal_score(eta, observed, fraction) == pytest.approx(score, abs=1e-6)


@pytest.mark.parametrize("name", MARGINS)
@pytest.mark.parametrize("events", [0, 9, SIZE])
def test_site_has_the_slope_and_curvature_of_the_log_density(name, events):
    margin, observed, step = MARGINS[name], Observations(np.float64(events), SIZE, OFFSET), 1e-3
    below, at, above = margin.compute_log_density(np.array([-step, 0, step]), observed)
    y, variance = margin.compute_site(np.float64(0), observed)
    assert y / variance == pytest.approx((above - below) / (2 * step), rel=1e-4, abs=1e-8)
    assert 1 / variance == pytest.approx((2 * at - above - below) / step**2, rel=1e-4)


@pytest.mark.parametrize("name", MARGINS)
def test_deviance_is_twice_the_distance_from_the_saturated_model(name):
    margin = MARGINS[name]
    saturated = margin.compute_log_density(
        margin.invert_mean(ALL_COUNTS.value, ALL_COUNTS), ALL_COUNTS
    )
    expected = 2 * (saturated - margin.compute_log_density(-1.0, ALL_COUNTS))
    np.testing.assert_allclose(margin.compute_deviance(-1.0, ALL_COUNTS), expected, atol=1e-8)


@pytest.mark.slow
def test_jax_matches_numpy_with_finite_gradients_in_the_far_tails():
    names, values, eta = (
        x.ravel() for x in np.meshgrid(list(MARGINS), [0, 7.5, SIZE], [-200, -1, 2.0, 200])
    )
    margins = RowMargins(names, Observations(values, 0 * eta + SIZE, 0 * eta + OFFSET))

    def evaluate(eta, xp):
        scores = [xp.clip(margins.compute_normal_score(eta, end, xp), -1e4, 1e4) for end in (0, 1)]
        return xp.stack([margins.compute_log_density(eta, xp), *scores])

    with jax.enable_x64(True):
        actual = jax.jit(lambda x: evaluate(x, jnp))(eta)
        slope = jax.jit(jax.grad(lambda x: evaluate(x, jnp).sum()))(eta)
    np.testing.assert_allclose(actual, evaluate(eta, np), rtol=1e-7, atol=1e-9)
    assert np.isfinite(slope).all()


def build_mixed_network():
    rows = [
        ("death", {"events": (0, 4), "n": 50}),
        ("falls", {"events": 40, "exposure": (200, 400)}),
        ("diabetes", {"events": (5, 9), "n": 60, "time": (2, 3)}),
        ("pain", {"mean": (3, 4), "se": (0.5, 0.25)}),
    ]
    arms = {"study": "1", "treatment": ["A", "B"]}
    frames = [pd.DataFrame(arms | {"outcome": outcome} | values) for outcome, values in rows]
    return mw.Network.from_frame(pd.concat(frames))


def test_each_row_keeps_its_own_margin():
    network = build_mixed_network()
    evidence = network.evidence()
    margins = build_margins(evidence, mw.Model())
    # Log odds -3, a rate of 0.15, a hazard of 0.05, and a mean of 3.4, in both arms.
    eta = np.tile([-3, np.log(0.15), np.log(0.05), 3.4], 2) - evidence.offset
    expected = [
        [
            stats.binom.logpmf(deaths, 50, special.expit(-3)),
            stats.poisson.logpmf(40, 0.15 * exposure),
            stats.binom.logpmf(cases, 60, -np.expm1(-0.05 * time)),
            stats.norm.logpdf(mean, 3.4, se),
        ]
        for deaths, exposure, cases, time, mean, se in [
            (0, 200, 5, 2, 3, 0.5),
            (4, 400, 9, 3, 4, 0.25),
        ]
    ]
    np.testing.assert_allclose(margins.compute_log_density(eta), np.ravel(expected))
    assert margins.get_boundary_side().tolist() == [-1, 0, 0, 0, 0, 0, 0, 0]
    assert not build_margins(evidence, mw.Model(likelihood="normal")).is_discrete.any()
