"""Posterior summaries and name look-ups that the analyses share."""

from collections.abc import Sequence

import numpy as np

from mmtc_widgets.array_types import Floats
from mmtc_widgets.network import format_unknown_name

DEFAULT_LEVEL = 0.95


def summarize_draws(draws: Floats, level: float = DEFAULT_LEVEL) -> dict[str, Floats]:
    """Compute the mean, SD, median and equal-tailed interval over the first axis.

    Parameters
    ----------
    draws : ndarray, shape (draw, ...)
        The draws. They are not modified.
    level : float
        The interval's probability, between 0 and 1.

    Returns
    -------
    dict of ndarray
        `mean`, `sd`, `lower`, `median` and `upper`, each of shape `draws.shape[1:]`.
    """
    lower, median, upper = compute_probabilities(level).tolist()
    # One sort of contiguous rows is several times faster than np.quantile's partitions.
    ordered = np.array(np.moveaxis(draws, 0, -1), order="C")
    ordered.sort()
    last_index = ordered.shape[-1] - 1

    def interpolate_quantile(probability: float) -> Floats:
        index, fraction = divmod(probability * last_index, 1)
        low, high = ordered[..., int(index)], ordered[..., min(int(index) + 1, last_index)]
        return np.asarray(low + fraction * (high - low))

    return {
        "mean": ordered.mean(axis=-1),
        "sd": ordered.std(axis=-1, ddof=1),
        "lower": interpolate_quantile(lower),
        "median": interpolate_quantile(median),
        "upper": interpolate_quantile(upper),
    }


def compute_probabilities(level: float) -> Floats:
    """Return the cumulative probabilities of an interval's lower limit, median and upper limit.

    Parameters
    ----------
    level : float
        The equal-tailed interval's probability, between 0 and 1.
    """
    if not 0 < level < 1:
        raise ValueError(f"level must lie between 0 and 1, such as 0.95, not {level!r}.")
    return np.array([(1 - level) / 2, 0.5, (1 + level) / 2])


def describe_level(level: float) -> list[str]:
    """Return a note that states the intervals' probability, unless it is the default.

    Parameters
    ----------
    level : float
        The intervals' probability.
    """
    return [] if level == DEFAULT_LEVEL else [f"Intervals are {100 * level:g}%."]


def get_name_index(name: str, names: Sequence[str], kind: str) -> int:
    """Return the index of `name` in `names`, or raise a `ValueError` that lists the choices.

    Parameters
    ----------
    name : str
        The name that the user gave.
    names : sequence of str
        The valid names.
    kind : str
        What is named, such as "treatment", for the error message.
    """
    if name not in names:
        raise ValueError(format_unknown_name(kind, name, names))
    return names.index(name)


def get_outcome_indices(names: Sequence[str], outcomes: str | Sequence[str] | None) -> list[int]:
    """Return the indices of the selected outcomes, without repeats.

    Parameters
    ----------
    names : sequence of str
        All of the outcomes.
    outcomes : str, sequence of str or None
        One name, several names, or None for all.
    """
    selected = names if outcomes is None else [outcomes] if isinstance(outcomes, str) else outcomes
    return [get_name_index(outcome, names, "outcome") for outcome in dict.fromkeys(selected)]
