"""The effects of several named fits, against one comparator."""

from collections.abc import Iterable, Mapping, Sequence

import pandas as pd

from mmtc_widgets.analysis.effects.relative import EffectScale, compute_effects
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL, get_name_index, get_outcome_indices
from mmtc_widgets.network import MEASURES, Network
from mmtc_widgets.network.errors import quote_names
from mmtc_widgets.network.messages import Message
lazy from mmtc_widgets.inference.posterior import Posterior


def find_scale_conflicts(networks: Iterable[Network]) -> list[str]:
    """Return the outcomes whose measures differ between networks, so that no axis suits them all.

    A log ratio of unstated kind can share an axis with any one kind of log ratio.

    Parameters
    ----------
    networks : iterable of Network
        The networks to compare.
    """
    conflicts, networks = [], list(networks)
    for outcome in dict.fromkeys(name for network in networks for name in network.outcomes):
        measures = {each.measures[outcome] for each in networks if outcome in each.outcomes}
        if all(MEASURES[measure].is_ratio for measure in measures):
            measures.discard("log_ratio")
        if len(measures) > 1:
            conflicts.append(outcome)
    return conflicts


def compare_effects(
    posteriors: Mapping[str, Posterior],
    comparator: str | None = None,
    *,
    outcome: str | Sequence[str] | None = None,
    scale: EffectScale = "log",
    level: float = DEFAULT_LEVEL,
    predictive: bool = False,
) -> dict[str, pd.DataFrame]:
    """Compute each fit's effects against one comparator.

    Parameters
    ----------
    posteriors : mapping
        The fits by name.
    comparator, outcome, scale, level, predictive
        As for `mw.compare`.

    Returns
    -------
    dict of DataFrame
        The rows of `compute_effects` for each fit that has the comparator.
    """
    if not posteriors:
        raise ValueError("Give at least one fit to compare.")
    networks = [posterior.network for posterior in posteriors.values()]
    treatments = list(dict.fromkeys(name for each in networks for name in each.treatments))
    outcomes = list(dict.fromkeys(name for each in networks for name in each.outcomes))
    selected = [outcomes[index] for index in get_outcome_indices(outcomes, outcome)]
    if conflicts := [name for name in find_scale_conflicts(networks) if name in selected]:
        raise ValueError(
            Message(
                t"These fits measure {quote_names(conflicts, kind='outcome')} on different scales."
            )
        )
    index = 0 if comparator is None else get_name_index(comparator, treatments, "treatment")
    return {
        name: compute_effects(
            posterior,
            treatments[index],
            outcome=[each for each in selected if each in posterior.network.outcomes],
            scale=scale,
            level=level,
            predictive=predictive,
        )
        for name, posterior in posteriors.items()
        if treatments[index] in posterior.network.treatments
    }
