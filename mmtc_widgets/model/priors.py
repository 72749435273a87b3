"""Priors, as small immutable objects.

A prior on one number maps a standard normal score to its quantile. The fast sampler samples the
scores and interpolates a table of quantiles, so changing a prior needs no compilation.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import asdict, dataclass, fields
from numbers import Real
from typing import Any, ClassVar, override

import numpy as np
lazy from scipy import special

from mmtc_widgets.array_types import Floats
from mmtc_widgets.model.empirical import ANY, EmpiricalRow, find_row
from mmtc_widgets.model.errors import ModelError, validate_choice
from mmtc_widgets.network.measures import Measure
from mmtc_widgets.network.messages import Wording

PRIOR_FAMILIES: dict[str, type[Prior]] = {}  # by identifier
# Heavy tails are cut here: an SD this large acts as an infinite one, but stays finite.
MAX_SD = 1e4

# The fields whose names are not words, as their controls call them.
_FIELD_WORDS = {
    "low": "lower bound",
    "high": "upper bound",
    "mu": "log median",
    "sigma": "log spread",
    "df": "degrees of freedom",
}


@dataclass(frozen=True)
class Prior:
    """Base of all priors. A subclass registers itself, so that saved files can name it.

    Attributes
    ----------
    identifier : str
        The family's name in saved files, which must never change. Give it as a class keyword,
        `class Exponential(Scalar, identifier="Exponential")`. It defaults to the class's name.
    positive_fields : tuple of str
        The fields that must be above 0.
    """

    identifier: ClassVar[str]
    positive_fields: ClassVar[tuple[str, ...]] = ()

    def __init_subclass__(cls, identifier: str | None = None, is_registered: bool = True) -> None:
        cls.identifier = identifier or cls.__name__
        if is_registered:
            PRIOR_FAMILIES[cls.identifier] = cls

    def __post_init__(self) -> None:
        for field in fields(self):
            value, words = getattr(self, field.name), _FIELD_WORDS.get(field.name, field.name)
            label = Wording(f"{type(self).__name__}'s {field.name}", f"The prior's {words}")
            if value is None and field.default is None:
                continue
            if not isinstance(value, Real) or not math.isfinite(value):
                raise ModelError(t"{label} must be a finite number, not {value!r}.")
            if field.name in self.positive_fields and float(value) <= 0:
                raise ModelError(t"{label} must be above 0, not {value!r}.")
            object.__setattr__(self, field.name, float(value))

    def __str__(self) -> str:
        numbers = ", ".join(f"{v:.3g}" for v in asdict(self).values() if v is not None)
        return f"{type(self).__name__}({numbers})"

    def to_dict(self) -> dict[str, Any]:
        """Return the family's identifier and its parameters as JSON values."""
        return {"family": self.identifier, **asdict(self)}

    @staticmethod
    def from_dict(saved: dict[str, Any]) -> Prior:
        """Rebuild a prior.

        Parameters
        ----------
        saved : dict
            The result of `to_dict`.
        """
        numbers = dict(saved)
        family = numbers.pop("family", None)
        validate_choice("prior", family, PRIOR_FAMILIES)
        try:
            return PRIOR_FAMILIES[family](**numbers)
        except TypeError as error:
            raise ModelError(f"The prior {family} cannot be built from {numbers}.") from error


@dataclass(frozen=True)
class Scalar(Prior, ABC, is_registered=False):
    """A prior on one number."""

    @property
    def support(self) -> tuple[float, float]:
        """The smallest and largest possible values."""
        return 0.0, math.inf

    @abstractmethod
    def from_normal(self, score: Floats) -> Floats:
        """Compute the prior's quantile at Φ(score), accurately in both tails.

        Parameters
        ----------
        score : ndarray
            Standard normal scores.
        """

    @property
    def median(self) -> float:
        """The prior's median."""
        return float(self.from_normal(np.zeros(1))[0])

    def sample(self, size: int, rng: np.random.Generator) -> Floats:
        """Draw from the prior.

        Parameters
        ----------
        size : int
            The number of draws.
        rng : numpy.random.Generator
            The source of random numbers.
        """
        return self.from_normal(rng.standard_normal(size))


@dataclass(frozen=True)
class Fixed(Scalar, identifier="Fixed"):
    """A known value. A bare number means the same wherever a prior is expected.

    Parameters
    ----------
    value : float
        The value.
    """

    value: float

    @property
    @override
    def support(self) -> tuple[float, float]:
        return self.value, self.value

    @override
    def from_normal(self, score: Floats) -> Floats:
        return np.full_like(score, self.value)


@dataclass(frozen=True)
class Uniform(Scalar, identifier="Uniform"):
    """A uniform prior.

    Parameters
    ----------
    low, high : float
        Its bounds.
    """

    low: float
    high: float

    def __post_init__(self) -> None:
        super().__post_init__()
        _validate_bounds(self.low, self.high)

    @classmethod
    def around(cls, mean: float, sd: float) -> Uniform:
        """Build the uniform prior with a given mean and standard deviation.

        Parameters
        ----------
        mean : float
            The prior's mean.
        sd : float
            The prior's standard deviation.
        """
        return cls(mean - math.sqrt(3) * sd, mean + math.sqrt(3) * sd)

    @property
    def mean(self) -> float:
        """The prior's mean."""
        return (self.low + self.high) / 2

    @property
    def sd(self) -> float:
        """The prior's standard deviation."""
        return (self.high - self.low) / math.sqrt(12)

    @property
    @override
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    @override
    def from_normal(self, score: Floats) -> Floats:
        return np.asarray(self.low + (self.high - self.low) * special.ndtr(score))


@dataclass(frozen=True)
class Beta(Scalar, identifier="Beta"):
    """A beta prior, rescaled to an interval.

    Parameters
    ----------
    a, b : float
        The shape parameters.
    low, high : float
        The interval. The default is the range of a correlation.
    """

    a: float
    b: float
    low: float = -1.0
    high: float = 1.0
    positive_fields = ("a", "b")

    def __post_init__(self) -> None:
        super().__post_init__()
        _validate_bounds(self.low, self.high)

    @classmethod
    def around(cls, mean: float, sd: float) -> Beta:
        """Build the beta prior on (−1, 1) with a given mean and standard deviation.

        Parameters
        ----------
        mean : float
            The prior's mean.
        sd : float
            The prior's standard deviation.
        """
        if not (sd > 0 and sd**2 < 1 - mean**2):
            raise ModelError(f"No correlation has mean {mean:g} and SD {sd:g}: mean² + SD² < 1.")
        total = (1 - mean**2) / sd**2 - 1
        return cls(total * (1 + mean) / 2, total * (1 - mean) / 2)

    @property
    def mean(self) -> float:
        """The prior's mean."""
        return self.low + (self.high - self.low) * self.a / (self.a + self.b)

    @property
    def sd(self) -> float:
        """The prior's standard deviation."""
        return math.sqrt((self.mean - self.low) * (self.high - self.mean) / (self.a + self.b + 1))

    @property
    @override
    def support(self) -> tuple[float, float]:
        return self.low, self.high

    @override
    def from_normal(self, score: Floats) -> Floats:
        is_lower_tail = score < 0
        a, b = np.where(is_lower_tail, self.a, self.b), np.where(is_lower_tail, self.b, self.a)
        tail = (self.high - self.low) * special.betaincinv(a, b, special.ndtr(-np.abs(score)))
        return np.asarray(np.where(is_lower_tail, self.low + tail, self.high - tail))


@dataclass(frozen=True)
class HalfNormal(Scalar, identifier="HalfNormal"):
    """The positive half of N(0, scale²).

    Parameters
    ----------
    scale : float
        The SD of the full normal distribution.
    """

    scale: float = 1.0
    positive_fields = ("scale",)

    @override
    def from_normal(self, score: Floats) -> Floats:
        return np.asarray(0.0 - self.scale * special.ndtri(special.ndtr(-score) / 2))


@dataclass(frozen=True)
class LogNormal(Scalar, identifier="LogNormal"):
    """A prior under which the number's logarithm is N(mu, sigma²).

    Parameters
    ----------
    mu, sigma : float
        The mean and SD of the logarithm.
    """

    mu: float = -1.0
    sigma: float = 1.0
    positive_fields = ("sigma",)

    @classmethod
    def on_variance(cls, mu: float, sigma: float) -> LogNormal:
        """Build the prior on an SD whose square is log-normal, as papers usually state it.

        Parameters
        ----------
        mu, sigma : float
            The mean and SD of the logarithm of the variance.
        """
        variance_prior = cls(mu, sigma)
        return cls(variance_prior.mu / 2, variance_prior.sigma / 2)

    @override
    def from_normal(self, score: Floats) -> Floats:
        return np.exp(np.minimum(self.mu + self.sigma * score, math.log(MAX_SD)))


@dataclass(frozen=True)
class GammaPrecision(Scalar, identifier="GammaPrecision"):
    """A prior on a standard deviation whose precision, 1 / SD², has a gamma distribution.

    It is truncated at an SD of 10,000. The usual vague choice puts 98% of its mass beyond that.

    Parameters
    ----------
    shape, rate : float
        The parameters of the gamma distribution.
    """

    shape: float = 0.001
    rate: float = 0.001
    positive_fields = ("shape", "rate")

    @override
    def from_normal(self, score: Floats) -> Floats:
        precision = compute_gamma_quantile(self.shape, -score, self.rate / MAX_SD**2) / self.rate
        return np.asarray(precision**-0.5)


@dataclass(frozen=True)
class Correlations(Prior, ABC, is_registered=False):
    """A prior on a whole correlation matrix, through its partial correlations."""

    @abstractmethod
    def get_partial_prior(self, column: int, dim: int) -> Scalar:
        """Return the prior on a partial correlation with any later variable.

        Parameters
        ----------
        column : int
            The index of the variable. The correlation is conditional on all earlier ones.
        dim : int
            The size of the matrix.
        """


@dataclass(frozen=True)
class LKJ(Correlations, identifier="LKJ"):
    """The Lewandowski–Kurowicka–Joe prior on a correlation matrix.

    Parameters
    ----------
    concentration : float
        1 is uniform over valid matrices. Larger values favour weaker correlations.
    """

    concentration: float = 2.0
    positive_fields = ("concentration",)

    @override
    def get_partial_prior(self, column: int, dim: int) -> Scalar:
        shape = self.concentration + (dim - 2 - column) / 2
        return Beta(shape, shape)


@dataclass(frozen=True)
class Spherical(Correlations, identifier="Spherical"):
    """Uniform angles in the Cholesky factor. It depends on the order of the outcomes."""

    @override
    def get_partial_prior(self, column: int, dim: int) -> Scalar:
        return Beta(0.5, 0.5)  # the cosine of a uniform angle


@dataclass(frozen=True)
class InverseWishart(Prior, identifier="InverseWishart"):
    """An inverse-Wishart prior on a covariance matrix.

    Parameters
    ----------
    scale : float
        The diagonal entries of the scale matrix.
    correlation : float
        The scale matrix has `scale * correlation` off its diagonal.
    df : float or None
        The degrees of freedom. None means the size of the matrix.
    """

    scale: float = 1.0
    correlation: float = 0.0
    df: float | None = None
    positive_fields = ("scale", "df")

    def __post_init__(self) -> None:
        super().__post_init__()
        if abs(self.correlation) >= 1:
            raise ModelError(
                "An inverse-Wishart prior's correlation must lie between −1 and 1, "
                f"not {self.correlation:g}."
            )

    def build_scale_matrix(self, dim: int) -> Floats:
        """Build the scale matrix, shape (dim, dim).

        Parameters
        ----------
        dim : int
            The size of the matrix.
        """
        return self.scale * (self.correlation + (1 - self.correlation) * np.eye(dim))

    def get_degrees_of_freedom(self, dim: int) -> float:
        """Return `df`, or `dim` if that is None.

        Parameters
        ----------
        dim : int
            The size of the matrix.
        """
        return float(dim) if self.df is None else self.df


@dataclass(frozen=True)
class Empirical(Scalar, ABC, is_registered=False):
    """A prior on a between-study SD, from the heterogeneity in Cochrane meta-analyses.

    Attributes
    ----------
    table : str
        The published table, as `model.empirical.read_rows` names it.
    measure : str
        The only effect measure that the prior applies to.
    """

    table: ClassVar[str]
    measure: ClassVar[Measure]

    outcome_type: str = ANY
    comparison_type: str = ANY

    def __post_init__(self) -> None:
        row = self.row
        vars(self).update({field.name: getattr(row, field.name) for field in fields(self)})

    def __str__(self) -> str:
        return f"{type(self).__name__}({', '.join(asdict(self).values())})"

    @property
    def row(self) -> EmpiricalRow:
        """The published figures, which describe the logarithm of the variance."""
        return find_row(self.table, asdict(self))

    @abstractmethod
    def _standardize(self, score: Floats) -> Floats:
        """Compute the quantile at Φ(score) of log tau², at location 0 and scale 1."""

    @override
    def from_normal(self, score: Floats) -> Floats:
        row = self.row
        log_variance = row.location + row.scale * self._standardize(score)
        return np.exp(np.minimum(log_variance / 2, math.log(MAX_SD)))


@dataclass(frozen=True)
class Turner(Empirical, identifier="Turner"):
    """Turner et al.'s (2015) prior on the between-study SD of log odds ratios: tau² is log-normal.

    Without arguments it is the prior over all meta-analyses. The start of a name is enough if it
    is unambiguous, and an unknown name raises `ModelError` with the valid ones.

    Parameters
    ----------
    outcome_type : str
        One of 16 types, such as "all-cause mortality" or "adverse events".
    comparison_type : str
        One of 5 types, such as "pharmacological vs. placebo / control".
    """

    table = "turner2015"
    measure = "log_odds"

    @override
    def _standardize(self, score: Floats) -> Floats:
        return score


@dataclass(frozen=True)
class Rhodes(Empirical, identifier="Rhodes"):
    """Rhodes et al.'s (2015) prior on the between-study SD of standardised mean differences.

    The logarithm of tau² has a t distribution. Names are given as for `Turner`.

    Parameters
    ----------
    outcome_type : str
        One of 8 types, such as "mental health outcome" or "biological marker".
    comparison_type : str
        One of 3 types, such as "pharmacological vs. placebo / control".
    area : {"other", "respiratory", "cancer"}, optional
        The medical area. By default it is "other", or "any" if no type is named.
    """

    table = "rhodes2015"
    measure = "standardised"
    degrees_of_freedom: ClassVar[int] = 5

    area: str | None = None

    def __post_init__(self) -> None:
        if self.area is None:
            vars(self)["area"] = ANY if self.outcome_type == ANY else "other"
        super().__post_init__()

    @override
    def _standardize(self, score: Floats) -> Floats:
        lower_tail = special.stdtrit(self.degrees_of_freedom, special.ndtr(-np.abs(score)))
        return np.asarray(np.copysign(lower_tail, score))


def compute_gamma_quantile(shape: float, score: Floats, minimum: float) -> Floats:
    """Compute the quantile at Φ(score) of a truncated Gamma(shape, 1) distribution.

    Parameters
    ----------
    shape : float
        The shape parameter.
    score : ndarray
        Standard normal scores.
    minimum : float
        The distribution is truncated below this value.
    """
    tail = special.ndtr(-np.abs(score)) * special.gammaincc(shape, minimum)
    lower = special.gammaincinv(shape, special.gammainc(shape, minimum) + tail)
    return np.asarray(np.where(score < 0, lower, special.gammainccinv(shape, tail)))


def _validate_bounds(low: float, high: float) -> None:
    if low >= high:
        raise ModelError(
            f"A prior's lower bound ({low:g}) must be below its upper bound ({high:g}). "
            "For a known value, give that number alone."
        )
