"""The result of `sweep`."""

from collections.abc import Iterable, Sequence
from functools import partial

import pandas as pd

from mmtc_widgets.analysis.arguments import require_results
from mmtc_widgets.analysis.effects.relative import build_effect_notes
from mmtc_widgets.analysis.effects.relative_table import build_effects_layout
from mmtc_widgets.analysis.refits import ProgressMonitor
from mmtc_widgets.analysis.sensitivity.settings import find_sweep_range
from mmtc_widgets.analysis.sensitivity.sweep import DEFAULT_SWEEP_ESS, run_sweep
from mmtc_widgets.analysis.sensitivity.sweep_chart import build_sweep_chart
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL
from mmtc_widgets.inference.progress import show_progress_bar
from mmtc_widgets.model import Model, resolve_model
from mmtc_widgets.network import Network
from mmtc_widgets.tables import Call, Column, Provenance, Result, add_effect_scale, create_result
from mmtc_widgets.tables.covariate_notes import list_covariate_labels


def sweep(
    network: Network,
    model: Model | str | None,
    setting: str,
    values: Iterable[float] | None = None,
    *,
    comparator: str | None = None,
    seed: int = 0,
    ess: int = DEFAULT_SWEEP_ESS,
    progress: bool = True,
) -> Result:
    """Refit at each value of a prior setting, and plot the effects against it.

    Parameters
    ----------
    network : Network
        The data.
    model : Model, str or None
        A model or a preset's name; None stands for "default".
    setting : str
        A setting to fix at each value, such as "within", "strength" or "sd", or a parameter of a
        prior, such as "sd.high" or "between.df". "within[pain, sleep]" varies one pair of outcomes
        and "sd[pain]" one outcome, while the others keep their prior.
    values : iterable of float, optional
        Two or more values. The common settings have defaults.
    comparator : str, optional
        By default the reference.
    seed : int
        The seed of every fit.
    ess : int
        The target effective sample size of every fit.
    progress : bool
        Whether a slow run shows a progress bar.

    Returns
    -------
    Result
        The rows of `Fit.effects` at each `value`, and whether that fit `converged`.
    """
    require_results(network)
    model = resolve_model(model, network)
    with show_progress_bar("Sweep", progress) as report_progress:
        tables = list(
            run_sweep(
                network,
                model,
                setting,
                values,
                comparator=comparator,
                seed=seed,
                ess=ess,
                monitor=ProgressMonitor(report_progress),
            )
        )
    return build_sweep_table(
        network, model, setting, tables, comparator=comparator, seed=seed, ess=ess
    )


def build_sweep_table(
    network: Network,
    model: Model,
    setting: str,
    tables: Sequence[pd.DataFrame],
    *,
    comparator: str | None,
    seed: int,
    ess: int = DEFAULT_SWEEP_ESS,
) -> Result:
    """Build the result of `sweep`. Its call names the values that it holds.

    Parameters
    ----------
    network : Network
        The data.
    model : Model
        The resolved model.
    setting : str
        The swept setting.
    tables : sequence of DataFrame
        What `run_sweep` has yielded, which may be part of a run.
    comparator : str or None
        As given to `run_sweep`.
    seed, ess : int
        As given to `run_sweep`.
    """
    table = pd.concat(tables, ignore_index=True)
    default_range = find_sweep_range(network, model, setting)
    label = default_range.label if default_range else setting
    notes = build_effect_notes(table, model, network.labels)
    if model.covariates:
        names = " and ".join(list_covariate_labels(model, network))
        notes.insert(0, f"Effects are at the studies' mean of {names}.")
    if default_range and default_range.outcomes:
        scope = " and ".join(map(network.labels.format_outcome, default_range.outcomes))
        notes.insert(0, f"It varies for {scope} only. The others keep their prior.")
    if failed_values := table.loc[~table["converged"], "value"].unique().tolist():
        notes.insert(0, f"Not converged at {', '.join(f'{value:g}' for value in failed_values)}.")
    values = table["value"].unique().tolist()
    return create_result(
        add_effect_scale(table, network),
        title=f"Prior sweep: {label}",
        layout=[
            *build_effects_layout(DEFAULT_LEVEL, Column("value", label, format="{:.3g}".format)),
            Column("converged", is_detail=True),
        ],
        call=Call.to_function(
            "sweep", network, model, setting, values, comparator=comparator, seed=seed, ess=ess
        ),
        notes=notes,
        provenance=[Provenance.NOT_CONVERGED] * bool(failed_values),
        scales={"value": label},
        effect_columns=("lower", "median", "upper"),
        log_only_columns=("mean", "sd"),
        chart=partial(build_sweep_chart, network=network, label=label),
    )
