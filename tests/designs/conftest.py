"""Simulated networks in which ignoring the design gives a clearly wrong result, and their fits."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import special

import mmtc_widgets as mw
from tests.designs.truth import (
    ARM_SIZE,
    BASELINE_SLOPE,
    MODELS,
    OUTCOME_SIGNS,
    STUDY_SD,
    compute_true_effect,
)

STUDY_ARMS = [("P", "A"), ("P", "B"), ("P", "A+B"), ("P", "A", "B"), ("A", "B")]
STUDY_COUNT = 25


def pytest_itemcollected(item):
    if "get_fit" in item.fixturenames:
        item.add_marker(pytest.mark.slow)


def simulate_network(design):
    """Simulate trials under a design. Doses differ by comparison, so ignoring them breaks loops."""
    rng, records = np.random.default_rng(0), []
    for index in range(STUDY_COUNT):
        arms = STUDY_ARMS[index % len(STUDY_ARMS)]
        dose = round(rng.uniform(0, 10) + 10 * (arms == ("P", "A")), 1)
        if design == "baseline_risk" and "P" not in arms:
            arms = ("P", *arms)
        # Every fourth study leaves out the second outcome.
        for outcome in list(OUTCOME_SIGNS)[: 1 if index % 4 == 3 else 2]:
            baseline = rng.uniform(-1.5, 1.5)
            for arm in arms:
                effect = compute_true_effect(arm, outcome, dose if design == "regression" else None)
                if design == "baseline_risk" and arm != "P":
                    effect += BASELINE_SLOPE * baseline
                log_odds = baseline + effect + rng.normal(0, STUDY_SD / np.sqrt(2))
                events = rng.binomial(ARM_SIZE, special.expit(log_odds))
                setting = ("clinic", "home")[index % 2]
                records.append((f"Study {index}", arm, outcome, events, ARM_SIZE, dose, setting))
    columns = ["study", "treatment", "outcome", "events", "n", "dose", "setting"]
    better = {"cure": "higher", "harm": "lower"}
    return mw.Network.from_frame(
        pd.DataFrame(records, columns=columns), reference="P", better=better
    )


@pytest.fixture(scope="session")
def get_network():
    return cache(simulate_network)


@pytest.fixture(scope="session")
def get_fit(get_network):
    """Return a cached fit of a design's network, under its model with any settings changed."""

    @cache
    def fit_design(design, **changes):
        return mw.fit(get_network(design), MODELS[design].replace(**changes), progress=False)

    return fit_design
