"""Regression and components against dense algebra, the plain model and a simulated truth."""

from functools import partial

import jax
import numpy as np
import pytest
from numpyro.diagnostics import effective_sample_size
from numpyro.infer import MCMC, NUTS
from scipy import stats

import mmtc_widgets as mw
from benchmarks.design_coverage import measure_errors, simulate_network
from mmtc_widgets.inference import sample_posterior, target
from mmtc_widgets.inference.numpyro_engine import _convert_sites
from mmtc_widgets.inference.padding import pad_problem
from mmtc_widgets.inference.signature import compute_signature, split_vector
from mmtc_widgets.model import hyperparameters
from mmtc_widgets.model.evidence import get_model_evidence
from mmtc_widgets.model.plain import network_model
from mmtc_widgets.model.priors import HalfNormal

pytestmark = pytest.mark.slow


def build_small_network():
    """Build eight studies that all have the reference."""
    network = simulate_network("regression", np.random.default_rng(1))
    return network.remove_study(["Study 4", *network.studies[9:]])


def match_labels(labels):
    return labels[:, None] == labels


def test_the_collapsed_density_with_exchangeable_slopes_on_dose_and_baseline_risk_is_dense():
    network = build_small_network()
    model = mw.Model(
        "normal",
        within=0,
        sd=0.4,
        between=0.5,
        effects="additive",
        covariates=["baseline_risk", "dose"],
        slopes="exchangeable",
        effect_sd=2,
        baseline_sd=3,
    )
    evidence, rng = get_model_evidence(network, model), np.random.default_rng(0)
    problem = pad_problem(evidence, model, compute_signature(network, model))
    study, treatment, outcome = evidence.study, evidence.treatment, evidence.outcome
    dose = stats.zscore(list(network.column("dose").values()))[study] * (treatment > 0)
    components = np.array([[c in network.treatments[t] for c in "AB"] for t in treatment]) * 1.0
    group = match_labels(study) & match_labels(outcome)
    to_reference = (group & (treatment == 0)) * 1.0
    differencing = np.eye(len(study)) - to_reference
    by_arm = match_labels(study) & match_labels(treatment)
    random = differencing @ (by_arm * 0.4**2 * (1 + match_labels(outcome)) / 4) @ differencing.T
    center = np.array([evidence.y[(treatment == 0) & (outcome == m)].mean() for m in (0, 1)])
    differences = []
    with jax.enable_x64(True):
        potential = jax.jit(partial(target.compute_potential, problem.signature))
        for _ in range(3):
            position = rng.standard_normal(len(problem.is_free)) * problem.is_free
            scores = split_vector(position, problem.signature.position_shapes)
            dose_sd, baseline_sd = hyperparameters.interpolate_quantiles(
                problem.data.priors.slope_sd, 0, scores["slope_sd"]
            )
            mean_score, *deviates = scores["baseline_slopes"]
            mean_slope = mean_score * problem.data.priors.baseline_slopes.scale[0]
            slope = np.r_[[[0, 0]], mean_slope + baseline_sd * deviates][treatment, outcome]
            dose_slopes = 4 + dose_sd[outcome] ** 2 * match_labels(treatment)
            covariance = (
                9 * group * np.outer(1 + slope, 1 + slope)
                + match_labels(outcome) * 4 * (components @ components.T)
                + match_labels(outcome) * np.outer(dose, dose) * dose_slopes
                + random
                + np.diag(evidence.variance)
            )
            dense = stats.multivariate_normal(-slope * center[outcome], covariance)
            log_prior = mean_score @ mean_score - position @ position - mean_slope @ mean_slope / 4
            log_density = dense.logpdf(evidence.y) + log_prior / 2
            differences.append(float(potential(problem.data, position)) + log_density)
    assert np.ptp(differences) < 1e-4


def test_components_and_slopes_on_two_outcomes_match_the_plain_model():
    model = mw.Model(
        effects="additive",
        covariates=["dose", "baseline_risk"],
        slopes="exchangeable",
        slope_sd=HalfNormal(0.3),
        effect_sd=1,
        baseline_sd=1,
    )
    frame = build_small_network().to_frame()
    frame.loc[0, "events"] = 0  # a reference arm
    frame = frame.assign(events=frame["events"] // 10, n=frame["n"] // 10)
    network = mw.Network.from_frame(frame, reference="P")
    fast = sample_posterior(network, model, ess=1000)
    with jax.enable_x64(True):
        kernel = NUTS(partial(network_model, network, model), target_accept_prob=0.9)

        @jax.jit  # compiles once, not operation by operation
        def run_plain(key):
            mcmc = MCMC(kernel, num_warmup=200, num_samples=600, progress_bar=False)
            mcmc.run(key)
            return mcmc.get_samples(group_by_chain=True) | mcmc.get_extra_fields(True)

        sites = jax.tree.map(np.asarray, run_plain(jax.random.key(0)))
    plain = _convert_sites(sites, model, fast.evidence)
    for name in ("coefficients", "eta", "sigma", "slope_sd"):
        ours, theirs = (x.reshape(len(x), -1) for x in (fast.draws(name), plain[name][0]))
        error = theirs.std(0) * np.sqrt(1 / effective_sample_size(theirs[None]) + 1 / 1000)
        np.testing.assert_allclose((ours.mean(0) - theirs.mean(0)) / error, 0, atol=4)
        np.testing.assert_allclose(ours.std(0) / theirs.std(0), 1, atol=0.2)


@pytest.mark.parametrize("case", ["regression", "components"])
def test_intervals_cover_a_simulated_truth(case):
    errors = measure_errors(case, "normal", repeat_count=16, ess=50)
    # About three standard errors, for some 50 independent intervals.
    assert errors["covered"].mean() > 0.86
    assert errors["error"].std() == pytest.approx(1, abs=0.3)
    assert errors["error"].mean() == pytest.approx(0, abs=0.4)


def test_rescaling_and_shifting_a_covariate_changes_only_the_slopes_unit():
    network = simulate_network("regression", np.random.default_rng(0))
    years = {study: 2000 + dose / 365 for study, dose in network.column("dose").items()}
    first, second = (
        sample_posterior(each, mw.Model("normal", covariates="dose"), ess=1000)
        for each in (network, network.set_column("dose", years))
    )
    first = first.at_covariates({"dose": 30}).parameters()
    second = second.at_covariates({"dose": 2000 + 30 / 365}).parameters()
    unit = np.where(first["parameter"] == "slope", 365, 1)
    np.testing.assert_allclose((second["mean"] / unit - first["mean"]) / first["sd"], 0, atol=0.15)
