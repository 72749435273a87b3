"""One arm's results in every row, as the long and the wide layouts both hold them."""

from mmtc_widgets.network.assembly import Entry
from mmtc_widgets.network.study import Result
from mmtc_widgets.network.validation import UNREADABLE
from mmtc_widgets.readers.cells import is_missing_marker, is_unmeasured_marker
from mmtc_widgets.readers.estimates import Numbers, read_contrasts, read_mean_errors
from mmtc_widgets.readers.role_table import RoleTable
from mmtc_widgets.readers.roles import ESTIMATE_FIELDS, Arm, Role


def list_outcome_labels(table: RoleTable, arms: list[Arm]) -> list[str | None]:
    """List the outcomes that the roles of some arms' estimates name; None stands for no name.

    Parameters
    ----------
    table : RoleTable
        The table and its roles.
    arms : list
        The arms to consider.
    """
    roles = (r for r in table.roles if r.field in ESTIMATE_FIELDS and r.arm in arms)
    return list(dict.fromkeys(role.outcome for role in roles))


def read_denominators(table: RoleTable, field: str, arm: Arm, label: str | None) -> Numbers:
    """Read n, exposure or time from an outcome's own column, or else from a shared one.

    Parameters
    ----------
    table : RoleTable
        The table and its roles.
    field : {"n", "exposure", "time"}
        The field to read.
    arm : int or str or None
        The arm of the columns.
    label : str or None
        The outcome of the columns.
    """
    roles = [Role(field, arm, label), Role(field, arm)]
    if field == "time":  # A study's arms usually share their follow-up.
        roles += [Role(field, None, label), Role(field)]
    return table.get_numbers(next((role for role in roles if role in table), roles[0]))


def read_imagined_flags(table: RoleTable) -> list[bool]:
    """Read whether each row belongs to an imagined trial.

    Parameters
    ----------
    table : RoleTable
        The table and its roles.
    """
    return [text.casefold() in ("true", "yes", "1") for text in table.get_texts(Role("imagined"))]


def find_unmeasured_rows(table: RoleTable, arm: Arm, label: str | None) -> set[int]:
    """Find the rows in which an estimate's cell says that the outcome was never measured.

    Parameters
    ----------
    table : RoleTable
        The table and its roles.
    arm : int or str or None
        The arm of the columns.
    label : str or None
        The outcome of the columns.
    """
    roles = [role for field in ESTIMATE_FIELDS if (role := Role(field, arm, label)) in table]
    return {
        row
        for role in roles
        for row in range(len(table))
        if is_unmeasured_marker(table.get_cell(role, row))
    }


def read_arm_entries(table: RoleTable, arm: Arm, label: str | None) -> list[Entry]:
    """Read one entry per row, for one arm and one outcome's columns.

    Parameters
    ----------
    table : RoleTable
        The table and its roles.
    arm : int or str or None
        None for a table with one row per arm.
    label : str or None
        The outcome of the columns.
    """
    counts, non_events, means, sds = (
        table.get_numbers(Role(field, arm, label))
        for field in ("events", "non_events", "mean", "sd")
    )
    sizes, exposures, times = (
        read_denominators(table, field, arm, label) for field in ("n", "exposure", "time")
    )
    differences, contrast_errors = read_contrasts(table, arm, label)
    mean_errors = read_mean_errors(table, arm, label) if Role("mean", arm, label) in table else None
    treatments, outcomes = table.get_treatments(arm), table.get_outcomes(label)
    is_unreported, is_imagined = (
        _find_unreported_rows(table, arm, label),
        read_imagined_flags(table),
    )
    if any(
        d is not None and (e, m) != (None, None)
        for d, e, m in zip(differences, counts, means, strict=True)
    ):
        table.notices.append("Set aside: the effects in rows that also have the arm's own results.")
    entries, unmeasured_rows = [], find_unmeasured_rows(table, arm, label)
    for row, (events, mean, n) in enumerate(zip(counts, means, sizes, strict=True)):
        key = treatments[row], outcomes[row]
        # Differences and standard errors beside an arm's own data were derived from those data.
        if events is not None:
            if n is None and (others := non_events[row]) is not None:
                n = UNREADABLE if UNREADABLE in (events, others) else events + others
            result = Result(*key, events, n, mean, exposure=exposures[row], time=times[row])
        elif mean is not None and mean_errors:
            result = Result(*key, n=n, mean=mean, sd=sds[row], se=mean_errors[row])
        elif differences[row] != 0 or contrast_errors[row]:
            result = Result(
                *key, n=n, sd=sds[row], se=contrast_errors[row], difference=differences[row]
            )
        else:
            result = Result(*key, n=n)
        entries.append(
            Entry(
                table.locations[row],
                table.studies[row],
                result,
                is_unreported[row],
                imagined=is_imagined[row],
                is_unmeasured=row in unmeasured_rows,
                n=n,
                exposure=exposures[row],
            )
        )
    return entries


def _find_unreported_rows(table: RoleTable, arm: Arm, label: str | None) -> list[bool]:
    """Find the rows in which a missing estimate is deliberate, not an omission."""
    has_shared_size = label is not None and Role("n", arm, label) not in table
    if has_shared_size or table.table.is_frame:
        return [True] * len(table)
    is_unreported = [False] * len(table)
    for role in (Role(field, arm, label) for field in ESTIMATE_FIELDS):
        for row, number in enumerate(table.get_numbers(role) if role in table else ()):
            if number is None:
                is_unreported[row] |= is_missing_marker(table.get_cell(role, row))
    return is_unreported
