"""Turn a network and a resolved model into the inputs of a sampler."""

from mmtc_widgets.array_types import Booleans
from mmtc_widgets.inference.linearization import Linearizer
from mmtc_widgets.inference.padding import PaddedProblem, pad_problem
from mmtc_widgets.inference.selection_terms import pad_selection
from mmtc_widgets.inference.signature import compute_signature
from mmtc_widgets.inference.zero_cells import find_unbounded_directions
from mmtc_widgets.model import Model
from mmtc_widgets.model.evidence import get_model_evidence
from mmtc_widgets.network import Network
from mmtc_widgets.network.evidence import Evidence


def prepare_fit(
    network: Network, model: Model, requested: Model | None = None
) -> tuple[Evidence, PaddedProblem, Linearizer | None]:
    """Return the fitted rows, their padded form, and for count data the fitter of their sites.

    Parameters
    ----------
    network
        The data.
    model
        The resolved model to sample.
    requested
        If `model` is a preview, the resolved model whose margins its sites approximate.
    """
    requested = requested or model
    evidence, margin_evidence = (get_model_evidence(network, each) for each in (model, requested))
    is_boundary = find_unbounded_directions(margin_evidence).side != 0
    problem = build_problem(network, model, is_boundary)
    if requested.likelihood == "normal" or problem.signature.uses_rosenblatt:
        return evidence, problem, None
    return evidence, problem, Linearizer(margin_evidence, requested, problem)


def build_problem(
    network: Network, model: Model, is_boundary: Booleans | None = None
) -> PaddedProblem:
    """Return a fit's padded data and priors.

    Parameters
    ----------
    network, model
        As in `prepare_fit`.
    is_boundary
        As in `pad_problem`.
    """
    signature = compute_signature(network, model)
    selection = pad_selection(network, model, signature)
    return pad_problem(get_model_evidence(network, model), model, signature, is_boundary, selection)
