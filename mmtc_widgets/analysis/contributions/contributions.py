"""The shares of estimates, summed by study, by comparison or by a study column."""

from typing import NamedTuple

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.contributions.shares import Shares, VarianceDecomposition
from mmtc_widgets.analysis.effects.basis import get_bounded_mask
from mmtc_widgets.analysis.estimable import EffectIndex
from mmtc_widgets.analysis.gls import build_indicator_design
from mmtc_widgets.analysis.study_groups import MISSING_GROUP, group_studies
from mmtc_widgets.analysis.summary import get_name_index
from mmtc_widgets.array_types import Indices
from mmtc_widgets.network.limits import MAX_CELLS
from mmtc_widgets.network.messages import Message
lazy from mmtc_widgets.inference.posterior import Posterior

BUILT_IN_GROUPINGS = ("study", "comparison")
EFFECT_PRIOR, SLOPE_PRIOR = "(exchangeable effects)", "(exchangeable slopes)"


class _Sources(NamedTuple):
    """The groups' labels, and the index of the group of each pair of arms."""

    labels: list[str]
    group: Indices


def compute_pair_shares(posterior: Posterior, effect: EffectIndex) -> tuple[pd.DataFrame, Shares]:
    """Compute the share of each pair of arms, in each study and on each outcome, in one effect.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    effect : EffectIndex
        An estimable effect.

    Returns
    -------
    pairs : DataFrame
        The indices `study`, `outcome`, `first` and `second`, then `share`, and `borrowed`, which
        is 0 on the effect's own outcome.
    shares : Shares
        The same shares, with those of the priors.
    """
    evidence, decomposition = posterior.evidence, VarianceDecomposition(posterior, effect.outcome)
    first, second = decomposition.first_rows, decomposition.second_rows
    shares = decomposition.compute_shares(np.array([effect.treatment]), effect.comparator)
    share = shares.by_pair
    pairs = pd.DataFrame(
        {
            "study": evidence.study[first],
            "outcome": evidence.outcome[first],
            "first": evidence.treatment[first],
            "second": evidence.treatment[second],
            "share": share[:, 0],
            "borrowed": share[:, 0] * (evidence.outcome[first] != effect.outcome),
        }
    )
    return pairs, shares


def compute_contributions(posterior: Posterior, effect: EffectIndex, by: str) -> pd.DataFrame:
    """Compute the shares of one effect.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    effect : EffectIndex
        An estimable effect.
    by : str
        "study", "comparison" or a study column.

    Returns
    -------
    DataFrame
        `source`, `outcome`, `share` and `borrowed`: a row for each source and outcome that it
        reports, then one for each exchangeable prior.
    """
    evidence, model = posterior.evidence, posterior.model
    decomposition = VarianceDecomposition(posterior, effect.outcome)
    sources = _group_pairs(posterior, decomposition, by)
    shares = decomposition.compute_shares(np.array([effect.treatment]), effect.comparator)
    keys = sources.group * len(evidence.outcomes) + evidence.outcome[decomposition.first_rows]
    keys, row = np.unique(keys, return_inverse=True)
    groups, outcomes = np.divmod(keys, len(evidence.outcomes))
    records = [
        (
            sources.labels[group],
            evidence.outcomes[outcome],
            share,
            share * (outcome != effect.outcome),
        )
        for group, outcome, share in zip(
            groups.tolist(), outcomes.tolist(), np.bincount(row, shares.by_pair[:, 0]), strict=True
        )
    ]
    if model.effects == "exchangeable":  # this prior acts only between outcomes
        records.append((EFFECT_PRIOR, "", shares.effect_prior[0], shares.effect_prior[0]))
    if model.slopes == "exchangeable":
        records.append((SLOPE_PRIOR, "", shares.slope_prior[0], 0.0))
    return pd.DataFrame(records, columns=["source", "outcome", "share", "borrowed"])


def compute_contribution_matrix(
    posterior: Posterior, outcome: int, comparator: int | None, by: str
) -> pd.DataFrame:
    """Compute the shares of every estimable, bounded effect on one outcome.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    outcome : int
        The outcome's index.
    comparator : int or None
        The index of the treatment that effects are against. None gives each pair once.
    by : str
        "study", "comparison" or a study column.

    Returns
    -------
    DataFrame
        A row per effect and a column per source, whose share includes what is borrowed through it.
    """
    names, model = posterior.evidence.treatments, posterior.model
    treatments_by_comparator = {}
    for index in range(len(names)) if comparator is None else [comparator]:
        treatments = np.flatnonzero(get_bounded_mask(posterior, index)[:, outcome])
        if len(treatments := treatments[(treatments > index) | (comparator is not None)]):
            treatments_by_comparator[index] = treatments
    estimates = [
        f"{names[treatment]} v {names[index]}"
        for index, treatments in treatments_by_comparator.items()
        for treatment in treatments
    ]
    if not estimates:
        scope = "" if comparator is None else Message(t" against {names[comparator]:treatment}")
        raise ValueError(
            Message(
                t"No effect{scope} on {posterior.evidence.outcomes[outcome]:outcome} is estimable "
                t"and bounded."
            )
        )
    decomposition = VarianceDecomposition(posterior, outcome)
    sources = _group_pairs(posterior, decomposition, by)
    if len(estimates) * len(sources.labels) > MAX_CELLS:
        raise ValueError(
            f"A matrix of {len(estimates):,} estimates by {len(sources.labels):,} sources exceeds "
            f"the limit of {MAX_CELLS:,} cells. Keep only the estimates against one comparator."
        )
    sum_by_source = build_indicator_design(sources.group, len(sources.labels)).T
    blocks = []
    for index, treatments in treatments_by_comparator.items():
        shares = decomposition.compute_shares(treatments, index)
        blocks.append(
            np.vstack([sum_by_source @ shares.by_pair, shares.effect_prior, shares.slope_prior]).T
        )
    labels = [*sources.labels, EFFECT_PRIOR, SLOPE_PRIOR]
    matrix = pd.DataFrame(np.vstack(blocks), pd.Index(estimates, name="estimate"), labels)
    has_priors = [model.effects == "exchangeable", model.slopes == "exchangeable"]
    return matrix.iloc[:, np.array([True] * len(sources.labels) + has_priors)]


def _group_pairs(posterior: Posterior, decomposition: VarianceDecomposition, by: str) -> _Sources:
    evidence, network = posterior.evidence, posterior.network
    get_name_index(by, [*BUILT_IN_GROUPINGS, *network.study_columns], "grouping")
    study = evidence.study[decomposition.first_rows]
    if by == "study":
        return _Sources(list(evidence.studies), study)
    if by == "comparison":
        names = evidence.treatments
        keys = evidence.treatment[decomposition.first_rows] * len(names)
        keys += evidence.treatment[decomposition.second_rows]
        keys, group = np.unique(keys, return_inverse=True)
        pairs = (divmod(key, len(names)) for key in keys.tolist())
        return _Sources([f"{names[second]} v {names[first]}" for first, second in pairs], group)
    by_study = group_studies(network, by).by_study
    group, labels = pd.Index(
        [by_study.get(name, MISSING_GROUP) for name in evidence.studies]
    ).factorize()
    return _Sources(list(labels), group[study])
