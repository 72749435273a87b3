"""The league table."""

from typing import override

from mmtc_widgets.analysis.effects.league_table import build_league_table
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.tables import Result
from mmtc_widgets.widgets.name_options import list_outcome_options
from mmtc_widgets.widgets.result_panel import ResultPanel, select_outcome
from mmtc_widgets.widgets.ui import Ui

_MAX_STREAMED_TREATMENT_COUNT = 15


class League(ResultPanel):
    """Every treatment against every other, on one outcome or on one in each triangle."""

    identifier = "League"
    follows_covariates = True
    reserved_height = 30

    @override
    def compute_result(self, ui: Ui, live: SessionSnapshot) -> Result:
        network, outcome, upper_outcome = live.posterior.network, select_outcome(ui, live), None
        # A larger table follows only the fit's status, which leaves the CPU to the sampler.
        self.streams = live.finished or len(network.treatments) <= _MAX_STREAMED_TREATMENT_COUNT
        if len(network.outcomes) > 1:
            options = {"": "Same outcome"} | list_outcome_options(network, excluded=outcome)
            help = "A second outcome, for the cells above the diagonal."
            upper_outcome = ui.select("upper.outcome", "Upper triangle", options, help=help) or None
        return build_league_table(live.posterior, outcome, upper_outcome=upper_outcome)
