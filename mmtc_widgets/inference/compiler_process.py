"""Compile a sampler in another process.

Tracing then does not hold this process's interpreter lock, a compilation can be cancelled, and the
compiler's memory is released when it ends.
"""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress

from mmtc_widgets.inference.errors import CompilationError, SamplingCancelledError
from mmtc_widgets.inference.padding import PaddedProblem

_ATTEMPT_COUNT = 3
_POLL_SECONDS = 0.05
_ERROR_LINE_COUNT = 12


def compile_in_subprocess(problem: PaddedProblem, is_cancelled: Callable[[], bool]) -> bytes:
    """Return a problem's serialised sampler. A compiler that is killed is started again.

    Parameters
    ----------
    problem
        Its signature, and its arrays' shapes and dtypes, determine the sampler.
    is_cancelled
        Polled while the compiler runs. True kills it and raises `SamplingCancelledError`.

    Raises
    ------
    CompilationError
        If every attempt fails.
    """
    request = pickle.dumps((problem.signature, problem.data))
    for _ in range(_ATTEMPT_COUNT):
        result = _run_compiler(request, is_cancelled)
        if result.returncode == 0:
            return result.stdout
    error_lines = result.stderr.decode(errors="replace").splitlines()[-_ERROR_LINE_COUNT:]
    cause = "\n".join(error_lines) or "The system may have killed it for lack of memory."
    raise CompilationError(
        f"The process that compiles the sampler failed {_ATTEMPT_COUNT} times, last with exit "
        f"status {result.returncode}. {cause}"
    )


def _run_compiler(
    request: bytes, is_cancelled: Callable[[], bool]
) -> subprocess.CompletedProcess[bytes]:
    # `communicate` would close a stdin that it owns, and the compiler exits when stdin closes.
    read_descriptor, write_descriptor = os.pipe()
    with open(write_descriptor, "wb") as request_pipe:
        with open(read_descriptor, "rb") as compiler_stdin:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", "mmtc_widgets.inference.compiler_main"],
                stdin=compiler_stdin,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                env=_build_environment(),
                start_new_session=True,  # Ctrl+C in a cell must not end a background compilation
            )
        with process:
            try:
                try:
                    request_pipe.write(request)
                    request_pipe.flush()
                except OSError:  # the compiler has already exited, and its status is returned below
                    with suppress(OSError):
                        request_pipe.close()
                while not is_cancelled():
                    with suppress(subprocess.TimeoutExpired):
                        output = process.communicate(timeout=_POLL_SECONDS)
                        return subprocess.CompletedProcess(process.args, process.wait(), *output)
                raise SamplingCancelledError
            finally:
                process.kill()


def _build_environment() -> dict[str, str]:
    """Return this process's environment and import path, without the user's JAX settings."""
    environment = {
        name: value
        for name, value in os.environ.items()
        if name == "JAX_COMPILATION_CACHE_DIR" or not name.startswith(("JAX_", "XLA_"))
    }
    return environment | {
        "JAX_PLATFORMS": "cpu",
        "JAX_ENABLE_COMPILATION_CACHE": "false",
        "OPENBLAS_NUM_THREADS": "1",
        "PYTHONPATH": os.pathsep.join(filter(os.path.isabs, sys.path)),
    }
