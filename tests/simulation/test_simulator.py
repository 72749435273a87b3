import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import mmtc_widgets as mw
from mmtc_widgets import SimulationError, Simulator
from mmtc_widgets.network.graph import label_components


def test_liu_scenario_matches_the_paper():
    """Liu, DeSantis and Chen (2018), section 4."""
    truth = Simulator.liu().truth()["truth"]
    assert truth.tolist() == pytest.approx([0.442, 0.847, 0.405, 0.811, 0, -0.811], abs=5e-4)
    assert [Simulator.liu(tau).theta for tau in (0.5, 0.8)] == pytest.approx([2, 8])
    frame = Simulator.liu().network().to_frame()
    assert frame["study"].nunique() == 50
    assert frame["n"].between(50, 200).all()


def get_count_distribution(measure, frame):
    """Return the distribution of each arm's events, given its true risk or rate."""
    if measure == "log_rate":
        return stats.poisson(frame["risk"] * frame["exposure"])
    time = frame["time"] if measure == "log_hazard" else 1
    return stats.binom(frame["n"], 1 - (1 - frame["risk"]) ** time)


@pytest.mark.parametrize("measure", ["log_odds", "log_rate", "log_hazard"])
def test_counts_follow_the_distribution_of_their_measure(measure):
    simulator = Simulator(2000, outcomes=1, size=(1, 60), measure=measure, time=(0.1, 4))
    frame = simulator.frame()
    distribution, events = get_count_distribution(measure, frame), frame["events"]
    jitter = np.random.default_rng(0).random(len(frame))
    u = distribution.cdf(events - 1) + jitter * distribution.pmf(events)
    assert stats.kstest(u, "uniform").pvalue > 0.01


def test_each_outcome_has_its_own_measure_and_truth():
    measures = ("log_odds", "log_rate", "log_hazard")
    risks = [(0.2, 0.5), (1.5, 3), (0.2, 0.36)]  # survival is 0.8 and 0.8²
    simulator = Simulator(40, risks=risks, measure=measures, time=(2, 5), sd=0, size=5000)
    assert simulator.truth()["truth"].tolist() == pytest.approx(np.log([4, 2, 2]))
    evidence = simulator.network().evidence()
    assert evidence.measures == measures
    contrasts = np.diff(evidence.y.reshape(40, 2, 3), axis=1)
    assert contrasts.mean(axis=0)[0] == pytest.approx(np.log([4, 2, 2]), abs=0.03)


def test_true_contrasts_have_the_stated_mean_and_covariance():
    simulator = Simulator(6000, multi_arm=1, sd=(0.4, 0.9), between=-0.6, baseline_sd=2, size=9)
    log_odds = special.logit(simulator.frame()["risk"].to_numpy()).reshape(-1, 3, 2)
    order = np.argsort(simulator.frame()["treatment"].to_numpy()[::2].reshape(-1, 3))
    log_odds = np.take_along_axis(log_odds, order[..., None], axis=1)
    contrasts = (log_odds[:, 1:] - log_odds[:, :1]).reshape(-1, 4)
    sigma = np.array([[0.16, -0.216], [-0.216, 0.81]])
    assert contrasts.mean(axis=0) == pytest.approx(simulator.effects[1:].ravel(), abs=0.04)
    assert np.cov(contrasts.T) == pytest.approx(np.kron([[1, 0.5], [0.5, 1]], sigma), abs=0.05)
    assert log_odds[:, 0, 0].std() == pytest.approx(np.sqrt(4 + 0.08), rel=0.04)


@pytest.mark.parametrize(
    ("copula", "within", "flip", "tau"),
    [
        ("clayton", 0.8, (), 0.8),
        ("clayton", 0.5, "Outcome 2", -0.5),
        ("gumbel", 0.4, (), 0.4),
        ("gaussian", -0.3, (), -0.3),
        ("frank", 0.6, (), 0.6),
        ("independence", 0.3, (), 0),
    ],
)
def test_an_arms_outcomes_have_the_stated_dependence(copula, within, flip, tau):
    frame = Simulator(1500, copula=copula, within=within, flip=flip, size=4000).frame()
    u = stats.binom.cdf(frame["events"], frame["n"], frame["risk"]).reshape(-1, 2)
    assert stats.kendalltau(*u.T).statistic == pytest.approx(tau, abs=0.04)
    assert stats.kstest(u[:, 1], "uniform").statistic < 0.04


@given(st.integers(2, 8), st.integers(1, 5), st.integers(0, 30), st.floats(0, 1), st.integers())
def test_any_size_gives_a_connected_network_with_its_truth(
    treatment_count, outcome_count, extra, share, seed
):
    share *= treatment_count > 2
    simulator = Simulator(
        treatment_count - 1 + extra, treatment_count, outcome_count, multi_arm=share
    )
    network = simulator.network(seed)
    assert (network.treatments, network.outcomes) == (simulator.treatments, simulator.outcomes)
    assert not label_components(network.evidence()).any()
    assert sum(len(study.arms) == 3 for study in network.records) == round(
        share * simulator.studies
    )
    assert network.simulated
    assert network == simulator.network(seed)
    assert list(network.truth["Outcome 1"].values()) == simulator.effects[:, 0].tolist()


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"studies": 1}, "at least 2"),
        ({"studies": 2.5}, "whole number"),
        ({"treatments": 1}, "from 2"),
        ({"treatments": ["A", "A"]}, "different names"),
        ({"risks": [[0.2, 1.0]]}, "between 0 and 1"),
        ({"risks": [[0.2, 0.3]], "outcomes": 2}, "2 row"),
        ({"size": (200, 50)}, "smallest and the largest"),
        ({"multi_arm": 20}, "share"),
        ({"multi_arm": 0.2, "treatments": 2}, "three or more"),
        ({"sd": -1}, "negative"),
        ({"sd": (1, 2, 3)}, "one number or 2"),
        ({"between": -0.6, "outcomes": 3}, "between -0.50 and 1"),
        ({"copula": "student"}, "Choose from"),
        ({"copula": "gumbel", "within": -0.3}, "flip"),
        ({"measure": "mean_difference"}, "'log_odds' or 'log_rate' or 'log_hazard'"),
        ({"measure": ["log_rate"]}, "each of the 2 outcome"),
        ({"measure": "log_rate", "risks": [[0, 2]]}, "be positive"),
        ({"measure": "log_hazard", "risks": [[0.5, 2]]}, "between 0 and 1"),
        ({"time": 0}, "positive follow-up"),
        ({"time": (2, 1)}, "shortest and the longest"),
        ({"within": 1}, "Kendall"),
        ({"flip": "Death"}, "Outcome 1, Outcome 2"),
        ({"designs": [("Treatment 1", "Treatment 2")]}, "No design includes Treatment 3"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(SimulationError, match=message):
        Simulator(**settings)


@pytest.mark.parametrize("seed", [1, "Ada"])
def test_simulated_alcohol_trials_have_lius_table_1(seed):
    network = mw.datasets.alcohol_simulated(seed)
    patterns = (
        network.to_frame()
        .groupby("study")["outcome"]
        .agg(lambda outcomes: " ".join(sorted({*outcomes})))
    )
    table_1 = {"DIS RD RH": 11, "DIS RD": 20, "DIS RH": 2, "DIS": 5, "RD": 3}
    assert patterns.value_counts().to_dict() == table_1
    assert not label_components(network.evidence()).any()
    assert network.simulated
    assert "simulated" in network.name
    assert all(study.startswith("Simulated") for study in network.studies)
