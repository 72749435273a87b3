"""Absolute risks and rates: the draws of the effects, added to draws of a baseline."""

import math
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from numbers import Real
from statistics import NormalDist
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd
lazy from scipy import special

from mmtc_widgets.analysis.decision.baseline import (
    BaselinePosterior,
    draw_stratified_uniform,
    fit_baseline,
)
from mmtc_widgets.analysis.decision.baseline_regression import (
    draw_effects_at_baseline,
    get_chosen_baseline,
    is_regressed_on_baseline,
)
from mmtc_widgets.analysis.effects.basis import get_bounded_mask, label_basis
from mmtc_widgets.analysis.effects.relative import get_comparator_index
from mmtc_widgets.analysis.summary import DEFAULT_LEVEL, get_name_index, summarize_draws
from mmtc_widgets.array_types import Booleans, Floats, Indices
from mmtc_widgets.model.margins import MARGINS, Margin, Observations
from mmtc_widgets.network import MEASURES
from mmtc_widgets.network.evidence import Evidence
from mmtc_widgets.network.messages import Message, Wording
lazy from mmtc_widgets.inference.posterior import Posterior

type BaselineValue = Literal["mean", "predictive"] | float | Sequence[float] | Floats | pd.Series
type Baseline = BaselineValue | Mapping[str, BaselineValue] | pd.DataFrame | None
type FollowUp = float | Mapping[str, float] | None
type ParsedBaseline = str | float | tuple[float, float] | list[float]
"""A model's name, a known value, a 95% interval, or draws."""

MIN_BASELINE_DRAWS = 20
"""Fewer values, such as an estimate and its two limits, are refused as ambiguous."""

_MODELLED_BASELINES = ("mean", "predictive")
_INTERVAL_Z = NormalDist().inv_cdf((1 + DEFAULT_LEVEL) / 2)
_BASELINE_STREAM = 5  # separates these random numbers from others that use the fit's seed
# By the outcome's direction and the sign of the risk difference.
_NNT_DIRECTIONS: dict[str | None, dict[float, str]] = {
    "higher": {1: "benefit", -1: "harm"},
    "lower": {1: "harm", -1: "benefit"},
    None: {1: "more events", -1: "fewer events"},
}
_COLUMNS = [
    *("outcome", "treatment", "comparator", "basis", "baseline"),
    *("mean", "sd", "lower", "median", "upper"),
    *("difference", "difference_lower", "difference_upper", "unbounded"),
    *("risk_ratio", "risk_ratio_lower", "risk_ratio_upper"),
    *("nnt", "nnt_lower", "nnt_upper", "nnt_opposite", "nnt_direction", "time"),
]


class CountOutcome(NamedTuple):
    """An outcome that has absolute risks or rates."""

    name: str
    position: int
    margin: Margin
    is_rate: bool
    has_follow_up: bool

    @property
    def quantity(self) -> str:
        """The name of its absolute values: "risk" or "rate"."""
        return "rate" if self.is_rate else "risk"


@dataclass(frozen=True, eq=False)
class OutcomeRisks:
    """The draws of the treatments' absolute risks or rates on one outcome.

    Attributes
    ----------
    outcome : CountOutcome
        The outcome.
    baseline : str, float, tuple or list
        The baseline's source, as `parse_baselines` returns it.
    anchor : int
        The index of the treatment that the baseline describes.
    arm_count : int
        The number of arms in the baseline model; 0 if the user gave the baseline.
    time : float
        The follow-up time that the risks refer to, or NaN.
    covariate_value : float
        Under a regression on baseline risk, that covariate's median over the draws; else NaN.
    treatments : ndarray of int, shape (treatment,)
        The indices of the treatments that are connected to the anchor, and the anchor's own.
    is_unbounded : ndarray of bool, shape (treatment,)
        Whether the prior sets the treatment's values.
    draws : ndarray, shape (draw, treatment)
        Row i belongs to the posterior's draw i.
    """

    outcome: CountOutcome
    baseline: ParsedBaseline
    anchor: int
    arm_count: int
    time: float
    covariate_value: float
    treatments: Indices
    is_unbounded: Booleans
    draws: Floats


def get_count_outcomes(evidence: Evidence) -> list[CountOutcome]:
    """Return the outcomes whose effects are log odds, hazard or rate ratios.

    Parameters
    ----------
    evidence : Evidence
        The data.
    """
    return [
        CountOutcome(
            name,
            index,
            MARGINS[info.count_margin],
            "exposure" in info.fields,
            "time" in info.fields,
        )
        for index, name in enumerate(evidence.outcomes)
        if (info := MEASURES[evidence.measures[index]]).count_margin
    ]


def parse_baselines(evidence: Evidence, baseline: Baseline) -> dict[str, ParsedBaseline]:
    """Validate the baselines that the user gave, and convert them to plain Python values.

    Parameters
    ----------
    evidence : Evidence
        The data.
    baseline : str, float, sequence, mapping, DataFrame or None
        As for `Fit.risks`.

    Returns
    -------
    dict
        The baseline of each outcome that has one given.
    """
    outcomes = {each.name: each for each in get_count_outcomes(evidence)}
    if not outcomes:
        option = Wording("log_odds, log_hazard or log_rate", "an odds, hazard or rate ratio")
        raise ValueError(Message(t"Absolute risks need an outcome whose measure is {option}."))
    if baseline is None:
        return {}
    is_by_outcome = isinstance(baseline, Mapping | pd.DataFrame) or (
        isinstance(baseline, pd.Series) and all(isinstance(key, str) for key in baseline.index)
    )
    given: Any = baseline
    values: dict[str, Any] = dict(given) if is_by_outcome else dict.fromkeys(outcomes, given)
    is_mixed = len({each.quantity for each in outcomes.values()}) > 1
    if is_mixed and not is_by_outcome and not isinstance(baseline, str):
        raise ValueError(
            "These outcomes mix risks and rates, so one baseline cannot serve them all. "
            f"Give a dict by outcome: {', '.join(outcomes)}."
        )
    for name in values:
        get_name_index(name, list(outcomes), "outcome with counts")
    return {name: _parse_baseline(value, outcomes[name]) for name, value in values.items()}


def _parse_baseline(value: object, outcome: CountOutcome) -> ParsedBaseline:
    if isinstance(value, str) and value in _MODELLED_BASELINES:
        return value
    subject = Message(t"The baseline {outcome.quantity} of {outcome.name:outcome}")
    options = Wording(", 'mean' or 'predictive'", ", or taken from the trials")
    forms = Message(
        t"{subject} must be a number, an interval (lower, upper), a list of at least "
        t"{MIN_BASELINE_DRAWS} draws{options}"
    )
    try:
        numbers = np.asarray(value, dtype=float)
    except TypeError, ValueError:
        raise ValueError(Message(t"{forms}, not {value!r:.60}.")) from None
    is_interval = numbers.shape == (2,)
    if numbers.ndim > 1 or (numbers.ndim and not is_interval and len(numbers) < MIN_BASELINE_DRAWS):
        size = Wording(f"shape {numbers.shape}", f"{numbers.size} numbers")
        raise ValueError(Message(t"{forms}. It has {size}."))
    is_valid = (numbers > 0) & (numbers < (math.inf if outcome.is_rate else 1))
    if not is_valid.all():
        rule = "be above 0" if outcome.is_rate else "lie between 0 and 1, such as 0.2 for 20%"
        raise ValueError(Message(t"{subject} must {rule}, not {numbers[~is_valid][0]:g}."))
    if not is_interval:
        return numbers.tolist()  # type: ignore[no-any-return]
    lower, upper = numbers.tolist()
    if lower > upper:
        raise ValueError(
            Message(t"{subject} has a lower limit, {lower:g}, above its upper, {upper:g}.")
        )
    return lower, upper


def parse_follow_up(evidence: Evidence, time: FollowUp) -> dict[str, float]:
    """Validate the follow-up times that the user gave, and return them by outcome.

    Parameters
    ----------
    evidence : Evidence
        The data.
    time : float, mapping or None
        As for `Fit.risks`.
    """
    if time is None:
        return {}
    names = [each.name for each in get_count_outcomes(evidence) if each.has_follow_up]
    if not names:
        raise ValueError(
            "time applies only to outcomes whose measure is log_hazard; there are none."
        )
    times = time if isinstance(time, Mapping) else dict.fromkeys(names, time)
    for name, value in times.items():
        get_name_index(name, names, "log_hazard outcome")
        if not (isinstance(value, Real) and 0 < value < math.inf):
            raise ValueError(
                Message(t"The follow-up time of {name:outcome} must be above 0, not {value!r}.")
            )
    return {name: float(value) for name, value in times.items()}


def draw_absolute_risks(
    posterior: Posterior,
    baselines: Mapping[str, ParsedBaseline],
    comparator: str | None = None,
    times: Mapping[str, float] | None = None,
    *,
    outcomes: Collection[str] | None = None,
) -> list[OutcomeRisks]:
    """Add the draws of the effects to draws of each outcome's baseline.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    baselines : mapping
        From `parse_baselines`. The other outcomes use the baseline model's mean.
    comparator : str, optional
        The treatment that a given baseline describes; by default the reference.
    times : mapping, optional
        From `parse_follow_up`.
    outcomes : collection of str, optional
        The outcomes to include; by default all.

    Returns
    -------
    list of OutcomeRisks
        One for each outcome that has a given baseline, or counts to model it from.
    """
    posterior.require_consistency("An absolute risk")
    comparator_index = get_comparator_index(posterior.evidence, comparator)
    results = (
        _draw_outcome_risks(
            posterior,
            outcome,
            baselines.get(outcome.name, "mean"),
            comparator_index,
            (times or {}).get(outcome.name, math.nan),
        )
        for outcome in get_count_outcomes(posterior.evidence)
        if outcomes is None or outcome.name in outcomes
    )
    return [each for each in results if each is not None]


def _draw_outcome_risks(
    posterior: Posterior,
    outcome: CountOutcome,
    baseline: ParsedBaseline,
    comparator: int,
    time: float,
) -> OutcomeRisks | None:
    draw_count = len(posterior.draws("d"))
    rng = np.random.default_rng([_BASELINE_STREAM, outcome.position])
    evidence = posterior.network.evidence()  # without the model's continuity correction
    is_regressed = is_regressed_on_baseline(posterior, outcome.position)
    chosen = get_chosen_baseline(posterior, outcome.position) if is_regressed else None
    if chosen is not None:
        if baseline != "mean":
            raise ValueError(
                Message(
                    t"The baseline of {outcome.name:outcome} is set twice: as the baseline, and "
                    t"as the value of the covariate baseline risk. Return one of them to the mean."
                )
            )
        anchor, arm_count, time = 0, 0, _resolve_follow_up(evidence, outcome, 0, time)
        eta = np.full(draw_count, chosen + _get_log_time(time))
        baseline = float(outcome.margin.compute_mean(eta[:1], Observations(0, 1.0))[0])
    elif isinstance(baseline, str):
        if (modelled := _choose_anchor(posterior, evidence, outcome, comparator)) is None:
            return None
        anchor, time = modelled, _resolve_follow_up(evidence, outcome, modelled, time)
        arm_count = len(_select_baseline_rows(evidence, outcome.position, anchor))
        model = _fit_treatment_baseline(evidence, outcome, anchor)
        eta = model.draw(draw_count, rng, predictive=baseline == "predictive") + _get_log_time(time)
    else:
        anchor, arm_count = comparator, 0
        eta = _draw_given_baseline(outcome.margin, baseline, draw_count, rng)
        if is_regressed and anchor:
            reference = evidence.treatments[0]
            raise ValueError(
                Message(
                    t"The effects depend on the baseline of {reference:treatment}, so a given "
                    t"baseline must describe it, not {evidence.treatments[anchor]:treatment}. "
                    t"Compare with {reference:treatment}."
                )
            )
        if is_regressed:
            time = _resolve_follow_up(evidence, outcome, 0, time)
    effects, covariate_value = posterior.draws("d")[:, :, outcome.position], math.nan
    if is_regressed and anchor == 0:
        covariate_value = float(np.median(eta)) - _get_log_time(time)
        posterior, effects = draw_effects_at_baseline(
            posterior, outcome.position, eta - _get_log_time(time)
        )
    is_connected = posterior.get_basis(anchor)[:, outcome.position] != "none"
    is_connected[anchor] = True
    treatments = np.flatnonzero(is_connected)
    predictors = eta[:, None] + effects[:, treatments] - effects[:, [anchor]]
    return OutcomeRisks(
        outcome=outcome,
        baseline=baseline,
        anchor=anchor,
        arm_count=arm_count,
        time=time,
        covariate_value=covariate_value,
        treatments=treatments,
        is_unbounded=posterior.get_unbounded_mask(anchor)[treatments, outcome.position],
        draws=outcome.margin.compute_mean(predictors, Observations(0, 1.0)),
    )


def _resolve_follow_up(
    evidence: Evidence, outcome: CountOutcome, anchor: int, time: float
) -> float:
    """Return `time`, or if that is NaN the median follow-up of the anchor's arms, or NaN."""
    rows = _select_baseline_rows(evidence, outcome.position, anchor)
    median_time = float(np.median(evidence.time[rows]))
    if math.isnan(median_time) and not math.isnan(time):
        raise ValueError(
            Message(
                t"The arms of {evidence.treatments[anchor]:treatment} give no follow-up time on "
                t"{outcome.name:outcome}, so {Wording('time=', 'a follow-up of ')}{time:g} has no "
                t"unit. Give the baseline risk instead."
            )
        )
    return median_time if math.isnan(time) else time


def _get_log_time(time: float) -> float:
    return 0.0 if math.isnan(time) else math.log(time)


def _choose_anchor(
    posterior: Posterior, evidence: Evidence, outcome: CountOutcome, comparator: int
) -> int | None:
    """Return the treatment whose arms give the baseline, or None if no treatment has counts.

    Candidates are ordered by: being connected to the comparator, having a bounded effect against
    some treatment, being the reference, and their number of arms. So the choice is the same for
    all comparators that are connected to each other.
    """
    has_counts = (evidence.outcome == outcome.position) & (evidence.margin == outcome.margin.name)
    arm_counts = np.bincount(evidence.treatment[has_counts], minlength=len(evidence.treatments))
    is_connected = posterior.get_basis(comparator)[:, outcome.position] != "none"
    is_connected[comparator] = True
    candidates = np.flatnonzero(arm_counts * is_connected if is_connected.sum() > 1 else arm_counts)
    ordered = sorted(candidates.tolist(), key=lambda index: (index != 0, -arm_counts[index]))
    bounded = (
        each for each in ordered if get_bounded_mask(posterior, each)[:, outcome.position].any()
    )
    return next(bounded, ordered[0] if ordered else None)


def _select_baseline_rows(evidence: Evidence, outcome: int, treatment: int) -> Indices:
    """Return the treatment's rows of counts: those with a follow-up time, if any has one."""
    is_count = (evidence.outcome == outcome) & (evidence.margin != "normal")
    rows = np.flatnonzero(is_count & (evidence.treatment == treatment))
    has_time = ~np.isnan(evidence.time[rows])
    return rows[has_time] if has_time.any() else rows


@lru_cache(maxsize=32)
def _fit_treatment_baseline(
    evidence: Evidence, outcome: CountOutcome, treatment: int
) -> BaselinePosterior:
    """Fit the baseline per unit of time or exposure. Each batch of a live fit reuses it."""
    arms = evidence.select_rows(_select_baseline_rows(evidence, outcome.position, treatment))
    observations = Observations(
        arms.events, np.nan_to_num(arms.n, nan=1.0), arms.link_offset - arms.offset
    )
    return fit_baseline(outcome.margin, observations)


def _draw_given_baseline(
    margin: Margin,
    baseline: float | tuple[float, float] | list[float],
    count: int,
    rng: np.random.Generator,
) -> Floats:
    """Return `count` draws of the linear predictor."""
    eta: Floats = margin.invert_mean(np.atleast_1d(baseline), Observations(0, 1.0))
    if isinstance(baseline, tuple):
        normal = special.ndtri(draw_stratified_uniform(count, rng))
        return np.asarray(eta.mean() + normal * np.ptp(eta) / (2 * _INTERVAL_Z))
    if len(eta) == count:
        return eta
    # The same order for every outcome keeps the correlation of jointly drawn baselines.
    uniform = draw_stratified_uniform(count, np.random.default_rng(_BASELINE_STREAM))
    return eta[(uniform * len(eta)).astype(np.int64)]


def summarize_risks(
    posterior: Posterior,
    risks: Sequence[OutcomeRisks],
    comparator: str | None = None,
    *,
    level: float = DEFAULT_LEVEL,
) -> pd.DataFrame:
    """Summarise each risk, and its difference, ratio and number needed to treat, draw by draw.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    risks : sequence of OutcomeRisks
        From `draw_absolute_risks`.
    comparator : str, optional
        The treatment that the others are compared with; by default the reference.
    level : float
        The intervals' probability.

    Returns
    -------
    DataFrame
        One row per outcome and treatment. A comparison is NaN if either risk is unbounded or
        missing.
    """
    index = get_comparator_index(posterior.evidence, comparator)
    tables = [_summarize_outcome(posterior, each, index, level) for each in risks]
    return pd.concat(tables, ignore_index=True) if tables else pd.DataFrame(columns=_COLUMNS)


def _summarize_outcome(
    posterior: Posterior, risks: OutcomeRisks, comparator: int, level: float
) -> pd.DataFrame:
    names, outcome = posterior.evidence.treatments, risks.outcome
    is_comparator = risks.treatments == comparator
    is_usable = is_comparator & ~risks.is_unbounded
    comparator_draws = risks.draws[:, is_usable] if is_usable.any() else np.nan * risks.draws[:, :1]
    compared = np.where(risks.is_unbounded, np.nan, risks.draws)
    basis = label_basis(posterior, comparator)[risks.treatments, outcome.position]
    columns: dict[str, object] = {
        "outcome": outcome.name,
        "treatment": [names[index] for index in risks.treatments],
        "comparator": names[comparator],
        "basis": np.where(is_comparator, "baseline", basis).tolist(),
        "baseline": np.median(comparator_draws),
        **summarize_draws(risks.draws, level),
        "unbounded": risks.is_unbounded,
        "time": risks.time,
    }
    difference = summarize_draws(compared - comparator_draws, level)
    ratio = summarize_draws(compared / comparator_draws, level)
    for name, summary in (("difference", difference), ("risk_ratio", ratio)):
        columns[name] = summary["median"]
        columns |= {f"{name}_{end}": summary[end] for end in ("lower", "upper")}
    columns |= _compute_numbers_needed(difference, posterior.network.better.get(outcome.name))
    return pd.DataFrame(columns)[_COLUMNS]


def _compute_numbers_needed(
    difference: Mapping[str, Floats], better: str | None
) -> dict[str, object]:
    """Return the reciprocal of each difference and of its limits, in the median's direction.

    Where the difference's interval includes zero, the number's interval passes through infinity
    and ends at `nnt_opposite`, in the opposite direction.
    """
    sign = np.where(difference["median"] == 0, np.nan, np.sign(difference["median"]))
    smallest, largest = np.sort(sign * np.array([difference["lower"], difference["upper"]]), axis=0)
    labels = _NNT_DIRECTIONS[better]
    with np.errstate(divide="ignore"):
        return {
            "nnt": 1 / (sign * difference["median"]),
            "nnt_lower": 1 / largest,
            "nnt_upper": np.where(smallest <= 0, np.inf, 1 / smallest),
            "nnt_opposite": np.where(smallest < 0, -1 / smallest, np.nan),
            "nnt_direction": [labels.get(each, "") for each in sign.tolist()],
        }
