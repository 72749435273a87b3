"""The session's subscribers, the fits that they request, and their rate-limited notification."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from mmtc_widgets.session.fit_request import FitRequest
from mmtc_widgets.session.snapshot import SessionSnapshot
from mmtc_widgets.session.worker import Worker

# Jupyter Server drops messages above its rate limit, so notifications are limited to ten a second
# after an initial burst.
_NOTIFY_INTERVAL_SECONDS = 0.1
_NOTIFY_BURST_COUNT = 3
_FLUSH_TIMEOUT_SECONDS = 0.1

Subscriber = Callable[[SessionSnapshot], None]


@dataclass
class _Subscription:
    include_pins: bool
    extra_requests: Sequence[FitRequest] = ()


class Subscriptions:
    """Calls subscribers with the newest snapshot; intermediate snapshots are skipped.

    Parameters
    ----------
    get_snapshot : callable
        Returns the session's current snapshot.
    on_error : callable
        Receives an exception that a subscriber raised in the background thread.
    background : bool
        If false, subscribers are called in the notifying thread and their exceptions propagate.
    """

    def __init__(
        self,
        get_snapshot: Callable[[], SessionSnapshot],
        on_error: Callable[[Exception], None],
        *,
        background: bool,
    ) -> None:
        self._get_snapshot = get_snapshot
        self._on_error = on_error
        self._background = background
        self._subscriptions: dict[Subscriber, _Subscription] = {}
        self._next_notify_time = 0.0
        self._flush_event, self._flushed_event = threading.Event(), threading.Event()
        self._worker = Worker("paint", self._notify_subscribers, background=background)

    def __len__(self) -> int:
        """Return the number of subscribers."""
        return len(self._subscriptions)

    @property
    def include_pins(self) -> bool:
        """Whether any subscriber needs the pins to be fitted."""
        return any(each.include_pins for each in self._subscriptions.values())

    @property
    def extra_requests(self) -> list[FitRequest]:
        """The additional fits of all subscribers."""
        return [request for each in self._subscriptions.values() for request in each.extra_requests]

    def add(self, subscriber: Subscriber, *, include_pins: bool) -> None:
        """Add a subscriber, unless it is already present.

        Parameters
        ----------
        subscriber : callable
            Receives each snapshot.
        include_pins : bool
            Whether the subscriber needs the pins to be fitted.
        """
        self._subscriptions.setdefault(subscriber, _Subscription(include_pins))

    def remove(self, subscriber: Subscriber) -> None:
        """Remove a subscriber, if it is present.

        Parameters
        ----------
        subscriber : callable
            The subscriber to remove.
        """
        self._subscriptions.pop(subscriber, None)

    def set_extra_requests(self, subscriber: Subscriber, requests: Sequence[FitRequest]) -> bool:
        """Replace a subscriber's additional fits, and return whether they changed.

        Parameters
        ----------
        subscriber : callable
            The subscriber. One that is not subscribed is ignored.
        requests : sequence of FitRequest
            The fits that it needs besides the session's own.
        """
        subscription = self._subscriptions.get(subscriber)
        if subscription is None or subscription.extra_requests == requests:
            return False
        subscription.extra_requests = requests
        return True

    def notify(self, *, flush: bool = False) -> None:
        """Schedule a call of every subscriber.

        Parameters
        ----------
        flush : bool
            Skip the rate limit's delay, and wait briefly for the subscribers. A fit does so for its
            first draws: rendering takes several times as long while the sampler competes with it.
        """
        if not self._subscriptions:
            return
        if flush:
            self._flushed_event.clear()
            self._flush_event.set()
        self._worker.wake()
        if flush and self._background:
            self._flushed_event.wait(_FLUSH_TIMEOUT_SECONDS)

    def _notify_subscribers(self) -> None:
        is_flush = False
        if self._background:
            now = time.monotonic()
            earliest = now - (_NOTIFY_BURST_COUNT - 1) * _NOTIFY_INTERVAL_SECONDS
            self._next_notify_time = max(
                self._next_notify_time + _NOTIFY_INTERVAL_SECONDS, earliest
            )
            is_flush = self._flush_event.wait(max(0.0, self._next_notify_time - now))
            self._flush_event.clear()
        for subscriber in list(self._subscriptions):
            try:
                subscriber(self._get_snapshot())
            except Exception as error:
                if not self._background:
                    raise
                self._on_error(error)
        if is_flush:
            self._flushed_event.set()
