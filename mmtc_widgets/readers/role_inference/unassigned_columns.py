"""Questions about unassigned columns that could hold an outcome."""

from mmtc_widgets.network.messages import Message
from mmtc_widgets.readers.assignment import RoleAssignment
from mmtc_widgets.readers.role_inference.column_values import (
    get_study_keys,
    is_arm_index,
    is_function_of,
    is_possible_count,
)
from mmtc_widgets.readers.role_inference.outcome_columns import group_arm_columns, is_count_family
from mmtc_widgets.readers.roles import ESTIMATE_FIELDS, KEEP, TREATMENT, Role


def check_possible_counts(assignment: RoleAssignment) -> None:
    """Ask about each unassigned column that differs between arms and could count events.

    Nothing is asked once the `columns` option names a column of estimates.

    Parameters
    ----------
    assignment : RoleAssignment
        Receives the questions.
    """
    if not assignment.explicit_indices.isdisjoint(assignment.find(*ESTIMATE_FIELDS)):
        return
    if TREATMENT in assignment.roles:
        groups = [[j] for j in assignment.unassigned_indices if _is_arm_level_count(assignment, j)]
        has_sizes = Role("n") in assignment.roles
    else:
        families = group_arm_columns(assignment, assignment.estimate_arms)
        groups = [family for family in families if is_count_family(assignment, family)]
        has_sizes = bool(assignment.find("n"))
    if not groups or not has_sizes:
        return
    headers = assignment.table.headers
    roles = {
        j: Role("events", assignment.arms[j], assignment.stems[j])
        if len(group) > 1
        else Role("events", None, headers[j])
        for group in groups
        for j in group
    }
    assignment.ask_whether_used(
        Message(
            t"The numbers in {assignment.quote_headers(roles)} differ between the arms of a "
            t"study, and could count events. Are they outcomes? To keep each study's mean as a "
            t"study column, give them the role “{KEEP.wording}”."
        ),
        "Read as events of further outcomes",
        roles,
    )


def _is_arm_level_count(assignment: RoleAssignment, index: int) -> bool:
    table = assignment.table
    if not table.is_numeric(index) or not is_possible_count(assignment, index):
        return False
    values, treatments = (
        table.get_numbers(index),
        table.get_texts(assignment.roles.index(TREATMENT)),
    )
    studies = get_study_keys(assignment)
    outcomes = [table.get_texts(j) for j in assignment.find("outcome")]
    if is_function_of(zip(studies, *outcomes, strict=True), values):
        return False
    # A time point or a subgroup has each of its values in several arms of a study.
    arms_by_value: dict[tuple[str, float | None], set[str]] = {}
    for study, value, treatment in zip(studies, values, treatments, strict=True):
        arms_by_value.setdefault((study, value), set()).add(treatment)
    if all(len(arms) > 1 for arms in arms_by_value.values()):
        return False
    # A code for the treatment, its class or a component has one value per treatment.
    arm_count = len(set(zip(studies, treatments, strict=True)))
    is_treatment_code = arm_count >= len(set(treatments)) + 2 and is_function_of(treatments, values)
    return not is_treatment_code and not is_arm_index(assignment, index)
