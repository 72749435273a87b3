"""The `mmtc fit` command."""

import atexit
import csv
import gc
import sys
import warnings
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import click
lazy import pandas as pd

from mmtc_widgets.cli.reader_options import add_reader_options, parse_pairs, read_table
lazy from mmtc_widgets import results
lazy from mmtc_widgets.analysis.refits import ProgressMonitor
lazy from mmtc_widgets.analysis.sensitivity.settings import replace_setting
lazy from mmtc_widgets.inference.progress import show_progress_bar
lazy from mmtc_widgets.model import CHOICES, Model, resolve_model
lazy from mmtc_widgets.model.errors import validate_choice
lazy from mmtc_widgets.model.prior_text import parse_prior
lazy from mmtc_widgets.model.selection.setting import expand_selection
lazy from mmtc_widgets.network import Network
lazy from mmtc_widgets.results.report.assembly import build_report
lazy from mmtc_widgets.results.report.catalogue import resolve_sections
lazy from mmtc_widgets.results.report.content import Report, ReportInputs
lazy from mmtc_widgets.results.report.page import render_page
lazy from mmtc_widgets.results.report.workbook import render_workbook
lazy from mmtc_widgets.session import document
lazy from mmtc_widgets.session.named_models import find_model_label
lazy from mmtc_widgets.session.state import State
lazy from mmtc_widgets.tables import SCALE_COLUMN, Result
lazy from mmtc_widgets.tables.export import format_csv
lazy from mmtc_widgets.tables.files import prepare_output_directory, replace_files

_WORKBOOK_FILENAME = "report-tables.xlsx"
_OUTPUT_FILENAMES = (
    "effects.csv",
    "parameters.csv",
    "report.html",
    _WORKBOOK_FILENAME,
    "draws.csv",
)
_NOT_CONVERGED_EXIT_CODE = 3  # click uses 1 for an error and 2 for bad usage


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option(
    "--out",
    "output_directory",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The directory for the results.",
)
@click.option(
    "--model",
    "preset",
    metavar="NAME",
    help="A preset: default, achana-1, achana-2a, achana-2b, achana-3, liu-umtc or liu-mmtc.",
)
@click.option(
    "--set",
    "settings",
    multiple=True,
    metavar="SETTING=VALUE",
    callback=parse_pairs,
    help="Change the preset: within=0.8, sd.high=5, effects=additive, covariates=year,dose, "
    "selection=4, selection=estimated, selection.by=direction, 'sd=HalfNormal(0.5)', "
    "'sd[death]=Turner(all-cause mortality, pharmacological vs. placebo)', "
    "'strength[pain, sleep]=0.6'.",
)
@add_reader_options
@click.option("--seed", type=click.IntRange(0), help="The same seed gives the same result.")
@click.option(
    "--ess",
    type=click.IntRange(20, 100_000),
    default=400,
    show_default=True,
    help="The effective sample size to reach.",
)
@click.option(
    "--draws", "writes_draws", is_flag=True, help="Also write the joint draws to draws.csv."
)
@click.option(
    "--sections",
    "section_lists",
    multiple=True,
    metavar="NAME,...",
    help="The report's sections: methods, network, studies, effects, league, ranks, risks, "
    "heterogeneity, inconsistency, node_splits, exact_node_splits, funnel, contributions, "
    "model_fit, design, sensitivity, parameters, data, script, or all. By default all but "
    "exact_node_splits, which refits the model for each comparison.",
)
@click.option(
    "--xlsx",
    "writes_workbook",
    is_flag=True,
    help=f"Also write the report's tables to {_WORKBOOK_FILENAME}.",
)
def fit(
    file: Path,
    output_directory: Path,
    preset: str | None,
    settings: dict[str, str],
    seed: int | None,
    ess: int,
    writes_draws: bool,
    section_lists: tuple[str, ...],
    writes_workbook: bool,
    **reader_options: Any,
) -> None:
    """Fit the trials in FILE: a CSV, TSV, Excel or WinBUGS table, or a saved .mmtc.

    Writes effects.csv, parameters.csv and report.html, replacing all of an earlier run's files or
    none. The pins of a .mmtc file are fitted too, as the report's sensitivity analyses. Exits with
    code 3 if the fit has not converged.
    """
    # The garbage collection at exit would spend 0.5 s on the objects of JAX, SciPy and Altair.
    atexit.register(gc.freeze)
    names = [name.strip() for text in section_lists for name in text.split(",")]
    sections = resolve_sections(names or None)
    paths = [output_directory / name for name in _OUTPUT_FILENAMES]
    if any(path.exists() and path.samefile(file) for path in paths):
        raise ValueError(f"The results would overwrite {file}. Choose another directory for --out.")
    state = _read_state(file, reader_options)
    network = state.scenario.observed_network
    model = _apply_settings(
        Model.preset(preset) if preset else state.model, settings, network.outcomes
    )
    model = resolve_model(model, network)
    prepare_output_directory(output_directory, _OUTPUT_FILENAMES)
    fitted = _fit_quietly(network, model, state.seed if seed is None else seed, ess)
    report = _build_report(fitted, state, sections, ess)
    effects = fitted.effects()
    contents = {
        "effects.csv": format_csv(_add_ratio_columns(effects)),
        "parameters.csv": format_csv(fitted.parameters()),
        "report.html": render_page(report),
        _WORKBOOK_FILENAME: render_workbook(report) if writes_workbook else None,
        "draws.csv": format_csv(fitted.draws()) if writes_draws else None,
    }
    replace_files(output_directory, contents)
    click.echo(fitted.headline)
    for note in effects.notes:
        click.echo(note, err=True)
    written = ", ".join(name for name, content in contents.items() if content is not None)
    click.echo(f"Wrote {written} in {output_directory}.")
    if not fitted.diagnostics.converged:
        raise click.exceptions.Exit(_NOT_CONVERGED_EXIT_CODE)


def _fit_quietly(network: Network, model: Model, seed: int, ess: int) -> results.Fit:
    with warnings.catch_warnings(action="ignore"):  # the notices and the notes are printed instead
        return results.fit(network, model, seed=seed, ess=ess, progress=sys.stderr.isatty())


def _build_report(fitted: results.Fit, state: State, sections: list[str], ess: int) -> Report:
    fits = {(fitted.network, fitted.model): fitted}
    sensitivity = {}
    for pin in state.pins if "sensitivity" in sections else ():
        key = pin.scenario.observed_network, pin.scenario.model
        try:
            if key not in fits:
                fits[key] = _fit_quietly(*key, fitted.seed, ess)
            sensitivity[pin.name] = fits[key]
        except ValueError as error:
            click.echo(f"The pin “{pin.name}” is left out of the report: {error}", err=True)
    with show_progress_bar("Node-splitting", sys.stderr.isatty()) as report_progress:
        inputs = ReportInputs(
            fitted,
            sensitivity=sensitivity,
            model_label=find_model_label(state, fitted.model),
            monitor=ProgressMonitor(report_progress),
        )
        return build_report(inputs, sections)


def _add_ratio_columns(effects: Result) -> pd.DataFrame:
    """Append the report's ratios to the rows that hold log ratios."""
    ratios = pd.DataFrame(effects.to_ratios())
    is_ratio = ratios[SCALE_COLUMN] != effects[SCALE_COLUMN]
    if not is_ratio.any():
        return effects
    columns = ratios.loc[is_ratio, ["lower", "median", "upper", SCALE_COLUMN]].add_prefix("ratio_")
    return effects.assign(**{name: columns[name] for name in columns.columns})


def _read_state(file: Path, reader_options: dict[str, Any]) -> State:
    if file.suffix.lower() != ".mmtc":
        network = read_table(file, reader_options)
        return State(network, resolve_model(None, network))
    options = {name: value for name, value in reader_options.items() if value}
    state = document.read_state(file)
    network = state.network.with_reference(options.pop("reference", state.network.reference))
    network = network.with_better(options.pop("better", {}))
    if options:
        raise ValueError(f"A .mmtc file is not a table, so it takes no {', '.join(options)}.")
    click.echo(network)
    for notice in network.notices:
        click.echo(notice, err=True)
    return replace(state, network=network)


def _apply_settings(model: Model, settings: dict[str, str], outcomes: tuple[str, ...]) -> Model:
    # `slopes` and `slope_sd` exist only once their covariates do, in whatever order they are given.
    order = {"covariates": 0, "slopes": 1, "selection": 1}
    # A setting for one outcome or pair, in brackets, refines the common one.
    for name in sorted(settings, key=lambda name: ("[" in name, order.get(name, len(order)))):
        text = settings[name]
        if name == "covariates":
            names = next(csv.reader([text], skipinitialspace=True), [])
            model = model.replace(covariates=[each.strip() for each in names])
        elif name.partition(".")[0] == "selection":
            model = model.replace(selection=_parse_selection(model, name, text))
        elif name in CHOICES or name == "flip":
            model = model.replace(**{name: text})
        elif text.lower() in ("true", "false"):
            model = model.replace(**{name: text.lower() == "true"})
        else:
            model = replace_setting(model, name, parse_prior(text), outcomes)
    return model


def _parse_selection(model: Model, name: str, text: str) -> Any:
    """Return the selection model after `selection=VALUE` or `selection.FIELD=VALUE`."""
    value: float | str | None = None if text.lower() == "none" else text
    with suppress(ValueError):
        value = float(text)
    if name == "selection":
        return value
    if model.selection is None:
        raise ValueError(f"--set {name} needs a selection model, such as --set selection=4.")
    setting, field = expand_selection(model.selection), name.partition(".")[2]
    validate_choice("selection setting", field, list(vars(setting)))
    changes: dict[str, Any] = {field: value}
    if field == "table":
        changes[field] = text.replace(",", " ").split()
    elif field in ("always", "outcome"):
        changes[field] = text
    return replace(setting, **changes)
