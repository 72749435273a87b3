"""Borrowing of strength between outcomes, and the predictions of unreported results."""

from functools import partial
from typing import Any, override

from mmtc_widgets import inference
from mmtc_widgets.analysis.borrowing.borrowing_table import (
    build_borrowing_table,
    build_unreported_table,
)
from mmtc_widgets.analysis.borrowing.interval_widths import validate_joint_model
from mmtc_widgets.model import Model
from mmtc_widgets.network import Network
from mmtc_widgets.session import Job, SessionSnapshot
from mmtc_widgets.tables import Result
from mmtc_widgets.widgets.outcome_choice import select_outcome_or_all
from mmtc_widgets.widgets.result_panel import ResultPanel, select_comparator, select_outcome
from mmtc_widgets.widgets.ui import Ui
lazy from mmtc_widgets.inference import Posterior

_PRECISE_ESS = 4000  # ten times the default, for a third of its Monte Carlo error


class Borrowing(ResultPanel):
    """The joint model beside one that fits each outcome alone."""

    identifier = "Borrowing"
    follows_covariates = True
    streams = False
    reserved_height = 68

    _shows_widths = False

    @override
    def compute_result(self, ui: Ui, live: SessionSnapshot) -> Result | None:
        network = live.posterior.network
        validate_joint_model(network, live.posterior.model)
        outcome = select_outcome_or_all(ui, self.session, live)
        comparator = select_comparator(ui, live)
        self._shows_widths = ui.toggle(
            "widths",
            "Change in width",
            help="How much narrower or wider each interval is when outcomes are fitted together.",
        )
        # A preview's own model is the approximation, not the selected model.
        model = live.model if live.current else live.posterior.model
        precise_fits = ui.job(
            "longer",
            "Measure precisely",
            partial(_sample_both_models, network, model, live.state.seed),
            help="Run both models ten times longer, so that changes of a few percent show.",
        )
        joint, univariate = precise_fits or (live.posterior, ui.fit(network, model.univariate()))
        if univariate is None:
            ui.text("Fitting each outcome alone…", muted=True)
            return None
        joint = joint.at_covariates(live.posterior.chosen_covariates if precise_fits else None)
        result = build_borrowing_table(joint, comparator, univariate=univariate)
        return result if outcome is None else result.select_rows(outcome=outcome)

    @override
    def get_chart_options(self, live: SessionSnapshot) -> dict[str, Any]:
        return {"widths": self._shows_widths}


def _sample_both_models(
    network: Network, model: Model, seed: int, job: Job
) -> tuple[Posterior, Posterior] | None:
    """Return long fits of the joint and the univariate model, or None if `job` is cancelled."""
    finished: list[Posterior] = []
    for each in (model, model.univariate()):
        for posterior in inference.stream_posteriors(
            network, each, seed=seed, ess=_PRECISE_ESS, cancelled=job.is_cancelled
        ):
            ess = int(min(posterior.diagnostics.ess, _PRECISE_ESS))
            job.report_progress(_PRECISE_ESS * len(finished) + ess, 2 * _PRECISE_ESS)
            if posterior.diagnostics.finished:
                finished.append(posterior)
    return (finished[0], finished[1]) if len(finished) == 2 else None


class Unreported(ResultPanel):
    """The model's prediction for each result that a study did not report."""

    identifier = "Unreported"
    streams = False

    @override
    def compute_result(self, ui: Ui, live: SessionSnapshot) -> Result:
        return build_unreported_table(live.posterior, select_outcome(ui, live))
