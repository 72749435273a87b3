"""The public call that reproduces a result."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from mmtc_widgets.network import Labels, Network
from mmtc_widgets.tables.provenance import Fitted


@dataclass(frozen=True, eq=False)
class Call:
    """A function of `mmtc_widgets`, or a method of a fit or of another call's value.

    A `Posterior` among the arguments stands for its `Fit`. Other arguments are networks, models,
    mechanisms, simulators, calls, or values whose `repr` is Python source.

    Attributes
    ----------
    name : str
        The function's or the method's name.
    receiver : Posterior, Call or None
        The object whose method is called; None for a function.
    arguments : tuple
        The positional arguments.
    options : mapping
        The keyword arguments.
    """

    name: str
    receiver: Fitted | Call | None = None
    arguments: tuple[Any, ...] = ()
    options: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def to_function(cls, name: str, /, *arguments: Any, **options: Any) -> Call:
        """Describe `mw.<name>(*arguments, **options)`.

        Parameters
        ----------
        name : str
            A name in `mmtc_widgets`.
        *arguments, **options
            Its arguments. Options that are None are omitted.
        """
        return cls(name, None, arguments, _drop_none(options))

    @classmethod
    def to_method(
        cls, receiver: Fitted | Call, name: str, /, *arguments: Any, **options: Any
    ) -> Call:
        """Describe `receiver.<name>(*arguments, **options)`.

        Parameters
        ----------
        receiver : Posterior or Call
            A posterior stands for its `Fit`, and a call for its value.
        name : str
            The method's name.
        *arguments, **options
            Its arguments. Options that are None are omitted.
        """
        return cls(name, receiver, arguments, _drop_none(options))

    def find_root(self) -> Call:
        """Return the first call of a chain such as `fit.risks().select_rows().to_ratios()`."""
        return self.receiver.find_root() if isinstance(self.receiver, Call) else self

    def find_sources(self) -> list[Network | Fitted]:
        """Return the networks and posteriors among the receiver and the arguments."""
        return list(_find_sources([self.receiver, self.arguments, self.options]))

    def collect_labels(self) -> Labels:
        """Return the labels of the networks among the sources. The first network's prevail."""
        treatments: dict[str, str] = {}
        outcomes: dict[str, str] = {}
        for source in reversed(self.find_sources()):
            labels = (source if isinstance(source, Network) else source.network).labels
            treatments.update(labels.treatments)
            outcomes.update(labels.outcomes)
        return Labels(frozendict(treatments), frozendict(outcomes))


def _drop_none(options: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def _find_sources(value: object) -> Iterator[Network | Fitted]:
    match value:
        case Call():
            yield from value.find_sources()
        case Mapping():
            yield from _find_sources(list(value.values()))
        case list() | tuple():
            for item in value:
                yield from _find_sources(item)
        case Network() | Fitted():
            yield value
