"""Repeated simulation. The tutorial's `claims/05.py` checks bias and coverage at full size."""

from pathlib import Path

import joblib
import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster
from scipy import stats

import mmtc_widgets as mw
from mmtc_widgets import Mechanism, SimulationError, Simulator
from mmtc_widgets.cli import main
from mmtc_widgets.simulation import plan
from mmtc_widgets.simulation.plan import Plan
from mmtc_widgets.tables import Provenance

pytestmark = pytest.mark.slow

SMALL_SIMULATOR = Simulator.liu(0.8, studies=12)


def simulate_small(mechanisms=("mcar", "mnar"), **options):
    return mw.simulate(SMALL_SIMULATOR, mechanisms, **{"repeats": 14, "progress": False, **options})


def assert_same_results(first, second):
    pd.testing.assert_frame_equal(first.estimates(), second.estimates(), rtol=0, atol=1e-9)
    pd.testing.assert_frame_equal(first.ranking(), second.ranking())


@pytest.fixture(scope="module")
def liu():
    return mw.simulate(Simulator.liu(0.8), repeats=30, progress=False)


@pytest.fixture(scope="module")
def serial():
    return simulate_small()


@pytest.fixture
def fitted_repeats(monkeypatch):
    """Record the repetitions that are fitted, as opposed to restored."""
    repeats, run_block = [], Plan.run_block

    def record_block(self, mechanism_index, block):
        repeats.extend(block)
        return run_block(self, mechanism_index, block)

    monkeypatch.setattr(Plan, "run_block", record_block)
    return repeats


def test_summaries_follow_their_definitions(liu):
    query = "mechanism == 'MNAR' and model == 'univariate' and outcome == 'Outcome 2'"
    query += " and treatment == 'Treatment 3' and comparator == 'Treatment 2'"
    runs, row = liu.estimates().query(query), liu.summary().query(query).iloc[0]
    error = runs["mean"] - np.log(4 / 9)
    covered = (runs["lower"] < np.log(4 / 9)) & (runs["upper"] > np.log(4 / 9))
    for name, values in [
        ("bias", error),
        ("coverage", covered),
        ("width", runs.upper - runs.lower),
    ]:
        assert (row[name], row[f"{name}_se"]) == pytest.approx((values.mean(), stats.sem(values)))
    resampled = np.random.default_rng(0).choice(error, (4000, len(error)))
    assert row["rmse"] == pytest.approx(np.sqrt(np.mean(error**2)))
    assert row["rmse_se"] == pytest.approx(np.sqrt((resampled**2).mean(axis=1)).std(), rel=0.1)


def test_the_true_winners_rank_first_in_the_joint_ranking(liu):
    for _, rows in liu.ranking().groupby(["mechanism", "model"]):
        assert rows["probability"].sum() == pytest.approx(1)
        top = rows.loc[rows["probability"].idxmax()]
        assert top["true"]
        assert (top["best on Outcome 1"], top["best on Outcome 2"]) == (
            "Treatment 3",
            "Treatment 2",
        )
    assert liu.ranking_table().shape == (9, 7)
    lower = mw.simulate(Simulator.liu(better="lower", sd=0.1), "none", repeats=2, progress=False)
    ranking = lower.ranking().query("true")
    assert set(ranking["best on Outcome 1"]) == {"Treatment 1"}
    assert ranking["probability"].sum() > 1.9


def test_the_chart_shows_the_summary(liu):
    points = liu.chart().data["points"]
    assert len(points) == 2 * 3 * 2 * 6
    assert f"{liu.summary()['bias'].iloc[0]:.3f}" in points[0]["text"]
    assert "Fast engine" in liu._repr_html_()


def test_the_fast_engine_approximates_the_exact_models(liu):
    exact = mw.simulate(Simulator.liu(0.8), "mar", repeats=2, engine="exact", progress=False)
    assert "Exact engine" in repr(exact)
    fast = liu.estimates().query("mechanism == 'MAR' and repeat < 2").reset_index()
    exact = exact.estimates()
    distance = (fast["mean"] - exact["mean"]).abs() / exact["sd"]
    assert distance.groupby(exact["model"]).mean().between(1e-3, 0.2).all()
    assert (fast["sd"] / exact["sd"]).mean() == pytest.approx(1, abs=0.1)


def test_effects_that_are_not_estimable_are_counted_and_excluded():
    result = simulate_small(Mechanism("mcar", 0.9))  # one study is left on outcome 2
    summary = result.summary()
    sparse_rows = summary.query("outcome == 'Outcome 2'")
    assert (sparse_rows.groupby("model")["estimated"].sum() == 14).all()
    assert (summary["estimated"] + summary["not_estimable"] == 14).all()
    assert (sparse_rows["width"].dropna() < 30).all()
    assert (result.estimates()["status"] == "not estimable").sum() == 2 * 2 * 14
    assert (result.ranking()["ranked"] == 0).all()
    assert "not estimable" in summary.notes[-1]
    all_hidden = simulate_small(Mechanism("mcar", 1), repeats=2)
    texts = all_hidden.chart().data["texts"]
    assert {row["text"] for row in texts if row["kind"] == "remark"} == {"not estimable"}


def test_a_failed_fit_is_counted_and_retried(serial, monkeypatch, tmp_path):
    fit_batch, failing_network = plan.fit_batch, serial.network(3, "MNAR")

    def fit_or_fail(networks, model, seeds):
        if failing_network in networks and model.copula:
            raise np.linalg.LinAlgError("Singular matrix")
        return fit_batch(networks, model, seeds)

    with monkeypatch.context() as patch:
        patch.setattr(plan, "fit_batch", fit_or_fail)
        result = simulate_small(checkpoint=tmp_path)
    assert result.problems().to_numpy().tolist() == [
        ["MNAR", "multivariate", 3, "failed", "LinAlgError: Singular matrix"]
    ]
    rows = result.summary().query("mechanism == 'MNAR' and model == 'multivariate'")
    assert (rows["failed"] == 1).all()
    assert (rows["estimated"] + rows["not_estimable"] == 13).all()
    assert "1 fits failed" in repr(result)
    assert_same_results(simulate_small(checkpoint=tmp_path), serial)


def test_a_checkpoint_resumes_extends_and_never_mixes_settings(serial, fitted_repeats, tmp_path):
    partial = simulate_small(checkpoint=tmp_path, cancelled=lambda: True)
    assert (partial.completed_count, partial.total_count) == (10, 28)
    simulate_small(checkpoint=tmp_path, repeats=12)
    assert_same_results(simulate_small(checkpoint=tmp_path), serial)
    assert sorted(fitted_repeats) == sorted([*range(14)] * 2)
    next(tmp_path.glob("mnar-*/from-12.json")).write_text("[[12, ")
    assert_same_results(simulate_small(checkpoint=tmp_path), serial)
    assert fitted_repeats[28:] == [12, 13]
    simulate_small("mcar", checkpoint=tmp_path, repeats=1, seed=2)
    simulate_small(Mechanism("mcar", 0.2), checkpoint=tmp_path, repeats=1)
    assert fitted_repeats[30:] == [0, 0]


def test_an_interrupted_call_resumes_without_a_checkpoint(serial, fitted_repeats):
    def interrupt(partial):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        simulate_small(progress=interrupt)
    assert_same_results(simulate_small(), serial)
    assert len(fitted_repeats) == 28


def test_worker_processes_give_the_serial_result(serial):
    assert_same_results(simulate_small(n_jobs=2), serial)


def test_a_dask_cluster_gives_the_serial_result(serial, tmp_path):
    options = {"host": "127.0.0.1", "dashboard_address": None, "local_directory": tmp_path}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        with Client(cluster), joblib.parallel_config(backend="dask"):
            assert_same_results(simulate_small(), serial)
        assert cluster.scheduler.n_tasks >= 4
        command = "simulate --mechanism mcar --mechanism mnar --correlation 0.8 --studies 12"
        address = ["--scheduler", cluster.scheduler_address, "--out", str(tmp_path)]
        result = CliRunner().invoke(main, [*command.split(), "--repeats", "14", *address])
        assert result.exit_code == 0, result.output
        assert cluster.scheduler.n_tasks >= 8
    written = pd.read_csv(tmp_path / "summary.csv")
    assert written["bias"].tolist() == pytest.approx(serial.summary()["bias"].tolist())


def test_the_command_writes_what_python_returns(liu, tmp_path):
    command = f"simulate --mechanism MAR --correlation 0.8 --repeats 10 --seed 1 --out {tmp_path}"
    result = CliRunner().invoke(main, command.split())
    assert result.exit_code == 0, result.output
    assert "normal approximation" in result.output
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert {"model", "outcome", "treatment", "comparator", "bias", "bias_se", "coverage"} < {
        *summary
    }
    expected = liu.estimates().query("mechanism == 'MAR' and repeat < 10")["mean"].tolist()
    assert pd.read_csv(tmp_path / "estimates.csv")["mean"].tolist() == pytest.approx(expected)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--share 1.5", "between 0 and 1"),
        ("--mechanism mar --table 1,1,0.5,2", "row 4"),
        ("--mechanism mar --table 1,1,1,0.5 --share 0.9", "cannot be reached"),
        ("--correlation 8", "between −0.95 and 0.95"),
        ("--repeats 0", "from 1"),
        ("--mechanism random", "Choose from"),
    ],
)
def test_the_command_refuses_bad_settings(options, message, tmp_path):
    result = CliRunner().invoke(
        main, ["simulate", *options.split(), "--out", str(tmp_path / "new")]
    )
    assert result.exit_code == 1
    assert message in result.output
    assert not (tmp_path / "new").exists()


def test_mechanisms_of_one_kind_get_distinct_labels():
    shares = [Mechanism("mar", 0.2), Mechanism("mar", 0.5), "mcar"]
    assert simulate_small(shares, repeats=1).plan.labels == ("MAR 20%", "MAR 50%", "MCAR")
    with pytest.raises(SimulationError, match="once"):
        simulate_small(["mar", "MAR"])


@pytest.mark.parametrize("measure", ["log_rate", "log_hazard"])
def test_the_fast_engine_recovers_rate_and_hazard_ratios(measure):
    simulator = Simulator.liu(0.8, studies=21, sd=0.3, measure=measure, time=(0.5, 2))
    summary = mw.simulate(simulator, "mar", repeats=20, progress=False).summary()
    assert set(summary["scale"]) == {f"log {measure.removeprefix('log_')} ratio"}
    joint = summary.query("model == 'multivariate'")
    assert (joint["bias"].abs() < 3.5 * joint["bias_se"]).all()
    assert joint["coverage"].mean() > 0.9


def test_every_table_and_chart_states_its_provenance(serial):
    expected = {Provenance.SIMULATED, Provenance.HIDDEN, Provenance.APPROXIMATE}
    for table in (serial.summary(), serial.ranking(), serial.ranking_table(), serial.estimates()):
        assert table.provenance == expected
        assert "Simulated data" in table.to_csv()
    assert "Approximate" in serial.chart().to_svg()
    assert set(serial.summary()["scale"]) == {"log odds ratio"}
    assert Provenance.HIDDEN not in simulate_small("none", repeats=1).summary().provenance


def test_a_cancelled_study_is_trimmed_to_one_that_its_call_reproduces():
    answers = iter([False, False, True])  # the second block of one mechanism is left out
    partial = simulate_small(seed=3, cancelled=lambda: next(answers))
    assert Provenance.UNFINISHED in partial.summary().provenance
    trimmed = partial.drop_incomplete_repeats()
    call = trimmed.summary().call.receiver
    assert call.options["repeats"] == 10
    assert_same_results(mw.simulate(*call.arguments, **call.options), trimmed)


def test_the_command_checks_the_output_before_fitting(tmp_path, fitted_repeats):
    (tmp_path / "performance.svg").mkdir()
    result = CliRunner().invoke(main, ["simulate", "--out", str(tmp_path)])
    assert result.exit_code == 1
    assert "performance.svg" in result.output
    assert not fitted_repeats


def test_the_command_replaces_no_file_if_one_cannot_be_written(tmp_path, monkeypatch):
    def read_files():
        return {path.name: path.read_bytes() for path in tmp_path.iterdir() if path.is_file()}

    def write_or_fail(path, data):
        if path.suffix == ".svg":
            raise OSError("No space left on device")
        return write_bytes(path, data)

    command = ["simulate", "--mechanism", "mar", "--repeats", "2", "--out", str(tmp_path)]
    assert CliRunner().invoke(main, [*command, "--measure", "log_rate"]).exit_code == 0
    before, write_bytes = read_files(), Path.write_bytes
    assert b"log rate ratio" in before["summary.csv"]
    monkeypatch.setattr(Path, "write_bytes", write_or_fail)
    assert "No space left" in CliRunner().invoke(main, command).output
    assert read_files() == before
