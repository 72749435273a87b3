"""RevMan 5's export of data and analyses, in which heading rows precede each analysis's studies."""

from math import log

from mmtc_widgets.network.errors import DataError, Problem
from mmtc_widgets.readers.assignment import LayoutMatch
from mmtc_widgets.readers.cells import Cell, format_cell, parse_number_or_none
from mmtc_widgets.readers.headers import is_measure_name, is_ratio_name, normalize_header
from mmtc_widgets.readers.layouts.revman import StudyRow, build_match
from mmtc_widgets.readers.roles import CONTROL_ARM, KEEP, STUDY, TREATMENT_ARM, Role
from mmtc_widgets.readers.table import Table

# A row's cells by normalized header.
type Record = dict[str, Cell]

_REQUIRED_HEADERS = {"comparisonnumber", "outcomenumber", "name", "datatype"}
_ARM_FIELDS = {"events": "events", "total": "n", "mean": "mean", "sd": "sd"}
_ROLES = {"name": STUDY, "yearofstudy": KEEP} | {
    f"{stem}{number}": Role(field, arm)
    for stem, field in _ARM_FIELDS.items()
    for number, arm in ((1, TREATMENT_ARM), (2, CONTROL_ARM))
}
# RevMan writes 0 in the columns that an analysis's data type does not use.
_USED_STEMS = {"DIC": ("events", "total"), "CON": ("mean", "sd", "total")}


def match_table(table: Table) -> LayoutMatch | None:
    """Match an export by its comparison and outcome numbers, and extract its study rows.

    Parameters
    ----------
    table : Table
        The table.
    """
    keys = [normalize_header(header) for header in table.headers]
    if not set(keys) >= _REQUIRED_HEADERS:
        return None
    analyses: dict[tuple[str, str], list[tuple[int, Record]]] = {}
    for number, cells in table.rows:
        record = dict(zip(keys, cells, strict=True))
        key = _get_text(record, "comparisonnumber"), _get_text(record, "outcomenumber")
        if key[1] not in ("", "0"):  # The others are the headings of comparisons.
            analyses.setdefault(key, []).append((number, record))
        elif not key[1] and parse_number_or_none(record.get("total1", "")):
            raise DataError([Problem("Its Outcome Number is empty. Fill it in.", f"row {number}")])
    rows = []
    for key, ((heading_number, heading), *records) in analyses.items():
        if not _get_text(heading, "datatype"):
            message = "This analysis has no heading row with a Data Type. Export it again."
            raise DataError([Problem(message, f"row {heading_number}")])
        subgroup = ""
        for index, (number, record) in enumerate(records):
            if _is_subgroup_heading(records, index):
                subgroup = _get_text(record, "name")
            else:
                rows.append(_convert_row(number, record, keys, key, heading, subgroup))
    return build_match(table, rows, _ROLES)


def _get_text(record: Record, key: str) -> str:
    return format_cell(record.get(key, ""))


def _is_subgroup_heading(records: list[tuple[int, Record]], index: int) -> bool:
    record = records[index][1]
    if "subgroupnumber" in record:
        previous = _get_text(records[index - 1][1], "subgroupnumber") if index else ""
        return _get_text(record, "subgroupnumber") not in ("", "0", previous)
    # Without subgroup numbers, a heading is known by holding the sums of the rows that follow.
    keys = ("events1", "total1", "events2", "total2")
    remainders = [parse_number_or_none(record.get(key, "")) or 0 for key in keys]
    for _, following in records[index + 1 :] if any(remainders) else ():
        values = (parse_number_or_none(following.get(key, "")) or 0 for key in keys)
        remainders = [a - b for a, b in zip(remainders, values, strict=True)]
        if not any(remainders) or min(remainders) < 0:
            return not any(remainders)
    return False


def _convert_row(
    number: int,
    record: Record,
    keys: list[str],
    analysis: tuple[str, str],
    heading: Record,
    subgroup: str,
) -> StudyRow:
    used_stems = _USED_STEMS.get(_get_text(heading, "datatype").upper(), ())
    cells = [
        "" if key[:-1] in _ARM_FIELDS and key[:-1] not in used_stems else record[key]
        for key in keys
    ]
    labels = _get_text(heading, "grouplabel1"), _get_text(heading, "grouplabel2")
    measure = _get_text(heading, "effectmeasure")
    row = StudyRow(number, cells, *analysis, _get_text(heading, "name"), subgroup, labels)
    if used_stems:
        return row._replace(measure=measure if "mean" in used_stems else "")
    # A ratio is exported as such, beside the standard error of its logarithm.
    effect, se = record.get("effectestimate", ""), record.get("se", "")
    if is_ratio_name(measure) or normalize_header(measure).endswith(("ratio", "or")):
        ratio = parse_number_or_none(effect)
        effect = log(ratio) if ratio and ratio > 0 else ""
        measure = measure if is_measure_name(measure) else "ratio"
    elif not measure and effect != "":
        effect = f"{format_cell(effect)} (with no Effect Measure)"
    return row._replace(effect=effect, se=se, measure=measure)
