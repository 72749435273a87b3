"""The independence proposal and its Metropolis steps, against closed forms."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mmtc_widgets.inference.independence import IndependenceSampler
from mmtc_widgets.inference.proposal import Proposal

IS_FREE = np.array([True, False, True])


def fit_skewed_proposal(shift=0.0):
    first, second = np.random.default_rng(0).normal(size=(2, 2, 500))
    draws = np.stack([shift + np.exp(0.4 * first), 0 * first, first + second], -1)
    return Proposal.from_draws(draws, IS_FREE)


def test_the_density_is_that_of_the_candidates():
    proposal = fit_skewed_proposal()
    edges = np.linspace(-1, 4, 201), np.linspace(-6, 6, 201)
    first, second = np.meshgrid(*((each[1:] + each[:-1]) / 2 for each in edges), indexing="ij")
    grid = np.column_stack([first.ravel(), np.zeros(first.size), second.ravel()])
    density = np.exp(proposal.compute_log_density(grid)).reshape(10, 20, 10, 20).sum((1, 3))
    positions = proposal.draw_candidates(np.random.default_rng(1), 100_000).positions
    counts, *_ = np.histogram2d(*positions[:, IS_FREE].T, [each[::20] for each in edges])
    assert not positions[:, 1].any()
    np.testing.assert_allclose(counts / counts.sum(), density / density.sum(), atol=0.005)


@pytest.mark.parametrize("shift", [0.0, 0.4])
def test_the_draws_follow_the_target_and_not_the_proposal(shift):
    margins = stats.gamma(6, scale=0.2), stats.norm(0.3, 1.1)

    def compute_energies(positions):
        return -margins[0].logpdf(positions[:, 0]) - margins[1].logpdf(positions[:, 2])

    generators = [np.random.default_rng(2)]
    sampler = IndependenceSampler(fit_skewed_proposal(shift), generators, compute_energies)
    sampler.steps_per_draw = 5
    draws = sampler.draw_positions(0, np.array([1.0, 0, 0]), 40_000)
    for margin, values in zip(margins, draws[:, IS_FREE].T, strict=True):
        assert stats.kstest(values, margin.cdf).statistic < 0.03


def test_a_proposal_that_misses_the_target_is_not_adopted():
    def compute_energies(positions):
        return np.where(positions[:, 0] > 2, np.nan, 200 * (positions**2).sum(1))

    generators = [np.random.default_rng(3)]
    sampler = IndependenceSampler(fit_skewed_proposal(), generators, compute_energies)
    assert not sampler.draw_positions(0, np.zeros(3), 100).any()
    assert not sampler.tune_thinning()


@given(st.integers(1, 19))
def test_candidates_do_not_depend_on_how_they_are_divided_among_calls(count):
    proposal, rng = fit_skewed_proposal(), np.random.default_rng(4)
    parts = [proposal.draw_candidates(rng, size).positions for size in (count, 20 - count)]
    whole = proposal.draw_candidates(np.random.default_rng(4), 20).positions
    np.testing.assert_array_equal(np.concatenate(parts), whole)


@pytest.mark.parametrize("draws", [np.ones((2, 500, 3)), np.arange(60.0).reshape(2, 10, 3)])
def test_constant_or_few_draws_give_no_proposal(draws):
    assert Proposal.from_draws(draws, IS_FREE) is None
