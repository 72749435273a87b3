"""Example networks that are simulated, and hold no real trial's counts."""

from itertools import cycle, islice

import numpy as np

from mmtc_widgets.datasets.published import ALCOHOL_LABELS
from mmtc_widgets.network import Network
from mmtc_widgets.seeds import Seed, derive_seed
from mmtc_widgets.simulation.simulator import Simulator

# Table 1 of Liu, DeSantis and Chen (2018): the outcomes reported, and by how many trials.
_PATTERNS = {
    ("RH", "RD", "DIS"): 11,
    ("RD", "DIS"): 20,
    ("RH", "DIS"): 2,
    ("DIS",): 5,
    ("RD",): 3,
}
_TREATMENTS = ("Placebo", "Naltrexone", "Acamprosate", "Naltrexone+Acamprosate")
# The designs and risks are invented: every trial has a placebo arm, and few have more than two.
_DESIGNS = (
    *[_TREATMENTS] * 2,
    *[_TREATMENTS[:3]] * 2,
    *islice(cycle([_TREATMENTS[:2], _TREATMENTS[:3:2]]), 37),
)


def alcohol_simulated(seed: Seed = 1) -> Network:
    """Simulate 41 trials that report three outcomes in the pattern of Liu's Table 1.

    Parameters
    ----------
    seed : int or str
        Determines the data.
    """
    simulator = Simulator(
        studies=len(_DESIGNS),
        treatments=_TREATMENTS,
        outcomes=("RH", "RD", "DIS"),
        risks=((0.6, 0.5, 0.55, 0.45), (0.8, 0.75, 0.7, 0.65), (0.4, 0.35, 0.35, 0.35)),
        size=(30, 200),
        designs=_DESIGNS,
        sd=0.35,
        baseline_sd=0.5,
        copula="clayton",
        within=0.5,
        better="lower",
    )
    patterns = [outcomes for outcomes, count in _PATTERNS.items() for _ in range(count)]
    # The multi-arm trials report everything, so that every effect is estimable.
    multi_arm_count = sum(len(design) > 2 for design in _DESIGNS)
    rng = np.random.default_rng(derive_seed(seed, "patterns"))
    order = multi_arm_count + rng.permutation(len(patterns) - multi_arm_count)
    frame = simulator.frame(seed)
    pattern_indices = dict(
        zip(frame["study"].unique(), [*range(multi_arm_count), *order], strict=True)
    )
    rows = zip(frame["study"], frame["outcome"], strict=True)
    frame = frame[[outcome in patterns[pattern_indices[study]] for study, outcome in rows]]
    frame = frame.assign(study=frame["study"].str.replace("Study", "Simulated"))
    return simulator.build_network(frame, "Alcohol trials (simulated)").with_labels(
        **ALCOHOL_LABELS
    )


def liu_simulated(correlation: float = 0.8, seed: Seed = 1) -> Network:
    """Simulate one complete data set of Liu's scenario: 50 trials, 3 treatments, 2 outcomes.

    Parameters
    ----------
    correlation : float
        As for `Simulator.liu`.
    seed : int or str
        Determines the data.
    """
    return Simulator.liu(correlation).network(seed).with_name("Liu's scenario (simulated)")
