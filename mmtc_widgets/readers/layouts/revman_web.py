"""RevMan Web's export of data rows: one row per study and analysis."""

from math import isclose, log

from mmtc_widgets.readers.assignment import LayoutMatch
from mmtc_widgets.readers.cells import format_cell, is_missing, parse_number_or_none
from mmtc_widgets.readers.headers import normalize_header
from mmtc_widgets.readers.layouts.revman import StudyRow, build_match
from mmtc_widgets.readers.roles import CONTROL_ARM, KEEP, STUDY, TREATMENT_ARM, Role
from mmtc_widgets.readers.table import Table

_REQUIRED_HEADERS = {"analysisname", "study", "experimentaln", "controln"}
_ARM_FIELDS = {"cases": "events", "n": "n", "mean": "mean", "sd": "sd"}
_GROUPS = {"experimental": TREATMENT_ARM, "control": CONTROL_ARM}
_ROLES = {"study": STUDY, "studyyear": KEEP} | {
    group + stem: Role(field, arm)
    for group, arm in _GROUPS.items()
    for stem, field in _ARM_FIELDS.items()
}
# The displayed effect may be rounded to two decimals.
_LOG_RATIO_TOLERANCE = 0.03


def match_table(table: Table) -> LayoutMatch | None:
    """Match an export by its analysis names and group sizes.

    Parameters
    ----------
    table : Table
        The table.
    """
    keys = [normalize_header(header) for header in table.headers]
    if not set(keys) >= _REQUIRED_HEADERS:
        return None
    rows = []
    for number, cells in table.rows:
        texts = {key: format_cell(cell) for key, cell in zip(keys, cells, strict=True)}
        # Unused columns are empty or 0, and an SD of 0 shows that the means are unused.
        has_means = bool(parse_number_or_none(texts.get("experimentalsd", "")))
        has_counts = not has_means and not is_missing(texts.get("experimentalcases", ""))
        has_counts &= parse_number_or_none(texts["experimentaln"]) != 0
        used_stems = ("mean", "sd", "n") if has_means else ("cases", "n") if has_counts else ()
        unused = {g + stem for g in _GROUPS for stem in _ARM_FIELDS if stem not in used_stems}
        row = StudyRow(
            number,
            ["" if key in unused else cell for key, cell in zip(keys, cells, strict=True)],
            texts.get("analysisgroup", ""),
            texts.get("analysisnumber", ""),
            texts["analysisname"],
            texts.get("subgroup", ""),
        )
        if not used_stems:
            effect = texts.get("givmean", "")
            measure = "ratio" if _is_log_ratio(effect, texts.get("mean", "")) else ""
            row = row._replace(effect=effect, se=texts.get("givse", ""), measure=measure)
        rows.append(row)
    return build_match(table, rows, _ROLES)


def _is_log_ratio(effect_text: str, displayed_text: str) -> bool:
    """Return whether the displayed effect is the exponential of the entered one."""
    effect, displayed = parse_number_or_none(effect_text), parse_number_or_none(displayed_text)
    if effect is None or displayed is None or displayed <= 0:
        return False
    return isclose(log(displayed), effect, abs_tol=_LOG_RATIO_TOLERANCE)
