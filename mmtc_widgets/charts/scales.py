"""Limits, ticks and number formats for axes of treatment effects."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

from mmtc_widgets.charts.text import measure_text
from mmtc_widgets.charts.units import get_effect_name
from mmtc_widgets.network import Network

INTERVAL_TEMPLATE = "{} ({} to {})"
"""An estimate, then its lower and its upper limit."""

# Ratios at which an axis may end. Beyond the last, only the prior bounds an interval.
_RATIO_ENDS = (1.25, 1.5, 2, 2.5, 3, 4, 5, 7, 10, 20, 50, 100, 300, *(10**k for k in range(3, 13)))
# Ticks besides the powers of ten, in order of preference.
_RATIO_TICKS = (2, 0.5, 5, 0.2, 3, 0.3, 20, 0.05, 50, 0.02, 1.5, 0.7, 1.2, 0.8)
_MAX_RANGE_WITH_MINOR_TICKS = 1000  # a wider axis holds three powers of ten
_TICK_GAP = 9  # pixels between labels
_MAX_LOG_RATIO = 300.0  # below the overflow of exp
_MAX_PLAIN_NUMBER, _MIN_PLAIN_NUMBER = 1e6, 1e-4  # beyond these, numbers have an exponent


def get_axis_title(network: Network, outcome: str) -> str:
    """Return the name of an outcome's effects on an axis that shows log ratios as ratios.

    Parameters
    ----------
    network : Network
        The network that defines the outcome's measure.
    outcome : str
        The outcome's name.
    """
    if outcome not in network.outcomes:
        return "Effect"
    return get_effect_name(network, outcome).removeprefix("Log ").capitalize()


def format_effect(value: float, ratio: bool = False) -> str:
    """Return an effect as it is printed.

    Parameters
    ----------
    value : float
        The effect.
    ratio : bool
        Whether it is a log ratio, to be printed as a ratio.
    """
    if ratio:
        value = _convert_to_ratio(value)
    size = abs(value)
    if 0.01 <= size < 9.995:
        text = f"{value:.2f}"
    elif math.isinf(value):
        text = str(value).replace("inf", "∞")
    elif size >= _MAX_PLAIN_NUMBER or 0 < size < _MIN_PLAIN_NUMBER:
        mantissa, exponent = f"{value:.1e}".split("e")
        text = f"{mantissa}e{int(exponent)}"
    elif 0 < size < 0.01:
        text = f"{value:.1g}"
    else:
        text = f"{value:z,.{0 if size >= 99.95 else 1 if size >= 9.995 else 2}f}"
    return text.replace("-", "−")


def _convert_to_ratio(log_ratio: float) -> float:
    return log_ratio if log_ratio == math.inf else math.exp(min(log_ratio, _MAX_LOG_RATIO))


def format_interval(median: float, lower: float, upper: float, ratio: bool = False) -> str:
    """Return an estimate and its interval, such as "2.39 (1.04 to 5.55)".

    Parameters
    ----------
    median, lower, upper : float
        The estimate and its limits.
    ratio : bool
        Whether the values are log ratios, to be shown as ratios.
    """
    return INTERVAL_TEMPLATE.format(
        *[format_effect(each, ratio) for each in (median, lower, upper)]
    )


def _round_step_up(minimum: float) -> float:
    """Return the smallest of 1, 2 or 5 times a power of ten that reaches `minimum`."""
    power = 10.0 ** math.floor(math.log10(minimum))
    return next(power * k for k in (1, 2, 5, 10) if power * k >= minimum)


@dataclass(frozen=True)
class Axis:
    """The limits of a quantitative axis.

    Parameters
    ----------
    low, high : float
        The limits.
    ratio : bool
        Whether the values are log ratios, to be shown as ratios.
    is_percent : bool
        Whether the values are proportions, to be labelled as percentages.
    """

    low: float
    high: float
    ratio: bool = False
    is_percent: bool = False

    @classmethod
    def from_values(cls, values: Iterable[float], ratio: bool, *, is_percent: bool = False) -> Axis:
        """Return the axis with the narrowest round limits around the values and zero.

        Parameters
        ----------
        values : iterable of float
            The effects. Those that are not finite are ignored.
        ratio : bool
            Whether the values are log ratios, to be shown as ratios.
        is_percent : bool
            Whether the values are proportions, to be labelled as percentages.
        """
        finite = [0.0, *(value for value in values if math.isfinite(value))]
        low, high = min(finite), max(finite)
        if ratio:
            ends = [math.log(end) for end in _RATIO_ENDS]
            below, above = (next((e for e in ends if e >= v), ends[-1]) for v in (-low, high))
            return cls(-below, above, ratio)
        step = _round_step_up((high - low or 2) / 10)
        limits = step * math.floor(low / step - 0.25), step * math.ceil(high / step + 0.25)
        return cls(*limits, ratio, is_percent)

    def to_data(self, value: float) -> float:
        """Return a value as a chart's rows hold it: a ratio in place of a log ratio.

        Parameters
        ----------
        value : float
            A value on this axis.
        """
        # Twelve digits make exp(log(10)) exactly 10, and an axis's last tick lie within it.
        return float(
            f"{_convert_to_ratio(max(value, -_MAX_LOG_RATIO)) if self.ratio else value:.12g}"
        )

    def list_ratio_ticks(self, length: float) -> list[float]:
        """Return the round ratios whose labels fit, starting from 1.

        Vega's own ticks on a logarithmic scale crowd together, and can leave out 1.

        Parameters
        ----------
        length : float
            The axis's length in pixels.
        """
        pixels_per_unit = length / (self.high - self.low)
        low, high = self.to_data(self.low), self.to_data(self.high)
        powers = sorted(
            range(math.floor(math.log10(low)), math.ceil(math.log10(high)) + 1), key=abs
        )
        widths: dict[float, float] = {}
        minor_ticks = _RATIO_TICKS if high / low <= _MAX_RANGE_WITH_MINOR_TICKS else ()
        for ratio in (*(10.0**power for power in powers), *minor_ticks):
            width = measure_text(f"{ratio:,g}") + _TICK_GAP
            if low <= ratio <= high and all(
                abs(math.log(ratio / other)) * pixels_per_unit >= (width + widths[other]) / 2
                for other in widths
            ):
                widths[ratio] = width
        return sorted(widths)


PROPORTION_AXIS = Axis(0, 1, is_percent=True)


def format_proportion(value: float) -> str:
    """Return a whole percentage, never rounded to "0%" or "100%", which would claim certainty.

    Parameters
    ----------
    value : float
        The proportion, from 0 to 1.
    """
    text = f"{value:.0%}"
    return {"0%": "<1%", "100%": ">99%"}.get(text, text)


def format_share(share: float) -> str:
    """Return a part of a whole as a percentage. Unlike a probability, it can be exactly 0 or 100%.

    Parameters
    ----------
    share : float
        The proportion, from 0 to 1.
    """
    is_exact = math.isclose(share, round(share), abs_tol=1e-9)
    return f"{round(share):.0%}" if is_exact else format_proportion(share)
