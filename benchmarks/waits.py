"""What a user waits for, with start-up and compilation counted, beside Stan and JAGS in one run.

    python -m benchmarks.waits [--data poison 60] [--warm-cache DIRECTORY]

Stan and JAGS fit achana-2b to each network, to ESS 400, with Stan's compilation left out.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path
from time import perf_counter

import numpy as np
import pandas as pd

from benchmarks import cases, fits, paint, peers
from benchmarks.jupyter_host import open_lab, start_jupyter
from benchmarks.wait_scripts import PRESET
from mmtc_widgets.model import resolve_model
from tests.browser.conftest import LAB_COMMAND

NETWORK_NAMES = ("poison", "60")  # no setting was chosen on the second
COMMAND = Path(sys.executable).with_name("mmtc")
PEER_TIMEOUT_SECONDS = 120
REPEAT_COUNT = 3
EDIT_CASES = (("alcohol", "liu-mmtc"), ("cipriani", PRESET))
CHART_MARK = '[data-id^="Effects."] .role-mark > *'
CONVERGED_STATUS = '.mmtc-status[data-phase="converged"]'


def build_environment(cache):
    """Return the environment in which `cache` is the compilation cache."""
    return os.environ | {"JAX_COMPILATION_CACHE_DIR": str(cache)}


def run_script(cache, *arguments):
    """Return the seconds to the first line of one of `wait_scripts`, and the numbers it prints."""
    command = [sys.executable, "-m", "benchmarks.wait_scripts", *arguments]
    start_time = perf_counter()
    with subprocess.Popen(command, env=build_environment(cache), stdout=subprocess.PIPE) as process:
        first_line = process.stdout.readline()
        seconds = perf_counter() - start_time
        numbers = [float(each) for each in (first_line + process.stdout.read()).split()]
    assert process.returncode == 0, arguments
    return seconds, *numbers


def time_command(cache, *arguments):
    """Return the seconds that an `mmtc` command takes."""
    start_time = perf_counter()
    environment = build_environment(cache)
    subprocess.run([COMMAND, *arguments], env=environment, check=True, capture_output=True)
    return perf_counter() - start_time


def time_python(file, other_file, directory):
    """Yield the label and the seconds of each wait in a script, and then of the command."""
    cache = directory / "cache"
    runs = [
        run_script(directory / "empty", "show_first_pictures", *files)
        for files in [(file, other_file), (other_file, file)] * REPEAT_COUNT
    ]
    yield "first picture, empty cache", "Python", np.median([run[0] for run in runs[::2]])
    yield "first picture of another network", "Python", np.median([run[1] for run in runs[1::2]])
    yield "converged, empty cache", "Python", run_script(cache, "fit_network", file)[0]
    warm_seconds = [run_script(cache, "fit_network", file)[0] for _ in range(REPEAT_COUNT)]
    yield "converged, warm cache", "Python", np.median(warm_seconds)
    arguments = "fit", file, "--model", PRESET, "--out", directory / "output"
    yield "converged, warm cache", "mmtc fit", time_command(cache, *arguments)


@contextmanager
def open_notebook(server, browser, cache):
    """Yield a notebook whose kernel has started, and has imported nothing of the package."""
    with open_lab(server, browser) as lab:
        lab.run(f"import os; os.environ['JAX_COMPILATION_CACHE_DIR'] = {str(cache)!r}")
        yield lab


def time_cell(lab, code, *selectors):
    """Run `code` in the first cell. Return the seconds until each selector matches in turn."""
    lab.page.evaluate(
        "code => jupyterapp.shell.currentWidget.model.cells.get(0).sharedModel.setSource(code)",
        code,
    )
    start_time, seconds = perf_counter(), []
    lab.page.evaluate("void jupyterapp.commands.execute('notebook:run-all-cells')")
    for selector in selectors:
        lab.page.wait_for_function("selector => document.querySelector(selector)", arg=selector)
        seconds.append(perf_counter() - start_time)
    return seconds


def build_explorer_code(file, model=PRESET):
    """Return a cell that shows the Explorer on a file."""
    network = f"mw.read_network({str(file)!r}, better='higher')"
    return f"import mmtc_widgets as mw; ex = mw.Explorer({network}, {model!r}); ex"


def time_browser(host, file, other_file, directory):
    """Yield the label and the seconds of each wait after running a cell in JupyterLab."""
    with open_notebook(*host, directory / "empty") as lab:
        (seconds,) = time_cell(lab, build_explorer_code(file), CHART_MARK)
        yield "first picture, empty cache", "browser", seconds
    with open_notebook(*host, directory / "empty") as lab:
        time_cell(lab, build_explorer_code(other_file), CHART_MARK)
        lab.run_command("notebook:clear-all-cell-outputs")
        lab.execute("ex.close()")
        (seconds,) = time_cell(lab, build_explorer_code(file), CHART_MARK)
        yield "first picture of another network", "browser", seconds
    with open_notebook(*host, directory / "cache") as lab:
        (seconds,) = time_cell(lab, build_explorer_code(file), CONVERGED_STATUS)
        yield "converged, warm cache", "browser", seconds


def time_model_choices(host, file, cache):
    """Yield the waits for a copula after `mmtc warm`, and the memory after every model."""
    time_command(cache, "warm", "poison")
    _, exact_seconds, converged_seconds, gigabytes = run_script(cache, "choose_models", file)
    yield "first choice of a copula, exact draws", "Python", exact_seconds
    yield "first choice of a copula, converged", "Python", converged_seconds
    yield "GB after all presets and copulas", "Python", gigabytes
    with open_notebook(*host, cache) as lab:
        time_cell(lab, build_explorer_code(file, "default"), CONVERGED_STATUS)
        start_time = perf_counter()
        lab.execute("ex.model = ex.model.replace(copula='clayton')")
        for label, selector in [
            (None, '.mmtc-status[data-phase="preview"]'),
            ("exact draws", '.mmtc-status:not([data-phase="preview"])'),
            ("converged", CONVERGED_STATUS),
        ]:
            lab.page.wait_for_function("selector => document.querySelector(selector)", arg=selector)
            if label:
                yield f"first choice of a copula, {label}", "browser", perf_counter() - start_time


def time_slow_edits(host):
    """Yield the seconds from an edit to convergence in each of `EDIT_CASES`."""
    for name, preset in EDIT_CASES:
        label = f"{preset} on {name}, edit to converged"
        times, _ = fits.time_edits(*cases.load_case(name, preset), PEER_TIMEOUT_SECONDS)
        yield label, "Python", times["converged"]
        with open_lab(*host) as lab:
            yield label, "browser", paint.measure_case(lab, name, preset, "Effects").converged


def measure_network(host, name, warm_cache):
    """Yield each row of the table for the network `name`."""
    network = cases.load_network(name)
    model = resolve_model(PRESET, network)
    yield "ESS 400", "Stan", peers.time_stan(network, model, PEER_TIMEOUT_SECONDS).seconds
    yield "ESS 400", "JAGS", peers.time_jags(network, model, PEER_TIMEOUT_SECONDS).seconds
    with tempfile.TemporaryDirectory() as temporary_directory:
        directory = Path(temporary_directory)
        file, other_file = directory / "trials.csv", directory / "other.csv"
        network.to_frame().to_csv(file, index=False)
        cases.load_network("10").to_frame().to_csv(other_file, index=False)
        yield from time_python(file, other_file, directory)
        yield from time_browser(host, file, other_file, directory)
        if name == "poison":
            yield from time_model_choices(host, file, warm_cache or directory / "cache")
            yield from time_slow_edits(host)


def main():
    """Measure the selected networks, and save the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=NETWORK_NAMES)
    parser.add_argument("--warm-cache", type=Path, help="a cache that `mmtc warm` may have filled")
    options, rows = parser.parse_args(), []
    with start_jupyter(LAB_COMMAND) as host:
        for name in options.data:
            for row in measure_network(host, name, options.warm_cache):
                print(name, *row, flush=True)
                rows.append((name, *row))
    table = pd.DataFrame(rows, columns=["data", "wait", "through", "value"])
    table = table.pivot_table("value", ["wait", "through"], "data", sort=False)
    cases.save_table(table.reset_index(), "waits")


if __name__ == "__main__":
    main()
