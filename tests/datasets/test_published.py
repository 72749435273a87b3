"""Fetching the published data, from a server on the loopback address."""

import os
import socket
import stat
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pandas as pd
import pytest

from mmtc_widgets import datasets
from mmtc_widgets.datasets import downloads


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("MMTC_DATA_DIR", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr("pooch.core.time", SimpleNamespace(sleep=lambda _: None))
    return tmp_path / "cache"


@pytest.fixture
def server_mock(cache_directory, data_directory, monkeypatch):
    files = {
        f"/{download.path}": (data_directory / "upstream" / download.name).read_bytes()
        for download in downloads.DOWNLOADS.values()
    }
    requests, dropped_sizes = [], []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self.path)
            self.send_response(200 if self.path in files else 404)
            content = files.get(self.path, b"")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content[: dropped_sizes.pop()] if dropped_sizes else content)

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setattr(downloads, "HOST", f"http://127.0.0.1:{server.server_port}")
        yield SimpleNamespace(files=files, requests=requests, dropped_sizes=dropped_sizes)
        server.shutdown()


@pytest.mark.parametrize("name", ["alcohol", "linde", "smoking"])
def test_data_are_downloaded_once_and_equal_an_independent_copy(server_mock, data_directory, name):
    network = datasets.EXAMPLES[name].load()
    assert network == getattr(datasets, name)() and len(server_mock.requests) == 1
    assert not network.simulated and set(network.better) == set(network.outcomes)
    expected = pd.read_csv(data_directory / f"{name}.csv")
    assert network.outcomes == tuple(expected["outcome"].unique())

    def get_sorted_trials(frame):
        groups = frame[expected.columns].set_index("study").groupby("study")
        return sorted(sorted(map(tuple, rows.to_numpy())) for _, rows in groups)

    assert get_sorted_trials(network.to_frame()) == get_sorted_trials(expected)


def test_bcg_equals_an_independent_copy(server_mock, data_directory):
    network = datasets.EXAMPLES["bcg"].load()
    expected = pd.read_csv(data_directory / "examples" / "bcg_vaccine.csv")
    actual = network.to_frame()[["treatment", "latitude", "events", "n"]]
    assert actual.values.tolist() == expected[["trtc", "latitude", "r", "n"]].values.tolist()
    assert network.name == datasets.EXAMPLES["bcg"].title and len(server_mock.requests) == 1
    assert network.better == {"tuberculosis": "lower"} and not network.notices


def test_a_wrong_download_is_not_kept_and_does_not_stop_the_others(server_mock, cache_directory):
    server_mock.files[next(iter(server_mock.files))] = b"<html>Sign in to the wifi</html>"
    with pytest.raises(datasets.DownloadError, match="checksum differs"):
        datasets.fetch_all()
    assert sorted(path.name for path in cache_directory.iterdir()) == [
        "dat.bcg.txt",
        "dat.hasselblad1998.txt",
        "dat.linde2015.txt",
    ]


def test_a_corrupt_cache_is_fetched_again(server_mock):
    path = datasets.fetch_all()[0]
    path.write_text("damaged")
    assert len(datasets.alcohol().studies) == 41


def test_a_dropped_download_is_retried_twice(server_mock, cache_directory):
    server_mock.dropped_sizes += [10, 10, 10]
    with pytest.raises(datasets.DownloadError, match="could not be fetched"):
        datasets.alcohol()
    assert len(server_mock.requests) == 3 and not list(cache_directory.iterdir())
    server_mock.dropped_sizes += [10, 0]
    assert len(datasets.alcohol().studies) == 41


def test_every_user_can_read_the_cache_whatever_the_umask(server_mock, cache_directory):
    previous_umask = os.umask(0o077)
    try:
        paths = datasets.fetch_all()
    finally:
        os.umask(previous_umask)
    assert {stat.S_IMODE(path.stat().st_mode) for path in paths} == {0o644}
    assert stat.S_IMODE(cache_directory.stat().st_mode) == 0o755

    paths[0].chmod(0o600)
    datasets.fetch_all()
    assert stat.S_IMODE(paths[0].stat().st_mode) == 0o644


def test_an_unreadable_copy_is_not_called_corrupt(server_mock, monkeypatch):
    def deny_access(*_):
        raise PermissionError(13, "Permission denied")

    monkeypatch.setattr("pooch.file_hash", deny_access)  # Root, as in CI, can read any mode.
    with pytest.raises(
        datasets.DownloadError, match=r"read \(Permission denied\).*chmod"
    ) as raised:
        datasets.alcohol()
    assert "differs" not in str(raised.value) and not server_mock.requests


def test_a_connection_error_names_the_file_and_the_cache_directory(cache_directory, monkeypatch):
    with socket.socket() as unlistened_socket:
        unlistened_socket.bind(("127.0.0.1", 0))
        monkeypatch.setattr(
            downloads, "HOST", f"http://127.0.0.1:{unlistened_socket.getsockname()[1]}"
        )
        with pytest.raises(datasets.DownloadError) as raised:
            datasets.alcohol()
    assert f"as alcoholdependence.csv, in {cache_directory}" in str(raised.value)


@pytest.mark.parametrize("name", ["poison", "alcohol_simulated", "liu_simulated"])
def test_examples_that_need_no_download_carry_their_title(name):
    example = datasets.EXAMPLES[name]
    network = example.load()
    assert network.name == example.title and network.simulated == ("simulated" in name)
