"""Panels on whether direct and indirect evidence agree."""

from typing import override

from mmtc_widgets.analysis.consistency.node_split import fit_splits
from mmtc_widgets.analysis.consistency.node_split_table import NO_SPLITS_MESSAGE, build_split_table
from mmtc_widgets.analysis.consistency.split_rows import SplitEstimate
from mmtc_widgets.analysis.consistency.splits import MultiArmRule, find_splits
from mmtc_widgets.analysis.refits import ProgressMonitor
from mmtc_widgets.network.messages import Message
from mmtc_widgets.results import Fit
from mmtc_widgets.session import Job, SessionSnapshot
from mmtc_widgets.widgets.panels.check_panel import CheckPanel
from mmtc_widgets.widgets.result_panel import render_table_toggle, select_outcome
from mmtc_widgets.widgets.ui import Ui

_MULTI_ARM_LABELS: dict[MultiArmRule, str] = {"apart": "Taken apart", "whole": "Kept whole"}
_JOB_CONTROLS_HEIGHT = 80  # pixels
_TESTS = {
    "design_by_treatment": ("Design by treatment", Fit.design_by_treatment),
    "micm": ("MICM and OICM", Fit.micm),
    "loop_terms": ("Loops", Fit.loop_terms),
}


class NodeSplit(CheckPanel):
    """Approximate splits that follow each edit, and exact ones on request."""

    identifier = "NodeSplit"

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        with ui.row():
            outcome = select_outcome(ui, live)
            as_table = render_table_toggle(ui)
        network, model, seed = live.posterior.network, live.model, live.state.seed
        names, outcome_index = network.treatments, network.outcomes.index(outcome)
        splits = {
            f"{names[split.treatment]} v {names[split.comparator]}": split
            for split in find_splits(network.evidence())
        }
        if not any(outcome_index in split.outcomes for split in splits.values()):
            ui.note(Message(t"{outcome:outcome}: {NO_SPLITS_MESSAGE}"))
            return
        with ui.row():
            options = {"": f"All {len(splits)} comparisons"} | {
                key: network.labels.format_comparison(names[each.treatment], names[each.comparator])
                for key, each in splits.items()
            }
            text = "Each comparison takes one fit of the model, which covers all of its outcomes."
            selected = ui.select("pair", "Fit exactly", options, help=text)
            text = (
                "Taken apart, a study that holds both treatments gives direct evidence only. Kept "
                "whole, its other arms also count against the comparator, as indirect evidence."
            )
            multi_arm = ui.select("multi_arm", "Multi-arm studies", _MULTI_ARM_LABELS, help=text)

        def run_splits(job: Job) -> tuple[SplitEstimate, ...]:
            estimates: tuple[SplitEstimate, ...] = ()
            for estimate in fit_splits(
                network,
                model,
                [splits[selected]] if selected else list(splits.values()),
                multi_arm=multi_arm,
                seed=seed,
                monitor=ProgressMonitor(job.report_progress, job.is_cancelled),
            ):
                estimates = (*estimates, estimate)
                job.publish_result(estimates)
            return estimates

        text = f"Refit the model to split {options[selected] if selected else 'each comparison'}."
        estimates = ui.job("split", "Split", run_splits, help=text, inputs=(selected, multi_arm))
        if estimates and any(outcome_index in each.split.outcomes for each in estimates):
            result = build_split_table(
                network, model, estimates, outcome=outcome, multi_arm=multi_arm, seed=seed
            )
        else:
            result = self.get_result(live, Fit.screen_splits, outcome=outcome, multi_arm=multi_arm)
        ui.result(result, as_table=as_table, reserved_height=_JOB_CONTROLS_HEIGHT)


class Consistency(CheckPanel):
    """Tests of the whole network: Liu's MICM and OICM, and design by treatment."""

    identifier = "Consistency"

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        text = (
            "Design by treatment asks whether studies of different sets of treatments agree. "
            "Liu's MICM asks whether the effects add up around each loop, on all outcomes at "
            "once; OICM asks that of one outcome."
        )
        labels = {name: label for name, (label, _) in _TESTS.items()}
        with ui.row():
            _, method = _TESTS[ui.select("test", "Test", labels, help=text, style="buttons")]
        ui.result(self.get_result(live, method), with_table=True)
