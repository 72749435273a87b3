"""The results of `Fit.parameters`, `Fit.prior_posterior` and `Fit.traces`."""

from collections.abc import Iterable
from functools import partial
from itertools import combinations
from typing import Any

import pandas as pd

from mmtc_widgets.analysis.arguments import resolve_outcome
from mmtc_widgets.analysis.effects.densities import (
    PAIR_SEPARATOR,
    add_posterior_summaries,
    compute_densities,
)
from mmtc_widgets.analysis.effects.densities_chart import build_density_chart
from mmtc_widgets.analysis.effects.relative import (
    MOMENT_COLUMNS,
    QUANTILE_COLUMNS,
    build_effect_notes,
    compute_effects,
)
from mmtc_widgets.analysis.effects.relative_chart import build_effects_chart
from mmtc_widgets.analysis.effects.relative_table import DRAW_COLUMNS
from mmtc_widgets.analysis.effects.traces import select_traces, tabulate_draws
from mmtc_widgets.analysis.effects.traces_chart import build_trace_chart
from mmtc_widgets.analysis.notes import format_comparison_name
from mmtc_widgets.charts.base import Chart
from mmtc_widgets.network import Network
from mmtc_widgets.tables import (
    SCALE_COLUMN,
    Call,
    Column,
    Interval,
    Result,
    create_result,
    get_effect_scale,
)
from mmtc_widgets.tables.covariate_notes import get_covariate_label
lazy from mmtc_widgets.inference.posterior import Posterior

_PARAMETER_SCALES = {
    "rho": "correlation",
    "rho_within": "correlation",
    "theta": "copula parameter",
    "tau": "SD of exchangeable effects",
    "reporting_intercept": "log odds of being reported",
    "reporting_own": "log odds ratio of being reported, if the result is significant",
    "reporting_other": "log odds ratio of being reported, if the main outcome is significant",
}
# Of the parameters whose scale is built from the outcome's.
_SCALE_TEMPLATES = {
    "sigma": "SD of the {}",
    "slope": "change in the {} per unit of the covariate",
    "slope_sd": "SD of the change in the {} per unit of the covariate",
}
_PARAMETER_LABELS = {
    "d": "Effects against the reference",
    "component": "Effects of components",
    "comparison": "Effects of direct comparisons",
    "direct": "Direct terms of the node-split",
    "slope": "Slopes",
    "slope_sd": "SD of the slopes",
    "sigma": "Between-study SD",
    "rho": "Between-study correlation",
    "rho_within": "Within-study correlation",
    "theta": "Copula's theta",
    "tau": "SD across outcomes (κ)",
    "reporting_intercept": "Chance of being reported",
    "reporting_own": "Reporting of a significant result",
    "reporting_other": "Reporting after a significant main outcome",
}
_PARAMETER_KEYS = (
    Column("parameter", format=_PARAMETER_LABELS.__getitem__, is_group=True),
    Column("subject", "Of"),
)
_PARAMETERS_LAYOUT = (
    *_PARAMETER_KEYS,
    Interval(),
    Column("mean", is_detail=True),
    Column("sd", "SD", is_detail=True),
    Column("ess", "Effective sample size", format="{:,.0f}".format, is_detail=True),
    Column("r_hat", "R-hat", format="{:.3f}".format, is_detail=True),
)
_DENSITY_LAYOUT = (*_PARAMETER_KEYS, Interval())
_MAIN_TRACE_COUNT = 2  # with the chain and the draw, as many as fit a narrow pane


def build_parameters_table(posterior: Posterior) -> Result:
    """Build each parameter's summary and diagnostics.

    Its chart shows the prior and posterior of the rows that are not effects. If every row is an
    effect, it is a forest plot.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    """

    def build_chart(rows: pd.DataFrame, **options: Any) -> Chart:
        densities = compute_densities(posterior)
        row_keys, density_keys = _get_row_keys(rows), _get_row_keys(densities)
        if (is_selected := density_keys.isin(row_keys)).any():
            return _build_density_chart(densities[is_selected], posterior, **options)
        effect_keys = rows.loc[rows["parameter"] == "d", ["outcome", "treatment"]]
        effects = effect_keys.merge(compute_effects(posterior))
        return build_effects_chart(effects, network=posterior.network, **options)

    return create_result(
        _add_parameter_scale(posterior.parameters(), posterior.network),
        title="Parameters",
        layout=_PARAMETERS_LAYOUT,
        display_rows=partial(_add_subjects, network=posterior.network),
        call=Call.to_method(posterior, "parameters"),
        notes=build_effect_notes(
            compute_effects(posterior), posterior.model, posterior.network.labels
        ),
        # Rows of many kinds share these columns, so none is exponentiated.
        log_only_columns=(*MOMENT_COLUMNS, *QUANTILE_COLUMNS),
        chart=build_chart,
    )


def build_density_table(
    posterior: Posterior,
    parameter: str | Iterable[str] | None = None,
    *,
    treatment: str | None = None,
) -> Result:
    """Build the prior and posterior densities of the SDs, correlations, tau and theta.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    parameter, treatment
        As for `Fit.prior_posterior`.
    """
    names = parameter if parameter is None or isinstance(parameter, str) else list(parameter)
    frame = compute_densities(posterior, names, treatment=treatment)
    return create_result(
        _add_parameter_scale(frame, posterior.network),
        title="Prior and posterior",
        layout=_DENSITY_LAYOUT,
        display_rows=partial(_summarize_densities, posterior=posterior),
        call=Call.to_method(posterior, "prior_posterior", parameter=names, treatment=treatment),
        scales={"prior": "density", "posterior": "density"},
        log_only_columns=("value",),
        chart=partial(_build_density_chart, posterior=posterior),
        states_covariates=False,
    )


def list_density_plots(densities: Result, network: Network) -> dict[str, tuple[str, str]]:
    """Return the parameter and the outcome of each plot of `build_density_table`, by its title.

    Parameters
    ----------
    densities : Result
        The rows of `build_density_table`.
    network : Network
        Holds the labels.
    """
    plots = pd.DataFrame(densities[["parameter", "outcome", "treatment"]]).drop_duplicates()
    rows = _add_subjects(plots, network)[["parameter", "outcome", "subject"]].to_numpy().tolist()
    return {
        f"{_PARAMETER_LABELS[parameter]}: {subject}": (parameter, outcome)
        for parameter, outcome, subject in rows
    }


def build_trace_table(posterior: Posterior, treatment: str, outcome: str | None = None) -> Result:
    """Build the draws of one effect and its hyperparameters, with their trace plot.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    treatment, outcome
        As for `Fit.traces`.
    """
    outcome = resolve_outcome(posterior.network, outcome)
    traces = select_traces(posterior, treatment, outcome)
    values = pd.DataFrame({label: draws for label, (_, draws) in traces.items()})
    return create_result(
        tabulate_draws(posterior, values),
        title="Traces",
        layout=[
            *DRAW_COLUMNS,
            *(
                Column(
                    name,
                    _format_trace_name(name, posterior.network),
                    names_scale=True,
                    is_detail=index >= _MAIN_TRACE_COUNT,
                )
                for index, name in enumerate(traces)
            ),
        ],
        call=Call.to_method(posterior, "traces", treatment, outcome),
        scales={
            label: _get_parameter_scale(posterior.network, parameter, outcome)
            for label, (parameter, _) in traces.items()
        },
        chart=partial(
            build_trace_chart,
            titles={name: _format_trace_name(name, posterior.network) for name in traces},
        ),
    )


def _summarize_densities(rows: pd.DataFrame, posterior: Posterior) -> pd.DataFrame:
    """Return one row for each density, with the median and the interval that its chart marks."""
    first_rows = rows.drop_duplicates(["parameter", "outcome", "treatment"])
    return _add_subjects(add_posterior_summaries(first_rows, posterior), posterior.network)


def _build_density_chart(rows: pd.DataFrame, posterior: Posterior, **options: Any) -> Chart:
    rows = _add_subjects(add_posterior_summaries(rows, posterior), posterior.network)
    return build_density_chart(
        rows.assign(quantity=rows["parameter"].map(_PARAMETER_LABELS)), **options
    )


def _get_row_keys(frame: pd.DataFrame) -> pd.MultiIndex:
    """Return keys that match across the two tables, which join a pair's outcomes differently."""
    outcomes = [name.replace(PAIR_SEPARATOR, ":") for name in frame["outcome"].tolist()]
    return pd.MultiIndex.from_arrays([frame["parameter"], outcomes, frame["treatment"]])


def _get_parameter_scale(network: Network, parameter: str, outcome: str) -> str:
    if parameter in _PARAMETER_SCALES:
        return _PARAMETER_SCALES[parameter]
    scale = get_effect_scale(network, outcome)
    return _SCALE_TEMPLATES.get(parameter, "{}").format(scale)


def _add_parameter_scale(frame: pd.DataFrame, network: Network) -> pd.DataFrame:
    keys = list(zip(frame["parameter"].tolist(), frame["outcome"].tolist(), strict=True))
    scales = {key: _get_parameter_scale(network, *key) for key in set(keys)}
    return frame.assign(**{SCALE_COLUMN: pd.array([scales[key] for key in keys], dtype="str")})


def _add_subjects(frame: pd.DataFrame, network: Network) -> pd.DataFrame:
    """Add a column that names each row's outcomes, treatment and covariate by their labels."""
    labels = network.labels
    outcomes = {
        separator.join(pair): " and ".join(map(labels.format_outcome, pair))
        for pair in combinations(network.outcomes, 2)
        for separator in (":", PAIR_SEPARATOR)
    } | {name: labels.format_outcome(name) for name in network.outcomes}
    subjects = []
    for row in frame.to_dict("records"):
        treatment = labels.format_treatment(format_comparison_name(row["treatment"], network))
        measure = network.measures.get(row["outcome"], "")
        covariate = get_covariate_label(row.get("covariate", ""), measure)
        parts = filter(None, [outcomes.get(row["outcome"]), treatment, covariate])
        subjects.append(": ".join(parts) or "All outcomes")
    return frame.assign(subject=subjects)


def _format_trace_name(name: str, network: Network) -> str:
    """Replace the treatment's or the outcome's name that ends a key of `select_traces`."""
    if treatment := name.partition("Effect of ")[2]:
        return f"Effect of {network.labels.format_treatment(treatment)}"
    start, separator, outcome = name.partition(" correlation with ")
    return start + separator + network.labels.format_outcome(outcome)
