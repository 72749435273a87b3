"""A thread that exists only while it has work."""

import atexit
import threading
from collections.abc import Callable

_JOIN_TIMEOUT_SECONDS = 30
"""Long enough to compile a user's own copula, which cannot be interrupted."""

shutdown_event = threading.Event()
"""Set when the interpreter exits."""
_running_threads: set[threading.Thread] = set()


class Worker:
    """Calls a function after `wake`. Wakes during a call are coalesced into one further call.

    Parameters
    ----------
    name : str
        The suffix of the thread's name.
    work : callable
        The function to call.
    background : bool
        If false, `wake` calls `work` in the caller's thread.
    """

    def __init__(self, name: str, work: Callable[[], None], *, background: bool = True) -> None:
        self._name = f"mmtc-session-{name}"
        self._work = work
        self._background = background
        self._lock = threading.Lock()
        self._wake_requested = False
        self.is_running = False

    def wake(self) -> None:
        """Request a call of `work`."""
        with self._lock:
            self._wake_requested = True
            if self.is_running or shutdown_event.is_set():
                return
            self.is_running = True
        if self._background:
            thread = threading.Thread(target=self._run, name=self._name, daemon=True)
            _running_threads.add(thread)
            thread.start()
        else:
            self._run()

    def _run(self) -> None:
        try:
            while self._consume_wake_request():
                self._work()
        except BaseException:
            self.is_running = False
            raise
        finally:
            if self._background:
                _running_threads.discard(threading.current_thread())

    def _consume_wake_request(self) -> bool:
        with self._lock:
            self.is_running = is_requested = self._wake_requested and not shutdown_event.is_set()
            self._wake_requested = False
            return is_requested


@atexit.register
def _join_threads() -> None:
    # XLA aborts the process if Python shuts down while a thread is executing XLA code.
    shutdown_event.set()
    for thread in list(_running_threads):
        if thread.is_alive():
            thread.join(_JOIN_TIMEOUT_SECONDS)
