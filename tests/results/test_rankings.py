"""Ranks, against closed forms and published results."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import mmtc_widgets as mw


def test_two_treatments_rank_by_the_normal_tail(build_star, build_fit):
    fit = build_fit(build_star("AB"), 0.5)
    table = fit.ranks().set_index(["outcome", "treatment"])
    p = stats.norm.cdf(0.5)
    assert list(table.p_best) == pytest.approx([1 - p, p, p, 1 - p], abs=0.01)
    assert list(table.sucra) == list(table.p_best)


def test_sucra_is_the_mean_chance_of_beating_another(build_star, build_fit):
    mean = np.array([0, 0.5, 1.2, -0.4])
    sucra = build_fit(build_star("ABCD"), mean[:, None]).ranks("good").sucra
    variance = np.array([0, 1, 1, 1])
    expected = [
        np.mean(
            [
                stats.norm.cdf(mean[i] - mean[j], 0, (variance[i] + variance[j]) ** 0.5)
                for j in range(4)
                if j != i
            ]
        )
        for i in range(4)
    ]
    assert list(sucra) == pytest.approx(expected, abs=0.01)


@given(st.lists(st.floats(-3, 3), min_size=2, max_size=6))
def test_flipping_a_direction_mirrors_the_ranks(build_star, build_fit, means):
    fit = build_fit(build_star("ABCDEF"[: len(means)]), np.array(means)[:, None], draws=200)
    up, down = (
        fit.rank_probabilities("good", better=side).probability.to_numpy().reshape(len(means), -1)
        for side in ("higher", "lower")
    )
    assert up == pytest.approx(down[:, ::-1])
    assert [*up.sum(0), *up.sum(1)] == pytest.approx([1] * 2 * len(means))


def test_joint_ranks_keep_the_correlation(build_star, build_fit):
    table = build_fit(build_star("AB"), correlation=0.8).joint_ranks(better="higher")
    same = table[table["best on good"] == table["best on bad"]].probability
    assert list(same) == pytest.approx([0.25 + np.arcsin(0.8) / (2 * np.pi)] * 2, abs=0.01)
    assert table.probability.sum() == pytest.approx(1)


def test_weights_trade_benefit_against_harm(build_star, build_fit):
    fit = build_fit(build_star("AB"), [1.0, 0.6], correlation=0.5)
    row = fit.weighted_ranks({"good": 3, "bad": 1}).set_index("treatment").loc["B"]
    mean, sd = 0.75 - 0.15, (0.75**2 + 0.25**2 - 0.75 * 0.25) ** 0.5
    assert [row["mean"], row.sd, row.p_best] == pytest.approx(
        [mean, sd, stats.norm.cdf(mean / sd)], abs=0.015
    )
    assert fit.weighted_ranks({"bad": 1}).treatment[0] == "A"


@pytest.mark.parametrize("method", ["ranks", "rank_probabilities", "joint_ranks", "weighted_ranks"])
def test_a_direction_is_never_guessed(build_star, build_fit, method):
    fit = build_fit(build_star(better={"good": "higher"}), draws=100)
    with pytest.raises(ValueError, match="higher or lower better for “bad”"):
        getattr(fit, method)()
    assert len(getattr(fit, method)(better={"bad": "lower"}))


def test_treatments_that_are_not_estimable_are_not_ranked(poison_fit):
    table = poison_fit.ranks()
    assert set(table.query("outcome == 'medicines'").treatment) == set(
        poison_fit.network.treatments
    ) - {"E+HSI", "E+HV"}
    expected = "Education + inspection, Education + home visit on Safe storage of medicines"
    assert expected in table.notes[0]
    assert list(table.groupby("outcome").p_best.sum()) == pytest.approx([1] * 3)


def test_the_rest_are_ranked_when_the_reference_is_off(build_star, build_fit):
    network = build_star().add_study("Study 3", {t: {"good": (20, 100)} for t in "BC"})
    table = build_fit(network.switch_off(treatment="A"), draws=100).ranks()
    assert list(zip(table.outcome, table.treatment, strict=True)) == [("good", "B"), ("good", "C")]


@pytest.mark.slow
def test_smoking_ranks_match_multinma(data_directory):
    """Multinma 0.8.0's smoking vignette, with its priors."""
    network = mw.read_network(data_directory / "smoking.csv", better="higher")
    model = mw.Model.preset("liu-umtc").replace(sd=mw.priors.HalfNormal(5))
    best = mw.fit(network, model, ess=2000, progress=False).ranks().sort_values("p_best")
    assert list(best.p_best) == pytest.approx([0, 0.06, 0.23, 0.71], abs=0.035)
    assert "group" in best.treatment.iloc[-1].lower()


@pytest.fixture(scope="module")
def pilot_fit(build_star, build_fit):
    """Fit a pilot with 0/10 v 1/10 on one outcome, whose draws lie in the prior's tail."""
    arms = {"A": {"good": (3, 10), "bad": (1, 10)}, "Pilot": {"good": (3, 10), "bad": (0, 10)}}
    means = [[0, 0], [0, -0.3], [0, -6]]
    return build_fit(build_star("AB").add_study("Pilot trial", arms), means, 0.1, draws=400)


@pytest.mark.parametrize("method", ["ranks", "rank_probabilities", "joint_ranks", "weighted_ranks"])
def test_an_unbounded_effect_is_in_no_ranking(pilot_fit, method):
    table = getattr(pilot_fit, method)({"bad": 1, "good": 1} if "weighted" in method else "bad")
    assert "Pilot" not in table.to_numpy()
    assert table.notes[0].startswith("Not ranked, as unbounded")
    assert table.notes[0].endswith("Pilot on bad.")


def test_a_treatment_is_ranked_on_the_outcomes_that_bound_it(pilot_fit):
    table = pilot_fit.ranks()
    p_best = table.set_index(["outcome", "treatment"]).p_best
    assert p_best["bad", "B"] > 0.99 and ("good", "Pilot") in p_best
    assert "unbounded" in [row["text"] for row in table.chart().data["texts"]]


def test_the_rest_are_ranked_when_the_reference_has_only_a_zero_cell(build_star, build_fit):
    network = build_star("BC").add_study("Pilot", {"A": {"good": (0, 10)}, "B": {"good": (1, 10)}})
    table = build_fit(network.with_reference("A"), draws=100).ranks("good")
    assert sorted(table.treatment) == ["B", "C"]
    assert table.notes[0].endswith("A on good.")


def test_nothing_is_ranked_when_no_difference_is_bounded(build_fit):
    network = mw.Network().add_study("Pilot", {"A": {"x": (0, 10)}, "B": {"x": (1, 10)}})
    fit = build_fit(network.with_better("lower"), draws=100)
    assert fit.ranks().empty and fit.joint_ranks().empty
    assert "unbounded" in fit.ranks().notes[0]
    with pytest.raises(ValueError, match="bounded difference"):
        fit.weighted_ranks()


@pytest.mark.slow
def test_a_pilot_does_not_outrank_a_proven_drug():
    network = mw.Network()
    for index in range(4):
        arms = {"Placebo": {"death": (100, 1000)}, "Drug": {"death": (68 + index, 1000)}}
        network = network.add_study(f"Trial {index}", arms)
    network = network.add_study("Pilot", {"Placebo": {"death": (1, 10)}, "New": {"death": (0, 10)}})
    table = mw.fit(network, progress=False).ranks(better="lower").set_index("treatment")
    assert list(table.index) == ["Placebo", "Drug"]
    assert table.p_best["Drug"] > 0.95
