"""Inference of column roles: what is certain is assigned, and the rest becomes a question."""

from collections.abc import Mapping

from mmtc_widgets.readers.assignment import LayoutMatch, RoleAssignment
from mmtc_widgets.readers.options import ReadOptions
from mmtc_widgets.readers.role_inference import (
    candidates,
    conventions,
    effect_columns,
    missing_roles,
    outcome_columns,
    unassigned_columns,
)
from mmtc_widgets.readers.roles import Role


def infer_roles(
    match: LayoutMatch, explicit_roles: Mapping[str, Role], options: ReadOptions
) -> RoleAssignment:
    """Assign a role to every column.

    Parameters
    ----------
    match : LayoutMatch
        The table, with what its layout determines.
    explicit_roles : mapping of str to Role
        The roles from the `columns` option, by header.
    options : ReadOptions
        `measure` is used.

    Returns
    -------
    RoleAssignment
        The table may be read only if it has no questions.
    """
    assignment = conventions.assign_conventional_roles(match, explicit_roles)
    conventions.assign_comparator(assignment)
    outcome_columns.resolve_numbered_headers(assignment)
    outcome_columns.assign_labelled_outcomes(assignment)
    outcome_columns.assign_unlabelled_counts(assignment)
    if not assignment.questions and not assignment.treatment_arms:
        # Labelled results, such as "OS HR", have only now shown that a row holds two arms.
        conventions.assign_comparator(assignment)
    candidates.resolve_duplicate_roles(assignment)
    effect_columns.assign_measure_column(assignment)
    effect_columns.resolve_ratios(assignment)
    effect_columns.choose_contrasts_or_arm_data(assignment)
    outcome_columns.separate_counts_from_means(assignment)
    outcome_columns.assign_correlation_column(assignment)
    conventions.release_inapplicable_roles(assignment, options.get("measure"))
    if not assignment.questions:
        missing_roles.check_required_roles(assignment)
    if not assignment.questions:
        candidates.check_treatment_column(assignment)
        outcome_columns.check_repeated_results(assignment)
        unassigned_columns.check_possible_counts(assignment)
    return assignment
