"""Install the last commit from a wheel and from a git URL, and run the Explorer from each.

    python -m benchmarks.installation DIRECTORY

DIRECTORY must be new or empty, and outside the checkout. The two installations take turns in one
new virtual environment there, so that the dependencies are installed once.
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

from benchmarks.jupyter_host import start_jupyter
from tests.browser.conftest import LAB_COMMAND, Lab

REPOSITORY_URL = f"git+{Path(__file__).parents[1].as_uri()}"
# A checkout on the path would hide a file that the package lacks.
ISOLATION_PREFIX = ["env", "-u", "PYTHONPATH"]
IMPORT_CELL = """import sys, mmtc_widgets as mw
assert sys.version_info >= (3, 15) and mw.__file__.startswith({prefix!r}), mw.__file__"""


def run_pip(python, *arguments):
    """Run pip in the environment of the interpreter `python`."""
    command = [*ISOLATION_PREFIX, python, "-m", "pip", *arguments]
    subprocess.run(command, cwd=python.parent, check=True)


def check_explorer(python, screenshot_path):
    """Wait for a converged forest plot in a notebook, and then in the extension's own tab."""
    with start_jupyter([*ISOLATION_PREFIX, python, *LAB_COMMAND[1:]]) as (server, browser):
        lab = Lab(browser.new_page(), server)
        lab.run(
            IMPORT_CELL.format(prefix=f"{python.parents[1]}{os.sep}"),
            "explorer = mw.Explorer()\nexplorer",
        )
        _wait_for_forest_plot(lab.page)
        lab.execute("explorer.fit.report('report.html'); mw.save(explorer, 'poison.mmtc')")
        lab.open("poison.mmtc")
        _wait_for_forest_plot(lab.page.locator(".mmtc-lab-document"))
        lab.page.screenshot(path=screenshot_path)


def _wait_for_forest_plot(parent):
    parent.locator(".mmtc-status[data-phase=converged]").wait_for()
    parent.locator("[data-panel=Effects] .mmtc-chart svg").wait_for()


def main(directory):
    """Check both installations, and leave a screenshot of each in `directory`."""
    venv.create(directory / "venv", with_pip=True, symlinks=True)
    python = directory / "venv/bin/python"
    run_pip(python, "wheel", "--quiet", "--no-deps", f"--wheel-dir={directory}", REPOSITORY_URL)
    (wheel,) = directory.glob("mmtc_widgets-*.whl")
    for name, source in {"wheel": wheel, "git": REPOSITORY_URL}.items():
        run_pip(python, "install", "--quiet", "--no-compile", source)
        run_pip(python, "check")
        check_explorer(python, directory / f"{name}.png")
        run_pip(python, "uninstall", "--quiet", "--yes", "mmtc-widgets")
        print(f"{name}: the Explorer runs", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
