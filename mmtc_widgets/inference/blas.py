"""Limit BLAS to one thread while a sampler runs, and restore the user's setting afterwards.

The chains already occupy the cores. BLAS's own threads would busy-wait for each other, which makes
a large network many times slower.
"""

import threading
from collections.abc import Generator
from contextlib import ExitStack, contextmanager

import scipy.linalg  # noqa: F401  (loads the library that JAX calls)
from threadpoolctl import ThreadpoolController

_controller = ThreadpoolController().select(user_api="blas")
_lock, _active_limit, _reference_count = threading.Lock(), ExitStack(), 0


@contextmanager
def limit_blas_threads() -> Generator[None]:
    """Limit BLAS to one thread until the last concurrent caller exits."""
    global _reference_count
    with _lock:
        if not _reference_count:
            _active_limit.enter_context(_controller.limit(limits=1))
        _reference_count += 1
    try:
        yield
    finally:
        with _lock:
            _reference_count -= 1
            if not _reference_count:
                _active_limit.close()
