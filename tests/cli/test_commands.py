"""`mmtc` itself, and the commands that prepare for a class."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

from mmtc_widgets.cli import COMMANDS, main
from mmtc_widgets.datasets import downloads


def run_python(code, **environment):
    process = subprocess.run(
        [sys.executable, "-c", code], env=os.environ | environment, capture_output=True, text=True
    )
    assert process.returncode == 0, process.stderr
    return process


def test_help_lists_every_command_and_imports_neither_jax_nor_pandas():
    process = run_python(
        "import sys; from mmtc_widgets.cli import main; main(['--help'], standalone_mode=False);"
        "assert not {'jax', 'pandas'} & sys.modules.keys()"
    )
    assert all(f"\n  {command.name} " in process.stdout for command in COMMANDS)


def test_data_lists_the_cached_files(data_directory, monkeypatch):
    monkeypatch.setenv("MMTC_DATA_DIR", str(data_directory / "upstream"))
    result = CliRunner().invoke(main, ["data"])
    assert result.exit_code == 0
    upstream = (data_directory / "upstream").resolve()
    expected = [upstream / download.name for download in downloads.DOWNLOADS.values()]
    assert [Path(line).resolve() for line in result.output.splitlines()] == expected


def test_data_names_the_cache_path_of_each_failed_download(tmp_path, monkeypatch):
    def refuse_connection(*_, **__):
        raise ConnectionError

    monkeypatch.setenv("MMTC_DATA_DIR", str(tmp_path))
    monkeypatch.setattr("requests.get", refuse_connection)
    monkeypatch.setattr(downloads, "_RETRY_COUNT", 0)
    result = CliRunner().invoke(main, ["data"])
    assert result.exit_code == 1
    for download in downloads.DOWNLOADS.values():
        assert f"as {download.name}, in {tmp_path}" in result.output


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("work.mmtc", "{", "damaged"),
        ("trials.csv", "study,treatment,events,n\ns,A,9,5\ns,B,1,5", "Row 2"),
        ("missing.csv", None, "missing.csv"),
    ],
)
def test_app_reports_a_bad_file_before_it_serves(tmp_path, monkeypatch, name, content, message):
    monkeypatch.setenv("MMTC_APP_FILE", "")
    if content:
        (tmp_path / name).write_text(content)
    result = CliRunner().invoke(main, ["app", str(tmp_path / name), "--no-browser"])
    assert result.exit_code == 1
    assert message in result.output


def test_warm_names_the_choices_for_a_misspelt_example():
    result = CliRunner().invoke(main, ["warm", "poisson"])
    assert result.exit_code == 2
    assert "'poison'" in result.output


FIT_SCRIPT = """
import sys, jax, mmtc_widgets as mw
settings = dict(jax.config.values)
effects = mw.fit(mw.datasets.poison(), "achana-1", seed=1, progress=False).effects()
assert jax.config.values == settings
print("mmtc_widgets.inference.compiler_process" in sys.modules, effects["mean"].sum())
"""


@pytest.mark.slow
def test_warm_fills_the_cache_and_a_corrupt_cache_is_repaired(tmp_path):
    def fit_with_cache(directory):
        process = run_python(FIT_SCRIPT, JAX_COMPILATION_CACHE_DIR=str(directory))
        assert not process.stderr
        return process.stdout.split()

    cache = tmp_path / "cache"
    run_python(
        "from mmtc_widgets.cli import main; main(['warm', 'poison', '--model', 'achana-1'])",
        JAX_COMPILATION_CACHE_DIR=str(cache),
    )
    has_compiled, expected_sum = fit_with_cache(cache)
    assert has_compiled == "False"

    for entry in cache.iterdir():
        entry.write_bytes(entry.read_bytes()[:100])
    assert fit_with_cache(cache) == ["True", expected_sum]
    assert fit_with_cache(cache) == ["False", expected_sum]
    # Not even root can create a directory inside a file.
    assert fit_with_cache(entry / "unwritable") == ["True", expected_sum]
