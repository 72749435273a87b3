"""A model as its nearest preset and the settings that differ from it."""

from typing import Any

from mmtc_widgets.model import Model, PerOutcome, PerPair
from mmtc_widgets.model.priors import Prior
from mmtc_widgets.model.selection.mechanisms import Mechanism
from mmtc_widgets.model.selection.setting import ReportingRatio
from mmtc_widgets.model_labels import find_nearest_preset


def generate_model_source(model: Model) -> str:
    """Return a Python expression for a model.

    Parameters
    ----------
    model : Model
        The model. The expression needs `mw`, and the classes that `find_prior_classes` lists.
    """
    if (nearest := find_nearest_preset(model)) is None:
        return f"mw.Model({_format_settings(model.get_settings())})"
    changes = _format_settings(nearest.changes)
    return f"mw.Model.preset({nearest.name!r})" + f".replace({changes})" * bool(changes)


def find_prior_classes(model: Model) -> set[str]:
    """Return the names of the prior classes in `generate_model_source(model)`.

    Parameters
    ----------
    model : Model
        The model.
    """
    nearest = find_nearest_preset(model)
    values = (nearest.changes if nearest else model.get_settings()).values()
    priors = (
        prior
        for value in values
        for prior in (value.list_priors() if isinstance(value, PerOutcome | PerPair) else [value])
    )
    return {type(prior).__name__ for prior in priors if isinstance(prior, Prior)}


def _format_settings(settings: dict[str, Any]) -> str:
    return ", ".join(
        f"{name}={'mw.' * isinstance(value, Mechanism | ReportingRatio)}{value!r}"
        for name, value in settings.items()
    )
