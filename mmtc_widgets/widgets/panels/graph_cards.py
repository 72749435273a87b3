"""The forms beside the graph: for a treatment, a comparison or an imagined trial."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import pandas as pd

from mmtc_widgets.analysis.effects.imagined import (
    ASSUMED_CONTRAST_ARM_SIZE,
    build_expected_trial,
    choose_study_columns,
    resize_study,
)
from mmtc_widgets.network import Labels, Network, Result, Study
from mmtc_widgets.network.drafts import Drafts
from mmtc_widgets.session import Session
from mmtc_widgets.widgets.covariate_controls import apply_covariate_values
from mmtc_widgets.widgets.name_options import list_treatment_options
from mmtc_widgets.widgets.panels.grid import toggle_study
from mmtc_widgets.widgets.panels.label_controls import render_all_label_entries, render_label_entry
from mmtc_widgets.widgets.ui import Ui

IMAGINED_ARM_SIZE = 500
# The settings under which the Explorer shows a comparison's forest plot.
_STUDY_FOREST_VIEW = {"Explorer.results": "Effects", "Explorer.Effects": "StudyForest"}
_IMAGINE_HELP = "It starts with the results that the fit expects."
_ESTIMATE_HELP = "They start as the fit expects. What if they came out otherwise?"
# The label and help of each numeric field that an imagined trial's card can edit.
_EDITABLE_FIELDS = {
    "events": ("Events", _ESTIMATE_HELP),
    "exposure": ("Person-time", "Each arm's total follow-up, in the unit of the other studies."),
    "time": ("Follow-up time", "The time by which events are counted, as in the other studies."),
    "mean": ("Means", _ESTIMATE_HELP),
    "difference": ("Differences", _ESTIMATE_HELP),
    "se": (
        "Standard errors",
        f"They start as for {IMAGINED_ARM_SIZE // ASSUMED_CONTRAST_ARM_SIZE} times a typical "
        "study's size.",
    ),
}


class _Card(NamedTuple):
    """An open card. It is shown while the treatments and studies that it names exist.

    Without a `title`, it is headed by the labels of its treatments.
    """

    title: str
    render_body: Callable[[Ui, Network], None]
    treatments: tuple[str, ...] = ()
    studies: tuple[str, ...] = ()


class _Resize(NamedTuple):
    """The networks before a drag of the size slider and after its latest step."""

    start: Network
    latest: Network


class Cards:
    """The card that is open beside the graph, and the buttons that open one.

    Parameters
    ----------
    session : Session
        The session that the cards edit. Resetting it, or opening other data, closes the card.
    """

    def __init__(self, session: Session) -> None:
        self._session = session
        self._card: _Card | None = None
        self._reset_count = session.reset_count
        self._resize: _Resize | None = None
        self._previous_view: dict[str, object] = {}

    @property
    def selected_treatments(self) -> tuple[str, ...]:
        """The treatments of the open card."""
        card = self._get_open_card()
        return card.treatments if card else ()

    def open_treatment(self, name: str) -> None:
        """Open the card that labels, renames, merges or removes a treatment.

        Parameters
        ----------
        name : str
            The treatment.
        """
        self._open(_Card("", partial(self._render_treatment, name), treatments=(name,)))

    def open_comparison(self, first: str, second: str) -> None:
        """Open the card that lists a comparison's studies, and show their forest plot.

        Parameters
        ----------
        first, second : str
            The two treatments.
        """
        render_body = partial(self._render_comparison, first, second)
        self._open(_Card("", render_body, treatments=(first, second)))
        comparator, treatment = sorted((first, second), key=self._session.network.treatments.index)
        view = self._session.state.view
        self._previous_view = {key: view.get(key) for key in _STUDY_FOREST_VIEW}
        selection = {"StudyForest.treatment": treatment, "StudyForest.comparator": comparator}
        # Without an outcome, the plot takes the first that has studies.
        selection["StudyForest.outcome"] = view.get("NetworkView.outcome", "")
        for key, value in (selection | _STUDY_FOREST_VIEW).items():
            self._session.set_view(key, value)

    def imagine_trial(self, first: str, second: str) -> None:
        """Add the trial that the fit on screen expects, and open its card.

        Parameters
        ----------
        first, second : str
            Two different treatments, in either order.
        """
        if first == second:
            raise ValueError("A trial compares two different treatments.")
        network = self._session.network
        first, second = sorted((first, second), key=network.treatments.index)
        if not network.outcomes:
            network = network.add_outcome("Outcome 1")
        posterior = apply_covariate_values(self._session.snapshot).latest_posterior
        columns = choose_study_columns(posterior)
        posterior = posterior and posterior.at_covariates(columns)
        arms = build_expected_trial(network, posterior, first, second, IMAGINED_ARM_SIZE)
        network = network.add_study(None, arms, imagined=True, columns=columns)
        self._session.edit(
            f"Imagine a trial of {network.labels.format_comparison(first, second)}", network=network
        )
        self._open_trial(network.studies[-1])

    def render_buttons(self, ui: Ui) -> None:
        """Draw the toolbar's buttons.

        Parameters
        ----------
        ui : Ui
            The frame to draw in.
        """
        network = self._session.network
        ui.button(
            "new-trial",
            "+ Trial",
            partial(self._open, _Card("New trial", self._render_new_trial)),
            help="Imagine a head-to-head trial. You can also drag one treatment onto another.",
            disabled=len(network.treatments) < 2,
        )
        ui.button(
            "new-treatment",
            "+ Treatment",
            partial(self._open, _Card("New treatment", self._render_new_treatment)),
            help="A new treatment, to be linked to the others by trials.",
        )
        ui.button(
            "labels",
            "Labels",
            partial(self._open, _Card("Labels", self._render_labels)),
            help="Give treatments and outcomes the words that charts and tables show.",
            disabled=not (network.treatments or network.outcomes),
        )
        ui.button(
            "all-on",
            "All on",
            self._switch_all_on,
            help="Switch every study, treatment and result back on.",
            disabled=network == network.all_on(),
        )

    def render(self, ui: Ui, network: Network) -> bool:
        """Draw the open card, and return whether there was one to draw.

        Parameters
        ----------
        ui : Ui
            The frame to draw in.
        network : Network
            The network on screen.
        """
        card = self._get_open_card()
        if card is None or {*card.treatments} - {*network.treatments}:
            return False
        if any(study not in network.study_indices for study in card.studies):
            return False
        with ui.box("card"):
            with ui.box("titlebar"):
                ui.heading(card.title or " v ".join(map(self._format_treatment, card.treatments)))
                ui.button("close", "Close", partial(self._open, None), help="Back to the studies.")
            card.render_body(ui, network)
        return True

    def _format_treatment(self, name: str) -> str:
        return self._session.network.labels.format_treatment(name)

    def _render_labels(self, ui: Ui, _: Network) -> None:
        with ui.box("labels"):
            render_all_label_entries(ui, self._session)

    def _get_open_card(self) -> _Card | None:
        return self._card if self._reset_count == self._session.reset_count else None

    def _open(self, card: _Card | None) -> None:
        self._card, self._reset_count = card, self._session.reset_count
        # The results that a comparison's plot replaced return, unless the user has moved on.
        previous_view, self._previous_view = self._previous_view, {}
        if _STUDY_FOREST_VIEW.items() <= self._session.state.view.items():
            for key, value in previous_view.items():
                self._session.set_view(key, value or "")

    def _open_trial(self, name: str) -> None:
        self._open(_Card(name, partial(self._render_trial, name), studies=(name,)))

    def _edit(self, label: str, method: Callable[..., Network], *arguments: object) -> None:
        """Apply a method of `Network` to the session's newest network."""
        self._session.edit(label, network=method(self._session.network, *arguments))

    def _switch_all_on(self) -> None:
        state = self._session.state
        drafts = replace(Drafts.from_dict(state.drafts), filters={}, filtered_studies=frozenset())
        self._session.edit(
            "Switch everything on", network=state.network.all_on(), drafts=drafts.to_dict()
        )

    def _render_new_trial(self, ui: Ui, network: Network) -> None:
        first = ui.select(
            "first", "Compare", list_treatment_options(network), help="The control arm."
        )
        others = list_treatment_options(network, excluded=first)
        second = ui.select("second", "with", others, help="The other arm.")
        imagine = partial(self.imagine_trial, first, second)
        ui.button("imagine", "Add it", imagine, help=_IMAGINE_HELP, primary=True)

    def _render_new_treatment(self, ui: Ui, _: Network) -> None:
        def add_treatment(name: str) -> None:
            name = self._session.network.labels.resolve_name("treatment", name)
            self._edit(f"Add {name}", Network.add_treatment, name)
            self._open(None)

        help = "Press Enter, then drag it onto another."
        ui.entry("name", "Name", help=help, on_change=add_treatment)

    def _render_treatment(self, name: str, ui: Ui, network: Network) -> None:
        label = self._format_treatment(name)

        def rename_treatment(new_name: str) -> None:
            self._edit(f"Rename {label}", Network.rename_treatment, name, new_name)
            self.open_treatment(new_name.strip())

        def merge_into(other: str) -> None:
            if other:
                self._edit(f"Merge {label}", Network.merge_treatments, [other, name])
                self.open_treatment(other)

        render_label_entry(ui, self._session, "label", "Label", "treatment", name)
        help = "Its name in files and code, with + between components. A new one clears the label."
        ui.entry("rename", "Name", name, help=help, on_change=rename_treatment)
        ui.select(
            "merge",
            "Merge into",
            {"": "choose…"} | list_treatment_options(network, excluded=name),
            help="Count both as one treatment. A trial of only these two drops out.",
            on_change=merge_into,
        )
        ui.button(
            "reference",
            "Make it the reference",
            partial(self._edit, f"Make {label} the reference", Network.with_reference, name),
            help="The treatment that effects are stated against.",
            disabled=name == network.reference,
        )
        ui.button(
            "remove",
            "Remove it",
            partial(self._edit, f"Remove {label}", Network.remove_treatment, name),
            help="Delete its arms, and the studies that are left with one arm.",
        )

    def _render_comparison(self, first: str, second: str, ui: Ui, network: Network) -> None:
        for study in (each for each in network.records if {first, second} <= {*each.arms}):
            arm_count = f" ({len(study.arms)} arms)" * (len(study.arms) > 2)
            ui.toggle(
                f"study-{study.name}",
                study.name + arm_count + " (imagined)" * study.imagined,
                network.is_on(study.name),
                help=_describe_comparison(study, first, second, network.labels),
                on_change=partial(self._set_study_switch, study.name),
            )
            if study.imagined:
                edit = partial(self._open_trial, study.name)
                ui.button(f"edit-{study.name}", "Edit it", edit, help="Change its size or results.")
        imagine = partial(self.imagine_trial, first, second)
        ui.button("imagine", "Imagine another", imagine, help=_IMAGINE_HELP)

    def _render_trial(self, name: str, ui: Ui, network: Network) -> None:
        study = network.study(name)
        if size := max((result.n for result in study.results if result.n), default=None):
            ui.slider(
                "size",
                "People per arm",
                low=20,
                high=5000,
                value=size,
                step=20,
                help="The results keep their proportions.",
                on_change=partial(self._resize_trial, name),
            )
        for field in _EDITABLE_FIELDS:
            self._render_trial_field(ui, study, field)
        ui.button(
            "remove-trial",
            "Remove it",
            partial(self._edit, f"Remove {name}", Network.remove_study, name),
            help="Delete this imagined trial.",
        )

    def _render_trial_field(self, ui: Ui, study: Study, field: str) -> None:
        """Draw one numeric field as a table of outcomes by arms, if any result has it."""
        values = {r.key: r.numbers[field] for r in study.results if field in r.numbers}
        outcomes = list(dict.fromkeys(outcome for _, outcome in values))
        if not outcomes:
            return

        def set_value(row: int, column: int, value: float) -> None:
            changes = {(study.arms[column], outcomes[row]): {field: value}}
            self._edit(f"Edit {study.name}", Network.set_results, study.name, changes)

        rows = [[values.get((arm, each), math.nan) for arm in study.arms] for each in outcomes]
        label, help = _EDITABLE_FIELDS[field]
        row_labels = list(map(self._session.network.labels.format_outcome, outcomes))
        column_labels = list(map(self._format_treatment, study.arms))
        frame = pd.DataFrame(rows, row_labels, column_labels, dtype=float)
        ui.numbers(field, label, frame, help=help, on_change=set_value)

    def _resize_trial(self, name: str, size: float) -> None:
        if size < 2:
            raise ValueError(f"People per arm must be at least 2, not {size:g}.")
        # Scale from the start of the drag, or rounding at small sizes would change the results.
        start = self._session.network
        if self._resize and self._resize.latest is start:
            start = self._resize.start
        factor = size / max(result.n or 0 for result in start.study(name).results)
        self._resize = _Resize(start, resize_study(start, name, factor))
        self._session.edit(f"Resize {name}", network=self._resize.latest, gesture=("resize", name))

    def _set_study_switch(self, study: str, is_on: bool) -> None:
        if is_on != self._session.network.is_on(study):
            toggle_study(self._session, study)


def _describe_comparison(study: Study, first: str, second: str, labels: Labels) -> str:
    descriptions = [
        f"{labels.format_outcome(outcome)}: "
        f"{_format_result(first_result)} v {_format_result(second_result)}"
        for outcome in study.results_by_outcome
        if (first_result := study.get_result(first, outcome))
        and (second_result := study.get_result(second, outcome))
    ]
    return "; ".join(descriptions) or "No outcome is reported for both arms."


def _format_result(result: Result) -> str:
    if result.events is None:
        return f"{result.mean or result.difference or 0:.3g}"
    if result.exposure is not None:
        return f"{result.events:g} in {result.exposure:g} person-time"
    return f"{result.events:g}/{result.n:g}"
