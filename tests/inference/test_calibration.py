"""Small seeded runs of `benchmarks/calibration.py`."""

import pytest

from benchmarks.calibration import calibrate_ranks, measure_coverage

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("likelihood", ["binomial", "normal", "gaussian", "clayton", "wishart"])
def test_the_truths_rank_in_the_posterior_is_uniform(likelihood):
    p_values = calibrate_ranks(likelihood, 50)
    assert p_values.min() > 0.01 / len(p_values)


@pytest.mark.parametrize("copula", ["gaussian", "clayton"])
def test_copula_intervals_cover_the_true_effects(copula):
    # 15 networks have 60 effects, correlated in fours: 0.85 is 2.5 standard errors below 0.95.
    assert measure_coverage(copula, 15)["effects"] > 0.85
