"""Simulation grid: the default model against the exact univariate posterior.

    python -m benchmarks.grid [--repeats 12] [--cpu-minutes 10] [--restart]

Each fit is appended to results/grid-fits.csv as it finishes. A later run skips the fits in that
file, so a larger --repeats extends the study. The summary is written to results/grid.csv.
"""

import argparse
import time
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import fft, special, stats

import mmtc_widgets as mw
from benchmarks import cases
from mmtc_widgets.seeds import derive_seed

TRIAL_COUNT = 20
# Risk of the first outcome in the control arm and in the treated arm of an average trial.
RISKS = {"rare": (0.04, 0.02), "common": (0.40, 0.25)}
BASELINE_SD = 0.3
BETWEEN_STUDY_SD = 0.2
# A nested outcome occurs in this share of the participants who have the first outcome.
NESTED_SHARE = 0.85
# In nested cells, the correlation of a participant's score with the liability to the first outcome.
SCORE_CORRELATION = 0.5
BINARY_OUTCOMES = ("first", "second")
MAX_MEAN_DISTANCE = 0.05
MIN_COVERAGE = 0.90


class Cell(NamedTuple):
    """One combination of the grid's factors.

    Attributes
    ----------
    events : str
        A key of `RISKS`.
    arm_size : int
        Participants in each control arm.
    allocation : int
        Treated participants per control participant.
    outcomes : str
        "independent" or "nested".
    continuous : bool
        Whether a continuous outcome is reported beside the two binary ones.
    """

    events: str
    arm_size: int
    allocation: int
    outcomes: str
    continuous: bool


CELLS = [
    Cell(*factors)
    for factors in product(RISKS, (20, 100, 1000), (1, 3), ("independent", "nested"), (False, True))
]


def simulate_trials(cell: Cell, repeat: int) -> pd.DataFrame:
    """Simulate every participant of one data set, with no use of the package's copulas.

    Parameters
    ----------
    cell : Cell
        The design.
    repeat : int
        Index of the data set, which fixes its random numbers.

    Returns
    -------
    pandas.DataFrame
        One row per arm and outcome.
    """
    rng = np.random.default_rng(derive_seed(repeat, *map(str, cell)))
    is_nested = cell.outcomes == "nested"
    arms = {"Control": cell.arm_size, "Treated": cell.arm_size * cell.allocation}
    rows = []
    for trial in range(TRIAL_COUNT):
        baselines = BASELINE_SD * rng.standard_normal(2)
        for index, (treatment, size) in enumerate(arms.items()):
            arm_effects = BETWEEN_STUDY_SD / np.sqrt(2) * rng.standard_normal(3)
            log_odds = special.logit(RISKS[cell.events][index]) + baselines + arm_effects[:2]
            thresholds = special.ndtri(special.expit(log_odds))
            liability, other_liability, noise = rng.standard_normal((3, size))
            first = liability < thresholds[0]
            if is_nested:
                second = first & (special.ndtr(other_liability) < NESTED_SHARE)
            else:
                second = other_liability < thresholds[1]
            arm = {"study": f"Trial {trial + 1}", "treatment": treatment, "n": size}
            rows += [
                arm | {"outcome": outcome, "events": int(events.sum())}
                for outcome, events in zip(BINARY_OUTCOMES, (first, second), strict=True)
            ]
            if cell.continuous:
                weight = SCORE_CORRELATION * is_nested
                errors = -weight * liability + np.sqrt(1 - weight**2) * noise
                scores = 50 + 10 * (-0.3 * index + arm_effects[2] + errors)
                rows.append(
                    arm | {"outcome": "score", "mean": scores.mean(), "sd": scores.std(ddof=1)}
                )
    return pd.DataFrame(rows)


def compute_true_effects(cell: Cell) -> dict[str, float]:
    """Compute each binary outcome's log odds ratio, averaged over the population of trials.

    Parameters
    ----------
    cell : Cell
        The design.

    Returns
    -------
    dict of str to float
        The true effect on each of `BINARY_OUTCOMES`.
    """
    nodes, weights = np.polynomial.hermite_e.hermegauss(21)
    arm_sd = np.hypot(BASELINE_SD, BETWEEN_STUDY_SD / np.sqrt(2))
    risks = special.expit(special.logit(RISKS[cell.events])[:, None] + arm_sd * nodes)
    shares = (1, NESTED_SHARE if cell.outcomes == "nested" else 1)
    return {
        outcome: np.diff(special.logit(share * risks) @ weights / weights.sum()).item()
        for outcome, share in zip(BINARY_OUTCOMES, shares, strict=True)
    }


def integrate_univariate_posterior(events: np.ndarray, sizes: np.ndarray) -> tuple[float, ...]:
    """Integrate the binomial random-effects posterior of one outcome on a grid.

    The priors are those of `mw.Model().univariate()`. The result has no Monte Carlo error and
    shares no code with the samplers.

    Parameters
    ----------
    events, sizes : ndarray of shape (trial, 2)
        Counts in the control arm and the treated arm.

    Returns
    -------
    mean, lower, upper : float
        Posterior mean and 95% interval of the log odds ratio.
    """
    model = mw.Model()
    step, half_width = 0.025, 1024  # the step is below the smallest standard error in the grid
    log_odds = np.arange(-45, 10, step)  # a trial with no events reaches far into its prior
    contrasts = step * np.arange(-half_width, half_width)
    # The baseline prior N((a + b) / 2; 0, s²) factorises into terms in a, b and b − a. If only
    # one arm is neither 0% nor 100%, the model puts that prior on that arm alone.
    variance = model.baseline_sd**2
    is_interior = (events > 0) & (events < sizes)
    is_averaged = is_interior[:, :1] == is_interior[:, 1:]
    log_density = (
        events[..., None] * special.log_expit(log_odds)
        + (sizes - events)[..., None] * special.log_expit(-log_odds)
        - np.where(is_averaged, 0.5, is_interior)[..., None] * log_odds**2 / (2 * variance)
    )
    densities = np.exp(log_density - log_density.max(axis=-1, keepdims=True))
    densities[densities < 1e-100] = 0  # subnormal products are slow
    lags = slice(len(log_odds) - 1 - half_width, len(log_odds) - 1 + half_width)
    likelihoods = np.array(
        [np.correlate(treated, control, "full")[lags] for control, treated in densities]
    ) * np.exp(is_averaged * contrasts**2 / (8 * variance))

    # Heterogeneity convolves each likelihood with N(0, sd²), which is a product of spectra.
    sds = np.arange(0.025, 3.5, 0.05)
    frequencies = 2 * np.pi * fft.rfftfreq(len(contrasts), step)
    kernels = np.exp(-0.5 * (sds[:, None, None] * frequencies) ** 2)
    marginals = fft.irfft(fft.rfft(likelihoods) * kernels).clip(1e-300)
    log_posterior = (
        np.log(marginals).sum(axis=1)
        + stats.halfnorm.logpdf(sds, scale=model.sd.scale)[:, None]
        + stats.norm.logpdf(contrasts, scale=np.sqrt(2) * model.effect_sd)
    )
    posterior = special.softmax(log_posterior).sum(axis=0)
    lower, upper = np.interp([0.025, 0.975], posterior.cumsum() - posterior / 2, contrasts)
    return posterior @ contrasts, lower, upper


def fit_data_set(cell: Cell, repeat: int) -> pd.DataFrame:
    """Fit the default model to one data set.

    Parameters
    ----------
    cell : Cell
        The design.
    repeat : int
        Index of the data set, and the sampler's seed.

    Returns
    -------
    pandas.DataFrame
        One row per binary outcome, with the truth and both posteriors' summaries.
    """
    trials = simulate_trials(cell, repeat)
    fit = mw.fit(mw.read_network(trials, reference="Control"), seed=repeat, progress=False)
    effects = fit.effects().set_index("outcome")
    rows = []
    for outcome, truth in compute_true_effects(cell).items():
        counts = trials.loc[trials["outcome"] == outcome, ["events", "n"]].to_numpy(float)
        univariate = integrate_univariate_posterior(*counts.T.reshape(2, TRIAL_COUNT, 2))
        row = cell._asdict() | {"repeat": repeat, "outcome": outcome, "truth": truth}
        for name, value in zip(("mean", "lower", "upper"), univariate, strict=True):
            row |= {name: effects.loc[outcome, name], f"univariate_{name}": value}
        rows.append(row | {"converged": fit.diagnostics.converged})
    return pd.DataFrame(rows)


def summarize_fits(fits: pd.DataFrame, factors: list[str]) -> pd.DataFrame:
    """Summarise fits for each combination of `factors`.

    Parameters
    ----------
    fits : pandas.DataFrame
        Rows from `fit_data_set`.
    factors : list of str
        Fields of `Cell` to group by.

    Returns
    -------
    pandas.DataFrame
        `distance_first` and `distance_second` are the mean of default minus univariate posterior
        mean on each binary outcome. Absolute distance and coverage average both outcomes. Each
        `_se` is a Monte Carlo standard error over data sets.
    """
    distance = fits["mean"] - fits["univariate_mean"]
    measures = {
        **{f"distance_{name}": distance.where(fits["outcome"] == name) for name in BINARY_OUTCOMES},
        "absolute_distance": distance.abs(),
        "coverage": fits["truth"].between(fits["lower"], fits["upper"]),
        "univariate_coverage": fits["truth"].between(
            fits["univariate_lower"], fits["univariate_upper"]
        ),
    }
    data_sets = fits.assign(**measures).groupby([*Cell._fields, "repeat"], sort=False)
    groups = data_sets[[*measures, "converged"]].mean().groupby(factors)
    columns = {"fits": groups.size(), "converged": groups["converged"].sum().astype(int)}
    for name in measures:
        columns |= {name: groups[name].mean(), f"{name}_se": groups[name].sem()}
    return pd.DataFrame(columns).reset_index()


def find_failing_cells(summary: pd.DataFrame) -> pd.DataFrame:
    """Select the rows whose point estimates miss a target.

    Parameters
    ----------
    summary : pandas.DataFrame
        A table from `summarize_fits`.

    Returns
    -------
    pandas.DataFrame
        The rows with too large a distance, too low a coverage or an unconverged fit.
    """
    distances = summary[[f"distance_{name}" for name in BINARY_OUTCOMES]].abs().max(axis=1)
    return summary[
        (distances > MAX_MEAN_DISTANCE)
        | (summary["coverage"] < MIN_COVERAGE)
        | (summary["converged"] < summary["fits"])
    ]


def _iterate_pending_fits(path: Path, repeats: int) -> Iterator[tuple[Cell, int]]:
    """Yield the fits that `path` lacks, by repeat, so that an early stop leaves cells balanced."""
    finished = set()
    if path.exists():
        finished = set(pd.read_csv(path)[[*Cell._fields, "repeat"]].itertuples(index=False))
    for repeat, cell in product(range(repeats), CELLS):
        if (*cell, repeat) not in finished:
            yield cell, repeat


def main() -> None:
    """Run the pending fits, and save and print the summary."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--repeats", type=int, default=12, help="data sets per cell")
    parser.add_argument("--cpu-minutes", type=float, default=np.inf, help="stop after this time")
    parser.add_argument("--restart", action="store_true", help="discard the saved fits")
    options = parser.parse_args()
    path = cases.RESULTS_DIRECTORY / "grid-fits.csv"
    if options.restart:
        path.unlink(missing_ok=True)
    for cell, repeat in _iterate_pending_fits(path, options.repeats):
        if time.process_time() > 60 * options.cpu_minutes:
            break
        rows = fit_data_set(cell, repeat)
        rows.to_csv(path, mode="a", header=not path.exists(), index=False, float_format="%.4f")
        if not rows["converged"].all():
            print(f"Not converged: {cell}, repeat={repeat}", flush=True)
    summary = summarize_fits(pd.read_csv(path), list(Cell._fields))
    cases.save_table(summary, "grid")
    print(f"{len(find_failing_cells(summary))} of {len(summary)} cells miss a target.")


if __name__ == "__main__":
    main()
