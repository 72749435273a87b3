"""The session's state, as one immutable value."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

from mmtc_widgets.model import Model
from mmtc_widgets.network import Network

if TYPE_CHECKING:  # A dataclass evaluates its annotations, which would resolve a lazy import.
    from mmtc_widgets.model.selection.mechanisms import Mechanism


@dataclass(frozen=True)
class Scenario:
    """The data and assumptions that determine a posterior.

    Parameters
    ----------
    network : Network
        The data, before `mechanism` hides any result.
    model : Model
        The model to fit.
    mechanism : Mechanism, optional
        The reporting mechanism that hides results.
    """

    network: Network
    model: Model
    mechanism: Mechanism | None = None

    @cached_property
    def observed_network(self) -> Network:
        """The network that is fitted: `network` without the hidden results."""
        return self.network if self.mechanism is None else self.mechanism.apply(self.network)


@dataclass(frozen=True)
class Pin:
    """A named scenario, kept for comparison.

    Parameters
    ----------
    name : str
        The label, unique within a state.
    scenario : Scenario
        The pinned data, model and mechanism.
    seed : int
        The session's seed when the scenario was pinned.
    """

    name: str
    scenario: Scenario
    seed: int = 0


@dataclass(frozen=True)
class State:
    """Everything that an `.mmtc` file stores.

    Parameters
    ----------
    network, model, mechanism
        The current scenario; see `Scenario`.
    pins : tuple of Pin
        The pinned scenarios.
    seed : int
        The sampler's seed.
    layout : mapping of str to (float, float)
        The position of each dragged treatment in the graph, each coordinate from 0 to 1.
    view : mapping of str to JSON value
        The panels' settings. They affect no fit and are not part of the undo history.
    drafts : mapping of str to JSON value
        The data panels' state that `network` does not hold, such as cells that are not yet valid.
    """

    network: Network
    model: Model
    mechanism: Mechanism | None = None
    pins: tuple[Pin, ...] = ()
    seed: int = 0
    layout: Mapping[str, tuple[float, float]] = field(default_factory=dict)
    view: Mapping[str, Any] = field(default_factory=dict)
    drafts: Mapping[str, Any] = field(default_factory=dict)

    @property
    def scenario(self) -> Scenario:
        """The current network, model and mechanism."""
        return Scenario(self.network, self.model, self.mechanism)

    def get_setting(self, key: str, default: Any) -> Any:
        """Return a view setting.

        Parameters
        ----------
        key : str
            The setting's key in `view`.
        default : JSON value
            Returned if the setting is absent, or if a file stored a value of another type.

        Returns
        -------
        JSON value
            A value of the same type as `default`.
        """
        value = self.view.get(key, default)
        expected_type = int | float if isinstance(default, int | float) else type(default)
        return value if isinstance(value, expected_type) else default
