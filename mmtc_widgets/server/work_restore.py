"""Writes an archive's files under the server's root without losing any version of a file."""

import itertools
import os
import secrets
from pathlib import Path
from typing import Literal, NamedTuple

from mmtc_widgets.server.work_files import Work, WorkDirectory, WorkFile

_ARCHIVE_COPY_LABEL = "restored"
_SERVER_COPY_LABEL = "before restore"


class RestoreResult(NamedTuple):
    """What happened to one file. `lab_extension/src/server.ts` mirrors it.

    Attributes
    ----------
    path : str
        The file's path in the archive.
    action : str
        "restored" if `path` now holds the archive's version; "kept" if the server's newer version
        stays there; "unchanged" if the archive had nothing new; "failed" otherwise.
    detail : str
        The path of the older version, if there are two, or the reason for a failure.
    """

    path: str
    action: Literal["restored", "kept", "unchanged", "failed"]
    detail: str = ""


def restore_work(directory: WorkDirectory, work: Work) -> list[RestoreResult]:
    """Write each file, and return what happened to it.

    Of two versions, the newer has the file's name and the older gets a label. Only an unedited
    tutorial or example is overwritten, whatever its time, since a new server creates those.

    Parameters
    ----------
    directory : WorkDirectory
        The server's root.
    work : Work
        The validated content of an archive.
    """
    results = [RestoreResult(path, "failed", reason) for path, reason in work.omitted.items()]
    # Existing paths go last, so that no labelled copy takes a name that the archive uses.
    for file in sorted(work.files, key=lambda file: os.path.lexists(directory.root / file.path)):
        try:
            results.append(_restore_file(directory, file))
        except OSError as error:
            results.append(RestoreResult(file.path, "failed", str(error.strerror)))
    return results


def _restore_file(directory: WorkDirectory, file: WorkFile) -> RestoreResult:
    root = directory.root.resolve()
    target = root / file.path
    if target.parent.resolve() != target.parent:
        return RestoreResult(file.path, "failed", "its directory on the server is a link")
    current = _read_regular_file(target)
    directory.mark_downloaded([file])
    if current == file.content or (current is not None and directory.is_template(file.content)):
        return RestoreResult(file.path, "unchanged")
    if not os.path.lexists(target) or (current is not None and directory.is_template(current)):
        _write_file(target, file)
        return RestoreResult(file.path, "restored")
    if current is not None and target.stat().st_mtime < file.modified_time:
        backup = _find_copy_path(target, _SERVER_COPY_LABEL, current)
        _write_file(backup, WorkFile(file.path, current, target.stat().st_mtime))
        _write_file(target, file)
        return RestoreResult(file.path, "restored", backup.relative_to(root).as_posix())
    copy_path = _find_copy_path(target, _ARCHIVE_COPY_LABEL, file.content)
    copy = file._replace(path=copy_path.relative_to(root).as_posix())
    _write_file(copy_path, copy)
    directory.mark_downloaded([copy])
    return RestoreResult(file.path, "kept", copy.path)


def _read_regular_file(path: Path) -> bytes | None:
    return path.read_bytes() if path.is_file(follow_symlinks=False) else None


def _find_copy_path(path: Path, label: str, content: bytes) -> Path:
    """Return the first labelled variant of `path` that is unused or already holds `content`."""
    labels = itertools.chain([label], (f"{label} {index}" for index in itertools.count(2)))
    candidates = (path.with_stem(f"{path.stem} ({each})") for each in labels)
    return next(
        candidate
        for candidate in candidates
        if not os.path.lexists(candidate) or _read_regular_file(candidate) == content
    )


def _write_file(path: Path, file: WorkFile) -> None:
    """Replace `path` atomically, so that a full disk leaves no partial file."""
    path.parent.mkdir(parents=True, exist_ok=True)
    temporary_path = path.with_name(f".mmtc-restore-{secrets.token_hex(8)}")
    try:
        temporary_path.write_bytes(file.content)
        os.utime(temporary_path, (file.modified_time, file.modified_time))
        temporary_path.replace(path)
    finally:
        temporary_path.unlink(missing_ok=True)
