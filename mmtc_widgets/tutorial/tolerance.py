"""Decides whether a numeric answer is close enough to the expected value."""

import math
from dataclasses import dataclass
from typing import Literal, get_args

from mmtc_widgets.model.errors import validate_choice
from mmtc_widgets.tutorial.number_entry import parse_number

Quantity = Literal["ratio", "probability", "count", "number"]

# The smallest round tolerance that accepts every value rounded to two significant digits.
DEFAULT_RELATIVE_TOLERANCE = 0.05
# Near 1 a small relative error is a large share of the effect: 0.99 is a fifth of 0.95's.
_MAX_EFFECT_FACTOR = 2
# Ratios and probabilities are displayed with two decimals, so rounding moves them this far.
_ROUNDING_ERROR = 0.005
# Absorbs binary rounding, so that 10% equals 0.1 and a value on the boundary is inside it.
_RELATIVE_EPSILON = 1e-9


@dataclass(frozen=True)
class Tolerance:
    """The rule by which a numeric answer is marked.

    No relative tolerance accepts the wrong sign, or 0 for a value that is not 0.

    Parameters
    ----------
    quantity : {"ratio", "probability", "count", "number"} or None
        - ratio: `within` applies on the log scale. The answer must also be on the same side of
          1, at between half and twice the expected distance from it.
        - probability: `within` applies to the smaller of p and 1 − p.
        - count: exact, unless `within` or `margin` is given.
        - number: `within` applies to the value.
        - None: as for a number, with the ratio's condition about 1, since it may be a ratio.
    within : float or None
        The relative tolerance. None means 0.05, or 0 for a count.
    margin : float
        An absolute tolerance. An answer this close is accepted whatever the other conditions.
    """

    quantity: Quantity | None = None
    within: float | None = None
    margin: float = 0.0

    def __post_init__(self) -> None:
        if self.quantity is not None:
            validate_choice("quantity", self.quantity, get_args(Quantity))
        for name, value in (("within", self.within or 0), ("margin", self.margin)):
            if not 0 <= value < math.inf:
                raise ValueError(f"{name} must be finite and at least 0, not {value!r}.")

    def parse_entry(self, entry: str) -> float:
        """Parse a typed answer. Raise `ValueError` if it cannot be a value of the quantity.

        Parameters
        ----------
        entry : str
            The typed text.
        """
        number = parse_number(entry, is_count=self.quantity == "count")
        if self.quantity == "probability" and not 0 <= number <= 1:
            raise ValueError(
                f"“{entry.strip()}” is not between 0 and 1. For a percentage, add the % sign."
            )
        if self.quantity == "ratio" and number <= 0:
            raise ValueError(f"“{entry.strip()}” is not above 0. Give the ratio, not its log.")
        return number

    def is_accepted(self, given: float, expected: float) -> bool:
        """Return whether an answer is correct.

        Parameters
        ----------
        given, expected : float
            The student's value and the correct one.
        """
        error = abs(given - expected) - _RELATIVE_EPSILON * abs(expected)
        if error <= self.margin:
            return True
        within = self.within
        if within is None:
            within = 0 if self.quantity == "count" else DEFAULT_RELATIVE_TOLERANCE
        if given == 0 or (given > 0) != (expected > 0):
            return False
        if self.quantity == "probability":
            is_rounded = error <= min(_ROUNDING_ERROR, within * expected)
            return given < 1 and (is_rounded or error <= within * min(expected, 1 - expected))
        if self.quantity == "ratio":
            is_near = error <= within * min(given, expected)
        else:
            is_near = error <= within * abs(expected)
        if self.quantity in ("ratio", None):
            return is_near and (error <= _ROUNDING_ERROR or _is_similar_effect(given, expected))
        return is_near


def _is_similar_effect(given: float, expected: float) -> bool:
    """Whether two ratios depart from 1 in the same direction, and by a similar amount."""
    if expected == 1:
        return False
    return 1 / _MAX_EFFECT_FACTOR <= (given - 1) / (expected - 1) <= _MAX_EFFECT_FACTOR
