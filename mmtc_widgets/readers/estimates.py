"""Estimates and standard errors, from whichever columns give them."""

from math import isclose, isnan, log, sqrt

from mmtc_widgets.network.validation import UNREADABLE
from mmtc_widgets.readers.cells import is_missing, parse_number_or_none
from mmtc_widgets.readers.confidence_limits import classify_limits, compute_standard_error
from mmtc_widgets.readers.headers import find_confidence_level, is_confidence_level_header
from mmtc_widgets.readers.role_table import RoleTable
from mmtc_widgets.readers.roles import Arm, Role

type Numbers = list[float | None]

# Allows for a standard error and a variance that are each rounded to two significant digits.
_VARIANCE_TOLERANCE = 0.1
# A lower value, such as 0.05, is a significance level.
_MIN_CONFIDENCE_LEVEL = 0.5


def read_contrasts(table: RoleTable, arm: Arm, label: str | None) -> tuple[Numbers, Numbers]:
    """Read differences, or the logarithms of ratios, with their standard errors.

    Parameters
    ----------
    table : RoleTable
        The table and its roles.
    arm : int or str or None
        The arm of the columns.
    label : str or None
        The outcome of the columns.

    Returns
    -------
    differences, standard_errors : list of float or None
        One value per row, on the additive scale.
    """
    ratio_role = Role("ratio", arm, label)
    if ratio_role in table:
        differences = _read_logarithms(table, ratio_role)
        are_limits_ratios = True
    else:
        differences = table.get_numbers(Role("difference", arm, label))
        limits = (table.assignment.get_numbers(Role(f, arm, label)) for f in ("lower", "upper"))
        are_limits_ratios = classify_limits(differences, *limits) == "exponentiated"
    errors = _fill_missing_numbers(
        table.get_numbers(Role("se_difference", arm, label)),
        _read_se_or_variance(table, arm, label, differences),
    )
    role = ratio_role if ratio_role in table else Role("difference", arm, label)
    return differences, _fill_from_limits(table, role, differences, errors, are_limits_ratios)


def read_mean_errors(table: RoleTable, arm: Arm, label: str | None) -> Numbers:
    """Read the standard errors of means. Confidence limits apply to rows that have no SD.

    Parameters
    ----------
    table : RoleTable
        The table and its roles.
    arm : int or str or None
        The arm of the columns.
    label : str or None
        The outcome of the columns.
    """
    role = Role("mean", arm, label)
    means, sds = table.get_numbers(role), table.get_numbers(role._replace(field="sd"))
    errors = _read_se_or_variance(table, arm, label, means)
    means_without_sd = [mean if sd is None else None for mean, sd in zip(means, sds, strict=True)]
    return _fill_from_limits(table, role, means_without_sd, errors, are_limits_ratios=False)


def _fill_missing_numbers(preferred: Numbers, fallback: Numbers) -> Numbers:
    return [b if a is None else a for a, b in zip(preferred, fallback, strict=True)]


def _read_logarithms(table: RoleTable, role: Role) -> Numbers:
    logarithms: Numbers = []
    for row, value in enumerate(table.get_numbers(role)):
        if value is not None and value <= 0:
            header = table.get_header(role)
            table.add_problem(row, f"The ratio {value:g} in the column “{header}” must be above 0.")
            value = UNREADABLE
        logarithms.append(value if value is None or isnan(value) else log(value))
    return logarithms


def _read_se_or_variance(
    table: RoleTable, arm: Arm, label: str | None, estimates: Numbers
) -> Numbers:
    errors = table.get_numbers(Role("se", arm, label))
    variances = table.get_numbers(Role("variance", arm, label))
    roots = [sqrt(value) if value is not None and value > 0 else value for value in variances]
    if not all(
        isclose(se, root, rel_tol=_VARIANCE_TOLERANCE)
        for se, root in zip(errors, roots, strict=True)
        if se and root
    ):
        # The variance is then the baseline arm's, as in BUGSnet, repeated on its study's rows.
        roots = [r if e is None else None for r, e in zip(roots, estimates, strict=True)]
    return _fill_missing_numbers(errors, roots)


def _fill_from_limits(
    table: RoleTable, role: Role, estimates: Numbers, errors: Numbers, are_limits_ratios: bool
) -> Numbers:
    """Return `errors` with each gap filled from the row's confidence limits."""
    roles = [role._replace(field=field) for field in ("lower", "upper")]
    rows = [i for i, se in enumerate(errors) if se is None and estimates[i] is not None]
    if not rows or not all(limit_role in table for limit_role in roles):
        return errors
    lowers, uppers = (
        _read_logarithms(table, limit) if are_limits_ratios else table.get_numbers(limit)
        for limit in roles
    )
    headers = " and ".join(f"“{table.get_header(limit)}”" for limit in roles)
    levels = _read_confidence_levels(table, roles[0])
    percentages = " or ".join(f"{100 * level:g}%" for level in sorted({levels[i] for i in rows}))
    table.notices.append(
        f"Assumed: {headers} are {percentages} limits, which give standard errors."
    )
    errors = errors.copy()
    for row in rows:
        estimate, lower, upper = estimates[row], lowers[row], uppers[row]
        if estimate is None or lower is None or upper is None or estimate == lower == upper == 0:
            continue
        errors[row] = UNREADABLE
        if lower <= estimate <= upper and lower < upper:
            errors[row] = compute_standard_error(lower, upper, levels[row])
        elif not isnan(estimate + lower + upper):
            table.add_problem(row, f"The estimate must lie between {headers}. Check all three.")
    return errors


def _read_confidence_levels(table: RoleTable, limit_role: Role) -> list[float]:
    """Return each row's level, from a column such as "CI level" or else from a limit's header."""
    source = table.table
    levels = [find_confidence_level(table.get_header(limit_role))] * len(table)
    for j in table.assignment.find("keep"):
        if not is_confidence_level_header(source.headers[j]):
            continue
        for row, text in enumerate(source.get_texts(j)):
            if is_missing(text):
                continue
            number = parse_number_or_none(text.rstrip("% ")) or 0
            if _MIN_CONFIDENCE_LEVEL <= (level := number / 100 if number > 1 else number) < 1:
                levels[row] = level
            else:
                table.add_problem(
                    row,
                    f"“{text}” in the column “{source.headers[j]}” is not a confidence level. "
                    "Write a percentage, such as 95.",
                )
    return levels
