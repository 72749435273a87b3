"""A network's evidence as each study's contrasts, padded to one length for the fast engine."""

from dataclasses import dataclass, replace

import numpy as np

from mmtc_widgets.analysis.gls import build_sampling_covariance
from mmtc_widgets.array_types import Floats, Indices
lazy from mmtc_widgets.network.evidence import Evidence


@dataclass(frozen=True, eq=False)
class Contrasts:
    """Each study's contrasts. A padding slot compares the reference with itself.

    Attributes
    ----------
    y : ndarray of shape (study, slot)
        The estimate of `treatment` minus `baseline`.
    treatment, baseline, outcome : ndarray of shape (study, slot)
        Indices into the evidence's treatments and outcomes.
    overlap : ndarray of shape (study, slot, slot)
        The sampling covariance if an arm's outcomes were perfectly correlated. Its product with
        the two slots' within-study correlation is the sampling covariance.
    """

    y: Floats
    treatment: Indices
    baseline: Indices
    outcome: Indices
    overlap: Floats

    @classmethod
    def from_evidence(cls, evidence: Evidence) -> Contrasts:
        """Compute the contrasts against each study's first arm.

        Parameters
        ----------
        evidence : Evidence
            Its normal approximation is used, on each outcome's own scale.
        """
        row_ids = evidence.study * len(evidence.outcomes) + evidence.outcome
        _, first_rows, inverse = np.unique(row_ids, return_index=True, return_inverse=True)
        rows = np.flatnonzero(first_rows[inverse] != np.arange(len(row_ids)))
        if not len(rows):
            zeros = np.zeros((1, 1), np.int64)
            return cls(np.zeros((1, 1)), zeros, zeros, zeros, np.ones((1, 1, 1)))
        study = evidence.study[rows]
        slot = np.arange(len(rows)) - np.searchsorted(study, study)
        # A padding slot subtracts row 0 from itself.
        arm_rows, baseline_rows = np.zeros((2, len(evidence.studies), slot.max() + 1), np.int64)
        arm_rows[study, slot], baseline_rows[study, slot] = rows, first_rows[inverse][rows]
        is_used = arm_rows != baseline_rows

        identity = np.eye(is_used.shape[1])
        differencing = np.hstack([identity, -identity])
        covariance = build_sampling_covariance(
            replace(evidence, within=np.full_like(evidence.within, np.nan)),
            np.hstack([arm_rows, baseline_rows]),
            np.ones((len(evidence.outcomes),) * 2),
        )
        return cls(
            evidence.y[arm_rows] - evidence.y[baseline_rows],
            evidence.treatment[arm_rows] * is_used,
            evidence.treatment[baseline_rows] * is_used,
            evidence.outcome[arm_rows] * is_used,
            differencing @ covariance @ differencing.T + identity * ~is_used[..., None],
        )


def build_contrast_correlation(size: int) -> Floats:
    """Return the correlation matrix of contrasts that share a baseline arm.

    Parameters
    ----------
    size : int
        The number of contrasts.
    """
    return (np.eye(size) + 1) / 2
