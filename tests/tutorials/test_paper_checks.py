"""The calculations behind tutorial 4's copula picture and tutorial 6's checks of the paper."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmtc_widgets as mw
from mmtc_widgets.tutorial.dependence import compute_cell_densities
from mmtc_widgets.tutorial.liu_alcohol import LABELLED_EFFECTS
from mmtc_widgets.tutorial.liu_orderings import ORDERINGS, compare_orderings, score_orderings
from mmtc_widgets.tutorial.liu_pairs import split_into_pairs

RESULTS_DIRECTORY = Path(__file__).parents[2] / "benchmarks" / "results"


@given(st.floats(0.1, 18))
def test_cell_densities_have_uniform_margins_and_claytons_corner(theta):
    densities = compute_cell_densities("clayton", theta)
    assert densities.mean(axis=0) == pytest.approx(np.ones(5))
    assert densities[0, 0] == pytest.approx(25 * (2 * 0.2**-theta - 1) ** (-1 / theta))


def test_the_twelve_orderings_are_distinct_permutations():
    assert len(set(ORDERINGS.values())) == 12
    assert all(sorted(each) == sorted(LABELLED_EFFECTS) for each in ORDERINGS.values())
    assert list(map(str, ORDERINGS["by drug: DIS, RD, RH"][2:4])) == [
        "Naltrexone, RH",
        "Acamprosate, DIS",
    ]


@pytest.mark.parametrize("ordering", ORDERINGS)
def test_a_planted_ordering_is_recovered(ordering):
    ours = np.random.default_rng(0).uniform(0.1, 0.4, (9, 4))
    paper = ours[[LABELLED_EFFECTS.index(effect) for effect in ORDERINGS[ordering]]] / 1.1
    scores = score_orderings(paper, ours)
    assert scores.index[0] == ordering
    assert list(scores.iloc[0][["correlation", "gap_percent"]]) == pytest.approx([1, 10])
    centred = [(np.log(each) - np.log(each).mean(axis=0)).ravel() for each in (paper, ours)]
    as_labelled = scores.query("as_labelled").correlation.item()
    assert as_labelled == pytest.approx(np.corrcoef(centred)[0, 1])


@pytest.mark.parametrize("fits", [{}, {11: None}])
def test_degrees_of_freedom_that_the_paper_lacks_are_refused(fits):
    with pytest.raises(ValueError, match=r"among \[9, 10, 12, 15\]"):
        compare_orderings(fits)


@pytest.mark.parametrize(
    "all_pairs, expected", [(False, ["A v P", "B v P"]), (True, ["A v P", "B v P", "B v A"])]
)
def test_pairs_keep_each_arms_results(all_pairs, expected):
    events = {"A": 10, "P": 20, "B": 30}
    arms = {name: {"death": (count, 100)} for name, count in events.items()}
    network = mw.Network().add_study("Two", {name: arms[name] for name in "PA"})
    network = network.add_study("Three", arms).with_reference("P")
    paired = split_into_pairs(network, all_pairs=all_pairs)
    assert list(paired.studies) == ["Two", *(f"Three: {pair}" for pair in expected)]
    rows = paired.to_frame()
    assert (rows.events == rows.treatment.map(events)).all() and len(rows) == 2 * len(expected) + 2
    with pytest.raises(ValueError, match="switched off"):
        split_into_pairs(network.switch_off("Three"))


def test_the_figures_that_tutorial_6_quotes_for_all_pairs_are_the_benchmarks():
    values = pd.read_csv(RESULTS_DIRECTORY / "liu-alcohol-pairs.csv", index_col=0)["all pairs"]
    assert list(values.filter(regex="(DIS|RD)$")) == pytest.approx([0.34, 0.37], abs=0.02)
    assert values["DIC"] == pytest.approx(1350, abs=10)
    assert list(values.filter(like="Best")) == pytest.approx([0.31, 0.02], abs=0.02)
