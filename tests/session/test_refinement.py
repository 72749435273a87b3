"""Refinement of a converged fit while the session is idle."""

import json
import threading
from dataclasses import replace

import numpy as np
import pytest
from scipy import stats

import mmtc_widgets as mw
from mmtc_widgets import inference
from mmtc_widgets.session import Job, refiner
from mmtc_widgets.session.fitter import Fitter
from mmtc_widgets.session.snapshot import SessionSnapshot
from mmtc_widgets.widgets.panels import league
from mmtc_widgets.widgets.testing import Driver
from tests.chart_support import get_shown_spec, list_x_domains
from tests.helpers import wait_until
from tests.session.fake_sampler import list_session_threads

POISON = mw.datasets.poison()


@pytest.fixture
def started_refinements(session, monkeypatch):
    """Return the fits whose refinement has started. Each adds one round once `gate` is set."""

    class Refinements(list):
        gate = threading.Event()
        poll_count = 0

    started = Refinements()

    def refine_posterior(posterior, max_bytes, cancelled):
        started.append(posterior)
        while not started.gate.wait(0.002):
            started.poll_count += 1
            if cancelled():
                return
        yield replace(posterior, chains={"refined": np.zeros(1)})

    monkeypatch.setattr(inference, "refine_posterior", refine_posterior)
    monkeypatch.setattr(refiner, "REFINEMENT_DELAY_SECONDS", 0.01)

    def refine_fit(snapshot):
        session.refine_fit()

    session.subscribe(refine_fit)
    yield started
    session.unsubscribe(refine_fit)


def test_a_refined_fit_replaces_the_converged_one_and_is_not_its_ghost(
    started_refinements, session
):
    started_refinements.gate.set()
    wait_until(lambda: "refined" in session.snapshots[-1].posterior.chains)
    assert session.snapshot.phase == "converged"
    assert session.snapshot.previous_posterior is None
    session.set_view("key", 1)
    session.wait(30)
    wait_until(lambda: not any(name.endswith("refine") for name in list_session_threads()))
    assert len(started_refinements) == 1


@pytest.mark.parametrize("gesture", [None, "within"])
def test_a_fit_refined_after_a_reverted_edit_is_not_its_own_ghost(
    started_refinements, session, sampler, gesture
):
    model = session.model
    sampler.running.clear()
    session.edit("Edit", model=model.replace(within=0.2), gesture=gesture)
    session.edit("Revert", model=model, gesture=gesture)
    session.end_gesture()
    sampler.running.set()
    started_refinements.gate.set()
    wait_until(lambda: "refined" in session.snapshot.posterior.chains)
    assert session.snapshot.previous_posterior is None


def test_an_edit_cancels_refinement_and_undo_resumes_it(started_refinements, session):
    wait_until(lambda: len(started_refinements) == 1)
    session.network = POISON.switch_off(POISON.studies[0])
    assert session.wait(30).phase == "converged"
    wait_until(lambda: len(started_refinements) == 2)
    session.undo()
    wait_until(lambda: len(started_refinements) == 3)
    assert started_refinements[2] is started_refinements[0]


@pytest.mark.parametrize(
    "panel", ["Effects", "StudyForest", "NetBenefit", "BenefitHarm", "Heterogeneity"]
)
def test_refinement_keeps_a_charts_axes_and_an_edit_updates_them(monkeypatch, panel):
    monkeypatch.setattr(Fitter, "start", lambda _: None)
    session = mw.Session(POISON, "achana-2b", background=False)
    preview = inference.approximate_posterior(POISON, session.model, seed=0)
    snapshot = SessionSnapshot(session.state, POISON, preview, None, "converged", True, True)
    monkeypatch.setattr(mw.Session, "snapshot", property(lambda _: snapshot))
    driver = Driver(getattr(mw.widgets, panel)(session))

    def list_domains():
        spec, data = get_shown_spec(driver, -1), driver.nodes("chart")[-1]["data"]
        if "densities" not in data:
            return list_x_domains(spec)
        return [row["axis_high"] for row in json.loads(data["densities"]) if "median" in row]

    initial_domains = list_domains()
    initial_data = driver.nodes("chart")[-1]["data"]

    scaled = {name: 5 * preview.chains[name] for name in ("d", "sigma")}
    refined = replace(preview, chains=preview.chains | scaled)
    snapshot = replace(snapshot, latest_posterior=refined)
    assert driver.nodes("chart")[-1]["data"] != initial_data
    assert list_domains() == initial_domains

    snapshot = replace(snapshot, state=replace(snapshot.state, seed=1))
    assert list_domains() != initial_domains


@pytest.mark.parametrize(("limit", "streams"), [(9, True), (8, False)])
def test_a_large_league_table_skips_batches_but_follows_refinement(monkeypatch, limit, streams):
    monkeypatch.setattr(Fitter, "start", lambda _: None)
    monkeypatch.setattr(league, "_MAX_STREAMED_TREATMENT_COUNT", limit)
    session = mw.Session(POISON, "achana-2b", background=False)
    panel = league.League(session)
    preview = inference.approximate_posterior(POISON, session.model, seed=0)

    def draw_batch(phase):
        is_finished = phase == "converged"
        return panel.draw(
            SessionSnapshot(session.state, POISON, replace(preview), None, phase, True, is_finished)
        )

    first, second, final, refined = map(draw_batch, ["sampling"] * 2 + ["converged"] * 2)
    assert (second is not first) == streams
    assert final is not second and refined is not final


def test_refinement_pauses_during_a_job(started_refinements, session):
    wait_until(lambda: started_refinements.poll_count)
    poll_counts = []

    def count_polls(job):
        for _ in range(3):
            threading.Event().wait(0.1)
            poll_counts.append(started_refinements.poll_count)

    session.submit_job(job := Job(count_polls, None, lambda: None))
    wait_until(lambda: not job.running)
    assert poll_counts[-1] - poll_counts[0] <= 1
    wait_until(lambda: started_refinements.poll_count > poll_counts[-1] + 1)
    assert len(started_refinements) == 1


@pytest.mark.slow
def test_refined_limits_are_within_a_percent_of_the_closed_form():
    """With a fixed SD and a flat prior, one trial's effect has a known normal posterior."""
    model = mw.Model.preset("achana-2b").replace(sd=0.3, within=0.0, between=0.0)
    posterior = inference.sample_posterior(POISON, model)
    *_, refined = inference.refine_posterior(posterior, np.inf)
    assert posterior.diagnostics.limit_error > 0.01 >= refined.diagnostics.limit_error
    length = posterior.chains["d"].shape[1]
    np.testing.assert_array_equal(refined.chains["d"][:, :length], posterior.chains["d"])
    # FE has one trial, which alone sets its contrast with that trial's other arm.
    evidence = refined.evidence
    fe = POISON.treatments.index("FE")
    (row,) = np.flatnonzero((evidence.treatment == fe) & (evidence.outcome == 0))
    rows = np.flatnonzero((evidence.study == evidence.study[row]) & (evidence.outcome == 0))
    (other,) = rows[rows != row]
    expected = stats.norm.interval(
        0.95, evidence.y[row] - evidence.y[other], np.sqrt(evidence.variance[rows].sum() + 0.3**2)
    )
    d = refined.draws("d")[:, :, 0]
    actual = np.quantile(d[:, fe] - d[:, evidence.treatment[other]], [0.025, 0.975])
    assert actual == pytest.approx(expected, abs=3 * 0.01 * np.ptp(expected))


@pytest.mark.slow
def test_refinement_keeps_to_its_memory_limit():
    posterior = inference.sample_posterior(POISON, "achana-2b")
    size = sum(draws.nbytes for draws in posterior.chains.values())
    assert not list(inference.refine_posterior(posterior, size))
    (refined,) = inference.refine_posterior(posterior, 1.5 * size)
    assert refined.diagnostics.draws == pytest.approx(1.5 * posterior.diagnostics.draws, abs=2)
    assert len(refined.thin_draws(500).draws("d")) <= 502
