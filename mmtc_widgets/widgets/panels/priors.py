"""The model's choices and priors, each beside a chart of what it implies."""

from itertools import combinations
from typing import override

import numpy as np

from mmtc_widgets.charts.copula import build_copula_scatter
from mmtc_widgets.model import Model, PerPair, resolve_model
from mmtc_widgets.model.copulas import COPULAS
from mmtc_widgets.model.per_outcome import select_prior
from mmtc_widgets.model.priors import Scalar
from mmtc_widgets.session import SessionSnapshot
from mmtc_widgets.widgets.frame import Size
from mmtc_widgets.widgets.model_controls import ModelControls
from mmtc_widgets.widgets.panel import Panel
from mmtc_widgets.widgets.panels.heterogeneity import render_densities
from mmtc_widgets.widgets.ui import Ui
lazy from mmtc_widgets.model.participants import within_correlations
lazy from mmtc_widgets.widgets.panels.sweep import Sweep

_SCATTER_SIZE = 230  # pixels: enough for an outcome's label along each axis
_MAX_NARROW_WIDTH = 452  # pixels: up to this, explorer.css also hides the controls' help


class CopulaCloud(Panel):
    """How two outcomes' chance errors go together, under the prior's typical strength."""

    identifier = "CopulaCloud"
    needs_fit = False
    streams = False

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        with ui.row():
            render_copula_scatter(ui, live, min(ui.width, ui.height, _SCATTER_SIZE))


class WithinStudy(Panel):
    """Dependence between outcomes measured on the same people."""

    identifier = "WithinStudy"
    needs_fit = False

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        controls, model = ModelControls(ui, self.session), live.model
        controls.render_likelihood()
        if len(live.network.outcomes) < 2:
            ui.text("A correlation needs at least two outcomes.")
            return
        if model.copula:
            controls.render_copula()
        controls.render_within_by_pair()
        with ui.row():
            render_copula_scatter(ui, live, min(ui.width, _SCATTER_SIZE))
        if ui.fold("advanced", "More settings"):
            controls.render_within_details()
            if model.correlations and model.strength_scale != "tau":
                self._render_participant_upload(ui)
        if live.phase == "preview" and model.correlations is None:
            ui.text("The preview does not estimate the copula's strength.", muted=True)
        else:
            shown = ("rho_within",) if model.correlations else ("theta",)
            render_densities(ui, live, shown, ui.width, 130)

    def _render_participant_upload(self, ui: Ui) -> None:
        def estimate_prior(_: str, content: bytes) -> None:
            network, model = self.session.network, self.session.model
            prior = within_correlations(content, method=method).prior
            model = model.replace(**{"within" if model.within else "strength": prior})
            self.session.edit("Use participants' correlations", model=resolve_model(model, network))

        with ui.row():
            method = ui.select(
                "method",
                "Estimate by",
                {"pearson": "Pearson", "bootstrap": "Bootstrap"},
                help="Correlate people's events, or each arm's log odds over resamples.",
            )
            ui.upload(
                "participants",
                "From participants…",
                estimate_prior,
                help="A table with a row per person and a column of 0 and 1 per outcome.",
                accept=".csv,.tsv,.txt,.xlsx",
            )


class BetweenStudy(Panel):
    """How true effects vary, and vary together, from study to study."""

    identifier = "BetweenStudy"
    needs_fit = False

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        controls = ModelControls(ui, self.session)
        controls.render_heterogeneity()
        controls.render_sd()
        controls.render_between()
        is_narrow = ui.width <= _MAX_NARROW_WIDTH
        render_densities(
            ui, live, ("sigma", "rho"), ui.width, 130 if is_narrow else 230, one_at_a_time=is_narrow
        )


class EffectPriors(Panel):
    """The prior on the treatment effects themselves."""

    identifier = "EffectPriors"
    needs_fit = False

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        controls = ModelControls(ui, self.session)
        controls.render_effects()
        controls.render_tau()
        if ui.fold("advanced", "More settings"):
            controls.render_effect_sd()
            controls.render_baseline_sd()
            ui.number(
                "seed",
                "Seed",
                live.state.seed,
                help="Other random numbers for the sampler: results should barely move.",
                on_change=self._set_seed,
            )
        render_densities(ui, live, ("tau",), min(ui.width, 360), 200)

    def _set_seed(self, seed: float) -> None:
        if not (seed.is_integer() and 0 <= seed < 2**31):
            raise ValueError("A seed is a whole number, from 0 to 2,147,483,647.")
        self.session.edit("Change the seed", seed=int(seed))


class Priors(Panel):
    """All of the model's settings."""

    identifier = "Priors"
    needs_fit = False
    switches_models = True

    @override
    def render(self, ui: Ui, live: SessionSnapshot) -> None:
        parts: dict[str, type[Panel]] = {
            "Within studies": WithinStudy,
            "Between studies": BetweenStudy,
            "Effects": EffectPriors,
            "Sweep": Sweep,
        }
        help = "Within studies: outcomes of the same people. Between studies: true effects."
        with ui.box("chooser"):
            part = ui.select("part", "Priors on", list(parts), help=help, style="buttons")
        ui.panel(self.get_child(parts[part]), Size(ui.width, ui.height - 32))


def render_copula_scatter(ui: Ui, live: SessionSnapshot, size: int) -> None:
    """Render a scatter plot of the model's copula, with its summaries beside it.

    Parameters
    ----------
    ui : Ui
        Receives the chart and the text.
    live : SessionSnapshot
        The session's current state.
    size : int
        The chart's width and height, in pixels.
    """
    model, pairs = live.model, list(combinations(live.network.outcomes, 2))
    if not pairs:
        ui.text("A correlation needs at least two outcomes.")
        return
    pairs_differ = len(pairs) > 1 and (model.flip or isinstance(model.correlations, PerPair))
    format_outcome = live.network.labels.format_outcome
    options = {f"{a} and {b}": f"{format_outcome(a)} and {format_outcome(b)}" for a, b in pairs}
    names = list(options)
    chosen = live.state.view.get("pair")
    pair = pairs[names.index(chosen) if pairs_differ and chosen in names else 0]
    family, theta = (
        COPULAS["gaussian"] if model.within else model.family,
        _get_median_theta(model, pair),
    )
    flipped = (pair[0] in (model.flip or ()), pair[1] in (model.flip or ()))
    titles = format_outcome(pair[0]), format_outcome(pair[1])
    ui.chart(build_copula_scatter(family, theta, titles, flipped=flipped, size=size), key="copula")
    with ui.box("column"):
        if pairs_differ:
            ui.select("/pair", "Pair", options, help="The two outcomes to draw.")
        sign = -1 if flipped[0] != flipped[1] else 1
        lower, upper = family.tail_dependence(theta)
        ui.text("A dot is an arm: the chance errors of its two results, in SDs.")
        ui.text(
            f"At the prior's median, Kendall's tau is {sign * float(family.kendall(theta)):z.2f} "
            f"and the dots correlate {sign * float(family.normal_correlation(theta)):z.2f}."
        )
        ui.text(
            f"Tail dependence{', before flipping' * any(flipped)}: {lower:.2f} lower, "
            f"{upper:.2f} upper. That is the chance that one result is extreme when the other is."
        )


def _get_median_theta(model: Model, pair: tuple[str, str]) -> float:
    """Return the prior's median strength for a pair of outcomes."""
    prior = select_prior(model.within or model.strength, pair)
    value = prior.median if isinstance(prior, Scalar) else 0.0
    return float(np.round(model.family.theta(value) if model.strength_scale == "tau" else value, 9))
