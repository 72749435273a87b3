"""A column that holds standard deviations in some rows and standard errors in others."""

from dataclasses import replace

from mmtc_widgets.readers.assignment import RoleAssignment
from mmtc_widgets.readers.cells import Cell, is_missing
from mmtc_widgets.readers.headers import normalize_header, split_words
from mmtc_widgets.readers.sources.header_rows import make_headers_unique
from mmtc_widgets.readers.table import Table

_FIELDS_BY_NAME = {
    **dict.fromkeys(("sd", "standarddeviation"), "sd"),
    **dict.fromkeys(("se", "sem", "standarderror"), "se"),
}
_DISPERSION_WORDS = {*_FIELDS_BY_NAME, "dispersion", "variability", "spread"}
_FILLER_WORDS = {"or", "value"}


def split_dispersion_column(table: Table) -> Table:
    """Replace a column such as "SD/SE" by "sd" and "se", if another says which each row holds.

    Parameters
    ----------
    table : Table
        The table. It is returned itself if it has no such pair of columns.
    """
    indices = [
        j
        for j, header in enumerate(table.headers)
        if (words := {word.text for word in split_words(header)} - _FILLER_WORDS)
        if words <= _DISPERSION_WORDS and table.is_numeric(j)
    ]
    if len(indices) != 1:
        return table
    index = indices[0]
    given_rows = [cells for _, cells in table.rows if not is_missing(cells[index])]
    for j, header in enumerate(table.headers):
        if all(_get_field(cells[j]) for cells in given_rows):
            rows = [
                (
                    number,
                    [
                        *cells[:index],
                        *(cells[index] if _get_field(cells[j]) == f else "" for f in ("sd", "se")),
                        *cells[index + 1 :],
                    ],
                )
                for number, cells in table.rows
            ]
            headers = [*table.headers[:index], "sd", "se", *table.headers[index + 1 :]]
            notice = f"Assumed: “{header}” says whether “{table.headers[index]}” is an SD or an SE."
            return replace(
                table,
                headers=make_headers_unique(headers),
                rows=rows,
                notices=[*table.notices, notice],
            )
    return table


def check_dispersion_headers(assignment: RoleAssignment) -> None:
    """Ask about each column whose header names both a standard deviation and a standard error.

    Parameters
    ----------
    assignment : RoleAssignment
        Receives the questions.
    """
    for j in assignment.find_inferred("sd", "se"):
        role = assignment.roles[j]
        fields = {_get_field(word.text) for word in split_words(assignment.table.headers[j])}
        if fields >= {"sd", "se"}:
            assignment.ask(
                f"Does {assignment.quote_headers([j])} hold standard deviations or standard "
                "errors? If it holds both, give each its own column.",
                {
                    "All are standard deviations": {j: role._replace(field="sd")},
                    "All are standard errors": {j: role._replace(field="se")},
                },
            )


def _get_field(cell: Cell) -> str | None:
    return _FIELDS_BY_NAME.get(normalize_header(str(cell)))
