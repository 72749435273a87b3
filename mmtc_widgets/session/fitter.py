"""Background sampling worker. A new set of requests cancels the superseded ones."""

import threading
import time
from collections import OrderedDict
from collections.abc import Callable, Generator, Hashable, Sequence
from dataclasses import dataclass, field, replace

from mmtc_widgets import inference
from mmtc_widgets.inference.signature import compute_signature
from mmtc_widgets.model import resolve_model
from mmtc_widgets.network import Network
from mmtc_widgets.session.compiler import Compiler
from mmtc_widgets.session.errors import format_error
from mmtc_widgets.session.fit_cache import MAX_CACHED_FITS, FitCache
from mmtc_widgets.session.fit_request import FitKey, FitProgress, FitRequest, relabel_posterior
from mmtc_widgets.session.refiner import Refiner
from mmtc_widgets.session.worker import Worker, shutdown_event
lazy from mmtc_widgets.inference import Posterior

TARGET_ESS = 400
PREVIEW_ESS = 100
"""The exact chains replace a preview when they reach this ESS."""
_NOT_STARTED = FitProgress()


@dataclass(eq=False)
class _Task:
    request: FitRequest
    progress: FitProgress
    steps: Generator[FitProgress] | None = None
    cancelled: bool = False
    relabelled: dict[Network, tuple[FitProgress, FitProgress]] = field(default_factory=dict)
    """For each network that shares this task: the last `progress` read, and its relabelled copy.
    Panels detect new draws by identity, so each copy is made once."""

    def is_cancelled(self) -> bool:
        return self.cancelled or shutdown_event.is_set()


class Fitter:
    """Samples the requested fits in one thread, a batch at a time.

    Requests with equal keys share one set of draws.

    Parameters
    ----------
    on_change : callable
        Called after a request's progress changes, with whether these are its first draws.
    has_jobs : callable
        Returns whether the session has other work, for which refinement pauses.
    background : bool
        If false, sampling runs in the thread that calls `start`, with no preview or refinement.
    """

    def __init__(
        self, on_change: Callable[[bool], None], has_jobs: Callable[[], bool], *, background: bool
    ) -> None:
        self._on_change, self._background = on_change, background
        self._lock = threading.Lock()
        self._tasks: dict[FitKey, _Task] = {}
        self._cache = FitCache()
        self._warm_starts: OrderedDict[Hashable, Posterior] = OrderedDict()
        self._worker = Worker("fit", self._run_tasks, background=background)
        self._compiler = Compiler(self._worker.wake, self._is_idle, background=background)
        self._refiner = Refiner(
            self._get_refinable_posterior,
            lambda: has_jobs() or not self._is_idle(),
            self._replace_posterior,
        )

    def set_requests(
        self, requests: Sequence[FitRequest], *, retained: Sequence[FitRequest]
    ) -> None:
        """Replace the requests, and cancel those that are no longer listed.

        Parameters
        ----------
        requests : sequence of FitRequest
            The fits to run once `start` is called, highest priority first.
        retained : sequence of FitRequest
            The fits whose finished draws must not be evicted from the cache.
        """
        keys = [request.key for request in requests]
        retained_keys = [request.key for request in retained]
        with self._lock:
            self._cache.set_retained(retained_keys)
            old_tasks, self._tasks = self._tasks, {}
            for key, request in zip(keys, requests, strict=True):
                if key not in self._tasks:
                    task = old_tasks.pop(key, None)
                    self._tasks[key] = task or _Task(request, self._cache.get(key) or _NOT_STARTED)
                    relabelled = self._tasks[key].relabelled
                    for network in relabelled.keys() - {each.network for each in requests}:
                        del relabelled[network]
            for key, task in old_tasks.items():
                task.cancelled = True
                self._cache.add(key, task.progress)

    def start(self) -> None:
        """Start the worker if any request is unfinished."""
        if not self._is_idle():
            self._worker.wake()

    def refine_fit(self) -> None:
        """Add draws to the first request's converged fit, whenever no other work is running."""
        self._refiner.wake()

    def get_progress(self, request: FitRequest) -> FitProgress:
        """Return a request's progress, with the names and directions of its own network.

        Parameters
        ----------
        request : FitRequest
            A current or cached request.
        """
        key, network = request.key, request.network
        with self._lock:
            task = self._tasks.get(key)
            progress = task.progress if task else self._cache.get(key) or _NOT_STARTED
            if progress.posterior is None or progress.posterior.network == network:
                return progress
            relabelled = task.relabelled if task else {}
            source, copy = relabelled.get(network, (None, progress))
            if source is not progress:
                copy = replace(progress, posterior=relabel_posterior(progress.posterior, network))
                relabelled[network] = (progress, copy)
            return copy

    def precompile_models(self, request: FitRequest) -> None:
        """Compile the samplers of likely next requests while the worker is idle.

        Parameters
        ----------
        request : FitRequest
            The current request.
        """
        self._compiler.precompile_models(request.network, request.model)

    def release(self, retained: Sequence[FitRequest]) -> None:
        """Cancel all work and free the cached fits.

        Parameters
        ----------
        retained : sequence of FitRequest
            The fits whose finished draws are kept.
        """
        self.set_requests([], retained=retained)
        self._compiler.stop()
        with self._lock:
            self._cache.clear()
            self._warm_starts.clear()

    def _is_idle(self) -> bool:
        with self._lock:
            return all(task.progress.finished for task in self._tasks.values())

    def _get_refinable_posterior(self) -> Posterior | None:
        with self._lock:
            task = next(iter(self._tasks.values()), None)
        posterior = task.progress.posterior if task and task.progress.finished else None
        is_converged = posterior is not None and posterior.diagnostics.converged
        return posterior if self._background and is_converged else None

    def _replace_posterior(self, old: Posterior, new: Posterior) -> None:
        with self._lock:
            for key, task in self._tasks.items():
                if task.progress.posterior is old:
                    task.progress = replace(task.progress, posterior=new)
                    self._cache.add(key, task.progress)
        self._on_change(False)

    def _run_tasks(self) -> None:
        blocked: list[_Task] = []
        while not shutdown_event.is_set() and (task := self._select_task(blocked)):
            before = task.progress
            if task.steps is None:
                task.steps = self._iterate_progress(task)
            try:
                task.progress = next(task.steps)
            except Exception as error:
                message = None if task.cancelled else format_error(error)
                task.progress = FitProgress(finished=True, error=message)
            except KeyboardInterrupt:  # it has ended the generator, so the next run starts again
                task.steps = None
                raise
            if task.cancelled:
                continue
            if task.progress.finished:
                task.steps = None
                with self._lock:
                    self._cache.add(task.request.key, task.progress)
            if task.progress.compiling and task.progress.posterior is before.posterior:
                blocked.append(task)  # until the compiler wakes this worker
            if task.progress is not before:
                self._on_change(before.posterior is None and task.progress.posterior is not None)

    def _select_task(self, blocked: list[_Task]) -> _Task | None:
        """Return the first task without draws, or else the first unfinished one."""
        with self._lock:
            runnable = [
                task
                for task in self._tasks.values()
                if not task.progress.finished and task not in blocked
            ]
        return min(runnable, key=lambda task: task.progress.posterior is not None, default=None)

    def _iterate_progress(self, task: _Task) -> Generator[FitProgress]:
        """Yield a preview if the first exact draws would be slow, and then the exact batches."""
        start_time = time.perf_counter()
        network, seed = task.request.network, task.request.seed
        model = resolve_model(task.request.model, network)
        signature = compute_signature(network, model)
        warm_start_key = (signature, type(model.between).__name__, model.effects)
        warm_start, progress = self._warm_starts.get(warm_start_key), FitProgress()
        is_compiled = inference.is_sampler_compiled(network, model)
        has_long_warm_up = warm_start is None and (bool(model.copula) or signature.is_large)
        # A compilation starts only after the preview, which it would slow.
        if self._background and (has_long_warm_up or not is_compiled):
            preview = inference.approximate_posterior(
                network, model, seed=seed, cancelled=task.is_cancelled
            )
            if preview is not None:
                yield (progress := FitProgress(preview, preview=True))
        waiting = replace(progress, compiling=True)
        while not (is_compiled or self._compiler.request_compilation(network, model)):
            yield waiting  # so that newer requests can use the worker
        for posterior in inference.stream_posteriors(
            network, model, seed=seed, ess=TARGET_ESS, warm=warm_start, cancelled=task.is_cancelled
        ):
            self._store_warm_start(warm_start_key, posterior)
            finished = posterior.diagnostics.finished
            if finished or not progress.preview or posterior.diagnostics.ess >= PREVIEW_ESS:
                elapsed_seconds = time.perf_counter() - start_time
                progress = FitProgress(
                    posterior, finished=finished, elapsed_seconds=elapsed_seconds
                )
            yield progress

    def _store_warm_start(self, key: Hashable, posterior: Posterior) -> None:
        with self._lock:
            self._warm_starts[key] = replace(posterior, chains={})  # only its tuning is read
            self._warm_starts.move_to_end(key)
            if len(self._warm_starts) > MAX_CACHED_FITS:
                self._warm_starts.popitem(last=False)
