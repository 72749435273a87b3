"""Doubts become questions whose answers work; assumptions become notices."""

import ast
import pickle

import pytest

from mmtc_widgets import DataError, Network, inspect_data, read_network
from mmtc_widgets.readers import DataWarning
from tests.readers.support import get_numbers, join_rows

VALID = join_rows("study,treatment,events,n", "a,P,3,40", "a,X,8,42")
QUESTIONS = {
    "two sizes": ("study,t,r,n_randomised,n_analysed", "a,P,3,40,38", "a,X,8,42,41"),
    "class and drug": (
        "study,treatment,drug,r,n",
        *("a,P,P,3,40", "a,SSRI,flu,8,42", "b,P,P,3,40", "b,SSRI,ser,8,42"),
    ),
    "arm positions": (
        "study,arm,Wirkstoff,r,n",
        *("a,1,P,3,40", "a,2,X,8,42", "b,1,X,3,40", "b,2,Y,8,42"),
    ),
    "time points": ("study,t,week,r,n", "a,P,4,3,40", "a,X,4,8,42", "a,P,8,6,40", "a,X,8,9,42"),
    "unnamed counts": ("study,t,r,n,dropouts", "a,P,3,40,1", "a,X,8,42,5"),
    "unnamed counts by arm": ("study,t1,t2,r1,r2,n1,n2,ae1,ae2", "a,P,X,3,8,40,42,1,5"),
    "group order": ("study,drug,r1,n1,r2,n2", "a,X,3,40,8,42", "b,Y,5,60,9,61"),
    "shared control": (
        "study,drug,r_a,n_a,r_b,n_b",
        *("a,X,3,40,8,42", "a,Y,4,44,8,42", "b,X,5,60,9,61", "b,Y,7,62,9,61"),
    ),
    "control column": ("study,t1,t2,event.e,n.e,event.c,n.c", "a,P,X,3,40,8,42"),
    "treatments or outcomes": ("study,gum_events,gum_n,patch_events,patch_n", "a,3,40,8,40"),
    "means or effects": ("study,y1,se1,y2,se2", "a,1,0.2,2,0.3"),
    "no comparator": ("study,treatment,yi,vi", "a,X,0.2,0.04", "b,Y,-0.1,0.03"),
    "unnamed treatments": ("studlab,new,old,TE,seTE", "a,X,P,-1,1", "b,Y,P,1,1"),
    "positive effects": ("study,t1,t2,effect,logSE", "a,X,P,0.7,0.2", "b,Y,P,0.8,0.2"),
    "ratio's standard error": ("study,t1,t2,OR,se", "a,X,P,0.7,0.2"),
    "unrelated ratio": ("study,t1,t2,HR,TE,seTE", "a,X,P,0.7,0.9,0.2"),
    "unrelated effect": ("study,t1,t2,r1,n1,r2,n2,logHR,se", "a,X,P,3,40,8,42,0.9,0.2"),
    "control only": ("study,t1,t2,TE,seTE", "a,X,P,1,0.3", "a,Y,P,2,0.3"),
    "proportions": ("study,t,r,n", "a,P,0.3,100", "a,X,0.2,100"),
    "code 999": ("study,t,mean,sd,n", "a,P,999,999,40", "a,X,4,2,40"),
    "word for missing": ("study,t,r,n", "a,P,unclear,40", "a,X,4,40"),
    "ambiguous number": ("study;t;r;n", "a;P;1;1.100", "a;X;1;2.200"),
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_each_printed_answer_resolves_its_question(name):
    text = join_rows(*QUESTIONS[name])
    question = inspect_data(text).problems[0]
    assert question.answers
    for answer in question.answers:
        assert str(answer) in str(question)
        keywords = ast.parse(f"f({answer})").body[0].value.keywords
        result = inspect_data(text, **{k.arg: ast.literal_eval(k.value) for k in keywords})
        # Rows that are called arms of one trial still have to be merged.
        assert result.network or {p.option for p in result.problems} == {"merge_arms"}, answer


def test_separator_option_overrides_detection():
    assert inspect_data(VALID.replace(",", ":")).problems[0].option == "separator"
    assert read_network(VALID.replace(",", ":"), separator=":") == read_network(VALID)
    with pytest.raises(DataError, match="one character"):
        read_network(VALID, separator="::")


def test_answer_includes_the_columns_already_given():
    text = join_rows("study,Bras,Morts,n", "a,P,3,40", "a,X,8,42")
    (question,) = inspect_data(text, columns={"treatment": "Bras"}).problems
    assert question.answers[0].options == {"columns": {"treatment": "Bras", "events": "Morts"}}


@pytest.mark.parametrize(
    ("header", "role"),
    [
        ("paper,treatment,events,n", '"study": "paper"'),
        ("study,product,events,n", '"treatment": "product"'),
        ("study,treatment,events,people", '"n": "people"'),
    ],
)
def test_hint_names_only_the_missing_role(header, role):
    (question,) = inspect_data(
        join_rows(header, "a,P,3,40", "a,X,8,42", "b,P,1,9", "b,X,2,9")
    ).problems
    assert str(question.answers[0]) == f"columns={{{role}}}"


def test_counts_beside_an_unspecified_log_ratio_are_a_question():
    text = join_rows("study,t,r,n,diff,se", "a,P,3,40,,", "a,X,8,42,,", "b,P,,,,", "b,X,,,0.5,0.3")
    (question,) = inspect_data(text).problems
    assert 'measure={"outcome": "log_hazard"}' in str(question)
    assert read_network(text, measure="log_hazard").measures == {"outcome": "log_hazard"}
    assert read_network(text.replace("diff", "logOR")).measures == {"outcome": "log_odds"}


def test_unlike_ratios_are_not_pooled():
    text = join_rows("study,t1,t2,TE,seTE,type", "a,X,P,-0.3,0.1,HR", "b,X,P,-0.2,0.1,OR")
    with pytest.raises(DataError, match=r"mixes measures.*HR \(row 2\), OR \(row 3\)"):
        read_network(text)


def test_numbers_that_vary_between_arms_are_averaged_only_on_request():
    text = join_rows("study,t,r,n,age", "a,P,3,40,50.5", "a,X,8,42,51.5")
    network = read_network(text)
    assert not network.study_columns and "Set aside: “age”" in network.notices[0]
    assert read_network(text, columns={"keep": "age"}).column("age") == {"a": 51}


def test_notices_are_issued_and_saved():
    with pytest.warns(DataWarning, match="Set aside: the totals in row 4"):
        network = read_network(
            join_rows("study,ai,n1i,ci,n2i", "a,1,9,2,9", "b,3,9,4,9", "Total,4,18,6,18")
        )
    assert network.studies == ("a", "b")
    assert Network.from_dict(network.to_dict()).notices == network.notices


def test_plain_table_has_no_notices():
    assert read_network(VALID).notices == ()


def test_missing_values_apply_to_numbers_and_not_to_names():
    text = VALID + join_rows("-99,P,-99.0,30", "-99,X,High,30")
    network = read_network(text, missing_values=[-99, "high"])
    assert network.studies == ("a", "-99") and not network.study("-99").results


INVALID = VALID + join_rows("b,P,50,40", "b,X,8,42", "c,P,1,9", "d,P,x1,9", "d,Y,1,9")


def test_invalid_studies_are_set_aside_on_request():
    with pytest.raises(DataError, match=r"those 3 studies aside.*drop_invalid_studies=True"):
        read_network(INVALID)
    network = read_network(INVALID, drop_invalid_studies=True)
    assert network == read_network(VALID)
    for notice, cause in zip(network.notices, ("above n", "single arm", "“x1”"), strict=True):
        assert cause in notice


def test_dropping_studies_does_not_hide_a_question_or_empty_the_network():
    with pytest.raises(DataError, match="merge_names"):
        read_network(VALID + join_rows("b,p,1,9", "b,X,2,9"), drop_invalid_studies=True)
    with pytest.raises(DataError, match="above n"):
        read_network(VALID.replace("3,40", "50,40"), drop_invalid_studies=True)


def test_repeated_problems_are_reported_once():
    rows = [f"s{i},{arm},{i}%,40" for i in range(1200) for arm in "PX"]
    with pytest.raises(DataError) as raised:
        read_network(VALID + join_rows(*rows))
    assert len(raised.value.problems) == 2400
    assert "2,399 more times (rows 5, 6," in str(raised.value) and len(str(raised.value)) < 500
    assert str(pickle.loads(pickle.dumps(raised.value))) == str(raised.value)


def test_too_many_outcomes_can_be_narrowed():
    header = "study,t,n," + ",".join(f"{name}_events" for name in "abcdefghijkl")
    text = join_rows(header, "s,P,40" + ",3" * 11 + ",high", "s,X,42" + ",8" * 11 + ",2")
    assert inspect_data(text).problems[0].option == "outcomes"
    network = read_network(text, outcomes=["b", "k"])
    assert get_numbers(network, "s", "k") == {"P": (3, 40), "X": (8, 42)}
    with pytest.raises(DataError, match="“high”"):
        read_network(text, outcomes="l")


def test_treatment_column_that_belongs_to_no_arm_is_a_question():
    text = join_rows("study,drug,a,b,c,d", "s,X,3,40,8,42")
    columns = {
        "treatment": "drug",
        "events [A]": "a",
        "n [A]": "b",
        "events [B]": "c",
        "n [B]": "d",
    }
    (question,) = inspect_data(text, columns=columns).problems
    assert "no arm is given for “drug”" in question.message
