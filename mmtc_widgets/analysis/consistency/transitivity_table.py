"""The result of `assess_transitivity`."""

from functools import partial

from mmtc_widgets.analysis.arguments import validate_network
from mmtc_widgets.analysis.consistency.transitivity import tabulate_column_by_comparison
from mmtc_widgets.analysis.consistency.transitivity_chart import build_transitivity_chart
from mmtc_widgets.analysis.notes import format_comparison_name
from mmtc_widgets.network import Network
from mmtc_widgets.tables import Call, Column, Result, create_result
from mmtc_widgets.tables.display import format_cell

_NOTE = (
    "An indirect comparison is fair only if the studies of different comparisons are alike in "
    "whatever changes a treatment's effect (transitivity). Look for a comparison that differs."
)


def assess_transitivity(network: Network, column: str) -> Result:
    """Show how a study characteristic is distributed over the direct comparisons.

    Parameters
    ----------
    network : Network
        The data. Only switched-on studies count.
    column : str
        One of `network.study_columns`, such as a year or a risk of bias.

    Returns
    -------
    Result
        One row per `comparison` and `study`, with the column's `value`.
    """
    validate_network(network)
    return create_result(
        tabulate_column_by_comparison(network, column),
        title=f"Transitivity: {column}",
        layout=[
            Column(
                "comparison", format=partial(format_comparison_name, network=network), is_group=True
            ),
            Column("study"),
            Column("value", column, format=partial(format_cell, digits=None)),
            Column("imagined", is_detail=not network.imagined),
        ],
        call=Call.to_function("assess_transitivity", network, column),
        notes=[_NOTE],
        chart=partial(build_transitivity_chart, network=network, column=column),
    )
