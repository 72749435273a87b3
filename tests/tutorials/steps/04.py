import re

import numpy as np
from pytest import approx


def get_points(step, chart_index):
    return np.array([[row["x"], row["y"]] for row in step.list_chart_data()[chart_index]["points"]])


def follow_enlarge_arms(step):
    def read_correlation():
        return float(re.search(r"Published: correlation (\S+)", step.text)[1])

    assert step.get_value("People per arm") == 20 and read_correlation() > 0.35
    step.set_value("People per arm", 1000)
    assert read_correlation() == approx(0, abs=0.15)
    step.set_value("Between-study correlation", 0.8)
    assert read_correlation() == approx(0.8, abs=0.1)


def follow_draw_copula(step):
    assert {cell["text"] for cell in step.list_chart_data()[2]["points"]} == {"1.0"}
    assert np.corrcoef(get_points(step, 1).T)[0, 1] == approx(0, abs=0.12)
    step.set_value("Kendall's tau", 0.5)
    assert step.list_chart_data()[2]["points"][0]["text"] == "3.6"
    counts, quantiles = get_points(step, 0), get_points(step, 1)
    assert np.corrcoef(quantiles.T)[0, 1] > 0.6
    step.set_value("Risk of outcome 1", 0.7)
    assert (get_points(step, 0) - counts).mean(axis=0) == approx([40, 0], abs=1)
    assert (get_points(step, 1) == quantiles).all()


def follow_compare_families(step):
    assert len(step.list_nodes("chart")) == 4 and get_points(step, 0).min() >= 0
    step.click_control("Normal scores")
    assert get_points(step, 0).min() < -2
    step.click_control("Flip outcome 2")
    assert all(np.corrcoef(get_points(step, index).T)[0, 1] < -0.5 for index in range(4))


def follow_change_copula(step):
    # The next cells fit these three models, and claims/04.py checks their effects.
    step.set_value("Kendall's tau", 0.05, wait=False)
    assert live.model == clayton.replace(strength=0.05)
    step.set_value("Kendall's tau", 0.5, wait=False)
    step.set_value("Copula", "Gaussian", wait=False)
    assert live.model == mw.Model(strength=0.5, strength_scale="tau")
    live.close()
