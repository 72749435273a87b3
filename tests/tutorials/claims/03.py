import math

from pytest import approx


def get_effects(result, scale="ratio"):
    return result.effects(scale=scale).set_index(["treatment", "outcome"])


assert all(each.diagnostics.converged for each in (fits | others).values())
assert len(agreement) == 30
# These two lie about a quarter of a posterior SD from the paper, where "close" ends.
borderline = ["Model 2b: OR E+FE+HSI, pcc_number", "Model 3: sigma other_products"]
assert set(agreement.query("verdict == 'differs'").index) <= set(borderline), agreement
assert (agreement.verdict == "agrees").sum() >= 12, agreement
ours = agreement.ours
assert ours[borderline[0]] == approx(30, rel=0.15)
assert ours["Model 2a: OR E+FE+HSI, pcc_number"] == approx(30, rel=0.15)
assert ours[borderline[1]] == approx(0.36, abs=0.02)
assert ours["Model 3: kappa"] == approx(0.12, abs=0.015)
assert ours["Model 2a: sigma medicines"] > 1.9 * ours["Model 2b: sigma medicines"]

reported = rows.groupby("study").outcome.nunique()
assert (len(reported), (reported > 1).sum(), (reported == 3).sum()) == (22, 13, 3)
assert (get_effects(fits["Model 1"]).basis == "none").sum() == len(predicted) == 6
assert len(splits.groupby(["treatment", "comparator"])) == 6 and splits.p.min() > 0.05

extreme = ("E+FE+HSI", "pcc_number")
before = get_effects(fits["Model 2b"], "log")
after = get_effects(correlated.fit, "log")
assert ((after["median"] - before["median"]) / before.sd).abs().max() < 1
assert get_effects(correlated.fit)["median"][extreme] == approx(10, rel=0.25)
assert get_answer("achana", "sigma-for-medicines") == approx(0.32, abs=0.04)

odds = get_effects(fits["Model 3"])["median"]
quoted = [("E+HV", "pcc_number"), ("E", "pcc_number"), ("E", "medicines"), ("E+HV", "medicines")]
assert list(odds[quoted]) == approx([2.4, 2.9, 1.35, 1.1], rel=0.12)
assert (get_effects(fits["Model 3"], "log").sd < before.sd).sum() > 12
assert one["median"].apply("exp").iloc[-1] < 20.37 < one["median"].apply("exp").iloc[0]

assert_accepted("achana", "sigma-for-medicines", str(parameters["median"].round(2).iloc[0]))
assert_accepted("achana", "predict-by-hand", "1.1")
# Under the inverse-Wishart with 3 outcomes, 3 degrees of freedom and scale 1, 1 / σ² is χ²(1).
assert math.erfc(1 / 0.3 / math.sqrt(2)) == approx(0.001, abs=0.0002)
