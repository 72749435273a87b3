"""Repeated simulation: `simulate`, and the tables and charts of its result."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from itertools import count
from numbers import Integral
from pathlib import Path
from typing import Any

import pandas as pd

from mmtc_widgets.analysis.summary import get_name_index
from mmtc_widgets.model import Model
from mmtc_widgets.model.errors import SimulationError
from mmtc_widgets.model.selection.mechanisms import Mechanism
from mmtc_widgets.model.selection.setting import Selection, describe_selection, normalize_selection
from mmtc_widgets.network import MEASURES, Network
from mmtc_widgets.seeds import Seed
from mmtc_widgets.simulation import performance
from mmtc_widgets.simulation.layouts import (
    ESTIMATES_LAYOUT,
    PROBLEMS_LAYOUT,
    SUMMARY_LAYOUT,
    build_ranking_layout,
)
from mmtc_widgets.simulation.performance_chart import DEFAULT_MEASURES, build_performance_chart
from mmtc_widgets.simulation.plan import ENGINE_DESCRIPTIONS, KNOWN, Plan, Run
from mmtc_widgets.simulation.repeats import run_repetitions
from mmtc_widgets.simulation.simulator import Simulator
from mmtc_widgets.tables import SCALE_COLUMN, Call, Column, Provenance, Result, create_result
from mmtc_widgets.tables.formatting import render_result_html
lazy from mmtc_widgets.charts.base import Chart
lazy from mmtc_widgets.inference.progress import show_progress_bar

DEFAULT_MECHANISMS = ("mcar", "mar", "mnar")
DEFAULT_REPEATS = 200
_LOG_SCALE_MEASURES = ("truth", "bias", "bias_se", "width", "width_se", "rmse", "rmse_se")


@dataclass(frozen=True, repr=False)
class Simulation:
    """The finished fits of a simulation study, as returned by `simulate`.

    Parameters
    ----------
    plan : Plan
        The simulator, mechanisms, models, engine and seed.
    repeats : int
        The number of data sets requested for each mechanism.
    runs : tuple of Run
        The fits that have finished.
    """

    plan: Plan
    repeats: int
    runs: tuple[Run, ...] = ()

    def __post_init__(self) -> None:
        if not isinstance(self.repeats, Integral) or self.repeats < 1:
            raise SimulationError(t"`repeats` must be a whole number from 1, not {self.repeats!r}.")

    @property
    def completed_count(self) -> int:
        """The number of data sets fitted, over all mechanisms."""
        return len(self.runs) // len(self.plan.roles)

    @property
    def total_count(self) -> int:
        """The number of data sets requested, over all mechanisms."""
        return self.repeats * len(self.plan.mechanisms)

    def summary(self) -> Result:
        """Return each effect's bias, coverage, interval width and RMSE.

        Each has its Monte Carlo error (`_se`). All but coverage are on the row's log `scale`.
        """
        frame = self._add_scale(performance.summarize_performance(self.plan, self.runs))
        return self._create_result(
            "summary",
            "Performance over simulated data sets",
            frame,
            _describe_inestimable_effects(frame),
            log_only_columns=_LOG_SCALE_MEASURES,
            scales={"coverage": "proportion", "coverage_se": "proportion"},
            chart=build_performance_chart,
            layout=SUMMARY_LAYOUT,
        )

    def chart(self, measures: str | Sequence[str] = DEFAULT_MEASURES) -> Chart:
        """Draw the summary as in Liu's Figure 3.

        Parameters
        ----------
        measures : str or sequence of str
            Any of "bias", "coverage", "width" and "rmse".
        """
        return self.summary().chart(measures=[measures] if isinstance(measures, str) else measures)

    def ranking(self) -> Result:
        """Return the mean probability of each tuple of best treatments, with its error."""
        frame = performance.summarize_joint_ranking(self.plan, self.runs)
        return self._create_result(
            "ranking",
            "Joint ranking",
            frame,
            self._describe_unranked(),
            layout=build_ranking_layout(self.plan.simulator.outcomes),
        )

    def ranking_table(self) -> Result:
        """Return `ranking` as text, laid out as Liu's Table 2."""
        ranking = performance.summarize_joint_ranking(self.plan, self.runs)
        winner_columns = [column for column in ranking.columns if column.startswith("best on ")]
        groups = dict(list(ranking.groupby(["model", "mechanism"], sort=False)))
        first_group = next(iter(groups.values()))
        winners = first_group[winner_columns].map(lambda name: name.removeprefix("Treatment "))
        suffixes = first_group["true"].map({True: " (true)", False: ""})
        columns = {"best": (winners.agg(", ".join, axis=1) + suffixes).tolist()}
        for role in self.plan.roles:
            for label in self.plan.labels:
                group = groups[role, label]
                columns[f"{role} {label}"] = [
                    "–" if pd.isna(p) else f"{p:.3f}" + ("" if pd.isna(se) else f" ± {se:.3f}")
                    for p, se in zip(group["probability"], group["probability_se"], strict=True)
                ]
        notes = [
            f"Rows name the best treatment on {', then on '.join(self.plan.simulator.outcomes)}. "
            "Cells hold its mean posterior probability ± the Monte Carlo error.",
            *self._describe_unranked(),
        ]
        layout = [Column(name) for name in columns]
        return self._create_result(
            "ranking_table", "Joint ranking", pd.DataFrame(columns), notes, layout=layout
        )

    def estimates(self) -> Result:
        """Return every fit's estimate of every effect, with the fit's status."""
        return self._create_result(
            "estimates",
            "Estimates from simulated data sets",
            self._add_scale(performance.tabulate_estimates(self.plan, self.runs)),
            effect_columns=("truth", "lower", "upper"),
            log_only_columns=("mean", "sd"),
            layout=ESTIMATES_LAYOUT,
        )

    def problems(self) -> Result:
        """Return the fits that failed or did not converge, with the cause."""
        frame = performance.tabulate_problems(self.plan, self.runs)
        return self._create_result(
            "problems", "Failed and unconverged fits", frame, layout=PROBLEMS_LAYOUT
        )

    def network(self, repeat: int = 0, mechanism: str | None = None) -> Network:
        """Return the data that one repetition fitted.

        Parameters
        ----------
        repeat : int
            The index of the data set.
        mechanism : str, optional
            A mechanism's label, such as "MAR"; by default the first.
        """
        labels = self.plan.labels
        index = get_name_index(mechanism or labels[0], labels, "mechanism")
        return self.plan.generate_network(repeat, index)

    def drop_incomplete_repeats(self) -> Simulation:
        """Reduce a cancelled study to the leading data sets that every mechanism has finished.

        The result equals that of a call with fewer `repeats`. If no data set is complete, the
        study is returned unchanged.
        """
        run_counts = Counter(run.repeat for run in self.runs)
        expected_count = len(self.plan.mechanisms) * len(self.plan.roles)
        repeats = next(repeat for repeat in count() if run_counts[repeat] < expected_count)
        runs = tuple(run for run in self.runs if run.repeat < repeats)
        return Simulation(self.plan, repeats, runs) if runs else self

    def _add_scale(self, frame: pd.DataFrame) -> pd.DataFrame:
        simulator = self.plan.simulator
        pairs = zip(simulator.outcomes, simulator.measure, strict=True)
        scales = {outcome: MEASURES[measure].linear_name for outcome, measure in pairs}
        return frame.assign(**{SCALE_COLUMN: frame["outcome"].map(scales)})

    def _create_result(
        self,
        method: str,
        title: str,
        frame: pd.DataFrame,
        notes: Iterable[str] = (),
        **options: Any,
    ) -> Result:
        """Attach the study's provenance, status and call to the table that `method` returns."""
        plan, status_counts = self.plan, Counter(run.status for run in self.runs)
        is_partial = self.completed_count < self.total_count
        conditions = {
            Provenance.SIMULATED: True,
            Provenance.HIDDEN: any(mechanism.is_active for mechanism in plan.mechanisms),
            Provenance.APPROXIMATE: plan.engine == "fast",
            Provenance.UNFINISHED: is_partial,
            Provenance.NOT_CONVERGED: status_counts["unconverged"] > 0,
        }
        status_notes = [
            f"{self.completed_count}{f' of {self.total_count}' * is_partial} simulated data sets: "
            f"{status_counts['failed']} fits failed, {status_counts['unconverged']} did not "
            f"converge. {ENGINE_DESCRIPTIONS[plan.engine]}"
        ]
        if plan.selection == KNOWN:
            status_notes.append("The selection model is given the true mechanism.")
        elif plan.selection is not None:
            status_notes.append(
                f"The selection model assumes that {describe_selection(plan.selection)}."
            )
        if failed_run := next((run for run in self.runs if run.status == "failed"), None):
            status_notes.append(f"Failed fits give no estimate. First error: {failed_run.message}")
        return create_result(
            frame,
            title=title,
            call=Call.to_method(self._build_call(), method),
            notes=[*status_notes, *notes],
            provenance=[label for label, applies in conditions.items() if applies],
            **options,
        )

    def _build_call(self) -> Call:
        plan = self.plan
        has_default_multivariate = plan.multivariate == _get_default_model(plan.simulator)
        has_default_univariate = plan.univariate == plan.multivariate.univariate()
        return Call.to_function(
            "simulate",
            plan.simulator,
            list(plan.mechanisms),
            repeats=int(self.repeats),
            seed=plan.seed,
            engine=plan.engine,
            univariate=None if has_default_univariate else plan.univariate,
            multivariate=None if has_default_multivariate else plan.multivariate,
            selection=plan.selection,
        )

    def _describe_unranked(self) -> list[str]:
        unranked_count = sum(not run.winners for run in self.runs)
        note = f"{unranked_count} fits could not rank every treatment and are not included."
        return [note] if unranked_count else []

    def _repr_html_(self) -> str:
        summary = self.summary()
        return render_result_html(summary.chart().with_caption(""), summary.notes)

    def __repr__(self) -> str:
        summary = self.summary()
        columns = [*summary.loc[:, "mechanism":"coverage"].columns, SCALE_COLUMN]
        table = summary[columns].to_string(index=False, float_format="{:.3f}".format)
        return "\n".join([table, *summary.notes])


def simulate(
    simulator: Simulator | None = None,
    mechanisms: Mechanism | str | Iterable[Mechanism | str] = DEFAULT_MECHANISMS,
    *,
    repeats: int = DEFAULT_REPEATS,
    seed: Seed = 1,
    engine: str = "fast",
    univariate: Model | str | None = None,
    multivariate: Model | str | None = None,
    selection: Selection | str | None = None,
    n_jobs: int | None = None,
    checkpoint: str | Path | None = None,
    progress: bool | Callable[[Simulation], None] = True,
    cancelled: Callable[[], bool] = lambda: False,
) -> Simulation:
    """Draw data sets from a known truth, hide results, and fit two or three models to each.

    Parameters
    ----------
    simulator : Simulator, optional
        The population of trials; by default Liu's scenario at correlation 0.5.
    mechanisms : Mechanism, str or iterable of these
        Each hides results from the same complete data sets.
    repeats : int
        The number of data sets.
    seed : int or str
        Determines the results, whatever the number of workers.
    engine : {"fast", "exact"}
        Whether to fit each model's normal approximation, or to sample the model itself.
    univariate : Model or str, optional
        By default `multivariate.univariate()`.
    multivariate : Model or str, optional
        By default `liu-mmtc`, with the simulator's `flip`.
    selection : str, Mechanism, ReportingRatio or float, optional
        Also fit `multivariate` with a selection model, in rows whose `model` is "selection".
        "known" gives it each true mechanism. Any other value is passed to `Model`: "estimated",
        or an assumption that may be wrong.
    n_jobs : int, optional
        The number of joblib workers. None follows `joblib.parallel_config`, as for a Dask cluster.
    checkpoint : str or Path, optional
        A directory that saves finished repetitions for the next call with these settings.
        Without it, an interrupted call resumes only within the same process.
    progress : bool or callable
        Whether to show a progress bar, or a function that receives each partial result.
    cancelled : callable
        Polled after each block of repetitions. If it returns True, the partial result is returned.

    Returns
    -------
    Simulation
        The fits, with methods that summarise them.
    """
    plan = create_plan(simulator, mechanisms, univariate, multivariate, engine, seed, selection)
    return run_simulation(Simulation(plan, repeats), n_jobs, checkpoint, progress, cancelled)


def create_plan(
    simulator: Simulator | None,
    mechanisms: Mechanism | str | Iterable[Mechanism | str],
    univariate: Model | str | None,
    multivariate: Model | str | None,
    engine: str,
    seed: Seed,
    selection: Selection | str | None = None,
) -> Plan:
    """Fill in the defaults of a study's settings, and validate them.

    Parameters
    ----------
    simulator, mechanisms, univariate, multivariate, engine, seed, selection
        As for `simulate`.
    """
    simulator = Simulator.liu() if simulator is None else simulator
    if not isinstance(simulator, Simulator):
        raise SimulationError(
            f"simulate() draws its data from a Simulator, such as Simulator.liu(0.8), "
            f"not from a {type(simulator).__name__}."
        )
    specs = [mechanisms] if isinstance(mechanisms, Mechanism | str) else mechanisms
    multivariate = _resolve_preset(multivariate or _get_default_model(simulator))
    univariate = _resolve_preset(univariate or multivariate.univariate())
    assumed = KNOWN if selection == KNOWN else normalize_selection(selection)
    plan = Plan(
        simulator,
        tuple(map(Mechanism.from_spec, specs)),
        univariate,
        multivariate,
        engine,
        seed,
        assumed,
    )
    plan.validate()
    return plan


def run_simulation(
    study: Simulation,
    n_jobs: int | None,
    checkpoint: str | Path | None,
    progress: bool | Callable[[Simulation], None] = True,
    cancelled: Callable[[], bool] = lambda: False,
) -> Simulation:
    """Run a study's repetitions.

    Parameters
    ----------
    study : Simulation
        A validated plan and a number of repeats, with no runs.
    n_jobs, checkpoint, progress, cancelled
        As for `simulate`.
    """
    blocks = run_repetitions(study.plan, study.repeats, n_jobs=n_jobs, checkpoint=checkpoint)
    with closing(blocks), show_progress_bar("Data sets", progress is True) as report_progress:
        for runs in blocks:
            study = replace(study, runs=(*study.runs, *runs))
            report_progress(study.completed_count, study.total_count)
            if callable(progress):
                progress(study)
            if cancelled():
                break
    return study


def _get_default_model(simulator: Simulator) -> Model:
    return Model.preset("liu-mmtc").replace(flip=simulator.flip)


def _resolve_preset(model: Model | str) -> Model:
    return model if isinstance(model, Model) else Model.preset(model)


def _describe_inestimable_effects(summary: pd.DataFrame) -> list[str]:
    groups = summary.groupby(["mechanism", "outcome"], sort=False)[["not_estimable", "repeats"]]
    return [
        f"{mechanism}: an effect on {outcome} was not estimable in up to {inestimable_count} of "
        f"{repeats} data sets. Its measures are over the others."
        for (mechanism, outcome), inestimable_count, repeats in groups.max().itertuples()
        if inestimable_count
    ]
