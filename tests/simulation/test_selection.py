"""The selection model in repeated simulation. `benchmarks/selection.py` is the long version."""

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import mmtc_widgets as mw
from benchmarks.selection import measure_case
from mmtc_widgets.cli.simulate import simulate
from mmtc_widgets.simulation.batch.engine import fit_batch
from mmtc_widgets.simulation.bias_table import build_fit_requests


@pytest.mark.slow
def test_the_known_mechanism_removes_the_bias_that_the_joint_model_leaves():
    table = measure_case(0.5, "mnar", "known", repeats=30).set_index(["model", "treatment"])
    # Over 400 data sets the joint model has a bias of 0.155, with a standard error of 0.013.
    selection = table.loc["selection", "Treatment 2"]
    assert -selection["shift"] == pytest.approx(
        0.155, abs=3 * np.hypot(0.013, selection["shift_se"])
    )
    assert selection["failed"] == 0


@pytest.mark.slow
def test_the_command_adds_selection_rows(tmp_path):
    options = ["--mechanism", "mnar", "--repeats", "2", "--studies", "15", "--out", tmp_path]
    result = CliRunner().invoke(simulate, [*options, "--selection", "estimated"])
    assert result.exit_code == 0, result.output
    summary = pd.read_csv(tmp_path / "summary.csv")
    assert summary["model"].unique().tolist() == ["univariate", "multivariate", "selection"]
    assert (summary["estimated"] == 2).all()
    assert "selection" in (tmp_path / "performance.svg").read_text(encoding="utf-8")


@pytest.mark.slow
def test_a_fit_does_not_depend_on_the_rest_of_its_batch():
    simulator, model = mw.Simulator.liu(0.5), mw.Model.preset("liu-mmtc").replace(selection="mnar")
    networks = [mw.Mechanism("mnar", share).apply(simulator.network(1)) for share in (0.2, 0.4)]
    (alone,), (together, _) = (
        fit_batch(networks[:1], model, [1]),
        fit_batch(networks, model, [1, 2]),
    )
    np.testing.assert_allclose(alone.d, together.d, atol=1e-8)


def test_the_fast_engine_refuses_a_selection_model_that_it_cannot_fit():
    with pytest.raises(mw.ModelError, match="selection model without an inverse-Wishart"):
        mw.simulate(multivariate="liu-umtc", selection="estimated")


def test_the_lab_takes_only_the_hidden_results_as_suspect():
    network, mechanism = mw.datasets.poison(), mw.Mechanism("mnar")
    requests = build_fit_requests(network, mechanism, mw.Model(selection=4), "known")
    assert [model.selection for _, model in requests.values()] == [None, None, None, mechanism]
    table = requests["selection"][0].reporting
    suspects = {(table.studies[i], network.outcomes[m]) for i, m in np.argwhere(table.is_suspect)}
    assert suspects == set(mechanism.hidden(network))
