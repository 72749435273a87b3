"""A request for a fit, the key that identifies its posterior, and its progress."""

import hashlib
from dataclasses import dataclass, fields
from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from mmtc_widgets.model import Model
from mmtc_widgets.model.design import build_design
from mmtc_widgets.model.evidence import get_model_evidence
from mmtc_widgets.model.selection_data import compute_selection_digest
from mmtc_widgets.network import Network

if TYPE_CHECKING:
    from mmtc_widgets.inference import Posterior

_NAME_FIELDS = ("studies", "treatments", "outcomes")
_digests: WeakKeyDictionary[Network, bytes] = WeakKeyDictionary()


class FitKey(NamedTuple):
    """Equal for requests that differ only in names, directions or data that are not fitted."""

    evidence_digest: bytes
    indexed_model: Model
    seed: int


class FitRequest(NamedTuple):
    """The arguments of one fit."""

    network: Network
    model: Model
    seed: int

    @property
    def key(self) -> FitKey:
        """The key under which this request's draws are shared and cached."""
        model = _replace_outcomes_with_indices(self.model, self.network.outcomes)
        digest = compute_evidence_digest(self.network)
        if not self.model.has_basic_design and self.network.evidence().studies:
            digest += build_design(get_model_evidence(self.network, self.model), self.model).digest
        digest += compute_selection_digest(self.network, self.model)
        return FitKey(digest, model, self.seed)


@dataclass(frozen=True)
class FitProgress:
    """The progress of one request.

    Parameters
    ----------
    posterior : Posterior, optional
        The newest draws; None before the first batch and after a failure.
    preview : bool
        Whether `posterior` is from the normal approximation.
    compiling : bool
        Whether the request is waiting for its sampler to compile.
    finished : bool
        Whether sampling has ended.
    error : str, optional
        The reason that the fit failed.
    elapsed_seconds : float
        Wall-clock time from the start of the request to `posterior`.
    """

    posterior: Posterior | None = None
    preview: bool = False
    compiling: bool = False
    finished: bool = False
    error: str | None = None
    elapsed_seconds: float = 0.0


def compute_evidence_digest(network: Network) -> bytes:
    """Hash everything that a sampler reads from a network, except the names and labels.

    Parameters
    ----------
    network : Network
        The network whose switched-on evidence is hashed.

    Returns
    -------
    bytes
        A digest that is equal for networks with equal evidence arrays.
    """
    if (cached := _digests.get(network)) is not None:
        return cached
    evidence, digest = network.evidence(), hashlib.blake2b(digest_size=16)
    for field in (each for each in fields(evidence) if each.compare):
        value = getattr(evidence, field.name)
        if isinstance(value, np.ndarray):
            digest.update(repr(value.shape).encode() + value.tobytes())
        else:
            digest.update(repr(len(value) if field.name in _NAME_FIELDS else value).encode())
    _digests[network] = digest.digest()
    return digest.digest()


def relabel_posterior(posterior: Posterior, network: Network) -> Posterior:
    """Attach a posterior's draws to a network with the same evidence digest.

    Parameters
    ----------
    posterior : Posterior
        The draws to keep.
    network : Network
        The network that supplies names and directions.

    Returns
    -------
    Posterior
        `posterior` itself if it already belongs to `network`.
    """
    if posterior.network == network:
        return posterior
    new_names = dict(zip(posterior.network.outcomes, network.outcomes, strict=True))
    return posterior.with_network(network, posterior.model.rename_outcomes(new_names))


@lru_cache(maxsize=128)
def _replace_outcomes_with_indices(model: Model, outcomes: tuple[str, ...]) -> Model:
    # Outcome names are stripped of whitespace, so none can equal these placeholders.
    return model.rename_outcomes({name: f" {index}" for index, name in enumerate(outcomes)})
