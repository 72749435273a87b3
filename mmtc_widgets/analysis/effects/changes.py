"""A sentence on how an edit changed the effects."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from mmtc_widgets.network import MEASURES, Labels
from mmtc_widgets.network.evidence import Evidence
lazy from mmtc_widgets.inference.posterior import Posterior

NOISE_THRESHOLD = 3.5
"""Monte Carlo standard errors that the largest of many differences must exceed to be reported."""

# Standard errors from one effective draw of a normal distribution: of the median, in SDs, and of
# the 95% interval's width, relative to that width.
_MEDIAN_ERROR, _WIDTH_ERROR = 1.25, 0.96
_MIN_ESS = 10  # replaces an ESS that is not yet known

type _Row = dict[Any, Any]
type _EffectFormatter = Callable[[float, bool], str]


class _Change(NamedTuple):
    """One effect's rows before and after an edit."""

    before: _Row
    after: _Row

    def format_subject(self, labels: Labels) -> str:
        """Return the effect in labels. The outcome's is quoted, since it may be a phrase."""
        treatment = labels.format_treatment(self.after["treatment"])
        return f"{treatment} on “{labels.format_outcome(self.after['outcome'])}”"

    @property
    def is_bounded(self) -> bool:
        return all(
            row["basis"] != "none" and not row["unbounded"] and row["sd"] > 0 for row in self
        )

    @property
    def standardised_shift(self) -> float:
        pooled_sd = np.sqrt((self.before["sd"] ** 2 + self.after["sd"] ** 2) / 2)
        return float(abs(self.after["median"] - self.before["median"]) / pooled_sd)

    @property
    def width_ratio(self) -> float:
        before, after = (row["upper"] - row["lower"] for row in self)
        return float(after / before)


def describe_effect_changes(
    previous: Posterior,
    before: pd.DataFrame,
    current: Posterior,
    after: pd.DataFrame,
    format_effect: _EffectFormatter,
) -> str:
    """Describe the effects that became estimable or not, and the largest change beyond noise.

    Parameters
    ----------
    previous, current : Posterior
        The fits before and after the edit.
    before, after : DataFrame
        Their rows of `compute_effects`, on the log scale and against the same comparator.
    format_effect : callable
        Formats an effect as the plot does, given its value and whether that is a log ratio.
    """
    before_by_key = {(row["treatment"], row["outcome"]): row for row in _list_rows(before)}
    changes = [
        _Change(before_by_key[key], row)
        for row in _list_rows(after)
        if (key := (row["treatment"], row["outcome"])) in before_by_key
    ]
    lost = [each for each in changes if each.after["basis"] == "none" != each.before["basis"]]
    gained = [each for each in changes if each.before["basis"] == "none" != each.after["basis"]]
    sentences = [
        group[0].format_subject(current.evidence.labels)
        + f" and {len(group) - 1} more" * (len(group) > 1)
        + f" {verb} be estimated."
        for group, verb in ((lost, "can no longer"), (gained, "can now"))
        if group
    ]
    if bounded := [each for each in changes if each.is_bounded]:
        # The ESS is the slowest parameter's, so this is an upper bound on the error.
        variance = sum(1 / np.fmax(fit.diagnostics.ess, _MIN_ESS) for fit in (previous, current))
        threshold = NOISE_THRESHOLD * float(np.sqrt(variance))
        if largest := _describe_largest_change(bounded, threshold, current.evidence, format_effect):
            sentences.append(largest)
        elif current.diagnostics.finished:
            subject = "No other effect" if sentences else "No effect"
            sentences.append(f"{subject} moved by more than the sampler's own noise.")
    return " ".join(sentences)


def _describe_largest_change(
    changes: list[_Change], threshold: float, evidence: Evidence, format_effect: _EffectFormatter
) -> str:
    """Describe the largest shift, or else the largest change of width, that exceeds `threshold`."""
    change = max(changes, key=lambda each: each.standardised_shift)
    if change.standardised_shift > _MEDIAN_ERROR * threshold:
        measure = MEASURES[evidence.measures[evidence.outcomes.index(change.after["outcome"])]]
        start, end = _format_medians(change, measure.is_ratio, format_effect)
        subject = change.format_subject(evidence.labels)
        return f"{subject} moved most: its {measure.name} went from {start} to {end}."
    change = max(changes, key=lambda each: abs(np.log(each.width_ratio)))
    ratio = change.width_ratio
    if abs(np.log(ratio)) > _WIDTH_ERROR * threshold:
        direction = "wider" if ratio > 1 else "narrower"
        subject = change.format_subject(evidence.labels)
        return f"{subject} changed most: its interval is {abs(ratio - 1):.0%} {direction}."
    return ""


def _list_rows(table: pd.DataFrame) -> list[_Row]:
    """Return the rows as dicts, several times faster than `DataFrame.to_dict`."""
    columns = {name: column.tolist() for name, column in table.items()}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]


def _format_medians(change: _Change, is_ratio: bool, format_effect: _EffectFormatter) -> list[str]:
    """Format both medians as the plot does, with more digits if they would print the same."""
    medians = [row["median"] for row in change]
    texts = [format_effect(median, is_ratio) for median in medians]
    if texts[0] != texts[1]:
        return texts
    return [f"{np.exp(each) if is_ratio else each:#.4g}".replace("-", "−") for each in medians]
