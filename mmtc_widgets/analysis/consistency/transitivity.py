"""The distribution of a study column over the comparisons: the usual check of transitivity."""

import pandas as pd

from mmtc_widgets.network import Network, graph

MISSING_LABEL = "not given"
# A few small whole numbers are grades, such as a risk of bias, and so are categories.
_MAX_GRADE, _MAX_GRADE_COUNT = 10, 5


def is_numeric_column(network: Network, column: str) -> bool:
    """Return whether a study column holds quantities, as opposed to categories.

    Parameters
    ----------
    network : Network
        The data.
    column : str
        The study column's name.
    """
    values = set(network.column(column).values()) - {None}
    if any(isinstance(value, str) for value in values):
        return False
    are_grades = all(isinstance(value, int) and 0 <= value <= _MAX_GRADE for value in values)
    return not (are_grades and len(values) <= _MAX_GRADE_COUNT)


def tabulate_column_by_comparison(network: Network, column: str) -> pd.DataFrame:
    """Return a row per comparison and switched-on study: comparison, study, value, imagined.

    Parameters
    ----------
    network : Network
        The data.
    column : str
        The study column's name. `value` is a float if `is_numeric_column`, and else text.
    """
    values, imagined = network.column(column), set(network.imagined)
    is_numeric = is_numeric_column(network, column)
    pairs = graph.list_comparisons(network.evidence())
    indices = {name: index for index, name in enumerate(network.treatments)}
    comparisons = set(zip(pairs["first"], pairs["second"], pairs["study"], strict=True))
    rows = []
    for first, second, study in sorted(
        comparisons, key=lambda each: (indices[each[0]], indices[each[1]], each[2])
    ):
        value = values[study]
        if not is_numeric:
            value = MISSING_LABEL if value is None else str(value)
        rows.append((f"{second} v {first}", study, value, study in imagined))
    frame = pd.DataFrame(rows, columns=["comparison", "study", "value", "imagined"])
    return frame.astype({"value": float}) if is_numeric else frame
