"""The default model on sparse, mixed and small data."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import mmtc_widgets as mw
from benchmarks.grid import integrate_univariate_posterior
from mmtc_widgets.inference import approximate_posterior, sample_posterior

pytestmark = pytest.mark.slow

COUNT_COLUMNS = ["study", "treatment", "outcome", "events", "n"]


def tabulate_counts(events, sizes, outcome):
    """Return a long table from [trial, arm] events. The first arm is placebo."""
    sizes = np.broadcast_to(sizes, np.shape(events))
    rows = [
        (f"Trial {trial}", ("Placebo", "Drug")[arm], outcome, count, sizes[trial, arm])
        for (trial, arm), count in np.ndenumerate(events)
    ]
    return pd.DataFrame(rows, columns=COUNT_COLUMNS)


def read_tables(*tables, **options):
    return mw.read_network(pd.concat(tables, ignore_index=True), reference="Placebo", **options)


def get_effect_draws(posterior, outcome=0):
    return posterior.draws("d")[:, 1, outcome]


@pytest.fixture(scope="module")
def rare_deaths():
    """38/9000 deaths on the drug and 3/3000 on placebo in 30 trials, and one trial's pain score."""
    events = np.zeros((30, 2), int)
    events[[3, 12, 21], 0], events[:, 1] = 1, np.resize([1, 2, 0, 1, 3, 1, 0, 2], 30)
    assert events.sum(0).tolist() == [3, 38]
    pain = pd.DataFrame(
        {"study": "Trial 0", "treatment": ["Placebo", "Drug"], "outcome": "pain"}
    ).assign(mean=[5.0, 4.2], sd=2.0, n=[100, 300])
    network = read_tables(tabulate_counts(events, [100, 300], "death"), pain)
    return network, integrate_univariate_posterior(events, np.tile([100, 300], (30, 1)))


def test_a_continuous_outcome_does_not_change_a_rare_events_odds_ratio(rare_deaths):
    network, (mean, lower, upper) = rare_deaths
    posterior = sample_posterior(network, ess=1000)
    death = get_effect_draws(posterior)
    assert posterior.diagnostics.converged
    assert np.exp(lower) > 1.3
    assert death.mean() == pytest.approx(mean, abs=0.08)
    assert np.quantile(death, [0.025, 0.975]) == pytest.approx([lower, upper], abs=0.25)
    assert np.median(get_effect_draws(posterior, 1)) == pytest.approx(-0.8, abs=0.2)


def test_the_preview_applies_no_continuity_correction(rare_deaths):
    network, (mean, _, _) = rare_deaths
    preview = approximate_posterior(network)
    assert preview.is_preview
    assert preview.model == mw.Model().preview(network.outcomes)
    # A normal approximation is centred near the mode, below this skewed posterior's mean. The
    # corrected log odds ratio is below 0.
    assert get_effect_draws(preview).mean() == pytest.approx(mean, abs=0.4)


def test_nested_rare_outcomes_agree_with_the_univariate_fit():
    rng, shifts = np.random.default_rng(0), []
    for seed in range(6):
        deaths = rng.binomial(100, [0.04, 0.02], (20, 2))
        network = read_tables(
            tabulate_counts(deaths, 100, "death"),
            tabulate_counts(rng.binomial(deaths, 0.85), 100, "cardiovascular death"),
        )
        posterior = sample_posterior(network, seed=seed)
        assert posterior.diagnostics.converged
        assert np.median(posterior.draws("rho_within")[:, 0, 1]) > 0.7
        mean, _, _ = integrate_univariate_posterior(deaths, np.full((20, 2), 100))
        shifts.append(get_effect_draws(posterior).mean() - mean)
    assert np.mean(shifts) == pytest.approx(0, abs=0.05)  # the mid-point form gives −0.11


def test_exposure_gives_the_rate_ratio():
    table = tabulate_counts([[40, 40]], 1, "relapse").drop(columns="n").assign(exposure=[200, 400])
    with pytest.warns(UserWarning, match="rate ratios"):
        network = read_tables(table)
    posterior = sample_posterior(network, mw.Model(heterogeneity="none"), ess=2000)
    effect = get_effect_draws(posterior)
    # With flat priors each log rate is a log-gamma variable.
    expected = np.log(0.5), np.sqrt(2 * special.polygamma(1, 40))
    assert (effect.mean(), effect.std()) == pytest.approx(expected, abs=0.015)


def test_counts_beside_log_hazard_ratios_give_the_hazard_ratio():
    risks = 1 - np.exp(-np.array([[1.5], [2.0]]) * [1, 0.7])  # odds ratios 0.53 and 0.48
    contrasts = pd.DataFrame(
        {"study": ["A", "A", "B", "B"], "treatment": ["Placebo", "Drug"] * 2, "outcome": "death"}
    ).assign(difference=[np.nan, np.log(0.7)] * 2, se=[np.nan, 0.05] * 2)
    counts = tabulate_counts(np.round(1000 * risks), 1000, "death")
    posterior = sample_posterior(read_tables(counts, contrasts, measure="log_hazard"))
    assert posterior.diagnostics.converged
    assert np.exp(np.median(get_effect_draws(posterior))) == pytest.approx(0.7, abs=0.01)


def test_limits_from_three_trials_vary_little_between_seeds():
    network = read_tables(tabulate_counts([[30, 15], [25, 14], [40, 19]], 100, "death"))
    posteriors = [sample_posterior(network, seed=seed) for seed in range(12)]
    limits = np.array([np.quantile(get_effect_draws(p), [0.025, 0.975]) for p in posteriors])
    assert all(p.diagnostics.converged and p.diagnostics.limit_error <= 0.03 for p in posteriors)
    # An SD from 24 limits has a relative error of 15%. This bound is two of those above 3%.
    assert np.sqrt(limits.var(0, ddof=1).mean()) / np.diff(limits).mean() < 0.039


@pytest.mark.parametrize(
    ("events", "size", "has_note"),
    [
        ([[300, 200], [300, 120]], 1000, True),
        ([[1, 0], [0, 1], [1, 1], [0, 0], [0, 1]], 50, True),
        (np.resize([[300, 200], [280, 230], [330, 190]], (12, 2)), 1000, False),
    ],
    ids=["two trials", "few events", "twelve trials"],
)
def test_a_note_says_when_the_prior_sets_the_heterogeneity(events, size, has_note):
    notes = sample_posterior(read_tables(tabulate_counts(events, size, "death"))).diagnostics.notes
    assert any("prior sets the heterogeneity" in note for note in notes) == has_note
