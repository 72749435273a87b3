"""The NumPy preview, against independent fits and closed forms."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mmtc_widgets as mw
from mmtc_widgets.inference import approximate_posterior

REFERENCE = pd.read_csv(Path(__file__).with_name("reference_posteriors.csv")).fillna("")
POISON = mw.datasets.poison()


def get_estimable_effects(posterior):
    """Return the mean and SD of each estimable effect."""
    evidence, d = posterior.evidence, posterior.draws("d")
    is_estimable = posterior.get_basis() != "none"
    rows = [
        (evidence.treatments[t], evidence.outcomes[m], d[:, t, m].mean(), d[:, t, m].std())
        for t, m in np.argwhere(is_estimable)
    ]
    return pd.DataFrame(rows, columns=["treatment", "outcome", "mean", "sd"])


@pytest.mark.parametrize(("data", "name"), list(REFERENCE.groupby(["data", "model"]).groups))
def test_effects_are_within_a_quarter_of_an_sd_of_independent_fits(data, name, data_directory):
    network = POISON
    if data == "alcohol":
        network = mw.read_network(data_directory / "alcohol.csv", reference="Placebo")
    preset, _, within = name.partition(" within=")
    model = mw.Model.preset(preset)
    if model.likelihood == "normal":
        model = model.replace(within=float(within or 0))
    expected = REFERENCE.query("data == @data and model == @name and parameter == 'd'")
    actual = get_estimable_effects(approximate_posterior(network, model))
    both = expected.merge(actual, on=["treatment", "outcome"])
    assert len(both) == len(expected)
    distance = (both.mean_y - both.mean_x) / both.sd_x
    np.testing.assert_allclose(distance, 0, atol=0.25)


def test_a_fixed_effect_is_the_inverse_variance_mean():
    rows = [("1", "A", 20, 100), ("1", "B", 30, 100), ("2", "A", 50, 300), ("2", "B", 90, 300)]
    frame = pd.DataFrame(rows, columns=["study", "treatment", "events", "n"])
    model = mw.Model.preset("achana-2b").replace(heterogeneity="none")
    d = approximate_posterior(mw.read_network(frame, reference="A"), model).draws("d")[:, 1, 0]
    log_odds = np.log(frame.events / (frame.n - frame.events)).to_numpy().reshape(2, 2)
    weights = 1 / (1 / frame.events + 1 / (frame.n - frame.events)).to_numpy().reshape(2, 2).sum(1)
    expected = np.average(log_odds[:, 1] - log_odds[:, 0], weights=weights)
    assert d.mean() == pytest.approx(expected, abs=1e-3)
    assert d.std() == pytest.approx(weights.sum() ** -0.5, rel=0.2)  # 100 pairs: an SE of 7%


@pytest.mark.parametrize(
    "settings",
    [
        {"covariates": "baseline_risk"},
        {"covariates": "year", "slopes": "exchangeable"},
        {"effects": "additive"},
        {"effects": "unrelated"},
        {"selection": 4},
        {"selection": "estimated"},
        {"copula": "clayton", "strength_per_study": True},
    ],
    ids=str,
)
@pytest.mark.filterwarnings("ignore:.*no studies link")
def test_every_kind_of_model_has_a_preview(settings):
    frame = POISON.to_frame()
    frame["year"] = frame.study.str[-4:].astype(int)
    network = mw.read_network(frame, reference="UC", better="higher")
    effects = mw.Fit(approximate_posterior(network, mw.Model(**settings))).effects()
    estimable = effects[effects.basis != "none"]
    assert len(estimable) >= 10
    assert (estimable.lower < estimable.upper).all()


def test_it_is_labelled_and_can_be_cancelled():
    posterior = approximate_posterior(POISON, "achana-2b")
    assert "Preview" in mw.Fit(posterior).effects().provenance
    assert approximate_posterior(POISON, cancelled=lambda: True) is None


@pytest.mark.slow
def test_the_forest_plot_of_a_preview_loads_no_jax():
    code = (
        "import sys, mmtc_widgets as mw; from mmtc_widgets.inference import approximate_posterior;"
        "mw.Fit(approximate_posterior(mw.datasets.poison())).effects().chart();"
        "print('jax' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
