"""The ZIP file of "Download my work": a manifest, and the files in a directory beside it."""

import io
import json
import ntpath
import os
import stat
import time
import zipfile
import zlib
from pathlib import Path, PurePosixPath

from mmtc_widgets.server.work_files import (
    Work,
    WorkError,
    WorkFile,
    is_excluded_name,
    validate_file_count,
    validate_total_size,
)

MANIFEST_NAME = "mmtc-work.json"
FILE_DIRECTORY = "work"
FORMAT_VERSION = 1
MAX_ARCHIVE_BYTES = 110_000_000
"""The limit on the files' total size, plus headers and the manifest."""
_MAX_MANIFEST_BYTES = 5_000_000
_BOUNDED_COMPRESSION_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
"""`zipfile` does not limit the output of one read under the other methods."""
_ZIP_TIME_RANGE = (315_619_200, 4_102_444_800)
"""1980-01-02 to 2100-01-01. A ZIP header cannot hold an earlier year."""
_FILE_MODE = stat.S_IFREG | 0o644
_MODE_SHIFT = 16
"""The upper half of `external_attr` is the Unix mode."""
_READ_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OverflowError)


def write_archive(files: list[WorkFile]) -> bytes:
    """Return a ZIP file that `read_archive` reads.

    Parameters
    ----------
    files : list of WorkFile
        The files. The manifest holds their exact times, since a ZIP header has no time zone.
    """
    times = {file.path: file.modified_time for file in files}
    manifest = json.dumps({"format": FORMAT_VERSION, "modified": times}, indent=1)
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        _write_member(archive, MANIFEST_NAME, manifest.encode(), time.time())
        for file in files:
            name = f"{FILE_DIRECTORY}/{file.path}"
            _write_member(archive, name, file.content, file.modified_time)
    return buffer.getvalue()


def read_archive(content: bytes) -> Work:
    """Validate a whole archive and return its files, or raise WorkError.

    Parameters
    ----------
    content : bytes
        A ZIP file from `write_archive`. It may have been extracted and compressed again inside
        a directory, as happens after Safari downloads it.
    """
    if len(content) > MAX_ARCHIVE_BYTES:
        raise WorkError(f"The archive is above the limit of {MAX_ARCHIVE_BYTES / 1e6:.0f} MB.")
    try:
        with zipfile.ZipFile(io.BytesIO(content), metadata_encoding="utf-8") as archive:
            return _read_members(archive)
    except WorkError:
        raise
    except _READ_ERRORS as error:
        raise WorkError(f"The file is not a ZIP archive, or is damaged ({error}).") from None


def _write_member(archive: zipfile.ZipFile, name: str, content: bytes, seconds: float) -> None:
    member = zipfile.ZipInfo(name, time.localtime(_clamp_time(seconds))[:6])
    member.external_attr = _FILE_MODE << _MODE_SHIFT
    archive.writestr(member, content, zipfile.ZIP_DEFLATED)


def _clamp_time(seconds: float) -> float:
    earliest, latest = _ZIP_TIME_RANGE
    return min(latest, max(earliest, seconds))


def _read_members(archive: zipfile.ZipFile) -> Work:
    members = _index_members(archive)
    manifest_paths = [path for path in members if path.name == MANIFEST_NAME]
    if not manifest_paths:
        raise WorkError(
            f"The archive has no {MANIFEST_NAME}, so it was not made by “Download my work”."
        )
    manifest_path = min(manifest_paths, key=lambda path: len(path.parts))
    manifest = members.pop(manifest_path)
    validate_file_count(len(members))
    validate_total_size({str(path): member.file_size for path, member in members.items()})
    times = _read_manifest(archive, manifest)
    directory = manifest_path.with_name(FILE_DIRECTORY)
    work = Work([], {})
    for path, member in members.items():
        if directory in path.parents:
            name = str(path.relative_to(directory))
            # A file that was added to the archive counts as older than any on the server.
            seconds = _clamp_time(times.get(name, 0))
            work.files.append(WorkFile(name, _read_member(archive, member), seconds))
        else:
            work.omitted[str(path)] = f"it is outside the archive's {FILE_DIRECTORY}/ directory"
    for name in sorted(times.keys() - {file.path for file in work.files}):
        work.omitted[name] = "it is missing from the archive"
    return work


def _index_members(archive: zipfile.ZipFile) -> dict[PurePosixPath, zipfile.ZipInfo]:
    """Return the regular files that are not hidden. Any unsafe member raises WorkError."""
    members: dict[PurePosixPath, zipfile.ZipInfo] = {}
    for member in archive.infolist():
        path = PurePosixPath(member.filename)
        if path.is_absolute() or ".." in path.parts or any(map(_is_reserved_name, path.parts)):
            raise WorkError(f"The archive has the unsafe path {member.filename!r}.")
        if member.is_dir() or any(map(is_excluded_name, path.parts)):
            continue
        if stat.S_ISLNK(member.external_attr >> _MODE_SHIFT):
            raise WorkError(f"The archive's {member.filename!r} is a link.")
        if member.compress_type not in _BOUNDED_COMPRESSION_METHODS:
            raise WorkError(f"The archive's {member.filename!r} is not compressed with Deflate.")
        if members.setdefault(path, member) is not member:
            raise WorkError(f"The archive has {member.filename!r} twice.")
    return members


def _is_reserved_name(name: str) -> bool:
    """Return whether Windows, if this is Windows, reads `name` as a drive or a device."""
    return os.name == "nt" and (bool(Path(name).drive) or ntpath.isreserved(name))


def _read_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bytes:
    # An explicit size bounds the decompression. The extra byte reaches the CRC check.
    with archive.open(member) as file:
        return file.read(member.file_size + 1)


def _read_manifest(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> dict[str, float]:
    if member.file_size > _MAX_MANIFEST_BYTES:
        raise WorkError(f"{MANIFEST_NAME} is above {_MAX_MANIFEST_BYTES / 1e6:.0f} MB.")
    match json.loads(_read_member(archive, member)):
        case {"format": int(version)} if version > FORMAT_VERSION:
            raise WorkError(f"The archive has format {version}: upgrade mmtc-widgets to read it.")
        case {"modified": dict(times)} if all(type(t) in (int, float) for t in times.values()):
            return times
    raise WorkError(f"The archive's {MANIFEST_NAME} is damaged.")
