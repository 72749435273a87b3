"""The pages that the Explorer draws itself: its settings, and the steps for an empty network."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from mmtc_widgets import datasets
from mmtc_widgets.model_labels import format_model
from mmtc_widgets.session import Session
from mmtc_widgets.session.named_models import NAMED_MODELS_KEY, add_model_label, find_model_label
from mmtc_widgets.widgets.navigation import list_shown_views, set_shown_views
from mmtc_widgets.widgets.registry import FILE_MENU, PANELS, TABS
from mmtc_widgets.widgets.toolbar import open_example
from mmtc_widgets.widgets.ui import Ui

# The button and its explanation, by the identifier of the view that it opens.
_FIRST_STEPS = {
    "Upload": ("Open a spreadsheet", "A CSV, Excel or RevMan file, or work that you saved."),
    "Editor": ("Type or paste the data", "One row for each arm of each study."),
}


class Page(NamedTuple):
    """A page of the File menu. `render` receives the identifiers that the Explorer offers."""

    summary: str
    keywords: str
    render: Callable[[Ui, Session, Sequence[str]], None]


def render_first_steps(
    ui: Ui, session: Session, views: Sequence[str], open_view: Callable[[str], None]
) -> None:
    """Draw the ways to get data into an empty network.

    Parameters
    ----------
    ui : Ui
        The builder to draw with.
    session : Session
        Receives an example network.
    views : sequence of str
        The identifiers of the views on offer.
    open_view : callable
        Shows the view with a given identifier.
    """
    key, example = next(iter(datasets.EXAMPLES.items()))
    steps: list[tuple[str, str, str, Callable[[], None]]] = [
        (name, label, text, partial(open_view, name))
        for name, (label, text) in _FIRST_STEPS.items()
        if name in views
    ]
    text = f"“{example.title}”. The first menu of the toolbar has others."
    steps.append(("example", "Try an example", text, partial(open_example, session, key)))
    with ui.box("first-steps"):
        ui.heading("Begin with some studies")
        ui.text("Results appear here as soon as one study compares two treatments.")
        for name, label, text, on_click in steps:
            with ui.box("column"):
                ui.button(f"begin-{name}", label, on_click, help=text, primary=name == steps[0][0])
                ui.text(text, muted=True)


def _render_model_name(ui: Ui, session: Session, _: Sequence[str]) -> None:
    state = session.state
    ui.text(f"{format_model(state.model, state.network)}.")
    ui.entry(
        "model-label",
        "Name",
        find_model_label(state, state.model),
        help="Type a name and press Enter. The model menu then lists it, pins take it, and a saved "
        "file keeps it. An empty name removes it.",
        on_change=lambda label: session.set_view(
            NAMED_MODELS_KEY, add_model_label(session.state, label)
        ),
    )


def _render_view_choices(ui: Ui, session: Session, views: Sequence[str]) -> None:
    ui.text("Hide what a class does not need yet. A saved file keeps the choice.", muted=True)
    for tab in (*TABS["controls"], *TABS["results"], FILE_MENU):
        titles = {name: PANELS[name].title for name in views if PANELS[name].tab == tab}
        if not titles:
            continue
        shown = list_shown_views(session.state, list(titles))
        set_shown = partial(set_shown_views, session, titles)
        with ui.box("view-choices"):
            ui.toggle(
                f"tab-shown:{tab}",
                tab,
                bool(shown),
                help="Show or hide all of these views.",
                on_change=partial(_show_all_views, set_shown, list(titles)),
            )
            help = "Untick a view to hide it."
            ui.choices(
                f"shown:{tab}", f"Views: {tab}", titles, shown, help=help, on_change=set_shown
            )


def _show_all_views(set_shown: Callable[[list[str]], None], views: list[str], is_on: bool) -> None:
    set_shown(views if is_on else [])


PAGES = {
    "Name this model": Page(
        "Give these settings a name, to return to them from the model menu.",
        "label rename preset custom",
        _render_model_name,
    ),
    "Choose views": Page(
        "Hide the views that a class does not need yet.",
        "panels tabs simplify show hidden",
        _render_view_choices,
    ),
}
