"""The results of `Fit.ranks`, `rank_probabilities`, `joint_ranks` and `weighted_ranks`."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

import pandas as pd

from mmtc_widgets.analysis.arguments import apply_directions
from mmtc_widgets.analysis.effects.relative import UNBOUNDED_REASON, describe_treatments
from mmtc_widgets.analysis.ranking.rankogram_chart import build_rankogram
from mmtc_widgets.analysis.ranking.ranks import (
    ExclusionReason,
    OutcomeSelection,
    compute_joint_ranks,
    compute_rank_probabilities,
    compute_ranks,
    compute_weighted_ranks,
    find_unranked_treatments,
    normalize_weights,
)
from mmtc_widgets.analysis.ranking.ranks_chart import (
    build_joint_rank_chart,
    build_rank_chart,
    build_score_chart,
)
from mmtc_widgets.analysis.summary import get_outcome_indices
from mmtc_widgets.charts.scales import format_proportion, format_share
from mmtc_widgets.network import Labels
from mmtc_widgets.network.assembly import DirectionOption
from mmtc_widgets.tables import (
    COMPARATOR_GROUP,
    OUTCOME_GROUP,
    Call,
    Column,
    Interval,
    Result,
    create_result,
)
lazy from mmtc_widgets.inference.posterior import Posterior

_RANK_SCALES = {
    **dict.fromkeys(("p_best", "probability", "cumulative"), "probability"),
    "sucra": "proportion",
    **dict.fromkeys(("rank", "mean_rank", "best_rank", "worst_rank"), "rank from 1 for the best"),
}
_SCORE_SCALES = dict.fromkeys(("mean", "sd", "lower", "median", "upper"), "weighted score")
_EXCLUSION_NOTES = {
    "not estimable": "Not ranked, as not estimable",
    "unbounded": f"Not ranked, as unbounded ({UNBOUNDED_REASON})",
}
_RANK_COLUMNS = (
    Column("p_best", "Chance of being best", format=format_proportion),
    Column("sucra", "SUCRA", format=format_proportion),
)
_MEAN_RANK = Interval(
    "Mean rank",
    "mean_rank",
    "best_rank",
    "worst_rank",
    quantity="rank",
    scale="",
    format="{:.1f} ({:.0f} to {:.0f})".format,
)
_MAX_WINNER_COLUMNS = 3  # more do not fit a narrow pane, and are listed in one cell


def build_ranks_table(
    posterior: Posterior, outcomes: OutcomeSelection = None, *, better: DirectionOption = None
) -> Result:
    """Build each treatment's probability of being best, SUCRA and mean rank.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    outcomes, better
        As for `Fit.ranks`.
    """
    directions = apply_directions(posterior.network, better).better
    exclusions = _find_exclusions(posterior, outcomes)
    return create_result(
        compute_ranks(posterior, directions, outcomes),
        title="Ranks",
        layout=[OUTCOME_GROUP, Column("treatment"), *_RANK_COLUMNS, _MEAN_RANK],
        call=Call.to_method(posterior, "ranks", outcomes=outcomes, better=better),
        notes=_describe_exclusions(exclusions, posterior.network.labels),
        scales=_RANK_SCALES,
        chart=partial(build_rank_chart, labels=posterior.network.labels, exclusions=exclusions),
    )


def build_rank_probabilities_table(
    posterior: Posterior, outcomes: OutcomeSelection = None, *, better: DirectionOption = None
) -> Result:
    """Build the probability of each rank, with rankograms.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    outcomes, better
        As for `Fit.rank_probabilities`.
    """
    directions = apply_directions(posterior.network, better).better
    exclusions = _find_exclusions(posterior, outcomes)
    return create_result(
        compute_rank_probabilities(posterior, directions, outcomes),
        title="Rank probabilities",
        layout=[
            OUTCOME_GROUP,
            Column("treatment"),
            Column("rank", "Rank (1 is best)"),
            Column("probability", "Chance of this rank", format=format_proportion),
            Column("cumulative", "Chance of this rank or better", format=format_share),
        ],
        call=Call.to_method(posterior, "rank_probabilities", outcomes=outcomes, better=better),
        notes=_describe_exclusions(exclusions, posterior.network.labels),
        scales=_RANK_SCALES,
        chart=partial(build_rankogram, labels=posterior.network.labels),
    )


def build_joint_ranks_table(
    posterior: Posterior, outcomes: OutcomeSelection = None, *, better: DirectionOption = None
) -> Result:
    """Build the probability of each tuple of per-outcome winners.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    outcomes, better
        As for `Fit.joint_ranks`.
    """
    directions = apply_directions(posterior.network, better).better
    frame = compute_joint_ranks(posterior, directions, outcomes)
    labels = posterior.network.labels
    winners = {
        name: labels.format_outcome(name.removeprefix("best on ")) for name in frame.columns[:-1]
    }
    is_wide = len(winners) > _MAX_WINNER_COLUMNS

    def list_winners(rows: pd.DataFrame) -> pd.DataFrame:
        lines = (
            map("{}: {}".format, winners.values(), map(labels.format_treatment, names), strict=True)
            for names in rows[list(winners)].itertuples(index=False)
        )
        return rows.assign(winners=["\n".join(each) for each in lines])

    columns = [
        Column(name, f"Best on {outcome}", format=labels.format_treatment)
        for name, outcome in winners.items()
    ]
    return create_result(
        frame,
        title="Joint ranking",
        layout=[
            *([Column("winners", "Best treatments")] if is_wide else columns),
            Column("probability", "Chance", format=format_proportion),
        ],
        display_rows=list_winners if is_wide else None,
        call=Call.to_method(posterior, "joint_ranks", outcomes=outcomes, better=better),
        notes=_describe_exclusions(_find_exclusions(posterior, outcomes), labels),
        scales=_RANK_SCALES,
        chart=partial(build_joint_rank_chart, labels=posterior.network.labels),
    )


def build_weighted_ranks_table(
    posterior: Posterior,
    weights: Mapping[str, float] | None = None,
    *,
    better: DirectionOption = None,
) -> Result:
    """Build the ranking on a weighted benefit-risk score.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    weights, better
        As for `Fit.weighted_ranks`.
    """
    names = posterior.evidence.outcomes
    directions = apply_directions(posterior.network, better).better
    shares = normalize_weights(names, weights)
    exclusions = find_unranked_treatments(posterior, get_outcome_indices(names, list(shares)))
    weight_list = ", ".join(
        f"{posterior.network.labels.format_outcome(outcome)} {share:.0%}"
        for outcome, share in shares.items()
    )
    return create_result(
        compute_weighted_ranks(posterior, directions, weights),
        title="Weighted ranking",
        layout=[
            COMPARATOR_GROUP,
            Column("treatment"),
            Interval(),
            *_RANK_COLUMNS,
            replace(_MEAN_RANK, is_detail=True),
        ],
        call=Call.to_method(
            posterior, "weighted_ranks", weights=weights and dict(weights), better=better
        ),
        notes=[
            *_describe_exclusions(exclusions, posterior.network.labels),
            f"Weights: {weight_list}.",
        ],
        scales=_SCORE_SCALES | _RANK_SCALES,
        chart=partial(build_score_chart, labels=posterior.network.labels),
    )


def _find_exclusions(
    posterior: Posterior, outcomes: OutcomeSelection
) -> dict[tuple[str, str], ExclusionReason]:
    """Return the treatments that are left out of each outcome's own ranking."""
    return {
        key: reason
        for index in get_outcome_indices(posterior.evidence.outcomes, outcomes)
        for key, reason in find_unranked_treatments(posterior, [index]).items()
    }


def _describe_exclusions(
    exclusions: Mapping[tuple[str, str], ExclusionReason], labels: Labels
) -> list[str]:
    notes = []
    for reason, text in _EXCLUSION_NOTES.items():
        groups: dict[str, list[str]] = {}
        for outcome, treatment in (key for key in exclusions if exclusions[key] == reason):
            groups.setdefault(outcome, []).append(treatment)
        notes += describe_treatments(text, groups, labels)
    return notes
