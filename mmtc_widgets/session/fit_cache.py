"""A least-recently-used cache of finished fits, so that undo and pins need no sampling."""

from collections import OrderedDict
from collections.abc import Iterable

from mmtc_widgets.session.fit_request import FitKey, FitProgress

MAX_CACHED_FITS = 12
MAX_CACHED_BYTES = 100_000_000


class FitCache:
    """Finished fits by key. Retained keys are never evicted and do not count toward the limits."""

    def __init__(self) -> None:
        self._fits: OrderedDict[FitKey, FitProgress] = OrderedDict()
        self._retained: set[FitKey] = set()

    def get(self, key: FitKey) -> FitProgress | None:
        """Return a cached fit, or None.

        Parameters
        ----------
        key : FitKey
            The fit's key.
        """
        return self._fits.get(key)

    def add(self, key: FitKey, progress: FitProgress) -> None:
        """Store a fit as the most recently used, and evict older ones that exceed the limits.

        Parameters
        ----------
        key : FitKey
            The fit's key.
        progress : FitProgress
            The fit. One that is unfinished or has no draws is ignored.
        """
        if not (progress.finished and progress.posterior):
            return
        self._fits[key] = progress
        self._fits.move_to_end(key)
        evictable = [each for each in self._fits if each not in self._retained]
        while len(evictable) > 1 and (
            len(evictable) > MAX_CACHED_FITS
            or sum(_count_draw_bytes(self._fits[each]) for each in evictable) > MAX_CACHED_BYTES
        ):
            del self._fits[evictable.pop(0)]

    def set_retained(self, keys: Iterable[FitKey]) -> None:
        """Replace the set of keys that are exempt from eviction.

        Parameters
        ----------
        keys : iterable of FitKey
            The keys of the pins.
        """
        self._retained = set(keys)

    def clear(self) -> None:
        """Remove every fit that is not retained."""
        for key in self._fits.keys() - self._retained:
            del self._fits[key]


def _count_draw_bytes(progress: FitProgress) -> int:
    chains = progress.posterior.chains.values() if progress.posterior else ()
    return sum(draws.nbytes for draws in chains)
