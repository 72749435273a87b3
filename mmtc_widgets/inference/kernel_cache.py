"""Loaded samplers by signature: from memory, else from disk, else from a compilation."""

import threading
from collections import OrderedDict
from collections.abc import Callable, Generator
from contextlib import contextmanager, suppress

from mmtc_widgets.inference.disk_cache import read_executables
from mmtc_widgets.inference.errors import SamplingCancelledError
from mmtc_widgets.inference.padding import PaddedProblem
from mmtc_widgets.inference.signature import KernelSignature
from mmtc_widgets.model.copulas import BUILT_IN_COPULAS, COPULAS, Copula
lazy from mmtc_widgets.inference.compilation import compile_kernel
lazy from mmtc_widgets.inference.compiler_process import compile_in_subprocess
lazy from mmtc_widgets.inference.kernel import Kernel

_MAX_LOADED_COUNT = 10  # each kernel holds some tens of megabytes
_POLL_SECONDS = 0.05

# The copula is part of the key because a user can define another under the same name.
_kernels: OrderedDict[tuple[KernelSignature, Copula | None], Kernel] = OrderedDict()
_cache_lock = threading.Lock()
_compilation_lock = threading.Lock()  # one compilation at a time bounds the memory
_required_signatures: list[KernelSignature] = []  # one for each caller that waits for a compilation


def is_kernel_loaded(signature: KernelSignature) -> bool:
    """Return whether a sampler is in memory.

    Parameters
    ----------
    signature
        The model's form and the padded sizes.
    """
    return _get_key(signature) in _kernels


def get_kernel(
    problem: PaddedProblem, is_cancelled: Callable[[], bool], *, is_speculative: bool = False
) -> Kernel:
    """Return a problem's sampler, loading or compiling it on a miss.

    Parameters
    ----------
    problem
        The padded data and priors.
    is_cancelled
        Polled while waiting for a compilation. True raises `SamplingCancelledError`.
    is_speculative
        True if no fit waits for this sampler. It is then cancelled by any other that one waits for.
    """
    signature = problem.signature

    def should_stop() -> bool:
        required = set(_required_signatures)
        return is_cancelled() or (is_speculative and bool(required) and signature not in required)

    if kernel := _find_kernel(signature):
        return kernel
    with _acquire_compiler(None if is_speculative else signature, should_stop):
        if kernel := _find_kernel(signature):
            return kernel
        if _uses_custom_copula(signature):  # its code exists only in this process
            return _store_kernel(compile_kernel(signature, problem.data))
        executables = compile_in_subprocess(problem, should_stop)
        return _store_kernel(Kernel.from_bytes(signature, executables))


@contextmanager
def _acquire_compiler(
    required_signature: KernelSignature | None, should_stop: Callable[[], bool]
) -> Generator[None]:
    if required_signature:
        _required_signatures.append(required_signature)
    try:
        while not _compilation_lock.acquire(timeout=_POLL_SECONDS):
            if should_stop():
                raise SamplingCancelledError
        try:
            yield
        finally:
            _compilation_lock.release()
    finally:
        if required_signature:
            with _cache_lock:
                _required_signatures.remove(required_signature)


def _get_key(signature: KernelSignature) -> tuple[KernelSignature, Copula | None]:
    return signature, COPULAS.get(signature.likelihood)


def _uses_custom_copula(signature: KernelSignature) -> bool:
    family = COPULAS.get(signature.likelihood)
    return family is not None and family not in BUILT_IN_COPULAS


def _find_kernel(signature: KernelSignature) -> Kernel | None:
    with _cache_lock:
        if (key := _get_key(signature)) in _kernels:
            _kernels.move_to_end(key)
            return _kernels[key]
    if not _uses_custom_copula(signature) and (executables := read_executables(signature)):
        with suppress(Exception):  # an entry that does not load is compiled again, and replaced
            return _store_kernel(Kernel.from_bytes(signature, executables))
    return None


def _store_kernel(kernel: Kernel) -> Kernel:
    with _cache_lock:
        _kernels[_get_key(kernel.signature)] = kernel
        if len(_kernels) > _MAX_LOADED_COUNT:
            _kernels.popitem(last=False)
    return kernel
