"""The table of effect measures: the data that each accepts, and how its effects are labelled."""

from typing import Literal, NamedTuple

from mmtc_widgets.network.errors import build_unknown_name_error

Measure = Literal[
    "log_odds", "log_rate", "log_hazard", "mean_difference", "standardised", "contrast", "log_ratio"
]
Kind = Literal["counts", "means", "contrasts"]
Margin = Literal["binomial", "poisson", "cloglog", "normal"]


class MeasureInfo(NamedTuple):
    """The properties of an effect measure.

    Attributes
    ----------
    name : str
        The name of an effect as it is reported, such as "odds ratio".
    abbreviation : str
        The name in a narrow column, such as "OR".
    description : str
        Completes the phrase "is analysed as a".
    kinds : frozenset of str
        The kinds of result that it pools.
    fields : tuple of str
        The numeric fields of a typical result.
    is_ratio : bool
        Whether effects are logarithms, and are reported exponentiated.
    has_unit : bool
        Whether effects carry the outcome's unit, so that priors depend on `Evidence.scale`.
    count_margin : str or None
        The likelihood of an arm's events, if counts are accepted.
    """

    name: str
    abbreviation: str
    description: str
    kinds: frozenset[Kind]
    fields: tuple[str, ...]
    is_ratio: bool = False
    has_unit: bool = False
    count_margin: Margin | None = None

    @property
    def linear_name(self) -> str:
        """The name of an effect that is not exponentiated, such as "log odds ratio"."""
        return f"log {self.name}" if self.is_ratio else self.name


_COUNTS_OR_CONTRASTS = frozenset[Kind]({"counts", "contrasts"})
_MEANS_OR_CONTRASTS = frozenset[Kind]({"means", "contrasts"})
_CONTRASTS = frozenset[Kind]({"contrasts"})

MEASURES: dict[Measure, MeasureInfo] = {
    "log_odds": MeasureInfo(
        name="odds ratio",
        abbreviation="OR",
        description="log odds ratio",
        kinds=_COUNTS_OR_CONTRASTS,
        fields=("events", "n"),
        is_ratio=True,
        count_margin="binomial",
    ),
    "log_rate": MeasureInfo(
        name="rate ratio",
        abbreviation="IRR",
        description="log rate ratio",
        kinds=_COUNTS_OR_CONTRASTS,
        fields=("events", "exposure"),
        is_ratio=True,
        count_margin="poisson",
    ),
    "log_hazard": MeasureInfo(
        name="hazard ratio",
        abbreviation="HR",
        description="log hazard ratio",
        kinds=_COUNTS_OR_CONTRASTS,
        fields=("events", "n", "time"),
        is_ratio=True,
        count_margin="cloglog",
    ),
    "mean_difference": MeasureInfo(
        name="mean difference",
        abbreviation="MD",
        description="mean difference",
        kinds=_MEANS_OR_CONTRASTS,
        fields=("mean", "sd", "n"),
        has_unit=True,
    ),
    "standardised": MeasureInfo(
        name="standardised mean difference",
        abbreviation="SMD",
        description="standardised mean difference",
        kinds=_MEANS_OR_CONTRASTS,
        fields=("mean", "sd", "n"),
    ),
    "contrast": MeasureInfo(
        name="difference",
        abbreviation="Diff.",
        description="difference, on the scale given",
        kinds=_CONTRASTS,
        fields=("difference", "se"),
        has_unit=True,
    ),
    "log_ratio": MeasureInfo(
        name="ratio",
        abbreviation="Ratio",
        description="log ratio (odds, risk or hazard), from contrasts",
        kinds=_CONTRASTS,
        fields=("difference", "se"),
        is_ratio=True,
    ),
}


def parse_measure(value: object) -> Measure:
    """Return `value` as a key of `MEASURES`, or raise `DataError`.

    Parameters
    ----------
    value : object
        The measure's name, as the user or a saved file gave it.
    """
    for measure in MEASURES:
        if value == measure:
            return measure
    raise build_unknown_name_error("measure", value, MEASURES)
