"""Meta-regression: the model's design, the bubble plot, and the heterogeneity explained."""

from typing import override

from mmtc_widgets.analysis.regression.explained import require_explainable
from mmtc_widgets.analysis.regression.regression_table import (
    build_explained_table,
    build_regression_table,
)
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.tables import Result
from mmtc_widgets.tables.covariate_notes import get_covariate_label
from mmtc_widgets.widgets.covariate_controls import apply_covariate_values, select_covariate_values
from mmtc_widgets.widgets.design_controls import DesignControls
from mmtc_widgets.widgets.name_options import list_treatment_options
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.panels.variant_panel import VariantPanel
from mmtc_widgets.widgets.result_panel import render_table_toggle, select_comparator, select_outcome
from mmtc_widgets.widgets.ui import Ui

_ROW_HEIGHT = 32  # pixels
_NO_COVARIATES = "Tick a covariate, to see whether the effects change with it."
_NO_COLUMNS = "For other covariates, add them under Evidence, Study columns."
_STRUCTURE_HINTS = {
    "additive": "Each component's effect, and any package of them, is in the view Components. "
    "The assumption is tested in the view Additivity.",
    "unrelated": "Compare this fit with the usual one in the view Deviance against deviance.",
}


class Design(Panel):
    """What the effects are made of: covariates, their slopes, and components."""

    identifier = "Design"
    needs_fit = False

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        controls, model = DesignControls(ui, self.session), live.model
        with ui.row():
            controls.render_structure()
        with ui.row():
            controls.render_covariates()
            controls.render_slopes()
        if model.slope_sd and ui.fold("advanced", "More settings"):
            controls.render_slope_sd()
        if hint := _STRUCTURE_HINTS.get(model.effects):
            ui.text(hint, muted=True)
        if not model.covariates:
            _render_instructions(ui, live)
        elif live.latest_posterior and live.posterior.model.covariates:
            with ui.box("column", "bubbles", fitted=True):
                with ui.row():
                    result = _select_regression(ui, apply_covariate_values(live))
                ui.result(result, key="bubbles", reserved_height=3 * _ROW_HEIGHT)


class Regression(Panel):
    """The bubble plot: each study's estimate against a covariate, with the model's line."""

    identifier = "Regression"

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        with ui.row():
            DesignControls(ui, self.session).render_covariates()
        if not live.posterior.model.covariates:
            _render_instructions(ui, live)
            return
        live, height = select_covariate_values(ui, self.session, live)
        with ui.row():
            result = _select_regression(ui, live)
            as_table = render_table_toggle(ui)
        ui.result(result, as_table=as_table, reserved_height=_ROW_HEIGHT + height)


class ExplainedHeterogeneity(VariantPanel):
    """The between-study SD with and without the covariates."""

    identifier = "ExplainedHeterogeneity"

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        with ui.row():
            DesignControls(ui, self.session).render_covariates()
            as_table = render_table_toggle(ui)
        if not live.model.covariates:
            _render_instructions(ui, live)
            return
        if live.current:
            require_explainable(live.posterior)
        model = live.model.replace(covariates=None)
        if (result := self.compare_with(ui, live, model, build_explained_table)) is not None:
            ui.result(result, as_table=as_table)


def _render_instructions(ui: Ui, live: SessionSnapshot) -> None:
    if not live.model.covariates:
        ui.text(_NO_COVARIATES + f" {_NO_COLUMNS}" * (not live.network.study_columns), muted=True)


def _select_regression(ui: Ui, live: SessionSnapshot) -> Result:
    """Draw a menu for each choice that has several options, and return the selected line."""
    posterior, network = live.posterior, live.posterior.network
    labels = {each.name: get_covariate_label(each.name) for each in posterior.design.covariates}
    covariate, outcome, comparator = next(iter(labels)), network.outcomes[0], network.treatments[0]
    if len(labels) > 1:
        covariate = ui.select("across", "Across", labels, help="The horizontal axis's covariate.")
    if len(network.outcomes) > 1:
        outcome = select_outcome(ui, live)
    if len(network.treatments) == 2 and live.state.view.get("comparator") in network.treatments:
        comparator = live.state.view["comparator"]
    treatment = None
    if len(network.treatments) > 2:
        comparator = select_comparator(ui, live)
        others = list_treatment_options(network, excluded=comparator)
        treatment = ui.select("/treatment", "Treatment", others, help="The treatment shown.")
    return build_regression_table(posterior, treatment, outcome, comparator, covariate=covariate)
