import json
import random
from fractions import Fraction

import openpyxl
import pandas as pd
import pytest
from click.testing import CliRunner
from nbformat.v4 import new_code_cell, new_notebook

import mmtc_widgets as mw
from mmtc_widgets.cli import main
from mmtc_widgets.homework import submission
from tests.homework.assignments import (
    NAME,
    SOLUTION_CELL,
    START_CELL,
    compute_correct_entries,
    create_assignment,
    write_assignment,
    write_submission,
)

POINTS = {"odds-ratio": 2, "risk": 1, "size": 1, "parity": 0.5}


def write_correct_submission(path, student, **entries):
    assignment = create_assignment(student)
    return write_submission(path, assignment, compute_correct_entries(assignment) | entries)


def mark_directory(tmp_path, **options):
    notebook_path = write_assignment(tmp_path, **options)
    return mw.homework.mark_submissions(notebook_path, tmp_path / "returned").set_index("file")


def invoke_mark(tmp_path, *options):
    paths = [write_assignment(tmp_path), tmp_path / "returned", "--out", tmp_path / "marks.csv"]
    return CliRunner().invoke(main, ["homework", "mark", *map(str, paths), *options])


@pytest.mark.slow
def test_30_generated_submissions_are_marked_correctly_and_their_code_is_not_run(tmp_path):
    rng, sentinel = random.Random(0), tmp_path / "student-code-ran"
    notebook = new_notebook(cells=[new_code_cell(f"open({str(sentinel)!r}, 'w').close()")])
    expected_points, checksums = {}, set()
    for student in (f"student-{index:02}" for index in range(1, 31)):
        assignment = create_assignment(student)
        checksums.add(assignment.checksum)
        correct = compute_correct_entries(assignment)
        odds_ratio, risk = float(correct["odds-ratio"]), float(Fraction(correct["risk"]))
        other_forms = {
            "odds-ratio": correct["odds-ratio"].replace(".", ",") + "0",
            "risk": f"{risk:.1%}",
        }
        wrong = {
            "odds-ratio": f"{odds_ratio * rng.choice([0.9, 1.1]):.3f}",
            "risk": f"{risk + 0.03:.3f}",
            "size": str(int(correct["size"]) + 1),
            "parity": {"even": "odd", "odd": "even"}[correct["parity"]],
        }
        forms = {
            "correct": correct,
            "other form": correct | other_forms,
            "wrong": wrong,
            "unreadable": dict.fromkeys(POINTS, "no idea"),
        }
        kinds = {key: rng.choice([*forms, "unanswered"]) for key in POINTS}
        entries = {key: forms[kind][key] for key, kind in kinds.items() if kind in forms}
        write_submission(tmp_path / f"returned/{student}/a.ipynb", assignment, entries, notebook)
        expected_points[student] = [
            POINTS[key] * (kind in ("correct", "other form")) for key, kind in kinds.items()
        ]

    result = invoke_mark(tmp_path)
    assert "Marked 30 of 30 files" in result.output
    gradebook = pd.read_csv(tmp_path / "marks.csv", index_col="student")
    points = gradebook[[f"{key} points" for key in POINTS]]
    assert dict(zip(points.index, points.values.tolist(), strict=True)) == expected_points
    assert gradebook["total"].tolist() == [sum(each) for each in expected_points.values()]
    assert (gradebook["maximum"] == 4.5).all() and gradebook["total"].nunique() > 5
    assert len(checksums) == 30 and not sentinel.exists()


def test_each_damaged_or_foreign_file_gets_a_row_and_the_rest_are_marked(tmp_path, monkeypatch):
    directory = tmp_path / "returned"
    valid = write_correct_submission(directory / "valid.ipynb", "student-01")
    write_correct_submission(directory / ".ipynb_checkpoints/valid.ipynb", "student-01")
    record = valid["metadata"]["mmtc_assignment"]

    def replace_metadata(**metadata):
        return json.dumps(valid | {"metadata": valid["metadata"] | metadata})

    monkeypatch.setattr(submission, "MAX_FILE_MEGABYTES", 1)
    cases = {
        "empty.ipynb": ("", "is empty"),
        "truncated.ipynb": (json.dumps(valid)[:200], "not valid JSON"),
        "nested.ipynb": ("[" * 500_000, "not valid JSON"),
        "large.ipynb": (" " * 1_000_001, "larger than 1 MB"),
        "essay.pdf": ("%PDF-1.7 \xff", "not a notebook"),
        "mmtc-work.zip": ("PK\x03\x04", "extract its notebook"),
        "list.ipynb": ("[1]", "JSON, but not a notebook"),
        "tutorial.ipynb": (json.dumps(new_notebook()), "not a copy of the assignment"),
        "other.ipynb": (replace_metadata(mmtc_assignment={"id": "b"}), "another assignment, 'b'"),
        "unstarted.ipynb": (replace_metadata(mmtc_assignment={"id": NAME}), "no name"),
        "name.ipynb": (replace_metadata(mmtc_assignment=record | {"student": "\ud800"}), "invalid"),
        "answers.ipynb": (replace_metadata(mmtc_answers={"a": {"answer": 1}}), "are damaged"),
        "data.ipynb": (
            replace_metadata(mmtc_assignment=record | {"student": "student-02"}),
            "data are not those",
        ),
    }
    for filename, (content, _) in cases.items():
        (directory / filename).write_text(content, encoding="latin-1")
    gradebook = mark_directory(tmp_path)
    assert sorted(gradebook.index) == sorted([*cases, "valid.ipynb"])
    assert gradebook.loc["valid.ipynb", ["status", "total", "notes"]].tolist() == [
        "marked",
        4.5,
        "",
    ]
    for filename, (_, reason) in cases.items():
        row = gradebook.loc[filename]
        assert reason in row.notes and row.status == "not marked" and pd.isna(row.total)


def test_a_name_gives_the_same_data_however_it_is_typed_and_repeats_are_noted(tmp_path):
    write_correct_submission(tmp_path / "returned/a.ipynb", "étudiant 07")
    write_correct_submission(tmp_path / "returned/b.ipynb", " E\u0301TUDIANT\u00a0 07")
    assert (
        create_assignment(" E\u0301TUDIANT\u00a0 07").seed == create_assignment("étudiant 07").seed
    )
    gradebook = mark_directory(tmp_path)
    assert gradebook["notes"].tolist() == [f"The same name is in {x}.ipynb." for x in "ba"]
    with pytest.raises(ValueError, match="Type your name"):
        create_assignment(" ")


def test_answers_given_under_another_name_are_marked_against_the_current_data(tmp_path):
    path = tmp_path / "returned/a.ipynb"
    other = write_correct_submission(path, "student-02")
    notebook = write_correct_submission(path, "student-01")
    key = f"{NAME}/size"
    notebook["metadata"]["mmtc_answers"][key] = other["metadata"]["mmtc_answers"][key]
    path.write_text(json.dumps(notebook))
    row = mark_directory(tmp_path).iloc[0]
    assert (row.total, row.notes) == (3.5, "size: answered for another name's data.")


def test_a_choice_that_is_no_longer_an_option_is_noted(tmp_path):
    write_correct_submission(tmp_path / "returned/a.ipynb", "student-01", parity="uneven")
    row = mark_directory(tmp_path).iloc[0]
    assert row.total == 4 and row.notes.startswith("parity: The answer is not one of the options")


def test_a_students_text_stays_text_in_the_code_and_the_spreadsheet(tmp_path):
    student = "=1+\"'); 1/0 #\\"
    write_correct_submission(tmp_path / "returned/a.ipynb", student, size="@SUM(A1)\ud800")
    assert invoke_mark(tmp_path).exit_code == 0
    row = pd.read_csv(tmp_path / "marks.csv").iloc[0]
    assert (row.student, row["size answer"], row.total) == (f"'{student}", "'@SUM(A1)?", 3.5)


def test_a_solution_that_fails_for_one_student_leaves_only_that_row_unmarked(tmp_path):
    for student in ("student-01", "student-02"):
        write_correct_submission(tmp_path / f"returned/{student}.ipynb", student)
    failure = "\nif homework.student == 'student-01': homework.set_answer('risk', float('nan'))"
    gradebook = mark_directory(tmp_path, solution=SOLUTION_CELL + failure)
    assert gradebook["status"].tolist() == ["not marked", "marked"]
    assert "The answer to 'risk' is nan" in gradebook["notes"].iloc[0]


def test_marking_refuses_a_student_copy_as_the_key_and_keeps_an_existing_gradebook(tmp_path):
    write_correct_submission(tmp_path / "returned/a.ipynb", "student-01")
    with pytest.raises(ValueError, match="not the student copy"):
        mark_directory(tmp_path, solution="")
    (tmp_path / "marks.csv").write_text("edited")
    assert "--force" in invoke_mark(tmp_path).output
    assert (tmp_path / "marks.csv").read_text() == "edited"
    assert "Marked 1 of 1" in invoke_mark(tmp_path, "--force").output


def test_a_name_that_was_edited_but_not_run_is_noted(tmp_path):
    for student, typed in (("student-01", "student-02"), ("student-03", " STUDENT-03")):
        notebook = new_notebook(cells=[new_code_cell(START_CELL.replace("instructor", typed))])
        notebook["cells"] = [None, {"cell_type": "code", "source": [1]}, *notebook.cells]
        path = tmp_path / f"returned/{student}.ipynb"
        write_submission(path, create_assignment(student), {}, notebook)
    edited, unchanged = mark_directory(tmp_path)["notes"]
    assert "student='student-02', but was last run as 'student-01'" in edited
    assert unchanged == ""


def test_an_excel_gradebook_keeps_student_numbers_fractions_and_formulas_as_text(tmp_path):
    entries = {"risk": "1/400", "size": "=1+1\x07\ud800"}
    write_correct_submission(tmp_path / "returned/a.ipynb", "0012345", **entries)
    (tmp_path / "returned/b.ipynb").touch()
    assert invoke_mark(tmp_path, "--out", str(tmp_path / "marks.xlsx")).exit_code == 0
    sheet = openpyxl.load_workbook(tmp_path / "marks.xlsx").active
    cells = {header.value: (cell.value, cell.data_type) for header, cell, _ in sheet.columns}
    assert [cells[name] for name in ("student", "risk answer", "size answer", "total")] == [
        ("0012345", "s"),
        ("1/400", "s"),
        ("=1+1??", "s"),
        (2.5, "n"),
    ]
    assert (sheet["C3"].value, sheet["D3"].value) == ("not marked", None)
