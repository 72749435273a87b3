import nbformat
import pytest
from click.testing import CliRunner
from nbformat.v4 import new_code_cell, new_markdown_cell, new_output

import mmtc_widgets as mw
from mmtc_widgets.cli import main
from tests.homework.assignments import (
    QUESTION_CELLS,
    SOLUTION_CELL,
    START_CELL,
    create_assignment,
    write_assignment,
)

pytestmark = pytest.mark.slow  # Importing nbgrader takes about 2 s.


def test_the_copy_has_no_solution_in_its_code_text_outputs_images_or_metadata(tmp_path):
    images = {"secret.png": {"image/png": "AAAA"}, "a plot.png": {"image/png": "BBBB"}}
    text = (
        "![](attachment:a%20plot.png)\nBEGIN SOLUTION\n![](attachment:secret.png)\nEND SOLUTION\n"
        "=== BEGIN MARK SCHEME ===\nsecret\n=== END MARK SCHEME ==="
    )
    path = write_assignment(
        tmp_path,
        new_markdown_cell(text, attachments=images, metadata={"note": "secret"}),
        new_code_cell("1", execution_count=1, outputs=[new_output("stream", text="secret")]),
        new_code_cell("### BEGIN HIDDEN TESTS\nsecret = 1\n### END HIDDEN TESTS"),
        new_code_cell("%time 1", metadata={"tags": ["skip-marking"]}),
    )
    notebook = nbformat.read(path, 4)
    notebook.metadata.update(widgets={"state": "secret"}, mmtc_answers={"a": {"answer": "secret"}})
    nbformat.write(notebook, path)
    original, output_path = path.read_bytes(), tmp_path / "release/copy.ipynb"

    command = ["homework", "release", str(path), "--force", "--out"]
    assert CliRunner().invoke(main, [*command, str(output_path)]).exit_code == 0
    assert "the instructor's notebook" in CliRunner().invoke(main, [*command, str(path)]).output
    assert path.read_bytes() == original
    for leak in ("secret", "set_answer", "instructor"):
        assert leak not in output_path.read_text("utf-8")
    student_copy = nbformat.read(output_path, 4)
    nbformat.validate(student_copy)
    sources = [cell.source for cell in student_copy.cells]
    assert sources[1:6] == [START_CELL.replace('"instructor"', '""'), *QUESTION_CELLS]
    assert list(student_copy.cells[7].attachments) == ["a plot.png"]


@pytest.mark.parametrize(
    "solution, message",
    [
        (SOLUTION_CELL.replace("BEGIN", "BEGN"), "each BEGIN SOLUTION needs one END"),
        (SOLUTION_CELL.replace("END SOLUTION", ""), "each BEGIN SOLUTION needs one END"),
        (SOLUTION_CELL.replace("SOLUTION", "solution"), "would show a solution"),
        (SOLUTION_CELL + "\nhomework.set_answer('size', 1)", "would show a solution"),
        (SOLUTION_CELL + "\nx = 1  # SOLUTION", "would show a solution"),
        (SOLUTION_CELL + "\nhomework.show_question('a', 'b')", "set_answer is not called for a"),
        (SOLUTION_CELL + "\n%time 1", "Cell 7 is not plain Python"),
        (SOLUTION_CELL.replace('"odd" if', '"Odd" if 1 or'), "There is no option “Odd”"),
        (
            SOLUTION_CELL + "\nhomework.show_question('a', f'{secret_odds}')\n"
            "### BEGIN SOLUTION\nhomework.set_answer('a', 1)\n### END SOLUTION",
            "does not ask a",
        ),
    ],
)
def test_a_faulty_assignment_is_refused(tmp_path, solution, message):
    with pytest.raises(ValueError, match=message):
        mw.homework.create_student_copy(write_assignment(tmp_path, solution=solution))


def test_data_that_ignore_the_seed_are_refused(tmp_path):
    unseeded = "lambda seed: __import__('numpy').random.default_rng().random(9))\n"
    start = START_CELL.partition("mw.Simulator")[0] + unseeded
    start += "arms = mw.Simulator().network(1).to_frame().iloc[:2]"
    with pytest.raises(ValueError, match="must depend on its seed only"):
        mw.homework.create_student_copy(write_assignment(tmp_path, start=start))


def test_a_question_says_how_an_entry_is_read_but_not_whether_it_is_correct():
    assignment = create_assignment("student-01")
    question = assignment.show_question("risk", "The risk?", quantity="probability")
    assignment.set_answer("risk", 0.123456)
    assert "123456" not in str([question._repr_mimebundle_(), assignment._repr_mimebundle_()])
    assert question.compute_feedback("1/4", is_submitted=True).startswith("Recorded as 0.25.")
    assert "add the % sign" in question.compute_feedback("25", is_submitted=True)


@pytest.mark.parametrize(
    "source, tags, message",
    [
        ('homework.show_question("size", "How many events?")', [], "the same key: size"),
        ("\n".join(QUESTION_CELLS[:2]), [], "Cell 8 has a question that students would not see"),
        (f"if True:\n    {QUESTION_CELLS[0]}", [], "students would not see"),
        ('homework.show_question("extra", "?")', ["skip-marking"], "would not be marked"),
    ],
)
def test_a_question_that_could_not_be_answered_or_marked_is_refused(
    tmp_path, source, tags, message
):
    path = write_assignment(tmp_path, new_code_cell(source, metadata={"tags": tags}))
    with pytest.raises(ValueError, match=message):
        mw.homework.create_student_copy(path)
