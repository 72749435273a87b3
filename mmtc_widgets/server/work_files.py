"""Which files under the server's root are the user's work, and which have been downloaded."""

import hashlib
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from mmtc_widgets.server import tutorials
from mmtc_widgets.server.notebooks import normalize_notebook

MAX_TOTAL_BYTES = 100_000_000
"""Before compression. An archive is held in memory, of which a Binder server has 2 GB."""
MAX_FILE_COUNT = 5000
"""Stops the scan early when the server's root is a whole home directory."""
IMAGE_CHECKSUM_FILE = ".mmtc-image.sha256"
"""The output of `sha256sum --zero` for the files of a Binder image; see `binder/postBuild`."""
_GENERATED_DIRECTORIES = {"__pycache__", "node_modules", "__MACOSX"}
_ENVIRONMENT_MARKERS = ("pyvenv.cfg", "conda-meta")
_LARGEST_FILE_COUNT = 3


class WorkError(ValueError):
    """The work cannot be archived, or an archive cannot be restored. Nothing was changed."""


class WorkFile(NamedTuple):
    """One file of an archive.

    Attributes
    ----------
    path : str
        Relative to the server's root, with forward slashes.
    content : bytes
        The file's content.
    modified_time : float
        Seconds since the epoch.
    """

    path: str
    content: bytes
    modified_time: float


class Work(NamedTuple):
    """The files of a directory or an archive.

    Attributes
    ----------
    files : list of WorkFile
        The files that were read.
    omitted : dict of str to str
        The reason, by path, for each that was not.
    """

    files: list[WorkFile]
    omitted: dict[str, str]


def compute_digest(content: bytes) -> str:
    """Return the hexadecimal SHA-256 digest.

    Parameters
    ----------
    content : bytes
        A file's content.
    """
    return hashlib.sha256(content).hexdigest()


def is_excluded_name(name: str) -> bool:
    """Return whether a file or directory is hidden or generated, and so is never work.

    Parameters
    ----------
    name : str
        One component of a path.
    """
    return name.startswith(".") or name in _GENERATED_DIRECTORIES


class WorkDirectory:
    """The server's root, and what is known about the origin of its files.

    Parameters
    ----------
    root : Path
        The directory that Jupyter serves.
    """

    def __init__(self, root: Path) -> None:
        self.root = root
        self._image_digests = _read_image_digests(root / IMAGE_CHECKSUM_FILE)
        self._template_digests = set(self._image_digests.values())
        self._downloaded_versions: set[tuple[str, str]] = set()
        for name in self._image_digests:
            if name.endswith(".ipynb") and (root / name).is_file() and self._is_image_file(name):
                self.register_template((root / name).read_bytes())
        # If the root contains the tutorials' sources, those may hold the user's edits.
        if not tutorials.TUTORIAL_DIRECTORY.resolve().is_relative_to(root.resolve()):
            for path in tutorials.list_files():
                self.register_template((tutorials.TUTORIAL_DIRECTORY / path).read_bytes())

    def register_template(self, content: bytes) -> None:
        """Record content that the package can create again, such as an unedited example.

        Parameters
        ----------
        content : bytes
            A file's content.
        """
        self._template_digests.add(compute_digest(normalize_notebook(content)))

    def is_template(self, content: bytes) -> bool:
        """Return whether a file is an unedited tutorial, example or file of the Binder image.

        Parameters
        ----------
        content : bytes
            The file's content.
        """
        return compute_digest(normalize_notebook(content)) in self._template_digests

    def mark_downloaded(self, files: list[WorkFile]) -> None:
        """Record that the user's computer has a copy of these versions.

        Parameters
        ----------
        files : list of WorkFile
            The files of an archive that was downloaded or restored.
        """
        self._downloaded_versions |= {(file.path, compute_digest(file.content)) for file in files}

    def needs_download(self, file: WorkFile) -> bool:
        """Return whether this version of a file exists only on the server.

        Parameters
        ----------
        file : WorkFile
            A file from `read_work`.
        """
        version = (file.path, compute_digest(file.content))
        return version not in self._downloaded_versions and not self.is_template(file.content)

    def read_work(self) -> Work:
        """Read every file that the Binder image, if there is one, does not hold.

        Hidden files, caches and Python environments are not work. WorkError is raised above
        `MAX_FILE_COUNT` files or `MAX_TOTAL_BYTES`.
        """
        work = Work([], {})
        sizes: dict[str, int] = {}
        for path in _list_paths(self.root, work.omitted):
            name = path.relative_to(self.root).as_posix()
            try:
                name.encode()
                if path.is_symlink() or not path.is_file():
                    work.omitted[name] = "it is a link or a special file"
                elif not self._is_image_file(name):
                    sizes[name] = path.stat().st_size
            except UnicodeEncodeError:
                work.omitted[ascii(name)] = "its name is not UTF-8"
            except OSError as error:
                work.omitted[name] = str(error.strerror)
            validate_file_count(len(sizes))
        validate_total_size(sizes)
        for name in sizes:
            path = self.root / name
            try:
                work.files.append(WorkFile(name, path.read_bytes(), path.stat().st_mtime))
            except OSError as error:
                work.omitted[name] = str(error.strerror)
        return work

    def _is_image_file(self, name: str) -> bool:
        if name not in self._image_digests:
            return False
        with (self.root / name).open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == self._image_digests[name]


def _list_paths(root: Path, omitted: dict[str, str]) -> Iterator[Path]:
    """Yield the candidate files, and add each unreadable directory to `omitted`."""

    def record_error(error: OSError) -> None:
        omitted[Path(error.filename).relative_to(root).as_posix()] = str(error.strerror)

    for directory, subdirectories, names in root.walk(on_error=record_error):
        subdirectories[:] = sorted(
            name
            for name in subdirectories
            if not is_excluded_name(name)
            and not any((directory / name / each).exists() for each in _ENVIRONMENT_MARKERS)
        )
        yield from (directory / name for name in sorted(names) if not is_excluded_name(name))


def validate_file_count(file_count: int) -> None:
    """Raise WorkError above `MAX_FILE_COUNT`.

    Parameters
    ----------
    file_count : int
        The number of files found so far.
    """
    if file_count > MAX_FILE_COUNT:
        raise WorkError(f"There are more files than the limit of {MAX_FILE_COUNT:,}.")


def validate_total_size(sizes: dict[str, int]) -> None:
    """Raise WorkError, naming the largest files, above `MAX_TOTAL_BYTES`.

    Parameters
    ----------
    sizes : dict of str to int
        Each file's size in bytes, by path.
    """
    total_bytes = sum(sizes.values())
    if total_bytes > MAX_TOTAL_BYTES:
        largest = sorted(sizes, key=sizes.__getitem__, reverse=True)[:_LARGEST_FILE_COUNT]
        listing = ", ".join(f"{name} ({sizes[name] / 1e6:,.1f} MB)" for name in largest)
        raise WorkError(
            f"The files total {total_bytes / 1e6:,.1f} MB, above the limit of "
            f"{MAX_TOTAL_BYTES / 1e6:.0f} MB. The largest: {listing}."
        )


def _read_image_digests(checksum_path: Path) -> dict[str, str]:
    if not checksum_path.exists():
        return {}
    lines = os.fsdecode(checksum_path.read_bytes()).split("\0")
    return {name: digest for digest, _, name in (line.partition("  ./") for line in lines if line)}
