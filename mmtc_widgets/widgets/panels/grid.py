"""The grid of studies by outcomes."""

from dataclasses import replace
from enum import StrEnum
from typing import override

from mmtc_widgets.network import Network, Study
from mmtc_widgets.network.drafts import Drafts
from mmtc_widgets.session import Session, SessionSnapshot
from mmtc_widgets.widgets.colouring import assign_study_colours
from mmtc_widgets.widgets.estimate_selection import get_highlight, get_selected_estimate
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.ui import Ui


class _CellState(StrEnum):
    """The keys of `STATES` in views/grid.tsx."""

    USED = "u"
    OFF = "o"
    HIDDEN = "h"
    SET_ASIDE = "a"
    UNREPORTED = "-"
    UNMEASURED = "n"


class StudyGrid(Panel):
    """Which study reports which outcome. A click switches a study, or one result, off and on.

    A click on an unreported result marks it as never measured, or as suspect again.
    """

    identifier = "StudyGrid"
    needs_fit = False
    streams = False
    max_width = 520

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        network, observed = live.network, live.observed_network
        labels = network.labels
        colours = assign_study_colours(network, live.state.get_setting("colour_by", ""))
        rows = [
            [
                study.name,
                " v ".join(map(labels.format_treatment, study.arms)),
                "".join(_get_cell_state(network, observed, study, o) for o in network.outcomes),
                network.is_on(study.name),
                study.imagined,
                *colours.get_group_and_colour(study.name),
            ]
            for study in network.records
        ]
        props = {
            "outcomes": [{"name": o, "label": labels.format_outcome(o)} for o in network.outcomes],
            "rows": rows,
            "highlight": _build_highlight_props(live),
        }
        self.streams = get_selected_estimate(live) is not None
        ui.view("grid", "grid", props, lambda names: self._handle_click(*names), grow=True)

    def _handle_click(self, name: str, outcome: str | None = None) -> None:
        study = self.network.study(name)
        if outcome is None or outcome in study.results_by_outcome:
            toggle_study(self.session, name, outcome)
            return
        is_marked = outcome in study.unmeasured
        network = self.network.mark_unreported(
            "suspect" if is_marked else "unmeasured", name, outcome=outcome
        )
        subject = f"{network.labels.format_outcome(outcome)} in {name}"
        label = f"Mark {subject} as {'suspect' if is_marked else 'never measured'}"
        self.session.edit(label, network=network)


def _build_highlight_props(live: SessionSnapshot) -> dict[str, object] | None:
    highlight, network = get_highlight(live), live.network
    if not (highlight and highlight.outcome):
        return None
    shares = [
        (study, [highlight.by_result.get((study, outcome), 0) for outcome in network.outcomes])
        for study in network.studies
    ]
    return {"outcome": highlight.outcome, "shares": shares}


def toggle_study(session: Session, study: str, outcome: str | None = None) -> None:
    """Switch a study, or one of its results, off if it is on and on if it is off.

    Parameters
    ----------
    session : Session
        The session to edit.
    study : str
        The study's name.
    outcome : str, optional
        Toggle only this result. If the whole study is off, the study is switched on instead.
    """
    network, drafts = session.network, Drafts.from_dict(session.state.drafts)
    if not network.is_on(study):
        outcome = None
    subject = study if outcome is None else f"{network.labels.format_outcome(outcome)} in {study}"
    if network.is_on(study, outcome=outcome):
        label, network = f"Switch off {subject}", network.switch_off(study, outcome=outcome)
    else:
        label, network = f"Switch on {subject}", network.switch_on(study, outcome=outcome)
    # From now on the study's state is the user's choice, which widening a filter must not undo.
    drafts = replace(drafts, filtered_studies=drafts.filtered_studies - {study})
    session.edit(label, network=network, drafts=drafts.to_dict())


def _get_cell_state(network: Network, observed: Network, study: Study, outcome: str) -> _CellState:
    results = study.results_by_outcome.get(outcome, ())
    if not results:
        return _CellState.UNMEASURED if outcome in study.unmeasured else _CellState.UNREPORTED
    if not network.is_on(study.name, outcome=outcome):
        return _CellState.OFF
    if sum(result.treatment not in network.off_treatments for result in results) < 2:
        return _CellState.SET_ASIDE
    is_observed = observed is network or (
        study.name in observed.study_indices
        and outcome in observed.study(study.name).results_by_outcome
        and observed.is_on(study.name, outcome=outcome)
    )
    return _CellState.USED if is_observed else _CellState.HIDDEN
