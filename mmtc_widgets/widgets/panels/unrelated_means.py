"""The deviance-against-deviance plot."""

from typing import override

from mmtc_widgets.analysis.model_fit.unrelated_means import get_counterpart_model
from mmtc_widgets.analysis.model_fit.unrelated_means_table import build_deviance_comparison_table
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.widgets.panels.variant_panel import VariantPanel
from mmtc_widgets.widgets.result_panel import render_table_toggle
from mmtc_widgets.widgets.ui import Ui


class UnrelatedMeans(VariantPanel):
    """How well each result fits with and without the assumption of consistency."""

    identifier = "UnrelatedMeans"

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        with ui.row():
            ui.text("Unrelated means give each comparison its own effect.", muted=True)
            as_table = render_table_toggle(ui)
        model = get_counterpart_model(live.model)
        result = self.compare_with(ui, live, model, build_deviance_comparison_table)
        if result is not None:
            ui.result(result, as_table=as_table)
