"""Outcomes that are named or numbered in the headers."""

from mmtc_widgets.network.assembly import is_control_name
from mmtc_widgets.readers.assignment import RoleAssignment
from mmtc_widgets.readers.headers import (
    is_covariate_header,
    is_measure_name,
    is_ratio_name,
    match_header,
    normalize_header,
    split_field,
)
from mmtc_widgets.readers.role_inference.column_values import (
    get_study_keys,
    has_mostly_single_row_studies,
    is_function_of,
    is_possible_count,
)
from mmtc_widgets.readers.roles import (
    CONTRAST_FIELDS,
    CONTROL_ARM,
    DENOMINATOR_FIELDS,
    ESTIMATE_FIELDS,
    KEEP,
    OUTCOME,
    OUTCOME_PAIR_SEPARATOR,
    PRECISION_FIELDS,
    RESULT_FIELDS,
    TREATMENT,
    TREATMENT_ARM,
    Role,
    RoleMap,
)

_PAIR_FIELDS = {
    **dict.fromkeys(("cor", "corr", "rho", "correlation", "r12", "cor12", "rho12"), "correlation"),
    **dict.fromkeys(("cov", "covariance", "cov12"), "covariance"),
}


def resolve_numbered_headers(assignment: RoleAssignment) -> None:
    """Decide whether the numbers in headers such as "r1" and "TE2" count arms or outcomes.

    Parameters
    ----------
    assignment : RoleAssignment
        Updated in place.
    """
    roles = assignment.roles
    numbered = [
        j for j in assignment.find_inferred(*RESULT_FIELDS) if isinstance(roles[j].arm, int)
    ]
    if assignment.treatment_arms:
        _resolve_numbered_contrasts(assignment, numbered)
    elif TREATMENT in roles:
        _resolve_numbers_beside_one_treatment(assignment, numbered)
    else:
        _resolve_numbers_without_treatments(assignment, numbered)


def assign_labelled_outcomes(assignment: RoleAssignment) -> None:
    """Assign headers that join a field and an outcome, such as "death_events" and "mean pain".

    Parameters
    ----------
    assignment : RoleAssignment
        Updated in place.
    """
    labelled = _parse_labelled_headers(assignment)
    fields_by_outcome: dict[str | None, set[str]] = {}
    for role in [*labelled.values(), *(role for role in assignment.roles if role.outcome)]:
        fields_by_outcome.setdefault(role.outcome, set()).add(role.field)
    labelled = {
        j: role
        for j, role in labelled.items()
        if _is_complete_outcome(fields_by_outcome[role.outcome])
        and not is_covariate_header(role.outcome or "")
    }
    unlabelled = [j for j in assignment.find(*ESTIMATE_FIELDS) if not assignment.roles[j].outcome]
    explicit_outcomes = {assignment.roles[j].outcome for j in assignment.explicit_indices}
    undecided = {j: role for j, role in labelled.items() if role.outcome not in explicit_outcomes}
    if not unlabelled:
        undecided = {}
    for j in labelled.keys() - undecided.keys():
        assignment.roles[j] = labelled[j]
    if undecided and assignment.fixed_indices.isdisjoint(unlabelled):
        assignment.ask_whether_used(
            f"Beside {assignment.quote_headers(unlabelled)}, further results seem to be in "
            f"{assignment.quote_headers(undecided)}. Are they outcomes?",
            "Read them as further outcomes",
            undecided,
        )


def assign_unlabelled_counts(assignment: RoleAssignment) -> None:
    """Read "resp1" and "resp2", beside "n1" and "n2", as the events of an outcome "resp".

    Parameters
    ----------
    assignment : RoleAssignment
        Updated in place, if it has no other estimates.
    """
    arms = assignment.list_arms("n")
    if len(arms) < 2 or assignment.find_inferred(*ESTIMATE_FIELDS):
        return
    if any(not assignment.roles[j].outcome for j in assignment.find(*ESTIMATE_FIELDS)):
        return
    if not assignment.treatment_arms and isinstance(arms[0], int):
        return  # Such columns could hold treatment codes.
    families = group_arm_columns(assignment, arms)
    indices = [
        j
        for family in families
        if is_count_family(assignment, family)
        if not split_field(assignment.stems[family[0]])
        for j in family
    ]
    for j in indices:
        assignment.roles[j] = Role("events", assignment.arms[j], assignment.stems[j])
    if indices:
        assignment.notices.append(f"Assumed: {assignment.quote_headers(indices)} count events.")


def group_arm_columns(assignment: RoleAssignment, arms: list[int | str | None]) -> list[list[int]]:
    """Group the unassigned columns that differ only in their arm, such as "age1" and "age2".

    Parameters
    ----------
    assignment : RoleAssignment
        The table and its roles so far.
    arms : list
        The arms of a row.

    Returns
    -------
    list of list of int
        The column indices of each group of two or more.
    """
    families: dict[str, list[int]] = {}
    for j in assignment.unassigned_indices:
        if assignment.arms[j] in arms:
            families.setdefault(assignment.stems[j], []).append(j)
    return [family for family in families.values() if len(family) > 1]


def is_count_family(assignment: RoleAssignment, family: list[int]) -> bool:
    """Return whether all the non-empty columns of a group, and at least one, could hold events.

    Parameters
    ----------
    assignment : RoleAssignment
        The table and its roles so far.
    family : list of int
        A group from `group_arm_columns`.
    """
    table = assignment.table
    filled = [j for j in family if any(value is not None for value in table.get_numbers(j))]
    return bool(filled) and all(is_possible_count(assignment, j) for j in filled)


def separate_counts_from_means(assignment: RoleAssignment) -> None:
    """Make two outcomes, named by their headers, of unlabelled events and unlabelled means.

    Parameters
    ----------
    assignment : RoleAssignment
        Updated in place.
    """
    roles = assignment.roles
    counts, means = (
        [j for j in assignment.find(field) if not roles[j].outcome] for field in ("events", "mean")
    )
    if not counts or not means or OUTCOME in roles:
        return
    if not assignment.find("sd", *PRECISION_FIELDS):
        for j in assignment.find_inferred("mean"):
            roles[j] = KEEP
        return
    count_name, mean_name = assignment.stems[counts[0]], assignment.stems[means[0]]
    for j in assignment.find("events", "non_events", "mean", "sd", *PRECISION_FIELDS):
        name = count_name if roles[j].field in ("events", "non_events") else mean_name
        roles[j] = roles[j]._replace(outcome=roles[j].outcome or name)
    assignment.notices.append(f"Assumed: “{count_name}” and “{mean_name}” are two outcomes.")


def assign_correlation_column(assignment: RoleAssignment) -> None:
    """Attach a column such as "rho" or "cov" to a row's two outcomes.

    Parameters
    ----------
    assignment : RoleAssignment
        Updated in place.
    """
    roles = assignment.roles
    outcomes = list(
        dict.fromkeys(roles[j].outcome or "" for j in assignment.find(*ESTIMATE_FIELDS))
    )
    if len(outcomes) != 2 or not all(outcomes) or not assignment.find(*CONTRAST_FIELDS):
        return
    for j in assignment.unassigned_indices:
        field = _PAIR_FIELDS.get(normalize_header(assignment.table.headers[j]))
        if field and assignment.table.is_numeric(j):
            roles[j] = Role(field)
    for j in assignment.find("correlation", "covariance"):
        if roles[j].arm is None and roles[j].outcome is None:
            roles[j] = roles[j]._replace(outcome=OUTCOME_PAIR_SEPARATOR.join(outcomes))


def check_repeated_results(assignment: RoleAssignment) -> None:
    """Ask if one of two labelled outcomes looks like a control group that the rows share.

    Parameters
    ----------
    assignment : RoleAssignment
        Receives the question.
    """
    roles = assignment.roles
    estimates = assignment.find_inferred("events", "mean")
    if TREATMENT not in roles or len(estimates) != 2 or assignment.estimate_arms:
        return
    labels = [roles[j].outcome for j in estimates]
    if not all(labels) or roles[estimates[0]].field != roles[estimates[1]].field:
        return
    studies, table = get_study_keys(assignment), assignment.table
    is_single_row = has_mostly_single_row_studies(assignment)
    controls = [
        label
        for j, label in zip(estimates, labels, strict=True)
        if is_control_name(label or "")
        or is_single_row
        or (any(table.get_numbers(j)) and is_function_of(studies, table.get_numbers(j)))
    ]
    if not controls:
        return
    labelled = {j: roles[j] for j in assignment.find(*RESULT_FIELDS) if roles[j].outcome}
    answers = {
        f"Two groups, and “{control}” is the control": {
            j: Role(role.field, CONTROL_ARM if role.outcome == control else TREATMENT_ARM)
            for j, role in labelled.items()
        }
        for control in controls
    }
    assignment.ask(
        f"Are {assignment.quote_headers(estimates)} two groups in each row, or two outcomes?",
        answers if is_single_row else answers | {"Two outcomes": labelled},
    )


def _name_outcomes_by_number(assignment: RoleAssignment, indices: list[int]) -> RoleMap:
    roles = assignment.roles
    return {j: Role(roles[j].field, None, f"outcome {roles[j].arm}") for j in indices}


def _apply_roles(assignment: RoleAssignment, roles: RoleMap) -> None:
    for j, role in roles.items():
        assignment.roles[j] = role


def _resolve_numbered_contrasts(assignment: RoleAssignment, numbered: list[int]) -> None:
    roles, arms = assignment.roles, assignment.treatment_arms
    # WinBUGS' contrast tables have y[,2] but no y[,1], and the baseline arm's variance in V[].
    if Role("mean", 2) in roles and Role("mean", 1) not in roles and 1 in arms:
        for j in assignment.find_inferred("mean"):
            is_y = normalize_header(assignment.stems[j]) == "y"
            roles[j] = roles[j]._replace(field="difference") if is_y else roles[j]
    contrasts = [j for j in numbered if roles[j].field in CONTRAST_FIELDS]
    if not contrasts:
        return
    # As arms, the contrasts are against a baseline arm, which has none of its own.
    baseline_values = {"difference": (None, 0), "ratio": (None, 1)}
    is_each_arm_filled = len(contrasts) >= len(arms) and all(
        any(
            value not in baseline_values[roles[j].field]
            for value in assignment.table.get_numbers(j)
        )
        for j in contrasts
    )
    is_netmeta = normalize_header(assignment.stems[contrasts[0]]) == "te"
    has_extra_number = any(roles[j].arm not in arms for j in contrasts)
    if len(arms) == 2 and (is_each_arm_filled or is_netmeta or has_extra_number):
        indices = [j for j in numbered if roles[j].field in (*CONTRAST_FIELDS, *PRECISION_FIELDS)]
        _apply_roles(assignment, _name_outcomes_by_number(assignment, indices))
        return
    for j in assignment.find_inferred("variance"):
        roles[j] = roles[j]._replace(arm=arms[0]) if roles[j].arm is None else roles[j]


def _resolve_numbers_beside_one_treatment(assignment: RoleAssignment, numbered: list[int]) -> None:
    roles = assignment.roles
    estimates = [j for j in numbered if roles[j].field in ESTIMATE_FIELDS]
    numbers = list(dict.fromkeys(roles[j].arm for j in estimates))
    as_outcomes = _name_outcomes_by_number(assignment, numbered)
    has_plain_estimate = len(estimates) < len(assignment.find(*ESTIMATE_FIELDS))
    if not estimates or has_plain_estimate:
        # The next step proposes them as further outcomes, if they are complete.
        _apply_roles(assignment, dict.fromkeys(numbered, KEEP))
    else:
        _apply_roles(assignment, as_outcomes)
    if len(numbers) < 2 or has_plain_estimate:
        return
    if sorted(numbers, key=str) == [0, 1]:
        for j in numbered:
            roles[j] = Role(roles[j].field, TREATMENT_ARM if assignment.arms[j] else CONTROL_ARM)
        roles[roles.index(TREATMENT)] = Role("treatment", TREATMENT_ARM)


def _resolve_numbers_without_treatments(assignment: RoleAssignment, numbered: list[int]) -> None:
    roles = assignment.roles
    if not numbered:
        return
    if any(roles[j].field in CONTRAST_FIELDS for j in numbered):
        indices = [j for j in numbered if roles[j].field not in DENOMINATOR_FIELDS]
        _apply_roles(assignment, _name_outcomes_by_number(assignment, indices))
    elif assignment.list_arms(*RESULT_FIELDS) == [0, 1]:
        for j in numbered:
            roles[j] = roles[j]._replace(arm=TREATMENT_ARM if roles[j].arm else CONTROL_ARM)
        assignment.notices.append("Assumed: the headers with 0 are the control group's.")
    elif means := [j for j in numbered if normalize_header(assignment.stems[j]) == "y"]:
        if assignment.list_arms("n", "exposure"):
            return
        as_outcomes = {
            j: role._replace(field="difference") if j in means else role
            for j, role in _name_outcomes_by_number(assignment, numbered).items()
        }
        assignment.ask(
            f"Do {assignment.quote_headers(means)} hold one effect for each outcome, or one mean "
            "for each arm?",
            {"Effects on outcomes": as_outcomes, "Means of arms": {j: roles[j] for j in numbered}},
        )


def _parse_labelled_headers(assignment: RoleAssignment) -> RoleMap:
    """Return the labelled role that each unassigned numeric column would have."""
    table = assignment.table
    arms = assignment.treatment_arms or ([] if TREATMENT in assignment.roles else [0, 1, 2])
    stems: dict[int, tuple[str, int | str | None]] = {}
    for j in assignment.unassigned_indices:
        if not table.is_text(j) or any(table.get_numbers(j)):
            arm = assignment.arms[j]
            has_arm = isinstance(arm, str) or arm in arms
            stems[j] = (assignment.stems[j], arm) if has_arm else (table.headers[j], None)
    labelled: RoleMap = {}
    spellings: dict[str, str] = {}
    for j, (stem, arm) in stems.items():
        if not (found := split_field(stem)) or not found[1]:
            continue
        field, label = found
        if is_measure_name(label) or (field in PRECISION_FIELDS and match_header(label)):
            # "Effect (HR)" and "mean_se" qualify a field, and name no outcome.
            is_ratio = field == "difference" and is_ratio_name(label)
            assignment.roles[j] = Role("ratio" if is_ratio else field, arm)
            continue
        if field == "n" and match_header(label) == Role("events"):  # "Responders (n)"
            assignment.roles[j] = Role("events", arm)
            continue
        label = f"outcome {label}" if label.isdecimal() else label
        labelled[j] = Role(field, arm, spellings.setdefault(normalize_header(label), label))
    # In "pain, pain_sd" and "death, death_n" the estimate's header is the bare label.
    given_roles = set(labelled.values())
    for j, (stem, arm) in stems.items():
        outcome = spellings.get(normalize_header(stem))
        if j in labelled or not outcome:
            continue
        if any(Role(field, arm, outcome) in given_roles for field in ESTIMATE_FIELDS):
            continue
        if Role("sd", arm, outcome) in given_roles:
            labelled[j] = Role("mean", arm, outcome)
        elif Role("n", arm, outcome) in given_roles and is_possible_count(assignment, j):
            labelled[j] = Role("events", arm, outcome)
    return labelled


def _is_complete_outcome(fields: set[str]) -> bool:
    has_precision = not fields.isdisjoint(("sd", *PRECISION_FIELDS))
    return "events" in fields or (has_precision and not fields.isdisjoint(ESTIMATE_FIELDS))
