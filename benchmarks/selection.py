"""The selection model on Liu's design, under the right and under wrong mechanisms.

`python -m benchmarks.selection` writes `results/selection.csv`.
"""

import time
from pathlib import Path

import pandas as pd

import mmtc_widgets as mw
from mmtc_widgets.simulation.study import create_plan

REPEATS = 400
OUTPUT_PATH = Path(__file__).parent / "results" / "selection.csv"
# The correlation, the true mechanism, and the selection model's assumption.
CASES = (
    (0.5, "mnar", "known"),
    (0.5, "mnar", "estimated"),
    (0.5, "mcar", "estimated"),
    (0.5, "mnar", "direction"),
    (0.5, "mcar", "mnar"),
    (0.8, "mnar", "known"),
    (0.8, "mnar", "estimated"),
    (0.5, "direction", "mnar"),
)


def measure_case(
    correlation: float, mechanism: str, assumption: str, repeats: int = REPEATS
) -> pd.DataFrame:
    """Return each model's performance on the hidden outcome, against treatment 1.

    `shift` is the mean difference from the multivariate model's estimate on the same data, with
    its standard error. Being paired, it is far more precise than a difference of two biases.

    Parameters
    ----------
    correlation : float
        Of the two outcomes.
    mechanism, assumption : str
        The true mechanism, and the `selection` of `mw.simulate`.
    repeats : int
        The number of data sets.
    """
    plan = create_plan(mw.Simulator.liu(correlation), mechanism, None, None, "fast", 1, assumption)
    # One block gives the same fits as `mw.simulate`, in half of the time.
    study = mw.Simulation(plan, repeats, tuple(plan.run_block(0, range(repeats))))
    condition = "outcome == 'Outcome 2' and comparator == 'Treatment 1'"
    means = pd.DataFrame(study.estimates()).query(condition)
    means = means.pivot(index=["treatment", "repeat"], columns="model", values="mean")
    shifts = means.sub(means["multivariate"], axis=0).stack().groupby(["model", "treatment"])
    columns = ["bias", "bias_se", "coverage", "width", "rmse", "failed", "unconverged"]
    summary = pd.DataFrame(study.summary()).query(condition).set_index(["model", "treatment"])
    summary = summary[columns].assign(shift=shifts.mean(), shift_se=shifts.sem()).reset_index()
    return summary.assign(correlation=correlation, mechanism=mechanism, assumption=assumption)


if __name__ == "__main__":
    tables = []
    for case in CASES:
        start_time = time.process_time()
        tables.append(measure_case(*case))
        print(
            tables[-1].round(3).to_string(),
            f"{time.process_time() - start_time:.0f} CPU s",
            sep="\n",
            flush=True,
        )
        pd.concat(tables).round(4).to_csv(OUTPUT_PATH, index=False)
