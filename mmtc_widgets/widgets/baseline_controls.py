"""The controls of the baseline risks, which absolute risks and net benefit share."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from mmtc_widgets.analysis.decision.risks import (
    MIN_BASELINE_DRAWS,
    Baseline,
    BaselineValue,
    CountOutcome,
    FollowUp,
    OutcomeRisks,
    draw_absolute_risks,
    get_count_outcomes,
)
from mmtc_widgets.analysis.summary import summarize_draws
from mmtc_widgets.network import Labels
from mmtc_widgets.widgets.ui import Ui
lazy from mmtc_widgets.inference.posterior import Posterior

_BASELINE_FORMS = {"number": "A number", "interval": "An interval", "draws": "Draws"}
_PERCENT_LIMITS, _PERCENT_STEP = (0.1, 99.9), 0.1
# The controls' starting values where no arm of the comparator gives any.
_DEFAULT_BASELINE = {"lower": 0.4, "median": 0.5, "upper": 0.6}
# A comma separates values only before a space, so that a decimal comma is refused, not split.
_DRAW_SEPARATOR = re.compile(r",?\s+|;\s*")


class BaselineChoice(NamedTuple):
    """The arguments of `Fit.risks` that the controls select."""

    baseline: Baseline
    time: FollowUp


def select_baselines(ui: Ui, posterior: Posterior, comparator: str) -> BaselineChoice:
    """Draw the controls of each outcome's baseline, and return what they select.

    Parameters
    ----------
    ui : Ui
        Receives the controls.
    posterior : Posterior
        The fit, whose modelled baselines are the controls' starting values.
    comparator : str
        The treatment that a given baseline describes.
    """
    is_given = ui.toggle(
        "own",
        "Choose the baseline",
        help="Set the comparator's risk yourself. Otherwise it is estimated from the trials.",
    )
    labels = posterior.network.labels
    modelled = {each.outcome: each for each in draw_absolute_risks(posterior, {}, comparator)}
    if not is_given:
        is_predictive = ui.toggle(
            "predictive",
            "New population",
            help="Allow for how much the baseline varies between studies, as well as for the "
            "uncertainty in its mean.",
        )
        baseline: Baseline = "predictive" if is_predictive else None
        return BaselineChoice(baseline, _select_times(ui, modelled, labels) or None)
    form = ui.select(
        "form",
        "Given as",
        _BASELINE_FORMS,
        help="A number is taken as known. A 95% interval or draws carry its uncertainty.",
    )
    index = posterior.evidence.treatments.index(comparator)
    baselines = {
        outcome.name: _select_baseline(
            ui, outcome, comparator, labels, form, _summarize_baseline(modelled.get(outcome), index)
        )
        for outcome in get_count_outcomes(posterior.evidence)
    }
    return BaselineChoice(baselines, None)


def _select_times(
    ui: Ui, modelled: Mapping[CountOutcome, OutcomeRisks], labels: Labels
) -> dict[str, float]:
    """Draw a control for the follow-up time of each outcome whose baseline has one."""
    return {
        outcome.name: ui.number(
            f"time:{outcome.name}",
            f"{labels.format_outcome(outcome.name)} by time",
            risks.time,
            help="The follow-up time, in the data's unit. The hazard is taken as constant.",
        )
        for outcome, risks in modelled.items()
        if risks.time > 0
    }


def _summarize_baseline(risks: OutcomeRisks | None, comparator: int) -> Mapping[str, float]:
    """Return the comparator's modelled risk and limits, as the controls' starting values."""
    if risks is None or comparator not in risks.treatments[~risks.is_unbounded]:
        return _DEFAULT_BASELINE
    summary = summarize_draws(risks.draws[:, risks.treatments == comparator])
    return {name: float(summary[name][0]) for name in _DEFAULT_BASELINE}


def _select_baseline(
    ui: Ui,
    outcome: CountOutcome,
    comparator: str,
    labels: Labels,
    form: str,
    initial: Mapping[str, float],
) -> BaselineValue:
    """Draw the controls of one outcome's baseline, and return it as `Fit.risks` takes it."""
    suffix = f"{comparator}:{outcome.name}"
    title, control = labels.format_outcome(outcome.name), labels.format_treatment(comparator)
    if form == "draws":
        text = ui.entry(
            f"draws:{suffix}",
            title,
            help=f"Paste at least {MIN_BASELINE_DRAWS} draws of the {outcome.quantity} on "
            f"{control}, such as 0.21 0.19 0.24. If empty, it is estimated from the trials.",
            lines=2,
        )
        return _parse_draws(text, title) or "mean"
    factor, unit = (1, "rate") if outcome.is_rate else (100, "%")
    help = (
        f"Events per unit of exposure on {control}."
        if outcome.is_rate
        else f"The percentage who have this outcome on {control}."
    )

    def enter_number(key: str, label: str, value: float) -> float:
        entered = ui.number(f"{key}:{suffix}", label, float(f"{factor * value:.3g}"), help=help)
        if not 0 < entered < (float("inf") if outcome.is_rate else factor):
            limits = "above 0" if outcome.is_rate else "between 0 and 100"
            errors.append(f"{label} must be {limits}, not {entered:g}.")
        return round(entered / factor, 12)

    errors: list[str] = []
    baseline: BaselineValue
    if form == "interval":
        baseline = (
            enter_number("lower", f"{title}, from ({unit})", initial["lower"]),
            enter_number("upper", f"{title}, to ({unit})", initial["upper"]),
        )
    elif outcome.is_rate:
        baseline = enter_number("rate", f"{title} ({unit})", initial["median"])
    else:
        percent = ui.slider(
            f"baseline:{suffix}",
            f"{title} ({unit})",
            *_PERCENT_LIMITS,
            round(factor * initial["median"], 1),
            step=_PERCENT_STEP,
            help=help,
        )
        baseline = round(percent / factor, 6)
    if errors:  # raised only now, so that the control to correct stays on screen
        raise ValueError(" ".join(errors))
    return baseline


def _parse_draws(text: str, outcome: str) -> list[float]:
    draws = []
    for token in filter(None, _DRAW_SEPARATOR.split(text)):
        try:
            draws.append(float(token))
        except ValueError:
            raise ValueError(
                f"The draws of {outcome} must be numbers such as 0.21, separated by spaces or "
                f"lines, not “{token:.30}”."
            ) from None
    if 0 < len(draws) < MIN_BASELINE_DRAWS:
        raise ValueError(
            f"Give at least {MIN_BASELINE_DRAWS} draws of {outcome}, not {len(draws)}."
        )
    return draws
