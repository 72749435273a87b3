"""Seconds to ESS 400 and to a converged fit, beside Stan's and JAGS's seconds to ESS 400.

    python -m benchmarks.fits [--data poison 100] [--models achana-2b] [--timeout 120]

Rows replace those of the same case in results/fits.csv.
"""

import argparse
from time import perf_counter

import numpy as np
import pandas as pd

import mmtc_widgets as mw
from benchmarks import cases, peers
from mmtc_widgets import inference
from mmtc_widgets.model import resolve_model

JAGS_PRESETS = ("achana-1", "liu-umtc", "achana-2b")


def time_fit(network, model, seed, warm, timeout):
    """Return the seconds to the first draws, to ESS 400 and to convergence, and the posterior."""
    start_time, times = perf_counter(), []

    def is_timed_out():
        return bool(times) and perf_counter() - start_time > timeout

    stream = inference.stream_posteriors(
        network, model, seed=seed, warm=warm, cancelled=is_timed_out
    )
    for posterior in stream:  # noqa: B007 (the last posterior is returned)
        times.append(perf_counter() - start_time)
    diagnostics = posterior.diagnostics
    seconds_to_ess = times[0] + (times[-1] - times[0]) * peers.TARGET_ESS / diagnostics.ess
    return (times[0], seconds_to_ess, times[-1] if diagnostics.converged else np.inf), posterior


def time_edits(network, model, timeout):
    """Return median times over five edits that each switch off a study; fewer if they are slow."""
    inference.compile_sampler(network, model)
    (_, _, cold_seconds), base_posterior = time_fit(network, model, 0, None, timeout)
    rows = []
    for seed, study in enumerate(network.studies[1::2][:5]):
        edited = network.switch_off(study)
        times, _ = time_fit(edited, model, seed, base_posterior, timeout)
        if cold_seconds < 2:  # otherwise the cold fit's time is used
            start_time = perf_counter()
            mw.fit(edited, model, seed=seed, progress=False)
        rows.append([*times, perf_counter() - start_time if cold_seconds < 2 else cold_seconds])
        if np.sum(rows) > 12:
            break
    columns = ["first_draws", "after_edit", "converged", "fit"]
    return dict(zip(columns, np.median(rows, 0), strict=True)), base_posterior


def measure_case(name, preset, timeout):
    """Return one row of the table, or None if `preset` does not apply to the network `name`."""
    network, model = cases.load_case(name, preset)
    try:
        model = resolve_model(model, network)
    except mw.ModelError:
        return None
    row, posterior = time_edits(network, model, timeout)
    row = {"data": name, "model": preset, **row, "timeout": timeout}
    d, estimable = posterior.draws("d")[:, 1:], (posterior.get_basis() != "none")[1:]
    timers = {"stan": peers.time_stan} | (
        {"jags": peers.time_jags} if preset in JAGS_PRESETS else {}
    )
    for peer, time_peer in timers.items():
        timing = time_peer(network, model, timeout)
        row |= {peer: timing.seconds, f"{peer}_kind": timing.kind}
        if timing.means is not None:  # the largest difference in an effect, in posterior SDs
            distances = np.abs(timing.means - d.mean(0)) / d.std(0)
            row[f"{peer}_distance"] = distances[estimable].max()
    return row


def main():
    """Measure the selected cases, and update their rows in the saved table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", nargs="+", default=cases.NETWORK_NAMES)
    parser.add_argument("--models", nargs="+", default=cases.MODEL_NAMES)
    parser.add_argument("--timeout", type=float, default=120, help="seconds for any one run")
    options, path = parser.parse_args(), cases.RESULTS_DIRECTORY / "fits.csv"
    cases.RESULTS_DIRECTORY.mkdir(exist_ok=True)
    for name in options.data:
        for preset in options.models:
            if row := measure_case(name, preset, options.timeout):
                print({k: f"{v:.3g}" if isinstance(v, float) else v for k, v in row.items()})
                previous = pd.read_csv(path, dtype={"data": str}) if path.exists() else None
                table = pd.concat([previous, pd.DataFrame([row])])
                table = table.drop_duplicates(["data", "model"], keep="last")
                table.to_csv(path, index=False, float_format="%.4g")


if __name__ == "__main__":
    main()
