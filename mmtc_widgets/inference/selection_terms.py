"""The selection factor's arrays, at the fixed sizes that a compiled sampler takes."""

from mmtc_widgets.inference.signature import KernelSignature
from mmtc_widgets.model import Model
from mmtc_widgets.model.selection.factor import SelectionData
from mmtc_widgets.model.selection.padding import pad_group
from mmtc_widgets.model.selection.reporting_model import pad_reporting_model
from mmtc_widgets.model.selection_data import resolve_selection
from mmtc_widgets.network import Network


def pad_selection(
    network: Network, model: Model, signature: KernelSignature
) -> SelectionData | None:
    """Check a selection model against the data, and pad its arrays.

    Parameters
    ----------
    network
        The data.
    model
        A model resolved against `network`.
    signature
        From `compute_signature`, for that network and model.

    Returns
    -------
    SelectionData or None
        None if the model has no selection factor that depends on the effects.
    """
    if model.selection is None:
        return None
    reporting, groups = resolve_selection(network, model).data
    if not signature.selection_sizes:
        return None
    pairs = zip(groups, signature.selection_sizes, strict=False)  # no size for an empty group
    padded = tuple(pad_group(group, size, signature.term_count) for group, size in pairs)
    return SelectionData(pad_reporting_model(reporting), padded)
