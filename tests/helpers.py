"""Functions that several test modules share."""

import time


def wait_until(condition, *, timeout=60, sleep=time.sleep, interval=0.005):
    """Poll `condition` until it is true. A browser test passes a `sleep` that runs page events."""
    deadline = time.monotonic() + timeout
    while not condition():
        assert time.monotonic() < deadline, f"{condition} was not true within timeout={timeout} s."
        sleep(interval)
