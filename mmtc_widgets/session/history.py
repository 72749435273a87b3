"""Undo and redo."""

from collections import deque
from collections.abc import Hashable
from dataclasses import dataclass, replace
from typing import NamedTuple

from mmtc_widgets.session.renames import Rename, diff_renames
from mmtc_widgets.session.state import State
from mmtc_widgets.session.view_settings import remove_comparator, rename_in_view

MAX_UNDO_STEPS = 200


@dataclass(frozen=True)
class Revision:
    """A state, and the opened document that it derives from.

    Parameters
    ----------
    state : State
        The state.
    initial_state : State
        The state as it was opened, to which Reset returns.
    renames : tuple of Rename
        The renames between `initial_state` and `state`, oldest first.
    """

    state: State
    initial_state: State
    renames: tuple[Rename, ...] = ()


class _Step(NamedTuple):
    label: str
    revision: Revision


class History:
    """The current revision, with undo and redo stacks.

    Parameters
    ----------
    state : State
        The initial state.
    """

    def __init__(self, state: State) -> None:
        self.revision = Revision(state, state)
        self.gesture: Hashable = None
        self._undo_stack: deque[_Step] = deque(maxlen=MAX_UNDO_STEPS)
        self._redo_stack: deque[_Step] = deque()

    @property
    def undo_label(self) -> str | None:
        """The label of the step that `undo` reverts, or None."""
        return self._undo_stack[-1].label if self._undo_stack else None

    @property
    def redo_label(self) -> str | None:
        """The label of the step that `redo` repeats, or None."""
        return self._redo_stack[-1].label if self._redo_stack else None

    def continues_gesture(self, gesture: Hashable) -> bool:
        """Return whether an edit would be merged into the last step.

        Parameters
        ----------
        gesture : hashable
            The edit's gesture, or None.
        """
        return gesture is not None and gesture == self.gesture

    def push(self, label: str, revision: Revision, gesture: Hashable = None) -> None:
        """Record an edit.

        Parameters
        ----------
        label : str
            The description that the Undo button shows.
        revision : Revision
            The revision after the edit.
        gesture : hashable, optional
            Consecutive edits with an equal gesture, such as one drag, form one step.
        """
        if not self.continues_gesture(gesture):
            self._undo_stack.append(_Step(label, self.revision))
        self.gesture = gesture
        self._redo_stack.clear()
        self.revision = _transfer_view(self.revision, revision)

    def undo(self) -> None:
        """Revert the last step, if there is one."""
        self._move_step(self._undo_stack, self._redo_stack)

    def redo(self) -> None:
        """Repeat the last reverted step, if there is one."""
        self._move_step(self._redo_stack, self._undo_stack)

    def clear(self) -> None:
        """Discard both stacks and keep the current revision."""
        self._undo_stack.clear()
        self._redo_stack.clear()

    def _move_step(self, source: deque[_Step], target: deque[_Step]) -> None:
        if source:
            label, revision = source.pop()
            target.append(_Step(label, self.revision))
            self.revision = _transfer_view(self.revision, revision)
            self.gesture = None


def _transfer_view(source: Revision, target: Revision) -> Revision:
    """Give `target` the view settings of `source`, unless it belongs to another document."""
    if source.initial_state is not target.initial_state:
        return target
    view, reference = source.state.view, source.state.network.reference
    for rename in diff_renames(source.renames, target.renames):
        view = rename_in_view(view, rename)
        if (rename.kind, rename.old) == ("treatment", reference):
            reference = rename.new
    if reference != target.state.network.reference:
        view = remove_comparator(view)
    return replace(target, state=replace(target.state, view=view))
