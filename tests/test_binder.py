"""What repo2docker, which builds Binder's images, makes of this repository."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.slow
def test_repo2docker_renders_a_build_that_runs_post_build_and_start(tmp_path):
    # repo2docker reads only these, and refuses the links in a checkout's .venv.
    shutil.copytree(ROOT / "binder", tmp_path / "binder")
    for path in filter(Path.is_file, ROOT.iterdir()):
        shutil.copy(path, tmp_path)
    command = [sys.executable, "-m", "repo2docker", "--no-build", tmp_path]
    process = subprocess.run(command, capture_output=True, text=True)
    assert process.returncode == 0, process.stderr
    lines = process.stdout.splitlines()
    assert "RUN ./binder/postBuild" in lines
    assert 'ENV R2D_ENTRYPOINT="${REPO_DIR}/binder/start"' in lines
    assert any(line.startswith("ENV CONDA_DIR=") for line in lines)
    assert "binder/requirements.txt" not in process.stdout  # The base's Python is too old for it.


def test_start_runs_the_environment_that_post_build_creates(tmp_path):
    post_build = (ROOT / "binder/postBuild").read_text()
    assert f"python={(ROOT / '.python-version').read_text().strip()} " in post_build
    prefix = re.search(r'^prefix="\$CONDA_DIR/(.+)"', post_build, re.MULTILINE)[1]
    program = tmp_path / prefix / "bin/python3"
    program.parent.mkdir(parents=True)
    program.symlink_to(shutil.which("echo"))
    command = ["env", f"CONDA_DIR={tmp_path}", ROOT / "binder/start", "python3", "two words"]
    assert subprocess.check_output(command, text=True) == "two words\n"
