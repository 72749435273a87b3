"""The memory limit that JupyterHub and Binder announce to a server and its kernels."""

import math
import os
import re
import warnings

_UNIT_EXPONENTS = {"": 0, "K": 1, "M": 2, "G": 3, "T": 4}
_BYTES_PER_KIBIBYTE = 1024
_SIZE_PATTERN = re.compile(r"(\d+(?:\.\d*)?(?:E\+?\d+)?)\s*(?:([KMGT])I?)?B?", re.IGNORECASE)


def read_memory_limit() -> float:
    """Return the limit in the environment variable MEM_LIMIT.

    The value is a number of bytes, or has a unit as in JupyterHub's `mem_limit` ("2G") or in
    Kubernetes ("2Gi"). Units are powers of 1024.

    Returns
    -------
    float
        Bytes. Infinite if MEM_LIMIT is unset or zero, and, with a warning, if it is not a size.
    """
    text = os.environ.get("MEM_LIMIT", "").strip()
    match = _SIZE_PATTERN.fullmatch(text or "0")
    if match is None:
        message = f"MEM_LIMIT={text!r} is ignored: expected a size such as 2147483648 or 2G."
        warnings.warn(message, stacklevel=2)
        return math.inf
    number, unit = match.groups(default="")
    return math.pow(_BYTES_PER_KIBIBYTE, _UNIT_EXPONENTS[unit.upper()]) * float(number) or math.inf
