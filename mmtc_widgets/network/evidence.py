"""A network as the arrays that a model reads."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from math import exp, lgamma, sqrt
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mmtc_widgets.array_types import Booleans, Floats, Indices
from mmtc_widgets.network.covariate import Covariate
from mmtc_widgets.network.data import NetworkData
from mmtc_widgets.network.errors import Problem, raise_if_problems
from mmtc_widgets.network.labels import NO_LABELS, Labels
from mmtc_widgets.network.measures import MEASURES, Measure
from mmtc_widgets.network.study import NUMERIC_FIELDS
from mmtc_widgets.network.validation import find_pooling_problems

CONTINUITY_CORRECTION = 0.5
# Participants per arm that are assumed when the priors' scale must come from standard errors alone.
NOMINAL_ARM_SIZE = 50
# The scale grows only for a difference between arms of more SDs than this, which the default prior
# on effects would otherwise shrink.
MAX_EFFECT_IN_SCALES = 10
_ROW_FIELDS = (
    *("study", "treatment", "outcome", "events", "n", "exposure", "time"),
    *("is_contrast", "participant_sd", "y", "variance", "within", "offset"),
)


@dataclass(frozen=True, eq=False)
class Evidence:
    """The switched-on results that two or more arms report, with one row per arm and outcome.

    Rows are sorted by study, treatment and outcome. Contrasts become pseudo-arms whose variances
    reproduce the contrasts' covariance. Arrays have shape (row,) unless another is stated.

    Attributes
    ----------
    studies : tuple of str
        The studies that have rows.
    treatments, outcomes : tuple of str
        All of the network's, the reference first, so that switching off changes no index.
    measures : tuple of str
        Each outcome's key in `MEASURES`.
    scale : ndarray, shape (outcome,)
        The unit of the priors: 1 for unit-free measures, else the participants' typical SD.
    study, treatment, outcome : ndarray of int
        Indices into the tuples of names.
    events : ndarray
        NaN where `margin` is "normal".
    n : ndarray
        The number of participants; NaN unless `margin` is "binomial" or "cloglog".
    exposure : ndarray
        Person-time; NaN unless `margin` is "poisson".
    time : ndarray
        Follow-up time; NaN unless `margin` is "cloglog" and the study gives it.
    is_contrast : ndarray of bool
        Whether the row is a pseudo-arm that stands for contrast data.
    participant_sd : ndarray
        The SD of an arm that reports a mean, from `sd` or from `se` and `n`; else NaN.
    y, variance : ndarray
        The normal approximation to each arm's likelihood, on the scale of the linear predictor.
        Counts are continuity-corrected in each study and outcome that has a zero cell.
    within : ndarray, shape (row, outcome)
        Known within-arm correlations, NaN where not given.
    offset : ndarray
        `y + offset` is the estimate before centring, which makes a baseline prior around zero suit
        any unit. Within each study and outcome, means and contrasts are centred on their average,
        and rates and hazards are taken per average (geometric) exposure or time. It is 0 for log
        odds.
    pooling_problems : tuple of Problem
        Why the rows of an outcome cannot be pooled. Only a saved network can have any.
    covariates : tuple of Covariate
        Those of a model, which `model.evidence.get_model_evidence` adds.
    study_arms : tuple of tuple of int
        Each study's treatments with its baseline arm first, which that function adds for a model
        of unrelated means.
    labels : Labels
        The network's display labels, for notes. No fit depends on them.
    """

    studies: tuple[str, ...]
    treatments: tuple[str, ...]
    outcomes: tuple[str, ...]
    measures: tuple[Measure, ...]
    scale: Floats
    study: Indices
    treatment: Indices
    outcome: Indices
    events: Floats
    n: Floats
    exposure: Floats
    time: Floats
    is_contrast: Booleans
    participant_sd: Floats
    y: Floats
    variance: Floats
    within: Floats
    offset: Floats
    pooling_problems: tuple[Problem, ...] = ()
    covariates: tuple[Covariate, ...] = ()
    study_arms: tuple[tuple[int, ...], ...] = ()
    labels: Labels = field(default=NO_LABELS, compare=False)

    @cached_property
    def margin(self) -> NDArray[np.str_]:
        """Each row's likelihood: "binomial", "poisson", "cloglog" or "normal"."""
        return _assign_margins(self.measures, self.outcome, self.events)

    @cached_property
    def link_offset(self) -> Floats:
        """The term added to the linear predictor eta of a "poisson" or "cloglog" row, else 0.

        The Poisson mean is `exp(eta + link_offset)`, and the risk under the complementary log-log
        link is `1 - exp(-exp(eta + link_offset))`.
        """
        log_duration = np.log(np.fmin(self.exposure, self.time))
        return np.where(np.isnan(log_duration), 0.0, log_duration + self.offset)

    def select_rows(self, rows: Booleans | Indices) -> Self:
        """Return a subset of the rows. The tuples of names and `scale` do not change.

        Parameters
        ----------
        rows : ndarray
            Row indices, or a boolean mask of shape (row,).
        """
        return replace(self, **{name: getattr(self, name)[rows] for name in _ROW_FIELDS})

    def require_poolable(self) -> None:
        """Raise `DataError` if an outcome holds counts beside a log ratio of unstated kind."""
        raise_if_problems(self.pooling_problems)


class ResultTable(NamedTuple):
    """Every result, switched on or not, in the row order of `Evidence`."""

    study: Indices
    treatment: Indices
    outcome: Indices
    numbers: dict[str, Floats]


def tabulate_results(network: NetworkData) -> ResultTable:
    """Collect a network's results into arrays that do not depend on what is switched off.

    Parameters
    ----------
    network : NetworkData
        The network to tabulate.
    """
    records = network.records
    treatments = {name: index for index, name in enumerate(network.treatments)}
    outcomes = {name: index for index, name in enumerate(network.outcomes)}
    results = [result for record in records for result in record.results]
    result_counts = np.array([len(record.results) for record in records], np.int64)
    study = np.repeat(np.arange(len(records)), result_counts)
    treatment = np.array([treatments[result.treatment] for result in results], np.int64)
    outcome = np.array([outcomes[result.outcome] for result in results], np.int64)
    matrices = [record.value_matrix for record in records] or [np.zeros((0, len(NUMERIC_FIELDS)))]
    order = np.argsort((study * len(treatments) + treatment) * len(outcomes) + outcome)
    numbers = dict(zip(NUMERIC_FIELDS, np.concatenate(matrices)[order].T, strict=True))
    return ResultTable(study[order], treatment[order], outcome[order], numbers)


def build_evidence(network: NetworkData, table: ResultTable, corrected: bool) -> Evidence:
    """Build the arrays of the results that are switched on.

    Parameters
    ----------
    network : NetworkData
        The network, for its switches, measures and correlations.
    table : ResultTable
        Its results, from `tabulate_results`.
    corrected : bool
        Whether `events` and `n` include the continuity correction, as `y` always does.
    """
    measures = tuple(network.measures.values())
    group_count = len(network.records) * len(measures)
    group = table.study * len(measures) + table.outcome
    is_on = _find_switched_on_rows(network, table)
    keep = is_on & (np.bincount(group[is_on], minlength=group_count)[group] >= 2)
    # A contrast needs its baseline's variance even when the baseline arm is switched off.
    y, variance = (values[keep] for values in _estimate_arms(table.numbers, group, group_count))
    group, outcome = group[keep], table.outcome[keep]
    numbers = {field: values[keep] for field, values in table.numbers.items()}
    events, n, sd = numbers["events"], numbers["n"], numbers["sd"]

    def sum_by_group(values: Floats | Booleans) -> Floats:
        return np.asarray(np.bincount(group, values, group_count)[group], float)

    margin = _assign_margins(measures, outcome, events)
    is_normal, is_poisson = margin == "normal", margin == "poisson"
    is_cloglog = margin == "cloglog"
    n = np.where(is_poisson, np.nan, n)
    correction = CONTINUITY_CORRECTION * (sum_by_group((events == 0) | (events == n)) > 0)
    count_y, count_variance = _approximate_counts(
        events + correction, n + 2 * correction, is_poisson, is_cloglog
    )
    exposure = np.where(is_poisson, numbers["exposure"], np.nan)
    time = np.where(is_cloglog, numbers["time"], np.nan)
    log_duration = np.nan_to_num(np.log(np.fmin(exposure, time)))
    y = np.where(np.isnan(events), y, count_y - log_duration)
    variance = np.where(np.isnan(events), variance, count_variance)
    offset = sum_by_group(np.where(is_normal, y, -log_duration)) / sum_by_group(np.ones_like(y))
    offset += 0.0  # turns the -0.0 of binomial rows into 0.0
    y = y - offset

    is_mean = ~np.isnan(numbers["mean"])
    standardised = np.array([each == "standardised" for each in measures], bool)[outcome] & is_mean
    if standardised.any():
        df = sum_by_group(n - 1)[standardised]
        pooled_sd = np.sqrt(sum_by_group((n - 1) * sd**2)[standardised] / df)
        factor = _compute_hedges_factor(df) / pooled_sd
        y[standardised] *= factor
        offset[standardised] *= factor
        # For two arms these sum to the usual 1/n1 + 1/n2 + g²/2N.
        variance[standardised] = (1 / n + y**2 / sum_by_group(n))[standardised]

    used_studies, study = np.unique(table.study[keep], return_inverse=True)
    participant_sd = np.where(np.isnan(sd), numbers["se"] * np.sqrt(n), sd)
    arrays: dict[str, Any] = {
        "study": study,
        "treatment": table.treatment[keep],
        "outcome": outcome,
        "events": np.where(is_normal, np.nan, events + correction * corrected),
        "n": np.where(is_normal, np.nan, n + 2 * correction * corrected),
        "exposure": exposure,
        "time": time,
        "is_contrast": np.isnan(events) & ~is_mean,
        "participant_sd": np.where(is_mean, participant_sd, np.nan),
        "y": y,
        "variance": variance,
        "within": _tabulate_correlations(network)[table.study[keep], outcome],
        "offset": offset,
        "scale": np.ones(len(measures)),
    }
    for index, measure in enumerate(measures):
        if MEASURES[measure].has_unit and (rows := outcome == index).any():
            arrays["scale"][index] = _compute_scale(y[rows], variance[rows], n[rows], study[rows])
    for array in arrays.values():
        array.setflags(write=False)
    unpoolable = np.unique(table.study[keep][is_normal & ~np.isnan(events)])
    return Evidence(
        studies=tuple(network.studies[index] for index in used_studies.tolist()),
        treatments=network.treatments,
        outcomes=network.outcomes,
        measures=measures,
        labels=network.labels,
        pooling_problems=tuple(
            find_pooling_problems([network.records[i] for i in unpoolable], network.measures)
        ),
        **arrays,
    )


def _assign_margins(
    measures: tuple[Measure, ...], outcome: Indices, events: Floats
) -> NDArray[np.str_]:
    count_margins = np.array([MEASURES[each].count_margin or "normal" for each in measures], str)
    return np.where(np.isnan(events), "normal", count_margins[outcome])


def _find_switched_on_rows(network: NetworkData, table: ResultTable) -> Booleans:
    result_on = np.ones((len(network.records), len(network.outcomes)), bool)
    result_on[[network.study_indices[name] for name in network.off_studies]] = False
    for study, outcome in network.off_results:
        result_on[network.study_indices[study], network.outcomes.index(outcome)] = False
    treatment_on = np.array([t not in network.off_treatments for t in network.treatments], bool)
    return np.asarray(result_on[table.study, table.outcome] & treatment_on[table.treatment])


def _approximate_counts(
    events: Floats, n: Floats, is_poisson: Booleans, is_cloglog: Booleans
) -> tuple[Floats, Floats]:
    """Return the link of each count and its delta-method variance; the default link is logit."""
    non_events = n - events
    y, variance = np.log(events) - np.log(non_events), 1 / events + 1 / non_events
    cumulative_hazard = np.log1p(events / non_events)
    y = np.where(is_cloglog, np.log(cumulative_hazard), y)
    variance = np.where(is_cloglog, events / (n * non_events * cumulative_hazard**2), variance)
    return np.where(is_poisson, np.log(events), y), np.where(is_poisson, 1 / events, variance)


def _estimate_arms(
    numbers: dict[str, Floats], group: Indices, group_count: int
) -> tuple[Floats, Floats]:
    """Return the estimate and variance of each arm that reports a mean or a contrast."""
    mean, difference, se = numbers["mean"], numbers["difference"], numbers["se"]
    is_contrast = np.isnan(numbers["events"]) & np.isnan(mean)
    is_baseline = is_contrast & np.isnan(difference)
    variance = np.where(np.isnan(se), numbers["sd"] ** 2 / numbers["n"], se**2)
    baseline_variance = np.bincount(group[is_baseline], variance[is_baseline], group_count)[group]
    # Two arms may share their contrast's variance in any way. Equal shares also give two outcomes'
    # contrasts exactly the within-study correlation.
    contrast_variance = np.where(is_contrast & ~is_baseline, variance, 0)
    half_variance = np.bincount(group, contrast_variance, group_count)[group] / 2
    has_two_arms = np.bincount(group, minlength=group_count)[group] == 2
    shared = np.where(has_two_arms, half_variance, baseline_variance)
    variance = np.where(is_baseline, shared, np.where(is_contrast, variance - shared, variance))
    return np.where(is_contrast, np.nan_to_num(difference), mean), variance


def _compute_hedges_factor(df: Floats) -> Floats:
    """Return Hedges' exact small-sample factor for each number of degrees of freedom."""
    return np.array([exp(lgamma(v / 2) - lgamma((v - 1) / 2)) / sqrt(v / 2) for v in df])


def _compute_scale(y: Floats, variance: Floats, n: Floats, study: Indices) -> float:
    """Return the unit of an outcome's priors: the median over studies of the participants' SD."""
    starts = np.flatnonzero(np.diff(study, prepend=-1))
    # An arm's variance is SD² / n. Studies without sizes count only if no study has them.
    inverse_sizes = np.add.reduceat(1 / n, starts)
    if np.isnan(inverse_sizes).all():
        inverse_sizes = np.diff(starts, append=len(study)) / NOMINAL_ARM_SIZE
    sd = np.nanmedian(np.sqrt(np.add.reduceat(variance, starts) / inverse_sizes))
    ranges = np.maximum.reduceat(y, starts) - np.minimum.reduceat(y, starts)
    return float(max(sd, ranges.max() / MAX_EFFECT_IN_SCALES))


def _tabulate_correlations(network: NetworkData) -> Floats:
    """Return the known correlations, of shape (study, outcome, outcome), NaN where not given."""
    indices = {name: index for index, name in enumerate(network.outcomes)}
    known = np.full((len(network.records), len(indices), len(indices)), np.nan)
    for study, record in enumerate(network.records):
        for first, second, value in record.correlations:
            i, j = indices[first], indices[second]
            known[study, i, j] = known[study, j, i] = value
    return known
