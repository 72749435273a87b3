"""The edits of a network's labels. Each function returns the fields that change."""

from collections.abc import Iterator

from mmtc_widgets.network.data import NetworkData
from mmtc_widgets.network.edits import Changes
from mmtc_widgets.network.errors import Problem, raise_if_problems
from mmtc_widgets.network.labels import (
    LABEL_KINDS,
    LabelKind,
    Labels,
    find_label_conflicts,
    parse_labels,
)
from mmtc_widgets.network.limits import MAX_NAME_LENGTH


def set_labels(network: NetworkData, treatments: object, outcomes: object) -> Changes:
    """Implement `Network.with_labels`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    treatments, outcomes
        The method's arguments, in order.
    """
    labels = network.labels
    for kind, given in zip(LABEL_KINDS, (treatments, outcomes), strict=True):
        if given is not None:
            labels = labels.update(kind, parse_labels(kind, given, network.get_label_keys(kind)))
    raise_if_problems([p for kind in LABEL_KINDS for p in _find_problems(network, labels, kind)])
    return {"labels": labels}


def _find_problems(network: NetworkData, labels: Labels, kind: LabelKind) -> Iterator[Problem]:
    mapping = labels.get_mapping(kind)
    for name, other in find_label_conflicts(mapping, network.get_label_keys(kind)).items():
        yield Problem(
            f"The label “{mapping[name]}” would stand for two {kind}s, which are named {other} "
            f"and {name}. Choose another label."
        )


def reconcile_labels(network: NetworkData, labels: Labels) -> Labels:
    """Adapt labels to a network's names, so that no edit of a name fails because of a label.

    A label is dropped with its name. One that looks like another name or an earlier label gets its
    own name appended, as in "Equipment (FE)", or is dropped if that does not set it apart.

    Parameters
    ----------
    network : NetworkData
        The network whose names are used.
    labels : Labels
        Labels that were valid for other names.
    """
    for kind in LABEL_KINDS:
        names = network.get_label_keys(kind)
        labels = labels.select(kind, names)
        mapping = labels.get_mapping(kind)
        qualified = {n: f"{mapping[n]} ({n})" for n in find_label_conflicts(mapping, names)}
        labels = labels.update(kind, qualified)
        too_long = [name for name, label in qualified.items() if len(label) > MAX_NAME_LENGTH]
        conflicts = find_label_conflicts(labels.get_mapping(kind), names)
        labels = labels.update(kind, dict.fromkeys([*too_long, *conflicts]))
    return labels


def copy_labels(network: NetworkData, source: NetworkData) -> Changes:
    """Implement `Network.with_labels_from`.

    Parameters
    ----------
    network : NetworkData
        The network to edit.
    source
        The method's arguments, in order.
    """
    # The source's labels come first, so that they stay unchanged in a conflict of two labels.
    labels = source.labels
    for kind in LABEL_KINDS:
        own_names = set(network.get_label_keys(kind)) - set(source.get_label_keys(kind))
        labels = labels.update(kind, network.labels.select(kind, own_names).get_mapping(kind))
    return {"labels": reconcile_labels(network, labels)}
