"""The controls for a model's choices and priors, shared by the panels that offer them."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import combinations
from typing import Any

from mmtc_widgets.model import CHOICES, Model, ModelError, PerPair, resolve_model
from mmtc_widgets.model.compatibility import get_between_dimension, validate_sampler_support
from mmtc_widgets.model.per_outcome import PerOutcome, select_prior
from mmtc_widgets.model.priors import (
    LKJ,
    Beta,
    Correlations,
    Empirical,
    Fixed,
    InverseWishart,
    Prior,
    Scalar,
    Spherical,
    Uniform,
)
from mmtc_widgets.model_labels import (
    PRESET_LABELS,
    find_nearest_preset,
    find_preset,
    format_model,
    format_prior,
)
from mmtc_widgets.session import Session
from mmtc_widgets.session.named_models import read_named_models
from mmtc_widgets.widgets import model_options
from mmtc_widgets.widgets.model_options import SliderSpec
from mmtc_widgets.widgets.name_options import list_outcome_options
from mmtc_widgets.widgets.ui import Ui
lazy from mmtc_widgets.widgets.empirical_controls import render_empirical_prior

_STEPS_PER_UNIT = 20  # correlation and theta sliders move in steps of 0.05
_MAX_CORRELATION = 0.95
_DEFAULT_CORRELATION_SD = 0.1  # of a fixed correlation that is made uncertain
_KENDALL_RANGE = -0.8, 0.85  # of the strength sliders
# Prefix of the view keys that hold a prior's SD while the bounds of ±1 force a smaller one.
_REQUESTED_SD_KEY = "requested-sd."


class ModelControls:
    """Renders controls for the session's model. A setting that the model lacks has none.

    Parameters
    ----------
    ui : Ui
        Receives the controls.
    session : Session
        Holds the model, and receives the edits.
    explain_absence : bool
        Show a line of text in place of a setting that the model lacks.
    """

    def __init__(self, ui: Ui, session: Session, *, explain_absence: bool = False) -> None:
        self._ui = ui
        self._session = session
        self._model = session.model
        self._outcomes = session.network.outcomes
        self._labels = session.network.labels
        self._explain_absence = explain_absence

    def render_preset(self) -> None:
        """Render the menu of presets and of the models that the user has named."""
        session, current = self._session, self._model
        network, named_models = session.network, read_named_models(session.state.view)
        options: dict[str | Model, str] = dict(PRESET_LABELS.items())
        for label, model in named_models.items():
            options[find_preset(model, network) or model] = label
        selected = find_preset(current, network) or current
        if selected not in options:
            nearest = find_nearest_preset(current)
            options[current] = f"{PRESET_LABELS[nearest.name if nearest else 'default']}, edited"

        def set_model(option: str | Model) -> None:
            session.edit(f"Choose {options[option]}", model=resolve_model(option, session.network))

        help = (
            model_options.PRESET_HELP[selected]
            if isinstance(selected, str)
            else f"{format_model(current, network)}."
        )
        self._ui.select("model", "Model", options, selected, help=help, on_change=set_model)

    def render_likelihood(self) -> None:
        """Render the choice of likelihood."""
        self._render_choice("likelihood", "Likelihood", model_options.LIKELIHOOD_HELP)

    def render_copula(self) -> None:
        """Render the menu of copula families."""
        self._ui.select(
            "copula",
            "Copula",
            {name: name.capitalize() for name in CHOICES["copula"]},
            self._model.copula or "independence",
            help=self._model.family.description,
            on_change=self._set_copula,
        )

    def render_within(self) -> None:
        """Render the within-study correlation or the copula's strength, whichever applies."""
        prior = self._model.correlations
        if prior is None:
            if self._require_setting("strength", "within-study dependence"):
                self._render_strength()
            return
        setting = "within" if self._model.within else "strength"
        if isinstance(prior, PerPair):
            for index, pair in enumerate(combinations(self._outcomes, 2)):
                self._render_pair(f"within-{index}", setting, prior, pair)
            return
        quantity = "Kendall's tau" if self._model.strength_scale == "tau" else "correlation"
        lowest = _get_lowest_correlation(len(self._outcomes))
        update = partial(self._update_setting, setting)
        self._render_correlation("within", f"Within-study {quantity}", prior, lowest, update)

    def render_within_by_pair(self) -> None:
        """Render `render_within` under a switch that gives each pair of outcomes a slider."""
        prior = self._model.correlations
        if prior is not None and len(self._outcomes) > 2:
            setting = "within" if self._model.within else "strength"
            toggled = prior.others if isinstance(prior, PerPair) else {...: prior}
            self._ui.toggle(
                "by-pair",
                "Set pairs of outcomes separately",
                isinstance(prior, PerPair),
                help="Drag one pair's correlation. The other pairs keep their prior.",
                on_change=lambda _: self._set_setting(setting, toggled),
            )
        self.render_within()

    def render_within_details(self) -> None:
        """Render the remaining settings of the within-study dependence."""
        if self._model.correlations is not None:
            self._render_correlation_prior(self._model.correlations)
        elif isinstance(self._model.strength, Scalar):
            self._render_strength_prior(self._model.strength)
        self._render_toggle("within_per_arm", "One per arm", "Each arm draws its own correlations.")
        self._render_toggle(
            "strength_per_study", "One per study", "Each study draws its own strength."
        )
        self.render_form()
        self.render_flip()
        self._render_toggle(
            "corrected", "Continuity correction", "Add ½ where an arm has 0% or 100%."
        )

    def render_form(self) -> None:
        """Render the choice between the exact copula likelihood and its approximations."""
        if self._require_setting("form", "copula"):
            self._render_choice("form", "Form", model_options.FORM_HELP, model_options.FORM_LABELS)

    def render_flip(self) -> None:
        """Render the choice of outcomes that are reversed in the copula."""
        if self._require_setting("flip", "copula"):
            self._ui.choices(
                "flip",
                "Flipped outcomes",
                list_outcome_options(self._session.network),
                self._model.flip,
                help="A flipped outcome tends to be low when the others are high.",
                on_change=partial(self._set_setting, "flip"),
            )

    def render_heterogeneity(self) -> None:
        """Render the choice of heterogeneity."""
        self._render_choice("heterogeneity", "Heterogeneity", model_options.HETEROGENEITY_HELP)

    def render_sd(self) -> None:
        """Render the prior on the between-study SD, for all outcomes or for a chosen one."""
        if not self._require_setting("sd", "separate prior on the between-study SD"):
            return
        prior, outcome = self._model.sd, ""
        if len(self._outcomes) > 1:
            options = {"": "All outcomes"} | list_outcome_options(self._session.network)
            help = "Choose an outcome to give it a prior of its own."
            outcome = self._ui.select("sd-outcome", "SD prior for", options, help=help)
        elif isinstance(prior, PerOutcome):
            outcome = prior.outcomes[0]
        scope = (outcome,) if outcome else ()
        help = "How far true effects differ between studies."
        self._render_sd_prior("sd", "Between-study SD", help, scope)
        if isinstance(prior, PerOutcome) and not outcome:
            self._ui.text(f"The prior is {format_prior(prior, self._labels)}.", muted=True)
        elif isinstance(prior, PerOutcome) and outcome in prior.outcomes:
            self._render_reset("sd", "sd", "Use the common prior", scope)

    def render_between(self) -> None:
        """Render the prior on the between-study correlations."""
        if not self._require_setting("between", "between-study correlation"):
            return
        self._render_family(
            "between",
            "Between-study correlation",
            [Fixed(0), LKJ(2), Spherical(), InverseWishart()],
            "Whether studies with a large true effect on one outcome have one on another too.",
        )
        prior = self._model.between
        dim = max(get_between_dimension(self._model, self._session.network.evidence()), 2)
        limits = _get_lowest_correlation(dim), _MAX_CORRELATION, 1 / _STEPS_PER_UNIT
        if isinstance(prior, Fixed):
            help = "A correlation of true effects across studies, not of outcomes within people."
            self._render_field("between", "value", SliderSpec("Correlation", *limits, help))
        elif isinstance(prior, InverseWishart):
            help = "The size of the variances. At 1 it keeps the SDs well away from zero."
            self._render_field("between", "scale", SliderSpec("Wishart scale", 0.01, 3, 0.01, help))
            help = "The correlation that the prior leans towards."
            self._render_field("between", "correlation", SliderSpec("Leans to", *limits, help))
            help = "More degrees of freedom make the prior firmer, and its variances smaller."
            slider = SliderSpec("Degrees of freedom", dim, dim + 20, 1, help)
            self._render_field("between", "df", slider, prior.get_degrees_of_freedom(dim))
        self._render_concentration("between")

    def render_effects(self) -> None:
        """Render the choice of prior on the effects."""
        if self._model.effects in model_options.EFFECTS_HELP:
            self._render_choice("effects", "Prior on effects", model_options.EFFECTS_HELP)
        else:
            kind = "component" if self._model.effects == "additive" else "comparison"
            self._ui.text(f"Each {kind} has its own wide prior: see Design.", muted=True)

    def render_tau(self) -> None:
        """Render the prior on the SD of exchangeable effects."""
        if self._require_setting("tau", "SD across outcomes, which needs exchangeable effects"):
            help = "How far a treatment's effects differ between outcomes."
            self._render_sd_prior("tau", "SD across outcomes, κ", help)

    def render_effect_sd(self) -> None:
        """Render the prior SD of the effects."""
        help = "On log odds, 5 or more says very little."
        self._render_prior_sd("effect_sd", "Prior SD of effects", help)

    def render_baseline_sd(self) -> None:
        """Render the prior SD of the studies' baselines."""
        help = "Of each study's overall log odds, log rate or log hazard."
        self._render_prior_sd("baseline_sd", "Prior SD of baselines", help)

    def _render_correlation_prior(self, prior: Prior) -> None:
        setting = "within" if self._model.within else "strength"
        common = (*prior.priors, prior.others)[0] if isinstance(prior, PerPair) else prior
        mean, sd = _get_moments(common)
        options: list[Prior] = [
            Fixed(mean),
            *(
                _recenter_prior(kind, mean, sd or _DEFAULT_CORRELATION_SD)
                for kind in (Uniform, Beta)
            ),
            PerPair.from_mapping({...: common}),
        ]
        options += [LKJ(2), Spherical()] if self._model.strength_scale != "tau" else []
        self._render_family(setting, "Its prior", options, "Known, uncertain, or left to the data.")
        if isinstance(prior, Uniform | Beta):
            family = type(prior)

            def set_sd(value: float) -> None:
                self._update_setting(
                    setting, lambda current: family.around(_get_moments(current)[0], value), "sd"
                )

            self._ui.slider(
                "within-sd",
                "Its uncertainty (SD)",
                0.01,
                0.5,
                round(sd, 4),
                step=0.01,
                help="How unsure you are of the correlation.",
                on_change=set_sd,
            )
        self._render_concentration(setting)

    def _render_strength_prior(self, prior: Scalar) -> None:
        low, high = self._get_strength_range()
        options: list[Prior] = [Fixed(round(prior.median, 2)), Uniform(max(low, 0), high)]
        self._render_family("strength", "Its prior", options, "Known, or estimated within bounds.")
        if isinstance(prior, Uniform):
            for field, word in (("low", "least"), ("high", "most")):
                slider = self._build_strength_slider(f", at {word}", f"The {word} that it can be.")
                self._render_field("strength", field, slider)
        self._ui.select(
            "strength_scale",
            "Stated as",
            {"theta": "Theta", "tau": "Kendall's tau"},
            self._model.strength_scale,
            help="Theta differs between families. Kendall's tau means the same in all.",
            on_change=self._set_strength_scale,
            style="buttons",
        )

    def _render_strength(self) -> None:
        prior = self._model.strength
        help = "The copula's strength: how closely one arm's outcomes go together."
        if not isinstance(prior, Fixed):
            help += f" Now estimated, with a prior that is {format_prior(prior)}; drag to fix it."
        set_value = partial(self._set_setting, "strength", is_drag=True)
        slider = self._build_strength_slider("", help)
        self._render_slider("strength", slider, round(prior.median, 3), set_value)

    def _build_strength_slider(self, suffix: str, help: str) -> SliderSpec:
        is_tau = self._model.strength_scale == "tau"
        label = ("Kendall's tau" if is_tau else "Theta") + suffix
        return SliderSpec(label, *self._get_strength_range(), 0.01 if is_tau else 0.05, help)

    def _get_strength_range(self) -> tuple[float, float]:
        family = self._model.family
        low, high = family.get_sampler_limits(max(len(self._outcomes), 2))
        if low < -1:
            low = max(low, float(family.theta(_KENDALL_RANGE[0])))
        high = min(high, float(family.theta(_KENDALL_RANGE[1])))
        if self._model.strength_scale == "tau":
            low, high = (float(each) for each in family.kendall([low, high]))
        low_step, high_step = low * _STEPS_PER_UNIT, high * _STEPS_PER_UNIT
        return (
            math.ceil(low_step - 1e-9) / _STEPS_PER_UNIT,
            math.floor(high_step + 1e-3) / _STEPS_PER_UNIT,
        )

    def _set_strength_scale(self, scale: str) -> None:
        """Convert the strength's prior between theta and Kendall's tau."""
        model = self._session.model
        if scale == model.strength_scale:
            return
        convert = model.family.kendall if scale == "tau" else model.family.theta
        prior = model.strength
        if isinstance(prior, Uniform):
            prior = Uniform(*(math.trunc(1e4 * float(convert(v))) / 1e4 for v in prior.support))
        else:
            prior = Fixed(math.trunc(round(1e4 * float(convert(prior.median)), 6)) / 1e4)
        self._set_model("Restate the strength", model.replace(strength=prior, strength_scale=scale))

    def _render_correlation(
        self, key: str, label: str, prior: Prior, lowest: float, update: Callable[..., None]
    ) -> None:
        help = "How closely outcomes go together among the same people."
        if not isinstance(prior, Scalar):
            help += " Now estimated from the data; drag to fix it."

        def set_mean(mean: float) -> None:
            update(lambda current: self._move_prior(key, current, mean), key)

        slider = SliderSpec(label, lowest, _MAX_CORRELATION, 1 / _STEPS_PER_UNIT, help)
        self._render_slider(key, slider, round(_get_moments(prior)[0], 4), set_mean)

    def _move_prior(self, key: str, prior: Prior, mean: float) -> Prior:
        """Move a correlation's prior to `mean`, restoring any SD that the bounds of ±1 reduced."""
        family, view_key = type(prior), _REQUESTED_SD_KEY + key
        current_mean, sd = _get_moments(prior)
        if math.isclose(sd, _get_max_sd(family, current_mean), rel_tol=1e-6):
            requested = self._session.state.view.get(view_key)
            sd = max(sd, requested) if isinstance(requested, float) else sd
        if 0 < _get_max_sd(family, mean) < sd:
            self._session.set_view(view_key, sd)
        return _recenter_prior(family, mean, sd)

    def _render_pair(self, key: str, setting: str, priors: PerPair, pair: tuple[str, str]) -> None:
        prior = priors.get(*pair)
        label = " and ".join(map(self._labels.format_outcome, pair))
        label += " (estimated)" * isinstance(prior, Correlations)
        update = partial(self._update_setting, setting, scope=pair)
        self._render_correlation(key, label, prior, -_MAX_CORRELATION, update)
        if prior != priors.others and not isinstance(priors.others, Fixed):
            self._render_reset(key, setting, "Reset this pair", pair)

    def _render_reset(self, key: str, setting: str, label: str, scope: tuple[str, ...]) -> None:
        """Render a button that takes away an outcome's or a pair's own prior."""
        help = f"Return to the common prior: {format_prior(getattr(self._model, setting).others)}."
        reset = partial(self._set_setting, setting, None, scope=scope)
        with self._ui.row():
            self._ui.button(f"{key}-reset", label, reset, help=help)

    def _render_concentration(self, setting: str) -> None:
        if isinstance(getattr(self._model, setting), LKJ):
            help = "At 1 all correlations are as likely; higher values pull them towards 0."
            slider = SliderSpec("Concentration", 0.5, 10, 0.5, help)
            self._render_field(setting, "concentration", slider)

    def _render_sd_prior(
        self, setting: str, label: str, help: str, scope: tuple[str, ...] = ()
    ) -> None:
        options: list[Prior] = [*model_options.SD_PRIORS]
        options += model_options.EMPIRICAL_PRIORS if setting == "sd" else ()
        self._render_family(setting, label, options, help, scope)
        prior = select_prior(getattr(self._model, setting), scope)
        if isinstance(prior, Empirical):
            render_empirical_prior(
                self._ui, prior, partial(self._set_setting, setting, scope=scope)
            )
        prefix = "κ" if setting == "tau" else "SD"
        for field in vars(prior):
            if slider := model_options.SD_SLIDERS.get(field):
                self._render_field(
                    setting, field, slider._replace(label=f"{prefix}: {slider.label}"), scope=scope
                )

    def _render_family(
        self, setting: str, label: str, options: list[Prior], help: str, scope: tuple[str, ...] = ()
    ) -> None:
        prior = select_prior(getattr(self._model, setting), scope)
        by_family = {type(each): each for each in (*options, prior)}
        self._ui.select(
            f"{setting}-prior",
            label,
            {kind: model_options.PRIOR_LABELS.get(kind, kind.__name__) for kind in by_family},
            type(prior),
            help=help,
            on_change=lambda family: self._set_setting(setting, by_family[family], scope=scope),
        )

    def _render_field(
        self,
        setting: str,
        field: str,
        slider: SliderSpec,
        value: float | None = None,
        scope: tuple[str, ...] = (),
    ) -> None:
        """Render a slider for one parameter of a setting's prior."""

        def set_field(number: float) -> None:
            self._update_setting(
                setting, lambda prior: replace(prior, **{field: number}), field, scope
            )

        prior = select_prior(getattr(self._model, setting), scope)
        value = getattr(prior, field) if value is None else value
        self._render_slider(f"{setting}-{field}", slider, value, set_field)

    def _render_prior_sd(self, setting: str, label: str, help: str) -> None:
        value = round(getattr(self._model, setting), 3)
        set_value = partial(self._set_setting, setting, is_drag=True)
        self._render_slider(setting, SliderSpec(label, 0.5, 100, 0.5, help), value, set_value)

    def _render_slider(
        self, key: str, slider: SliderSpec, value: float, on_change: Callable[[float], None]
    ) -> None:
        label, low, high, step, help = slider
        self._ui.slider(key, label, low, high, value, step=step, help=help, on_change=on_change)

    def _render_choice(
        self,
        setting: str,
        label: str,
        help_by_option: Mapping[str, str],
        labels: Mapping[str, str] | None = None,
    ) -> None:
        value = getattr(self._model, setting)
        self._ui.select(
            setting,
            label,
            {name: (labels or {}).get(name, name.capitalize()) for name in help_by_option},
            value,
            help=help_by_option[value],
            on_change=partial(self._set_setting, setting),
            style="buttons",
        )

    def _render_toggle(self, setting: str, label: str, help: str) -> None:
        value = getattr(self._model, setting)
        if value is not None:
            set_value = partial(self._set_setting, setting)
            self._ui.toggle(setting, label, value, help=help, on_change=set_value)

    def _require_setting(self, setting: str, description: str) -> bool:
        """Return whether the model has a setting, and explain its absence if that was requested."""
        is_present = getattr(self._model, setting) is not None
        if not is_present and self._explain_absence:
            self._ui.text(f"This model has no {description}.", muted=True)
        return is_present

    def _set_copula(self, name: str) -> None:
        """Change the family. A fixed strength keeps its Kendall's tau, if the new family allows."""
        old = self._session.model
        new = old.replace(copula=name)
        if isinstance(old.strength, Fixed) and new.strength is not None:
            value = old.strength.value
            if old.strength_scale == "theta":
                value = round(float(new.family.theta(old.family.kendall(value))), 3)
            with suppress(ModelError):
                new = self._validate_model(
                    new.replace(strength=value, strength_scale=old.strength_scale)
                )
        self._set_model("Change the copula", new)

    def _set_setting(
        self, setting: str, value: object, *, is_drag: bool = False, scope: tuple[str, ...] = ()
    ) -> None:
        self._update_setting(setting, lambda _: value, "value" if is_drag else None, scope)

    def _update_setting(
        self,
        setting: str,
        update: Callable[[Any], object],
        drag_key: str | None,
        scope: tuple[str, ...] = (),
    ) -> None:
        """Update a setting, or only its prior for the outcome or pair that `scope` names."""
        # The session's model may be newer than the one that was rendered.
        model = self._session.model
        value = update(select_prior(getattr(model, setting), scope))
        changed = (
            model.replace_for(setting, scope, value) if scope else model.replace(**{setting: value})
        )
        gesture = drag_key and (setting, drag_key, scope)
        self._set_model(f"Change {model_options.SETTING_NAMES[setting]}", changed, gesture)

    def _validate_model(self, model: Model) -> Model:
        resolved = resolve_model(model, self._session.network)
        validate_sampler_support(resolved, len(self._session.network.outcomes))
        return resolved

    def _set_model(self, label: str, model: Model, gesture: object = None) -> None:
        self._session.edit(label, model=self._validate_model(model), gesture=gesture)


# The controls that `Linked` offers, by the name that a user gives.
CONTROLS: dict[str, Callable[[ModelControls], None]] = {
    "model": ModelControls.render_preset,
    "likelihood": ModelControls.render_likelihood,
    "copula": ModelControls.render_copula,
    "within": ModelControls.render_within,
    "strength": ModelControls.render_within,
    "pairs": ModelControls.render_within_by_pair,
    "flip": ModelControls.render_flip,
    "form": ModelControls.render_form,
    "heterogeneity": ModelControls.render_heterogeneity,
    "sd": ModelControls.render_sd,
    "between": ModelControls.render_between,
    "effects": ModelControls.render_effects,
    "tau": ModelControls.render_tau,
    "effect_sd": ModelControls.render_effect_sd,
    "baseline_sd": ModelControls.render_baseline_sd,
}


def _get_lowest_correlation(dim: int) -> float:
    """Return the lowest slider step at which a common correlation gives a valid matrix."""
    return -(math.ceil(_STEPS_PER_UNIT / max(dim - 1, 1)) - 1) / _STEPS_PER_UNIT


def _get_moments(prior: Prior) -> tuple[float, float]:
    """Return the mean and SD of a correlation's prior. A prior on a whole matrix gives zeros."""
    if isinstance(prior, Uniform | Beta):
        return round(prior.mean, 10), round(prior.sd, 10)
    return (prior.value if isinstance(prior, Fixed) else 0.0), 0.0


def _get_max_sd(family: type[Prior], mean: float) -> float:
    """Return the largest SD that the controls give a correlation's prior with this mean."""
    uniform_limit = (1 - abs(mean)) / math.sqrt(3) * 0.999
    return uniform_limit if family is Uniform else 2 * uniform_limit


def _recenter_prior(family: type[Prior], mean: float, sd: float) -> Prior:
    """Build a correlation's prior with this mean, reducing `sd` if the prior would pass ±1."""
    if abs(mean) < 1 and issubclass(family, Uniform | Beta):
        return family.around(mean, min(sd, _get_max_sd(family, mean)))
    return Fixed(mean)
