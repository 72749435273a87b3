import io
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mmtc_widgets as mw
from mmtc_widgets.analysis.sensitivity.settings import get_sweep_ranges, replace_setting
from mmtc_widgets.model import resolve_model


def test_the_documented_columns(poison_fit):
    summary = ["mean", "sd", "lower", "median", "upper"]
    assert list(poison_fit.effects()) == [
        "outcome",
        "treatment",
        "comparator",
        "basis",
        *summary,
        "unbounded",
        "scale",
    ]
    assert list(poison_fit.parameters()) == [
        "parameter",
        "outcome",
        "treatment",
        *summary,
        "ess",
        "r_hat",
        "scale",
    ]


def test_a_seed_repeats_the_fit(poison_fit):
    repeated = mw.fit(poison_fit.network, "achana-2b", seed=1, ess=1000)
    pd.testing.assert_frame_equal(repeated.effects(), poison_fit.effects())


def test_what_is_not_estimable_has_no_numbers(poison_fit):
    table = poison_fit.effects(predictive=True)
    is_missing = table.basis == "none"
    assert is_missing.sum() == 6
    assert table[is_missing].select_dtypes(float).isna().all(axis=None)
    assert table[~is_missing].notna().all(axis=None)
    names = "Education + inspection, Education + home visit"
    assert f"{names} against Usual care on Safe storage of medicines" in table.notes[0]
    assert poison_fit.draws().shape[1] == 2 + 18


def test_an_effect_that_rests_on_a_zero_cell_is_flagged(build_fit):
    fit = build_fit(mw.datasets.poison(), -20, draws=100, model="liu-umtc")
    table = fit.effects()
    assert table[table.unbounded][["outcome", "treatment"]].to_numpy().tolist() == [
        ["other_products", "FE"]
    ]
    assert "Equipment against Usual care on Safe storage of other products" in table.notes[1]
    assert "unbounded below" in table.chart().to_svg()
    assert fit.league("other_products").loc["FE", "E"] == "unbounded"
    assert "Equipment on Safe storage of other products" in fit.ranks().notes[1]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda fit: mw.fit(fit.network, sead=1), TypeError, "sead"),
        (lambda fit: mw.fit(fit.network, "achana2b"), ValueError, "achana-2b"),
        (lambda fit: mw.fit(fit.network.to_frame()), TypeError, "read_network"),
        (lambda fit: fit.effects("e+FE"), ValueError, r"Did you mean “E\+FE”"),
        (lambda fit: fit.effects(scale="odds"), ValueError, "'log' or 'ratio'"),
        (lambda fit: fit.effects(level=95), ValueError, "between 0 and 1"),
        (lambda fit: fit.league(), ValueError, "Name one outcome"),
        (lambda fit: fit.risks(20), ValueError, "0.2 for 20%"),
        (lambda fit: fit.weighted_ranks({"medicine": 1}), ValueError, "Did you mean “medicines”"),
        (lambda fit: fit.weighted_ranks({"medicines": 0}), ValueError, "above zero"),
        (lambda fit: fit.weighted_ranks({"medicines": -1}), ValueError, "zero or more"),
        (lambda fit: fit.benefit_harm("medicines", "medicines"), ValueError, "two different"),
        (lambda fit: mw.compare([fit]), TypeError, "Name each fit"),
        (
            lambda fit: mw.sweep(fit.network, fit.model, "strength"),
            ValueError,
            "Choose from “within”",
        ),
        (lambda fit: mw.sweep(fit.network, fit.model, "within", [0, 2]), ValueError, "between"),
    ],
)
def test_invalid_arguments_raise(poison_fit, call, error, message):
    with pytest.raises(error, match=message):
        call(poison_fit)


def test_a_fit_that_has_not_converged_says_so(poison_fit, monkeypatch):
    diagnostics = replace(poison_fit.diagnostics, converged=False, message="The chains disagree.")
    monkeypatch.setattr(
        "mmtc_widgets.inference.sample_posterior",
        lambda *_, **__: replace(poison_fit.posterior, diagnostics=diagnostics),
    )
    with pytest.warns(RuntimeWarning, match="disagree"):
        fit = mw.fit(poison_fit.network)
    assert "NOT converged" in repr(fit)
    assert fit.ranks().notes[:2] == ("Not converged.", "The chains disagree.")


def test_arviz_agrees_on_the_diagnostics(poison_fit):
    import arviz

    data = poison_fit.to_arviz()
    ours = poison_fit.parameters().query("parameter == 'sigma'")
    assert list(ours.r_hat) == pytest.approx(
        arviz.rhat(data, var_names="sigma").sigma.values, abs=1e-3
    )
    assert list(ours.ess) == pytest.approx(
        arviz.ess(data, var_names="sigma").sigma.values, rel=0.05
    )
    d = data.posterior["d"].sel(outcome="medicines")
    assert float(d.sel(treatment="E").mean()) == pytest.approx(poison_fit.effects()["mean"][0])
    assert d.sel(treatment="E+HV").isnull().all()


def test_a_result_shows_offline_and_behaves_as_a_frame(poison_fit):
    page = poison_fit._repr_html_()
    assert "data:image/svg+xml" in page and "<table" in page
    assert "http" not in page and "<script" not in page
    table = poison_fit.effects()
    assert table.head().has_chart
    assert pickle.loads(pickle.dumps(table)).equals(table)


def test_densities_match_the_prior_and_the_draws(poison_fit):
    curve = poison_fit.prior_posterior("sigma").query("outcome == 'pcc_number'")
    step = np.diff(curve.value)[0]
    assert curve.prior[curve.value < 2].to_numpy() == pytest.approx(0.5, abs=0.08)  # U(0, 2)
    mean = poison_fit.posterior.draws("sigma")[:, 2].mean()
    assert (curve.posterior * step).sum() == pytest.approx(1, abs=0.01)
    assert (curve.value * curve.posterior * step).sum() == pytest.approx(mean, abs=0.02)


def test_a_sweep_matches_separate_fits(poison_fit):
    network, model = poison_fit.network, poison_fit.model
    table = mw.sweep(network, model, "within", [0.8, 0], ess=1000).dropna()
    assert list(table.value.unique()) == [0, 0.8] and table.converged.all()
    separate = mw.fit(network, model.replace(within=0.8), seed=5, ess=1000).effects().dropna()
    at = {value: rows["mean"].to_numpy() for value, rows in table.groupby("value")}
    assert (abs(at[0.8] - separate["mean"]) / separate.sd).max() < 0.2
    assert (abs(at[0] - separate["mean"]) / separate.sd).max() > 0.3


@pytest.mark.parametrize("outcomes", ["a", "ab", "abcde"])
@pytest.mark.parametrize("preset", mw.PRESETS)
def test_every_range_on_offer_is_valid(build_star, preset, outcomes):
    network, model = build_star(outcomes=outcomes, better="higher"), mw.Model.preset(preset)
    for setting, span in get_sweep_ranges(network, model).items():
        models = {
            resolve_model(replace_setting(model, setting, v, network.outcomes), network)
            for v in span.list_values()
        }
        assert len(models) == 7


def test_a_fit_repeats_what_was_set_aside_in_reading(poison_fit, monkeypatch):
    text = "study,treatment,events,n\n1,A,1,10\n1,B,2,10\n2,A,11,10\n2,B,2,10\n"
    with pytest.warns(UserWarning, match="Set aside: the study “2”"):
        network = mw.read_network(io.StringIO(text), drop_invalid_studies=True)
    monkeypatch.setattr(
        "mmtc_widgets.inference.sample_posterior", lambda *_, **__: poison_fit.posterior
    )
    with pytest.warns(UserWarning, match="Set aside: the study “2”"):
        mw.fit(network)
