"""The states in which each view is checked: as it opens, with something to show, and its modes."""

from contextlib import contextmanager
from functools import partial
from typing import NamedTuple

import mmtc_widgets as mw
from mmtc_widgets.widgets.registry import get_panel_class
from tests.browser.screen.explorer_page import Control
from tests.browser.screen.networks import list_display_names

_COVARIATE = "Mean age"
_REPEAT_COUNT = 4
# A longer menu chooses what is shown, such as a prior's family, and not how.
_MAX_MODE_COUNT = 6


class Mode(NamedTuple):
    """A value of a control that changes what a view looks like."""

    control: Control
    value: object
    initial_value: object

    @property
    def name(self):
        label = self.control.node["label"]
        return label if isinstance(self.value, bool) else f"{label} {self.value}"


def _pin_two_fits(page):
    explorer = page.explorer
    initial_model = explorer.model
    with page.batch_changes():
        for model in ("achana-1", "achana-3"):
            explorer.model = model
            explorer.session.pin()
        explorer.model = initial_model


def _add_covariate(page):
    network = page.explorer.network
    ages = {study: 30 + 7 * index % 40 for index, study in enumerate(network.studies)}
    page.explorer.session.edit(
        "Add a covariate",
        network=network.set_column(_COVARIATE, ages),
        model=page.explorer.model.replace(covariates=_COVARIATE),
    )


def _hide_results(page):
    page.explorer.session.edit("Hide results", mechanism=mw.Mechanism("mnar", 0.2))


def _split_components(page):
    if any("+" in treatment for treatment in page.explorer.network.treatments):
        page.explorer.model = page.explorer.model.replace(effects="additive")


def _run_job(page, control_id):
    page.set_control(page.find_control(control_id))


def _split_one_comparison(page):
    control = page.find_control("NodeSplit.pair")
    page.set_control(control, control.node["options"][1])
    _run_job(page, "NodeSplit.split")


def _repeat_simulation(page):
    page.explorer.session.set_view("RepeatedSimulation.repeats", _REPEAT_COUNT)
    _run_job(page, "RepeatedSimulation.run")


# The step after which a view has its full content.
PREPARATIONS = {
    "Effects": _pin_two_fits,
    "Scenarios": _pin_two_fits,
    "ModelComparison": _pin_two_fits,
    "Design": _add_covariate,
    "Columns": _add_covariate,
    "Regression": _add_covariate,
    "ExplainedHeterogeneity": _add_covariate,
    "Hiding": _hide_results,
    "Bias": _hide_results,
    "Components": _split_components,
    "Additivity": _split_components,
    "NodeSplit": _split_one_comparison,
    "LeaveOneOut": partial(_run_job, control_id="LeaveOneOut.run"),
    "Sweep": partial(_run_job, control_id="Sweep.sweep"),
    "RepeatedSimulation": _repeat_simulation,
}


def list_modes(page, view, *, folds_only):
    """Return each other value of a view's checkboxes, folds and short menus.

    Options that name a study, a treatment or an outcome select data, and are left out.
    """
    network, modes = page.explorer.network, []
    names = [*list_display_names(network), *network.outcomes]
    for control in page.list_controls(view):
        node = control.node
        if node["type"] == "fold" or (node["type"] == "toggle" and not folds_only):
            modes.append(Mode(control, not node["value"], node["value"]))
        elif node["type"] == "select" and not folds_only:
            initial = node["options"][node["value"]]
            options = [each for each in node["options"] if not _mentions_name(each, names)]
            if len(options) <= _MAX_MODE_COUNT:
                modes += [Mode(control, option, initial) for option in options if option != initial]
    return modes


@contextmanager
def enter_mode(page, view, mode):
    """Set a mode, and afterwards restore the control and any job's result that it discarded."""
    panel = page.explorer.get_child(get_panel_class(view))
    jobs = dict(panel.jobs)
    page.set_control(mode.control, mode.value)
    yield
    with page.suppress_rendering():
        page.set_control(mode.control, mode.initial_value)
    panel.jobs |= jobs


def _mentions_name(text, names):
    return any(name.casefold() in text.casefold() for name in names)
