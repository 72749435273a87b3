"""Fitted and approximate node-splits.

The published splits are from multinma 0.8.0's vignettes, after Dias et al. (2010).
"""

import numpy as np
import pandas as pd
import pytest

import mmtc_widgets as mw
from benchmarks.design_coverage import simulate_network
from mmtc_widgets.analysis.consistency.node_split import fit_splits
from mmtc_widgets.analysis.consistency.splits import find_splits
from mmtc_widgets.analysis.gls import get_study_designs
from mmtc_widgets.analysis.refits import ProgressMonitor
from mmtc_widgets.model.evidence import get_model_evidence
from tests.analysis.networks import (
    FIXED_EFFECT,
    RANDOM_EFFECTS,
    build_network,
    simulate_two_outcomes,
)

GROUP, INDIVIDUAL = "Group counselling", "Individual counselling"


@pytest.fixture(scope="module")
def smoking(data_directory):
    return mw.read_network(data_directory / "smoking.csv")


def select_pair(splits, *treatments):
    return splits[splits["treatment"].isin(treatments) & splits["comparator"].isin(treatments)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("data", "model", "pair", "direct", "indirect", "p"),
    [
        (
            "smoking",
            RANDOM_EFFECTS,
            (INDIVIDUAL, "No intervention"),
            (0.88, 0.25),
            (0.57, 0.67),
            0.62,
        ),
        ("smoking", RANDOM_EFFECTS, ("Self-help", INDIVIDUAL), (0.07, 0.66), (-0.61, 0.53), 0.39),
        (
            "thrombolytics",
            FIXED_EFFECT,
            ("ASPAC", "Acc t-PA"),
            (1.409, 0.415),
            (0.165, 0.057),
            0.001,
        ),
    ],
)
def test_whole_studies_reproduce_published_splits(
    data_directory, data, model, pair, direct, indirect, p
):
    network = mw.read_network(data_directory / f"{data}.csv")
    row = mw.node_split(network, model, comparisons=[pair], multi_arm="whole", ess=3000).iloc[0]
    for source, (mean, sd) in {"direct": direct, "indirect": indirect}.items():
        assert row[source] == pytest.approx(mean, abs=0.15 * sd)
        assert row[f"{source}_sd"] == pytest.approx(sd, rel=0.1)
    assert row["p"] == pytest.approx(p, abs=0.06 if p > 0.1 else 0.003)


@pytest.mark.slow
def test_the_default_split_does_not_depend_on_the_comparator(smoking):
    forward, backward = (
        mw.node_split(smoking, RANDOM_EFFECTS, treatment=treatment, comparator=comparator).iloc[0]
        for treatment, comparator in ((GROUP, INDIVIDUAL), (INDIVIDUAL, GROUP))
    )
    assert (forward["treatment"], backward["treatment"]) == (GROUP, INDIVIDUAL)
    assert forward["p"] == backward["p"]
    assert forward["direct"] == pytest.approx(-backward["direct"])
    assert forward["indirect_lower"] == pytest.approx(-backward["indirect_upper"])


@pytest.mark.slow
def test_whole_studies_make_a_split_depend_on_the_comparator(smoking):
    pairs = [(GROUP, INDIVIDUAL), (INDIVIDUAL, GROUP)]
    splits = mw.node_split(smoking, RANDOM_EFFECTS, comparisons=pairs, multi_arm="whole", ess=3000)
    assert splits["p"].tolist() == pytest.approx([0.06, 0.53], abs=0.06)
    assert "can depend on which treatment is the comparator" in " ".join(splits.notes)


@pytest.mark.slow
@pytest.mark.parametrize("multi_arm", ["apart", "whole"])
def test_a_joint_split_and_its_approximation_find_the_conflicting_outcome(multi_arm):
    network = simulate_two_outcomes(0, 1.5)
    model = mw.PRESETS["achana-2b"].replace(sd=0.3, within=0.5, between=0.5)
    approximate = select_pair(mw.fit(network, model).screen_splits(multi_arm=multi_arm), "B", "C")
    names = approximate[["treatment", "comparator"]].iloc[0]
    exact = mw.node_split(network, model, **names, multi_arm=multi_arm)
    assert exact["outcome"].tolist() == ["x", "y"] and exact["joint_df"].tolist() == [2, 2]
    assert exact["p"][0] < 0.01 and exact["joint_p"][0] < 0.01
    for source in ("direct", "indirect"):
        error = (exact[source] - approximate[source].to_numpy()) / exact[f"{source}_sd"]
        assert error.abs().max() < 0.15
    assert approximate.provenance == {mw.Provenance.APPROXIMATE} and not exact.provenance


@pytest.mark.slow
def test_a_conflict_does_not_hide_in_the_heterogeneity_of_the_screen():
    # The studies of each comparison agree, so only the conflict can inflate the heterogeneity.
    network = mw.Network()
    for index, (first, second, events) in enumerate(
        [("A", "B", 100), ("A", "C", 100), ("B", "C", 160)] * 3
    ):
        arms = {first: {"o": (100, 200)}, second: {"o": (events + index // 3, 200)}}
        network = network.add_study(f"Study {index}", arms)
    approximate = mw.fit(network, RANDOM_EFFECTS).screen_splits().iloc[0]
    exact = mw.node_split(
        network, RANDOM_EFFECTS, **approximate[["treatment", "comparator"]], ess=2000
    )
    assert approximate["p"] < 0.001
    assert approximate["direct_sd"] == pytest.approx(exact["direct_sd"][0], rel=0.1)


@pytest.mark.slow
def test_the_screen_finds_the_conflict_between_tca_and_ssri(data_directory):
    network = mw.read_network(data_directory / "linde.csv").select_outcomes("remission")
    approximate = select_pair(mw.fit(network, RANDOM_EFFECTS).screen_splits(), "TCA", "SSRI").iloc[
        0
    ]
    names = approximate[["treatment", "comparator"]]
    exact = mw.node_split(network, RANDOM_EFFECTS, **names, ess=2000).iloc[0]
    assert max(approximate["p"], exact["p"]) < 0.05
    assert approximate["p"] == pytest.approx(exact["p"], abs=0.015)


@pytest.mark.slow
def test_rare_events_with_unequal_allocation_create_no_conflict():
    # Consistent odds ratios: B is 4 times A, C is 4 times A, and C equals B. Adding ½ to the
    # zero cells of the small A arms would shrink only the first of them.
    rng, rows = np.random.default_rng(0), []
    designs = [(("A", 100), ("B", 300)), (("A", 5000), ("C", 5000)), (("B", 3000), ("C", 3000))]
    for index, design in enumerate([designs[0]] * 60 + designs[1:] * 10):
        for arm, n in design:
            rows.append(
                (f"Study {index}", arm, "o", rng.binomial(n, 0.001 if arm == "A" else 0.004), n)
            )
    frame = pd.DataFrame(rows, columns=["study", "treatment", "outcome", "events", "n"])
    network = mw.Network.from_frame(frame, reference="A")
    fit = mw.fit(network, FIXED_EFFECT)
    assert min(fit.screen_splits()["p"].min(), fit.micm()["p"][0]) > 0.05
    corrected = mw.fit(network, FIXED_EFFECT.replace(likelihood="normal", within=0))
    assert corrected.micm()["p"][0] < 0.001


@pytest.mark.slow
def test_the_screen_flags_direct_evidence_that_rests_on_a_zero_cell():
    arms = {"B": {"o": (0, 10)}, "C": {"o": (2, 10)}}
    fit = mw.fit(build_network(["AB", "AC"]).add_study("Pilot", arms), FIXED_EFFECT)
    assert select_pair(fit.screen_splits(), "B", "C")["unbounded"].item()


@pytest.mark.slow
def test_unbounded_splits_are_not_counted_as_conflicts():
    network = (
        build_network(["AB"])
        .add_study("Pilot 1", {"A": {"o": (2, 12)}, "C": {"o": (0, 12)}})
        .add_study("Pilot 2", {"B": {"o": (0, 12)}, "C": {"o": (1, 12)}})
    )
    splits = mw.node_split(network, FIXED_EFFECT, comparisons=[("C", "A")])
    assert splits["unbounded"].item()
    (note,) = splits.notes
    assert note.startswith("Unbounded and not counted") and note.endswith("C v A.")


def test_taking_a_study_apart_keeps_only_other_arms_that_can_be_compared():
    network = build_network(["ABC", "ABCD", "AC", "BC"])
    evidence = get_model_evidence(network, mw.Model(split=("B", "A", "apart")))
    actual = [
        "".join(evidence.treatments[arm] for arm in arms)
        for arms in get_study_designs(evidence).values()
    ]
    assert actual == ["AB", "AB", "AC", "BC", "CD"]


@pytest.mark.slow
def test_a_cancelled_run_yields_only_the_finished_splits():
    network, estimates = mw.datasets.poison(), []
    monitor = ProgressMonitor(is_cancelled=lambda: bool(estimates))
    splits = find_splits(network.evidence())
    for estimate in fit_splits(network, mw.PRESETS["achana-2b"], splits, monitor=monitor):
        estimates.append(estimate)
    assert [estimate.split for estimate in estimates] == splits[:1]


def test_a_network_without_splits_gives_an_empty_result_with_the_reason():
    splits = mw.node_split(build_network(["AB", "AC"]), RANDOM_EFFECTS)
    assert splits.empty and "none can be split" in splits.notes[0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"treatment": "B", "comparator": "A"}, "B against A cannot be split"),
        ({"multi_arm": "split"}, "multi_arm must be"),
        ({"comparisons": ["BA"]}, "must hold"),
        ({"comparisons": [("B", "A")], "treatment": "B"}, "not both"),
    ],
)
def test_invalid_arguments_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        mw.node_split(build_network(["AB", "AC"]), RANDOM_EFFECTS, **options)


@pytest.mark.slow
def test_the_fitted_and_approximate_splits_of_a_regression_agree():
    network = simulate_network("regression", np.random.default_rng(0))
    model = mw.Model("normal", covariates="dose")
    fit = mw.fit(network, model)
    approximate = select_pair(fit.screen_splits(), "A", "P")
    exact = mw.node_split(network, model, treatment="A", comparator="P")
    for source in ("direct", "indirect"):
        distance = approximate[source].to_numpy() - exact[source]
        np.testing.assert_allclose(distance / exact[f"{source}_sd"], 0, atol=0.25)
    assert any(note.startswith("Adjusted for “dose”") for note in exact.notes)


def test_a_split_that_a_covariate_confounds_is_reported_as_not_estimable():
    network = build_network(["AB", "AC", "BC"])
    network = network.set_column("x", dict(zip(network.studies, [1, 2, 7], strict=True)))
    splits = mw.node_split(network, RANDOM_EFFECTS.replace(covariates="x"), treatment="B")
    assert splits.empty and "collinear with a covariate: B v A" in splits.notes[0]
