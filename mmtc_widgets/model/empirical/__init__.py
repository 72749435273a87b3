"""Published predictive distributions of the between-study variance, tau².

`turner2015.csv` is from Turner, Jackson, Wei, Thompson and Higgins (2015), Statistics in Medicine
34:984-998, and `rhodes2015.csv` from Rhodes, Turner and Higgins (2015), Journal of Clinical
Epidemiology 68:52-60. The figures were taken from the R package bayesmeta and compared with those
of rnmamod, not with the papers. Rhodes's `note` column marks two doubtful cells.
"""

import csv
import re
from functools import cache
from importlib import resources
from typing import NamedTuple

from mmtc_widgets.model.errors import ModelError, validate_choice

ANY = "any"
"""The category of the row that pools all meta-analyses."""


class EmpiricalRow(NamedTuple):
    """One published distribution of log tau².

    Attributes
    ----------
    outcome_type, comparison_type, area : str
        The categories of meta-analyses that it describes.
    location, scale : float
        The parameters of the distribution of log tau², not of log tau.
    note : str
        Why the figures are doubtful, or empty.
    """

    outcome_type: str
    comparison_type: str
    area: str
    location: float
    scale: float
    note: str


@cache
def read_rows(table: str) -> tuple[EmpiricalRow, ...]:
    """Read a packaged table.

    Parameters
    ----------
    table : {"turner2015", "rhodes2015"}
        The file's stem.
    """
    text = resources.files(__name__).joinpath(f"{table}.csv").read_text(encoding="utf-8")
    rows = []
    for row in csv.DictReader(text.splitlines()):
        location, scale = (float(row[column]) for column in row if column.endswith("log_tau2"))
        categories = row["outcome_type"], row["comparison_type"], row.get("area", ANY)
        rows.append(EmpiricalRow(*categories, location, scale, row.get("note", "")))
    return tuple(rows)


def list_categories(table: str, field: str) -> list[str]:
    """Return the values of one category, with "any" first.

    Parameters
    ----------
    table : str
        As for `read_rows`.
    field : {"outcome_type", "comparison_type", "area"}
        The category.
    """
    return list(dict.fromkeys([ANY, *(getattr(row, field) for row in read_rows(table))]))


def find_row(table: str, categories: dict[str, object]) -> EmpiricalRow:
    """Return the row that has the given categories, or raise `ModelError`.

    Parameters
    ----------
    table : str
        As for `read_rows`.
    categories : dict
        A name for each field of `list_categories` that the table has. Case and punctuation are
        ignored, and the start of a name is enough if no other name shares it.
    """
    names = {field: _complete_name(table, field, value) for field, value in categories.items()}
    for row in read_rows(table):
        if all(getattr(row, field) == name for field, name in names.items()):
            return row
    raise ModelError(
        t"No prior was published for {', '.join(f'{k}={v!r}' for k, v in names.items())}. "
        t"Name all of {', '.join(names)}, or none of them for the prior over all meta-analyses."
    )


def _complete_name(table: str, field: str, value: object) -> str:
    names = list_categories(table, field)
    prefix = _normalize_name(value) if isinstance(value, str) else ""
    matches = [name for name in names if prefix and _normalize_name(name).startswith(prefix)]
    if len(matches) > 1:
        raise ModelError(t"{field}={value!r} is ambiguous: {' or '.join(map(repr, matches))}.")
    if not matches:
        validate_choice(field, value, names)
    return matches[0]


def _normalize_name(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
