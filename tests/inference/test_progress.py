"""The progress bar's output streams."""

import sys

import pytest

from mmtc_widgets.inference import progress


@pytest.mark.parametrize("is_terminal", [False, True])
def test_only_a_terminal_gets_the_bar_outside_a_notebook(capsys, monkeypatch, is_terminal):
    monkeypatch.delitem(sys.modules, "ipykernel", raising=False)
    monkeypatch.setattr(progress, "_DELAY_SECONDS", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_terminal)
    with progress.show_progress_bar("Sampling") as report_progress:
        report_progress(1, 2)
    assert ("Sampling" in capsys.readouterr().err) == is_terminal
