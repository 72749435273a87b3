"""The exact form's latent-point construction against SciPy and brute-force rectangles."""

from functools import partial
from itertools import product

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special, stats

import mmtc_widgets as mw
from mmtc_widgets.inference import copula_terms
from mmtc_widgets.inference.padding import pad_problem
from mmtc_widgets.inference.signature import compute_signature
from mmtc_widgets.inference.truncated_normal import compute_log_cdf, invert_log_cdf, truncate_score

pytestmark = pytest.mark.slow

ARCHIMEDEAN_CDFS = {
    "clayton": lambda u, theta: ((u**-theta).sum() - len(u) + 1) ** (-1 / theta),
    "frank": lambda u, theta: (
        -np.log1p(np.expm1(-theta * u).prod() / np.expm1(-theta) ** (len(u) - 1)) / theta
    ),
    "gumbel": lambda u, theta: np.exp(-(((-np.log(u)) ** theta).sum() ** (1 / theta))),
}
ARM_SIZE, RISKS = 12, np.array([0.15, 0.6, 0.1])
# Each arm's events: interior counts, zero cells, and 100% beside 0%.
ARMS = np.array([[2, 8, 1], [0, 5, 0], [3, 12, 0], [0, 7, 2]])


@jax.jit
def truncate_with_gradient(point):
    def truncate(point):
        return jax.numpy.stack(truncate_score(*point))

    return truncate(point), jax.jacrev(truncate)(point)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.floats(-45, 45), st.floats(-2, 3), st.floats(-4, 4))
def test_truncated_quantile_mass_and_gradients_match_scipy(lower, log_width, score):
    def compute_expected(point):
        low, high, score = point
        near, far = (low, high) if low + high < 0 else (-high, -low)
        log_tails = special.log_ndtr([near, far])
        log_mass = log_tails[1] + np.log1p(-np.exp(log_tails[0] - log_tails[1]))
        return np.array([stats.truncnorm.ppf(special.ndtr(score), low, high), log_mass])

    point = np.array([lower, lower + 10**log_width, score])
    with jax.enable_x64(True):
        values, gradient = truncate_with_gradient(point)
    steps = np.eye(3) * 1e-5
    differences = [compute_expected(point + h) - compute_expected(point - h) for h in steps]
    np.testing.assert_allclose(values, compute_expected(point), atol=1e-6)
    np.testing.assert_allclose(gradient, np.transpose(differences) / 2e-5, rtol=1e-3, atol=1e-4)


def compute_rectangle_probability(copula, strength, events, signs):
    lower, upper = stats.binom.cdf([events - 1, events], ARM_SIZE, RISKS)
    lower, upper = np.where(signs > 0, [lower, upper], [1 - upper, 1 - lower])
    if copula == "gaussian":
        normal = stats.multivariate_normal(
            cov=strength + (1 - strength) * np.eye(3), abseps=1e-9, releps=1e-9, seed=0
        )
        return normal.cdf(special.ndtri(upper), lower_limit=special.ndtri(lower))
    corners = np.array(list(product([False, True], repeat=3)))
    return sum(
        (-1) ** is_lower.sum() * ARCHIMEDEAN_CDFS[copula](u, strength)
        for is_lower in corners
        if (u := np.where(is_lower, lower, upper)).all()
    )


@pytest.mark.parametrize(
    ("copula", "strength"), [("gaussian", 0.8), ("clayton", 2), ("frank", 5), ("gumbel", 1.6)]
)
def test_mean_weight_of_the_latent_point_is_the_rectangle_probability(copula, strength):
    rows = [
        (f"Study {arm // 2}", "AB"[arm % 2], f"Outcome {m}", events, ARM_SIZE)
        for (arm, m), events in np.ndenumerate(ARMS)
    ]
    network = mw.read_network(
        pd.DataFrame(rows, columns=["study", "treatment", "outcome", "events", "n"])
    )
    model = mw.Model(copula=copula, strength=strength, flip="Outcome 1")
    signature = compute_signature(network, model)
    margins = pad_problem(network.evidence(), model, signature).data.margins
    signs = margins.flip_signs[:, 0]
    common = float(model.family.normal_correlation(strength))
    correlation = (common + (1 - common) * np.eye(3)) * np.outer(signs, signs)
    nodes, weights = special.roots_hermitenorm(24)
    rank_count = signature.position_shapes["quantiles"][0]
    grid = np.array(list(product(range(len(nodes)), repeat=rank_count)))
    eta = special.logit(RISKS)[:, None]

    @jax.jit
    def compute_log_weights(arm_margins):
        def compute_log_weight(scores):
            return copula_terms.compute_exact_term(
                model.family, arm_margins, eta, correlation[..., None], strength, scores[:, None]
            )

        return jax.vmap(compute_log_weight)(nodes[grid])

    splines = margins.spline.reshape(3, signature.arm_count, -1, *margins.spline.shape[1:])
    for arm, events in enumerate(ARMS):
        arm_margins = margins._replace(
            spline=np.concatenate(splines[:, arm]),
            **{
                name: getattr(margins, name)[..., [arm]]
                for name in ("center", "se", "is_joined", "permutation")
            },
        )
        with jax.enable_x64(True):
            factors = np.exp(compute_log_weights(arm_margins))
        actual = np.average(factors, weights=weights[grid].prod(1))
        actual *= stats.binom.pmf(events, ARM_SIZE, RISKS).prod()
        expected = compute_rectangle_probability(copula, strength, events, signs)
        assert actual == pytest.approx(expected, rel=0.005)


def test_the_log_cdf_and_its_inverse_match_scipy():
    scores = np.r_[np.linspace(-36, 36, 145), -1e-9, 1e-9]
    log_u = special.log_ndtr(scores)
    slope = np.exp(stats.norm.logpdf(scores) - log_u)
    with jax.enable_x64(True):
        forward, inverse = (
            jax.jit(partial(jax.jvp, function))((x,), (np.ones_like(x),))
            for function, x in ((compute_log_cdf, scores), (invert_log_cdf, log_u))
        )
    np.testing.assert_allclose(forward, [log_u, slope], rtol=1e-8)
    np.testing.assert_allclose(inverse[0], scores, atol=1e-6)
    np.testing.assert_allclose(inverse[1], 1 / slope, rtol=1e-6)
