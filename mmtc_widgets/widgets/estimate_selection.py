"""The selected estimate, which all panels share, and the shares that highlight its evidence."""

from functools import lru_cache, partial
from typing import NamedTuple

from mmtc_widgets.network.messages import Message
from mmtc_widgets.session import Session, SessionSnapshot
from mmtc_widgets.session.errors import format_error
from mmtc_widgets.session.view_settings import COMPARATOR_KEY
from mmtc_widgets.widgets.ui import Ui
lazy from mmtc_widgets.analysis.contributions.contributions import compute_pair_shares
lazy from mmtc_widgets.analysis.effects.basis import get_bounded_mask
lazy from mmtc_widgets.analysis.estimable import locate_estimable_effect
lazy from mmtc_widgets.charts.forest import ForestSelection
lazy from mmtc_widgets.charts.scales import format_share
lazy from mmtc_widgets.inference import Posterior
lazy from mmtc_widgets.widgets.covariate_controls import apply_covariate_values

type Estimate = tuple[str, str]
"""A treatment and an outcome. The comparator is that of the Against control."""

# `view_settings` recognises the kind of name by the end of the key, and so follows renames.
_KEYS = ("estimate.treatment", "estimate.outcome")
_NO_SELECTION_LABEL = "none"
_SHARE_DIGITS = 4  # finer than the screen shows, and keeps the messages short


class Highlight(NamedTuple):
    """The evidence behind the selected estimate.

    Attributes
    ----------
    caption : str
        Names the estimate, or says why it has no shares.
    outcome : str
        The estimate's outcome; empty if it has no shares.
    by_result : dict
        The share of each (study, outcome).
    by_comparison : dict
        The share of each pair of treatments, and the part of it that is borrowed.
    """

    caption: str
    outcome: str
    by_result: dict[tuple[str, str], float]
    by_comparison: dict[frozenset[str], tuple[float, float]]


def get_selected_estimate(live: SessionSnapshot) -> Estimate | None:
    """Return the selected estimate, or None if there is none or the network no longer has it.

    Parameters
    ----------
    live : SessionSnapshot
        The state.
    """
    treatment, outcome = (live.state.get_setting(key, "") for key in _KEYS)
    is_known = treatment in live.network.treatments and outcome in live.network.outcomes
    return (treatment, outcome) if is_known else None


def set_selected_estimate(session: Session, estimate: Estimate | None) -> None:
    """Select an estimate in every panel.

    Parameters
    ----------
    session : Session
        Stores the selection.
    estimate : tuple of str, or None
        The treatment and the outcome. None clears the selection.
    """
    for key, name in zip(_KEYS, estimate or ("", ""), strict=True):
        session.set_view(key, name)


def list_estimates(posterior: Posterior, comparator: str) -> dict[Estimate, str]:
    """Return the label of each estimable, bounded effect against a comparator.

    Parameters
    ----------
    posterior : Posterior
        The fit.
    comparator : str
        One of its treatments.
    """
    treatments, outcomes = posterior.evidence.treatments, posterior.evidence.outcomes
    is_bounded = get_bounded_mask(posterior, treatments.index(comparator))
    labels = posterior.network.labels
    return {
        (treatment, outcome): labels.format_treatment(treatment)
        + f", {labels.format_outcome(outcome)}" * (len(outcomes) > 1)
        for outcome, column in zip(outcomes, is_bounded.T.tolist(), strict=True)
        for treatment, is_listed in zip(treatments, column, strict=True)
        if is_listed
    }


def _list_options(live: SessionSnapshot, comparator: str) -> dict[Estimate | None, str]:
    labels = list_estimates(live.posterior, comparator)
    no_selection = _NO_SELECTION_LABEL
    while no_selection in labels.values():
        no_selection = f"({no_selection})"
    options: dict[Estimate | None, str] = {None: no_selection}
    options.update(labels.items())
    return options


def get_forest_selection(ui: Ui, live: SessionSnapshot, comparator: str) -> ForestSelection:
    """Return what lets a click in the forest plot set the Highlight menu.

    Parameters
    ----------
    ui, live, comparator
        As for `select_highlighted_estimate`, which must draw the menu in the same panel.
    """
    options, selected = _list_options(live, comparator), get_selected_estimate(live)
    # A click on the selected estimate clears the selection.
    clicked = {cell: options[None if cell == selected else cell] for cell in options if cell}
    return ForestSelection(ui.get_node_id("highlight"), clicked, selected)


def select_highlighted_estimate(
    ui: Ui, session: Session, live: SessionSnapshot, comparator: str
) -> None:
    """Draw the Highlight menu.

    Parameters
    ----------
    ui : Ui
        Receives the control.
    session : Session
        Stores the selection.
    live : SessionSnapshot
        The state and its fit.
    comparator : str
        The treatment that estimates are against.
    """
    ui.select(
        "highlight",
        "Highlight",
        _list_options(live, comparator),
        get_selected_estimate(live),
        help="Show the studies and comparisons behind one estimate, in the network graph and the "
        "study grid. Clicking an estimate does the same.",
        on_change=partial(set_selected_estimate, session),
    )


def get_highlight(live: SessionSnapshot) -> Highlight | None:
    """Return the selected estimate's shares in the newest draws, or None if there is none yet.

    Parameters
    ----------
    live : SessionSnapshot
        The state and its fit.
    """
    estimate = get_selected_estimate(live)
    if estimate is None or live.latest_posterior is None:
        return None
    posterior = apply_covariate_values(live).posterior
    comparator = live.state.get_setting(COMPARATOR_KEY, "")
    if comparator not in posterior.evidence.treatments:
        comparator = posterior.evidence.treatments[0]
    highlight = _compute_highlight(posterior, *estimate, comparator)
    if live.current:
        return highlight
    return highlight._replace(caption=Message(t"Out of date: {highlight.caption}"))


@lru_cache(maxsize=1)  # the graph and the grid render the same draws
def _compute_highlight(
    posterior: Posterior, treatment: str, outcome: str, comparator: str
) -> Highlight:
    evidence = posterior.evidence
    try:
        effect = locate_estimable_effect(posterior, outcome, treatment, comparator)
    except ValueError as error:
        return Highlight(format_error(error), "", {}, {})
    pairs, shares = compute_pair_shares(posterior, effect)
    results = pairs.groupby(["study", "outcome"], as_index=False)["share"].sum()
    edges = pairs.groupby(["first", "second"], as_index=False)[["share", "borrowed"]].sum()
    labels = posterior.network.labels
    comparison = labels.format_comparison(treatment, comparator)
    caption = f"Shares of {comparison} on {labels.format_outcome(outcome)}"
    if len(evidence.outcomes) > 1:
        caption += f": {format_share(pairs['borrowed'].sum() + shares.effect_prior[0])} is borrowed"
    if prior_share := shares.effect_prior[0] + shares.slope_prior[0]:
        caption += f". The prior's share is {format_share(prior_share)}"
    if posterior.model.selection is not None:
        caption += ". The selection model's adjustment has no share"
    names = evidence.treatments
    return Highlight(
        f"{caption}.",
        outcome,
        {
            (evidence.studies[study], evidence.outcomes[index]): share
            for study, index, share in results.round(_SHARE_DIGITS).itertuples(index=False)
        },
        {
            frozenset((names[first], names[second])): (share, borrowed)
            for first, second, share, borrowed in edges.round(_SHARE_DIGITS).itertuples(index=False)
        },
    )
