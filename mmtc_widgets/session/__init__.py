"""The state that panels share, its undo history, and the background work that follows it."""

from mmtc_widgets.session.jobs import Job
from mmtc_widgets.session.session import Session
from mmtc_widgets.session.snapshot import PinnedFit, SessionSnapshot
from mmtc_widgets.session.state import Pin, Scenario, State

__all__ = ["Job", "Pin", "PinnedFit", "Scenario", "Session", "SessionSnapshot", "State"]
