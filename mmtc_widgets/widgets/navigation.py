"""Which view each of the Explorer's panes shows, as stored in the session's view settings.

"Explorer.<side>" holds a topic, and "Explorer.<topic>" the identifier of one of its panels.
"""

from collections.abc import Collection, Sequence

from mmtc_widgets.session import Session, State
from mmtc_widgets.widgets.registry import PANELS, TABS, Side

RESULTS_ONLY_KEY = "Explorer.results_only"
_HIDDEN_TOPICS_KEY = "Explorer.hidden"
_HIDDEN_VIEWS_KEY = "Explorer.hidden_views"
_LAST_VIEW_KEY_PREFIX = "Explorer.last:"


def get_open_view(state: State, side: Side, views: Collection[str] = PANELS) -> str:
    """Return the identifier of the panel that a pane shows, or "" if `views` has none for it.

    Parameters
    ----------
    state : State
        Holds the settings.
    side : {"controls", "results"}
        The left pane or the right one.
    views : collection of str
        The identifiers on offer, in the Explorer's order; by default all.
    """
    candidates = [name for name in views if PANELS[name].tab in TABS[side]]
    topic = state.get_setting(f"Explorer.{side}", "")
    candidates = [name for name in candidates if PANELS[name].topic == topic] or candidates
    if not candidates:
        return ""
    selected: str = state.get_setting(f"Explorer.{PANELS[candidates[0]].topic}", "")
    return selected if selected in candidates else candidates[0]


def open_view(session: Session, identifier: str) -> None:
    """Show a panel in its pane of every Explorer on a session.

    Parameters
    ----------
    session : Session
        Stores the choice.
    identifier : str
        A key of `PANELS` that belongs to a tab.
    """
    entry, state = PANELS[identifier], session.state
    side: Side = "results" if entry.tab in TABS["results"] else "controls"
    previous = get_open_view(state, side)
    # In this order, no intermediate state shows a third view.
    settings: dict[str, object] = {
        f"Explorer.{entry.topic}": identifier,
        f"Explorer.{side}": entry.topic,
    }
    if PANELS[previous].tab != entry.tab:
        settings = {_LAST_VIEW_KEY_PREFIX + PANELS[previous].tab: previous, **settings}
    if side == "controls" and state.get_setting(RESULTS_ONLY_KEY, False):
        settings[RESULTS_ONLY_KEY] = False
    for key, value in settings.items():
        if state.view.get(key) != value:
            session.set_view(key, value)


def get_last_view(state: State, views: Sequence[str]) -> str:
    """Return the view that was open when a tab was left, or else its first.

    Parameters
    ----------
    state : State
        Holds the settings.
    views : sequence of str
        The identifiers that one tab offers.
    """
    last_view: str = state.get_setting(_LAST_VIEW_KEY_PREFIX + PANELS[views[0]].tab, "")
    return last_view if last_view in views else views[0]


def list_shown_views(state: State, views: Sequence[str]) -> list[str]:
    """Return those of `views` that the user has not hidden, singly or by topic.

    Parameters
    ----------
    state : State
        Holds the settings.
    views : sequence of str
        Panel identifiers.
    """
    hidden_topics = state.get_setting(_HIDDEN_TOPICS_KEY, [])
    hidden_views = state.get_setting(_HIDDEN_VIEWS_KEY, [])
    return [
        name
        for name in views
        if name not in hidden_views and PANELS[name].topic not in hidden_topics
    ]


def set_shown_views(session: Session, views: Collection[str], shown: Collection[str]) -> None:
    """Show some of `views` and hide the rest. Other panels stay as they are.

    Parameters
    ----------
    session : Session
        Stores the choice.
    views : collection of str
        The identifiers to decide on.
    shown : collection of str
        Those of them to show.
    """
    visible = {*list_shown_views(session.state, list(PANELS))}.difference(views).union(shown)
    session.set_view(_HIDDEN_VIEWS_KEY, [name for name in PANELS if name not in visible])
    session.set_view(_HIDDEN_TOPICS_KEY, [])
