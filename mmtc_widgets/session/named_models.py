"""The labels that a user gives to models. They are view settings, so `.mmtc` files keep them."""

import json
from collections.abc import Mapping
from functools import lru_cache

from mmtc_widgets.model import Model
from mmtc_widgets.model_labels import PRESET_LABELS, find_preset
from mmtc_widgets.session.state import State

NAMED_MODELS_KEY = "Explorer.named_models"
"""The setting that holds each model's `to_dict()` by its label."""
MAX_LABEL_LENGTH = 60
"""In characters. A longer label would fit in neither the toolbar nor a legend."""
_CACHED_MODEL_COUNT = 64  # the toolbar lists the named models in every frame


def read_named_models(view: Mapping[str, object]) -> dict[str, Model]:
    """Return the named models by label, without any entry that a damaged file holds.

    Parameters
    ----------
    view : mapping of str to JSON value
        The view settings.
    """
    saved = view.get(NAMED_MODELS_KEY)
    entries = saved.items() if isinstance(saved, dict) else ()
    return {label: model for label, each in entries if (model := _parse_model(json.dumps(each)))}


def find_model_label(state: State, model: Model) -> str:
    """Return the label that the user gave to a model, or "".

    Parameters
    ----------
    state : State
        Holds the labels.
    model : Model
        The model to look up.
    """
    named_models = read_named_models(state.view)
    return next((label for label, each in named_models.items() if each == model), "")


def add_model_label(state: State, label: str) -> dict[str, object]:
    """Return the value of `NAMED_MODELS_KEY` in which the state's model has a label.

    Parameters
    ----------
    state : State
        Holds the model, and the other labels.
    label : str
        Text that no other model has as its label. A blank one removes the model's label.
    """
    label = " ".join(label.split())
    others = {
        name: model for name, model in read_named_models(state.view).items() if model != state.model
    }
    preset = find_preset(state.model, state.network)
    if label in others or label in (text for key, text in PRESET_LABELS.items() if key != preset):
        raise ValueError(f"Another model is already named “{label}”. Choose a different name.")
    if len(label) > MAX_LABEL_LENGTH:
        raise ValueError(
            f"A model's name has at most {MAX_LABEL_LENGTH} characters, not {len(label):,}."
        )
    models = others | ({label: state.model} if label else {})
    return {name: model.to_dict() for name, model in models.items()}


@lru_cache(_CACHED_MODEL_COUNT)
def _parse_model(text: str) -> Model | None:
    try:
        return Model.from_dict(json.loads(text))
    except ValueError, TypeError, KeyError, AttributeError:
        return None
