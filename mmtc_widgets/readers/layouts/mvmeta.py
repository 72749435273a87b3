"""mvmeta's layout: an effect per outcome (y1, y2) with their covariance matrix (V11, V12, V22)."""

import re

from mmtc_widgets.readers.assignment import LayoutMatch
from mmtc_widgets.readers.roles import OUTCOME_PAIR_SEPARATOR, Role, RoleMap
from mmtc_widgets.readers.table import Table

_EFFECT_HEADER = re.compile(r"_?[yb]_?(\d)", re.IGNORECASE)
_MATRIX_HEADER = re.compile(r"_?(?:[vs]|var|cov)_?(\d)_?(\d)", re.IGNORECASE)


def match_table(table: Table) -> LayoutMatch | None:
    """Match a table that has numbered effects and a variance for each.

    Parameters
    ----------
    table : Table
        The table.
    """
    roles: RoleMap = {}
    for j, header in enumerate(table.headers):
        if match := _EFFECT_HEADER.fullmatch(header):
            roles[j] = Role("difference", None, f"outcome {match[1]}")
        elif match := _MATRIX_HEADER.fullmatch(header):
            outcomes = [f"outcome {number}" for number in sorted(set(match.groups()))]
            field = "variance" if len(outcomes) == 1 else "covariance"
            role = Role(field, None, OUTCOME_PAIR_SEPARATOR.join(outcomes))
            roles[j] = Role("ignore") if role in roles.values() else role
    effects = [role for role in roles.values() if role.field == "difference"]
    if len(effects) < 2 or any(r._replace(field="variance") not in roles.values() for r in effects):
        return None
    return LayoutMatch(table, roles)
