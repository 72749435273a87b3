"""The fits behind exercises' answers."""

from functools import lru_cache

from mmtc_widgets.model import Model
from mmtc_widgets.network import Network
from mmtc_widgets.results import Fit, fit

# Five times the default, so that an answer's own Monte Carlo error is small beside its tolerance.
_ANSWER_ESS = 2000


@lru_cache(maxsize=1)
def fit_for_answer(network: Network, model: Model | str) -> Fit:
    """Fit a model precisely, and reuse that fit while a student tries further answers.

    Parameters
    ----------
    network : Network
        The data.
    model : Model or str
        A model or a preset's name.
    """
    return fit(network, model, ess=_ANSWER_ESS)
