"""Detects renames in a network edit and applies them to everything else that holds the names."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import attrgetter
from typing import Literal, NamedTuple

from mmtc_widgets.network import DataError, Network
from mmtc_widgets.network.drafts import rename_in_drafts
from mmtc_widgets.session.fit_request import compute_evidence_digest
from mmtc_widgets.session.state import Pin, Scenario, State

NameKind = Literal["study", "treatment", "outcome"]


class Rename(NamedTuple):
    """One change of a name."""

    kind: NameKind
    old: str
    new: str


class _NameAccessors(NamedTuple):
    get_names: Callable[[Network], tuple[str, ...]]
    rename: Callable[[Network, str, str], Network]


_ACCESSORS: dict[NameKind, _NameAccessors] = {
    "study": _NameAccessors(attrgetter("studies"), Network.rename_study),
    "treatment": _NameAccessors(attrgetter("treatment_order"), Network.rename_treatment),
    "outcome": _NameAccessors(attrgetter("outcomes"), Network.rename_outcome),
}


def find_renames(before: Network, after: Network) -> tuple[Rename, ...]:
    """Find the renames in an edit that leaves every result unchanged.

    Parameters
    ----------
    before, after : Network
        The network before and after the edit.

    Returns
    -------
    tuple of Rename
        Empty if the edit changes results, or only reorders names.
    """
    renames = []
    for kind, accessors in _ACCESSORS.items():
        old_names, new_names = accessors.get_names(before), accessors.get_names(after)
        if len(old_names) != len(new_names):
            return ()
        existing = set(old_names)
        for old, new in zip(old_names, new_names, strict=True):
            if old != new:
                if new in existing:
                    return ()
                renames.append(Rename(kind, old, new))
    if not renames:
        return ()
    digests = {compute_evidence_digest(network.all_on()) for network in (before, after)}
    return tuple(renames) if len(digests) == 1 else ()


def diff_renames(source: Sequence[Rename], target: Sequence[Rename]) -> list[Rename]:
    """Return the renames that convert names from one revision of a document to another.

    Parameters
    ----------
    source, target : sequence of Rename
        Each revision's renames since the document was opened, oldest first.

    Returns
    -------
    list of Rename
        The inverses of the renames that only `source` has, then those that only `target` has.
    """
    shared = 0
    while shared < min(len(source), len(target)) and source[shared] == target[shared]:
        shared += 1
    inverses = [Rename(kind, new, old) for kind, old, new in reversed(source[shared:])]
    return [*inverses, *target[shared:]]


def rename_in_network(network: Network, rename: Rename) -> Network:
    """Apply a rename to a network, if the network has the old name.

    Parameters
    ----------
    network : Network
        The network to edit.
    rename : Rename
        The rename. DataError is raised if `network` has both names.

    Returns
    -------
    Network
    """
    accessors = _ACCESSORS[rename.kind]
    if rename.old not in accessors.get_names(network):
        return network
    return accessors.rename(network, rename.old, rename.new)


def rename_in_state(state: State, rename: Rename) -> State:
    """Apply a rename to a state's scenario, pins, layout and drafts.

    Parameters
    ----------
    state : State
        The state to edit. Its `view` is left to `view_settings.rename_in_view`.
    rename : Rename
        The rename. DataError is raised if a pin has both names.

    Returns
    -------
    State
    """
    scenario, layout = _rename_in_scenario(state.scenario, rename), dict(state.layout)
    if rename.kind == "treatment" and rename.old in layout:
        layout[rename.new] = layout.pop(rename.old)
    return replace(
        state,
        network=scenario.network,
        model=scenario.model,
        mechanism=scenario.mechanism,
        pins=tuple(_rename_in_pin(pin, rename) for pin in state.pins),
        layout=layout,
        drafts=rename_in_drafts(state.drafts, *rename),
    )


def copy_labels_to_pins(state: State) -> State:
    """Give the pins the labels of the state's network, so that a name has one label on screen.

    Parameters
    ----------
    state : State
        The state to edit.

    Returns
    -------
    State
    """
    pins = []
    for pin in state.pins:
        network = pin.scenario.network.with_labels_from(state.network)
        is_unchanged = network is pin.scenario.network
        pins.append(
            pin if is_unchanged else replace(pin, scenario=replace(pin.scenario, network=network))
        )
    return replace(state, pins=tuple(pins))


def _rename_in_scenario(scenario: Scenario, rename: Rename) -> Scenario:
    model, mechanism = scenario.model, scenario.mechanism
    if rename.kind == "outcome":
        model = model.rename_outcomes({rename.old: rename.new})
        mechanism = mechanism and mechanism.rename_outcome(rename.old, rename.new)
    elif rename.kind == "study":
        mechanism = mechanism and mechanism.rename_study(rename.old, rename.new)
    return Scenario(rename_in_network(scenario.network, rename), model, mechanism)


def _rename_in_pin(pin: Pin, rename: Rename) -> Pin:
    if rename.old not in _ACCESSORS[rename.kind].get_names(pin.scenario.network):
        return pin
    try:
        return replace(pin, scenario=_rename_in_scenario(pin.scenario, rename))
    except DataError:
        raise DataError(
            f"The {rename.kind} “{rename.old}” cannot be renamed “{rename.new}”: the pinned "
            f"scenario “{pin.name}” has both. Choose another name, or remove that pin."
        ) from None
