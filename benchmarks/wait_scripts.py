"""What `benchmarks.waits` runs in a new process. Each prints its results as they arrive.

python -m benchmarks.wait_scripts SCRIPT FILE...
"""

import os
import sys
from time import perf_counter, sleep

lazy import psutil

import mmtc_widgets as mw

PRESET = "achana-2b"
_POLL_SECONDS = 0.002


def open_forest(file, model=PRESET):
    """Return a forest plot's panel once it has drawn a chart."""
    panel = mw.widgets.Effects(mw.read_network(file, better="higher"), model)
    panel.session.subscribe(lambda snapshot: None)
    while not any(node["type"] == "chart" for node in panel.draw().list_nodes()):
        sleep(_POLL_SECONDS)
    return panel


def show_first_pictures(first_file, second_file):
    """Print a line at the first network's chart, then the seconds to the second network's."""
    panel = open_forest(first_file)
    print(flush=True)
    start_time = perf_counter()
    panel.session.open_network(mw.read_network(second_file, better="higher"), model=PRESET)
    while not panel.session.snapshot.current:
        sleep(_POLL_SECONDS)
    panel.draw()
    print(perf_counter() - start_time, flush=True)


def fit_network(file):
    """Print a line when `mw.fit` has converged."""
    assert mw.fit(mw.read_network(file), PRESET, progress=False).diagnostics.converged
    print(flush=True)


def choose_models(file):
    """Print the seconds to each copula's exact draws and convergence, then the GB after all."""
    panel = open_forest(file, "default")
    session, default = panel.session, panel.model
    session.wait()
    times = []
    for copula in ("clayton", "frank", "gumbel"):
        start_time = perf_counter()
        session.model = default.replace(copula=copula)
        while session.snapshot.phase in ("stale", "preview"):
            sleep(_POLL_SECONDS)
        exact_seconds = perf_counter() - start_time
        session.wait()
        times.append((exact_seconds, perf_counter() - start_time))
    for model in (default.replace(copula="independence"), *mw.PRESETS):
        session.model = model
        session.wait()
        panel.draw()
    medians = (sorted(column)[1] for column in zip(*times, strict=True))
    print(*medians, psutil.Process().memory_info().rss / 1e9, flush=True)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
    os._exit(0)  # a compilation that is still running has no bearing on the result
