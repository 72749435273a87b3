"""Example networks: published, or simulated and labelled as simulated."""

from collections.abc import Callable
from typing import NamedTuple

from mmtc_widgets.datasets.downloads import DownloadError, fetch_all, get_cache_directory
from mmtc_widgets.datasets.published import alcohol, bcg, linde, poison, smoking
from mmtc_widgets.datasets.simulated import alcohol_simulated, liu_simulated
from mmtc_widgets.network import Network


class Example(NamedTuple):
    """An entry in the menu of examples.

    Attributes
    ----------
    title : str
        The network's name.
    description : str
        Its size and source.
    load : callable
        Returns the network, downloading it if necessary.
    """

    title: str
    description: str
    load: Callable[[], Network]


EXAMPLES = {
    "poison": Example(
        "Home safety", "22 studies of preventing poisoning, 3 outcomes (Achana 2014).", poison
    ),
    "alcohol": Example(
        "Alcohol dependence", "41 drug trials, 3 outcomes (Liu 2018). Downloaded once.", alcohol
    ),
    "linde": Example(
        "Depression in primary care", "66 trials, 5 outcomes (Linde 2015). Downloaded once.", linde
    ),
    "smoking": Example(
        "Smoking cessation", "24 trials, 1 outcome (Hasselblad 1998). Downloaded once.", smoking
    ),
    "bcg": Example(
        "BCG vaccine", "13 trials with their latitudes (Colditz 1994). Downloaded once.", bcg
    ),
    "alcohol_simulated": Example(
        "Alcohol trials (simulated)",
        "41 simulated trials with the reporting pattern of Liu's Table 1.",
        alcohol_simulated,
    ),
    "liu_simulated": Example(
        "Liu's scenario (simulated)",
        "50 simulated trials with 2 correlated outcomes and a known truth.",
        liu_simulated,
    ),
}

__all__ = [
    "EXAMPLES",
    "DownloadError",
    "Example",
    "alcohol",
    "alcohol_simulated",
    "bcg",
    "fetch_all",
    "get_cache_directory",
    "linde",
    "liu_simulated",
    "poison",
    "smoking",
]
