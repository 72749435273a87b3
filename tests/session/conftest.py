import pytest

import mmtc_widgets as mw
from mmtc_widgets import inference
from tests.helpers import wait_until
from tests.session.fake_sampler import FakeSampler, list_session_threads


@pytest.fixture
def sampler(monkeypatch):
    sampler = FakeSampler()
    for name in (
        "is_sampler_compiled",
        "compile_sampler",
        "stream_posteriors",
        "approximate_posterior",
        "refine_posterior",
    ):
        monkeypatch.setattr(inference, name, getattr(sampler, name))
    return sampler


@pytest.fixture
def session(sampler):
    """Yield a fitted session whose one subscriber appends to `session.snapshots`."""
    session = mw.Session(mw.datasets.poison(), "achana-2b")
    session.snapshots = []
    session.subscribe(session.snapshots.append)
    session.wait(30)
    yield session
    session.unsubscribe(session.snapshots.append)
    sampler.compiling.set()
    wait_until(lambda: not list_session_threads())
