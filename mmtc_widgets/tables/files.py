"""Writing a set of output files so that all are replaced or none."""

import os
from collections.abc import Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

_STAGING_PREFIX = ".mmtc-"


def prepare_output_directory(directory: Path, filenames: Iterable[str]) -> None:
    """Create a directory, and check before any computation that files can be written there.

    Parameters
    ----------
    directory : Path
        The output directory.
    filenames : iterable of str
        The files that will be replaced or removed.

    Raises
    ------
    ValueError
        If the directory is not writable, or a name is a directory or a read-only file.
    """
    try:
        directory.mkdir(parents=True, exist_ok=True)
        TemporaryDirectory(prefix=_STAGING_PREFIX, dir=directory).cleanup()
    except OSError as error:
        raise ValueError(f"Cannot write in {directory}: {error.strerror}.") from error
    for path in (directory / name for name in filenames):
        if path.is_dir():
            raise ValueError(f"Cannot replace {path}: it is a directory.")
        if path.exists() and not os.access(path, os.W_OK):
            raise ValueError(f"Cannot replace {path}: it is read-only.")


def replace_files(directory: Path, contents: Mapping[str, str | bytes | None]) -> None:
    """Replace files in a directory. After a failure or an interrupt, all are as they were.

    Parameters
    ----------
    directory : Path
        An existing directory.
    contents : mapping
        Each file's content by name. Text is written as UTF-8, and None removes the file.
    """
    with TemporaryDirectory(prefix=_STAGING_PREFIX, dir=directory) as staging, ExitStack() as undo:
        for name, content in contents.items():
            if (directory / name).is_dir():
                raise ValueError(f"Cannot replace {directory / name}: it is a directory.")
            if content is not None:
                data = content.encode() if isinstance(content, str) else content
                Path(staging, f"new-{name}").write_bytes(data)
        for name, content in contents.items():
            target, backup = directory / name, Path(staging, f"old-{name}")
            if target.exists():
                target.replace(backup)
                undo.callback(backup.replace, target)
            if content is not None:
                Path(staging, f"new-{name}").replace(target)
                undo.callback(target.unlink)
        undo.pop_all()
