"""The Open form. The network on screen does not change until the user accepts the table."""

from collections.abc import Iterable
from functools import partial
from math import ceil
from typing import Any, override

import pandas as pd

from mmtc_widgets.network import MEASURES, Network, Problem, Result, Study
from mmtc_widgets.network.errors import group_problems, quote_names
from mmtc_widgets.network.messages import format_words
from mmtc_widgets.readers import ParseResult
from mmtc_widgets.readers.cells import Cell, Percentage, format_cell
from mmtc_widgets.readers.roles import (
    CONTROL_ARM,
    ESTIMATE_FIELDS,
    FIELD_LABELS,
    RESULT_FIELDS,
    TREATMENT_ARM,
    Role,
)
from mmtc_widgets.readers.sources.body import SEPARATOR_NAMES
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.session.document import deserialize_state, serialize_state
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.pending_import import PendingImport, resolve_labels
from mmtc_widgets.widgets.ui import Ui

_ROWS_PER_PAGE = 100
_MAX_CELL_LENGTH = 80
_MAX_SHOWN_PROBLEMS = 8
_ACCEPTED_FILES = ".csv,.tsv,.txt,.dat,.xlsx,.xlsm,.xls,.mmtc"
_ENCODINGS = {
    None: "Unicode or Western European",
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "gb18030": "Chinese",
    "cp932": "Japanese",
    "cp949": "Korean",
    "mac_roman": "Macintosh",
}
_DECIMAL_MARKS = {None: "Automatic", ".": "Point: 1,234.5", ",": "Comma: 1.234,5"}
_DIRECTIONS = {None: "Not stated", "higher": "Higher", "lower": "Lower"}


class Upload(Panel):
    """Open a table or saved work, and answer the questions that the table raises."""

    identifier = "Upload"
    needs_fit = False
    streams = False
    pending_import: PendingImport | None = None
    _file_page = _preview_page = 0

    def open_file(self, name: str, content: bytes | str) -> None:
        """Open a file as if it had been uploaded.

        Parameters
        ----------
        name : str
            The file's name. Saved work (.mmtc) is loaded at once.
        content : bytes or str
            The file's content, or pasted text.
        """
        if name.lower().endswith(".mmtc"):
            self.session.load(deserialize_state(content), f"Open {name}")
            self.pending_import = None
        else:
            self.pending_import = PendingImport(name, content)
        self._file_page = self._preview_page = 0
        self.refresh()

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        if (pending := self.pending_import) is None:
            self._render_file_picker(ui)
            return
        network = pending.build_network()
        ui.heading(f"{pending.name}: {_summarize_network(network)}" if network else pending.name)
        with ui.row():
            self._render_actions(ui, pending, network)
        _render_problems(ui, pending)
        if network and network.notices:
            ui.note(_join_unlabelled("\n", network.notices), "warning")
        _render_selection(ui, pending)
        if network:
            _render_settings(ui, pending, network)
        self._render_file_grid(ui, pending)
        if network:
            self._render_preview(ui, network)
        if isinstance(pending.content, str) and network is None:
            help_text = "Correct the text, then click outside the box."
            ui.entry(
                "paste",
                "Text",
                pending.content,
                help=help_text,
                on_change=pending.set_text,
                lines=6,
            )
        _render_file_format(ui, pending)
        ui.text(_join_unlabelled(" ", pending.result.parse_log), muted=True)

    def _render_file_picker(self, ui: Ui) -> None:
        with ui.row():
            help_text = "CSV, TSV, Excel, a WinBUGS table, or saved work (.mmtc)."
            ui.upload(
                "file", "Choose a file…", self.open_file, help=help_text, accept=_ACCEPTED_FILES
            )
        ui.text(
            "Open a CSV, Excel or WinBUGS table, or saved work (.mmtc). The simplest table has the "
            "columns study, treatment, outcome, events and n. Files from RevMan, MetaInsight, "
            "Stata, netmeta, gemtc, multinma, meta and metafor need no changes.",
            muted=True,
        )
        ui.entry(
            "paste",
            "Or paste a table",
            help="Copy it with its header row, paste it here, then click outside the box.",
            on_change=lambda text: self.open_file("Pasted table", text) if text.strip() else None,
            lines=6,
        )

    def _render_actions(self, ui: Ui, pending: PendingImport, network: Network | None) -> None:
        if network:
            ui.button(
                "use",
                "Use these data",
                partial(self._open_network, pending),
                help="Start a new analysis of these data, with the default model.",
                primary=True,
            )
            ui.button(
                "extend",
                "Add to the network",
                partial(self._extend_network, pending),
                help="Add these studies to those on screen, or these outcomes to their studies.",
            )
        if pending.can_undo:
            help_text = "Take back your last answer about this file."
            ui.button("undo-answer", "Undo answer", pending.undo_answer, help=help_text)
        help_text = "Choose a corrected or different file."
        ui.upload("file", "Another file…", self.open_file, help=help_text, accept=_ACCEPTED_FILES)
        ui.button("cancel", "Cancel", self._cancel_import, help="Leave the network as it is.")

    def _render_file_grid(self, ui: Ui, pending: PendingImport) -> None:
        result = pending.result
        if result.table is None or not result.roles:
            return
        rows = result.table.rows
        start = self._select_page(ui, "_file_page", "Rows", [str(number) for number, _ in rows])

        def set_role(event: dict[str, Any]) -> None:
            outcome = (event["outcome"] or "").strip() or None
            pending.set_role(event["index"], Role(event["field"], event["arm"], outcome))

        ui.view("columns", "columns", _build_grid_props(result, start), set_role)

    def _render_preview(self, ui: Ui, network: Network) -> None:
        ui.heading("Studies as read")
        start = self._select_page(ui, "_preview_page", "Studies", network.studies)
        ui.table(_build_preview(network, network.records[start : start + _ROWS_PER_PAGE]))

    def _select_page(self, ui: Ui, attribute: str, label: str, names: Any) -> int:
        """Offer the pages of a long list, and return the index of the chosen page's first item."""
        page_count = ceil(len(names) / _ROWS_PER_PAGE)
        page: int = min(getattr(self, attribute), max(page_count - 1, 0))
        if page_count > 1:
            pages = {
                index: f"{names[start]} to {names[min(start + _ROWS_PER_PAGE, len(names)) - 1]}"
                for index, start in enumerate(range(0, len(names), _ROWS_PER_PAGE))
            }
            with ui.row():
                help_text = f"The {label.lower()} to show, {_ROWS_PER_PAGE} at a time."
                on_change = partial(setattr, self, attribute)
                ui.select(
                    f"{label.lower()}-page", label, pages, page, help=help_text, on_change=on_change
                )
        return page * _ROWS_PER_PAGE

    def _cancel_import(self) -> None:
        self.pending_import = None

    def _open_network(self, pending: PendingImport) -> None:
        if network := pending.build_network():
            self.session.open_network(network, f"Open {pending.name}")
            self.pending_import = None

    def _extend_network(self, pending: PendingImport) -> None:
        if network := pending.build_network():
            network = resolve_labels(network, self.network.labels)
            self.session.edit(f"Add {pending.name}", network=self.network.extend(network))
            self.pending_import = None


class Save(Panel):
    """Download the session as a .mmtc file."""

    identifier = "Save"
    needs_fit = False
    streams = False

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        ui.download(
            "save",
            "Save this work (.mmtc)",
            "".join(c if c.isalnum() else "-" for c in live.network.name or "network") + ".mmtc",
            lambda: serialize_state(self.session.state),
            help="Data, edits, layout, model, mechanism, pins and seed, to open again later.",
        )


def _join_unlabelled(separator: str, messages: Iterable[str]) -> str:
    """Word messages about the file, to whose names the labels of the open network do not apply."""
    return separator.join(map(format_words, messages))


def _summarize_network(network: Network) -> str:
    counts = (
        (len(network.studies), "study", "studies"),
        (len(network.treatments), "treatment", "treatments"),
        (len(network.outcomes), "outcome", "outcomes"),
    )
    return ", ".join(f"{n:,} {singular if n == 1 else plural}" for n, singular, plural in counts)


def _render_problems(ui: Ui, pending: PendingImport) -> None:
    """Show each kind of problem with a button for each of its answers."""
    result = pending.result
    problems = sorted(group_problems(result.problems), key=lambda problem: not problem.answers)
    if len(result.problems) > 1:
        ui.text(f"{len(result.problems):,} problems in the data:")
    offered: set[str] = set()
    for index, problem in enumerate(problems[:_MAX_SHOWN_PROBLEMS]):
        ui.note(format_words(problem.description), "warning" if problem.answers else "error")
        answers = [a for a in problem.answers if a.label and str(a) not in offered]
        offered.update(map(str, answers))
        if answers:
            with ui.box("answers"):
                for number, answer in enumerate(answers):
                    on_click = partial(pending.apply_options, answer.options)
                    help_text = "Read the file again with this answer. Undo answer takes it back."
                    ui.button(f"answer-{index}-{number}", answer.label, on_click, help=help_text)
    hidden = problems[_MAX_SHOWN_PROBLEMS:]
    if hidden and ui.fold("more-problems", f"{len(hidden):,} more"):
        ui.note(_join_unlabelled("\n", (p.description for p in hidden[:_ROWS_PER_PAGE])), "error")
    if studies := result.invalid_studies:
        ui.button(
            "drop-invalid-studies",
            "Set aside that study"
            if len(studies) == 1
            else f"Set aside those {len(studies)} studies",
            partial(pending.apply_options, {"drop_invalid_studies": True}),
            help=f"Read the other studies, without {quote_names(studies, 5)}.",
        )


def _render_selection(ui: Ui, pending: PendingImport) -> None:
    """Offer the sheets of a workbook, and the outcomes of a file that has too many."""
    result, options = pending.result, pending.options

    def select_names(option: str, names: list[str]) -> None:
        pending.apply_options({option: names or None})

    if len(result.sheets) > 1:
        ui.choices(
            "sheet",
            "Sheets",
            result.sheets,
            options.get("sheet") or ([result.table.sheet] if result.table else []),
            help="The sheets to read. A sheet with no outcome column is one outcome.",
            on_change=partial(select_names, "sheet"),
        )
    if options.get("outcomes") or any(problem.option == "outcomes" for problem in result.problems):
        ui.choices(
            "outcomes",
            "Outcomes",
            result.outcomes,
            options.get("outcomes") or [],
            help="The outcomes to read.",
            on_change=partial(select_names, "outcomes"),
        )


def _render_settings(ui: Ui, pending: PendingImport, network: Network) -> None:
    """Offer the reference, and each outcome's name, measure and direction."""
    with ui.row():
        ui.select(
            "reference",
            "Reference",
            network.treatment_order,
            network.reference,
            help="The treatment that the others are compared with.",
            on_change=partial(setattr, pending, "reference"),
        )

    def set_measure(outcome: str, measure: str) -> None:
        pending.apply_options({"measure": pending.options.get("measure", {}) | {outcome: measure}})

    assert pending.result.network is not None
    outcomes = zip(pending.result.network.outcomes, network.outcome_settings, strict=True)
    for index, (outcome, (name, measure, better)) in enumerate(outcomes):
        kinds = {r.kind for s in network.records for r in s.results_by_outcome.get(name, ())}
        measures = {
            key: info.name.capitalize()
            for key, info in MEASURES.items()
            if kinds <= set(info.kinds) or key == measure
        }
        with ui.box("import-outcome", f"outcome-{index}"), ui.row():
            ui.entry(
                f"name-{index}",
                "Outcome",
                name,
                help="Type another name and press Enter.",
                on_change=partial(pending.rename_outcome, outcome),
            )
            ui.select(
                f"measure-{index}",
                "Measure",
                measures,
                measure,
                help="The effect measure. Standardise means if studies use different scales.",
                on_change=partial(set_measure, outcome),
            )
            ui.select(
                f"better-{index}",
                "Better is",
                _DIRECTIONS,
                better,
                help=f"Whether more of “{name}” is good or bad. Rankings need it.",
                on_change=partial(pending.directions.__setitem__, outcome),
            )


def _render_file_format(ui: Ui, pending: PendingImport) -> None:
    table, options = pending.result.table, pending.options
    is_legacy_encoding = table is not None and table.encoding == "windows-1252"
    if not ui.fold("file-format", "File format", open=is_legacy_encoding):
        return

    def select_option(name: str, label: str, choices: Any, help_text: str) -> None:
        def set_option(value: object) -> None:
            pending.apply_options({name: value})

        ui.select(name, label, choices, options.get(name), help=help_text, on_change=set_option)

    def set_missing_values(text: str) -> None:
        pending.apply_options({"missing_values": [v.strip() for v in text.split(";") if v.strip()]})

    if not pending.result.sheets:
        separators = {None: "Automatic"} | {s: n.capitalize() for s, n in SEPARATOR_NAMES.items()}
        select_option("separator", "Separator", separators, "What stands between a row's cells.")
        if isinstance(pending.content, bytes):
            help_text = "Change this if letters in names look wrong."
            select_option("encoding", "Alphabet", _ENCODINGS, help_text)
    select_option("decimal", "Decimal mark", _DECIMAL_MARKS, "How this file writes numbers.")
    ui.entry(
        "missing_values",
        "Not reported",
        "; ".join(map(str, options.get("missing_values") or ())),
        help="Further values that mean not reported, separated by semicolons: -99; unclear",
        on_change=set_missing_values,
    )


def _format_grid_cell(cell: Cell) -> str:
    return (
        f"{100 * cell:g}%" if isinstance(cell, Percentage) else format_cell(cell)[:_MAX_CELL_LENGTH]
    )


def _get_question_text(problem: Problem) -> str:
    """Return the part of a question that names the columns in doubt."""
    if problem.option != "columns":
        return ""
    # A question about a missing role lists every unused column; its answers name the likely ones.
    if problem.message.startswith("No column was recognised"):
        return " ".join(answer.label for answer in problem.answers)
    return problem.message


def _build_grid_props(result: ParseResult, start: int) -> dict[str, Any]:
    """Build the props of views/columns.tsx, for the page of rows that begins at `start`."""
    table, roles = result.table, result.roles
    assert table is not None
    messages_by_row: dict[int | None, list[Problem]] = {}
    for problem in result.problems:
        if f"“{table.sheet}”" in problem.location or not problem.location.startswith("sheet"):
            messages_by_row.setdefault(problem.row_number, []).append(problem)
    questions = list(map(_get_question_text, result.problems))
    arm_roles = [role for role in roles if role.arm is not None and role.field != "covariance"]
    arm_count = max((role.arm for role in arm_roles if isinstance(role.arm, int)), default=1)
    named_arms = [role.arm for role in arm_roles if isinstance(role.arm, str)]
    estimate_count = sum(role.field in ESTIMATE_FIELDS for role in roles)
    return {
        "fields": list(FIELD_LABELS.items()),
        "resultFields": RESULT_FIELDS,
        "arms": [
            *range(1, arm_count + 2),
            *dict.fromkeys([TREATMENT_ARM, CONTROL_ARM, *named_arms]),
        ],
        "showsArms": bool(arm_roles) or Role("treatment") not in roles or estimate_count > 1,
        "showsOutcomes": any(role.outcome for role in roles) or estimate_count > 1,
        "columns": [
            {
                "header": header,
                **role._asdict(),
                "isInDoubt": any(f"“{header}”" in question for question in questions),
            }
            for header, role in zip(table.headers, roles, strict=True)
        ],
        "rows": [
            {
                "number": number,
                "cells": list(map(_format_grid_cell, cells)),
                "problems": [format_words(p.message) for p in messages_by_row.get(number, ())],
            }
            for number, cells in table.rows[start : start + _ROWS_PER_PAGE]
        ],
    }


def _format_result(result: Result | None) -> str:
    if result is None:
        return ""
    if result.events is not None:
        size = f"/{result.n:g}" if result.n else ""
        exposure = f" in person-time {result.exposure:g}" if result.exposure else ""
        return f"{result.events:g}{size}{exposure}" + (
            f" by {result.time:g}" if result.time else ""
        )
    estimate = result.difference if result.mean is None else result.mean
    details = [
        f"{label} {value:.4g}" if label != "n" else f"n {value:g}"
        for label, value in (("SD", result.sd), ("SE", result.se), ("n", result.n))
        if value is not None
    ]
    text = "baseline" if estimate is None else f"{estimate:.6g}"
    return f"{text} ({', '.join(details)})" if details else text


def _build_preview(network: Network, studies: tuple[Study, ...]) -> pd.DataFrame:
    """Tabulate one row per arm."""
    rows = [
        [study.name, arm, *(_format_result(study.get_result(arm, o)) for o in network.outcomes)]
        for study in studies
        for arm in study.arms
    ]
    return pd.DataFrame(rows, columns=["Study", "Treatment", *(f"{o} " for o in network.outcomes)])
