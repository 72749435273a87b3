"""The integrator, the step size and the metric, each without a compiled sampler."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
lazy import jax
lazy from numpyro.infer.hmc_util import IntegratorState

from mmtc_widgets.inference.metric import Metric
from mmtc_widgets.inference.step_size import MAX_STEP_SIZE, avoid_resonance
lazy from mmtc_widgets.inference.integrator import build_split_integrator

MEAN, VARIANCES = np.array([1.0, -2.0, 0.5]), np.array([0.25, 4.0, 0.0])
POSITION, MOMENTUM = np.array([1.5, 0.0, 3.0]), np.array([0.7, -0.4, 0.0])


def integrate_steps(potential, step_sizes):
    """Return the first and the last state of a trajectory."""
    with jax.enable_x64(True):
        integrate_step = jax.jit(
            build_split_integrator(lambda x: (potential(x), np.empty(0)), MEAN, VARIANCES)
        )
        start = state = IntegratorState(
            POSITION, MOMENTUM, *jax.value_and_grad(potential)(POSITION)
        )
        for step_size in step_sizes:
            state = integrate_step(step_size, VARIANCES, state)
    return [jax.tree.map(np.asarray, each) for each in (start, state)]


@pytest.mark.slow
def test_the_integrator_is_exact_for_its_normal_approximation():
    start, end = integrate_steps(
        lambda x: ((x - MEAN)[:2] ** 2 / VARIANCES[:2]).sum() / 2, [1.0] * 3
    )
    energies = [each.potential_energy + each.r**2 @ VARIANCES / 2 for each in (start, end)]
    expected = MEAN + (POSITION - MEAN) * np.cos(3) + VARIANCES * MOMENTUM * np.sin(3)
    assert energies[1] == pytest.approx(energies[0], abs=1e-12)
    np.testing.assert_allclose(end.z, [*expected[:2], POSITION[2]])


@pytest.mark.slow
def test_the_integrator_is_reversible_for_any_potential():
    start, end = integrate_steps(lambda x: (x**4).sum() / 10, [0.3, 0.3, -0.3, -0.3])
    np.testing.assert_allclose(end.z, start.z, atol=1e-12)
    np.testing.assert_allclose(end.r * VARIANCES, start.r * VARIANCES, atol=1e-12)


@settings(derandomize=True)
@given(st.floats(0.005, MAX_STEP_SIZE))
def test_some_doubling_ends_in_the_second_half_of_a_rotation(step_size):
    adjusted = np.exp(avoid_resonance(np.log(step_size)))
    angles = (2 ** np.arange(1, 11) - 1) * adjusted
    assert 0.8 * step_size < adjusted <= step_size * (1 + 1e-12)
    assert ((angles > np.pi) & (angles < 2 * np.pi)).any()


def test_the_metric_decorrelates_its_dense_coordinates():
    covariance = np.array([[4.0, 1.6, 0], [1.6, 1, 0], [0, 0, 1]])
    draws = np.random.default_rng(0).multivariate_normal([3, 0, 0], covariance, (2, 2000))
    metric = Metric(np.zeros(3), np.ones(3), np.eye(2)).adapt_to_draws(draws, np.ones(3, bool))
    decorrelated = metric.decorrelate_positions(np.concatenate(draws))
    np.testing.assert_allclose(np.cov(decorrelated.T), np.diag([4, 1, 1]), rtol=0.1, atol=0.1)
    np.testing.assert_allclose(metric.means, [3, 0, 0], atol=0.1)
    assert metric.variances[2] == 1  # within noise of a whitened coordinate's
