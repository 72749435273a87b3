"""Rates, hazards, and the refusal to pool unlike quantities."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from mmtc_widgets import DataError, Network, fit
from mmtc_widgets.network import MEASURES

COUNTS = {"A": {"y": (10, 50)}, "B": {"y": (25, 50)}}
CONTRAST = {"A": {"y": {}}, "B": {"y": {"difference": 0.7, "se": 0.2}}}
MIXED_FRAME = pd.DataFrame(
    [
        (1, "A", 10, 50, None, None),
        (1, "B", 25, 50, None, None),
        (2, "A", *[None] * 4),
        (2, "B", None, None, 0.7, 0.2),
    ],
    columns=["study", "treatment", "events", "n", "difference", "se"],
).assign(outcome="y")


def build_trial(name="s", **arms):
    return Network().add_study(name, {arm: {"y": numbers} for arm, numbers in arms.items()})


def build_rate_trial(unit=1):
    return build_trial(
        A={"events": 40, "exposure": 200 * unit}, B={"events": 40, "exposure": 400 * unit}
    )


def build_hazard_trial(unit=1):
    return build_trial(
        A={"events": 30, "n": 100, "time": 2 * unit}, B={"events": 45, "n": 90, "time": 3 * unit}
    )


def load_saved_mix():
    data = Network.from_frame(MIXED_FRAME, measure="log_odds").to_dict()
    data["outcomes"][0]["measure"] = "log_ratio"
    return Network.from_dict(data)


def test_exposure_gives_the_rate_ratio_and_its_poisson_variance():
    evidence = build_rate_trial().evidence()
    assert evidence.measures == ("log_rate",) and set(evidence.margin) == {"poisson"}
    assert np.exp(evidence.y + evidence.offset) == pytest.approx([0.2, 0.1])
    assert evidence.variance == pytest.approx([1 / 40, 1 / 40])
    assert np.exp(evidence.y + evidence.link_offset) == pytest.approx(evidence.events)


def test_time_gives_the_hazard_of_an_exponential_survival_curve():
    evidence = build_hazard_trial().evidence()
    assert evidence.measures == ("log_hazard",) and set(evidence.margin) == {"cloglog"}
    hazard = np.exp(evidence.y + evidence.offset)
    assert stats.expon.cdf([2, 3], scale=1 / hazard) == pytest.approx([0.3, 0.5])
    assert -np.expm1(-np.exp(evidence.y + evidence.link_offset)) == pytest.approx([0.3, 0.5])


def test_the_hazard_variance_is_the_inverse_curvature_of_the_likelihood():
    evidence, step = build_hazard_trial().evidence(), 1e-3
    eta = evidence.y + evidence.link_offset + step * np.array([[-1], [0], [1]])
    log_likelihood = stats.binom.logpmf(evidence.events, evidence.n, -np.expm1(-np.exp(eta)))
    curvature = np.diff(log_likelihood, 2, axis=0)[0] / step**2
    assert evidence.variance == pytest.approx(-1 / curvature, rel=1e-5)


@given(st.sampled_from([build_rate_trial, build_hazard_trial]), st.floats(1e-6, 1e6))
def test_the_unit_of_time_changes_nothing_that_a_model_reads(build, unit):
    actual, expected = build(unit).evidence(), build().evidence()
    assert actual.y == pytest.approx(expected.y)
    assert actual.link_offset == pytest.approx(expected.link_offset)


def test_recurrent_events_may_exceed_the_number_of_participants():
    network = build_trial(
        A={"events": 0, "n": 10, "exposure": 20}, B={"events": 35, "n": 10, "exposure": 20}
    )
    assert network.evidence().events.tolist() == [0, 35]
    assert np.diff(network.evidence().y) == pytest.approx([np.log(35.5 / 0.5)])
    with pytest.raises(DataError, match="above n"):
        network.with_measure("y", "log_odds")


@pytest.mark.parametrize("network", [build_rate_trial(), build_hazard_trial()])
def test_exposure_and_time_survive_frames_and_json(network):
    assert Network.from_frame(network.to_frame()) == network
    assert Network.from_dict(network.to_dict()) == network


def test_a_study_column_called_time_stays_a_study_column():
    network = Network().add_study("s", COUNTS, columns={"time": 12, "exposure": "high"})
    assert Network.from_dict(network.to_dict()) == network
    assert Network.from_frame(network.to_frame()) == network


@pytest.mark.parametrize("value", [0, -2])
@pytest.mark.parametrize(
    ("field", "network"), [("exposure", build_rate_trial()), ("time", build_hazard_trial())]
)
def test_non_positive_follow_up_is_refused_with_its_row_and_remedy(field, network, value):
    frame = network.to_frame()
    frame.loc[1, field] = value
    with pytest.raises(DataError, match=rf"Row 1 \(study “s”, B, y\): {field} is {value}.*Give"):
        Network.from_frame(frame)


@pytest.mark.parametrize(
    ("field", "network"), [("exposure", build_rate_trial()), ("time", build_hazard_trial())]
)
def test_follow_up_in_only_one_arm_is_refused(field, network):
    with pytest.raises(DataError, match=f"{field} is missing"):
        network.set_result("s", "B", "y", **{field: None})


def test_follow_up_that_an_odds_ratio_ignores_is_reported():
    assert "time is not used" in build_hazard_trial().with_measure("y", "log_odds").notices[0]


def test_merged_arms_add_their_exposure():
    network = build_rate_trial().add_arm("s", "C", {"y": {"events": 7, "exposure": 50}})
    merged = network.merge_treatments(["B", "C"]).study("s").get_result("B", "y")
    assert merged.numbers == {"events": 47, "exposure": 450}


def test_arms_with_different_follow_up_times_are_not_merged():
    network = build_hazard_trial().add_arm("s", "C", {"y": {"events": 5, "n": 10, "time": 3}})
    assert network.merge_treatments(["B", "C"]).study("s").get_result("B", "y").time == 3
    with pytest.raises(DataError, match=r"Study “s”: .* differ in their follow-up time"):
        network.merge_treatments(["A", "C"])


@pytest.mark.parametrize(
    ("measure", "margin", "expected"),
    [("log_odds", "binomial", 4), ("log_hazard", "cloglog", np.log(0.5) / np.log(0.8))],
)
def test_counts_beside_a_stated_ratio_take_its_link(measure, margin, expected):
    evidence = Network.from_frame(MIXED_FRAME, measure=measure).evidence()
    assert evidence.margin.tolist() == [margin, margin, "normal", "normal"]
    assert evidence.is_contrast.tolist() == [False, False, True, True]
    assert np.diff(evidence.y)[::2] == pytest.approx([np.log(expected), 0.7])
    assert evidence.select_rows(evidence.study == 1).margin.tolist() == ["normal", "normal"]


@pytest.mark.parametrize("measure", [None, "log_ratio"])
def test_counts_beside_an_unstated_ratio_raise_a_question_that_names_the_rows(measure):
    with pytest.raises(DataError, match=r"Row 0, row 1: .*Which ratio is it.*log_hazard"):
        Network.from_frame(MIXED_FRAME, measure=measure)


def test_no_edit_puts_counts_beside_an_unstated_ratio():
    ratios = Network().add_study("ratio", CONTRAST).with_measure("y", "log_ratio")
    counts = Network().add_study("counts", COUNTS)
    for edit in (
        lambda: ratios.add_study("counts", COUNTS),
        lambda: ratios.extend(counts),
        lambda: counts.with_measure("y", "log_ratio"),
    ):
        with pytest.raises(DataError, match="Which ratio is it"):
            edit()


@pytest.mark.parametrize("measure", ["log_hazard", "log_ratio", "contrast"])
def test_extend_does_not_read_other_contrasts_as_odds_ratios(measure):
    other = Network().add_study("ratio", CONTRAST).with_measure("y", measure)
    with pytest.raises(DataError, match="same measure"):
        Network().add_study("counts", COUNTS).extend(other)


def test_a_saved_mix_opens_whole_and_is_refused_when_fitted():
    network = load_saved_mix()
    assert len(network.to_frame()) == 4 and "Which ratio is it" in network.notices[0]
    with pytest.raises(DataError, match="Which ratio is it"):
        fit(network)


def test_a_saved_mix_can_be_edited_and_resolved():
    network = load_saved_mix().set_result("1", "A", "y", events=11)
    assert network.evidence().pooling_problems
    assert not network.switch_off("1").evidence().pooling_problems
    assert not network.with_measure("y", "log_hazard").evidence().pooling_problems


def test_a_single_measure_skips_the_outcomes_that_it_cannot_describe():
    means = build_trial(A={"mean": 1, "sd": 1, "n": 9}, B={"mean": 2, "sd": 1, "n": 9})
    frame = pd.concat([means.to_frame().assign(outcome="pain"), build_rate_trial().to_frame()])
    network = Network.from_frame(frame, measure="standardised")
    assert network.measures == {"pain": "standardised", "y": "log_rate"}


def test_only_ratios_are_named_as_logarithms():
    names = {measure: info.linear_name for measure, info in MEASURES.items()}
    assert names["log_hazard"] == "log hazard ratio"
    assert all(name.startswith("log ") == key.startswith("log_") for key, name in names.items())
