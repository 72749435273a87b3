"""Random numbers derived from a seed, which may be an integer or a name."""

import hashlib
import json

type Seed = int | str

_SEED_BITS = 52  # a float's mantissa, so that conversion to a uniform number is exact
_DIGEST_BYTES = 8


def derive_seed(seed: Seed, *labels: int | str) -> int:
    """Hash a seed and labels to a 52-bit integer, identically in every process.

    Parameters
    ----------
    seed : int or str
        Compared as trimmed, case-folded text: 7 equals "7", and "Ada" equals " ada".
    *labels : int or str
        Identify an independent stream of random numbers.
    """
    key = json.dumps([str(seed).strip().casefold(), *map(str, labels)])
    digest = hashlib.blake2b(key.encode(), digest_size=_DIGEST_BYTES).digest()
    return int.from_bytes(digest) >> (8 * _DIGEST_BYTES - _SEED_BITS)


def derive_uniform(seed: Seed, *labels: int | str) -> float:
    """Hash a seed and labels to a uniform number in the open interval (0, 1).

    Parameters
    ----------
    seed : int or str
        As for `derive_seed`.
    *labels : int or str
        Identify the number.
    """
    return (derive_seed(seed, *labels) + 0.5) / (1 << _SEED_BITS)
