"""Tables as reviewers write them by hand, with no program's conventions."""

from math import log

import pytest

from mmtc_widgets import DataError, inspect_data, read_network
from tests.readers.support import build_workbook, get_effect, get_numbers, join_rows

COUNTS = {"X": (5, 100), "Placebo": (10, 101)}
# Standard normal quantiles, by two-sided confidence level in percent.
QUANTILES = {80: 1.281552, 95: 1.959964, 97.5: 2.241403}


def read_with_answer(text, label):
    (question,) = inspect_data(text).problems
    (answer,) = (answer for answer in question.answers if answer.label == label)
    return read_network(text, **answer.options)


def approximate_log_ratio(level=95):
    return pytest.approx((log(0.6), log(0.9 / 0.4) / (2 * QUANTILES[level])), rel=1e-5)


@pytest.mark.parametrize(
    "rows",
    [
        ('Study,Treatment,"Events, n (%)",N', "a,X,5 (5.0),100", "a,Placebo,10 (9.9%),101"),
        ("Study,Treatment,Events,N,Events (%)", "a,X,5,100,5", "a,Placebo,10,101,10"),
        ("Study,Treatment,No. events,No. of patients", "a,X,5,100", "a,Placebo,10,101"),
        ("Study,Treatment,Events,No events", "a,X,5,95", "a,Placebo,10,91"),
        ("Study,Arm A,Arm B,Events A,N A,Events B,N B", "a,Placebo,X,10,101,5,100"),
        ("Study,Treatment,Events,N", "a,,,", ",X,5,100", ",Placebo,10,101"),
        ("Study,Treatment,Events,N", "Adults,,,", "a,X,5,100", "a,Placebo,10,101"),
        ("Study,Drug,Control,tdeath,tnodeath,cdeath,cnodeath", "a,X,Placebo,5,95,10,91"),
        ("Study,Comparison,r1,n1,r2,n2", "a,X vs. Placebo,5,100,10,101"),
        (
            "Study,Drug,Control,Death events exp,N exp,Death events ctrl,N ctrl",
            "a,X,Placebo,5,100,10,101",
        ),
    ],
    ids=lambda rows: rows[0],
)
def test_counts_are_read_with_no_options(rows):
    assert get_numbers(read_network(join_rows(*rows)), "a") == COUNTS


@pytest.mark.parametrize(
    ("header", "row", "level"),
    [
        ("Trial,Experimental,Control,OS HR,OS lower,OS upper", "a,X,P,0.6,0.4,0.9", 95),
        ("Trial,Drug,Versus,Hazard ratio (95% CI)", "a,X,P,0·60 (0·40–0·90)", 95),
        ("trial_id,treatment_arm,comparator_arm,hr,hr_lower,hr_upper", "a,X,P,0.6,0.4,0.9", 95),
        ("Trial,Comparison,HR (97.5% CI)", "a,X versus P,0.6 (0.4-0.9)", 97.5),
        ("Trial,Drug,Control,HR,lower,upper,CI level", "a,X,P,0.6,0.4,0.9,80%", 80),
        ("Trial,Drug,Control,HR,lower,upper,conf.level", "a,X,P,0.6,0.4,0.9,0.8", 80),
    ],
)
def test_hazard_ratios_are_read_at_their_confidence_level(header, row, level):
    network = read_network(join_rows(header, row))
    assert get_effect(network, "a", "X", "P") == approximate_log_ratio(level)


def test_invalid_confidence_level_is_refused():
    with pytest.raises(DataError, match="not a confidence level"):
        read_network(join_rows("study,t1,t2,HR,lower,upper,CI level", "a,X,P,0.6,0.4,0.9,0.05"))


@pytest.mark.parametrize("header", ["Event rate", "Response (%)", "Percent responders", "Median"])
def test_summary_is_neither_read_nor_offered_as_a_count(header):
    text = join_rows(f"Study,Treatment,{header},N", "a,P,30,120", "a,X,45,118")
    (question,) = inspect_data(text).problems
    assert "percentage" in question.message.lower()
    assert {answer.label for answer in question.answers} <= {"", "They are numbers of people"}


def test_percentage_threshold_in_a_header_is_still_a_count():
    text = join_rows("Study,Treatment,50% responders,N", "a,X,5,100", "a,Placebo,10,101")
    assert get_numbers(read_network(text), "a") == COUNTS


def test_control_column_before_numbered_results_is_a_question():
    text = join_rows("Study,Control,Treatment,r1,n1,r2,n2", "a,Placebo,X,10,101,5,100")
    assert get_numbers(read_with_answer(text, "“Control” is arm 1"), "a") == COUNTS


def test_group_sizes_are_not_read_as_treatment_codes():
    text = join_rows("Study,Intervention,Control,SMD,SE", "a,40,41,-0.3,0.2", "b,52,50,0.1,0.2")
    assert set(read_with_answer(text, "Sizes").treatments) == {"Treatment", "Control"}


@pytest.mark.parametrize(
    ("label", "expected"), [("“t1” minus “t2”", 0.5), ("“t2” minus “t1”", -0.5)]
)
def test_direction_of_an_unnamed_contrast_is_a_question(label, expected):
    network = read_with_answer(join_rows("study,t1,t2,y,se", "a,X,P,0.5,0.2"), label)
    assert get_effect(network, "a", "X", "P") == pytest.approx((expected, 0.2))


def test_unrecognised_comparator_column_is_offered():
    text = join_rows("Study,Reference,Treatment,lnOR,SE", "a,Placebo,X,-0.3,0.1")
    network = read_with_answer(text, "Each row is its “Treatment” against its “Reference”")
    assert get_effect(network, "a", "X", "Placebo") == pytest.approx((-0.3, 0.1))


@pytest.mark.parametrize("header", ["SD/SE", "SD", "dispersion_value"])
def test_each_row_states_whether_its_dispersion_is_sd_or_se(header):
    text = join_rows(f"Study,Treatment,N,Mean,{header},Type", "a,P,16,5,2,SD", "a,X,25,4,0.5,SEM")
    assert get_effect(read_network(text), "a", "X", "P") == pytest.approx((-1, 0.5**0.5))


@pytest.mark.parametrize(("header", "cells"), [("Mean,SD/SE", "{},2"), ("Mean (SD/SE)", "{} (2)")])
def test_header_that_names_sd_and_se_is_a_question(header, cells):
    rows = f"a,P,16,{cells.format(5)}", f"a,X,16,{cells.format(4)}"
    text = join_rows(f"Study,Treatment,N,{header}", *rows)
    network = read_with_answer(text, "All are standard deviations")
    assert network.outcomes == ("outcome",)
    assert get_effect(network, "a", "X", "P") == pytest.approx((-1, 0.5**0.5))


def test_doses_can_be_separate_treatments():
    text = join_rows("Study,Dose (mg),Drug,r,n", "a,0,P,1,50", "a,10,X,2,50", "a,20,X,3,50")
    network = read_with_answer(text, "Each dose is a separate treatment")
    assert get_numbers(network, "a") == {"P": (1, 50), "X 10": (2, 50), "X 20": (3, 50)}
    assert get_numbers(read_with_answer(text, "Merge those arms"), "a")["X"] == (5, 100)


def test_recurrent_events_above_n_are_offered():
    text = join_rows(
        "Trial,Drug,Patients,Relapses,Patient-years", "a,P,100,150,90", "a,X,100,110,95"
    )
    assert read_with_answer(text, "“Relapses”: events").measures == {"outcome": "log_rate"}


def test_column_can_count_those_without_the_event():
    text = join_rows("Study,Treatment,Events,Survivors", "a,X,5,95", "a,Placebo,10,91")
    network = read_with_answer(text, "“Survivors” counts those without the event")
    assert get_numbers(network, "a") == COUNTS


def test_heading_rows_can_be_outcomes():
    text = join_rows(
        "Study,Treatment,Events,N",
        *("Death,,,", "a,X,1,100", "a,Placebo,2,101"),
        *("Stroke,,,", "a,X,5,100", "a,Placebo,10,101"),
    )
    network = read_with_answer(text, "Each “heading” is a separate outcome")
    assert get_numbers(network, "a", "Stroke") == COUNTS


def test_each_group_of_a_two_row_header_keeps_its_own_size():
    rows = [
        ["Study", "Treatment", "Pain", None, None, "Withdrawal", None],
        [None, None, "Mean", "SD", "N", "Events", "Total"],
        ["a", "X", 4, 2, 90, 5, 100],
        ["a", "Placebo", 5, 2, 91, 10, 101],
    ]
    network = read_network(build_workbook(Data=rows))
    assert get_numbers(network, "a", "Withdrawal") == COUNTS
    assert get_numbers(network, "a", "Pain")["X"] == (90, 4, 2)


def test_copied_forest_plot_is_read_without_its_totals():
    text = join_rows(
        ",Experimental,,Control,",
        "Study or Subgroup,Events,Total,Events,Total",
        *("a,5,100,10,101", "Total (95% CI),,100,,101", "Total events,5,,10,"),
    )
    network = read_network(text)
    assert network.studies == ("a",)
    assert get_numbers(network, "a") == {"Treatment": (5, 100), "Control": (10, 101)}


def test_footnote_mark_on_a_treatment_is_reported():
    text = join_rows("study,t,r,n", "a,P,5,40", "a,X,4,41", "b,P*,6,40", "b,X,4,41")
    assert "“P*” and “P” are different treatments" in read_network(text).notices[0]


def test_further_outcome_continues_the_comparison_above():
    text = join_rows(
        "Study,Treatment,Comparator,Outcome,HR,Lower,Upper",
        *("a,Y,P,OS,0.7,0.5,0.98", "b,X,P,OS,0.8,0.6,1.07", ",,,PFS,0.6,0.4,0.9"),
    )
    assert get_effect(read_network(text), "b", "X", "P", "PFS") == approximate_log_ratio()


def test_study_name_in_two_separate_blocks_is_reported():
    rows = "a,P,5,40", "a,X,4,41", "b,P,6,40", "b,Y,4,41", "a,Y,1,20", "a,Z,2,20"
    (notice,) = read_network(join_rows("study,t,r,n", *rows)).notices
    assert "“a” belong to one trial" in notice
