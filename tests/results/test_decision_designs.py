"""Absolute risks and net benefit under regression, components and unrelated means."""

import numpy as np
import pandas as pd
import pytest
from scipy import special

import mmtc_widgets as mw
from mmtc_widgets.inference import Diagnostics, Posterior
from mmtc_widgets.model import resolve_model
from mmtc_widgets.model.design import build_design
from mmtc_widgets.model.evidence import get_model_evidence

DRAW_COUNT = 200
CONTROL_EVENTS, DOSES = np.array([20, 35, 50, 30]), np.array([1.0, 2.0, 3.0, 6.0])


def build_constant_fit(coefficients, treatments=("A",) * 4, times=None, **model_settings):
    """Build a fit of four trials against "P", in which every draw has the given coefficients."""
    rows = [
        {"study": f"S{index}", "treatment": arm, "outcome": "cure", "events": events, "n": 100}
        | ({"time": times} if times else {})
        for index, treatment in enumerate(treatments)
        for arm, events in (("P", CONTROL_EVENTS[index]), (treatment, 55))
    ]
    measure = "log_hazard" if times else "log_odds"
    network = mw.Network.from_frame(
        pd.DataFrame(rows), reference="P", better="higher", measure=measure
    )
    network = network.set_column("dose", dict(zip(network.studies, DOSES.tolist(), strict=True)))
    model = resolve_model(mw.Model(**model_settings), network)
    evidence = get_model_evidence(network, model)
    shape = 2, DRAW_COUNT // 2
    draws = np.broadcast_to(np.array(coefficients)[:, None], (*shape, len(coefficients), 1))
    chains = build_design(evidence, model).describe_coefficients(draws)
    chains["eta"] = np.broadcast_to(evidence.y, (*shape, len(evidence.y)))
    diagnostics = Diagnostics(DRAW_COUNT, DRAW_COUNT, 1.0, 0, 0.0, True, True, "Converged")
    return mw.Fit(Posterior(network, model, 0, evidence, chains, diagnostics))


def test_net_benefit_is_at_the_covariates_value():
    fit = build_constant_fit([0.5, 0.2], covariates="dose")
    slope = 0.2 / fit.posterior.design.columns[0].scale[0]
    risk = special.expit(special.logit(0.3) + 0.5 + slope * (5 - DOSES.mean()))
    options = {"baseline": 0.3, "covariates": {"dose": 5}}
    result = fit.compute_net_benefit({"cure": 100}, {"P": 0, "A": 4}, **options)
    assert result["mean"][1] == pytest.approx(100 * (risk - 0.3) - 4)
    assert fit.risks(**options)["mean"][1] == pytest.approx(risk)


@pytest.mark.parametrize("baseline", [None, "predictive", 0.6, (0.2, 0.4)])
def test_each_effect_is_at_its_own_draw_of_the_baseline_risk(baseline):
    draws = build_constant_fit([0.5, -0.4], covariates="baseline_risk").draw_risks(baseline)
    control, treated = special.logit(draws["cure: P"]), special.logit(draws["cure: A"])
    mean = special.logit(CONTROL_EVENTS / 100).mean()
    np.testing.assert_allclose(treated - control, 0.5 - 0.4 * (control - mean))


@pytest.mark.parametrize("baseline", [None, 0.6])
def test_a_baseline_hazard_is_a_covariate_per_unit_of_time(baseline):
    fit = build_constant_fit([0.5, -0.4], times=2.0, covariates="baseline_risk")
    draws = fit.draw_risks(baseline, time=5)
    control, treated = (np.log(-np.log1p(-draws[f"cure: {arm}"]) / 5) for arm in "PA")
    mean = np.log(-np.log1p(-CONTROL_EVENTS / 100) / 2).mean()
    np.testing.assert_allclose(treated - control, 0.5 - 0.4 * (control - mean))


def test_the_value_of_the_baseline_covariate_is_the_references_risk():
    fit = build_constant_fit([0.5, -0.4], covariates="baseline_risk")
    covariates = {"baseline_risk": float(special.logit(0.6))}
    assert list(fit.risks(covariates=covariates)["mean"]) == pytest.approx(
        list(fit.risks(0.6)["mean"])
    )
    with pytest.raises(ValueError, match="baseline of cure is set twice"):
        fit.risks(0.3, covariates=covariates)
    with pytest.raises(ValueError, match="must describe it, not A"):
        fit.risks(0.3, "A")


def test_the_notes_give_the_baseline_at_which_the_effects_are_taken():
    fit = build_constant_fit([0.5, -0.4], covariates="baseline_risk")
    for result in (
        fit.risks(0.9),
        fit.compute_net_benefit({"cure": 1}, {"P": 0, "A": 0}, baseline=0.9),
    ):
        notes = " ".join(result.notes)
        assert "baseline risk 90%" in notes and "extrapolation" in notes
        assert "the studies' mean" not in notes


def test_a_package_has_the_sum_of_its_components():
    fit = build_constant_fit([0.5, 0.2], ("A", "B", "A+B", "A"), effects="additive")
    result = fit.compute_net_benefit(
        {"cure": 1}, dict.fromkeys(fit.network.treatments, 0), baseline=0.5
    )
    assert list(result["mean"]) == pytest.approx(special.expit([0, 0.5, 0.2, 0.7]) - 0.5)


def test_without_an_inactive_component_each_is_added_to_the_reference():
    fit = build_constant_fit([0.5, 0.2, 0.1], ("P+A", "P+B", "P+A+B", "A"), effects="additive")
    rows = fit.compute_component_effects()
    expected = dict(zip(fit.posterior.design.components, [0.5, 0.2, 0.1], strict=True))
    assert dict(zip(rows.component, rows["median"], strict=True)) == pytest.approx(expected)
    assert "Each row is the effect of adding a component to P." in rows.notes


def test_the_notes_say_what_does_not_follow_a_covariates_value():
    treatments = ("A", "B", "A+B", "A")
    fit = build_constant_fit([0.5, 0.2, 0.1], treatments, effects="additive", covariates="dose")
    for each, is_changed in ((fit, False), (fit.with_covariates({"dose": 5}), True)):
        assert ("add up only" in " ".join(each.compute_component_effects().notes)) == is_changed
        assert ("same at every value of dose" in " ".join(each.risks().notes)) == is_changed


def test_the_notes_say_what_a_selection_model_does_not_adjust():
    fit = build_constant_fit([0.5], selection=4)
    for result in (fit.risks(), fit.compute_net_benefit({"cure": 1}, {"P": 0, "A": 0})):
        assert "reported arms, and is not adjusted" in " ".join(result.notes)
    assert "not adjusted" not in " ".join(fit.risks(0.3).notes)
    assert "shares of the reported results" in " ".join(fit.compute_contributions("A").notes)


def test_unrelated_means_have_no_risks_or_net_benefit():
    fit = build_constant_fit([0.5], effects="unrelated")
    with pytest.raises(ValueError, match="An absolute risk does not apply to unrelated"):
        fit.risks()
    with pytest.raises(ValueError, match="Net benefit does not apply to unrelated"):
        fit.compute_net_benefit({"cure": 1}, {"P": 0, "A": 0})
