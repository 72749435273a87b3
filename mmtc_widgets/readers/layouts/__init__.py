"""Table layouts.

A program's layout (`match_table`) says what its headers mean. Every table is then read as one of
three shapes (`read_entries`): one row per arm, per study or per comparison.
"""

from collections.abc import Mapping

from mmtc_widgets.network.assembly import Entry
from mmtc_widgets.readers.assignment import LayoutMatch
from mmtc_widgets.readers.layouts import (
    long,
    mvmeta,
    netmeta,
    pairwise,
    revman5,
    revman_web,
    stata_wide,
    two_groups,
    wide,
)
from mmtc_widgets.readers.role_table import RoleTable
from mmtc_widgets.readers.roles import TREATMENT, Role
from mmtc_widgets.readers.table import Table

# The first layout that matches applies.
PROGRAM_LAYOUTS = (
    revman5.match_table,
    revman_web.match_table,
    netmeta.match_table,
    mvmeta.match_table,
)


def match_layout(table: Table, explicit_roles: Mapping[str, Role]) -> LayoutMatch:
    """Recognise the layout of a particular program, if the table has one.

    Parameters
    ----------
    table : Table
        The table.
    explicit_roles : mapping of str to Role
        The roles from the `columns` option, by header.
    """
    for match_table in PROGRAM_LAYOUTS:
        if match := match_table(table):
            return match
    # Suffixes name treatments only if no column does.
    has_treatments = any(role.field == "treatment" for role in explicit_roles.values())
    by_suffix = None if has_treatments else stata_wide.match_table(table)
    # Beside a third suffix, "T" and "C" are two treatments among others.
    if by_suffix and len({arm for _, arm in by_suffix.arm_headers.values()}) > 2:
        return by_suffix
    return two_groups.match_table(table) or by_suffix or LayoutMatch(table)


def read_entries(table: RoleTable) -> list[Entry]:
    """Convert a table's rows to one entry per arm and outcome.

    Parameters
    ----------
    table : RoleTable
        Receives the problems, the notices and the parse log.
    """
    if table.assignment.estimate_arms:
        table.parse_log.append("The layout is one row per study, with its arms side by side.")
        return wide.read_entries(table)
    if TREATMENT in table:
        table.parse_log.append("The layout is one row per arm.")
        return long.read_entries(table)
    table.parse_log.append("The layout is one row per comparison of two treatments.")
    return pairwise.read_entries(table, range(len(table)))
