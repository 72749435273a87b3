"""Networks and models that the tests of the model checks share."""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy import special, stats

import mmtc_widgets as mw
from mmtc_widgets.model.priors import HalfNormal

# The priors of multinma's vignettes.
RANDOM_EFFECTS = mw.PRESETS["liu-umtc"].replace(sd=HalfNormal(5))
FIXED_EFFECT = RANDOM_EFFECTS.replace(heterogeneity="none")


def build_network(designs, seed=0):
    """Build one study of arbitrary counts per design, such as "ABC"."""
    rng = np.random.default_rng(seed)
    rows = [
        (f"Study {index}", arm, "o", rng.integers(20, 60), rng.integers(80, 200))
        for index, design in enumerate(designs)
        for arm in design
    ]
    columns = ["study", "treatment", "outcome", "events", "n"]
    return mw.Network.from_frame(pd.DataFrame(rows, columns=columns))


def simulate_two_outcomes(seed, inconsistency):
    """Simulate 40 trials with a between-study SD of 0.3 and both correlations 0.5.

    `inconsistency` is added to the log odds ratio of C against B on the outcome "x".
    """
    rng = np.random.default_rng(seed)
    designs = [*combinations("ABCD", 2), "ABC", "ABD"] * 5
    arms = [
        (f"Study {index}", arm, "".join(design))
        for index, design in enumerate(designs)
        for arm in design
    ]
    study, treatment, design = np.array(arms).T
    random_effects, errors = rng.multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], (2, len(arms)))
    eta = (
        0.2 * np.searchsorted(list("ABCD"), treatment)[:, None] + 0.3 / np.sqrt(2) * random_effects
    )
    eta[(design == "BC") & (treatment == "C"), 0] += inconsistency
    events = stats.binom.ppf(special.ndtr(errors), 150, special.expit(eta - 0.5))
    columns = {"study": study.repeat(2), "treatment": treatment.repeat(2), "events": events.ravel()}
    frame = pd.DataFrame({**columns, "outcome": ["x", "y"] * len(arms), "n": 150})
    return mw.Network.from_frame(frame)
