from pytest import approx

EXTREME_ROW = "treatment == 'E+FE+HSI' and outcome == 'pcc_number'"


def follow_choose_outcomes(step):
    for outcome in net.outcomes:
        step.set_value("Outcome", net.labels.format_outcome(outcome))
        assert sum(node["studies"] == 0 for node in step.get_view_props("graph")["nodes"]) == 2


def follow_raise_within_correlation(step):
    step.set_value("Outcome", "All")
    assert step.get_value("Within-study correlation") == 0
    step.set_value("Within-study correlation", 0.8)
    assert 6 < step.result.query(EXTREME_ROW)["median"].item() < 15
    assert "before the edit" in step.chart_text


def follow_lower_wishart_scale(step):
    def get_mode():
        curve = step.result.query("parameter == 'sigma' and outcome == 'medicines'")
        return curve.value[curve.posterior.idxmax()]

    before = get_mode()
    assert step.get_value("Wishart scale") == 1 and step.result.outcome.iloc[0] == "medicines"
    step.set_value("Wishart scale", 0.1)
    assert get_mode() < 0.7 * before


def follow_raise_kappa(step):
    step.set_value("Outcome", "Poison centre number")
    assert step.get_value("κ: value") == 0.1
    assert step.result.query(EXTREME_ROW)["median"].item() == approx(4, rel=0.15)
    step.set_value("κ: value", 1)
    assert step.result.query(EXTREME_ROW)["median"].item() == approx(10, rel=0.15)
