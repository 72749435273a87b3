"""The grouping of studies by a study column."""

from typing import NamedTuple

import numpy as np

from mmtc_widgets.network import Network

MISSING_GROUP = "(not given)"
MAX_DISTINCT_NUMBERS = 6  # a numeric column with no more values than this holds codes or scores


class StudyGroups(NamedTuple):
    """The group of each study that has a value, and each tertile's label if values were binned."""

    by_study: dict[str, str]
    tertile_labels: dict[int, str]


def group_studies(network: Network, column: str) -> StudyGroups:
    """Group studies by their value in a column, or by tertile if it holds many different numbers.

    Parameters
    ----------
    network : Network
        The studies.
    column : str
        One of its study columns.
    """
    values = {study: v for study, v in network.column(column).items() if v is not None}
    numbers = [v for v in values.values() if not isinstance(v, str)]
    if len(numbers) < len(values) or len(set(numbers)) <= MAX_DISTINCT_NUMBERS:
        return StudyGroups({study: str(v) for study, v in values.items()}, {})
    array = np.array(numbers)
    tertiles = np.searchsorted(np.quantile(array, [1 / 3, 2 / 3]), array)
    labels = {
        tertile: f"{array[tertiles == tertile].min():g} to {array[tertiles == tertile].max():g}"
        for tertile in np.unique(tertiles).tolist()
    }
    by_study = {study: labels[each] for study, each in zip(values, tertiles.tolist(), strict=True)}
    return StudyGroups(by_study, labels)
