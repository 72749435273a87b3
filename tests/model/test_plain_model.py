"""The plain NumPyro model: its priors, and its posterior against the fast engine's."""

from functools import partial

import arviz
import jax
import numpy as np
import pandas as pd
import pytest
from numpyro import handlers
from scipy import stats

import mmtc_widgets as mw
from mmtc_widgets.model.implied import describe_covariance, sample_prior
from mmtc_widgets.model.plain import network_model
from mmtc_widgets.model.priors import (
    Beta,
    GammaPrecision,
    InverseWishart,
    LogNormal,
    Spherical,
    Uniform,
)

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def numpyro_fit():
    network = mw.Simulator(studies=8, outcomes=2, sd=0.5).network(0).with_better("lower")
    model = mw.Model.preset("achana-3").replace(within=Uniform(0, 0.8), within_per_arm=True)
    return mw.fit(network, model, engine="numpyro")


def test_both_engines_give_the_same_posterior(numpyro_fit):
    fast_fit = mw.fit(numpyro_fit.network, numpyro_fit.model, ess=2000)
    assert numpyro_fit.diagnostics.converged
    assert {name: values.shape[2:] for name, values in numpyro_fit.posterior.chains.items()} == {
        name: values.shape[2:] for name, values in fast_fit.posterior.chains.items()
    }
    actual, expected = numpyro_fit.parameters(), fast_fit.parameters()
    error = expected["sd"] * np.sqrt(1 / actual["ess"] + 1 / expected["ess"])
    np.testing.assert_allclose((actual["mean"] - expected["mean"]) / error, 0, atol=4)
    np.testing.assert_allclose(actual["sd"], expected["sd"], rtol=0.15)


def test_analyses_accept_a_numpyro_fit(numpyro_fit):
    assert numpyro_fit.ranks().groupby("outcome")["p_best"].sum().tolist() == pytest.approx([1, 1])
    assert "numpyro" in numpyro_fit.script()
    assert np.isfinite(arviz.loo(numpyro_fit.to_arviz()).elpd)


def test_an_unknown_engine_is_refused():
    with pytest.raises(mw.ModelError, match="Did you mean “numpyro”"):
        mw.fit(mw.datasets.poison(), engine="NumPyro")


@pytest.mark.parametrize(
    "settings",
    [
        {
            "sd": LogNormal(),
            "between": Spherical(),
            "strength": Beta(2, 3, 0, 0.6),
            "flip": "Outcome 2",
        },
        {
            "between": InverseWishart(0.5, 0.4, 6),
            "copula": "frank",
            "strength": Uniform(0, 0.6),
            "strength_scale": "tau",
        },
        {
            "sd": GammaPrecision(2, 1),
            "between": 0.3,
            "strength": Uniform(0.1, 0.4),
            "strength_scale": "tau",
        },
    ],
    ids=["spherical", "wishart", "gamma"],
)
def test_priors_match_the_fast_engines_tables(settings):
    network, model = mw.Simulator(studies=3, outcomes=3).network(0), mw.Model(**settings)

    def draw_sites(key):
        trace = handlers.trace(handlers.seed(partial(network_model, network, model), key))
        sites = trace.get_trace()
        return {
            name: sites[name]["value"]
            for name in sites.keys() & {"covariance", "theta", "rho_within"}
        }

    with jax.enable_x64(True):
        sites = jax.jit(jax.vmap(draw_sites))(jax.random.split(jax.random.key(0), 4000))
    actual = describe_covariance(np.asarray(sites.pop("covariance")), model, network.evidence())
    actual |= {name: np.asarray(values)[:, 0] for name, values in sites.items()}
    expected = sample_prior(model, network)
    assert actual.keys() == expected.keys()
    for name in expected:
        distance = stats.ks_2samp(actual[name].round(7), expected[name].round(7)).statistic
        assert distance.max() < 0.05, name


@pytest.mark.parametrize("preset", mw.PRESETS)
@pytest.mark.parametrize("outcomes", [("x",), ("x", "y")], ids=["one outcome", "none joined"])
def test_every_preset_traces_on_a_minimal_network(preset, outcomes):
    arms = {"treatment": ["A", "B"], "events": [0, 3], "n": 20}
    frame = pd.concat([pd.DataFrame(arms | {"study": name, "outcome": name}) for name in outcomes])
    model = partial(network_model, mw.Network.from_frame(frame), preset)

    def draw_eta(key):
        return handlers.trace(handlers.seed(model, key)).get_trace()["eta"]["value"]

    with jax.enable_x64(True):
        assert jax.eval_shape(draw_eta, jax.random.key(0)).shape == (len(frame),)
