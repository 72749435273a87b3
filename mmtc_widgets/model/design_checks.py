"""Errors for a design that cannot be fitted, and notes on what a valid one cannot estimate."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

import numpy as np

from mmtc_widgets.array_types import Booleans
from mmtc_widgets.model.design import (
    LinearDesign,
    build_design,
)
from mmtc_widgets.model.errors import ModelError
from mmtc_widgets.model.evidence import get_model_evidence
from mmtc_widgets.model.row_space import build_contrast_matrix, compute_row_space
from mmtc_widgets.model.settings import BASELINE_RISK, Model
from mmtc_widgets.network import Network
from mmtc_widgets.network.assembly import is_control_name
from mmtc_widgets.network.covariate import Covariate
from mmtc_widgets.network.errors import format_unknown_name, quote_names
from mmtc_widgets.network.labels import COMPONENT_SEPARATOR, split_components
from mmtc_widgets.network.messages import Message, Wording
from mmtc_widgets.network.validation import normalize_name
lazy from mmtc_widgets.readers.cells import is_number

# A gradient's time grows with the square of the terms in one arm, and the cube of the coefficients.
MAX_COLUMN_COUNT, MAX_PACKAGE_SIZE, MAX_COEFFICIENT_COUNT = 12, 16, 1200
_CONSTANT_TOLERANCE = 1e-12  # a smaller range, relative to the values, is rounding error


def validate_design(network: Network, model: Model) -> None:
    """Raise `ModelError` unless the data support the model's covariates, components and split.

    Parameters
    ----------
    network : Network
        The trials.
    model : Model
        The model, with its likelihood resolved.
    """
    if model.has_basic_design:
        return
    _validate_names(network, model)
    evidence = get_model_evidence(network, model)
    if not evidence.studies:
        return
    design = build_design(evidence, model)
    if model.effects == "additive":
        _validate_components(design)
    for covariate in design.covariates:
        if covariate.is_baseline_risk:
            _validate_baseline_risk(design)
        else:
            _validate_study_column(network, design, covariate)
    _validate_size(design)
    _validate_collinearity(design)


def _validate_names(network: Network, model: Model) -> None:
    choices = (*network.study_columns, BASELINE_RISK)
    for name in model.covariates or ():
        if name not in choices:
            raise ModelError(format_unknown_name("study column", name, choices))
    if model.has_baseline_risk and BASELINE_RISK in network.study_columns:
        raise ModelError(
            f"The covariate “{BASELINE_RISK}” means each study's true value on the reference, but "
            "a study column has the same name. Rename or remove that column."
        )
    for name in (model.split or ())[:2]:
        if name not in network.treatments:
            raise ModelError(format_unknown_name("treatment", name, network.treatments))
    if model.split and model.effects == "unrelated":
        raise ModelError(
            "Node-splitting does not apply to unrelated mean effects, which use no indirect "
            "evidence. Split the comparisons of a consistency model."
        )


def _validate_components(design: LinearDesign) -> None:
    parts = {name: split_components(name) for name in design.evidence.treatments}
    if names := [name for name, each in parts.items() if not all(each)]:
        raise ModelError(
            f"Additive effects split each treatment's name at “{COMPONENT_SEPARATOR}”, which "
            f"leaves an empty component in {quote_names(names)}. Rename the treatment."
        )
    if names := [name for name, each in parts.items() if len(each) > MAX_PACKAGE_SIZE]:
        raise ModelError(
            f"A treatment may have up to {MAX_PACKAGE_SIZE} components, and there are more in "
            f"{quote_names(names)}."
        )
    if spellings := _find_spelling_variants(part for each in parts.values() for part in each):
        names = [name for name, each in parts.items() if set(each) & set(spellings)]
        raise ModelError(
            f"The components {quote_names(spellings)} differ only in case, spacing or a full "
            f"stop, in {quote_names(names)}. Rename those treatments."
        )
    if not design.components:
        raise ModelError("Additive effects need a component other than the reference.")


def _find_spelling_variants(names: Iterable[str]) -> list[str]:
    """Return the first group of distinct names with one normalised form, most frequent first."""
    groups: dict[str, list[str]] = {}
    for name, _ in Counter(names).most_common():
        groups.setdefault(normalize_name(name), []).append(name)
    return next((group for group in groups.values() if len(group) > 1), [])


def _validate_study_column(network: Network, design: LinearDesign, covariate: Covariate) -> None:
    name, column = covariate.name, network.column(covariate.name)
    cells = {study: column[study] for study in design.evidence.studies}
    if missing := [study for study, cell in cells.items() if cell is None]:
        raise ModelError(
            f"The covariate “{name}” is missing for {len(missing)} of {len(cells)} studies: "
            f"{quote_names(missing)}. Enter its values, or switch those studies off."
        )
    if covariate.levels:
        _validate_levels(name, cells)
    if np.ptp(covariate.values) <= _CONSTANT_TOLERANCE * np.abs(covariate.values).max():
        raise ModelError(
            f"The covariate “{name}” is constant: it is {quote_names([*cells.values()][:1])} in "
            "every study that is switched on, so it has no slope. Remove it from the model."
        )


def _validate_levels(name: str, cells: Mapping[str, object]) -> None:
    # The readers keep a whole column as text if one cell is text, such as "2001a" among years.
    is_numeric = {study: is_number(str(cell)) for study, cell in cells.items()}
    if all(is_numeric.values()):
        is_numeric = {study: not isinstance(cell, str) for study, cell in cells.items()}
    with_text = [study for study in cells if not is_numeric[study]]
    with_number = [study for study in cells if is_numeric[study]]
    if with_text and with_number:
        kind, studies = min(("text", with_text), ("a number", with_number), key=lambda x: len(x[1]))
        raise ModelError(
            f"The covariate “{name}” mixes numbers and text: it is {kind} in "
            f"{quote_names(f'{study}: {cells[study]}' for study in studies)}. Use only numbers "
            "for a quantity, or only text for categories."
        )
    if spellings := _find_spelling_variants(map(str, cells.values())):
        variants = (f"{study}: {cell}" for study, cell in cells.items() if cell in spellings[1:])
        raise ModelError(
            f"The covariate “{name}” has levels that differ from “{spellings[0]}” only in case, "
            f"spacing or a full stop: {quote_names(variants)}. Spell them alike."
        )


def _validate_baseline_risk(design: LinearDesign) -> None:
    evidence = design.evidence
    studies, reference = np.array(evidence.studies), evidence.treatments[0]
    covariate = Wording(BASELINE_RISK, "Baseline risk")
    is_missing = evidence.is_contrast & (evidence.treatment == 0)
    problem, remedy = "report only contrasts", "Enter each arm's result"
    # A shared slope cancels from every contrast of a study without the reference.
    if design.model.slopes != "shared" and not is_missing.any():
        is_missing = design.reference_rows[evidence.study, evidence.outcome] < 0
        problem = Message(t"have no result for “{reference:treatment}”")
        remedy = "Use shared slopes"
    if is_missing.any():
        raise ModelError(
            t"The covariate “{covariate}” is missing for studies that {problem}: "
            t"{quote_names(dict.fromkeys(studies[evidence.study[is_missing]]))}. "
            t"{remedy}, or switch those studies off."
        )


def _validate_size(design: LinearDesign) -> None:
    if len(design.columns) > MAX_COLUMN_COUNT:
        counts = ", ".join(f"{len(each.labels)} for “{each.name}”" for each in design.covariates)
        raise ModelError(
            f"The covariates need {len(design.columns):,} columns ({counts}), and the limit is "
            f"{MAX_COLUMN_COUNT}. A categorical one needs a column for each level but the first."
        )
    if (count := len(design.terms) * len(design.evidence.outcomes)) > MAX_COEFFICIENT_COUNT:
        raise ModelError(
            f"This model would have {count:,} coefficients, and the limit is "
            f"{MAX_COEFFICIENT_COUNT:,}. Fit fewer outcomes or covariates at once."
        )


def _validate_collinearity(design: LinearDesign) -> None:
    if design.model.split:  # a split that uses up a slope is reported as not estimable
        return
    names = [
        None if term.column is None else design.columns[term.column].covariate.name
        for term in design.terms
    ]
    collinear = [
        covariate.name
        for covariate in design.covariates
        if not compute_row_space(design, with_prior=False).adds_rank(
            np.array([name == covariate.name for name in names])
        )
    ]
    if collinear:
        others = " or with the other covariates" * (len(design.covariates) > 1)
        raise ModelError(
            t"No slope on {quote_names(collinear)} is estimable: it is collinear with "
            t"treatment{others}. A slope needs studies that make the same comparison with "
            t"“{design.evidence.treatments[0]:treatment}”, directly or not, at different values."
        )


def describe_design(design: LinearDesign) -> tuple[str, ...]:
    """Return sentences on what a valid design cannot estimate, and assumes of the reference.

    Parameters
    ----------
    design : LinearDesign
        The design of a fit.
    """
    return (*_describe_components(design), *_describe_slopes(design), *_describe_reference(design))


def _describe_reference(design: LinearDesign) -> Iterator[str]:
    """Yield the assumptions that single out a reference which is not a control by its name."""
    reference, *others = design.evidence.treatments
    if is_control_name(reference):
        return
    label = design.evidence.labels.format_treatment(reference)
    if design.inactive_component == reference and any(COMPONENT_SEPARATOR in t for t in others):
        yield f"The reference, “{label}”, is taken as inactive: it has no effect of its own."
    if design.columns and design.model.slopes != "independent" and len(others) > 1:
        yield (
            f"The slopes against “{label}” are {design.model.slopes}, so another reference "
            "gives other results. Independent slopes do not assume this."
        )


def _describe_components(design: LinearDesign) -> Iterator[str]:
    if not design.components:
        return
    evidence, inactive = design.evidence, design.inactive_component
    format_treatment = evidence.labels.format_treatment
    if inactive is None:
        yield "No component is taken as inactive, since none has a name such as “Placebo”."
    elif packages := [
        name
        for name in evidence.treatments
        if name != inactive and inactive in split_components(name)
    ]:
        yield (
            f"The control, “{format_treatment(inactive)}”, is taken as inactive, so it adds "
            f"nothing to {quote_names(map(format_treatment, packages))}."
        )
    count = len(design.components)
    contrasts = build_contrast_matrix(design, np.ones(len(evidence.study), bool))
    is_varying = abs(contrasts).sum(0).reshape(len(design.terms), -1)[:count] > 0
    is_estimable = compute_row_space(design).contains(design.build_term_contrasts()[:count])
    is_reported = np.bincount(evidence.outcome, minlength=len(evidence.outcomes)) > 0
    reasons = (
        (~is_varying, "it never differs between the arms of a study"),
        (is_varying & ~is_estimable, "it is collinear with other terms"),
    )
    for mask, reason in reasons:
        for names, outcomes in _group_by_outcomes(design, design.components, mask & is_reported):
            yield f"The component {names} is not estimable{outcomes}: {reason}."


def _describe_slopes(design: LinearDesign) -> Iterator[str]:
    evidence = design.evidence
    is_studied = np.zeros((len(evidence.treatments), len(evidence.outcomes)), bool)
    is_studied[evidence.treatment, evidence.outcome] = True
    for index, column in enumerate(design.columns):
        is_estimable = compute_row_space(design).contains(design.build_slope_contrasts(index))
        mask = is_studied & ~is_estimable
        if design.model.slopes == "shared":
            mask = np.broadcast_to(mask.any(0), mask.shape)
        for names, outcomes in _group_by_outcomes(design, evidence.treatments, mask):
            subject = "" if design.model.slopes == "shared" else f" of {names}"
            covariate = "Baseline risk" if column.label == BASELINE_RISK else column.label
            yield (
                f"The slope{subject} on “{covariate}” is not estimable{outcomes}: it is "
                "collinear with treatment or with another column there. Nor are the effects that "
                "depend on it."
            )


def _group_by_outcomes(
    design: LinearDesign, names: tuple[str, ...], mask: Booleans
) -> Iterator[tuple[str, str]]:
    """Yield quoted labels and their outcomes' phrase, for each distinct row of [name, outcome]."""
    labels = design.evidence.labels
    all_outcomes = np.array(list(map(labels.format_outcome, design.evidence.outcomes)))
    groups: dict[tuple[str, ...], list[str]] = {}
    for name, row in zip(names, mask, strict=True):
        if row.any():
            groups.setdefault(tuple(all_outcomes[row]), []).append(labels.format_treatment(name))
    for outcomes, members in groups.items():
        is_partial = len(outcomes) < len(design.evidence.outcomes)
        yield quote_names(members), f" for {quote_names(outcomes)}" * is_partial
