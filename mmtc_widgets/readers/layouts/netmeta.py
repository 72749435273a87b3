"""The output of netmeta's `pairwise()`: its own columns, then those of the original data."""

from mmtc_widgets.network.errors import quote_names
from mmtc_widgets.readers.assignment import LayoutMatch
from mmtc_widgets.readers.headers import match_header, split_arm_number
from mmtc_widgets.readers.roles import IGNORE, RESULT_FIELDS, STUDY, Role, RoleMap
from mmtc_widgets.readers.table import Table

_REQUIRED_HEADERS = {"studlab", "treat1", "treat2", "TE", "seTE"}
_ARM_FIELDS = {"event": "events", "n": "n", "mean": "mean", "sd": "sd", "time": "exposure"}
_TREATMENT_STEMS = ("treat", "treat.long")


def match_table(table: Table) -> LayoutMatch | None:
    """Match a table that has studlab, treat1, treat2, TE and seTE.

    Parameters
    ----------
    table : Table
        The table.
    """
    if not set(table.headers) >= _REQUIRED_HEADERS:
        return None
    roles: RoleMap = {table.headers.index("studlab"): STUDY}
    for j, header in enumerate(table.headers):
        stem, arm = split_arm_number(header.removesuffix(".orig"))
        role = match_header(header)
        is_own_arm = arm in (1, 2) and not header.endswith(".orig")
        if header in _REQUIRED_HEADERS or (is_own_arm and stem in _TREATMENT_STEMS):
            continue
        if is_own_arm and stem in _ARM_FIELDS and not table.is_empty(j):
            roles[j] = Role(_ARM_FIELDS[stem], arm)
        elif (
            header.endswith(".orig")
            or (role and role.field == "treatment")
            or (arm is not None and (stem == "incr" or (role and role.field in RESULT_FIELDS)))
        ):
            roles[j] = IGNORE
    if ignored := [table.headers[j] for j, role in roles.items() if role == IGNORE]:
        table.notices.append(f"Set aside: {quote_names(ignored)}, which netmeta appends.")
    return LayoutMatch(table, roles)
