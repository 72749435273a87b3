"""The result of `patterns`."""

from functools import partial
from itertools import compress

import pandas as pd

from mmtc_widgets.analysis.arguments import require_results
from mmtc_widgets.analysis.reporting_bias.patterns import tabulate_patterns
from mmtc_widgets.analysis.reporting_bias.patterns_chart import build_pattern_chart
from mmtc_widgets.network import Network
from mmtc_widgets.tables import Call, Column, Result, create_result


def patterns(network: Network) -> Result:
    """Count the studies with each pattern of reported outcomes, as in Table 1 of Liu et al.

    Parameters
    ----------
    network : Network
        The data. Only switched-on results count.

    Returns
    -------
    Result
        One row per pattern: a boolean column per outcome, then the number of `studies`.
    """
    require_results(network)
    table = tabulate_patterns(network.evidence())
    study_counts, is_complete = table.iloc[:, -1], table.iloc[:, :-1].all(axis=1)
    note = (
        f"{study_counts[is_complete].sum()} of {study_counts.sum()} studies report every outcome."
    )

    def list_outcomes(rows: pd.DataFrame) -> pd.DataFrame:
        # An outcome may be named "studies", so the columns are taken by position.
        names = list(map(network.labels.format_outcome, rows.columns[:-1]))
        flags = rows.iloc[:, :-1].to_numpy(bool)
        return pd.DataFrame(
            {
                "reported": ["\n".join(compress(names, each)) for each in flags],
                "unreported": ["\n".join(compress(names, ~each)) or None for each in flags],
                "studies": rows.iloc[:, -1].to_numpy(),
            }
        )

    return create_result(
        table,
        title="Reported outcomes",
        layout=[Column("reported"), Column("unreported", "Not reported"), Column("studies")],
        display_rows=list_outcomes,
        call=Call.to_function("patterns", network),
        notes=[note],
        chart=partial(build_pattern_chart, labels=network.labels),
    )
