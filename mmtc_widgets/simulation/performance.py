"""Each model's performance over the repetitions, with Monte Carlo errors."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import product

import numpy as np
import pandas as pd

from mmtc_widgets.array_types import Array, Floats
from mmtc_widgets.simulation.plan import STATISTICS, Plan, Run

# Up to this many tuples of best treatments are all listed, even those with probability 0.
_MAX_ENUMERATED_TUPLES = 64


def _group_runs(plan: Plan, runs: Iterable[Run]) -> Iterator[tuple[str, str, list[Run]]]:
    """Yield the mechanism's label, the model's role and the runs of each combination."""
    groups = defaultdict(list)
    for run in sorted(runs, key=lambda run: run.repeat):
        groups[run.mechanism_index, run.model].append(run)
    for (mechanism_index, label), model in product(enumerate(plan.labels), plan.roles):
        yield label, model, groups[mechanism_index, model]


def _stack_estimates(runs: list[Run], effect_count: int) -> Floats:
    """Return the runs' estimates with shape (statistic, run, effect)."""
    values = np.array([run.estimates for run in runs], float)
    return np.moveaxis(values.reshape(len(runs), effect_count, len(STATISTICS)), 2, 0)


def _compute_mean_and_error(values: Floats) -> tuple[Floats, Floats]:
    """Return the mean over the first axis and its standard error, ignoring NaN."""
    count = (~np.isnan(values)).sum(axis=0)
    with np.errstate(invalid="ignore"):
        mean = np.nansum(values, axis=0) / count
        return mean, np.sqrt(np.nansum((values - mean) ** 2, axis=0) / (count * (count - 1)))


def tabulate_estimates(plan: Plan, runs: Iterable[Run]) -> pd.DataFrame:
    """Return one row per mechanism, model, repetition and effect.

    Parameters
    ----------
    plan : Plan
        The study's settings.
    runs : iterable of Run
        The finished fits, in any order.
    """
    truth, frames = plan.simulator.truth(), []
    for label, model, group in _group_runs(plan, runs):
        values = _stack_estimates(group, len(truth)).reshape(len(STATISTICS), -1)
        status = np.array([run.status for run in group], str).repeat(len(truth))
        is_missing = np.isnan(values[0]) & (status != "failed")
        columns = {
            "mechanism": label,
            "model": model,
            "repeat": np.array([run.repeat for run in group], int).repeat(len(truth)),
            **{name: np.tile(truth[name], len(group)) for name in truth.columns},
            **dict(zip(STATISTICS, values, strict=True)),
            "status": np.where(is_missing, "not estimable", status),
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def summarize_performance(plan: Plan, runs: Iterable[Run]) -> pd.DataFrame:
    """Compute the bias, coverage, interval width and RMSE of each effect.

    Parameters
    ----------
    plan : Plan
        The study's settings.
    runs : iterable of Run
        The finished fits, in any order.

    Returns
    -------
    DataFrame
        The measures are over the `estimated` runs, which include the `unconverged` ones.
        `not_estimable` and `failed` count the others.
    """
    truth, frames = plan.simulator.truth(), []
    true_effects = truth["truth"].to_numpy()
    for label, model, group in _group_runs(plan, runs):
        mean, _, lower, upper = _stack_estimates(group, len(truth))
        is_missing = np.isnan(mean)
        status = np.array([run.status for run in group], str)[:, None]
        covered = np.where(is_missing, np.nan, (lower <= true_effects) & (true_effects <= upper))
        squared, squared_se = _compute_mean_and_error((mean - true_effects) ** 2)
        measures = {
            "bias": _compute_mean_and_error(mean - true_effects),
            "coverage": _compute_mean_and_error(covered),
            "width": _compute_mean_and_error(upper - lower),
            "rmse": (np.sqrt(squared), squared_se / (2 * np.sqrt(squared))),
        }
        columns: dict[str, object] = {"mechanism": label, "model": model}
        columns |= {name: truth[name] for name in truth.columns}
        for name, (value, error) in measures.items():
            columns |= {name: value, f"{name}_se": error}
        columns |= {
            "repeats": len(group),
            "estimated": (~is_missing).sum(axis=0),
            "not_estimable": (is_missing & (status != "failed")).sum(axis=0),
            "failed": int((status == "failed").sum()),
            "unconverged": (~is_missing & (status == "unconverged")).sum(axis=0),
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def summarize_joint_ranking(plan: Plan, runs: Iterable[Run]) -> pd.DataFrame:
    """Compute the mean posterior probability of each tuple of best treatments.

    Parameters
    ----------
    plan : Plan
        The study's settings.
    runs : iterable of Run
        The finished fits, in any order.

    Returns
    -------
    DataFrame
        Means over the `ranked` runs, in which every effect is estimable.
    """
    simulator, runs = plan.simulator, list(runs)
    names, outcomes = simulator.treatments, simulator.outcomes
    scores = simulator.effects * simulator.benefit_signs
    is_best = np.isclose(scores, scores.max(axis=0))
    listed_tuples = {tuple(winners) for run in runs for winners, _ in run.winners}
    listed_tuples.add(tuple(is_best.argmax(axis=0).tolist()))
    if len(names) ** len(outcomes) <= _MAX_ENUMERATED_TUPLES:
        listed_tuples = set(product(range(len(names)), repeat=len(outcomes)))
    index_by_tuple = {winners: index for index, winners in enumerate(sorted(listed_tuples))}
    tuples = np.array(list(index_by_tuple))
    frames = []
    for label, model, group in _group_runs(plan, runs):
        ranked = [run for run in group if run.winners]
        probabilities = np.zeros((len(ranked), len(index_by_tuple)))
        for row, run in zip(probabilities, ranked, strict=True):
            for winners, probability in run.winners:
                row[index_by_tuple[tuple(winners)]] = probability
        mean, error = _compute_mean_and_error(probabilities)
        best_names: Array = np.array(names)[tuples.T]
        is_true = is_best[tuples, range(len(outcomes))].all(axis=1)
        columns = {
            "mechanism": label,
            "model": model,
            **{f"best on {outcome}": best_names[m] for m, outcome in enumerate(outcomes)},
            "true": is_true,
            "probability": mean,
            "probability_se": error,
            "ranked": len(ranked),
        }
        frames.append(pd.DataFrame(columns))
    return pd.concat(frames, ignore_index=True)


def tabulate_problems(plan: Plan, runs: Iterable[Run]) -> pd.DataFrame:
    """Return the fits that failed or did not converge, with their messages.

    Parameters
    ----------
    plan : Plan
        The study's settings.
    runs : iterable of Run
        The finished fits, in any order.
    """
    rows = [
        (label, model, run.repeat, run.status, run.message)
        for label, model, group in _group_runs(plan, runs)
        for run in group
        if run.status != "ok"
    ]
    return pd.DataFrame(rows, columns=["mechanism", "model", "repeat", "status", "message"])
