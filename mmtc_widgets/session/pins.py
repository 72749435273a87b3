"""Operations on a state's tuple of pins."""

from dataclasses import replace

from mmtc_widgets.session.state import Pin, State

MAX_PINS = 4
"""The forest plot has a distinguishable colour and symbol for this many beside the current fit."""


def get_pin(state: State, name: str) -> Pin:
    """Return a pin by name, or raise ValueError.

    Parameters
    ----------
    state : State
        The state that holds the pins.
    name : str
        The pin's name.
    """
    for pin in state.pins:
        if pin.name == name:
            return pin
    raise ValueError(f"No scenario is pinned as “{name}”.")


def add_pin(state: State, name: str) -> tuple[Pin, ...]:
    """Return the pins with the current scenario added.

    Parameters
    ----------
    state : State
        The state whose scenario and seed are pinned.
    name : str
        The new pin's name. An existing pin of that name is replaced.
    """
    pins = {pin.name: pin for pin in state.pins} | {name: Pin(name, state.scenario, state.seed)}
    if len(pins) > MAX_PINS:
        raise ValueError(f"Up to {MAX_PINS} scenarios can be pinned. Remove one first.")
    return tuple(pins.values())


def remove_pin(state: State, name: str) -> tuple[Pin, ...]:
    """Return the pins without one.

    Parameters
    ----------
    state : State
        The state that holds the pins.
    name : str
        The name of the pin to remove.
    """
    removed = get_pin(state, name)
    return tuple(pin for pin in state.pins if pin is not removed)


def rename_pin(state: State, name: str, new_name: str) -> tuple[Pin, ...]:
    """Return the pins with one renamed.

    Parameters
    ----------
    state : State
        The state that holds the pins.
    name, new_name : str
        The pin's current name, and a non-blank name that no other pin has.
    """
    renamed = get_pin(state, name)
    others = {pin.name for pin in state.pins if pin is not renamed}
    if not new_name.strip() or new_name in others:
        raise ValueError(f"Each pinned scenario needs a name of its own, not “{new_name}”.")
    return tuple(replace(pin, name=new_name) if pin is renamed else pin for pin in state.pins)
