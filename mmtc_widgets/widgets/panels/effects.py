"""The live forest plot."""

from collections.abc import Collection, Iterable
from functools import cached_property
from typing import Any, NamedTuple, override

lazy import pandas as pd

from mmtc_widgets.analysis.effects.changes import describe_effect_changes
from mmtc_widgets.analysis.effects.comparison import find_scale_conflicts
from mmtc_widgets.analysis.effects.comparison_table import build_comparison_table, merge_outcomes
from mmtc_widgets.analysis.effects.relative import compute_effects
from mmtc_widgets.analysis.effects.relative_chart import format_series_name
from mmtc_widgets.analysis.effects.relative_table import build_effects_table
from mmtc_widgets.charts.base import to_records
from mmtc_widgets.charts.forest import ForestSeries, sort_treatments
from mmtc_widgets.charts.scales import format_effect
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.tables import get_provenance
from mmtc_widgets.widgets.covariate_controls import select_covariate_values
from mmtc_widgets.widgets.estimate_selection import (
    get_forest_selection,
    select_highlighted_estimate,
)
from mmtc_widgets.widgets.outcome_choice import select_outcome_or_all
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.result_panel import render_table_toggle, select_comparator
from mmtc_widgets.widgets.row_order import RowOrder, select_sort, sort_rows
from mmtc_widgets.widgets.ui import Ui
lazy from mmtc_widgets.inference import Posterior

# In pixels: for the Against row, the Highlight row and the sentence. The notes get no space, as
# the plot marks the same cells.
_RESERVED_HEIGHT, _CONTROL_ROW_HEIGHT = 104, 32
_ONE_ROW_WIDTH = 560  # in a narrower panel the controls take a further row


class _Query(NamedTuple):
    """The arguments of `compute_effects` that the controls choose."""

    comparator: str
    outcome: str | None
    predictive: bool

    def compute_effects(self, posterior: Posterior, excluded: Collection[str] = ()) -> pd.DataFrame:
        """Summarise a fit's effects on those of the chosen outcomes that it has.

        Parameters
        ----------
        posterior : Posterior
            A fit that has the comparator.
        excluded : collection of str
            Outcomes to omit.
        """
        outcomes = [
            name
            for name in posterior.network.outcomes
            if self.outcome in (None, name) and name not in excluded
        ]
        return compute_effects(
            posterior, self.comparator, outcome=outcomes, predictive=self.predictive
        )


class Effects(Panel):
    """Each treatment against a comparator, beside the pins and the fit before the last edit."""

    identifier = "Effects"

    @cached_property
    def _row_order(self) -> RowOrder:
        return RowOrder()

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        with ui.box("scroll-area"):
            sentence = self._render_forest(ui, live)
        if sentence is not None:
            with ui.box("sentence"):
                ui.text(sentence)

    def _render_forest(self, ui: Ui, live: SessionSnapshot) -> str | None:
        """Draw the controls and the result, and return the sentence on the last edit, if any."""
        live, control_height = select_covariate_values(ui, self.session, live)
        posterior = live.posterior
        row_count = (len(posterior.network.outcomes) > 1) + (ui.width < _ONE_ROW_WIDTH)
        with ui.row():
            outcome = select_outcome_or_all(ui, self.session, live)
            comparator = select_comparator(ui, live)
            sort = select_sort(ui, "the median")
            help = "Thin lines: where the true effect in a new study would lie, 95% of the time."
            predictive = ui.toggle("predictive", "New study", help=help)
            as_table = render_table_toggle(ui)
        query = _Query(comparator, outcome, predictive)
        posteriors = collect_scenarios(ui, live)
        previous = None if as_table else _build_previous_series(live, query)
        network = merge_outcomes([each.network for each in posteriors.values()])
        options: dict[str, Any] = {
            "previous": previous,
            "selection": get_forest_selection(ui, live, comparator),
        }
        if len(posteriors) > 1:
            result = build_comparison_table(
                posteriors, comparator, outcome=outcome, predictive=predictive
            )
        else:
            result = build_effects_table(
                posterior, comparator, outcome=outcome, predictive=predictive
            )
            options["name"] = next(iter(posteriors))
        options["sort"] = order = self._row_order.get_treatments(
            live,
            (network.name, query, sort),
            lambda: sort_treatments(to_records(result), network, sort),
        )
        if sort != "network":
            result = sort_rows(result, order)
        height = ui.height - _RESERVED_HEIGHT - control_height - _CONTROL_ROW_HEIGHT * row_count
        ui.result(result, as_table=as_table, key="forest", height=height, **options)
        with ui.row():
            select_highlighted_estimate(ui, self.session, live, comparator)
        if not (previous and live.previous_posterior and live.current):
            return None
        effects = query.compute_effects(posterior)
        return describe_effect_changes(
            live.previous_posterior, previous.table, posterior, effects, format_effect
        )


def get_current_name(pin_names: Iterable[str]) -> str:
    """Return a name for the current state that no pin has.

    Parameters
    ----------
    pin_names : iterable of str
        The pins' names.
    """
    name, taken = "Now", set(pin_names)
    while name in taken:
        name += " (current)"
    return name


def collect_scenarios(ui: Ui, live: SessionSnapshot) -> dict[str, Posterior]:
    """Return the current fit, then each pin's that has draws and can share its axes.

    Parameters
    ----------
    ui : Ui
        Receives a note for each pin that failed, or that measures an outcome on another scale.
    live : SessionSnapshot
        The state and its fits.
    """
    posteriors = {get_current_name(pin.name for pin in live.state.pins): live.posterior}
    for pin in live.pinned_fits:
        if pin.progress.error:
            ui.note(f"{pin.name}: {pin.progress.error}", "error")
        if pin.posterior is None:
            continue
        networks = [each.network for each in (*posteriors.values(), pin.posterior)]
        if conflicts := find_scale_conflicts(networks):
            label = pin.posterior.network.labels.format_outcome(conflicts[0])
            ui.note(f"{pin.name} is left out, as it measures {label} on another scale.")
        else:
            posteriors[pin.name] = pin.posterior
    return posteriors


def _build_previous_series(live: SessionSnapshot, query: _Query) -> ForestSeries | None:
    """Return the fit before the last edit, on the outcomes whose scale has not changed."""
    previous, current = live.previous_posterior, live.posterior
    if previous is None or query.comparator not in previous.network.treatments:
        return None
    conflicts = find_scale_conflicts([previous.network, current.network])
    return ForestSeries(
        format_series_name("before the edit", get_provenance(previous) - get_provenance(current)),
        query.compute_effects(previous, conflicts),
        "ghost",
    )
