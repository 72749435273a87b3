"""The names of the scales on which effects are stated."""

import pandas as pd

from mmtc_widgets.charts.units import get_effect_name
from mmtc_widgets.network import Network

SCALE_COLUMN = "scale"
"""The column that names the scale of each row's effects."""

LOG_PREFIX = "log "


def get_effect_scale(network: Network, outcome: str, *, ratio: bool = False) -> str:
    """Return the scale of an outcome's effects, such as "log odds ratio" or "mean difference".

    Parameters
    ----------
    network : Network
        The network that defines the outcome's measure.
    outcome : str
        The outcome's name.
    ratio : bool
        Whether log ratios have been exponentiated, giving "odds ratio" for example.
    """
    scale = get_effect_name(network, outcome).lower()
    return scale.removeprefix(LOG_PREFIX) if ratio else scale


def add_effect_scale(
    frame: pd.DataFrame, network: Network, outcome: str | None = None, *, ratio: bool = False
) -> pd.DataFrame:
    """Return `frame` with a last column that names the scale of each row's effects.

    Parameters
    ----------
    frame : DataFrame
        Rows of effects.
    network : Network
        The network that defines the outcomes' measures.
    outcome : str, optional
        The outcome of every row. By default it is read from the column `outcome`.
    ratio : bool
        Whether log ratios have been exponentiated.
    """
    outcomes = frame["outcome"].tolist() if outcome is None else [outcome] * len(frame)
    scales = {name: get_effect_scale(network, name, ratio=ratio) for name in set(outcomes)}
    return frame.assign(
        **{SCALE_COLUMN: pd.array([scales[name] for name in outcomes], dtype="str")}
    )
