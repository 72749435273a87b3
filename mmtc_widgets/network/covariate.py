"""A study-level variable as a regression reads it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import isclose, isfinite
from numbers import Real
from typing import Any, Self

import numpy as np

from mmtc_widgets.array_types import Floats, Indices
from mmtc_widgets.network.errors import format_unknown_name
from mmtc_widgets.network.messages import Message

# A number, a level, numbers by outcome (baseline risk), or shares by level.
type CovariateValue = float | str | Mapping[str, float]


@dataclass(frozen=True, eq=False)
class Covariate:
    """One covariate's values, and their standardisation.

    A numeric covariate is one column of the design. A categorical one has an indicator column for
    each level but the first. A column is (value − center) / scale.

    Attributes
    ----------
    name : str
        A study column, or "baseline_risk".
    outcomes : tuple of str
        The network's outcomes.
    levels : tuple of str
        The sorted categories; empty for a numeric covariate.
    is_baseline_risk : bool
        Whether `values` are observed reference arms, which stand for the true ones.
    values : ndarray, shape (study, outcome)
        Numbers, or indices into `levels`; NaN where missing.
    center, scale : ndarray, shape (outcome, column)
        The mean over the studies, and the unit of the slope's prior.
    """

    name: str
    outcomes: tuple[str, ...]
    levels: tuple[str, ...]
    is_baseline_risk: bool
    values: Floats
    center: Floats
    scale: Floats

    @property
    def labels(self) -> tuple[str, ...]:
        """The names of its columns in the design."""
        if not self.levels:
            return (self.name,)
        return tuple(f"{self.name}: {level}" for level in self.levels[1:])

    @property
    def mean(self) -> CovariateValue:
        """The value at which every column is 0."""
        if self.levels:
            shares = self.center[0].tolist()
            return dict(zip(self.levels, [1 - sum(shares), *shares], strict=True))
        if self.is_baseline_risk and len(self.outcomes) > 1:
            return dict(zip(self.outcomes, self.center[:, 0].tolist(), strict=True))
        return float(self.center[0, 0])

    def select_studies(self, studies: Indices) -> Self:
        """Return the values of some studies, with the same standardisation.

        Parameters
        ----------
        studies : ndarray of int
            Study indices, which may repeat.
        """
        return replace(self, values=self.values[studies])

    def standardize_studies(self) -> Floats:
        """Return every study's columns, of shape (study, outcome, column); 0 where missing."""
        columns = self.values[..., None]
        if self.levels:
            columns = (columns == np.arange(1, len(self.levels))) * 1.0
        return np.asarray(np.nan_to_num((columns - self.center) / self.scale))

    def standardize_value(self, value: CovariateValue) -> Floats:
        """Return the columns at one value, of shape (outcome, column).

        Parameters
        ----------
        value : float, str or mapping
            A number. For a categorical covariate, a level or shares by level. For baseline risk,
            also numbers by outcome, where an outcome left out is at its mean.
        """
        return np.asarray((self._parse_value(value) - self.center) / self.scale)

    def contains(self, value: CovariateValue) -> bool:
        """Return whether a value is within the studies' range, and so is no extrapolation.

        Parameters
        ----------
        value : float, str or mapping
            As for `standardize_value`.
        """
        numbers = self._parse_value(value)
        if self.levels:
            return True
        lowest, highest = np.fmin.reduce(self.values), np.fmax.reduce(self.values)
        return not ((numbers[:, 0] < lowest) | (numbers[:, 0] > highest)).any()

    def _parse_value(self, value: Any) -> Floats:
        """Return the unstandardised columns, of shape (outcome, column), or raise `ValueError`."""
        if self.levels:
            return np.broadcast_to(self._parse_shares(value)[1:], self.center.shape)
        if not (self.is_baseline_risk and isinstance(value, Mapping)):
            return np.full(self.center.shape, self._parse_number(value))
        numbers = self.center.copy()
        for outcome, number in value.items():
            if outcome not in self.outcomes:
                raise ValueError(format_unknown_name("outcome", outcome, self.outcomes))
            numbers[self.outcomes.index(outcome)] = self._parse_number(number)
        return numbers

    def _parse_shares(self, value: Any) -> Floats:
        shares = np.zeros(len(self.levels))
        for level, share in value.items() if isinstance(value, Mapping) else [(value, 1)]:
            if level not in self.levels:
                raise ValueError(format_unknown_name(f"level of “{self.name}”", level, self.levels))
            shares[self.levels.index(level)] = self._parse_number(share)
        if (shares < 0).any() or not isclose(shares.sum(), 1, abs_tol=1e-6):
            raise ValueError(
                Message(
                    t"The shares of the levels of “{self.name}” must be non-negative and sum to "
                    t"1, not {value!r}."
                )
            )
        return shares

    def _parse_number(self, value: Any) -> float:
        if isinstance(value, bool) or not isinstance(value, Real) or not isfinite(value):
            raise ValueError(
                Message(t"The covariate “{self.name}” takes a finite number, not {value!r}.")
            )
        return float(value)
