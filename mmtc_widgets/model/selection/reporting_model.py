"""Every kind of selection model as one table of the log odds of reporting."""

from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from mmtc_widgets.array_types import Booleans, Floats, Indices
from mmtc_widgets.model.errors import ModelError, SimulationError
from mmtc_widgets.model.selection.factor import ReportingModel
from mmtc_widgets.model.selection.mechanisms import Mechanism, compute_wald_statistics
from mmtc_widgets.model.selection.rules import RULES
from mmtc_widgets.model.selection.setting import ESTIMATED, ReportingRatio, is_directional
from mmtc_widgets.network import Network
from mmtc_widgets.network.assembly import find_control_name, is_control_name
from mmtc_widgets.network.errors import get_error_message, quote_names

# Padded to these sizes, all selection models share one compiled sampler.
_MAX_CUT_COUNT = max(len(rule.columns.cuts) for rule in RULES.values())
_MAX_ROW_COUNT = max(len(rule.rows.labels) for rule in RULES.values())
_CERTAIN_LOG_ODDS = 600.0  # stands for a probability of 1, and keeps every gradient finite


class ReportingTerms(NamedTuple):
    """A selection setting, resolved against the studies of `Network.reporting`.

    Attributes
    ----------
    model : ReportingModel
        The table, for a batch of one.
    is_suspect : ndarray of bool, shape (study, outcome)
        The suspect results on the outcomes that the setting applies to.
    row : ndarray of int, shape (study, outcome)
        Each result's row in the table.
    signs : ndarray, shape (outcome,)
        The sign that makes a favourable statistic positive; 1 if direction does not matter.
    """

    model: ReportingModel
    is_suspect: Booleans
    row: Indices
    signs: Floats


class _Table(NamedTuple):
    cuts: Floats
    log_odds: Floats  # [row, band]
    row: Indices  # [study, outcome]
    is_own_significant: Floats
    is_other_significant: Floats
    has_intercept: bool
    has_slopes: bool = False


def find_selected_outcomes(network: Network, setting: Mechanism | ReportingRatio) -> Booleans:
    """Return a mask of the outcomes whose reporting a setting describes.

    Parameters
    ----------
    network : Network
        The trials.
    setting : Mechanism or ReportingRatio
        A mechanism leaves out its always-reported outcome.
    """
    indices = np.arange(len(network.outcomes))
    if isinstance(setting, ReportingRatio) or setting.kind == "none":
        return indices >= 0
    try:
        return np.isin(indices, setting.resolve_outcome_indices(network.evidence())[1])
    except SimulationError as error:
        raise ModelError(get_error_message(error)) from None


def find_first_baseline(network: Network, setting: Mechanism | ReportingRatio) -> str:
    """Return the treatment that is the baseline arm of every study that has it.

    It is the reference, except that under a reporting ratio by direction a control by name precedes
    an active reference. A `Mechanism` keeps the network's order, in which it hides results.

    Parameters
    ----------
    network : Network
        The trials.
    setting : Mechanism or ReportingRatio
        The selection model.
    """
    reference = network.treatments[0]
    if isinstance(setting, Mechanism) or not is_directional(setting) or is_control_name(reference):
        return reference
    return find_control_name(network.treatments) or reference


def build_reporting_terms(
    network: Network, setting: Mechanism | ReportingRatio, is_suspect: Booleans
) -> ReportingTerms:
    """Tabulate a setting, and count the reported results in each of its cells.

    Parameters
    ----------
    network : Network
        The trials.
    setting : Mechanism or ReportingRatio
        The selection model.
    is_suspect : ndarray of bool, shape (study, outcome)
        The suspect results that enter the likelihood, by the studies of `Network.reporting`.

    Raises
    ------
    ModelError
        If an outcome lacks a direction that the setting needs, or if the setting gives
        probability 0 to a result's being reported, or to its being left out.
    """
    studies, outcome_count = network.reporting, len(network.outcomes)
    baseline = find_first_baseline(network, setting)
    ordered = network if baseline == network.treatments[0] else network.with_reference(baseline)
    z = compute_wald_statistics(ordered.evidence())
    z = np.vstack([z, np.full(outcome_count, np.nan)])[studies.evidence_index]
    has_suspects = is_suspect.any(0)
    if isinstance(setting, Mechanism):
        table = _tabulate_mechanism(network, setting, z)
    else:
        table = _tabulate_ratio(setting, z)
    # An outcome with no suspect result says only that its intercept is large.
    is_counted = has_suspects if table.has_intercept else find_selected_outcomes(network, setting)
    is_signed = is_directional(setting)
    signs = _get_benefit_signs(network, is_counted) if is_signed else np.ones(outcome_count)
    study, outcome = np.nonzero(studies.is_reported & is_counted)
    row, band = table.row[study, outcome], np.searchsorted(table.cuts, (z * signs)[study, outcome])
    is_impossible = np.zeros_like(is_suspect)
    is_impossible[study, outcome] = table.log_odds[row, band] == -np.inf
    _refuse_impossible(network, is_impossible, "be reported", "Raise the probabilities that are 0.")
    _refuse_impossible(
        network,
        is_suspect & (table.log_odds == np.inf).all(1)[table.row],
        "go unreported",
        "Lower the probabilities that are 1, or mark those results as never measured.",
    )
    counts = np.zeros((outcome_count, *table.log_odds.shape))
    np.add.at(counts, (outcome, row, band), 1)
    has_slopes = [
        table.has_slopes and has_suspects.any(),
        table.has_slopes and (table.is_other_significant[table.row] * has_suspects).any(),
    ]
    log_odds = table.log_odds.clip(-_CERTAIN_LOG_ODDS, _CERTAIN_LOG_ODDS)
    model = ReportingModel(
        cuts=table.cuts,
        log_odds=np.tile(log_odds, (1, outcome_count, 1, 1)),
        is_own_significant=table.is_own_significant,
        is_other_significant=table.is_other_significant,
        is_free=np.array([[*(has_suspects & table.has_intercept), *has_slopes]], float),
        reported_counts=counts[None],
    )
    return ReportingTerms(model, is_suspect, table.row, signs)


def pad_reporting_model(model: ReportingModel) -> ReportingModel:
    """Add empty bands and rows, up to the largest table of any setting.

    Parameters
    ----------
    model : ReportingModel
        A table with at least one cut.
    """
    bands = 0, _MAX_CUT_COUNT - len(model.cuts)
    rows = 0, _MAX_ROW_COUNT - len(model.is_other_significant)
    cells = (0, 0), (0, 0), rows, bands
    return model._replace(
        cuts=np.pad(model.cuts, bands, "edge"),
        log_odds=np.pad(model.log_odds, cells, "edge"),
        is_own_significant=np.pad(model.is_own_significant, bands, "edge"),
        is_other_significant=np.pad(model.is_other_significant, rows),
        reported_counts=np.pad(model.reported_counts, cells),
    )


def _tabulate_mechanism(network: Network, mechanism: Mechanism, z: Floats) -> _Table:
    rule = mechanism.rule
    always = (
        None if not rule.rows.cuts else mechanism.resolve_outcome_indices(network.evidence())[0]
    )
    rows = rule.rows.band(np.zeros(len(z)) if always is None else z[:, always])
    cuts = np.array(rule.columns.cuts, float)
    edges = np.r_[cuts.min(initial=0) - 1, cuts, cuts.max(initial=0) + 1]
    columns = rule.columns.band((edges[1:] + edges[:-1]) / 2)
    probabilities = np.array(mechanism.probabilities)[:, columns]
    with np.errstate(divide="ignore"):
        log_odds = np.log(probabilities) - np.log1p(-probabilities)
    return _Table(
        cuts,
        log_odds,
        row=np.repeat(rows[:, None], z.shape[1], 1),
        is_own_significant=np.zeros(len(columns)),
        is_other_significant=np.zeros(len(log_odds)),
        has_intercept=mechanism.share is not None,
    )


def _tabulate_ratio(setting: ReportingRatio, z: Floats) -> _Table:
    critical_value = NormalDist().inv_cdf(1 - setting.alpha / 2)
    cuts, is_significant = np.array([critical_value]), np.array([0.0, 1.0])
    if setting.by == "significance":
        cuts, is_significant = np.array([-1.0, 1.0]) * critical_value, np.array([1.0, 0.0, 1.0])
    is_estimated = setting.ratio == ESTIMATED
    log_ratio = 0.0 if is_estimated else np.log(float(setting.ratio))
    # Reporting depends on the most reported outcome, and never the reverse, so that the
    # probabilities of a study's results multiply to a joint distribution.
    primary = np.isfinite(z).sum(0).argmax()
    is_other_significant = np.abs(np.nan_to_num(z[:, [primary]])) > critical_value
    return _Table(
        cuts,
        np.tile(np.where(is_significant > 0, log_ratio, 0.0), (2, 1)),
        row=(is_other_significant & (np.arange(z.shape[1]) != primary)).astype(np.int64),
        is_own_significant=is_significant,
        is_other_significant=np.array([0.0, 1.0]),
        has_intercept=True,
        has_slopes=is_estimated,
    )


def _get_benefit_signs(network: Network, is_needed: Booleans) -> Floats:
    directions = [network.better.get(name) for name in network.outcomes]
    if missing := [network.outcomes[m] for m in np.flatnonzero(is_needed) if not directions[m]]:
        raise ModelError(
            t"Selection by direction needs to know whether higher or lower is better on "
            t"{quote_names(missing, kind='outcome')}."
        )
    return np.array([-1.0 if direction == "lower" else 1.0 for direction in directions])


def _refuse_impossible(network: Network, is_impossible: Booleans, event: str, remedy: str) -> None:
    if is_impossible.any():
        outcome = int(is_impossible.any(0).argmax())
        names = [network.reporting.studies[i] for i in np.flatnonzero(is_impossible[:, outcome])]
        raise ModelError(
            t"Under the selection model's mechanism, the result on "
            t"“{network.outcomes[outcome]:outcome}” of {quote_names(names)} had probability 0 to "
            t"{event}, which contradicts the data. {remedy}"
        )
