"""Panels on each study's fit and influence, and on the comparison of models."""

from typing import override

from mmtc_widgets.analysis.model_fit.deviance import find_incomparability_reason
from mmtc_widgets.analysis.model_fit.deviance_table import build_dic_table
from mmtc_widgets.analysis.model_fit.leave_one_out import run_leave_one_out
from mmtc_widgets.analysis.model_fit.leave_one_out_table import (
    build_influence_table,
    build_score_table,
)
from mmtc_widgets.analysis.refits import ProgressMonitor
from mmtc_widgets.results import Fit
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.tables import Result
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.panels.check_panel import CheckPanel, select_effect
from mmtc_widgets.widgets.result_panel import render_table_toggle
from mmtc_widgets.widgets.ui import Ui
lazy from mmtc_widgets.inference.posterior import Posterior

_HETEROGENEITY_LABELS = {
    "none": "Fixed effect",
    "independent": "Independent heterogeneity",
    "homogeneous": "Correlated heterogeneity",
}
_CONTROL_ROW_HEIGHT = 40  # pixels


class ModelFit(CheckPanel):
    """Each study's residual deviance with pD and DIC, or Liu's CPO."""

    identifier = "ModelFit"

    @override
    def compute_result(self, ui: Ui, live: SessionSnapshot) -> Result:
        views = {"deviance": "Residual deviance", "cpo": "Liu's CPO"}
        text = (
            "Deviance is the distance between a study's data and the fitted values. "
            "CPO is how likely the study's data are, given the other studies."
        )
        view = ui.select("view", "Show", views, help=text, style="buttons")
        return self.get_result(live, Fit.cpo if view == "cpo" else Fit.deviance)


class LeaveOneOut(Panel):
    """Each study left out in turn: how well it is predicted, and how far it moves an effect."""

    identifier = "LeaveOneOut"
    streams = False

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        posterior = live.posterior
        with ui.row():
            views = {"influence": "Influence", "scores": "Surprise"}
            text = (
                "Influence is how far an effect moves without a study. "
                "Surprise is how far the study lies from what the others predict."
            )
            view = ui.select("view", "Show", views, help=text, style="buttons")
            as_table = render_table_toggle(ui)
        with ui.row():
            effect = select_effect(ui, live) if view == "influence" else None
        analysis = ui.job(
            "run",
            "Leave each study out",
            lambda job: run_leave_one_out(
                posterior, ProgressMonitor(job.report_progress, job.is_cancelled)
            ),
            help="One run serves every effect.",
        )
        if analysis is None:
            return
        if effect is None:
            result, control_rows = build_score_table(analysis), 1
        else:
            result = build_influence_table(analysis.posterior, lambda: analysis, **effect._asdict())
            control_rows = 2
        ui.result(result, as_table=as_table, reserved_height=control_rows * _CONTROL_ROW_HEIGHT)


class ModelComparison(Panel):
    """The model on screen against pinned scenarios and other kinds of heterogeneity, by DIC."""

    identifier = "ModelComparison"
    streams = False
    _cached: tuple[dict[str, Posterior], Result] | None = None

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        labels = dict(_HETEROGENEITY_LABELS)
        labels.pop(live.model.heterogeneity, None)
        if len(live.network.outcomes) == 1:  # the two kinds of random effects are then equal
            labels.pop("homogeneous", None)
            if live.model.heterogeneity == "homogeneous":
                del labels["independent"]
        text = "The same model with this kind of heterogeneity. Pinned scenarios are compared too."
        kinds = ui.choices("kinds", "Compare with", labels, help=text)
        runs = [(pin.name, pin.progress) for pin in live.pinned_fits]
        runs += [
            (
                labels[kind],
                ui.fitting(live.observed_network, live.model.replace(heterogeneity=kind)),
            )
            for kind in kinds
        ]
        if not runs:
            ui.text("Tick a model above, or pin this one and then change it.", muted=True)
            return
        if not (live.finished and live.current and all(r.finished or r.error for _, r in runs)):
            ui.text("Fitting the models…", muted=True)
            return
        posteriors = {"On screen": live.posterior}
        for name, run in runs:
            if run.posterior is None:
                ui.note(f"{name} could not be fitted, so it is not compared.", "warning")
                continue
            reasons = (find_incomparability_reason(p, run.posterior) for p in posteriors.values())
            if reason := next(filter(None, reasons), None):
                ui.note(f"DIC cannot compare {name} with the others: {reason}.", "warning")
            else:
                posteriors[f"{name} (2)" if name in posteriors else name] = run.posterior
        if len(posteriors) > 1:
            if self._cached is None or self._cached[0] != posteriors:
                self._cached = posteriors, build_dic_table(posteriors)
            ui.result(self._cached[1], with_table=True)
