from pathlib import Path

import nbformat
import numpy as np
import pytest

import mmtc_widgets as mw
from mmtc_widgets.homework.instructor_notebook import run_notebook
from tests.homework.assignments import write_submission

ASSIGNMENT_PATH = Path(__file__).parents[2] / "teaching/two-drugs.ipynb"
TREATMENTS = ["Placebo", "Drug A", "Drug B"]


def draw_response_effects(frame, draw_count=20_000):
    """Draw the log odds ratios of A and B by quadrature over σ, with flat priors on effects."""
    arms = frame.query("outcome == 'response'")
    events, others = arms["events"].to_numpy(), (arms["n"] - arms["events"]).to_numpy()
    log_odds, variance = np.log(events / others), 1 / events + 1 / others
    indicators = np.eye(3)[arms["treatment"].map(TREATMENTS.index), 1:]
    y, design = log_odds[1::2] - log_odds[::2], indicators[1::2] - indicators[::2]
    normals, log_weights = [], []
    for sigma in np.linspace(0.005, 2, 200):
        weights = 1 / (variance[1::2] + variance[::2] + sigma**2)
        covariance = np.linalg.inv(design.T * weights @ design)
        mean = covariance @ (design.T * weights @ y)
        deviance = weights @ (y - design @ mean) ** 2 - np.log(weights).sum()
        normals.append((mean, covariance))
        log_weights.append((np.log(np.linalg.det(covariance)) - deviance - sigma**2) / 2)
    rng, probabilities = np.random.default_rng(0), np.exp(log_weights - np.max(log_weights))
    counts = rng.multinomial(draw_count, probabilities / probabilities.sum())
    pairs = zip(normals, counts, strict=True)
    return np.vstack([rng.multivariate_normal(*normal, count) for normal, count in pairs]), y


def compute_correct_entries(network):
    frame = network.to_frame()
    draws, log_odds_ratios = draw_response_effects(frame)
    joint = mw.fit(network, mw.Model(likelihood="normal"), seed=2, ess=1000, progress=False)
    remission = joint.effects(outcome="remission", scale="ratio").set_index("treatment")
    reported_count = frame.query("outcome == 'remission'")["study"].nunique()
    return {
        "trial-odds-ratio": f"{np.exp(log_odds_ratios[0]):.2f}",
        "indirect-odds-ratio": f"{np.exp(log_odds_ratios[1] - log_odds_ratios[0]):.2f}",
        "indirect-assumption": (
            "The trials do not differ in anything that changes the drugs' odds ratios"
        ),
        "network-odds-ratio": f"{np.exp(np.median(draws[:, 1] - draws[:, 0])):.2f}",
        "probability-best": f"{np.mean(draws[:, 0] > np.maximum(draws[:, 1], 0)):.0%}",
        "unreported-share": f"{24 - reported_count}/24",
        "joint-odds-ratio": f"{remission.loc['Drug A', 'median']:.2f}",
        "joint-model-limit": (
            "Trials leave remission out when their result for remission is disappointing"
        ),
    }


@pytest.mark.slow
def test_independently_computed_answers_earn_full_marks_only_on_their_own_data(tmp_path):
    student_copy = mw.homework.create_student_copy(ASSIGNMENT_PATH)
    assert "SOLUTION" not in nbformat.writes(student_copy)
    first, second = (
        run_notebook(student_copy, student, tmp_path).assignment
        for student in ("student-01", "student-02")
    )
    assert not first.expected_answers
    entries = compute_correct_entries(first.data)
    write_submission(tmp_path / "original.ipynb", first, entries, student_copy)
    write_submission(tmp_path / "copied.ipynb", second, entries, student_copy)
    gradebook = mw.homework.mark_submissions(ASSIGNMENT_PATH, tmp_path).set_index("file")
    assert gradebook.loc["original.ipynb", ["total", "maximum", "notes"]].tolist() == [10, 10, ""]
    assert gradebook.loc["copied.ipynb", "total"] <= 5
