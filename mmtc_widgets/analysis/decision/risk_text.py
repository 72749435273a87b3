"""Absolute risks and numbers needed to treat as text, alike in charts and in tables."""

import math
from collections.abc import Mapping
from typing import Any

_MAX_DECIMALS = 6
# By `nnt_direction`: the abbreviation of the number needed to treat, and of its opposite.
_ABBREVIATIONS = {
    "benefit": ("NNTB", "NNTH"),
    "harm": ("NNTH", "NNTB"),
    "more events": ("NNTM", "NNTF"),
    "fewer events": ("NNTF", "NNTM"),
}


def format_risk_interval(median: float, lower: float, upper: float, is_rate: bool = False) -> str:
    """Return a risk or a difference of risks as "87% (62 to 97)", or a rate without the percent.

    Parameters
    ----------
    median, lower, upper : float
        The estimate and its limits. If the limits are equal, the value is described as given.
    is_rate : bool
        Whether the values are events per unit of exposure, rather than proportions.
    """
    factor, unit = (1, "") if is_rate else (100, "%")
    # Two significant digits of the median, or of the nearer limit if the interval includes zero.
    magnitude = factor * max(abs(median), min(abs(lower), abs(upper))) or 1
    digits = min(max(1 - math.floor(math.log10(magnitude)), 0), _MAX_DECIMALS)
    middle, low, high = (
        f"{factor * value:z.{digits}f}".replace("-", "−") for value in (median, lower, upper)
    )
    return f"{middle}{unit} (given)" if lower == upper else f"{middle}{unit} ({low} to {high})"


def format_number_needed(row: Mapping[str, Any]) -> str:
    """Return "NNTB 15 (5 to 249)", or "NNTB 31 (NNTB 9 to NNTH 25)" if no difference is plausible.

    Parameters
    ----------
    row : mapping
        A row of `Fit.risks` that has an `nnt_direction`, from `to_records`.
    """
    own, opposite = _ABBREVIATIONS[row["nnt_direction"]]
    number, lower, upper = (_format_count(row[name]) for name in ("nnt", "nnt_lower", "nnt_upper"))
    if row["nnt_opposite"] is None:
        return f"{own} {number} ({lower} to {upper})"
    return f"{own} {number} ({own} {lower} to {opposite} {_format_count(row['nnt_opposite'])})"


def _format_count(value: float | None) -> str:
    """Format a number needed to treat. `to_records` gives None for an infinite one."""
    if value is None:
        return "∞"
    return f"{value:,.0f}" if value >= 10 else f"{value:.2g}"
