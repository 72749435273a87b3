"""Keeps the panels' settings consistent with the network that they refer to.

A setting refers to a treatment, outcome or study by holding its name as the value, as an item of
a list, as a segment of the key after a colon ("Risks.baseline:Placebo:death"), or as one side of
the value of a "pair" control ("Placebo v Aspirin", "death and pain").
"""

import re
from collections.abc import Mapping
from typing import Any

from mmtc_widgets.network import Network
from mmtc_widgets.session.named_models import NAMED_MODELS_KEY, read_named_models
from mmtc_widgets.session.renames import Rename

View = Mapping[str, Any]

COMPARATOR_KEY = "comparator"
"""The setting behind the Against control."""
_EXPLORER_PREFIX = "Explorer."
"""Settings with this prefix belong to the Explorer's frame, and outlast the data."""
_KIND_BY_CONTROL = {COMPARATOR_KEY: "treatment", "treatment": "treatment", "outcome": "outcome"}
_KIND_BY_KEY_PREFIX = {
    "NetBenefit.value": "outcome",
    "NetBenefit.cost": "treatment",
    "WeightedRanks.weight": "outcome",
}
"""These keys end in exactly one name, which may hold colons or equal a name of another kind."""


def rename_in_view(view: View, rename: Rename) -> View:
    """Replace a name in every setting that refers to it.

    Parameters
    ----------
    view : mapping of str to JSON value
        The settings.
    rename : Rename
        The old and new names.

    Returns
    -------
    mapping of str to JSON value
    """

    def rename_value(value: Any) -> Any:
        if isinstance(value, list | tuple):
            return type(value)(map(rename_value, value))
        return rename.new if value == rename.old else value

    old = re.escape(rename.old)
    key_pattern = re.compile(f"(?<=:){old}(?=:|$)")
    pair_pattern = re.compile(f"^{old}(?= (v|and) )|((?<= v )|(?<= and )){old}$")
    renamed = dict(view)
    for key, value in view.items():
        prefix, _, name = key.partition(":")
        if prefix in _KIND_BY_KEY_PREFIX:
            if (_KIND_BY_KEY_PREFIX[prefix], name) == (rename.kind, rename.old):
                renamed[f"{prefix}:{rename.new}"] = renamed.pop(key)
            continue
        kind = _KIND_BY_CONTROL.get(key.rpartition(".")[2], rename.kind)
        if kind == rename.kind and not key.startswith(_EXPLORER_PREFIX):
            if _is_pair_setting(key) and isinstance(value, str):
                renamed[key] = pair_pattern.sub(lambda _: rename.new, value)
                continue
            if (new_key := key_pattern.sub(lambda _: rename.new, key)) != key:
                del renamed[key]
            renamed[new_key] = rename_value(value)
    if rename.kind == "outcome" and (models := read_named_models(view)):
        renamed[NAMED_MODELS_KEY] = {
            label: model.rename_outcomes({rename.old: rename.new}).to_dict()
            for label, model in models.items()
        }
    return renamed


def remove_comparator(view: View) -> View:
    """Reset the Against control to the network's reference.

    Parameters
    ----------
    view : mapping of str to JSON value
        The settings.

    Returns
    -------
    mapping of str to JSON value
    """
    return {key: value for key, value in view.items() if key != COMPARATOR_KEY}


def remove_data_settings(view: View, network: Network) -> View:
    """Remove the settings that refer to a network, before another network is opened.

    Parameters
    ----------
    view : mapping of str to JSON value
        The settings.
    network : Network
        The network that is being closed.

    Returns
    -------
    mapping of str to JSON value
    """
    names = {*network.studies, *network.treatments, *network.outcomes, *network.study_columns}

    def refers_to_data(key: str, value: Any) -> bool:
        items = value if isinstance(value, list | tuple) else [value]
        holds_name = any(isinstance(item, str) and item in names for item in items)
        return holds_name or ":" in key or _is_pair_setting(key)

    return {
        key: value
        for key, value in remove_comparator(view).items()
        if key.startswith(_EXPLORER_PREFIX) or not refers_to_data(key, value)
    }


def _is_pair_setting(key: str) -> bool:
    return key.rpartition(".")[2] == "pair"
