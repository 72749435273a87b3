"""`mmtc simulate`."""

from collections.abc import Callable
from contextlib import ExitStack
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import click
lazy import joblib
lazy from distributed import Client

lazy from mmtc_widgets.model.selection.mechanisms import Mechanism
lazy from mmtc_widgets.simulation.simulator import Simulator
lazy from mmtc_widgets.simulation.study import Simulation, create_plan, run_simulation
lazy from mmtc_widgets.tables.export import format_csv
lazy from mmtc_widgets.tables.files import prepare_output_directory, replace_files

_FILE_RENDERERS: dict[str, Callable[[Any], str]] = {
    "summary.csv": lambda study: format_csv(study.summary()),
    "ranking.csv": lambda study: format_csv(study.ranking()),
    "estimates.csv": lambda study: format_csv(study.estimates()),
    "problems.csv": lambda study: format_csv(study.problems()),
    "performance.svg": lambda study: study.chart().to_svg(),
}


@click.command(context_settings={"show_default": True})
@click.option(
    "--mechanism",
    "mechanisms",
    multiple=True,
    default=("mcar", "mar", "mnar"),
    help="none, mcar, mar, mnar or direction. Repeat the option for several.",
)
@click.option("--correlation", default=0.5, help="Of the two outcomes, within and between studies.")
@click.option("--share", default=0.3, help="The share of outcome 2's results that is hidden.")
@click.option("--table", help="Reporting probabilities, row by row: 0.95,0.8,0.6,0.4 for mar.")
@click.option("--studies", default=50, help="Studies in each data set.")
@click.option(
    "--measure",
    default="log_odds",
    help="log_odds, log_rate (events in person-time) or log_hazard (events by a follow-up time).",
)
@click.option(
    "--time", default=1.0, help="Each participant's follow-up, for the last two measures."
)
@click.option("--repeats", default=200, help="Data sets for each mechanism.")
@click.option("--seed", default="1", help="A number or a name.")
@click.option(
    "--engine",
    type=click.Choice(["fast", "exact"], case_sensitive=False),
    default="fast",
    help="The normal approximation, or the models themselves.",
)
@click.option(
    "--selection",
    type=click.Choice(["known", "estimated"], case_sensitive=False),
    help="Also fit a selection model, given the true mechanism or estimating one.",
)
@click.option("--jobs", type=int, help="Worker processes; -1 for one per core.  [default: 1]")
@click.option("--scheduler", metavar="ADDRESS", help="Run on the Dask cluster at this address.")
@click.option(
    "--out",
    "output_directory",
    type=click.Path(file_okay=False, path_type=Path),
    required=True,
    help="The directory for the results. The same command resumes from it.",
)
def simulate(
    mechanisms: tuple[str, ...],
    correlation: float,
    share: float,
    table: str | None,
    studies: int,
    measure: str,
    time: float,
    repeats: int,
    seed: str,
    engine: str,
    selection: str | None,
    jobs: int | None,
    scheduler: str | None,
    output_directory: Path,
) -> None:
    """Repeat Liu's simulation of selective reporting.

    Writes summary.csv, ranking.csv, estimates.csv, problems.csv and performance.svg. If one
    cannot be written, none is replaced.
    """
    simulator = Simulator.liu(correlation, studies=studies, measure=measure, time=time)
    cells = None if table is None else table.replace(",", " ").split()
    configured = [Mechanism(kind).replace(share=share, table=cells) for kind in mechanisms]
    study = Simulation(
        create_plan(simulator, configured, None, None, engine, seed, selection), repeats
    )
    if scheduler and find_spec("distributed") is None:
        raise click.ClickException("--scheduler needs: pip install distributed")
    prepare_output_directory(output_directory, _FILE_RENDERERS)
    with ExitStack() as stack:
        if scheduler:
            stack.enter_context(Client(scheduler))  # type: ignore[no-untyped-call]
            stack.enter_context(joblib.parallel_config(backend="dask"))
        try:
            study = run_simulation(study, jobs, output_directory / "runs")
        except KeyboardInterrupt:
            click.echo("Finished repetitions are saved. The same command resumes.", err=True)
            raise
    contents = {name: render(study) for name, render in _FILE_RENDERERS.items()}
    replace_files(output_directory, contents)
    click.echo(f"{study}\nResults are in {output_directory}.")
