"""Editing state that accompanies a network: input that is not valid yet, and study filters.

A session stores it as JSON types, so that it is undone, saved and replaced with the network.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Self

from mmtc_widgets.network.serialization import parse_strings, require_type
from mmtc_widgets.network.study import NUMERIC_FIELDS


class Column(NamedTuple):
    """A column of the table editor.

    Attributes
    ----------
    field : str
        "study", "treatment", one of `NUMERIC_FIELDS`, or "column" for a study column.
    name : str
        The outcome of a numeric field, or the name of a study column.
    """

    field: str
    name: str = ""


class Arm(NamedTuple):
    """The key of a row of the table editor that is part of the network."""

    study: str
    treatment: str


class StudyFilter(NamedTuple):
    """A condition on a study column.

    Attributes
    ----------
    low, high : float or None
        The inclusive range of numbers to keep; None is unbounded.
    excluded : tuple of str
        The values to switch off, as text. "" stands for a missing value.
    """

    low: float | None = None
    high: float | None = None
    excluded: tuple[str, ...] = ()


RowTexts = dict[Column, str]

STUDY, TREATMENT = Column("study"), Column("treatment")


@dataclass(frozen=True)
class Drafts:
    """The parsed form of a session's `drafts`.

    Attributes
    ----------
    cells : dict
        Text typed over the numbers of existing arms that is not valid yet.
    rows : dict
        The text of rows that are not yet part of a study, by row number.
    columns : tuple of str
        Study columns that were added and hold no value yet.
    filters : dict
        The active filter of each study column.
    filtered_studies : frozenset of str
        The studies that a filter switched off, as opposed to those switched off one by one.
    """

    cells: dict[Arm, RowTexts] = field(default_factory=dict)
    rows: dict[int, RowTexts] = field(default_factory=dict)
    columns: tuple[str, ...] = ()
    filters: dict[str, StudyFilter] = field(default_factory=dict)
    filtered_studies: frozenset[str] = frozenset()

    @classmethod
    def from_dict(cls, data: Mapping[str, Any]) -> Self:
        """Parse the output of `to_dict`.

        Parameters
        ----------
        data : mapping
            Parsed JSON. If it is malformed, as in a file edited by hand, the result is empty.
        """
        try:
            return cls(
                cells={
                    Arm(*parse_strings(arm)): _parse_texts(texts, NUMERIC_FIELDS)
                    for arm, texts in data.get("cells", [])
                },
                rows={
                    int(key): _parse_texts(texts, ("study", "treatment", "column", *NUMERIC_FIELDS))
                    for key, texts in data.get("rows", [])
                },
                columns=parse_strings(data.get("columns", [])),
                filters={
                    name: StudyFilter(_parse_bound(low), _parse_bound(high), parse_strings(values))
                    for name, (low, high, values) in data.get("filters", {}).items()
                },
                filtered_studies=frozenset(parse_strings(data.get("filtered_studies", []))),
            )
        except TypeError, ValueError, AttributeError, OverflowError:
            return cls()

    def to_dict(self) -> dict[str, Any]:
        """Convert to JSON types, in a canonical order. Empty drafts give an empty dict."""
        data = {
            "cells": [[list(arm), _list_texts(t)] for arm, t in sorted(self.cells.items()) if t],
            "rows": [
                [key, _list_texts(texts)] for key, texts in sorted(self.rows.items()) if texts
            ],
            "columns": list(self.columns),
            "filters": {
                name: [low, high, list(excluded)]
                for name, (low, high, excluded) in self.filters.items()
            },
            "filtered_studies": sorted(self.filtered_studies),
        }
        return {key: value for key, value in data.items() if value}


def _parse_bound(value: Any) -> float | None:
    return None if value is None else float(value)


def _parse_texts(value: object, fields: tuple[str, ...]) -> RowTexts:
    triples = map(parse_strings, require_type(list, value))
    return {Column(field, name): text for field, name, text in triples if field in fields}


def _list_texts(texts: RowTexts) -> list[list[str]]:
    return [[*column, text] for column, text in sorted(texts.items())]


def rename_in_drafts(drafts: Mapping[str, Any], kind: str, old: str, new: str) -> dict[str, Any]:
    """Carry a rename through a session's drafts.

    Parameters
    ----------
    drafts : mapping
        The output of `Drafts.to_dict`.
    kind : {"study", "treatment", "outcome"}
        What was renamed.
    old, new : str
        Its former name and its present one.
    """

    def rename(name_kind: str, name: str) -> str:
        return new if (name_kind, name) == (kind, old) else name

    def rename_column(column: Column) -> Column:
        is_numeric = column.field in NUMERIC_FIELDS
        return Column(column.field, rename("outcome", column.name)) if is_numeric else column

    def rename_texts(texts: RowTexts) -> RowTexts:
        return {rename_column(column): rename(column.field, text) for column, text in texts.items()}

    parsed = Drafts.from_dict(drafts)
    return replace(
        parsed,
        cells={
            Arm(rename("study", study), rename("treatment", treatment)): rename_texts(texts)
            for (study, treatment), texts in parsed.cells.items()
        },
        rows={key: rename_texts(texts) for key, texts in parsed.rows.items()},
        filtered_studies=frozenset(rename("study", name) for name in parsed.filtered_studies),
    ).to_dict()
