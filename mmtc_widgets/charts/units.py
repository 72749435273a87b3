"""The name of an outcome's effects on an axis that is not exponentiated."""

from mmtc_widgets.network import MEASURES, Network


def get_effect_name(network: Network, outcome: str) -> str:
    """Return a label such as "Log odds ratio" or "Mean difference".

    Parameters
    ----------
    network : Network
        The network, for its measures.
    outcome : str
        One of its outcomes.
    """
    return MEASURES[network.measures[outcome]].linear_name.capitalize()
