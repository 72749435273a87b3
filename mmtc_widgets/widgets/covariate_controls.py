"""The covariates' values at which every panel shows a meta-regression's effects."""

import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

lazy from scipy import special

from mmtc_widgets.session import Session, SessionSnapshot
from mmtc_widgets.widgets.ui import Ui
lazy from mmtc_widgets.analysis.regression.line import get_covariate_range, get_current_value
lazy from mmtc_widgets.inference import Posterior
lazy from mmtc_widgets.network.covariate import Covariate
lazy from mmtc_widgets.tables.covariate_notes import get_changed_covariates, get_covariate_label

# A view setting is "covariate:<name>", with ":<outcome>" appended for a baseline.
_KEY_PREFIX = "covariate:"
_MIN_STEP_COUNT = 50  # a slider's step is the largest power of ten that gives this many
_ROW_HEIGHT, _CONTROL_WIDTH, _BUTTON_WIDTH = 32, 290, 90  # pixels
_HELP = "Effects, ranks and risks are shown for studies with this value. The fit stays the same."

# The latest view of each posterior, so that panels share its cached tables.
_VIEWS: WeakKeyDictionary[Posterior, tuple[dict[str, Any], Posterior]] = WeakKeyDictionary()


class CovariateSelection(NamedTuple):
    """A snapshot at the selected values, and the pixels that their controls take."""

    snapshot: SessionSnapshot
    height: int


def apply_covariate_values(live: SessionSnapshot) -> SessionSnapshot:
    """Return the snapshot with its fit at the controls' values, which are the means by default.

    The pins and the previous fit take the same values, so that they can be compared with it.

    Parameters
    ----------
    live : SessionSnapshot
        The state and its fits.
    """
    posterior = live.latest_posterior
    if posterior is None or not posterior.model.covariates:
        return live
    posterior = _get_view(posterior, _read_values(posterior, live.state.view))
    values, previous = posterior.covariate_values, live.previous_posterior
    pins = tuple(
        replace(pin, progress=replace(pin.progress, posterior=_get_view(pin.posterior, values)))
        if pin.posterior
        else pin
        for pin in live.pinned_fits
    )
    return replace(
        live,
        latest_posterior=posterior,
        previous_posterior=previous and _get_view(previous, values),
        pinned_fits=pins,
    )


def select_covariate_values(ui: Ui, session: Session, live: SessionSnapshot) -> CovariateSelection:
    """Draw a control for each covariate's value, which all panels share.

    Parameters
    ----------
    ui : Ui
        Receives the controls. Without covariates there are none.
    session : Session
        Stores the values.
    live : SessionSnapshot
        The state and its fits.
    """
    if not live.posterior.model.covariates:
        return CovariateSelection(live, 0)
    live = apply_covariate_values(live)
    posterior, control_count = live.posterior, 0

    def reset_values() -> None:
        for key in [key for key in session.state.view if key.startswith(_KEY_PREFIX)]:
            session.set_view(key, None)

    with ui.box("row", "covariate-values"):
        for covariate in posterior.design.covariates:
            if covariate.levels:
                _render_levels(ui, session, covariate)
                control_count += 1
                continue
            outcomes = (
                range(len(posterior.evidence.outcomes)) if covariate.is_baseline_risk else [0]
            )
            for outcome in outcomes:
                control_count += _render_slider(ui, session, posterior, covariate, outcome)
        ui.button(
            "covariate-means",
            "At the mean",
            reset_values,
            help="Return each covariate to its mean over the studies.",
            disabled=not get_changed_covariates(posterior),
        )
    column_count = max((ui.width - _BUTTON_WIDTH) // _CONTROL_WIDTH, 1)
    row_count = math.ceil(control_count / column_count)
    return CovariateSelection(live, _ROW_HEIGHT * row_count)


def _get_key(covariate: Covariate, outcome: str = "") -> str:
    return _KEY_PREFIX + covariate.name + f":{outcome}" * covariate.is_baseline_risk


def _read_values(posterior: Posterior, view: Mapping[str, Any]) -> dict[str, Any]:
    values: dict[str, Any] = {}
    for covariate in posterior.design.covariates:
        if covariate.is_baseline_risk:
            stored = {
                name: view.get(_get_key(covariate, name)) for name in posterior.network.outcomes
            }
            if given := {name: value for name, value in stored.items() if value is not None}:
                values[covariate.name] = given
        elif (value := view.get(_get_key(covariate))) is not None:
            values[covariate.name] = value
    return values


def _get_view(posterior: Posterior, values: Mapping[str, Any]) -> Posterior:
    """Return the posterior at those of `values` that it accepts. Results name the values in use."""
    values = {name: values[name] for name in posterior.model.covariates or () if name in values}
    if (cached := _VIEWS.get(posterior)) and cached[0] == values:
        return cached[1]
    view = posterior
    for name, value in values.items():
        if value != view.covariate_values[name]:
            with suppress(ValueError):  # such as a level whose studies have been switched off
                view = view.at_covariates({name: value})
    if view is not posterior:
        _VIEWS[posterior] = values, view
    return view


def _render_levels(ui: Ui, session: Session, covariate: Covariate) -> None:
    key, stored = _get_key(covariate), session.state.view.get(_get_key(covariate))
    options: dict[str | None, str] = {None: "The studies' mix"}
    options |= {level: level for level in covariate.levels}
    set_level = partial(session.set_view, key)
    ui.select(key, f"At {covariate.name}", options, stored, help=_HELP, on_change=set_level)


def _render_slider(
    ui: Ui, session: Session, posterior: Posterior, covariate: Covariate, outcome: int
) -> bool:
    """Draw the slider of one numeric covariate, and return whether any study gives it a range."""
    covered = get_covariate_range(covariate, outcome if covariate.is_baseline_risk else None)
    if covered is None:
        return False
    evidence = posterior.evidence
    name, measure = evidence.outcomes[outcome], evidence.measures[outcome]
    key, label = _get_key(covariate, name), f"At {get_covariate_label(covariate.name, measure)}"
    is_risk = covariate.is_baseline_risk and measure == "log_odds"
    outcome_label = posterior.network.labels.format_outcome(name)
    label += f" of {outcome_label}" * (covariate.is_baseline_risk and len(evidence.outcomes) > 1)
    label += " (%)" * is_risk
    low, high, value = (
        100 * float(special.expit(each)) if is_risk else each
        for each in (*covered.extend(), get_current_value(posterior, covariate, outcome))
    )
    digits = -math.floor(math.log10((high - low) / _MIN_STEP_COUNT))
    step = 10.0**-digits

    def set_value(number: float) -> None:
        if not math.isfinite(number) or (is_risk and not 0 < number < 100):
            rule = "lie between 0 and 100" if is_risk else "be a number"
            raise ValueError(f"“{label}” must {rule}, not {number:g}.")
        stored = float(special.logit(number / 100)) if is_risk else number
        session.set_view(key, stored, gesture=key)

    ui.slider(
        key,
        label,
        round(math.ceil(low / step) * step, digits),
        round(math.floor(high / step) * step, digits),
        round(value, digits + (2 if session.state.view.get(key) is not None else 0)),
        step=step,
        help=_HELP,
        on_change=set_value,
    )
    return True
