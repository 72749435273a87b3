from pytest import approx


def follow_tick_latitude(step):
    step.click_control("latitude")
    assert len(step.list_chart_data()[0]["bubbles"]) == 13
    posterior = regression.fit.posterior
    step.set_value("At latitude", 13)
    row = step.result.iloc[0]
    assert row["median"] == approx(0.9, abs=0.06) and row.lower < 1 < row.upper
    step.set_value("At latitude", 55)
    assert_accepted("heterogeneity", "odds-ratio-far-north", f"{step.result['median'][0]:.2f}")
    assert_accepted("heterogeneity", "odds-ratio-far-north", "0.24")
    assert regression.fit.posterior is posterior


def follow_extrapolate(step):
    step.set_value("At latitude", 3)
    assert step.result.query("kind == 'current'")["median"].item() > 1
    assert "This is an extrapolation" in step.text
    step.click_control("At the mean")
    assert "extrapolation" not in step.text and "the studies' mean" in step.text


def follow_empirical_prior(step):
    step.set_value("Between-study SD", "Turner's (odds ratios)", wait=False)
    step.set_value("Outcome type", "Infection / onset of new disease", wait=False)
    step.set_value("Comparison type", "Drug vs. control")
    assert priors.model.sd.median < fit.model.sd.median / 2


def follow_build_package(step):
    for component in ("Education", "Equipment", "Home visit"):
        step.click_control(component)
    step.set_value("Outcome", "All")
    rows = step.result.query("package == 'E+FE+HV'")
    assert list(rows.outcome[rows.estimable]) == ["pcc_number"] and not rows.studies.any()
