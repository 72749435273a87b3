"""Roles that follow from conventional headers."""

import re
from collections import Counter
from collections.abc import Mapping

from mmtc_widgets.network.assembly import MeasureOption, is_control_name
from mmtc_widgets.readers.assignment import LayoutMatch, RoleAssignment
from mmtc_widgets.readers.headers import (
    GROUP_NAME_HEADERS,
    is_position_header,
    match_header,
    normalize_header,
    split_arm_number,
)
from mmtc_widgets.readers.role_inference.column_values import (
    has_mostly_single_row_studies,
    is_row_counter,
)
from mmtc_widgets.readers.roles import (
    CONTRAST_FIELDS,
    CONTROL_ARM,
    ESTIMATE_FIELDS,
    IGNORE,
    KEEP,
    PRECISION_FIELDS,
    RESULT_FIELDS,
    TREATMENT,
    TREATMENT_ARM,
    Role,
)
from mmtc_widgets.readers.sources.header_rows import UNNAMED_HEADER_PREFIX

_COMPARATOR_HEADERS = {
    *("comparator", "control", "comparison", "comp", "comparatorname", "controlname"),
    *("controltreatment", "controlgroup", "controlarm", "referencetreatment"),
    *("comparatortreatment", "comparatorgroup", "comparatorarm", "referencearm", "versus", "vs"),
}
_EFFECT_SE_HEADERS = ("gse", "seg", "dse", "sed")
_VERSUS = re.compile(r"\b(vs?|versus)\b", re.IGNORECASE)
# Headers of these fields are also common words, so a column of text does not take the role.
_NUMERIC_ONLY_FIELDS = ("exposure", "time", "lower", "upper", "ratio")


def assign_conventional_roles(
    match: LayoutMatch, explicit_roles: Mapping[str, Role]
) -> RoleAssignment:
    """Start an assignment from the explicit roles, the layout's roles and the headers.

    Parameters
    ----------
    match : LayoutMatch
        The table, with what its layout determines.
    explicit_roles : mapping of str to Role
        The roles from the `columns` option, by header.
    """
    table = match.table
    explicit = {j: explicit_roles[h] for j, h in enumerate(table.headers) if h in explicit_roles}
    claimed_roles = set(explicit.values()) - {KEEP}
    fixed = {j: IGNORE if role in claimed_roles else role for j, role in match.roles.items()}
    fixed |= explicit
    # A repeated header has its column number appended.
    headers = [header.partition(UNNAMED_HEADER_PREFIX)[0].strip() for header in table.headers]
    assignment = RoleAssignment(table, [], set(explicit), set(fixed), [], [])
    for j, header in enumerate(headers):
        stem, arm = match.arm_headers.get(j) or split_arm_number(header)
        role = match_header(stem if j in match.arm_headers else header) or KEEP
        if j in match.arm_headers:
            role = Role(role.field, arm) if role.field in ("treatment", *RESULT_FIELDS) else KEEP
        elif role != KEEP and role.arm is None:
            stem, arm = header, None
        assignment.roles.append(fixed.get(j, role))
        assignment.stems.append(stem)
        assignment.arms.append(arm)
    _number_repeated_arms(assignment, headers)
    _release_unsuitable_columns(assignment, headers)
    _assign_single_letters(assignment)
    return assignment


def assign_comparator(assignment: RoleAssignment) -> None:
    """Attach unnumbered treatment and comparator columns to the two arms of each row.

    Parameters
    ----------
    assignment : RoleAssignment
        Updated in place.
    """
    arms, treatment_arms = assignment.estimate_arms, assignment.treatment_arms
    if TREATMENT_ARM in arms and treatment_arms == [1, 2] and len(arms) == 2:
        _ask_which_treatment_is_control(assignment)
        return
    treatments = [j for j, role in enumerate(assignment.roles) if role == TREATMENT]
    comparator = next(
        (j for j in assignment.unassigned_indices if _is_comparator(assignment, j)), None
    )
    has_contrasts = any(assignment.roles[j].arm is None for j in assignment.find(*CONTRAST_FIELDS))
    if TREATMENT_ARM in arms and len(arms) == 2:
        first, second = arms
        doubtful = [
            j
            for j in assignment.find_inferred("treatment")
            if is_position_header(assignment.table.headers[j])
        ]
        if doubtful and doubtful == treatments and comparator is None:
            _ask_whether_treatment(assignment, doubtful[0], "Each row holds two groups")
            return
    elif treatment_arms or not treatments:
        return
    elif comparator is not None and arms == [0, 1]:
        first, second = 1, 0
    elif comparator is not None and (arms == [1, 2] or has_contrasts):
        first, second = 1, 2
        if arms == [1, 2] and comparator < treatments[0]:
            _ask_which_arm_is_control(assignment, treatments[0], comparator)
            return
        if not assignment.find("n") and _may_hold_sizes(assignment, [treatments[0], comparator]):
            _ask_whether_sizes(assignment, treatments[0], comparator)
            return
    elif has_contrasts and not arms and has_mostly_single_row_studies(assignment):
        _ask_whether_treatment(assignment, treatments[0], "Most studies have one row")
        return
    else:
        return
    for j in treatments:
        assignment.roles[j] = Role("treatment", first)
    if comparator is not None:
        assignment.roles[comparator] = Role("treatment", second)


def release_inapplicable_roles(assignment: RoleAssignment, measure: MeasureOption) -> None:
    """Keep as study columns those whose conventional role does not apply to this table.

    Parameters
    ----------
    assignment : RoleAssignment
        Updated in place.
    measure : str or mapping or None
        The `measure` option. "log_odds" makes exposure and time inapplicable.
    """
    roles = assignment.roles
    has_arms = bool(assignment.treatment_arms or assignment.estimate_arms)
    has_counts = bool(assignment.find("events")) and measure != "log_odds"
    has_estimates = bool(assignment.find(*ESTIMATE_FIELDS))
    for j in assignment.find_inferred("treatment", "n", "exposure", "time"):
        field, arm, _ = roles[j]
        if (field in ("exposure", "time") and has_estimates and not has_counts) or (
            arm is None and field == "treatment" and assignment.treatment_arms
        ):
            roles[j] = KEEP
        elif arm is None and field in ("n", "exposure") and has_arms:
            # This is the total of a row's arms.
            roles[j] = KEEP


def _number_repeated_arms(assignment: RoleAssignment, headers: list[str]) -> None:
    """Assign arm numbers in a row whose headers repeat, as in t, r, n, t, r, n."""
    header_counts = Counter(headers)
    arm_count = max(
        (header_counts[headers[j]] for j in assignment.find_inferred("treatment")), default=0
    )
    indices = [
        j
        for j in assignment.find_inferred("treatment", *RESULT_FIELDS)
        if header_counts[headers[j]] == arm_count > 1 and assignment.roles[j].arm is None
    ]
    occurrences: Counter[str] = Counter()
    for j in indices:
        occurrences[headers[j]] += 1
        assignment.arms[j] = occurrences[headers[j]]
        assignment.roles[j] = assignment.roles[j]._replace(arm=assignment.arms[j])


def _release_unsuitable_columns(assignment: RoleAssignment, headers: list[str]) -> None:
    """Withdraw conventional roles from row numbers, empty columns and text."""
    table, roles = assignment.table, assignment.roles
    has_estimates = any(not table.is_empty(j) for j in assignment.find(*ESTIMATE_FIELDS))
    unnamed = []
    for j, header in enumerate(headers):
        field = roles[j].field
        if j in assignment.fixed_indices:
            continue
        if header in ("", "X", "...1") and is_row_counter(table, j):
            roles[j] = IGNORE
        elif not header:
            unnamed.append(j)
        elif field in ("outcome", *RESULT_FIELDS) and table.is_empty(j):
            roles[j] = IGNORE if has_estimates or field == "outcome" else roles[j]
        elif normalize_header(header) in GROUP_NAME_HEADERS and not table.is_text(j):
            roles[j] = KEEP
        elif field in _NUMERIC_ONLY_FIELDS and not any(table.get_numbers(j)):
            roles[j] = KEEP if table.is_text(j) and field != "ratio" else roles[j]
    assignment.set_aside(unnamed, "for lack of a header")


def _assign_single_letters(assignment: RoleAssignment) -> None:
    """Interpret d, e, g, m, n, s, x and y by the columns beside them."""
    table, roles = assignment.table, assignment.roles
    letters = {
        j: letter
        for j in assignment.find_inferred("keep", "mean")
        if (letter := normalize_header(assignment.stems[j])) in tuple("degmsy")
        if table.is_numeric(j) or roles[j].field == "mean"
    }
    for j in assignment.unassigned_indices:
        if normalize_header(assignment.stems[j]) in _EFFECT_SE_HEADERS and table.is_numeric(j):
            roles[j] = Role("se", assignment.arms[j])
    # "x" counts events only where no other column holds the results.
    unknowns = [j for j in assignment.find_inferred("events") if assignment.stems[j] in ("x", "X")]
    if len(unknowns) < len(assignment.find(*ESTIMATE_FIELDS)):
        for j in unknowns:
            roles[j] = KEEP
    # Trial reports write n/N for the events among the participants.
    if {"n", "N"} <= set(assignment.stems) and not assignment.find(*ESTIMATE_FIELDS):
        for j in assignment.find_inferred("n"):
            roles[j] = roles[j]._replace(field="events") if assignment.stems[j] == "n" else roles[j]
    has_se = bool(assignment.find(*PRECISION_FIELDS))
    has_sd = bool(assignment.find("sd")) or {"m", "s"} <= set(letters.values())
    fields: dict[str, str] = {}
    if has_sd and not assignment.find("mean"):
        fields |= {"m": "mean"} if assignment.find("sd") else {"m": "mean", "s": "sd"}
    if assignment.find("events"):
        fields["e"] = "exposure"
    elif assignment.find("n", "exposure") and not has_se:
        fields |= dict.fromkeys("de" if has_sd else "dey", "events")
    elif has_se and not assignment.find(*ESTIMATE_FIELDS):
        fields |= dict.fromkeys("dg", "difference")
    for j, letter in letters.items():
        if letter in fields:
            roles[j] = Role(fields[letter], assignment.arms[j])
    if "g" in fields and "g" in letters.values():
        # Hedges' g. A plain "d" can also be a raw difference.
        assignment.measures[None] = "standardised"


def _is_comparator(assignment: RoleAssignment, index: int) -> bool:
    table = assignment.table
    header = normalize_header(table.headers[index])
    if header not in _COMPARATOR_HEADERS or table.is_empty(index):
        return False
    if any(map(_VERSUS.search, set(table.get_texts(index)))):
        return False
    # With one row per arm, such a column repeats the name of the study's baseline arm.
    names = table.get_texts(index)
    if any(
        name and name == treatment
        for j in assignment.find("treatment")
        for name, treatment in zip(names, table.get_texts(j), strict=True)
    ):
        return False
    # Numbers are treatment codes only if the treatment column also holds codes.
    return table.is_text(index) or (
        header != "comparison" and any(map(table.is_numeric, assignment.find("treatment")))
    )


def _ask_whether_treatment(assignment: RoleAssignment, index: int, premise: str) -> None:
    table, header = assignment.table, assignment.quote_headers([index])
    treatments = set(table.get_texts(index))
    comparators = [
        j
        for j in assignment.unassigned_indices
        if table.is_text(j)
        if any(name in treatments or is_control_name(name) for name in set(table.get_texts(j)))
    ]
    assignment.ask(
        f"{premise}, and no column was recognised as the comparator. Does {header} name the "
        "treatment that each row compares with a control?",
        {
            f"Each row is its {header} against its {assignment.quote_headers([j])}": {
                index: Role("treatment", TREATMENT_ARM),
                j: Role("treatment", CONTROL_ARM),
            }
            for j in comparators
        }
        | {
            f"Each row is its {header} against {CONTROL_ARM}": {
                index: Role("treatment", TREATMENT_ARM)
            },
            "Every row compares the same treatments": {index: KEEP},
        },
    )


def _ask_which_treatment_is_control(assignment: RoleAssignment) -> None:
    first, second = (assignment.roles.index(Role("treatment", arm)) for arm in (1, 2))
    treatment_role, control_role = (Role("treatment", arm) for arm in assignment.estimate_arms)
    assignment.ask(
        "The results are for an experimental group and a control group. Which of "
        f"{assignment.quote_headers([first, second])} names the control group?",
        {
            f"{assignment.quote_headers([control])} is the control": {
                other: treatment_role,
                control: control_role,
            }
            for other, control in ((first, second), (second, first))
        },
    )


def _ask_which_arm_is_control(assignment: RoleAssignment, treatment: int, comparator: int) -> None:
    """Ask where the order of the columns and the usual numbering of arms disagree."""
    header = assignment.quote_headers([comparator])
    assignment.ask(
        f"The results are numbered 1 and 2. Which number belongs to {header}?",
        {
            f"{header} is arm {control_arm}": {
                comparator: Role("treatment", control_arm),
                treatment: Role("treatment", treatment_arm),
            }
            for control_arm, treatment_arm in ((1, 2), (2, 1))
        },
    )


def _may_hold_sizes(assignment: RoleAssignment, indices: list[int]) -> bool:
    """Return whether columns hold numbers that do not start at 0 or 1, as treatment codes do."""
    table = assignment.table
    numbers = (number for j in indices for number in table.get_numbers(j) if number is not None)
    return all(map(table.is_numeric, indices)) and min(numbers) > 1


def _ask_whether_sizes(assignment: RoleAssignment, treatment: int, comparator: int) -> None:
    assignment.ask(
        f"{assignment.quote_headers([treatment, comparator])} hold numbers. Are they the groups' "
        "sizes, or codes for their treatments?",
        {
            "Sizes": {treatment: Role("n", TREATMENT_ARM), comparator: Role("n", CONTROL_ARM)},
            "Treatment codes": {treatment: Role("treatment", 1), comparator: Role("treatment", 2)},
        },
    )
