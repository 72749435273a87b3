"""Pinned states, side by side."""

from functools import partial
from typing import override

from mmtc_widgets.analysis.effects.comparison_table import build_comparison_table
from mmtc_widgets.model_labels import format_model
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.session.pin_names import format_hiding
from mmtc_widgets.session.pins import MAX_PINS
from mmtc_widgets.session.snapshot import PinnedFit
from mmtc_widgets.widgets.covariate_controls import select_covariate_values
from mmtc_widgets.widgets.outcome_choice import select_outcome_or_all
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.panels.effects import collect_scenarios
from mmtc_widgets.widgets.result_panel import render_table_toggle, select_comparator
from mmtc_widgets.widgets.ui import Ui

_FOLD_HEIGHT, _ROW_HEIGHT = 26, 32  # pixels. The controls take a second row, and each pin one.


class Scenarios(Panel):
    """Pin up to four states, name them, compare them, and return to any."""

    identifier = "Scenarios"

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        pins = live.pinned_fits
        with ui.row():
            ui.button(
                "pin",
                "Pin this state",
                self.session.pin,
                help=f"Keep the data and model as they are now. Up to {MAX_PINS} can be pinned.",
                disabled=len(pins) >= MAX_PINS,
                primary=not pins,
            )
            if not pins:
                ui.text("Then change the data or the model, and compare the two here.", muted=True)
                return
            outcome = select_outcome_or_all(ui, self.session, live)
            comparator, as_table = select_comparator(ui, live), render_table_toggle(ui)
        live, control_height = select_covariate_values(ui, self.session, live)
        listed_pins = (
            pins if ui.fold("list", "Rename, return to or remove a pin", open=True) else ()
        )
        for pin in listed_pins:
            self._render_pin(ui, pin, is_current=pin.scenario == live.state.scenario)
        ui.result(
            build_comparison_table(collect_scenarios(ui, live), comparator, outcome=outcome),
            as_table=as_table,
            reserved_height=control_height + _FOLD_HEIGHT + _ROW_HEIGHT * (1 + len(listed_pins)),
        )

    def _render_pin(self, ui: Ui, pin: PinnedFit, *, is_current: bool) -> None:
        session, name = self.session, pin.name
        with ui.box("pin"):
            ui.entry(
                f"name:{name}",
                "Name",
                name,
                help=f"{_describe_pin(pin)}. Type another name and press Enter.",
                on_change=partial(session.rename_pin, name),
            )
            ui.button(
                f"return:{name}",
                "Return",
                partial(session.restore_pin, name),
                help="Go back to this pin's data and model. This can be undone.",
                disabled=is_current,
            )
            ui.button(f"remove:{name}", "Remove", partial(session.unpin, name), help="Unpin it.")
            if not pin.progress.finished:
                ui.text("Preview" if pin.progress.preview else "Sampling", muted=True)


def _describe_pin(pin: PinnedFit) -> str:
    network = pin.scenario.observed_network
    studies = network.evidence().studies
    parts = [format_model(pin.scenario.model, network), f"{len(studies)} studies"]
    if imagined := set(network.imagined).intersection(studies):
        parts.append(f"{len(imagined)} imagined")
    if hiding := format_hiding(pin.scenario):
        parts.append(hiding)
    return " · ".join(parts)
