"""The steps that turn one table into entries."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from mmtc_widgets.network.assembly import Entry
from mmtc_widgets.network.errors import Answer, DataError, Problem, quote_names
from mmtc_widgets.network.measures import Measure
from mmtc_widgets.network.messages import Message, join_messages
from mmtc_widgets.readers.assignment import RoleAssignment
from mmtc_widgets.readers.cells import MISSING_MARKER, UNMEASURED_MARKER
from mmtc_widgets.readers.dispersion import check_dispersion_headers
from mmtc_widgets.readers.headers import match_header
from mmtc_widgets.readers.layouts import match_layout, read_entries
from mmtc_widgets.readers.measures import read_stated_measures
from mmtc_widgets.readers.options import ReadOptions
from mmtc_widgets.readers.role_inference import infer_roles
from mmtc_widgets.readers.role_inference.column_values import is_one_to_one
from mmtc_widgets.readers.role_table import RoleTable
from mmtc_widgets.readers.roles import ESTIMATE_FIELDS, IGNORE, KEEP, Role
from mmtc_widgets.readers.sources.body import SEPARATOR_NAMES
from mmtc_widgets.readers.study_columns import attach_study_columns
from mmtc_widgets.readers.study_names import (
    assign_study_names,
    check_repeated_arms,
    fill_continuation_rows,
    remove_summary_rows,
    report_separated_rows,
)
from mmtc_widgets.readers.table import Table
from mmtc_widgets.readers.value_checks import check_values

_NAME_FIELDS = ("study", "treatment", "outcome")
_MAX_LOGGED_HEADERS = 6


@dataclass
class TableResult:
    """What one table yields.

    Attributes
    ----------
    table : Table
    roles : list of Role
    entries : list of Entry
    measures : dict of str to Measure
        The measures that the table states, by outcome.
    questions : list of Problem
        Doubts that prevent the table from being read.
    problems : list of Problem
        Faults in the rows that were read.
    parse_log, notices : list of str
    """

    table: Table
    roles: list[Role] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    measures: dict[str, Measure] = field(default_factory=dict)
    questions: list[Problem] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)
    parse_log: list[str] = field(default_factory=list)
    notices: list[str] = field(default_factory=list)


def read_table(
    table: Table, explicit_roles: Mapping[str, Role], options: ReadOptions
) -> TableResult:
    """Infer a table's roles and read its entries.

    Parameters
    ----------
    table : Table
        The table.
    explicit_roles : mapping of str to Role
        The roles from the `columns` option, by header.
    options : ReadOptions
        The reader's options.
    """
    values_by_marker = {
        UNMEASURED_MARKER: options.get("unmeasured_values"),
        MISSING_MARKER: options.get("missing_values"),
    }
    if any(values_by_marker.values()):
        roles = (
            explicit_roles.get(header) or match_header(header) or KEEP for header in table.headers
        )
        names = [j for j, role in enumerate(roles) if role.field in _NAME_FIELDS]
        for marker, values in values_by_marker.items():
            table.mark_missing(values or (), names, marker)
    assignment = infer_roles(match_layout(table, explicit_roles), explicit_roles, options)
    _prefer_column_with_reference(assignment, options.get("reference"))
    result = TableResult(assignment.table, assignment.roles, problems=list(table.problems))
    result.parse_log += assignment.table.parse_log
    if len(table.headers) == 1 and table.separator:
        result.questions.append(_build_separator_question())
    elif not assignment.table.rows:
        message = "The table has a header but no rows. Add one row for each arm of a study."
        result.questions += table.problems or [Problem(message)]
    else:
        try:
            _read_rows(assignment, options, result)
        except DataError as error:
            assignment.questions += error.problems
        result.questions += assignment.questions
    result.notices += [*table.notices, *assignment.notices]
    return result


def _read_rows(assignment: RoleAssignment, options: ReadOptions, result: TableResult) -> None:
    remove_summary_rows(assignment)
    fill_continuation_rows(assignment)
    check_values(assignment, options)
    check_dispersion_headers(assignment)
    if assignment.questions:
        return
    selection, sheet = options.get("sheet"), assignment.table.sheet
    is_sheet_an_outcome = bool(sheet and selection) and not isinstance(selection, str)
    table = RoleTable(
        assignment,
        options.get("decimal"),
        default_outcome=sheet if is_sheet_an_outcome else None,
        location_prefix=f"sheet “{sheet}”, " * (is_sheet_an_outcome and len(selection or ()) > 1),
    )
    assign_study_names(table)
    if assignment.questions:
        return
    entries = read_entries(table)
    check_repeated_arms(table, entries, bool(options.get("merge_arms")))
    report_separated_rows(table)
    result.measures = read_stated_measures(table)
    _account_for_unread_columns(table)
    result.entries = attach_study_columns(table, entries)
    result.problems += table.problems
    result.parse_log += [*table.parse_log, *_describe_columns(assignment)]


def _build_separator_question() -> Problem:
    return Problem(
        "The table has a single column. Say what separates its cells.",
        option="separator",
        answers=tuple(
            Answer(name.capitalize(), {"separator": separator})
            for separator, name in SEPARATOR_NAMES.items()
        ),
    )


def _prefer_column_with_reference(assignment: RoleAssignment, reference: str | None) -> None:
    """Where treatments have both names and codes, use those that include the reference."""
    table, roles = assignment.table, assignment.roles
    used = assignment.find_inferred("treatment")
    if reference is None or any(str(reference) in table.get_texts(j) for j in used):
        return
    replacements = {
        index: j
        for index in used
        for j in assignment.find_inferred("ignore")
        if match_header(table.headers[j]) == roles[index]
        and is_one_to_one(table.get_texts(index), table.get_texts(j))
    }
    if len(replacements) == len(used) and any(
        str(reference) in table.get_texts(j) for j in replacements.values()
    ):
        for index, j in replacements.items():
            roles[index], roles[j] = IGNORE, roles[index]


def _account_for_unread_columns(table: RoleTable) -> None:
    """Set aside the columns whose role the layout had no use for, or ask if they are essential."""
    assignment = table.assignment
    unread = [
        j
        for j, role in enumerate(table.roles)
        if role not in (KEEP, IGNORE) and j not in table.used_indices
    ]
    if essential := [j for j in unread if table.roles[j].field in ("treatment", *ESTIMATE_FIELDS)]:
        if len(essential) == 1 and _is_possible_contrast(assignment, essential[0]):
            _ask_for_contrast_direction(assignment, essential[0])
            return
        assignment.ask(
            f"Each row holds several arms, but no arm is given for "
            f"{assignment.quote_headers(essential)}. Give each such column its arm, or do not "
            "use it.",
            {"Do not use them": dict.fromkeys(essential, IGNORE)},
        )
    else:
        assignment.set_aside(unread, "which the results do not need")


def _is_possible_contrast(assignment: RoleAssignment, index: int) -> bool:
    """Return whether a column, such as "y", is the only estimate in a row of two treatments."""
    return (
        assignment.find(*ESTIMATE_FIELDS) == [index]
        and assignment.roles[index].field == "mean"
        and len(assignment.treatment_arms) == 2
    )


def _ask_for_contrast_direction(assignment: RoleAssignment, index: int) -> None:
    roles, (first_arm, second_arm) = assignment.roles, assignment.treatment_arms
    first, second = (
        assignment.quote_headers([roles.index(Role("treatment", arm))])
        for arm in (first_arm, second_arm)
    )
    if (first_arm, second_arm) == (0, 1):  # Arm 0 is the comparator.
        first, second = second, first
    opposite_arms = {first_arm: second_arm, second_arm: first_arm}
    contrast = {index: roles[index]._replace(field="difference")}
    swapped = {
        j: role._replace(arm=opposite_arms[role.arm])
        for j, role in enumerate(roles)
        if role.arm in opposite_arms
    }
    assignment.ask(
        f"{assignment.quote_headers([index])} seems to compare the two treatments in each row. "
        "Programs differ in its direction. Which is it?",
        {f"{first} minus {second}": contrast, f"{second} minus {first}": contrast | swapped},
    )


def _describe_columns(assignment: RoleAssignment) -> Iterator[str]:
    headers_by_field: dict[str, list[str]] = {}
    for header, role in zip(assignment.table.headers, assignment.roles, strict=True):
        headers_by_field.setdefault(role.field, []).append(header)
    kept, ignored = headers_by_field.pop("keep", []), headers_by_field.pop("ignore", [])
    used = (
        Message(t"{Role(field).wording} from {quote_names(headers, _MAX_LOGGED_HEADERS)}")
        for field, headers in headers_by_field.items()
    )
    yield Message(t"Columns: {join_messages('; ', used)}.")
    if kept:
        yield f"Kept as study columns: {quote_names(kept)}."
    if ignored:
        yield f"Not used: {quote_names(ignored)}."
