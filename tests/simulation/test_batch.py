"""The fast engine against dense matrices and SciPy's own inverse-Wishart."""

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import block_diag

from mmtc_widgets import Mechanism, Model, ModelError, Simulator
from mmtc_widgets.model.priors import HalfNormal, InverseWishart, Uniform
from mmtc_widgets.simulation.batch.engine import fit_batch

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def network():
    """Small trials, some with three arms or no reference arm, and a third of outcome 2 hidden."""
    simulator = Simulator.liu(0.5, studies=9, multi_arm=0.3, size=(15, 40), sd=0.6)
    return Mechanism("mar").apply(simulator.network(3))


def compute_dense_posterior(network, covariances, correlations, prior):
    """Mean and SD of the effects over equally likely (V, within correlation) pairs."""
    evidence = network.evidence()
    arms = np.zeros((len(evidence.y), 6))
    arms[range(len(evidence.y)), evidence.treatment * 2 + evidence.outcome] = 1
    differences = []
    for i in range(len(evidence.studies)):
        rows = []
        for m in range(2):
            selected = np.eye(len(evidence.y))[(evidence.study == i) & (evidence.outcome == m)]
            rows += [row - selected[0] for row in selected[1:]]
        differences.append(np.array(rows))
    differencing = np.vstack(differences)
    x, y = differencing @ arms[:, 2:], differencing @ evidence.y
    same_study = block_diag(*[np.ones((len(d), len(d))) for d in differences])
    same_arm = (evidence.study[:, None] == evidence.study) & (
        evidence.treatment[:, None] == evidence.treatment
    )
    variances = np.diag(evidence.variance)
    cross_covariance = (
        same_arm * np.sqrt(np.outer(evidence.variance, evidence.variance)) - variances
    )
    total = (
        differencing @ variances @ differencing.T
        + correlations[:, None, None] * (differencing @ cross_covariance @ differencing.T)
        + same_study * (x @ covariances @ x.T)
        + x @ prior @ x.T
    )
    inverse = np.linalg.inv(total)
    log_weight = -0.5 * (np.linalg.slogdet(total)[1] + inverse @ y @ y)
    weight = np.exp(log_weight - log_weight.max())
    weight /= weight.sum()
    assert 1 / (weight**2).sum() > 300
    gain = prior @ x.T @ inverse
    means = gain @ y
    variances = np.diagonal(prior - gain @ x @ prior, axis1=1, axis2=2)
    mean = weight @ means
    return mean, np.sqrt(weight @ (variances + (means - mean) ** 2))


def assert_matches_dense_posterior(network, model, covariances, correlations, prior):
    mean, sd = compute_dense_posterior(network, covariances, correlations, prior)
    fits = fit_batch([network] * 12, model, range(12))
    draws = np.concatenate([fit.d[:, 1:].reshape(-1, 4) for fit in fits])
    assert all(fit.converged for fit in fits)
    assert np.abs((draws.mean(axis=0) - mean) / sd).max() < 0.04
    assert draws.std(axis=0) == pytest.approx(sd, rel=0.04)


CONTRAST_CORRELATION = (np.eye(2) + 1) / 2
SAMPLE_SIZE = 20_000


@pytest.mark.parametrize(
    ("prior", "reference"),
    [(Uniform(0, 2), stats.uniform(0, 2)), (HalfNormal(0.3), stats.halfnorm(0, 0.3))],
)
def test_univariate_model_matches_the_dense_posterior(network, prior, reference):
    sds = reference.rvs((SAMPLE_SIZE, 2), random_state=0)
    model = Model.preset("liu-umtc").replace(sd=prior, effects="symmetric", effect_sd=0.5)
    effects = np.kron(0.25 * (np.eye(2) + 1), np.eye(2))
    covariances = np.kron(CONTRAST_CORRELATION, sds[:, None] ** 2 * np.eye(2))
    assert_matches_dense_posterior(network, model, covariances, np.zeros(SAMPLE_SIZE), effects)


@pytest.mark.parametrize("flip", [(), ("Outcome 2",)])
def test_liu_model_matches_the_dense_posterior(network, flip):
    model = Model.preset("liu-mmtc").replace(flip=flip)
    covariances = stats.invwishart(4, 0.8 + 0.2 * np.eye(4)).rvs(SAMPLE_SIZE, random_state=0)
    theta = np.random.default_rng(0).uniform(1, 10, SAMPLE_SIZE)
    correlations = model.family.normal_correlation(theta) * (-1 if flip else 1)
    assert_matches_dense_posterior(network, model, covariances, correlations, 1e4 * np.eye(4))


def test_homogeneous_model_learns_the_within_study_correlation(network):
    model = Model.preset("achana-2a").replace(
        between=InverseWishart(0.2, df=5), within=Uniform(-0.95, 0.95)
    )
    covariances = np.kron(
        CONTRAST_CORRELATION, stats.invwishart(5, 0.2 * np.eye(2)).rvs(SAMPLE_SIZE, random_state=0)
    )
    correlations = np.random.default_rng(0).uniform(-0.95, 0.95, SAMPLE_SIZE)
    assert_matches_dense_posterior(network, model, covariances, correlations, 1e3 * np.eye(4))


def test_a_fit_does_not_depend_on_the_rest_of_the_batch(network):
    others = [Simulator.liu(studies=n, multi_arm=0.3).network(n) for n in (9, 12)]
    model = Model.preset("liu-mmtc")
    alone = fit_batch([network], model, [7])[0]
    together = fit_batch([others[0], network, others[1]], model, [1, 7, 2])[1]
    np.testing.assert_allclose(together.d, alone.d, atol=1e-8)


@pytest.mark.parametrize("name", ["default", "achana-2b", "achana-3"])
def test_unsupported_models_are_refused(network, name):
    with pytest.raises(ModelError, match="engine='exact'"):
        fit_batch([network], Model.preset(name), [0])
