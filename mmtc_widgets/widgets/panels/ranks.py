"""Ranks: by outcome, jointly, and by adjustable weights."""

from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any, NamedTuple, override

from mmtc_widgets.analysis.ranking.ranks_table import (
    build_joint_ranks_table,
    build_rank_probabilities_table,
    build_ranks_table,
    build_weighted_ranks_table,
)
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.tables import Result
from mmtc_widgets.widgets.name_options import list_outcome_options, list_treatment_options
from mmtc_widgets.widgets.outcome_choice import select_outcome_or_all
from mmtc_widgets.widgets.result_panel import ResultPanel
from mmtc_widgets.widgets.row_order import RowOrder, select_sort, sort_rows
from mmtc_widgets.widgets.ui import Ui


class _RankView(NamedTuple):
    build_table: Callable[..., Result]
    chart_options: Mapping[str, Any]
    sort_column: str  # whose total for a treatment is highest for the best


_VIEWS = {
    "SUCRA": _RankView(build_ranks_table, {}, "sucra"),
    "Probability best": _RankView(build_ranks_table, {"show": "p_best"}, "p_best"),
    "Rankograms": _RankView(build_rank_probabilities_table, {}, "cumulative"),
    "Cumulative": _RankView(build_rank_probabilities_table, {"cumulative": True}, "cumulative"),
}
# The outcomes left out are stored, so that another network starts with all of its outcomes.
_EXCLUDED_OUTCOMES_KEY = "JointRanks.without"
_FOLD_HEIGHT, _OUTCOME_ROW_HEIGHT = 30, 32


class Ranks(ResultPanel):
    """How each treatment ranks on each outcome."""

    identifier = "Ranks"
    follows_covariates = True
    reserved_height = _FOLD_HEIGHT + _OUTCOME_ROW_HEIGHT
    needs_directions = True

    _view = _VIEWS["SUCRA"]

    @cached_property
    def _row_order(self) -> RowOrder:
        return RowOrder()

    @override
    def compute_result(self, ui: Ui, live: SessionSnapshot) -> Result:
        outcome = select_outcome_or_all(ui, self.session, live)
        help = (
            "SUCRA is the share of the other treatments that this one beats, on average. "
            "A rankogram gives the chance of each rank."
        )
        self._view = _VIEWS[ui.select("view", "Show", list(_VIEWS), help=help, style="buttons")]
        column, network = self._view.sort_column, live.posterior.network
        sort = select_sort(ui, "the chance of being best" if column == "p_best" else "SUCRA")
        result = self._view.build_table(live.posterior, outcome)
        if sort == "network" or result.empty:
            return result

        def sort_treatments() -> list[str]:
            if sort == "name":
                labels = list_treatment_options(network)
                return sorted(labels, key=lambda name: labels[name].casefold())
            rows = result[result["outcome"] == result["outcome"].iloc[0]]
            totals = rows[column].groupby(rows["treatment"], sort=False).sum()
            return list(totals.sort_values(ascending=False, kind="stable").index)

        key = (network.name, outcome, column, sort)
        return sort_rows(result, self._row_order.get_treatments(live, key, sort_treatments))

    @override
    def get_chart_options(self, live: SessionSnapshot) -> dict[str, Any]:
        return dict(self._view.chart_options)


class JointRanks(ResultPanel):
    """Which treatments are best on several outcomes at once."""

    identifier = "JointRanks"
    follows_covariates = True
    reserved_height = _FOLD_HEIGHT
    needs_directions = True

    @override
    def compute_result(self, ui: Ui, live: SessionSnapshot) -> Result:
        outcomes = live.posterior.network.outcomes
        excluded = live.state.view.get(_EXCLUDED_OUTCOMES_KEY, [])
        selected = ui.choices(
            "outcomes",
            "Outcomes",
            list_outcome_options(live.posterior.network),
            [name for name in outcomes if name not in excluded],
            help="The winners on these outcomes are counted together, draw by draw.",
            on_change=lambda chosen: self.session.set_view(
                _EXCLUDED_OUTCOMES_KEY, [name for name in outcomes if name not in chosen]
            ),
        )
        if not selected:
            raise ValueError("Choose at least one outcome.")
        return build_joint_ranks_table(live.posterior, selected)


class WeightedRanks(ResultPanel):
    """A benefit-risk ranking, by how much each outcome matters."""

    identifier = "WeightedRanks"
    follows_covariates = True
    reserved_height = _FOLD_HEIGHT + 60
    needs_directions = True

    @override
    def compute_result(self, ui: Ui, live: SessionSnapshot) -> Result:
        help = "How much a unit of this outcome's log ratio, or one SD, matters beside the others."
        format_outcome = live.posterior.network.labels.format_outcome
        weights = {
            name: ui.slider(f"weight:{name}", format_outcome(name), 0, 10, 5, step=0.5, help=help)
            for name in live.posterior.network.outcomes
        }
        return build_weighted_ranks_table(live.posterior, weights)
