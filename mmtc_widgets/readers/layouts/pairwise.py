"""One row per comparison: the first treatment minus the second, as in netmeta and metafor."""

from collections.abc import Iterator, Sequence

from mmtc_widgets.network.assembly import Entry
from mmtc_widgets.network.errors import Problem, get_error_message, quote_names
from mmtc_widgets.network.study import Result
from mmtc_widgets.network.validation import UNREADABLE, find_result_errors
from mmtc_widgets.readers.estimates import read_contrasts
from mmtc_widgets.readers.layouts.arm_results import (
    find_unmeasured_rows,
    list_outcome_labels,
    read_denominators,
    read_imagined_flags,
)
from mmtc_widgets.readers.layouts.covariances import read_correlations
from mmtc_widgets.readers.multi_arm import Comparison, combine_comparisons
from mmtc_widgets.readers.role_table import RoleTable
from mmtc_widgets.readers.roles import (
    CONTRAST_FIELDS,
    CONTROL_ARM,
    PRECISION_FIELDS,
    TREATMENT_ARM,
    Arm,
    Role,
)


def read_entries(table: RoleTable, rows: Sequence[int]) -> list[Entry]:
    """Read each study's comparisons as contrasts with one baseline arm.

    Parameters
    ----------
    table : RoleTable
        The table and its roles.
    rows : sequence of int
        The indices of the rows to read.
    """
    arms = _choose_arms(table)
    first, second = (table.get_treatments(arm) for arm in arms)
    groups: dict[tuple[str, str], list[Comparison]] = {}
    sizes: dict[tuple[str, str, str], float | None] = {}
    errors_by_label = {}
    unmeasured: set[tuple[str, str]] = set()
    for label in list_outcome_labels(table, [None]):
        differences, errors = read_contrasts(table, None, label)
        errors_by_label[label], outcomes = errors, table.get_outcomes(label)
        _check_empty_effects(table, label, rows)
        unmeasured |= {
            (table.studies[row], outcomes[row]) for row in find_unmeasured_rows(table, None, label)
        }
        size_columns = [read_denominators(table, "n", arm, label) for arm in arms]
        for row in rows:
            key = table.studies[row], outcomes[row]
            comparison = Comparison(row, first[row], second[row], differences[row], errors[row])
            groups.setdefault(key, []).append(comparison)
            for treatment, column in zip((first[row], second[row]), size_columns, strict=True):
                sizes[*key, treatment] = sizes.get((*key, treatment)) or column[row]
    correlations = read_correlations(table, errors_by_label)
    is_imagined = read_imagined_flags(table)
    entries: list[Entry] = []
    adjusted_studies: dict[str, None] = {}
    for (study, outcome), comparisons in groups.items():
        results, is_adjusted = _convert_comparisons(table, outcome, comparisons)
        if is_adjusted:
            adjusted_studies[study] = None
        # Sizes are needed only for the variance of a baseline that several contrasts share.
        needs_sizes = sum(r.difference is not None for _, r in results) > 1 and not results[0][1].se
        entries += [
            Entry(
                table.locations[row],
                study,
                result._replace(n=sizes[study, outcome, result.treatment])
                if needs_sizes
                else result,
                is_unreported=True,
                correlations=correlations.get(study, ()),
                imagined=is_imagined[row],
                is_unmeasured=(study, outcome) in unmeasured,
                n=sizes[study, outcome, result.treatment],
            )
            for row, result in results
        ]
    if adjusted_studies:
        table.notices.append(
            f"Adjusted: the contrasts or standard errors of {quote_names(adjusted_studies)} do not "
            "quite add up, and were reconciled by least squares."
        )
    return entries


def _check_empty_effects(table: RoleTable, label: str | None, rows: Sequence[int]) -> None:
    """Report each effect that is left empty although its precision is given."""
    roles = [Role(field, None, label) for field in CONTRAST_FIELDS]
    if (role := next((role for role in roles if role in table), None)) is None:
        return
    precisions = [table.assignment.get_numbers(role._replace(field=f)) for f in PRECISION_FIELDS]
    for row in () if table.table.is_frame else rows:
        if table.get_cell(role, row) == "" and any(column[row] for column in precisions):
            table.add_problem(
                row,
                f"The column “{table.get_header(role)}” is empty, but its precision is given. Fill "
                "it in, or write NR if the study did not report it.",
            )


def _choose_arms(table: RoleTable) -> list[Arm]:
    arms: list[Arm] = table.assignment.list_arms("treatment", "events", "mean")
    if len(arms) < 2:
        named = [a for a in table.assignment.list_arms("treatment", "n") if isinstance(a, str)]
        arms = [TREATMENT_ARM, next((arm for arm in named if arm != TREATMENT_ARM), CONTROL_ARM)]
    elif arms == [0, 1]:
        arms = [1, 0]
    roles = [Role("treatment", arm) for arm in arms]
    first, second = (table.get_header(r) if r in table else r.arm for r in roles)
    sentence = f"each effect is “{first}” against “{second}”."
    if all(role in table for role in roles):
        table.parse_log.append(f"Each difference is “{first}” minus “{second}”.")
    else:
        table.notices.append(f"Assumed: {sentence}")
    return arms


def _convert_comparisons(
    table: RoleTable, outcome: str, comparisons: Sequence[Comparison]
) -> tuple[list[tuple[int, Result]], bool]:
    """Return each arm's result with its first row; an arm with no contrast has an empty one."""
    study = table.studies[comparisons[0].row]
    first_rows: dict[str, int] = {}
    for comparison in comparisons:
        first_rows.setdefault(comparison.second, comparison.row)
        first_rows.setdefault(comparison.first, comparison.row)
    given = [comparison for comparison in comparisons if comparison.difference is not None]
    problems = [
        Problem(message, f"{table.locations[row]} (study “{study}”)", study=study)
        for row, message in _find_comparison_errors(table, comparisons)
    ]
    found: list[Result] = []
    is_adjusted = False
    if given and not problems and not any(UNREADABLE in comparison for comparison in given):
        try:
            found, is_adjusted = combine_comparisons(outcome, given)
        except ValueError as error:
            prefix = table.locations[given[0].row].rpartition("row ")[0]
            numbers = ", ".join(str(table.table.rows[c.row][0]) for c in given)
            location = f"{prefix}rows {numbers} (study “{study}”)"
            problems.append(Problem(get_error_message(error), location, study=study))
    table.problems += problems
    results = {result.treatment: result for result in found}
    results |= {name: Result(name, outcome) for name in first_rows if name not in results}
    return [(first_rows[name], result) for name, result in results.items()], is_adjusted


def _find_comparison_errors(
    table: RoleTable, comparisons: Sequence[Comparison]
) -> Iterator[tuple[int, str]]:
    first_rows: dict[frozenset[str], int] = {}
    for row, first, second, difference, se in comparisons:
        if first == second:
            yield row, f"It compares “{first}” with itself. Give each arm its own name."
        elif difference is None:
            continue
        elif (earlier := first_rows.setdefault(frozenset((first, second)), row)) != row:
            yield (
                row,
                f"This repeats {table.locations[earlier]}. Delete one, give each study its own "
                "name, or add a column that names each row's outcome.",
            )
        else:
            for message in find_result_errors(Result("", "", se=se, difference=difference)):
                yield row, message
