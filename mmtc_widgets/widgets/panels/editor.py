"""The table editor and the outcomes' settings."""

import csv
import io
import re
import threading
from collections.abc import Callable, Collection, Mapping
from functools import cached_property, partial
from typing import Any, override

from mmtc_widgets.network import DataError, Labels, Measure, Network
from mmtc_widgets.network.drafts import STUDY, Arm, Column, Drafts
from mmtc_widgets.network.messages import Message, join_messages
from mmtc_widgets.network.study import FIELD_HEADINGS
from mmtc_widgets.readers.headers import match_header
from mmtc_widgets.readers.reader import inspect_data
from mmtc_widgets.session import Session, SessionSnapshot
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.panels.label_controls import render_label_entry
from mmtc_widgets.widgets.pending_import import resolve_labels
from mmtc_widgets.widgets.ui import Ui
from mmtc_widgets.widgets.worksheet import RowKey, Worksheet

_MEASURE_LABELS: dict[Measure, str] = {
    "log_odds": "Events (odds ratio)",
    "log_rate": "Events (rate ratio)",
    "log_hazard": "Events (hazard ratio)",
    "mean_difference": "Means (difference)",
    "standardised": "Means (standardised)",
    "contrast": "Differences with SEs",
    "log_ratio": "Log ratios with SEs",
}
_DIRECTION_LABELS = {None: "Not stated", "higher": "Higher", "lower": "Lower"}
_BLANK_ROW_COUNT = 6
# A study, a treatment and a result: a row of data seldom has three cells that read as headers.
_MIN_HEADER_MATCHES = 3
# The apostrophe that copying from the table adds, so that a spreadsheet sees no formula.
_FORMULA_ESCAPE = re.compile(r"^'(?=[=+\-@])")


class _RowKeys:
    """Numbers the new rows, and resolves keys that the browser sent before it saw an edit."""

    def __init__(self) -> None:
        self._listed: set[int] = set()
        self._moved: dict[RowKey, Arm] = {}
        self._next_key = 0

    def allocate_key(self) -> int:
        """Return a number that no row has had."""
        self._next_key += 1
        return self._next_key - 1

    def list_new_keys(self, drafted: Collection[int]) -> list[int]:
        """List the rows below the network, which end in `_BLANK_ROW_COUNT` blank ones."""
        for key in drafted:
            self._moved.pop(key, None)
        self._listed = {key for key in self._listed if key not in self._moved}.union(drafted)
        last_drafted = max(drafted, default=-1)
        self._next_key = max(self._next_key, last_drafted + 1)
        blank_count = sum(key > last_drafted for key in self._listed)
        self._listed.update(self.allocate_key() for _ in range(_BLANK_ROW_COUNT - blank_count))
        return sorted(self._listed)

    def record_moves(self, moved: Mapping[RowKey, Arm]) -> None:
        """Record the rows that an edit renamed or turned into arms."""
        self._moved = {key: moved.get(arm, arm) for key, arm in self._moved.items()} | dict(moved)

    def resolve_key(self, sheet: Worksheet, sent: int | list[str]) -> RowKey:
        """Return the present key of the row that the browser knows as `sent`."""
        key = sent if isinstance(sent, int) else Arm(*sent)
        for candidate in (key, self._moved.get(key, key)):
            if sheet.has_row(candidate):
                return candidate
        if isinstance(key, Arm):
            raise DataError(
                t"Study “{key.study}” no longer has an arm “{key.treatment:treatment}”."
            )
        self._next_key = max(self._next_key, key + 1)
        return key


class Editor(Panel):
    """One row per arm. Type or paste into the cells; the empty rows at the end add studies."""

    identifier = "Editor"
    needs_fit = False
    streams = False

    # Rendering runs in the session's thread, and event handlers in the kernel's.
    _lock = threading.RLock()
    _go_to: tuple[int, int, int] | None = None
    """The row key and column index to select, and the `_event_count` that asked for it."""
    _event_count = 0
    """Changes the props after each event, so that the browser redraws a refused cell."""

    @cached_property
    def _row_keys(self) -> _RowKeys:
        return _RowKeys()

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        with self._lock:
            sheet = _open_worksheet(self.session)  # `live` may be older than `_row_keys`
            ui.view("sheet", "sheet", self._build_props(sheet), self._handle_event, grow=True)
        with ui.box("alert", "problems"):
            if problems := sheet.find_problems():
                ui.note(Message(t"Not in the fit yet. {DataError(problems).format()}"), "warning")
            elif sheet.drafts.rows:
                ui.note("A new study joins the fit once two rows name it, each with a treatment.")
            elif sheet.has_drafts:
                ui.note("The marked cells join the fit with your next edit in the table.")
            elif not sheet.network.outcomes:
                ui.note("Add an outcome below, then type each study's arms in the empty rows.")
            if sheet.has_drafts:
                ui.button("discard", "Discard", self._discard, help="Clear the marked cells.")
        with ui.row():
            ui.entry(
                "outcome",
                "New outcome",
                help="Type a name and press Enter. Its kind and direction are set under Outcomes.",
                on_change=self._add_outcome,
            )
            ui.entry(
                "column",
                "New column",
                help="Something known of each study, such as its year or its risk of bias.",
                on_change=self._add_column,
            )

    def _build_props(self, sheet: Worksheet) -> dict[str, Any]:
        network = sheet.network

        def format_marks(key: RowKey) -> str:
            if not isinstance(key, Arm):
                return "new"
            imagined = "imagined" * network.study(key.study).imagined
            return imagined + " off" * (not network.is_on(key.study, treatment=key.treatment))

        columns = sheet.list_columns()
        rows = sheet.list_rows(columns, self._row_keys.list_new_keys(sheet.drafts.rows))
        return {
            "columns": columns,
            "headings": [_format_heading(column, network.labels) for column in columns],
            "rows": [[*row, format_marks(row.key)] for row in rows],
            "eventCount": self._event_count,
            "goTo": self._go_to,
        }

    def _add_outcome(self, name: str) -> None:
        if name.strip():
            self.session.edit(f"Add {name}", network=self.network.add_outcome(name))

    def _add_column(self, name: str) -> None:
        if name.strip():
            sheet = _open_worksheet(self.session)
            sheet.add_column(name)
            _store_worksheet(self.session, f"Add {name}", sheet)

    def _discard(self) -> None:
        sheet = _open_worksheet(self.session)
        sheet.discard_drafts()
        _store_worksheet(self.session, "Discard the marked cells", sheet)

    def _handle_event(self, event: dict[str, Any]) -> None:
        with self._lock:
            self._event_count += 1
            sheet = _open_worksheet(self.session)
            keys = [self._row_keys.resolve_key(sheet, key) for key in event["rows"]]
            columns = [Column(*column) for column in event.get("columns", [])]
            match event["action"]:
                case "type":
                    label = "Edit a cell" if len(keys) * len(columns) == 1 else "Edit cells"
                    texts = dict.fromkeys(columns, event["text"].strip())
                    sheet.set_cells(dict.fromkeys(keys, texts))
                case "paste":
                    label = "Paste"
                    try:
                        self._paste_text(sheet, keys, columns, event["text"])
                    except DataError as error:
                        raise DataError(t"Nothing was pasted. {error.format()}") from None
                case "add":
                    label = "Add an arm"
                    self._start_row(sheet, keys)
                case "arms" | "studies" as action:
                    label = f"Remove {action}"
                    sheet.remove_rows(keys, whole_studies=action == "studies")
                case action:
                    raise ValueError(f"The table has no action {action!r}.")
            self._row_keys.record_moves(sheet.moved_rows)
            _store_worksheet(self.session, label, sheet)

    def _start_row(self, sheet: Worksheet, selected: list[RowKey]) -> None:
        """Select the first trailing blank row, and give it the selected row's study, if any."""
        drafted = sheet.drafts.rows
        last_drafted = max(drafted, default=-1)
        key = next(key for key in self._row_keys.list_new_keys(drafted) if key > last_drafted)
        names = (k.study if isinstance(k, Arm) else drafted.get(k, {}).get(STUDY) for k in selected)
        if study := next(filter(None, names), None):
            sheet.set_cells({key: {STUDY: study}})
        self._go_to = key, int(bool(study)), self._event_count

    def _paste_text(
        self, sheet: Worksheet, keys: list[RowKey], columns: list[Column], text: str
    ) -> None:
        """Overwrite cells from the selected one on, or add the studies of a table with a header."""
        if _has_header_row(text):
            sheet.network = sheet.network.extend(_read_pasted_table(text, sheet.network))
            return
        try:
            block = list(csv.reader(io.StringIO(text.rstrip("\r\n"), newline=None), delimiter="\t"))
        except csv.Error as error:
            raise DataError(f"The text is not a block of cells: {error}.") from None
        if (width := max(map(len, block), default=0)) > len(columns):
            raise DataError(
                f"The pasted cells are {width} columns wide, and there is room for {len(columns)}. "
                "Paste further left, add the outcomes first, or copy the header row too."
            )
        keys = keys + [self._row_keys.allocate_key() for _ in block[len(keys) :]]
        sheet.paste_cells(
            {
                key: {
                    column: _FORMULA_ESCAPE.sub("", cell.strip())
                    for column, cell in zip(columns, row + [""] * (width - len(row)), strict=False)
                }
                for key, row in zip(keys, block, strict=False)
            }
        )


class Outcomes(Panel):
    """Label and name each outcome, say how it is measured and which direction is better."""

    identifier = "Outcomes"
    needs_fit = False
    streams = False

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        for index, (name, measure, better) in enumerate(live.network.outcome_settings):
            with ui.box("card", f"outcome-{index}"):
                ui.heading(live.network.labels.format_outcome(name))
                render_label_entry(ui, self.session, f"label-{index}", "Label", "outcome", name)
                ui.entry(
                    f"name-{index}",
                    "Name",
                    name,
                    help="Its name in data files and in code. A new one clears the label.",
                    on_change=partial(self._edit, "Rename", Network.rename_outcome, name),
                )
                ui.select(
                    f"measure-{index}",
                    "Data",
                    _MEASURE_LABELS,
                    measure,
                    help=(
                        "Rates need person-time; hazards take a follow-up time. Differences "
                        "beside events are the logarithm of this ratio. "
                        "Standardise means when studies use different measuring scales."
                    ),
                    on_change=partial(self._edit_columns, "Change", Network.with_measure, name),
                )
                with ui.row():
                    ui.select(
                        f"better-{index}",
                        "Better is",
                        _DIRECTION_LABELS,
                        better,
                        help="Whether more of this outcome is good or bad. Rankings follow it.",
                        on_change=partial(self._edit, "Set the direction of", _set_direction, name),
                        style="buttons",
                    )
                    ui.button(
                        f"remove-{index}",
                        "Remove",
                        partial(self._edit_columns, "Remove", Network.remove_outcome, name),
                        help="Delete this outcome and its results. Undo brings them back.",
                    )
        ui.entry(
            "add",
            "New outcome",
            help="Type a name and press Enter, then fill in its results in the table.",
            on_change=partial(self._edit, "Add", Network.add_outcome),
        )

    def _edit(self, verb: str, method: Callable[..., Network], name: str, *values: object) -> None:
        label = self.network.labels.format_outcome(name)
        self.session.edit(f"{verb} {label}", network=method(self.network, name, *values))

    def _edit_columns(
        self, verb: str, method: Callable[..., Network], name: str, *values: object
    ) -> None:
        """Apply an edit that changes the table's columns, and so which drafts are valid."""
        drafts = Drafts.from_dict(self.session.state.drafts)
        sheet = Worksheet(method(self.network, name, *values), drafts)
        sheet.commit_drafts()
        _store_worksheet(self.session, f"{verb} {self.network.labels.format_outcome(name)}", sheet)


def _format_heading(column: Column, labels: Labels) -> tuple[str, str]:
    """Return a column's title, and its outcome's label if it has one."""
    if column.field in FIELD_HEADINGS:
        return FIELD_HEADINGS[column.field], labels.format_outcome(column.name)
    return column.name or column.field.capitalize(), ""


def _set_direction(network: Network, outcome: str, better: str | None) -> Network:
    return network.with_better({outcome: better})


def _open_worksheet(session: Session) -> Worksheet:
    state = session.state
    return Worksheet(state.network, Drafts.from_dict(state.drafts))


def _store_worksheet(session: Session, label: str, sheet: Worksheet) -> None:
    session.edit(label, network=sheet.network, drafts=sheet.drafts.to_dict())


def _has_header_row(text: str) -> bool:
    first_line, *other_lines = text.strip().splitlines() or [""]
    matches = [match_header(cell.strip()) for cell in re.split(r"[,;\t]", first_line)]
    return bool(other_lines) and sum(map(bool, matches)) >= _MIN_HEADER_MATCHES


def _read_pasted_table(text: str, network: Network) -> Network:
    """Read a table with a header. Its unnamed outcome is the network's, if that has only one."""
    parsed = inspect_data(text)
    if parsed.network is None:
        has_questions = any(problem.answers for problem in parsed.problems)
        advice = ["To answer, paste the table under File, Open."] * has_questions
        raise DataError(join_messages("\n", (DataError(parsed.problems).format(), *advice)))
    parsed_network = parsed.network
    if parsed_network.outcomes == ("outcome",) and len(network.outcomes) == 1:
        parsed_network = parsed_network.rename_outcome("outcome", network.outcomes[0])
    return resolve_labels(parsed_network, network.labels)
