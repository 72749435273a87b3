"""The records of a network: results, studies and outcomes."""

from dataclasses import dataclass, fields
from functools import cached_property
from math import isfinite
from numbers import Real
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mmtc_widgets.network.errors import DataError
from mmtc_widgets.network.measures import Kind, Measure
from mmtc_widgets.network.messages import Wording

Direction = Literal["higher", "lower"]
Value = str | int | float

NUMERIC_FIELDS = ("events", "n", "mean", "sd", "se", "difference", "exposure", "time")
FIELD_HEADINGS = {
    "events": "Events",
    "n": "People",
    "mean": "Mean",
    "sd": "SD",
    "se": "SE",
    "difference": "Difference",
    "exposure": "Person-time",
    "time": "Follow-up",
}
"""The heading of each numeric field's column in the table editor."""
FIELD_WORDINGS = {field: Wording(field, f"“{text}”") for field, text in FIELD_HEADINGS.items()}
"""Each numeric field as a `Message` names it."""
FOLLOW_UP_FIELDS = ("exposure", "time")
# Saved networks have study columns called "exposure" and "time", so those names stay available.
RESERVED_COLUMNS = (
    "study",
    "treatment",
    "outcome",
    *(field for field in NUMERIC_FIELDS if field not in FOLLOW_UP_FIELDS),
    "imagined",
    "on",
)


class Result(NamedTuple):
    """What one arm reports on one outcome.

    Attributes
    ----------
    treatment, outcome : str
        The arm and the outcome.
    events, n : float or None
        The number of events and of participants.
    mean, sd : float or None
        A mean needs `se`, or `sd` and `n`.
    se : float or None
        The standard error of `mean` or of `difference`. In the baseline arm of contrasts, it is
        that arm's own standard error.
    difference : float or None
        The contrast with the study's baseline arm, which has none itself.
    exposure : float or None
        The person-time in which the events occurred.
    time : float or None
        The follow-up time by which `events` of `n` participants had the event.
    """

    treatment: str
    outcome: str
    events: float | None = None
    n: float | None = None
    mean: float | None = None
    sd: float | None = None
    se: float | None = None
    difference: float | None = None
    exposure: float | None = None
    time: float | None = None

    @property
    def key(self) -> tuple[str, str]:
        """The treatment and outcome, which identify a result within its study."""
        return self.treatment, self.outcome

    @property
    def values(self) -> tuple[float | None, ...]:
        """The numbers, in the order of `NUMERIC_FIELDS`."""
        return self[2:]

    @property
    def numbers(self) -> dict[str, float]:
        """The numbers that are given, by field."""
        pairs = zip(NUMERIC_FIELDS, self.values, strict=True)
        return {field: value for field, value in pairs if value is not None}

    @property
    def kind(self) -> Kind:
        """Whether the estimate is a count of events, a mean or a contrast."""
        if self.events is not None:
            return "counts"
        return "contrasts" if self.mean is None else "means"

    @property
    def is_baseline(self) -> bool:
        """Whether it has no estimate, which is valid only in the baseline arm of contrasts."""
        return self.events is None and self.mean is None and self.difference is None


class ArmSize(NamedTuple):
    """The size of one arm, from which the precision of an unreported result is imputed.

    Attributes
    ----------
    treatment : str
        The arm.
    n, exposure : float or None
        Its number of participants, and its person-time.
    """

    treatment: str
    n: float | None = None
    exposure: float | None = None

    def with_value(self, field: str, value: object) -> ArmSize:
        """Return a copy with one number changed.

        Parameters
        ----------
        field : {"n", "exposure"}
            The number to change.
        value : float or None
            None clears it.
        """
        if isinstance(value, bool) or not isinstance(value, Real | None):
            raise DataError(
                t"The size of “{self.treatment:treatment}” must be a number, not “{value}”."
            )
        number = None if value is None else float(value)
        return self._replace(n=number) if field == "n" else self._replace(exposure=number)


class Outcome(NamedTuple):
    """An outcome's settings.

    Attributes
    ----------
    name : str
        Unique within the network.
    measure : str
        A key of `MEASURES`.
    better : {"higher", "lower"} or None
        The favourable direction, if it is stated.
    """

    name: str
    measure: Measure = "log_odds"
    better: Direction | None = None


class Frozen:
    """Equality, hashing and pickling for frozen dataclasses that cache derived values."""

    def _get_compared_values(self) -> tuple[Any, ...]:
        return tuple(getattr(self, f.name) for f in fields(self) if f.compare)  # type: ignore[arg-type]

    @cached_property
    def _hash(self) -> int:
        return hash(self._get_compared_values())

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, type(self))
            and self._get_compared_values() == other._get_compared_values()
        )

    def __getstate__(self) -> dict[str, Any]:
        # String hashes differ between processes, so cached values are not pickled.
        return {f.name: getattr(self, f.name) for f in fields(self)}  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class Study(Frozen):
    """One trial.

    Attributes
    ----------
    name : str
        Unique within the network.
    arms : tuple of str
        The treatments compared.
    results : tuple of Result
        At most one for each arm and outcome.
    columns : tuple of (str, value)
        The study-level variables.
    correlations : tuple of (str, str, float)
        Known within-study correlations of pairs of outcomes.
    imagined : bool
        Whether the trial is hypothetical.
    unmeasured : tuple of str
        The outcomes that it never measured, sorted. Its other unreported results are suspect.
    sizes : tuple of ArmSize
        Arm sizes that are given apart from the results, in the order of `arms`.
    """

    name: str
    arms: tuple[str, ...]
    results: tuple[Result, ...] = ()
    columns: tuple[tuple[str, Value], ...] = ()
    correlations: tuple[tuple[str, str, float], ...] = ()
    imagined: bool = False
    unmeasured: tuple[str, ...] = ()
    sizes: tuple[ArmSize, ...] = ()

    def __post_init__(self) -> None:
        # An edit that removes an arm removes its size. A size that the arm's results repeat is
        # dropped, so that it cannot outlive a later correction of them.
        if self.sizes:
            by_arm = {size.treatment: size for size in self.sizes if size[1:] != (None, None)}
            sizes = (by_arm[arm] for arm in self.arms if arm in by_arm)
            vars(self)["sizes"] = tuple(s for s in sizes if s != self._infer_size(s.treatment))

    def _infer_size(self, arm: str) -> ArmSize:
        results = [result for result in self.results if result.treatment == arm]
        n = max((r.n for r in results if r.n), default=None)
        return ArmSize(arm, n, max((r.exposure for r in results if r.exposure), default=None))

    @cached_property
    def resolved_sizes(self) -> tuple[ArmSize, ...]:
        """Each arm's size: the entry in `sizes`, or else the largest among the arm's results."""
        given = {size.treatment: size for size in self.sizes}
        sizes = []
        for arm in self.arms:
            _, n, exposure = given.get(arm, ArmSize(arm))
            inferred = self._infer_size(arm)
            sizes.append(ArmSize(arm, n or inferred.n, exposure or inferred.exposure))
        return tuple(sizes)

    @cached_property
    def results_by_outcome(self) -> dict[str, list[Result]]:
        """The results of each reported outcome."""
        groups: dict[str, list[Result]] = {}
        for result in self.results:
            groups.setdefault(result.outcome, []).append(result)
        return groups

    @cached_property
    def value_matrix(self) -> NDArray[np.float64]:
        """The results' numbers, of shape (result, `NUMERIC_FIELDS`), with NaN where not given."""
        values = [result.values for result in self.results]
        return np.array(values, dtype=float).reshape(-1, len(NUMERIC_FIELDS))

    def get_result(self, treatment: str, outcome: str) -> Result | None:
        """Return one arm's result on one outcome, or None if it is not reported.

        Parameters
        ----------
        treatment, outcome : str
            The arm and the outcome.
        """
        results = self.results_by_outcome.get(outcome, ())
        return next((result for result in results if result.treatment == treatment), None)


def normalize_column_value(value: object) -> Value | None:
    """Convert a study column's value to text or a finite number, or to None if it is empty.

    Parameters
    ----------
    value : object
        A number of any real type, or anything that converts to text.
    """
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        return None if not isfinite(number) else int(number) if number.is_integer() else number
    return None if value is None else str(value).strip() or None
