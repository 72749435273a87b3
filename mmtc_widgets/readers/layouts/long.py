"""One row per arm, as in MetaInsight, gemtc, multinma and BUGSnet."""

from mmtc_widgets.network.assembly import Entry
from mmtc_widgets.readers.headers import normalize_header
from mmtc_widgets.readers.layouts.arm_results import list_outcome_labels, read_arm_entries
from mmtc_widgets.readers.role_table import RoleTable
from mmtc_widgets.readers.roles import ESTIMATE_FIELDS

# Programs use these headers both for arms' means and for contrasts with a baseline arm.
_MEAN_OR_CONTRAST_HEADERS = ("y", "yi", "estimate")


def read_entries(table: RoleTable) -> list[Entry]:
    """Read one entry per row and outcome.

    Parameters
    ----------
    table : RoleTable
        The table and its roles.
    """
    columns = [read_arm_entries(table, None, label) for label in list_outcome_labels(table, [None])]
    correlations = {
        role.outcome: table.get_numbers(role)
        for role in table.roles
        if role.field == "correlation" and role.outcome
    }
    entries = []
    for row, row_entries in enumerate(zip(*columns, strict=True)):
        known = [(o, v) for o, values in correlations.items() if (v := values[row]) is not None]
        entries += [
            entry._replace(correlations=tuple((entry.result.outcome, *pair) for pair in known))
            if known
            else entry
            for entry in row_entries
        ]
    return _resolve_means_or_contrasts(table, entries)


def _resolve_means_or_contrasts(table: RoleTable, entries: list[Entry]) -> list[Entry]:
    """Read a column such as "y" as contrasts if every study leaves an arm empty, else as means."""
    index, *others = table.assignment.find(*ESTIMATE_FIELDS)
    field, header = table.roles[index].field, table.table.headers[index]
    if others or field not in ("mean", "difference"):
        return entries
    if normalize_header(header) not in _MEAN_OR_CONTRAST_HEADERS:
        return entries
    has_gap = dict.fromkeys(((entry.study, entry.result.outcome) for entry in entries), False)
    for entry in entries:
        has_gap[entry.study, entry.result.outcome] |= entry.result.is_baseline
    found = "difference" if all(has_gap.values()) else field if any(has_gap.values()) else "mean"
    if found == field:
        return entries
    meaning = "means" if found == "mean" else "differences from the arm that is left empty"
    table.notices.append(f"Assumed: “{header}” holds {meaning}.")
    return [
        entry._replace(
            result=entry.result._replace(mean=entry.result.difference, difference=entry.result.mean)
        )
        for entry in entries
    ]
