"""Stata's wide form: one row per study, with the treatments as suffixes (dA, nA, dB, nB)."""

import re

from mmtc_widgets.network.assembly import is_control_name
from mmtc_widgets.readers.assignment import ArmHeaders, LayoutMatch
from mmtc_widgets.readers.headers import is_position_header, match_header, split_field
from mmtc_widgets.readers.roles import ESTIMATE_FIELDS, STUDY, TREATMENT, Role
from mmtc_widgets.readers.table import Table

_PREFIXED_HEADER = re.compile(r"(mean|sd|se|[dnrmy])[_. ]?([^\W\d_]\w*)", re.IGNORECASE)
_TOTAL_SUFFIXES = ("total", "all", "overall", "both")
_PREFIX_FIELDS = {"d": "events", "r": "events", "m": "mean", "y": "mean"}


def match_table(table: Table) -> LayoutMatch | None:
    """Match a table with no treatment column whose headers repeat for each treatment.

    Parameters
    ----------
    table : Table
        The table.
    """
    roles = [match_header(header) or Role("keep") for header in table.headers]
    for header, role in zip(table.headers, roles, strict=True):
        if role.field == "treatment" and not is_position_header(header):
            return None
    # If a study has several rows, they are its arms, and the suffixes are outcomes.
    key_columns = [
        table.get_texts(j) for j, r in enumerate(roles) if r.field in ("study", "outcome")
    ]
    keys = list(zip(*key_columns, strict=True))
    if STUDY not in roles or 2 * len(set(keys)) <= len(keys) or any("" in key for key in keys):
        return None
    columns_by_arm: dict[str, ArmHeaders] = {}
    for j, header in enumerate(table.headers):
        found = split_field(header)
        if not (found and found[1]) and (match := _PREFIXED_HEADER.fullmatch(header)):
            found = _PREFIX_FIELDS.get(match[1].lower(), match[1].lower()), match[2]
        if found and found[1] and not found[1].isdecimal():
            columns_by_arm.setdefault(found[1], {})[j] = found
    names = [
        name
        for name, columns in columns_by_arm.items()
        if _is_complete_arm(columns) and name.casefold() not in _TOTAL_SUFFIXES
    ]
    # Other suffixes, such as "death" and "stroke", may be outcomes. They become a question.
    are_treatments = any(map(is_control_name, names)) or all(len(name) == 1 for name in names)
    if len(names) < 2 or not are_treatments:
        return None
    # An incomplete arm is included, so that its missing column is asked for.
    arms = [c for name, c in columns_by_arm.items() if name in names or _is_lettered_arm(name, c)]
    arm_headers = {j: header for columns in arms for j, header in columns.items()}
    return LayoutMatch(table, arm_headers=arm_headers | _find_treatment_columns(table, names))


def _find_treatment_columns(table: Table, suffixes: list[str]) -> ArmHeaders:
    """Find headers such as "Arm A", which make a suffix a position and not a treatment's name."""
    arms = {suffix.casefold(): suffix for suffix in suffixes if len(suffix) == 1}
    return {
        j: ("treatment", arms[header[-1].casefold()])
        for j, header in enumerate(table.headers)
        if header[-1:].casefold() in arms and match_header(header[:-1]) == TREATMENT
        if table.is_text(j)
    }


def _is_lettered_arm(name: str, columns: ArmHeaders) -> bool:
    return (
        len(name) == 1 and name.isupper() and any(f in ESTIMATE_FIELDS for f, _ in columns.values())
    )


def _is_complete_arm(columns: ArmHeaders) -> bool:
    fields = {field for field, _ in columns.values()}
    has_arm_estimate = fields & set(ESTIMATE_FIELDS) in ({"events"}, {"mean"}, {"events", "mean"})
    return has_arm_estimate and bool(fields & {"n", "exposure"})
