from pytest import approx


def get_effect(result, treatment, comparator="UC"):
    return result.effects(comparator, scale="ratio").set_index("treatment").loc[treatment]


def compute_crude_odds_ratio(network, study):
    first, second = network.to_frame().query("study == @study").eval("events / (n - events)")
    return second / first


assert compute_crude_odds_ratio(triangle, "Posner 2004") == approx(1.85, abs=0.005)
assert compute_crude_odds_ratio(falsified, "Posner 2004") == approx(0.19, abs=0.005)
assert compute_crude_odds_ratio(triangle, "Nansel 2008") == approx(0.56, abs=0.005)
assert compute_crude_odds_ratio(triangle, "Kelly N 2003") == approx(9.2, abs=0.05)

assert get_effect(indirect, "E+FE")["median"] == approx(4.0, abs=0.15)
assert get_effect(indirect, "E")["median"] == approx(2.8, abs=0.1)
assert get_effect(indirect, "E+FE", "E")["median"] == approx(1.4, abs=0.07)
assert get_effect(fits["fixed"], "E+FE", "E")["median"] == approx(1.5, abs=0.1)
assert get_effect(fits["fixed"], "E")["median"] == approx(2.7, abs=0.15)

sigma = fits["random"].parameters().set_index("parameter").loc["sigma"]
assert sigma["median"] == approx(1.1, abs=0.1) and sigma.lower > 0.4 and sigma.upper > 1.85
assert get_answer("network_meta_analysis", "sigma-without-kelly") == approx(0.7, abs=0.1)
assert fits["fixed"].dic().residual_deviance > 40
assert fits["random"].dic().residual_deviance == approx(12, abs=1)

assert splits.p.min() > 0.5

assert (len(ten.studies), len(ten.treatments)) == (10, 7)
assert fit.ranks().set_index("treatment").p_best["E+FE+HSI"] == approx(0.75, abs=0.05)
assert_accepted("network_meta_analysis", "indirect-odds-ratio", "4.0/2.8")
assert_accepted("network_meta_analysis", "sigma-without-kelly", "0.7")
assert_accepted("network_meta_analysis", "household-count", "78")
