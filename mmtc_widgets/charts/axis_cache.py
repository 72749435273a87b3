"""Keeps a chart's axes from one drawing to the next, while draws arrive or a slider moves.

A chart's builder passes each axis that depends on draws through `get_cached_axis`. The cache is a
context variable, so that `Ui.result` can supply one whatever options the builder takes.
"""

from collections.abc import Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Literal

from mmtc_widgets.charts.scales import Axis

type AxisMode = Literal["update", "stream", "freeze"]

_MAX_REUSED_SPAN = 3  # times the required span; a wider axis would leave the intervals unreadable


@dataclass(frozen=True, eq=False)
class AxisCache:
    """The axes of one drawing of a chart.

    Attributes
    ----------
    previous_axes : mapping
        The `axes` of the previous drawing.
    mode : {"update", "stream", "freeze"}
        Which previous axes are kept although they no longer suit the values: none, those whose
        chart draws an arrow at a cut interval, or all.
    axes : dict
        The axes that this drawing has used, by key. A saved figure reuses them.
    """

    previous_axes: Mapping[Hashable, Axis] = frozendict()
    mode: AxisMode = "update"
    axes: dict[Hashable, Axis] = field(default_factory=dict)


_active_cache: ContextVar[AxisCache | None] = ContextVar("axis_cache", default=None)


@contextmanager
def use_axis_cache(cache: AxisCache | None) -> Iterator[None]:
    """Make `get_cached_axis` use a cache within the context.

    Parameters
    ----------
    cache : AxisCache or None
        With None, every axis is computed from its values.
    """
    with _active_cache.set(cache):
        yield


def get_cached_axis(
    required: Axis, key: Hashable, *, has_arrows: bool = False, max_span: float = _MAX_REUSED_SPAN
) -> Axis:
    """Return the previous drawing's axis if the active cache keeps it, and otherwise `required`.

    Parameters
    ----------
    required : Axis
        The axis that the current values need.
    key : hashable
        Identifies the plotted quantity within the chart. A new key gets a new axis.
    has_arrows : bool
        Whether the chart marks each value that the axis cuts.
    max_span : float
        The widest axis that suits the values, as a multiple of the span of `required`.
    """
    cache = _active_cache.get()
    if cache is None:
        return required
    previous = cache.previous_axes.get(key, required)
    is_frozen = cache.mode == "freeze" or (cache.mode == "stream" and has_arrows)
    is_suitable = (
        previous.low <= required.low
        and previous.high >= required.high
        and previous.high - previous.low <= max_span * (required.high - required.low)
    )
    is_kept = previous.ratio == required.ratio and (is_frozen or is_suitable)
    return cache.axes.setdefault(key, previous if is_kept else required)
