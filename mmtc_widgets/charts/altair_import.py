"""Imports Altair without the IRI grammar, which is 1 s of its 1.4 s and which no chart uses.

Altair imports jsonschema, which imports `rfc3987_syntax` if it is installed, as it is with Jupyter.
That module compiles its parsers on import.
"""

import sys
import threading
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType
from typing import Any

_GRAMMAR_MODULE = "rfc3987_syntax"
_IMPORT_LOCK = threading.Lock()


def import_altair() -> None:
    """Import Altair. jsonschema then imports the IRI grammar when it first validates an IRI."""
    with _IMPORT_LOCK:
        is_imported = "jsonschema" in sys.modules or _GRAMMAR_MODULE in sys.modules
        if not is_imported and find_spec(_GRAMMAR_MODULE):
            proxy = sys.modules[_GRAMMAR_MODULE] = ModuleType(_GRAMMAR_MODULE)
            vars(proxy)["is_valid_syntax"] = _is_valid_syntax
            try:
                import_module("jsonschema")
            finally:
                del sys.modules[_GRAMMAR_MODULE]
    import_module("altair")


def _is_valid_syntax(*arguments: Any, **options: Any) -> Any:
    return import_module(_GRAMMAR_MODULE).is_valid_syntax(*arguments, **options)
