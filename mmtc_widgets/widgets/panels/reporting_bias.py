"""Panels on what went unreported, on signs that this was selective, and on its consequences."""

from typing import override

from mmtc_widgets.analysis.arguments import require_results
from mmtc_widgets.analysis.reporting_bias.funnel import compute_funnel_points
from mmtc_widgets.analysis.reporting_bias.funnel_chart import FunnelKind
from mmtc_widgets.analysis.reporting_bias.funnel_table import funnel
from mmtc_widgets.analysis.reporting_bias.patterns_table import patterns
from mmtc_widgets.analysis.reporting_bias.tipping_chart import choose_max_shift
from mmtc_widgets.network.messages import Message
from mmtc_widgets.results import Fit
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.tables import Result
from mmtc_widgets.widgets.name_options import list_outcome_options
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.panels.check_panel import CheckPanel, select_effect
from mmtc_widgets.widgets.result_panel import ResultPanel, render_table_toggle
from mmtc_widgets.widgets.ui import Ui

_FUNNEL_LABELS: dict[FunnelKind, str] = {
    "pairwise": "Pairwise",
    "contour": "Contours",
    "adjusted": "Adjusted",
}
_SHIFT_STEP_COUNT = 100
_CONTROL_ROW_HEIGHT = 40  # pixels


class Patterns(ResultPanel):
    """Which outcomes the studies report: Table 1 of Liu et al."""

    identifier = "Patterns"
    needs_fit = False
    streams = False

    @override
    def compute_result(self, ui: Ui, live: SessionSnapshot) -> Result:
        return patterns(live.observed_network)


class Funnel(Panel):
    """Funnel plots, with both forms of Egger's test."""

    identifier = "Funnel"
    needs_fit = False
    streams = False

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        network = live.observed_network
        require_results(network)
        with ui.row():
            text = (
                "Without bias, studies scatter evenly inside the funnel. Contours show whether the "
                "gaps lie where results are not significant. Adjusted joins many comparisons."
            )
            kind = ui.select("kind", "Plot", _FUNNEL_LABELS, help=text, style="buttons")
            as_table = render_table_toggle(ui)
        with ui.row():
            outcomes = list_outcome_options(network)
            outcome = ui.select("/outcome", "Outcome", outcomes, help="The outcome shown.")
            counts = compute_funnel_points(network, outcome).value_counts(
                ["treatment", "comparator"]
            )
            if counts.empty:
                raise ValueError(Message(t"No study gives an estimate on {outcome:outcome}."))
            if kind == "adjusted":
                text = "Head-to-head comparisons have no obvious direction, so Liu leaves them out."
                includes_all = ui.toggle("everything", "Head-to-head too", help=text)
                pair = (None, None if includes_all else network.reference)
            else:
                pairs = {" v ".join(each): each for each in counts.index}
                labels = {
                    name: f"{network.labels.format_comparison(*each)} ({counts[each]})"
                    for name, each in pairs.items()
                }
                text = "The two treatments, with their number of studies."
                pair = pairs[ui.select("pair", "Comparison", labels, help=text)]
        result = funnel(network, outcome, *pair, kind=kind)
        ui.result(result, as_table=as_table, reserved_height=_CONTROL_ROW_HEIGHT)


class TippingPoint(CheckPanel):
    """How much worse the unreported results must be to change a conclusion."""

    identifier = "TippingPoint"
    follows_covariates = True
    needs_directions = True
    reserved_height = 70

    @override
    def compute_result(self, ui: Ui, live: SessionSnapshot) -> Result:
        effect = select_effect(ui, live)._asdict()
        point = self.get_result(live, Fit.tipping_point, **effect)
        max_shift = choose_max_shift(point, live.posterior.network)
        text = (
            "The fit predicts what each study would have found on an outcome that it did not "
            "report. Suppose that this treatment did worse there, by this much."
        )
        step = max_shift / _SHIFT_STEP_COUNT
        shift = ui.slider("shift", "Worse by", 0, max_shift, 0, step=step, help=text)
        return self.get_fit(live).tipping_point(**effect, shift=shift)
