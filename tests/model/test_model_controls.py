"""The model's controls, driven without sampling."""

import pandas as pd
import pytest

import mmtc_widgets as mw
from mmtc_widgets.model.compatibility import validate_sampler_support
from mmtc_widgets.model.priors import Beta, Uniform
from mmtc_widgets.widgets.testing import Driver

POISON = mw.datasets.poison()
ACHANA = mw.Model.preset("achana-2b")


def create_driver(model, controls):
    session = mw.Session(POISON, model, background=False)
    return Driver(mw.widgets.Linked(session, controls=controls, show="CopulaCloud"), sample=False)


@pytest.mark.parametrize("prior", [Uniform.around(0, 0.1), Beta.around(0, 0.1)], ids=str)
def test_dragging_the_correlation_to_its_end_and_back_restores_the_sd(prior):
    driver = create_driver(ACHANA.replace(within=prior), "within")
    for mean in (0.85, 0.9, 0.95):
        driver.use("within", mean)
    assert driver.panel.model.within.mean == pytest.approx(0.95)
    assert driver.panel.model.within.sd < 0.06
    driver.panel.session.end_gesture()
    for mean in (0.9, 0.5, 0):
        driver.use("within", mean)
    assert driver.panel.model == ACHANA.replace(within=prior)


def test_an_sd_that_was_chosen_at_the_end_of_the_slider_is_kept():
    driver = create_driver(ACHANA, "within")
    driver.use("within", 0.95)
    driver.panel.model = ACHANA.replace(within=Uniform.around(0.95, 0.02))
    driver.use("within", 0)
    assert driver.panel.model.within.sd == pytest.approx(0.02)


@pytest.mark.parametrize("copula", ["clayton", "frank", "gumbel"])
@pytest.mark.parametrize("scale", ["theta", "tau"])
def test_both_ends_of_the_strength_slider_can_be_fitted(copula, scale):
    strength = 2 if scale == "theta" else 0.5
    driver = create_driver(
        mw.Model(copula=copula, strength=strength, strength_scale=scale), "strength"
    )
    (slider,) = driver.nodes("slider")
    for end in (slider["low"], slider["high"]):
        driver.use("strength", end)
        assert driver.panel.model.strength.value == end
        validate_sampler_support(driver.panel.model, len(POISON.outcomes))


def test_a_typed_strength_that_cannot_converge_is_refused():
    driver = create_driver("liu-mmtc", "strength")
    driver.use("strength", -0.4)
    assert "must be at least" in driver.panel.session.snapshot.message
    assert driver.panel.model.name == "liu-mmtc"


def test_the_default_model_gets_count_margins_when_counts_are_added():
    arms = {"study": "1", "treatment": ["A", "B"]}
    means = pd.DataFrame(arms | {"outcome": "pain", "mean": [3, 4], "se": 0.5})
    counts = pd.DataFrame(arms | {"outcome": "death", "events": [0, 4], "n": 50})
    session = mw.Session(mw.Network.from_frame(means), background=False)
    assert session.model.likelihood == "normal"
    session.network = mw.Network.from_frame(pd.concat([means, counts]))
    assert session.model == mw.Model()
