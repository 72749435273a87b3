"""Borrowing of strength: the joint model's intervals beside those of one outcome at a time."""

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.effects.relative import (
    compute_effects,
    get_comparator_index,
)
from mmtc_widgets.analysis.summary import summarize_draws
from mmtc_widgets.array_types import Floats
from mmtc_widgets.model import Model
from mmtc_widgets.network import Network
from mmtc_widgets.network.messages import Message, Wording
lazy from mmtc_widgets.inference.posterior import Posterior

UNIVARIATE_PREFIX = "univariate_"
NOISE_STANDARD_ERRORS = 2
"""A change of width within this many Monte Carlo standard errors is reported as no change."""

_BATCH_COUNT = 8  # few enough that each batch has draws in both 2.5% tails
_UNIVARIATE_COLUMNS = ("basis", "lower", "median", "upper", "unbounded")


def validate_joint_model(network: Network, model: Model) -> None:
    """Raise `ValueError` if no outcome can borrow from another.

    Parameters
    ----------
    network : Network
        The data.
    model : Model
        The model that is compared with its univariate counterpart.
    """
    if len(network.outcomes) < 2:
        raise ValueError("With one outcome there is nothing to borrow from.")
    if model == model.univariate():
        remedy = Wording(", such as default or achana-2b", " under “Model”")
        raise ValueError(
            Message(
                t"This model fits each outcome alone, so it borrows nothing. Choose a joint "
                t"model{remedy}."
            )
        )


def compute_borrowing(
    joint: Posterior, univariate: Posterior, comparator: str | None = None
) -> pd.DataFrame:
    """Compute both fits' effects, and the relative change in each interval's width.

    Parameters
    ----------
    joint, univariate : Posterior
        Two fits of one network.
    comparator : str, optional
        The treatment that effects are against; by default the reference.

    Returns
    -------
    DataFrame
        `width_change` is −0.2 where the joint interval is a fifth narrower, and NaN where either
        fit has no bounded estimate. `width_change_se` is its Monte Carlo standard error.
    """
    if joint.network.with_better(None) != univariate.network.with_better(None):
        raise ValueError("The univariate fit must be of the same network.")
    table, other = compute_effects(joint, comparator), compute_effects(univariate, comparator)
    width_ratio = (table["upper"] - table["lower"]) / (other["upper"] - other["lower"])
    width_ratio = width_ratio.mask(table["unbounded"] | other["unbounded"])
    index = get_comparator_index(joint.evidence, comparator)
    error = np.hypot(_estimate_width_error(joint, index), _estimate_width_error(univariate, index))
    return table.drop(columns=["mean", "sd"]).assign(
        **{UNIVARIATE_PREFIX + name: other[name] for name in _UNIVARIATE_COLUMNS},
        width_change=width_ratio - 1,
        width_change_se=width_ratio * error,
    )


def select_univariate_effects(table: pd.DataFrame) -> pd.DataFrame:
    """Return the univariate fit's part of a borrowing table, with the columns of `effects`.

    Parameters
    ----------
    table : DataFrame
        Rows of `compute_borrowing`.
    """
    return table[["outcome", "treatment", "comparator"]].assign(
        **{name: table[UNIVARIATE_PREFIX + name] for name in _UNIVARIATE_COLUMNS}
    )


def _estimate_width_error(posterior: Posterior, comparator: int) -> Floats:
    """Return the relative Monte Carlo error of each interval's width, by batch means."""
    draws = np.delete(posterior.compute_effect_draws(comparator), comparator, axis=1)
    batch_size = len(draws) // _BATCH_COUNT
    batches = draws[: batch_size * _BATCH_COUNT].reshape(_BATCH_COUNT, batch_size, *draws.shape[1:])
    summary = summarize_draws(batches.swapaxes(0, 1))
    widths = summary["upper"] - summary["lower"]
    error: Floats = widths.std(axis=0, ddof=1) / widths.mean(axis=0) / np.sqrt(_BATCH_COUNT)
    return error.T.ravel()
