"""Which studies report which outcomes: Table 1 of Liu et al. (2018)."""

import numpy as np
import pandas as pd

from mmtc_widgets.network.evidence import Evidence


def tabulate_patterns(evidence: Evidence) -> pd.DataFrame:
    """Count the studies with each pattern of reported outcomes.

    Parameters
    ----------
    evidence : Evidence
        The rows of at least one study.

    Returns
    -------
    DataFrame
        A boolean column per outcome, then the number of `studies`. Patterns are sorted by the
        number of reported outcomes, then of studies, both descending.
    """
    is_reported = np.zeros((len(evidence.studies), len(evidence.outcomes)), dtype=bool)
    is_reported[evidence.study, evidence.outcome] = True
    patterns, study_counts = np.unique(is_reported, axis=0, return_counts=True)
    order = np.lexsort((-study_counts, -patterns.sum(axis=1)))
    index = pd.RangeIndex(1, len(order) + 1, name="pattern")
    table = pd.DataFrame(patterns[order], index, list(evidence.outcomes))
    # An outcome may itself be named "studies", so readers take this column by position.
    table.insert(len(table.columns), "studies", study_counts[order], allow_duplicates=True)
    return table
