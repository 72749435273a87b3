"""Which results each study reported, and the arm sizes from which the others can be predicted."""

from typing import NamedTuple

import numpy as np

from mmtc_widgets.array_types import Booleans, Floats, Indices
from mmtc_widgets.network.data import NetworkData
from mmtc_widgets.network.evidence import Evidence


class ReportingTable(NamedTuple):
    """The real, switched-on studies that have two or more arms on, with or without results.

    Attributes
    ----------
    studies : tuple of str
        Their names.
    evidence_index : ndarray of int, shape (study,)
        Indices into `Evidence.studies`; -1 for a study that reports nothing.
    has_arm : ndarray of bool, shape (study, treatment)
        The arms that are switched on.
    n, exposure : ndarray, shape (study, treatment)
        Each arm's participants and person-time; NaN where unknown.
    is_reported, is_suspect : ndarray of bool, shape (study, outcome)
        A result that is neither was never measured. One that is switched off is unreported.
    """

    studies: tuple[str, ...]
    evidence_index: Indices
    has_arm: Booleans
    n: Floats
    exposure: Floats
    is_reported: Booleans
    is_suspect: Booleans


def tabulate_reporting(network: NetworkData, evidence: Evidence) -> ReportingTable:
    """Classify every study's result on every outcome.

    Parameters
    ----------
    network : NetworkData
        The studies, with their marks and switches.
    evidence : Evidence
        The network's switched-on results.
    """
    records = [
        study
        for study in network.records
        if network.is_on(study.name)
        and not study.imagined
        and len(set(study.arms) - network.off_treatments) > 1
    ]
    treatments = {name: index for index, name in enumerate(network.treatments)}
    has_arm = np.zeros((len(records), len(treatments)), bool)
    n, exposure = np.full((2, *has_arm.shape), np.nan)
    is_measured = np.ones((len(records), len(network.outcomes)), bool)
    for index, study in enumerate(records):
        for size in study.resolved_sizes:
            arm = index, treatments[size.treatment]
            has_arm[arm] = size.treatment not in network.off_treatments
            n[arm], exposure[arm] = size.n or np.nan, size.exposure or np.nan
        is_measured[index] = [name not in study.unmeasured for name in network.outcomes]
    indices = {name: index for index, name in enumerate(evidence.studies)}
    evidence_index = np.array([indices.get(study.name, -1) for study in records], np.int64)
    has_rows = np.zeros((len(indices) + 1, len(network.outcomes)), bool)  # row -1 stays False
    has_rows[evidence.study, evidence.outcome] = True
    is_reported = has_rows[evidence_index]
    names = tuple(study.name for study in records)
    return ReportingTable(
        names, evidence_index, has_arm, n, exposure, is_reported, is_measured & ~is_reported
    )
