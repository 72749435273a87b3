"""The order and the labels of the rows of the forest plot and the ranks, through edits."""

from dataclasses import replace

import pytest

import mmtc_widgets as mw
from mmtc_widgets.analysis.effects.comparison_table import merge_outcomes
from mmtc_widgets.widgets.testing import Driver
from tests.chart_support import list_row_labels
from tests.table_support import parse_numbers, read_table

POISON = mw.datasets.poison()


class UnfinishedEffects(mw.widgets.Effects):
    """A forest plot that is rendered as if sampling were still in progress."""

    def render(self, ui, live):
        super().render(ui, replace(live, finished=False))


def create_sorted_driver(panel_class):
    driver = Driver(panel_class(mw.Session(POISON, "achana-2b", background=False)))
    driver.use("sort", "Best first")
    return driver


def list_plotted_labels(driver):
    [shown] = driver.panel.draw().results
    return list_row_labels(shown.result.chart(**shown.chart_options))


@pytest.mark.slow
def test_the_table_has_the_order_of_the_plot():
    driver = create_sorted_driver(mw.widgets.Effects)
    expected_labels = list_plotted_labels(driver)
    driver.use("table", True)
    table = read_table(driver)
    assert table["Treatment"].tolist() == expected_labels
    medians = [numbers[0] for numbers in map(parse_numbers, table.iloc[:, 1]) if numbers]
    assert len(medians) > 1 and medians == sorted(medians, reverse=True)

    driver.panel.session.pin("Pinned")
    table = read_table(driver)
    assert table["Treatment"].tolist()[::2] == expected_labels
    assert table["Fit"].tolist() == ["Now", "Pinned"] * len(expected_labels)


@pytest.mark.slow
def test_an_edit_is_sorted_before_sampling_has_finished():
    driver = create_sorted_driver(UnfinishedEffects)
    session, expected_labels = driver.panel.session, list_plotted_labels(driver)
    best_name = POISON.labels.resolve_name("treatment", expected_labels[0])
    session.network = POISON.rename_treatment(best_name, "Renamed")
    assert list_plotted_labels(driver) == ["Renamed", *expected_labels[1:]]


@pytest.mark.slow
def test_every_view_of_the_ranks_can_be_sorted():
    driver = create_sorted_driver(mw.widgets.Ranks)
    ranks = driver.panel.fit.ranks("medicines")
    for view, column in [("Probability best", "p_best"), ("Cumulative", "sucra")]:
        driver.use("view", view)
        [shown] = driver.panel.draw().results
        expected = ranks.sort_values(column, ascending=False, kind="stable")["treatment"].tolist()
        assert list(dict.fromkeys(shown.result["treatment"])) == expected
    driver.use("view", "SUCRA")
    expected_labels = list(map(POISON.labels.format_treatment, expected))
    assert list_plotted_labels(driver) == expected_labels
    driver.use("sort", "By name")
    assert list_plotted_labels(driver) == sorted(expected_labels)


def test_a_treatment_that_only_a_pin_has_keeps_its_label():
    remaining = POISON.merge_treatments(["E", "E+HV"], "E")
    assert "E+HV" not in remaining.labels.treatments
    assert merge_outcomes([remaining, POISON]).labels == POISON.labels


def test_a_pins_label_is_dropped_if_another_treatment_now_has_it():
    label = POISON.labels.format_treatment("E+HV")
    current = POISON.merge_treatments(["E", "E+HV"], "E").with_labels(treatments={"E": label})
    labels = merge_outcomes([current, POISON]).labels
    assert (labels.format_treatment("E"), labels.format_treatment("E+HV")) == (label, "E+HV")
