"""Convergence diagnostics against ArviZ and known sampling errors."""

import arviz
import numpy as np
import pytest
from scipy import signal, stats

import mmtc_widgets as mw
from mmtc_widgets.inference import diagnostics
from mmtc_widgets.inference.diagnostics import Diagnostics, assess_convergence
from mmtc_widgets.inference.notes import collect_fit_notes

pytestmark = pytest.mark.slow  # ArviZ and NumPyro take seconds to import

PASSING = {"ess": 500, "r_hat": 1.0, "divergences": 0, "tail_ess": 500, "limit_error": 0.02}


def build_diagnostics(**changes):
    return Diagnostics(
        draws=1000,
        seconds=0,
        converged=False,
        finished=False,
        message="Sampling.",
        **PASSING | changes,
    )


def test_ess_tail_ess_and_r_hat_match_arviz():
    chains = np.random.default_rng(0).standard_normal((2, 1000, 3))
    for t in range(1, 1000):
        chains[:, t] += chains[:, t - 1] * [0, 0.8, 0.3]
    chains[0, :, 2] *= 2
    ess, r_hat = diagnostics.compute_ess_and_r_hat(chains)
    tail_ess = diagnostics.compute_tail_ess(chains)
    for index, draws in enumerate(np.moveaxis(chains, 2, 0)):
        assert ess[index] == pytest.approx(arviz.ess(draws), rel=0.05)
        assert r_hat[index] == pytest.approx(arviz.rhat(draws), abs=1e-4)  # ArviZ averages ties
        expected = arviz.ess(draws, method="tail", prob=(0.05, 0.95))
        assert tail_ess[index] == pytest.approx(expected, rel=0.05)


@pytest.mark.parametrize(("degrees_of_freedom", "autocorrelation"), [(1000, 0), (3, 0), (5, 0.7)])
def test_limit_error_is_the_spread_of_repeated_runs(degrees_of_freedom, autocorrelation):
    noise = np.random.default_rng(0).standard_normal((2, 1000, 200))
    scores = signal.lfilter([np.sqrt(1 - autocorrelation**2)], [1, -autocorrelation], noise, axis=1)
    grid = np.linspace(-6, 6, 601)
    runs = np.interp(scores, grid, stats.t.ppf(stats.norm.cdf(grid), degrees_of_freedom))
    limits = np.quantile(runs, [0.025, 0.975], axis=(0, 1))
    expected = limits.std(1).mean() / np.diff(limits.mean(1))[0]
    # The estimate is the larger of two limits' errors, so it is somewhat conservative.
    assert 0.95 < diagnostics.compute_limit_error(runs).mean() / expected < 1.3


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"tail_ess": 150}, "tail ESS is 150 (target 400)"),
        ({"limit_error": 0.031}, "limits is 3.1% of its interval's width"),
        ({"ess": 399}, "ESS is below the target of 400"),
        ({"r_hat": 1.02}, "R-hat is above 1.01"),
        ({"divergences": 20}, "2.0% of the transitions diverged"),
    ],
)
def test_each_failed_criterion_is_named(changes, reason):
    result = assess_convergence(build_diagnostics(**changes), 400, ())
    assert result.finished
    assert not result.converged
    assert reason in result.message


def test_only_a_lower_target_relaxes_the_limit_error():
    assert assess_convergence(build_diagnostics(), 400, ()).converged
    assert assess_convergence(build_diagnostics(limit_error=0.059), 100, ()).converged
    assert diagnostics.compute_max_limit_error(4000) == 0.03


def test_stuck_chains_do_not_converge():
    evidence = mw.datasets.poison().evidence()
    chains = {"d": np.ones((2, 50, 9, 3)), "diverging": np.zeros((2, 50), bool)}
    result = diagnostics.diagnose_chains(chains, evidence, mw.Model(), 100)
    assert not assess_convergence(result, 20, ()).converged


@pytest.mark.parametrize(
    ("form", "correlation", "has_note"),
    [("midpoint", 0.95, True), ("midpoint", 0.1, False), ("exact", 0.95, False)],
)
def test_approximate_forms_flag_strong_dependence_of_small_counts(form, correlation, has_note):
    chains = {"rho_within": np.full((2, 10, 3, 3), correlation)}
    notes = collect_fit_notes(chains, mw.datasets.poison().evidence(), mw.Model(form=form))
    assert any("too few events" in note for note in notes) == has_note
