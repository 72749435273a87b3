"""The fast coordinates against dense algebra, quadrature and the plain NumPyro model."""

from functools import partial
from itertools import product

import jax
import numpy as np
import pandas as pd
import pytest
from numpyro.diagnostics import effective_sample_size
from numpyro.infer import MCMC, NUTS
from scipy import optimize, special, stats

import mmtc_widgets as mw
from mmtc_widgets.inference import sample_posterior, target
from mmtc_widgets.inference.numpyro_engine import _convert_sites
from mmtc_widgets.inference.padding import pad_problem
from mmtc_widgets.inference.signature import compute_signature, split_vector
from mmtc_widgets.model import hyperparameters as hyper
from mmtc_widgets.model.likelihood import index_arms
from mmtc_widgets.model.plain import network_model
from mmtc_widgets.model.priors import LKJ, HalfNormal, InverseWishart, Uniform

pytestmark = pytest.mark.slow


def build_irregular_network(outcomes=3):
    """Build multi-arm trials with unreported results, a fractional count and a zero cell."""
    simulator = mw.Simulator(studies=7, outcomes=outcomes, multi_arm=0.3, size=(30, 80))
    frame = simulator.network(1).to_frame().astype({"events": float})
    hidden = frame.groupby(["study", "outcome"]).ngroup() % 5 == 3
    frame = frame[~hidden].reset_index(drop=True)
    frame.loc[4, "events"] += 0.4
    frame.loc[9, ["events", "n"]] = 0, 6
    return mw.read_network(frame)


def build_mixed_network():
    """Build sparse rates, risks by a follow-up time and means, with one known correlation."""
    rng, rows = np.random.default_rng(0), []
    for study, treatment in product("12345", "AB"):
        arm = {"study": f"Study {study}", "treatment": treatment}
        events = rng.poisson(1.2 + (treatment == "B"))
        rows += [
            arm | {"outcome": "falls", "events": events, "exposure": rng.uniform(20, 40)},
            arm
            | {"outcome": "pain", "mean": 50 + 3 * events + rng.normal(0, 3), "sd": 15, "n": 20},
            arm | {"outcome": "death", "events": rng.poisson(2), "n": 20, "time": int(study)},
        ][: 2 + (study < "4")]
    network = mw.read_network(pd.DataFrame(rows))
    return network.set_correlation("Study 5", "falls", "pain", 0.7)


def compile_target(function, network, model):
    problem = pad_problem(network.evidence(True), model, compute_signature(network, model))
    return jax.jit(partial(function, problem.signature, jax.device_put(problem.data))), problem


@pytest.mark.parametrize(
    "choices",
    [
        {"effects": "exchangeable", "within_per_arm": True},
        {"heterogeneity": "unstructured", "baseline_sd": 0.7},
    ],
    ids=str,
)
def test_the_collapsed_likelihood_is_the_dense_normal_density(choices):
    network, model = build_irregular_network(), mw.Model(likelihood="normal", **choices)
    evidence, rng = network.evidence(True), np.random.default_rng(0)
    arm, outcome, contrast = index_arms(evidence)[0], evidence.outcome, evidence.treatment > 0

    def match_labels(labels):
        return labels[:, None] == labels

    group = match_labels(evidence.study) & match_labels(outcome)
    centre = np.eye(len(arm)) - group / group.sum(1, keepdims=True)
    differences = []
    with jax.enable_x64(True):
        potential, problem = compile_target(target.compute_potential, network, model)
        for _ in range(3):
            position = rng.standard_normal(len(problem.is_free)) * problem.is_free
            scores, priors = (
                split_vector(position, problem.signature.position_shapes),
                problem.data.priors,
            )
            sigma = hyper.build_separation_covariance(
                priors.between, scores["sd"], scores["between"]
            )
            rho = hyper.build_within_correlation(priors.within, scores["within"], 3)[0]
            if model.tau:
                tau = hyper.interpolate_quantiles(priors.tau, 0, scores["tau"][0])
                d = 25 * match_labels(evidence.treatment) + match_labels(outcome) * (
                    25 + tau**2 * match_labels(evidence.treatment)
                )
                random = match_labels(arm) * sigma[outcome[:, None], outcome, 0] / 2
            else:
                d = 25 * match_labels(outcome) * (1 + match_labels(evidence.treatment))
                basic = (evidence.treatment - 1) * 3 + outcome
                random = (
                    match_labels(evidence.study)
                    * np.outer(contrast, contrast)
                    * sigma[basic[:, None], basic, 0]
                )
            unit = arm if model.within_per_arm else 0 * arm
            sampling = match_labels(arm) * rho[outcome[:, None], outcome, unit]
            covariance = (
                model.baseline_sd**2 * group
                + centre @ (d * np.outer(contrast, contrast)) @ centre.T
                + random
                + sampling * np.sqrt(np.outer(evidence.variance, evidence.variance))
            )
            dense = (
                stats.multivariate_normal(cov=covariance).logpdf(evidence.y)
                - position @ position / 2
            )
            differences.append(float(potential(position)) + dense)
    assert np.ptp(differences) < 1e-5


def test_the_likelihoods_maximum_on_berkeys_data_is_metafors(data_directory):
    """Metafor's test of rma.mv by maximum likelihood, with an unstructured 2 × 2 matrix."""
    network = mw.read_network(data_directory / "layouts" / "berkey1998_bivariate.csv")
    model = mw.Model(likelihood="normal", within=0, between=LKJ(1), effects="vague", effect_sd=1e4)

    def compute_profile(signature, data, position):
        """Return the deviance with the effects maximised, rather than marginalised."""
        conditional = target.condition_on_hyperparameters(
            signature, data, split_vector(position, signature.position_shapes)
        )
        half_log_det = jax.numpy.log(conditional.collapsed.factors.effect_cholesky.diagonal()).sum()
        effects = target.draw_effects(conditional.collapsed, 0)[:2]
        deviance = -conditional.log_density - half_log_det
        return deviance, effects, conditional.hyperparameters.covariance

    with jax.enable_x64(True):
        function, problem = compile_target(compute_profile, network, model)

        def evaluate_profile(scores):
            return function(np.r_[scores, np.zeros(len(problem.is_free) - 3)])

        best = optimize.minimize(
            lambda x: float(evaluate_profile(x)[0]),
            np.zeros(3),
            method="Nelder-Mead",
            options={"fatol": 1e-7},
        )
        _, d, covariance = map(np.asarray, evaluate_profile(best.x))
    order, scale = np.argsort(network.outcomes), network.evidence().scale
    sd, rho = hyper.decompose_covariance(covariance[..., 0])
    np.testing.assert_allclose((d * scale)[order], [-0.3379, 0.3448], atol=2e-4)
    np.testing.assert_allclose((sd * scale)[order] ** 2, [0.0261, 0.0070], atol=1e-4)
    assert rho[0, 1] == pytest.approx(0.6992, abs=1e-3)


@pytest.mark.parametrize("events", [(3, 9), (4, 0), (20, 17), (0, 20)], ids=str)
def test_one_trial_matches_quadrature_even_with_zero_cells(events):
    frame = pd.DataFrame({"study": "1", "treatment": ["A", "B"], "events": events, "n": 20})
    model = mw.Model(likelihood="binomial", heterogeneity="none")
    posterior = sample_posterior(mw.read_network(frame), model, ess=4000)
    a, b = np.meshgrid(*[np.linspace(-45, 45, 1201)] * 2)
    interior = [eta for eta, r in zip((a, b), events, strict=True) if 0 < r < 20] or [a, b]
    weight = stats.norm.pdf(np.mean(interior, 0), 0, 10) * stats.norm.pdf(b - a, 0, 50**0.5)
    for eta, r in zip((a, b), events, strict=True):
        weight *= stats.binom.pmf(r, 20, special.expit(eta))
    mean = np.average(b - a, weights=weight)
    sd = np.average((b - a - mean) ** 2, weights=weight) ** 0.5
    d = posterior.draws("d")[:, 1, 0]
    assert posterior.diagnostics.converged
    assert (d.mean(), d.std()) == pytest.approx((mean, sd), abs=0.06 * sd)
    assert posterior.get_unbounded_mask()[1, 0] == (events != (3, 9))


@pytest.mark.parametrize(
    "choices",
    [
        {
            "copula": "frank",
            "strength": Uniform(0, 5),
            "strength_per_study": True,
            "flip": "Outcome 2",
            "effects": "exchangeable",
        },
        {"copula": "gaussian"},
        {
            "copula": "gumbel",
            "form": "midpoint",
            "strength": Uniform(1, 2),
            "heterogeneity": "unstructured",
        },
        {
            "copula": "clayton",
            "form": "liu",
            "strength": HalfNormal(1),
            "flip": "Outcome 1",
            "between": InverseWishart(1, 0.3, 5),
        },
    ],
    ids=lambda choices: choices["copula"],
)
def test_copula_fits_match_the_plain_model(choices):
    model = mw.Model(effect_sd=1, baseline_sd=1, **choices)
    network = build_mixed_network() if model.copula == "gaussian" else build_irregular_network(2)
    fast = sample_posterior(network, model, ess=1500)
    with jax.enable_x64(True):
        kernel = NUTS(partial(network_model, network, model), target_accept_prob=0.9)

        @jax.jit  # compiles once, not operation by operation
        def run_plain(key):
            mcmc = MCMC(kernel, num_warmup=200, num_samples=800, progress_bar=False)
            mcmc.run(key)
            return mcmc.get_samples(group_by_chain=True) | mcmc.get_extra_fields(True)

        sites = jax.tree.map(np.asarray, run_plain(jax.random.key(0)))
    plain = _convert_sites(sites, model, fast.evidence)
    for name in ("d", "eta", "sigma", "theta" if "theta" in plain else "rho_within"):
        ours, theirs = (x.reshape(len(x), -1) for x in (fast.draws(name), plain[name][0]))
        ours, theirs = ours[:, ours.std(0) > 1e-9], theirs[:, theirs.std(0) > 1e-9]
        if name == "sigma":  # its long right tail makes a sample SD unreliable in a short chain
            ours, theirs = np.sqrt(ours), np.sqrt(theirs)
        error = np.sqrt(1 / effective_sample_size(theirs[None]) + 1 / 1500)
        np.testing.assert_allclose(
            (ours.mean(0) - theirs.mean(0)) / theirs.std(0) / error, 0, atol=4
        )
        np.testing.assert_allclose(ours.std(0) / theirs.std(0), 1, atol=0.2)


def test_the_log_likelihood_has_the_midpoint_gaussian_copulas_term():
    network = mw.datasets.poison()
    posterior = sample_posterior(network, mw.Model(form="midpoint"), ess=20)
    evidence, eta, rho = (
        posterior.evidence,
        posterior.draws("eta")[7],
        posterior.draws("rho_within")[7],
    )
    risk = special.expit(eta.astype(float))
    u = stats.beta.sf(risk, evidence.events + 0.5, evidence.n - evidence.events + 0.5)
    margins = stats.beta.logpdf(
        risk, evidence.events + 1, evidence.n - evidence.events + 1
    ) - np.log(evidence.n + 1)
    expected = np.bincount(posterior.arm, margins)
    for arm in range(len(expected)):
        rows = (posterior.arm == arm) & (evidence.events > 0) & (evidence.events < evidence.n)
        if rows.sum() > 1:
            z, matrix = (
                stats.norm.ppf(u[rows]),
                rho[np.ix_(evidence.outcome[rows], evidence.outcome[rows])],
            )
            expected[arm] += (
                stats.multivariate_normal(cov=matrix).logpdf(z) - stats.norm.logpdf(z).sum()
            )
    np.testing.assert_allclose(posterior.compute_log_likelihood()[7], expected, atol=1e-6)
