"""The prior settings that can be swept, their names, and their default ranges.

A name is a setting ("sd") or a parameter of its prior ("sd.high"). Square brackets restrict it to
one outcome or one pair: "sd[pain].high", "within[pain, sleep]".
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import combinations
from typing import NamedTuple

import numpy as np

from mmtc_widgets.model import Model
from mmtc_widgets.model.per_outcome import select_prior
from mmtc_widgets.model.priors import (
    Correlations,
    Empirical,
    InverseWishart,
    Prior,
    Scalar,
    Uniform,
)
from mmtc_widgets.network import Network, format_unknown_name

_NUMERIC_SETTINGS = (
    "within",
    "strength",
    "between",
    "sd",
    "tau",
    "slope_sd",
    "effect_sd",
    "baseline_sd",
)
_SD_LABEL = "between-study SD"
_MAX_CORRELATION = 0.8
_KENDALL_TAU_RANGE = (0.05, 0.8)


class Setting(NamedTuple):
    """A number in a model. `str` gives its name.

    Attributes
    ----------
    name : str
        The model's setting.
    outcomes : tuple of str
        The one outcome or the pair that it is restricted to, if any.
    parameter : str
        A parameter of the setting's prior; empty for the setting itself.
    """

    name: str
    outcomes: tuple[str, ...] = ()
    parameter: str = ""

    def __str__(self) -> str:
        scope = f"[{', '.join(self.outcomes)}]" * bool(self.outcomes)
        return self.name + scope + f".{self.parameter}" * bool(self.parameter)


@dataclass(frozen=True)
class SweepRange:
    """The default range of one setting.

    Attributes
    ----------
    label : str
        The setting's name on screen.
    low, high : float
        The first and the last value.
    is_logarithmic : bool
        Whether the values are spaced geometrically, which needs positive ends.
    outcomes : tuple of str
        The one outcome or the pair that the setting is restricted to, if any.
    """

    label: str
    low: float
    high: float
    is_logarithmic: bool = False
    outcomes: tuple[str, ...] = ()

    def list_values(self, count: int = 7) -> list[float]:
        """Return evenly spaced values, rounded to three significant digits.

        Parameters
        ----------
        count : int
            The number of values.
        """
        is_geometric = self.is_logarithmic and min(self.low, self.high) > 0
        limits = self.low, self.high
        values = np.geomspace(*limits, count) if is_geometric else np.linspace(*limits, count)
        return [float(f"{value:.3g}") for value in values.round(9)]


def get_sweep_ranges(network: Network, model: Model) -> dict[str, SweepRange]:
    """Return the default range of each commonly swept setting that a model has, by its name.

    Parameters
    ----------
    network : Network
        Its numbers of outcomes and treatments bound some settings.
    model : Model
        The resolved model.
    """
    ranges = _get_common_ranges(network, model)
    if model.correlations and len(network.outcomes) > 2:
        name = "within" if model.within else "strength"
        # One pair has no lower bound that the others must share.
        for pair in combinations(network.outcomes, 2):
            pair_range = replace(ranges[name], low=-_MAX_CORRELATION, outcomes=pair)
            ranges[str(Setting(name, pair))] = pair_range
    if model.sd and len(network.outcomes) > 1:
        for outcome in network.outcomes:
            prior = model.get_sd_prior(outcome)
            ranges |= _get_sd_ranges(Setting("sd", (outcome,)), _SD_LABEL, prior)
    return ranges


def _get_common_ranges(network: Network, model: Model) -> dict[str, SweepRange]:
    """Return the ranges of the settings that apply to all outcomes."""
    outcome_count, ranges = len(network.outcomes), {}
    # Equal correlations must exceed -1 / (outcome_count - 1).
    min_correlation = -round(_MAX_CORRELATION / max(outcome_count - 1, 1), 2)
    is_kendall = model.strength_scale == "tau"
    if model.correlations and outcome_count > 1:
        ranges["within" if model.within else "strength"] = (
            SweepRange("Kendall's tau", min_correlation / 2, _MAX_CORRELATION)
            if is_kendall
            else SweepRange("Within-study correlation", min_correlation, _MAX_CORRELATION)
        )
    elif model.strength and outcome_count > 1 and is_kendall:
        ranges["strength"] = SweepRange("Kendall's tau", *_KENDALL_TAU_RANGE)
    elif model.strength and outcome_count > 1:
        low, high = (round(float(model.family.theta(tau)), 1) for tau in _KENDALL_TAU_RANGE)
        ranges["strength"] = SweepRange("Copula's theta", low, high)
    is_unstructured = model.heterogeneity == "unstructured"
    if isinstance(model.between, InverseWishart):
        dimension = outcome_count * (len(network.treatments) - 1 if is_unstructured else 1)
        ranges["between.correlation"] = SweepRange("Wishart correlation", 0, 0.9)
        ranges["between.scale"] = SweepRange("Wishart scale", 0.01, 10, is_logarithmic=True)
        ranges["between.df"] = SweepRange("Wishart degrees of freedom", dimension, dimension + 12)
    elif model.between and outcome_count > 1:
        low = 0 if is_unstructured else min_correlation
        ranges["between"] = SweepRange("Between-study correlation", low, _MAX_CORRELATION)
    for name, label in (("sd", _SD_LABEL), ("tau", "SD across outcomes")):
        if prior := getattr(model, name):
            ranges |= _get_sd_ranges(Setting(name), label, prior)
    return ranges | {"effect_sd": SweepRange("Prior SD of effects", 0.5, 100, is_logarithmic=True)}


def _get_sd_ranges(setting: Setting, label: str, prior: Prior) -> dict[str, SweepRange]:
    ranges = {}
    if isinstance(prior, Uniform):
        ranges[str(setting._replace(parameter="high"))] = SweepRange(
            f"Upper bound of {label}", prior.low + 0.25, prior.low + 5, is_logarithmic=True
        )
    elif hasattr(prior, "scale"):
        ranges[str(setting._replace(parameter="scale"))] = SweepRange(
            f"Prior scale of {label}", 0.1, 5, is_logarithmic=True
        )
    ranges[str(setting)] = SweepRange(f"Fixed {label}", 0.05, 1.55)
    return {name: replace(each, outcomes=setting.outcomes) for name, each in ranges.items()}


def find_sweep_range(network: Network, model: Model, setting: str) -> SweepRange | None:
    """Return one setting's default range, if it has one.

    Parameters
    ----------
    network, model
        As for `get_sweep_ranges`.
    setting : str
        The setting's name.
    """
    ranges, parsed = (
        get_sweep_ranges(network, model),
        parse_setting(model, setting, network.outcomes),
    )
    return ranges.get(str(parsed)) or ranges.get(str(parsed._replace(outcomes=())))


def parse_setting(model: Model, text: str, outcomes: Sequence[str] = ()) -> Setting:
    """Return the numeric setting of this name, or raise `ValueError` with the valid names.

    Parameters
    ----------
    model : Model
        The model.
    text : str
        The name. A pair may be in either order, with or without a space after the comma.
    outcomes : sequence of str
        The network's outcomes, which a name in brackets must be among.
    """
    settings = list(_iterate_settings(model, outcomes))
    for setting in settings:
        orders = setting.outcomes, setting.outcomes[::-1]
        scopes = [(separator.join(names),) for names in orders for separator in (", ", ",")]
        if text in (str(setting), *(str(setting._replace(outcomes=each)) for each in scopes)):
            return setting
    names = [str(each) for each in settings if bool(each.outcomes) == ("[" in str(text))]
    raise ValueError(format_unknown_name("setting of this model", text, names))


def replace_setting(
    model: Model, setting: str, value: float | Prior, outcomes: Sequence[str] = ()
) -> Model:
    """Return a model with one setting changed.

    Parameters
    ----------
    model : Model
        The model.
    setting : str
        The name of a setting to fix, such as "within", or of a parameter of its prior.
    value : float or Prior
        The new value, or a whole setting's new prior.
    outcomes : sequence of str
        As for `parse_setting`.
    """
    name, scope, parameter = parse_setting(model, setting, outcomes)
    if parameter:
        value = replace(select_prior(getattr(model, name), scope), **{parameter: value})
    return model.replace_for(name, scope, value) if scope else model.replace(**{name: value})


def _iterate_settings(model: Model, outcomes: Sequence[str]) -> Iterator[Setting]:
    for name in _NUMERIC_SETTINGS:
        if (value := getattr(model, name)) is None:
            continue
        scopes: list[tuple[str, ...]] = [()]
        if name == "sd":
            scopes += [(outcome,) for outcome in outcomes]
        elif name in ("within", "strength") and model.correlations:
            scopes += combinations(outcomes, 2)
        for scope in scopes:
            yield Setting(name, scope)
            # A prior on a whole matrix has no parameter of one pair's own.
            kinds = Scalar if scope else Scalar | Correlations | InverseWishart
            prior = select_prior(value, scope)
            if isinstance(prior, kinds) and not isinstance(prior, Empirical):
                yield from (Setting(name, scope, field.name) for field in fields(prior))
