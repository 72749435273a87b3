from pytest import approx


def get_parameter(result, name):
    return result.parameters().set_index("parameter").loc[name]


studies = plain.compare_studies("Vaccinated").to_ratios().set_index("study")
assert studies["median"]["Hart & Sutherland 1977"] == approx(0.23, abs=0.005)
assert studies["median"]["TPT Madras 1980"] == approx(1.01, abs=0.005)
assert studies.i_squared.max() > 0.9
assert bcg.to_frame().query("study == 'TPT Madras 1980'").latitude.max() == 13
assert plain.effects(scale="ratio")["median"][0] == approx(0.47, abs=0.03)
assert get_parameter(plain, "sigma")["median"] == approx(0.6, abs=0.06)

slope, sd = get_parameter(fit, "slope"), get_parameter(fit, "sigma")
assert slope["median"] == approx(-0.03, abs=0.005) and slope.upper < 0
assert sd.lower < 0.08 and sd.upper == approx(0.7, abs=0.12)
assert fit.compute_explained_heterogeneity(unadjusted=plain).explained[0] == approx(0.8, abs=0.1)
assert get_parameter(priors.fit, "sigma").upper == approx(0.5, abs=0.08)
assert get_parameter(priors.fit, "slope")["median"] == approx(slope["median"], abs=0.002)

assert get_parameter(by_age, "slope").upper < 0 and len(ages.studies) == 8
assert_accepted("heterogeneity", "within-trials", "1")
assert (
    groups.groupby("study").dose.first().corr(trials.groupby("study").percent_older.first()) > 0.9
)

safety = components.network.to_frame()
visits = safety[safety.treatment.str.contains("HV")]
assert (visits.study.nunique(), set(visits.outcome)) == (1, {"pcc_number"})
effects = components.fit.compute_component_effects().query("estimable")
assert (effects.component.nunique(), len(components.network.treatments) - 1) == (5, 8)
assert set(effects.component[effects.groupby("outcome")["median"].idxmax()]) == {"FE"}
assert ((effects.lower < 0) & (effects.upper > 0)).all()
assert additivity.p[0] > 0.2
