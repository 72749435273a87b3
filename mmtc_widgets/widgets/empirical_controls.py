"""The menus that choose a row of Turner's or Rhodes's table."""

from collections.abc import Callable
from dataclasses import asdict
from functools import partial

lazy from scipy import special

from mmtc_widgets.analysis.summary import DEFAULT_LEVEL, compute_probabilities
from mmtc_widgets.model.empirical import ANY, list_categories
from mmtc_widgets.model.priors import Empirical
from mmtc_widgets.widgets.ui import Ui

# The label and the help of each category's menu.
_MENUS = {
    "outcome_type": ("Outcome type", "Mortality varies less between trials than softer outcomes."),
    "comparison_type": ("Comparison type", "What the trials compare. Control includes placebo."),
    "area": ("Medical area", "Trials vary least in respiratory disease, and most in cancer."),
}


def render_empirical_prior(
    ui: Ui, prior: Empirical, on_change: Callable[[Empirical], None]
) -> None:
    """Render a menu for each of a prior's categories, and what the prior expects.

    Parameters
    ----------
    ui : Ui
        Receives the controls.
    prior : Empirical
        The current prior.
    on_change : callable
        Receives the prior that the user chose.
    """
    categories = asdict(prior)

    def set_category(field: str, name: str) -> None:
        # "any" was published only for all categories at once, so the other menus follow.
        first = {each: list_categories(prior.table, each)[1] for each in categories}
        current = first if prior.outcome_type == ANY else categories
        on_change(type(prior)() if name == ANY else type(prior)(**current | {field: name}))

    for field, name in categories.items():
        label, help = _MENUS[field]
        options = {each: _format_category(each) for each in list_categories(prior.table, field)}
        on_select = partial(set_category, field)
        ui.select(f"sd-{field}", label, options, name, help=help, on_change=on_select)
    lower, median, upper = prior.from_normal(special.ndtri(compute_probabilities(DEFAULT_LEVEL)))
    ui.text(
        f"Such Cochrane meta-analyses predict an SD of {median:.2f} (95%: {lower:.2g} to "
        f"{upper:.2g}). From {type(prior).__name__} et al. 2015.",
        muted=True,
    )
    if prior.row.note:
        ui.note(f"These figures are doubtful: {prior.row.note}.", "warning")


def _format_category(name: str) -> str:
    """Shorten the comparison types, which a narrow menu would cut before they differ."""
    return name.replace("pharmacological", "drug").replace("placebo / ", "").capitalize()
