"""Saves CPU time in the tests' servers and kernels, which import this module as they start."""

import atexit
import gc
import sys

# These processes are short-lived, and most of what they allocate is modules, which stay alive.
gc.set_threshold(200_000)
atexit.register(gc.freeze)
# jsonschema imports this if it can, which takes a second, for the format "iri" that no schema has.
# A kernel keeps it, so that the package's own `import_altair` is tested.
if "ipykernel_launcher" not in sys.orig_argv:
    sys.modules["rfc3987_syntax"] = None
