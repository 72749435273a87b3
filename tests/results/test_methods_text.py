"""The methods text states each setting that applies to a fit, and none that does not."""

import re
from dataclasses import fields, replace

import numpy as np
import pytest

import mmtc_widgets as mw
from mmtc_widgets.model import resolve_model
from mmtc_widgets.model.evidence import get_model_evidence

priors = mw.priors
POISON = mw.datasets.poison()
YEARS = POISON.set_column("year", {name: 1990 + i for i, name in enumerate(POISON.studies)})
NORMAL = "normal approximation to each arm's log odds"
BINOMIAL = "binomial likelihood with a logit link"
CORRECTED, UNCORRECTED = "½ was added", "no continuity correction"
INDEPENDENT = "outcomes were taken as independent"
UNIFORM_SD = "between-study SD of each outcome was uniform from 0 to 2"
VAGUE = "effects against the reference had independent normal priors with mean 0 and SD"
COMMON_MATRIX = "one between-study covariance matrix of the outcomes"
WITHIN = "within-study correlation of each pair of outcomes was uniform from −0.173 to 0.173"
# From the table of presets in docs/models.md.
PRESET_PHRASES = {
    "default": [
        *(BINOMIAL, UNCORRECTED, COMMON_MATRIX, "Gaussian copula, using the copula's exact"),
        "within-study correlation of each pair of outcomes was LKJ with concentration 2",
        "SD of each outcome was half-normal with scale 1",
        "between-study correlations was LKJ with concentration 2",
        "terms, which had independent normal priors with mean 0 and SD 5.",
        "link scale) had independent normal priors with mean 0 and SD 10.",
    ],
    "achana-1": [BINOMIAL, CORRECTED, INDEPENDENT, UNIFORM_SD, f"{VAGUE} 31.6"],
    "achana-2a": [
        *(NORMAL, CORRECTED, WITHIN, COMMON_MATRIX, f"{VAGUE} 31.6"),
        "3 degrees of freedom and a 3 × 3 scale matrix of 1 on the diagonal and 0 off it",
    ],
    "achana-2b": [
        NORMAL,
        CORRECTED,
        WITHIN,
        COMMON_MATRIX,
        UNIFORM_SD,
        f"{VAGUE} 31.6",
        "spherical",
    ],
    "achana-3": [
        *(NORMAL, CORRECTED, WITHIN, COMMON_MATRIX, UNIFORM_SD, "spherical"),
        "The prior on κ was uniform from 0 to 2",
    ],
    "liu-umtc": [BINOMIAL, UNCORRECTED, INDEPENDENT, UNIFORM_SD, f"{VAGUE} 100"],
    "liu-mmtc": [
        *(BINOMIAL, UNCORRECTED, f"{VAGUE} 100", "unstructured covariance matrix"),
        "Clayton copula, approximated, as by Liu",
        "θ was uniform from 1 to 10",
        "a 24 × 24 scale matrix of 1 on the diagonal and 0.8 off it",
    ],
}


@pytest.fixture(scope="module")
def describe_model(build_fit):
    """Return a function from a model and data to the text of a fit that is never sampled."""
    posterior = build_fit(POISON, draws=20).posterior

    def describe_fit(model, network=YEARS, **changes):
        model = resolve_model(model, network)
        evidence = get_model_evidence(network, model)
        fitted = replace(posterior, network=network, model=model, evidence=evidence, **changes)
        text = mw.Fit(fitted).describe_methods()
        assert not re.search(r"`|\b[a-z]+_[a-z]+\b|\bNone\b|[{}]|  | \.", text), text
        return text

    return describe_fit


@pytest.mark.parametrize("preset", mw.PRESETS)
def test_a_preset_has_its_own_phrases_and_no_others(describe_model, preset):
    text = describe_model(preset)
    assert [phrase for phrase in PRESET_PHRASES[preset] if phrase not in text] == []
    shared = {NORMAL, BINOMIAL, CORRECTED, UNCORRECTED, INDEPENDENT, UNIFORM_SD, WITHIN}
    assert [each for each in shared - set(PRESET_PHRASES[preset]) if each in text] == []
    assert "22 studies of 9 treatments and 3 outcomes, with Usual care as the reference" in text


REGRESSION = {"covariates": ["year"], "slopes": "exchangeable"}
# For each setting: a model that has it, another value, and the phrase that then appears.
SETTING_CHANGES = [
    ({}, {"likelihood": "normal"}, "multivariate normal"),
    ({}, {"corrected": True}, CORRECTED),
    ({"likelihood": "normal"}, {"within": 0.35}, "each pair of outcomes was fixed at 0.35"),
    ({"likelihood": "normal"}, {"within_per_arm": True}, "Each arm had its own dependence"),
    ({}, {"copula": "frank"}, "Frank copula"),
    ({}, {"copula": "independence"}, INDEPENDENT),
    ({}, {"form": "midpoint"}, "mid-point"),
    (
        {},
        {"strength": {("medicines", "pcc_number"): 0.6, ...: priors.LKJ(3)}},
        "between Safe storage of medicines and Poison centre number was fixed at 0.6",
    ),
    ({"copula": "gumbel"}, {"strength": 0.4, "strength_scale": "tau"}, "tau was fixed at 0.4"),
    ({}, {"strength_per_study": True}, "Each study had its own dependence"),
    ({}, {"flip": "medicines"}, "reversed Safe storage of medicines"),
    ({}, {"heterogeneity": "none"}, "no between-study heterogeneity"),
    ({}, {"heterogeneity": "independent"}, "no correlation between outcomes"),
    ({}, {"sd": {"pcc_number": priors.Turner()}}, "SD of Poison centre number was from Turner"),
    ({}, {"sd": priors.GammaPrecision()}, "truncated at an SD of 10,000"),
    ({}, {"between": 0.45}, "Each between-study correlation was fixed at 0.45"),
    ({}, {"between": priors.InverseWishart(2, 0.25, 6)}, "2 on the diagonal and 0.5 off it"),
    ({}, {"effects": "additive"}, "Usual care was inactive"),
    ({}, {"effects": "unrelated"}, "Consistency was not assumed"),
    ({}, {"effect_sd": 1.25}, "SD 1.25"),
    ({}, {"baseline_sd": 3.75}, "SD 3.75"),
    ({"effects": "exchangeable"}, {"tau": priors.HalfNormal(0.3)}, "κ was half-normal"),
    ({}, {"covariates": ["year"]}, "regressed on year"),
    ({}, {"covariates": ["baseline_risk"]}, "its reference arm on the link scale"),
    (REGRESSION, {"slopes": "independent"}, "Each slope was the difference"),
    (REGRESSION, {"slope_sd": 0.15}, "SD of the slopes was fixed at 0.15"),
    ({}, {"split": ("E", "UC", "apart")}, "Education v Usual care had its own term"),
    ({}, {"selection": 4}, "4 times the odds of being reported"),
    ({}, {"selection": 1}, "the fit is unchanged"),
]


@pytest.mark.parametrize(("start", "change", "phrase"), SETTING_CHANGES)
def test_a_changed_setting_changes_the_text(describe_model, start, change, phrase):
    model = mw.Model(**start)
    assert phrase not in describe_model(model)
    assert phrase in describe_model(model.replace(**change))


def test_every_setting_is_covered():
    covered = {name for _, change, _ in SETTING_CHANGES for name in change} | {"prior_scale"}
    assert covered == {each.name for each in fields(mw.Model)}


def test_each_outcome_has_its_own_likelihood_and_unit(describe_model):
    arms = {
        name: {
            "falls": {"events": 12, "exposure": 300},
            "death": {"events": 5, "n": 200, "time": 2},
            "pain": {"mean": mean, "sd": 3, "n": 200},
        }
        for name, mean in (("A", 4), ("B", 5))
    }
    network = mw.Network().add_study("S", arms).add_study("T", arms)
    text = describe_model(None, network)
    assert "falls were rate ratios, from a Poisson likelihood with a log link" in text
    assert "death were hazard ratios, from a binomial likelihood with a complementary" in text
    assert "pain were mean differences, from a normal likelihood for the arms' means" in text
    assert "a typical SD among participants: 3 for pain" in text
    assert "means and contrasts had flat priors" in text
    assert "difference between arms" in describe_model(mw.Model(prior_scale="effects"), network)
    known = network.set_correlation("S", "falls", "pain", 0.3)
    assert "as known" in describe_model(None, known) and "as known" not in text
    assert "as known" not in describe_model(mw.Model(copula="frank"), known)


def test_one_outcome_has_no_copula_and_no_correlations(describe_model):
    text = describe_model(None, POISON.select_outcomes("medicines"))
    assert "copula" not in text and "LKJ" not in text and "1 outcome," in text


def test_the_data_left_out_are_named(describe_model):
    network = POISON.switch_off("Clamp 1998").switch_off(treatment="FE")
    network = network.switch_off("Posner 2004", outcome="medicines")
    network = network.add_study(
        "Mine", {t: {"medicines": (5, 50)} for t in ("UC", "E")}, imagined=True
    )
    text = describe_model(None, network)
    assert "imagined trials were included: Mine." in text
    assert "studies were excluded: Clamp 1998." in text
    assert "treatments were excluded: Equipment." in text
    assert "results were excluded: Safe storage of medicines in Posner 2004." in text
    assert "21 studies of 8 treatments" in text  # one study loses its second arm


def test_the_run_is_described_as_it_went(describe_model, build_fit):
    posterior = build_fit(POISON, draws=20).posterior
    diagnostics = replace(
        posterior.diagnostics, r_hat=1.2, ess=19, divergences=3, converged=False, message="Stop."
    )
    chains = posterior.chains | {"reporting": np.ones((2, 10, 5))}
    text = describe_model(
        mw.Model(selection="estimated"),
        diagnostics=diagnostics,
        chains=chains,
        engine="numpyro",
        seed=7,
    )
    for phrase in (
        "NumPyro's No-U-Turn sampler: 2 chains gave 20 draws in all after warm-up (seed 7)",
        "R-hat was 1.200 and the smallest effective sample size was 19, with 3 divergent",
        "did not meet the criteria of convergence. Stop.",
        "being reported, had normal priors with mean 0 and SD 2.5",
        f"NumPy {np.__version__}",
    ):
        assert phrase in text
