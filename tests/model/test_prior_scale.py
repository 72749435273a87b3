"""The unit of the priors on mean differences and contrasts."""

import numpy as np
import pandas as pd
import pytest

import mmtc_widgets as mw
from mmtc_widgets.model.implied import sample_prior

HBA1C = [("Drug", -0.30, 1.0, 150), ("Drug", -0.32, 1.1, 200)]
SURGERY = ("Surgery", -3.0, 1.1, 60)


def build_network(trials, layout="means"):
    """Build two-arm trials from (treatment, effect, participants' SD, arm size)."""
    rows = []
    for index, (treatment, effect, sd, n) in enumerate(trials):
        control = {"study": str(index), "treatment": "Placebo", "outcome": "HbA1c"}
        treated = control | {"treatment": treatment}
        if layout == "means":
            control |= {"mean": 8, "sd": sd, "n": n}
            treated |= {"mean": 8 + effect, "sd": sd, "n": n}
        else:
            treated |= {"difference": effect, "se": sd * np.sqrt(2 / n)}
        if layout == "contrasts with sizes":
            control["n"] = treated["n"] = n
        rows += [control, treated]
    return mw.Network.from_frame(pd.DataFrame(rows), reference="Placebo")


@pytest.mark.parametrize("layout", ["means", "contrasts with sizes"])
def test_scale_is_the_median_participant_sd(layout):
    assert build_network([*HBA1C, SURGERY], layout).evidence().scale == pytest.approx([1.1])


def test_scale_of_contrasts_comes_from_their_standard_errors():
    for effect in (0, -3):
        network = build_network([("Drug", effect, 1.3, 50)], "contrasts")
        assert network.evidence().scale == pytest.approx([1.3])


def test_the_scale_can_come_from_the_observed_effects():
    network, model = build_network([SURGERY]), mw.Model(sd=1, prior_scale="effects")
    expected = np.sqrt(3**2 + 2 * 1.1**2 / 60)
    assert sample_prior(model, network, 1)["sigma"] == pytest.approx(expected)


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["means", "contrasts"])
def test_an_unrelated_trial_with_a_large_effect_leaves_an_interval_unchanged(layout):
    alone, together = (
        mw.fit(build_network(trials, layout), ess=4000).effects().set_index("treatment").loc["Drug"]
        for trials in (HBA1C, [*HBA1C, SURGERY])
    )
    assert together["upper"] - together["lower"] == pytest.approx(
        alone["upper"] - alone["lower"], rel=0.15
    )


@pytest.mark.slow
@pytest.mark.parametrize("layout", ["means", "contrasts"])
@pytest.mark.parametrize("effect", [3, 10, 500])
def test_a_large_effect_in_one_trial_is_not_shrunk(layout, effect):
    network = build_network([*HBA1C, ("Surgery", effect, 1.1, 60)], layout)
    estimate = mw.fit(network, ess=2000).effects().set_index("treatment").loc["Surgery"]
    assert estimate["median"] == pytest.approx(effect, rel=0.02)
