"""Evidence and its graph, against closed forms and networkx."""

from itertools import combinations

import networkx as nx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import gamma, logit

from mmtc_widgets import DataError, Network, read_network
from mmtc_widgets.network import graph


def build_trial(**arms):
    return Network().add_study("s", {name: {"y": result} for name, result in arms.items()})


def test_a_zero_cell_corrects_all_arms_of_that_study_and_outcome_only():
    arms = {
        "A": {"x": (0, 10), "y": (2, 10)},
        "B": {"x": (3, 10), "y": (4, 10)},
        "C": {"x": (5, 9)},
    }
    net = Network().add_study("s", arms)
    raw, corrected = net.evidence(), net.evidence(corrected=True)
    assert raw.events.tolist() == [0, 2, 3, 4, 5]
    assert corrected.events.tolist() == [0.5, 2, 3.5, 4, 5.5]
    assert corrected.n.tolist() == [11, 10, 11, 10, 10]
    assert raw.y == pytest.approx(logit(corrected.events / corrected.n))
    assert raw.variance[0] == pytest.approx(1 / 0.5 + 1 / 10.5)
    assert net.switch_off(treatment="A").evidence(corrected=True).events.tolist() == [3, 5]


def test_mirrored_zero_cells_give_opposite_log_odds():
    one, other = (
        build_trial(A=(0, 20), B=(5, 30)).evidence(),
        build_trial(A=(20, 20), B=(25, 30)).evidence(),
    )
    assert one.y == pytest.approx(-other.y) and one.variance == pytest.approx(other.variance)


def test_standardised_means_give_hedges_g():
    net = build_trial(A={"mean": 50, "sd": 10, "n": 12}, B={"mean": 58, "sd": 14, "n": 20})
    evidence = net.with_measure("y", "standardised").evidence()
    g = 8 / np.sqrt((11 * 100 + 19 * 196) / 30) * gamma(15) / gamma(14.5) / np.sqrt(15)
    assert np.diff(evidence.y) == pytest.approx([g])
    assert evidence.variance.sum() == pytest.approx(1 / 12 + 1 / 20 + g**2 / 64)
    assert evidence.scale.tolist() == [1]


def test_the_scale_follows_the_unit_and_ignores_the_origin():
    def build_evidence(unit, origin):
        arms = {"A": (3, 0.5), "B": (5, 0.2)}
        means = {t: {"mean": origin + unit * m, "se": unit * se} for t, (m, se) in arms.items()}
        return build_trial(**means).evidence()

    small, large = build_evidence(1, 0), build_evidence(1000, 1e6)
    assert large.scale == pytest.approx(1000 * small.scale)
    assert large.y == pytest.approx(1000 * small.y)
    assert large.y + large.offset == pytest.approx([1_003_000, 1_005_000])


def test_pseudo_arms_reproduce_the_contrasts_covariance():
    net = build_trial(
        A={"se": 0.3}, B={"difference": 1, "se": 0.5}, C={"difference": -2, "se": 0.6}
    )
    evidence, contrasts = net.evidence(), np.array([[-1, 1, 0], [-1, 0, 1]])
    assert contrasts @ evidence.y == pytest.approx([1, -2])
    covariance = contrasts @ np.diag(evidence.variance) @ contrasts.T
    assert covariance == pytest.approx(np.array([[0.25, 0.09], [0.09, 0.36]]))


@pytest.mark.parametrize(
    "net",
    [
        Network(),
        Network().add_outcome("y").add_treatment("A"),
        Network().add_study("s", ["A", "B"]),
        build_trial(A=(0, 1), B=(0, 1)),
        build_trial(A=(1, 1e6), B=(1e6, 1e6)).add_outcome("unreported", measure="mean_difference"),
        build_trial(**{f"T{k}": (k, 9) for k in range(10)}),
        build_trial(A={"mean": 0, "se": 1e-9}, B={"mean": 0, "se": 1e9}),
        build_trial(A=(1, 2), B=(1, 2)).switch_off(treatment="A"),
    ],
)
def test_tiny_and_extreme_networks_give_finite_evidence(net):
    evidence = net.evidence()
    assert np.isfinite([evidence.y, evidence.variance]).all() and (evidence.variance > 0).all()
    assert (evidence.scale > 0).all()
    shape = len(net.treatments), len(net.outcomes)
    assert (
        graph.classify_evidence(evidence).shape == graph.label_components(evidence).shape == shape
    )
    assert Network.from_dict(net.to_dict()) == net
    assert repr(net) and len(net.to_frame()) == len(evidence.y)


def test_no_events_anywhere_is_reported():
    assert "nobody had the event" in build_trial(A=(0, 10), B=(0, 10)).notices[0]


@given(
    st.lists(st.sets(st.integers(0, 6), min_size=2, max_size=4), min_size=1, max_size=7), st.data()
)
def test_basis_agrees_with_networkx(designs, data):
    net = Network()
    for design in designs:
        net = net.add_study(None, {str(k): {"y": (1, 5)} for k in design})
    comparator = data.draw(st.sampled_from(net.treatments))

    def is_linked(treatment, studies):
        links = nx.Graph(pair for design in studies for pair in combinations(map(str, design), 2))
        links.add_nodes_from(net.treatments)
        return nx.has_path(links, treatment, comparator)

    classes = graph.classify_evidence(net.evidence(), net.treatments.index(comparator))[:, 0]
    for treatment, basis in zip(net.treatments, classes, strict=True):
        others = [d for d in designs if not {int(treatment), int(comparator)} <= d]
        direct, indirect = len(others) < len(designs), is_linked(treatment, others)
        expected = ["none", "indirect", "direct", "mixed"][2 * direct + indirect]
        assert basis == ("none" if treatment == comparator else expected)


@pytest.mark.parametrize(
    ("row", "count", "limit"),
    [
        ("{i},A,y,1,2\n{i},B,y,1,2", 5001, "5,001 studies"),
        ("{i},A,y,1,2\n{i},T{i},y,1,2", 100, "101 treatments"),
        ("1,A,y{i},1,2\n1,B,y{i},1,2", 11, "11 outcomes"),
    ],
)
def test_limits_are_stated_and_reachable(row, count, limit):
    lines = ["study,treatment,outcome,events,n", *(row.format(i=i) for i in range(count))]
    assert read_network("\n".join(lines[:-1])).evidence().studies
    with pytest.raises(DataError, match=limit):
        read_network("\n".join(lines))
