"""The arrays of the selection factor, from a network and a model."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from mmtc_widgets.array_types import Array, Booleans, Floats, Indices
from mmtc_widgets.model.design import LinearDesign, build_design
from mmtc_widgets.model.errors import ModelError
from mmtc_widgets.model.evidence import get_model_evidence
from mmtc_widgets.model.row_space import compute_row_space
from mmtc_widgets.model.selection.factor import SelectionData, StudyGroup
from mmtc_widgets.model.selection.reporting_model import (
    ReportingTerms,
    build_reporting_terms,
    find_first_baseline,
    find_selected_outcomes,
)
from mmtc_widgets.model.selection.setting import expand_selection, is_directional
from mmtc_widgets.model.settings import Model
from mmtc_widgets.network import Network
from mmtc_widgets.network.errors import get_error_message, quote_names


@dataclass(frozen=True, eq=False)
class ResolvedSelection:
    """A selection model's data, and the caveats on what it leaves out.

    Attributes
    ----------
    data : SelectionData
        For a batch of one. Its groups are the two-arm and the multi-arm studies, either may be
        empty.
    suspect_count : int
        The number of unreported results that enter the likelihood.
    notes : tuple of str
        Sentences for the fit's notes.
    """

    data: SelectionData
    suspect_count: int
    notes: tuple[str, ...]


class _Contrasts(NamedTuple):
    """Some studies' contrasts with their first arm, in the order of the outcomes."""

    study: Indices  # [study] into `Network.reporting`
    treatment: Indices  # [study, outcome, contrast]
    baseline: Indices  # [study, outcome, 1]
    is_used: Booleans  # [study, outcome, contrast]
    terms: Floats  # [study, outcome, contrast, term]


@lru_cache(maxsize=16)
def resolve_selection(network: Network, model: Model) -> ResolvedSelection:
    """Check a selection model against the data, and build its arrays.

    Parameters
    ----------
    network : Network
        The trials, with their marks on unreported results.
    model : Model
        A resolved model whose `selection` is not None.

    Raises
    ------
    ModelError
        Naming the studies or outcomes, if an arm size, a covariate or a direction is missing, or
        if the mechanism gives the data probability 0.
    """
    setting, table = expand_selection(model.selection), network.reporting
    design = build_design(get_model_evidence(network, model), model)
    is_selected = find_selected_outcomes(network, setting)
    is_suspect = table.is_suspect & is_selected
    is_multi_arm = table.has_arm.sum(1) > 2
    groups = [
        _list_contrasts(network, design, np.flatnonzero(is_suspect.any(1) & is_member), is_suspect)
        for is_member in (~is_multi_arm, is_multi_arm)
    ]
    # Only the prior would predict a result that the reported ones cannot estimate.
    is_predictable, row_space = np.ones_like(is_suspect), compute_row_space(design)
    for group in groups:
        is_predictable[group.study] = row_space.contains(group.terms.swapaxes(1, 2)).all(1)
    is_predictable &= np.isin(np.arange(len(network.outcomes)), design.evidence.outcome)
    terms = build_reporting_terms(network, setting, is_suspect & is_predictable)
    y, variance = _tabulate_arms(network, design, terms.is_suspect)
    data = SelectionData(
        terms.model,
        tuple(_build_group(network, design, each, terms, y, variance) for each in groups),
    )
    notes = _describe_exclusions(network, is_selected, is_suspect & ~is_predictable)
    if not terms.is_suspect.any():
        notes.append("No unreported result is suspect, so the selection model changes nothing.")
    elif is_directional(model.selection):
        notes.append(_describe_direction(network, model))
    return ResolvedSelection(data, int(terms.is_suspect.sum()), tuple(notes))


def list_selection_notes(network: Network, model: Model) -> tuple[str, ...]:
    """Return the caveats on a fit's selection model, if it has one.

    Parameters
    ----------
    network, model
        As for `resolve_selection`.
    """
    return () if model.selection is None else resolve_selection(network, model).notes


def compute_selection_digest(network: Network, model: Model) -> bytes:
    """Hash what a selection model reads beyond the evidence. Renaming leaves it equal.

    Parameters
    ----------
    network : Network
        The trials.
    model : Model
        Any model. The digest is empty if it has no `selection`.
    """
    if model.selection is None:
        return b""
    table, is_signed = network.reporting, is_directional(model.selection)
    records = [network.study(name) for name in table.studies]
    indices = {name: index for index, name in enumerate(network.outcomes)}
    details = (
        [each.better for each in network.outcome_settings if is_signed],
        _order_baselines(network, model).tolist(),
        [dict(study.columns).get(name) for name in model.covariates or () for study in records],
        [[(indices[a], indices[b], r) for a, b, r in study.correlations] for study in records],
    )
    digest = hashlib.blake2b(repr(details).encode(), digest_size=16)
    for values in table[1:]:
        digest.update(np.asarray(values).tobytes())
    return digest.digest()


def _order_baselines(network: Network, model: Model) -> Indices:
    """Return the treatments in the order in which they are chosen as a study's baseline arm."""
    first = find_first_baseline(network, expand_selection(model.selection))
    if first == network.treatments[0]:
        return np.arange(len(network.treatments))
    return np.array([*map(network.treatments.index, network.with_reference(first).treatments)])


def _list_contrasts(
    network: Network, design: LinearDesign, study: Indices, is_suspect: Booleans
) -> _Contrasts:
    """List the contrasts of the reported results, and those that the suspect ones would have."""
    table, evidence = network.reporting, design.evidence
    source = table.evidence_index[study]
    has_row = np.zeros(
        (len(evidence.studies) + 1, *table.is_suspect.shape[1:], len(evidence.treatments)), bool
    )
    has_row[evidence.study, evidence.outcome, evidence.treatment] = True
    has_arm = has_row[source] | (is_suspect[study, :, None] & table.has_arm[study, None])
    arm_count = int(table.has_arm[study].sum(1).max(initial=2))
    by_priority = _order_baselines(network, design.model)
    arms = by_priority[np.argsort(~has_arm[..., by_priority], -1, kind="stable")[..., :arm_count]]
    order = np.r_[2:arm_count, 1]  # padding comes before the last contrast
    baseline, treatment = arms[..., :1], arms[..., order]
    is_used = np.take_along_axis(has_arm, treatment, -1)
    outcome = np.arange(len(evidence.outcomes))[:, None]
    rows = design.build_rows(source[:, None, None], arms, outcome)
    terms = rows[:, :, order] - rows[:, :, :1]
    for index in np.flatnonzero(source < 0):  # these studies report nothing, so have no rows
        values = _read_covariates(network, design, table.studies[study[index]])
        first_arm = int(by_priority[table.has_arm[study[index], by_priority].argmax()])
        terms[index] = design.build_effect_contrasts(first_arm, values)[treatment[index], outcome]
    return _Contrasts(study, treatment, baseline, is_used, np.where(is_used[..., None], terms, 0))


def _read_covariates(network: Network, design: LinearDesign, study: str) -> dict[str, float | str]:
    """Return the covariates of a study that reports nothing, which `resolve_model` ignores."""
    columns, values = dict(network.study(study).columns), {}
    for covariate in design.covariates:
        try:
            if covariate.name not in columns:
                raise ValueError(f"It has no value for “{covariate.name}”.")
            values[covariate.name] = value = columns[covariate.name]
            covariate.standardize_value(value)
        except ValueError as error:
            raise ModelError(
                t"The selection model cannot predict the results of study “{study}”. "
                t"{get_error_message(error)} Give it a valid value, or switch it off."
            ) from None
    return values


def _tabulate_arms(
    network: Network, design: LinearDesign, is_suspect: Booleans
) -> tuple[Floats, Floats]:
    """Return estimates and variances [study, outcome, treatment], in units of outcomes' scales.

    A suspect result has estimate 0, and a variance that is imputed from its arm's size.
    """
    table, evidence = network.reporting, design.evidence
    shape = len(evidence.studies) + 1, len(evidence.outcomes), len(evidence.treatments)
    y, variance = np.zeros(shape), np.full(shape, np.nan)
    cells, scale = (evidence.study, evidence.outcome, evidence.treatment), evidence.scale
    y[cells] = evidence.y / scale[evidence.outcome]
    variance[cells] = evidence.variance / scale[evidence.outcome] ** 2
    y, variance = y[table.evidence_index], variance[table.evidence_index]
    for outcome in np.flatnonzero(is_suspect.any(0)):
        reported, is_pending = variance[:, outcome].copy(), is_suspect[:, outcome].copy()
        is_rate = evidence.measures[outcome] == "log_rate"
        has_sizes = False
        for sizes in (table.exposure, table.n) if is_rate else (table.n,):
            unit_variance = _estimate_unit_variance(reported, sizes)
            if np.isfinite(unit_variance):
                has_sizes = True
                is_imputed = is_pending & (np.isfinite(sizes) | ~table.has_arm).all(1)
                variance[is_imputed, outcome] = unit_variance / sizes[is_imputed]
                is_pending &= ~is_imputed
        if is_pending.any():
            is_named = is_pending
            if not has_sizes:  # no study that reports the outcome has sizes to compare with
                is_unsized = ~(np.isfinite(table.n) | ~table.has_arm).all(1)
                is_named = (is_pending & is_unsized) | table.is_reported[:, outcome]
            names = [table.studies[index] for index in np.flatnonzero(is_named)]
            raise ModelError(
                t"The selection model needs the arm sizes of {quote_names(names)}"
                t"{', in the unit of the other studies,' * is_rate} to judge how precise an "
                t"unreported result on “{evidence.outcomes[outcome]:outcome}” would be. Give the "
                t"sizes, or mark the unreported results as never measured."
            )
    return y, variance


def _estimate_unit_variance(variance: Floats, sizes: Floats) -> float:
    """Return c such that c / size gives the reported contrasts their total precision, or NaN.

    Both arguments are [study, treatment], with NaN where absent. For equal arms this is the
    imputation of Copas et al.: a variance of 1 / (k n), with k = Σ se⁻² / Σ n.
    """
    study, first = np.arange(len(variance))[:, None], np.isfinite(variance).argmax(1)[:, None]
    precision = 1 / (variance + variance[study, first])
    information = 1 / (1 / sizes + 1 / sizes[study, first])
    is_known = np.isfinite(precision * information) & (np.arange(sizes.shape[1]) != first)
    return (
        float(information[is_known].sum() / precision[is_known].sum()) if is_known.any() else np.nan
    )


def _build_group(
    network: Network,
    design: LinearDesign,
    contrasts: _Contrasts,
    terms: ReportingTerms,
    y: Floats,
    variance: Floats,
) -> StudyGroup:
    """Standardise some studies' contrasts, and put each study's suspect results last."""
    study = contrasts.study[:, None]
    is_reported, is_suspect = network.reporting.is_reported, terms.is_suspect
    outcome = np.argsort(is_suspect[contrasts.study], 1, kind="stable")
    slots = np.arange(len(study))[:, None], outcome
    is_reported, is_suspect = is_reported[study, outcome], is_suspect[study, outcome]
    is_used = contrasts.is_used[slots] & (is_reported | is_suspect)[..., None]
    treatment = contrasts.treatment[slots]
    baseline = np.broadcast_to(contrasts.baseline[slots], treatment.shape)
    plus, minus = ((study[..., None], outcome[..., None], arm) for arm in (treatment, baseline))
    plus_se, minus_se = (np.sqrt(np.where(is_used, variance[arm], 1)) for arm in (plus, minus))
    weight = is_used * terms.signs[outcome, None] / np.hypot(plus_se, minus_se)
    cell_count = treatment.shape[1] * treatment.shape[2]

    def flatten_cells(values: Array) -> Array:
        return values.reshape(len(values), cell_count)

    def compute_overlap(plus_sd: Array, minus_sd: Array) -> Floats:
        """Return the contrasts' covariance if each arm's outcomes were perfectly correlated."""
        sides = [
            (flatten_cells(arm), flatten_cells(sd * weight))
            for arm, sd in ((treatment, plus_sd), (baseline, -minus_sd))
        ]
        return np.asarray(
            sum(
                (arm[:, None] == other[..., None]) * sd[:, None] * other_sd[..., None]
                for arm, sd in sides
                for other, other_sd in sides
            )
        )

    known = np.full((len(study), outcome.shape[1], outcome.shape[1]), np.nan)
    for index, row in enumerate(
        contrasts.study.tolist() if design.model.uses_known_correlations else ()
    ):
        names = [network.outcomes[each] for each in outcome[index]]
        for first, second, value in network.study(network.reporting.studies[row]).correlations:
            i, j = names.index(first), names.index(second)
            known[index, i, j] = known[index, j, i] = value
    padding = np.eye(cell_count) * ~flatten_cells(is_used)[:, None]
    arrays = {
        "outcome": outcome,
        "row": terms.row[study, outcome],
        "is_reported": is_reported * 1.0,
        "is_suspect": is_suspect * 1.0,
        "known_correlation": known,
        "is_used": is_used * 1.0,
        "z": (y[plus] - y[minus]) * weight,
        "treatment": flatten_cells(treatment),
        "baseline": flatten_cells(baseline),
        "weight": flatten_cells(weight),
        "between_overlap": compute_overlap(np.ones(1), np.ones(1)) / 2,
        "within_overlap": compute_overlap(plus_se, minus_se) + padding,
    }
    rows = np.where(is_used[..., None], contrasts.terms[slots], 0) * weight[..., None]
    return StudyGroup(
        terms=np.ascontiguousarray(np.moveaxis(rows, 0, 2)[:, :, None]),
        **{
            name: np.ascontiguousarray(np.moveaxis(values, 0, -1)[..., None, :])
            for name, values in arrays.items()
        },
    )


def _describe_direction(network: Network, model: Model) -> str:
    """Name the arms that direction is judged against, since the effects depend on their order."""
    by_priority = _order_baselines(network, model)
    first_arms = by_priority[np.unique(network.reporting.has_arm[:, by_priority].argmax(1))]
    control, *others = (network.labels.format_treatment(network.treatments[k]) for k in first_arms)
    note = f"A result counts as favourable if it is better than “{control}”"
    if others:
        qualifier = "its first arm in the order " * (len(others) > 1)
        note += f" or, in a study without that arm, than {qualifier}{quote_names(others)}"
    return f"{note}. If the trials' control is another treatment, make that the reference."


def _describe_exclusions(
    network: Network, is_selected: Booleans, is_unpredictable: Booleans
) -> list[str]:
    table, notes = network.reporting, []
    outcomes = list(map(network.labels.format_outcome, network.outcomes))
    ignored = [outcomes[m] for m in np.flatnonzero(table.is_suspect.any(0) & ~is_selected)]
    if ignored:
        notes.append(
            f"The selection model's mechanism does not apply to {quote_names(ignored)}, where the "
            "unreported results are taken as missing at random."
        )
    for outcome in np.flatnonzero(is_unpredictable.any(0)):
        names = [table.studies[index] for index in np.flatnonzero(is_unpredictable[:, outcome])]
        notes.append(
            f"The selection model leaves out “{outcomes[outcome]}” in "
            f"{quote_names(names)}: the reported results cannot estimate those comparisons."
        )
    return notes
