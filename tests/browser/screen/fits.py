"""Fits that cost a layout check little: each is computed once, and most compile no sampler."""

import hashlib
import os
import pickle
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from unittest import mock

from mmtc_widgets import inference
from mmtc_widgets.inference import sampling
from mmtc_widgets.model import resolve_model
from mmtc_widgets.session.fit_request import FitRequest, relabel_posterior

_stream_posteriors = sampling.stream_posteriors


class FitStore:
    """Finished posteriors by request.

    The first request is sampled. The further fits that views compare with it come from
    `inference.approximate_posterior`, which needs no compilation. If MMTC_FIT_CACHE names
    a directory, sampled posteriors are kept there between processes.

    Parameters
    ----------
    is_exact : bool
        Sample every request.
    """

    def __init__(self, *, is_exact=False):
        self._is_exact = is_exact
        directory = os.environ.get("MMTC_FIT_CACHE")
        self._cache_directory = Path(directory) if directory else None
        self._posteriors = {}

    @contextmanager
    def replace_sampler(self):
        """Make sessions and analyses take their fits from this store."""
        with (
            mock.patch.object(inference, "stream_posteriors", self._stream_posteriors),
            mock.patch.object(sampling, "stream_posteriors", self._stream_posteriors),
            mock.patch.object(inference, "is_sampler_compiled", return_value=True),
        ):
            yield

    def _stream_posteriors(self, network, model=None, *, seed=0, **_):
        request = FitRequest(network, resolve_model(model, network), seed)
        if request.key not in self._posteriors:
            self._posteriors[request.key] = self._load_posterior(request)
        yield relabel_posterior(self._posteriors[request.key], network)

    def _load_posterior(self, request):
        if self._posteriors and not self._is_exact:
            posterior = inference.approximate_posterior(*request[:2], seed=request.seed)
            if posterior is not None:
                diagnostics = replace(posterior.diagnostics, finished=True, converged=True)
                return replace(
                    posterior, model=request.model, diagnostics=diagnostics, is_preview=False
                )
        if self._cache_directory is None:
            return _sample_posterior(request)
        digest = hashlib.blake2b(repr(request.key).encode(), digest_size=16).hexdigest()
        path = self._cache_directory / f"{digest}.pickle"
        if not path.exists():
            self._cache_directory.mkdir(parents=True, exist_ok=True)
            # The network is left out, so that the file outlives changes to its class.
            path.write_bytes(pickle.dumps(replace(_sample_posterior(request), network=None)))
        return replace(pickle.loads(path.read_bytes()), network=request.network)


def _sample_posterior(request):
    *_, posterior = _stream_posteriors(*request[:2], seed=request.seed, interim=False)
    return replace(posterior, tuning=None)  # unpickling a `Tuning` would import JAX
