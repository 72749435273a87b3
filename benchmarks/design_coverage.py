"""Coverage of a known truth by regression and components, on two correlated outcomes.

python -m benchmarks.design_coverage [--repeats 200] [--likelihood copula]
"""

import argparse

import numpy as np
import pandas as pd
from scipy import special

import mmtc_widgets as mw
from benchmarks import cases
from mmtc_widgets.inference import sample_posterior

SETTINGS = {
    "regression": {"covariates": "dose"},
    "components": {"effects": "additive"},
    "baseline_risk": {"covariates": "baseline_risk"},
}
STUDY_ARMS = [("P", "A"), ("P", "B"), ("P", "A+B"), ("P", "A", "B"), ("A", "B")]
STUDY_COUNT, ARM_SIZE, OUTCOMES = 25, 300, ("cure", "harm")
COMPONENT_EFFECTS = {"P": (0, 0), "A": (0.5, -0.3), "B": (-0.4, 0.6)}
# Each case's slopes by outcome, and the covariate's value at which `COMPONENT_EFFECTS` hold.
SLOPES = {"regression": (0.06, -0.04), "components": (0, 0), "baseline_risk": (-0.4, 0.2)}
ORIGINS = {"regression": {"dose": 10}, "components": {}, "baseline_risk": {"baseline_risk": 0}}
BETWEEN_COVARIANCE = 0.3**2 * np.array([[1, 0.6], [0.6, 1]])
UNREPORTED_SHARE = 0.3  # of the second outcome


def compute_true_effect(treatment):
    """Return a treatment's log odds ratios against P at the covariate's origin, by outcome."""
    return np.sum([COMPONENT_EFFECTS[part] for part in treatment.split("+")], axis=0)


def simulate_network(case, rng):
    """Simulate trials under a key of `SETTINGS`, with none of the package's model code."""
    records = []
    for index in range(STUDY_COUNT):
        arms = STUDY_ARMS[index % len(STUDY_ARMS)]
        dose, baseline = rng.uniform(0, 12) + 8 * ("B" in arms), rng.normal(0, 0.8, 2)
        covariate = baseline if case == "baseline_risk" else dose - 10
        random_effects = rng.multivariate_normal([0, 0], BETWEEN_COVARIANCE / 2, len(arms))
        outcomes = OUTCOMES[: 1 if rng.random() < UNREPORTED_SHARE else 2]
        for arm, random_effect in zip(arms, random_effects - random_effects[0], strict=True):
            effect = compute_true_effect(arm) + (arm != "P") * np.multiply(SLOPES[case], covariate)
            events = rng.binomial(ARM_SIZE, special.expit(baseline + effect + random_effect))
            records += [
                (f"Study {index}", arm, outcome, count, ARM_SIZE, dose)
                for outcome, count in zip(outcomes, events, strict=False)
            ]
    columns = ["study", "treatment", "outcome", "events", "n", "dose"]
    return mw.Network.from_frame(pd.DataFrame(records, columns=columns), reference="P")


def measure_errors(case, likelihood, repeat_count, ess):
    """Return a row per data set, parameter and outcome: its error in SDs, and if it is covered."""
    model, rng, tables = mw.Model(likelihood, **SETTINGS[case]), np.random.default_rng(0), []
    for seed in range(repeat_count):
        posterior = sample_posterior(simulate_network(case, rng), model, seed=seed, ess=ess)
        table = posterior.at_covariates(ORIGINS[case]).parameters()
        table = table[table["parameter"].isin(["d", "slope"])]
        truth = [
            (SLOPES[case] if name == "slope" else compute_true_effect(arm))[OUTCOMES.index(outcome)]
            for name, outcome, arm in table[["parameter", "outcome", "treatment"]].to_numpy()
        ]
        tables.append(
            table[["parameter"]].assign(
                error=(table["mean"] - truth) / table["sd"],
                covered=(table["lower"] < truth) & (table["upper"] > truth),
            )
        )
    return pd.concat(tables)


def main():
    """Print and save the coverage of the 95% intervals, and the errors' mean and SD."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=200)
    parser.add_argument("--likelihood", choices=["copula", "normal"], default="copula")
    options = parser.parse_args()
    errors = pd.concat(
        measure_errors(case, options.likelihood, options.repeats, 100).assign(case=case)
        for case in SETTINGS
    )
    table = errors.groupby(["case", "parameter"], as_index=False).agg(
        intervals=("covered", "size"),
        coverage=("covered", "mean"),
        mean_error=("error", "mean"),
        error_sd=("error", "std"),
    )
    cases.save_table(table.assign(likelihood=options.likelihood), "design_coverage")


if __name__ == "__main__":
    main()
