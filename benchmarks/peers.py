"""Stan's and JAGS's time to ESS 400, with two chains side by side and compilation excluded."""

import json
import os
import shutil
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import platformdirs
from scipy.sparse import csr_array

from mmtc_widgets.inference.diagnostics import compute_ess_and_r_hat
from mmtc_widgets.model.compatibility import get_between_dimension
from mmtc_widgets.model.design import build_design
from mmtc_widgets.model.evidence import get_model_evidence
from mmtc_widgets.model.likelihood import index_arms
from mmtc_widgets.model.margins import FORM_OFFSETS
from mmtc_widgets.model.priors import LKJ, HalfNormal, InverseWishart, Spherical
from mmtc_widgets.network import graph

MODEL_DIRECTORY = Path(__file__).parent
TARGET_ESS, CHAIN_COUNT, STAN_WARM_UP = 400, 2, 500


class Timing(NamedTuple):
    """A peer's time to `TARGET_ESS`.

    Attributes
    ----------
    seconds : float
        The time.
    kind : str
        "measured"; "extrapolated" from the ESS at the timeout; or "over" the timeout in warm-up.
    means : ndarray of shape (treatment − 1, outcome), optional
        The posterior means of the effects, for comparison with ours.
    """

    seconds: float
    kind: str
    means: np.ndarray | None = None


def _build_peer_data(network, model):
    evidence = get_model_evidence(network, model)
    arm, outcome_count, treatment_count = (
        index_arms(evidence)[0],
        len(evidence.outcomes),
        len(evidence.treatments),
    )
    dim = get_between_dimension(model, evidence)
    baseline = np.unique(evidence.study * outcome_count + evidence.outcome, return_inverse=True)[1]
    effect = evidence.outcome * treatment_count + evidence.treatment
    shares = 1 / np.bincount(baseline)[baseline]
    average = csr_array(
        (shares, (baseline, effect)), (baseline.max() + 1, treatment_count * outcome_count)
    )
    basic = 1 + evidence.study * dim + (evidence.treatment - 1) * outcome_count + evidence.outcome
    random = {
        "independent": evidence.outcome,
        "homogeneous": arm * outcome_count + evidence.outcome,
        "unstructured": np.where(evidence.treatment > 0, basic, 0),
    }
    interior_rows = np.flatnonzero((evidence.events > 0) & (evidence.events < evidence.n))
    patterns = {}
    for rows in np.split(interior_rows, np.flatnonzero(np.diff(arm[interior_rows])) + 1):
        if len(rows) > 1:
            patterns.setdefault(tuple(evidence.outcome[rows]), []).extend(rows)
    joined = np.array([row for rows in patterns.values() for row in rows], int)
    design = build_design(evidence, model)
    slopes = design.build_matrix()[:, len(design.effect_terms) * outcome_count :].toarray()
    slopes -= (csr_array((shares, (baseline, np.arange(len(arm))))) @ slopes)[baseline]
    wishart = isinstance(model.between, InverseWishart)
    return {
        "likelihood": 1
        + ["binomial", "normal", "gaussian", "clayton"].index(model.copula or model.likelihood),
        "heterogeneity": 1 + list(random).index(model.heterogeneity),
        "between": [type(None), LKJ, Spherical, InverseWishart].index(type(model.between)),
        "effects": 1 + ["vague", "symmetric", "exchangeable"].index(model.effects),
        "half_normal": int(isinstance(model.sd, HalfNormal)),
        "effect_sd": model.effect_sd,
        "baseline_sd": model.baseline_sd,
        # The Stan program has no exact form, and fits the cheaper mid-point form in its place.
        "cell_share": FORM_OFFSETS.get(model.form, FORM_OFFSETS["midpoint"]),
        "within_bound": model.within.high if model.within else 1,
        **dict(
            zip("KMDS", (treatment_count, outcome_count, dim, len(evidence.studies)), strict=True)
        ),
        **dict(zip("ARB", (arm.max() + 1, len(arm), baseline.max() + 1), strict=True)),
        "omega": model.between.build_scale_matrix(dim) if wishart else np.eye(dim),
        "baseline": baseline + 1,
        "effect": effect + 1,
        "random": random[model.heterogeneity] + 1,
        "r": evidence.events,
        "n": evidence.n,
        "y": evidence.y,
        "se": np.sqrt(evidence.variance),
        "W": average.nnz,
        "average": average.data,
        "average_column": average.indices + 1,
        "average_start": average.indptr + 1,
        "Q": slopes.shape[1],
        "X": slopes,
        "P": len(patterns),
        "J": len(joined),
        "pattern_size": [len(key) for key in patterns],
        "pattern_arms": [len(rows) // len(key) for key, rows in patterns.items()],
        "pattern": [np.resize(key, outcome_count) + 1 for key in patterns],
        "joined": joined + 1,
    }


@cache
def _compile_stan_program():
    directory = platformdirs.user_cache_path("mmtc-widgets-benchmarks", ensure_exists=True)
    shutil.copy2(MODEL_DIRECTORY / "network.stan", directory)
    make = ["make", "-C", os.environ["CMDSTAN"], "STAN_NO_RANGE_CHECKS=true", directory / "network"]
    subprocess.run(make, check=True, stdout=subprocess.DEVNULL)
    return directory / "network"


@contextmanager
def _run_processes(commands, directory):
    process_options = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL, "cwd": directory}
    processes = [subprocess.Popen(command, **process_options) for command in commands]
    try:
        yield processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def _compute_timing(network, warm_up, sampling, d, other_draws):
    """Scale the times by the ESS of `d` (chain, draw, treatment − 1, outcome) and the rest."""
    estimable = graph.classify_evidence(network.evidence())[1:] != "none"
    ess = np.nanmin(compute_ess_and_r_hat(np.concatenate([d[:, :, estimable], other_draws], -1))[0])
    kind = "measured" if ess >= TARGET_ESS else "extrapolated"
    return Timing(warm_up + sampling * TARGET_ESS / ess, kind, d.mean((0, 1)))


def time_stan(network, model, timeout):
    """Time CmdStan.

    Parameters
    ----------
    network : Network
        The data.
    model : Model
        A preset, with or without study columns that have shared slopes.
    timeout : float
        The time limit in seconds.
    """
    program, data = _compile_stan_program(), _build_peer_data(network, model)
    with tempfile.TemporaryDirectory() as directory, ExitStack() as stack:
        Path(directory, "data.json").write_text(json.dumps(data, default=lambda x: x.tolist()))
        outputs = [Path(directory, f"{chain}.csv") for chain in range(CHAIN_COUNT)]
        files = [stack.enter_context(path.open("w+")) for path in outputs]
        options = (
            f"sample num_warmup={STAN_WARM_UP} num_samples=1000000 init=0.5 data file=data.json"
        )
        commands = [
            [program, *options.split(), "random", f"seed={i + 1}", "output", f"file={path.name}"]
            for i, path in enumerate(outputs)
        ]
        start_time = time.perf_counter()
        processes = stack.enter_context(_run_processes(commands, directory))
        partial_lines, rows, times = [""] * CHAIN_COUNT, [[] for _ in files], [[] for _ in files]
        header, is_monitored, next_check_length = None, None, 400
        while True:
            time.sleep(0.02)
            elapsed_seconds = time.perf_counter() - start_time
            for chain, file in enumerate(files):
                *lines, partial_lines[chain] = (partial_lines[chain] + file.read()).split("\n")
                for line in lines:
                    if line.startswith("lp__"):
                        header = pd.Index(line.split(","))
                        is_monitored = header.str.match(r"(d|slope|sigma|tau|theta)\.")
                    elif line and not line.startswith("#"):
                        rows[chain].append(line)
                        times[chain].append(elapsed_seconds)
            if any(process.poll() is not None for process in processes):
                raise RuntimeError("Stan stopped early.")
            length = min(map(len, rows))
            if length < next_check_length and elapsed_seconds < timeout:
                continue
            if length < 50:
                return Timing(timeout, "over")
            columns = np.flatnonzero(is_monitored)
            draws = np.array([np.loadtxt(r[:length], delimiter=",", usecols=columns) for r in rows])
            is_d = header[is_monitored].str.startswith("d.")
            d = draws[..., is_d].reshape(CHAIN_COUNT, length, data["M"], -1).swapaxes(2, 3)
            warm_up = np.mean([chain[0] for chain in times])
            sampling = np.mean([chain[length - 1] for chain in times]) - warm_up
            timing = _compute_timing(network, warm_up, sampling, d, draws[..., ~is_d])
            if timing.kind == "measured" or elapsed_seconds >= timeout:
                return timing
            next_check_length = 2 * length


def time_jags(network, model, timeout):
    """Time JAGS on a univariate preset, or on achana-2b with within-study correlations of 0.

    Parameters
    ----------
    network : Network
        The data.
    model : Model
        A preset.
    timeout : float
        The time limit in seconds.
    """
    data = _build_peer_data(network, model)
    normal = model.likelihood == "normal"
    names = ["K", "M", "R", "B", "baseline", "effect", "random", "effect_sd", "baseline_sd"]
    names += ["A", "y", "se"] if normal else ["r", "n"]
    # JAGS's binomial takes whole numbers. Rounding changes its answer a little, but not its speed.
    data["r"], data["n"] = np.round(data["r"]), np.ceil(data["n"])
    data_lines = [f"`{k}` <- c({', '.join(map(str, np.ravel(data[k]).tolist()))})" for k in names]
    source = MODEL_DIRECTORY / ("achana_2b.jags" if normal else "univariate.jags")
    draws, timing = 200, Timing(timeout, "over")
    while True:
        with tempfile.TemporaryDirectory() as directory:
            Path(directory, "data.R").write_text("\n".join(data_lines) + "\n")
            for chain in range(CHAIN_COUNT):
                seed = f'`.RNG.name` <- "base::Mersenne-Twister"\n`.RNG.seed` <- {chain + 1}\n'
                Path(directory, f"{chain}.R").write_text(seed)
                Path(directory, f"{chain}.cmd").write_text(
                    f'load glm\nmodel in "{source}"\ndata in "data.R"\ncompile\n'
                    f'parameters in "{chain}.R"\ninitialize\nadapt 100\nupdate 100\n'
                    f'parameters to "warm{chain}"\nmonitor d\nmonitor sigma\nupdate {draws}\n'
                    f'parameters to "done{chain}"\ncoda *, stem("{chain}")\n'
                )
            start_time = time.time()
            with _run_processes(
                [["jags", f"{chain}.cmd"] for chain in range(CHAIN_COUNT)], directory
            ) as processes:
                try:
                    for process in processes:
                        process.wait(max(start_time + timeout - time.time(), 0))
                except subprocess.TimeoutExpired:
                    return timing
            warm_up_seconds, total_seconds = (
                np.mean([Path(directory, f"{mark}{c}").stat().st_mtime for c in range(CHAIN_COUNT)])
                - start_time
                for mark in ("warm", "done")
            )
            chains = [
                np.loadtxt(Path(directory, f"{c}chain1.txt"), usecols=1) for c in range(CHAIN_COUNT)
            ]
        values = np.array(chains).reshape(CHAIN_COUNT, -1, draws).swapaxes(1, 2)
        d = (
            values[..., : -data["M"]]
            .reshape(CHAIN_COUNT, draws, data["M"], -1)
            .swapaxes(2, 3)[:, :, 1:]
        )
        timing = _compute_timing(
            network, warm_up_seconds, total_seconds - warm_up_seconds, d, values[..., -data["M"] :]
        )
        max_growth_factor = (0.7 * timeout - warm_up_seconds) / (total_seconds - warm_up_seconds)
        if timing.kind == "measured" or max_growth_factor < 2:
            return timing
        draws = int(
            draws
            * min(
                max(2 * (timing.seconds - warm_up_seconds) / (total_seconds - warm_up_seconds), 2),
                max_growth_factor,
            )
        )
