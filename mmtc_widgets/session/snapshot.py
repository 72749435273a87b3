"""The state and its fits at one instant, which is what a panel renders."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from mmtc_widgets.model import Model
from mmtc_widgets.network import Network
from mmtc_widgets.session.fit_request import FitProgress
from mmtc_widgets.session.state import Scenario, State

if TYPE_CHECKING:
    from mmtc_widgets.inference import Posterior

Phase = Literal["stale", "preview", "sampling", "converged", "problem"]


@dataclass(frozen=True)
class PinnedFit:
    """A pin and its draws, which the session retains for as long as the pin exists.

    Parameters
    ----------
    name, scenario, seed
        As in `Pin`.
    progress : FitProgress
        The draws, and whether they are a preview, finished or failed.
    """

    name: str
    scenario: Scenario
    seed: int
    progress: FitProgress

    @property
    def posterior(self) -> Posterior | None:
        """The pin's draws; None before the first batch and after a failure."""
        return self.progress.posterior


@dataclass(frozen=True)
class SessionSnapshot:
    """An immutable view of a session.

    Parameters
    ----------
    state : State
        The session's state.
    observed_network : Network
        The network that is being fitted: the state's, without what its mechanism hides.
    latest_posterior : Posterior or None
        The newest draws. They belong to an earlier state unless `current` is true.
    previous_posterior : Posterior or None
        The last finished fit before the most recent edit that changed the posterior.
    phase : {"stale", "preview", "sampling", "converged", "problem"}
        The status that widgets show.
    current : bool
        Whether `latest_posterior` belongs to `state`.
    finished : bool
        Whether the fit of `state` has ended, successfully or not.
    message : str
        The reason that the fit failed, did not converge or was refused.
    dragging : bool
        Whether a gesture, such as a slider drag, is in progress.
    compiling : bool
        Whether the fit is waiting for its sampler to compile.
    elapsed_seconds : float
        Wall-clock time that the fit has taken.
    pinned_fits : tuple of PinnedFit
        The fit of each of `state.pins`, in the same order.
    """

    state: State
    observed_network: Network
    latest_posterior: Posterior | None
    previous_posterior: Posterior | None
    phase: Phase
    current: bool
    finished: bool
    message: str = ""
    dragging: bool = False
    compiling: bool = False
    elapsed_seconds: float = 0.0
    pinned_fits: tuple[PinnedFit, ...] = ()

    @property
    def network(self) -> Network:
        """The state's network."""
        return self.state.network

    @property
    def model(self) -> Model:
        """The state's model."""
        return self.state.model

    @property
    def posterior(self) -> Posterior:
        """The newest draws. Raises ValueError if there are none."""
        if self.latest_posterior is None:
            raise ValueError(self.message or "There is no fit yet.")
        return self.latest_posterior

    @property
    def pins_finished(self) -> bool:
        """Whether the fit of every pin has ended."""
        return all(pinned.progress.finished for pinned in self.pinned_fits)
