"""The imagined trial's starting values, and the sentence on how an edit changed the effects."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import mmtc_widgets as mw
from mmtc_widgets.analysis.effects.changes import describe_effect_changes
from mmtc_widgets.analysis.effects.imagined import build_expected_trial, resize_study
from mmtc_widgets.charts.scales import format_effect

POISON = mw.datasets.poison()


@pytest.mark.slow
def test_an_imagined_trial_has_the_fitted_odds_ratios():
    fit = mw.fit(POISON, "achana-2b")
    arms = build_expected_trial(POISON, fit.posterior, "E", "FE", 100_000)
    medians = fit.effects("E").query("treatment == 'FE'").set_index("outcome")["median"]
    assert np.isnan(medians["pcc_number"])
    for outcome, median in medians.fillna(0).items():
        first, second = (logit(arms[name][outcome]["events"] / 100_000) for name in ("E", "FE"))
        assert second - first == pytest.approx(median, abs=1e-3)


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"events": 20, "n": 100}, {"events": 80, "n": 100}),
        ({"mean": 50, "sd": 8, "n": 100}, {"mean": 44, "sd": 8, "n": 100}),
        ({"events": 60, "exposure": 250, "n": 100},) * 2,
        ({"events": 60, "exposure": 250},) * 2,
        ({"events": 30, "n": 100, "time": 3},) * 2,
        ({}, {"difference": -2, "se": 0.5}),
    ],
)
def test_four_times_the_people_give_a_quarter_of_the_variance(first, second):
    network = mw.Network().add_study("Study 1", {"A": {"x": first}, "B": {"x": second}})
    network = network.add_study("New", build_expected_trial(network, None, "A", "B", 100))
    before, after = (each.evidence() for each in (network, resize_study(network, "New", 4)))
    assert before.y[2] == before.y[3]
    assert before.variance[2:].sum() == pytest.approx(before.variance[:2].sum(), rel=0.05)
    assert after.variance[2:] == pytest.approx(before.variance[2:] / 4, rel=0.01)


def build_effects(medians, sds=(0.5, 0.5), basis=("direct", "direct")):
    medians, sds = np.array(medians), np.array(sds)
    quantiles = {"lower": medians - 2 * sds, "median": medians, "upper": medians + 2 * sds}
    names = {"treatment": ["E", "FE"], "outcome": "medicines", "basis": basis}
    return pd.DataFrame({**names, **quantiles, "sd": sds, "unbounded": False})


def describe_changes(before, after, evidence):
    fit = SimpleNamespace(diagnostics=SimpleNamespace(ess=400, finished=True), evidence=evidence)
    return describe_effect_changes(fit, before, fit, after, format_effect)


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (
            build_effects([0.1, np.log(2)]),
            "Equipment on “Safe storage of medicines” moved most: its odds ratio went from 1.00 "
            "to 2.00.",
        ),
        (
            build_effects([0, 0], (1, 0.5)),
            "Education on “Safe storage of medicines” changed most: its interval is 100% wider.",
        ),
        (build_effects([0.05, -0.05]), "No effect moved by more than the sampler's own noise."),
        (
            build_effects([0, np.nan], basis=("direct", "none")),
            "Equipment on “Safe storage of medicines” can no longer be",
        ),
    ],
)
def test_the_sentence_names_the_largest_change_beyond_noise(after, expected):
    assert describe_changes(build_effects([0, 0]), after, POISON.evidence()).startswith(expected)


@pytest.mark.parametrize(
    ("ratio", "sd", "expected"),
    [(0.802, 0.1, "from 1.00 to 0.80."), (1.003, 0.001, "from 1.000 to 1.003.")],
)
def test_the_sentence_rounds_as_the_plot_does_unless_that_hides_the_change(ratio, sd, expected):
    before, after = (build_effects([0, np.log(each)], (sd, sd)) for each in (1, ratio))
    assert describe_changes(before, after, POISON.evidence()).endswith(expected)


def test_the_sentence_names_the_outcomes_measure():
    arms = {name: {"medicines": {"events": 5, "exposure": 10}} for name in ("UC", "E", "FE")}
    evidence = mw.Network().add_study("Study 1", arms).evidence()
    sentence = describe_changes(build_effects([0, 0]), build_effects([0, 1]), evidence)
    assert "its rate ratio went from 1.00 to 2.72" in sentence
