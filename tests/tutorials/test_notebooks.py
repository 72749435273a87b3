"""Runs each tutorial offline, then checks the claims of its prose.

`claims/NN.py` holds assertions on notebook NN's variables, and runs in its kernel.
`steps/NN.py` follows its "Try it" steps: `follow_ID` gets a `StepDriver` on the widget below the
step whose cell has that ID, before the next cell runs.
"""

import ast
import re
import shutil
from itertools import pairwise
from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

from tests.tutorials.course import TUTORIAL_DIRECTORY, is_question, is_step, read_notebook

CLAIM_DIRECTORY = Path(__file__).parent / "claims"
STEP_DIRECTORY = Path(__file__).parent / "steps"
COURSE = [
    "01-tour",
    "02-network-meta-analysis",
    "03-achana",
    "04-copulas",
    "05-liu-simulation",
    "06-liu-alcohol",
    "07-your-own-data",
    "08-under-the-hood",
    "09-explaining-heterogeneity",
    "10-selection-model",
    "11-decision",
]
NEEDS_DOWNLOAD = "06-liu-alcohol"
# These have no simulated fallback.
NEEDS_CACHED_DATA = ("09-explaining-heterogeneity", "10-selection-model")

OFFLINE_SETUP = """
def _refuse_the_network(event, arguments):
    if event == "socket.getaddrinfo" or event == "socket.connect":
        raise OSError("The tutorials are tested offline.")
__import__("sys").addaudithook(_refuse_the_network)
"""
# No claim concerns the simulated fallback's numbers, and the real trials run the same cells,
# so one short fit serves for every prior, and the widgets' fits are short too.
SHORT_FIT_SETUP = """
import mmtc_widgets as mw
def _fit(net, model, *, fit=mw.fit, cache={}, **options):
    key = getattr(model, "likelihood", model)
    if key not in cache:
        cache[key] = fit(net, model, **options | {"ess": 100})
    return cache[key]
def _sweep(net, model, setting, values, *, sweep=mw.sweep, **options):
    return sweep(net, model, setting, values[:2], **options | {"ess": 100})
mw.fit, mw.sweep = _fit, _sweep
__import__("unittest.mock").mock.patch("mmtc_widgets.session.fitter.TARGET_ESS", 100).start()
"""
DRIVER_SETUP = f"""
__import__("sys").path.append({str(TUTORIAL_DIRECTORY.parent)!r})
from tests.tutorials.step_driver import assert_accepted, follow_step, get_answer
"""
COLLECT_QUESTION = "_questions = [*globals().get('_questions', []), _]"
# Each exercise's solution must run, and must lead to an answer that the exercise accepts.
CHECK_SOLUTIONS = """
for _question in _questions:
    if hasattr(_question, "check"):
        exec(_question.code)
        _answer = _question.answer()
        assert _question.check(_answer).startswith("✓"), _question.question
        assert not _question.check("1e9").startswith("✓"), _question.question
        assert _answer in getattr(_question.entry, "options", [_answer])
"""


def read_step_functions(name):
    path = STEP_DIRECTORY / f"{name[:2]}.py"
    return path.read_text(encoding="utf-8") if path.exists() else ""


def get_function_name(step):
    return f"follow_{step.id.replace('-', '_')}"


def build_test_notebook(name, claims):
    """Return the notebook with cells that follow its steps and check its solutions and claims."""
    notebook, new_code_cell = read_notebook(name), nbformat.v4.new_code_cell
    is_fallback = claims.endswith("-offline.py")  # the steps describe the published data
    setup = OFFLINE_SETUP + SHORT_FIT_SETUP * is_fallback + DRIVER_SETUP
    cells = [new_code_cell(setup + read_step_functions(name)), notebook.cells[0]]
    for previous, cell in pairwise(notebook.cells):
        cells.append(cell)
        if is_question(cell):
            cells.append(new_code_cell(COLLECT_QUESTION))
        elif is_step(previous) and not is_fallback:
            function = f"globals().get({get_function_name(previous)!r})"
            cells.append(new_code_cell(f"follow_step(_, {previous.source!r}, {function})"))
    notebook.cells = [
        *cells,
        new_code_cell(CHECK_SOLUTIONS),
        new_code_cell((CLAIM_DIRECTORY / claims).read_text(encoding="utf-8")),
    ]
    return notebook


def run_notebook(name, claims, data_directory, tmp_path, monkeypatch):
    monkeypatch.setenv("MMTC_DATA_DIR", str(data_directory))
    monkeypatch.setenv("IPYTHONDIR", str(tmp_path / "ipython"))
    directory = shutil.copytree(TUTORIAL_DIRECTORY, tmp_path / "tutorials")
    notebook = build_test_notebook(name, claims)
    cells = notebook.cells[:-2]
    NotebookClient(notebook, timeout=900, resources={"metadata": {"path": directory}}).execute()
    outputs = [output.get("text", "") for cell in cells for output in cell.get("outputs", [])]
    assert not [text for text in outputs if re.search(r"Warning:|Traceback", text)]


@pytest.mark.slow
@pytest.mark.parametrize("name", [name for name in COURSE if name not in NEEDS_CACHED_DATA])
def test_tutorial_runs_offline_and_its_claims_hold(name, tmp_path, monkeypatch):
    claims = name[:2] + ("-offline.py" if name == NEEDS_DOWNLOAD else ".py")
    run_notebook(name, claims, tmp_path / "no-data", tmp_path, monkeypatch)


@pytest.mark.slow
def test_alcohol_tutorial_claims_hold_on_the_published_data(data_directory, tmp_path, monkeypatch):
    run_notebook(NEEDS_DOWNLOAD, "06.py", data_directory / "upstream", tmp_path, monkeypatch)


@pytest.mark.slow
@pytest.mark.parametrize("name", NEEDS_CACHED_DATA)
def test_tutorial_claims_hold_on_cached_data(name, data_directory, tmp_path, monkeypatch):
    run_notebook(name, f"{name[:2]}.py", data_directory / "upstream", tmp_path, monkeypatch)


def test_every_notebook_is_in_the_course():
    assert sorted(path.stem for path in TUTORIAL_DIRECTORY.glob("*.ipynb")) == COURSE


@pytest.mark.parametrize("name", COURSE)
def test_notebook_has_aims_hidden_answers_valid_links_and_no_output(name):
    notebook = read_notebook(name)
    nbformat.validate(notebook)
    introduction = notebook.cells[0].source
    assert introduction.startswith(f"# {int(name[:2])}. ")
    assert "**Aims.**" in introduction and "**Length.**" in introduction
    assert "widgets" not in notebook.metadata
    assert any(map(is_question, notebook.cells))
    for cell in notebook.cells:
        assert not cell.get("outputs") and not cell.get("execution_count")
        if cell.cell_type == "markdown":
            for link in re.findall(r"\]\((?!https://|#)([^)#\s]+)", cell.source):
                assert ".." not in link and (TUTORIAL_DIRECTORY / link).is_file(), link
        else:
            assert not re.search(r"\b(Exercise|Prediction)\(", cell.source)
            is_shown = re.fullmatch(r'mw\.tutorial\.show_question\("\w+", "[\w-]+"\)', cell.source)
            assert bool(is_shown) == is_question(cell), cell.source


@pytest.mark.parametrize("name", COURSE)
def test_every_step_function_has_its_step(name):
    functions = re.findall(r"^def (follow_\w+)", read_step_functions(name), re.MULTILINE)
    steps = filter(is_step, read_notebook(name).cells)
    assert set(functions) <= set(map(get_function_name, steps))


@pytest.mark.parametrize("name", COURSE)
def test_every_package_name_that_a_notebook_uses_exists(name):
    sources = [cell.source for cell in read_notebook(name).cells if cell.cell_type == "code"]
    nodes = list(ast.walk(ast.parse("\n".join(sources))))
    modules = {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom) and "mmtc_widgets" in ast.unparse(node):
            exec(ast.unparse(node), modules)
    assert "mw" in modules
    for node in nodes:
        path = ast.unparse(node) if isinstance(node, ast.Attribute) else ""
        if re.fullmatch(r"[\w.]+", path) and path.partition(".")[0] in modules:
            assert eval(path, modules) is not None
