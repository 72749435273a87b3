"""The options of controls that choose a treatment or an outcome: labels, keyed by name."""

from collections.abc import Iterable

from mmtc_widgets.network import Network


def list_treatment_options(
    network: Network, names: Iterable[str] | None = None, *, excluded: str = ""
) -> dict[str, str]:
    """Return treatments' labels by name.

    Parameters
    ----------
    network : Network
        Holds the labels.
    names : iterable of str, optional
        Treatments or components; by default all of the network's treatments.
    excluded : str
        A name to omit.
    """
    names = network.treatments if names is None else names
    return {name: network.labels.format_treatment(name) for name in names if name != excluded}


def list_outcome_options(network: Network, *, excluded: str | None = None) -> dict[str, str]:
    """Return outcomes' labels by name.

    Parameters
    ----------
    network : Network
        Holds the outcomes and their labels.
    excluded : str, optional
        A name to omit.
    """
    names = (name for name in network.outcomes if name != excluded)
    return {name: network.labels.format_outcome(name) for name in names}
