"""The missingness lab: hide results by a mechanism, and see what that does to each model."""

from collections import Counter
from typing import Any, override

import pandas as pd

from mmtc_widgets import datasets
from mmtc_widgets.analysis.reporting_bias.funnel_table import funnel
from mmtc_widgets.model import Model, resolve_model
from mmtc_widgets.model.selection.mechanisms import DEFAULT_SHARE, Mechanism
from mmtc_widgets.model.selection.rules import RULES
from mmtc_widgets.model.selection.setting import ESTIMATED
from mmtc_widgets.network import Network
from mmtc_widgets.seeds import derive_seed
from mmtc_widgets.session import Session, SessionSnapshot, State
from mmtc_widgets.session.errors import format_error
from mmtc_widgets.simulation.bias_table import build_bias_table, build_fit_requests
from mmtc_widgets.simulation.plan import KNOWN
from mmtc_widgets.tables import Result
from mmtc_widgets.widgets.frame import STACKED_LAYOUT_MAX_WIDTH, Size
from mmtc_widgets.widgets.name_options import list_outcome_options
from mmtc_widgets.widgets.navigation import open_view
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.panels.grid import StudyGrid
from mmtc_widgets.widgets.result_panel import render_table_toggle, select_comparator
from mmtc_widgets.widgets.ui import Ui
lazy from mmtc_widgets.session.fit_request import FitProgress

# In pixels. The grid's width and the gap are those of `.mmtc-hiding` in style.css.
_MIN_TWO_COLUMN_WIDTH, _GRID_WIDTH, _GAP = 540, 230, 10
_ACTIVE_CONTROLS_HEIGHT, _INACTIVE_CONTROLS_HEIGHT = 230, 130
_MIN_FUNNEL_HEIGHT, _MAX_FUNNEL_HEIGHT = 260, 420
_MIN_OUTCOME_WIDTH, _CONTROL_ROW_HEIGHT = 250, 40
_REDRAWN_SEED_LIMIT = 10**6  # short enough to read and retype
_SELECTION_LABELS = {
    "": "none",
    KNOWN: "true mechanism",
    ESTIMATED: "estimated",
    **{kind: f"assume {rule.label}" for kind, rule in RULES.items() if kind != "none"},
}


class Hiding(Panel):
    """The mechanism's controls, over the studies and a funnel plot with hidden results in grey."""

    identifier = "Hiding"
    needs_fit = False
    streams = False

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        network, mechanism = live.network, live.state.mechanism or Mechanism()
        with ui.row():
            ui.select(
                "kind",
                "Mechanism",
                {kind: rule.label for kind, rule in RULES.items()},
                mechanism.kind,
                help="What decides whether a study reports a result.",
                on_change=self._set_kind,
                style="buttons",
            )
        is_none = mechanism.kind == "none"
        invitation = " Choose a mechanism to hide some, and see what that does." * is_none
        ui.text(mechanism.rule.help + invitation, muted=True)
        if not is_none:
            self._render_share_controls(ui, mechanism)
            if ui.fold("table", "Reporting probabilities and outcomes"):
                self._render_probability_controls(ui, network, mechanism)
        if not network.evidence().studies:
            return
        try:
            hidden = mechanism.hidden(network)
        except ValueError:  # the status line gives the reason
            return
        height = ui.height - (_INACTIVE_CONTROLS_HEIGHT if is_none else _ACTIVE_CONTROLS_HEIGHT)
        has_two_columns = ui.width >= _MIN_TWO_COLUMN_WIDTH
        size = Size(
            ui.width - (_GRID_WIDTH + _GAP) * has_two_columns,
            min(max(height, _MIN_FUNNEL_HEIGHT), _MAX_FUNNEL_HEIGHT),
        )
        with ui.box("hiding" if has_two_columns else "column"):
            with ui.box("column"):
                self._render_funnel(ui, network, hidden, size)
            with ui.box("hidden-results"):
                ui.panel(self.get_child(StudyGrid))

    def _render_share_controls(self, ui: Ui, mechanism: Mechanism) -> None:
        with ui.row():
            if mechanism.share is not None:
                ui.slider(
                    "share",
                    "Hidden, %",
                    0,
                    100,
                    round(100 * mechanism.share, 6),
                    step=2,
                    help="The share hidden. A larger one hides the same results, and more.",
                    on_change=self._set_share,
                )
            ui.button(
                "redraw",
                "Draw again",
                lambda: self._edit_mechanism(
                    "Draw again", seed=derive_seed(mechanism.seed, "next") % _REDRAWN_SEED_LIMIT
                ),
                help="New random numbers, so that other studies hide their results.",
            )
            ui.entry(
                "seed",
                "Seed",
                str(mechanism.seed),
                help="Type your name to get random numbers of your own.",
                on_change=lambda seed: self._edit_mechanism("Change the seed", seed=seed.strip()),
            )

    def _render_probability_controls(self, ui: Ui, network: Network, mechanism: Mechanism) -> None:
        rule = mechanism.rule
        outcomes = list_outcome_options(network)
        rows, columns = rule.rows.labels, rule.columns.labels
        ui.numbers(
            "probabilities",
            "Chance of reporting",
            pd.DataFrame(
                mechanism.probabilities,
                index=rows if rows[1:] else ["any study"],
                columns=columns if columns[1:] else ["chance"],
            ),
            help="Rows: the always-reported outcome. Columns: the result that may be hidden.",
            on_change=self._set_probability,
        )
        with ui.row():
            ui.toggle(
                "shift",
                "Shift to reach the share",
                mechanism.share is not None,
                help="Move all the chances together on the logit scale, or use them as typed.",
                on_change=lambda is_shifted: self._edit_mechanism(
                    "Shift the table", share=DEFAULT_SHARE if is_shifted else None
                ),
            )
            ui.button(
                "restore",
                "Restore the table",
                lambda: self._edit_mechanism("Restore the table", table=None),
                help="Return to this mechanism's own probabilities.",
                disabled=mechanism.table is None,
            )
        if len(outcomes) > 1:
            with ui.row():
                ui.select(
                    "always",
                    "Always reported",
                    {None: "the most reported outcome", **outcomes},
                    mechanism.always,
                    help="The outcome that is never hidden, and that MAR looks at.",
                    on_change=lambda name: self._edit_mechanism(
                        "Choose outcomes", always=name, outcome=None
                    ),
                )
                ui.select(
                    "outcome",
                    "Hide from",
                    {
                        None: "all the others",
                        **list_outcome_options(network, excluded=mechanism.always),
                    },
                    mechanism.outcome,
                    help="The outcome whose results may go unreported.",
                    on_change=lambda name: self._edit_mechanism("Choose outcomes", outcome=name),
                )

    def _render_funnel(
        self, ui: Ui, network: Network, hidden: tuple[tuple[str, str], ...], size: Size
    ) -> None:
        evidence = network.evidence()
        results = set(zip(evidence.study.tolist(), evidence.outcome.tolist(), strict=True))
        reported_counts = Counter(evidence.outcomes[index] for _, index in results)
        hidden_counts = Counter(outcome for _, outcome in hidden)
        labels = {
            name: network.labels.format_outcome(name)
            for name in network.outcomes
            if reported_counts[name]
        }
        with ui.box("row", "funnel-menu"):
            outcome = ui.select(
                "funnel",
                "Funnel",
                labels,
                hidden[0][1] if hidden else list(labels)[-1],
                help="Each study's result on this outcome. Hidden results are hollow and grey.",
            )
            ui.text(f"{hidden_counts[outcome]} of {reported_counts[outcome]} hidden")
        hidden_on_outcome = [result for result in hidden if result[1] == outcome]
        try:
            points = funnel(network, outcome, kind="contour", hidden=hidden_on_outcome, egger=False)
        except ValueError as error:  # no study gives a point, as when no arm has an event
            ui.text(format_error(error), muted=True)
            return
        ui.result(points, key="points", width=size.width, height=size.height)

    def _set_kind(self, kind: str) -> None:
        self._edit_mechanism("Change the mechanism", kind=kind)
        if kind != "none":
            open_view(self.session, Bias.identifier)

    def _set_share(self, percent: float) -> None:
        if not 0 <= percent <= 100:
            raise ValueError(f"“Hidden, %” must lie between 0 and 100%, not {percent:g}%.")
        self._edit_mechanism("Change the share hidden", "share", share=percent / 100)

    def _set_probability(self, row: int, column: int, value: float) -> None:
        table = [list(cells) for cells in _get_mechanism(self.session).probabilities]
        table[row][column] = value
        self._edit_mechanism("Change a reporting probability", table=table)

    def _edit_mechanism(self, label: str, gesture: str | None = None, **changes: Any) -> None:
        # A setting that names a removed outcome is reset to its default.
        current = _get_mechanism(self.session)
        stale_settings = [
            setting
            for setting in ("always", "outcome")
            if getattr(current, setting) not in self.network.outcomes
        ]
        _set_mechanism(
            self.session, label, current.replace(**dict.fromkeys(stale_settings) | changes), gesture
        )


class Bias(Panel):
    """The truth, the complete-data fit, and each model's fit after a mechanism hides results."""

    identifier = "Bias"
    _result: Result | None = None

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        with ui.row():
            outcome = _select_affected_outcome(ui, live)
            comparator = select_comparator(ui, live)
            selection = ui.select(
                "selection",
                "Selection model",
                _SELECTION_LABELS,
                help="Add a fit that models which results get reported. Tell it the truth, let it "
                "estimate, or make it assume a mechanism that may be wrong.",
            )
            as_table = render_table_toggle(ui)
        # Until an edit's first draws arrive, the previous result stays, dimmed.
        if live.current:
            self._result = self._compute_result(ui, live, comparator, selection)
        if self._result is None:
            ui.text("Waiting for the first draws…", muted=True)
        else:
            # A result that is out of date may lack the outcome.
            outcome = outcome if outcome in set(self._result["outcome"]) else None
            ui.result(
                self._result,
                as_table=as_table,
                reserved_height=_CONTROL_ROW_HEIGHT * (1 + (ui.width < _MIN_TWO_COLUMN_WIDTH)),
                outcome=outcome,
            )

    def _compute_result(
        self, ui: Ui, live: SessionSnapshot, comparator: str, choice: str
    ) -> Result | None:
        mechanism, seed = live.state.mechanism or Mechanism(), live.state.seed
        selection: Mechanism | str | None = choice or None
        if choice in RULES:  # about the same outcomes as the true mechanism
            selection = Mechanism(choice, always=mechanism.always, outcome=mechanism.outcome)
        requests = build_fit_requests(live.network, mechanism, live.model, selection)
        fits = {name: ui.fitting(*request) for name, request in requests.items()}
        posteriors = {name: fit.posterior for name, fit in fits.items() if fit.posterior}
        if not posteriors:
            return None
        pending_states = [
            f"{name}: {state}" for name, fit in fits.items() if (state := _get_pending_state(fit))
        ]
        return build_bias_table(
            live.network,
            mechanism,
            live.model,
            posteriors,
            comparator,
            seed,
            pending_states,
            selection,
        )


def _select_affected_outcome(ui: Ui, live: SessionSnapshot) -> str | None:
    """Draw the Outcome menu, and return the outcome, or None for all.

    Where the outcomes do not fit side by side, it starts at one whose results are hidden.
    """
    network = live.network
    if len(network.outcomes) < 2:
        return None
    options = list_outcome_options(network)
    affected = {outcome for _, outcome in live.observed_network.hidden_results}
    default = next((name for name in options if name in affected), network.outcomes[0])
    if ui.width >= _MIN_OUTCOME_WIDTH * len(options):
        default = ""
    help = "The outcome to draw, or all side by side."
    return ui.select("outcome", "Outcome", options | {"": "All"}, default, help=help) or None


def _get_pending_state(fit: FitProgress) -> str:
    """Return why a fit has no final draws, or an empty string if it has them."""
    if fit.posterior is None:
        return "failed" if fit.error else "compiling" if fit.compiling else "waiting"
    if fit.finished:
        return ""
    return "preview" if fit.preview else "sampling"


class Missingness(Panel):
    """The mechanism's controls beside the bias that they cause.

    Parameters
    ----------
    source : Network, Session or Panel, optional
        The data, or the session to share; by default a network from Liu's scenario.
    model : Model or str, optional
        The joint model; `liu-mmtc` for the default network.
    mechanism : Mechanism or str, optional
        The initial mechanism; by default nothing is hidden.
    seed : int, optional
        The sampler's seed.
    """

    identifier = "Missingness"
    needs_fit = False
    max_width = 1300
    size = Size(1100, 520)

    def __init__(
        self,
        source: Network | Session | Panel | None = None,
        model: Model | str | None = None,
        *,
        mechanism: Mechanism | str | None = None,
        seed: int | None = None,
    ) -> None:
        if source is None:
            source, model = datasets.liu_simulated(), model or "liu-mmtc"
        if isinstance(source, Network) and mechanism is not None:
            state = State(
                source, resolve_model(model, source), Mechanism.from_spec(mechanism), seed=seed or 0
            )
            source, model, seed = Session(state), None, None
        super().__init__(source, model, seed=seed)
        if mechanism is not None:
            self.mechanism = mechanism

    @property
    def mechanism(self) -> Mechanism:
        """The current mechanism. Setting it is an undoable edit."""
        return _get_mechanism(self.session)

    @mechanism.setter
    def mechanism(self, mechanism: Mechanism | str) -> None:
        _set_mechanism(self.session, "Set the mechanism", Mechanism.from_spec(mechanism))

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        column_size = Size(
            ui.width // 2 - _GAP if ui.width > STACKED_LAYOUT_MAX_WIDTH else ui.width, ui.height
        )
        with ui.box("linked"):
            for child in (self.get_child(Hiding), self.get_child(Bias)):
                with ui.box("column", child.identifier):
                    ui.panel(child, column_size)


def _get_mechanism(session: Session) -> Mechanism:
    return session.state.mechanism or Mechanism()


def _set_mechanism(
    session: Session, label: str, mechanism: Mechanism, gesture: str | None = None
) -> None:
    mechanism.hidden(session.network)  # raises before the edit if the settings are invalid
    session.edit(label, mechanism=mechanism, gesture=gesture)
