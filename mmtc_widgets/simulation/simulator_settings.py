"""Parsing and validation of a `Simulator`'s settings."""

from collections.abc import Sequence
from numbers import Integral
from string.templatelib import Template
from typing import Any

import numpy as np

from mmtc_widgets.array_types import Floats
from mmtc_widgets.model.copulas import COPULAS
from mmtc_widgets.model.errors import SimulationError
from mmtc_widgets.network import MEASURES, format_unknown_name
from mmtc_widgets.network.messages import Wording

COUNT_MEASURES = tuple(name for name, info in MEASURES.items() if info.count_margin)
_DEFAULT_SHAPE = (2, 3)  # outcomes, treatments
_MIN_EIGENVALUE = 1e-9


def normalize_settings(settings: dict[str, Any]) -> dict[str, Any]:
    """Validate a simulator's settings, and convert them to hashable values with defaults filled.

    Parameters
    ----------
    settings : dict
        The arguments of `Simulator`, by name.
    """
    risks = settings["risks"]
    risks = None if risks is None else np.atleast_2d(_parse_numbers("risks", risks))
    shape = _DEFAULT_SHAPE if risks is None else risks.shape
    outcomes = _parse_names("outcomes", "Outcome", settings["outcomes"], shape[0], 1)
    treatments = _parse_names("treatments", "Treatment", settings["treatments"], shape[1], 2)
    outcome_count = len(outcomes)
    measures = _parse_choices("measure", settings["measure"], COUNT_MEASURES, outcome_count)
    designs, studies = _parse_designs(settings["designs"], treatments), settings["studies"]
    min_studies = len(designs) if designs else len(treatments) - 1
    _require_setting(
        isinstance(studies, Integral) and int(studies) >= min_studies,
        t"`studies` must be a whole number, and at least {min_studies} to link the treatments, "
        t"not {studies!r}.",
    )
    size = _parse_numbers("size", settings["size"], (2,))
    _require_setting(
        1 <= size[0] <= size[1] and not (size % 1).any(),
        t"`size` must be a whole number of participants per arm, or the smallest and the largest, "
        t"not {settings['size']!r}.",
    )
    time = _parse_numbers("time", settings["time"], (2,))
    _require_setting(
        0 < time[0] <= time[1],
        t"`time` must be a positive follow-up, or the shortest and the longest, "
        t"not {settings['time']!r}.",
    )
    multi_arm = float(_parse_numbers("multi_arm", settings["multi_arm"], ()))
    _require_setting(
        0 <= multi_arm <= 1, t"`multi_arm` must be a share, 0 to 1, not {multi_arm:g}."
    )
    _require_setting(
        len(treatments) > 2 or not multi_arm, t"`multi_arm` needs three or more treatments."
    )
    sd = _parse_numbers("sd", settings["sd"], (outcome_count,))
    baseline_sd = float(_parse_numbers("baseline_sd", settings["baseline_sd"], ()))
    subject = Wording("`sd` and `baseline_sd`", "“Heterogeneity”")
    _require_setting(min(*sd, baseline_sd) >= 0, t"{subject} cannot be negative.")
    flip = (settings["flip"],) if isinstance(settings["flip"], str) else tuple(settings["flip"])
    _require_setting(
        set(flip) <= set(outcomes), t"`flip` must name some of {', '.join(outcomes)}, not {flip!r}."
    )
    return {
        "studies": int(studies),
        "treatments": treatments,
        "outcomes": outcomes,
        "risks": _convert_to_tuples(_parse_risks(risks, measures, len(treatments))),
        "size": tuple(map(int, size)),
        "multi_arm": multi_arm,
        "designs": designs,
        "sd": tuple(sd.tolist()),
        "between": _convert_to_tuples(
            _parse_correlation_matrix(settings["between"], outcome_count)
        ),
        "baseline_sd": baseline_sd,
        "within": _parse_kendall_tau(settings["within"], settings["copula"], outcome_count),
        "flip": flip,
        "better": _parse_choices("better", settings["better"], ("higher", "lower"), outcome_count),
        "measure": measures,
        "time": tuple(time.tolist()),
    }


def _require_setting(condition: object, message: str | Template) -> None:
    if not condition:
        raise SimulationError(message)


def _convert_to_tuples(matrix: Floats) -> tuple[tuple[float, ...], ...]:
    return tuple(map(tuple, matrix.tolist()))


def _parse_numbers(setting: str, value: Any, shape: tuple[int, ...] | None = None) -> Floats:
    """Return finite numbers, broadcast to `shape` if that is given."""
    try:
        numbers = np.array(value, dtype=float)
        numbers = numbers if shape is None else np.broadcast_to(numbers, shape)
    except TypeError, ValueError:
        numbers = np.array(np.nan)
    expected = "rows of numbers" if shape is None else "one number"
    expected += f" or {' × '.join(map(str, shape))} of them" if shape else ""
    _require_setting(
        np.isfinite(numbers).all(), t"{setting:setting} takes {expected}, not {value!r}."
    )
    return numbers


def _parse_names(
    setting: str, prefix: str, value: Any, default_count: int, min_count: int
) -> tuple[str, ...]:
    names = value
    if value is None or isinstance(value, Integral):
        names = [f"{prefix} {i + 1}" for i in range(default_count if value is None else value)]
    _require_setting(
        isinstance(names, list | tuple) and min_count <= len(names) == len(set(map(str, names))),
        t"{setting:setting} takes a whole number from {min_count}, or as many different names, "
        t"not {value!r}.",
    )
    return tuple(map(str, names))


def _parse_choices(
    setting: str, value: Any, choices: Sequence[str], outcome_count: int
) -> tuple[Any, ...]:
    """Return one of `choices` for each outcome."""
    values = tuple(value) if isinstance(value, list | tuple) else (value,) * outcome_count
    _require_setting(
        len(values) == outcome_count and all(each in choices for each in values),
        t"{setting:setting} takes {' or '.join(map(repr, choices))}, or one of those for each of "
        t"the {outcome_count} outcome(s), not {value!r}.",
    )
    return values


def _parse_risks(risks: Floats | None, measures: tuple[Any, ...], treatment_count: int) -> Floats:
    shape = len(measures), treatment_count
    if risks is None:
        # Evenly spaced from 0.3 to 0.6, rotated so that each outcome has another highest treatment.
        ranks = (np.arange(treatment_count) + np.arange(len(measures))[:, None]) % treatment_count
        return np.asarray(0.3 + 0.3 * ranks / (treatment_count - 1))
    _require_setting(
        risks.shape == shape,
        t"`risks` needs {shape[0]} row(s), one per outcome, of {treatment_count} risks.",
    )
    for measure, row in zip(measures, risks, strict=True):
        is_proportion = "n" in MEASURES[measure].fields
        _require_setting(
            row.min() > 0 and (row.max() < 1 or not is_proportion),
            t"Under measure={measure!r}, `risks` must "
            t"{'lie between 0 and 1' if is_proportion else 'be positive'}, not {row.tolist()}.",
        )
    return risks


def _parse_correlation_matrix(between: Any, size: int) -> Floats:
    matrix = _parse_numbers("between", between, (size, size))
    if np.ndim(between) == 0:
        matrix = np.where(np.eye(size), 1.0, matrix)
    _require_setting(
        np.allclose(matrix, matrix.T)
        and np.allclose(matrix.diagonal(), 1)
        and np.linalg.eigvalsh(matrix)[0] > _MIN_EIGENVALUE,
        t"`between` must give a valid correlation matrix. One correlation for {size} outcomes "
        t"must lie between {-1 / max(size - 1, 1):.2f} and 1.",
    )
    return matrix


def _parse_kendall_tau(within: Any, copula: str, outcome_count: int) -> float:
    if copula not in COPULAS:
        raise SimulationError(format_unknown_name("copula", copula, COPULAS))
    tau = float(_parse_numbers("within", within, ()))
    if copula == "independence":
        return 0.0
    family = COPULAS[copula]
    low, high = family.limits(outcome_count)
    if copula == "gaussian":  # equal correlations are positive definite only above this bound
        low = -1 / max(outcome_count - 1, 1)
    low, high = family.kendall([low, high])
    _require_setting(
        low < tau < high or tau == 0,
        f"With {outcome_count} outcome(s), the {copula.capitalize()} copula's Kendall's tau must "
        f"lie between {low:.2f} and {high:.2f}, not {tau:g}. For negative dependence, flip an "
        "outcome.",
    )
    return tau


def _parse_designs(
    designs: Sequence[Sequence[str]] | None, treatments: tuple[str, ...]
) -> tuple[tuple[str, ...], ...] | None:
    if not designs:
        return None
    for design in designs:
        _require_setting(
            2 <= len(design) == len(set(design) & set(treatments)),
            t"The design {design!r} must name two or more of {', '.join(treatments)}.",
        )
    unused = set(treatments).difference(*designs)
    _require_setting(not unused, f"No design includes {', '.join(sorted(unused))}.")
    return tuple(map(tuple, designs))
