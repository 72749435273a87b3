"""The Export panel, which saves the very results that the other panels show, and the report."""

import re
from dataclasses import replace
from functools import partial
from typing import override

from mmtc_widgets.analysis.consistency.splits import DEFAULT_MULTI_ARM_RULE
from mmtc_widgets.analysis.refits import ProgressMonitor
from mmtc_widgets.results import Fit
from mmtc_widgets.results.report.catalogue import (
    DEFAULT_SECTIONS,
    EXACT_SPLITS,
    SECTIONS,
    resolve_sections,
)
from mmtc_widgets.session import Job, SessionSnapshot
from mmtc_widgets.session.fit_request import FitRequest
from mmtc_widgets.session.named_models import find_model_label
from mmtc_widgets.tables.export import format_csv
from mmtc_widgets.tables.result import ShownResult
from mmtc_widgets.widgets.covariate_controls import apply_covariate_values
from mmtc_widgets.widgets.figure_size import (
    FigureSize,
    get_figure_size,
    list_figure_formats,
    set_figure_size,
)
from mmtc_widgets.widgets.navigation import get_open_view
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.registry import PANELS, RESULT_VIEWS, get_panel_class
from mmtc_widgets.widgets.ui import Ui
lazy from mmtc_widgets.results.report.assembly import build_report
lazy from mmtc_widgets.results.report.content import ReportInputs, SplitCache
lazy from mmtc_widgets.results.report.page import render_page
lazy from mmtc_widgets.results.report.sections import find_unfitted_splits, fit_remaining_splits
lazy from mmtc_widgets.results.report.workbook import render_workbook
lazy from mmtc_widgets.results.script import HiddenBy, generate_script

_FOREST_PLOT, _RISKS, _NODE_SPLIT = "Effects", "Risks", "NodeSplit"
_VIEW_TITLES = {name: PANELS[name].title for name in RESULT_VIEWS}
_SECTION_LABELS = {name: each.title for name, each in SECTIONS.items()} | {
    EXACT_SPLITS: "Exact node-splits (refits the model)",
    "sensitivity": "Sensitivity analyses (pinned fits)",
    "views": "The view above, and results run on request",
}
_SPLIT_JOB, _REPORT_JOB = "splits", "report"


class Export(Panel):
    """Download a view's figure and table, a report, its tables, the joint draws or a script.

    Parameters
    ----------
    source, model, seed
        As for `Panel`.
    """

    identifier = "Export"
    streams = False
    _fit: Fit | None = None  # kept, since it caches the slow checks for the next download
    _splits: tuple[FitRequest, SplitCache] | None = None

    @override
    def render(self, ui: Ui, snapshot: SessionSnapshot, /) -> None:
        if not (snapshot.finished and snapshot.current and snapshot.pins_finished):
            ui.text("Exports are offered once the fit has finished.", muted=True)
            return
        view, selected = self._render_figures(ui, snapshot)
        # The report and the script also hold what was computed on request.
        requested = [panel.identifier for panel in self.find_linked_panels() if panel.jobs]
        results = {
            name: selected if name == view else self._get_shown_results(ui, snapshot, name)
            for name in _VIEW_TITLES
            if name in (_FOREST_PLOT, view, *requested)
        }
        # The report's own sections hold the forest plot and the pins.
        further = [each for name in results if name != _FOREST_PLOT for each in results[name]]
        inputs = self._collect_inputs(ui, snapshot, further)
        ui.heading("Report")
        self._render_report(ui, inputs, self._select_sections(ui, snapshot))
        _render_code(ui, inputs, [each for shown in results.values() for each in shown])

    def _render_figures(self, ui: Ui, snapshot: SessionSnapshot) -> tuple[str, list[ShownResult]]:
        """Offer one view's files, and return its identifier and its results."""
        ui.heading("One figure or table")
        visible, size = get_open_view(snapshot.state, "results"), get_figure_size(snapshot)
        with ui.row():
            text = "The result to save, as it is set on screen."
            view = ui.select(f"view:{visible}", "View", _VIEW_TITLES, visible, help=text)
            text = "The figure's printed width: about 85 for one column, and 170 for a whole page."
            set_width = partial(set_figure_size, self.session, dpi=size.dpi)
            ui.number("width", "Width, mm", size.width, help=text, on_change=set_width)
            text = "Dots per inch of a PNG. Journals ask for 300 to 1,200."
            set_dpi = partial(set_figure_size, self.session, size.width)
            ui.number("dpi", "PNG resolution, dpi", size.dpi, help=text, on_change=set_dpi)
        selected = self._get_shown_results(ui, snapshot, view)
        if not selected:
            ui.note(
                f"{_VIEW_TITLES[view]} has no result yet. "
                f"Open it under “{PANELS[view].tab}” to see what it needs.",
                "warning",
            )
        for index, shown in enumerate(selected):
            title = shown.result.title if len(selected) > 1 else _VIEW_TITLES[view]
            with ui.row():
                if len(selected) > 1:
                    ui.text(title)
                _offer_files(ui, shown, title, size, key_suffix=f"-{index + 1}" if index else "")
        return view, selected

    def _get_shown_results(self, ui: Ui, snapshot: SessionSnapshot, view: str) -> list[ShownResult]:
        """Return what a view shows, or would show if it were opened."""
        candidates = [panel for panel in self.find_linked_panels() if panel.identifier == view]
        panel = max(
            [self.get_child(get_panel_class(view)), *candidates],
            key=lambda panel: (bool(panel.jobs), bool(panel.widgets), panel.last_size is not None),
        )
        drawing = panel.draw(snapshot, panel.last_size)
        # Including it without its nodes keeps its further fits running and this panel current.
        ui.drawing.include_drawing([], replace(drawing, handlers={}, parts={}, results=[]))
        return drawing.results

    def _collect_inputs(
        self, ui: Ui, snapshot: SessionSnapshot, shown: list[ShownResult]
    ) -> ReportInputs:
        """Return what the report takes from the screen: comparator, covariates, baselines, pins."""
        snapshot_at_values, settings = apply_covariate_values(snapshot), snapshot.state.view
        if self._fit is None or self._fit.posterior is not snapshot_at_values.posterior:
            self._fit = Fit(snapshot_at_values.posterior)
        fit = self._fit
        comparator = settings.get("comparator")
        risk_options = {}
        if any(key.startswith(f"{_RISKS}.") for key in settings):
            calls = (each.result.call for each in self._get_shown_results(ui, snapshot, _RISKS))
            given = next((call.find_root().options for call in calls if call), {})
            risk_options = {name: given[name] for name in ("baseline", "time") if name in given}
        pins = snapshot_at_values.pinned_fits
        return ReportInputs(
            fit,
            str(comparator) if comparator in fit.network.treatments else None,
            {pin.name: Fit(pin.posterior) for pin in pins if pin.posterior},
            risk_options,
            shown,
            _find_mechanisms(snapshot),
            find_model_label(snapshot.state, snapshot.model),
            self._get_split_cache(snapshot),
        )

    def _get_split_cache(self, snapshot: SessionSnapshot) -> SplitCache:
        """Return the splits of this state that are already fitted, here or under Node-splitting."""
        state = snapshot.observed_network, snapshot.model, snapshot.state.seed
        request = FitRequest(*state)
        if self._splits is None or self._splits[0] != request:
            self._splits = request, {}
        cache = self._splits[1]
        for panel in self.find_linked_panels():
            job = panel.jobs.get("split") if panel.identifier == _NODE_SPLIT else None
            if job is None:
                continue
            match job.inputs:
                case ((_, rule), fitted) if rule == DEFAULT_MULTI_ARM_RULE and fitted == state:
                    for each in job.result or ():
                        cache[each.split.treatment, each.split.comparator] = each
        return cache

    def _render_report(self, ui: Ui, inputs: ReportInputs, sections: list[str]) -> None:
        if EXACT_SPLITS not in sections:
            if job := self.jobs.pop(_SPLIT_JOB, None):
                job.cancel()
        elif not _render_split_job(ui, inputs):
            return
        if not sections:
            ui.note("Tick at least one section.", "warning")
            return
        make_file = partial(self._make_report_file, inputs, resolve_sections(sections))
        with ui.row():
            if (job := self.jobs.get(_REPORT_JOB)) and job.running:
                ui.progress(_REPORT_JOB, "Report", job)
                return
            text = "One page with numbered figures and tables. Open it and print it for a PDF."
            make_page = partial(make_file, is_workbook=False)
            ui.download("report", "Report", "report.html", make_page, help=text)
            text = "The report's tables in one Excel workbook, with numbers as numbers."
            make_workbook = partial(make_file, is_workbook=True)
            ui.download("xlsx", "Its tables (xlsx)", "report-tables.xlsx", make_workbook, help=text)

    def _select_sections(self, ui: Ui, snapshot: SessionSnapshot) -> list[str]:
        """Draw the checkboxes in a fold, and return the choice even while it is closed."""
        key = f"{self.identifier}.sections"
        saved = snapshot.state.view.get(key)
        chosen = saved if isinstance(saved, list) else DEFAULT_SECTIONS
        sections = [name for name in SECTIONS if name in chosen]
        if ui.fold("choose", f"Sections ({len(sections)} of {len(SECTIONS)})"):
            ui.choices(
                "sections",
                "Include",
                _SECTION_LABELS,
                sections,
                help="A section that cannot apply to these data or this model says why.",
                on_change=partial(self.session.set_view, key),
            )
        return sections

    def _make_report_file(
        self, inputs: ReportInputs, sections: list[str], *, is_workbook: bool
    ) -> bytes | str:
        """Make a download's content, with progress and Cancel. It runs in the background."""

        def render_file(job: Job) -> bytes | str:
            monitor = ProgressMonitor(job.report_progress, job.is_cancelled)
            report = build_report(inputs, sections, monitor)
            return render_workbook(report) if is_workbook else render_page(report, monitor)

        job = self.jobs[_REPORT_JOB] = Job(render_file, None, self.refresh)
        job.run()
        self.jobs.pop(_REPORT_JOB, None)
        if job.result is None:
            raise ValueError(job.error or "The report was cancelled, so nothing was saved.")
        content: bytes | str = job.result
        return content


def _render_split_job(ui: Ui, inputs: ReportInputs) -> bool:
    """Offer to fit the splits that the report still needs, and return whether it needs none."""
    try:
        count = len(find_unfitted_splits(inputs))
    except ValueError:  # the model cannot be split, and the report says why
        return True
    if not count:
        return True

    def fit_splits(job: Job) -> None:
        monitor = ProgressMonitor(job.report_progress, job.is_cancelled)
        fit_remaining_splits(replace(inputs, monitor=monitor))

    text = f"Refits that the report still needs: {count}. Finished ones are kept if you cancel."
    ui.job(_SPLIT_JOB, "Fit the node-splits", fit_splits, help=text)
    return False


def _offer_files(ui: Ui, shown: ShownResult, title: str, size: FigureSize, key_suffix: str) -> None:
    stem = re.sub(r"\W+", "-", title.lower().replace("'", ""))
    formats = list_figure_formats(partial(shown.result.chart, **shown.chart_options), size)
    descriptions = {
        "svg": f"An editable figure, {size.width:g} mm wide.",
        "pdf": f"A vector figure, {size.width:g} mm wide.",
        "png": f"A picture, {size.width:g} mm wide at {size.dpi:g} dpi.",
    }
    for suffix, make in formats.items() if shown.result.has_chart else ():
        text = descriptions[suffix]
        ui.download(suffix + key_suffix, suffix.upper(), f"{stem}.{suffix}", make, help=text)
    text = "The numbers, with their scale and notes."
    ui.download(
        f"csv{key_suffix}", "CSV", f"{stem}.csv", partial(format_csv, shown.result), help=text
    )


def _render_code(ui: Ui, inputs: ReportInputs, results: list[ShownResult]) -> None:
    def make_script() -> str:
        calls = [shown.result.call for shown in results if shown.result.call]
        return generate_script(calls, inputs.hidden_by)

    def make_draws() -> str:
        return format_csv(inputs.fit.draws(inputs.comparator))

    ui.heading("To take further")
    with ui.row():
        text = "Every posterior draw of the effects, for a decision model."
        ui.download("draws", "Joint draws", "draws.csv", make_draws, help=text)
        text = "A script that reproduces what is on screen."
        ui.download("script", "Python script", "analysis.py", make_script, help=text)
    if ui.fold("methods", "Show the methods text"):
        for paragraph in inputs.fit.describe_methods().split("\n\n"):
            ui.text(paragraph)
    if ui.fold("python", "Show the Python"):
        ui.code(make_script())


def _find_mechanisms(snapshot: SessionSnapshot) -> HiddenBy:
    state = snapshot.state
    return {
        scenario.observed_network: (scenario.network, scenario.mechanism)
        for scenario in (state.scenario, *(pin.scenario for pin in state.pins))
        if scenario.mechanism and scenario.observed_network.has_hidden_results
    }
