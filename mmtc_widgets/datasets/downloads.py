"""Published data that are downloaded on first use, verified by checksum and cached."""

import os
import shlex
from contextlib import suppress
from pathlib import Path, PurePosixPath
from typing import NamedTuple

lazy import pooch
lazy from platformdirs import user_cache_path

from mmtc_widgets.network import DataError

HOST = "https://raw.githubusercontent.com"
_TIMEOUT_SECONDS = 15
_RETRY_COUNT = 2
"""Pooch waits 1 s and then 2 s, so an offline user has the error within a few seconds."""
_FILE_MODE = 0o444
_DIRECTORY_MODE = 0o555
"""The data are public, and a hub's users share one copy. Pooch creates files with mode 0600."""


class Download(NamedTuple):
    """A file to download.

    Attributes
    ----------
    path : str
        Its path under `HOST`, pinned to a commit.
    sha256 : str
        Its checksum.
    """

    path: str
    sha256: str

    @property
    def name(self) -> str:
        """The file's name in the cache."""
        return PurePosixPath(self.path).name


_NETCOPULA = "sergioventurini/netcopula/2f5319967a4047f709bbf07f9c8b83014cfc2f98/inst/extdata"
_METADAT = "wviechtb/metadat/0cb96ce4ff16586a9dbc8a9b0f9bc617538d2738/data-raw"
DOWNLOADS = {
    "alcohol": Download(
        f"{_NETCOPULA}/alcoholdependence.csv",
        "9bd26524d21f81b7e6436bdf04de6b7b3a08c64c334569723cd41f8351edc659",
    ),
    "linde": Download(
        f"{_METADAT}/dat.linde2015.txt",
        "d26e4674f7b1f00efc1c618bd17ee69f737b93489c3cf6940fc15f950e9c7ad3",
    ),
    "smoking": Download(
        f"{_METADAT}/dat.hasselblad1998.txt",
        "0124a39d1c9d1ce097c8870823359733c0b5466d6c89092672f76472719ef4f9",
    ),
    "bcg": Download(
        f"{_METADAT}/dat.bcg.txt",
        "2dde71166d1ccdf9567ef330a5886b3faa51e8f42aa08fec2cd51a0085644a74",
    ),
}


class DownloadError(DataError):
    """A data set is not in the cache and could not be fetched."""


def get_cache_directory() -> Path:
    """Return the directory that MMTC_DATA_DIR names, or else the user's cache directory."""
    override = os.environ.get("MMTC_DATA_DIR")
    return Path(override).expanduser() if override else user_cache_path("mmtc-widgets") / "data"


def fetch_dataset(key: str) -> Path:
    """Return the path of a data set in the cache, downloading it if absent or corrupt.

    Parameters
    ----------
    key : str
        A key of `DOWNLOADS`.
    """
    download, directory = DOWNLOADS[key], get_cache_directory()
    path, url = directory / download.name, f"{HOST}/{download.path}"
    try:
        cached_digest = pooch.file_hash(path)
    except FileNotFoundError, NotADirectoryError:
        cached_digest = None
    except OSError as error:
        raise DownloadError(
            f"The {key} data at {path} could not be read ({error.strerror}). The owner of "
            f"{directory} can make it readable with: chmod -R a+rX {shlex.quote(str(directory))}"
        ) from None
    if cached_digest != download.sha256:
        try:
            _download_file(download, url, directory)
        except (OSError, ValueError) as error:
            raise DownloadError(
                f"The {key} data could not be fetched ({_describe_error(error)}). "
                + "The copy in the cache differs from the published file. " * bool(cached_digest)
                + f"Download {url} on any machine and put it, as {download.name}, in {directory}. "
                "The environment variable MMTC_DATA_DIR names another directory."
            ) from None
    _add_permissions(path, _FILE_MODE)
    return path


def _download_file(download: Download, url: str, directory: Path) -> None:
    for path in (*reversed(directory.parents), directory):
        if not path.exists():
            path.mkdir(exist_ok=True)
            _add_permissions(path, _DIRECTORY_MODE)
    name = download.name
    cache = pooch.Pooch(directory, "", {name: download.sha256}, {name: url}, _RETRY_COUNT)
    cache.fetch(name, downloader=pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS))


def _add_permissions(path: Path, mode: int) -> None:
    current_mode = path.stat().st_mode
    if current_mode & mode != mode:
        with suppress(OSError):  # Only the owner may, and this user can already read it.
            path.chmod(current_mode | mode)


def _describe_error(error: OSError | ValueError) -> str:
    if isinstance(error, PermissionError):
        return "this user cannot write to the cache"
    if isinstance(error, OSError):
        return error.strerror if isinstance(error.strerror, str) else type(error).__name__
    return "the checksum differs from the published file's"


def fetch_all() -> list[Path]:
    """Fetch every data set, and return their paths. Failures are raised together at the end."""
    paths, problems = [], []
    for key in DOWNLOADS:
        try:
            paths.append(fetch_dataset(key))
        except DownloadError as error:
            problems.append(str(error))
    if problems:
        raise DownloadError("\n".join(problems))
    return paths
