"""A separate prior for each pair of outcomes."""

from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, override

from mmtc_widgets.model.errors import ModelError
from mmtc_widgets.model.priors import Beta, Correlations, Fixed, Prior, Scalar, Uniform

_UNCORRELATED = Fixed(0)


@dataclass(frozen=True, repr=False)
class PerPair(Prior, is_registered=False):
    """Within-study correlation priors by pair of outcomes.

    Parameters
    ----------
    pairs : tuple of (str, str)
        Pairs of outcome names, each in sorted order.
    priors : tuple of Scalar
        The prior for each pair.
    others : Scalar or Correlations
        The prior for the pairs that are left out, which by default are uncorrelated. A prior on
        the whole matrix is conditioned on the named pairs' correlations.
    """

    pairs: tuple[tuple[str, str], ...]
    priors: tuple[Scalar, ...]
    others: Scalar | Correlations = _UNCORRELATED

    def __post_init__(self) -> None:
        if len(set(self.pairs)) < len(self.pairs):
            raise ModelError("A pair of outcomes is given twice.")

    @staticmethod
    def from_mapping(given: Mapping[Any, Any]) -> PerPair:
        """Build the priors from a mapping.

        Parameters
        ----------
        given : mapping
            `{("a", "b"): prior}`, where a prior is a number, `Fixed`, `Uniform` or `Beta`. The
            key `...` stands for every other pair, and also takes `LKJ` or `Spherical`.
        """
        entries, named = [], dict(given)
        others = named.pop(..., _UNCORRELATED)
        for pair, value in named.items():
            has_names = isinstance(pair, tuple) and all(isinstance(name, str) for name in pair)
            if not has_names or len(pair) != 2 or pair[0] == pair[1]:
                raise ModelError(t"Name two outcomes for each prior, as ('a', 'b'), not {pair!r}.")
            entries.append(((min(pair), max(pair)), _normalize_pair_prior(value)))
        entries.sort(key=lambda entry: entry[0])
        return PerPair(
            tuple(pair for pair, _ in entries),
            tuple(prior for _, prior in entries),
            others if isinstance(others, Correlations) else _normalize_pair_prior(others),
        )

    def items(self) -> list[tuple[tuple[str, str], Scalar]]:
        """Return each pair with its prior."""
        return list(zip(self.pairs, self.priors, strict=True))

    def list_priors(self) -> list[Prior]:
        """Return every prior that `repr` names."""
        return [*self.priors, *[self.others] * (self.others != _UNCORRELATED)]

    def get(self, a: str, b: str) -> Scalar | Correlations:
        """Return the prior for a pair, which is `others` if it has none of its own.

        Parameters
        ----------
        a, b : str
            The outcomes' names, in either order.
        """
        return dict(self.items()).get((min(a, b), max(a, b)), self.others)

    def map_outcomes(self, names: Mapping[str, str | None]) -> PerPair:
        """Return the priors after outcomes are renamed or removed.

        Parameters
        ----------
        names : mapping of str to str or None
            New names by old name, with None for an outcome that is removed.
        """
        renamed = {(names.get(a, a), names.get(b, b)): prior for (a, b), prior in self.items()}
        kept = {pair: prior for pair, prior in renamed.items() if None not in pair}
        return PerPair.from_mapping({**kept, ...: self.others})

    @override
    def to_dict(self) -> dict[str, Any]:
        others = {} if self.others == _UNCORRELATED else {"others": self.others.to_dict()}
        return {"pairs": [[*pair, prior.to_dict()] for pair, prior in self.items()], **others}

    @staticmethod
    @override
    def from_dict(saved: dict[str, Any]) -> PerPair:
        try:
            others = Prior.from_dict(saved["others"]) if "others" in saved else _UNCORRELATED
            named = {(a, b): Prior.from_dict(prior) for a, b, prior in saved["pairs"]}
            return PerPair.from_mapping({**named, ...: others})
        except (TypeError, ValueError) as error:
            raise ModelError(f"The priors per pair cannot be read: {error}") from error

    def __repr__(self) -> str:
        entries = [f"{pair!r}: {prior!r}" for pair, prior in self.items()]
        entries += [f"...: {self.others!r}"] * (self.others != _UNCORRELATED)
        return f"{{{', '.join(entries)}}}"

    def __str__(self) -> str:
        entries = [f"{a} and {b}: {prior}" for (a, b), prior in self.items()]
        if not entries:
            return str(self.others)
        entries += [f"any other pair: {self.others}"] * (self.others != _UNCORRELATED)
        return "; ".join(entries)


def _normalize_pair_prior(value: object) -> Scalar:
    prior = Fixed(float(value)) if isinstance(value, Real) else value
    if not isinstance(prior, Fixed | Uniform | Beta):
        raise ModelError(t"A correlation is a number, Uniform or Beta, not {value!r}.")
    return prior
