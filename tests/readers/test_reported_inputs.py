"""One file for each kind of input that was once misread or refused, with its right result."""

from math import log
from pathlib import Path

import pandas as pd
import pytest
from pytest import approx

from mmtc_widgets import DataError, inspect_data, read_network
from tests.readers.support import get_effect, get_numbers

INPUTS = Path(__file__).with_name("inputs")
TWO_GROUPS = {"Treatment": (10, 100), "Control": (20, 100)}
NAMED_ARMS = {"A": (8, 30), "B": (10, 30)}


def read_input(name, **options):
    return read_network(next(INPUTS.glob(f"{name}.*")), **options)


def get_question(name):
    (problem,) = inspect_data(next(INPUTS.glob(f"{name}.*"))).problems
    return problem


@pytest.mark.parametrize(
    ("name", "study_count", "study", "outcome", "expected"),
    [
        ("tab_header_with_space", 2, "Kim 2010", "death", {"B": (9, 80), "C": (4, 80)}),
        ("arm_number", 2, "Birch", None, NAMED_ARMS),
        ("arm_is_role", 2, "Birch", None, NAMED_ARMS),
        ("two_groups_metafor", 2, "Alder", None, TWO_GROUPS),
        ("two_groups_no_treatment_columns", 2, "Alder", None, TWO_GROUPS),
        ("two_groups_read_as_outcomes", 2, "Birch", None, {"patch": (15, 90), "Control": (9, 90)}),
        (
            "two_groups_silent",
            2,
            "Alder",
            None,
            {"gum": (30, 200), "patch": (36, 210), "Control": (20, 200)},
        ),
        ("revman5_export", 2, "Birch 2004", "Death", {"Drug": (5, 60), "Control": (9, 61)}),
        ("revman_web_rows", 2, "Birch 2004", "Death", {"Treatment": (5, 60), "Control": (9, 61)}),
        ("stata_wide", 2, "1", None, {"A": (9, 100), "C": (20, 100)}),
        ("stata_long", 1, "1", None, {"A": (9, 140), "C": (23, 140)}),
        ("metafor_means", 1, "Alder", None, {"placebo": (40, 0.1, 1.1), "A": (42, -0.9, 1.2)}),
        ("glued_outcome_headers", 1, "Alder", "SAE", {"PBO": (2, 100), "A": (4, 100)}),
        ("glued_outcome_headers", 1, "Alder", "PASI", {"PBO": (3, 100), "A": (40, 100)}),
        ("binary_and_continuous", 1, "Alder", "responders", {"Placebo": (12, 50), "A": (22, 52)}),
        (
            "binary_and_continuous",
            1,
            "Alder",
            "mean",
            {"Placebo": (50, 14.1, 7.2), "A": (52, 11, 7.9)},
        ),
        ("asterisk_missing", 2, "Birch", "remission", {"Placebo": (6, 30), "A": (11, 30)}),
    ],
)
def test_arm_results_are_read_with_no_options(name, study_count, study, outcome, expected):
    network = read_input(name)
    assert len(network.studies) == study_count
    assert get_numbers(network, study, outcome) == expected


@pytest.mark.parametrize(
    ("name", "measure", "comparison", "expected"),
    [
        ("pairwise_with_arm_columns", "mean_difference", ("Birch", "A", "Placebo"), (-2, 0.5)),
        ("pairwise_with_arm_columns", "mean_difference", ("Birch", "B", "Placebo"), (-0.5, 0.5)),
        ("pairwise_risk_ratio", "log_ratio", ("Alder", "A", "Placebo"), (log(0.5), 0.1732)),
        ("pairwise_two_outcomes", "contrast", ("Alder", "A", "PBO", "outcome 1"), (1.2, 0.2)),
        ("pairwise_two_outcomes", "contrast", ("Birch", "B", "PBO", "outcome 2"), (-0.2, 0.5)),
        ("pairwise_two_outcomes_silent", "contrast", ("Alder", "A", "PBO"), (1.2, 0.2)),
        ("ratio_in_effect_column", "log_hazard", ("Alder", "A", "Placebo"), (log(0.7), 0.1228)),
        ("hr_with_ci", "log_hazard", ("Cedar", "A", "B"), (log(0.9), log(1.16 / 0.7) / 3.92)),
        ("hr_te_endpoint", "log_hazard", ("a", "d", "x", "OS"), (-0.223, 0.098)),
        ("wide_loghr2", "log_hazard", ("Birch", "B", "Placebo"), (-0.4, 0.16)),
        ("wide_loghr", "log_hazard", ("Birch", "C", "Placebo"), (-0.5, 0.18)),
        ("lnhr_lnse", "log_hazard", ("Alder", "A", "Placebo"), (-0.3, 0.1)),
        ("mvmeta_wide", "contrast", ("Alder", "Treatment", "Control"), (0.4, 0.1)),
        ("person_years", "log_rate", ("Alder", "diet", "control"), (log(0.5), (2 / 40) ** 0.5)),
        # The two contrasts' variances, less twice the baseline arm's.
        ("bugsnet_headers", "contrast", ("Alder", "3", "2"), (-0.2, (0.0884 - 0.04) ** 0.5)),
        ("bugsnet_lor_var", "log_odds", ("Alder", "3", "2"), (-0.2, (0.0884 - 0.04) ** 0.5)),
    ],
)
def test_effects_are_read_with_no_options(name, measure, comparison, expected):
    network = read_input(name)
    assert set(network.measures.values()) == {measure}
    assert get_effect(network, *comparison) == approx(expected, abs=1e-4)


def test_mvmeta_covariance_gives_the_correlation():
    ((*outcomes, correlation),) = read_input("mvmeta_wide").study("Alder").correlations
    assert outcomes == ["outcome 1", "outcome 2"]
    assert correlation == approx(0.003 / (0.01 * 0.008) ** 0.5)


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("same_name_two_trials", ("Alder 2003", "Alder 2009", "Birch 2005")),
        ("same_name_merge_arms", ("Alder 2003", "Alder 2004")),
    ],
)
def test_one_name_with_two_years_is_a_question(name, expected):
    question = get_question(name)
    assert "“year”" in question.message and "merge" not in str(question)
    assert read_input(name, **question.answers[0].options).studies == expected
    with pytest.raises(DataError, match="separate trials"):
        read_input(name, merge_arms=True)


@pytest.mark.parametrize(
    ("name", "column"), [("unnamed_count", "death"), ("age_as_only_outcome", "deaths")]
)
def test_hint_names_the_missing_role_and_its_column(name, column):
    assert f'columns={{"events": "{column}"}}' in str(get_question(name))
    network = read_input(name, columns={"events": column})
    assert network.measures == {"outcome": "log_odds"} and not network.study_columns


def test_further_outcomes_are_a_question():
    question = get_question("second_outcome_dropped")
    network = read_input("second_outcome_dropped", **question.answers[0].options)
    assert [get_numbers(network, "Alder", o)["A"][0] for o in network.outcomes] == [20, 15, 9]


def test_mixed_scales_are_a_question():
    question = get_question("mixed_scales")
    assert "20-fold" in question.message
    network = read_input("mixed_scales", **question.answers[0].options)
    assert network.measures == {"outcome": "standardised"}


def test_percent_formatted_counts_are_refused():
    with pytest.raises(DataError, match="“30%” in the column “events” is formatted as a percent"):
        read_input("percent_cells")


def test_each_sheet_is_an_outcome_on_request():
    network = read_input(
        "outcome_per_sheet", **get_question("outcome_per_sheet").answers[0].options
    )
    assert network.outcomes == ("pain", "sleep") and network.studies == ("Alder",)
    assert get_numbers(network, "Alder", "sleep") == {"Placebo": (40, 5, 2), "A": (40, 4, 2)}


def test_citations_with_commas_do_not_change_the_separator():
    columns = {"study": "key", "treatment 1": "grp1", "treatment 2": "grp2"}
    network = read_input("citation_text", columns=columns | {"difference": "g", "se": "g_se"})
    assert get_effect(network, "k2", "B", "Control") == approx((0.2, 0.1))


def test_small_discrepancy_in_contrasts_is_reconciled():
    network = read_input("contrasts_do_not_add_up")
    # The loop's discrepancy of 0.12 is shared equally among its three contrasts.
    assert get_effect(network, "Alder", "A", "Placebo") == approx((-1.54, 0.14))
    assert get_effect(network, "Alder", "B", "A") == approx((-0.14, 0.21))
    assert "least squares" in network.notices[0]


@pytest.mark.parametrize(("right", "wrong"), [("-0.10", "0.10"), ("-1.72", "1.72")])
def test_wrong_sign_is_refused(right, wrong):
    with pytest.raises(DataError, match="do not add up"):
        read_network((INPUTS / "contrasts_do_not_add_up.csv").read_text().replace(right, wrong))


def test_small_discrepancy_in_standard_errors_is_reconciled():
    network = read_input("ses_do_not_add_up")
    assert get_effect(network, "Alder", "B", "A") == approx((-0.2, 0.42), rel=0.1)
    assert "least squares" in network.notices[0]


def test_shared_control_variance_comes_from_arm_sizes():
    network = read_input("multiarm_vs_control_only")
    # Equal arms: the control has half of each contrast's variance.
    expected_se = ((0.15**2 + 0.16**2) / 2) ** 0.5
    assert get_effect(network, "Alder", "B", "A") == approx((-0.1, expected_se))
    assert "arm sizes" in network.notices[0]


def test_trial_of_doses_is_set_aside_after_merging():
    network = read_input("dose_only_trial", merge_arms=True)
    assert network.studies == ("Alder",) and "“Birch”" in network.notices[0]
    assert get_numbers(network, "Alder")["A"] == (20, 80)


def test_dataframe_reads_like_its_file():
    assert read_network(pd.read_csv(INPUTS / "dataframe_na.csv")) == read_input("dataframe_na")


def test_control_with_alternative_names_is_the_reference():
    assert read_input("placebo_slash").reference == "Placebo/Control"
