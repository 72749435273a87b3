"""Every export of every result panel holds the numbers, scale and provenance on screen."""

import html
import io
import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import pytest

import mmtc_widgets as mw
from mmtc_widgets import inference
from mmtc_widgets.analysis.consistency.splits import find_splits
from mmtc_widgets.analysis.refits import ProgressMonitor
from mmtc_widgets.results.report import sections
from mmtc_widgets.simulation import bias_table
from mmtc_widgets.tables.export import escape_formulas, format_csv
from mmtc_widgets.tables.formatting import render_table_html
from mmtc_widgets.tables.provenance import format_provenance
from mmtc_widgets.widgets.registry import RESULT_VIEWS
from mmtc_widgets.widgets.testing import Driver
from tests.table_support import check_displayed_table

pytestmark = pytest.mark.slow

VIEWS = list(RESULT_VIEWS)
IMAGINED = "Includes imagined trials"
CLIP_ID = re.compile(r"clip\d+")  # Vega numbers these across all the charts of a process
# The controls to use, in order, before a view has its full result.
ACTIONS = {
    "Effects": [("sort", "By name")],
    "Ranks": [("sort", "Best first")],
    "NodeSplit": [("pair", "Education v Usual care"), ("split", None)],
    "LeaveOneOut": [("run", None)],
    "ModelComparison": [("kinds", ["Fixed effect"])],
    "Sweep": [("sweep", None)],
    "RepeatedSimulation": [("run", None)],
}
# The settings that a view needs the model to have.
SETTINGS = {
    "Components": {"effects": "additive"},
    "Additivity": {"effects": "additive"},
    "Regression": {"covariates": "year"},
    "ExplainedHeterogeneity": {"covariates": "year"},
}


def add_imagined_trial(network):
    arms = {"UC": {"medicines": (200, 500)}, "E+HV": {"medicines": (260, 500)}}
    return network.add_study(None, arms, imagined=True)


def open_explorer():
    session = mw.Session(mw.datasets.poison(), "achana-2b", background=False)
    return Driver(mw.Explorer(session)), session


def show_view(driver, view):
    session = driver.panel.session
    if view in SETTINGS:
        years = {name: 1990 + index for index, name in enumerate(session.network.studies)}
        network, model = session.network.set_column("year", years), session.model
        session.edit(view, network=network, model=model.replace(**SETTINGS[view]))
    driver.panel.open_view(view)
    for key, value in ACTIONS.get(view, ()):
        driver.use(f"{view}.{key}", value)


def read_csv(text):
    return pd.read_csv(io.StringIO(text), keep_default_na=False, dtype=str)


def run_script(source, posteriors, monkeypatch):
    """Run a script, reusing the draws on screen wherever it fits the same data and model."""
    sample_posterior = inference.sample_posterior

    def reuse_or_sample(network, model, **options):
        for posterior in posteriors:
            if (posterior.network, posterior.model) == (network, model):
                return replace(posterior, network=network)
        return sample_posterior(network, model, **options)

    for module in (inference, bias_table):
        monkeypatch.setattr(module, "sample_posterior", reuse_or_sample)
    namespace = {"print": lambda *_, **__: None}
    exec(source, namespace)
    return namespace["tables"]


@pytest.fixture(scope="module")
def driver():
    driver, session = open_explorer()
    session.pin("As published")
    session.network = add_imagined_trial(session.network)
    session.edit("Hide results", mechanism=mw.Mechanism("mcar", 0.2))
    session.set_view("RepeatedSimulation.repeats", 10)
    session.set_view("Export.sections", ["views", "script"])
    driver.use("Explorer.file", "Export")
    return driver


@pytest.fixture(autouse=True)
def discard_jobs(driver):
    """Keep one view's computations out of the next view's report and script."""
    session = driver.panel.session
    network, model = session.network, session.model
    yield
    session.edit("Restore", network=network, model=model)
    driver.panel.cancel_jobs()
    for panel in driver.panel.find_linked_panels():
        panel.jobs.clear()


def test_there_are_result_panels_to_check():
    assert len(VIEWS) >= 23


@pytest.mark.parametrize("view", VIEWS)
def test_every_export_holds_the_result_on_screen(driver, view, monkeypatch):
    show_view(driver, view)
    drawing = driver.panel.draw()
    assert drawing.results, driver.text
    result = drawing.results[0].result
    label = format_provenance(result.provenance)
    assert ("Simulated data" if view == "RepeatedSimulation" else IMAGINED) in label

    # The corner buttons and Export give the same files.
    exported = driver.use("Export.csv")
    assert driver.use(f"{view}.save-1", "csv") == exported
    saved = read_csv(exported)
    assert set(saved.provenance) == {label}
    assert all(note in saved.notes[0] for note in result.remarks)
    values = pd.DataFrame(result)
    expected = read_csv(escape_formulas(values).to_csv(index=any(values.index.names)))
    pd.testing.assert_frame_equal(saved[expected.columns], expected)
    if result.has_chart:
        svg = driver.use("Export.svg")
        assert label in svg
        # A table holds logarithms only if its chart does.
        for scale in set(result.get("scale", ())):
            assert not scale.startswith("log ") or scale in svg.lower()
        assert all(html.escape(note.split()[0], quote=False) in svg for note in result.remarks)
        if driver.nodes("chart")[-1]["save"]["id"] == f"{view}.save-1":
            corner_svg = driver.use(f"{view}.save-1", "svg")
            assert CLIP_ID.sub("", corner_svg) == CLIP_ID.sub("", svg)

    # The report holds the same table, and the script computes it.
    report = driver.use("Export.report")
    if view != "Effects":  # the report's own sections hold the forest plot and the pins
        table = render_table_html(result.to_display().drop_details()).removeprefix("<table>")
        assert table in report or render_table_html(result.to_display()) in report
    for shown in drawing.results:
        check_displayed_table(shown, driver.panel.network)
    sources = [source for shown in drawing.results for source in shown.result.call.find_sources()]
    snapshot = driver.panel.session.snapshot
    posteriors = [
        *(source for source in sources if not isinstance(source, mw.Network)),
        snapshot.posterior,
        *(progress.posterior for progress in drawing.fits.values()),
        *(pin.posterior for pin in snapshot.pinned_fits),
    ]
    tables = run_script(driver.use("Export.script"), posteriors, monkeypatch)
    assert exported in map(format_csv, tables)

    # So does the table on screen.
    if f"{view}.table" in drawing.handlers and not result.empty:
        driver.use(f"{view}.table", True)
        result = driver.panel.draw().results[0].result
        assert driver.use("Export.csv") == format_csv(result)
        assert result.to_display(1000).rows in [node["rows"] for node in driver.nodes("table")]
        assert label in driver.text
        if view in ("Risks", "Sweep", "Borrowing", "Components"):
            assert set(result["outcome"]) == {"medicines"}


def test_the_joint_draws_carry_the_provenance(driver):
    assert set(read_csv(driver.use("Export.draws")).provenance) == {f"{IMAGINED}; Results hidden"}


def test_a_pinned_imagined_trial_stays_marked_after_reset():
    driver, session = open_explorer()
    session.network = add_imagined_trial(session.network)
    session.pin("What if")
    pinned = session.snapshot.pinned_fits[0].posterior
    session.reset()
    driver.use("Explorer.file", "Export")
    assert not session.network.imagined
    [chart] = [node for node in driver.nodes("chart") if node["id"].startswith("Effects")]
    assert IMAGINED in driver.panel.draw().parts[chart["spec"]]
    assert IMAGINED in driver.use("Export.svg")
    saved = pd.read_csv(io.StringIO(driver.use("Export.csv")))
    expected = mw.Fit(pinned).effects(outcome="medicines", scale="ratio")["median"]
    assert list(saved.query("scenario == 'What if'")["median"]) == pytest.approx(
        list(expected), nan_ok=True, rel=1e-4
    )


def test_a_separate_export_widget_saves_an_exact_node_split():
    session = mw.Session(mw.datasets.poison(), "achana-2b", background=False)
    splits = Driver(mw.widgets.NodeSplit(session))
    for key, value in ACTIONS["NodeSplit"]:
        splits.use(key, value)
    export = Driver(mw.widgets.Export(session))
    export.use("view:Effects", "Node-splitting")
    saved = read_csv(export.use("csv"))
    assert len(saved) == 1 and "provenance" not in saved


def open_export(network=None):
    session = mw.Session(network or mw.datasets.poison(), "achana-2b", background=False)
    return Driver(mw.widgets.Export(session)), session


def test_a_figure_is_saved_at_the_stated_size():
    export, _ = open_export()
    export.use("width", 127)
    export.use("dpi", 200)
    assert int.from_bytes(export.use("png")[16:20]) == 1000  # the width in the IHDR chunk
    assert 'width="127mm"' in export.use("svg")
    assert export.use("pdf").startswith(b"%PDF")
    export.use("width", 5)
    assert "must be from 30 to 1200 mm" in export.text
    assert 'width="127mm"' in export.use("svg")


def test_the_report_follows_the_screen():
    export, session = open_export()
    session.pin("All studies")
    session.network = session.network.switch_off("Sznajder 2003")
    risks = Driver(mw.widgets.Risks(session))
    risks.use("comparator", "Education")
    risks.use("own", True)
    risks.use("baseline:E:medicines", 25)
    export.use("choose", True)
    export.use("sections", ["Absolute risks", "Sensitivity analyses (pinned fits)"])
    export.use("choose", False)  # the choice outlives its checkboxes
    page = export.use("report")
    assert re.findall(r'<section id="(\w+)"', page) == ["risks", "sensitivity"]
    assert "25% " in page and "(given)" in page and "Effects against Education in each" in page
    assert "All studies" in page and "excluded: Sznajder 2003" in page
    assert len(pd.read_excel(io.BytesIO(export.use("xlsx")), None)) == 4
    export.use("choose", True)
    export.use("sections", [])
    assert "at least one section" in export.text


def test_exact_splits_are_fitted_once_on_request_and_resume_after_a_cancel(monkeypatch):
    network = mw.datasets.poison().switch_off(treatment=["E+FE+HSI", "E+FE+HSI+F", "E+FE+F"])
    export, session = open_export(network)
    split_count, refit, fitted = len(find_splits(network.evidence())), ProgressMonitor.refit, []
    assert split_count == 3

    def count_and_refit(monitor, network, model, *arguments):
        fitted.append(model.split)
        posterior = refit(monitor, network, model, *arguments)
        if len(fitted) == 2:
            export.use("splits-cancel")
        return posterior

    monkeypatch.setattr(ProgressMonitor, "refit", count_and_refit)
    splits = Driver(mw.widgets.NodeSplit(session))
    for key, value in ACTIONS["NodeSplit"]:
        splits.use(key, value)
    session.set_view("Export.sections", ["exact_node_splits"])
    assert "still needs: 2" in export.text and len(fitted) == 1
    assert "Export.report" not in export.panel.draw().handlers
    export.use("splits")
    assert "Cancelled" in export.text and len(fitted) == 2
    export.use("splits")
    page = export.use("report")
    assert len(fitted) == len(set(fitted)) == split_count
    assert "Education v Usual care" in page and "Approximate" not in page


def test_a_report_can_be_cancelled(monkeypatch):
    export, session = open_export()
    session.set_view("Export.sections", ["methods", "data"])
    monkeypatch.setitem(sections.BUILDERS, "methods", lambda _: [export.use("report-cancel") or ""])
    with pytest.raises(ValueError, match="cancelled, so nothing was saved"):
        export.use("report")
    assert not export.nodes("progress")


def test_the_documented_example_of_a_new_analysis_works():
    page = (Path(__file__).parents[2] / "docs/architecture.md").read_text("utf-8")
    namespace = {}
    exec(page.partition("```python\n")[2].partition("```")[0], namespace)
    session = mw.Session(add_imagined_trial(mw.datasets.poison()), "achana-2b", background=False)
    driver = Driver(namespace["Exceedance"](session))
    assert IMAGINED in driver.use("save-1", "svg")
    saved = pd.read_csv(io.StringIO(driver.use("save-1", "csv")))
    draws = session.fit.draws().filter(like=" v ")
    assert list(saved.probability) == pytest.approx(list((draws > 0).mean()))
