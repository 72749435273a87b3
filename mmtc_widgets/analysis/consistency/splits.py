"""The comparisons whose direct and indirect evidence can be separated."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal, get_args

import numpy as np

from mmtc_widgets.analysis.summary import get_name_index
from mmtc_widgets.network import graph
from mmtc_widgets.network.evidence import Evidence
from mmtc_widgets.network.messages import Message

MultiArmRule = Literal["apart", "whole"]
"""What becomes of the other arms of a study that holds both treatments of a split.

Taken "apart", they form a study of their own, which is symmetric in the two treatments. In a study
kept "whole", they still count against the comparator, as indirect evidence.
"""

DEFAULT_MULTI_ARM_RULE: MultiArmRule = "apart"


@dataclass(frozen=True)
class Split:
    """A comparison that can be split.

    Attributes
    ----------
    treatment, comparator : int
        Indices into the evidence's treatments.
    study_counts : dict of int to int
        The number of direct studies, for each outcome on which it can be split.
    is_reversed : bool
        Whether the two treatments are exchanged from the order of `find_splits`.
    """

    treatment: int
    comparator: int
    study_counts: dict[int, int]
    is_reversed: bool = False

    @property
    def outcomes(self) -> list[int]:
        """The outcomes on which it can be split."""
        return list(self.study_counts)

    def reverse(self) -> Split:
        """Return the split with the treatment and the comparator exchanged."""
        return replace(
            self,
            treatment=self.comparator,
            comparator=self.treatment,
            is_reversed=not self.is_reversed,
        )


def validate_multi_arm_rule(multi_arm: str) -> None:
    """Raise `ValueError` unless `multi_arm` is a `MultiArmRule`.

    Parameters
    ----------
    multi_arm : str
        The argument of a public function.
    """
    if multi_arm not in get_args(MultiArmRule):
        raise ValueError(f"multi_arm must be 'apart' or 'whole', not {multi_arm!r}.")


def find_splits(evidence: Evidence) -> list[Split]:
    """Find every comparison that can be split, by the rule of van Valkenhoef et al. (2016).

    Two treatments must stay connected without the studies that hold both. The comparator is the
    reference, or else the more precisely studied, so that names and row order have no effect.

    Parameters
    ----------
    evidence : Evidence
        The rows.
    """
    row_information = evidence.scale[evidence.outcome] ** 2 / evidence.variance
    information = np.bincount(evidence.treatment, row_information, len(evidence.treatments))
    study_counts: dict[tuple[int, int], dict[int, int]] = defaultdict(dict)
    direct_counts = graph.count_direct_studies(evidence)
    for first in range(len(evidence.treatments)):
        has_path = graph.find_indirect_paths(evidence, first, excludes_other_outcomes=True)
        for second, outcome in np.argwhere(has_path & (direct_counts[:, first].T > 0)).tolist():
            if first < second:
                is_swapped = first != 0 and information[second] > information[first]
                pair = (second, first) if is_swapped else (first, second)
                study_counts[pair][outcome] = int(direct_counts[outcome, first, second])
    return [
        Split(treatment, comparator, counts)
        for (comparator, treatment), counts in sorted(study_counts.items())
    ]


def select_splits(
    evidence: Evidence,
    outcome: str | None = None,
    comparisons: Iterable[tuple[str | None, str | None]] = ((None, None),),
) -> list[Split]:
    """Find the splits that match some names, in the direction that the names give.

    Parameters
    ----------
    evidence : Evidence
        The rows.
    outcome : str, optional
        Keep only the comparisons that can be split on this outcome.
    comparisons : iterable of (str or None, str or None)
        Pairs of a treatment and a comparator. None matches any treatment. A pair that is named in
        full and cannot be split raises `ValueError`.
    """
    candidates = find_splits(evidence)
    if outcome is not None:
        outcome_index = get_name_index(outcome, evidence.outcomes, "outcome")
        candidates = [split for split in candidates if outcome_index in split.study_counts]
    selected = []
    for names in comparisons:
        treatment, comparator = (
            None if name is None else get_name_index(name, evidence.treatments, "treatment")
            for name in names
        )
        oriented = (
            split.reverse()
            if treatment == split.comparator or comparator == split.treatment
            else split
            for split in candidates
        )
        matches = [
            split
            for split in oriented
            if treatment in (None, split.treatment) and comparator in (None, split.comparator)
        ]
        if not matches and None not in names:
            scope = "" if outcome is None else Message(t" on {outcome:outcome}")
            raise ValueError(
                Message(
                    t"{names[0]:treatment} against {names[1]:treatment} cannot be split"
                    t"{scope}: that needs a study that compares "
                    t"them, and a route between them through studies that do not."
                )
            )
        selected += matches
    return selected
