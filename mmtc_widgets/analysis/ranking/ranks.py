"""Ranks by each outcome's declared direction: per outcome, joint, and weighted.

Only treatments whose differences the data bound are ranked. The prior alone would otherwise decide
the rank of a treatment that is not estimable, or whose only evidence is a zero cell.
"""

import math
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.effects.basis import find_comparable_treatments
from mmtc_widgets.analysis.summary import (
    DEFAULT_LEVEL,
    get_name_index,
    get_outcome_indices,
    summarize_draws,
)
from mmtc_widgets.array_types import Floats
from mmtc_widgets.network.errors import quote_names
from mmtc_widgets.network.messages import Message, Wording
lazy from mmtc_widgets.inference.posterior import Posterior

type Directions = Mapping[str, str | None]
type OutcomeSelection = str | Sequence[str] | None
type ExclusionReason = Literal["not estimable", "unbounded"]

WINNER_PREFIX = "best on "

_RANK_COLUMNS = ("p_best", "sucra", "mean_rank", "best_rank", "worst_rank")


class _Scores(NamedTuple):
    """The ranked treatments and their draws, of shape (draw, treatment). Higher is better."""

    treatments: list[str]
    draws: Floats


def get_direction_signs(better: Directions, outcomes: Sequence[str]) -> Floats:
    """Return +1 where higher is better and −1 where lower is, or raise if a direction is missing.

    Parameters
    ----------
    better : mapping
        "higher" or "lower" by outcome.
    outcomes : sequence of str
        The outcomes whose signs are returned.
    """
    if undirected := [outcome for outcome in outcomes if not better.get(outcome)]:
        remedy = Wording(
            "Declare it with better='higher' or 'lower' (or a dict by outcome) in read_network or "
            "ranks",
            "Set “Better is” under Outcomes",
        )
        raise ValueError(
            Message(
                t"Is higher or lower better for {quote_names(undirected, kind='outcome')}? "
                t"{remedy}."
            )
        )
    return np.array([1.0 if better[outcome] == "higher" else -1.0 for outcome in outcomes])


def compute_rank_probabilities(
    posterior: Posterior, better: Directions, outcomes: OutcomeSelection = None
) -> pd.DataFrame:
    """Compute the probability of each rank, 1 being best, and of that rank or a better one.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    better : mapping
        "higher" or "lower" by outcome.
    outcomes : str or sequence of str, optional
        By default, all outcomes.
    """
    records = [
        (outcome, treatment, rank, probability, cumulative)
        for outcome, scores in _compute_scores(posterior, better, outcomes).items()
        for treatment, row in zip(scores.treatments, _count_ranks(scores.draws), strict=True)
        for rank, (probability, cumulative) in enumerate(
            zip(row.tolist(), row.cumsum().tolist(), strict=True), 1
        )
    ]
    return pd.DataFrame(
        records, columns=["outcome", "treatment", "rank", "probability", "cumulative"]
    )


def compute_ranks(
    posterior: Posterior, better: Directions, outcomes: OutcomeSelection = None
) -> pd.DataFrame:
    """Compute each treatment's probability of being best, SUCRA, mean rank and 95% range of ranks.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    better : mapping
        "higher" or "lower" by outcome.
    outcomes : str or sequence of str, optional
        By default, all outcomes.
    """
    records = [
        (outcome, *row)
        for outcome, scores in _compute_scores(posterior, better, outcomes).items()
        for row in zip(scores.treatments, *_summarize_ranks(scores.draws).values(), strict=True)
    ]
    return pd.DataFrame(records, columns=["outcome", "treatment", *_RANK_COLUMNS])


def compute_joint_ranks(
    posterior: Posterior, better: Directions, outcomes: OutcomeSelection = None
) -> pd.DataFrame:
    """Compute Liu's joint ranking: the probability of each tuple of winners, in descending order.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    better : mapping
        "higher" or "lower" by outcome.
    outcomes : str or sequence of str, optional
        By default, all outcomes.
    """
    scores_by_outcome = _compute_scores(posterior, better, outcomes)
    if not scores_by_outcome:
        return pd.DataFrame({"probability": np.empty(0)})
    winners = np.array([scores.draws.argmax(axis=1) for scores in scores_by_outcome.values()])
    tuples, counts = np.unique(winners, axis=1, return_counts=True)
    order = np.argsort(-counts, kind="stable")
    columns = {
        WINNER_PREFIX + outcome: [scores.treatments[index] for index in indices[order]]
        for (outcome, scores), indices in zip(scores_by_outcome.items(), tuples, strict=True)
    }
    return pd.DataFrame({**columns, "probability": counts[order] / counts.sum()})


def normalize_weights(
    outcomes: Sequence[str], weights: Mapping[str, float] | None
) -> dict[str, float]:
    """Validate the weights, and return the positive ones scaled to sum to 1.

    Parameters
    ----------
    outcomes : sequence of str
        All of the outcomes.
    weights : mapping or None
        Non-negative weights by outcome; None for equal weights.
    """
    weights = dict.fromkeys(outcomes, 1.0) if weights is None else weights
    for outcome, weight in weights.items():
        get_name_index(outcome, outcomes, "outcome")
        if not (math.isfinite(weight) and weight >= 0):
            raise ValueError(
                Message(t"The weight of {outcome:outcome} must be zero or more, not {weight!r}.")
            )
    if not (total := sum(weights.values())):
        raise ValueError("Give at least one outcome a weight above zero.")
    return {outcome: weight / total for outcome, weight in weights.items() if weight > 0}


def compute_weighted_ranks(
    posterior: Posterior, better: Directions, weights: Mapping[str, float] | None = None
) -> pd.DataFrame:
    """Rank on the weighted mean of the effects, each signed so that higher is better.

    Each effect is divided by its outcome's `Evidence.scale`, which is 1 for log ratios. The score
    is against the first of the ranked treatments.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    better : mapping
        "higher" or "lower" by outcome.
    weights : mapping, optional
        Non-negative weights by outcome, with 0 for those omitted. By default they are equal.
    """
    posterior.require_consistency("Ranking")
    evidence = posterior.evidence
    shares = normalize_weights(evidence.outcomes, weights)
    outcomes = get_outcome_indices(evidence.outcomes, list(shares))
    signs = get_direction_signs(better, list(shares))
    coefficients = np.array(list(shares.values())) * signs / evidence.scale[outcomes]
    members = find_comparable_treatments(posterior, outcomes)
    if not members:
        raise ValueError(
            "No two treatments have a bounded difference on every outcome that has a weight. "
            "Give the outcomes with little evidence a weight of zero."
        )
    scores = posterior.draws("d")[:, members][:, :, outcomes] @ coefficients
    names = [evidence.treatments[index] for index in members]
    table = pd.DataFrame(
        {
            "treatment": names,
            "comparator": names[0],
            **summarize_draws(scores - scores[:, :1]),
            **_summarize_ranks(scores),
        }
    )
    return table.sort_values("sucra", ascending=False, ignore_index=True, kind="stable")


def find_unranked_treatments(
    posterior: Posterior, outcomes: Sequence[int]
) -> dict[tuple[str, str], ExclusionReason]:
    """Return why each treatment is left out of one ranking on all of `outcomes`.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    outcomes : sequence of int
        The outcomes' indices.

    Returns
    -------
    dict
        The reason, by outcome and treatment.
    """
    evidence, members = posterior.evidence, find_comparable_treatments(posterior, outcomes)
    reasons: dict[tuple[str, str], ExclusionReason] = {}
    for treatment, name in enumerate(evidence.treatments):
        if treatment in members:
            continue
        comparators = members[:1] or slice(None)
        is_estimable = (posterior.get_basis(treatment)[comparators] != "none").any(axis=0)
        is_unbounded = posterior.get_unbounded_mask(treatment)[comparators].any(axis=0)
        for outcome in outcomes:
            if not is_estimable[outcome]:
                reasons[evidence.outcomes[outcome], name] = "not estimable"
            elif is_unbounded[outcome]:
                reasons[evidence.outcomes[outcome], name] = "unbounded"
    return reasons


def _compute_scores(
    posterior: Posterior, better: Directions, outcomes: OutcomeSelection
) -> dict[str, _Scores]:
    """Return the scores on each outcome on which two treatments or more can be ranked."""
    posterior.require_consistency("Ranking")
    evidence = posterior.evidence
    indices = get_outcome_indices(evidence.outcomes, outcomes)
    signs = get_direction_signs(better, [evidence.outcomes[index] for index in indices])
    return {
        evidence.outcomes[outcome]: _Scores(
            [evidence.treatments[index] for index in members],
            sign * posterior.draws("d")[:, members, outcome],
        )
        for outcome, sign in zip(indices, signs, strict=True)
        if (members := find_comparable_treatments(posterior, [outcome]))
    }


def _count_ranks(scores: Floats) -> Floats:
    """Return the proportion of draws with each rank, of shape (treatment, rank)."""
    draw_count, size = scores.shape
    cells = np.argsort(-scores, axis=1) * size + np.arange(size)
    return np.bincount(cells.ravel(), minlength=size**2).reshape(size, size) / float(draw_count)


def _summarize_ranks(scores: Floats) -> dict[str, Floats]:
    probabilities = _count_ranks(scores)
    cumulative = probabilities.cumsum(axis=1)
    tail = round((1 - DEFAULT_LEVEL) / 2, 12)
    return {
        "p_best": probabilities[:, 0],
        "sucra": cumulative[:, :-1].mean(axis=1),
        "mean_rank": probabilities @ np.arange(1, len(probabilities) + 1),
        "best_rank": (cumulative < tail).sum(axis=1) + 1,
        "worst_rank": (cumulative < 1 - tail).sum(axis=1) + 1,
    }
