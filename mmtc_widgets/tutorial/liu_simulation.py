"""The simulation results of Liu et al. (2018, doi:10.1111/rssc.12220), and ours."""

from collections.abc import Iterator, Mapping
from itertools import product

import pandas as pd

from mmtc_widgets.tutorial.agreement import Figure
lazy from mmtc_widgets.simulation.study import Simulation

# From section 4. The last two are for outcome 2 under MAR, at correlation 0.5.
_TRUTH = ("0.442", "0.847", "0.405", "0.811", "0.000", "-0.811")
_THETA = {0.5: "2", 0.8: "8"}
_BIAS = {"univariate": "0.142", "multivariate": "0.049"}
_COVERAGE = {"lowest": "0.87", "highest": "0.95"}

_SETTINGS = list(product(("univariate", "multivariate"), ("MCAR", "MAR", "MNAR")))
_WINNERS = [f"{first}, {second}" for first, second in product("123", repeat=2)]
_TABLE_2 = {
    0.5: """
        0.000 0.001 0.000 0.001 0.002 0.001
        0.004 0.004 0.007 0.004 0.006 0.008
        0.000 0.001 0.000 0.000 0.000 0.000
        0.009 0.005 0.002 0.005 0.006 0.001
        0.133 0.120 0.161 0.119 0.125 0.134
        0.008 0.010 0.003 0.002 0.002 0.000
        0.049 0.042 0.019 0.052 0.062 0.032
        0.736 0.721 0.769 0.752 0.743 0.799
        0.061 0.095 0.039 0.064 0.054 0.024""",
    0.8: """
        0.001 0.001 0.000 0.003 0.003 0.002
        0.003 0.004 0.004 0.006 0.005 0.008
        0.000 0.000 0.000 0.000 0.000 0.000
        0.007 0.005 0.001 0.001 0.003 0.000
        0.139 0.124 0.150 0.111 0.147 0.122
        0.005 0.008 0.002 0.000 0.000 0.000
        0.049 0.037 0.015 0.038 0.040 0.018
        0.736 0.710 0.785 0.805 0.744 0.829
        0.059 0.111 0.043 0.037 0.058 0.020""",
}


def table_2(correlation: float) -> pd.DataFrame:
    """Return the paper's Table 2 as printed.

    Parameters
    ----------
    correlation : float
        0.5 or 0.8.
    """
    if correlation not in _TABLE_2:
        raise ValueError(f"Table 2 is for correlations 0.5 and 0.8, not {correlation!r}.")
    rows = [line.split() for line in _TABLE_2[correlation].strip().splitlines()]
    columns = [" ".join(setting) for setting in _SETTINGS]
    return pd.DataFrame(rows, index=pd.Index(_WINNERS, name="best"), columns=columns)


def figures(studies: Mapping[float, Simulation]) -> Iterator[Figure]:
    """Yield each published value beside ours.

    Parameters
    ----------
    studies : mapping of float to Simulation
        Studies of MCAR, MAR and MNAR, at correlations 0.5 and 0.8.
    """
    truth = studies[0.5].plan.simulator.truth().to_dict("records")
    for row, paper in zip(truth, _TRUTH, strict=True):
        label = f"True log OR, {row['outcome']}, {row['treatment']} v {row['comparator']}"
        yield Figure(label, paper, row["truth"])
    for correlation, paper in _THETA.items():
        yield Figure(f"θ at {correlation}", paper, studies[correlation].plan.simulator.theta)

    mar = studies[0.5].summary().query("mechanism == 'MAR' and outcome == 'Outcome 2'")
    for model, paper in _BIAS.items():
        first = mar[mar["model"] == model].iloc[0]
        yield Figure(f"Bias of 2 v 1, {model} MAR, 0.5", paper, first["bias"], first["bias_se"])
    ordered = mar[mar["model"] == "univariate"].sort_values("coverage")
    for index, (extreme, paper) in zip((0, -1), _COVERAGE.items(), strict=True):
        ours, error = ordered.iloc[index][["coverage", "coverage_se"]]
        yield Figure(f"Coverage, {extreme}, univariate MAR, 0.5", paper, ours, error)

    for correlation in _TABLE_2:
        printed = table_2(correlation).loc["3, 2"]
        true_pair = studies[correlation].ranking().query("true").set_index(["model", "mechanism"])
        for setting, paper in zip(_SETTINGS, map(str, printed), strict=True):
            ours, error = (true_pair[name][setting] for name in ("probability", "probability_se"))
            yield Figure(f"True pair, {' '.join(setting)}, {correlation}", paper, ours, error)
