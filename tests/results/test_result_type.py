"""A result keeps its scale, provenance, notes and chart through selection and export."""

import io
import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import mmtc_widgets as mw
from mmtc_widgets.charts.base import Chart
from mmtc_widgets.tables import Call, Provenance, add_effect_scale, create_result
from mmtc_widgets.tables.export import format_csv
from mmtc_widgets.tables.files import prepare_output_directory, replace_files

ARMS = ("Placebo", "A")
NETWORK = mw.Network().add_study(
    "Trial", {arm: {"death": (5, 50), "pain": {"mean": 1, "sd": 2, "n": 50}} for arm in ARMS}
)
IMAGINED = NETWORK.add_study(None, {arm: {"death": (5, 50)} for arm in ARMS}, imagined=True)


def build_result(network=NETWORK):
    frame = pd.DataFrame(
        {
            "outcome": ["death", "death", "pain"],
            "treatment": ["A", "=B", "A"],
            "sd": [0.1, 0.2, 0.3],
            "median": [np.log(2), np.nan, -1.5],
            "p": [0.5, 0.25, 0.125],
        }
    )
    return create_result(
        add_effect_scale(frame, network),
        title="Effects",
        call=Call.to_function("patterns", network),
        notes=["A note."],
        scales={"p": "probability"},
        effect_columns=["median"],
        log_only_columns=["sd"],
        chart=lambda rows: Chart({"mark": "point"}, {"rows": [{"sd": sd} for sd in rows.sd]}),
    )


def get_charted_sds(result):
    return [row["sd"] for row in result.chart().data["rows"]]


def test_ratios_are_exponentiated_and_differences_are_not():
    ratios = build_result().to_ratios()
    assert list(ratios["median"]) == pytest.approx([2, np.nan, -1.5], nan_ok=True)
    assert list(ratios.scale) == ["odds ratio", "odds ratio", "mean difference"]
    assert "sd" not in ratios
    assert ratios.to_ratios().equals(ratios)
    assert (ratios.call.name, ratios.call.receiver.name) == ("to_ratios", "patterns")


@given(st.lists(st.integers(0, 2), min_size=1, unique=True), st.booleans())
def test_selected_rows_are_charted_in_their_order(positions, as_ratios):
    result = build_result(IMAGINED)
    selected = (result.to_ratios() if as_ratios else result).iloc[positions].reset_index(drop=True)
    assert get_charted_sds(selected) == list(result.sd.iloc[positions])
    assert selected.provenance == {Provenance.IMAGINED}


@pytest.mark.parametrize(
    ("select", "expected"),
    [
        (lambda table: table.sort_values("p"), [0.3, 0.2, 0.1]),
        (lambda table: table[table.outcome == "death"], [0.1, 0.2]),
        (lambda table: table.query("p < 0.3").to_ratios(), [0.2, 0.3]),
        (lambda table: table.dropna(), [0.1, 0.3]),
        (lambda table: table.head(1).assign(extra=1), [0.1]),
        (lambda table: table.loc[table.treatment == "A"], [0.1, 0.3]),
    ],
)
def test_sorting_and_filtering_keep_the_chart_but_not_the_call(select, expected):
    selected = select(build_result())
    assert get_charted_sds(selected) == expected
    assert selected.notes == ("A note.",)
    assert selected.call is None


def test_select_rows_filters_and_sorts_and_records_the_call():
    selected = build_result().select_rows(outcome=["pain", "death"], treatment="A").to_ratios()
    assert list(selected["median"]) == pytest.approx([-1.5, 2])
    assert get_charted_sds(selected) == [0.3, 0.1]
    call = selected.call.receiver
    assert (call.name, call.receiver.name) == ("select_rows", "patterns")
    assert list(call.options.items()) == [("outcome", ["pain", "death"]), ("treatment", "A")]
    assert get_charted_sds(build_result().iloc[::-1].select_rows(outcome="death")) == [0.2, 0.1]
    with pytest.raises(ValueError, match="outcom"):
        build_result().select_rows(outcom="pain")


def test_changed_values_lose_the_chart_and_the_scales_but_keep_the_provenance():
    changed = build_result(IMAGINED)
    changed["p"] *= 100
    for table in (changed, build_result(IMAGINED)[["treatment", "p"]]):
        assert not table.has_chart and not table.scales
        assert "Includes imagined trials" in format_csv(table)
        assert "probability" not in format_csv(table)
        with pytest.raises(ValueError, match="columns or values have changed"):
            table.chart()


def test_a_concatenation_has_the_provenance_of_every_part():
    assert pd.concat([build_result(), build_result(IMAGINED)]).provenance == {Provenance.IMAGINED}


def test_a_csv_holds_the_scale_the_provenance_and_the_notes():
    saved = pd.read_csv(io.StringIO(format_csv(build_result(IMAGINED))))
    assert list(saved.scale) == ["log odds ratio", "log odds ratio", "mean difference"]
    assert list(saved.provenance) == ["Includes imagined trials"] * 3
    assert saved.notes[0] == "Scale: probability (p). A note."
    assert saved.treatment[1] == "'=B"


def test_a_saved_chart_prints_the_provenance_and_the_notes():
    svg = build_result(IMAGINED).chart().with_caption("Simulated data", ["A <note>."])
    text = Chart(
        {**svg.spec, "data": {"name": "rows"}}, svg.data, svg.notes, svg.provenance
    ).to_svg()
    assert "Simulated data" in text and "A &lt;note&gt;." in text


def test_a_pickled_result_keeps_its_values_and_notes():
    result = build_result(IMAGINED)
    restored = pickle.loads(pickle.dumps(result))
    assert restored.equals(result)
    assert (restored.notes, restored.scales) == (result.notes, result.scales)


@pytest.mark.parametrize(
    ("changes", "is_preview", "expected"),
    [
        ({}, False, set()),
        ({"converged": False}, False, {Provenance.NOT_CONVERGED}),
        ({"converged": False, "finished": False}, False, {Provenance.UNFINISHED}),
        ({}, True, {Provenance.PREVIEW}),
    ],
)
def test_the_state_of_the_fit_is_provenance(build_fit, changes, is_preview, expected):
    posterior = build_fit(NETWORK, draws=20).posterior
    diagnostics = replace(posterior.diagnostics, **changes)
    fit = mw.Fit(replace(posterior, diagnostics=diagnostics, is_preview=is_preview))
    assert fit.effects().provenance == fit.draws().provenance == expected


def test_files_are_replaced_and_removed_together(tmp_path):
    for name in ("kept", "replaced", "removed"):
        (tmp_path / name).write_text("old")
    replace_files(tmp_path, {"replaced": "new", "added": b"new", "removed": None})
    contents = {path.name: path.read_text() for path in tmp_path.iterdir()}
    assert contents == {"kept": "old", "replaced": "new", "added": "new"}


@pytest.mark.parametrize(
    ("method", "failing_call"),
    [*(("write_bytes", n) for n in range(3)), *(("replace", n) for n in range(5))],
)
def test_a_failure_at_any_step_leaves_the_old_files(tmp_path, monkeypatch, method, failing_call):
    for name in "ab":
        (tmp_path / name).write_text("old")
    original, calls = getattr(type(tmp_path), method), []

    def fail_once(*arguments):
        calls.append(arguments)
        if len(calls) == failing_call + 1:
            raise OSError("No space left on device")
        return original(*arguments)

    monkeypatch.setattr(type(tmp_path), method, fail_once)
    with pytest.raises(OSError, match="No space"):
        replace_files(tmp_path, dict.fromkeys("acb", "new"))
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a": "old", "b": "old"}


def test_an_unusable_output_directory_is_refused(tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(ValueError, match="Cannot write in"):
        prepare_output_directory(tmp_path / "file" / "out", [])
    with pytest.raises(ValueError, match="it is a directory"):
        prepare_output_directory(tmp_path.parent, [tmp_path.name])


def test_the_scale_sentence_gives_each_outcome_its_scale():
    ratios = build_result().to_ratios()
    assert ratios.describe_scales() == (
        "Scale: odds ratio for death, mean difference for pain (median); probability (p)."
    )
    assert build_result().head(2).describe_scales(["treatment", "sd", "median"]) == (
        "Scale: log odds ratio (sd, median)."
    )


def test_joint_draws_convert_to_ratios(build_fit):
    draws = build_fit(NETWORK, draws=20).draws()
    ratios, death, pain = draws.to_ratios(), "death: A v Placebo", "pain: A v Placebo"
    assert list(ratios[death]) == pytest.approx(list(np.exp(draws[death])))
    assert list(ratios[pain]) == list(draws[pain])
    assert ratios.scales == {death: "odds ratio", pain: "mean difference"}
    assert ratios.to_ratios().equals(ratios)
