"""The panel that fits the model across a range of one prior setting."""

from dataclasses import replace
from typing import override

lazy import pandas as pd

from mmtc_widgets.analysis.arguments import require_results
from mmtc_widgets.analysis.refits import ProgressMonitor
from mmtc_widgets.analysis.sensitivity.settings import get_sweep_ranges
from mmtc_widgets.analysis.sensitivity.sweep import MIN_VALUE_COUNT, run_sweep
from mmtc_widgets.analysis.sensitivity.sweep_table import build_sweep_table
from mmtc_widgets.model import resolve_model
from mmtc_widgets.session import Job, SessionSnapshot
from mmtc_widgets.widgets.outcome_choice import select_outcome_or_all
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.result_panel import render_table_toggle
from mmtc_widgets.widgets.ui import Ui

_JOB_CONTROLS_HEIGHT = 36  # pixels


class Sweep(Panel):
    """The effects at each value of a prior setting."""

    identifier = "Sweep"
    needs_fit = False
    streams = False

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        network, seed = live.observed_network, live.state.seed
        require_results(network)
        model = resolve_model(live.model, network)
        ranges = get_sweep_ranges(network, model)
        with ui.row():
            scopes = {name: " and ".join(each.outcomes) for name, each in ranges.items()}
            options = {
                scopes[name]: " and ".join(map(network.labels.format_outcome, each.outcomes))
                or "All outcomes"
                for name, each in ranges.items()
            }
            scope = ""
            if len(options) > 1:
                help = (
                    "Vary one outcome's SD or one pair's correlation. The others keep their prior."
                )
                scope = ui.select("pair", "For", options, help=help)
            labels = {name: each.label for name, each in ranges.items() if scopes[name] == scope}
            setting = ui.select("setting", "Vary", labels, help="The prior setting to sweep.")
            default = ranges[setting]
            low = ui.number(f"low:{default.label}", "From", default.low, help="The first value.")
            high = ui.number(f"high:{default.label}", "To", default.high, help="The last value.")
            as_table = render_table_toggle(ui)
        values = tuple(replace(default, low=low, high=high).list_values())
        shared_comparator = live.state.view.get("comparator")
        comparator = shared_comparator if shared_comparator in network.treatments else None

        def run_fits(job: Job) -> tuple[pd.DataFrame, ...]:
            tables: tuple[pd.DataFrame, ...] = ()
            monitor = ProgressMonitor(job.report_progress, job.is_cancelled)
            for table in run_sweep(
                network, model, setting, values, comparator=comparator, seed=seed, monitor=monitor
            ):
                tables = (*tables, table)
                job.publish_result(tables)
            return tables

        text = f"Fit the model at {len(values)} values, and plot each effect against them."
        with ui.row():
            inputs = setting, values, comparator
            tables = ui.job("sweep", "Sweep", run_fits, help=text, inputs=inputs)
            if not tables or len(tables) < MIN_VALUE_COUNT:
                return
            outcome = select_outcome_or_all(ui, self.session, live, network)
        result = build_sweep_table(
            network, model, setting, tables, comparator=comparator, seed=seed
        )
        if outcome in set(result["outcome"]):
            result = result.select_rows(outcome=outcome)
        ui.result(result, as_table=as_table, reserved_height=_JOB_CONTROLS_HEIGHT, planned=values)
