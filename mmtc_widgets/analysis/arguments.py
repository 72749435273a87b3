"""Validation of the arguments that the analyses share."""

from mmtc_widgets.analysis.summary import get_name_index
from mmtc_widgets.network import Network
from mmtc_widgets.network.assembly import DirectionOption


def validate_network(network: object) -> None:
    """Raise `TypeError` unless `network` is a `Network`.

    Parameters
    ----------
    network : object
        The argument of a public function.
    """
    if not isinstance(network, Network):
        raise TypeError(
            f"Expected a Network, not {type(network).__name__}. "
            "mw.read_network makes one from a file or a table."
        )


def require_results(network: Network) -> None:
    """Raise `ValueError` unless some switched-on study compares two treatments.

    Parameters
    ----------
    network : Network
        The argument of a public function. Any other type raises `TypeError`.
    """
    validate_network(network)
    if not network.evidence().studies:
        remedy = "Switch a study on" if network.off_studies else "Add a study"
        raise ValueError(
            f"There are no results to analyse. {remedy} that reports an outcome in two arms."
        )


def resolve_outcome(network: Network, outcome: str | None) -> str:
    """Return the named outcome, or the network's only one.

    Parameters
    ----------
    network : Network
        The network that defines the outcomes.
    outcome : str or None
        An outcome's name. None is accepted only if there is a single outcome.
    """
    outcomes = network.outcomes
    if outcome is None and len(outcomes) != 1:
        raise ValueError(f"Name one outcome: {', '.join(outcomes)}.")
    return outcomes[0 if outcome is None else get_name_index(outcome, outcomes, "outcome")]


def apply_directions(network: Network, better: DirectionOption) -> Network:
    """Return the network with the directions that a call gives in place of its own.

    Parameters
    ----------
    network : Network
        The fitted network.
    better : str, mapping or None
        "higher" or "lower", for all outcomes or by outcome. None keeps the network's.
    """
    return network if better is None else network.with_better(better)
