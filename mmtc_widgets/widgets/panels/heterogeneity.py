"""Prior and posterior densities."""

from typing import override

from mmtc_widgets.analysis.effects.parameters_table import build_density_table, list_density_plots
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.widgets.name_options import list_treatment_options
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.result_panel import render_table_toggle
from mmtc_widgets.widgets.ui import Ui

_PARAMETERS = ("sigma", "rho", "tau")
_CONTROL_HEIGHT, _TEXT_HEIGHT = 50, 50


class Heterogeneity(Panel):
    """How far the data have moved the SDs and correlations from their priors."""

    identifier = "Heterogeneity"

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        with ui.row():
            as_table = render_table_toggle(ui)
        height = ui.height - _CONTROL_HEIGHT - _TEXT_HEIGHT
        if render_densities(ui, live, _PARAMETERS, ui.width, height, as_table=as_table):
            ui.text("Where the two curves coincide, the answer is the prior's.", muted=True)
        else:
            ui.text("This model estimates no heterogeneity.")


def render_densities(
    ui: Ui,
    live: SessionSnapshot,
    parameters: tuple[str, ...],
    width: int,
    height: int,
    *,
    as_table: bool = False,
    one_at_a_time: bool = False,
) -> bool:
    """Draw the densities of the parameters that the fit estimates, and return whether any was.

    Parameters
    ----------
    ui : Ui
        Receives the content.
    live : SessionSnapshot
        The state and its fit.
    parameters : tuple of str
        The names, as `Fit.prior_posterior` takes them.
    width, height : int
        In pixels.
    as_table : bool
        Whether to show the numbers in place of the chart.
    one_at_a_time : bool
        Whether to draw one of several plots, with a menu of them.
    """
    posterior = live.latest_posterior
    if posterior is None:
        return False
    treatments, treatment = posterior.evidence.treatments[1:], None
    if "sigma" in parameters and posterior.model.heterogeneity == "unstructured" and treatments[1:]:
        help = (
            "Under unstructured heterogeneity, each comparison with the reference has its own SD."
        )
        options = list_treatment_options(posterior.network, treatments)
        treatment = ui.select("treatment", "SDs of", options, help=help)
        height -= _CONTROL_HEIGHT
    result = build_density_table(posterior, parameters, treatment=treatment)
    if one_at_a_time and len(plots := list_density_plots(result, posterior.network)) > 1:
        help = "The parameter whose prior and posterior are drawn."
        parameter, outcome = plots[ui.select("plot", "Plot", list(plots), help=help)]
        result = result[(result["parameter"] == parameter) & (result["outcome"] == outcome)]
    if not result.empty:
        with ui.box("column", "densities", fitted=True):
            ui.result(result, as_table=as_table, key="prior-posterior", width=width, height=height)
    return not result.empty
