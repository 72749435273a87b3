"""Compiles samplers outside the fitting thread: the requested ones, and likely next ones."""

import threading
import time
from collections.abc import Callable

import psutil

from mmtc_widgets import inference
from mmtc_widgets.analysis.effects.imagined import build_expected_trial
from mmtc_widgets.model import PRESETS, Model, resolve_model
from mmtc_widgets.model.copulas import COPULAS
from mmtc_widgets.network import Network
from mmtc_widgets.session.errors import format_error
from mmtc_widgets.session.memory_limit import read_memory_limit
from mmtc_widgets.session.worker import Worker, shutdown_event

IDLE_DELAY_SECONDS = 1.5
"""The compiler takes a core from the chains, so it starts only this long after the last edit."""
MAX_PRECOMPILED_MODELS = 8
"""Per data set. It is below the size of the sampler cache in `inference`, so none is evicted."""
MAX_RESIDENT_BYTES = min(650e6, read_memory_limit() / 5)
"""Nothing is loaded ahead in a process that is larger than this. On JupyterHub and Binder,
several kernels share MEM_LIMIT."""
_IDLE_POLL_SECONDS = 0.1
_PLACEHOLDER_ARM_SIZE = 100
"""Any size will do: only the imagined trial's shape selects the sampler."""

_Target = tuple[Network, Model]


class Compiler:
    """Compiles samplers in its own threads.

    Parameters
    ----------
    on_compiled : callable
        Called when a requested compilation ends.
    is_fitter_idle : callable
        Returns whether no fit is running. Precompilation waits until it is true.
    background : bool
        If false, requests are compiled in the caller's thread and nothing is precompiled.
    """

    def __init__(
        self,
        on_compiled: Callable[[], None],
        is_fitter_idle: Callable[[], bool],
        *,
        background: bool,
    ) -> None:
        self._on_compiled = on_compiled
        self._is_fitter_idle = is_fitter_idle
        self._background = background
        self._lock = threading.Lock()
        self._requested_targets: list[_Target] = []
        self._last_result: tuple[_Target, Exception | None] | None = None
        self._origin: _Target | None = None
        self._idle_deadline = 0.0
        self._precompiled_count = 0
        self._worker = Worker("compile", self._compile_requested_target, background=background)
        self._precompile_worker = Worker("prepare", self._precompile_targets)

    def request_compilation(self, network: Network, model: Model) -> bool:
        """Return whether a sampler is compiled, and start compiling it if it is not.

        Parameters
        ----------
        network : Network
            The data, which determine the sampler's size.
        model : Model
            The model. The exception of a failed compilation is raised here.
        """
        target = (network, model)
        if not self._is_compiled(target):
            with self._lock:
                self._requested_targets.append(target)
            self._worker.wake()
        return self._is_compiled(target)

    def precompile_models(self, network: Network, model: Model) -> None:
        """Compile `list_precompile_targets(network, model)` while the session is idle.

        Parameters
        ----------
        network : Network
            The current data.
        model : Model
            The current model.
        """
        if self._background and self._origin != (network, model):
            if self._origin and self._origin[0].outcomes != network.outcomes:
                self._precompiled_count = 0
            self._origin = (network, model)
            self._idle_deadline = time.monotonic() + IDLE_DELAY_SECONDS
            self._precompile_worker.wake()

    def stop(self) -> None:
        """Discard pending compilations. One that has started runs to its end."""
        self._origin = self._last_result = None
        with self._lock:
            self._requested_targets.clear()

    def _is_compiled(self, target: _Target) -> bool:
        last_target, error = self._last_result or (None, None)
        if last_target != target:
            return inference.is_sampler_compiled(*target)
        if error is not None:
            raise error
        return True

    def _compile_requested_target(self) -> None:
        # `on_compiled` wakes the fitter, which repeats the requests that it still has.
        with self._lock:
            targets, self._requested_targets = self._requested_targets, []
        if targets:
            target = targets[0]
            try:
                if not inference.is_sampler_compiled(*target):
                    inference.compile_sampler(*target, cancelled=shutdown_event.is_set)
                self._last_result = (target, None)
            except Exception as error:
                self._last_result = (target, error)
            self._on_compiled()

    def _precompile_targets(self) -> None:
        origin = self._origin
        if origin is None or not self._wait_until_idle(origin):
            return
        try:
            for target in list_precompile_targets(*origin):
                if (
                    not self._wait_until_idle(origin)
                    or self._precompiled_count >= MAX_PRECOMPILED_MODELS
                ):
                    return
                if not has_spare_memory():
                    return
                if not inference.is_sampler_compiled(*target):
                    self._precompiled_count += 1
                    inference.compile_sampler(
                        *target, cancelled=shutdown_event.is_set, is_speculative=True
                    )
        except Exception as error:  # logged but not shown, since no fit was requested
            format_error(error)

    def _wait_until_idle(self, origin: _Target) -> bool:
        """Block until the session is idle. Return false if `origin` is superseded first."""
        while self._origin is origin and not shutdown_event.is_set():
            if self._is_idle():
                return True
            time.sleep(_IDLE_POLL_SECONDS)
        return False

    def _is_idle(self) -> bool:
        return time.monotonic() > self._idle_deadline and self._is_fitter_idle()


def has_spare_memory() -> bool:
    """Return whether this process may load what it does not need yet."""
    return psutil.Process().memory_info().rss <= MAX_RESIDENT_BYTES


def list_precompile_targets(network: Network, model: Model) -> list[_Target]:
    """List the fits that one action in the Explorer could request, most useful first.

    Parameters
    ----------
    network : Network
        The current data.
    model : Model
        The current model.
    """
    families = [model.replace(copula=name) for name in COPULAS if model.copula]
    presets = [preset for preset in PRESETS.values() if _is_compatible(network, preset)]
    models = dict.fromkeys([*families, model.univariate(), *presets])
    targets = [(network, each) for each in models if _is_compatible(network, each)]
    if len(network.treatments) > 1:
        first, second = network.treatments[:2]
        trial = build_expected_trial(network, None, first, second, _PLACEHOLDER_ARM_SIZE)
        targets.insert(0, (network.add_study(None, trial, imagined=True), model))
    return targets


def _is_compatible(network: Network, model: Model) -> bool:
    try:
        resolve_model(model, network)
    except ValueError:
        return False
    return True
