"""The report's sections, their numbers, and its workbook."""

import io
import math
import re
from dataclasses import replace

import networkx as nx
import openpyxl
import pandas as pd
import pytest

import mmtc_widgets as mw
from mmtc_widgets.analysis.refits import ProgressMonitor
from mmtc_widgets.cli.fit import fit as fit_command
from mmtc_widgets.results.report.assembly import build_report
from mmtc_widgets.results.report.catalogue import DEFAULT_SECTIONS, SECTIONS, resolve_sections
from mmtc_widgets.results.report.content import Code, Figure, ReportInputs, Table
from mmtc_widgets.results.report.evidence_tables import build_study_table, compute_geometry
from mmtc_widgets.results.report.page import render_page
from mmtc_widgets.results.report.workbook import render_workbook
from mmtc_widgets.tables.export import format_csv


def list_blocks(report, kind, section=None):
    return [
        (label, block)
        for each in report.sections
        for label, block in each.blocks
        if isinstance(block, kind) and section in (None, each.key)
    ]


def get_text(fit, section, **inputs):
    report = build_report(ReportInputs(fit, **inputs), section)
    return " ".join(text for _, text in list_blocks(report, str))


@pytest.fixture(scope="module")
def star_fit(build_star, build_fit):
    return build_fit(build_star(), draws=200)


def test_the_methods_describe_only_the_sections_that_have_results(star_fit):
    report = build_report(ReportInputs(star_fit), ["methods", "ranks", "node_splits"])
    assert not list_blocks(report, Table, "node_splits")  # a star has no loop
    text = "\n\n".join(text for _, text in list_blocks(report, str, "methods"))
    assert "(SUCRA)" in text
    assert "node-splitting" not in text and "funnel" not in text
    assert text == star_fit.describe_methods("ranks")
    assert text.startswith(f"{star_fit.describe_methods()}\n\n")


def test_sections_are_chosen_by_name_and_keep_the_reports_order():
    assert resolve_sections(["ranks", "methods", "ranks"]) == ["methods", "ranks"]
    assert resolve_sections("league") == ["league"]
    assert "exact_node_splits" not in resolve_sections(None)
    assert set(SECTIONS) - set(resolve_sections("all")) == {"node_splits"}
    with pytest.raises(ValueError, match="leage"):
        resolve_sections(["leage"])
    with pytest.raises(ValueError, match="at least one section"):
        resolve_sections([])


def test_the_help_lists_every_section():
    [option] = [each for each in fit_command.params if each.name == "section_lists"]
    for name in SECTIONS.keys() - {"views"}:  # which only a screen has
        assert name in option.help and f'"{name}"' in mw.Fit.report.__doc__


def test_bad_arguments_leave_no_file(star_fit, tmp_path):
    with pytest.raises(ValueError, match="print the HTML page"):
        star_fit.report(tmp_path / "report.pdf")
    with pytest.raises(ValueError, match="nobody"):
        star_fit.report(tmp_path / "report.html", comparator="nobody")
    with pytest.raises(ValueError, match="baseline"):
        star_fit.report(tmp_path / "report.html", baseline=7)
    with pytest.raises(TypeError, match="Name each fit"):
        star_fit.report(tmp_path / "report.html", sensitivity=[star_fit])
    with pytest.raises(FileNotFoundError):
        star_fit.report(tmp_path / "absent" / "report.html")
    assert not list(tmp_path.iterdir())


def test_the_geometry_matches_a_graph_built_from_the_rows():
    network = mw.datasets.poison().switch_off(["Clamp 1998", "Posner 2004"])
    geometry = compute_geometry(network).set_index("outcome")
    rows = mw.datasets.poison().to_frame().query("study not in ('Clamp 1998', 'Posner 2004')")
    for outcome, arms in rows.groupby("outcome"):
        studies = [nx.complete_graph(list(each)) for _, each in arms.groupby("study").treatment]
        graph = nx.compose_all(studies)
        assert geometry.loc[outcome].to_dict() == pytest.approx(
            {
                "studies": len(studies),
                "participants": arms.n.sum(),
                "treatments": len(graph),
                "comparisons": graph.number_of_edges(),
                "single": sum(sum(s.has_edge(*e) for s in studies) == 1 for e in graph.edges),
                "multi_arm": sum(len(each) > 2 for each in studies),
                "loops": len(nx.cycle_basis(graph)),
                "parts": nx.number_connected_components(graph),
            }
        )


def test_a_studys_result_is_its_wald_interval():
    arms = {
        "A": {"cure": (10, 100), "pain": {"mean": 5, "sd": 2, "n": 50}, "rare": (0, 100)},
        "B": {"cure": (25, 100), "pain": {"mean": 4, "sd": 2, "n": 50}, "rare": (0, 100)},
    }
    table = build_study_table(mw.Network().add_study("S", arms), mw.Model())
    margin = 1.959964 * math.sqrt(1 / 10 + 1 / 90 + 1 / 25 + 1 / 75)
    odds = f"3.00 ({3 / math.exp(margin):.2f} to {3 * math.exp(margin):.2f})"
    assert table.rows == [
        ["S", "25/100", "10/100", odds],
        ["S", "4 (SD 2, n 50)", "5 (SD 2, n 50)", "−1.00 (−1.78 to −0.22)"],
        ["S", "0/100", "0/100", "not estimable"],
    ]
    assert table.groups[:2] == ["cure, B v A: odds ratio", "pain, B v A: mean difference"]


def test_a_section_that_cannot_apply_says_why(star_fit, build_star, build_fit):
    assert "none can be split" in get_text(star_fit, "node_splits")
    assert "none can be split" in get_text(star_fit, "exact_node_splits")
    assert "no covariates" in get_text(star_fit, "design")
    assert "no other fit" in get_text(star_fit, "sensitivity")
    model = star_fit.model.replace(heterogeneity="none")
    assert "fixed" in get_text(mw.Fit(replace(star_fit.posterior, model=model)), "heterogeneity")
    undirected = build_fit(build_star(better={"good": "higher"}), draws=200)
    report = build_report(ReportInputs(undirected), "ranks")
    assert list_blocks(report, Table)[0][1].caption == "Ranks: good"
    reason = list_blocks(report, str)[-1][1]
    assert reason.startswith("Not available for bad.") and not re.search(r"[`=]", reason)


def test_a_wide_league_table_is_printed_in_parts(build_star, build_fit):
    fit = build_fit(build_star("ABCDEFGHIJKL", ["good"], "higher"), draws=200)
    page = render_page(build_report(ReportInputs(fit), "league")).partition("<details>")[0]
    assert re.findall(r"<caption>(Table 1.*?)\. ", page) == ["Table 1", "Table 1 (continued)"]
    assert re.findall(r'<th scope="col"[^>]*>(\w)<', page) == list("ABCDEFGHIJKL")


def test_a_workbook_keeps_users_text_as_text(build_star, build_fit):
    network = build_star(["=1+1", "007", "1/4"], ["a/b:c*[d]?" * 5], "higher").with_name("=A1")
    report = build_report(
        ReportInputs(build_fit(network, draws=200)), ["effects", "league", "data"]
    )
    workbook = openpyxl.load_workbook(io.BytesIO(render_workbook(report)))
    assert all(re.fullmatch(r"[\w ]{1,31}", name) for name in workbook.sheetnames)
    cells = [cell for sheet in workbook for row in sheet.iter_rows() for cell in row]
    assert not [cell for cell in cells if cell.data_type == "f"]
    assert {"=1+1", "007", "1/4", "=A1"} <= {cell.value for cell in cells}


@pytest.fixture(scope="module")
def poison_report(poison_fit):
    return build_report(ReportInputs(poison_fit, "E"))


def test_every_default_section_has_numbered_content(poison_report):
    assert [each.key for each in poison_report.sections] == [
        name for name in DEFAULT_SECTIONS if name != "views"
    ]
    labels = [label for label, _ in list_blocks(poison_report, Figure | Table)]
    for prefix in ("Figure ", "Table ", "Table S"):
        numbers = [int(m[1]) for each in labels if (m := re.fullmatch(rf"{prefix}(\d+)", each))]
        assert numbers == list(range(1, len(numbers) + 1)) and numbers
    refusals = [text for _, text in list_blocks(poison_report, str) if "Not available" in text]
    assert refusals == ["Not available. The model has no covariates and no additive components."]


def test_the_workbook_holds_every_table_as_numbers(poison_fit, poison_report):
    sheets = pd.read_excel(io.BytesIO(render_workbook(poison_report)), None, header=2)
    tables = list_blocks(poison_report, Table)
    assert [" ".join(name.split()[:2]) for name in sheets][1:] == [label for label, _ in tables]
    [effects] = [sheet for name, sheet in sheets.items() if name.endswith(" effects")]
    expected = poison_fit.effects("E", scale="ratio")
    saved = effects.iloc[: len(expected)]
    assert set(saved["Against"]) == {"Education"}
    assert list(saved["Odds ratio"]) == pytest.approx(
        ["not estimable" if math.isnan(each) else each for each in expected["median"]]
    )
    assert list(saved["Upper 95% CrI"]) == pytest.approx(list(expected["upper"]), nan_ok=True)


def test_the_reports_script_repeats_its_tables_with_their_labels(poison_fit, monkeypatch):
    network = poison_fit.network.with_labels(treatments={"E": 'Leaflet\'s "own"'})
    fit = mw.Fit(poison_fit.posterior.with_network(network))
    report = build_report(ReportInputs(fit, "E"), ["effects", "league", "script"])
    [(_, script)] = list_blocks(report, Code)
    monkeypatch.setattr(mw, "fit", lambda net, *_, **__: mw.Fit(fit.posterior.with_network(net)))
    namespace = {"print": lambda *_, **__: None}
    exec(script.text, namespace)
    [(_, effects)] = list_blocks(report, Table, "effects")
    assert effects.content.groups in [each.to_display().groups for each in namespace["tables"]]
    assert format_csv(fit.league("medicines")) in map(format_csv, namespace["tables"])


@pytest.mark.slow
def test_exact_splits_are_those_of_node_split_and_are_fitted_once(tmp_path, monkeypatch):
    network = mw.datasets.poison().switch_off(treatment=["E+FE+HSI", "E+FE+HSI+F", "E+FE+F"])
    fit = mw.fit(network, "achana-2b", progress=False)
    expected = mw.node_split(network, "achana-2b", treatment="E", comparator="UC", progress=False)
    fit.report(tmp_path / "report.html", "exact_node_splits")
    monkeypatch.setattr(ProgressMonitor, "refit", lambda *_: pytest.fail("It refitted."))
    fit.report(tmp_path / "report.xlsx", "exact_node_splits")
    saved = pd.read_excel(tmp_path / "report.xlsx", 1, header=2)
    rows = saved.query("Comparison == 'Education v Usual care'")
    assert list(rows["Direct: odds ratio"]) == pytest.approx(list(expected.to_ratios().direct))
