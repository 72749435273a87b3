"""The immediate-mode interface that a panel's `render` draws with."""

import json
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from typing import Any, Literal

lazy import pandas as pd

from mmtc_widgets.charts.base import Chart
from mmtc_widgets.model import Model
from mmtc_widgets.network import Network
from mmtc_widgets.session import Job
from mmtc_widgets.session.fit_request import FitProgress, FitRequest
from mmtc_widgets.widgets.control_height import estimate_controls_height
from mmtc_widgets.widgets.figure_size import get_figure_size, list_figure_formats, set_figure_size
from mmtc_widgets.widgets.frame import Drawable, Size
from mmtc_widgets.widgets.protocol import Node
from mmtc_widgets.widgets.ui_menus import UiMenus
lazy from mmtc_widgets.inference import Posterior
lazy from mmtc_widgets.tables import Result
lazy from mmtc_widgets.tables.display import DisplayTable, display_frame
lazy from mmtc_widgets.tables.export import format_csv
lazy from mmtc_widgets.tables.provenance import TRANSIENT_LABELS, format_provenance
lazy from mmtc_widgets.tables.result import ShownResult

Tone = Literal["info", "warning", "error"]

_CONTROLS_HEIGHT = 44
_NOTE_HEIGHT = 30
_MAX_RESERVED_NOTES = 2  # further notes scroll, so that they do not squeeze the chart
_MIN_CHART_HEIGHT = 260
_MAX_TABLE_ROWS = 1000  # a download holds the rest


class Ui(UiMenus):
    """Each call appends to a panel's drawing. All text is shown as text, never as markup."""

    def heading(self, text: str) -> None:
        """Show a heading.

        Parameters
        ----------
        text : str
            The text.
        """
        self._add_node("heading", text=text)

    def text(self, text: str, *, muted: bool = False) -> None:
        """Show a paragraph.

        Parameters
        ----------
        text : str
            The text.
        muted : bool
            Whether it is grey, as secondary text.
        """
        self._add_node("text", text=text, muted=muted)

    def note(self, text: str, tone: Tone = "info") -> None:
        """Show a highlighted message.

        Parameters
        ----------
        text : str
            The text.
        tone : {"info", "warning", "error"}
            Its severity.
        """
        self._add_node("note", text=text, tone=tone)

    def code(self, text: str) -> None:
        """Show preformatted text.

        Parameters
        ----------
        text : str
            The text.
        """
        self._add_node("code", text=text)

    def table(self, frame: pd.DataFrame, *, digits: int = 2, index: bool = False) -> None:
        """Show a table, with its notes if it is a `Result`.

        Parameters
        ----------
        frame : DataFrame
            The table. The first 1,000 rows are shown, and its CSV holds all.
        digits : int
            Decimal places, unless it is a `Result` with a layout.
        index : bool
            Whether the index is the first column.
        """
        exported = frame.rename_axis(str(frame.index.name or " ")) if index else frame
        if isinstance(frame, Result) and frame.has_layout:
            table = frame.to_display(_MAX_TABLE_ROWS)
        else:
            shown = exported if index else frame.reset_index(drop=True)
            table = display_frame(shown, digits, _MAX_TABLE_ROWS)
        self._add_table(table, partial(format_csv, exported))
        for note in frame.notes if isinstance(frame, Result) else ():
            self.note(note)

    def chart(self, chart: Chart, *, key: str = "") -> None:
        """Show a chart. The browser swaps its rows for as long as its spec stays the same.

        Parameters
        ----------
        chart : Chart
            The chart.
        key : str
            Identifies the chart among several in one panel.
        """
        self._add_chart(chart, key, self._register_figure(chart, key))

    def result(
        self,
        result: Result,
        *,
        as_table: bool = False,
        with_table: bool = False,
        reserved_height: int = 0,
        key: str = "",
        **chart_options: Any,
    ) -> None:
        """Show a result with its notes. Its corner buttons and Export save that same object.

        Log ratios are shown as ratios, in the table as in the chart.

        Parameters
        ----------
        result : Result
            What a method of `Fit`, or a function of `mmtc_widgets`, returns.
        as_table : bool
            Whether to show the table in place of the chart.
        with_table : bool
            Whether to show the table below the chart.
        reserved_height : int
            Pixels to leave for other content, beyond one row of controls.
        key : str
            Identifies the chart among several in one panel.
        **chart_options
            The options of `Result.chart`. `width` and `height` default to the free space.
        """
        result = result.to_ratios()
        note_height = _NOTE_HEIGHT * min(len(result.remarks), _MAX_RESERVED_NOTES)
        controls_height = estimate_controls_height(self._nodes, self.width)
        height = (
            self.height - max(_CONTROLS_HEIGHT + reserved_height, controls_height) - note_height
        )
        options = {"width": self.width, "height": max(height, _MIN_CHART_HEIGHT), **chart_options}
        options["axes"] = self._panel.axis_histories[key].create_cache(
            self._snapshot, self.drawing.fits, list(self._panel.jobs.values())
        )
        self.drawing.results.append(ShownResult(result, options))
        # The status shows the transient labels; in the chart they would rebuild its Vega view.
        label = format_provenance(result.provenance - TRANSIENT_LABELS)
        make_csv = partial(format_csv, result)
        shows_chart = result.has_chart and not as_table
        notes = result.remarks
        if shows_chart:
            chart = result.chart(**options)
            notes = chart.notes
            save = self._register_figure(chart, key, csv=make_csv)
            self._add_chart(chart.with_caption(label), key, save)
        elif label:
            self.note(f"{label}.", "warning")
        if not result.empty and (with_table or not shows_chart):
            self._add_table(result.to_display(_MAX_TABLE_ROWS), make_csv)
            if not result.has_layout and (scales := result.describe_scales()):
                self.text(scales, muted=True)
        for note in notes:
            self.text(note, muted=True)

    def view(
        self,
        key: str,
        view: str,
        props: Mapping[str, Any],
        on_event: Callable[[Any], None] | None = None,
        *,
        grow: bool = False,
        stand_in: Callable[[], Chart] | None = None,
    ) -> None:
        """Show a view written in TypeScript.

        Parameters
        ----------
        key : str
            Identifies the view within its panel.
        view : str
            The name of its file in `frontend/views/`, without the suffix.
        props : mapping
            Its properties, as JSON values.
        on_event : callable, optional
            Receives each value that the view passes to `send`.
        grow : bool
            Whether it takes the remaining height.
        stand_in : callable, optional
            Returns the chart that replaces the view where there is no browser.
        """
        self._add_node("view", key, view=view, props=self.drawing.add_part(props), grow=grow)
        if stand_in:
            self.drawing.fallback_charts[self.get_node_id(key)] = stand_in
        if on_event:
            self._register_handler(key, lambda event: on_event(event.value))

    def status(self, phase: str, text: str) -> None:
        """Show the status of the fit.

        Parameters
        ----------
        phase : str
            The phase, which sets the symbol and its colour.
        text : str
            The text.
        """
        self._add_node("status", phase=phase, text=text)

    def panel(self, panel: Drawable, size: Size | None = None) -> None:
        """Show another panel inside this one.

        Parameters
        ----------
        panel : Panel
            A panel on the same session.
        size : Size, optional
            Its size in pixels; by default this panel's.
        """
        self.drawing.include_drawing(
            self._nodes, panel.draw(self._snapshot, size or self.drawing.size)
        )

    def row(self) -> AbstractContextManager[None]:
        """Return a context whose contents are laid out side by side, wrapping if needed."""
        return self.box("row")

    @contextmanager
    def box(self, kind: str, key: str | None = None, **props: Any) -> Iterator[None]:
        """Group the context's contents in an element with the CSS class `mmtc-<kind>`.

        Parameters
        ----------
        kind : str
            The suffix of the CSS class.
        key : str, optional
            Identifies the element within its panel.
        **props
            Further properties of the node.
        """
        outer, inner = self._nodes, list[Node]()
        self._add_node("box", key, kind=kind, children=inner, **props)
        self._nodes = inner
        try:
            yield
        finally:
            self._nodes = outer

    def fit(self, network: Network, model: Model) -> Posterior | None:
        """Keep a further fit running while it is on screen, and return its latest draws.

        Parameters
        ----------
        network : Network
            The data.
        model : Model
            The model.

        Returns
        -------
        Posterior or None
            None until the first draws.
        """
        return self.fitting(network, model).posterior

    def fitting(self, network: Network, model: Model) -> FitProgress:
        """Keep a further fit running, and return its progress. A failure is shown as a note.

        Parameters
        ----------
        network : Network
            The data.
        model : Model
            The model.
        """
        request = FitRequest(network, model, self._snapshot.state.seed)
        progress = self.drawing.fits[request] = self._panel.session.get_progress(request)
        if progress.error:
            self.note(progress.error, "error")
        return progress

    def job[T](
        self,
        key: str,
        label: str,
        work: Callable[[Job], T | None],
        *,
        help: str,
        inputs: Hashable = (),
        follows_fit: bool = True,
    ) -> T | None:
        """Show a button that runs `work` in the background, with progress and Cancel.

        Parameters
        ----------
        key : str
            Identifies the control within its panel.
        label : str
            The button's text.
        work : callable
            Receives the `Job`, through which it reports progress, and returns the result.
        help : str
            The explanation shown while the control is hovered or focused.
        inputs : hashable
            The result is discarded when this changes.
        follows_fit : bool
            Whether it is also discarded when the fitted network, model or seed changes.

        Returns
        -------
        object or None
            The result, or the last partial one.
        """
        live, panel = self._snapshot, self._panel
        job_key = (
            inputs,
            (live.observed_network, live.model, live.state.seed) if follows_fit else None,
        )
        job = panel.jobs.get(key)
        if job and job.inputs != job_key:
            panel.jobs.pop(key).cancel()
            job = None

        def start_job() -> None:
            panel.jobs[key] = Job(work, job_key, panel.refresh)
            panel.session.submit_job(panel.jobs[key])

        with self.box("row", key):
            if job and job.running:
                self.progress(key, label, job)
            else:
                # The work may read the draws, so they must be this state's, and all of them.
                is_fit_pending = (
                    follows_fit and panel.needs_fit and not (live.finished and live.current)
                )
                self.button(
                    key, label, start_job, help=help, disabled=is_fit_pending, primary=job is None
                )
                if job is None:
                    self.text(help, muted=True)
                elif job.is_cancelled():
                    self.text("Cancelled before the end.", muted=True)
        if job and job.error:
            self.note(job.error, "error")
        return job.result if job else None

    def progress(self, key: str, label: str, job: Job) -> None:
        """Show a running job's Cancel button and its progress.

        Parameters
        ----------
        key : str
            Identifies the job within its panel. The button's key ends in "-cancel".
        label : str
            Names the progress bar for a screen reader.
        job : Job
            The job.
        """
        self.button(f"{key}-cancel", "Cancel", job.cancel, help="Stop this computation.")
        self._add_node("progress", label=label, done=job.completed_count, total=job.total_count)

    def _add_table(self, table: DisplayTable, make_csv: Callable[[], str]) -> None:
        self._add_node(
            "table",
            save=self._register_downloads("table", csv=make_csv),
            columns=[column.heading for column in table.columns],
            kinds=[column.kind for column in table.columns],
            main=sum(not column.is_detail for column in table.columns),
            groups=table.groups,
            rows=table.rows,
            more=table.omitted_count,
        )

    def _register_figure(self, chart: Chart, key: str, **formats: Callable[[], str]) -> Node:
        """Register a chart's save buttons and its size fields, and return their node."""
        size, session = get_figure_size(self._snapshot), self._panel.session
        save = self._register_downloads(
            key or "chart", **list_figure_formats(lambda: chart, size), **formats
        )
        self._register_handler("figure-size", lambda event: set_figure_size(session, *event.value))
        return {**save, "size": {"id": self.get_node_id("figure-size"), **size._asdict()}}

    def _add_chart(self, chart: Chart, key: str, save: Node) -> None:
        data = {name: json.dumps(rows) for name, rows in chart.data.items()}
        spec = self.drawing.add_part(chart.get_labelled_spec())
        self._add_node("chart", key or None, spec=spec, data=data, save=save)
