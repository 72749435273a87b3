"""One row per study with its arms side by side, as in MetaInsight, netmeta and WinBUGS."""

from mmtc_widgets.network.assembly import Entry
from mmtc_widgets.network.errors import quote_names
from mmtc_widgets.readers.cells import is_missing
from mmtc_widgets.readers.layouts import pairwise
from mmtc_widgets.readers.layouts.arm_results import list_outcome_labels, read_arm_entries
from mmtc_widgets.readers.role_table import RoleTable
from mmtc_widgets.readers.roles import CONTRAST_FIELDS, ESTIMATE_FIELDS, Arm, Role

# One arm of one row: an entry for each outcome.
type ArmEntries = tuple[Entry, ...]

_ARM_COUNT = Role("arms")


def read_entries(table: RoleTable) -> list[Entry]:
    """Read one entry per row, arm and outcome.

    A row that has an effect in place of its arms' results is read as a comparison.

    Parameters
    ----------
    table : RoleTable
        The table and its roles.
    """
    arms = table.assignment.list_arms("treatment", *ESTIMATE_FIELDS)
    labels = list_outcome_labels(table, arms)
    columns = [
        list(zip(*(read_arm_entries(table, arm, label) for label in labels), strict=True))
        for arm in arms
    ]
    _describe_arms(table, arms)
    has_effects = len(arms) == 2 and any(
        role.field in CONTRAST_FIELDS and role.arm is None for role in table.roles
    )
    stated_counts, outcomes = table.get_numbers(_ARM_COUNT), table.get_outcomes(None)
    entries: list[Entry] = []
    comparison_rows = []
    earlier_rows: dict[tuple[str, str], list[list[ArmEntries]]] = {}
    for row, all_arms in enumerate(zip(*columns, strict=True)):
        if has_effects and not any(map(_has_estimate, all_arms)):
            comparison_rows.append(row)
            continue
        present = [
            a
            for arm, a in zip(arms, all_arms, strict=True)
            if _is_present(table, arm, a, len(arms))
        ]
        if (count := stated_counts[row]) is not None and count != len(present):
            table.add_problem(
                row,
                f"It has {len(present)} arms, but “{table.get_header(_ARM_COUNT)}” says {count:g}. "
                "Correct one of the two.",
            )
        if not present:
            table.add_problem(row, "It has no treatment and no result. Fill it in, or delete it.")
            continue
        earlier = earlier_rows.setdefault((table.studies[row], outcomes[row]), [])
        for arm_entries in _remove_repeated_arms(table, row, present, earlier):
            entries += arm_entries
        earlier.append(present)
    return entries + (pairwise.read_entries(table, comparison_rows) if comparison_rows else [])


def _describe_arms(table: RoleTable, arms: list[Arm]) -> None:
    if unnamed := [arm for arm in arms if Role("treatment", arm) not in table]:
        names = quote_names(table.get_treatments(arm)[0] for arm in unnamed)
        table.notices.append(
            f"Assumed: arms with no treatment column are called {names} in every study."
        )
    for role in table.roles:
        if role.field in CONTRAST_FIELDS and role.arm is not None:
            table.parse_log.append("Each contrast is its arm against the arm that has none.")
            break


def _has_estimate(arm_entries: ArmEntries) -> bool:
    return not all(entry.result.is_baseline for entry in arm_entries)


def _is_present(table: RoleTable, arm: Arm, arm_entries: ArmEntries, arm_count: int) -> bool:
    """Return whether a row's study has this arm."""
    if _has_estimate(arm_entries):
        return True
    if Role("treatment", arm) in table:
        return not is_missing(arm_entries[0].result.treatment)
    return arm_count == 2 or any(entry.result.n for entry in arm_entries)


def _remove_repeated_arms(
    table: RoleTable, row: int, arms: list[ArmEntries], earlier_rows: list[list[ArmEntries]]
) -> list[ArmEntries]:
    """Drop the arms that earlier rows give: a multi-arm study may be listed pair by pair."""
    if not earlier_rows:
        return arms

    def get_results(arm_entries: ArmEntries) -> tuple[object, ...]:
        return tuple(entry.result for entry in arm_entries)

    treatments = {arm[0].result.treatment for arm in arms}
    earlier_arms = [arm for earlier in earlier_rows for arm in earlier]
    location = earlier_arms[0][0].location
    if treatments.isdisjoint(arm[0].result.treatment for arm in earlier_arms):
        table.add_problem(
            row,
            f"The study “{table.studies[row]}” is also in {location}, with other treatments. "
            "Give two studies two names, or put one study's arms in one row.",
        )
    for earlier in earlier_rows:
        if set(map(get_results, earlier)) == set(map(get_results, arms)):
            message = f"This repeats {earlier[0][0].location}. Delete one, or rename the study."
            table.add_problem(row, message)
            break
    earlier_results = set(map(get_results, earlier_arms))
    return [arm for arm in arms if get_results(arm) not in earlier_results]
