"""Display labels of treatments and outcomes. Names remain the keys, so no result depends on one."""

import unicodedata
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal, Self

from mmtc_widgets.network.errors import DataError
from mmtc_widgets.network.validation import find_name_error, normalize_name, validate_name

type LabelKind = Literal["treatment", "outcome"]

LABEL_KINDS: tuple[LabelKind, ...] = ("treatment", "outcome")
COMPONENT_SEPARATOR = "+"


def split_components(treatment: str) -> list[str]:
    """Return the components in a treatment's name.

    Parameters
    ----------
    treatment : str
        A name such as "A + B".
    """
    return [part.strip() for part in treatment.split(COMPONENT_SEPARATOR)]


def list_treatments_and_components(treatments: Iterable[str]) -> tuple[str, ...]:
    """Return the names that can have a treatment label: the treatments, then their components.

    Parameters
    ----------
    treatments : iterable of str
        The treatments' names.
    """
    names = list(treatments)
    components = (part for name in names for part in split_components(name) if part)
    return tuple(dict.fromkeys([*names, *components]))


@dataclass(frozen=True)
class Labels:
    """The text that charts, displayed tables and messages show in place of names.

    `Network.with_labels` sets them. No label looks like another label or name of its kind.

    Attributes
    ----------
    treatments : frozendict of str to str
        Labels by the name of a treatment, or of a component such as "B" in "A+B".
    outcomes : frozendict of str to str
        Labels by the name of an outcome.
    """

    treatments: frozendict[str, str] = frozendict()
    outcomes: frozendict[str, str] = frozendict()

    def __bool__(self) -> bool:
        return bool(self.treatments or self.outcomes)

    def format_treatment(self, name: str) -> str:
        """Return the label of a treatment or component, or `name` if it has none.

        Parameters
        ----------
        name : str
            The name of a treatment or component.
        """
        return self.treatments.get(name, name)

    def format_outcome(self, name: str) -> str:
        """Return an outcome's label, or `name` if it has none.

        Parameters
        ----------
        name : str
            The name of an outcome.
        """
        return self.outcomes.get(name, name)

    def format_package(self, name: str) -> str:
        """Return a package's own label, or else its components' labels joined by " + ".

        Parameters
        ----------
        name : str
            Components joined by "+", whether or not that is a treatment of the network.
        """
        parts = split_components(name)
        if name in self.treatments or self.treatments.keys().isdisjoint(parts):
            return self.format_treatment(name)
        return f" {COMPONENT_SEPARATOR} ".join(map(self.format_treatment, parts))

    def format_comparison(self, treatment: str, comparator: str) -> str:
        """Return a comparison in labels, such as "Education v Usual care".

        Parameters
        ----------
        treatment, comparator : str
            The names of two treatments.
        """
        return f"{self.format_treatment(treatment)} v {self.format_treatment(comparator)}"

    def get_mapping(self, kind: LabelKind) -> frozendict[str, str]:
        """Return `treatments` or `outcomes`.

        Parameters
        ----------
        kind : {"treatment", "outcome"}
            The kind of name.
        """
        return self.treatments if kind == "treatment" else self.outcomes

    def resolve_name(self, kind: LabelKind, text: str) -> str:
        """Return the name whose label is `text`, ignoring case and spacing, or else `text`.

        Parameters
        ----------
        kind : {"treatment", "outcome"}
            The kind of name.
        text : str
            A label or a name, as typed.
        """
        key = _normalize_label(text)
        labels = self.get_mapping(kind)
        return next((name for name in labels if _normalize_label(labels[name]) == key), text)

    def update(self, kind: LabelKind, labels: Mapping[str, str | None]) -> Self:
        """Return a copy with some labels replaced, without validation.

        Parameters
        ----------
        kind : {"treatment", "outcome"}
            The kind of name.
        labels : mapping
            New labels by name. None, "" or the name itself removes a label.
        """
        merged = {**self.get_mapping(kind), **labels}
        kept = frozendict({name: text for name, text in merged.items() if text and text != name})
        return (
            replace(self, treatments=kept) if kind == "treatment" else replace(self, outcomes=kept)
        )

    def select(self, kind: LabelKind, names: Collection[str]) -> Self:
        """Return a copy without the labels of names that are not listed.

        Parameters
        ----------
        kind : {"treatment", "outcome"}
            The kind of name.
        names : collection of str
            The names whose labels are kept.
        """
        return self.update(kind, dict.fromkeys(self.get_mapping(kind).keys() - set(names)))

    def to_dict(self) -> dict[str, dict[str, str]]:
        """Return the keyword arguments of `Network.with_labels`, without the empty ones."""
        mappings = {"treatments": self.treatments, "outcomes": self.outcomes}
        return {key: dict(sorted(labels.items())) for key, labels in mappings.items() if labels}


NO_LABELS = Labels()


def _normalize_label(text: str) -> str:
    """Normalise as a name is, and remove invisible format characters such as U+200B."""
    return normalize_name("".join(char for char in text if unicodedata.category(char) != "Cf"))


def parse_labels(kind: LabelKind, labels: object, names: Collection[str]) -> dict[str, str | None]:
    """Return labels as single lines of text, with None for a blank one, or raise `DataError`.

    Parameters
    ----------
    kind : {"treatment", "outcome"}
        The kind of name.
    labels : object
        Expected to be a mapping of names to text or None.
    names : collection of str
        The valid names.
    """
    if not isinstance(labels, Mapping):
        raise DataError(f"The {kind} labels must be given by name, not as “{labels}”.")
    parsed: dict[str, str | None] = {}
    for name, label in labels.items():
        validate_name(kind, name, names)
        if not isinstance(label, str | None):
            raise DataError(f"The label of the {kind} “{name}” must be text, not “{label}”.")
        parsed[name] = " ".join(label.split()) if label and _normalize_label(label) else None
        if (text := parsed[name]) and (message := find_name_error(kind, text, noun="label")):
            raise DataError(message)
    return parsed


def find_label_conflicts(labels: Mapping[str, str], names: Iterable[str]) -> dict[str, str]:
    """Find each label that looks like another name, or like an earlier label.

    Parameters
    ----------
    labels : mapping of str to str
        Labels by name.
    names : iterable of str
        Every name of that kind.

    Returns
    -------
    dict of str to str
        For the name that has such a label, the other name.
    """
    owners: dict[str, list[str]] = {}
    for name in names if labels else ():
        owners.setdefault(_normalize_label(name), []).append(name)
    conflicts = {}
    for name, label in labels.items():
        sharing = owners.setdefault(_normalize_label(label), [])
        if other := next((each for each in sharing if each != name), None):
            conflicts[name] = other
        else:
            sharing.append(name)
    return conflicts
