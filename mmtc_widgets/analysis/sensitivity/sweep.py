"""Prior sensitivity: the same network fitted across a range of one prior setting."""

from collections.abc import Iterable, Iterator
from numbers import Real

import pandas as pd

from mmtc_widgets.analysis.effects.relative import compute_effects, get_comparator_index
from mmtc_widgets.analysis.refits import NULL_MONITOR, ProgressMonitor
from mmtc_widgets.analysis.sensitivity.settings import find_sweep_range, replace_setting
from mmtc_widgets.model import Model, resolve_model
from mmtc_widgets.model.compatibility import validate_sampler_support
from mmtc_widgets.network import Network

DEFAULT_SWEEP_ESS = 400
MIN_VALUE_COUNT = 2


def run_sweep(
    network: Network,
    model: Model,
    setting: str,
    values: Iterable[float] | None = None,
    *,
    comparator: str | None = None,
    seed: int = 0,
    ess: int = DEFAULT_SWEEP_ESS,
    monitor: ProgressMonitor = NULL_MONITOR,
) -> Iterator[pd.DataFrame]:
    """Fit the model at each value in ascending order, and yield each fit's effects.

    Parameters
    ----------
    network : Network
        The data.
    model : Model
        The resolved model.
    setting : str
        As in `replace_setting`.
    values : iterable of float, optional
        By default, those of `get_sweep_ranges`.
    comparator : str, optional
        By default the reference.
    seed : int
        The seed of every fit.
    ess : int
        The target effective sample size of every fit.
    monitor : ProgressMonitor
        Reports progress, and ends the iteration if cancelled.

    Yields
    ------
    DataFrame
        The `value`, the columns of `compute_effects`, and whether the fit `converged`.
    """
    default_range = find_sweep_range(network, model, setting)
    if values is None:
        if default_range is None:
            raise ValueError(f"Give the values of {setting} to sweep over.")
        values = default_range.list_values()
    # All arguments are validated before the first fit.
    models: dict[float, Model] = {}
    for value in values:
        if not isinstance(value, Real):
            raise ValueError(f"A sweep takes numbers, not {value!r}. mw.compare shows any fits.")
        changed = replace_setting(model, setting, value, network.outcomes)
        models[value] = resolve_model(changed, network)
    for each in models.values():
        validate_sampler_support(each, len(network.outcomes))
    if len(models) < MIN_VALUE_COUNT:
        raise ValueError(f"A sweep needs at least two different values, not {list(models)}.")
    get_comparator_index(network.evidence(), comparator)
    posterior = None
    for value in monitor.iterate(sorted(models)):
        posterior = monitor.refit(network, models[value], seed, ess, warm=posterior)
        if posterior is None:
            return
        table = compute_effects(posterior, comparator)
        table.insert(0, "value", float(value))
        yield table.assign(converged=posterior.diagnostics.converged)
