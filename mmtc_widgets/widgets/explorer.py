"""The whole app: control panels on the left, and result panels on the right."""

from collections.abc import Iterable
from functools import partial
from typing import override

from mmtc_widgets import datasets
from mmtc_widgets.model import Model
from mmtc_widgets.model.errors import validate_choice
from mmtc_widgets.network import Network
from mmtc_widgets.session import Session, SessionSnapshot
from mmtc_widgets.widgets import navigation
from mmtc_widgets.widgets.explorer_pages import PAGES, render_first_steps
from mmtc_widgets.widgets.frame import STACKED_LAYOUT_MAX_WIDTH, Size
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.registry import (
    FILE_MENU,
    PANELS,
    TABS,
    Side,
    get_panel_class,
    select_panels,
)
from mmtc_widgets.widgets.status import render_footer, render_problem
from mmtc_widgets.widgets.toolbar import render_toolbar
from mmtc_widgets.widgets.ui import Ui
from mmtc_widgets.widgets.ui_menus import MenuItem
lazy from mmtc_widgets.widgets.panels.upload import Upload

# In pixels, as explorer.css lays them out: a pane's margins, borders, padding and tabs, and its
# bar of views.
_PANE_INSET = Size(26, 46)
_VIEW_BAR_HEIGHT = 32
_CONTROLS_FRACTION, _MAX_CONTROLS_WIDTH = 0.4, 570
_HALF_WIDTH_VIEWS = ("Editor", "Upload", "Export")
_TAB_HELP: dict[Side, str] = {
    "controls": "Change the evidence, hide some of it, or change the model. The results follow.",
    "results": "The results, by the question that they answer.",
}


class Explorer(Panel):
    """Edit a network and a model while the fit follows.

    Parameters
    ----------
    source : Network, Session or Panel, optional
        The data, or a session or panel to stay linked with. By default, the home-safety trials
        under "achana-2b".
    model : Model or str, optional
        A model or a preset's name, for a new session only.
    seed : int, optional
        The sampler's seed, for a new session only; by default 0.
    panels : iterable of str, optional
        What to offer: tabs (such as "Which works?"), topics (such as "Ranks"), or single panels by
        identifier or title. By default all.
    fill : bool
        Take the height of the page, as in a tab of its own.
    """

    identifier = "Explorer"
    needs_fit = False
    has_toolbar = True
    switches_models = True
    size = Size(1240, 550)

    def __init__(
        self,
        source: Network | Session | Panel | None = None,
        model: Model | str | None = None,
        *,
        seed: int | None = None,
        panels: Iterable[str] | None = None,
        fill: bool = False,
    ) -> None:
        if source is None:
            source, model = datasets.poison(), model or "achana-2b"
        super().__init__(source, model, seed=seed)
        self.fill = fill
        self._available_views = select_panels(panels)
        self._set_page("")

    def open_view(self, name: str) -> None:
        """Show a view, as choosing it under Find a view does. A hidden view is shown again.

        Parameters
        ----------
        name : str
            The view's title, such as "League table", or its panel's identifier.
        """
        views = self._available_views
        identifiers = {PANELS[each].title: each for each in views} | {each: each for each in views}
        validate_choice("view", name, identifiers)
        identifier = identifiers[name]
        if not navigation.list_shown_views(self.session.state, [identifier]):
            navigation.set_shown_views(self.session, [identifier], [identifier])
        tab = PANELS[identifier].tab
        if tab not in TABS["results"]:
            self._set_page(identifier if tab == FILE_MENU else "")
        if tab != FILE_MENU:
            navigation.open_view(self.session, identifier)
        self.refresh()

    def open_file(self, name: str, content: bytes | str) -> None:
        """Open a file as if it had been uploaded.

        Parameters
        ----------
        name : str
            The file's name, with its extension.
        content : bytes or str
            An `.mmtc` document, which is loaded, or a table, which the Open page then shows.
        """
        self.get_child(Upload).open_file(name, content)
        self._set_page("" if name.lower().endswith(".mmtc") else Upload.identifier)
        self.refresh()

    @override
    def render(self, ui: Ui, snapshot: SessionSnapshot) -> None:
        if self._page_document is not self.session.initial_state:
            self._set_page("")
        state, page = snapshot.state, self._page
        views = navigation.list_shown_views(state, self._available_views)
        result_view = navigation.get_open_view(state, "results", views)
        control_view = navigation.get_open_view(state, "controls", views)
        can_collapse = bool(result_view and control_view)
        is_collapsed = can_collapse and state.get_setting(navigation.RESULTS_ONLY_KEY, False)
        left_view = page or ("" if is_collapsed else control_view)
        left_width, right_width = _compute_pane_widths(ui.width, left_view, result_view)
        file_items = self._list_file_items(views)

        with ui.box("explorer"):
            render_toolbar(ui, self.session, snapshot, file_items)
            with ui.box("panes"):
                if page:
                    with ui.box("pane", "menu", weight=left_width):
                        self._render_page(ui, page, left_width)
                elif left_view:
                    with ui.box("pane", "controls-pane", weight=left_width):
                        with ui.box("tabbar"):
                            self._render_tabs(ui, "controls", left_view, views)
                            if not result_view:
                                self._render_search(ui, views, file_items)
                        self._render_view(ui, snapshot, left_view, views, left_width)
                if result_view:
                    with ui.box("pane", "results-pane", weight=right_width):
                        with ui.box("tabbar"):
                            self._render_tabs(ui, "results", result_view, views)
                            self._render_search(ui, views, file_items)
                            if can_collapse:
                                self._render_collapse_button(ui, is_collapsed)
                        self._render_view(ui, snapshot, result_view, views, right_width)
            render_footer(ui, snapshot)

    def _set_page(self, page: str) -> None:
        """Cover the left pane with a page of the File menu, until another document is opened."""
        self._page, self._page_document = page, self.session.initial_state

    def _create_view_item(self, identifier: str) -> MenuItem:
        entry = PANELS[identifier]
        on_select = partial(self.open_view, identifier)
        return MenuItem(entry.title, entry.summary, on_select, entry.tab, entry.keywords)

    def _list_file_items(self, views: list[str]) -> list[MenuItem]:
        return [
            *(self._create_view_item(name) for name in views if PANELS[name].tab == FILE_MENU),
            *(
                MenuItem(
                    title, page.summary, partial(self._set_page, title), FILE_MENU, page.keywords
                )
                for title, page in PAGES.items()
            ),
        ]

    def _render_search(self, ui: Ui, views: list[str], file_items: list[MenuItem]) -> None:
        items = [
            self._create_view_item(name)
            for tab in (*TABS["results"], *TABS["controls"])
            for name in _filter_by_tab(views, tab)
        ]
        help = "List every view, or search by name or by what you want to know. Shortcut: /"
        ui.menu("find", "Find a view", [*items, *file_items], help=help, style="search")

    def _render_collapse_button(self, ui: Ui, is_collapsed: bool) -> None:
        ui.button(
            "collapse",
            "Show the controls" if is_collapsed else "Results only",
            partial(self.session.set_view, navigation.RESULTS_ONLY_KEY, not is_collapsed),
            help="Bring the controls back."
            if is_collapsed
            else "Give the results the whole width.",
            icon="shrink" if is_collapsed else "expand",
        )

    def _render_tabs(self, ui: Ui, side: Side, view: str, views: list[str]) -> None:
        def open_tab(tab: str) -> None:
            state = self.session.state
            if tab != PANELS[navigation.get_open_view(state, side, views)].tab:
                self.open_view(navigation.get_last_view(state, _filter_by_tab(views, tab)))

        ui.select(
            side,
            side.capitalize(),
            [tab for tab in TABS[side] if _filter_by_tab(views, tab)],
            PANELS[view].tab,
            help=_TAB_HELP[side],
            on_change=open_tab,
            style="tabs",
        )

    def _render_view(
        self, ui: Ui, snapshot: SessionSnapshot, view: str, views: list[str], width: int
    ) -> None:
        entry, height = PANELS[view], ui.height - _PANE_INSET.height
        is_result = entry.tab in TABS["results"]
        items = [self._create_view_item(name) for name in _filter_by_tab(views, entry.tab)]
        if len(items) > 1 or is_result:
            key, help = "result-view" if is_result else "control-view", "All views of this tab."
            ui.menu(key, f"Views: {entry.tab}", items, help=help, style="bar", selected=entry.title)
            height -= _VIEW_BAR_HEIGHT
        is_last_pane = is_result or not navigation.get_open_view(snapshot.state, "results", views)
        is_empty = not snapshot.network.studies
        # The first steps replace the fit's error that there are no studies.
        if is_last_pane and not (is_empty and snapshot.phase == "problem"):
            render_problem(ui, snapshot, self.session)
        panel = self.get_child(get_panel_class(view))
        with ui.box("body", f"{entry.topic}-body", label=entry.title):
            if is_result and panel.needs_fit and is_empty:
                render_first_steps(ui, self.session, views, self.open_view)
            else:
                ui.panel(panel, Size(width - _PANE_INSET.width, height))

    def _render_page(self, ui: Ui, page: str, width: int) -> None:
        title = page if page in PAGES else PANELS[page].title
        with ui.box("titlebar"):
            ui.heading(title)
            ui.button("close", "Close", partial(self._set_page, ""), help="Back to the controls.")
        with ui.box("body", f"{page}-body", label=title):
            if page in PAGES:
                PAGES[page].render(ui, self.session, self._available_views)
            else:
                size = Size(width - _PANE_INSET.width, ui.height - _PANE_INSET.height)
                ui.panel(self.get_child(get_panel_class(page)), size)


def _filter_by_tab(views: list[str], tab: str) -> list[str]:
    return [name for name in views if PANELS[name].tab == tab]


def _compute_pane_widths(width: int, left_view: str, result_view: str) -> tuple[int, int]:
    """Return the widths in pixels of the left and right panes. An absent pane's view is ""."""
    if width <= STACKED_LAYOUT_MAX_WIDTH or not (left_view and result_view):
        return width, width
    left_width = min(int(width * _CONTROLS_FRACTION), _MAX_CONTROLS_WIDTH)
    if left_view in _HALF_WIDTH_VIEWS:
        left_width = width // 2
    return left_width, width - left_width
