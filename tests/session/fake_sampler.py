"""A replacement for the functions of `inference` that the session calls."""

import threading
from types import SimpleNamespace

from mmtc_widgets import inference
from tests.helpers import wait_until

FAILING_SEED = 13


def list_session_threads():
    return [each.name for each in threading.enumerate() if each.name.startswith("mmtc-session")]


class FakeSampler:
    """Yields ESS 50, 150 and 400. Clearing `running` or `compiling` blocks that stage."""

    def __init__(self):
        self.running, self.compiling = threading.Event(), threading.Event()
        self.running.set()
        self.compiling.set()
        self.uncompiled = set()
        self.started, self.yielded, self.compiled = [], [], []
        self.converges = True

    def is_sampler_compiled(self, network, model):
        return model not in self.uncompiled

    def compile_sampler(self, network, model, *, cancelled, is_speculative=False):
        self.compiled.append(model)
        assert self.compiling.wait(30)
        self.uncompiled.discard(model)

    def approximate_posterior(self, network, model, *, seed, cancelled):
        model = model.preview(network.outcomes)
        evidence = network.evidence(corrected=model.corrected is not False)
        diagnostics = SimpleNamespace(ess=25, notes=(), finished=False, converged=False)
        return inference.Posterior(network, model, seed, evidence, {}, diagnostics, is_preview=True)

    def refine_posterior(self, posterior, max_bytes, cancelled):
        return []

    def stream_posteriors(self, network, model, *, seed, ess, warm, cancelled):
        self.started.append(SimpleNamespace(network=network, model=model, warm=warm))
        evidence = network.evidence(corrected=model.corrected is not False)
        for batch_ess in (50, 150, 400):
            wait_until(lambda: self.running.is_set() or cancelled())
            if cancelled():
                return
            if seed == FAILING_SEED:
                raise RuntimeError("sampler failure")
            finished = batch_ess >= ess
            diagnostics = SimpleNamespace(
                ess=batch_ess,
                notes=(),
                finished=finished,
                converged=finished and self.converges,
                message="Too slow.",
            )
            posterior = inference.Posterior(
                network, model, seed, evidence, {}, diagnostics, tuning=object()
            )
            self.yielded.append(posterior)
            yield posterior
            if finished:
                return
