"""The status line, undo buttons and footer that every widget shows."""

from collections.abc import Callable
from typing import Literal

from mmtc_widgets.network import Network
from mmtc_widgets.session import Session, SessionSnapshot
from mmtc_widgets.widgets.frame import Drawable, Drawing, Size
from mmtc_widgets.widgets.ui import Ui


def render_status(ui: Ui, snapshot: SessionSnapshot) -> None:
    """Draw the fit's phase, with its draw count and duration.

    Parameters
    ----------
    ui : Ui
        The builder to draw with.
    snapshot : SessionSnapshot
        The fit to describe.
    """
    if not snapshot.network.studies:
        ui.status("stale", "No studies")
        return
    if snapshot.phase == "stale":
        words = ["Out of date" if snapshot.latest_posterior else "Starting"]
        words += ["compiling (needed once)"] if snapshot.compiling else []
    elif snapshot.phase == "preview":
        activity = "compiling" if snapshot.compiling else "sampling"
        words = ["Preview", "normal approximation", activity]
    elif not snapshot.current:
        words = ["Problem", "out of date" if snapshot.latest_posterior else "no fit"]
    else:
        words = [snapshot.phase.capitalize(), f"{snapshot.posterior.diagnostics.draws:,} draws"]
        words += [f"{snapshot.elapsed_seconds:.1f} s"] if snapshot.finished else []
    ui.status(snapshot.phase, " · ".join(words))


def render_footer(ui: Ui, snapshot: SessionSnapshot) -> None:
    """Draw the help line, which the browser fills, and labels for simulated or imagined data.

    Parameters
    ----------
    ui : Ui
        The builder to draw with.
    snapshot : SessionSnapshot
        The state whose network and pins are labelled.
    """
    network = snapshot.network
    imagined_count = _count_imagined_studies(network)
    labels = ["Simulated data"] if network.simulated else []
    if imagined_count:
        labels.append(f"{imagined_count} imagined trial{'s' * (imagined_count > 1)}")
    if any(_count_imagined_studies(pin.scenario.network) for pin in snapshot.state.pins):
        labels.append("A pin has imagined trials")
    with ui.box("footer"):
        with ui.box("helpline"):
            pass
        with ui.box("marks"):
            for label in labels:
                ui.text(label)


def render_problem(ui: Ui, snapshot: SessionSnapshot, session: Session) -> None:
    """Draw the reason that the fit failed, did not converge or was refused, if there is one.

    Parameters
    ----------
    ui : Ui
        The builder to draw with.
    snapshot : SessionSnapshot
        The source of the message.
    session : Session
        The session whose refusal the button clears.
    """
    if snapshot.message:
        with ui.box("alert", "problem"):
            ui.note(snapshot.message, "error")
            if snapshot.phase == "stale":
                ui.button(
                    "keep",
                    "Keep the last model",
                    lambda: session.set_model_error(None),
                    help="Drop the setting that was refused.",
                )


def render_history_buttons(ui: Ui, session: Session) -> None:
    """Draw the Undo and Redo buttons.

    Parameters
    ----------
    ui : Ui
        The builder to draw with.
    session : Session
        The session whose history they control.
    """
    actions: dict[Literal["undo", "redo"], tuple[str | None, Callable[[], None]]] = {
        "undo": (session.undo_label, session.undo),
        "redo": (session.redo_label, session.redo),
    }
    for verb, (label, action) in actions.items():
        help = f"{verb.capitalize()}: {label}" if label else f"Nothing to {verb}."
        ui.button(verb, verb.capitalize(), action, help=help, disabled=label is None, icon=verb)


def draw_with_status(panel: Drawable, snapshot: SessionSnapshot, size: Size) -> Drawing:
    """Render a top-level panel, adding a toolbar and footer unless it has its own.

    Parameters
    ----------
    panel : Panel
        The panel to render.
    snapshot : SessionSnapshot
        The state and its fit.
    size : Size
        The available space.

    Returns
    -------
    Drawing
    """
    if panel.has_toolbar:
        return panel.draw(snapshot, size)
    ui, session = Ui(panel, snapshot, size), panel.session
    with ui.box("toolbar"):
        if session.undo_label or session.redo_label:
            render_history_buttons(ui, session)
        render_status(ui, snapshot)
    render_problem(ui, snapshot, session)
    ui.panel(panel, Size(min(size.width, panel.max_width), size.height))
    render_footer(ui, snapshot)
    return ui.drawing


def _count_imagined_studies(network: Network) -> int:
    return sum(map(network.is_on, network.imagined))
