"""Seeds, compilation, warm starts, diagnostics and edge cases."""

import subprocess
import sys
from contextlib import nullcontext

import jax
import numpy as np
import pandas as pd
import pytest

import mmtc_widgets as mw
from mmtc_widgets.inference import (
    is_sampler_compiled,
    sample_posterior,
    sampling,
    stream_posteriors,
)
from mmtc_widgets.inference.chains import Chains
from mmtc_widgets.inference.kernel_cache import get_kernel
from mmtc_widgets.inference.linearization import Linearizer
from mmtc_widgets.inference.preparation import build_problem
from mmtc_widgets.model.priors import LKJ, Beta, GammaPrecision, HalfNormal, Uniform

pytestmark = pytest.mark.slow

POISON = mw.datasets.poison()
ACHANA = mw.Model.preset("achana-2b")


def compute_max_difference(first, second):
    """Return the largest difference in an estimable effect or an SD, in posterior SDs."""
    both = first.parameters().merge(second.parameters(), on=["parameter", "outcome", "treatment"])
    both = both[both.parameter.isin(["d", "sigma"]) & (both.sd_x > 1e-9)]
    return ((both.mean_x - both.mean_y) / both.sd_x).abs().max()


def build_network(*rows):
    return mw.read_network(pd.DataFrame(rows, columns=["study", "treatment", "events", "n"]))


def test_settings_and_prior_draws_load_no_jax():
    code = (
        "import sys, mmtc_widgets as mw;"
        "from mmtc_widgets.inference import is_sampler_compiled;"
        "from mmtc_widgets.model.implied import sample_prior;"
        "net = mw.datasets.poison(); sample_prior('liu-mmtc', net, 5); is_sampler_compiled(net);"
        "print('jax' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


def test_the_progress_bar_advances_and_is_never_full_while_sampling(monkeypatch):
    reports = []
    progress_bar = nullcontext(lambda *counts: reports.append(counts))
    monkeypatch.setattr(sampling, "show_progress_bar", lambda label: progress_bar)
    sample_posterior(POISON, ACHANA, ess=2000, progress=True)
    assert reports[-1][0] > 0
    assert all(completed_count < total_count for completed_count, total_count in reports)


def test_the_seed_alone_determines_the_draws(monkeypatch):
    first = sample_posterior(POISON, ACHANA, seed=3)
    monkeypatch.setattr("mmtc_widgets.inference.chains._CALL_SECONDS", 1e-3)  # a slower machine
    np.testing.assert_array_equal(
        sample_posterior(POISON, ACHANA, seed=3, progress=True).draws("d"), first.draws("d")
    )
    assert not np.array_equal(
        sample_posterior(POISON, ACHANA, seed=4).draws("d")[0], first.draws("d")[0]
    )
    assert not jax.config.jax_enable_x64


def test_edits_and_prior_parameters_need_no_compilation():
    warm, events = sample_posterior(POISON, ACHANA), []

    def record_event(event, *_, **__):
        events.append(event)

    trial = {"UC": {POISON.outcomes[0]: (0, 50)}, "FE": {POISON.outcomes[0]: (20, 50)}}
    jax.monitoring.register_event_duration_secs_listener(record_event)
    try:
        for network, model in [
            (POISON.switch_off(study=POISON.studies[0]), ACHANA),
            (POISON.switch_off(treatment="UC"), ACHANA),
            (POISON.add_study("New", trial).with_reference("FE"), ACHANA),
            (POISON, ACHANA.replace(within=Beta(8, 2), sd=HalfNormal(0.5), between=LKJ(3))),
            (POISON, ACHANA.replace(effects="exchangeable", tau=GammaPrecision())),
            (POISON, ACHANA.replace(heterogeneity="none", within=0.3)),
        ]:
            assert is_sampler_compiled(network, model)
            *_, warm = stream_posteriors(network, model, warm=warm)
            assert warm.diagnostics.converged
        assert not events
        jax.jit(lambda x: x + 1)(1)
        assert events, "the listener must notice a compilation"
    finally:
        jax.monitoring.unregister_event_duration_listener(record_event)


@pytest.mark.parametrize(("preset", "edits"), [("achana-2b", 25), ("default", 6)])
def test_a_warm_start_gives_the_same_posterior_as_a_cold_start(preset, edits):
    rng, warm = np.random.default_rng(0), None
    for _ in range(edits):
        network = POISON.with_reference(rng.choice(POISON.treatments))
        for study in rng.choice(POISON.studies, rng.choice([1, 6, 18]), replace=False):
            network = network.switch_off(study=str(study))
        sd = rng.choice([Uniform(0, 2), HalfNormal(0.05), Uniform(1.5, 2), HalfNormal(2)])
        dependence = rng.choice([0.9, -0.4, Uniform(-0.9, 0.9)])
        name = "within" if preset != "default" else "strength"
        model = mw.Model.preset(preset).replace(sd=sd, **{name: dependence})
        *_, warm = stream_posteriors(network, model, warm=warm, seed=1)
        assert warm.diagnostics.converged
        # Two fits with ESS 400 differ with SD 0.07; this is four of those.
        assert compute_max_difference(warm, sample_posterior(network, model, seed=2)) < 0.28


def test_a_stream_grows_and_stops_when_cancelled():
    updates = []
    for posterior in stream_posteriors(
        POISON, ACHANA, ess=20000, cancelled=lambda: len(updates) == 2
    ):
        updates.append(posterior.diagnostics)
    assert updates[0].draws < updates[1].draws
    assert len(updates) == 2
    assert not any(result.finished or result.converged for result in updates)


def test_a_run_that_exceeds_its_step_budget_names_the_failed_criterion(monkeypatch):
    monkeypatch.setattr(sampling, "_MAX_STEPS_PER_ESS", 0.01)
    result = sample_posterior(POISON, ACHANA, ess=5000).diagnostics
    assert result.finished
    assert not result.converged
    assert "ESS is below the target of 5,000" in result.message


def test_draws_are_reused_only_for_the_same_data():
    posterior = sample_posterior(POISON, ACHANA)
    frame = POISON.to_frame().replace({"treatment": {"FE": "Equipment"}})
    renamed = posterior.with_network(mw.read_network(frame, reference="UC"))
    assert renamed.chains is posterior.chains
    assert "Equipment" in renamed.evidence.treatments
    with pytest.raises(ValueError, match="needs a new fit"):
        posterior.with_network(POISON.switch_off(study=POISON.studies[0]))


def test_default_depends_on_neither_the_reference_nor_any_order():
    first = sample_posterior(POISON, ess=1500)
    second = sample_posterior(mw.read_network(POISON.to_frame()[::-1], reference="FE"), ess=1500)
    treatments = [second.evidence.treatments.index(name) for name in POISON.treatments]
    outcomes = [second.evidence.outcomes.index(name) for name in POISON.outcomes]
    d = second.draws("d")[:, treatments][..., outcomes]
    is_estimable = first.get_basis() != "none"
    ours, theirs = first.draws("d")[:, is_estimable], (d - d[:, :1])[:, is_estimable]
    np.testing.assert_allclose((ours.mean(0) - theirs.mean(0)) / ours.std(0), 0, atol=0.15)


def test_a_zero_cell_does_not_bias_its_arms_other_outcomes():
    fe = POISON.treatments.index("FE")
    narrow, wide = (sample_posterior(POISON, mw.Model(effect_sd=sd), ess=1500) for sd in (10, 100))
    a, b = narrow.draws("d")[:, fe], wide.draws("d")[:, fe]
    assert b[:, 0].mean() == pytest.approx(a[:, 0].mean(), abs=0.12 * a[:, 0].std())
    assert b[:, 1].mean() < 5 * a[:, 1].mean() < 0
    assert np.argwhere(wide.get_unbounded_mask()).tolist() == [[fe, 1]]


def test_only_linked_effects_are_borrowed():
    model = mw.Model.preset("achana-3")
    assert (sample_posterior(POISON, model).get_basis()[1:] != "none").all()
    result = sample_posterior(POISON.switch_off(treatment="FE"), model).get_basis()
    assert (result[POISON.treatments.index("FE")] == "none").all()


def test_an_outcome_without_results_is_not_estimable():
    network = POISON.without_results([(study, POISON.outcomes[2]) for study in POISON.studies])
    posterior = sample_posterior(network, ACHANA)
    assert posterior.diagnostics.converged
    assert (posterior.get_basis()[:, 2:] == "none").all()
    assert np.isfinite(posterior.parameters()["mean"]).all()


def test_an_outcome_without_events_has_unbounded_effects():
    posterior = sample_posterior(build_network(*((s, t, 0, 30) for s in "123" for t in "AB")))
    assert posterior.get_unbounded_mask()[1, 0]
    assert np.isfinite(posterior.compute_log_likelihood()).all()


def test_a_million_participants_give_the_wald_interval():
    network = build_network(("1", "A", 300_000, 10**6), ("1", "B", 310_000, 10**6))
    d = sample_posterior(network, mw.Model(heterogeneity="none"), ess=2000).draws("d")[:, 1, 0]
    sd = np.sqrt(1 / 300_000 + 1 / 700_000 + 1 / 310_000 + 1 / 690_000)
    assert (d.mean(), d.std()) == pytest.approx((np.log(31 * 70 / 69 / 30), sd), abs=0.1 * sd)


def test_ten_arms_give_their_own_odds_ratios():
    events = np.arange(200, 700, 50)
    posterior = sample_posterior(
        build_network(*(("1", f"T{k}", r, 1000) for k, r in enumerate(events))),
        mw.Model(heterogeneity="none"),
    )
    log_odds = np.log(events / (1000 - events))
    np.testing.assert_allclose(
        posterior.draws("d").mean(0)[:, 0], log_odds - log_odds[0], atol=0.02
    )


def test_an_empty_network_and_a_negative_seed_are_refused():
    network = build_network(("1", "A", 3, 30), ("1", "B", 5, 30))
    with pytest.raises(mw.DataError, match="nothing to fit"):
        sample_posterior(network.switch_off(study="1"))
    with pytest.raises(mw.ModelError, match="seed"):
        sample_posterior(network, seed=-1)


@pytest.mark.parametrize("strength", [Uniform(-0.4, 2), -0.45], ids=str)
def test_a_clayton_strength_near_its_singularity_is_refused(strength):
    with pytest.raises(mw.ModelError, match=r"at least -0\.2 "):
        sample_posterior(POISON, mw.Model(copula="clayton", strength=strength))


@pytest.mark.parametrize("step", [0.43, 0.92, 0.97])
def test_trajectories_end_within_one_rotation(step):
    model = mw.Model.preset("achana-1")
    problem = build_problem(POISON, model)
    linearizer = Linearizer(POISON.evidence(corrected=True), model, problem)
    chains = Chains(get_kernel(problem, lambda: False), problem, linearizer, 0, lambda: False)
    chains.start_cold()
    chains._log_step_size = np.log(step)
    chains._run_adaptation(np.zeros(1))
    steps = np.mean([chains.draw_batch(1).trace.step_counts for _ in range(40)])
    assert steps * np.exp(chains._log_step_size) < 1.2 * 2 * np.pi
