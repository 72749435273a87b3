"""Adds draws to the current fit while the session is idle."""

import time
from collections.abc import Callable
from weakref import WeakSet

from mmtc_widgets import inference
from mmtc_widgets.session.errors import format_error
from mmtc_widgets.session.fit_cache import MAX_CACHED_BYTES
from mmtc_widgets.session.memory_limit import read_memory_limit
from mmtc_widgets.session.worker import Worker, shutdown_event
lazy from mmtc_widgets.inference import Posterior

REFINEMENT_DELAY_SECONDS = 1.0
"""Refinement starts after this long without other work, so that a run of edits never meets it."""
MAX_REFINED_BYTES = min(MAX_CACHED_BYTES, read_memory_limit() / 40)
"""The limit on a refined fit's draws. Several kernels share MEM_LIMIT on JupyterHub and Binder."""
_POLL_SECONDS = 0.05


class Refiner:
    """Refines one fit at a time in its own thread, so that the next fit never waits for it.

    Parameters
    ----------
    get_posterior : callable
        Returns the converged fit to refine, or None if there is none.
    is_busy : callable
        Returns whether other work is running. Refinement pauses while it is true.
    on_refined : callable
        Receives a fit and its replacement.
    """

    def __init__(
        self,
        get_posterior: Callable[[], Posterior | None],
        is_busy: Callable[[], bool],
        on_refined: Callable[[Posterior, Posterior], None],
    ) -> None:
        self._get_posterior, self._is_busy, self._on_refined = get_posterior, is_busy, on_refined
        self._completed: WeakSet[Posterior] = WeakSet()
        self._worker = Worker("refine", self._refine_current_fit)

    def wake(self) -> None:
        """Start on the current fit, unless it is refined already."""
        if (posterior := self._get_posterior()) and posterior not in self._completed:
            self._worker.wake()

    def _refine_current_fit(self) -> None:
        posterior = self._get_posterior()
        if posterior is None or posterior in self._completed:
            return
        resume_time = time.monotonic() + REFINEMENT_DELAY_SECONDS

        def is_superseded() -> bool:
            return self._get_posterior() is not posterior or shutdown_event.is_set()

        def wait_until_idle() -> bool:
            """Block during other work. Return whether the fit has been superseded."""
            nonlocal resume_time
            while not is_superseded():
                if self._is_busy():
                    resume_time = time.monotonic() + REFINEMENT_DELAY_SECONDS
                elif time.monotonic() >= resume_time:
                    return False
                time.sleep(_POLL_SECONDS)
            return True

        if wait_until_idle():
            return
        try:
            for refined in inference.refine_posterior(
                posterior, MAX_REFINED_BYTES, wait_until_idle
            ):
                self._on_refined(posterior, refined)
                posterior = refined
        except Exception as error:  # logged but not shown, since the converged fit stands
            format_error(error)
        if not is_superseded():
            self._completed.add(posterior)
