"""The session's threads, tested with a fake sampler that advances only when it is allowed to."""

import pytest

import mmtc_widgets as mw
from mmtc_widgets.session import Job, Session, compiler
from mmtc_widgets.session.fit_request import FitRequest
from tests.helpers import wait_until
from tests.session.fake_sampler import FAILING_SEED, list_session_threads

NET = mw.datasets.poison()


def switch_off_study(session, index):
    session.network = session.network.switch_off(NET.studies[index])


def test_nothing_is_fitted_without_a_subscriber(sampler):
    session = Session(NET, "achana-2b")
    switch_off_study(session, 0)
    assert not list_session_threads() and not sampler.started
    assert session.wait(30).posterior.network == session.network


def test_a_new_edit_cancels_older_fits_and_stale_draws_are_not_current(session, sampler):
    first = session.snapshot.posterior
    sampler.running.clear()
    for index in range(5):
        switch_off_study(session, index)
        snapshot = session.snapshot
        assert (snapshot.phase, snapshot.current, snapshot.latest_posterior) == (
            "stale",
            False,
            first,
        )
    sampler.running.set()
    snapshot = session.wait(30)
    assert snapshot.posterior.network == NET.switch_off(NET.studies[:5])
    assert (snapshot.phase, snapshot.previous_posterior) == ("converged", first)
    assert {each.network for each in sampler.yielded} == {NET, session.network}
    assert sampler.started[-1].warm.tuning is first.tuning
    wait_until(
        lambda: (
            session.snapshots[-1].latest_posterior is snapshot.latest_posterior
            and session.snapshots[-1].finished
        )
    )
    assert all(
        s.latest_posterior.network == s.observed_network for s in session.snapshots if s.current
    )


def test_undo_and_redo_need_no_sampling(session, sampler):
    first = session.snapshot.posterior
    switch_off_study(session, 0)
    second = session.wait(30).posterior
    session.set_view("Effects.table", True)
    session.undo()
    assert (session.snapshot.posterior, session.snapshot.previous_posterior, session.network) == (
        first,
        second,
        NET,
    )
    assert session.state.view == {"Effects.table": True}
    session.redo()
    assert (session.snapshot.posterior, session.snapshot.phase) == (second, "converged")
    assert len(sampler.started) == 2


def test_a_gesture_is_one_undo_step_with_one_previous_posterior(session):
    start, first = session.model, session.snapshot.posterior
    for value in (0.2, 0.4, 0.6):
        session.edit("Drag", model=start.replace(within=value), gesture="within")
        assert session.wait(30).previous_posterior is first
    session.end_gesture()
    session.edit("Drag", model=start.replace(within=0.7), gesture="within")
    session.undo()
    assert session.model == start.replace(within=0.6)
    session.undo()
    assert (session.model, session.undo_label) == (start, None)


def test_a_preview_is_shown_while_the_exact_model_compiles(session, sampler):
    exact = mw.Model.preset("liu-mmtc")
    sampler.uncompiled.add(exact)
    sampler.compiling.clear()
    session.model = exact
    wait_until(lambda: session.snapshot.compiling)
    snapshot = session.snapshot
    assert (snapshot.phase, snapshot.finished) == ("preview", False)
    assert snapshot.posterior.model.likelihood == "normal"
    sampler.compiling.set()
    assert session.wait(30).posterior.model == exact
    assert sampler.compiled == [exact]


@pytest.mark.parametrize("preset", ["achana-2a", "default"])
def test_a_preview_is_shown_before_any_sampler_is_compiled(session, sampler, preset):
    exact = mw.Model.preset(preset)
    sampler.uncompiled.add(exact)
    sampler.compiling.clear()
    session.model = exact
    wait_until(lambda: session.snapshot.compiling)
    assert session.snapshot.phase == "preview"
    assert session.snapshot.posterior.is_preview
    sampler.compiling.set()
    assert session.wait(30).phase == "converged"
    assert sampler.compiled == [exact]


def test_a_copula_has_a_preview_until_its_sampler_can_start_warm(session, sampler):
    for edit, expected in [("model", "preview"), ("network", "stale")]:
        sampler.running.clear()
        start_count = len(sampler.started)
        if edit == "model":
            session.model = "default"
        else:
            switch_off_study(session, 0)
        wait_until(lambda count=start_count: len(sampler.started) > count)
        assert session.snapshot.phase == expected
        sampler.running.set()
        assert session.wait(30).phase == "converged"


def test_an_edit_does_not_wait_for_a_compilation_that_is_no_longer_needed(session, sampler):
    sampler.uncompiled.add(mw.Model.preset("achana-2a"))
    sampler.compiling.clear()
    session.model = "achana-2a"
    wait_until(lambda: sampler.compiled)
    session.model = "achana-3"
    assert session.wait(30).posterior.model.name == "achana-3"


def test_likely_models_are_precompiled_only_within_the_memory_limit(session, sampler, monkeypatch):
    monkeypatch.setattr(compiler, "IDLE_DELAY_SECONDS", 0)
    monkeypatch.setattr(compiler, "MAX_RESIDENT_BYTES", 0)
    sampler.uncompiled |= {mw.Model.preset("liu-mmtc"), mw.Model.preset("achana-2a")}
    session.precompile_models()
    wait_until(lambda: not list_session_threads())
    assert not sampler.compiled
    monkeypatch.setattr(compiler, "MAX_RESIDENT_BYTES", 2**50)
    switch_off_study(session, 0)
    session.precompile_models()
    wait_until(lambda: not sampler.uncompiled)
    assert [model.name for model in sampler.compiled] == ["achana-2a", "liu-mmtc"]


def test_every_request_gets_first_draws_before_any_is_refined(sampler):
    session, snapshots = Session(NET, "achana-2b"), []
    other = FitRequest(NET, mw.Model.preset("achana-1"), 0)
    sampler.running.clear()
    session.subscribe(snapshots.append)
    session.set_extra_requests(snapshots.append, [other])
    sampler.running.set()
    session.wait(30, extra_requests=[other])
    order = [(each.model.name, each.diagnostics.ess) for each in sampler.yielded]
    assert order[:3] == [("achana-2b", 50), ("achana-1", 50), ("achana-2b", 150)]
    session.unsubscribe(snapshots.append)


def test_failures_are_reported_and_later_edits_are_fitted(session, sampler):
    last_posterior = session.snapshot.posterior
    session.edit("Seed", seed=FAILING_SEED)
    snapshot = session.wait(30)
    assert (snapshot.phase, snapshot.current, snapshot.latest_posterior) == (
        "problem",
        False,
        last_posterior,
    )
    assert "sampler failure" in snapshot.message
    with pytest.raises(ValueError, match="sampler failure"):
        _ = session.fit
    sampler.converges = False
    session.edit("Seed", seed=1)
    snapshot = session.wait(30)
    assert (snapshot.phase, snapshot.current, snapshot.message) == ("problem", True, "Too slow.")


def test_an_interrupt_while_waiting_leaves_the_fit_running(session, sampler, monkeypatch):
    sampler.running.clear()
    switch_off_study(session, 0)

    def raise_interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Session, "get_progress", raise_interrupt)
        session.wait(extra_requests=[FitRequest(NET, session.model, 5)])
    sampler.running.set()
    wait_until(lambda: session.snapshot.phase == "converged")


def test_a_foreground_session_fits_again_after_an_interrupt(sampler, monkeypatch):
    def interrupt_stream(*arguments, **options):
        yield next(sampler.stream_posteriors(*arguments, **options))
        raise KeyboardInterrupt

    session = Session(NET, "achana-2b", background=False)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr("mmtc_widgets.inference.stream_posteriors", interrupt_stream)
        session.wait(30)
    assert session.wait(30).phase == "converged"


def test_an_interrupted_job_stops_running():
    def work(job):
        raise KeyboardInterrupt

    job = Job(work, None, lambda: None)
    with pytest.raises(KeyboardInterrupt):
        job.run()
    assert not job.running


def test_unsubscribing_during_a_fit_stops_the_worker(session, sampler):
    sampler.running.clear()
    switch_off_study(session, 0)
    wait_until(lambda: len(sampler.started) == 2)
    session.unsubscribe(session.snapshots.append)
    wait_until(lambda: not list_session_threads())
    assert session.snapshot.phase == "stale"


def test_a_cancelled_job_keeps_its_partial_result(session):
    def work(job):
        job.publish_result("half")
        wait_until(job.is_cancelled)
        return "whole"

    job = Job(work, None, lambda: None)
    session.submit_job(job)
    wait_until(lambda: job.result)
    job.cancel()
    wait_until(lambda: "mmtc-session-job" not in list_session_threads())
    assert (job.result, job.running, job.error) == ("half", False, None)
