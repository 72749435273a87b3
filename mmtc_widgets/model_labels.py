"""Models and priors in words, for the screen and the report. Presets' names remain the keys."""

from contextlib import suppress
from dataclasses import asdict
from functools import lru_cache
from typing import Any, NamedTuple

from mmtc_widgets.model import (
    PRESETS,
    Model,
    ModelError,
    PerOutcome,
    PerPair,
    priors,
    resolve_model,
)
from mmtc_widgets.model.selection.setting import describe_selection
from mmtc_widgets.model.settings import BASELINE_RISK
from mmtc_widgets.network import Labels, Network
from mmtc_widgets.network.labels import NO_LABELS

PRESET_LABELS = {
    "default": "Default joint model",
    "achana-1": "Separate outcomes (Achana 1)",
    "achana-2a": "Joint model (Achana 2a)",
    "achana-2b": "Joint model (Achana 2b)",
    "achana-3": "Borrowing model (Achana 3)",
    "liu-umtc": "Separate outcomes (Liu UMTC)",
    "liu-mmtc": "Copula model (Liu MMTC)",
}
_CACHED_MODEL_COUNT = 64  # the toolbar describes the current model in every frame
_NORMAL_DEFAULT = PRESETS["default"].replace(likelihood="normal")  # for data without counts
_PRIOR_TEMPLATES: dict[type[priors.Prior], str] = {
    priors.Fixed: "{value}",
    priors.Uniform: "uniform from {low} to {high}",
    priors.Beta: "beta ({a}, {b}) from {low} to {high}",
    priors.HalfNormal: "half-normal with scale {scale}",
    priors.LogNormal: "log-normal ({mu}, {sigma})",
    priors.GammaPrecision: "gamma ({shape}, {rate}) on the precision",
    priors.LKJ: "LKJ with concentration {concentration}",
    priors.Spherical: "spherical",
}
# The text of a setting, in which "{}" stands for its value.
_SETTING_TEMPLATES = {
    "likelihood": "{} likelihood",
    "within": "within-study correlation {}",
    "copula": "{} copula",
    "strength": "copula strength {}",
    "flip": "{} flipped",
    "heterogeneity": "{} heterogeneity",
    "sd": "between-study SD {}",
    "between": "between-study correlation {}",
    "effects": "{} effects",
    "effect_sd": "prior SD of effects {}",
    "baseline_sd": "prior SD of baselines {}",
    "tau": "SD across outcomes {}",
    "covariates": "regression on {}",
    "slopes": "{} slopes",
    "slope_sd": "SD of slopes {}",
}
# The text of a setting at one value, where no template fits.
_SETTING_TEXTS: dict[tuple[str, object], str] = {
    ("corrected", True): "continuity correction",
    ("corrected", False): "no continuity correction",
    ("within_per_arm", True): "correlations for each arm",
    ("within_per_arm", False): "common correlations",
    ("copula", "independence"): "independent outcomes",
    ("form", "exact"): "exact form",
    ("form", "midpoint"): "mid-point form",
    ("form", "liu"): "Liu's form",
    ("strength_scale", "theta"): "strength as theta",
    ("strength_scale", "tau"): "strength as Kendall's tau",
    ("strength_per_study", True): "a strength for each study",
    ("strength_per_study", False): "a common strength",
    ("flip", ()): "no outcome flipped",
    ("heterogeneity", "none"): "no heterogeneity",
    ("effects", "vague"): "vague priors on effects",
    ("effects", "symmetric"): "symmetric priors on effects",
    ("effects", "additive"): "additive components",
    ("effects", "unrelated"): "unrelated mean effects",
    ("prior_scale", "participants"): "priors in participants' SDs",
    ("prior_scale", "effects"): "priors in typical effects",
    ("covariates", None): "no covariates",
    ("selection", None): "no selection model",
    ("split", None): "no node-split",
}


class PresetChanges(NamedTuple):
    """A preset's name, and the arguments of `Model.replace` that turn it into a given model."""

    name: str
    changes: dict[str, Any]


@lru_cache(_CACHED_MODEL_COUNT)
def find_nearest_preset(model: Model) -> PresetChanges | None:
    """Return the preset from which the fewest changes lead to a model, or None if none does.

    Parameters
    ----------
    model : Model
        The model.
    """
    candidates = []
    for name, preset in PRESETS.items():
        settings = model.get_settings().items()
        changes = {key: value for key, value in settings if getattr(preset, key) != value}
        with suppress(ModelError):
            if preset.replace(**changes) == model:
                candidates.append(PresetChanges(name, changes))
    return min(candidates, key=lambda candidate: len(candidate.changes), default=None)


def find_preset(model: Model, network: Network | None = None) -> str | None:
    """Return the name of the preset that a model equals, or None.

    Parameters
    ----------
    model : Model
        The model.
    network : Network, optional
        The data, on which the likelihood of the default preset depends.
    """
    if model.name in PRESETS:
        return model.name
    if network is not None and model == _NORMAL_DEFAULT:
        with suppress(ValueError):  # the data cannot be fitted
            return "default" if model == resolve_model(None, network) else None
    return None


def format_model(model: Model, network: Network | None = None) -> str:
    """Return the label of the nearest preset, followed by each setting that differs from it.

    Parameters
    ----------
    model : Model
        The model.
    network : Network, optional
        The data, which give the outcomes' labels.

    Returns
    -------
    str
        Such as "Joint model (Achana 2b), within-study correlation 0.8".
    """
    if preset := find_preset(model, network):
        return PRESET_LABELS[preset]
    nearest = find_nearest_preset(model)
    preset = nearest.name if nearest else "default"
    labels = NO_LABELS if network is None else network.labels
    return ", ".join([PRESET_LABELS[preset], *list_model_changes(PRESETS[preset], model, labels)])


def list_model_changes(old: Model, new: Model, labels: Labels = NO_LABELS) -> list[str]:
    """Return a phrase for each setting of `new` that differs from `old`.

    A setting that only follows from another change, at its default, is omitted.

    Parameters
    ----------
    old, new : Model
        The models to compare.
    labels : Labels, optional
        The outcomes' labels.
    """
    changes = {
        name: value
        for name, value in vars(new).items()
        if value != getattr(old, name) and (value is not None or (name, None) in _SETTING_TEXTS)
    }
    for name in list(changes):
        others = {key: value for key, value in changes.items() if key != name}
        with suppress(ModelError):
            if old.replace(**others) == new:
                changes = others
    return [_format_setting(name, value, labels) for name, value in changes.items()]


def format_prior(prior: priors.Prior, labels: Labels = NO_LABELS) -> str:
    """Return a prior in words, such as "uniform from 0 to 2". A fixed value is its number.

    Parameters
    ----------
    prior : Prior
        The prior.
    labels : Labels, optional
        The labels of the outcomes, for a prior per outcome or per pair.
    """
    if isinstance(prior, PerOutcome):
        scopes = [(labels.format_outcome(name), each) for name, each in prior.items()]
    elif isinstance(prior, PerPair):
        scopes = [(" and ".join(map(labels.format_outcome, k)), each) for k, each in prior.items()]
    else:
        return _format_single_prior(prior)
    entries = [f"{_format_single_prior(each)} for {scope}" for scope, each in scopes]
    return "; ".join([*entries, "otherwise " * bool(entries) + _format_single_prior(prior.others)])


def _format_single_prior(prior: priors.Prior) -> str:
    fields = {
        name: value if isinstance(value, str) else f"{value:z.3g}"
        for name, value in asdict(prior).items()
        if value is not None
    }
    if template := _PRIOR_TEMPLATES.get(type(prior)):
        return template.format(**fields)
    family = type(prior).__name__  # an author's name, or the name that a user gave to a family
    if isinstance(prior, priors.Empirical):
        family = f"from {family} et al."
    elif isinstance(prior, priors.InverseWishart):
        family = "inverse-Wishart"
        fields = {name: f"{name} {value}" for name, value in fields.items()}
    return f"{family} ({', '.join(fields.values())})"


def _format_setting(name: str, value: Any, labels: Labels) -> str:
    if text := _SETTING_TEXTS.get((name, value)):
        return text
    if name == "selection":
        return f"selection model ({describe_selection(value)})"
    if name == "split":
        return f"{labels.format_comparison(*value[:2])} split"
    if isinstance(value, priors.Prior):
        value = format_prior(value, labels)
    elif name == "copula":
        value = value.capitalize()
    elif name == "flip":
        value = " and ".join(map(labels.format_outcome, value))
    elif name == "covariates":
        value = " and ".join("baseline risk" if each == BASELINE_RISK else each for each in value)
    elif isinstance(value, float):
        value = f"{value:.3g}"
    return _SETTING_TEMPLATES[name].format(value)
