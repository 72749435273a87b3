"""Slow work that runs on request, one job at a time, with progress."""

from collections import deque
from collections.abc import Callable, Hashable
from typing import Any

from mmtc_widgets.session.errors import format_error
from mmtc_widgets.session.worker import Worker, shutdown_event


class Job:
    """One run of a slow computation.

    Parameters
    ----------
    work : callable
        Receives this job and returns the result. It may call `report_progress` and
        `publish_result`, and should poll `is_cancelled`.
    inputs : hashable
        The values that the result depends on, for the owner to detect that it is out of date.
    on_change : callable
        Called after the job's progress, result or status changes.
    """

    def __init__(
        self, work: Callable[[Job], Any], inputs: Hashable, on_change: Callable[[], None]
    ) -> None:
        self._work = work
        self._on_change = on_change
        self._cancelled = False
        self.inputs = inputs
        self.running = True
        self.completed_count = 0
        self.total_count = 0
        self.result: Any = None
        self.error: str | None = None

    def report_progress(self, completed_count: int, total_count: int) -> None:
        """Update the progress bar.

        Parameters
        ----------
        completed_count, total_count : int
            The number of finished steps, and the number of all steps.
        """
        self.completed_count, self.total_count = completed_count, total_count
        self._on_change()

    def publish_result(self, result: object) -> None:
        """Show a partial result.

        Parameters
        ----------
        result : object
            The result so far. It is kept if the job is cancelled.
        """
        self.result = result
        self._on_change()

    def is_cancelled(self) -> bool:
        """Return whether the work should stop."""
        return self._cancelled or shutdown_event.is_set()

    def cancel(self) -> None:
        """Ask the work to stop, and mark the job as no longer running."""
        if self.running:
            self._cancelled = True
            self.running = False
            self._on_change()

    def run(self) -> None:
        """Call `work`, and store its result or its error's message."""
        if self.is_cancelled():
            return
        try:
            result = self._work(self)
            if not self.is_cancelled() and result is not None:
                self.result = result
        except Exception as error:
            if not self.is_cancelled():
                self.error = format_error(error)
        finally:  # also after Ctrl+C, if the job runs in the caller's thread
            self.running = False
            self._on_change()


class JobQueue:
    """Runs jobs one at a time, in order of submission.

    Parameters
    ----------
    name : str
        The suffix of the thread's name.
    background : bool
        If false, `submit` runs the job in the caller's thread.
    """

    def __init__(self, name: str, *, background: bool) -> None:
        self._pending_jobs: deque[Job] = deque()
        self._worker = Worker(name, self._run_pending_jobs, background=background)

    @property
    def is_busy(self) -> bool:
        """Whether a job is running or waiting."""
        return self._worker.is_running

    def submit(self, job: Job) -> None:
        """Queue a job.

        Parameters
        ----------
        job : Job
            The job to run.
        """
        self._pending_jobs.append(job)
        self._worker.wake()

    def _run_pending_jobs(self) -> None:
        while self._pending_jobs:
            self._pending_jobs.popleft().run()
