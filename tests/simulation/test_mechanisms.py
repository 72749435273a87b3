import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, special, stats

import mmtc_widgets as mw
from mmtc_widgets import Mechanism, SimulationError, Simulator
from mmtc_widgets.model.selection.mechanisms import compute_wald_statistics
from mmtc_widgets.model.selection.rules import RULES

KINDS = ["mcar", "mar", "mnar", "direction"]
LIU = Simulator.liu(0.8).network(1)


@pytest.fixture(scope="module")
def large_network():
    """Two-arm studies, with each outcome's z computed directly from the counts."""
    simulator = Simulator.liu(0.5, studies=4500)
    counts = simulator.frame(1)[["events", "n"]].to_numpy().reshape(-1, 2, 2, 2)
    events, non_events = counts[..., 0], counts[..., 1] - counts[..., 0]
    correction = 0.5 * ((events == 0) | (non_events == 0)).any(axis=1, keepdims=True)
    events, non_events = events + correction, non_events + correction
    z = np.diff(np.log(events / non_events), axis=1)[:, 0] / np.sqrt(
        (1 / events + 1 / non_events).sum(axis=1)
    )
    return simulator.network(1), z


@pytest.mark.parametrize("share", [None, 0.55])
@pytest.mark.parametrize("kind", KINDS)
def test_reporting_rates_match_the_shifted_table(large_network, kind, share):
    network, z = large_network
    p = 2 * stats.norm.sf(np.abs(z))
    first, second = np.digitize(p, [0.01, 0.05, 0.10]).T
    direction = np.where(z[:, 1] > 0, 1 * (p[:, 1] > 0.05), 2 + (p[:, 1] < 0.05))
    row, column = {
        "mcar": (0 * first, 0),
        "mar": (first, 0),
        "mnar": (first, second),
        "direction": (0, direction),
    }[kind]
    probability = table = np.array(RULES[kind].table)[row, column]
    if share:
        shift_table = lambda shift: special.expit(special.logit(table) + shift)  # noqa: E731
        probability = shift_table(
            optimize.brentq(lambda s: 1 - shift_table(s).mean() - share, -9, 9)
        )
    hidden = {study for study, _ in Mechanism(kind, share).hidden(network)}
    reported = np.array([study not in hidden for study in network.studies])
    for value in np.unique(probability):
        cell = reported[probability == value]
        assert stats.binomtest(cell.sum(), len(cell), value).pvalue > 1e-4


def test_a_multi_arm_study_uses_its_most_significant_arm():
    arms = {"A": {"x": (20, 40)}, "B": {"x": (25, 40)}, "C": {"x": (10, 40)}}
    z = compute_wald_statistics(mw.Network().add_study("S", arms).evidence())
    assert z[0, 0] == pytest.approx(np.log(1 / 3) / np.sqrt(2 / 20 + 1 / 10 + 1 / 30))


@given(st.sampled_from(KINDS), st.floats(0, 1), st.floats(0, 1), st.integers() | st.text())
def test_a_larger_share_hides_more_of_the_same_studies(kind, first_share, second_share, seed):
    low, high = sorted([first_share, second_share])
    fewer, more = (set(Mechanism(kind, share, seed=seed).hidden(LIU)) for share in (low, high))
    assert fewer <= more
    assert abs(len(more) - 50 * high) <= 0.5 + 1e-9
    assert {outcome for _, outcome in more} <= {"Outcome 2"}


def test_seeds_are_compared_as_case_insensitive_text():
    ada, same_name, bea = (Mechanism("mcar", seed=s).hidden(LIU) for s in ("Ada", " ada", "Bea"))
    assert ada == same_name != bea
    assert Mechanism("mcar", seed=7).hidden(LIU) == Mechanism("mcar", seed="7").hidden(LIU)


def test_switching_a_study_off_keeps_the_other_hidden_results():
    mechanism = Mechanism("mnar", share=None)
    before = mechanism.hidden(LIU)
    assert mechanism.hidden(LIU.switch_off(before[0][0])) == before[1:]


def test_mar_is_independent_of_the_hidden_outcome():
    changed = LIU
    for study in LIU.records:
        changed = changed.set_result(study.name, study.arms[0], "Outcome 2", events=1)
    assert Mechanism("mar").hidden(changed) == Mechanism("mar").hidden(LIU)
    assert Mechanism("mnar").hidden(changed) != Mechanism("mnar").hidden(LIU)


def test_direction_uses_the_declared_direction(large_network):
    network, z = large_network
    for better, sign in [("higher", -1), ("lower", 1)]:
        hidden = Mechanism("direction").hidden(network.with_better(better))
        assert sign * np.mean([z[network.study_indices[study], 1] for study, _ in hidden]) > 1
    with pytest.raises(SimulationError, match="higher or lower"):
        Mechanism("direction").hidden(network.with_better(None))


def test_a_real_network_keeps_its_most_reported_outcome():
    network = mw.datasets.poison()
    count_reports = lambda net: net.to_frame().groupby("outcome")["study"].nunique()  # noqa: E731
    before, after = count_reports(network), count_reports(Mechanism("mnar", 0.5).apply(network))
    always = before.idxmax()
    assert after[always] == before[always]
    assert (after.drop(always) == before.drop(always) // 2).all()
    hidden = Mechanism("mar", outcome=always, always=before.idxmin()).hidden(network)
    assert {outcome for _, outcome in hidden} == {always}


def test_only_mar_needs_two_outcomes():
    network = Simulator(outcomes=1).network()
    assert len(Mechanism("mnar").apply(network).evidence().studies) == 35
    with pytest.raises(SimulationError, match="needs two outcomes"):
        Mechanism("mar").apply(network)


def test_probabilities_of_zero_and_one_limit_the_share():
    table = [1, 0.5, 0.5, 0]
    z = np.abs(compute_wald_statistics(LIU.evidence())[:, 0])
    hidden = {study for study, _ in Mechanism("mar", None, table).hidden(LIU)}
    assert {s for s, value in zip(LIU.studies, z, strict=True) if value < 1.64} <= hidden
    assert not {s for s, value in zip(LIU.studies, z, strict=True) if value > 2.58} & hidden
    for share in (0.02, 0.9):
        with pytest.raises(SimulationError, match=r"cannot be reached.*between \d+% and \d+%"):
            Mechanism("mar", share, table).hidden(LIU)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"kind": "nmar"}, "Choose from none, mcar"),
        ({"share": 30}, "between 0 and 1"),
        ({"share": float("nan")}, "between 0 and 1"),
        ({"table": [0.9, 1.2, 0.5, 0.5]}, "row 2, column 1 of the table is 1.2"),
        ({"table": [0.9, -0.1, 0.5, 0.5]}, "between 0 and 1"),
        ({"table": [[0.9, 0.5], [0.5, 0.5]]}, "takes 4 row"),
        ({"outcome": "Death"}, "'Death'"),
        ({"outcome": "Outcome 1", "always": "Outcome 1"}, "both"),
        ({"seed": 1.5}, "whole number or a name"),
        ({"study_aliases": [["A", 1]]}, "pairs of names"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(SimulationError, match=message):
        Mechanism(**{"kind": "mar", **settings}).apply(LIU)


def test_a_mechanism_round_trips_through_json_and_repr():
    mechanism = Mechanism("MAR", None, [1, 0.8, 0.5, 0.1], always="<b>'", seed="Zoë")
    assert "study_aliases" not in mechanism.to_dict()
    mechanism = mechanism.rename_study("A", "B").rename_outcome("x", "y")
    assert Mechanism.from_dict(json.loads(json.dumps(mechanism.to_dict()))) == mechanism
    assert eval(repr(mechanism)) == mechanism


@given(st.sampled_from(KINDS), st.lists(st.tuples(st.integers(0, 49), st.integers(0, 59))))
def test_renaming_studies_keeps_the_hidden_results(kind, renames):
    network, mechanism = LIU, Mechanism(kind)
    for index, number in renames:  # the new names reuse those that earlier renames released
        old, new = network.studies[index], f"Study {number}"
        if new not in network.studies:
            network, mechanism = network.rename_study(old, new), mechanism.rename_study(old, new)
    original_names = dict(zip(network.studies, LIU.studies, strict=True))
    hidden = [(original_names[study], outcome) for study, outcome in mechanism.hidden(network)]
    assert hidden == list(Mechanism(kind).hidden(LIU))


def test_renaming_outcomes_and_treatments_keeps_the_hidden_results():
    original = Mechanism("mnar", always="Outcome 2", outcome="Outcome 1")
    network, mechanism = LIU.rename_treatment("Treatment 1", "Usual care"), original
    for old, new in [("Outcome 1", "Pain"), ("Outcome 2", "Outcome 1")]:
        network, mechanism = network.rename_outcome(old, new), mechanism.rename_outcome(old, new)
    assert (mechanism.always, mechanism.outcome) == ("Outcome 1", "Pain")
    assert mechanism.hidden(network) == tuple((study, "Pain") for study, _ in original.hidden(LIU))


def test_renaming_back_restores_the_mechanism():
    mechanism = Mechanism("mar", outcome="x")
    renamed = mechanism.rename_study("A", "B").rename_study("B", "C").rename_outcome("x", "y")
    assert renamed.rename_study("C", "A").rename_outcome("y", "x") == mechanism
