"""The controls for what a model's effects are made of: covariates, slopes and components."""

from collections.abc import Callable
from functools import partial

from mmtc_widgets.model.settings import BASELINE_RISK
from mmtc_widgets.widgets import model_options
from mmtc_widgets.widgets.model_controls import ModelControls

_PER_TREATMENT = "treatment"
_STRUCTURE_LABELS = {
    _PER_TREATMENT: "Per treatment",
    "additive": "Per component",
    "unrelated": "Unrelated",
}
_STRUCTURE_HELP = {
    _PER_TREATMENT: "Each treatment has its own effect, and every comparison follows from those.",
    "additive": "A name such as A+B is a package, whose effect is that of A plus that of B.",
    "unrelated": "Each comparison has its own effect, with no indirect evidence: a check.",
}
_SLOPES_LABELS = {"shared": "Shared", "exchangeable": "Similar", "independent": "Separate"}
_SLOPES_HELP = {
    "shared": "The covariate changes every treatment's effect against the reference equally.",
    "exchangeable": "Each treatment has its own slope, pulled towards the others' (exchangeable).",
    "independent": "Each treatment's slope comes from its own studies alone, so it needs many.",
}
# The view setting that holds the prior on effects while another structure replaces it.
_EFFECTS_PRIOR_KEY = "Design.effects-prior"


class DesignControls(ModelControls):
    """Adds the controls of the model's design to those of `ModelControls`."""

    def render_covariates(self) -> None:
        """Render a checkbox for each study column, and one for the baseline risk."""
        selected = self._model.covariates or ()
        # A covariate whose column has been removed stays listed, so that it can be unticked.
        options = {name: name for name in (*self._session.network.study_columns, *selected)}
        self._ui.choices(
            "covariates",
            "Covariates",
            options | {BASELINE_RISK: "Baseline risk"},
            selected,
            help="Tick a feature of the studies, to let the effects change with it.",
            on_change=partial(self._set_setting, "covariates"),
        )

    def render_slopes(self) -> None:
        """Render the choice of how the treatments' slopes are related."""
        if self._require_setting("slopes", "slopes, which need a covariate"):
            self._render_choice("slopes", "Slopes", _SLOPES_HELP, _SLOPES_LABELS)

    def render_slope_sd(self) -> None:
        """Render the prior on the SD of exchangeable slopes."""
        if self._require_setting("slope_sd", "SD of slopes, which needs similar slopes"):
            help = "How far the treatments' slopes differ, per SD of the covariate."
            self._render_sd_prior("slope_sd", "SD of the slopes", help)

    def render_structure(self) -> None:
        """Render the choice between effects per treatment, of components and of comparisons."""
        effects = self._model.effects
        structure = _PER_TREATMENT if effects in model_options.EFFECTS_HELP else effects
        self._ui.select(
            "structure",
            "Effects are",
            _STRUCTURE_LABELS,
            structure,
            help=_STRUCTURE_HELP[structure],
            on_change=self._set_structure,
            style="buttons",
        )

    def _set_structure(self, structure: str) -> None:
        session = self._session
        if session.model.effects in model_options.EFFECTS_HELP:
            session.set_view(_EFFECTS_PRIOR_KEY, session.model.effects)
        if structure == _PER_TREATMENT:
            structure = session.state.get_setting(_EFFECTS_PRIOR_KEY, "symmetric")
        self._set_setting("effects", structure)


# The controls that `Linked` offers besides those of `ModelControls`.
DESIGN_CONTROLS: dict[str, Callable[[DesignControls], None]] = {
    "covariates": DesignControls.render_covariates,
    "slopes": DesignControls.render_slopes,
    "slope_sd": DesignControls.render_slope_sd,
    "structure": DesignControls.render_structure,
}
