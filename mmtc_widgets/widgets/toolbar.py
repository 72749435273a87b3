"""The Explorer's toolbar."""

from collections.abc import Sequence
from functools import partial

from mmtc_widgets import datasets
from mmtc_widgets.model import resolve_model
from mmtc_widgets.network import Network
from mmtc_widgets.session import Session, SessionSnapshot
from mmtc_widgets.widgets.model_controls import ModelControls
from mmtc_widgets.widgets.status import render_history_buttons, render_status
from mmtc_widgets.widgets.ui import Ui
from mmtc_widgets.widgets.ui_menus import MenuItem


def render_toolbar(
    ui: Ui, session: Session, snapshot: SessionSnapshot, file_items: Sequence[MenuItem]
) -> None:
    """Draw the data and model menus, Undo, Redo, Pin, File, Present and the status.

    Parameters
    ----------
    ui : Ui
        The builder to draw with.
    session : Session
        Receives the edits.
    snapshot : SessionSnapshot
        The state and its fit.
    file_items : sequence of MenuItem
        The items of the File menu that precede Reset.
    """
    with ui.box("toolbar"):
        name = snapshot.network.name or "Your network"
        examples = {
            key: each.title for key, each in datasets.EXAMPLES.items() if each.title != name
        }
        ui.select(
            "data",
            "Data",
            {"": name, **examples, "empty": "New, empty network"},
            "",
            help="Open an example network in a new file. This file is saved first."
            if session.is_file_backed
            else "Open an example network. Undo brings this one back.",
            on_change=partial(open_example, session),
        )
        ModelControls(ui, session).render_preset()
        render_history_buttons(ui, session)
        ui.button(
            "pin",
            "Pin",
            session.pin,
            help="Keep this fit in the forest plot, to compare with.",
            disabled=not snapshot.network.studies,
        )
        reset = MenuItem("Reset", "Return to the data and model as opened.", session.reset)
        ui.menu("file", "File", [*file_items, reset], help="Open, save, export or reset.")
        ui.add_present_button()
        render_status(ui, snapshot)


def open_example(session: Session, key: str) -> None:
    """Open an example network, under the current preset if that suits it.

    Parameters
    ----------
    session : Session
        Receives the network.
    key : str
        A key of `datasets.EXAMPLES`, "empty" for a new network, or "" to do nothing.
    """
    if key:
        example = datasets.EXAMPLES.get(key)
        network = example.load() if example else Network()
        try:
            model = resolve_model(session.model.name, network)
        except ValueError:  # a custom model, or one that does not suit these data
            model = resolve_model(None, network)
        session.open_network(network, model=model)
