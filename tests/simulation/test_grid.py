"""A small seeded part of `benchmarks/grid.py`, and checks of its data and its reference."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import mmtc_widgets as mw
from benchmarks import grid
from benchmarks.grid import Cell

pytestmark = pytest.mark.slow


def get_counts(trials, outcome):
    """Return the events and the sizes, each with shape (trial, arm)."""
    counts = trials.loc[trials["outcome"] == outcome, ["events", "n"]].to_numpy(float)
    return counts.T.reshape(2, -1, 2)


def test_nested_participants_give_the_stated_effects():
    cell = Cell("common", 1000, 3, "nested", False)
    trials = pd.concat(grid.simulate_trials(cell, repeat) for repeat in range(40))
    first, second = (get_counts(trials, name)[0] for name in grid.BINARY_OUTCOMES)
    assert (second <= first).all()
    for outcome, truth in grid.compute_true_effects(cell).items():
        events, sizes = get_counts(trials, outcome)
        assert sizes[0].tolist() == [1000, 3000]
        assert np.diff(special.logit(events / sizes)).mean() == pytest.approx(truth, abs=0.02)


@pytest.mark.parametrize(("events", "arm_size"), [("rare", 20), ("common", 1000)])
def test_the_quadrature_reference_matches_the_univariate_sampler(events, arm_size):
    trials = grid.simulate_trials(Cell(events, arm_size, 3, "nested", False), 0)
    network = mw.read_network(trials, reference="Control")
    effects = mw.fit(network, mw.Model().univariate(), ess=4000, progress=False).effects()
    for row in effects.itertuples():
        mean, *limits = grid.integrate_univariate_posterior(*get_counts(trials, row.outcome))
        assert row.mean == pytest.approx(mean, abs=0.06 * row.sd)
        assert [row.lower, row.upper] == pytest.approx(limits, abs=0.2 * row.sd)


@pytest.mark.parametrize(
    "cell",
    [
        Cell("rare", 100, 1, "nested", False),
        Cell("rare", 20, 3, "nested", True),
        Cell("common", 1000, 1, "independent", True),
    ],
    ids=lambda cell: "-".join(map(str, cell)),
)
def test_the_default_model_meets_the_targets_within_monte_carlo_error(cell):
    fits = pd.concat(grid.fit_data_set(cell, repeat) for repeat in range(6))
    summary = grid.summarize_fits(fits, list(Cell._fields)).iloc[0]
    assert summary["converged"] == summary["fits"] == 6
    for outcome in grid.BINARY_OUTCOMES:
        tolerance = grid.MAX_MEAN_DISTANCE + 2 * summary[f"distance_{outcome}_se"]
        assert abs(summary[f"distance_{outcome}"]) < tolerance
    # At a true coverage of 0.95, three or more misses in six have probability 0.002.
    assert summary["coverage"] >= 4 / 6
