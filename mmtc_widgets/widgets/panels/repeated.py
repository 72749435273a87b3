"""Liu's simulation study, run from a panel."""

from functools import partial
from typing import Any, override

from mmtc_widgets.model.selection.mechanisms import Mechanism
from mmtc_widgets.model.selection.rules import RULES
from mmtc_widgets.model.selection.setting import ESTIMATED
from mmtc_widgets.network import MEASURES, Network
from mmtc_widgets.simulation.plan import ENGINE_DESCRIPTIONS, KNOWN
from mmtc_widgets.simulation.simulator import Simulator
from mmtc_widgets.simulation.simulator_settings import COUNT_MEASURES
from mmtc_widgets.simulation.study import DEFAULT_MECHANISMS, DEFAULT_REPEATS, Simulation, simulate
from mmtc_widgets.widgets.frame import Size
from mmtc_widgets.widgets.panel import Panel
lazy from mmtc_widgets.session import Job, Session, SessionSnapshot
lazy from mmtc_widgets.widgets.ui import Ui

_PAIRED_VIEWS: dict[str, tuple[str, ...]] = {
    "Bias, coverage": ("bias", "coverage"),
    "Width, RMSE": ("width", "rmse"),
}
_SINGLE_VIEWS: dict[str, tuple[str, ...]] = {
    "Bias": ("bias",),
    "Coverage": ("coverage",),
    "Width": ("width",),
    "RMSE": ("rmse",),
}
_SELECTION_LABELS = {"": "none", KNOWN: "true mechanism", ESTIMATED: "estimated"}
_MIN_WIDE_TABLE_WIDTH = 640  # Liu's Table 2 has a column for each model and mechanism
_MIN_PAIRED_VIEW_HEIGHT = 540
_SETTINGS_HEIGHT = 100
_DEFAULT_SETTINGS: dict[str, Any] = {
    "mechanisms": list(DEFAULT_MECHANISMS),
    "repeats": DEFAULT_REPEATS,
    "studies": 50,
    "sd": 1.0,
    "measure": "log_odds",
    "time": 1.0,
    "seed": "1",
    "engine": "fast",
}


class RepeatedSimulation(Panel):
    """Bias, coverage and ranking over many simulated data sets, updated as they are fitted.

    Parameters
    ----------
    source : Session or Panel, optional
        Supplies the share hidden and the reporting probabilities, if they were set there. Its
        network is not used.
    simulator : Simulator, optional
        The population of trials; by default Liu's scenario, with controls for its settings.
    """

    identifier = "RepeatedSimulation"
    needs_fit = False
    streams = False
    has_toolbar = True  # it has its own progress bar, and no live fit to report on
    size = Size(860, 560)

    def __init__(
        self, source: Session | Panel | None = None, *, simulator: Simulator | None = None
    ) -> None:
        super().__init__(Network() if source is None else source)
        self._simulator = simulator

    @property
    def result(self) -> Simulation | None:
        """The fits finished so far under the current settings."""
        job = self.jobs.get("run")
        if job is None or job.result is None:
            return None
        study: Simulation = job.result
        # A cancelled study is trimmed, so that the exported script reproduces it.
        return study if job.running else study.drop_incomplete_repeats()

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        self._render_results(ui, self._render_settings(ui, live))
        if self.widgets:  # inside the Explorer, the help line belongs to the Explorer
            with ui.box("helpline"):
                pass

    def _render_results(self, ui: Ui, settings: dict[str, Any]) -> None:
        with ui.row():
            ui.job(
                "run",
                "Simulate",
                partial(_run_simulation, settings),
                help=f"Fit the models to each data set. {ENGINE_DESCRIPTIONS[settings['engine']]}",
                inputs=tuple(settings.values()),
                follows_fit=False,
            )
            if (study := self.result) is None:
                return
            is_tall = ui.height >= _MIN_PAIRED_VIEW_HEIGHT
            chart_views = _PAIRED_VIEWS if is_tall else _SINGLE_VIEWS
            views = [*chart_views, "Joint ranking", "Table"]
            view = ui.select("view", "Show", views, help="What to show.", style="buttons")
        if view == "Joint ranking":
            ui.result(
                study.ranking_table() if ui.width >= _MIN_WIDE_TABLE_WIDTH else study.ranking()
            )
        elif view == "Table":
            ui.result(study.summary(), as_table=True)
        else:
            ui.result(study.summary(), reserved_height=_SETTINGS_HEIGHT, measures=chart_views[view])

    def _render_settings(self, ui: Ui, live: SessionSnapshot) -> dict[str, Any]:
        edited = live.state.mechanism or Mechanism()
        with ui.row():
            correlation = 0.0
            if self._simulator is None:
                correlation = ui.slider(
                    "correlation",
                    "Correlation",
                    -0.9,
                    0.9,
                    0.8,
                    step=0.1,
                    help="Of the two outcomes, within and between studies. Liu uses 0.5 and 0.8.",
                )
            share = self._select_share(ui, edited)
            selection = ui.select(
                "selection",
                "Selection model",
                _SELECTION_LABELS,
                help="Also model which results get reported. It takes several times as long.",
            )
        # Folded controls keep their values, which are read from the view in either case.
        if ui.fold("more", "Mechanisms, size, seed and engine"):
            with ui.box("settings"):
                self._render_advanced_settings(ui)
        values = {
            key: live.state.view.get(f"{self.identifier}.{key}", value)
            for key, value in _DEFAULT_SETTINGS.items()
        }
        for key in ("repeats", "studies"):
            if values[key] % 1 == 0:
                values[key] = int(values[key])
        uses_edited_table = edited.table is not None and edited.kind in values["mechanisms"]
        if uses_edited_table:
            ui.text(f"{edited.rule.label} uses your reporting probabilities.", muted=True)
        mechanisms = tuple(
            Mechanism(kind, None if edited.share is None else share, edited.table)
            if uses_edited_table and kind == edited.kind
            else Mechanism(kind, share)
            for kind in RULES
            if kind in values["mechanisms"]
        )
        simulator = self._simulator or Simulator.liu(
            round(correlation, 6),
            **{key: values[key] for key in ("studies", "sd", "measure", "time")},
        )
        run_settings = {key: values[key] for key in ("repeats", "seed", "engine")}
        return {
            "simulator": simulator,
            "mechanisms": mechanisms,
            "selection": selection or None,
            **run_settings,
        }

    def _select_share(self, ui: Ui, mechanism: Mechanism) -> float:
        """Return the fraction to hide. While `Hiding` has a slider for it, that is the only one."""
        if mechanism.kind != "none" and mechanism.share is not None:
            ui.text(f"{100 * mechanism.share:.3g}% hidden, as set under Missingness.", muted=True)
            return mechanism.share
        help = "The share of results hidden."
        return ui.slider("share", "Hidden, %", 0, 100, 30, step=2, help=help) / 100

    def _render_advanced_settings(self, ui: Ui) -> None:
        with ui.row():
            ui.choices(
                "mechanisms",
                "Mechanisms",
                {kind: rule.label for kind, rule in RULES.items()},
                _DEFAULT_SETTINGS["mechanisms"],
                help="Each hides results from the same data sets.",
            )
        with ui.row():
            ui.number(
                "repeats", "Data sets", _DEFAULT_SETTINGS["repeats"], help="For each mechanism."
            )
            if self._simulator is None:
                ui.number(
                    "studies", "Studies", _DEFAULT_SETTINGS["studies"], help="In each data set."
                )
                ui.number(
                    "sd",
                    "Heterogeneity",
                    _DEFAULT_SETTINGS["sd"],
                    help="The true between-study SD.",
                )
                self._render_measure_controls(ui)
            ui.entry("seed", "Seed", _DEFAULT_SETTINGS["seed"], help="A number, or your name.")
            ui.select(
                "engine",
                "Engine",
                {"fast": "fast: normal approximation", "exact": "exact: slow"},
                _DEFAULT_SETTINGS["engine"],
                help="The exact models take seconds for each data set.",
            )

    def _render_measure_controls(self, ui: Ui) -> None:
        measure = ui.select(
            "measure",
            "Measure",
            {measure: MEASURES[measure].name for measure in COUNT_MEASURES},
            _DEFAULT_SETTINGS["measure"],
            help="Odds ratio: events among participants. Rate ratio: events in person-time. "
            "Hazard ratio: events by a follow-up time.",
        )
        if not {"exposure", "time"}.isdisjoint(MEASURES[measure].fields):
            ui.number(
                "time",
                "Follow-up",
                _DEFAULT_SETTINGS["time"],
                help="Each participant's time in the trial. The true risks are per unit of time.",
            )


def _run_simulation(settings: dict[str, Any], job: Job) -> Simulation:
    def publish_progress(study: Simulation) -> None:
        job.report_progress(study.completed_count, study.total_count)
        job.publish_result(study)

    return simulate(**settings, progress=publish_progress, cancelled=job.is_cancelled)
