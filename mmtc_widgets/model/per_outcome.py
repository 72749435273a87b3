"""A separate prior on the between-study SD of each outcome."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, override

from mmtc_widgets.model.errors import ModelError
from mmtc_widgets.model.pairs import PerPair
from mmtc_widgets.model.priors import Fixed, HalfNormal, Prior, Scalar

DEFAULT_SD_PRIOR = HalfNormal(1)


@dataclass(frozen=True, repr=False)
class PerOutcome(Prior, is_registered=False):
    """Priors on the between-study SD by outcome.

    Parameters
    ----------
    outcomes : tuple of str
        The outcomes that have a prior of their own, in sorted order.
    priors : tuple of Scalar
        The prior for each of them.
    others : Scalar
        The prior for every other outcome.
    """

    outcomes: tuple[str, ...]
    priors: tuple[Scalar, ...]
    others: Scalar = DEFAULT_SD_PRIOR

    def __post_init__(self) -> None:
        if len(set(self.outcomes)) < len(self.outcomes):
            raise ModelError("An outcome is given two priors.")

    @staticmethod
    def from_mapping(given: Mapping[Any, Any]) -> PerOutcome:
        """Build the priors from a mapping.

        Parameters
        ----------
        given : mapping
            `{"pain": prior}`, where a prior is a number or a `Scalar`. The key `...` stands for
            every other outcome.
        """
        priors: dict[Any, Scalar] = {}
        for name, value in given.items():
            if name is not ... and not isinstance(name, str):
                raise ModelError(t"Name one outcome for each prior on `sd`, not {name!r}.")
            prior = Fixed(float(value)) if isinstance(value, Real) else value
            if not isinstance(prior, Scalar):
                raise ModelError(t"{value!r} cannot be the prior on an outcome's `sd`.")
            if prior.support[0] < 0:
                raise ModelError(t"`sd` is a standard deviation: {prior} lets it be negative.")
            priors[name] = prior
        others = priors.pop(..., DEFAULT_SD_PRIOR)
        names = tuple(sorted(priors))
        return PerOutcome(names, tuple(priors[name] for name in names), others)

    def items(self) -> list[tuple[str, Scalar]]:
        """Return each named outcome with its prior."""
        return list(zip(self.outcomes, self.priors, strict=True))

    def list_priors(self) -> list[Prior]:
        """Return every prior that `repr` names."""
        return [*self.priors, self.others]

    def get(self, outcome: str) -> Scalar:
        """Return the prior for an outcome, which is `others` if it has none of its own.

        Parameters
        ----------
        outcome : str
            The outcome's name.
        """
        return dict(self.items()).get(outcome, self.others)

    def map_outcomes(self, names: Mapping[str, str | None]) -> Prior:
        """Return the priors after outcomes are renamed or removed; `others` if none remains.

        Parameters
        ----------
        names : mapping of str to str or None
            New names by old name, with None for an outcome that is removed.
        """
        renamed = {names.get(name, name): prior for name, prior in self.items()}
        renamed.pop(None, None)
        return PerOutcome.from_mapping({**renamed, ...: self.others}) if renamed else self.others

    @override
    def to_dict(self) -> dict[str, Any]:
        outcomes = [[name, prior.to_dict()] for name, prior in self.items()]
        return {"outcomes": outcomes, "others": self.others.to_dict()}

    @staticmethod
    @override
    def from_dict(saved: dict[str, Any]) -> PerOutcome:
        try:
            entries = [*saved["outcomes"], (..., saved["others"])]
            return PerOutcome.from_mapping({name: Prior.from_dict(each) for name, each in entries})
        except (KeyError, TypeError, ValueError) as error:
            raise ModelError(f"The priors per outcome cannot be read: {error}") from error

    def __repr__(self) -> str:
        entries = [f"{name!r}: {prior!r}" for name, prior in self.items()]
        return f"{{{', '.join([*entries, f'...: {self.others!r}'])}}}"

    def __str__(self) -> str:
        entries = [f"{name}: {prior}" for name, prior in self.items()]
        return "; ".join([*entries, f"any other outcome: {self.others}"])


def select_prior(prior: Any, outcomes: tuple[str, ...]) -> Any:
    """Return the part of a setting's value that applies to one outcome or one pair.

    Parameters
    ----------
    prior : Any
        The setting's value.
    outcomes : tuple of str
        One outcome or two. With none, `prior` itself is returned.
    """
    return prior.get(*outcomes) if outcomes and isinstance(prior, PerOutcome | PerPair) else prior
