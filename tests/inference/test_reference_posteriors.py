"""The presets against independent fits.

`reference_posteriors.csv` holds long runs of JAGS 4.3, of dense importance sampling, and of plain
NUTS cross-checked with Stan 2.39. Its normal-likelihood fits fix the within-study correlations.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import mmtc_widgets as mw
from mmtc_widgets.inference import approximate_posterior, sample_posterior, stream_posteriors
from mmtc_widgets.model.margins import build_margins
from mmtc_widgets.model.priors import HalfNormal, InverseWishart

pytestmark = pytest.mark.slow

REFERENCE = pd.read_csv(Path(__file__).with_name("reference_posteriors.csv")).fillna("")
LIU = mw.Model.preset("liu-mmtc")


@pytest.fixture(scope="module")
def alcohol(data_directory):
    return mw.read_network(data_directory / "alcohol.csv", reference="Placebo")


@pytest.mark.parametrize(("data", "name"), list(REFERENCE.groupby(["data", "model"]).groups))
def test_presets_match_independent_fits(data, name, request):
    network = mw.datasets.poison() if data == "poison" else request.getfixturevalue(data)
    preset, _, within = name.partition(" within=")
    model = mw.Model.preset(preset)
    if preset == "default":  # the reference run has the mid-point form
        model = model.replace(form="midpoint")
    if model.likelihood == "normal":
        model = model.replace(within=float(within or 0))
    posterior = sample_posterior(network, model, seed=1, ess=600 if model == LIU else 1500)
    expected = REFERENCE[(REFERENCE.data == data) & (REFERENCE.model == name)]
    actual = expected.merge(posterior.parameters(), "left", ["parameter", "outcome", "treatment"])
    assert posterior.diagnostics.converged
    assert posterior.diagnostics.divergences <= 0.001 * posterior.diagnostics.draws
    assert (posterior.parameters().parameter == "d").sum() == (expected.parameter == "d").sum()
    np.testing.assert_allclose((actual.mean_y - actual.mean_x) / actual.sd_x, 0, atol=0.15)
    np.testing.assert_allclose(actual.sd_y / actual.sd_x, 1, atol=0.15)


@pytest.mark.parametrize("is_linearized", [False, True])
def test_the_preview_is_near_the_exact_effects(alcohol, is_linearized):
    exact = REFERENCE[(REFERENCE.model == "liu-mmtc") & (REFERENCE.parameter == "d")]
    model = LIU if is_linearized else LIU.preview()
    if is_linearized:
        preview = approximate_posterior(alcohol, model)
    else:
        preview = sample_posterior(alcohol, model, ess=5000)
    actual = exact.merge(preview.parameters(), "left", ["parameter", "outcome", "treatment"])
    np.testing.assert_allclose((actual.mean_y - actual.mean_x) / actual.sd_x, 0, atol=0.25)


@pytest.mark.parametrize(
    "change",
    [{"strength": theta} for theta in (-0.2, 0.001, 0.2)]
    + [{"between": InverseWishart(1, 0.8, df)} for df in (9, 10, 12, 15)],
    ids=str,
)
def test_lius_sensitivity_analyses_run(alcohol, change):
    posterior = next(
        p for p in stream_posteriors(alcohol, LIU.replace(**change)) if p.diagnostics.draws >= 50
    )
    effects = posterior.draws("d").mean(0)
    assert posterior.diagnostics.divergences == 0
    index = alcohol.treatments.index("Naltrexone"), alcohol.outcomes.index("RH")
    assert effects[index] == pytest.approx(-0.778, abs=2 * 0.176)  # the preset's mean and SD
    if "strength" in change:
        np.testing.assert_allclose(posterior.draws("theta"), change["strength"])


def test_default_converges_on_five_outcomes(data_directory):
    actual = sample_posterior(
        mw.read_network(data_directory / "linde.csv", reference="Placebo")
    ).diagnostics
    assert actual.converged
    assert actual.divergences <= 0.001 * actual.draws


def test_smoking_and_blocker_match_multinma(data_directory):
    """Published in multinma 0.8.0's vignettes, after NICE's Technical Support Documents."""
    random = mw.Model.preset("liu-umtc").replace(sd=HalfNormal(5))
    for file, model, means, sds in [
        ("smoking", random, [0.49, 0.84, 1.10], [0.40, 0.24, 0.44]),
        ("blocker", random, [-0.25], [0.066]),
        ("blocker", random.replace(heterogeneity="none"), [-0.26], [0.050]),
    ]:
        d = sample_posterior(
            mw.read_network(data_directory / f"{file}.csv"), model, ess=3000
        ).draws("d")[:, 1:, 0]
        order = d.mean(0).argsort()
        np.testing.assert_allclose((d.mean(0)[order] - means) / sds, 0, atol=0.15)
        np.testing.assert_allclose(d.std(0)[order], sds, rtol=0.1)


@pytest.mark.parametrize(
    ("file", "heterogeneity", "expected", "sigma", "deviance"),
    [
        ("dietary_fat", "none", {"Reduced Fat": (-0.01, 0.054)}, None, None),
        ("dietary_fat", "independent", {"Reduced Fat": (-0.02, 0.09)}, 0.10, None),
        (
            "diabetes",
            "none",
            {"Placebo": (-0.25, 0.06), "ACE Inhibitor": (-0.36, 0.05), "ARB": (-0.45, 0.06)},
            None,
            78.25,
        ),
        (
            "diabetes",
            "independent",
            {"Placebo": (-0.29, 0.09), "ACE Inhibitor": (-0.40, 0.09), "ARB": (-0.47, 0.11)},
            0.13,
            53.7,
        ),
    ],
)
def test_rates_and_hazards_match_multinma(
    data_directory, file, heterogeneity, expected, sigma, deviance
):
    """Published to two decimals in multinma 0.8.0's vignettes.

    One dietary fat trial has two arms on one diet. Merging them changes the residual deviance.
    """
    names = {"studyc": "study", "trtc": "treatment", "r": "events", "E": "exposure"}
    frame = pd.read_csv(data_directory / "examples" / f"{file}.csv").rename(columns=names)
    network = mw.read_network(
        frame.drop(columns=["studyn", "trtn"]), reference=frame.treatment[0], merge_arms=True
    )
    model = (
        mw.Model.preset("liu-umtc").replace(sd=HalfNormal(5)).replace(heterogeneity=heterogeneity)
    )
    posterior = sample_posterior(network, model, ess=4000)
    assert posterior.diagnostics.converged
    for treatment, (mean, sd) in expected.items():
        draws = posterior.draws("d")[:, network.treatments.index(treatment), 0]
        assert (draws.mean(), draws.std()) == pytest.approx((mean, sd), abs=0.005 + 0.06 * sd)
    if sigma is not None:
        assert np.median(posterior.draws("sigma")) == pytest.approx(sigma, abs=0.012)
    if deviance is not None:
        margins = build_margins(posterior.evidence, model)
        actual = margins.compute_deviance(posterior.draws("eta").astype(float)).sum(1).mean()
        assert actual == pytest.approx(deviance, abs=0.7)
