"""The name of each row's study, and the detection of two trials that share a name."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import groupby

from mmtc_widgets.network.assembly import Entry
from mmtc_widgets.network.errors import Answer, quote_names
from mmtc_widgets.network.limits import check_count
from mmtc_widgets.readers.assignment import RoleAssignment
from mmtc_widgets.readers.cells import is_missing
from mmtc_widgets.readers.headers import (
    is_dose_header,
    is_identifier_header,
    is_year_header,
    normalize_header,
)
from mmtc_widgets.readers.questions import build_column_question
from mmtc_widgets.readers.role_inference.column_values import is_function_of, is_row_counter
from mmtc_widgets.readers.role_table import RoleTable
from mmtc_widgets.readers.roles import IGNORE, OUTCOME, STUDY, TREATMENT, RoleMap

# "TOTAL" in capitals is left out: it is the name of a trial.
_SUMMARY_ROW = re.compile(
    r"(([Ss]ub-?|Grand )?[Tt]otals?|[Oo]verall|[Pp]ooled)( events)?\s*(\(.*\))?:?"
)


def remove_summary_rows(assignment: RoleAssignment) -> None:
    """Remove the rows that name no treatment and whose study is "Total" or "Overall".

    Parameters
    ----------
    assignment : RoleAssignment
        Its table is replaced if there are such rows.
    """
    if STUDY not in assignment.roles:
        return
    table, index = assignment.table, assignment.roles.index(STUDY)
    treatments = assignment.find("treatment")
    numbers = {
        number
        for number, cells in table.rows
        if _SUMMARY_ROW.fullmatch(str(cells[index])) and not any(cells[j] for j in treatments)
    }
    if numbers:
        assignment.table = replace(table, rows=[r for r in table.rows if r[0] not in numbers])
        listed = ", ".join(map(str, sorted(numbers)))
        assignment.notices.append(
            f"Set aside: the totals in row{'s' * (len(numbers) > 1)} {listed}."
        )


def fill_continuation_rows(assignment: RoleAssignment) -> None:
    """Repeat a comparison's study and treatments in the rows that give only a further outcome.

    Parameters
    ----------
    assignment : RoleAssignment
        Its table is replaced if there are such rows.
    """
    roles, table = assignment.roles, assignment.table
    has_arms = assignment.treatment_arms or assignment.estimate_arms
    if not has_arms or STUDY not in roles or OUTCOME not in roles:
        return
    indices, outcome_index = assignment.find("study", "treatment"), roles.index(OUTCOME)
    rows = table.rows[:1]
    for number, cells in table.rows[1:]:
        if cells[outcome_index] != "" and all(cells[j] == "" for j in indices):
            cells = [rows[-1][1][j] if j in indices else cell for j, cell in enumerate(cells)]
        rows.append((number, cells))
    if rows != table.rows:
        assignment.table = replace(table, rows=rows)
        headers = assignment.quote_headers(indices)
        assignment.notices.append(f"Assumed: a row with no {headers} continues the row above.")


def report_separated_rows(table: RoleTable) -> None:
    """Add a notice for each name whose arms come in separate blocks, as two trials' would.

    Parameters
    ----------
    table : RoleTable
        A table whose `studies` are set. Only one with a row per arm is examined.
    """
    if TREATMENT not in table:
        return
    block_sizes: dict[tuple[str, str], list[int]] = {}
    keys = zip(table.studies, table.get_outcomes(None), strict=True)
    for key, block in groupby(keys):
        block_sizes.setdefault(key, []).append(len(list(block)))
    if studies := {
        study: None
        for (study, _), sizes in block_sizes.items()
        if len(sizes) > 1 and min(sizes) > 1
    }:
        table.notices.append(
            f"Assumed: rows named {quote_names(studies, 5)} belong to one trial, although other "
            "rows lie between them. Give separate trials separate names."
        )


def assign_study_names(table: RoleTable) -> None:
    """Set `table.studies`, and ask if one name has two identifiers or years.

    Parameters
    ----------
    table : RoleTable
        Its assignment receives any question.
    """
    assignment, source = table.assignment, table.table
    indices = assignment.find("study")
    columns = [table.fill_down(j) for j in indices]
    names = [
        " ".join([first, *(part for part in rest if not is_missing(part))]) if first else ""
        for first, *rest in zip(*columns, strict=True)
    ]
    is_long = TREATMENT in table and not assignment.estimate_arms
    if not is_long and not any(names):
        table.notices.append("Assumed: each row is one study, since no column names the studies.")
        names = [f"Study {number}" for number in range(1, len(table) + 1)]
    elif not is_long and source.separator == " ":
        names = [name or f"Study {number}" for number, name in enumerate(names, 1)]
    if indices and "author" in normalize_header(source.headers[indices[0]]):
        names = _append_year(table, names)
        names = _append_identifier(table, names)
    check_count("studies", len(set(names)))
    treatments = {cell for j in assignment.find("treatment") for cell in source.get_column(j)}
    check_count("treatments", sum(not is_missing(cell) for cell in treatments))
    table.studies = names
    table.used_indices.update(indices)
    _check_identifiers(table)


def check_repeated_arms(table: RoleTable, entries: Sequence[Entry], merge_arms: bool) -> None:
    """Ask if a column, such as a time point, splits a study's repeated arms into comparisons.

    Merging such arms would count their participants twice.

    Parameters
    ----------
    table : RoleTable
        Its assignment receives any question.
    entries : sequence of Entry
        The entries that the layout has read.
    merge_arms : bool
        The `merge_arms` option. Without it, arms that differ in their dose are also a question.
    """
    assignment = table.assignment
    row_indices = {location: row for row, location in enumerate(table.locations)}
    arms: dict[tuple[str, str], list[tuple[int, str]]] = {}
    for entry in (entry for entry in entries if entry.study):
        arm = row_indices[entry.location], entry.result.treatment
        arms.setdefault((entry.study, entry.result.outcome), []).append(arm)
    repeated = {key: rows for key, rows in arms.items() if len({t for _, t in rows}) < len(rows)}
    indices = [*assignment.unassigned_indices, *assignment.find_inferred("time")]
    answers: dict[str, RoleMap] = {}
    splitting: list[int] = []
    studies: dict[str, None] = {}
    for j in indices if repeated else ():
        values = table.table.get_texts(j)
        if found := [key[0] for key, rows in repeated.items() if _splits_arms(rows, values)]:
            header = assignment.quote_headers([j])
            splitting.append(j)
            studies |= dict.fromkeys(found)
            if OUTCOME not in table:
                answers[f"Each {header} is a separate outcome"] = {j: OUTCOME}
            answers[f"Each {header} is a separate trial"] = _add_study_column(assignment, j)
    if splitting:
        assignment.ask(
            f"In {quote_names(studies, 5)} the treatments repeat for each value of "
            f"{assignment.quote_headers(splitting)}. Say what those rows are, or delete all but "
            "one set. Separate trials must have different participants.",
            answers | {"They are arms of one trial": dict.fromkeys(splitting, IGNORE)},
        )
    elif repeated and not merge_arms and TREATMENT in table:
        _check_doses(assignment, repeated)


def _check_doses(
    assignment: RoleAssignment, repeated: Mapping[tuple[str, str], Sequence[tuple[int, str]]]
) -> None:
    """Ask if a column of doses tells apart the arms that have the same treatment."""
    table = assignment.table
    for j in assignment.unassigned_indices:
        doses = table.get_texts(j)
        if not is_dose_header(table.headers[j]) or any(
            len({(treatment, doses[row]) for row, treatment in arms}) < len(arms)
            for arms in repeated.values()
        ):
            continue
        header = assignment.quote_headers([j])
        studies = quote_names(dict.fromkeys(study for study, _ in repeated), 5)
        question = build_column_question(
            f"In {studies} a treatment appears twice, in arms that differ in {header}. Is each "
            "dose a separate treatment?",
            {
                "Each dose is a separate treatment": {
                    table.headers[i]: TREATMENT for i in (*assignment.find("treatment"), j)
                }
            },
        )
        merge = Answer("Merge those arms", {"merge_arms": True})
        assignment.questions.append(question._replace(answers=(*question.answers, merge)))
        return


def _splits_arms(arms: Sequence[tuple[int, str]], values: Sequence[str]) -> bool:
    blocks: dict[str, set[str]] = {}
    for row, treatment in arms:
        blocks.setdefault(values[row], set()).add(treatment)
    return len(blocks) > 1 and all(len(treatments) > 1 for treatments in blocks.values())


def _add_study_column(assignment: RoleAssignment, index: int) -> RoleMap:
    return dict.fromkeys([*assignment.find("study"), index], STUDY)


def _append_year(table: RoleTable, names: list[str]) -> list[str]:
    headers = table.table.headers
    index = next((j for j in table.assignment.find("keep") if is_year_header(headers[j])), None)
    if index is None:
        return names
    table.parse_log.append("Studies are named by author and year.")
    years = table.table.get_texts(index)
    for row in range(1, len(years)):
        if not years[row] and names[row] == names[row - 1]:
            years[row] = years[row - 1]
    return [
        name if not name or is_missing(year) or year in name else f"{name} {year}"
        for name, year in zip(names, years, strict=True)
    ]


def _append_identifier(table: RoleTable, names: list[str]) -> list[str]:
    """Tell apart trials of one author and year by a column "id" that is not a row number."""
    source = table.table
    ids = [j for j in table.assignment.find("keep") if normalize_header(source.headers[j]) == "id"]
    is_pairwise = not table.assignment.estimate_arms and TREATMENT not in table
    if not ids or is_pairwise or is_row_counter(source, ids[0]):
        return names
    conflicts = _find_conflicts(table, names, ids[0])
    if conflicts:
        table.notices.append(
            f"Assumed: {quote_names(conflicts)} names several trials, which “id” tells apart."
        )
    return [
        f"{name} (id {identifier})" if name in conflicts else name
        for name, identifier in zip(names, source.get_texts(ids[0]), strict=True)
    ]


def _find_conflicts(table: RoleTable, names: Sequence[str], index: int) -> dict[str, list[str]]:
    """Return the study names that have several values in a column that identifies trials."""
    source = table.table
    values = source.get_texts(index)
    is_year = is_year_header(source.headers[index])
    if is_function_of(names, values):
        return {}
    treatments = table.get_treatments(None)
    # A column that numbers the rows can only tell trials apart within one outcome.
    is_unique = not is_year and len(set(values)) == len(values)
    outcomes = table.get_outcomes(None) if is_unique else [""] * len(values)
    groups: dict[tuple[str, str], dict[str, set[str]]] = {}
    for name, outcome, value, treatment in zip(names, outcomes, values, treatments, strict=True):
        if name and not is_missing(value):
            groups.setdefault((name, outcome), {}).setdefault(value, set()).add(treatment)
    return {
        name: list(arms_by_value)
        for (name, _), arms_by_value in groups.items()
        if len(arms_by_value) > 1
        # With one row per arm, an identifier of a single arm does not identify a trial.
        and (is_year or TREATMENT not in table or any(len(a) > 1 for a in arms_by_value.values()))
    }


def _check_identifiers(table: RoleTable) -> None:
    assignment, headers = table.assignment, table.table.headers
    conflicts = {
        j: found
        for j in assignment.unassigned_indices
        if is_year_header(headers[j]) or is_identifier_header(headers[j])
        if (found := _find_conflicts(table, table.studies, j))
    }
    if not conflicts:
        return
    indices = sorted(conflicts, key=lambda j: not is_year_header(headers[j]))
    names = list(dict.fromkeys(name for j in indices for name in conflicts[j]))
    values = " and ".join(
        f"“{headers[j]}” ({', '.join(conflicts[j][names[0]][:4])})"
        for j in indices
        if names[0] in conflicts[j]
    )
    others = f", and so {'do' if len(names) > 2 else 'does'} {quote_names(names[1:], 5)}"
    answers = {
        f"Separate trials, told apart by “{headers[j]}”": _add_study_column(assignment, j)
        for j in indices
    }
    assignment.ask(
        f"The study “{names[0]}” has more than one {values}{others * (len(names) > 1)}. Are these "
        "separate trials?",
        answers | {"Each name is one trial": dict.fromkeys(indices, IGNORE)},
    )
