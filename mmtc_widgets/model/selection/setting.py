"""The values of `Model.selection`."""

import math
from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from numbers import Real
from typing import Any, Literal

from mmtc_widgets.model.errors import ModelError, validate_choice
from mmtc_widgets.model.selection.mechanisms import Mechanism
from mmtc_widgets.model.selection.rules import RULES

ESTIMATED = "estimated"
RATIO_KINDS = ("significance", "direction")
DEFAULT_ALPHA = 0.05
_MIN_RATIO, _MIN_ALPHA = 1e-3, 1e-6
_INFINITY_TEXT = "inf"  # JSON has no infinite number


@dataclass(frozen=True, repr=False)
class ReportingRatio:
    """How much more readily studies report a significant result than any other.

    Each outcome's overall chance of being reported is estimated beside it.

    Parameters
    ----------
    ratio : float or "estimated"
        The odds that a significant result is reported, over the odds for any other. 1 means no
        selection, and `float("inf")` that every significant result is reported. "estimated" also
        lets reporting depend on the significance of the study's most reported outcome.
    by : {"significance", "direction"}
        Whether any significant result is favoured, or only one in favour of the treatment.
    alpha : float
        The two-sided significance level. By direction, 0.1 is a one-sided test at 0.05.
    """

    ratio: float | str
    by: str = "significance"
    alpha: float = DEFAULT_ALPHA

    def __post_init__(self) -> None:
        validate_choice("kind of reporting ratio", self.by, RATIO_KINDS)
        ratio, alpha = self.ratio, self.alpha
        if isinstance(ratio, Real) and not isinstance(ratio, bool) and float(ratio) >= _MIN_RATIO:
            vars(self)["ratio"] = float(ratio)
        elif not (isinstance(ratio, str) and ratio == ESTIMATED):
            raise ModelError(
                t"A reporting odds ratio must be {ESTIMATED!r} or a number from {_MIN_RATIO:g} up, "
                t"where 1 means no selection, not {ratio!r}."
            )
        if not isinstance(alpha, Real) or not _MIN_ALPHA <= float(alpha) < 1:
            raise ModelError(t"`alpha` must lie between {_MIN_ALPHA:g} and 1, not {alpha!r}.")
        vars(self)["alpha"] = float(alpha)

    def __repr__(self) -> str:
        """Return Python code that rebuilds the setting."""
        ratio = f"float({_INFINITY_TEXT!r})" if self.ratio == math.inf else repr(self.ratio)
        by = f", by={self.by!r}" * (self.by != RATIO_KINDS[0])
        alpha = f", alpha={self.alpha!r}" * (self.alpha != DEFAULT_ALPHA)
        return f"ReportingRatio({ratio}{by}{alpha})"


type Selection = Mechanism | ReportingRatio | float | Literal["estimated"]


def normalize_selection(value: Any) -> Any:
    """Validate a value of `Model.selection`, and return the one form that stands for it.

    Parameters
    ----------
    value : Mechanism, ReportingRatio, float, str or None
        Text is "estimated" or a mechanism's kind.

    Returns
    -------
    Selection or None
        A finite two-sided ratio at the 5% level is a plain number, or "estimated". A mechanism
        loses its seed, on which the probabilities of reporting do not depend.
    """
    if isinstance(value, str) and value != ESTIMATED:
        validate_choice("selection model", value, (ESTIMATED, *RULES))
        value = Mechanism(value)
    if value is None:
        return None
    if isinstance(value, Mechanism):
        return Mechanism(value.kind, value.share, value.table, value.always, value.outcome)
    if not isinstance(value, ReportingRatio | Real | str):
        raise ModelError(
            t"`selection` takes a Mechanism, a reporting odds ratio or {ESTIMATED!r}, "
            t"not {value!r}."
        )
    setting = expand_selection(value)
    assert isinstance(setting, ReportingRatio)
    is_plain = setting == ReportingRatio(setting.ratio) and setting.ratio != math.inf
    return setting.ratio if is_plain else setting


def expand_selection(selection: Any) -> Mechanism | ReportingRatio:
    """Return a selection setting as an object.

    Parameters
    ----------
    selection : Selection
        A number or "estimated" becomes a `ReportingRatio`.
    """
    is_object = isinstance(selection, Mechanism | ReportingRatio)
    return selection if is_object else ReportingRatio(selection)


def depends_on_results(selection: Selection | None) -> bool:
    """Return whether reporting depends on a result's own value. If not, the fit is the usual one.

    Parameters
    ----------
    selection : Selection or None
        A value of `Model.selection`.
    """
    if selection is None:
        return False
    setting = expand_selection(selection)
    if isinstance(setting, ReportingRatio):
        return setting.ratio != 1
    return any(len(set(row)) > 1 for row in setting.probabilities)


def is_directional(selection: Selection) -> bool:
    """Return whether reporting depends on which arm a result favours.

    Parameters
    ----------
    selection : Selection
        A value of `Model.selection`.
    """
    setting = expand_selection(selection)
    if isinstance(setting, ReportingRatio):
        return setting.by == "direction"
    return setting.rule.columns.signed


def describe_selection(selection: Selection) -> str:
    """Return a selection model's assumption as a clause, for notes.

    Parameters
    ----------
    selection : Selection
        A value of `Model.selection`.
    """
    setting = expand_selection(selection)
    if isinstance(setting, Mechanism):
        return f"results were reported by the {setting.rule.label} mechanism"
    level = f" (p < {setting.alpha:g})" * (setting.alpha != DEFAULT_ALPHA)
    subject = f"a significant{', favourable' * (setting.by == 'direction')} result{level}"
    if setting.ratio == ESTIMATED:
        return f"{subject} has its own odds of being reported, which are estimated"
    if setting.ratio == math.inf:
        return f"{subject} is always reported"
    if setting.ratio == 1:
        return f"{subject} has the same odds of being reported as any other"
    return f"{subject} has {setting.ratio:g} times the odds of being reported"


def serialize_selection(selection: Selection) -> Any:
    """Convert a value of `Model.selection` to JSON types.

    Parameters
    ----------
    selection : Selection
        The value.
    """
    if isinstance(selection, Mechanism):
        return selection.to_dict()
    if isinstance(selection, ReportingRatio):
        return asdict(selection) | (
            {"ratio": _INFINITY_TEXT} if selection.ratio == math.inf else {}
        )
    return selection


def deserialize_selection(saved: Any) -> Any:
    """Invert `serialize_selection`.

    Parameters
    ----------
    saved : object
        Parsed JSON.
    """
    if not isinstance(saved, Mapping):
        return saved
    if "ratio" not in saved:
        return Mechanism.from_dict(saved)
    for name in saved:
        validate_choice("setting", name, [field.name for field in fields(ReportingRatio)])
    ratio = math.inf if saved["ratio"] == _INFINITY_TEXT else saved["ratio"]
    options: dict[str, Any] = {**saved, "ratio": ratio}
    return ReportingRatio(**options)
