"""Compares notebooks regardless of what JupyterLab rewrites when it opens and saves one."""

import json

_KERNEL_METADATA_KEYS = ("kernelspec", "language_info")


def normalize_notebook(content: bytes) -> bytes:
    """Return a notebook without its formatting, kernel metadata, cell IDs and trust marks.

    Parameters
    ----------
    content : bytes
        A file's content. Anything but a notebook is returned unchanged.
    """
    if b'"nbformat"' not in content:
        return content
    try:
        notebook = json.loads(content)
        for key in _KERNEL_METADATA_KEYS:
            notebook["metadata"].pop(key, None)
        for cell in notebook["cells"]:
            cell.pop("id", None)
            cell["metadata"].pop("trusted", None)
            cell["source"] = "".join(cell["source"])
    except ValueError, KeyError, TypeError, AttributeError, RecursionError:
        return content
    return json.dumps([notebook["metadata"], notebook["cells"]], sort_keys=True).encode()
