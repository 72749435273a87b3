"""Run a plan's repetitions in blocks through joblib, and checkpoint those that finish."""

import hashlib
import json
import warnings
from collections.abc import Generator
from dataclasses import replace
from itertools import groupby
from pathlib import Path
lazy from importlib.metadata import version

lazy import joblib

from mmtc_widgets.seeds import derive_seed
from mmtc_widgets.simulation.plan import Plan, Run
from mmtc_widgets.tables.files import prepare_output_directory, replace_files

# The fast engine is quicker on large blocks. A small first block gives an early partial result.
_FIRST_BLOCK_SIZE, _BLOCK_SIZE = 10, 50
_MAX_INTERRUPTED_PLANS = 8
# The finished runs of the latest interrupted plans, which resume even without a checkpoint.
_interrupted_runs: dict[Plan, list[Run]] = {}


def run_repetitions(
    plan: Plan, repeats: int, *, n_jobs: int | None = None, checkpoint: str | Path | None = None
) -> Generator[list[Run]]:
    """Yield the runs saved by an earlier call, then each block of runs as it finishes.

    Closing the generator cancels the remaining blocks.

    Parameters
    ----------
    plan : Plan
        Validated settings.
    repeats : int
        The number of data sets for each mechanism.
    n_jobs : int, optional
        The number of joblib workers. None follows `joblib.parallel_config`.
    checkpoint : str or Path, optional
        The directory in which finished runs are saved.
    """
    store = None if checkpoint is None else Checkpoint(Path(checkpoint), plan)
    finished = _interrupted_runs[plan] = store.load() if store else _interrupted_runs.pop(plan, [])
    for stale_plan in list(_interrupted_runs)[:-_MAX_INTERRUPTED_PLANS]:
        del _interrupted_runs[stale_plan]
    if restored := [run for run in finished if run.repeat < repeats]:
        yield restored

    def get_block_index(repeat: int) -> int:
        if plan.engine == "exact":
            return repeat
        return repeat // _BLOCK_SIZE + (repeat >= _FIRST_BLOCK_SIZE)

    completed = {(run.mechanism_index, run.repeat) for run in restored}
    blocks = [list(block) for _, block in groupby(range(repeats), get_block_index)]
    tasks = [
        joblib.delayed(plan.run_block)(mechanism_index, pending)
        for block in blocks
        for mechanism_index in range(len(plan.mechanisms))
        if (pending := [repeat for repeat in block if (mechanism_index, repeat) not in completed])
    ]
    results = joblib.Parallel(n_jobs=n_jobs, return_as="generator_unordered", batch_size=1)(tasks)
    try:
        for runs in results:
            # A failed repetition is not saved, so that the next call retries it.
            failed_repeats = {run.repeat for run in runs if run.status == "failed"}
            successful = [run for run in runs if run.repeat not in failed_repeats]
            finished += successful
            if store and successful:
                store.save(successful)
            yield runs
        _interrupted_runs.pop(plan, None)
    finally:
        # joblib warns about the tasks that closing cancels.
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            results.close()


class Checkpoint:
    """Finished runs on disk, in one directory per mechanism, named by a hash of the settings.

    Parameters
    ----------
    root : Path
        The parent directory. It is created, and checked for write access.
    plan : Plan
        The settings.
    """

    def __init__(self, root: Path, plan: Plan) -> None:
        self._directories = []
        for mechanism in plan.mechanisms:
            settings = replace(plan, mechanisms=(mechanism,), seed=derive_seed(plan.seed))
            digest = hashlib.sha256(f"{version('mmtc-widgets')} {settings!r}".encode()).hexdigest()
            self._directories.append(root / f"{mechanism.kind}-{digest[:16]}")
            prepare_output_directory(self._directories[-1], ())

    def save(self, runs: list[Run]) -> None:
        """Write one block atomically.

        Parameters
        ----------
        runs : list of Run
            Runs under one mechanism. Its index is not saved, because it depends on the call.
        """
        content = json.dumps([run[1:] for run in runs])
        directory = self._directories[runs[0].mechanism_index]
        replace_files(directory, {f"from-{runs[0].repeat}.json": content})

    def load(self) -> list[Run]:
        """Read the saved runs. A corrupt file is skipped, so its repetitions run again."""
        runs: dict[tuple[int, int, str], Run] = {}
        for mechanism_index, directory in enumerate(self._directories):
            for path in sorted(directory.glob("*.json")):
                try:
                    block = [Run(mechanism_index, *row) for row in json.loads(path.read_bytes())]
                except ValueError, TypeError:
                    continue
                runs |= {(mechanism_index, run.repeat, run.model): run for run in block}
        return list(runs.values())
