"""How a result declares the table that readers see: its columns, headings and formats."""

from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal

import pandas as pd

from mmtc_widgets.charts.scales import format_interval

_DEFAULT_LEVEL = 0.95


@dataclass(frozen=True)
class Column:
    """One displayed column.

    Parameters
    ----------
    name : str
        The result's column, or the name of its index. "comparison" is derived from `treatment` and
        `comparator` if the result lacks it. Any other column that it lacks is skipped.
    heading : str
        The heading; by default `name`, capitalised and with spaces.
    format : callable, optional
        Converts a value that is not missing to text. By default treatments and outcomes get their
        labels, and floats are printed as effects.
    is_group : bool
        Whether each value heads its rows, in place of being repeated in a column.
    is_sort_key : bool
        Whether rows with one value are kept together, within their group.
    is_detail : bool
        Whether the column is hidden until a reader asks for more.
    names_scale : bool
        Whether the heading ends with the column's scale.
    """

    name: str
    heading: str = ""
    _: KW_ONLY
    format: Callable[[Any], str] | None = None
    is_group: bool = False
    is_sort_key: bool = False
    is_detail: bool = False
    names_scale: bool = False


@dataclass(frozen=True)
class Interval:
    """An estimate with its limits, as "2.39 (1.04 to 5.55)", under a heading that names the scale.

    Parameters
    ----------
    heading : str
        What precedes the scale in the heading, such as "Direct".
    estimate, lower, upper : str
        The result's columns. Without `estimate`, the cell is "1.04 to 5.55".
    level : float
        The interval's probability.
    kind : {"CrI", "CI", "PrI"}
        A credible, confidence or prediction interval.
    quantity : str
        What the interval is for, if it is not `heading`: a mean rank has the interval of the rank.
    scale : str, optional
        The scale, if it is not the result's scale of `lower`.
    format : callable
        Converts the estimate and the two limits to text.
    unbounded : str
        The column that marks rows whose numbers only reflect the prior, if the result has it.
    missing : str
        The text of a row without limits.
    is_detail : bool
        Whether the column is hidden until a reader asks for more.
    """

    heading: str = ""
    estimate: str | None = "median"
    lower: str = "lower"
    upper: str = "upper"
    _: KW_ONLY
    level: float = _DEFAULT_LEVEL
    kind: Literal["CrI", "CI", "PrI"] = "CrI"
    quantity: str = ""
    scale: str | None = None
    format: Callable[[float, float, float], str] = format_interval
    unbounded: str = "unbounded"
    missing: str = "not estimable"
    is_detail: bool = False


type Layout = Sequence[Column | Interval]

type DisplayRows = Callable[[pd.DataFrame], pd.DataFrame]
"""Derives the rows that a layout refers to from a result's values, after `to_ratios`."""

OUTCOME_GROUP = Column("outcome", is_group=True)
COMPARATOR_GROUP = Column("comparator", "Against", is_group=True)
