"""Compiled samplers on disk. A missing, corrupt, full or read-only cache only costs time."""

import gzip
import hashlib
import os
import platform
import uuid
import zlib
from contextlib import suppress
from functools import cache
from pathlib import Path
lazy from importlib import metadata

import numpy as np
lazy import platformdirs

from mmtc_widgets.inference.signature import KernelSignature

MAX_CACHE_BYTES = 256_000_000
"""The least recently used entries are deleted above this total size."""
_SUFFIX = ".sampler"
_COMPILED_PACKAGES = ("inference", "model")  # the source that tracing can reach
_COMPILER_DISTRIBUTIONS = ("jax", "jaxlib", "numpy", "numpyro", "scipy")
_COMPRESSION_LEVEL = 3  # gzip also supplies the checksum that detects a corrupt entry


def get_cache_directory() -> Path:
    """Return the directory of compiled samplers. They are executable code, so it is per user."""
    configured = os.environ.get("JAX_COMPILATION_CACHE_DIR")
    return Path(configured or platformdirs.user_cache_path("mmtc-widgets") / "compiled")


def read_executables(signature: KernelSignature) -> bytes | None:
    """Return a cached sampler, or None if its entry is missing or corrupt.

    Parameters
    ----------
    signature
        The model's form and the padded sizes.
    """
    path = _get_entry_path(signature)
    with suppress(OSError):
        os.utime(path)  # records the use, for eviction
    with suppress(OSError, EOFError, zlib.error):
        return gzip.decompress(path.read_bytes()) or None
    return None


def write_executables(signature: KernelSignature, executables: bytes) -> None:
    """Replace a sampler's entry atomically, and evict entries above `MAX_CACHE_BYTES`.

    Parameters
    ----------
    signature
        The model's form and the padded sizes.
    executables
        From `Kernel.to_bytes`.
    """
    path = _get_entry_path(signature)
    # It has the entries' suffix, so that one left by a killed process is evicted too.
    temporary_path = path.with_stem(f"partial-{uuid.uuid4().hex}")
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            temporary_path.write_bytes(gzip.compress(executables, _COMPRESSION_LEVEL))
            temporary_path.replace(path)
        finally:
            temporary_path.unlink(missing_ok=True)
        _evict_entries(path.parent)


def _evict_entries(directory: Path) -> None:
    entries = [(path.stat(), path) for path in directory.glob(f"*{_SUFFIX}")]
    total_bytes = 0
    for status, path in sorted(entries, key=lambda entry: -entry[0].st_mtime_ns):
        total_bytes += status.st_size
        if total_bytes > MAX_CACHE_BYTES:
            path.unlink(missing_ok=True)


def _get_entry_path(signature: KernelSignature) -> Path:
    digest = hashlib.sha256(_compute_environment_digest() + repr(signature).encode())
    return get_cache_directory() / f"{digest.hexdigest()}{_SUFFIX}"


@cache
def _compute_environment_digest() -> bytes:
    """Hash what machine code depends on besides the signature: source, libraries and processor."""
    versions = [metadata.version(name) for name in _COMPILER_DISTRIBUTIONS]
    digest = hashlib.sha256(repr((versions, _describe_processor())).encode())
    for package in _COMPILED_PACKAGES:
        for path in sorted((Path(__file__).parents[1] / package).rglob("*.py")):
            digest.update(path.read_bytes())
    return digest.digest()


def _describe_processor() -> list[object]:
    """Return the instruction sets. A shared home directory or an image can serve several."""
    description: list[object] = [platform.system(), platform.machine()]
    description.append(np.show_config(mode="dicts")["SIMD Extensions"])
    with suppress(OSError), open("/proc/cpuinfo") as lines:  # Linux lists all of them
        description.append(next((x for x in lines if x.startswith(("flags", "Features"))), None))
    return description
