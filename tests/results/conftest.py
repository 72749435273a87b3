"""Fits of the poison data, and synthetic posteriors whose summaries have closed forms."""

import numpy as np
import pandas as pd
import pytest

import mmtc_widgets as mw
from mmtc_widgets.inference import Diagnostics, Posterior


def pytest_itemcollected(item):
    """Mark the tests that sample the poison data as slow."""
    if "poison_fit" in item.fixturenames:
        item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def poison_fit():
    return mw.fit(mw.datasets.poison(), "achana-2b", seed=1, ess=1000, progress=False)


@pytest.fixture(scope="session")
def build_star():
    """Return a builder of networks in which one trial compares each treatment with the first."""

    def build(treatments="ABC", outcomes=("good", "bad"), better=None):
        records = [
            (f"Study {i}", arm, outcome, 20, 100)
            for i, treatment in enumerate(treatments[1:], 1)
            for outcome in outcomes
            for arm in (treatments[0], treatment)
        ]
        frame = pd.DataFrame(records, columns=["study", "treatment", "outcome", "events", "n"])
        better = {"good": "higher", "bad": "lower"} if better is None else better
        return mw.Network.from_frame(frame, reference=treatments[0], better=better)

    return build


@pytest.fixture(scope="session")
def build_fit():
    """Return a builder of fits with normal effects, and other parameters at the given values."""

    def build(network, mean=0.0, sd=1.0, correlation=0.0, draws=40_000, model="achana-2b", **fixed):
        evidence = network.evidence()
        treatment_count, outcomes = len(evidence.treatments), len(evidence.outcomes)
        matrix = correlation + (1 - correlation) * np.eye(outcomes)
        noise = np.random.default_rng(0).multivariate_normal(
            np.zeros(outcomes), matrix, (draws, treatment_count)
        )
        d = np.asarray(mean) + sd * noise
        d[:, 0] = 0
        fixed = {"eta": evidence.y, "sigma": np.full(outcomes, 0.5), "diverging": False, **fixed}
        chains = {
            name: np.broadcast_to(v, (2, draws // 2, *np.shape(v))) for name, v in fixed.items()
        }
        chains["d"] = d.reshape(2, -1, treatment_count, outcomes)
        diagnostics = Diagnostics(draws, draws, 1.0, 0, 0.0, True, True, "Converged")
        return mw.Fit(Posterior(network, mw.Model.preset(model), 0, evidence, chains, diagnostics))

    return build
