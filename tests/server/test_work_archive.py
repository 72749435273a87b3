"""Archiving a server's files, and restoring them on another."""

import io
import json
import os
import stat
import struct
import subprocess
import tempfile
import zipfile
from contextlib import suppress
from pathlib import Path

import nbformat
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mmtc_widgets.server import tutorials, work_files
from mmtc_widgets.server.work_archive import MANIFEST_NAME, read_archive, write_archive
from mmtc_widgets.server.work_files import WorkDirectory, WorkError, WorkFile
from mmtc_widgets.server.work_restore import restore_work

EARLY, LATE = 1_700_000_000.25, 1_700_000_001.5
MANIFEST = json.dumps({"format": 1, "modified": {}})


def write_files(root, files, modified_time=EARLY):
    for name, content in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(content)
        os.utime(root / name, (modified_time, modified_time))


def read_files(root):
    paths = (path for path in root.rglob("*") if path.is_file())
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def restore_files(directory, files, modified_time=EARLY):
    archive = write_archive([WorkFile(*item, modified_time) for item in files.items()])
    return restore_work(directory, read_archive(archive))


def build_zip(*members, compression=zipfile.ZIP_DEFLATED):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", compression) as archive:
        for name, content in members:
            archive.writestr(name, content)
    return buffer.getvalue()


def list_undownloaded(directory):
    return [file.path for file in directory.read_work().files if directory.needs_download(file)]


def test_names_contents_and_times_survive_a_round_trip(tmp_path):
    files = {"a.ipynb": b"{}", "week 1/τ: 5%.csv": b"\0\xff", "empty": b"", MANIFEST_NAME: b"mine"}
    write_files(tmp_path / "old", files)
    archive = write_archive(WorkDirectory(tmp_path / "old").read_work().files)
    restore_work(WorkDirectory(tmp_path / "new"), read_archive(archive))
    assert read_files(tmp_path / "new") == files
    assert {(tmp_path / "new" / name).stat().st_mtime for name in files} == {EARLY}


def test_hidden_files_environments_and_links_are_not_archived(tmp_path):
    names = [".ssh/key", "a/.b", "a/__pycache__/c.pyc", "env/pyvenv.cfg", "env/lib/d.py", "a/e.py"]
    write_files(tmp_path, dict.fromkeys(names, b"x"))
    (tmp_path / "link").symlink_to(tmp_path / ".ssh")
    os.mkfifo(tmp_path / "pipe")
    work = WorkDirectory(tmp_path).read_work()
    assert [file.path for file in work.files] == ["a/e.py"]
    assert set(work.omitted) == {"link", "pipe"}


def test_only_changes_to_a_binder_image_are_archived(tmp_path):
    write_files(tmp_path, {"README.md": b"a", "tutorials/one two.ipynb": b"b", "lesson.mmtc": b"c"})
    post_build = (Path(__file__).parents[2] / "binder/postBuild").read_text()
    subprocess.run(post_build.splitlines()[-1], shell=True, cwd=tmp_path, check=True)
    write_files(tmp_path, {"lesson.mmtc": b"edited", "new.csv": b"d"})
    work = WorkDirectory(tmp_path).read_work()
    assert [file.path for file in work.files] == ["lesson.mmtc", "new.csv"]


def test_a_version_needs_downloading_once(tmp_path):
    directory = WorkDirectory(tmp_path)
    directory.register_template(b"example")
    write_files(tmp_path, {"example.mmtc": b"example", "mine.mmtc": b"first"})
    assert list_undownloaded(directory) == ["mine.mmtc"]
    directory.mark_downloaded(directory.read_work().files)
    restore_files(directory, {"other.mmtc": b"restored"})
    assert list_undownloaded(directory) == []
    write_files(tmp_path, {"mine.mmtc": b"later"})
    assert list_undownloaded(directory) == ["mine.mmtc"]


@pytest.mark.parametrize(
    ("server_time", "archive_time", "expected"),
    [
        (LATE, EARLY, {"a.ipynb": b"server", "a (restored).ipynb": b"archive"}),
        (EARLY, EARLY, {"a.ipynb": b"server", "a (restored).ipynb": b"archive"}),
        (EARLY, LATE, {"a.ipynb": b"archive", "a (before restore).ipynb": b"server"}),
    ],
)
def test_the_newer_version_keeps_the_name(tmp_path, server_time, archive_time, expected):
    write_files(tmp_path, {"a.ipynb": b"server"}, server_time)
    for _ in range(2):
        restore_files(WorkDirectory(tmp_path), {"a.ipynb": b"archive"}, archive_time)
        assert read_files(tmp_path) == expected


def test_an_unedited_tutorial_never_displaces_work(tmp_path):
    tutorial = next(tutorials.TUTORIAL_DIRECTORY.glob("*.ipynb")).read_bytes()
    write_files(tmp_path, {"a.ipynb": tutorial}, LATE)
    restore_files(WorkDirectory(tmp_path), {"a.ipynb": b"answers"}, EARLY)
    assert read_files(tmp_path) == {"a.ipynb": b"answers"}
    restore_files(WorkDirectory(tmp_path), {"a.ipynb": tutorial}, LATE)
    assert read_files(tmp_path) == {"a.ipynb": b"answers"}


@pytest.mark.parametrize(
    ("edit", "is_template"),
    [
        (lambda notebook: notebook.metadata.update(language_info={"name": "python"}), True),
        (lambda notebook: notebook.cells[0].metadata.update(trusted=True), True),
        (lambda notebook: notebook.metadata.update(answers={"first": "0.95"}), False),
        (lambda notebook: notebook.cells[0].update(source="mine"), False),
        (lambda notebook: notebook.cells.pop(), False),
    ],
)
def test_opening_a_tutorial_is_not_an_edit(tmp_path, edit, is_template):
    notebook = nbformat.read(next(tutorials.TUTORIAL_DIRECTORY.glob("*.ipynb")), 4)
    edit(notebook)
    assert WorkDirectory(tmp_path).is_template(json.dumps(notebook).encode()) == is_template


FILE_SETS = st.dictionaries(
    st.sampled_from(["a.txt", "a (restored).txt", "a (before restore).txt", "b/a.txt"]),
    st.sampled_from([b"1", b"2", b"3", b"4", b"5"]),
)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(FILE_SETS, FILE_SETS, st.booleans())
def test_no_version_is_lost(server_files, archive_files, is_archive_newer):
    with tempfile.TemporaryDirectory() as name:
        root = Path(name)
        write_files(root, server_files, EARLY if is_archive_newer else LATE)
        restore_files(WorkDirectory(root), archive_files, LATE if is_archive_newer else EARLY)
        actual = read_files(root)
    assert set(actual.values()) == {*server_files.values(), *archive_files.values()}
    assert (archive_files if is_archive_newer else server_files).items() <= actual.items()


def test_obstructed_paths_are_reported_and_the_rest_restored(tmp_path):
    root, outside = tmp_path / "root", tmp_path / "outside"
    write_files(tmp_path, {"root/file": b"x", "root/directory/a": b"y", "outside/a": b"z"})
    (root / "linked").symlink_to(outside)
    (root / "link").symlink_to(outside / "a")
    files = dict.fromkeys(["file/a", "directory", "linked/a", "link", "free"], b"new")
    results = restore_files(WorkDirectory(root), files, LATE)
    assert {result.path: result.action for result in results} == {
        "file/a": "failed",
        "directory": "kept",
        "linked/a": "failed",
        "link": "kept",
        "free": "restored",
    }
    assert read_files(outside) == {"a": b"z"} and (root / "file").read_bytes() == b"x"


def test_an_archive_that_was_extracted_and_compressed_again_is_read():
    work = read_archive(
        build_zip(
            ("mmtc-work/", ""),
            (f"mmtc-work/{MANIFEST_NAME}", MANIFEST),
            ("mmtc-work/work/a.ipynb", "{}"),
            ("mmtc-work/work/.jupyter/jupyter_server_config.py", ""),
            ("__MACOSX/mmtc-work/work/a.ipynb", ""),
            ("mmtc-work/notes.txt", ""),
        )
    )
    assert [file.path for file in work.files] == ["a.ipynb"]
    assert list(work.omitted) == ["mmtc-work/notes.txt"]


def build_link_member():
    member = zipfile.ZipInfo("work/link")
    member.external_attr = (stat.S_IFLNK | 0o777) << 16
    return member


VALID = (MANIFEST_NAME, MANIFEST)
BAD_ARCHIVES = {
    "not a ZIP": b"",
    "is damaged": build_zip(VALID, ("work/a", "x" * 99))[:-30],
    "not made by": build_zip(("a.ipynb", "{}")),
    "unsafe path 'work/../../a'": build_zip(VALID, ("work/../../a", "")),
    "unsafe path '/a'": build_zip(VALID, ("/a", "")),
    "is a link": build_zip(VALID, (build_link_member(), "..")),
    "twice": build_zip(VALID, ("work/a", "1"), ("work//a", "2")),
    "Deflate": build_zip(VALID, compression=zipfile.ZIP_BZIP2),
    "format 2": build_zip((MANIFEST_NAME, '{"format": 2}')),
    "json is damaged": build_zip((MANIFEST_NAME, '{"modified": {"a": "noon"}}')),
}


@pytest.mark.parametrize("message", BAD_ARCHIVES)
def test_a_bad_archive_is_refused_with_its_cause(message):
    with pytest.raises(WorkError, match=message):
        read_archive(BAD_ARCHIVES[message])


def test_no_corrupt_byte_silently_changes_or_drops_a_file():
    archive = write_archive([WorkFile("a.txt", b"answer " * 9, EARLY)])
    for index in range(len(archive)):
        for mask in (0x01, 0xFF):
            corrupt = bytearray(archive)
            corrupt[index] ^= mask
            with suppress(WorkError):
                work = read_archive(bytes(corrupt))
                expected = [] if "a.txt" in work.omitted else [b"answer " * 9]
                assert [file.content for file in work.files] == expected, (index, mask)


def test_a_member_that_understates_its_size_is_refused():
    archive = bytearray(build_zip(VALID, ("work/a", bytes(10**6))))
    uncompressed_size_offset = archive.rindex(b"PK\x01\x02") + 24
    struct.pack_into("<I", archive, uncompressed_size_offset, 10)
    with pytest.raises(WorkError, match="Bad CRC"):
        read_archive(bytes(archive))


@pytest.mark.parametrize(
    ("limit", "value", "message"),
    [("MAX_FILE_COUNT", 2, "limit of 2"), ("MAX_TOTAL_BYTES", 12, r"largest: (work/)?big \(")],
)
def test_both_directions_have_the_same_limits(tmp_path, monkeypatch, limit, value, message):
    write_files(tmp_path, {"a": b"1", "big": bytes(11)})
    monkeypatch.setattr(work_files, limit, value)
    files = WorkDirectory(tmp_path).read_work().files
    assert read_archive(write_archive(files)).files == files
    write_files(tmp_path, {"c": b"2"})
    with pytest.raises(WorkError, match=message):
        WorkDirectory(tmp_path).read_work()
    with pytest.raises(WorkError, match=message):
        read_archive(write_archive([*files, WorkFile("c", b"2", EARLY)]))
