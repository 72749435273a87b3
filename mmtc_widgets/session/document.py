"""The .mmtc document: the whole state as versioned JSON. Opening one runs no code."""

import json
import os
import shutil
from collections.abc import Callable
from math import isfinite
from pathlib import Path
from typing import Any, Protocol, runtime_checkable
from uuid import uuid4

from mmtc_widgets.model import Model, resolve_model
from mmtc_widgets.network import DataError, Network, Problem
from mmtc_widgets.network.errors import get_error_message, raise_if_problems
from mmtc_widgets.network.messages import Message
from mmtc_widgets.network.serialization import require_type
from mmtc_widgets.session.migrations import VERSION, migrate_document
from mmtc_widgets.session.pins import MAX_PINS
from mmtc_widgets.session.session import Session
from mmtc_widgets.session.state import Pin, Scenario, State
lazy from mmtc_widgets.model.selection.mechanisms import Mechanism
lazy from mmtc_widgets.results.fitted import Fit


@runtime_checkable
class HasSession(Protocol):
    """An Explorer or one of its panels."""

    session: Session


FORMAT = "mmtc"
MAX_BYTES = 200_000_000
_REMEDY = "Restore it from a copy or a checkpoint, or correct it in a text editor."


def serialize_state(state: State) -> str:
    """Return the text of an `.mmtc` file.

    Parameters
    ----------
    state : State
        The state to store. Equal states give equal text.
    """
    document = {
        "format": FORMAT,
        "version": VERSION,
        "seed": int(state.seed),
        **_serialize_scenario(state.scenario, None),
        "layout": {name: list(state.layout[name]) for name in sorted(state.layout)},
        "pins": [
            {
                "name": pin.name,
                "seed": int(pin.seed),
                **_serialize_scenario(pin.scenario, state.network),
            }
            for pin in state.pins
        ],
        "view": dict(sorted(state.view.items())),
        "drafts": dict(sorted(state.drafts.items())),
    }
    return _format_json(document) + "\n"


def _serialize_scenario(scenario: Scenario, current: Network | None) -> dict[str, Any]:
    network = {} if scenario.network == current else {"network": scenario.network.to_dict()}
    mechanism = None if scenario.mechanism is None else scenario.mechanism.to_dict()
    return {"model": scenario.model.to_dict(), "mechanism": mechanism, **network}


def _format_json(value: Any, key: str = "", indent: str = "") -> str:
    """Format JSON with one study per line, so that a diff shows which study changed."""
    inner = indent + "  "
    if isinstance(value, dict) and (not indent or key in ("network", "pin")):
        lines = [f"{inner}{json.dumps(k)}: {_format_json(v, k, inner)}" for k, v in value.items()]
        return "{\n" + ",\n".join(lines) + f"\n{indent}}}"
    if value and key in ("studies", "pins"):
        lines = [
            inner + _format_json(item, "pin" if key == "pins" else "", inner) for item in value
        ]
        return "[\n" + ",\n".join(lines) + f"\n{indent}]"
    return json.dumps(value, ensure_ascii=False, allow_nan=False)


def deserialize_state(text: str | bytes) -> State:
    """Parse and validate the text of an `.mmtc` file.

    Parameters
    ----------
    text : str or bytes
        The file's content, in this or an earlier format version.

    Returns
    -------
    State

    Raises
    ------
    DataError
        If the file is damaged, larger than `MAX_BYTES`, or of a newer version.
    """
    document = migrate_document(_parse_document(text))
    problems: list[Problem] = []

    def read_entry[T](name: str, read: Callable[[Any], T], default: Any = None) -> T | None:
        try:
            return read(document.get(name, default))
        except DataError as error:
            problems.extend(error.problems)
        except (ValueError, TypeError, LookupError, AttributeError, OverflowError) as error:
            cause = get_error_message(error)
            if isinstance(error, KeyError):
                cause = Message(t"{error.args[0]!r} is missing")
            stop = "" if cause.endswith(".") else "."
            message = Message(t"The file's entry “{name}” is damaged: {cause}{stop} {_REMEDY}")
            problems.append(Problem(message))
        return None

    network = read_entry("network", _read_network)
    model = read_entry("model", _read_model)
    mechanism = read_entry("mechanism", _read_mechanism)
    seed = read_entry("seed", _read_seed, 0) or 0
    pins = read_entry("pins", lambda saved: _read_pins(saved, network or Network(), seed), [])
    layout = read_entry("layout", _read_layout, {})
    view = read_entry("view", lambda saved: require_type(dict, saved), {})
    drafts = read_entry("drafts", lambda saved: require_type(dict, saved), {})
    raise_if_problems(problems)
    assert network is not None and model is not None
    return State(
        network, model, mechanism, pins or (), seed, layout or {}, view or {}, drafts or {}
    )


def _parse_finite_float(text: str) -> float:
    if not isfinite(number := float(text)):
        raise ValueError(f"it holds the number {text[:20]}")
    return number


def _parse_document(text: str | bytes) -> dict[str, Any]:
    if len(text) > MAX_BYTES:
        raise DataError(f"The file is larger than the limit of {MAX_BYTES // 1_000_000} MB.")
    if not text.strip():
        raise DataError(f"The file is empty. {_REMEDY}")
    try:
        source = text.removeprefix("\ufeff") if isinstance(text, str) else text
        document = json.loads(
            source, parse_float=_parse_finite_float, parse_constant=_parse_finite_float
        )
        # JSON can escape a lone surrogate, which could not be saved as UTF-8 again.
        json.dumps(document, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        location = f"line {error.lineno}, column {error.colno}"
        raise DataError(f"The file is damaged at {location}: {error.msg}. {_REMEDY}") from None
    except (ValueError, RecursionError) as error:
        raise DataError(f"The file is damaged: {error}. {_REMEDY}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise DataError("This is not an .mmtc document. Open tables of trials as CSV or xlsx.")
    version = document.get("version")
    if type(version) is not int or version < 1:
        raise DataError(f"The file is damaged: it has no valid version number. {_REMEDY}")
    if version > VERSION:
        raise DataError(
            f"The file was saved by a newer mmtc-widgets (format version {version}; this one reads "
            f"up to {VERSION}). Upgrade mmtc-widgets to open it."
        )
    return document


def _read_network(saved: object) -> Network:
    return Network.from_dict(require_type(dict, saved))


def _read_model(saved: object) -> Model:
    return Model.from_dict(require_type(dict, saved))


def _read_mechanism(saved: object) -> Mechanism | None:
    return None if saved is None else Mechanism.from_dict(require_type(dict, saved))


def _read_pins(saved: object, current: Network, default_seed: int) -> tuple[Pin, ...]:
    pins = require_type(list, saved)
    if len(pins) > MAX_PINS or len({pin["name"] for pin in pins}) < len(pins):
        raise ValueError(f"there can be up to {MAX_PINS}, each with its own name")
    return tuple(
        Pin(
            require_type(str, pin["name"]),
            Scenario(
                _read_network(pin["network"]) if "network" in pin else current,
                _read_model(pin["model"]),
                _read_mechanism(pin.get("mechanism")),
            ),
            _read_seed(pin.get("seed", default_seed)),
        )
        for pin in pins
    )


def _read_seed(saved: object) -> int:
    if type(saved) is not int:
        raise ValueError("it must be a whole number")
    return saved


def _read_layout(saved: object) -> dict[str, tuple[float, float]]:
    return {
        name: (_parse_finite_float(str(x)), _parse_finite_float(str(y)))
        for name, (x, y) in require_type(dict, saved).items()
    }


def _get_state(work: object) -> State:
    """Return the state that `save` stores for its argument."""
    if isinstance(work, State):
        return work
    if isinstance(work, Session):
        return work.state
    if isinstance(work, HasSession):
        return work.session.state
    if isinstance(work, Network):
        return State(work, resolve_model(None, work))
    if isinstance(work, Fit):
        return State(work.network, work.model, seed=work.seed)
    raise TypeError(
        "work must be an Explorer, a panel, a Session, a Fit or a Network, "
        f"not {type(work).__name__}. Call save(work, path)."
    )


def save(work: State | Session | HasSession | Fit | Network, path: str | os.PathLike[str]) -> None:
    """Write an `.mmtc` file atomically: an interruption leaves an existing file unchanged.

    Parameters
    ----------
    work : Explorer, Panel, Session, State, Fit or Network
        The source of the data, model, pins and view settings to save. A fit gives its data, model
        and seed, and a network is saved with the default model.
    path : str or path-like
        The file to write or replace.
    """
    content = serialize_state(_get_state(work)).encode()
    target = Path(path).expanduser().resolve()
    temporary_path = target.with_name(f".{uuid4().hex}.tmp")
    try:
        with temporary_path.open("xb") as file:
            if target.exists():
                shutil.copymode(target, temporary_path)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary_path.replace(target)
    except OSError as error:
        raise type(error)(error.errno, error.strerror, str(path)) from None
    finally:
        temporary_path.unlink(missing_ok=True)


def read_state(path: str | os.PathLike[str]) -> State:
    """Read the state in an `.mmtc` file.

    Parameters
    ----------
    path : str or path-like
        The file to read.
    """
    with Path(path).expanduser().open("rb") as file:
        return deserialize_state(file.read(MAX_BYTES + 1))


def load(path: str | os.PathLike[str]) -> Session:
    """Open an `.mmtc` file.

    Parameters
    ----------
    path : str or path-like
        The file to read. A damaged one raises DataError.

    Returns
    -------
    Session
        Pass it to `mw.Explorer`, or read its `network`, `model` or `fit`.
    """
    return Session(read_state(path))
