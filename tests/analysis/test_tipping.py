"""The tipping point, against imputing the unreported results and refitting."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import mmtc_widgets as mw
from mmtc_widgets.analysis.reporting_bias.tipping import QUANTILE_COLUMNS, complete_evidence

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def fit():
    return mw.fit(mw.datasets.poison(), "achana-2b")


def replace_direction(fit, direction):
    return mw.Fit(replace(fit.posterior, network=fit.network.with_better(direction)))


def test_a_shift_of_zero_returns_the_estimable_effects(fit):
    expected = fit.effects().dropna(subset="median")
    assert np.array_equal(fit.tipping_point()[QUANTILE_COLUMNS], expected[QUANTILE_COLUMNS])


def test_the_interval_reaches_no_effect_at_the_tipping_point(fit):
    points = fit.tipping_point()
    points = points[np.isfinite(points["tipping_point"])]
    assert set(points["conclusion"]) == {"better", "unclear"}
    for row in points.itertuples():
        shifted = fit.tipping_point(row.outcome, row.treatment, shift=row.tipping_point).iloc[0]
        assert shifted["lower" if row.conclusion == "better" else "upper"] == pytest.approx(0)


def test_the_chart_shows_the_same_ratios_as_the_table(fit):
    point = fit.tipping_point("medicines", "E", shift=0.5).to_ratios()
    [drawn] = point.chart().data["current"]
    assert point["scale"].item() == "odds ratio"
    assert [drawn[name] for name in QUANTILE_COLUMNS] == pytest.approx(
        point[QUANTILE_COLUMNS].iloc[0].tolist(), rel=1e-4
    )


@pytest.mark.parametrize("effects", ["vague", "exchangeable"])
def test_the_slope_matches_refitting_the_completed_network(effects):
    model = mw.PRESETS["achana-2b"].replace(sd=0.4, within=0.5, between=0.5, effects=effects)
    model = model.replace(tau=0.3) if effects == "exchangeable" else model
    network, shift = mw.datasets.poison(), 3
    evidence, is_unreported = complete_evidence(network.evidence())
    is_treated = evidence.treatment == network.treatments.index("E+FE")
    odds = np.exp(-shift * (is_unreported & is_treated & (evidence.outcome == 0)))
    columns = {
        "study": np.array(evidence.studies)[evidence.study],
        "treatment": np.array(evidence.treatments)[evidence.treatment],
        "outcome": np.array(evidence.outcomes)[evidence.outcome],
        # Counts with the given odds and variance.
        "events": (1 + odds) / evidence.variance,
        "n": (1 + odds) ** 2 / odds / evidence.variance,
    }
    completed = mw.Network.from_frame(pd.DataFrame(columns), reference=network.reference)
    refitted = mw.fit(completed, model.replace(baseline_sd=1000), ess=2000).effects()
    expected = refitted.set_index(["outcome", "treatment"])["mean"]["medicines", "E+FE"] / shift
    actual = mw.fit(network, model).tipping_point("medicines", "E+FE")["slope"][0]
    assert actual == pytest.approx(expected, abs=0.01)


def test_reversing_the_direction_reverses_the_slope_and_the_conclusion(fit):
    before, after = fit.tipping_point(), replace_direction(fit, "lower").tipping_point()
    assert after["slope"].to_numpy() == pytest.approx(-before["slope"].to_numpy())
    assert (after["conclusion"] == "worse").equals(before["conclusion"] == "better")
    assert np.isinf(after.loc[after["conclusion"] == "worse", "tipping_point"]).all()


def test_an_outcome_without_a_direction_is_refused(fit):
    with pytest.raises(ValueError, match="higher or lower"):
        replace_direction(fit, None).tipping_point()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"outcome": "pcc_number", "treatment": "FE"}, "not estimable"),
        ({"shift": np.nan}, "finite number"),
        ({"shift": "1"}, "finite number"),
    ],
)
def test_invalid_arguments_are_refused(fit, options, message):
    with pytest.raises(ValueError, match=message):
        fit.tipping_point(**options)
