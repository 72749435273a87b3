"""Choice among several columns that could have the same role."""

from mmtc_widgets.network.messages import Message, Wording
from mmtc_widgets.readers.assignment import RoleAssignment
from mmtc_widgets.readers.headers import (
    get_header_rank,
    is_position_header,
    normalize_header,
    split_words,
)
from mmtc_widgets.readers.role_inference.column_values import (
    get_study_keys,
    is_arm_index,
    is_function_of,
    is_one_to_one,
)
from mmtc_widgets.readers.roles import (
    FIELD_LABELS,
    IGNORE,
    KEEP,
    RESULT_FIELDS,
    STUDY,
    TREATMENT,
    Role,
)

_POSITION_WORDS = {
    *("control", "comparator", "comparison", "reference", "ctrl", "c", "arm", "group"),
    *("intervention", "experimental", "treatment", "treated", "active", "exp", "int", "i", "e"),
}


def resolve_duplicate_roles(assignment: RoleAssignment) -> None:
    """Leave one column for each role, and ask if the candidates differ in their values.

    Parameters
    ----------
    assignment : RoleAssignment
        Updated in place.
    """
    roles, headers = assignment.roles, assignment.table.headers
    indices_by_role: dict[Role, list[int]] = {}
    for j in sorted(range(len(roles)), key=lambda j: get_header_rank(assignment.stems[j])):
        if roles[j] not in (KEEP, IGNORE):
            indices_by_role.setdefault(roles[j], []).append(j)
    # Studies come first, because the tests on treatments group the rows by study.
    for role, indices in sorted(indices_by_role.items(), key=lambda item: item[0] != STUDY):
        fixed = [j for j in indices if j in assignment.fixed_indices]
        if len(indices) == 1:
            continue
        if len(fixed) > 1 and role not in (STUDY, TREATMENT):
            _ask_which_column(assignment, role, fixed)
        elif fixed or role == STUDY:
            # Other identifiers stay, and are later checked for two values within a study.
            for j in set(indices) - set(fixed or indices[:1]):
                roles[j] = IGNORE if role.field == "treatment" else KEEP
        elif role.field in RESULT_FIELDS:
            _resolve_result_columns(assignment, role, indices)
        else:
            # The longer header of "treat1" and "treat1.long" has the names, not the codes.
            indices.sort(key=lambda j: not normalize_header(headers[j]).endswith("long"))
            _resolve_name_columns(assignment, role, indices)


def check_treatment_column(assignment: RoleAssignment) -> None:
    """Ask if the treatment column seems to hold arm positions, such as 1, 2 or "Control".

    Parameters
    ----------
    assignment : RoleAssignment
        Receives the question.
    """
    if TREATMENT not in assignment.roles:
        return
    table, index = assignment.table, assignment.roles.index(TREATMENT)
    if index in assignment.fixed_indices or not _holds_arm_positions(assignment, index):
        return
    studies, positions = get_study_keys(assignment), table.get_texts(index)
    others = [
        j
        for j in assignment.unassigned_indices
        if table.is_text(j) and not is_function_of(studies, table.get_texts(j))
        if not is_one_to_one(positions, table.get_texts(j))
    ]
    if others or (is_position_header(table.headers[index]) and table.is_numeric(index)):
        header = assignment.quote_headers([index])
        answers = {
            f"{assignment.quote_headers([j])} is the treatment": {j: TREATMENT}
            for j in [*others, index]
        }
        candidates = f", perhaps {assignment.quote_headers(others)}" if others else ""
        assignment.ask(
            f"{header} seems to give each arm's position in its study, not its treatment. Say "
            f"which column names the treatments{candidates}.",
            answers,
        )


def _holds_arm_positions(assignment: RoleAssignment, index: int) -> bool:
    table = assignment.table
    if table.is_numeric(index):
        return is_arm_index(assignment, index)
    return all(
        word.text in _POSITION_WORDS or word.text.isdecimal()
        for text in set(table.get_texts(index))
        for word in split_words(text)
    )


def _resolve_result_columns(assignment: RoleAssignment, role: Role, indices: list[int]) -> None:
    first, *others = indices
    table = assignment.table
    if all(table.get_numbers(j) == table.get_numbers(first) for j in others):
        assignment.set_aside(others, f"which repeats {assignment.quote_headers([first])}")
    else:
        _ask_which_column(assignment, role, indices)


def _resolve_name_columns(assignment: RoleAssignment, role: Role, indices: list[int]) -> None:
    table = assignment.table
    candidates = [j for j in indices if not table.is_empty(j)] or indices[:1]
    if role == TREATMENT:
        positions = [
            j
            for j in candidates
            if is_position_header(table.headers[j]) and _holds_arm_positions(assignment, j)
        ]
        # A column that is constant within studies, such as the drug under test, is no arm's.
        studies = get_study_keys(assignment)
        constants = [j for j in candidates if is_function_of(studies, table.get_texts(j))]
        candidates = [j for j in candidates if j not in positions + constants] or candidates
        for j in set(constants) - set(candidates):
            assignment.roles[j] = KEEP
    first, *others = candidates
    if not all(is_one_to_one(table.get_texts(first), table.get_texts(j)) for j in others):
        _ask_which_column(assignment, role, candidates)
        return
    for j in indices:
        if j != first and assignment.roles[j] == role:
            assignment.roles[j] = IGNORE


def _ask_which_column(assignment: RoleAssignment, role: Role, indices: list[int]) -> None:
    indices = sorted(indices)
    meaning = Wording(f" ({FIELD_LABELS[role.field].lower()})", "")
    assignment.ask(
        Message(
            t"The columns {assignment.quote_headers(indices)} could each be “{role.wording}”"
            t"{meaning}, and their values differ. Choose one."
        ),
        {
            f"Use {assignment.quote_headers([chosen])}": {chosen: role}
            | {j: IGNORE for j in indices if j != chosen}
            for chosen in indices
        },
    )
