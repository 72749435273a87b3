from pytest import approx

assert fit.diagnostics.converged and simpler.diagnostics.converged
risks = fit.risks().set_index(["treatment", "outcome"])["median"]
assert len(risks) == 27
assert risks["UC", "medicines"] == approx(0.87, abs=0.02)
assert risks["E+FE", "medicines"] == approx(0.94, abs=0.02)
assert risks["UC", "pcc_number"] == approx(0.5, abs=0.05)


def get_optimal(values=values, costs=costs, **options):
    return fit.compute_net_benefit(values, costs, **options).query("optimal").treatment.item()


table = decision.set_index("treatment")
assert get_optimal() == "E+FE" and table["mean"]["E+FE"] == approx(22, abs=1)
assert (
    table.p_best.idxmax() == "FE"
    and table["mean"].drop("E+FE").nlargest(2).index.isin(["E", "FE"]).all()
)
assert list(table.p_best[["E+FE", "FE"]]) == approx([0.28, 0.33], abs=0.025)
assert table.sd["FE"] > 1.5 * table.sd["E+FE"]
largest = table.loc["E+FE+HSI+F"]
assert largest.cost == table.cost.max() == 50 and largest.benefit == approx(39, abs=1.5)
assert largest["median"] < 0 < largest.upper
assert table.benefit.idxmax() == "E+FE" and table.cost["E+FE"] == 20
assert get_optimal(costs=costs | {"E+FE": 24}) == "E+FE" != get_optimal(costs=costs | {"E+FE": 27})

frontier = curve.query("optimal").groupby("treatment", sort=False).multiplier
assert frontier.min().to_dict() == approx({"UC": 0, "E": 0.25, "E+FE": 0.75}, abs=0.051)
assert frontier.max()["E+FE"] == 3

assert table.evpi.iloc[0] == approx(10.5, abs=0.7)
assert_accepted("decision", "population-evpi", "210000")
assert_accepted("decision", "break-even-cost", "25")
separate = fit.compute_net_benefit(values, costs, correlated=False).set_index("treatment")
assert list(separate["mean"]) == approx(list(table["mean"]))
assert (separate.sd < table.sd).drop("UC").all()
assert table.p_best["E+FE"] < 1 / 3 and separate.p_best["E+FE"] > 0.4
assert separate.evpi.iloc[0] < table.evpi.iloc[0] / 2
assert 20_000 * separate.evpi.iloc[0] == approx(90_000, rel=0.1)

other = simpler.compute_net_benefit(values, costs, correlated=False)
assert len(other) == 5 and other.evpi[0] == approx(other.joint_evpi[0], rel=0.2)
assert abs(simpler.draws().filter(regex=r": E\+FE v").corr().to_numpy()[0, 1:]).max() < 0.2

[trial] = [name for name in net.studies if "FE" in net.study(name).arms]
assert "pcc_number" not in net.study(trial).results_by_outcome
by_study = shares.groupby("study")[["share", "borrowed"]].sum()
assert by_study.share.idxmax() == trial and by_study.share[trial] == approx(1 / 3, abs=0.06)
assert by_study.borrowed[trial] == approx(by_study.share[trial])
assert by_study.share["(exchangeable effects)"] == approx(0.2, abs=0.04)
