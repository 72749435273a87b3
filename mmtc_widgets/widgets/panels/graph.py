"""The graph of treatments, and the gestures that edit it."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, lru_cache, partial
from itertools import combinations
from typing import Any, override

from mmtc_widgets.charts.graph import network_graph
from mmtc_widgets.network import Network
from mmtc_widgets.network.messages import join_messages
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.widgets.colouring import assign_study_colours
from mmtc_widgets.widgets.estimate_selection import (
    Highlight,
    get_highlight,
    get_selected_estimate,
    set_selected_estimate,
)
from mmtc_widgets.widgets.figure_size import get_figure_size, list_figure_formats
from mmtc_widgets.widgets.name_options import list_outcome_options
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.panels.graph_cards import Cards
from mmtc_widgets.widgets.panels.grid import StudyGrid
from mmtc_widgets.widgets.ui import Ui

Position = tuple[float, float]

# Every frame then gets the same network, whose evidence and notices are cached.
_copy_labels = lru_cache(maxsize=1)(Network.with_labels_from)


class NetworkView(Panel):
    """The graph and the study grid. Clicking in the graph replaces the grid with a card."""

    identifier = "NetworkView"
    needs_fit = False
    streams = False

    @cached_property
    def _cards(self) -> Cards:
        return Cards(self.session)

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        network, cards = live.network, self._cards
        with ui.box("graph-tools"):
            with ui.row():
                outcome = _render_menus(ui, network)
            with ui.box("toolbar"):
                cards.render_buttons(ui)
        highlight = get_highlight(live)
        self.streams = get_selected_estimate(live) is not None
        if highlight:
            with ui.box("graph-caption", "highlight"):
                clear_selection = partial(set_selected_estimate, self.session, None)
                ui.button("clear", "Clear", clear_selection, help="Remove the highlight.")
                ui.text(highlight.caption)
        props = _build_graph_props(live, outcome, highlight)
        build_figure = partial(network_graph, live.observed_network, outcome or None)
        with ui.box("split"):
            ui.view(
                "graph",
                "graph",
                {**props, "selected": cards.selected_treatments},
                lambda event: self._handle_gesture(**event),
                stand_in=build_figure,
            )
            with ui.box("side"):
                if not cards.render(ui, network):
                    ui.panel(self.get_child(StudyGrid))
                # Below the grid, so that a notice moves neither it nor the graph.
                self._render_notices(ui, live)
        if network.treatments and network.outcomes:
            _render_downloads(ui, list_figure_formats(build_figure, get_figure_size(live)))

    def _render_notices(self, ui: Ui, live: SessionSnapshot) -> None:
        # The forest plot already shows the gaps that the data were opened with.
        initial = _copy_labels(self.session.initial_state.network, live.network)
        notices = [
            notice
            for notice in live.observed_network.notices
            if notice not in initial.notices or "no studies link" not in notice
        ]
        if notices:
            with ui.box("notices"):
                ui.note(join_messages("\n", notices), "warning")

    def _handle_gesture(self, action: str, names: list[str], to: Sequence[float] = ()) -> None:
        session, network = self.session, self.session.network
        label = " v ".join(map(network.labels.format_treatment, names))
        match action, names:
            case (("move" | "nudge"), [name]):
                x, y = (min(max(round(float(each), 3), 0.0), 1.0) for each in to)
                # Every position is stored, so that a later edit does not rearrange the others.
                layout = _complete_layout(network, session.state.layout) | {name: (x, y)}
                gesture = name if action == "nudge" else None
                session.edit(f"Move {label}", layout=layout, gesture=gesture)
            case "switch", [name] if network.is_on(treatment=name):
                session.edit(f"Switch off {label}", network=network.switch_off(treatment=name))
            case "switch", [name]:
                session.edit(f"Switch on {label}", network=network.switch_on(treatment=name))
            case "connect", [first, second]:
                self._cards.imagine_trial(first, second)
            case "open", [name]:
                self._cards.open_treatment(name)
            case "open", [first, second]:
                self._cards.open_comparison(first, second)
            case _:
                raise ValueError(f"The graph has no action {action!r} on {names!r}.")


def _render_menus(ui: Ui, network: Network) -> str:
    """Draw the menus above the graph, and return the selected outcome, or "" for all."""
    outcome = ui.select(
        "outcome",
        "Outcome",
        {"": "all"} | list_outcome_options(network),
        help="Draw only the comparisons that report this outcome.",
    )
    if network.study_columns:
        ui.select(
            "/colour_by",
            "Colour by",
            {"": "none"} | {name: name for name in network.study_columns},
            help="If comparisons differ in colour, their studies may not be alike.",
        )
    return outcome


def _render_downloads(ui: Ui, formats: Mapping[str, Callable[[], bytes | str]]) -> None:
    """Offer the graph as a figure, in each of `formats`."""
    with ui.box("save"):
        ui.text("Save the graph as")
        for suffix, make in formats.items():
            ui.download(
                f"graph-{suffix}",
                suffix.upper(),
                f"network.{suffix}",
                make,
                help="A figure for print, with a graph for each outcome or for the selected one.",
            )


def _complete_layout(network: Network, stored: Mapping[str, Position]) -> dict[str, Position]:
    """Keep the stored positions, and put the other treatments at free positions on a circle."""
    names = network.treatment_order
    angles = [2 * math.pi * index / len(names) for index in range(len(names))]
    circle = [(round(0.5 + math.sin(a) / 2, 3), round(0.5 - math.cos(a) / 2, 3)) for a in angles]
    occupied = [stored[name] for name in names if name in stored]
    layout = {}
    for name in names:
        if name in stored:
            layout[name] = stored[name]
        elif occupied:
            layout[name] = max(circle, key=lambda p: min(math.dist(p, q) for q in occupied))
            occupied.append(layout[name])
        else:
            layout[name] = circle.pop(0)
    return layout


def _build_graph_props(
    live: SessionSnapshot, outcome: str, highlight: Highlight | None
) -> dict[str, Any]:
    network = live.network
    indices = {name: index for index, name in enumerate(network.treatments)}
    evidence = live.observed_network.evidence()
    if outcome:
        evidence = evidence.select_rows(evidence.outcome == evidence.outcomes.index(outcome))
    fitted_arms: dict[str, set[int]] = defaultdict(set)
    for study_index, arm in zip(evidence.study.tolist(), evidence.treatment.tolist(), strict=True):
        fitted_arms[evidence.studies[study_index]].add(arm)

    colours = assign_study_colours(network, live.state.get_setting("colour_by", ""))
    edges: dict[tuple[int, int], list[str]] = {}
    for study in network.records:
        if not outcome or outcome in study.results_by_outcome:
            for ends in combinations(sorted(indices[arm] for arm in study.arms), 2):
                studies = edges.setdefault(ends, [])
                if fitted_arms[study.name].issuperset(ends):
                    studies.append(study.name)

    def count_by_group(studies: list[str]) -> list[tuple[str, int]]:
        counts = Counter(colours.groups[study] for study in studies if colours.groups)
        return [(group, counts[group]) for group in colours.legend if counts[group]]

    def get_contribution(ends: tuple[int, int]) -> tuple[float, float] | None:
        if not (highlight and highlight.outcome):
            return None
        names = frozenset(network.treatments[index] for index in ends)
        return highlight.by_comparison.get(names, (0, 0))

    layout, imagined = _complete_layout(network, live.state.layout), set(network.imagined)
    initial_layout = _complete_layout(network, {})
    study_counts = Counter(arm for arms in fitted_arms.values() for arm in arms)
    return {
        "nodes": [
            {
                "name": name,
                "label": network.labels.format_treatment(name),
                "at": layout[name],
                "home": initial_layout[name],
                "studies": study_counts[index],
                "on": network.is_on(treatment=name),
            }
            for name, index in indices.items()
        ],
        "edges": [
            {
                "ends": ends,
                "studies": len(studies),
                "imagined": len(imagined.intersection(studies)),
                "shares": count_by_group(studies),
                "contribution": get_contribution(ends),
            }
            for ends, studies in sorted(edges.items())
        ],
        "designs": sorted({tuple(sorted(arms)) for arms in fitted_arms.values() if len(arms) > 2}),
        "legend": list(colours.legend.items()),
    }
