"""The reasons why a result is not a converged, exact fit of complete, real data."""

from collections.abc import Iterable
from enum import StrEnum
from typing import Protocol, runtime_checkable

from mmtc_widgets.network import Network
from mmtc_widgets.tables.covariate_notes import Conditioned, find_extrapolated_covariates
lazy from mmtc_widgets.inference.diagnostics import Diagnostics


class Provenance(StrEnum):
    """A label that every rendering of a result carries."""

    SIMULATED = "Simulated data"
    IMAGINED = "Includes imagined trials"
    HIDDEN = "Results hidden"
    EXTRAPOLATED = "Extrapolation"
    PREVIEW = "Preview"
    APPROXIMATE = "Approximate"
    UNFINISHED = "Still sampling"
    NOT_CONVERGED = "Not converged"


TRANSIENT_LABELS = frozenset({Provenance.PREVIEW, Provenance.UNFINISHED})
"""The labels that end by themselves as sampling continues."""


@runtime_checkable
class Fitted(Conditioned, Protocol):
    """The attributes of a `Posterior` that provenance needs, without importing the sampler."""

    @property
    def diagnostics(self) -> Diagnostics:
        """The convergence diagnostics."""

    @property
    def is_preview(self) -> bool:
        """Whether the draws come from the normal approximation of the requested model."""


def get_provenance(*sources: Network | Fitted) -> frozenset[Provenance]:
    """Return the labels that apply to a result computed from `sources`.

    Parameters
    ----------
    *sources : Network or Posterior
        The data and the fits that the result depends on.
    """
    labels: set[Provenance] = set()
    for source in sources:
        network = source if isinstance(source, Network) else source.network
        conditions = {
            Provenance.SIMULATED: network.simulated,
            Provenance.IMAGINED: any(map(network.is_on, network.imagined)),
            Provenance.HIDDEN: network.has_hidden_results,
        }
        if not isinstance(source, Network):
            finished, converged = source.diagnostics.finished, source.diagnostics.converged
            conditions[Provenance.EXTRAPOLATED] = bool(find_extrapolated_covariates(source))
            if source.is_preview:
                conditions[Provenance.PREVIEW] = True
            elif not converged:
                conditions[Provenance.NOT_CONVERGED if finished else Provenance.UNFINISHED] = True
        labels.update(label for label, applies in conditions.items() if applies)
    return frozenset(labels)


def format_provenance(labels: Iterable[Provenance]) -> str:
    """Join labels in their order of definition.

    Parameters
    ----------
    labels : iterable of Provenance
        The labels. If there are none, the text is empty.
    """
    return "; ".join(sorted(labels, key=list(Provenance).index))
