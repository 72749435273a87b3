"""Decides, for each rendering of a chart, whether its axes may change."""

from collections.abc import Iterable, Mapping
from typing import Any

from mmtc_widgets.charts.axis_cache import AxisCache, AxisMode
from mmtc_widgets.session import Job, SessionSnapshot
from mmtc_widgets.session.fit_request import FitProgress, FitRequest


class AxisHistory:
    """The axes of a chart's last rendering, and the inputs that it had."""

    def __init__(self) -> None:
        self._cache = AxisCache()
        self._network_key: object = None
        self._view: Mapping[str, Any] | None = None
        self._finished_fit_key: object = None

    def create_cache(
        self, live: SessionSnapshot, fits: Mapping[FitRequest, FitProgress], jobs: Iterable[Job]
    ) -> AxisCache:
        """Return the cache for the next rendering.

        Axes are updated when a control changes, a fit ends or a job advances. They are frozen
        during refinement, which replaces a finished fit's draws and changes nothing else.

        Parameters
        ----------
        live : SessionSnapshot
            The state and its fits.
        fits : mapping
            The further fits that the panel has requested.
        jobs : iterable of Job
            The panel's jobs.
        """
        network = live.latest_posterior.network if live.latest_posterior else live.network
        network_key = network.name, network.measures
        previous_axes = self._cache.axes if network_key == self._network_key else {}
        fit_key = (
            live.state,
            live.current,
            live.pins_finished,
            live.previous_posterior,
            [(request, progress.finished) for request, progress in fits.items()],
            [(job, job.running, job.completed_count) for job in jobs],
        )
        is_finished = live.finished and not live.dragging
        mode: AxisMode = "stream"
        if is_finished and fit_key != self._finished_fit_key:
            mode = "update"
        elif is_finished and live.pins_finished and all(each.finished for each in fits.values()):
            mode = "freeze"
        elif not live.dragging and live.state.view != self._view:
            mode = "update"
        self._network_key, self._view = network_key, live.state.view
        self._finished_fit_key = fit_key if is_finished else None
        self._cache = AxisCache(previous_axes, mode)
        return self._cache
