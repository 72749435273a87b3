"""Small tables in each layout."""

from math import log

import numpy as np
import pytest

import mmtc_widgets as mw
from tests.readers.support import get_effect, get_numbers, join_rows

COUNTS = {
    "long": "study,treatment,events,n\n1,1,5,50\n1,2,9,60\n1,3,7,40\n2,3,4,30\n2,1,0,20\n",
    "MetaInsight": "Study,T.1,R.1,N.1,T.2,R.2,N.2,T.3,R.3,N.3\n1,1,5,50,2,9,60,3,7,40\n"
    "2,3,4,30,1,0,20,,,\n",
    "netmeta": "event1,n1,event2,n2,event3,n3,treat1,treat2,treat3\n5,50,9,60,7,40,1,2,3\n"
    "4,30,0,20,NA,NA,3,1,\n",
    "pair by pair": "studlab,treat1,treat2,event1,n1,event2,n2\n1,1,2,5,50,9,60\n1,1,3,5,50,7,40\n"
    "1,2,3,9,60,7,40\n2,3,1,4,30,0,20\n",
    "WinBUGS": "list(ns=2, nt=3)\n\nr[,1] n[,1]\tr[,2] n[,2] r[,3] n[,3] t[,1] t[,2] t[,3] na[]\n"
    "5 50 9 60\t7 40  1 2 3 3 # First, 1999\n# a remark\n4 30 0 20 NA 1 3 1 NA 2 #Second\nEND\n"
    "list(d=c(NA, 0, 0))\n",
}
MEANS = {
    "SDs": "Study,T,Mean,SD,N\n1,1,5,3,100\n1,2,6,4,100\n1,3,9,4,100\n",
    "multinma": "studyn,trtn,y,se\n1,1,NA,0.3\n1,2,1,0.5\n1,3,4,0.5\n",
    "gemtc": "study,treatment,diff,std.err\n1,2,1,0.5\n1,1,NA,0.3\n1,3,4,0.5\n",
    "metafor": "study,treatment,yi,vi\n1,1,5,0.09\n1,2,6,0.16\n1,3,9,0.16\n",
    "netmeta": "TE,seTE,treat1,treat2,studlab\n-1,0.5,1,2,s\n4,0.5,3,1,s\n-3,0.565685425,2,3,s\n",
    "WinBUGS": "t[,1] t[,2] t[,3] y[,2] y[,3] se[,2] se[,3] V[] na[]\n1 2 3 1 4 0.5 0.5 0.09 3\n",
}


def get_estimates_by_treatment(network):
    evidence = network.evidence()
    order = np.lexsort((np.array(evidence.treatments)[evidence.treatment], evidence.study))
    return np.array([evidence.y[order], evidence.variance[order]])


@pytest.mark.parametrize("layout", COUNTS)
def test_counts_in_each_layout(layout):
    network = mw.read_network(COUNTS[layout])
    events, n = np.array([[5, 9, 7, 0.5, 4.5], [50, 60, 40, 21, 31]])
    assert get_estimates_by_treatment(network)[0] == pytest.approx(np.log(events / (n - events)))
    assert network.reference == "1"
    assert layout != "WinBUGS" or network.studies == ("First, 1999", "Second")


@pytest.mark.parametrize("layout", MEANS)
def test_means_and_contrasts_in_each_layout(layout):
    y, variance = get_estimates_by_treatment(mw.read_network(MEANS[layout]))
    assert y - y[0] == pytest.approx([0, 1, 4])
    assert variance == pytest.approx([0.09, 0.16, 0.16])


@pytest.mark.parametrize(
    "text",
    [
        "study,treatment,n,death_events,mean pain,sd pain\ns,A,9,1,5,2\ns,B,8,2,6,3\n",
        "study,treatment,outcome,r,mean,sd,n\ns,A,death,1,,,9\ns,B,death,2,,,8\n"
        "s,A,pain,,5,2,9\ns,B,pain,,6,3,8\n",
    ],
)
def test_binary_and_continuous_outcomes_side_by_side(text):
    network = mw.read_network(text, measure="standardised")
    assert network.measures == {"death": "log_odds", "pain": "standardised"}
    assert network.study("s").get_result("B", "pain")[3:6] == (8, 6, 3)


def test_known_covariances_survive_sorting_and_a_round_trip():
    header, *rows = "trial,outcome,yi,vi,v1i,v2i", "1,x,1,4,4,3", "1,y,2,9,3,9"
    for lines in rows, rows[::-1]:
        network = mw.read_network("\n".join([header, *lines]))
        assert network.records[0].correlations == (("x", "y", 0.5),)
        assert mw.read_network(network.to_frame()) == network
    assert np.nansum(network.evidence().within, axis=1).tolist() == [0.5] * 4


@pytest.mark.parametrize(
    "rows",
    [
        ("study,r1,n1,r0,n0", "s,3,40,8,42"),
        ("study,tpos,tneg,cpos,cneg", "s,3,37,8,34"),
        ("study,Ee,Ne,Ec,Nc", "s,3,40,8,42"),
        ("study,Treatment n/N,Control n/N", "s,3/40,8/42 (19%)"),
        ("Study,Events,,Total,", ",Treatment,Control,Treatment,Control", "s,3,8,40,42"),
        ("study,ai,n1i,ci,n2i,yi,vi", "s,3,40,8,42,-1.0654,0.5148"),
    ],
    ids=lambda rows: rows[0],
)
def test_two_groups_per_row(rows):
    network = mw.read_network(join_rows(*rows))
    assert get_numbers(network, "s") == {"Treatment": (3, 40), "Control": (8, 42)}


def test_numbered_groups_are_not_assumed_to_be_treatment_and_control():
    network = mw.read_network(join_rows("study,r1,n1,r2,n2", "s,3,40,8,42"))
    assert get_numbers(network, "s") == {"Group 1": (3, 40), "Group 2": (8, 42)}


def test_two_row_header_names_outcomes():
    rows = (
        ",,Pain,,,Sleep,,",
        "study,t,mean,sd,n,mean,sd,n",
        "s,P,5,2,40,6,3,39",
        "s,X,4,2,41,7,3,38",
    )
    network = mw.read_network(join_rows(*rows))
    assert get_numbers(network, "s", "Sleep") == {"P": (39, 6, 3), "X": (38, 7, 3)}


def test_stata_arm_with_no_size_column_is_a_question():
    with pytest.raises(mw.DataError, match=r"“n \[C\]”"):
        mw.read_network(join_rows("study,dA,nA,dB,nB,dC", "s,1,9,2,9,3"))


@pytest.mark.parametrize(
    ("headers", "cells", "z"),
    [
        ("HR (95% CI)", "0.5 (0.25-1.0)", 1.96),
        ("HR,90% CI", "0.5,0.25 to 1", 1.6449),
        ("logHR,lower,upper", "-0.693147,0.25,1", 1.96),
        ("lnHR,ci.lb,ci.ub", "-0.693147,-1.386294,0", 1.96),
    ],
)
def test_confidence_limits_give_the_standard_error(headers, cells, z):
    network = mw.read_network(join_rows(f"study,t1,t2,{headers}", f"s,X,P,{cells}"))
    assert network.measures == {"outcome": "log_hazard"}
    assert get_effect(network, "s", "X", "P") == pytest.approx((log(0.5), log(2) / z), abs=1e-4)


def test_estimate_outside_its_limits_is_refused():
    with pytest.raises(mw.DataError, match=r"Row 2.*must lie between"):
        mw.read_network(join_rows("study,t1,t2,HR,lower,upper", "s,X,P,1.5,0.25,1"))


def test_unequal_arms_share_their_variance_by_size():
    # With an SD of 2, arms of 100, 25 and 50 have the variances 0.04, 0.16 and 0.08.
    rows = f"s,X,P,1,{0.2**0.5},25,100", f"s,Y,P,3,{0.12**0.5},50,100"
    network = mw.read_network(join_rows("study,t1,t2,TE,seTE,n1,n2", *rows))
    assert get_effect(network, "s", "Y", "X") == pytest.approx((2, 0.24**0.5))


def test_rows_of_counts_and_of_hazard_ratios_share_an_outcome():
    rows = "study,t1,t2,r1,n1,r2,n2,logHR,se", "a,X,P,3,40,8,42,,", "b,X,P,,,,,-0.3,0.1"
    network = mw.read_network(join_rows(*rows))
    assert network.measures == {"outcome": "log_hazard"}
    assert get_numbers(network, "a") == {"X": (3, 40), "P": (8, 42)}
    assert get_effect(network, "b", "X", "P") == pytest.approx((-0.3, 0.1))


@pytest.mark.parametrize(
    ("header", "field", "measure"),
    [
        ("E", "exposure", "log_rate"),
        ("Person-years", "exposure", "log_rate"),
        ("time", "time", "log_hazard"),
    ],
)
def test_exposure_and_time_set_the_measure(header, field, measure):
    text = join_rows(f"study,t,r,n,{header}", "s,P,3,40,50", "s,X,8,42,50")
    network = mw.read_network(text)
    assert network.measures == {"outcome": measure}
    assert getattr(network.study("s").results[0], field) == 50
    assert mw.read_network(network.to_frame()) == network
    odds = mw.read_network(text, measure="log_odds")
    assert odds.column(header) == {"s": 50}
    assert odds.measures == {"outcome": "log_odds"}
    with pytest.raises(mw.DataError, match=rf"Row 2.*{field} is 0"):
        mw.read_network(text.replace("40,50", "40,0"))


def test_the_option_suggested_for_odds_ratios_names_its_outcome():
    text = join_rows(
        "study,treatment,outcome,events,n,exposure,mean,sd",
        *("s,P,falls,3,40,50,,", "s,X,falls,8,42,50,,", "s,P,pain,,40,,5,2", "s,X,pain,,42,,4,2"),
    )
    assert mw.read_network(text).notices[0].endswith('pass measure={"falls": "log_odds"}.')
    odds = mw.read_network(text, measure={"falls": "log_odds"})
    assert odds.measures == {"falls": "log_odds", "pain": "mean_difference"}


@pytest.mark.parametrize("n", ["", "5"])
def test_odds_ratios_are_not_suggested_for_counts_that_are_not_proportions(n):
    text = join_rows("study,treatment,events,n,exposure", f"s,P,3,{n},50", f"s,X,8,{n},50")
    assert mw.read_network(text).notices[0].endswith("since the table gives person-time.")


def test_revman5_headings_and_totals_are_not_studies():
    header = (
        "Comparison Number,Outcome Number,Subgroup Number,Name,Data Type,Effect Measure,"
        "Events 1,Total 1,Events 2,Total 2,Effect Estimate,SE,Group Label 1,Group Label 2"
    )
    network = mw.read_network(
        join_rows(
            header,
            "1,0,0,Drug versus sham,,,0,0,0,0,0,0,,",
            "1,1,0,Death,DIC,Odds Ratio,8,100,17,103,0.4,0,Drug,Sham",
            "1,1,1,Adults,,,3,40,8,42,0.3,0,,",
            "1,1,1,Alder,,,3,40,8,42,0.3,0.7,,",
            "1,1,2,Children,,,5,60,9,61,0.5,0,,",
            "1,1,2,Birch,,,5,60,9,61,0.5,0.6,,",
            "1,2,0,Relapse,IV,Hazard Ratio,0,40,0,42,0.5,0,Drug,Sham",
            "1,2,0,Alder,,,0,40,0,42,0.5,0.2,,",
        )
    )
    assert network.studies == ("Alder", "Birch")
    assert network.measures == {"Death": "log_odds", "Relapse": "log_hazard"}
    assert get_effect(network, "Alder", "Drug", "Sham", "Relapse") == pytest.approx((log(0.5), 0.2))


def test_revman_comparisons_with_unnamed_treatments_are_not_pooled():
    header = (
        "Analysis group,Analysis number,Analysis name,Study,"
        "Experimental cases,Experimental N,Control cases,Control N"
    )
    network = mw.read_network(join_rows(header, "1,1,Death,a,3,40,8,42", "2,1,Death,b,5,60,9,61"))
    assert network.outcomes == ("1.1 Death", "2.1 Death")
