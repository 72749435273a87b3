"""`read_network` and `inspect_data`."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

from mmtc_widgets.network import MEASURES, Network
from mmtc_widgets.network.errors import Answer, DataError, Problem, raise_if_problems
from mmtc_widgets.readers.compound_cells import split_compound_columns
from mmtc_widgets.readers.dispersion import split_dispersion_column
from mmtc_widgets.readers.heading_rows import convert_heading_rows
from mmtc_widgets.readers.layouts import match_layout
from mmtc_widgets.readers.network_builder import build_network, is_study_problem
from mmtc_widgets.readers.options import ReadOptions, normalize_options
from mmtc_widgets.readers.roles import Role, format_columns_option, parse_columns_option
from mmtc_widgets.readers.sources import Source, load_tables
from mmtc_widgets.readers.table import Table
from mmtc_widgets.readers.table_reader import TableResult, read_table

_FLAG_LABELS = {"merge_arms": "Merge those arms", "merge_names": "Treat those names as one"}


class DataWarning(UserWarning):
    """The notices of a network: what was set aside or assumed, and what is not estimable."""


@dataclass(frozen=True, repr=False)
class ParseResult:
    """How a table was interpreted: its network, or else its problems.

    Attributes
    ----------
    network : Network or None
        None if there are problems.
    problems : tuple of Problem
        Each has `answers`, the options that would resolve it, if there are any.
    parse_log : tuple of str
        The steps of the interpretation.
    table : Table or None
        The cells. Of several sheets, the first that has a problem, or else the first.
    roles : tuple of Role
        The role of each column of `table`.
    sheets : tuple of str
        The names of a workbook's sheets.
    outcomes : tuple of str
        The outcomes in the file, including those that the `outcomes` option leaves out.
    invalid_studies : tuple of str
        The studies that `drop_invalid_studies=True` would set aside, if other studies remain.
    """

    network: Network | None = None
    problems: tuple[Problem, ...] = ()
    parse_log: tuple[str, ...] = ()
    table: Table | None = None
    roles: tuple[Role, ...] = ()
    sheets: tuple[str, ...] = ()
    outcomes: tuple[str, ...] = ()
    invalid_studies: tuple[str, ...] = ()

    def __repr__(self) -> str:
        """Return the parse log, then the network with its notices, or the problems."""
        summary = self.build_error() if self.network is None else self.network
        return "\n".join([*self.parse_log, str(summary)])

    def build_error(self) -> DataError:
        """Return the error that `read_network` raises for these problems."""
        count = len(self.invalid_studies)
        studies = "that study" if count == 1 else f"those {count:,} studies"
        advice = f"To set {studies} aside and read the rest, pass drop_invalid_studies=True."
        return DataError(self.problems, advice if count else "")


def read_network(source: Source, **options: Unpack[ReadOptions]) -> Network:
    """Read trials from a CSV, TSV, Excel or WinBUGS file, a DataFrame, bytes or pasted text.

    What the table leaves in doubt is an error that gives the options to choose from. What was set
    aside or assumed is in the network's `notices`, which are also issued as a `DataWarning`.

    Parameters
    ----------
    source : path, file object, DataFrame, bytes or str
        A string that has a line break is the table itself; any other is a path.
    **options
        Any of the keyword arguments below.
    reference : str, optional
        The treatment that effects are measured against. By default a control such as Placebo,
        else the lowest code, else the treatment in the most studies.
    better : {"higher", "lower"} or dict, optional
        The favourable direction of all outcomes, or of each by name.
    measure : str or dict, optional
        The effect measure of all outcomes, or of each by name: "log_odds", "log_rate",
        "log_hazard", "log_ratio", "mean_difference", "standardised" or "contrast".
    columns : dict, optional
        Headers by role, as in ``{"study": "Trial", "events": "Deaths"}``. A role may name an arm
        and an outcome: "events 2", "events [Placebo]", "events: death", "events 2: death".
    outcomes : list of str, optional
        The outcomes to read. By default all.
    sheet : str or list of str, optional
        The sheet of a workbook, or a list of sheets that each hold one outcome.
    separator : str, optional
        The character between the cells of a text file. By default it is detected.
    decimal : {".", ","}, optional
        The decimal mark, if a number such as 1.234 is ambiguous.
    encoding : str, optional
        The encoding of a text file that is neither Unicode nor Windows-1252.
    missing_values : list of str or float, optional
        Further values that mark a number as unreported, such as -99.
    unmeasured_values : list of str or float, optional
        Further values that, like "NM", say that the study never measured the outcome.
    merge_arms : bool, default False
        Pool the arms of a study that have the same treatment.
    merge_names : bool, default False
        Read names that differ only in case or spacing as one.
    assume_equal_arms : bool, default False
        Assume equal arm sizes in a multi-arm study that gives only contrasts with its control.
    drop_invalid_studies : bool, default False
        Set aside each study that has a problem, with a notice.

    Returns
    -------
    Network

    Raises
    ------
    DataError
        With every problem found, each with its row and remedy.
    """
    result = inspect_data(source, **options)
    if result.network is None:
        raise result.build_error()
    if notices := result.network.notices:
        warnings.warn("\n".join(notices), DataWarning, stacklevel=2)
    return result.network


def inspect_data(source: Source, **options: Unpack[ReadOptions]) -> ParseResult:
    """Report how a table is interpreted, without raising `DataError` or issuing warnings.

    Parameters
    ----------
    source : path, file object, DataFrame, bytes or str
        As for `read_network`.
    **options
        As for `read_network`.

    Returns
    -------
    ParseResult
        The parse log, with the network or else the problems.
    """
    options = normalize_options(options)
    sheet_names: list[str] = []
    results: list[TableResult] = []
    explicit_roles: dict[str, Role] = {}
    network, problems = None, tuple[Problem, ...]()
    try:
        tables = [
            split_dispersion_column(split_compound_columns(convert_heading_rows(table)))
            for table in load_tables(source, options, sheet_names)
        ]
        results = [TableResult(table, parse_log=table.parse_log) for table in tables]
        explicit_roles = _resolve_columns(tables, options)
        results = [read_table(table, explicit_roles, options) for table in tables]
        if any(result.questions for result in results):
            raise_if_problems([p for r in results for p in (*r.questions, *r.table.problems)])
        network = build_network(results, options)
    except DataError as error:
        problems = error.problems
    shown = next((r for r in results if r.questions or r.problems), results[0] if results else None)
    entries = [entry for result in results for entry in result.entries]
    outcomes = tuple(dict.fromkeys(entry.result.outcome for entry in entries))
    problems = tuple(_complete_answers(p, explicit_roles, options, outcomes) for p in problems)
    invalid = dict.fromkeys(problem.study for problem in problems if is_study_problem(problem))
    return ParseResult(
        network,
        problems,
        (*(line for result in results for line in result.parse_log), *_describe_measures(network)),
        shown.table if shown else None,
        tuple(shown.roles) if shown else (),
        tuple(sheet_names),
        outcomes,
        tuple(invalid) if any(entry.study not in invalid for entry in entries) else (),
    )


def _resolve_columns(tables: Sequence[Table], options: ReadOptions) -> dict[str, Role]:
    if not (columns := options.get("columns")):
        return {}
    # A layout may append columns, which the option can then name.
    copies = (replace(table, parse_log=[], notices=[]) for table in tables)
    headers = [header for table in copies for header in match_layout(table, {}).table.headers]
    return parse_columns_option(list(dict.fromkeys(headers)), columns)


def _complete_answers(
    problem: Problem,
    explicit_roles: Mapping[str, Role],
    options: ReadOptions,
    outcomes: Sequence[str],
) -> Problem:
    """Extend each answer by the current value of its option, so that it can replace that value."""
    if not problem.answers and problem.option in _FLAG_LABELS:
        answer = Answer(_FLAG_LABELS[problem.option], {problem.option: True})
        return problem._replace(answers=(answer,))
    if not problem.answers and problem.option == "measure":
        problem = problem._replace(answers=_list_ratio_answers(problem, outcomes))
    answers = []
    for answer in problem.answers:
        values: dict[str, Any] = dict(answer.options)
        if "columns" in values and explicit_roles:
            headers = [
                h for v in values["columns"].values() for h in ([v] if isinstance(v, str) else v)
            ]
            answered = parse_columns_option(headers, values["columns"])
            values["columns"] = format_columns_option({**explicit_roles, **answered})
        if "missing_values" in values:
            values["missing_values"] = [
                *(options.get("missing_values") or ()),
                *values["missing_values"],
            ]
        if "measure" in values and isinstance(measure := options.get("measure"), Mapping):
            values["measure"] = {**measure, **values["measure"]}
        answers.append(Answer(answer.label, values))
    return problem._replace(answers=tuple(answers))


def _list_ratio_answers(problem: Problem, outcomes: Sequence[str]) -> tuple[Answer, ...]:
    """Offer each ratio that counts can estimate, for the outcome that a problem names."""
    outcome = next(name for name in outcomes if problem.message.startswith(f"On “{name}”"))
    return tuple(
        Answer(f"{info.name.capitalize()}s", {"measure": {outcome: measure}})
        for measure, info in MEASURES.items()
        if info.count_margin
    )


def _describe_measures(network: Network | None) -> list[str]:
    descriptions = (
        {o: MEASURES[m].description for o, m in network.measures.items()} if network else {}
    )
    if len(descriptions) > 1 and len(set(descriptions.values())) == 1:
        return [f"Each outcome is analysed as a {next(iter(descriptions.values()))}."]
    return [f"“{outcome}” is analysed as a {text}." for outcome, text in descriptions.items()]
