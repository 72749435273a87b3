"""Files and scripts: complete, repeatable, and with names that stay text."""

import csv
import io
import json
import re
import runpy
from dataclasses import replace
from html.parser import HTMLParser

import pandas as pd
import pytest

import mmtc_widgets as mw
from mmtc_widgets.results.script import generate_script
from mmtc_widgets.tables import Call
from mmtc_widgets.tables.export import format_csv

NAMES = ["=1+1", "<b>x</b>", "a'\"\\b", "@é{{ 7*7 }}", "datum.x[0]"]


class ParsedPage(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(text)

    def handle_starttag(self, tag, attrs):
        self.tags.add(tag)
        self.links += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


@pytest.fixture(scope="module")
def awkward_fit(build_star, build_fit):
    network = build_star(NAMES, ("-1", "<script>y</script>"), "higher").with_name("<i>Mine</i>")
    return build_fit(network, draws=200)


def record_fit_calls(text, monkeypatch, build_fit):
    """Run a script, and return the arguments of each `mw.fit`."""
    calls = []
    monkeypatch.setattr(
        mw, "fit", lambda *a, **k: calls.append((*a, k)) or build_fit(a[0], draws=20), raising=False
    )
    exec(text, {})
    return calls


def test_no_cell_is_a_formula(awkward_fit):
    for table in (
        awkward_fit.effects(),
        awkward_fit.league("-1"),
        awkward_fit.draws(),
        awkward_fit.joint_ranks(),
    ):
        for text in (format_csv(table), table.to_csv()):
            cells = [cell for row in csv.reader(io.StringIO(text)) for cell in row]
            assert not [c for c in cells if c.startswith(("=", "@", "-1:")) or c == "-1"]
    restored = pd.read_csv(io.StringIO(format_csv(awkward_fit.effects())))
    assert list(restored.treatment[:4]) == [*NAMES[1:3], f"'{NAMES[3]}", NAMES[4]]
    assert list(restored.lower) == pytest.approx(list(awkward_fit.effects().lower))


def test_names_stay_text_in_pages_and_charts(awkward_fit, tmp_path):
    awkward_fit.report(tmp_path / "report.html")
    for text in ((tmp_path / "report.html").read_text("utf-8"), awkward_fit.ranks()._repr_html_()):
        page = ParsedPage(text)
        assert not page.tags & {"script", "b", "i"}
        assert all(name in page.text for name in NAMES)
    chart = awkward_fit.effects().chart()
    expressions = re.findall(
        r'"(?:expr|labelExpr|field)": "(?:[^"\\]|\\.)*"', json.dumps(chart.spec)
    )
    assert expressions and not any("datum.x" in each for each in expressions)
    assert all(name in ParsedPage(chart.to_svg()).text for name in NAMES[1:])


@pytest.mark.slow
def test_the_report_is_complete_and_self_contained(poison_fit, tmp_path):
    poison_fit.report(tmp_path / "report.html")
    page = ParsedPage((tmp_path / "report.html").read_text("utf-8"))
    assert "svg" in page.tags and all(link.startswith("#") for link in page.links)
    assert all(url.startswith("data:") for url in re.findall(r'url\("?([^)]*)', page.text))
    for expected in (
        "achana-2b",
        "uniform from 0 to 2",
        "seed 1",
        "NumPyro",
        "R-hat",
        *poison_fit.network.studies,
    ):
        assert expected in page.text


@pytest.mark.slow
def test_a_script_gives_the_same_numbers(poison_fit, tmp_path):
    network = poison_fit.network.switch_off(poison_fit.network.studies[0])
    fit = mw.fit(network, poison_fit.model.replace(within=0.5), seed=3, ess=600)
    (tmp_path / "analysis.py").write_text(fit.script(), "utf-8")
    restored = runpy.run_path(tmp_path / "analysis.py")["fit"]
    pd.testing.assert_frame_equal(restored.effects(), fit.effects())


@pytest.mark.parametrize(
    "edit",
    [
        lambda net: net,
        lambda net: net.switch_off("Study 1", outcome="-1").switch_off(treatment=NAMES[2]),
        lambda net: net.with_reference(NAMES[1]).with_better({"-1": None}),
        lambda net: net.remove_result("Study 1", "-1").select_outcomes(net.outcomes[::-1]),
        lambda net: net.add_study(None, {t: {"-1": (2.5, 9)} for t in NAMES[:2]}, imagined=True),
        lambda net: net.add_outcome("none yet").add_treatment("untried"),
        lambda net: net.set_column("year", {"Study 1": 1999}).set_column(
            "risk", {"Study 2": "low"}
        ),
        lambda net: net.add_study(
            "S", {t: {"pain": {"mean": 1.5, "sd": 2, "n": 9}} for t in NAMES[:2]}
        ),
    ],
)
def test_a_script_rebuilds_the_edited_data(awkward_fit, edit, monkeypatch, build_fit):
    network = edit(awkward_fit.network)
    [(rebuilt, model, options)] = record_fit_calls(
        generate_script(
            [Call.to_method(replace(build_fit(network, draws=20).posterior, seed=7), "effects")]
        ),
        monkeypatch,
        build_fit,
    )
    assert (model, options) == (awkward_fit.model, {"seed": 7})
    assert (rebuilt.reference, rebuilt.outcome_settings) == (
        network.reference,
        network.outcome_settings,
    )
    assert (set(rebuilt.treatments), rebuilt.imagined) == (
        set(network.treatments),
        network.imagined,
    )
    tables = (n.to_frame().set_index(["study", "treatment", "outcome"]) for n in (rebuilt, network))
    pd.testing.assert_frame_equal(*tables, check_like=True)


def test_a_script_rebuilds_models_pins_and_hidden_results(monkeypatch, build_fit):
    network, priors = mw.datasets.poison(), mw.priors
    models = [
        *mw.PRESETS.values(),
        mw.Model.preset("achana-3").replace(
            tau=priors.GammaPrecision(), within={network.outcomes[:2]: priors.Beta(2, 3)}
        ),
        mw.Model(copula="frank", strength=0.3, strength_scale="tau", flip="medicines"),
        mw.Model.preset("achana-2a").replace(heterogeneity="none"),
    ]
    posterior = build_fit(network, draws=20).posterior
    mechanism = mw.Mechanism("mcar", 0.4, seed="me")
    observed = mechanism.apply(network)
    fits = {f"{NAMES[2]}{i}": replace(posterior, model=model) for i, model in enumerate(models)}
    fits["Now"] = replace(posterior, network=observed, model=models[0])
    call = Call.to_function("compare", fits)
    for hidden_by in ({observed: (network, mechanism)}, None):
        calls = record_fit_calls(generate_script([call], hidden_by), monkeypatch, build_fit)
        assert [model for _, model, _ in calls] == [*models, models[0]]
        assert calls[-1][0] == observed != network
        assert calls[-1][0].has_hidden_results


def test_data_that_are_not_real_are_marked(build_star, build_fit):
    table = build_fit(build_star().with_name("", simulated=True), draws=20).ranks()
    assert table.notes[0] == "Simulated data."
    assert "Simulated data" in table.chart().to_svg()
