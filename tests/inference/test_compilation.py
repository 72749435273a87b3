"""The compiler's process, and the caches of compiled samplers."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import psutil
import pytest

import mmtc_widgets as mw
from mmtc_widgets.inference import compiler_process, disk_cache, kernel_cache
from mmtc_widgets.inference.errors import CompilationError, SamplingCancelledError
from mmtc_widgets.inference.kernel import Kernel
from mmtc_widgets.inference.preparation import build_problem
from mmtc_widgets.model.copulas.frank import Frank
from tests.helpers import wait_until

POISON = mw.datasets.poison()
PROBLEM = build_problem(POISON, mw.Model.preset("achana-1"))
SIGNATURES = [replace(PROBLEM.signature, anchor_count=count) for count in range(3)]


@pytest.fixture
def cache_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(tmp_path))
    return tmp_path


def find_compiler(parent=None, excluded=()):
    """Wait for a compiler's process, and return it."""

    def list_compilers():
        children = (parent or psutil.Process()).children()
        return [
            child
            for child in children
            if child not in excluded
            and "mmtc_widgets.inference.compiler_main" in child.as_dict(["cmdline"], [])["cmdline"]
        ]

    wait_until(list_compilers)
    return list_compilers()[0]


def test_the_least_recently_used_entry_is_evicted(cache_directory, monkeypatch):
    monkeypatch.setattr(disk_cache, "MAX_CACHE_BYTES", 2500)
    other_file = cache_directory / "jit_users_own_function-cache"
    other_file.write_bytes(bytes(10_000))
    for index, signature in enumerate(SIGNATURES[:2]):
        disk_cache.write_executables(signature, os.urandom(1000))
        os.utime(disk_cache._get_entry_path(signature), (index, index))
    assert disk_cache.read_executables(SIGNATURES[0])
    disk_cache.write_executables(SIGNATURES[2], os.urandom(1000))
    assert [bool(disk_cache.read_executables(each)) for each in SIGNATURES] == [True, False, True]
    assert other_file.exists()


def test_every_truncation_or_changed_byte_is_a_miss_or_harmless(cache_directory):
    content = bytes(range(200))
    disk_cache.write_executables(PROBLEM.signature, content)
    (entry,) = cache_directory.iterdir()
    intact = entry.read_bytes()
    for index, byte in enumerate(intact):
        entry.write_bytes(intact[:index])
        assert disk_cache.read_executables(PROBLEM.signature) is None
        entry.write_bytes(intact[:index] + bytes([byte ^ 255]) + intact[index + 1 :])
        assert disk_cache.read_executables(PROBLEM.signature) in (None, content)


def test_a_full_disk_leaves_no_partial_entry(cache_directory, monkeypatch):
    def write_part(path, content):
        path.touch()
        raise OSError("No space left on device")

    monkeypatch.setattr("pathlib.Path.write_bytes", write_part)
    disk_cache.write_executables(PROBLEM.signature, b"code")
    assert not list(cache_directory.iterdir())


def test_an_unwritable_cache_is_a_miss(cache_directory, monkeypatch):
    (cache_directory / "file").touch()  # unlike permissions, this also stops the root user
    monkeypatch.setenv("JAX_COMPILATION_CACHE_DIR", str(cache_directory / "file" / "compiled"))
    disk_cache.write_executables(PROBLEM.signature, b"code")
    assert disk_cache.read_executables(PROBLEM.signature) is None


def test_concurrent_writers_of_one_entry_each_read_a_whole_one(cache_directory):
    contents = [os.urandom(200_000) for _ in range(4)]

    def write_and_read(content):
        disk_cache.write_executables(PROBLEM.signature, content)
        return disk_cache.read_executables(PROBLEM.signature)

    with ThreadPoolExecutor(4) as executor:
        assert set(executor.map(write_and_read, contents * 5)) <= set(contents)
    assert len(list(cache_directory.iterdir())) == 1


def test_a_copula_defined_again_is_not_taken_from_any_cache(cache_directory, monkeypatch):
    problem = build_problem(POISON, mw.Model(copula="frank"))
    monkeypatch.setattr(kernel_cache, "_kernels", kernel_cache.OrderedDict())
    monkeypatch.setattr(kernel_cache, "compile_kernel", lambda each, _: Kernel(each, {}))
    kernels = []
    for _ in range(2):
        monkeypatch.setitem(mw.COPULAS, "frank", Frank())
        kernels += [kernel_cache.get_kernel(problem, lambda: False) for _ in range(2)]
    assert kernels[0] is kernels[1] is not kernels[2] is kernels[3]
    assert not list(cache_directory.iterdir())


@pytest.mark.slow
def test_a_killed_compiler_is_started_again(cache_directory):
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(compiler_process.compile_in_subprocess, PROBLEM, lambda: False)
        find_compiler().kill()
        assert future.result() == disk_cache.read_executables(PROBLEM.signature)


def test_a_compiler_that_is_always_killed_is_reported(cache_directory):
    killed = []
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(compiler_process.compile_in_subprocess, PROBLEM, lambda: False)
        for _ in range(3):
            killed.append(find_compiler(excluded=killed))
            killed[-1].kill()
        with pytest.raises(CompilationError, match=r"failed 3 times.*lack of memory"):
            future.result()


@pytest.mark.slow
def test_a_required_compilation_cancels_a_speculative_one(cache_directory):
    speculative, required = (replace(PROBLEM, signature=each) for each in SIGNATURES[:2])
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(
            kernel_cache.get_kernel, speculative, lambda: False, is_speculative=True
        )
        compiler = find_compiler()
        with pytest.raises(SamplingCancelledError):
            kernel_cache.get_kernel(required, future.done)
        assert isinstance(future.exception(), SamplingCancelledError)
    assert not compiler.is_running()


@pytest.mark.slow
def test_the_compiler_exits_when_its_parent_is_killed(cache_directory):
    code = "import mmtc_widgets as mw; mw.fit(mw.datasets.poison())"
    with subprocess.Popen([sys.executable, "-c", code]) as parent:
        compiler = find_compiler(psutil.Process(parent.pid))
        wait_until(lambda: any("jaxlib" in each.path for each in compiler.memory_maps()))
        parent.kill()
    wait_until(
        lambda: (
            compiler.as_dict(["status"])["status"] == "zombie" if compiler.is_running() else True
        )
    )
    assert not list(cache_directory.iterdir())
