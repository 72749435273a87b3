"""The benchmarks' networks and output. MMTC_TEST_DATA names the published networks' directory."""

import os
from pathlib import Path

import numpy as np

import mmtc_widgets as mw

NETWORK_NAMES = ("poison", "alcohol", "linde", "cipriani", "10", "60", "100", "1000")
COVARIATE_SUFFIX = "+covariate"
MODEL_NAMES = (*mw.PRESETS, *(name + COVARIATE_SUFFIX for name in ("default", "achana-2b")))
RESULTS_DIRECTORY = Path(__file__).parent / "results"


def load_network(name):
    """Load a published network, or simulate one with a fifth of the results hidden.

    Parameters
    ----------
    name : str
        A published network's name, or a number of studies.
    """
    if name == "poison":
        return mw.datasets.poison()
    if name.isdigit():
        simulator = mw.Simulator(
            studies=int(name), treatments=4, outcomes=3, multi_arm=0.1, baseline_sd=0.5
        )
        return mw.Mechanism("mcar", 0.2).apply(simulator.network(2027))
    return mw.read_network(Path(os.environ["MMTC_TEST_DATA"], f"{name}.csv"), better="higher")


def load_case(network_name, model_name):
    """Return a network and a model. A regression's covariate is seeded noise.

    Parameters
    ----------
    network_name : str
        As for `load_network`.
    model_name : str
        A preset's name, followed by `COVARIATE_SUFFIX` for a regression on one study column.
    """
    network = load_network(network_name)
    model = mw.Model.preset(model_name.removesuffix(COVARIATE_SUFFIX))
    if not model_name.endswith(COVARIATE_SUFFIX):
        return network, model
    values = np.random.default_rng(0).standard_normal(len(network.studies)).tolist()
    network = network.set_column("covariate", dict(zip(network.studies, values, strict=True)))
    return network, model.replace(covariates="covariate")


def save_table(table, name):
    """Print a table, and save it in `RESULTS_DIRECTORY`.

    Parameters
    ----------
    table : DataFrame
        The results.
    name : str
        The CSV file's stem.
    """
    RESULTS_DIRECTORY.mkdir(exist_ok=True)
    table.to_csv(RESULTS_DIRECTORY / f"{name}.csv", index=False, float_format="%.4g")
    print(table.to_string(index=False, float_format="{:.3g}".format))
