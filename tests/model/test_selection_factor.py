"""The selection factor against closed forms, simulation and a published estimate. No sampler."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, stats
from scipy.special import expit

import mmtc_widgets as mw
from mmtc_widgets.model import resolve_model
from mmtc_widgets.model.selection.factor import EffectParameters, compute_log_selection_factor
from mmtc_widgets.model.selection.padding import GroupSize, pad_group, stack_selection_data
from mmtc_widgets.model.selection.reporting_model import pad_reporting_model
from mmtc_widgets.model.selection_data import resolve_selection
from mmtc_widgets.results.model_source import generate_model_source
from mmtc_widgets.session.fit_request import FitRequest

TREATMENTS, OUTCOMES = ("P", "A", "B", "C"), ("pain", "sleep", "mood")
D = np.array([[0.3, 0.5, -0.2], [0.1, 0.2, 0.4], [-0.3, 0.6, 0.0]])
SIZES = np.array([40.0, 60.0, 30.0, 50.0])
SIGMA = np.array([0.3, 0.2, 0.4])
BETWEEN = np.outer(SIGMA, SIGMA) * np.array([[1, 0.7, 0.3], [0.7, 1, 0.5], [0.3, 0.5, 1]])
WITHIN = np.array([[1, 0.5, -0.2], [0.5, 1, 0.4], [-0.2, 0.4, 1]])
EFFECTS = EffectParameters(D[None], BETWEEN[None], WITHIN[None])
OBSERVED = np.array([0.0, 0.5, -0.1, 0.2])


def build_arm(mean, n, outcomes):
    return {outcome: {"mean": mean, "sd": 1, "n": n} for outcome in outcomes}


def build_network(arm_count, reported):
    """Return one complete trial, and one of `arm_count` arms that reports only some outcomes."""
    complete = {name: build_arm(0.1 * k, 50, OUTCOMES) for k, name in enumerate(TREATMENTS)}
    arms = zip(TREATMENTS[:arm_count], OBSERVED, SIZES, strict=False)
    partial = {name: build_arm(y, n, reported) if reported else n for name, y, n in arms}
    network = mw.Network().add_study("complete", complete).add_study("partial", partial)
    return network.with_better({"pain": "lower", "sleep": "higher", "mood": "lower"})


def build_selection(network, selection, **options):
    model = resolve_model(mw.Model(selection=selection, **options), network)
    return resolve_selection(network, model)


def compute_omission_probability(data, effects=EFFECTS, parameters=None):
    """Return the factor without the reported results' terms."""
    parameters = np.zeros(data.reporting.is_free.shape) if parameters is None else parameters
    reporting = data.reporting._replace(reported_counts=0 * data.reporting.reported_counts)
    data = data._replace(reporting=reporting)
    return np.exp(compute_log_selection_factor(data, effects, parameters))


def simulate_statistics(arm_count, reported):
    """Draw the partial trial's Wald statistics given its reported contrasts, densely."""
    by_arm = np.kron(np.eye(arm_count), BETWEEN / 2) + np.kron(
        np.diag(1 / SIZES[:arm_count]), WITHIN
    )
    contrast = np.kron(np.c_[-np.ones(arm_count - 1), np.eye(arm_count - 1)], np.eye(3))
    covariance = contrast @ by_arm @ contrast.T
    rng = np.random.default_rng(0)
    draws = rng.multivariate_normal(D[: arm_count - 1].ravel(), covariance, 100_000)
    if reported:
        known = np.tile(np.isin(OUTCOMES, reported), arm_count - 1)
        residual = OBSERVED[1:arm_count].repeat(3)[known] - draws[:, known]
        draws += residual @ np.linalg.solve(covariance[known][:, known], covariance[known])
    z = draws.reshape(len(draws), -1, 3) / np.sqrt(1 / SIZES[0] + 1 / SIZES[1:arm_count, None])
    return np.take_along_axis(z, np.abs(z).argmax(1)[:, None], 1)[:, 0]


@pytest.mark.parametrize("arm_count", [2, 3, 4])
@pytest.mark.parametrize("reported", [("pain", "mood"), ("pain",), ()])
@pytest.mark.parametrize("by", ["significance", "direction"])
def test_the_chance_of_omission_matches_simulation(arm_count, reported, by):
    data = build_selection(build_network(arm_count, reported), mw.ReportingRatio(5, by)).data
    z = simulate_statistics(arm_count, reported) * [-1, 1, -1]
    is_favoured = (np.abs(z) if by == "significance" else z) > stats.norm.isf(0.025)
    omission = np.where(is_favoured, 1 / 6, 1 / 2)[:, ~np.isin(OUTCOMES, reported)]
    expected = omission.prod(1).mean()
    assert compute_omission_probability(data) == pytest.approx(expected, rel=0.03)


@pytest.mark.parametrize("arm_count", [2, 3, 4])
@pytest.mark.parametrize("kind", ["mnar", "direction"])
def test_a_known_mechanism_matches_simulation(arm_count, kind):
    mechanism = mw.Mechanism(kind, share=None, always="pain")
    data = build_selection(build_network(arm_count, ("pain", "mood")), mechanism).data
    z, rule = simulate_statistics(arm_count, ("pain", "mood")), mechanism.rule
    reporting = np.array(rule.table)[rule.rows.band(z[:, 0]), rule.columns.band(z[:, 1])]
    assert compute_omission_probability(data) == pytest.approx(1 - reporting.mean(), rel=0.02)


def test_one_result_has_the_closed_form_with_every_reporting_parameter():
    network = build_network(2, ("pain",)).mark_unreported("unmeasured", outcome="mood")
    variance = 1 / SIZES[0] + 1 / SIZES[1]
    covariance = BETWEEN + variance * WITHIN
    slope = covariance[0, 1] / covariance[0, 0]
    prediction = stats.norm(
        D[0, 1] + slope * (OBSERVED[1] - D[0, 0]),
        np.sqrt(covariance[1, 1] - slope * covariance[0, 1]),
    )
    limit = stats.norm.isf(0.025) * np.sqrt(variance)
    inside = prediction.cdf(limit) - prediction.cdf(-limit)
    intercept, own, other = 0.4, 1.3, -0.7
    # The partial trial is significant on pain, and the complete one on nothing.
    expected = expit(intercept) * (
        inside * expit(-intercept - other) + (1 - inside) * expit(-intercept - other - own)
    )
    parameters = np.array([[9, intercept, 9, own, other]])
    actual = compute_log_selection_factor(
        build_selection(network, "estimated").data, EFFECTS, parameters
    )
    assert actual == pytest.approx(np.log(expected))


def test_the_factor_is_constant_at_a_ratio_of_1():
    data = build_selection(build_network(4, ("pain",)), 1).data
    effects = EFFECTS._replace(coefficients=np.array([D, -3 * D]))
    assert compute_omission_probability(data, effects) == pytest.approx([0.25, 0.25])


def test_unstructured_heterogeneity_equals_the_homogeneous_matrix_that_it_contains():
    network = build_network(4, ("pain",)).remove_arm("partial", "P")
    data = build_selection(network, 4).data
    unstructured = EFFECTS._replace(between=np.kron((np.eye(3) + 1) / 2, BETWEEN)[None])
    expected = compute_omission_probability(data)
    assert compute_omission_probability(data, unstructured) == pytest.approx(expected)


def test_a_known_correlation_replaces_the_estimated_one():
    network = build_network(2, ("pain", "mood"))
    changed = WITHIN.copy()
    changed[0, 1] = changed[1, 0] = -0.1
    expected = compute_omission_probability(
        build_selection(network, 4).data, EFFECTS._replace(within=changed[None])
    )
    known = build_selection(network.set_correlation("partial", "pain", "sleep", -0.1), 4).data
    assert compute_omission_probability(known) == pytest.approx(expected)


@settings(max_examples=15, deadline=None, derandomize=True)
@given(st.integers(2, 4), st.sets(st.sampled_from(OUTCOMES), max_size=2), st.floats(0.01, 1000))
def test_padding_and_stacking_change_nothing(arm_count, reported, ratio):
    data = build_selection(build_network(arm_count, sorted(reported)), ratio).data
    expected = compute_omission_probability(data)
    assert 0 < expected < 1
    sizes = GroupSize(1, 3), GroupSize(max(arm_count - 1, 2), 2)
    groups = tuple(
        pad_group(group, size, 5) for group, size in zip(data.groups, sizes, strict=True)
    )
    padded = data._replace(reporting=pad_reporting_model(data.reporting), groups=groups)
    effects = EFFECTS._replace(coefficients=np.vstack([D, np.ones((2, 3))])[None])
    assert compute_omission_probability(padded, effects) == pytest.approx(expected)
    stacked = stack_selection_data([build_selection(build_network(2, ("mood",)), ratio).data, data])
    effects = EffectParameters(*(each.repeat(2, 0) for each in EFFECTS))
    assert compute_omission_probability(stacked, effects)[1] == pytest.approx(expected[0])


def test_the_factor_reproduces_topiramate(data_directory):
    """Saracini and Held give 3.22 for seizure freedom, and 2.07 once adjusted.

    They impute a variance from a trial's total size, as if its arms were equal.
    """
    network = mw.Network()
    for _, row in pd.read_csv(data_directory / "examples" / "topiramate.csv").iterrows():
        name, cells = str(row["study"]), [row[f"Seizure Free ({arm})"] for arm in "CT"]
        n = np.array([row[f"Sample ({arm})"] for arm in "CT"], float)
        if not cells[0].isdecimal():
            network = network.add_study(name, dict.fromkeys("CT", n.mean()))
        elif (events := np.array(cells, float)).any():
            correction = 0.5 * (events == 0).any()
            events, totals = events + correction, n + correction
            log_ratio, se = (
                np.diff(np.log(events / totals))[0],
                np.sqrt((1 / events - 1 / totals).sum()),
            )
            arms = {
                "C": {"free": {"n": n[0]}},
                "T": {"free": {"difference": log_ratio, "se": se, "n": n[1]}},
            }
            network = network.add_study(name, arms).set_arm_sizes(
                name, dict.fromkeys("CT", n.mean())
            )
    network = network.with_measure("free", "log_ratio").with_better("higher")
    data = build_selection(network, mw.ReportingRatio(float("inf"), "direction", alpha=0.1)).data
    evidence = network.evidence()
    y, variance = np.diff(evidence.y)[::2], evidence.variance.reshape(-1, 2).sum(1)

    def compute_deviance(point, is_adjusted):
        effects = EffectParameters(
            point[:1, None, None], point[1:, None, None] ** 2, np.ones((1, 1, 1))
        )
        factor = compute_log_selection_factor(data, effects, np.zeros((1, 3)))[0] * is_adjusted
        return -factor - stats.norm.logpdf(y, point[0], np.sqrt(variance + point[1] ** 2)).sum()

    fits = [optimize.minimize(compute_deviance, [1, 0.3], (each,)) for each in (False, True)]
    assert np.exp([each.x[0] for each in fits]) == pytest.approx([3.22, 2.07], abs=0.005)


def test_a_hidden_value_does_not_reach_the_factor():
    network = build_network(2, OUTCOMES).switch_off("partial", outcome="sleep")
    edited = network.set_result("partial", "A", "sleep", mean=9, sd=5)
    first, second = (
        compute_omission_probability(build_selection(each, 4).data) for each in (network, edited)
    )
    assert (
        first
        == second
        == compute_omission_probability(build_selection(build_network(2, ("pain", "mood")), 4).data)
    )


def test_rates_impute_from_person_time():
    def build_arms(events):
        return {arm: {"falls": {"events": events, "exposure": 200}} for arm in "PA"}

    network = mw.Network().add_study("reports", build_arms(50)).add_study("silent", ["P", "A"])
    with pytest.raises(mw.ModelError, match=r"arm sizes of “silent”.*“falls”"):
        build_selection(network, 4)
    data = build_selection(
        network.set_arm_sizes("silent", {"P": 50, "A": 50}, field="exposure"), 4
    ).data
    assert data.groups[0].weight.item() == pytest.approx(1 / np.sqrt(2 / 12.5))


def test_a_study_without_results_is_predicted_at_its_own_covariate():
    network = build_network(2, ())
    for index in range(3):
        network = network.add_study(f"{index}", {arm: build_arm(0, 50, OUTCOMES) for arm in "PA"})
    years = {"complete": 0, "0": 2, "1": 0, "2": 2}
    with pytest.raises(mw.ModelError, match=r"“partial”.*no value for “year”"):
        build_selection(network.set_column("year", years), 4, covariates="year")
    group = build_selection(
        network.set_column("year", years | {"partial": 4}), 4, covariates="year"
    ).data.groups[0]
    assert (group.terms[0, 0, 0, 0] / group.weight[0, 0, 0]).tolist() == pytest.approx([1, 0, 0, 3])


def test_results_that_nothing_can_predict_are_left_out_with_a_note():
    selection = build_selection(build_network(2, ("pain",)).add_study("new", {"P": 20, "Z": 20}), 4)
    assert selection.suspect_count == 2
    assert "leaves out “pain” in “new”" in selection.notes[0]


@pytest.mark.parametrize(
    ("network", "selection", "message"),
    [
        (
            build_network(2, ()).set_arm_sizes("partial", {"A": None}),
            4,
            "sizes of “partial”.*“pain”",
        ),
        (build_network(2, ("pain",)).with_better({"mood": None}), "direction", "better on “mood”"),
        (
            build_network(2, ("pain",)),
            mw.Mechanism("mnar", table=[[1, 1, 0, 0]] * 4),
            "“sleep” of “complete” had probability 0 to be reported",
        ),
        (
            build_network(2, ("pain",)),
            "none",
            "“sleep” of “partial” had probability 0 to go unreported",
        ),
        (build_network(2, ("pain",)), mw.Mechanism("mnar", always="pian"), "'pian'"),
    ],
)
def test_data_that_contradict_the_model_are_refused_by_name(network, selection, message):
    with pytest.raises(mw.ModelError, match=message):
        mw.fit(network, mw.Model(selection=selection))


@pytest.mark.parametrize("selection", [0, -2, float("nan"), True, "estimate", "known", [4]])
def test_invalid_settings_are_refused(selection):
    with pytest.raises(mw.ModelError, match=r"selection|reporting odds ratio"):
        mw.Model(selection=selection)


@pytest.mark.parametrize("options", [{"covariates": "baseline_risk"}, {"strength_per_study": True}])
def test_models_that_cannot_predict_an_unreported_result_are_refused(options):
    with pytest.raises(mw.ModelError, match="selection model"):
        mw.Model(selection=4, **options)


@pytest.mark.parametrize(
    "selection",
    [
        4,
        "estimated",
        mw.ReportingRatio(float("inf"), "direction", 0.1),
        mw.ReportingRatio("estimated", "direction"),
        mw.Mechanism("mar", None, (0.9, 0.8, 0.5, 0.1), always="pain"),
    ],
)
def test_a_setting_survives_json_and_scripts(selection):
    model = mw.Model(selection=selection)
    assert model.selection == selection
    assert mw.Model.from_dict(json.loads(json.dumps(model.to_dict(), allow_nan=False))) == model
    assert eval(generate_model_source(model), {"mw": mw}) == model


def test_renaming_an_outcome_renames_it_in_the_mechanism():
    model = mw.Model(selection=mw.Mechanism("mnar", always="pain", outcome="mood"))
    expected = mw.Mechanism("mnar", always="ache")
    assert model.rename_outcomes({"pain": "ache", "mood": None}).selection == expected


def test_the_cache_key_follows_marks_sizes_and_directions_but_not_names():
    network, model = build_network(2, ()), mw.Model(selection=mw.ReportingRatio(4, "direction"))
    variants = [
        network,
        network.mark_unreported("unmeasured", outcome="pain"),
        network.set_arm_sizes("partial", {"A": 61}),
        network.with_better({"pain": "higher"}),
        network.switch_off("partial"),
        network.change_arm("partial", "A", "B"),
    ]
    assert len({FitRequest(each, model, 0).key for each in variants}) == len(variants)
    assert len({FitRequest(each, mw.Model(), 0).key for each in variants}) == 1
    renamed = network.rename_study("partial", "other").rename_outcome("pain", "ache")
    assert FitRequest(renamed, model, 0).key == FitRequest(network, model, 0).key
