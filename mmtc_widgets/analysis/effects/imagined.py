"""The results that a fit expects of a new trial, as the start of an imagined one."""

import math
from collections.abc import Iterable, Mapping

import numpy as np

from mmtc_widgets.analysis.effects.basis import get_bounded_mask
from mmtc_widgets.model.margins import MARGINS, Margin, Observations
from mmtc_widgets.model.settings import BASELINE_RISK
from mmtc_widgets.network import MEASURES, Network, Result
lazy from mmtc_widgets.inference.posterior import Posterior

type ArmValues = dict[str, float]
type _ArmPair = tuple[ArmValues, ArmValues]

ASSUMED_CONTRAST_ARM_SIZE = 100
"""The number of participants per arm that is assumed of results that give no size."""

# Used only on an outcome that has no results yet.
_DEFAULT_SD, _DEFAULT_CONTRAST_SE = 1.0, 0.3
_MIN_ARM_SIZE = 2


def build_expected_trial(
    network: Network, posterior: Posterior | None, first: str, second: str, n: int
) -> dict[str, dict[str, ArmValues]]:
    """Build two arms with the results that the fit expects, in the form that each outcome has.

    Parameters
    ----------
    network : Network
        Gives the typical baseline, SD, exposure and follow-up time.
    posterior : Posterior or None
        Gives the effects. Where it has no bounded estimate, the two arms have equal results.
    first, second : str
        The two treatments.
    n : int
        The number of participants per arm.

    Returns
    -------
    dict
        Each result's fields by treatment and outcome, for `Network.add_study`.
    """
    arms: dict[str, dict[str, ArmValues]] = {first: {}, second: {}}
    for outcome, measure in network.measures.items():
        info = MEASURES[measure]
        results = [
            each for study in network.records for each in study.results_by_outcome.get(outcome, ())
        ]
        effects = _get_median_effects(posterior, first, outcome)
        kinds = {each.kind for each in results} or info.kinds
        if info.count_margin and "counts" in kinds:
            counts = [each for each in results if each.kind == "counts"]
            uses_exposure = "exposure" in info.fields
            margin = MARGINS[info.count_margin]
            pair = _build_counts(margin, counts, effects, second, n, uses_exposure)
        elif "means" in kinds and not any(each.kind == "contrasts" for each in results):
            pair = _build_means(results, effects, second, n, info.has_unit)
        else:
            pair = _build_contrast(results, effects.get(second, 0.0), n)
        arms[first][outcome], arms[second][outcome] = pair
    return arms


def choose_study_columns(posterior: Posterior | None) -> dict[str, float | str]:
    """Return the values that a new trial needs in the study columns that a fit regresses on.

    Parameters
    ----------
    posterior : Posterior or None
        Gives each covariate's current value. Of a mix of levels, the commonest is taken.
    """
    columns: dict[str, float | str] = {}
    for name, value in posterior.covariate_values.items() if posterior else ():
        if name == BASELINE_RISK:
            continue
        if isinstance(value, Mapping):
            columns[name] = max(value, key=value.__getitem__)
        else:
            columns[name] = value if isinstance(value, str) else _round_significant(value)
    return columns


def resize_study(network: Network, study: str, factor: float) -> Network:
    """Return the network with a study's size scaled, and its risks, rates or means unchanged.

    Parameters
    ----------
    network : Network
        The network that holds the study.
    study : str
        The study's name.
    factor : float
        Multiplies the number of participants and the exposure.
    """
    changes: dict[tuple[str, str], ArmValues] = {}
    for result in network.study(study).results:
        values = changes[result.treatment, result.outcome] = {}
        applied_factor = factor
        if result.n is not None:
            values["n"] = max(round(result.n * factor), _MIN_ARM_SIZE)
            applied_factor = values["n"] / result.n
        if result.events is not None:
            values["events"] = round(result.events * applied_factor)
        if result.exposure is not None:
            values["exposure"] = _round_significant(result.exposure * applied_factor)
        if result.se is not None:
            values["se"] = _round_significant(result.se / factor**0.5)
    return network.set_results(study, changes)


def _get_median_effects(
    posterior: Posterior | None, comparator: str, outcome: str
) -> dict[str, float]:
    """Return the bounded effects against the comparator, and the comparator's own zero."""
    effects = {comparator: 0.0}
    if posterior is None:
        return effects
    evidence = posterior.evidence
    if comparator in evidence.treatments and outcome in evidence.outcomes:
        comparator_index = evidence.treatments.index(comparator)
        outcome_index = evidence.outcomes.index(outcome)
        draws = posterior.compute_effect_draws(comparator_index)[:, :, outcome_index]
        is_bounded = get_bounded_mask(posterior, comparator_index)[:, outcome_index]
        for index in np.flatnonzero(is_bounded):
            effects[evidence.treatments[index]] = float(np.median(draws[:, index]))
    return effects


def _build_counts(
    margin: Margin,
    results: list[Result],
    effects: Mapping[str, float],
    second: str,
    n: int,
    uses_exposure: bool,
) -> _ArmPair:
    """Return the expected events at the typical exposure per participant or follow-up time."""
    size_fields: ArmValues = {"n": n}
    if uses_exposure:
        per_participant = _compute_median(
            ((each.exposure or 0) / (each.n or ASSUMED_CONTRAST_ARM_SIZE) for each in results), 1
        )
        size_fields["exposure"] = _round_significant(n * per_participant)
    elif timed := [each for each in results if each.time]:
        results = timed  # a hazard per unit of time needs the follow-up time
        size_fields["time"] = _compute_median((each.time or 0 for each in timed), 1)
    levels = (
        float(margin.estimate_site(_to_observations(each.numbers)).y)
        - effects.get(each.treatment, 0)
        for each in _select_connected(results, effects)
    )
    level = _compute_median(levels, 0)
    expected = margin.compute_mean(
        level + np.array([0, effects.get(second, 0)]), _to_observations(size_fields)
    )
    # A zero cell would make the imagined effect unbounded.
    events = np.clip(np.round(expected), 1, None if uses_exposure else n - 1)
    return {"events": int(events[0]), **size_fields}, {"events": int(events[1]), **size_fields}


def _to_observations(values: Mapping[str, float]) -> Observations:
    """Convert a result's fields, so that `eta` is per unit of exposure or time."""
    events = values.get("events", 0)
    if "exposure" in values:
        return Observations(events, 1.0, math.log(values["exposure"]))
    return Observations(events, values["n"], math.log(values.get("time", 1)))


def _build_means(
    results: list[Result], effects: Mapping[str, float], second: str, n: int, has_unit: bool
) -> _ArmPair:
    sd = _compute_median(filter(None, map(_get_participant_sd, results)), _DEFAULT_SD)
    unit = 1 if has_unit else sd
    levels = (
        (each.mean or 0) - unit * effects.get(each.treatment, 0)
        for each in _select_connected(results, effects)
    )
    level = _compute_median(levels, 0)
    first_arm, second_arm = (
        {"mean": _round_significant(level + unit * effect), "sd": _round_significant(sd), "n": n}
        for effect in (0, effects.get(second, 0))
    )
    return first_arm, second_arm


def _build_contrast(results: list[Result], effect: float, n: int) -> _ArmPair:
    errors = (each.se for each in results if each.difference is not None and each.se)
    se = _compute_median(errors, _DEFAULT_CONTRAST_SE) * (ASSUMED_CONTRAST_ARM_SIZE / n) ** 0.5
    return {}, {"difference": _round_significant(effect), "se": _round_significant(se)}


def _select_connected(results: list[Result], effects: Mapping[str, float]) -> list[Result]:
    """Return the results of the treatments that have an effect, or all of them if none has."""
    return [each for each in results if each.treatment in effects] or results


def _get_participant_sd(result: Result) -> float | None:
    return result.sd or (result.se and result.se * (result.n or ASSUMED_CONTRAST_ARM_SIZE) ** 0.5)


def _compute_median(values: Iterable[float], default: float) -> float:
    return float(np.median(list(values) or [default]))


def _round_significant(value: float) -> float:
    return float(f"{value:.5g}")
