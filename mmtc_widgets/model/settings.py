"""A model's choices and priors, and the presets."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, fields
from numbers import Real
from typing import Any

import numpy as np

from mmtc_widgets.model.copulas import COPULAS, Copula
from mmtc_widgets.model.errors import ModelError, validate_choice
from mmtc_widgets.model.pairs import PerPair
from mmtc_widgets.model.per_outcome import DEFAULT_SD_PRIOR, PerOutcome
from mmtc_widgets.model.priors import (
    LKJ,
    Beta,
    Correlations,
    Empirical,
    Fixed,
    HalfNormal,
    InverseWishart,
    Prior,
    Scalar,
    Spherical,
    Uniform,
)
from mmtc_widgets.model.selection.mechanisms import Mechanism
from mmtc_widgets.model.selection.setting import (
    deserialize_selection,
    normalize_selection,
    serialize_selection,
)
from mmtc_widgets.network.messages import Message, Wording

# Means and contrasts have no natural origin, so their baselines get this nearly flat prior SD.
FLAT_SD = 1e4
BASELINE_RISK = "baseline_risk"  # the covariate that is each study's true value on the reference
CHOICES: dict[str, Any] = {
    "likelihood": ("binomial", "normal", "copula"),
    "copula": COPULAS,
    "form": ("exact", "midpoint", "liu"),
    "strength_scale": ("theta", "tau"),
    "heterogeneity": ("none", "independent", "homogeneous", "unstructured"),
    "effects": ("vague", "symmetric", "exchangeable", "additive", "unrelated"),
    "slopes": ("shared", "exchangeable", "independent"),
    "prior_scale": ("participants", "effects"),
}
_PRIOR_TYPES: dict[str, tuple[type[Prior], ...]] = {
    "within": (Fixed, Uniform, Beta, Correlations, PerPair),
    "strength": (Scalar, Correlations, PerPair),
    "sd": (Scalar, PerOutcome),
    "between": (Fixed, Correlations, InverseWishart),
    "tau": (Scalar,),
    "slope_sd": (Scalar,),
}
_DEPENDENT = "a copula other than independence"
# Each setting that some models lack: its default, and what a model needs to have it.
_OPTIONAL_SETTINGS: dict[str, tuple[Any, str]] = {
    "corrected": (False, "the binomial or copula likelihood; the normal one always corrects"),
    "within": (LKJ(2), Message(t"the normal likelihood; a copula's dependence is its `strength`")),
    "within_per_arm": (False, "the normal likelihood"),
    "copula": ("gaussian", Message(t"{Wording("likelihood='copula'", 'the copula likelihood')}")),
    "form": ("exact", _DEPENDENT),
    "strength": (None, _DEPENDENT),
    "strength_scale": ("theta", _DEPENDENT),
    "strength_per_study": (False, _DEPENDENT),
    "flip": ((), _DEPENDENT),
    "between": (LKJ(2), "homogeneous or unstructured heterogeneity"),
    "sd": (DEFAULT_SD_PRIOR, "heterogeneity without an inverse-Wishart prior, which sets the SDs"),
    "tau": (Uniform(0, 2), "exchangeable effects"),
    "slopes": ("shared", Message(t"`covariates`")),
    "slope_sd": (HalfNormal(1), Message(t"`covariates` with exchangeable slopes")),
}


def _find_applicable_settings(given: Mapping[str, Any]) -> set[str]:
    """Return the optional settings that apply under the given choices."""
    names = {"within", "within_per_arm"} if given["likelihood"] == "normal" else {"corrected"}
    if given["likelihood"] == "copula":
        names.add("copula")
        if given.get("copula") != "independence":
            names |= {"form", "strength", "strength_scale", "strength_per_study", "flip"}
    if given["heterogeneity"] in ("homogeneous", "unstructured"):
        names.add("between")
    wishart = "between" in names and isinstance(given.get("between"), InverseWishart)
    if given["heterogeneity"] != "none" and not wishart:
        names.add("sd")
    if given["effects"] == "exchangeable":
        names.add("tau")
    if given.get("covariates"):
        names.add("slopes")
        if given.get("slopes") == "exchangeable":
            names.add("slope_sd")
    return names


@dataclass(frozen=True, repr=False)
class Model:
    """A model's likelihood, heterogeneity and priors. `Model()` is the `default` preset.

    A setting that the model lacks is None, and giving it is an error. A number stands for a fixed
    value, and `{("a", "b"): prior}` for one prior per pair of outcomes, where the key `...` stands
    for every other pair. SDs and effects are in units of each outcome's scale, which is 1 for
    ratios and standardised differences.

    Parameters
    ----------
    likelihood : {"copula", "binomial", "normal"}
        "copula" gives each result its own margin and joins an arm's outcomes. "binomial"
        has the same margins, independent. "normal" approximates every result as normal.
    corrected : bool, optional
        Add ½ to the counts of a study's outcome that has a 0% or 100% arm.
    within : prior, optional
        Prior on the within-study correlations of the normal likelihood.
    within_per_arm : bool, optional
        Each arm draws its own correlations.
    copula : str, optional
        "independence", "gaussian", "clayton", "frank" or "gumbel".
    form : {"exact", "midpoint", "liu"}, optional
        "exact" is the copula's probability of the counts. The others approximate it by the
        density at the mid-point or at the upper end of each count's interval.
    strength : prior, optional
        Prior on the copula's strength; for the Gaussian, on its correlations.
    strength_scale : {"theta", "tau"}, optional
        Whether `strength` is on theta or on Kendall's tau.
    strength_per_study : bool, optional
        Each study draws its own strength.
    flip : str or sequence of str, optional
        Outcomes that are reversed in the copula.
    heterogeneity : {"homogeneous", "none", "independent", "unstructured"}
        The structure of the between-study covariance.
    sd : prior, optional
        Prior on each between-study SD, or `{outcome: prior}`. The key `...` stands for every other
        outcome; without it they keep the default, or under `replace` the model's own prior.
    between : prior, optional
        Prior on the between-study correlations, or on their covariance matrix.
    effects : {"symmetric", "vague", "exchangeable", "additive", "unrelated"}
        Symmetric in the treatments, independent, or exchangeable across outcomes; sums of the
        components in names such as "A+B", with the control inactive; or one for each observed
        comparison, without the assumption of consistency.
    effect_sd : float
        Prior SD of the effects; if exchangeable, of their treatment and outcome terms.
    baseline_sd : float
        Prior SD of a study's average on the link scale, for counts of events.
    tau : prior, optional
        Prior on the SD of exchangeable effects around their two terms.
    prior_scale : {"participants", "effects"}
        The unit of the priors on means and contrasts: the participants' SD, or a typical observed
        difference between arms, which every trial of that outcome changes.
    covariates : str or sequence of str, optional
        Study columns that modify the effects against the reference, or "baseline_risk". A column
        of text is categorical.
    slopes : {"shared", "exchangeable", "independent"}, optional
        How the treatments' slopes on a covariate are related, within each outcome.
    slope_sd : prior, optional
        Prior on the SD of exchangeable slopes, per SD of a numeric column.
    split : (str, str, str), optional
        The treatment, comparator and multi-arm rule of a node-split. `node_split` sets it.
    selection : Mechanism, float, ReportingRatio or "estimated", optional
        Let the chance that each result was reported enter the likelihood: as a known mechanism, as
        the odds ratio of reporting for a significant result, or estimated from the data.
    """

    likelihood: str = "copula"
    corrected: bool | None = None
    within: Any = None
    within_per_arm: bool | None = None
    copula: str | None = None
    form: str | None = None
    strength: Any = None
    strength_scale: str | None = None
    strength_per_study: bool | None = None
    flip: Any = None
    heterogeneity: str = "homogeneous"
    sd: Any = None
    between: Any = None
    effects: str = "symmetric"
    effect_sd: float = 5.0
    baseline_sd: float = 10.0
    tau: Any = None
    prior_scale: str = "participants"
    covariates: Any = None
    slopes: str | None = None
    slope_sd: Any = None
    split: tuple[str, str, str] | None = None
    selection: Any = None

    def __post_init__(self) -> None:
        values: dict[str, Any] = {
            name: None
            if value is None and name in _OPTIONAL_SETTINGS
            else _normalize_setting(name, value)
            for name, value in vars(self).items()
        }
        applicable = _find_applicable_settings(values)
        for name, (default, needs) in _OPTIONAL_SETTINGS.items():
            if name not in applicable and values[name] is not None:
                raise ModelError(t"This model has no {name:setting}: that needs {needs}.")
            if name in applicable and values[name] is None:
                values[name] = default
        if "strength" in applicable and values["strength"] is None:
            values["strength"] = COPULAS[values["copula"]].default_strength
            values["strength_scale"] = "theta"
        vars(self).update(values)
        self.validate_dependence(2)
        self._validate_selection()

    def _validate_selection(self) -> None:
        is_per_unit = self.within_per_arm or self.strength_per_study
        conflicts = {
            "baseline risk, since an unreported result has no baseline": self.has_baseline_risk,
            "dependence for each arm or study, which unreported results cannot inform": is_per_unit,
            "a node-split: check consistency without the selection model": self.split,
        }
        for description, is_used in conflicts.items():
            if is_used and self.selection is not None:
                raise ModelError(f"A selection model cannot be combined with {description}.")

    @staticmethod
    def preset(name: str) -> Model:
        """Return a preset.

        Parameters
        ----------
        name : str
            A key of `PRESETS`.
        """
        validate_choice("model", name, PRESETS)
        return PRESETS[name]

    @property
    def name(self) -> str:
        """The preset that this model equals, or "custom"."""
        return next((name for name, model in PRESETS.items() if model == self), "custom")

    @property
    def family(self) -> Copula:
        """The copula; independence under the other likelihoods."""
        return COPULAS[self.copula or "independence"]

    @property
    def correlations(self) -> Prior | None:
        """The prior on within-study correlations, where the model has one for each pair."""
        prior: Prior | None = self.strength if self.copula == "gaussian" else self.within
        return prior

    @property
    def uses_known_correlations(self) -> bool:
        """Whether within-study correlations given in the data take precedence over the prior."""
        return self.likelihood == "normal" or (self.copula, self.form) == ("gaussian", "exact")

    @property
    def has_basic_design(self) -> bool:
        """Whether the only coefficients are the treatments' effects against the reference."""
        return not (self.covariates or self.split or self.effects in ("additive", "unrelated"))

    @property
    def has_baseline_risk(self) -> bool:
        """Whether the effects depend on each study's true baseline."""
        return BASELINE_RISK in (self.covariates or ())

    def get_sd_prior(self, outcome: str) -> Scalar:
        """Return the prior on an outcome's between-study SD; `Fixed(0)` if there is no `sd`.

        Parameters
        ----------
        outcome : str
            The outcome's name.
        """
        prior: Scalar | None = self.sd.get(outcome) if isinstance(self.sd, PerOutcome) else self.sd
        return prior or Fixed(0)

    def get_settings(self) -> dict[str, Any]:
        """Return the settings that apply to this model, by name."""
        return {name: value for name, value in vars(self).items() if value is not None}

    def replace(self, **changes: Any) -> Model:
        """Return a copy with some settings changed. Settings that no longer apply are dropped.

        Parameters
        ----------
        **changes
            New values, by the names of `Model`'s parameters.
        """
        for name in changes:
            validate_choice("setting", name, _SETTING_NAMES)
        values = self.get_settings()
        if changes.get("copula") and "likelihood" not in changes:
            values["likelihood"] = "copula"
        rescaled = changes.get("strength_scale", self.strength_scale) != self.strength_scale
        if changes.get("copula", self.copula) != self.copula:
            values.update(strength=None, strength_scale=None)
        elif rescaled and self.strength and "strength" not in changes:
            raise ModelError(t"Give `strength` too: its values depend on `strength_scale`.")
        if self.sd and isinstance(changes.get("sd"), Mapping):
            others = self.sd.others if isinstance(self.sd, PerOutcome) else self.sd
            changes["sd"] = {...: others, **changes["sd"]}
        values.update(changes)
        dropped = _OPTIONAL_SETTINGS.keys() - _find_applicable_settings(values) - changes.keys()
        return Model(**{name: value for name, value in values.items() if name not in dropped})

    def replace_for(self, setting: str, outcomes: tuple[str, ...], prior: Any) -> Model:
        """Return a copy with a new prior for one outcome or pair. The others keep theirs.

        Parameters
        ----------
        setting : {"sd", "within", "strength"}
            The setting that holds the prior.
        outcomes : tuple of str
            One outcome for "sd", or two for a within-study correlation.
        prior : prior, float or None
            The new prior. With None, the outcome or pair shares the others' prior again.
        """
        validate_choice("setting", setting, ("sd", "within", "strength"))
        current, expected_count = getattr(self, setting), 1 if setting == "sd" else 2
        if current is None or (setting != "sd" and self.correlations is None):
            raise ModelError(
                t"This model has no {setting:setting} that can differ between outcomes."
            )
        if isinstance(outcomes, str) or len(outcomes) != expected_count:
            raise ModelError(
                t"{setting:setting} takes a tuple of {expected_count} outcome(s), not {outcomes!r}."
            )
        priors: dict[Any, Any] = {...: current}
        if isinstance(current, PerOutcome | PerPair):
            priors = {**dict[Any, Any](current.items()), ...: current.others}
        priors[outcomes[0] if setting == "sd" else tuple(sorted(outcomes))] = prior
        return self.replace(**{setting: {k: v for k, v in priors.items() if v is not None}})

    def rename_outcomes(self, mapping: Mapping[str, str | None]) -> Model:
        """Return a copy whose `flip` and priors by outcome or pair use the outcomes' new names.

        Parameters
        ----------
        mapping : mapping of str to str or None
            New names by old name. None drops the settings of an outcome that was removed. Names
            that the model does not use are ignored.
        """
        changes: dict[str, Any] = {}
        if self.flip:
            changes["flip"] = list(filter(None, (mapping.get(name, name) for name in self.flip)))
        for setting, prior in self.get_settings().items():
            if isinstance(prior, PerOutcome | PerPair):
                changes[setting] = prior.map_outcomes(mapping)
        if isinstance(mechanism := self.selection, Mechanism):
            named = {"always": mechanism.always, "outcome": mechanism.outcome}
            changes["selection"] = mechanism.replace(
                **{key: mapping.get(name, name) for key, name in named.items() if name}
            )
        return self.replace(**changes)

    def univariate(self) -> Model:
        """Return the matching model in which no outcome borrows from another."""
        changes: dict[str, Any] = {}
        if self.likelihood == "normal":
            changes.update(within=0, within_per_arm=False)
        else:
            changes.update(likelihood="binomial")
        if self.heterogeneity != "none":
            changes.update(heterogeneity="independent", sd=self.sd or Uniform(0, 2))
        if self.effects == "exchangeable":
            changes.update(effects="vague")
        return self.replace(**changes)

    def preview(self, outcomes: tuple[str, ...] = ()) -> Model:
        """Return the normal approximation to this model.

        Parameters
        ----------
        outcomes : tuple of str
            The network's outcomes. They are needed if any is flipped.
        """
        if self.likelihood == "normal":
            return self
        within = self.correlations
        if within is None or self.flip or self.strength_scale == "tau":
            pairs = [(a, b) for i, a in enumerate(outcomes) for b in outcomes[i + 1 :]]
            others: dict[Any, Any] = {}
            if isinstance(within, PerPair) and isinstance(within.others, Correlations):
                pairs, others = list(within.pairs), {...: within.others}
            if others or (pairs and (self.flip or isinstance(within, PerPair))):
                within = PerPair.from_mapping(
                    {pair: self._get_correlation_range(*pair) for pair in pairs} | others
                )
            else:
                within = self._get_correlation_range("", "")
        return self.replace(likelihood="normal", within=within)

    def _get_correlation_range(self, a: str, b: str) -> Scalar:
        """Return a uniform prior over the correlations that the strength's prior allows."""
        low, high = sorted(self.compute_typical_correlation(a, b, score) for score in (-2.5, 2.5))
        return Uniform(low, high) if low < high else Fixed(low)

    def compute_typical_correlation(self, a: str, b: str, score: float = 0.0) -> float:
        """Compute two outcomes' within-arm normal-score correlation at a quantile of the prior.

        Parameters
        ----------
        a, b : str
            The outcomes' names.
        score : float
            The quantile is Φ(score), so 0 gives the median.
        """
        prior = self.within or self.strength
        prior = prior.get(a, b) if isinstance(prior, PerPair) else prior
        value = float(prior.from_normal(np.array([score]))[0]) if isinstance(prior, Scalar) else 0.0
        if self.likelihood == "normal":
            return value
        theta = self.family.theta(value) if self.strength_scale == "tau" else value
        flipped = (a in (self.flip or ())) != (b in (self.flip or ()))
        return float(self.family.normal_correlation(theta)) * (-1 if flipped else 1)

    def validate_dependence(self, dim: int) -> None:
        """Raise `ModelError` if the within-study prior extends beyond its valid range.

        Parameters
        ----------
        dim : int
            The number of outcomes that are joined.
        """
        prior = self.within or self.strength
        if prior is None:
            return
        if self.correlations is None:
            family = str(self.copula).capitalize()
            if not isinstance(prior, Scalar):
                raise ModelError(t"The {family} copula has one strength: {prior} cannot be it.")
            low, high = self.family.limits(dim)
            subject = f"The {family} copula's theta"
            if self.strength_scale == "tau":
                low, high = (float(tau) for tau in self.family.kendall([low, high]))
                subject = f"The {family} copula's Kendall's tau"
            subject += f", with {dim} outcomes," if dim > 2 else ""
        else:
            _normalize_setting("within", prior)
            low, high, subject = -1.0, 1.0, "A within-study correlation"
        for each in prior.list_priors() if isinstance(prior, PerPair) else [prior]:
            if isinstance(each, Correlations) and self.strength_scale == "tau":
                raise ModelError(t"{each} is a prior on correlations, not on Kendall's tau.")
            if not isinstance(each, Scalar):
                continue
            start, end = each.support
            # An unbounded prior is cut at the family's upper limit, so only its bulk must fit.
            end = each.median if end == math.inf else end
            is_singular = self.correlations is not None and start == end and abs(end) == 1
            if start < low or end > high or is_singular:
                hint = " For negative dependence, flip an outcome." * (start < low and low > -1)
                raise ModelError(
                    t"{subject} must lie between {low:.3g} and {high:.3g}, "
                    t"and {each} does not.{hint}"
                )

    def to_dict(self) -> dict[str, Any]:
        """Return the settings as JSON values."""
        values = {k: list(v) if type(v) is tuple else v for k, v in self.get_settings().items()}
        if self.selection is not None:
            values["selection"] = serialize_selection(self.selection)
        return {k: v.to_dict() if isinstance(v, Prior) else v for k, v in values.items()}

    @staticmethod
    def from_dict(saved: Mapping[str, Any]) -> Model:
        """Rebuild a model.

        Parameters
        ----------
        saved : mapping
            The result of `to_dict`.
        """
        values = dict(saved)
        for name, value in saved.items():
            validate_choice("setting", name, _SETTING_NAMES)
            if name in _PRIOR_TYPES and isinstance(value, dict):
                kind = PerPair if "pairs" in value else PerOutcome if "outcomes" in value else Prior
                values[name] = kind.from_dict(value)
            elif name == "selection":
                values[name] = deserialize_selection(value)
        return Model(**values)

    def __repr__(self) -> str:
        """Return Python code that rebuilds the model, given `Model` and the names in `priors`."""
        return f"Model({', '.join(f'{k}={v!r}' for k, v in self.get_settings().items())})"


def _normalize_setting(name: str, value: Any) -> Any:
    """Validate one setting, and return it in its stored form."""
    if name in CHOICES:
        validate_choice(name, value, CHOICES[name])
    elif name in _PRIOR_TYPES:
        if isinstance(value, Real):
            value = Fixed(float(value))
        elif isinstance(value, Mapping):
            value = (PerOutcome if name == "sd" else PerPair).from_mapping(value)
        if isinstance(value, PerOutcome) and not value.outcomes:
            value = value.others
        if isinstance(value, Empirical) and name != "sd":
            raise ModelError(
                t"{value} describes between-study SDs: it is for `sd`, not {name:setting}."
            )
        if not isinstance(value, _PRIOR_TYPES[name]):
            raise ModelError(t"{value!r} cannot be the prior on {name:setting}.")
        if name in ("sd", "tau", "slope_sd") and isinstance(value, Scalar) and value.support[0] < 0:
            raise ModelError(
                t"{name:setting} is a standard deviation: {value} lets it be negative."
            )
        if name == "between" and isinstance(value, Fixed) and abs(value.value) >= 1:
            raise ModelError("A between-study correlation must lie between −1 and 1.")
    elif name == "flip":
        value = (value,) if isinstance(value, str) else value
        if not isinstance(value, list | tuple | set) or not all(isinstance(v, str) for v in value):
            raise ModelError(t"`flip` takes the names of outcomes, not {value!r}.")
        value = tuple(sorted(set(value)))
    elif name == "covariates":
        value = _normalize_covariates(value)
    elif name == "selection":
        value = normalize_selection(value)
    elif name == "split":
        value = _normalize_split(value)
    elif name.endswith("_sd"):
        if not isinstance(value, Real) or not 1e-3 <= float(value) <= 1e4:
            raise ModelError(
                t"{name:setting} must be a number from 0.001 to 10,000, not {value!r}."
            )
        value = float(value)
    elif not isinstance(value, bool):
        raise ModelError(t"{name:setting} must be True or False, not {value!r}.")
    return value


def _normalize_covariates(value: Any) -> tuple[str, ...] | None:
    names = () if value is None else (value,) if isinstance(value, str) else value
    if not isinstance(names, list | tuple) or not all(isinstance(name, str) for name in names):
        raise ModelError(t"`covariates` takes a list of study columns' names, not {value!r}.")
    if repeated := [name for index, name in enumerate(names) if name in names[:index]]:
        raise ModelError(t"`covariates` names {repeated[0]!r} more than once.")
    return tuple(names) or None


def _normalize_split(value: Any) -> tuple[str, ...] | None:
    match value:
        case None:
            return None
        case [str(treatment), str(comparator), "apart" | "whole"] if treatment != comparator:
            return tuple(value)
    raise ModelError(t"`split` takes two treatments and {'apart'!r} or {'whole'!r}, not {value!r}.")


_SETTING_NAMES = tuple(field.name for field in fields(Model))
_ACHANA = Model(
    likelihood="normal",
    within=Uniform.around(0, 0.1),
    sd=Uniform(0, 2),
    between=Spherical(),
    effects="vague",
    effect_sd=math.sqrt(1000),
    baseline_sd=math.sqrt(1000),
)
_LIU = Model(
    likelihood="binomial",
    heterogeneity="independent",
    sd=Uniform(0, 2),
    effects="vague",
    effect_sd=100,
    baseline_sd=100,
)
PRESETS: dict[str, Model] = {
    "default": Model(),
    "achana-1": _ACHANA.replace(likelihood="binomial", corrected=True, heterogeneity="independent"),
    "achana-2a": _ACHANA.replace(between=InverseWishart()),
    "achana-2b": _ACHANA,
    "achana-3": _ACHANA.replace(effects="exchangeable"),
    "liu-umtc": _LIU,
    "liu-mmtc": _LIU.replace(
        copula="clayton",
        form="liu",
        heterogeneity="unstructured",
        between=InverseWishart(correlation=0.8),
    ),
}
"""The preset models, by name."""
