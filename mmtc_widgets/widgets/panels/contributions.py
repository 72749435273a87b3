"""Where an estimate comes from."""

from typing import override

from mmtc_widgets.analysis.contributions.contributions import BUILT_IN_GROUPINGS
from mmtc_widgets.analysis.contributions.contributions_table import (
    build_contribution_matrix_table,
    build_contributions_table,
)
from mmtc_widgets.network.messages import Message
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.tables import Result
from mmtc_widgets.widgets.estimate_selection import (
    Estimate,
    get_selected_estimate,
    list_estimates,
    set_selected_estimate,
)
from mmtc_widgets.widgets.result_panel import ResultPanel, select_comparator, select_outcome
from mmtc_widgets.widgets.ui import Ui

_VIEWS = {"estimate": "One estimate", "matrix": "Matrix"}
_GROUPING_HELP = (
    "Add up the shares by study, by direct comparison, or by a study column such as risk of bias."
)


class Contributions(ResultPanel):
    """The share of each study, comparison or group of studies in one estimate, or in all."""

    identifier = "Contributions"
    reserved_height = 30
    follows_covariates = True

    @override
    def compute_result(self, ui: Ui, live: SessionSnapshot) -> Result:
        posterior = live.posterior
        groupings = list(dict.fromkeys([*BUILT_IN_GROUPINGS, *posterior.network.study_columns]))
        help = "One estimate's shares, or a matrix with a row for each estimate."
        if ui.select("view", "Show", _VIEWS, help=help, style="buttons") == "matrix":
            outcome = select_outcome(ui, live)
            by = ui.select("matrix_by", "By", groupings, "comparison", help=_GROUPING_HELP)
            help = "A row for every pair of treatments, not only for those against one comparator."
            has_all_pairs = ui.toggle("all_pairs", "All pairs", help=help)
            against = None if has_all_pairs else select_comparator(ui, live)
            return build_contribution_matrix_table(posterior, outcome, against, by=by)
        comparator = select_comparator(ui, live)
        labels = list_estimates(posterior, comparator)
        if not labels:
            raise ValueError(
                Message(t"No effect against {comparator:treatment} is estimable and bounded.")
            )
        treatment, outcome = self._select_estimate(ui, live, list(labels))
        by = ui.select("by", "By", groupings, help=_GROUPING_HELP)
        return build_contributions_table(posterior, treatment, outcome, comparator, by=by)

    def _select_estimate(
        self, ui: Ui, live: SessionSnapshot, estimates: list[Estimate]
    ) -> Estimate:
        """Draw the menus of the estimate that the graph and the grid also highlight."""

        def find_estimate(treatment: str, outcome: str) -> Estimate:
            """Return that estimate, or else the first on its outcome, or else the first of all."""
            return min(estimates, key=lambda each: (each[1] != outcome, each[0] != treatment))

        def set_estimate(treatment: str, outcome: str) -> None:
            set_selected_estimate(self.session, find_estimate(treatment, outcome))

        labels = live.posterior.network.labels
        selected = get_selected_estimate(live) or ("", live.state.get_setting("outcome", ""))
        treatment, outcome = find_estimate(*selected)
        help = "The estimate to divide. Choosing one also highlights it in the graph and grid."
        outcomes = {name: labels.format_outcome(name) for _, name in estimates}
        if len(outcomes) > 1:
            ui.select(
                "outcome",
                "Outcome",
                outcomes,
                outcome,
                help=help,
                on_change=lambda name: set_estimate(treatment, name),
            )
        treatments = {
            name: labels.format_treatment(name) for name, each in estimates if each == outcome
        }
        ui.select(
            "treatment",
            "Treatment",
            treatments,
            treatment,
            help=help,
            on_change=lambda name: set_estimate(name, outcome),
        )
        return treatment, outcome
