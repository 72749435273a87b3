"""The table layout that fitted and approximate node-splits share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.consistency.splits import Split
from mmtc_widgets.analysis.gls import run_wald_test
from mmtc_widgets.array_types import Booleans, Floats
from mmtc_widgets.network.evidence import Evidence

SOURCES = ("direct", "indirect")
_STATISTICS = ("sd", "lower", "upper")
_COLUMN_TYPES = {
    **dict.fromkeys(("outcome", "treatment", "comparator"), "str"),
    "studies": "int",
    **dict.fromkeys((*SOURCES, "difference", "p"), "float"),
    "joint_df": "int",
    "joint_p": "float",
    **{f"{source}_{statistic}": "float" for source in SOURCES for statistic in _STATISTICS},
    **dict.fromkeys(("unbounded", "converged"), "bool"),
}


@dataclass(frozen=True, eq=False)
class SplitEstimate:
    """The result of one split. Arrays run over `split.outcomes`.

    Attributes
    ----------
    split : Split
        The comparison.
    direct, indirect : mapping of str to ndarray
        Each source's "mean", "sd", "lower" and "upper", on the linear scale.
    difference_covariance : ndarray, shape (outcome, outcome)
        The covariance of direct less indirect.
    p : ndarray
        The two-sided probability of the difference's less likely sign.
    is_unbounded : ndarray of bool
        Whether either source rests on a count of 0% or 100%.
    is_converged : bool
        Whether the fit behind it converged.
    confounded_outcomes : tuple of int
        The outcomes left out of `split`, since covariates make a source not estimable there.
    """

    split: Split
    direct: Mapping[str, Floats]
    indirect: Mapping[str, Floats]
    difference_covariance: Floats
    p: Floats
    is_unbounded: Booleans
    is_converged: bool
    confounded_outcomes: tuple[int, ...] = ()

    @classmethod
    def from_confounded_split(cls, split: Split) -> SplitEstimate:
        """Return the result of a split that is estimable on none of its outcomes.

        Parameters
        ----------
        split : Split
            The comparison.
        """
        empty, outcomes = np.zeros(0), tuple(split.outcomes)
        split = replace(split, study_counts={})
        return cls(split, {}, {}, np.zeros((0, 0)), empty, empty > 0, True, outcomes)


def tabulate_splits(
    evidence: Evidence, estimates: Iterable[SplitEstimate], outcome: str | None = None
) -> pd.DataFrame:
    """Return one row per split and outcome.

    Parameters
    ----------
    evidence : Evidence
        Supplies the names.
    estimates : iterable of SplitEstimate
        The splits.
    outcome : str, optional
        Keep only this outcome's rows. `joint_p` still tests all outcomes that can be split.
    """
    rows = []
    for estimate in estimates:
        if not estimate.split.outcomes:
            continue
        split, summaries = estimate.split, (estimate.direct, estimate.indirect)
        difference = np.subtract(estimate.direct["mean"], estimate.indirect["mean"])
        joint_test = run_wald_test(difference, estimate.difference_covariance)
        for index, (outcome_index, study_count) in enumerate(split.study_counts.items()):
            row = {
                "outcome": evidence.outcomes[outcome_index],
                "treatment": evidence.treatments[split.treatment],
                "comparator": evidence.treatments[split.comparator],
                "studies": study_count,
                "difference": difference[index],
                "p": estimate.p[index],
                "joint_df": joint_test.df,
                "joint_p": joint_test.p,
                "unbounded": estimate.is_unbounded[index],
                "converged": estimate.is_converged,
            }
            for source, summary in zip(SOURCES, summaries, strict=True):
                row[source] = summary["mean"][index]
                row |= {f"{source}_{name}": summary[name][index] for name in _STATISTICS}
            if outcome in (None, row["outcome"]):
                rows.append(row)
    return pd.DataFrame(rows, columns=list(_COLUMN_TYPES)).astype(_COLUMN_TYPES)
