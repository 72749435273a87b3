"""Answers and marks are kept in the notebook, with or without a kernel."""

import nbformat
from nbconvert import HTMLExporter
from playwright.sync_api import expect

import mmtc_widgets as mw
from mmtc_widgets.homework.instructor_notebook import replace_student
from tests.homework.assignments import compute_correct_entries, create_assignment, write_assignment

QUESTION_SET = """
from mmtc_widgets.tutorial import Exercise, Prediction
QUESTIONS = {
    "share": Exercise(
        "What `share` is <b>left</b>?", lambda total: 1 / total, hint="Divide.", solution="A third."
    ),
    "direction": Prediction("Which way?", ["Up", "Down"], "Down", "Gravity."),
}
"""
KERNEL = "jupyterapp.shell.currentWidget.sessionContext"


def save_notebook(lab):
    lab.run_command("docmanager:save")
    return nbformat.read(lab.directory / "test.ipynb", 4)


def close_notebook(lab):
    lab.run_command("docmanager:save")
    lab.run_command("application:close-all")
    expect(lab.page.locator(".jp-Notebook")).to_have_count(0)


def test_answers_survive_the_kernel_reopening_and_another_run(lab, console_errors):
    (lab.directory / "lesson.py").write_text(QUESTION_SET)
    lab.run(
        "import mmtc_widgets as mw\ntotal = 3",
        'mw.tutorial.show_question("lesson.py", "share")',
        'mw.tutorial.show_question("lesson.py", "direction")',
        'mw.tutorial.Exercise("Inline?", lambda: 0.95, hint="", solution="")',
    )
    page = lab.page
    share, direction, inline = (page.locator(".mmtc-lab-question").nth(i) for i in range(3))
    expect(share).to_contain_text("What share is <b>left</b>?")
    share.get_by_role("textbox").press_sequentially("1/3")
    page.keyboard.press("Enter")
    expect(share).to_contain_text("✓ Right")
    direction.get_by_label("Up").check()
    page.keyboard.press("ArrowDown")
    expect(direction).to_contain_text("Now try it below")
    direction.get_by_role("button").press("Enter")
    expect(direction).to_contain_text("✓ As you predicted. Gravity.")
    inline.get_by_role("textbox").fill("1.04")
    inline.get_by_role("button").click()
    expect(inline).to_contain_text("✗ Too high")

    def assert_answers_are_shown():
        expect(share.get_by_role("textbox")).to_have_value("1/3")
        expect(share).to_contain_text("✓ Right")
        expect(direction.get_by_label("Down")).to_be_checked()
        expect(direction).to_contain_text("Gravity.")
        expect(inline.get_by_role("textbox")).to_have_value("1.04")
        expect(inline).to_contain_text("✗ Too high")
        expect(page.get_by_text("Error displaying widget")).to_have_count(0)

    notebook = save_notebook(lab)
    assert "Your answer: 1/3" in HTMLExporter().from_notebook_node(notebook)[0]
    page.evaluate(f"{KERNEL}.shutdown()")
    assert not lab.server.request_api("api/sessions")
    share.get_by_role("button").click()
    expect(share).to_contain_text("Your answer is kept")
    assert_answers_are_shown()

    close_notebook(lab)
    # The edit invalidates the signature, as does moving the notebook to another computer.
    notebook.cells[0].source += "\n"
    nbformat.write(notebook, lab.directory / "test.ipynb")
    lab.run_command(
        "docmanager:open", path=f"{lab.name}/test.ipynb", kernelPreference={"shouldStart": False}
    )
    assert_answers_are_shown()
    assert not lab.server.request_api("api/sessions")

    close_notebook(lab)
    # ipywidgets logs an error for any notebook that is opened without a kernel.
    console_errors[:] = [text for text in console_errors if "jupyterlab-manager" not in text]

    lab.run_command("docmanager:open", path=f"{lab.name}/test.ipynb")
    page.wait_for_function(f"{KERNEL}.session?.kernel?.status === 'idle'")
    share.get_by_role("button").click()
    expect(share).to_contain_text("Your answer is kept")
    assert_answers_are_shown()

    lab.run_command("notebook:clear-all-cell-outputs")
    expect(page.locator(".mmtc-lab-question")).to_have_count(0)
    lab.run_command("notebook:run-all-cells")
    assert_answers_are_shown()

    # An edited answer loses its mark, and Ctrl+S saves it without a check.
    share.get_by_role("textbox").fill("50%")
    expect(share).not_to_contain_text("✓")
    page.keyboard.press("Control+s")
    lab.wait_until(lambda: "50%" in (lab.directory / "test.ipynb").read_text("utf-8"))
    share.get_by_role("button").click()
    expect(share).to_contain_text("✗ Too high")


def test_homework_answered_in_the_browser_is_marked(lab, tmp_path):
    instructor_path = write_assignment(tmp_path)
    student_copy = mw.homework.create_student_copy(instructor_path)
    lab.run_notebook(replace_student(student_copy, "student-70"))
    forms = lab.page.locator("form.mmtc-lab-question")
    forms.first.get_by_role("textbox").fill("99")

    # Correcting the name changes the data, so the earlier answer is flagged.
    corrected_source = replace_student(student_copy, "student-07").cells[1].source
    lab.page.evaluate(
        "text => jupyterapp.shell.currentWidget.model.cells.get(1).sharedModel.setSource(text)",
        corrected_source,
    )
    lab.run_command("notebook:run-all-cells")
    expect(forms.first).to_contain_text("You gave this answer for other data")
    entries = compute_correct_entries(create_assignment("student-07")) | {"size": "1"}
    for index, entry in enumerate(entries.values()):
        form = forms.nth(index)
        if index < 3:
            form.get_by_role("textbox").fill(entry)
            form.get_by_role("button").click()
        else:
            form.get_by_label(entry).check()
        expect(form).to_contain_text("Recorded")
    save_notebook(lab)
    row = mw.homework.mark_submissions(instructor_path, lab.directory).iloc[0]
    assert (row.student, row.total, row.notes) == ("student-07", 3.5, "")
