"""The contrasts of multi-arm studies: their reconciliation, and their baseline's variance."""

from collections.abc import Sequence
from math import sqrt
from statistics import fmean
from typing import NamedTuple

import numpy as np
lazy from scipy.optimize import lsq_linear

from mmtc_widgets.array_types import Floats
from mmtc_widgets.network.arm_merging import convert_to_contrasts
from mmtc_widgets.network.assembly import Entry
from mmtc_widgets.network.errors import Answer, Problem, quote_names
from mmtc_widgets.network.study import Result

# Least squares may move a contrast by this many of its standard errors. Separately adjusted
# estimates differ by less; a wrong sign or a wrong row usually differs by more.
_MAX_CONTRAST_SHIFT = 0.5
# Least squares may change a standard error by this share.
_MAX_SE_CHANGE = 0.25
# Smaller changes are rounding, and get no notice.
_NEGLIGIBLE_CONTRAST_SHIFT, _NEGLIGIBLE_SE_CHANGE = 0.02, 0.05
# A sign is wrong if reversing it leaves less than this share of the discrepancy.
_SIGN_ERROR_RESIDUAL_SHARE = 0.2
# An arm's variance is at least this share of the smallest contrast's variance.
_MIN_VARIANCE_SHARE = 0.01


class Comparison(NamedTuple):
    """One row of a pairwise table: `first` minus `second`."""

    row: int
    first: str
    second: str
    difference: float | None
    se: float | None


def combine_comparisons(
    outcome: str, comparisons: Sequence[Comparison]
) -> tuple[list[Result], bool]:
    """Convert one study's comparisons on one outcome to contrasts with a single baseline.

    Parameters
    ----------
    outcome : str
        The outcome's name.
    comparisons : sequence of Comparison
        Distinct pairs, each with a difference and a standard error.

    Returns
    -------
    results : list of Result
        The baseline first. Its `se` is None if every comparison is with the baseline.
    is_adjusted : bool
        Whether least squares changed a value by more than rounding.

    Raises
    ------
    ValueError
        If the comparisons are inconsistent or do not determine the arms.
    """
    arms = list(dict.fromkeys(name for c in comparisons for name in (c.second, c.first)))
    for baseline in arms:
        if all(baseline in (c.first, c.second) for c in comparisons):
            results = [_orient_comparison(c, baseline, outcome) for c in comparisons]
            return [Result(baseline, outcome), *results], False
    design = np.array(
        [[(a == c.first) - (a == c.second) for a in arms] for c in comparisons], float
    )
    if np.linalg.matrix_rank(design) < len(arms) - 1:
        raise ValueError(
            "Its rows share no treatment, so they are not one study. Give separate studies "
            "separate names."
        )
    if np.linalg.matrix_rank(np.abs(design)) < len(arms):
        raise ValueError(
            f"A study of {len(arms)} arms needs a row for every pair, or for each arm against one "
            "control, to tell how its contrasts are correlated. Add the missing pairs."
        )
    differences, errors = np.array([(c.difference, c.se) for c in comparisons], float).T
    means, are_means_adjusted = _fit_arm_means(design, differences, errors)
    variances, are_variances_adjusted = _fit_arm_variances(np.abs(design), errors)
    arm_results = [
        Result(arm, outcome, mean=float(mean), se=sqrt(float(variance)))
        for arm, mean, variance in zip(arms, means, variances, strict=True)
    ]
    return convert_to_contrasts(arm_results), are_means_adjusted or are_variances_adjusted


def fill_baseline_errors(
    entries: list[Entry], assume_equal_arms: bool
) -> tuple[list[Entry], list[str], list[Problem]]:
    """Derive the baseline arm's standard error in multi-arm studies that do not give it.

    An arm's variance is taken to be inversely proportional to its size.

    Parameters
    ----------
    entries : list of Entry
        The entries of any layout.
    assume_equal_arms : bool
        Whether to assume equal sizes in studies that give none.

    Returns
    -------
    entries : list of Entry
    notices : list of str
    problems : list of Problem
        One for each study whose sizes are unknown.
    """
    groups: dict[tuple[str, str], list[int]] = {}
    for i, entry in enumerate(entries):
        if entry.result.events is None and entry.result.mean is None:
            groups.setdefault((entry.study, entry.result.outcome), []).append(i)
    entries, problems = entries.copy(), []
    from_sizes: dict[str, None] = {}
    from_equal_arms: dict[str, None] = {}
    for (study, _), indices in groups.items():
        contrasts = [entries[i].result for i in indices if entries[i].result.difference is not None]
        baselines = [i for i in indices if entries[i].result.difference is None]
        if len(contrasts) < 2 or not baselines or any(entries[i].result.se for i in baselines):
            continue
        baseline = entries[baselines[0]]
        errors = [result.se for result in contrasts if result.se and result.se > 0]
        if baseline.result.se is not None or len(errors) < len(contrasts):
            continue
        sizes = [r.n for r in (baseline.result, *contrasts) if r.n and r.n > 0]
        if len(sizes) > len(contrasts):
            from_sizes[study] = None
        elif assume_equal_arms:
            from_equal_arms[study] = None
            sizes = [1.0] * (len(contrasts) + 1)
        else:
            problems.append(_build_unknown_sizes_problem(baseline))
            sizes = [1.0] * (len(contrasts) + 1)
        se = _estimate_baseline_error(errors, sizes)
        entries[baselines[0]] = baseline._replace(result=baseline.result._replace(se=se))
    notices = [
        f"Assumed: in {quote_names(studies)}, the variance of the shared control arm follows from "
        f"{basis}."
        for studies, basis in ((from_sizes, "the arm sizes"), (from_equal_arms, "equal arm sizes"))
        if studies
    ]
    return entries, notices, problems


def _build_unknown_sizes_problem(baseline: Entry) -> Problem:
    return Problem(
        f"Its contrasts share the arm “{baseline.result.treatment}”, so they are correlated. Give "
        "the arms' sizes, that arm's own standard error, or a row for every pair of arms. If the "
        "rows are separate studies, give them separate names.",
        f"{baseline.location} (study “{baseline.study}”)",
        "assume_equal_arms",
        baseline.study,
        (Answer("Assume arms of equal size", {"assume_equal_arms": True}),),
    )


def _estimate_baseline_error(errors: Sequence[float], sizes: Sequence[float]) -> float:
    """Average the baseline's share of each contrast's variance; `sizes` starts with its size."""
    baseline_size, *other_sizes = sizes
    shares = [
        se * se * size / (size + baseline_size)
        for se, size in zip(errors, other_sizes, strict=True)
    ]
    # The baseline's variance must stay below that of every contrast.
    estimate = sqrt(fmean(shares))
    return estimate if estimate < min(errors) else sqrt(min(shares))


def _orient_comparison(comparison: Comparison, baseline: str, outcome: str) -> Result:
    _, first, second, difference, se = comparison
    if second == baseline:
        return Result(first, outcome, se=se, difference=difference)
    return Result(second, outcome, se=se, difference=-(difference or 0.0))


def _get_rounding_error(values: Floats) -> float:
    """Return half a unit in the last decimal place that the values show."""
    digit_count = next((d for d in range(1, 9) if (values.round(d) == values).all()), 9)
    return 0.5 * 10.0**-digit_count


def _fit_arm_means(design: Floats, differences: Floats, errors: Floats) -> tuple[Floats, bool]:
    means = np.linalg.lstsq(design, differences)[0]
    residuals = np.abs(design @ means - differences)
    rounding = max(_get_rounding_error(differences), _NEGLIGIBLE_CONTRAST_SHIFT * errors.min())
    if residuals.max() <= rounding:
        return means, False
    # Column k holds the differences with the sign of contrast k reversed.
    reversed_signs = differences[:, None] - 2 * np.diag(differences)
    reversed_residuals = design @ np.linalg.lstsq(design, reversed_signs)[0] - reversed_signs
    best_residual = np.abs(reversed_residuals).max(axis=0).min()
    has_wrong_sign = best_residual < _SIGN_ERROR_RESIDUAL_SHARE * residuals.max()
    if has_wrong_sign or (residuals > _MAX_CONTRAST_SHIFT * errors).any():
        raise ValueError(
            "The contrasts do not add up: A minus B plus B minus C must equal A minus C. Check "
            "each sign, and that standardised differences share one pooled SD."
        )
    return means, True


def _fit_arm_variances(design: Floats, errors: Floats) -> tuple[Floats, bool]:
    # In units of the smallest variance, so that the solver's tolerances apply at any scale.
    unit = errors.min() ** 2
    targets = errors**2 / unit
    variances = np.linalg.lstsq(design, targets)[0]
    if variances.min() <= 1e-9 * variances.max():
        weighted_design, bounds = design / targets[:, None], (_MIN_VARIANCE_SHARE, np.inf)
        variances = lsq_linear(weighted_design, np.ones(len(errors)), bounds).x
    changes = np.abs(np.sqrt(design @ variances * unit) - errors)
    if changes.max() <= max(_get_rounding_error(errors), _NEGLIGIBLE_SE_CHANGE * errors.min()):
        return variances * unit, False
    if (changes > _MAX_SE_CHANGE * errors).any():
        raise ValueError(
            "The standard errors do not add up: each contrast's variance must be the sum of two "
            "arms' variances. Check them, or give the arms' own data."
        )
    return variances * unit, True
