"""What is installed, and what Binder would install."""

import re
import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

ROOT = Path(__file__).parents[1]


def test_jupyterlab_lists_the_extension_as_ok():
    listed = subprocess.run(
        [sys.executable, "-m", "jupyterlab.labextensions", "list"], capture_output=True, text=True
    )
    assert re.search(r"mmtc-widgets v\S+ .*enabled.* .*OK", listed.stdout + listed.stderr)


def test_binder_pins_every_dependency_within_its_range():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    lines = (ROOT / "binder/requirements.txt").read_text().splitlines()
    pins = dict(line.split("==") for line in lines if not line.startswith("#"))
    for needed in map(
        Requirement, project["dependencies"] + project["optional-dependencies"]["app"]
    ):
        assert pins[canonicalize_name(needed.name)] in needed.specifier
