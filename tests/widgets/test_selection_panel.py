"""The selection model in the panels, in the other analyses, and from the command line."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import mmtc_widgets as mw
from mmtc_widgets.analysis.reporting_bias.selection import (
    SEARCH_RATIOS,
    SelectionEstimate,
    find_tipping_ratios,
)
from mmtc_widgets.analysis.reporting_bias.selection_table import _describe_changes
from mmtc_widgets.cli.fit import fit as fit_command
from mmtc_widgets.model.selection.setting import describe_selection
from mmtc_widgets.model.selection_data import list_selection_notes
from mmtc_widgets.network import Labels
from mmtc_widgets.widgets.testing import Driver
from tests.inference.test_selection_fits import MODEL, build_pairwise_network, integrate_posterior

DIRECTION_MODEL = MODEL.replace(selection=mw.ReportingRatio(6, "direction"))


def test_a_click_on_an_unreported_result_marks_it_and_can_be_undone():
    session = mw.Session(build_pairwise_network(), MODEL, background=False)
    driver = Driver(mw.widgets.StudyGrid(session), sample=False)
    for expected in (("y",), ()):
        driver.use("grid", ["Study 7", "y"])
        assert session.network.study("Study 7").unmeasured == expected
    session.undo()
    assert session.network.study("Study 7").unmeasured == ("y",)


def test_a_tipping_ratio_is_where_a_limit_first_crosses_no_effect():
    def build_estimate(ratio):
        shift = np.log(ratio)
        limits = [(np.log(4) - shift, 9), (-9, np.log(30) - shift), (-9, -1), (-9, shift - 1)]
        table = pd.DataFrame(limits, columns=["lower", "upper"])
        keys = {"outcome": ["y", "y", "z", "z"], "treatment": list("ABAB"), "comparator": "P"}
        return SelectionEstimate(table.assign(**keys), True)

    table = find_tipping_ratios(list(map(build_estimate, SEARCH_RATIOS)), {"y": "higher"})
    assert table["tipping_ratio"].tolist() == pytest.approx([4, 30, np.inf, np.e])
    assert table["conclusion"].tolist() == ["better", "unclear", "lower", "lower"]
    assert table["new_conclusion"].tolist() == ["unclear", "worse", "lower", "unclear"]
    assert "just above 1, A on y" in _describe_changes(table.assign(tipping_ratio=1.02), Labels())


def test_a_ratio_of_1_is_described_as_equal_odds():
    assert "the same odds" in describe_selection(mw.ReportingRatio(1))


@pytest.mark.parametrize("selection", [mw.ReportingRatio(6, "direction"), "direction"])
def test_selection_by_direction_names_the_arms_that_it_is_judged_against(selection):
    network = mw.Network()
    for first, second in ("PA", "PB", "AB"):
        results = {first: {"y": (10, 50)}, second: {"y": (20, 50)}}
        network = network.add_study(first + second, results)
    network = network.add_study("unreported", {"P": 40, "B": 40}).with_better("higher")
    model = MODEL.replace(selection=selection)
    (note,) = list_selection_notes(network, model)
    assert "better than “P”" in note and "arm, than “A”." in note
    (note,) = list_selection_notes(network.with_reference("B"), model)
    assert "better than “B”" in note and "arm, than “P”." in note
    assert list_selection_notes(network, MODEL.replace(selection=6)) == ()


@pytest.mark.slow
def test_tipping_ratios_carry_the_selection_models_caveats():
    network = build_pairwise_network().mark_unreported("unmeasured")
    notes = mw.fit(network, MODEL, progress=False).find_tipping_ratios().notes
    assert "No unreported result is suspect" in notes[-1]


@pytest.mark.slow
def test_the_slider_moves_the_effect_and_can_enter_the_model():
    session = mw.Session(build_pairwise_network(), MODEL, background=False)
    driver = Driver(mw.widgets.SelectionModel(session))

    def get_median():
        return driver.panel.draw().results[0].result["median"].item()

    assert get_median() == session.fit.effects()["median"].item()
    driver.use("by", "Significant and favourable")
    driver.use("ratio", 6)
    assert get_median() == pytest.approx(integrate_posterior(6)[1], abs=0.02)
    assert "No conclusion changes up to a ratio of 100." in driver.text
    assert "4 unreported results are suspect" in driver.text
    driver.use("ratio", 0.5)
    assert "must be 1 or more, not 0.5" in driver.text

    driver.use("more", True)
    driver.use("model", "a ratio of 6")
    assert session.model == DIRECTION_MODEL
    assert session.fit.effects()["median"].item() == pytest.approx(get_median(), abs=0.03)
    driver.use("model", "no selection")
    driver.use("arms", ["P", "A"])
    driver.use("add")
    assert "needs the arm sizes of “Study 11”" in driver.text
    driver.use("size:P", "25")
    driver.use("size:A", "26")
    assert "5 unreported results are suspect" in driver.text


@pytest.mark.slow
def test_every_other_analysis_states_the_assumption_or_says_why_it_does_not_apply():
    network = build_pairwise_network()
    fit = mw.fit(network, DIRECTION_MODEL)
    for result in (fit.effects(), fit.ranks(), fit.league(), fit.parameters()):
        assert any("has 6 times the odds of being reported" in note for note in result.notes)
    assert "reported results only" in " ".join(fit.deviance().notes)
    assert "reported results" in " ".join(fit.compute_contributions("A", "y").notes)
    assert list(fit.to_arviz().posterior["log_odds"]) == ["intercept: y"]
    assert "mw.ReportingRatio(6.0, by='direction')" in fit.script()
    refused = (
        *(fit.cpo, fit.leave_one_out, fit.unreported, fit.tipping_point),
        *(fit.screen_splits, fit.micm, fit.design_by_treatment, fit.find_tipping_ratios),
        lambda: mw.compare_models({"with": fit, "without": mw.fit(network, MODEL)}),
    )
    for analysis in refused:
        with pytest.raises(ValueError, match="selection model"):
            analysis()


@pytest.mark.slow
def test_the_command_sets_a_selection_model_on_a_saved_file(tmp_path):
    mw.save(mw.Session(build_pairwise_network(), MODEL), tmp_path / "trials.mmtc")
    options = [str(tmp_path / "trials.mmtc"), "--out", str(tmp_path)]
    settings = ["--set", "selection.by=direction", "--set", "selection=6"]
    result = CliRunner().invoke(fit_command, [*options, *settings])
    assert result.exit_code == 0, result.output
    median = pd.read_csv(tmp_path / "effects.csv")["median"].item()
    assert median == pytest.approx(integrate_posterior(6)[1], abs=0.02)
