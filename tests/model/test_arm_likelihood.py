"""An arm's exact log likelihood against closed forms."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

import mmtc_widgets as mw
from mmtc_widgets.model.copulas import COPULAS, Clayton, Exchangeable
from mmtc_widgets.model.likelihood import compute_arm_log_likelihood

ARMS = {"study": "1", "treatment": ["A", "B"]}
DEATHS = pd.DataFrame(ARMS | {"outcome": "death", "events": [0, 4], "n": 50})
STROKES = pd.DataFrame(ARMS | {"outcome": "stroke", "events": [2, 9], "n": 50})
PAIN = pd.DataFrame(ARMS | {"outcome": "pain", "mean": [-0.5, 0.5], "se": 0.4})
ETA = -2.8


def get_cdf_ends(frame):
    return stats.binom.cdf([frame["events"] - 1, frame["events"]], 50, special.expit(ETA))


def test_a_count_beside_a_mean_has_its_conditional_probability():
    evidence = mw.Network.from_frame(pd.concat([DEATHS, PAIN])).evidence()
    rho = np.array([[[[1, 0.6], [0.6, 1]]]])
    eta = np.array([[ETA, 0.1, ETA, 0.1]])
    actual = compute_arm_log_likelihood(evidence, mw.Model(), eta, {"rho_within": rho})
    score = (PAIN["mean"].to_numpy() - 0.1) / 0.4
    lower, upper = stats.norm.cdf(special.ndtri(get_cdf_ends(DEATHS)), 0.6 * score, 0.8)
    np.testing.assert_allclose(actual[0], np.log((upper - lower) * stats.norm.pdf(score) / 0.4))


class CustomFamily(Exchangeable):
    """Farlie–Gumbel–Morgenstern, with only the methods that a user must write."""

    name, description, default_strength = "custom", "", mw.priors.Uniform(0, 1)
    limits, kendall, theta, sample = Clayton.limits, Clayton.kendall, Clayton.theta, None

    def log_density(self, log_u, joined, theta, xp=np):
        return xp.log1p(theta * (1 - 2 * xp.exp(log_u)).prod(0))

    def cdf(self, u, v, theta):
        return u * v * (1 + theta * (1 - u) * (1 - v))


@pytest.mark.parametrize("copula", ["clayton", "custom"])
def test_a_flipped_outcome_reverses_its_interval(copula, monkeypatch):
    monkeypatch.setitem(COPULAS, "custom", CustomFamily())
    evidence = mw.Network.from_frame(pd.concat([DEATHS, STROKES])).evidence()
    model, theta = mw.Model(copula=copula, flip="stroke"), 0.9
    actual = compute_arm_log_likelihood(
        evidence, model, np.full((1, 4), ETA), {"theta": np.full((1, 1), theta)}
    )
    u, v = get_cdf_ends(DEATHS).clip(1e-300), 1 - get_cdf_ends(STROKES)[::-1]
    corners = COPULAS[copula].cdf(u[:, None], v[None], theta)
    expected = np.diff(np.diff(corners, axis=0), axis=1).ravel()
    np.testing.assert_allclose(actual[0], np.log(expected), atol=1e-6)
