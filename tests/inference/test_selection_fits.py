"""The selection model in the samplers, against the plain model, quadrature and each other."""

from functools import partial

import jax
import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

import mmtc_widgets as mw
from mmtc_widgets.analysis.reporting_bias.selection import reweight_effects, summarize_effects
from mmtc_widgets.inference import sample_posterior, target
from mmtc_widgets.inference.padding import pad_problem
from mmtc_widgets.inference.selection_terms import pad_selection
from mmtc_widgets.inference.signature import compute_signature, count_elements
from mmtc_widgets.model import resolve_model
from mmtc_widgets.model.evidence import get_model_evidence
from mmtc_widgets.model.selection.factor import EffectParameters, compute_log_selection_factor
from mmtc_widgets.model.selection_data import resolve_selection

pytestmark = pytest.mark.slow

MEANS, SIZES = [0.55, 0.42, 0.8, 0.1, 0.62, 0.35], [40, 80, 20, 60, 30, 100]
SILENT_SIZES = [30, 50, 70, 90]
MODEL = mw.Model(likelihood="normal", sd=0.2)


def build_pairwise_network():
    network = mw.Network()
    for mean, n in zip(MEANS, SIZES, strict=True):
        arms = {arm: {"y": {"mean": y, "sd": 1, "n": n}} for arm, y in (("P", 0), ("A", mean))}
        network = network.add_study(None, arms)
    for n in SILENT_SIZES:
        network = network.add_study(None, {"P": n, "A": n})
    return network.with_better("higher")


def integrate_posterior(ratio):
    """Return the effect's 95% limits and median, by quadrature over it and the intercept."""
    d, intercept = np.linspace(-0.5, 1.2, 1701)[:, None], np.linspace(-12, 12, 241)
    log_density = stats.norm.logpdf(d, 0, 5 * np.sqrt(2)) + stats.norm.logpdf(intercept, 0, 2.5)
    high, low, limit = expit(intercept + np.log(ratio)), expit(intercept), stats.norm.isf(0.025)
    for mean, n in zip(MEANS, SIZES, strict=True):
        log_density += stats.norm.logpdf(mean, d, np.sqrt(2 / n + 0.04))
        log_density += np.log(high if mean > limit * np.sqrt(2 / n) else low)
    for n in SILENT_SIZES:
        power = stats.norm.sf(limit * np.sqrt(2 / n), d, np.sqrt(2 / n + 0.04))
        log_density += np.log(power * (1 - high) + (1 - power) * (1 - low))
    mass = np.exp(log_density).sum(1)
    return np.interp([0.025, 0.5, 0.975], (mass.cumsum() - mass / 2) / mass.sum(), d[:, 0])


def get_quantiles(table):
    return table[["lower", "median", "upper"]].to_numpy()[0]


def test_the_sampler_and_the_weights_match_quadrature():
    network = build_pairwise_network()
    ordinary = sample_posterior(network, MODEL, ess=4000)
    for ratio in (1.0001, 6):
        expected = integrate_posterior(ratio)
        tolerance = 0.2 * np.ptp(expected) / 3.92
        model = MODEL.replace(selection=mw.ReportingRatio(ratio, "direction"))
        sampled = summarize_effects(sample_posterior(network, model, ess=4000), None)
        assert get_quantiles(sampled) == pytest.approx(expected, abs=tolerance)
        weighted = reweight_effects(ordinary, ratio, "direction", None)
        assert weighted.is_reliable
        assert get_quantiles(weighted.table) == pytest.approx(expected, abs=tolerance)
    assert integrate_posterior(6)[1] < integrate_posterior(1)[1] - 2 * tolerance


def test_a_ratio_of_1_gives_the_ordinary_fit():
    network = build_pairwise_network()
    ordinary, selected = (sample_posterior(network, MODEL.replace(selection=r)) for r in (None, 1))
    np.testing.assert_array_equal(selected.draws("d"), ordinary.draws("d"))


def build_multi_arm_network():
    simulator = mw.Simulator.liu(0.5, studies=12)
    network = mw.Mechanism("mnar", 0.4).apply(simulator.network(1))
    arms = {name: {"Outcome 1": (20 + 9 * k, 80)} for k, name in enumerate(network.treatments)}
    network = network.add_study("three arms", arms)
    network = network.add_study("silent", dict.fromkeys(network.treatments[1:], 90))
    return network.set_column("year", {name: i % 5 for i, name in enumerate(network.studies)})


@pytest.mark.parametrize("preset", ["liu-umtc", "liu-mmtc"])
def test_the_target_adds_the_factor_of_the_parameters_that_it_returns(preset):
    """These two have parametrisations of their own: by cell, and by the copula's uniforms."""
    network = build_multi_arm_network()
    model = resolve_model(mw.Model.preset(preset).replace(selection="estimated"), network)
    signature = compute_signature(network, model)
    selection = pad_selection(network, model, signature)
    problem = pad_problem(get_model_evidence(network, model), model, signature, None, selection)
    position = np.random.default_rng(0).normal(0, 0.5, len(problem.is_free)) * problem.is_free
    noise = np.ones(0 if signature.is_whitened else count_elements(signature.latent_shapes))

    @jax.jit
    def evaluate_target(data):
        potential = partial(target.compute_potential, signature, position=position)
        change = potential(data._replace(selection=None)) - potential(data)
        return change, target.ConditionedPosition(signature, data, position).draw_parameters(noise)

    with jax.enable_x64(True):
        change, values = jax.tree.map(np.asarray, evaluate_target(problem.data))
    within = np.eye(2) if signature.is_cellwise else values["correlation"][..., 0]
    effects = EffectParameters(
        values["effects"].reshape(1, -1, 2)[:, :2], values["covariance"][None, ..., 0], within[None]
    )
    data = resolve_selection(network, model).data
    assert change == pytest.approx(
        compute_log_selection_factor(data, effects, values["reporting"][None])[0]
    )


def test_the_fast_sampler_matches_the_plain_model_with_a_covariate_and_a_multi_arm_trial():
    network = build_multi_arm_network()
    model = mw.Model(likelihood="normal", covariates="year", selection="estimated")
    fast, plain = (
        mw.fit(network, model, engine=engine).parameters() for engine in ("fast", "numpyro")
    )
    assert fast["parameter"].tolist() == plain["parameter"].tolist()
    assert {"slope", "reporting_intercept", "reporting_own"} <= set(fast["parameter"])
    error = plain["sd"] * np.sqrt(1 / fast["ess"] + 1 / plain["ess"])
    assert ((fast["mean"] - plain["mean"]).abs() < 4 * error).all()
    assert (fast["sd"] / plain["sd"]).between(0.85, 1.18).all()
