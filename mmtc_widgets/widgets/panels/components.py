"""Additive components: their effects, a package of the user's choice, and the check."""

from functools import partial
from typing import override

from mmtc_widgets.analysis.components.components_table import (
    build_additivity_table,
    build_components_table,
    build_packages_table,
    get_ordinary_model,
)
from mmtc_widgets.analysis.components.packages import add_to_comparator, get_component_comparator
from mmtc_widgets.analysis.effects.comparison_table import build_comparison_table
from mmtc_widgets.model import resolve_model
from mmtc_widgets.network.labels import COMPONENT_SEPARATOR
from mmtc_widgets.session import Session, SessionSnapshot
from mmtc_widgets.tables import Result
from mmtc_widgets.widgets.name_options import list_treatment_options
from mmtc_widgets.widgets.outcome_choice import select_outcome_or_all
from mmtc_widgets.widgets.panels.variant_panel import VariantPanel
from mmtc_widgets.widgets.result_panel import ResultPanel, render_table_toggle
from mmtc_widgets.widgets.ui import Ui

_SENTENCE_HEIGHT, _CARD_PADDING, _OUTCOME_ROW_HEIGHT = 50, 18, 32  # pixels


class Components(ResultPanel):
    """Each component's effect, and that of any package, whether or not a study tried it."""

    identifier = "Components"
    reserved_height = _CARD_PADDING + _OUTCOME_ROW_HEIGHT
    follows_covariates = True

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        if _require_additive_model(ui, self.session, live):
            super().render(ui, live)

    @override
    def compute_result(self, ui: Ui, live: SessionSnapshot) -> Result:
        outcome = select_outcome_or_all(ui, self.session, live)
        components = live.posterior.design.components
        options = list_treatment_options(live.posterior.network, components)
        help = "Tick two or more components, to add their package to the plot."
        with ui.box("card"), ui.row():  # apart from the Table checkbox
            package = ui.choices("package", "Package", options, help=help)
        if len(package) < 2:
            result = build_components_table(live.posterior)
        else:
            additions = [*components, COMPONENT_SEPARATOR.join(package)]
            result = build_packages_table(
                live.posterior,
                [add_to_comparator(live.posterior, name) for name in additions],
                get_component_comparator(live.posterior),
            )
        return result if outcome is None else result.select_rows(outcome=outcome)


class Additivity(VariantPanel):
    """The additive model beside the ordinary one, in which each package has its own effect."""

    identifier = "Additivity"

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        if not _require_additive_model(ui, self.session, live):
            return
        views = {"effects": "Both models' effects", "test": "Test by outcome"}
        help = "Where the two models disagree, a package is more or less than the sum of its parts."
        with ui.row():
            view = ui.select("view", "Show", views, help=help, style="buttons")
            outcome = select_outcome_or_all(ui, self.session, live) if view == "effects" else None
            as_table = render_table_toggle(ui)
        model = get_ordinary_model(live.model)
        tests = self.compare_with(ui, live, model, build_additivity_table)
        if tests is None:
            return
        if view == "test":
            ui.result(tests, as_table=as_table, with_table=True)
        elif ordinary := self.fit_variant(ui, live, model):
            warnings = live.posterior.diagnostics.notes  # the comparison repeats these
            ui.text(" ".join(note for note in tests.remarks if note not in warnings))
            result = build_comparison_table(
                {"Additive": live.posterior, "Ordinary": ordinary}, outcome=outcome
            )
            ui.result(
                result, as_table=as_table, reserved_height=_SENTENCE_HEIGHT + _OUTCOME_ROW_HEIGHT
            )


def _require_additive_model(ui: Ui, session: Session, live: SessionSnapshot) -> bool:
    """Return whether the fit is of additive components. If the model is not, offer to change it."""
    if live.model.effects == "additive":
        return live.posterior.model.effects == "additive"
    ui.text(
        "This needs a model in which a treatment named A+B is a package of the components A and "
        "B, whose effects add up.",
        muted=True,
    )
    help = "Change the model, as “Effects are” does under Design. This can be undone."
    ui.button(
        "additive", "Use components", partial(_use_components, session), help=help, primary=True
    )
    return False


def _use_components(session: Session) -> None:
    model = resolve_model(session.model.replace(effects="additive"), session.network)
    session.edit("Use components", model=model)
