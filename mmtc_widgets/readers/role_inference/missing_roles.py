"""Questions about roles that a table needs and no column has, with the likely columns."""

from mmtc_widgets.network.assembly import is_control_name
from mmtc_widgets.network.errors import quote_names
from mmtc_widgets.network.messages import Message
from mmtc_widgets.readers.assignment import RoleAssignment
from mmtc_widgets.readers.headers import (
    is_covariate_header,
    is_non_count_header,
    is_year_header,
    normalize_header,
    split_field,
)
from mmtc_widgets.readers.questions import build_column_question
from mmtc_widgets.readers.role_inference.column_values import (
    get_study_keys,
    has_mostly_single_row_studies,
    is_function_of,
    is_possible_count,
)
from mmtc_widgets.readers.role_inference.outcome_columns import group_arm_columns
from mmtc_widgets.readers.roles import (
    CONTRAST_FIELDS,
    CONTROL_ARM,
    DENOMINATOR_FIELDS,
    ESTIMATE_FIELDS,
    KEEP,
    OUTCOME,
    RESULT_FIELDS,
    STUDY,
    TREATMENT,
    TREATMENT_ARM,
    Role,
    RoleMap,
)

_MAX_SUGGESTIONS = 4
_MAX_LISTED_HEADERS = 30
_HEADER_PLACEHOLDER = "<header>"


def check_required_roles(assignment: RoleAssignment) -> None:
    """Ask for each role that the table needs and lacks.

    Parameters
    ----------
    assignment : RoleAssignment
        Receives the questions.
    """
    roles = assignment.roles
    has_contrasts = bool(assignment.find(*CONTRAST_FIELDS))
    has_arms = bool(assignment.list_arms("treatment", *RESULT_FIELDS))
    is_long = not assignment.estimate_arms and not assignment.treatment_arms
    is_long &= TREATMENT in roles or not (has_contrasts or has_arms)
    if STUDY not in roles:
        _check_study_column(assignment, is_long)
    if is_long and TREATMENT not in roles:
        _ask_for_treatment(assignment)
    elif not is_long:
        _check_treatment_columns(assignment)
    if not assignment.find(*ESTIMATE_FIELDS):
        _ask_for_estimates(assignment)
    for j in assignment.find(*ESTIMATE_FIELDS):
        _check_companion_columns(assignment, j)


def _ask_for_role(
    assignment: RoleAssignment, role: Role, description: str, candidates: list[int]
) -> None:
    answers = {
        f"{assignment.quote_headers([j])} is {description}": {j: role}
        for j in candidates[:_MAX_SUGGESTIONS]
    }
    _ask_with_answers(assignment, role, description, answers)


def _ask_with_answers(
    assignment: RoleAssignment,
    role: Role,
    description: str,
    answers: dict[str, RoleMap],
    advice: str = "",
) -> None:
    headers = assignment.table.headers
    unused = [headers[j] for j in assignment.find("keep")]
    if unused:
        listing = f"The columns with no role are {quote_names(unused, _MAX_LISTED_HEADERS)}."
    else:
        listing = f"The headers are {quote_names(headers, _MAX_LISTED_HEADERS)}."
    remedy = f"Say which it is, or add one. {advice}".rstrip()
    message = Message(t"No column was recognised as {description}. {listing} {remedy}")
    if answers:
        assignment.ask(message, answers)
    else:
        template = {"": {_HEADER_PLACEHOLDER: role}}
        assignment.questions.append(build_column_question(message, template))


def _ask_for_treatment(assignment: RoleAssignment) -> None:
    roles = assignment.roles
    answers: dict[str, RoleMap] = {}
    labels = dict.fromkeys(roles[j].outcome for j in assignment.find("events", "mean"))
    if len(labels) > 1 and all(labels) and has_mostly_single_row_studies(assignment):
        answers[f"{quote_names(labels)} are the treatments"] = {
            j: Role(role.field, role.outcome) for j, role in enumerate(roles) if role.outcome
        }
    for j in _find_name_columns(assignment)[:_MAX_SUGGESTIONS]:
        answers[f"{assignment.quote_headers([j])} is the treatment"] = {j: TREATMENT}
    _ask_with_answers(assignment, TREATMENT, "the treatment", answers)


def _find_name_columns(assignment: RoleAssignment) -> list[int]:
    """Return the unassigned columns of text, first those that vary within studies."""
    table, studies = assignment.table, get_study_keys(assignment)
    texts = [j for j in assignment.unassigned_indices if table.is_text(j)]
    return sorted(texts, key=lambda j: is_function_of(studies, table.get_texts(j)))


def _check_study_column(assignment: RoleAssignment, is_long: bool) -> None:
    table = assignment.table
    row_count = len(table.rows)
    candidates = []
    for j in assignment.unassigned_indices:
        header, texts = table.headers[j], table.get_texts(j)
        run_count = sum(a != b for a, b in zip(texts, [None, *texts], strict=False))
        distinct_count = len(set(texts))
        if is_year_header(header) or is_covariate_header(header) or "" in texts[:1]:
            continue
        # A study's name repeats, usually on adjacent rows, and takes many values.
        is_whole = all(number is None or number.is_integer() for number in table.get_numbers(j))
        is_grouped = table.is_text(j) or (is_whole and run_count == distinct_count)
        if (
            is_grouped
            and 1 < distinct_count < row_count
            and (is_long or 3 * distinct_count > row_count)
        ):
            candidates.append((run_count > distinct_count, j))
    indices = [j for _, j in sorted(candidates)]
    if is_long or OUTCOME in assignment.roles:
        _ask_for_role(assignment, STUDY, "the study", indices or _find_name_columns(assignment))
    elif indices:
        answers = {f"{assignment.quote_headers([j])} is the study": {j: STUDY} for j in indices}
        assignment.ask(
            "No column was recognised as the study, but rows that have the same "
            f"{assignment.quote_headers(indices)} may belong to one study. Say which column "
            "names it.",
            answers | {"Each row is a separate study": dict.fromkeys(indices, KEEP)},
        )


def _check_treatment_columns(assignment: RoleAssignment) -> None:
    """Ask before naming arms by default, if an unassigned column could name them."""
    table = assignment.table
    treatment_arms, estimate_arms = assignment.treatment_arms, assignment.estimate_arms
    if treatment_arms:
        required = estimate_arms if isinstance(treatment_arms[0], int) else []
        if isinstance(treatment_arms[0], int) and len(treatment_arms) == 1:
            required = [*required, 2 if treatment_arms == [1] else 1]
        for arm in dict.fromkeys(arm for arm in required if arm not in treatment_arms):
            description = f"the treatment of arm {arm}"
            _ask_for_role(
                assignment, Role("treatment", arm), description, _find_name_columns(assignment)
            )
        if len(treatment_arms) > 2 and assignment.find(*ESTIMATE_FIELDS) and not estimate_arms:
            role = Role(assignment.roles[assignment.find(*ESTIMATE_FIELDS)[0]].field, 2)
            _ask_with_answers(assignment, role, "the results of each numbered arm", {})
        return
    arms = estimate_arms or assignment.list_arms(*DENOMINATOR_FIELDS) or [1, 2]
    texts = _find_name_columns(assignment)
    families = [
        family
        for family in group_arm_columns(assignment, arms)
        if not is_covariate_header(assignment.stems[family[0]])
        if table.is_text(family[0]) or isinstance(arms[0], int)
    ]
    stems = {normalize_header(assignment.stems[j]) for j in assignment.find(*CONTRAST_FIELDS)}
    if isinstance(arms[0], str) or stems == {"yi"}:
        # These headers already mean a treatment against its control.
        texts = [j for j in texts if any(map(is_control_name, set(table.get_texts(j))))]
    if not texts and not families:
        return
    answers: dict[str, RoleMap] = {
        f"{assignment.quote_headers(family)} are the treatments": {
            j: Role("treatment", assignment.arms[j]) for j in family
        }
        for family in families
    }
    if not families and len(texts) == 2 and len(arms) == 2:
        answers[f"{assignment.quote_headers(texts)} are the treatments, in that order"] = {
            j: Role("treatment", arm) for j, arm in zip(sorted(texts), arms, strict=True)
        }
    elif not families and not estimate_arms:
        for j in texts[:_MAX_SUGGESTIONS]:
            label = f"{assignment.quote_headers([j])} is compared with {CONTROL_ARM}"
            answers[label] = {j: Role("treatment", TREATMENT_ARM)}
    doubtful = [*texts, *(j for family in families for j in family)]
    answers["Every row compares the same treatments"] = dict.fromkeys(doubtful, KEEP)
    _ask_with_answers(assignment, Role("treatment", arms[0]), "the treatment", answers)


def _ask_for_estimates(assignment: RoleAssignment) -> None:
    table, roles = assignment.table, assignment.roles
    numeric = [j for j in assignment.unassigned_indices if table.is_numeric(j)]
    description = "the results (events, mean, difference or ratio)"
    answers: dict[str, RoleMap] = {}
    advice = ""
    arms = assignment.list_arms("treatment", *RESULT_FIELDS)
    if assignment.find("sd") or (assignment.find("se", "variance") and TREATMENT in roles):
        field = "mean"
    elif assignment.find("se", "variance", "lower") or (arms and not assignment.find("n")):
        field = "difference"
    else:
        field = "events"
        if summaries := [j for j in numeric if is_non_count_header(table.headers[j])]:
            advice = (
                "Percentages, rates and medians cannot be analysed: convert "
                f"{assignment.quote_headers(summaries)} to numbers of events, or to means and SDs."
            )
        numeric = [j for j in numeric if is_possible_count(assignment, j)]
    if arms and field != "difference":
        groups = [g for g in group_arm_columns(assignment, arms) if g[0] in numeric]
    else:
        groups = [[j] for j in numeric]
    for group in groups[:_MAX_SUGGESTIONS]:
        answers[f"{assignment.quote_headers(group)}: {field}"] = {
            j: Role(field, assignment.arms[j] if len(group) > 1 else None) for j in group
        }
    if field == "events" and len(groups) > 1 and not arms and assignment.find("n"):
        answers["Each of them is an outcome's events"] = {
            j: Role("events", None, table.headers[j]) for j in numeric
        }
    # Means that are labelled like a covariate are offered last.
    labelled = {j: split_field(table.headers[j]) for j in assignment.unassigned_indices}
    means = {j: Role(f[0], None, f[1]) for j, f in labelled.items() if f and f[0] in ("mean", "sd")}
    if {role.field for role in means.values()} == {"mean", "sd"} and not arms:
        answers[f"{assignment.quote_headers(means)} are the outcome"] = means
    _ask_with_answers(assignment, Role(field), description, answers, advice)


def _check_companion_columns(assignment: RoleAssignment, index: int) -> None:
    """Ask for the size or the precision that a column of estimates needs."""
    table, role = assignment.table, assignment.roles[index]

    def has_field(*fields: str) -> bool:
        return any(
            role._replace(field=field) in assignment.roles
            or (field in DENOMINATOR_FIELDS and Role(field, role.arm) in assignment.roles)
            for field in fields
        )

    has_se = has_field("se", "variance", "se_difference") or (
        has_field("lower") and has_field("upper")
    )
    if role.field == "events":
        missing = None if has_field("n", "non_events", "exposure") else "n"
    elif has_se or (role.field == "mean" and has_field("sd") and has_field("n")):
        missing = None
    elif role.field == "mean":
        missing = "n" if has_field("sd") else "sd"
    elif has_field("lower", "upper") or role.field == "ratio":
        missing = "upper" if has_field("lower") else "lower"
    else:
        missing = "se"
    # Effects that stand beside arm data are read only in rows that have no such data.
    is_secondary = role.field in CONTRAST_FIELDS and assignment.find("events", "mean")
    if missing is None or is_secondary or _is_baseline_column(assignment, index):
        return
    candidates = [
        j
        for j in assignment.unassigned_indices
        if table.is_numeric(j) and not is_year_header(table.headers[j])
        if role.arm is None or assignment.arms[j] in (role.arm, None)
    ]
    candidates.sort(key=lambda j: is_covariate_header(table.headers[j]))
    needed = role._replace(field=missing)
    answers: dict[str, RoleMap] = {
        Message(t"{assignment.quote_headers([j])} is {needed.wording}"): {j: needed}
        for j in candidates[:_MAX_SUGGESTIONS]
    }
    if role.field == "events" and len(candidates) == 1:
        label = f"{assignment.quote_headers(candidates)} counts those without the event"
        answers[label] = {candidates[0]: role._replace(field="non_events")}
    description = Message(t"“{needed.wording}”, which {assignment.quote_headers([index])} needs")
    _ask_with_answers(assignment, needed, description, answers)


def _is_baseline_column(assignment: RoleAssignment, index: int) -> bool:
    """Return whether a column holds only the null contrast of a baseline arm."""
    null_value = {"difference": 0, "ratio": 1}.get(assignment.roles[index].field)
    values = assignment.table.get_numbers(index)
    is_contrast_of_arm = null_value is not None and assignment.roles[index].arm is not None
    return is_contrast_of_arm and all(value in (None, null_value) for value in values)
