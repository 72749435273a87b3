"""The Gibbs step for a between-study covariance, against simulation from the model."""

import jax
import numpy as np
import pandas as pd
import pytest
from scipy import stats

import mmtc_widgets as mw
from benchmarks.calibration import MODELS, draw_from_prior
from mmtc_widgets.inference import sample_posterior, stream_posteriors, wishart
from mmtc_widgets.inference.gaussian import collapse_gaussian, factorize_gaussian
from mmtc_widgets.inference.padding import pad_problem
from mmtc_widgets.inference.signature import compute_signature, count_elements, split_vector
from mmtc_widgets.model import resolve_model
from mmtc_widgets.model.likelihood import index_arms
from mmtc_widgets.model.priors import InverseWishart

LIU = mw.Model.preset("liu-mmtc")
REPEAT_COUNT = 4000


def build_sparse_network():
    """Build trials with and without the reference, with unreported results and a rare treatment."""
    rows = [
        {"study": f"Study {study}", "treatment": name, "outcome": outcome, "events": 9, "n": 30}
        for study, design in enumerate(["AB", "AB", "AB", "BC", "ABC", "AC", "CD"])
        for name in design
        for outcome in ("pain", "falls")[: 2 - (study % 3 == 1)]
    ]
    return mw.read_network(pd.DataFrame(rows), reference="A")


def compute_cell_covariances(evidence, model, between):
    """Return the cells' dense covariance [repeat, row, row], given `between` [repeat, ...]."""

    def match_labels(labels):
        return labels[:, None] == labels

    outcome, is_contrast = evidence.outcome, evidence.treatment > 0
    group = match_labels(evidence.study) & match_labels(outcome)
    centre = np.eye(len(outcome)) - group / group.sum(1, keepdims=True)
    both_contrasts = np.outer(is_contrast, is_contrast)
    effects = match_labels(outcome) * match_labels(evidence.treatment) * both_contrasts
    if model.heterogeneity == "unstructured":
        index = (evidence.treatment - 1) * 2 + outcome
        weight = match_labels(evidence.study) * both_contrasts
    else:
        index, weight = outcome, match_labels(index_arms(evidence).arm) / 2
    fixed = model.baseline_sd**2 * group + model.effect_sd**2 * centre @ effects @ centre.T
    return fixed + weight * between[:, index[:, None], index]


@pytest.mark.slow
@pytest.mark.parametrize("heterogeneity", ["unstructured", "homogeneous"])
def test_a_gibbs_step_preserves_the_joint_distribution(heterogeneity):
    """Geweke's test: a covariance and cells from the model keep their distribution."""
    network, rng = build_sparse_network(), np.random.default_rng(0)
    prior = InverseWishart(2, 0.6, 7.5)
    model = LIU.replace(heterogeneity=heterogeneity, between=prior, effect_sd=0.8, baseline_sd=0.7)
    model, evidence = resolve_model(model, network), network.evidence()
    signature = compute_signature(network, model)
    problem, dimension = pad_problem(evidence, model, signature), signature.between_dimension
    scale = 2 * (0.6 + 0.4 * np.eye(dimension))
    before = stats.invwishart.rvs(7.5, scale, REPEAT_COUNT, rng)
    roots = np.linalg.cholesky(compute_cell_covariances(evidence, model, before))
    rows = np.matvec(roots, rng.standard_normal(roots.shape[:2]))
    cells = np.zeros((REPEAT_COUNT, signature.width, signature.arm_count))
    cells[:, *problem.cell_index] = rows

    def run_step(data, y, root, noise):
        factors = factorize_gaussian(
            signature,
            data.design,
            data.design.is_present,
            np.zeros((2, 2, signature.arm_count)),
            (root @ root.T)[..., None],
            np.eye(signature.effect_count) / model.effect_sd**2,
        )
        collapsed = collapse_gaussian(signature, data.design, factors, y)
        noise = split_vector(noise, signature.gibbs_shapes)
        root = wishart.draw_covariance_root(signature, data, collapsed, root, noise)
        return root @ root.T

    def compute_statistics(between):
        covariance = compute_cell_covariances(evidence, model, between)
        sd = np.sqrt(np.diagonal(between, axis1=1, axis2=2))
        correlation = between / (sd[..., None] * sd[:, None])
        distance = np.vecdot(rows, np.linalg.solve(covariance, rows[..., None])[..., 0])
        return np.c_[np.log(sd), correlation[:, *np.triu_indices(dimension, 1)], np.log(distance)]

    noise = rng.standard_normal((REPEAT_COUNT, count_elements(signature.gibbs_shapes)))
    with jax.enable_x64(True):
        run_steps = jax.jit(lambda data, *xs: jax.lax.map(lambda x: run_step(data, *x), xs))
        after = np.asarray(run_steps(problem.data, cells, np.linalg.cholesky(before), noise))
    old, new = compute_statistics(before), compute_statistics(after)
    for difference in (new - old, (new - old.mean(0)) ** 2 - (old - old.mean(0)) ** 2):
        np.testing.assert_allclose(stats.ttest_1samp(difference, 0).statistic, 0, atol=4)
    # A step that returned its input would pass those tests.
    assert stats.pearsonr(old[:, :-1], new[:, :-1]).statistic.max() < 0.9


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({}, True),
        ({"form": "midpoint", "strength_per_study": True}, True),
        ({"form": "exact"}, False),
        ({"effects": "exchangeable"}, False),
        ({"selection": "mnar"}, False),
    ],
    ids=str,
)
def test_only_a_conjugate_covariance_has_a_gibbs_step(change, expected):
    network = build_sparse_network()
    model = resolve_model(LIU.replace(**change), network)
    assert compute_signature(network, model).has_gibbs_step is expected


@pytest.mark.slow
def test_a_warm_start_forgets_the_covariance_of_another_prior():
    network, _ = draw_from_prior("wishart", np.random.default_rng(0))
    warm = None
    for scale, correlation in [(1, 0.3), (400, -0.9), (0.05, 0.9), (20, 0)]:
        model = MODELS["wishart"].replace(between=InverseWishart(scale, correlation, 4))
        *_, warm = stream_posteriors(network, model, warm=warm, seed=1, interim=False)
        cold = sample_posterior(network, model, seed=2)
        assert warm.diagnostics.converged
        for name in ("d", "sigma", "rho", "theta"):
            actual, expected = warm.draws(name), cold.draws(name)
            # Two fits with ESS 400 differ with SD 0.07; this is four of those.
            assert (abs(actual.mean(0) - expected.mean(0)) <= 0.28 * expected.std(0) + 1e-9).all()
