"""Absolute risks, and benefit against harm."""

from typing import Any, override

from mmtc_widgets.analysis.decision.benefit_harm_table import build_benefit_harm_table
from mmtc_widgets.analysis.decision.risks_table import build_risks_table
from mmtc_widgets.network.messages import Message
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.tables import Result
from mmtc_widgets.widgets.baseline_controls import select_baselines
from mmtc_widgets.widgets.name_options import list_outcome_options, list_treatment_options
from mmtc_widgets.widgets.outcome_choice import select_outcome_or_all
from mmtc_widgets.widgets.result_panel import ResultPanel, select_comparator
from mmtc_widgets.widgets.ui import Ui

_RISK_VIEWS = {
    "risk": "Risk",
    "difference": "Risk difference",
    "risk_ratio": "Risk ratio",
    "nnt": "Number needed to treat",
}


class Risks(ResultPanel):
    """The effects as absolute risks, from a baseline that is modelled or given."""

    identifier = "Risks"
    follows_covariates = True
    reserved_height = 50

    _view = "risk"

    @override
    def compute_result(self, ui: Ui, live: SessionSnapshot) -> Result:
        posterior, outcome = live.posterior, select_outcome_or_all(ui, self.session, live)
        comparator = select_comparator(ui, live)
        self._view = ui.select(
            "view",
            "Show",
            _RISK_VIEWS,
            help="The number needed to treat is 1 over the risk difference: how many people must "
            "switch from the comparator for one more, or one fewer, to have the outcome.",
        )
        baseline, time = select_baselines(ui, posterior, comparator)
        result = build_risks_table(posterior, baseline, comparator, time=time)
        if outcome in set(result["outcome"]):
            return result.select_rows(outcome=outcome)
        if outcome is not None:
            ui.text(Message(t"{outcome:outcome} has no absolute risks, so the others are shown."))
        return result

    @override
    def get_chart_options(self, live: SessionSnapshot) -> dict[str, Any]:
        return {"show": self._view}


class BenefitHarm(ResultPanel):
    """The joint posterior of the effects on two outcomes."""

    identifier = "BenefitHarm"
    follows_covariates = True
    reserved_height = 60
    needs_directions = True

    _focus: str | None = None

    @override
    def compute_result(self, ui: Ui, live: SessionSnapshot) -> Result:
        network = live.posterior.network
        if len(network.outcomes) < 2:
            raise ValueError("Benefit against harm needs two outcomes.")
        first = ui.select(
            "first", "Across", list_outcome_options(network), help="The horizontal outcome."
        )
        others = list_outcome_options(network, excluded=first)
        opposed = (name for name in others if network.better[name] != network.better[first])
        second = ui.select(
            "second", "Up", others, next(opposed, None), help="The vertical outcome."
        )
        comparator = select_comparator(ui, live)
        result = build_benefit_harm_table(live.posterior, first, second, comparator, scale="ratio")
        treatments = list_treatment_options(network, result["treatment"])
        help = "The treatment whose posterior draws are shown as a cloud."
        self._focus = ui.select("focus", "Cloud", treatments, help=help) if treatments else None
        return result

    @override
    def get_chart_options(self, live: SessionSnapshot) -> dict[str, Any]:
        return {"focus": self._focus}
