"""Maps the session's state to fit requests, and their progress to snapshots."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from mmtc_widgets.network import DataError, Network
from mmtc_widgets.session.errors import format_error
from mmtc_widgets.session.fit_request import FitKey, FitProgress, FitRequest, relabel_posterior
from mmtc_widgets.session.fitter import Fitter
from mmtc_widgets.session.renames import Rename, rename_in_network
from mmtc_widgets.session.snapshot import Phase, PinnedFit, SessionSnapshot
from mmtc_widgets.session.state import Scenario, State

if TYPE_CHECKING:
    from mmtc_widgets.inference import Posterior


class _Target(NamedTuple):
    scenario: Scenario
    request: FitRequest
    failure: FitProgress | None
    """Set if the request cannot be fitted at all."""


class FitTracker:
    """Tracks the fits of a state and of its pins. The session's lock guards every call.

    Parameters
    ----------
    fitter : Fitter
        The source of each request's progress.
    state : State
        The initial state.
    """

    def __init__(self, fitter: Fitter, state: State) -> None:
        self._fitter = fitter
        self._target = _build_target(state.scenario, state.seed)
        self._pin_targets = [_build_target(pin.scenario, pin.seed) for pin in state.pins]
        self._latest: Posterior | None = None
        self._last_finished: Posterior | None = None
        self._previous: Posterior | None = None
        self._last_finished_key: FitKey | None = None
        self._previous_key: FitKey | None = None

    @property
    def request(self) -> FitRequest:
        """The request for the current state."""
        return self._target.request

    @property
    def data_error(self) -> str | None:
        """The reason that the current state cannot be fitted, or None."""
        return self._target.failure.error if self._target.failure else None

    @property
    def pin_requests(self) -> list[FitRequest]:
        """The requests for the pins that can be fitted."""
        return [target.request for target in self._pin_targets if not target.failure]

    def set_state(self, state: State, renames: Sequence[Rename], *, keep_previous: bool) -> None:
        """Follow a change of state.

        Parameters
        ----------
        state : State
            The new state.
        renames : sequence of Rename
            The renames since the last state, which are applied to the posteriors held here.
        keep_previous : bool
            Keep `previous_posterior` even if the posterior changes, as during a drag.
        """
        old_target = self._target
        existing = [old_target, *self._pin_targets]

        def get_target(scenario: Scenario, seed: int) -> _Target:
            for target in existing:
                if (target.scenario, target.request.seed) == (scenario, seed):
                    return target
            return _build_target(scenario, seed)

        self._target = get_target(state.scenario, state.seed)
        self._pin_targets = [get_target(pin.scenario, pin.seed) for pin in state.pins]
        if not keep_previous and self.request.key != old_target.request.key:
            self._previous, self._previous_key = self._last_finished, self._last_finished_key
        if renames or state.network.labels != old_target.scenario.network.labels:
            posteriors = (self._latest, self._last_finished, self._previous)
            renamed = {p: _rename_in_posterior(p, renames, state.network) for p in set(posteriors)}
            self._latest, self._last_finished, self._previous = map(renamed.get, posteriors)

    def clear_posteriors(self) -> None:
        """Forget the earlier posteriors, which belong to another document."""
        self._latest = self._last_finished = self._previous = None

    def create_snapshot(
        self, state: State, model_error: str | None, *, dragging: bool
    ) -> SessionSnapshot:
        """Read the fits' progress.

        Parameters
        ----------
        state : State
            The current state.
        model_error : str or None
            The reason that the last change of the model was refused.
        dragging : bool
            Whether a gesture is in progress.

        Returns
        -------
        SessionSnapshot
        """
        progress = self._get_progress(self._target)
        self._latest = progress.posterior or self._latest
        if progress.finished and progress.posterior:
            self._last_finished, self._last_finished_key = progress.posterior, self.request.key
        phase, message = _get_status(progress, model_error)
        # After a reverted edit, `_previous` is the current fit before any further refinement.
        previous = None if self._previous_key == self.request.key else self._previous
        if previous and self._latest and previous.chains is self._latest.chains:
            previous = None
        return SessionSnapshot(
            state,
            self.request.network,
            self._latest,
            previous,
            phase,
            current=progress.posterior is not None and not model_error,
            finished=progress.finished,
            message=message,
            dragging=dragging,
            compiling=progress.compiling,
            elapsed_seconds=progress.elapsed_seconds,
            pinned_fits=tuple(
                PinnedFit(pin.name, pin.scenario, pin.seed, self._get_progress(target))
                for pin, target in zip(state.pins, self._pin_targets, strict=True)
            ),
        )

    def _get_progress(self, target: _Target) -> FitProgress:
        return target.failure or self._fitter.get_progress(target.request)


def _build_target(scenario: Scenario, seed: int) -> _Target:
    try:
        network, error = scenario.observed_network, ""
    except ValueError as cause:
        network, error = scenario.network, format_error(cause)
    if not (error or network.evidence().studies):
        error = "There is nothing to fit: add or switch on a study with two arms."
    failure = FitProgress(finished=True, error=error) if error else None
    return _Target(scenario, FitRequest(network, scenario.model, seed), failure)


def _rename_in_posterior(
    posterior: Posterior | None, renames: Sequence[Rename], label_source: Network
) -> Posterior | None:
    """Return the posterior under the new names and labels, or None if it already uses a name."""
    if posterior is None:
        return None
    network = posterior.network
    try:
        for rename in renames:
            network = rename_in_network(network, rename)
    except DataError:
        return None
    return relabel_posterior(posterior, network.with_labels_from(label_source))


def _get_status(progress: FitProgress, model_error: str | None) -> tuple[Phase, str]:
    if model_error:
        return "stale", model_error
    if progress.error:
        return "problem", progress.error
    if progress.posterior is None:
        return "stale", ""
    if progress.preview:
        return "preview", ""
    if not progress.finished:
        return "sampling", ""
    diagnostics = progress.posterior.diagnostics
    return ("converged", "") if diagnostics.converged else ("problem", diagnostics.message)
