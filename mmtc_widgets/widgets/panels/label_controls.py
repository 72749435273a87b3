"""The text boxes in which users edit the labels of treatments, components and outcomes."""

from mmtc_widgets.network.labels import LabelKind
from mmtc_widgets.session import Session
from mmtc_widgets.widgets.ui import Ui

_HELP = "The words shown in place of the name. No result changes. Leave it empty to show the name."


def render_label_entry(
    ui: Ui, session: Session, key: str, title: str, kind: LabelKind, name: str
) -> None:
    """Draw the text box for one label.

    Parameters
    ----------
    ui : Ui
        Receives the control.
    session : Session
        Holds the label, and receives the edit.
    key, title : str
        The control's key, and the text beside it.
    kind : {"treatment", "outcome"}
        The kind of name. A component is labelled as a treatment is.
    name : str
        The name whose label is edited.
    """

    def set_label(text: str) -> None:
        network = session.network.with_labels(**{f"{kind}s": {name: text}})
        session.edit(
            f"Change a label to “{text.strip()}”" if text else "Remove a label", network=network
        )

    label = session.network.labels.get_mapping(kind).get(name, "")
    ui.entry(key, title, label, help=_HELP, on_change=set_label)


def render_all_label_entries(ui: Ui, session: Session) -> None:
    """Draw a text box for each treatment, component and outcome, beside its name.

    Parameters
    ----------
    ui : Ui
        Receives the controls.
    session : Session
        Holds the labels, and receives the edits.
    """
    network = session.network
    components = network.get_label_keys("treatment")[len(network.treatments) :]
    groups: tuple[tuple[str, LabelKind, tuple[str, ...]], ...] = (
        ("Treatments", "treatment", network.treatments),
        ("Outcomes", "outcome", network.outcomes),
        ("Components", "treatment", components),
    )
    for heading, kind, names in groups:
        if names:
            ui.text(f"{heading}, by their names in the data", muted=True)
        for name in names:
            render_label_entry(ui, session, f"label-{kind}-{name}", name, kind, name)
