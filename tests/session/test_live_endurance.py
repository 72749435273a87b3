"""Real widgets and the real sampler, under rapid edits."""

import gc
import json
import random
import subprocess
import sys
import weakref

import ipywidgets
import numpy as np
import pytest

import mmtc_widgets as mw
from tests.helpers import wait_until
from tests.session.fake_sampler import list_session_threads

NET = mw.datasets.poison()


def assert_effects_agree(actual_fit, expected_fit):
    actual, expected = actual_fit.effects(), expected_fit.effects()
    assert list(actual["basis"]) == list(expected["basis"])
    # Five standard errors of a difference between two means of 400 effective draws.
    assert (
        np.nanmax(np.abs(actual["mean"] - expected["mean"]) / expected["sd"]) < 5 * (2 / 400) ** 0.5
    )


@pytest.mark.slow
def test_rapid_edits_end_on_the_last_state_and_leak_nothing():
    widget_count = len(ipywidgets.widgets.widget._instances)
    explorer, other = mw.Explorer(NET, "achana-2b"), mw.Explorer(NET, "achana-3")
    widget, _ = explorer.widget, other.widget
    session, rng, posteriors = explorer.session, random.Random(1), weakref.WeakSet()
    session.wait()
    for step in range(1000):
        study, network, choice = rng.choice(NET.studies), session.network, rng.random()
        if choice < 0.2:
            session.network = network.switch_off(study)
        elif choice < 0.6:
            session.network = network.switch_on(study)
        elif choice < 0.75:
            session.model = session.model.replace(within=rng.uniform(-0.4, 0.9))
        elif choice < 0.8:
            session.network = network.with_reference(rng.choice(("UC", "E")))
        else:
            rng.choice((session.undo, session.redo))()
        if step % 40 == 0:
            wait_until(lambda session=session: session.snapshot.current)
        posteriors.add(session.snapshot.latest_posterior)

    assert_effects_agree(explorer.fit, mw.fit(explorer.network, explorer.model, seed=1))
    assert (other.fit.posterior.network, other.fit.posterior.model.name) == (NET, "achana-3")
    wait_until(lambda: not list_session_threads())
    frame = json.loads(widget.frame)
    assert frame["phase"] == "converged"
    assert frame["nodes"] == json.loads(json.dumps(explorer.draw(size=explorer.size).nodes))
    gc.collect()
    assert len(posteriors) <= 16

    session.network = NET.switch_off(NET.studies[3])
    explorer.close()
    other.close()
    wait_until(lambda: not list_session_threads())
    assert len(ipywidgets.widgets.widget._instances) == widget_count
    session_reference = weakref.ref(session)
    del explorer, session
    gc.collect()
    assert session_reference() is None


@pytest.mark.slow
def test_the_first_frame_needs_no_jax():
    code = (
        "import sys, mmtc_widgets as mw, mmtc_widgets.widgets.display\n"
        "assert any(node['type'] == 'view' for node in mw.Explorer().draw().list_nodes())\n"
        "print(sorted({'jax', 'numpyro', 'altair', 'scipy.stats'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
