"""Runs the code of the worked analysis once, and checks each number that its text quotes."""

import re
import shutil
from contextlib import chdir
from pathlib import Path
from types import SimpleNamespace

import openpyxl
import pytest
from PIL import Image
from pytest import approx

import mmtc_widgets as mw
from mmtc_widgets.widgets.testing import Driver
from tests.tutorials.course import TUTORIAL_DIRECTORY

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[2] / "docs/walkthrough.md").read_text("utf-8")
# About three Monte Carlo errors of the difference between two runs. A limit's is the larger.
MEDIAN_TOLERANCE, LIMIT_TOLERANCE = 0.025, 0.06


@pytest.fixture(scope="module")
def walkthrough_run(tmp_path_factory):
    """Return the variables that the page's code defines, and the directory that it wrote to."""
    variables = {"directory": tmp_path_factory.mktemp("walkthrough")}
    shutil.copy(TUTORIAL_DIRECTORY / "simulated-trials.csv", variables["directory"])
    with chdir(variables["directory"]):
        exec("\n".join(re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)), variables)
    return SimpleNamespace(**variables)


def read_numbers(template):
    """Return the numbers that the page has in place of each # in `template`."""
    pattern = re.escape(template).replace(r"\#", r"(\d+(?:\.\d+)?)")
    match = re.search(pattern, " ".join(PAGE.split()))
    assert match, f"The page does not say {template!r}."
    return [float(number) for number in match.groups()]


def get_row(table, treatment, outcome="response"):
    return table.query("treatment == @treatment and outcome == @outcome").iloc[0]


def assert_interval_matches(quoted, row):
    assert quoted[0] == approx(row["median"], rel=MEDIAN_TOLERANCE)
    assert quoted[1:] == approx([row["lower"], row["upper"]], rel=LIMIT_TOLERANCE)


def test_the_data_are_as_described(walkthrough_run):
    rows = walkthrough_run.net.to_frame()
    study_counts = rows.groupby("outcome", sort=False)["study"].nunique().tolist()
    assert read_numbers("All # trials report response, and # report dropout") == study_counts
    assert list(walkthrough_run.net.column("Risk of bias").values()).count("high") == 4
    excerpt = re.search(r"```\n(Trial;.*?)```", PAGE, re.DOTALL)[1]
    assert excerpt in (walkthrough_run.directory / "simulated-trials.csv").read_text("utf-8")


@pytest.mark.parametrize("drug", ["Drug A", "Drug B", "Drug C"])
def test_the_table_of_odds_ratios_holds(walkthrough_run, drug):
    quoted = read_numbers(f"| {drug} | # (# to #) | # (# to #) |")
    assert_interval_matches(quoted[:3], get_row(walkthrough_run.effects, drug))
    assert_interval_matches(quoted[3:], get_row(walkthrough_run.effects, drug, "dropout"))


def test_ranks_and_risks_hold(walkthrough_run):
    assert walkthrough_run.fit.diagnostics.converged
    p_best = get_row(walkthrough_run.ranks, "Drug B")["p_best"]
    assert read_numbers("a #% chance of being best") == approx([100 * p_best], abs=3)
    head_to_head = get_row(walkthrough_run.fit.effects("Drug A", scale="ratio"), "Drug B")
    assert_interval_matches(read_numbers("B against A as # (# to #)"), head_to_head)
    risks = 100 * walkthrough_run.risks.set_index(["outcome", "treatment"])["median"]
    quoted = read_numbers("Response rises from #% on placebo to #% on A and #% on B")
    assert quoted == approx(list(risks["response"][["Placebo", "Drug A", "Drug B"]]), abs=1.5)
    quoted = read_numbers("Dropout rises from #% on placebo to #% on B")
    assert quoted == approx(list(risks["dropout"][["Placebo", "Drug B"]]), abs=1.5)


def test_the_checks_hold(walkthrough_run):
    sigma = walkthrough_run.parameters.query("parameter == 'sigma' and outcome == 'response'")
    assert read_numbers("SD of response is #") == approx(list(sigma["median"]), abs=0.02)
    predictive = get_row(walkthrough_run.effects, "Drug A")[
        ["predictive_lower", "predictive_upper"]
    ]
    assert read_numbers("could be from # to #") == approx(list(predictive), rel=2 * LIMIT_TOLERANCE)
    deviance = walkthrough_run.dic[["residual_deviance", "points"]]
    assert read_numbers("deviance is # on # data points") == approx(list(deviance), abs=1.5)
    quoted = read_numbers("Over both outcomes, p = #; on response alone, p = #")
    assert quoted == approx(list(walkthrough_run.designs["p"][:2]), abs=0.01)
    split = walkthrough_run.splits.loc[walkthrough_run.splits["p"].idxmin()]
    assert (split["treatment"], split["outcome"], len(walkthrough_run.splits)) == (
        "Drug A",
        "response",
        8,
    )
    ratios = get_row(walkthrough_run.splits.to_ratios(), "Drug A")[["direct", "indirect", "p"]]
    assert read_numbers("direct # and indirect #, p = #") == approx(list(ratios), abs=0.015)
    assert read_numbers("Egger's p-values is #") == approx(
        [walkthrough_run.asymmetry["p"].min()], abs=0.005
    )


def test_the_sensitivity_analysis_holds(walkthrough_run):
    effects = walkthrough_run.low_risk.effects(scale="ratio")
    for drug, outcome in [("Drug A", "response"), ("Drug B", "response"), ("Drug B", "dropout")]:
        assert get_row(effects, drug, outcome)["lower"] > 1
    assert read_numbers("moves to #,") == approx([get_row(effects, "Drug C")["median"]], abs=0.1)
    rows = walkthrough_run.low_risk.network.to_frame()
    assert rows.query("treatment == 'Drug C'")["study"].nunique() == 2


def test_the_steps_on_screen_select_the_same_data(walkthrough_run):
    explorer = mw.Explorer(mw.Session(mw.Network(), background=False))
    driver = Driver(explorer, sample=False)
    path = walkthrough_run.directory / "simulated-trials.csv"
    explorer.open_file(path.name, path.read_bytes())

    def use_control(node_type, label, value=None, index=0):
        nodes = [node for node in driver.nodes(node_type) if node["label"] == label]
        driver.use(nodes[index]["id"], value)

    use_control("select", "Better is", "Higher")
    use_control("select", "Better is", "Lower", index=1)
    use_control("button", "Use these data")
    explorer.open_view("Study columns")
    use_control("choices", "Keep studies with", ["low"])
    use_control("button", "Pin")
    use_control("choices", "Keep studies with", ["low", "high"])
    (pin,) = explorer.session.state.pins
    assert pin.scenario.network.to_frame().equals(walkthrough_run.low_risk.network.to_frame())
    assert explorer.network.to_frame().equals(walkthrough_run.net.to_frame())
    assert (explorer.network.better, explorer.model) == (
        walkthrough_run.net.better,
        walkthrough_run.fit.model,
    )


def test_the_files_for_the_paper_are_written(walkthrough_run):
    directory = walkthrough_run.directory
    assert (directory / "figure-1.pdf").read_bytes().startswith(b"%PDF")
    with Image.open(directory / "figure-2.png") as image:
        assert image.width == approx(170 / 25.4 * 600, abs=1)
    assert "Dropout" in (directory / "figure-3.svg").read_text("utf-8")
    assert "Low risk of bias" in (directory / "report.html").read_text("utf-8")
    assert len(openpyxl.load_workbook(directory / "tables.xlsx").sheetnames) > 1
    assert "Gaussian copula" in walkthrough_run.methods
    assert mw.load(directory / "analysis.mmtc").network == walkthrough_run.net
