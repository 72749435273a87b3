"""Net benefit, with a slider for each outcome's value and each treatment's cost."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, override

from mmtc_widgets.analysis.decision.net_benefit import AmountKind, Amounts, parse_amounts
from mmtc_widgets.analysis.decision.net_benefit_table import (
    build_acceptability_table,
    build_net_benefit_table,
)
from mmtc_widgets.analysis.decision.risks import get_count_outcomes
from mmtc_widgets.analysis.notes import format_names
from mmtc_widgets.model import Model
from mmtc_widgets.network import Network
from mmtc_widgets.session import Session, SessionSnapshot
from mmtc_widgets.tables import Result
from mmtc_widgets.widgets.baseline_controls import BaselineChoice, select_baselines
from mmtc_widgets.widgets.frame import Size
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.result_panel import ResultPanel, select_comparator
from mmtc_widgets.widgets.ui import Ui

_VIEWS = {"net_benefit": "Net benefit", "p_best": "Acceptability", "evpi": "Value of information"}
_GROUPS = {"value": "Values", "cost": "Costs", "baseline": "Baseline"}
_INITIAL_AMOUNTS: dict[AmountKind, float] = {"value": 100.0, "cost": 0.0}
_HELP: dict[AmountKind, str] = {
    "value": "What one event on {} is worth, or one unit of a measurement: a gain if higher is "
    "better, a loss if lower is. 0 leaves the outcome out. Type any larger number.",
    "cost": "What {} costs per person, in the same unit as the values. Type any larger number.",
}
_BUTTONS_MIN_WIDTH = 480  # pixels
_SLIDER_STEP_COUNT = 200
_INITIAL_SLIDER_LIMIT = 200.0


class NetBenefit(ResultPanel):
    """Which treatment to choose, given what each outcome is worth and each treatment costs.

    Parameters
    ----------
    source, model, seed
        As for `Panel`.
    values, costs : dict, optional
        The sliders' settings, by outcome and by treatment. The session stores them.
    """

    identifier = "NetBenefit"
    follows_covariates = True
    reserved_height = 150
    needs_directions = True
    size = Size(640, 560)

    _view = "net_benefit"

    def __init__(
        self,
        source: Network | Session | Panel,
        model: Model | str | None = None,
        *,
        seed: int | None = None,
        values: Amounts | None = None,
        costs: Amounts | None = None,
    ) -> None:
        super().__init__(source, model, seed=seed)
        self._slider_limits: dict[str, float] = {}
        # A slider keeps its negative half once it has one, so that a drag cannot move its range.
        self._signed_slider_keys: set[str] = set()
        if values is not None:
            self.values = values
        if costs is not None:
            self.costs = costs

    @property
    def values(self) -> dict[str, float]:
        """Each outcome's value on screen. Assigning a dict moves the sliders that it names."""
        return self._get_amounts(self.session.snapshot, "value", self.network.outcomes)

    @values.setter
    def values(self, values: Amounts) -> None:
        self._store_amounts("value", parse_amounts(values, "value", self.network.outcomes))

    @property
    def costs(self) -> dict[str, float]:
        """Each treatment's cost on screen. Assigning a dict moves the sliders that it names."""
        return self._get_amounts(self.session.snapshot, "cost", self.network.treatments)

    @costs.setter
    def costs(self, costs: Amounts) -> None:
        self._store_amounts("cost", parse_amounts(costs, "cost", self.network.treatments))

    @override
    def compute_result(self, ui: Ui, live: SessionSnapshot) -> Result:
        posterior, network = live.posterior, live.posterior.network
        help = (
            "Acceptability is each treatment's chance of being best as all the values grow "
            "together. The value of information is what removing all uncertainty would be worth."
        )
        self._view = ui.select("view", "Show", _VIEWS, help=help)
        comparator = select_comparator(ui, live)
        is_independent = ui.toggle(
            "independent",
            "Discard correlation",
            help="Treat the outcomes as independent, as separate analyses would. Expected net "
            "benefit stays the same; its uncertainty does not.",
        )
        has_risks = bool(get_count_outcomes(posterior.evidence))
        groups = {key: text for key, text in _GROUPS.items() if has_risks or key != "baseline"}
        group = ui.select(
            "group",
            "Set",
            groups,
            help="The figures to adjust.",
            style="buttons" if ui.width >= _BUTTONS_MIN_WIDTH else "menu",
        )
        treatments = [name for name in network.treatments if name not in network.off_treatments]
        values = self._get_amounts(live, "value", network.outcomes)
        costs = self._get_amounts(live, "cost", treatments)
        choice = BaselineChoice(None, None)
        with ui.box("amounts", "amounts"):
            if group == "value":
                self._render_sliders(ui, "value", values)
            elif group == "cost":
                self._render_sliders(ui, "cost", costs)
            if has_risks:
                # Hidden controls still select the baseline, so they are drawn on a discarded Ui.
                target = ui if group == "baseline" else Ui(self, live, ui.drawing.size)
                choice = select_baselines(target, posterior, comparator)
        unset = [name for name in values if self._get_key("value", name) not in live.state.view]
        reminders = []
        if len(unset) == len(values):
            reminders.append("The values are placeholders.")
        elif unset:
            names = format_names(map(network.labels.format_outcome, unset))
            reminders.append(f"Still placeholders: {names}.")
        if not any(self._get_key("cost", name) in live.state.view for name in costs):
            reminders.append("Every cost is still 0.")
        if reminders:
            with ui.box("amounts", "reminders"):
                ui.text(" ".join(reminders), muted=True)
        build_table = (
            build_net_benefit_table if self._view == "net_benefit" else build_acceptability_table
        )
        return build_table(
            posterior,
            values,
            costs,
            baseline=choice.baseline,
            comparator=comparator,
            time=choice.time,
            correlated=not is_independent,
        )

    @override
    def get_chart_options(self, live: SessionSnapshot) -> dict[str, Any]:
        return {} if self._view == "net_benefit" else {"show": self._view}

    def _get_key(self, kind: AmountKind, name: str) -> str:
        return f"{self.identifier}.{kind}:{name}"

    def _get_amounts(
        self, live: SessionSnapshot, kind: AmountKind, names: Sequence[str]
    ) -> dict[str, float]:
        return {
            name: float(live.state.get_setting(self._get_key(kind, name), _INITIAL_AMOUNTS[kind]))
            for name in names
        }

    def _store_amounts(self, kind: AmountKind, amounts: Mapping[str, float]) -> None:
        for name, amount in amounts.items():
            self.session.set_view(self._get_key(kind, name), amount)

    def _set_amount(self, kind: AmountKind, name: str, amount: float) -> None:
        self._store_amounts(kind, parse_amounts({name: amount}, kind, [name]))

    def _update_slider_limit(self, key: str, amount: float) -> float:
        """Return a slider's upper limit. No drag can change it; only a typed `amount` can."""
        limit = self._slider_limits.get(key, _INITIAL_SLIDER_LIMIT)
        if 0 < amount < limit / _SLIDER_STEP_COUNT / 2 or amount > limit:
            limit = self._slider_limits[key] = 2 * 10.0 ** math.ceil(math.log10(amount))
        return limit

    def _render_sliders(self, ui: Ui, kind: AmountKind, amounts: Mapping[str, float]) -> None:
        labels = self.network.labels
        for name, amount in amounts.items():
            label = labels.format_treatment(name) if kind == "cost" else labels.format_outcome(name)
            # Costs share one range; values may differ by orders of magnitude.
            key = kind if kind == "cost" else self._get_key(kind, name)
            covered = list(amounts.values()) if kind == "cost" else [amount]
            limit = self._update_slider_limit(key, max(map(abs, covered)))
            if min(covered) < 0:
                self._signed_slider_keys.add(key)
            ui.slider(
                f"{kind}:{name}",
                label,
                -limit if key in self._signed_slider_keys else 0,
                limit,
                amount,
                step=limit / _SLIDER_STEP_COUNT,
                help=_HELP[kind].format(label),
                on_change=partial(self._set_amount, kind, name),
            )
