"""Columns of effects: whether they hold ratios, and what they were computed from."""

from math import log

import numpy as np

from mmtc_widgets.array_types import Floats
from mmtc_widgets.network.measures import Measure
from mmtc_widgets.readers.assignment import RoleAssignment
from mmtc_widgets.readers.cells import is_missing
from mmtc_widgets.readers.confidence_limits import classify_limits
from mmtc_widgets.readers.headers import (
    find_measure,
    is_measure_name,
    is_ratio_name,
    normalize_header,
)
from mmtc_widgets.readers.roles import (
    CONTRAST_FIELDS,
    IGNORE,
    PRECISION_FIELDS,
    TREATMENT,
    Arm,
    Role,
)

_MEASURE = Role("measure")
# Headers that say nothing about the scale of their effects.
_VAGUE_HEADERS = ("effect", "effectsize", "es", "estimate", "effectestimate")
# Two columns agree if they differ by no more than rounding to two decimals, or by the small-sample
# corrections that programs apply, in most rows.
_ABSOLUTE_TOLERANCE, _RELATIVE_TOLERANCE, _MIN_AGREEING_SHARE = 0.02, 0.05, 0.8


def assign_measure_column(assignment: RoleAssignment) -> None:
    """Assign the role `measure` to a column whose cells all name measures, such as "HR".

    Parameters
    ----------
    assignment : RoleAssignment
        Updated in place.
    """
    if _MEASURE in assignment.roles or not assignment.find("mean", *CONTRAST_FIELDS):
        return
    for j in assignment.unassigned_indices:
        names = {text for text in assignment.table.get_texts(j) if not is_missing(text)}
        if names and all(map(is_measure_name, names)):
            assignment.roles[j] = _MEASURE
            return


def resolve_ratios(assignment: RoleAssignment) -> None:
    """Find ratios under a header for differences, and choose between a ratio and its logarithm.

    Parameters
    ----------
    assignment : RoleAssignment
        Updated in place.
    """
    roles = assignment.roles
    for j in assignment.find("difference"):
        ratio_role = roles[j]._replace(field="ratio")
        if ratio_role in roles:
            _choose_ratio_or_difference(assignment, roles.index(ratio_role), j)
        elif j not in assignment.explicit_indices:
            _check_difference_scale(assignment, j)
    for j in assignment.find("ratio"):
        _check_ratio_precision(assignment, j)


def choose_contrasts_or_arm_data(assignment: RoleAssignment) -> None:
    """Choose what to read where a row has both an effect and its two arms' own results.

    Parameters
    ----------
    assignment : RoleAssignment
        Updated in place.
    """
    roles, arms = assignment.roles, assignment.list_arms("events", "mean")
    for index in assignment.find(*CONTRAST_FIELDS):
        outcome = roles[index].outcome
        if roles[index].arm is not None or len(arms) != 2:
            continue
        arm_indices = _find_columns(assignment, ("events", "mean", "sd"), arms, outcome)
        effect_fields = (*CONTRAST_FIELDS, *PRECISION_FIELDS)
        effect_indices = _find_columns(assignment, effect_fields, [None], outcome)
        effects = _get_effects(assignment, index)
        has_arm_data = np.zeros(len(effects), bool)
        for field in ("events", "mean"):
            has_arm_data |= ~np.isnan(_get_array(assignment, Role(field, arms[0], outcome)))
        if not (has_arm_data & ~np.isnan(effects)).any():
            continue
        if index in assignment.explicit_indices:
            if assignment.explicit_indices.isdisjoint(arm_indices):
                assignment.set_aside(arm_indices, "since the effects are given")
            continue
        measure = _identify_measure(assignment, effects, arms, outcome)
        header = assignment.quote_headers([index])
        # netmeta's users analyse TE. Elsewhere the arms' means hold more information.
        is_netmeta = normalize_header(assignment.stems[index]) == "te"
        is_from_means = measure in ("mean_difference", "standardised")
        if measure and (measure == "log_ratio" or is_from_means):
            assignment.measures[outcome] = measure
        if measure == "log_ratio" or (is_from_means and is_netmeta):
            kind = {"log_ratio": "log risk ratios", "standardised": "standardised differences"}
            assignment.set_aside(
                arm_indices, f"since {header} holds their {kind.get(measure or '', 'differences')}"
            )
        elif measure or not assignment.explicit_indices.isdisjoint(arm_indices):
            if (has_arm_data | np.isnan(effects)).all():
                assignment.set_aside(effect_indices, "since the arms' own results are read")
        else:
            assignment.ask(
                f"{header} does not follow from {assignment.quote_headers(arm_indices)}. Which "
                "should be analysed?",
                {
                    f"Use {header}": dict.fromkeys(arm_indices, IGNORE),
                    "Use the arms' results": dict.fromkeys(effect_indices, IGNORE),
                },
            )


def _find_columns(
    assignment: RoleAssignment, fields: tuple[str, ...], arms: list[Arm], outcome: str | None
) -> list[int]:
    roles = assignment.roles
    return [
        j for j in assignment.find(*fields) if roles[j].arm in arms and roles[j].outcome == outcome
    ]


def _get_array(assignment: RoleAssignment, role: Role) -> Floats:
    return np.array(assignment.get_numbers(role), float)


def _get_effects(assignment: RoleAssignment, index: int) -> Floats:
    """Return a column of contrasts on the additive scale, with NaN where there is none."""
    values = assignment.table.get_numbers(index)
    if assignment.roles[index].field == "ratio":
        values = [log(value) if value and value > 0 else None for value in values]
    return np.array(values, float)


def _compute_disagreement(given: Floats, computed: Floats) -> float:
    """Return the mean absolute difference of two columns, or infinity if they do not agree."""
    both = np.isfinite(given) & np.isfinite(computed)
    errors = np.abs(given[both] - computed[both])
    tolerances = _ABSOLUTE_TOLERANCE + _RELATIVE_TOLERANCE * np.abs(computed[both])
    is_agreeing = errors <= tolerances
    if not both.any() or is_agreeing.mean() < _MIN_AGREEING_SHARE:
        return np.inf
    return float(errors.mean())


def _identify_measure(
    assignment: RoleAssignment, effects: Floats, arms: list[Arm], outcome: str | None
) -> Measure | None:
    """Return the measure whose value, computed from the two arms, equals the given effects."""

    def get_arms(field: str) -> Floats:
        roles = [Role(field, arm, outcome) for arm in arms]
        roles = [r if r in assignment.roles else r._replace(outcome=None) for r in roles]
        return np.array([_get_array(assignment, role) for role in roles])

    events, sizes, means, sds = map(get_arms, ("events", "n", "mean", "sd"))
    with np.errstate(all="ignore"):
        sizes = np.where(np.isnan(sizes), events + get_arms("non_events"), sizes)
        pooled_sd = np.sqrt(((sizes - 1) * sds**2).sum(0) / (sizes.sum(0) - 2))
        hedges_factor = 1 - 3 / (4 * sizes.sum(0) - 9)
        exposures = np.where(np.isnan(get_arms("exposure")), get_arms("time"), get_arms("exposure"))
        arm_values: dict[Measure, Floats] = {
            "log_odds": np.log(events / (sizes - events)),
            "log_ratio": np.log(events / sizes),
            "log_rate": np.log(events / exposures),
            "mean_difference": means,
            "standardised": means / pooled_sd * hedges_factor,
        }
        errors = {
            measure: _compute_disagreement(effects, values[0] - values[1])
            for measure, values in arm_values.items()
        }
    best = min(errors, key=lambda measure: errors[measure])
    return best if np.isfinite(errors[best]) else None


def _choose_ratio_or_difference(assignment: RoleAssignment, ratio: int, difference: int) -> None:
    explicit = assignment.explicit_indices & {ratio, difference}
    with np.errstate(all="ignore"):
        log_ratios, differences = (
            _get_effects(assignment, ratio),
            _get_effects(assignment, difference),
        )
        is_logarithm = np.isfinite(_compute_disagreement(differences, log_ratios))
    if is_logarithm:
        measure = find_measure(assignment.stems[ratio]) or "log_ratio"
        assignment.measures[assignment.roles[difference].outcome] = measure
    is_difference_complete = not (np.isnan(differences) & ~np.isnan(log_ratios)).any()
    if explicit == {ratio} or (is_logarithm and not explicit and not is_difference_complete):
        assignment.set_aside([difference], f"since {assignment.quote_headers([ratio])} is read")
    elif explicit == {difference} or (is_logarithm and not explicit):
        assignment.set_aside([ratio], f"since {assignment.quote_headers([difference])} is read")
    else:
        ratio_header, difference_header = (
            assignment.quote_headers([j]) for j in (ratio, difference)
        )
        assignment.ask(
            f"{difference_header} is not the logarithm of {ratio_header}. Which holds the effects?",
            {
                f"Use {assignment.quote_headers([used])}": {
                    used: assignment.roles[used],
                    unused: IGNORE,
                }
                for used, unused in ((ratio, difference), (difference, ratio))
            },
        )


def _check_difference_scale(assignment: RoleAssignment, index: int) -> None:
    table, roles = assignment.table, assignment.roles
    role, values = roles[index], table.get_numbers(index)
    limits = [assignment.get_numbers(role._replace(field=field)) for field in ("lower", "upper")]
    scale = classify_limits(values, *limits)
    if scale == "exponentiated" and not find_measure(assignment.stems[index]):
        assignment.measures[role.outcome] = "log_ratio"
    given = [value for value in values if value is not None]
    if not given or min(given) <= 0 or scale == "exponentiated":
        return
    is_named_ratio = _MEASURE in roles and any(
        map(is_ratio_name, set(table.get_texts(roles.index(_MEASURE))))
    )
    is_vague = normalize_header(assignment.stems[index]) in _VAGUE_HEADERS
    header = assignment.quote_headers([index])
    if scale == "ratio" and is_named_ratio:
        roles[index] = role._replace(field="ratio")
        assignment.notices.append(
            f"Assumed: {header} holds ratios, as its limits and measure show."
        )
        return
    if scale == "ratio":
        reason = "its confidence limits are symmetric on the log scale"
    elif scale is None and is_vague and is_named_ratio:
        reason = f"{assignment.quote_headers([roles.index(_MEASURE)])} names a ratio"
    elif (
        scale is None and is_vague and _MEASURE not in roles and not _holds_means(assignment, index)
    ):
        reason = "all its values are positive"
    else:
        return
    assignment.ask(
        f"{header} may hold ratios rather than differences: {reason}. Which are they?",
        {
            "Ratios, such as hazard ratios": {index: role._replace(field="ratio")},
            "Differences or log ratios": {index: role},
        },
    )


def _holds_means(assignment: RoleAssignment, index: int) -> bool:
    """Return whether a table with one row per arm has a value in every row of a column."""
    return TREATMENT in assignment.roles and None not in assignment.table.get_numbers(index)


def _check_ratio_precision(assignment: RoleAssignment, index: int) -> None:
    """Ask about a ratio's standard error unless its header says that it is the logarithm's."""
    roles = assignment.roles
    role = roles[index]
    has_limits = all(role._replace(field=field) in roles for field in ("lower", "upper"))
    doubtful = [
        j
        for j in assignment.find_inferred("se", "variance", "se_difference")
        if roles[j][1:] == role[1:]
        if not any(word in normalize_header(assignment.stems[j]) for word in ("log", "ln", "te"))
    ]
    if doubtful and has_limits:
        assignment.set_aside(doubtful, "since the confidence limits give the standard errors")
    elif doubtful:
        assignment.ask(
            f"{assignment.quote_headers([index])} holds ratios, which are analysed as logarithms. "
            f"Is {assignment.quote_headers(doubtful)} on the log scale? If not, add columns of "
            "lower and upper confidence limits.",
            {"It is on the log scale": {j: roles[j] for j in doubtful}},
        )
