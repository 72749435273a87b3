"""A fit as ArviZ data."""

import arviz
import matplotlib.pyplot as plt
import numpy as np
import pytest

import mmtc_widgets as mw

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def fit():
    return mw.fit(mw.datasets.poison())


@pytest.fixture(scope="module")
def data(fit):
    return fit.to_arviz()


def test_each_correlation_appears_once(fit, data):
    for name in ("rho", "rho_within"):
        expected = fit.parameters().query("parameter == @name")
        means = data.posterior[name].mean(["chain", "draw"])
        assert list(means["outcome_pair"].values) == list(expected["outcome"])
        np.testing.assert_allclose(means, expected["mean"])


def test_plot_trace_draws_every_parameter(data):
    plots = arviz.plot_trace(data)
    assert set(plots.data.data_vars) == {"d", "sigma", "rho", "rho_within"}
    plt.close("all")


@pytest.mark.filterwarnings("ignore:Estimated shape parameter")
def test_loo_leaves_out_one_study_at_a_time(fit, data):
    loo = arviz.loo(data, pointwise=True)
    assert list(loo.elpd_i["study"].values) == list(fit.posterior.evidence.studies)
    assert np.isfinite(loo.elpd_i).all()
    # With baselines and random effects integrated out, most studies' weights are well behaved.
    assert np.median(loo.pareto_k) < 0.7


def test_the_log_likelihood_is_optional(fit):
    assert "log_likelihood" not in fit.to_arviz(log_likelihood=False)
