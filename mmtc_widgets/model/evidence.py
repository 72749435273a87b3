"""A network's evidence as a model reads it."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from mmtc_widgets.array_types import Booleans, Floats, Indices
from mmtc_widgets.model.settings import BASELINE_RISK, Model
from mmtc_widgets.network import MEASURES, Network
from mmtc_widgets.network.covariate import Covariate
from mmtc_widgets.network.evidence import Evidence


def get_model_evidence(network: Network, model: Model) -> Evidence:
    """Return the evidence with the model's correction, priors' scale, covariates and node-split.

    It accepts covariates that are unknown or incomplete. `resolve_model` refuses those.

    Parameters
    ----------
    network : Network
        The trials.
    model : Model
        The resolved model.
    """
    if model.prior_scale == "participants" and model.has_basic_design:
        return network.evidence(corrected=model.corrected is not False)
    return _build_model_evidence(network, model)


@lru_cache(maxsize=16)  # designs and row spaces are cached by the identity of their evidence
def _build_model_evidence(network: Network, model: Model) -> Evidence:
    evidence = network.evidence(corrected=model.corrected is not False)
    if model.prior_scale == "effects":
        scale = evidence.scale.copy()
        for index, measure in enumerate(evidence.measures):
            if MEASURES[measure].has_unit and (rows := evidence.outcome == index).any():
                scale[index] = _compute_effect_scale(evidence.select_rows(rows))
        evidence = replace(evidence, scale=scale)
    covariates = [
        _read_study_column(network, evidence, name)
        for name in model.covariates or ()
        if name != BASELINE_RISK
    ]
    if model.has_baseline_risk:  # last, since the sampler keeps its slopes apart
        covariates.append(_read_baseline_risk(evidence))
    evidence = replace(evidence, covariates=tuple(covariates))
    if model.effects == "unrelated":
        evidence = replace(evidence, study_arms=_list_study_arms(network, evidence))
    if model.split and model.split[2] == "apart" and set(model.split[:2]) <= {*evidence.treatments}:
        treatment, comparator = map(evidence.treatments.index, model.split[:2])
        evidence = separate_other_arms(evidence, treatment, comparator)[0]
    return evidence


def _compute_effect_scale(evidence: Evidence) -> float:
    """Compute a typical observed difference between arms, from one outcome's rows."""
    starts = np.flatnonzero(np.diff(evidence.study, prepend=-1))
    ranges = np.maximum.reduceat(evidence.y, starts) - np.minimum.reduceat(evidence.y, starts)
    typical = np.sqrt(np.mean(ranges**2) + 2 * np.mean(evidence.variance))
    # One large effect among many small ones must still lie well inside the default priors.
    return float(max(typical, ranges.max() / 3))


def _read_study_column(network: Network, evidence: Evidence, name: str) -> Covariate:
    """Read a column, which is categorical if any of its values is text."""
    cells = [dict(network.study(study).columns).get(name) for study in evidence.studies]
    levels: dict[str, int] = {}
    if any(isinstance(cell, str) for cell in cells):
        names = sorted({str(cell) for cell in cells if cell is not None})
        levels = {level: index for index, level in enumerate(names)}
        cells = [None if cell is None else levels[str(cell)] for cell in cells]
    values = np.array(cells, float)
    known = values[~np.isnan(values)]
    center: Floats = np.zeros(1)
    scale = 1.0
    if levels:
        center = np.bincount(known.astype(int))[1:] / len(known)
    elif len(known):
        center, scale = known.mean(keepdims=True), float(known.std()) or 1.0
    outcome_count = len(evidence.outcomes)
    return Covariate(
        name=name,
        outcomes=evidence.outcomes,
        levels=tuple(levels),
        is_baseline_risk=False,
        values=np.repeat(values[:, None], outcome_count, 1),
        center=np.tile(center, (outcome_count, 1)),
        scale=np.full((outcome_count, len(center)), scale),
    )


def _read_baseline_risk(evidence: Evidence) -> Covariate:
    """Read the observed reference arms. Their mean is the center of the true ones."""
    rows = (evidence.treatment == 0) & ~evidence.is_contrast
    values = np.full((len(evidence.studies), len(evidence.outcomes)), np.nan)
    values[evidence.study[rows], evidence.outcome[rows]] = (evidence.y + evidence.offset)[rows]
    center = np.nansum(values, 0) / np.maximum((~np.isnan(values)).sum(0), 1)
    return Covariate(
        name=BASELINE_RISK,
        outcomes=evidence.outcomes,
        levels=(),
        is_baseline_risk=True,
        values=values,
        center=center[:, None],
        scale=evidence.scale[:, None],
    )


def _list_study_arms(network: Network, evidence: Evidence) -> tuple[tuple[int, ...], ...]:
    """List each study's treatments, starting with the first of those with the most outcomes."""
    outcome_counts = np.zeros((len(evidence.studies), len(evidence.treatments)), int)
    np.add.at(outcome_counts, (evidence.study, evidence.treatment), 1)
    indices = {name: index for index, name in enumerate(evidence.treatments)}
    study_arms = []
    for name, counts in zip(evidence.studies, outcome_counts.tolist(), strict=True):
        arms = [indices[arm] for arm in network.study(name).arms if counts[indices[arm]]]
        study_arms.append(tuple(sorted(arms, key=counts.__getitem__, reverse=True)))
    return tuple(study_arms)


def find_direct_rows(evidence: Evidence, treatment: int, comparator: int) -> Booleans:
    """Return a mask of all rows of the studies that hold two treatments.

    Parameters
    ----------
    evidence : Evidence
        The rows.
    treatment, comparator : int
        Indices into `evidence.treatments`.
    """
    first, second = (evidence.study[evidence.treatment == each] for each in (treatment, comparator))
    return np.isin(evidence.study, np.intersect1d(first, second))


def separate_other_arms(
    evidence: Evidence, treatment: int, comparator: int
) -> tuple[Evidence, Indices]:
    """Give the other arms of each study that holds two treatments a baseline of their own.

    Parameters
    ----------
    evidence : Evidence
        The rows.
    treatment, comparator : int
        Indices into `evidence.treatments`.

    Returns
    -------
    evidence : Evidence
        Those arms form an additional study with the same name. An arm that is left alone on an
        outcome compares nothing, and has no row.
    source_rows : ndarray of int, shape (row,)
        Each row's index in the original evidence.
    """
    is_other_arm = find_direct_rows(evidence, treatment, comparator)
    is_other_arm &= ~np.isin(evidence.treatment, [treatment, comparator])
    study = evidence.study + len(evidence.studies) * is_other_arm
    group = study * len(evidence.outcomes) + evidence.outcome
    rows = np.argsort(study, kind="stable")
    rows = rows[np.bincount(group)[group[rows]] > 1]
    used_studies, study = np.unique(study[rows], return_inverse=True)
    sources = used_studies % len(evidence.studies)
    separated = replace(
        evidence.select_rows(rows),
        study=study,
        studies=tuple(evidence.studies[index] for index in sources.tolist()),
        covariates=tuple(each.select_studies(sources) for each in evidence.covariates),
    )
    return separated, rows
