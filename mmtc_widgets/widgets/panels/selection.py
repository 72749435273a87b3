"""The panel that varies how selectively the results were reported."""

import math
from collections.abc import Callable, Hashable
from functools import lru_cache, partial
from typing import override

from mmtc_widgets.analysis.refits import ProgressMonitor
from mmtc_widgets.analysis.reporting_bias.selection import (
    SEARCH_RATIOS,
    build_selection_model,
    estimate_effects,
    reweight_effects,
    summarize_refit,
)
from mmtc_widgets.analysis.reporting_bias.selection_table import (
    build_selection_table,
    build_tipping_ratio_table,
)
from mmtc_widgets.model import resolve_model
from mmtc_widgets.model.selection.setting import (
    ESTIMATED,
    ReportingRatio,
    Selection,
    describe_selection,
    normalize_selection,
)
from mmtc_widgets.model.selection_data import resolve_selection
from mmtc_widgets.network import Network
from mmtc_widgets.readers.cells import parse_number
from mmtc_widgets.session import Job, SessionSnapshot
from mmtc_widgets.tables import Result
from mmtc_widgets.widgets.name_options import list_treatment_options
from mmtc_widgets.widgets.outcome_choice import select_outcome_or_all
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.result_panel import render_table_toggle, select_comparator
from mmtc_widgets.widgets.ui import Ui
lazy from mmtc_widgets.inference.posterior import Posterior

_KIND_LABELS = {"significance": "Significant", "direction": "Significant and favourable"}
_MAX_SLIDER_RATIO, _SLIDER_STEP = 20, 0.5
_RESERVED_HEIGHT = 155  # pixels: two further rows of controls, the tipping ratios and the fold
_MAX_CHARACTERS_PER_PIXEL = 0.55  # about four lines; longer conclusions go below the chart
_MAX_AUTOMATIC_STUDY_COUNT = 100  # a larger network's refits take minutes, so they wait for a click
_CACHED_ESTIMATE_COUNT = 64  # a drag back and forth returns to the same ratios


class SelectionModel(Panel):
    """The effects if significant results were favoured, and where conclusions change."""

    identifier = "SelectionModel"
    streams = False
    _posterior: Posterior | None = None

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        with ui.row():
            ratio = ui.slider(
                "ratio",
                "Reporting odds ratio",
                1,
                _MAX_SLIDER_RATIO,
                live.state.get_setting(f"{self.identifier}.ratio", 1.0),
                step=_SLIDER_STEP,
                help="The odds that a favoured result was reported, over the odds for any other. "
                "At 1 nothing is selected. You can type a larger number.",
                on_change=self._set_ratio,
            )
            as_table = render_table_toggle(ui)
        with ui.row():
            by = ui.select(
                "by",
                "Favoured",
                _KIND_LABELS,
                help="The results that studies prefer to report: any with p < 0.05, or only those "
                "that favour the treatment over the study's comparator.",
            )
            comparator = select_comparator(ui, live)
            outcome = select_outcome_or_all(ui, self.session, live)
        if ui.fold("more", "Use in every view; arm sizes"):
            with ui.box("settings"):
                self._render_model_control(ui, live, ratio, by)
                self._render_size_controls(ui, live.network)
        posterior: Posterior | None = live.posterior
        if live.posterior.model.selection is not None:
            posterior = ui.fit(live.observed_network, live.model.replace(selection=None))
        if posterior is None:
            ui.text("Waiting for the fit without selection…", muted=True)
            return
        result = self._compute_result(ui, posterior, ratio, by, comparator)
        tipping_ratios = self._find_tipping_ratios(ui, posterior, by, comparator)
        remarks = () if tipping_ratios is None else tipping_ratios.remarks
        conclusions = " ".join(note for note in remarks if note not in result.remarks)
        is_short = len(conclusions) <= _MAX_CHARACTERS_PER_PIXEL * ui.width
        if conclusions and is_short:
            ui.text(conclusions)
        ui.result(
            result,
            as_table=as_table,
            reserved_height=_RESERVED_HEIGHT,
            outcome=outcome,
        )
        if not is_short:
            ui.text(conclusions)
        if as_table and tipping_ratios is not None:
            ui.result(tipping_ratios, key="tipping")

    def _compute_result(
        self, ui: Ui, posterior: Posterior, ratio: float, by: str, comparator: str
    ) -> Result:
        if posterior is not self._posterior:
            self._posterior = posterior
            self._reweight = lru_cache(_CACHED_ESTIMATE_COUNT)(partial(reweight_effects, posterior))
        estimate = self._reweight(ratio, by, comparator)
        is_final = estimate.is_reliable
        if not is_final and posterior.diagnostics.finished and not posterior.is_preview:
            refit = ui.fitting(posterior.network, build_selection_model(posterior, ratio, by))
            if refit.posterior is not None:
                estimate = summarize_refit(posterior, refit.posterior, comparator)
                is_final = refit.finished
        return build_selection_table(posterior, estimate, ratio, by, comparator, is_final=is_final)

    def _find_tipping_ratios(
        self, ui: Ui, posterior: Posterior, by: str, comparator: str
    ) -> Result | None:
        """Search in the background, and show the search's state until it has a result."""

        def search_ratios(job: Job) -> Result | None:
            monitor = ProgressMonitor(is_cancelled=job.is_cancelled)
            estimates = list(estimate_effects(posterior, SEARCH_RATIOS, by, comparator, monitor))
            if job.is_cancelled():
                return None
            return build_tipping_ratio_table(posterior, estimates, by, comparator)

        inputs = posterior, by, comparator
        if len(posterior.evidence.studies) <= _MAX_AUTOMATIC_STUDY_COUNT:
            is_ready = posterior.diagnostics.finished and not posterior.is_preview
            result = self._run_search(ui, search_ratios, inputs, is_ready)
        else:
            text = f"Fit the model at up to {len(SEARCH_RATIOS) - 1} ratios."
            result = ui.job(
                "search", "Find where conclusions change", search_ratios, help=text, inputs=inputs
            )
        return result

    def _run_search(
        self, ui: Ui, search: Callable[[Job], Result | None], inputs: Hashable, is_ready: bool
    ) -> Result | None:
        """Start a job without a button, unless it has run for these inputs."""
        job = self.jobs.get("tipping")
        if job and (job.inputs != inputs or job.is_cancelled()):
            self.jobs.pop("tipping").cancel()
            job = None
        if job is None and is_ready:
            job = self.jobs["tipping"] = Job(search, inputs, self.refresh)
            self.session.submit_job(job)
        result: Result | None = job.result if job else None
        if job and job.error:
            ui.note(job.error, "error")
        elif result is None:
            ui.text("Looking for the ratios at which conclusions change…", muted=True)
        return result

    def _render_model_control(self, ui: Ui, live: SessionSnapshot, ratio: float, by: str) -> None:
        current = live.model.selection
        labels: dict[Selection | None, str] = {None: "no selection"}
        for each in (ratio, ESTIMATED):
            option = normalize_selection(ReportingRatio(each, by))
            labels[option] = "an estimated ratio" if each == ESTIMATED else f"a ratio of {ratio:g}"
        if current not in labels:
            labels[current] = describe_selection(current)
        with ui.row():
            ui.select(
                "model",
                "The model assumes",
                labels,
                current,
                help="Put selection into the model itself, so that every view, export and saved "
                "file uses it.",
                on_change=self._set_selection,
            )

    def _render_size_controls(self, ui: Ui, network: Network) -> None:
        ui.text(
            "Every unreported result is suspect until you click its cell in the grid of studies to "
            "mark it as never measured.",
            muted=True,
        )
        with ui.row():
            arms = ui.choices(
                "arms",
                "Arms",
                list_treatment_options(network),
                help="The treatments of a trial that you know of, but that reported no outcome.",
            )
            ui.button(
                "add",
                "Add a study without results",
                partial(self._add_study, arms),
                help="Tick two or more arms first. Then type each arm's size.",
                disabled=len(arms) < 2,
            )
        if not network.studies:
            return
        with ui.row():
            name = ui.select(
                "study", "Sizes of", network.studies, help="The study whose arm sizes are shown."
            )
            field = self._get_size_field()
            for size in network.study(name).resolved_sizes:
                value = getattr(size, field)
                ui.entry(
                    f"size:{size.treatment}",
                    network.labels.format_treatment(size.treatment),
                    "" if value is None else f"{value:.12g}",
                    help=f"The arm's {'participants' if field == 'n' else 'person-time'}, which "
                    "say how precise its unreported results would have been.",
                    on_change=partial(self._set_size, name, size.treatment, field),
                )

    def _get_size_field(self) -> str:
        sizes = [size for study in self.network.records for size in study.resolved_sizes]
        has_only_exposure = any(s.exposure for s in sizes) and not any(s.n for s in sizes)
        return "exposure" if has_only_exposure else "n"

    def _set_ratio(self, ratio: float) -> None:
        if not 1 <= ratio < math.inf:
            raise ValueError(f"Reporting odds ratio must be 1 or more, not {ratio:g}.")
        self.session.set_view(f"{self.identifier}.ratio", ratio)

    def _set_selection(self, selection: Selection | None) -> None:
        network, model = (
            self.session.snapshot.observed_network,
            self.model.replace(selection=selection),
        )
        if selection is not None:
            resolve_selection(network, resolve_model(model, network))  # raises before the edit
        self.session.edit("Change the selection model", model=model)

    def _add_study(self, arms: list[str]) -> None:
        network = self.network.add_study(None, arms)
        self.session.edit("Add a study without results", network=network)
        self.session.set_view(f"{self.identifier}.study", network.studies[-1])

    def _set_size(self, study: str, treatment: str, field: str, text: str) -> None:
        try:
            size = parse_number(text.strip(), ".")
        except ValueError:
            label = self.network.labels.format_treatment(treatment)
            raise ValueError(f"The size of {label} must be a number, not “{text}”.") from None
        network = self.network.set_arm_sizes(study, {treatment: size}, field=field)
        self.session.edit(f"Set an arm size of {study}", network=network)
