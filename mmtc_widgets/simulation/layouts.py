"""The displayed tables of a simulation study."""

from collections.abc import Iterable

from mmtc_widgets.charts.scales import format_share
from mmtc_widgets.tables import OUTCOME_GROUP, Column, Interval, Layout

_MECHANISM_GROUP = Column("mechanism", is_group=True)
_ERROR_HEADING = "Monte Carlo error"

SUMMARY_LAYOUT = (
    _MECHANISM_GROUP,
    OUTCOME_GROUP,
    Column("treatment", is_sort_key=True),
    Column("model"),
    Column("bias", names_scale=True),
    Column("coverage", format=format_share),
    Column("truth", is_detail=True),
    Column("bias_se", f"{_ERROR_HEADING} of bias", is_detail=True),
    Column("coverage_se", f"{_ERROR_HEADING} of coverage", format=format_share, is_detail=True),
    Column("width", "Interval width", is_detail=True),
    Column("width_se", f"{_ERROR_HEADING} of width", is_detail=True),
    Column("rmse", "RMSE", is_detail=True),
    Column("rmse_se", f"{_ERROR_HEADING} of RMSE", is_detail=True),
    Column("repeats", "Data sets", is_detail=True),
    Column("not_estimable", is_detail=True),
    Column("failed", is_detail=True),
    Column("unconverged", "Not converged", is_detail=True),
)
ESTIMATES_LAYOUT = (
    _MECHANISM_GROUP,
    Column("model", is_group=True),
    OUTCOME_GROUP,
    Column("repeat", "Data set"),
    Column("treatment"),
    Column("truth"),
    Interval(estimate=None),
    Column("status"),
)
PROBLEMS_LAYOUT = (
    _MECHANISM_GROUP,
    Column("model"),
    Column("repeat", "Data set"),
    Column("status"),
    Column("message"),
)


def build_ranking_layout(outcomes: Iterable[str]) -> Layout:
    """Return the layout of `Simulation.ranking`.

    Parameters
    ----------
    outcomes : iterable of str
        The simulated outcomes.
    """
    return [
        _MECHANISM_GROUP,
        Column("model", is_group=True),
        *(Column(f"best on {name}", f"Best on {name}") for name in outcomes),
        Column("true", "True ranking"),
        Column("probability", "Mean probability", format="{:.3f}".format),
        Column("probability_se", _ERROR_HEADING, format="{:.3f}".format, is_detail=True),
        Column("ranked", "Fits ranked", is_detail=True),
    ]
