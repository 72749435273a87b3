"""The table that readers see, against values with closed forms."""

import math
import pickle
import re

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmtc_widgets as mw
from mmtc_widgets.analysis.decision.risk_text import format_risk_interval
from mmtc_widgets.analysis.notes import format_comparison_name
from mmtc_widgets.tables import OUTCOME_GROUP, Call, Column, Interval, create_result
from tests.table_support import parse_numbers

LAYOUT = [OUTCOME_GROUP, Column("treatment"), Interval(), Column("sd", is_detail=True)]
LOG_LIMITS = [math.log(value) for value in (2.39, 1.04, 5.55)]


@pytest.fixture(scope="module")
def build_result(build_star):
    network = build_star().with_labels(treatments={"B": "<b>Bee</b>"}, outcomes={"good": "Cure"})

    def build(rows):
        columns = ["outcome", "treatment", "median", "lower", "upper", "unbounded", "scale"]
        return create_result(
            pd.DataFrame(rows, columns=columns).assign(sd=0.5),
            title="Effects",
            call=Call.to_function("patterns", network),
            effect_columns=("median", "lower", "upper"),
            layout=LAYOUT,
        )

    return build


@pytest.fixture(scope="module")
def example_result(build_result):
    return build_result(
        [
            ("good", "B", *LOG_LIMITS, False, "log odds ratio"),
            ("bad", "B", -20.0, -60.0, 1.0, True, "log odds ratio"),
            ("good", "C", math.nan, math.nan, math.nan, False, "log odds ratio"),
        ]
    )


def test_an_interval_is_one_cell_under_its_scale(example_result):
    table = example_result.to_display()
    assert [each.heading for each in table.columns] == ["Treatment", "Odds ratio (95% CrI)", "Sd"]
    assert table.groups == ["Cure", "Cure", "bad"]
    assert table.drop_details().rows == [
        ["<b>Bee</b>", "2.39 (1.04 to 5.55)"],
        ["C", "not estimable"],
        ["<b>Bee</b>", "unbounded below"],
    ]
    assert example_result["median"][0] == LOG_LIMITS[0] and example_result["treatment"][0] == "B"
    assert "Bee" not in example_result.to_csv()


def test_each_group_names_its_scale_if_they_differ(build_result):
    rows = [
        ("good", "B", *LOG_LIMITS, False, "log odds ratio"),
        ("bad", "B", -1.5, -2.0, -1.0, False, "mean difference"),
    ]
    table = build_result(rows).to_display()
    assert table.groups == ["Cure: odds ratio", "bad: mean difference"]
    assert table.columns[1].cells == ["2.39 (1.04 to 5.55)", "−1.50 (−2.00 to −1.00)"]
    ungrouped = build_result([("good", *row[1:]) for row in rows]).to_display().to_frame()
    assert list(ungrouped["Scale"]) == ["odds ratio", "mean difference"]


def test_the_users_order_is_kept(example_result):
    table = example_result.iloc[::-1].to_display().to_frame()
    assert list(table["Outcome"]) == ["Cure", "bad", "Cure"]
    assert example_result.to_display(max_rows=2).omitted_count == 1


def test_a_notebook_shows_the_words_and_folds_the_dataframe(example_result):
    shown, _, folded = example_result._repr_html_().partition("<details>")
    assert "Odds ratio (95% CrI)" in re.sub("<.*?>", "", shown)
    assert "&lt;b&gt;Bee" in shown and "<b>" not in shown
    assert "log odds ratio" in folded and f"{LOG_LIMITS[0]:.3f}" in folded


@pytest.mark.parametrize(
    "change",
    [
        lambda example_result: example_result.assign(mine=7),
        lambda example_result: example_result.assign(median=example_result["median"] * 2),
        lambda example_result: example_result[["treatment", "median"]],
        lambda example_result: pickle.loads(pickle.dumps(example_result)),
    ],
)
def test_a_changed_table_is_shown_as_it_is(example_result, change):
    changed = change(example_result)
    assert list(changed.to_display().to_frame().columns) == list(changed.columns)
    assert "Odds ratio" not in changed._repr_html_()


def test_a_comparison_is_labelled_even_if_a_name_holds_the_separator(build_star):
    network = build_star(["A v B", "C"]).with_labels(treatments={"A v B": "First", "C": "Second"})
    assert format_comparison_name("C v A v B", network) == "Second v First"
    assert format_comparison_name("A v B v C", network) == "First v Second"


@given(st.lists(st.floats(1e-6, 1), min_size=3, max_size=3, unique=True).map(sorted))
def test_a_risk_keeps_two_significant_digits(values):
    lower, median, upper = values
    printed = parse_numbers(format_risk_interval(median, lower, upper))
    assert printed == pytest.approx([100 * median, 100 * lower, 100 * upper], abs=5 * median)


def test_every_table_of_a_simulation_has_a_layout():
    study = mw.simulate(mechanisms="mcar", repeats=2, progress=False, n_jobs=1)
    for table in (study.summary(), study.ranking(), study.ranking_table(), study.estimates()):
        shown = table.to_display()
        assert table.has_layout and len(shown.rows) == len(table)
        assert not [each.heading for each in shown.columns if "_" in each.heading]


def test_the_interval_beside_a_mean_rank_is_named_as_that_of_the_rank(build_star, build_fit):
    display = build_fit(build_star(), draws=400).ranks("good").to_display()
    assert display.to_frame().columns[-1] == "Mean rank (95% CrI of the rank)"
    headings = [column.heading for column in display.list_value_columns()]
    assert headings[-3:] == ["Mean rank", "Rank: lower 95% CrI", "Rank: upper 95% CrI"]
