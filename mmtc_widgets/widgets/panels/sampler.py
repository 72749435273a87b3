"""The chains and their diagnostics."""

import math
from typing import override

from mmtc_widgets.analysis.effects.parameters_table import build_parameters_table, build_trace_table
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.widgets.name_options import list_treatment_options
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.result_panel import select_outcome
from mmtc_widgets.widgets.ui import Ui

_TEXT_HEIGHT = 66


class Sampler(Panel):
    """Live traces, and the convergence diagnostics."""

    identifier = "Sampler"

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        posterior = live.posterior
        diagnostics, network = posterior.diagnostics, posterior.network
        with ui.row():
            outcome = select_outcome(ui, live)
            treatment = ui.select(
                "treatment",
                "Treatment",
                list_treatment_options(network, excluded=network.reference),
                help="Its effect against the reference is drawn.",
            )
            as_table = ui.toggle("table", "Table", help="Every parameter, with its ESS and R-hat.")
        if math.isnan(diagnostics.r_hat):
            ui.text("The diagnostics follow once the chains have enough draws.")
        else:
            ui.text(
                f"Effective sample size {diagnostics.ess:,.0f} · R-hat {diagnostics.r_hat:.3f} · "
                f"{diagnostics.divergences} divergent of {diagnostics.draws:,} draws"
            )
        if as_table and live.finished:
            ui.result(build_parameters_table(posterior), as_table=True)
        elif as_table:
            ui.text("The table follows when sampling ends.", muted=True)
        else:
            traces = build_trace_table(posterior, treatment, outcome)
            ui.result(traces, key="traces", reserved_height=_TEXT_HEIGHT)
            ui.text(
                "Healthy chains overlap, with no drift. R-hat near 1 says that they agree; the "
                "effective sample size, how many independent draws they are worth.",
                muted=True,
            )
