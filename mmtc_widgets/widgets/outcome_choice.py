"""The Outcome control of views that show one outcome large, or all of them side by side."""

from functools import partial

from mmtc_widgets.network import Network
from mmtc_widgets.session import Session, SessionSnapshot
from mmtc_widgets.widgets.name_options import list_outcome_options
from mmtc_widgets.widgets.ui import Ui
from mmtc_widgets.widgets.ui_controls import measure_buttons

_OUTCOME_KEY = "outcome"  # the setting behind `select_outcome` too
_ALL_OUTCOMES_KEY = "all_outcomes"


def select_outcome_or_all(
    ui: Ui, session: Session, live: SessionSnapshot, network: Network | None = None
) -> str | None:
    """Draw the Outcome buttons, which all panels share, and return the outcome, or None for all.

    Parameters
    ----------
    ui : Ui
        Receives the control, unless the fit has only one outcome.
    session : Session
        Stores the choice.
    live : SessionSnapshot
        The fit whose outcomes are offered.
    network : Network, optional
        Gives the outcomes in place of the fit, for a view that does not wait for one.
    """
    if network is None:
        network = live.posterior.network
    if len(network.outcomes) == 1:
        return None
    options: dict[str | None, str] = dict(list_outcome_options(network).items())
    options[None] = "All"

    def store_choice(outcome: str | None) -> None:
        if outcome is not None:
            session.set_view(_OUTCOME_KEY, outcome)
        session.set_view(_ALL_OUTCOMES_KEY, outcome is None)

    shows_all = live.state.get_setting(_ALL_OUTCOMES_KEY, False)
    outcome = ui.select(
        f"/{_OUTCOME_KEY}",
        "Outcome",
        options,
        None if shows_all else live.state.get_setting(_OUTCOME_KEY, ""),
        help="One outcome, shown large here and in the other views, or all side by side.",
        on_change=store_choice,
        style="buttons",
    )
    if measure_buttons(options.values()) > ui.width:  # in a menu, All would take two clicks
        ui.toggle(
            "side-by-side",
            "Side by side",
            shows_all,
            help="Show all of the outcomes at once.",
            on_change=partial(session.set_view, _ALL_OUTCOMES_KEY),
        )
    return outcome
