"""The dependence of the reporting probability on results: one rule per kind of mechanism."""

from collections.abc import Callable
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from mmtc_widgets.array_types import Floats, Indices

type ProbabilityTable = tuple[tuple[float, ...], ...]

P_BANDS = ("p < .01", "p < .05", "p < .10", "p ≥ .10")
_CRITICAL_VALUES = np.array([NormalDist().inv_cdf(1 - p / 2) for p in (0.01, 0.05, 0.10)])


def classify_significance(z: Floats) -> Indices:
    """Return the index in `P_BANDS` of each Wald statistic.

    Parameters
    ----------
    z : ndarray of shape (study,)
        NaN, for an absent result, counts as not significant.
    """
    return np.asarray((np.nan_to_num(np.abs(z))[:, None] <= _CRITICAL_VALUES).sum(axis=1))


def classify_direction(z: Floats) -> Indices:
    """Return 0 to 3, from significantly favourable to significantly unfavourable.

    Parameters
    ----------
    z : ndarray of shape (study,)
        Wald statistics, positive where the result favours the treatment.
    """
    return np.asarray(
        (z[:, None] <= np.array([_CRITICAL_VALUES[1], 0, -_CRITICAL_VALUES[1]])).sum(axis=1)
    )


@dataclass(frozen=True)
class Axis:
    """The rows or the columns of a table of reporting probabilities.

    Parameters
    ----------
    labels : tuple of str
        The name of each band.
    band : callable
        Maps an array of Wald statistics to indices into `labels`.
    cuts : tuple of float
        The statistics at which `band` changes, in ascending order.
    signed : bool
        Whether `band` needs statistics that are positive for a favourable result.
    """

    labels: tuple[str, ...]
    band: Callable[[Floats], Indices]
    cuts: tuple[float, ...] = ()
    signed: bool = False


ANY = Axis(("any result",), lambda z: np.zeros(len(z), dtype=np.int64))
SIGNIFICANCE = Axis(P_BANDS, classify_significance, (*-_CRITICAL_VALUES, *_CRITICAL_VALUES[::-1]))
DIRECTION = Axis(
    ("better, p < .05", "better", "worse", "worse, p < .05"),
    classify_direction,
    (-_CRITICAL_VALUES[1], 0.0, _CRITICAL_VALUES[1]),
    signed=True,
)


@dataclass(frozen=True)
class Rule:
    """A kind of mechanism.

    Parameters
    ----------
    label : str
        Its name in controls and tables.
    help : str
        A one-sentence explanation.
    rows : Axis
        Classifies the study's result on the always-reported outcome.
    columns : Axis
        Classifies the result that may be hidden.
    table : tuple of tuple of float
        The default reporting probabilities.
    """

    label: str
    help: str
    rows: Axis
    columns: Axis
    table: ProbabilityTable


RULES: dict[str, Rule] = {
    "none": Rule("None", "No result is hidden.", ANY, ANY, ((1.0,),)),
    "mcar": Rule(
        "MCAR",
        "Missing completely at random: results are lost whatever they show.",
        ANY,
        ANY,
        ((0.7,),),
    ),
    "mar": Rule(
        "MAR",
        "Missing at random: a study whose always-reported outcome is not significant "
        "tends to leave out its other results.",
        SIGNIFICANCE,
        ANY,
        ((0.95,), (0.80,), (0.60,), (0.40,)),
    ),
    "mnar": Rule(
        "MNAR",
        "Missing not at random: a result is left out mostly because it is itself not significant.",
        SIGNIFICANCE,
        SIGNIFICANCE,
        (
            (0.99, 0.95, 0.80, 0.40),
            (0.95, 0.90, 0.75, 0.30),
            (0.95, 0.85, 0.70, 0.25),
            (0.90, 0.80, 0.70, 0.20),
        ),
    ),
    "direction": Rule(
        "Direction",
        "Missing not at random: a result is left out mostly because it goes against the treatment.",
        ANY,
        DIRECTION,
        ((0.95, 0.80, 0.40, 0.20),),
    ),
}
