"""The session: a state with an undo history, and a fit that follows it."""

import threading
import time
from collections.abc import Generator, Hashable, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, ClassVar

from mmtc_widgets.model import Model, resolve_model
from mmtc_widgets.model.compatibility import update_default_model
from mmtc_widgets.network import DataError, Network
from mmtc_widgets.session import pins
from mmtc_widgets.session.errors import format_error
from mmtc_widgets.session.fit_request import FitProgress, FitRequest
from mmtc_widgets.session.fit_tracker import FitTracker
from mmtc_widgets.session.fitter import Fitter
from mmtc_widgets.session.history import History, Revision
from mmtc_widgets.session.jobs import Job, JobQueue
from mmtc_widgets.session.pin_names import create_pin_name
from mmtc_widgets.session.renames import (
    copy_labels_to_pins,
    diff_renames,
    find_renames,
    rename_in_state,
)
from mmtc_widgets.session.snapshot import SessionSnapshot
from mmtc_widgets.session.state import State
from mmtc_widgets.session.subscriptions import Subscriber, Subscriptions
from mmtc_widgets.session.view_settings import remove_data_settings
lazy from mmtc_widgets.results import Fit

_WAIT_POLL_SECONDS = 0.02
"""`wait` polls, because notifications are rate-limited and would delay its return."""


class Session:
    """A network and a model whose fit follows every edit. Panels that share one stay linked.

    Sampling runs while a panel shows the session or `fit` is read.

    Parameters
    ----------
    network : Network or State
        The data, or a whole state, in which case `model` and `seed` are ignored.
    model : Model or str, optional
        A model or a preset's name; by default "default".
    seed : int
        The sampler's seed.
    background : bool
        If false, sampling and jobs run in the caller's thread, which suits scripts and tests.
    """

    is_file_backed: ClassVar[bool] = False
    """Whether the session is autosaved to a file, so that `load` opens a new file."""

    def __init__(
        self,
        network: Network | State,
        model: Model | str | None = None,
        *,
        seed: int = 0,
        background: bool = True,
    ) -> None:
        if isinstance(network, State):
            state = network
        else:
            state = State(_validate_network(network), resolve_model(model, network), seed=seed)
        self.reset_count = 0
        """Incremented by Reset and by a change of document. Panels then discard their errors."""
        self._lock = threading.RLock()
        self._history = History(state)
        self._model_error: str | None = None
        self._subscriptions = Subscriptions(
            lambda: self.snapshot, self._record_subscriber_error, background=background
        )
        self._fitter = Fitter(
            lambda is_first: self._subscriptions.notify(flush=is_first),
            lambda: self._jobs.is_busy or self._quick_jobs.is_busy,
            background=background,
        )
        self._tracker = FitTracker(self._fitter, state)
        self._jobs = JobQueue("job", background=background)
        self._quick_jobs = JobQueue("download", background=background)

    # State

    @property
    def state(self) -> State:
        """The current state."""
        return self._history.revision.state

    @property
    def initial_state(self) -> State:
        """The current document as it was opened, to which `reset` returns."""
        return self._history.revision.initial_state

    @property
    def network(self) -> Network:
        """The current network. Assigning to it is an edit."""
        return self.state.network

    @network.setter
    def network(self, network: Network) -> None:
        self.edit("Set the network", network=_validate_network(network))

    @property
    def model(self) -> Model:
        """The current model. Assigning a model or a preset's name to it is an edit."""
        return self.state.model

    @model.setter
    def model(self, model: Model | str) -> None:
        self.edit("Set the model", model=resolve_model(model, self.network))

    def edit(self, label: str, *, gesture: Hashable = None, **changes: Any) -> None:
        """Change fields of the state, as one undo step.

        If the new network only renames studies, treatments or outcomes, the pins, model,
        mechanism, layout, drafts and view settings get the new names too. The model loses its
        settings for an outcome that is removed. The pins take the network's labels.

        Parameters
        ----------
        label : str
            The description that the Undo button shows.
        gesture : hashable, optional
            Consecutive edits with an equal gesture form one undo step.
        **changes
            New values for fields of `State`, except `view`; see `set_view`.
        """
        with self._change_state(gesture):
            state = replace(self.state, **changes)
            if "model" not in changes:
                model = update_default_model(state.model, self.network, state.network)
                state = replace(state, model=model)
            renames = find_renames(self.network, state.network)
            for rename in renames:
                state = rename_in_state(state, rename)
            if removed := set(self.network.outcomes) - set(state.network.outcomes):
                state = replace(state, model=state.model.rename_outcomes(dict.fromkeys(removed)))
            state = copy_labels_to_pins(state)
            if state != self.state:
                all_renames = self._history.revision.renames + renames
                self._history.push(label, Revision(state, self.initial_state, all_renames), gesture)

    def end_gesture(self) -> None:
        """Make the next edit a separate undo step, whatever its gesture."""
        self._history.gesture = None
        self.notify()

    def set_view(self, key: str, value: object, *, gesture: Hashable = None) -> None:
        """Store a panel's setting. It is saved with the state, but is not an undo step.

        Parameters
        ----------
        key : str
            The setting's key.
        value : JSON value
            The setting's value.
        gesture : hashable, optional
            Marks a drag, during which axes hold still, until `end_gesture`.
        """
        with self._lock:
            state = replace(self.state, view={**self.state.view, key: value})
            self._history.revision = replace(self._history.revision, state=state)
            if gesture is not None:
                self._history.gesture = gesture
        self.notify()

    def set_model_error(self, message: str | None) -> None:
        """Mark the fit as out of date, because a requested model was refused.

        Parameters
        ----------
        message : str or None
            The reason to show until the next edit. None clears it.
        """
        self._model_error = message
        self.notify()

    # Documents and history

    def load(self, state: State, label: str = "Open", *, clear_history: bool = False) -> None:
        """Replace the state with another document, to which `reset` then returns.

        Parameters
        ----------
        state : State
            The document.
        label : str
            The description that the Undo button shows.
        clear_history : bool
            Discard the undo history, so that the previous document cannot be restored.
        """
        with self._change_state():
            # A copy, since the identity of `initial_state` distinguishes documents.
            self._history.push(label, Revision(state, replace(state)))
            if clear_history:
                self._history.clear()

    def open_network(
        self, network: Network, label: str = "Open", model: Model | str | None = None
    ) -> None:
        """Load a new document, keeping the seed and the view settings that name no data.

        Parameters
        ----------
        network : Network
            The new document's data.
        label : str
            The description that the Undo button shows.
        model : Model or str, optional
            A model or a preset's name; by default "default".
        """
        state = self.state
        view = remove_data_settings(state.view, state.network)
        self.load(State(network, resolve_model(model, network), seed=state.seed, view=view), label)

    def reset(self) -> None:
        """Return to the data and model as they were opened. Pins are kept."""
        with self._change_state():
            self.reset_count += 1
            initial = self.initial_state
            # Pins and layout return to the original names, or they would not match the data.
            state = replace(self.state, network=Network())
            for rename in diff_renames(self._history.revision.renames, ()):
                with suppress(DataError):  # a pin has both names
                    state = rename_in_state(state, rename)
            state = replace(
                state,
                network=initial.network,
                model=initial.model,
                mechanism=initial.mechanism,
                drafts=initial.drafts,
            )
            state = copy_labels_to_pins(state)
            if state != self.state:
                self._history.push("Reset", Revision(state, initial))

    def undo(self) -> None:
        """Revert the last edit, if there is one."""
        with self._change_state():
            self._history.undo()

    def redo(self) -> None:
        """Repeat the last reverted edit, if there is one."""
        with self._change_state():
            self._history.redo()

    @property
    def undo_label(self) -> str | None:
        """The label of the edit that `undo` reverts, or None."""
        return self._history.undo_label

    @property
    def redo_label(self) -> str | None:
        """The label of the edit that `redo` repeats, or None."""
        return self._history.redo_label

    # Pins

    def pin(self, name: str | None = None) -> None:
        """Keep the current scenario and its draws for comparison.

        Parameters
        ----------
        name : str, optional
            By default what differs from the document as it was opened, such as "Without Kendrick
            1999". An existing pin of a given name is replaced.
        """
        if error := self._tracker.data_error:
            raise ValueError(error)
        name = name or create_pin_name(
            self.state, self.initial_state, self._history.revision.renames
        )
        self.edit(f"Pin {name}", pins=pins.add_pin(self.state, name))

    def unpin(self, name: str) -> None:
        """Remove a pin.

        Parameters
        ----------
        name : str
            The pin's name.
        """
        self.edit(f"Unpin {name}", pins=pins.remove_pin(self.state, name))

    def rename_pin(self, name: str, new: str) -> None:
        """Rename a pin.

        Parameters
        ----------
        name, new : str
            The pin's current name, and a name that no other pin has.
        """
        self.edit(f"Rename {name}", pins=pins.rename_pin(self.state, name, new))

    def restore_pin(self, name: str) -> None:
        """Return to a pin's scenario and seed, and so to its draws.

        Parameters
        ----------
        name : str
            The pin's name.
        """
        pin = pins.get_pin(self.state, name)
        self.edit(
            f"Return to {name}",
            network=pin.scenario.network,
            model=pin.scenario.model,
            mechanism=pin.scenario.mechanism,
            seed=pin.seed,
        )

    # Fits

    @property
    def snapshot(self) -> SessionSnapshot:
        """The state and the progress of its fits, at this instant."""
        with self._lock:
            dragging = self._history.gesture is not None
            return self._tracker.create_snapshot(self.state, self._model_error, dragging=dragging)

    @property
    def fit(self) -> Fit:
        """The finished fit of the current state. Blocks until sampling ends."""
        snapshot = self.wait()
        if not snapshot.current:
            raise ValueError(snapshot.message)
        return Fit(snapshot.posterior)

    def wait(
        self,
        timeout: float | None = None,
        *,
        include_pins: bool = False,
        extra_requests: Sequence[FitRequest] = (),
    ) -> SessionSnapshot:
        """Block until the fit of the current state has finished or failed.

        Parameters
        ----------
        timeout : float, optional
            Seconds after which TimeoutError is raised; by default no limit.
        include_pins : bool
            Wait for the pins' fits too.
        extra_requests : sequence of FitRequest
            Additional fits to run and wait for.

        Returns
        -------
        SessionSnapshot
            The first snapshot in which all of those fits have ended.
        """
        deadline = None if timeout is None else time.monotonic() + timeout
        changed = threading.Event()

        def on_change(_: SessionSnapshot) -> None:
            changed.set()

        def have_extras_finished() -> bool:
            if self._tracker.data_error:
                return True
            return all(self.get_progress(request).finished for request in extra_requests)

        self._model_error = None
        try:
            self.subscribe(on_change, include_pins=include_pins)
            self.set_extra_requests(on_change, extra_requests)
            while True:
                changed.clear()
                snapshot = self.snapshot
                pins_ready = snapshot.pins_finished or not include_pins
                if have_extras_finished() and snapshot.finished and pins_ready:
                    return snapshot
                if deadline is not None and time.monotonic() > deadline:
                    raise TimeoutError(f"The fit did not finish within timeout={timeout} s.")
                changed.wait(_WAIT_POLL_SECONDS)
        finally:
            with self._lock:
                self._subscriptions.remove(on_change)
            self._schedule_fits()

    def get_progress(self, request: FitRequest) -> FitProgress:
        """Return the progress of an additional fit.

        Parameters
        ----------
        request : FitRequest
            A request that was passed to `set_extra_requests`.
        """
        return self._fitter.get_progress(request)

    def precompile_models(self) -> None:
        """Compile the samplers of likely next models, once the session is idle."""
        self._fitter.precompile_models(self._tracker.request)

    def refine_fit(self) -> None:
        """Add draws to the converged fit while the session is idle, until its limits are stable."""
        self._fitter.refine_fit()

    def submit_job(self, job: Job, *, quick: bool = False) -> None:
        """Queue a job.

        Parameters
        ----------
        job : Job
            The job to run.
        quick : bool
            Use a separate queue, so that a download does not wait for a simulation.
        """
        (self._quick_jobs if quick else self._jobs).submit(job)

    # Subscriptions

    def subscribe(self, subscriber: Subscriber, *, include_pins: bool = True) -> None:
        """Start sampling, and call a function with the newest snapshot after changes.

        Parameters
        ----------
        subscriber : callable
            Receives a `SessionSnapshot` in the session's thread, about ten times a second at most.
        include_pins : bool
            Fit the pins too.
        """
        with self._lock:
            self._subscriptions.add(subscriber, include_pins=include_pins)
        self._schedule_fits()
        self.notify()

    def unsubscribe(self, subscriber: Subscriber) -> None:
        """Remove a subscriber. Without any, sampling stops and unpinned fits are freed.

        Parameters
        ----------
        subscriber : callable
            The function that was passed to `subscribe`.
        """
        with self._lock:
            self._subscriptions.remove(subscriber)
            if not self._subscriptions:
                self._fitter.release(self._tracker.pin_requests)
        self._schedule_fits()

    def set_extra_requests(self, subscriber: Subscriber, requests: Sequence[FitRequest]) -> None:
        """Set the additional fits that a subscriber shows. `get_progress` reads them.

        Parameters
        ----------
        subscriber : callable
            The function that was passed to `subscribe`.
        requests : sequence of FitRequest
            The fits, which replace the subscriber's earlier ones.
        """
        with self._lock:
            changed = self._subscriptions.set_extra_requests(subscriber, requests)
        if changed:
            self._schedule_fits()

    def notify(self) -> None:
        """Schedule a call of every subscriber."""
        self._subscriptions.notify()

    @contextmanager
    def _change_state(self, gesture: Hashable = None) -> Generator[None]:
        """Hold the lock while the history changes, then update the fits and the subscribers."""
        with self._lock:
            _ = self.snapshot  # records the last finished fit of the outgoing state
            before = self._history.revision
            keep_previous = self._history.continues_gesture(gesture)
            yield
            after = self._history.revision
            self._model_error = None
            if after.initial_state is not before.initial_state:
                self.reset_count += 1
                self._tracker.clear_posteriors()
            renames = diff_renames(before.renames, after.renames)
            self._tracker.set_state(after.state, renames, keep_previous=keep_previous)
        self._schedule_fits()
        self.notify()

    def _schedule_fits(self) -> None:
        with self._lock:
            subscriptions, tracker = self._subscriptions, self._tracker
            requests = tracker.pin_requests if subscriptions.include_pins else []
            if subscriptions and not tracker.data_error:
                requests = [tracker.request, *requests, *subscriptions.extra_requests]
            self._fitter.set_requests(requests, retained=tracker.pin_requests)
        self._fitter.start()

    def _record_subscriber_error(self, error: Exception) -> None:
        # No notification follows: it would call the failing subscriber again.
        self._model_error = format_error(error)


def _validate_network(network: object) -> Network:
    if not isinstance(network, Network):
        raise TypeError(
            f"Expected a Network, not {type(network).__name__}. "
            "mw.read_network makes one from a file or a table."
        )
    return network
