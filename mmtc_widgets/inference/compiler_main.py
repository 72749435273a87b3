"""The compiler's process: a pickled request on stdin, the serialised sampler on stdout."""

import gc
import os
import pickle
import sys
import threading

from mmtc_widgets.inference.disk_cache import write_executables
lazy from mmtc_widgets.inference.compilation import compile_kernel


def serve_request() -> None:
    """Compile one sampler, cache it, write it to stdout and exit."""
    gc.disable()  # collections take a twentieth of this process's short life, and free little
    output = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # a library's print must not reach `output`
    signature, data = pickle.load(sys.stdin.buffer)
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    executables = compile_kernel(signature, data).to_bytes()
    write_executables(signature, executables)
    with output:
        output.write(executables)
    os._exit(0)  # JAX's teardown takes longer than loading the result


def _exit_with_parent() -> None:
    """Exit at the end of stdin, which the parent holds open for as long as it exists."""
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


if __name__ == "__main__":
    serve_request()
