"""The results of regression, components and unrelated means, against a simulated truth."""

import json

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import stats

import mmtc_widgets as mw
from mmtc_widgets.analysis.model_fit.study_likelihood import compute_integrated_log_likelihood
from tests.chart_support import list_svg_texts
from tests.designs.truth import BASELINE_SLOPE, DOSE_SLOPE, STUDY_SD, compute_true_effect

# Posterior SDs by which an estimate may miss the truth: with some 100 estimates in this file, a
# correct one is this far away less than once in 100 simulations.
MAX_Z = 4


def assert_covers_truth(rows, truth):
    assert len(rows) and (abs(rows["mean"] - list(truth)) < MAX_Z * rows["sd"]).all()
    assert (rows["sd"] < 0.15).all()


@pytest.mark.parametrize("dose", [0, 15])
def test_effects_and_league_are_at_the_chosen_value(get_fit, dose):
    fit, values = get_fit("regression"), {"dose": dose}
    rows = fit.effects(covariates=values)
    assert_covers_truth(
        rows, map(compute_true_effect, rows.treatment, rows.outcome, [dose] * 6, strict=True)
    )
    pairs = fit.pairwise("cure", covariates=values).query("comparator == 'P'")
    assert list(pairs["mean"]) == approx(list(rows.query("outcome == 'cure'")["mean"]))
    assert f"Effects are at dose {dose}." in rows.notes


def test_the_default_value_is_the_mean_of_the_studies(get_fit):
    fit = get_fit("regression")
    mean = fit.network.study_frame()["dose"].mean()
    assert list(fit.effects()["mean"]) == approx(
        list(fit.effects(covariates={"dose": mean})["mean"])
    )
    assert "(the studies' mean)" in " ".join(fit.effects().notes)


def test_the_best_treatment_changes_with_the_covariate(get_fit):
    def get_best(dose):
        ranks = get_fit("regression").ranks("cure", covariates={"dose": dose})
        return ranks.set_index("treatment")["p_best"].idxmax()

    assert [get_best(1), get_best(15)] == ["P", "A"]


def test_extrapolation_is_marked_in_tables_files_and_charts(get_fit):
    fit = get_fit("regression")
    highest = fit.network.study_frame()["dose"].max()
    assert not fit.effects(covariates={"dose": highest}).provenance
    result = fit.effects(covariates={"dose": highest + 0.1})
    assert result.provenance == {mw.Provenance.EXTRAPOLATED}
    assert f"to {highest:g}." in " ".join(result.notes)
    assert "Extrapolation" in result.to_csv() and "Extrapolation" in json.dumps(
        result.chart().to_dict()
    )


@pytest.mark.parametrize(
    ("values", "message"),
    [({"age": 1}, "age"), ({"dose": "high"}, "finite number"), (5, "dict of values")],
)
def test_bad_covariate_values_are_named(get_fit, values, message):
    with pytest.raises(ValueError, match=message):
        get_fit("regression").effects(covariates=values)


def test_the_bubble_plot_holds_the_studies_and_the_line(get_fit):
    fit = get_fit("regression")
    rows = fit.compute_regression("A", "cure", covariates={"dose": 12})
    studies, line, current = (rows[rows.kind == kind] for kind in ("study", "line", "current"))
    arms = fit.network.to_frame().query("outcome == 'cure'").set_index(["treatment", "study"])
    log_odds = np.log(arms.events / (arms.n - arms.events))
    observed = (log_odds["A"] - log_odds["P"]).dropna()
    assert dict(zip(studies.study, studies["median"], strict=True)) == approx(observed.to_dict())
    assert list(studies.value) == list(arms.dose["A"][studies.study])
    doses = fit.network.study_frame()["dose"]
    assert list(line.extrapolated) == list(~line.value.between(doses.min(), doses.max()))
    assert line.extrapolated.any()
    assert np.polyfit(line.value, line["median"], 1)[0] == approx(DOSE_SLOPE, abs=0.02)
    expected = fit.effects(outcome="cure", covariates={"dose": 12}).query("treatment == 'A'")
    limits = ["lower", "median", "upper"]
    assert current[limits].to_numpy() == approx(expected[limits].to_numpy())
    chart, moved = rows.chart(), fit.compute_regression("A", "cure").chart()
    assert len(chart.data["bubbles"]) == len(observed)
    assert len({row["part"] for row in chart.data["line"] if row["extrapolated"]}) == 2
    assert chart.spec == moved.spec and chart.data["points"] != moved.data["points"]
    [slope] = (note for note in rows.notes if note.startswith("Slope"))
    assert " ".join(chart.spec["title"]["subtitle"]) == slope and slope not in chart.notes
    assert "flat by assumption" in " ".join(fit.compute_regression("A", "cure", "B").notes)


def test_a_categorical_covariate_has_an_interval_for_each_level(get_fit):
    fit = get_fit("regression", covariates=("dose", "setting"))
    with pytest.raises(ValueError, match="Name one covariate: dose, setting"):
        fit.compute_regression("A", "cure")
    values = {"setting": "home", "dose": 3}
    rows = fit.compute_regression("A", "cure", covariate="setting", covariates=values)
    assert list(rows.query("kind == 'line'").value) == ["clinic", "home"]
    expected = fit.effects(outcome="cure", covariates=values)["median"][0]
    assert list(rows.query("kind == 'current'")["median"]) == approx([expected])
    assert {"clinic", "home"} <= set(list_svg_texts(rows.chart().to_svg()))
    assert "Effects are at dose 3; setting home." in rows.notes


def test_baseline_risk_is_stated_and_plotted_as_a_risk(get_fit):
    rows = get_fit("baseline_risk").compute_regression("A", "cure", covariates={"baseline_risk": 0})
    assert "baseline risk 50% on cure" in " ".join(rows.notes)
    studies = rows[rows.kind == "study"]
    assert np.polyfit(studies.value, studies["median"], 1)[0] == approx(BASELINE_SLOPE, abs=0.15)
    assert "50%" in set(list_svg_texts(rows.chart().to_svg()))


def test_a_true_covariate_explains_the_heterogeneity(get_fit):
    fit, unadjusted = get_fit("regression"), get_fit("regression", covariates=None)
    rows = fit.compute_explained_heterogeneity(unadjusted=unadjusted)
    before, after = (
        each.parameters().query("parameter == 'sigma'")["median"].to_numpy()
        for each in (unadjusted, fit)
    )
    assert list(rows.explained) == approx(1 - after**2 / before**2)
    assert (rows.explained > 0.9).all() and (rows.upper > STUDY_SD).all()
    with pytest.raises(
        ValueError, match="`unadjusted` must be a fit of this model with covariates"
    ):
        fit.compute_explained_heterogeneity(unadjusted=fit)
    with pytest.raises(ValueError, match="same network"):
        fit.compute_explained_heterogeneity(unadjusted=get_fit("additive"))


def test_components_and_packages_recover_the_truth(get_fit):
    fit = get_fit("additive")
    rows = fit.compute_component_effects()
    assert_covers_truth(rows, map(compute_true_effect, rows.component, rows.outcome, strict=True))
    package = fit.compute_package_effects("B + A", "A")
    assert list(package["mean"]) == approx(list(rows.query("component == 'B'")["mean"]))
    assert list(package.studies) == [5, 4]
    with pytest.raises(ValueError, match="component"):
        fit.compute_package_effects("A+Z")
    with pytest.raises(ValueError, match="A package is a name"):
        fit.compute_package_effects("+")


def test_components_connect_a_network_and_give_untried_packages(get_fit):
    additive = get_fit("additive")
    network = additive.network
    for name, arms in {"Apart": ("A+C", "B+C+D"), "Alone": ("E+A", "E+B")}.items():
        results = {arm: {"cure": (900, 2000), "harm": (900, 2000)} for arm in arms}
        network = network.add_study(name, results)
    fit = mw.fit(network, additive.model, progress=False)
    rows = fit.compute_package_effects(["A+D", "C", "E"]).query("outcome == 'cure'")
    assert list(rows.estimable) == [True, False, False] and rows["median"][1:].isna().all()
    # A+C equals B+C+D, so D is A less B.
    assert_covers_truth(rows[:1].assign(sd=rows.sd[0] / 2), [2 * 0.4 + 0.7])
    assert "rests on additivity: A+D." in " ".join(rows.notes)


def test_additivity_is_accepted_if_true_and_rejected_if_false(get_fit):
    fit, ordinary = get_fit("additive"), get_fit("additive", effects="symmetric")
    tests = fit.check_additivity(ordinary=ordinary)
    assert list(tests.df) == [2, 1, 1] and (tests.p > 0.01).all()
    d = ordinary.draws()
    interaction = d["cure: A+B v P"] - d["cure: A v P"] - d["cure: B v P"]
    assert tests.statistic[1] == approx(interaction.mean() ** 2 / interaction.var())
    # With these two names exchanged, the effect of "A+B" is far from that of A plus that of "B".
    swapped = fit.network.to_frame().replace({"treatment": {"B": "A+B", "A+B": "B"}})
    wrong = mw.fit(mw.Network.from_frame(swapped, reference="P"), fit.model, progress=False)
    tests = wrong.check_additivity()
    assert (tests.p < 1e-6).all() and "differ from the sums" in " ".join(tests.notes)


def test_unrelated_means_give_each_comparison_its_own_effect(get_fit):
    fit = get_fit("regression", covariates=None, effects="unrelated")
    pairs = fit.pairwise("cure").set_index(["treatment", "comparator"])["mean"]
    coefficients = fit.parameters().query("parameter == 'comparison' and outcome == 'cure'")
    assert pairs["B", "A"] == approx(coefficients.set_index("treatment")["mean"]["B v A"])
    assert abs(pairs["B", "A"] - (pairs["B", "P"] - pairs["A", "P"])) > 0.3
    assert fit.effects("A", outcome="cure").set_index("treatment")["mean"]["B"] == approx(
        pairs["B", "A"]
    )
    assert fit.league("cure").loc["A+B", "A"] == "not estimable"


def test_the_deviance_plot_finds_an_inconsistent_comparison(get_fit):
    changes = {"covariates": None, "heterogeneity": "none"}
    consistent = get_fit("regression", **changes)
    unrelated = get_fit("regression", **changes, effects="unrelated")
    rows = consistent.compare_deviance(other=unrelated)
    assert rows.equals(unrelated.compare_deviance(other=consistent))
    assert rows.consistency.sum() == approx(consistent.dic()["residual_deviance"])
    assert rows.unrelated.sum() == approx(unrelated.dic()["residual_deviance"])
    assert rows.difference.sum() > 20 and len(rows.chart().data["points"]) == len(rows)


@pytest.mark.parametrize("design", ["regression", "baseline_risk", "additive", "unrelated"])
def test_each_study_is_predicted_with_its_own_design(get_fit, design):
    scores = get_fit(design).leave_one_out(refit=False)
    assert scores.p.notna().all() and scores.p.min() > 0.001
    assert stats.kstest(scores.p, "uniform").pvalue > 0.01


def test_the_integrated_likelihood_of_baseline_risk_is_that_of_its_definition(get_fit):
    """The reference arm is flat, so the density is that of y_A − (1 + slope) y_P."""
    fit = get_fit("baseline_risk")
    posterior, arms = fit.posterior, fit.network.to_frame().query("study == 'Study 15'")
    assert list(arms.treatment) == ["P", "A"]
    y = np.log(arms.events / (arms.n - arms.events)).to_numpy()
    variance = (1 / arms.events + 1 / (arms.n - arms.events)).to_numpy()
    at_zero, at_one = (fit.draws(covariates={"baseline_risk": x})["cure: A v P"] for x in (0, 1))
    factor = 1 + at_one - at_zero
    sd = np.sqrt(variance[1] + factor**2 * variance[0] + posterior.draws("sigma")[:, 0] ** 2)
    expected = stats.norm.logpdf(y[1], at_zero + factor * y[0], sd)
    actual = compute_integrated_log_likelihood(posterior)[:, 15]
    assert actual == approx(expected, abs=0.05)


def test_influence_compares_refits_at_the_same_covariate_value(get_fit):
    fit = get_fit("regression").with_covariates({"dose": 18})
    rows = fit.influence("A", "cure", refit=True).set_index("study")
    study = rows.index[0]
    refit = mw.fit(fit.network.switch_off(study), fit.model, seed=1, progress=False)
    expected = refit.effects(outcome="cure", covariates={"dose": 18}).iloc[0]
    assert rows["mean"][study] == approx(expected["mean"], abs=0.25 * expected["sd"])


def test_a_study_that_a_covariate_needs_is_named_and_stops_nothing(get_fit):
    fit = get_fit("regression")
    studies = fit.network.studies
    network = fit.network.set_column("large", {name: int(name == studies[0]) for name in studies})
    fit = mw.fit(network, fit.model.replace(covariates=["dose", "large"]), progress=False)
    scores = fit.leave_one_out().set_index("study")
    assert list(scores.index[scores.p.isna()]) == [studies[0]]


def test_unreported_results_are_predicted_at_their_own_studies_values(get_fit):
    fit = get_fit("regression")
    rows, dose = fit.unreported(), fit.network.to_frame().groupby("study").dose.first()
    truth = [
        compute_true_effect(row.treatment, row.outcome, dose[row.study])
        - compute_true_effect(row.comparator, row.outcome, dose[row.study])
        for row in pd.DataFrame(rows).itertuples()
    ]
    assert len(rows) and (abs(rows["mean"] - truth) < 1.5 * rows["sd"]).all()


@pytest.mark.parametrize("design", ["regression", "additive"])
def test_the_tipping_slope_matches_a_refit_of_the_completed_data(get_fit, design):
    fit = get_fit(design, heterogeneity="none")
    values = {"dose": 15} if design == "regression" else None
    slope = fit.with_covariates(values).tipping_point("harm", "A").slope[0]
    # With equal arm sizes and a fixed effect, the fit is least squares with known weights.
    arms = fit.network.to_frame()
    reported = arms.query("outcome == 'harm'")
    arms = arms.query("outcome == 'cure'").drop(columns=["events", "n"])
    arms = arms.merge(reported[["study", "treatment", "events", "n"]], how="left")
    variance = 1 / arms.events + 1 / (arms.n - arms.events)
    names = ["A", "B"] if design == "additive" else ["A", "B", "A+B"]
    parts = (
        arms.treatment.str.split("+") if design == "additive" else arms.treatment.map(lambda t: [t])
    )
    columns = [parts.map(lambda each, name=name: name in each) for name in names]
    if values:
        columns.append((arms.treatment != "P") * (arms.dose - 15))
    matrix = np.column_stack([*columns, pd.get_dummies(arms.study)]).astype(float)
    shift = (arms.events.isna() & (arms.treatment == "A")).to_numpy(float)
    weight = variance.fillna(variance.median()).to_numpy() ** -0.5
    expected = np.linalg.lstsq(matrix * weight[:, None], shift * weight)[0][0]
    assert slope == approx(expected, rel=1e-6)
