"""The Sort control, and an order of treatments that Monte Carlo error does not disturb."""

from collections.abc import Callable, Hashable, Sequence

from mmtc_widgets.charts.forest import ForestOrder
from mmtc_widgets.model import Model
from mmtc_widgets.network import Network
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.tables import Result
from mmtc_widgets.widgets.ui import Ui

_SORT_LABELS: dict[ForestOrder, str] = {
    "network": "As listed",
    "estimate": "Best first",
    "name": "By name",
}


class RowOrder:
    """Sorts treatments when a control changes, and at a fit's first and last draws.

    The order is fixed during a drag, and between batches that differ only by Monte Carlo error.
    """

    def __init__(self) -> None:
        self._key: Hashable = None
        self._inputs: tuple[Network, Model] | None = None
        self._treatments: Sequence[str] = ()

    def get_treatments(
        self, live: SessionSnapshot, key: Hashable, sort: Callable[[], Sequence[str]]
    ) -> Sequence[str]:
        """Return the treatments' names in the order to show.

        Parameters
        ----------
        live : SessionSnapshot
            The state and its fit.
        key : hashable
            The values of the controls on which the order depends.
        sort : callable
            Returns the order by the latest draws.
        """
        inputs = (live.posterior.network, live.posterior.model)
        is_sampling = inputs == self._inputs and not live.finished
        if key != self._key or not (live.dragging or is_sampling):
            self._key, self._inputs, self._treatments = key, inputs, sort()
        return self._treatments


def select_sort(ui: Ui, statistic: str) -> ForestOrder:
    """Draw the Sort menu, and return its value.

    Parameters
    ----------
    ui : Ui
        Receives the control.
    statistic : str
        What Best first sorts by, for the help, such as "the median".
    """
    help = f"Best first goes by {statistic}, on the first outcome shown."
    return ui.select("sort", "Sort", _SORT_LABELS, help=help)


def sort_rows(result: Result, treatments: Sequence[str]) -> Result:
    """Return a result with each outcome's rows in the order of `treatments`, then any others.

    Parameters
    ----------
    result : Result
        Rows with the columns `outcome` and `treatment`.
    treatments : sequence of str
        The treatments' names.
    """
    return result.select_rows(
        outcome=result["outcome"], treatment=[*treatments, *result["treatment"]]
    )
