"""The networks on which every view is checked."""

import itertools
import re

import numpy as np
import pandas as pd
from scipy.special import expit

import mmtc_widgets as mw

_CONTROL = "Treatment as usual in primary care"
# Names share their starts and their ends, so that shortening them from either side confuses them.
_THERAPIES = [
    "Cognitive behavioural therapy, individual",
    "Cognitive behavioural therapy, group",
    "Cognitive behavioural therapy, online",
    "Supervised aerobic exercise",
    "Supervised resistance exercise",
]
_DRUGS = [
    "Sertraline 50 mg daily",
    "Sertraline 100 mg daily",
    "Venlafaxine extended release",
    "Venlafaxine immediate release",
]
_OUTCOMES = {
    "Response to treatment at twelve weeks": "higher",
    "Response to treatment at twelve months": "higher",
    "Withdrawal because of adverse events": "lower",
}
_ARM_SIZE = 150
_REPORTING_PROBABILITY = 0.8


def create_large_network():
    """Simulate 45 trials of 30 treatments on 3 outcomes, all with long and similar names."""
    packages = [" + ".join(pair) for pair in itertools.product(_THERAPIES, _DRUGS)]
    active = [*_THERAPIES, *_DRUGS, *packages]
    designs = [(_CONTROL, treatment) for treatment in active]
    designs += [(active[index], active[index + 9]) for index in range(13)]
    designs += [(_CONTROL, active[index], active[index + 5]) for index in range(3)]
    generator = np.random.default_rng(0)
    effects = {name: generator.normal(0.4, 0.4, len(_OUTCOMES)) for name in active} | {_CONTROL: 0}
    rows = []
    for index, design in enumerate(designs):
        study = f"Collaborative Depression Study Group {1980 + index}"
        baselines = generator.normal(-0.7, 0.4, len(_OUTCOMES))
        is_reported = generator.random(len(_OUTCOMES)) < _REPORTING_PROBABILITY
        is_reported[0] = True
        for treatment in design:
            log_odds = baselines + effects[treatment] + generator.normal(0, 0.15, len(_OUTCOMES))
            events = generator.binomial(_ARM_SIZE, expit(log_odds))
            reported = itertools.compress(zip(_OUTCOMES, events, strict=True), is_reported)
            rows += [(study, treatment, outcome, count, _ARM_SIZE) for outcome, count in reported]
    network = mw.Network.from_frame(
        pd.DataFrame(rows, columns=["study", "treatment", "outcome", "events", "n"]),
        reference=_CONTROL,
        better=_OUTCOMES,
        name="Therapies and drugs for depression",
        simulated=True,
    )
    ages = generator.uniform(30, 70, len(designs)).round().tolist()
    return network.set_column("Mean age", dict(zip(network.studies, ages, strict=True)))


NETWORKS = {
    "poison": mw.datasets.poison,
    "linde": mw.datasets.linde,
    "large": create_large_network,
    "empty": mw.Network,
}


def list_display_names(network):
    """Return the texts that stand for a network's studies, treatments and outcomes on screen."""
    labels = network.labels
    return [
        *network.studies,
        *map(labels.format_treatment, network.treatments),
        *map(labels.format_outcome, network.outcomes),
    ]


def list_treatment_codes(network):
    """Return the treatments' names that no label contains, and that results should not show."""
    labels = " ".join(map(network.labels.format_treatment, network.treatments))
    # Single letters are also the keys of a matrix's columns.
    names = [name for name in network.treatments if len(name) > 1]
    return [name for name in names if not re.search(rf"\b{re.escape(name)}\b", labels)]
