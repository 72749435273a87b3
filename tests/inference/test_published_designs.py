"""Regression, unrelated means and components against other programs' published results.

The figures are from the tests and vignettes of multinma 0.8.0, which credit the NICE technical
support documents, and from netmeta's additive model of Linde et al. 2016.
"""

import numpy as np
import pandas as pd
import pytest

import mmtc_widgets as mw
from mmtc_widgets.inference import sample_posterior
from mmtc_widgets.model.priors import HalfNormal

pytestmark = pytest.mark.slow

TOLERANCE_IN_SDS = 0.15
ESS = 2000
MULTINMA = mw.Model(
    likelihood="binomial",
    heterogeneity="independent",
    sd=HalfNormal(5),
    effects="vague",
    effect_sd=100,
    baseline_sd=100,
)


def read_example(path, reference, **columns):
    frame = pd.read_csv(path).rename(columns={old: new for new, old in columns.items()})
    frame = frame[list(columns)].astype({"study": str}).assign(outcome="event")
    return mw.Network.from_frame(frame, reference=reference)


def assert_matches(draws, mean, sd):
    assert draws.mean() == pytest.approx(mean, abs=TOLERANCE_IN_SDS * sd)
    assert draws.std() == pytest.approx(sd, rel=TOLERANCE_IN_SDS)


def get_effect(posterior, treatment, comparator=None):
    treatments = posterior.evidence.treatments
    draws = posterior.compute_effect_draws(treatments.index(comparator or treatments[0]))
    return draws[:, treatments.index(treatment), 0]


def get_slope(posterior):
    return posterior.estimate_contrasts(posterior.design.build_slope_contrasts(0)).draws[:, 1, 0]


@pytest.fixture
def bcg(data_directory):
    columns = {"study": "studyn", "treatment": "trtc", "events": "r", "n": "n"}
    path = data_directory / "examples" / "bcg_vaccine.csv"
    return read_example(path, "Unvaccinated", latitude="latitude", **columns)


def test_bcg_on_latitude(bcg):
    posterior = sample_posterior(bcg, MULTINMA.replace(covariates="latitude"), ess=ESS)
    assert posterior.diagnostics.converged
    assert posterior.covariate_values["latitude"] == pytest.approx(33.46, abs=0.005)
    assert_matches(get_effect(posterior, "Vaccinated"), -0.763, 0.126)
    assert_matches(get_slope(posterior), -0.032, 0.009)
    sigma = posterior.draws("sigma")
    assert np.median(sigma) == pytest.approx(0.27, abs=TOLERANCE_IN_SDS * sigma.std())


@pytest.mark.parametrize(
    ("changes", "slope", "effects"),
    [
        (
            {"heterogeneity": "none"},
            (-0.93, 0.09),
            {"CZP": (1.85, 0.10), "Adalimumab": (2.12, 0.12), "Rituximab": (0.35, 0.50)},
        ),
        ({"sd": HalfNormal(2.5)}, (-0.95, 0.10), {"CZP": (1.82, 0.23)}),
    ],
)
def test_certolizumab_on_baseline_risk(data_directory, changes, slope, effects):
    columns = {"study": "study", "treatment": "treatment", "events": "responders"}
    path = data_directory / "examples" / "certolizumab.csv"
    network = read_example(path, "Placebo", n="sampleSize", **columns)
    # The published prior. It matters here, since one placebo arm has no events.
    model = MULTINMA.replace(covariates="baseline_risk", baseline_sd=1000**0.5, **changes)
    posterior = sample_posterior(network, model, ess=ESS)
    assert posterior.diagnostics.converged
    assert posterior.covariate_values["baseline_risk"] == pytest.approx(-2.416, abs=0.001)
    assert_matches(get_slope(posterior), *slope)
    for treatment, expected in effects.items():
        assert_matches(get_effect(posterior, treatment), *expected)


def test_unrelated_means_of_smoking_cessation(data_directory):
    network = mw.read_network(data_directory / "smoking.csv", reference="No intervention")
    posterior = sample_posterior(network, MULTINMA.replace(effects="unrelated"), ess=ESS)
    assert posterior.diagnostics.converged
    assert_matches(get_effect(posterior, "Self-help"), 0.34, 0.59)
    assert_matches(get_effect(posterior, "Individual counselling"), 0.90, 0.28)
    assert_matches(get_effect(posterior, "Group counselling", "Individual counselling"), 0.20, 0.79)
    sigma = posterior.draws("sigma")
    assert np.median(sigma) == pytest.approx(0.91, abs=TOLERANCE_IN_SDS * sigma.std())


def test_additive_components_of_depression_treatments(data_directory):
    columns = {"study": "id", "treatment": "int", "events": "resp", "n": "n"}
    network = read_example(data_directory / "examples" / "linde2016.csv", "Placebo", **columns)
    model = mw.Model(
        likelihood="normal",
        heterogeneity="independent",
        sd=0.144,
        effects="additive",
        effect_sd=100,
    )
    posterior = sample_posterior(network, model, ess=ESS)
    odds_ratios = {
        "SSRI": (1.69, 1.45, 1.97),
        "Face-to-face CBT": (2.31, 1.44, 3.70),
        "Face-to-face CBT + SSRI": (3.91, 2.32, 6.59),
    }
    for treatment, (estimate, lower, upper) in odds_ratios.items():
        sd = np.log(upper / lower) / (2 * 1.96)
        assert_matches(get_effect(posterior, treatment), np.log(estimate), sd)
