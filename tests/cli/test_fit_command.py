import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import mmtc_widgets as mw
from mmtc_widgets.cli import main


@pytest.fixture
def run_fit(tmp_path):
    def invoke_command(file, *options):
        return CliRunner().invoke(
            main, ["fit", str(file), "--out", str(tmp_path / "out"), *options]
        )

    return invoke_command


@pytest.fixture
def trials_path(tmp_path):
    frame = mw.datasets.poison().to_frame().rename(columns={"events": "Did it"})
    frame.to_csv(tmp_path / "trials.csv", sep=";", decimal=",", index=False)
    return tmp_path / "trials.csv"


@pytest.mark.slow
def test_the_files_match_the_python_api(run_fit, trials_path, tmp_path):
    options = "--model achana-2b --reference E --seed 2 --set within=0.5 --better lower --draws"
    result = run_fit(trials_path, *options.split(), "--column", "events=Did it")
    assert result.exit_code == 0, result.output
    assert "22 studies" in result.output and "Not estimable" in result.output
    network = mw.datasets.poison().with_reference("E")
    fit = mw.fit(network, mw.Model.preset("achana-2b").replace(within=0.5), seed=2)
    output_directory = tmp_path / "out"
    saved, effects = pd.read_csv(output_directory / "effects.csv"), pd.DataFrame(fit.effects())
    pd.testing.assert_frame_equal(saved[effects.columns], effects)
    assert set(saved.scale) == {"log odds ratio"} and set(saved.ratio_scale) == {"odds ratio"}
    assert list(saved.ratio_median) == pytest.approx(list(np.exp(saved["median"])), nan_ok=True)
    limits = f"({saved.ratio_lower[0]:.2f} to {saved.ratio_upper[0]:.2f})"
    assert limits in (output_directory / "report.html").read_text("utf-8")
    assert list(pd.read_csv(output_directory / "parameters.csv").ess) == pytest.approx(
        list(fit.parameters().ess), nan_ok=True
    )
    assert len(pd.read_csv(output_directory / "draws.csv")) == fit.diagnostics.draws
    assert "lower for medicines" in (output_directory / "report.html").read_text("utf-8")


@pytest.mark.slow
def test_priors_can_be_set_for_one_outcome_or_pair(run_fit, trials_path, tmp_path):
    settings = [
        "sd[medicines]=Turner(adverse events, non-pharmacological vs. placebo)",
        "within[pcc_number, other_products]=0.6",
        "sd=0.3",
        "within=LKJ(2)",
    ]
    options = ["--model", "achana-2b", "--column", "events=Did it"]
    result = run_fit(trials_path, *options, *(f"--set={each}" for each in settings))
    assert result.exit_code == 0, result.output
    rows = pd.read_csv(tmp_path / "out" / "parameters.csv").query("sd < 1e-9")
    assert dict(zip(rows["outcome"], rows["mean"], strict=True)) == pytest.approx(
        {"other_products": 0.3, "pcc_number": 0.3, "other_products:pcc_number": 0.6}
    )
    assert "Turner(" in (tmp_path / "out" / "report.html").read_text("utf-8")


@pytest.mark.slow
def test_a_saved_document_brings_its_model_and_edits(run_fit, tmp_path):
    network = mw.datasets.poison().switch_off("Sznajder 2003")
    mw.save(mw.Session(network, "achana-2b", seed=4), tmp_path / "work.mmtc")
    result = run_fit(tmp_path / "work.mmtc")
    assert "Model achana-2b, 21 studies, seed 4" in result.output


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--model achana", "achana-2b"),
        ("--reference Placebo", "Placebo"),
        ("--better up", "higher"),
        ("--better higher --better lower", "one value for all"),
        ("--set within", "SETTING=VALUE"),
        ("--set sd=Rhodes()", "derived for standardised mean differences"),
        ("--set sd[medicine]=0.5", "Did you mean “sd[medicines]”"),
        ("--set sd=wide", "neither a number nor a prior"),
        ("--model achana-2b --set witin=0.5", "Did you mean “within”"),
    ],
)
def test_an_invalid_option_is_explained_and_writes_nothing(
    run_fit, trials_path, tmp_path, options, message
):
    result = run_fit(trials_path, *options.split(), "--column", "events=Did it")
    assert result.exit_code and isinstance(result.exception, SystemExit)
    assert message in result.output
    assert not (tmp_path / "out").exists()


def test_the_data_are_never_overwritten(run_fit, trials_path, tmp_path):
    (tmp_path / "out").mkdir()
    moved = trials_path.rename(tmp_path / "out" / "effects.csv")
    assert "would overwrite" in run_fit(moved, "--column", "events=Did it").output


@pytest.fixture
def earlier_files(tmp_path):
    contents = dict.fromkeys(["effects.csv", "parameters.csv", "report.html", "draws.csv"], "old")
    (tmp_path / "out").mkdir()
    for name, text in contents.items():
        (tmp_path / "out" / name).write_text(text)
    return contents


def read_output(tmp_path):
    return {path.name: path.read_text("utf-8") for path in (tmp_path / "out").iterdir()}


OPTIONS = ("--column", "events=Did it", "--model", "achana-2b")


@pytest.mark.slow
def test_an_unconverged_fit_is_marked_and_exits_with_code_3(
    run_fit, trials_path, tmp_path, earlier_files, monkeypatch
):
    posterior = mw.fit(mw.datasets.poison(), "achana-2b", progress=False).posterior
    diagnostics = replace(posterior.diagnostics, converged=False, message="R-hat is 1.2.")
    unconverged = mw.Fit(replace(posterior, diagnostics=diagnostics))
    monkeypatch.setattr("mmtc_widgets.results.fit", lambda *_, **__: unconverged)
    result = run_fit(trials_path, *OPTIONS)
    assert result.exit_code == 3 and "R-hat is 1.2." in result.output
    files = read_output(tmp_path)
    assert files.keys() == earlier_files.keys() - {"draws.csv"}
    assert all("Not converged" in text and "R-hat is 1.2." in text for text in files.values())


@pytest.mark.slow
def test_a_failed_write_leaves_the_earlier_files(
    run_fit, trials_path, tmp_path, earlier_files, monkeypatch
):
    write_bytes = type(tmp_path).write_bytes

    def fail_on_report(path, data):
        write_bytes(path, data[:10])
        if path.suffix == ".html":
            raise OSError("No space left on device")

    monkeypatch.setattr(type(tmp_path), "write_bytes", fail_on_report)
    result = run_fit(trials_path, *OPTIONS)
    assert result.exit_code == 1 and "No space left" in result.output
    assert read_output(tmp_path) == earlier_files


def test_an_unwritable_output_is_refused_before_fitting(
    run_fit, trials_path, tmp_path, monkeypatch
):
    (tmp_path / "out" / "report.html").mkdir(parents=True)
    monkeypatch.setattr("mmtc_widgets.results.fit", lambda *_, **__: pytest.fail("It fitted."))
    result = run_fit(trials_path, *OPTIONS)
    assert result.exit_code == 1 and "report.html: it is a directory" in result.output


@pytest.mark.slow
def test_the_report_has_the_chosen_sections_and_a_documents_pins(run_fit, tmp_path):
    session = mw.Session(mw.datasets.poison(), "achana-2b", background=False)
    session.pin("All studies")
    session.network = session.network.switch_off("Sznajder 2003")
    mw.save(session, tmp_path / "work.mmtc")
    result = run_fit(tmp_path / "work.mmtc", "--sections", "sensitivity, methods", "--xlsx")
    assert result.exit_code == 0, result.output
    page = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert re.findall(r'<section id="(\w+)"', page) == ["methods", "sensitivity"]
    fits = pd.read_excel(tmp_path / "out" / "report-tables.xlsx", 1, header=2, nrows=2)
    assert dict(zip(fits["Analysis"], fits["Studies"], strict=True)) == {
        "Main analysis": 21,
        "All studies": 22,
    }


def test_an_unknown_section_is_refused_before_fitting(run_fit, trials_path, tmp_path):
    result = run_fit(trials_path, "--sections", "effects,leage")
    assert result.exit_code == 1 and "leage" in result.output and "league" in result.output
    assert not (tmp_path / "out").exists()
