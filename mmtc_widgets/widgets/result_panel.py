"""The base class of panels that show one result, and their common controls."""

from functools import partial
from typing import Any, ClassVar, override

from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.tables import Result
from mmtc_widgets.widgets.covariate_controls import select_covariate_values
from mmtc_widgets.widgets.name_options import list_outcome_options, list_treatment_options
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.ui import Ui

_DIRECTION_LABELS = {"higher": "higher is better", "lower": "lower is better"}


class ResultPanel(Panel):
    """A row of controls and a Table toggle, above the result that `compute_result` returns."""

    reserved_height: ClassVar[int] = 0
    """Pixels that the controls take beyond one row."""
    needs_directions: ClassVar[bool] = False
    """Whether the result depends on which way each outcome is good. The panel then asks."""
    follows_covariates: ClassVar[bool] = False
    """Whether the result depends on the covariates' values. The panel then has their controls."""

    def compute_result(self, ui: Ui, live: SessionSnapshot) -> Result | None:
        """Draw the controls, and return the result that they select, or None if there is none yet.

        Parameters
        ----------
        ui : Ui
            Receives the controls, which are laid out in a row.
        live : SessionSnapshot
            The state and its fit.
        """
        raise NotImplementedError

    def get_chart_options(self, live: SessionSnapshot) -> dict[str, Any]:
        """Return the options of `Result.chart`. Called after `compute_result`.

        Parameters
        ----------
        live : SessionSnapshot
            The state and its fit.
        """
        return {}

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        if not self.needs_directions:
            self._render_result(ui, live)
            return
        if len(live.network.better) < len(live.network.outcomes):
            ui.note("Say which way each outcome is good. This is never guessed.")
            self._render_direction_controls(ui, live)
            return
        fitted = live.posterior.network  # of an earlier state until the fit catches up
        if len(fitted.better) == len(fitted.outcomes):
            self._render_result(ui, live)

    def _render_result(self, ui: Ui, live: SessionSnapshot) -> None:
        height = self.reserved_height
        if self.follows_covariates:
            live, control_height = select_covariate_values(ui, self.session, live)
            height += control_height
        with ui.row():
            result = self.compute_result(ui, live)
            as_table = render_table_toggle(ui)
            shows_directions = self.needs_directions and ui.fold(
                "directions", "Which way is better"
            )
        if shows_directions:
            self._render_direction_controls(ui, live)
        if result is not None:
            options = self.get_chart_options(live)
            ui.result(result, as_table=as_table, reserved_height=height, **options)

    def _render_direction_controls(self, ui: Ui, live: SessionSnapshot) -> None:
        directions = live.network.better
        with ui.row():
            for outcome in live.network.outcomes:
                ui.select(
                    f"better:{outcome}",
                    live.network.labels.format_outcome(outcome),
                    ({} if outcome in directions else {"": "choose…"}) | _DIRECTION_LABELS,
                    directions.get(outcome, ""),
                    help="Higher for a good thing such as response, lower for a bad one.",
                    on_change=partial(self._set_direction, outcome),
                )

    def _set_direction(self, outcome: str, direction: str) -> None:
        network = self.network.with_better({outcome: direction or None})
        self.session.edit(
            f"Set the direction of {network.labels.format_outcome(outcome)}", network=network
        )


def render_table_toggle(ui: Ui) -> bool:
    """Draw the Table checkbox, and return whether it is ticked.

    Parameters
    ----------
    ui : Ui
        Receives the control.
    """
    return ui.toggle("table", "Table", help="Show the numbers instead of the plot.")


def select_comparator(ui: Ui, live: SessionSnapshot) -> str:
    """Draw the Against menu, which all panels share, and return the selected treatment.

    Parameters
    ----------
    ui : Ui
        Receives the control.
    live : SessionSnapshot
        The fit whose treatments are offered.
    """
    network = live.posterior.network
    text = "The treatment that the others are compared with. The fit stays the same."
    options = list_treatment_options(network)
    return ui.select("/comparator", "Against", options, network.reference, help=text)


def select_outcome(ui: Ui, live: SessionSnapshot) -> str:
    """Draw the Outcome menu, which all panels share, and return the selected outcome.

    Parameters
    ----------
    ui : Ui
        Receives the control.
    live : SessionSnapshot
        The fit whose outcomes are offered.
    """
    options = list_outcome_options(live.posterior.network)
    return ui.select(
        "/outcome", "Outcome", options, help="The outcome shown, here and in the other views."
    )
