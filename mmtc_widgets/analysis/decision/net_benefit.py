"""Net benefit: the value of a treatment's outcomes less its cost, for each joint posterior draw."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from mmtc_widgets.analysis.decision.risks import (
    OutcomeRisks,
    ParsedBaseline,
    draw_absolute_risks,
    get_count_outcomes,
)
from mmtc_widgets.analysis.effects.basis import find_comparable_treatments, get_bounded_mask
from mmtc_widgets.analysis.effects.relative import get_comparator_index
from mmtc_widgets.analysis.ranking.ranks import get_direction_signs
from mmtc_widgets.analysis.summary import get_name_index, summarize_draws
from mmtc_widgets.array_types import Floats
from mmtc_widgets.network import Network
from mmtc_widgets.network.errors import quote_names
from mmtc_widgets.network.limits import MAX_NUMBER
from mmtc_widgets.network.messages import Message, Wording
lazy from mmtc_widgets.inference.posterior import Posterior

type Amounts = Mapping[str, float] | pd.Series
type AmountKind = Literal["value", "cost"]

DEFAULT_MULTIPLIERS = tuple(step / 20 for step in range(61))
"""From 0 to 3 times the given values."""
MAX_MULTIPLIER_COUNT = 1000  # each is one pass over the draws

_PERMUTATION_STREAM = 6  # separates these random numbers from those of the baselines


@dataclass(frozen=True, eq=False)
class BenefitDraws:
    """The value of each treatment's outcomes, less that of the comparator's.

    Attributes
    ----------
    treatments : list of str
        The treatments whose differences are bounded on every outcome that has a value.
    comparator : str
        One of `treatments`.
    by_outcome : ndarray, shape (outcome, draw, treatment)
        For the outcomes whose value is not zero.
    risks : list of OutcomeRisks
        The absolute risks of those outcomes that have any.
    """

    treatments: list[str]
    comparator: str
    by_outcome: Floats
    risks: list[OutcomeRisks]

    def sum_outcomes(self, *, correlated: bool = True) -> Floats:
        """Return the total over the outcomes, shape (draw, treatment).

        Parameters
        ----------
        correlated : bool
            If false, each outcome's draws are permuted separately. That makes the outcomes
            independent, and keeps each one's joint distribution over the treatments.
        """
        if correlated:
            return np.asarray(self.by_outcome.sum(axis=0))
        rng = np.random.default_rng(_PERMUTATION_STREAM)
        return np.asarray(np.sum([rng.permutation(each) for each in self.by_outcome], axis=0))


class _Decision(NamedTuple):
    """Arrays of shape (treatment,)."""

    mean: Floats
    p_best: Floats
    expected_loss: Floats


def parse_values(network: Network, values: Amounts) -> dict[str, float]:
    """Validate the outcomes' values, and return their absolute values as plain floats.

    Parameters
    ----------
    network : Network
        Supplies the outcomes and their directions.
    values : mapping or Series
        As for `Fit.compute_net_benefit`.
    """
    parsed = parse_amounts(values, "value", network.outcomes)
    if missing := [name for name in network.outcomes if name not in parsed]:
        raise ValueError(
            f"values has no value for {', '.join(missing)}. Give each outcome's value per event, "
            "or 0 to leave it out of the decision."
        )
    valued = [name for name in network.outcomes if parsed[name]]
    if not valued:
        raise ValueError("Give at least one outcome a value above zero.")
    if undirected := [name for name in valued if not network.better.get(name)]:
        remedy = Wording(
            "Declare it with better='higher' or 'lower' (or a dict by outcome)",
            "Set “Better is” under Outcomes",
        )
        raise ValueError(
            Message(
                t"There is no direction for {quote_names(undirected, kind='outcome')}, so an "
                t"event could be a gain or a loss. {remedy}."
            )
        )
    for name in valued:
        if parsed[name] < 0 and network.better[name] == "higher":
            raise ValueError(
                Message(
                    t"The value of {name:outcome} is {parsed[name]:g}, a loss, but higher is "
                    t"better on that outcome. Give a positive value, or change the outcome's "
                    t"direction."
                )
            )
    return {name: abs(parsed[name]) for name in network.outcomes}


def parse_costs(network: Network, costs: Amounts, required: Iterable[str]) -> dict[str, float]:
    """Validate the treatments' costs, and return them as plain floats.

    Parameters
    ----------
    network : Network
        Supplies the treatments.
    costs : mapping or Series
        As for `Fit.compute_net_benefit`.
    required : iterable of str
        The treatments that must have a cost.
    """
    parsed = parse_amounts(costs, "cost", network.treatments)
    if missing := [name for name in required if name not in parsed]:
        raise ValueError(
            f"costs has no cost for {', '.join(missing)}. Give each treatment's cost per person, "
            "even if it is 0."
        )
    return parsed


def parse_amounts(amounts: Amounts, noun: AmountKind, names: Sequence[str]) -> dict[str, float]:
    """Validate the names and numbers of some values or costs, and return them as plain floats.

    Parameters
    ----------
    amounts : mapping or Series
        Numbers by outcome or by treatment.
    noun : {"value", "cost"}
        Which of the two they are.
    names : sequence of str
        The valid outcomes or treatments.
    """
    kind = "outcome" if noun == "value" else "treatment"
    if not isinstance(amounts, Mapping | pd.Series):
        raise TypeError(f"{noun}s must be a dict by {kind}, not {type(amounts).__name__}.")
    parsed: dict[str, float] = {}
    for key, amount in amounts.items():
        name = names[get_name_index(str(key), names, kind)]
        if name in parsed:
            raise ValueError(f"{noun}s gives the {noun} of {name} twice.")
        is_number = isinstance(amount, Real) and not isinstance(amount, bool)
        if not (is_number and abs(float(amount)) <= MAX_NUMBER):
            raise ValueError(
                Message(
                    t"The {noun} of {name:{kind}} must be a number of at most {MAX_NUMBER:g} in "
                    t"size, not {amount!r:.60}."
                )
            )
        parsed[name] = float(amount)
    return parsed


def parse_multipliers(multipliers: Iterable[float]) -> list[float]:
    """Validate the multipliers of the values, and return them sorted and without repeats.

    Parameters
    ----------
    multipliers : iterable of float
        As for `Fit.compute_acceptability`.
    """
    rule = f"multipliers must be 1 to {MAX_MULTIPLIER_COUNT} numbers from 0 to {MAX_NUMBER:g}"
    try:
        numbers = np.unique(np.fromiter(multipliers, float))
    except TypeError, ValueError:
        raise ValueError(f"{rule}, not {multipliers!r:.60}.") from None
    if not 0 < len(numbers) <= MAX_MULTIPLIER_COUNT:
        raise ValueError(f"{rule}. There are {len(numbers):,}.")
    if len(invalid := numbers[~((numbers >= 0) & (numbers <= MAX_NUMBER))]):
        raise ValueError(f"{rule}, not {invalid[0]:g}.")
    return [float(each) for each in numbers]


def draw_benefits(
    posterior: Posterior,
    values: Mapping[str, float],
    better: Mapping[str, str | None],
    baselines: Mapping[str, ParsedBaseline],
    comparator: str | None,
    times: Mapping[str, float],
) -> BenefitDraws:
    """Multiply each difference in risk, rate or mean by its outcome's signed value.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    values : mapping
        From `parse_values`.
    better : mapping
        "higher" or "lower" by outcome.
    baselines, times : mapping
        From `parse_baselines` and `parse_follow_up`.
    comparator : str or None
        The treatment that differences are against, and that a given baseline describes. None is
        the reference or, if nothing can be compared with it, the first comparable treatment.
    """
    posterior.require_consistency("Net benefit")
    evidence = posterior.evidence
    valued = [name for name in evidence.outcomes if values[name]]
    outcomes = [evidence.outcomes.index(name) for name in valued]
    members = _select_treatments(posterior, outcomes, comparator, has_baselines=bool(baselines))
    names = [evidence.treatments[index] for index in members]
    comparator = comparator or names[0]
    risks = draw_absolute_risks(posterior, baselines, comparator, times, outcomes=valued)
    risks_by_outcome = {each.outcome.name: each for each in risks}
    count_outcomes = {each.name for each in get_count_outcomes(evidence)}
    by_outcome = []
    for name, index, sign in zip(
        valued, outcomes, get_direction_signs(better, valued), strict=True
    ):
        if name in count_outcomes:
            draws = _select_risk_draws(risks_by_outcome.get(name), name, members, comparator)
        else:
            draws = posterior.draws("d")[:, members, index]
        by_outcome.append(sign * values[name] * (draws - draws[:, [names.index(comparator)]]))
    return BenefitDraws(names, comparator, np.array(by_outcome), risks)


def _select_treatments(
    posterior: Posterior, outcomes: list[int], comparator: str | None, *, has_baselines: bool
) -> list[int]:
    """Return the ascending indices of the treatments that the decision is between."""
    evidence = posterior.evidence
    if comparator is None and not has_baselines:
        members, subject = find_comparable_treatments(posterior, outcomes), "No two treatments have"
    else:  # a given baseline describes one treatment, so no other can replace it
        index = get_comparator_index(evidence, comparator)
        is_member = get_bounded_mask(posterior, index)[:, outcomes].all(axis=1)
        is_member[index] = True
        members = np.flatnonzero(is_member).tolist()
        subject = Message(t"Against {evidence.treatments[index]:treatment}, no treatment has")
    if len(members) < 2:
        quoted = quote_names((evidence.outcomes[each] for each in outcomes), kind="outcome")
        raise ValueError(
            Message(
                t"{subject} a bounded difference on every outcome that has a value "
                t"({quoted}). Give the outcomes with "
                t"little evidence a value of zero, or choose another comparator."
            )
        )
    return members


def _select_risk_draws(
    risks: OutcomeRisks | None, outcome: str, members: list[int], comparator: str
) -> Floats:
    """Return the risks of `members`, shape (draw, treatment)."""
    if risks is None or not np.isin(members, risks.treatments[~risks.is_unbounded]).all():
        raise ValueError(
            Message(
                t"The trials' counts do not determine the baseline of {outcome:outcome}. Give a "
                t"baseline for {comparator:treatment}, or give that outcome a value of zero."
            )
        )
    return risks.draws[:, np.searchsorted(risks.treatments, members)]


def _evaluate_decision(net_benefit: Floats) -> _Decision:
    """Compare draws of shape (draw, treatment). Tied treatments share a draw equally."""
    maximum = net_benefit.max(axis=1, keepdims=True)
    is_best = net_benefit == maximum
    return _Decision(
        net_benefit.mean(axis=0),
        (is_best / is_best.sum(axis=1, keepdims=True)).mean(axis=0),
        (maximum - net_benefit).mean(axis=0),
    )


def _get_incremental_costs(benefits: BenefitDraws, costs: Mapping[str, float]) -> Floats:
    return np.array([costs[name] - costs[benefits.comparator] for name in benefits.treatments])


def summarize_net_benefit(
    benefits: BenefitDraws, costs: Mapping[str, float], *, correlated: bool, level: float
) -> pd.DataFrame:
    """Summarise each treatment's net benefit against the comparator, and the decision.

    Parameters
    ----------
    benefits : BenefitDraws
        From `draw_benefits`.
    costs : mapping
        From `parse_costs`.
    correlated : bool
        Whether the correlation between outcomes is kept.
    level : float
        The intervals' probability.

    Returns
    -------
    DataFrame
        One row per treatment, with the columns of `Fit.compute_net_benefit`.
    """
    benefit = benefits.sum_outcomes(correlated=correlated) + 0.0  # no negative zero
    net_benefit = benefit - _get_incremental_costs(benefits, costs)
    decision = _evaluate_decision(net_benefit)
    return pd.DataFrame(
        {
            "treatment": benefits.treatments,
            "comparator": benefits.comparator,
            "cost": [costs[name] for name in benefits.treatments],
            "benefit": benefit.mean(axis=0),
            **summarize_draws(net_benefit, level),
            "p_best": decision.p_best,
            "optimal": decision.mean == decision.mean.max(),
            "expected_loss": decision.expected_loss,
            "evpi": decision.expected_loss.min(),
        }
    )


def compute_acceptability_curve(
    benefits: BenefitDraws,
    costs: Mapping[str, float],
    multipliers: Sequence[float],
    *,
    correlated: bool,
) -> pd.DataFrame:
    """Repeat the decision with all of the values multiplied by each of `multipliers`.

    Parameters
    ----------
    benefits : BenefitDraws
        From `draw_benefits`.
    costs : mapping
        From `parse_costs`.
    multipliers : sequence of float
        From `parse_multipliers`.
    correlated : bool
        Whether the correlation between outcomes is kept.

    Returns
    -------
    DataFrame
        One row per multiplier and treatment, with the columns of `Fit.compute_acceptability`.
    """
    # With the draws contiguous, the reductions over a few treatments are several times faster.
    benefit = np.asfortranarray(benefits.sum_outcomes(correlated=correlated))
    cost = _get_incremental_costs(benefits, costs)
    decisions = [_evaluate_decision(each * benefit - cost) for each in multipliers]
    mean, p_best, expected_loss = np.swapaxes(decisions, 0, 1)
    return pd.DataFrame(
        {
            "multiplier": np.repeat(multipliers, len(cost)),
            "treatment": benefits.treatments * len(multipliers),
            "comparator": benefits.comparator,
            "mean": mean.ravel() + 0.0,
            "p_best": p_best.ravel(),
            "optimal": (mean == mean.max(axis=1, keepdims=True)).ravel(),
            "evpi": expected_loss.min(axis=1).repeat(len(cost)),
        }
    )
